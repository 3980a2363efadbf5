//! One write transaction, and the order in which its parts are flushed.

use std::sync::Arc;

use foldhash::HashSet;

use super::beside::beside;
use super::edge_list::EdgeList;
use super::facts::Scripts;
use super::upgrade::upgrade;
use crate::model::{Commit, CommitId, Direction, Interval, Kind, NameType, NodeId, NodeRef, Time, make_set};
use crate::sql::Supplier;
use crate::storage::schema::{
    Basis, COMMITS, Claim, Counts, EdgeSet, Family, Head, Link, OBSERVATIONS, OVERRIDES, Observation,
    OverrideRow, Scope, TOUCHES, Touch,
};
use crate::storage::{Blobs, Engine, Horizons, NameWriter, Place, Relations, Table, Txn, WriteTxn};
use crate::write::derive::{
    Claims, Identities, Projects, Renames, RunEvent, Runs, Siblings, Timelines, marks_of_instant,
};
use crate::{Naming, Result, secrets};

/// Turns facts into records. After an error it must be dropped.
///
/// It keeps nothing from earlier transactions, so it has no cache that another process could make
/// stale.
pub(crate) struct Writer {
    /// The head as it will be after this commit.
    pub(super) head: Head,
    pub(super) horizons: Horizons,
    /// How many facts it has passed over because they are from before a horizon.
    pub expired: u64,
    pub naming: Naming,
    pub(super) supplier: Arc<Supplier>,
    pub(super) scripts: Scripts,
    pub(super) names: NameWriter,
    pub(super) blobs: Blobs,
    pub(super) timelines: Timelines,
    pub(super) claims: Claims,
    pub(super) identities: Identities,
    pub(super) projects: Projects,
    pub(super) overrides: Table<OverrideRow>,
    pub(super) run_events: Vec<RunEvent>,
    /// The runs, by number, whose stored events give way to the queued ones.
    pub(super) retaken: HashSet<u64>,
    pub(super) observations: Vec<Observation>,
    /// Each dataset with a symlink, the name that it gives, and the type of that.
    pub(super) symlinks: Vec<(NodeId, NodeId, NameType)>,
    /// Whether the store had format 1, and has yet to be read again by today's rules.
    pub needs_rereading: bool,
    touched: HashSet<(Family, u32)>,
    writing: WriteTxn,
}

impl Writer {
    /// How many records may wait in the queues.
    const QUEUED: usize = 1 << 20;

    pub fn begin(engine: &Engine, supplier: Arc<Supplier>) -> Result<Self> {
        let writing = engine.write()?;
        let old = Head::read(writing.txn())?;
        let (head, renamed) = upgrade(writing.txn(), old)?;
        let naming = engine.naming.read(writing.txn(), &head)?;
        let mut writer = Self::after(head, naming, supplier, writing)?;
        writer.needs_rereading = old.format < 2;
        writer.take_renamed(renamed)?;
        Ok(writer)
    }

    /// The writer of the commit after that of `head`.
    fn after(mut head: Head, naming: Naming, supplier: Arc<Supplier>, writing: WriteTxn) -> Result<Self> {
        let txn = writing.txn();
        (head.commit.id, head.commit.added, head.commit.removed) = (CommitId(head.commit.id.0 + 1), 0, 0);
        Ok(Self {
            head,
            horizons: Horizons::read(txn, &head)?,
            expired: 0,
            naming,
            supplier,
            scripts: Scripts::default(),
            names: NameWriter::new(txn, Counts::after(&head.commit)),
            blobs: Blobs::new(txn, head.last_blob),
            timelines: Timelines::new(txn, head.compacted),
            claims: Claims::new(txn, head.forgotten),
            identities: Identities::new(txn, head.commit.id),
            projects: Projects::new(txn),
            overrides: OVERRIDES.open(txn),
            run_events: Vec::new(),
            retaken: HashSet::default(),
            observations: Vec::new(),
            symlinks: Vec::new(),
            needs_rereading: false,
            touched: HashSet::default(),
            writing,
        })
    }

    pub fn txn(&self) -> &Txn {
        self.writing.txn()
    }

    /// How far this commit has taken in the journal.
    pub fn journal_place(&self) -> Place {
        self.head.file.journal.unwrap_or_default()
    }

    pub fn set_journal_place(&mut self, place: Place) {
        self.head.file.journal = Some(place);
    }

    pub fn has_residue(&self) -> bool {
        self.head.has_residue
    }

    pub fn is_full(&self) -> bool {
        self.observations.len() + 4 * self.run_events.len() >= Self::QUEUED
    }

    pub(super) fn origin(&mut self, name: &str) -> Result<NodeId> {
        self.names.intern(NodeRef::new(Kind::Source, "", &secrets::name(name)))
    }

    /// Takes each row of `edges` as an interval that `source` states.
    pub fn state(&mut self, source: &str, edges: EdgeList) -> Result<()> {
        let (claimant, ids) = (self.origin(source)?, self.names.intern_all(edges.nodes.list())?);
        drop(edges.nodes);
        let claims = edges.rows.into_iter().map(|row| {
            let (source, target) = (ids[row.source as usize], ids[row.target as usize]);
            let Interval { start, end } = row.interval;
            Claim { claimant, source, target, label: row.label, basis: Basis::Stated, start, end }
        });
        self.claims.state(claims.collect())
    }

