//! Runs that share a job name, and do different work.
//!
//! Spark names all the actions of one kind alike, and Airflow all the copies of a mapped task. Taken as ordinary
//! runs, each would end the edges of the one before, and all inputs would reach all outputs.
//!
//! ```text
//! parent p   |────────────────────|     run a claims apples ─► cider, and run b pears ─► perry
//! run a        apples ► cider           neither settles
//! run b                 pears ► perry   at the end of p, the two settle together
//! ```
//!
//! So the runs of a job under one parent are *members* of a group, once there are two. They are *siblings* if the
//! completed ones name different datasets. Members lie by what they name, so the work for an event grows with the
//! distinct kinds of run in its group, and not with their number.

use std::collections::{BTreeMap, BTreeSet};

use super::edge_sets::edge_set;
use super::runs::Runs;
use super::timeline::{Maker, Timelines};
use crate::Result;
use crate::model::{EventType, NodeId, Time, make_set, map_of, set_of};
use crate::storage::schema::{
    Action, BlobId, Child, EdgeSet, EventEdges, Flow, GROUP_KEYS, GroupKey, MEMBERS, Mark, Member,
    Membership, RunKey, RunRow, SIBLING_GROUPS, SiblingGroup,
};
use crate::storage::{Blobs, Record, Table, Txn};

pub(crate) struct Siblings<'a> {
    runs: &'a mut Runs,
    blobs: &'a mut Blobs,
    timelines: &'a mut Timelines,
    members: Table<Member>,
    groups: Table<SiblingGroup>,
    keys: Table<GroupKey>,
    /// No run before this time can be counted on to be there.
    compacted: Time,
}

impl<'a> Siblings<'a> {
    pub fn new(
        txn: &Txn,
        compacted: Time,
        runs: &'a mut Runs,
        blobs: &'a mut Blobs,
        timelines: &'a mut Timelines,
    ) -> Self {
        let (members, groups, keys) = (MEMBERS.open(txn), SIBLING_GROUPS.open(txn), GROUP_KEYS.open(txn));
        Self { runs, blobs, timelines, members, groups, keys, compacted }
    }

