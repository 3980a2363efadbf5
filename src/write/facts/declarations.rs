//! Edges that a source, a job or a dataset states outright.

use crate::Result;
use crate::model::{Declaration, Edge, Kind, Node, NodeId, Side, Time};
use crate::storage::schema::{
    Action, Arrivals, Basis, Claim, EdgeSet, FactKind, FactRow, Link, Mark, Scope, Stated,
};
use crate::storage::{Record, Spool};
use crate::write::Writer;
use crate::write::derive::marks_of_instant;
use crate::write::edge_list::{EdgeList, Intervals};

/// The marks of a declaration, a withdrawal or a restoration.
pub(in crate::write) fn marks_of_fact(&FactRow { claimant, time, kind, body, .. }: &FactRow) -> Vec<Mark> {
    let [claim, settle] = marks_of_instant(claimant, time, body);
    match kind {
        FactKind::Declaration => vec![claim, settle],
        FactKind::Withdrawal => vec![Mark { action: Action::Withdraw, ..settle }],
        FactKind::Restoration => vec![Mark { action: Action::Restore, ..settle }],
        _ => Vec::new(),
    }
}

fn link_of(row: &Stated, ids: &[NodeId]) -> Link {
    Link {
        scope: Scope::Declared,
        source: ids[row.source as usize],
        target: ids[row.target as usize],
        label: row.label,
    }
}

impl Writer {
    /// Takes each row of `edges` as an interval that `source` states.
    pub fn state(&mut self, source: &str, mut edges: Intervals) -> Result<()> {
        let claimant = self.origin(source)?;
        let ids = self.names.intern_all(&edges.nodes.take_list())?;
        let [sources, targets] = edges.fences(&ids);
        let mut by_source = Spool::new(sources, &edges.room);
        edges.rows.drain(0, |rows| {
            for row in rows {
                let [source, target] = [row.source, row.target].map(|at| ids[at as usize].0);
                by_source.push(source, Stated { source, target, ..*row });
            }
        })?;
        let arrivals = Arrivals::once(self.head.commit.id);
        let claim = |&Stated { source, target, label, start, end }: &Stated| {
            let [source, target] = [source, target].map(NodeId);
            Claim { claimant, source, target, label, basis: Basis::Stated, start, end, arrivals }
        };
        let count = by_source.parts();
        let mut part = |at| {
            let mut claims = Vec::new();
            by_source.drain(at, |rows| claims.extend(rows.iter().map(claim))).map(|()| claims)
        };
        if count == 1 {
            return self.claims.state(part(0)?, &mut self.blobs);
        }
        let upstream = [(); 2].map(|()| Spool::new(targets.clone(), &edges.room));
        drop(edges);
        self.claims.state_in_parts(
            &mut (0..count).map(part),
            upstream,
            &mut self.head.commit,
            &mut self.blobs,
        )
    }

    /// Takes `edges` as all that `source` declares from `time` on. If they are not `whole`, they end
    /// no others, as with a run that failed.
    pub fn declare(&mut self, source: &str, time: Time, edges: &EdgeList, whole: bool) -> Result<()> {
        let claimant = self.origin(source)?;
        let ids = self.names.intern_all(edges.nodes.list())?;
        let links = edges.rows.iter().map(|row| link_of(row, &ids)).collect();
        let set = EdgeSet::new(links, Vec::from_iter(whole.then_some(Scope::Declared)), Vec::new());
        if whole {
            self.end_declared_properties(claimant, time)?;
        }
        self.declare_set(claimant, time, FactKind::Declaration, &set)
    }

    /// How many edges a source's snapshot of some `time` has, and whether one of them has a table or a job of `edges`.
    pub fn compare_snapshot(&mut self, source: &str, time: Time, edges: &EdgeList) -> Result<(usize, bool)> {
        let claimant = self.origin(source)?;
        let (mut ends, mut count) = (foldhash::HashSet::default(), 0);
        let first = FactRow { claimant, time, ..FactRow::MIN };
        for fact in self.facts.scan(first, |it| (it.claimant, it.time) == (claimant, time)) {
            let fact = fact?;
            if fact.kind == FactKind::Declaration {
                let set = self.blobs.get::<EdgeSet>(fact.body)?;
                count += set.links.len();
                ends.extend(set.links.iter().flat_map(|link| [link.source, link.target]));
            }
        }
        let tables =
            ends.into_iter().map(|end| self.names.table_of(end)).collect::<Result<foldhash::HashSet<_>>>()?;
        for node in edges.nodes.list().iter() {
            let table = if node.kind == Kind::Column { node.dataset() } else { node };
            if self.names.id(table)?.is_some_and(|id| tables.contains(&id)) {
                return Ok((count, true));
            }
        }
        Ok((count, false))
    }

