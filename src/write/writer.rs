//! One write transaction, and the order in which its parts are flushed.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::beside::beside;
use super::facts::{HeldEdges, Scripts};
use crate::model::{Commit, CommitId, Direction, Kind, NameType, NodeId, NodeRef, Time, make_set};
use crate::sql::Supplier;
use crate::storage::schema::{
    Arrivals, COMMITS, Counts, DbtJob, DbtTable, FACTS, FORMAT, FactRow, Family, Head, Mark, OBSERVATIONS,
    OVERRIDES, Observation, OverrideRow, PropertyRow, TOUCHES, Touch,
};
use crate::storage::{
    Blobs, Engine, Horizons, NameWriter, Relations, Renamed, Secrets, Table, Txn, WriteTxn, scrub,
    upgrade_tables,
};
use crate::write::derive::{Claims, Identities, Projects, RunEvent, Runs, Timelines};
use crate::{Error, ErrorKind, Naming, Result, secrets};

/// Turns facts into records. After an error it must be dropped.
///
/// It keeps nothing from earlier transactions, so it has no cache that another process could make
/// stale.
pub(crate) struct Writer {
    /// The head as it will be after this commit.
    pub(super) head: Head,
    pub(super) horizons: Horizons,
    /// How many facts it has not kept because they are from before a horizon.
    pub expired: u64,
    pub naming: Naming,
    pub supplier: Arc<Supplier>,
    /// What the load in hand is called.
    pub(super) source: Option<String>,
    /// The present, against which the times of events are judged.
    pub(super) began: Time,
    pub(super) queued: Queued,
    pub(super) scripts: Scripts,
    pub(super) names: NameWriter,
    pub(super) blobs: Blobs,
    pub(super) facts: Table<FactRow>,
    pub(super) runs: Runs,
    pub(super) timelines: Timelines,
    pub(super) claims: Claims,
    pub(super) identities: Identities,
    pub(super) projects: Projects,
    pub(super) overrides: Table<OverrideRow>,
    /// The decoded blocks that this commit outdates.
    pub touched: HashSet<(Family, u32)>,
    txn: Txn,
    /// An audit has none, nor has a writer on an overlay.
    writing: Option<WriteTxn>,
}

/// What waits for the next flush.
#[derive(Default)]
pub(super) struct Queued {
    pub run_events: Vec<RunEvent>,
    pub facts: Vec<FactRow>,
    /// In the order in which they were set.
    pub properties: Vec<PropertyRow>,
    pub traces: Traces,
    /// The jobs whose overrides have changed.
    pub corrected: BTreeSet<NodeId>,
    /// Old datasets that the naming rules have yet to see.
    pub unspelled: Vec<NodeId>,
    /// The tables that queries have replaced.
    pub replaced: BTreeSet<NodeId>,
    /// Whether any name may have come into use or gone out of it.
    pub has_other_names: bool,
    /// Names that no fact has, while all ties are made again.
    pub unused: BTreeSet<NodeId>,
    /// That of the facts in hand, once it has a number.
    pub arrival: Option<Arrivals>,
    pub held: HeldEdges,
    /// The ids of the runs that have had an event whose time cannot be true.
    pub misdated: HashSet<u128>,
}

/// What facts leave outside their own records.
#[derive(Default)]
pub(super) struct Traces {
    pub observations: Vec<Observation>,
    /// Each dataset with a symlink, the name that it gives, and the type of that.
    pub symlinks: Vec<(NodeId, NodeId, NameType)>,
    pub marks: Vec<Mark>,
    pub dbt_jobs: Vec<DbtJob>,
    pub dbt_tables: Vec<DbtTable>,
}

impl Traces {
    pub fn append(&mut self, mut other: Self) {
        self.observations.append(&mut other.observations);
        self.symlinks.append(&mut other.symlinks);
        self.marks.append(&mut other.marks);
        self.dbt_jobs.append(&mut other.dbt_jobs);
        self.dbt_tables.append(&mut other.dbt_tables);
    }
}

impl Writer {
    /// How many records may wait in the queues.
    const QUEUED: usize = 1 << 20;

    /// One that can commit.
    pub fn holding(writing: WriteTxn, head: Head, engine: &Engine, supplier: Arc<Supplier>) -> Result<Self> {
        let writer = Self::within(writing.txn(), head, engine, supplier)?;
        Ok(Self { writing: Some(writing), ..writer })
    }

    /// Begins the commit after that of `head`, or goes on with that if it is open.
    ///
    /// A store of an earlier format gets this one's tables, and loses its secrets, in the writer's own transaction. So
    /// a kill, a dropped batch or a dry run leaves the earlier format whole.
    pub fn within(txn: &Txn, mut head: Head, engine: &Engine, supplier: Arc<Supplier>) -> Result<Self> {
        let mut renamed = Renamed::default();
        if head.format < FORMAT {
            head = upgrade_tables(txn, head)?;
            renamed = scrub(txn, &head, &Secrets)?;
        }
        let naming = engine.naming.read(txn, &head)?;
        let mut writer = Self::on(txn, if head.is_open { head } else { following(head) }, naming, supplier)?;
        writer.take_renamed(renamed).map(|()| writer)
    }

    pub(super) fn on(txn: &Txn, head: Head, naming: Naming, supplier: Arc<Supplier>) -> Result<Self> {
        Ok(Self {
            head,
            horizons: Horizons::read(txn, &head)?,
            expired: 0,
            naming,
            supplier,
            source: None,
            began: Time::now(),
            queued: Queued::default(),
            scripts: Scripts::default(),
            names: NameWriter::new(txn, Counts::after(&head.commit)),
            blobs: Blobs::new(txn, head.last_blob),
            facts: FACTS.open(txn),
            runs: Runs::new(txn),
            timelines: Timelines::new(txn, head.compacted),
            claims: Claims::new(txn, head.forgotten),
            identities: Identities::new(txn, &head.commit),
            projects: Projects::new(txn),
            overrides: OVERRIDES.open(txn),
            touched: HashSet::default(),
            txn: txn.clone(),
            writing: None,
        })
    }