    /// Takes in the runs that have `changed`, some of which are the `children` that events have just named.
    pub fn update(mut self, changed: &[RunRow], children: &[Child]) -> Result<()> {
        let mut pairs = Vec::from_iter(children.iter().map(|child| (child.parent, child.job, child.number)));
        let by_number = map_of(changed.iter().map(|run| (run.number, run)));
        for (&number, run) in &by_number {
            pairs.extend(self.runs.memberships(number)?.iter().map(|it| (it.parent, run.job, number)));
        }
        make_set(&mut pairs);
        let mut due = BTreeMap::new();
        for group in pairs.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (parent, job, _) = group[0];
            let runs = match self
                .members
                .first(Member { parent, job, ..Member::MIN }, |it| (it.parent, it.job) == (parent, job))?
            {
                Some(_) => group.iter().filter_map(|it| by_number.get(&it.2).copied().copied()).collect(),
                None => self.several_children(parent, job)?,
            };
            runs.iter().try_for_each(|run| self.enrol(run, parent))?;
            due.extend(
                (!runs.is_empty()).then(|| ((parent, job), Vec::from_iter(runs.iter().map(|it| it.number)))),
            );
        }
        for group in self.waiting_for(changed)? {
            due.entry(group).or_default();
        }
        due.into_iter().try_for_each(|((parent, job), enrolled)| self.regroup(parent, job, enrolled))?;
        self.flush()
    }

    fn flush(mut self) -> Result<()> {
        self.members.flush()?;
        self.groups.flush()?;
        self.keys.flush()
    }

    /// The open runs of a job under a parent, unless there is only one.
    fn several_children(&mut self, parent: u128, job: NodeId) -> Result<Vec<RunRow>> {
        let children = self
            .runs
            .children
            .scan(Child { parent, job, ..Child::MIN }, |it| (it.parent, it.job) == (parent, job));
        let (children, mut runs) = (children.collect::<Result<Vec<_>>>()?, Vec::new());
        for child in children.iter().filter(|_| children.len() > 1) {
            runs.extend(
                self.runs
                    .with_id(child.id)?
                    .into_iter()
                    .filter(|run| run.number == child.number && !run.sealed),
            );
        }
        Ok(runs)
    }

    /// The groups whose time to settle these runs may move: as their parent, or as a later run of their job.
    fn waiting_for(&mut self, changed: &[RunRow]) -> Result<Vec<(u128, NodeId)>> {
        let (mut waiting, mut earliest) = (Vec::new(), BTreeMap::new());
        if self.groups.all().next().is_none() {
            return Ok(waiting);
        }
        for parent in set_of(changed.iter().map(|run| run.id)) {
            for group in
                self.groups.scan(SiblingGroup { parent, ..SiblingGroup::MIN }, |it| it.parent == parent)
            {
                waiting.push((parent, group?.job));
            }
        }
        for run in changed {
            earliest.entry(run.job).and_modify(|first| *first = run.first.min(*first)).or_insert(run.first);
        }
        for (job, first) in earliest {
            let limit = GroupKey { job, latest: Time::MAX, ..GroupKey::MIN };
            for key in self.keys.scan_back(limit, |it| it.job == job && it.next >= first) {
                waiting.push((key?.parent, job));
            }
        }
        Ok(waiting)
    }

    fn enrol(&mut self, run: &RunRow, parent: u128) -> Result<()> {
        let old = self.runs.memberships(run.number)?.into_iter().find(|it| it.parent == parent);
        let whole = self.runs.whole(run.number, self.blobs)?;
        let counts = run.outcome == EventType::Complete
            && !whole.streaming
            && !whole.has_lanes()
            && whole.datasets().next().is_some();
        let edges = if counts { self.blobs.intern(&whole)? } else { BlobId::NONE };
        let flow = old.map_or(Flow::ThroughJob, |old| old.flow);
        let new = Membership { number: run.number, parent, edges, first: run.first, flow };
        if let Some(old) = old {
            self.runs.memberships.remove(&old)?;
            self.remove(member(run.job, &old))?;
        }
        self.blobs.add_ref(edges);
        self.members.insert(member(run.job, &new))?;
        self.runs.memberships.insert(new).map(drop)
    }

    fn remove(&mut self, member: Member) -> Result<()> {
        if self.members.remove(&member)? {
            self.blobs.drop_ref(member.edges);
        }
        Ok(())
    }

    fn members_of(&mut self, parent: u128, job: NodeId) -> Result<Vec<Member>> {
        self.members
            .scan(Member { parent, job, ..Member::MIN }, |it| (it.parent, it.job) == (parent, job))
            .collect()
    }

    fn group(&mut self, parent: u128, job: NodeId) -> Result<Option<SiblingGroup>> {
        self.groups.first(SiblingGroup { parent, job, ..SiblingGroup::MIN }, |it| {
            (it.parent, it.job) == (parent, job)
        })
    }

    /// Of the members that count, the first and the last to begin of each kind.
    fn kinds(&mut self, parent: u128, job: NodeId) -> Result<Vec<[Member; 2]>> {
        let (mut kinds, mut from) = (Vec::new(), Member { parent, job, edges: BlobId(1), ..Member::MIN });
        while let Some(first) = self.members.first(from, |it| (it.parent, it.job) == (parent, job))? {
            from.edges = BlobId(first.edges.0 + 1);
            kinds.push([first, self.members.last(from, |_| true)?.unwrap_or(first)]);
        }
        Ok(kinds)
    }

    /// Works out whether a group's members are siblings, and moves their marks and the group's to match.
    fn regroup(&mut self, parent: u128, job: NodeId, mut to_mark: Vec<u64>) -> Result<()> {
        let (old, kinds) = (self.group(parent, job)?, self.kinds(parent, job)?);
        let edges =
            kinds.iter().map(|[it, _]| self.blobs.get::<EventEdges>(it.edges)).collect::<Result<Vec<_>>>()?;
        let datasets = |it: &EventEdges| (set_of(it.read()), set_of(it.written()));
        let flow = match edges.windows(2).any(|pair| datasets(&pair[0]) != datasets(&pair[1])) {
            false => Flow::ThroughJob,
            true if edges.iter().any(|it| it.inputs.is_empty() && !it.outputs.is_empty()) => {
                Flow::BesideWriter
            }
            true => Flow::Apart,
        };
        if flow != old.map_or(Flow::ThroughJob, |old| old.flow) {
            to_mark = self.members_of(parent, job)?.iter().map(|it| it.number).collect();
        }
        to_mark.into_iter().try_for_each(|number| {
            self.runs.set_flow(job, number, parent, flow, self.blobs, self.timelines)
        })?;

        let mut mark = None;
        if let Some(old) = old {
            self.groups.remove(&old)?;
            self.keys.remove(&old.key())?;
        }
        if flow != Flow::ThroughJob {
            let starts = || kinds.iter().flatten().map(|it| it.first);
            let (first, latest) = (starts().fold(Time::MAX, Time::min), starts().fold(Time::MIN, Time::max));
            let group = self.timed(SiblingGroup { parent, job, flow, latest, ..SiblingGroup::MIN }, old)?;
            self.groups.insert(group)?;
            self.keys.insert(group.key())?;
            if let Some(time) = Some(group.settles()).filter(|&time| time < Time::MAX) {
                let blob =
                    self.blobs.intern(&EdgeSet::union(edges.iter().map(|it| edge_set(job, it, it, flow))))?;
                mark = Some(Mark {
                    time,
                    action: Action::Settle,
                    bound: first.min(time.previous()),
                    blob,
                    ..Mark::MIN
                });
            }
        }
        self.timelines.replace(job, Maker::Siblings(parent), old.map(|old| old.settles()), mark, self.blobs)
    }

    /// The group with the two times that decide when it settles.
    fn timed(&mut self, group: SiblingGroup, old: Option<SiblingGroup>) -> Result<SiblingGroup> {
        // The runs that gave those times may have been removed since.
        let kept = |time: Option<Time>| time.filter(|&time| time < self.compacted).unwrap_or(Time::MAX);
        let mut parent_ended = kept(old.map(|old| old.parent_ended));
        let mut next = kept(old.map(|old| old.next).filter(|&next| next > group.latest));
        for parent in self.runs.with_id(group.parent)?.iter().filter(|run| run.has_ended()) {
            parent_ended = parent_ended.min(parent.ended);
        }
        let after = RunRow { job: group.job, first: group.latest.next(), ..RunRow::MIN };
        for run in self.runs.rows.scan(after, |run| run.job == group.job) {
            match run? {
                run if run.first > next => break,
                run if run.outcome == EventType::Complete => next = next.min(run.ended),
                _ => {}
            }
        }
        Ok(SiblingGroup { parent_ended, next, ..group })
    }

    /// Takes out runs that compaction seals, and the groups that had settled by `horizon` and have no open run.
    /// Until then, a group keeps the first and the last sealed run of each kind, which stand for those between.
    pub fn seal(mut self, sealed: impl Iterator<Item = RunKey>, horizon: Time) -> Result<()> {
        let mut groups = BTreeSet::new();
        for run in sealed {
            for membership in self.runs.memberships(run.number)? {
                self.runs.memberships.remove(&membership)?;
                groups.insert((membership.parent, run.job));
            }
        }
        for group in self.groups.all() {
            groups.extend(Some(group?).filter(|it| it.settles() < horizon).map(|it| (it.parent, it.job)));
        }
        for (parent, job) in groups {
            let (mut sealed, mut has_open) = (Vec::new(), false);
            for member in self.members_of(parent, job)? {
                let is_open = self.runs.memberships(member.number)?.iter().any(|it| it.parent == parent);
                has_open |= is_open;
                sealed.extend((!is_open).then_some(member));
            }
            let group = self.group(parent, job)?;
            let stays = group.is_some_and(|group| has_open || group.settles() >= horizon);
            if let Some(group) = group.filter(|_| !stays) {
                self.groups.remove(&group)?;
                self.keys.remove(&group.key())?;
            }
            for kind in sealed.chunk_by(|a, b| a.edges == b.edges) {
                let between = kind.get(1..kind.len() - 1).unwrap_or_default();
                let gone = if stays && kind[0].edges != BlobId::NONE { between } else { kind };
                gone.iter().try_for_each(|&member| self.remove(member))?;
            }
        }
        self.flush()
    }
}

fn member(job: NodeId, &Membership { number, parent, edges, first, .. }: &Membership) -> Member {
    Member { parent, job, edges, first, number }
}