    /// The last time before `time` at which a source has a fact of one kind, or else the first after. Nothing if it has one
    /// at `time`, as another then ends no more than that has.
    pub fn time_beside(&mut self, source: &str, kind: FactKind, time: Time) -> Result<Option<Time>> {
        let claimant = self.origin(source)?;
        self.store_facts()?;
        let mut nearest = None;
        for fact in self.facts.scan(FactRow { claimant, ..FactRow::MIN }, |it| it.claimant == claimant) {
            let fact = fact?;
            if fact.kind == kind && (fact.time <= time || nearest.is_none()) {
                nearest = Some(fact.time);
            }
        }
        Ok(nearest.filter(|&it| it != time))
    }

    /// Keeps a declaration, a withdrawal or a restoration, and queues its marks.
    pub(in crate::write) fn declare_set(
        &mut self,
        claimant: NodeId,
        time: Time,
        kind: FactKind,
        set: &EdgeSet,
    ) -> Result<()> {
        if !self.is_expired(claimant, time)? {
            let body = self.blobs.intern(set)?;
            let row = self.keep(claimant, time, kind, body)?;
            self.queued.traces.marks.extend(marks_of_fact(&row));
        }
        Ok(())
    }

    /// Claims and settles `set` in one instant, for a fact that is kept otherwise.
    pub(super) fn assert_at(&mut self, claimant: NodeId, time: Time, set: &EdgeSet) -> Result<()> {
        if !self.is_expired(claimant, time)? {
            self.queued.traces.marks.extend(marks_of_instant(claimant, time, self.blobs.intern(set)?));
        }
        Ok(())
    }

    /// Whether a fact is from before its claimant's base. If so, it is counted.
    pub(super) fn is_expired(&mut self, claimant: NodeId, time: Time) -> Result<bool> {
        let is_expired = self.timelines.base_after(claimant, time)?.is_some();
        self.expired += u64::from(is_expired);
        Ok(is_expired)
    }

    /// Takes a declaration whose names have been validated. Its edges have the scopes that an event would give them, so
    /// the runs of a job and its declarations settle each other.
    pub fn take_declaration(&mut self, declaration: &Declaration) -> Result<()> {
        let Declaration { claimant, time, added, removed, replaces } = declaration;
        let claimant = self.names.intern(claimant.as_ref())?;
        let time = *time;
        let mut links =
            |edges: &[Edge]| edges.iter().map(|it| self.link(claimant, it)).collect::<Result<Vec<_>>>();
        let added = links(added)?;
        let removed = links(removed)?;
        let written = added.iter().filter_map(|link| match link.scope {
            Scope::Columns(table) => Some(table),
            _ => Some(link.target).filter(|it| it.kind() == Kind::Dataset),
        });
        let written = Vec::from_iter(written.chain((claimant.kind() == Kind::Dataset).then_some(claimant)));
        let settles = replaces.iter().flat_map(|side| match side {
            Side::Inputs => vec![Scope::Inputs],
            Side::Jobs => vec![Scope::Declared],
            Side::Outputs => vec![Scope::Outputs],
            Side::Columns => written.iter().map(|&table| Scope::Columns(table)).collect(),
        });
        self.declare_set(
            claimant,
            time,
            FactKind::Declaration,
            &EdgeSet::new(added, settles.collect(), written),
        )?;
        if removed.is_empty() {
            return Ok(());
        }
        self.declare_set(claimant, time, FactKind::Withdrawal, &EdgeSet::new(removed, Vec::new(), Vec::new()))
    }

    /// Each claimant claims again, from its time on, the edges that it lost when it last declared that it had none at
    /// all, but for those of which it has said anything since.
    pub fn restore(&mut self, claimants: &[(Node, Time)]) -> Result<()> {
        for (claimant, time) in claimants {
            let claimant = self.names.intern(claimant.as_ref())?;
            self.declare_set(claimant, *time, FactKind::Restoration, &EdgeSet::default())?;
        }
        Ok(())
    }

    fn link(&mut self, claimant: NodeId, edge: &Edge) -> Result<Link> {
        let (source, target) =
            (self.names.intern(edge.source.as_ref())?, self.names.intern(edge.target.as_ref())?);
        let scope = match target.kind() {
            Kind::Column => Scope::Columns(self.names.intern(edge.target.as_ref().dataset())?),
            Kind::Job if source.kind() == Kind::Job => Scope::Declared,
            _ if target == claimant => Scope::Inputs,
            _ => Scope::Outputs,
        };
        Ok(Link { scope, source, target, label: edge.label })
    }
}