    /// Lets `change` work on the transaction itself, and then reads all anew.
    pub(super) fn behind_its_back<T>(&mut self, change: impl FnOnce(&Txn, &Head) -> Result<T>) -> Result<T> {
        let head = self.flush()?;
        let outcome = change(&self.txn, &head)?;
        let fresh = Self::on(&self.txn, head, self.naming.clone(), self.supplier.clone())?;
        let old = std::mem::replace(self, fresh);
        self.touched = old.touched;
        self.scripts = old.scripts;
        self.writing = old.writing;
        Ok(outcome)
    }

    pub fn txn(&self) -> &Txn {
        &self.txn
    }

    pub fn has_residue(&self) -> bool {
        self.head.has_residue
    }

    pub fn is_full(&self) -> bool {
        let Queued { traces, run_events, facts, properties, .. } = &self.queued;
        traces.observations.len() + 4 * (run_events.len() + facts.len() + properties.len()) >= Self::QUEUED
    }

    pub(super) fn origin(&mut self, name: &str) -> Result<NodeId> {
        self.names.intern(NodeRef::new(Kind::Source, "", &secrets::name(name)))
    }

    /// Works off the queues, so that the transaction shows all that it was given.
    pub fn flush(&mut self) -> Result<Head> {
        let Traces { observations, mut symlinks, marks, dbt_jobs, dbt_tables } =
            std::mem::take(&mut self.queued.traces);
        let txn = self.txn.clone();
        let count = observations.len();
        let observe = || {
            let mut table = OBSERVATIONS.open(&txn);
            let mut new = Vec::new();
            table.extend_unless(observations, Observation::repeats, |it| new.push(*it))?;
            table.flush().map(|()| new)
        };
        let (observed, mut changed) = beside(count, observe, || {
            self.store_facts()?;
            self.store_properties()?;
            marks.into_iter().try_for_each(|mark| self.timelines.add(mark, &mut self.blobs))?;
            dbt_jobs.into_iter().try_for_each(|job| self.projects.bind(job))?;
            dbt_tables.into_iter().try_for_each(|table| self.projects.add_table(table))?;
            self.projects.flush(&mut self.blobs, &mut self.timelines)?;
            self.overrides.flush()?;
            self.fold_events()?;
            self.flush_claims()
        })?;
        for observation in &observed {
            self.blobs.add_ref(observation.facet);
            self.scripts.note(observation);
        }

        make_set(&mut symlinks);
        symlinks
            .iter()
            .try_for_each(|&(node, other, name_type)| self.identities.join(node, other, name_type))?;
        self.identities.register_columns(&mut self.names, &self.naming)?;
        if self.link_parts(&observed, self.head.commit.datasets)? {
            changed.extend(self.claims.flush(&mut self.head.commit)?);
        }
        self.spell_new_names(self.head.commit.datasets)?;
        let regrouped = self.identities.stale.clone();
        if self.identities.flush(&mut self.names, &self.naming)? {
            self.head.commit.relations_version += 1;
            regrouped.into_iter().for_each(|node| self.scripts.note_schema(node, Time::MIN));
        }

        if self.reopen_regrouped()? {
            changed.extend(self.flush_claims()?);
        }
        touch_lists(
            changed,
            &mut self.identities,
            self.head.commit.relations_version > 0,
            &mut self.touched,
        )?;
        self.names.flush(|family, block| _ = self.touched.insert((family, block)))?;
        self.blobs.flush()?;
        self.queued = Queued::default();
        self.names.counts().store_in(&mut self.head.commit);
        self.head.last_blob = self.blobs.last();
        Ok(self.head)
    }

    /// Says whose adjacency lists changed.
    fn flush_claims(&mut self) -> Result<Vec<(Direction, NodeId)>> {
        self.derive_claims()?;
        self.runs.flush()?;
        self.claims.flush(&mut self.head.commit)
    }

    pub fn commit(mut self) -> Result<Commit> {
        let refusal =
            || Error::new(ErrorKind::ReadOnly, "a draft cannot be committed; write its facts to the store");
        let writing = self.writing.take().ok_or_else(refusal)?;
        let head = self.close()?;
        writing.commit().map(|()| head.commit.into())
    }

    /// Ends this commit and begins the next. The two become durable together.
    pub fn next_commit(&mut self) -> Result<()> {
        let head = following(self.close()?);
        let next = Self::on(&self.txn, head, self.naming.clone(), self.supplier.clone())?;
        self.writing = std::mem::replace(self, next).writing;
        Ok(())
    }

    /// Ends this commit within the transaction.
    pub fn close(&mut self) -> Result<Head> {
        let mut head = Head { is_open: false, ..self.flush()? };
        head.commit.time = Time::now().max(Time::from_micros(head.commit.time.as_micros() + 1));
        let mut commits = COMMITS.open(self.txn());
        let mut touches = TOUCHES.open(self.txn());
        commits.insert(head.commit)?;
        commits.flush()?;
        let touched =
            self.touched.iter().map(|&(family, block)| Touch { commit: head.commit.id, family, block });
        touches.extend(touched.collect(), |_| ())?;
        touches.flush()?;
        head.write(self.txn()).map(|()| head)
    }
}

/// The head at the start of the next commit.
fn following(mut head: Head) -> Head {
    head.commit.id = CommitId(head.commit.id.0 + 1);
    head.is_open = true;
    head.commit.added = 0;
    head.commit.removed = 0;
    head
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