    /// Takes `edges` as all that `source` declares from `time` on. If they are not `whole`, they end
    /// no others, as with a run that failed.
    pub fn declare(&mut self, source: &str, time: Time, edges: &EdgeList, whole: bool) -> Result<()> {
        let (claimant, ids) = (self.origin(source)?, self.names.intern_all(edges.nodes.list())?);
        let links = edges.rows.iter().map(|row| {
            let (source, target) = (ids[row.source as usize], ids[row.target as usize]);
            Link { source, target, label: row.label, scope: Scope::Declared }
        });
        self.assert_at(
            claimant,
            time,
            &EdgeSet::new(
                links.collect(),
                whole.then_some(Scope::Declared).into_iter().collect(),
                Vec::new(),
            ),
        )
    }

    /// Claims and settles `edge_set` in one instant.
    pub(super) fn assert_at(&mut self, claimant: NodeId, time: Time, edge_set: &EdgeSet) -> Result<()> {
        if self.timelines.base_after(claimant, time)?.is_some() {
            self.expired += 1;
            return Ok(());
        }
        let marks = marks_of_instant(claimant, time, self.blobs.intern(edge_set)?);
        marks.into_iter().try_for_each(|mark| self.timelines.add(mark, &mut self.blobs))
    }

    /// Works off the queues, so that the transaction shows all that it was given.
    pub fn flush(&mut self) -> Result<Head> {
        let Self { head, names, scripts, blobs, timelines, claims, identities, touched, writing, .. } = self;
        make_set(&mut self.symlinks);
        let symlinks = std::mem::take(&mut self.symlinks);
        symlinks.iter().try_for_each(|&(node, other, name_type)| identities.join(node, other, name_type))?;
        if identities.flush(names, &self.naming)? {
            head.commit.relations_version += 1;
            symlinks.iter().for_each(|&(node, ..)| scripts.note_schema(node, Time::MIN));
        }
        let (txn, observations) = (writing.txn(), std::mem::take(&mut self.observations));
        let count = observations.len();
        let observe = || {
            let (mut table, mut new) = (OBSERVATIONS.open(txn), Vec::new());
            table.extend_unless(observations, Observation::repeats, |it| new.push(*it))?;
            table.flush().map(|()| new)
        };
        let (observed, changed) = beside(count, observe, || {
            let mut runs = Runs::new(txn);
            runs.retaken = std::mem::take(&mut self.retaken);
            let (changed, children) =
                runs.apply(std::mem::take(&mut self.run_events), head, blobs, timelines)?;
            Siblings::new(txn, head.compacted, &mut runs, blobs, timelines).update(&changed, &children)?;
            self.projects.flush(blobs, timelines)?;
            self.overrides.flush()?;
            // This comes last because it also sweeps, for every mark above: renames both read claims and change them.
            Renames::new(txn, [head.compacted, head.forgotten], &mut runs, blobs, timelines, claims)
                .update(&changed)?;
            runs.flush()?;
            claims.flush(&mut head.commit)
        })?;
        for observation in &observed {
            blobs.add_ref(observation.facet);
            scripts.note(observation);
        }

        touch_lists(changed, identities, head.commit.relations_version > 0, touched)?;
        names.flush(|family, block| _ = touched.insert((family, block)))?;
        blobs.flush()?;
        names.counts().store_in(&mut head.commit);
        head.last_blob = blobs.last();
        Ok(*head)
    }

    pub fn commit(mut self) -> Result<Commit> {
        let head = self.close()?;
        self.writing.commit().map(|()| head.commit.into())
    }

    /// Ends this commit and begins the next. The two become durable together.
    pub fn next_commit(mut self) -> Result<Self> {
        Self::after(self.close()?, self.naming, self.supplier, self.writing)
    }

    fn close(&mut self) -> Result<Head> {
        let mut head = self.flush()?;
        head.commit.time = Time::now().max(Time::from_micros(head.commit.time.as_micros() + 1));
        let (mut commits, mut touches) = (COMMITS.open(self.txn()), TOUCHES.open(self.txn()));
        commits.insert(head.commit)?;
        commits.flush()?;
        let touched =
            self.touched.iter().map(|&(family, block)| Touch { commit: head.commit.id, family, block });
        touches.extend(touched.collect(), |_| ())?;
        touches.flush()?;
        head.write(self.txn()).map(|()| head)
    }
}

/// Adds to `touched` the block of each decoded list that shows the claims of the `changed` ends.
fn touch_lists(
    mut changed: Vec<(Direction, NodeId)>,
    identities: &mut Identities,
    has_relations: bool,
    touched: &mut HashSet<(Family, u32)>,
) -> Result<()> {
    if has_relations {
        // All the names of a node share the same lists.
        make_set(&mut changed);
        for (direction, end) in std::mem::take(&mut changed) {
            for node in identities.ends(end)? {
                changed.push((direction, identities.listed_as(node)?));
            }
        }
        make_set(&mut changed);
    }
    for (direction, node) in changed {
        let lists = if has_relations { identities.sharing(node)? } else { node.into_iter().collect() };
        touched.extend(lists.iter().map(|id| (direction.into(), id.block())));
    }
    Ok(())
}
