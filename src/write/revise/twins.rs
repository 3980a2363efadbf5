//! Makes one node of the ids that a scrub has left with one name.
//!
//! They are listed as the least of them from the commit that first had two, so questions about earlier commits find one
//! node too. New facts go to the greatest, which is the one that was named last.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::model::{CommitId, Kind, NodeId, Order, Time, set_of};
use crate::storage::Renamed;
use crate::storage::schema::{Action, COMMITS, CommitRow, Counts, RELATIONS, Relation, Role, Tie};
use crate::write::Writer;

impl Writer {
    /// Nothing may have been queued or read.
    pub(in crate::write) fn take_renamed(&mut self, Renamed { nodes, twins, .. }: Renamed) -> Result<()> {
        if nodes.is_empty() {
            return Ok(());
        }
        // Caches keep no block across this, and so no old name.
        self.head.commit.relations_version += 1;
        // Naming rules may fit the new names.
        self.queued.unspelled.extend(nodes.into_iter().filter(|id| id.kind() == Kind::Dataset));
        if twins.is_empty() {
            return Ok(());
        }
        self.list_as_one(&twins)?;
        for ids in &twins {
            for pair in ids.windows(2).filter(|pair| pair[0].kind() == Kind::Dataset) {
                self.identities.tie(pair[0], pair[1], [Tie::Alias; 2], true)?;
            }
            if ids[0].kind() == Kind::Job {
                self.hand_over(ids)?;
            }
        }
        self.make_scripts_stale()
    }

    /// Rewrites the history of relations, with twins as aliases of one another.
    fn list_as_one(&mut self, twins: &BTreeSet<Vec<NodeId>>) -> Result<()> {
        let log = COMMITS.open(self.txn()).all().collect::<Result<Vec<_>>>()?;
        let first_with = |id: NodeId| {
            let at = log.partition_point(|commit| !Counts::after(commit).contains(id));
            log.get(at).map_or(CommitId(0), |commit| commit.id)
        };
        let mut joins = Vec::new();
        for ids in twins {
            for &node in &ids[1..] {
                let added = first_with(node);
                joins.push(Relation {
                    node,
                    role: Role::ListedAs,
                    other: ids[0],
                    added,
                    removed: Relation::STANDS,
                });
            }
        }
        let since = joins.iter().map(|it| it.added).min();

        let mut relations = RELATIONS.open(self.txn());
        let mut old = relations.all().collect::<Result<Vec<_>>>()?;
        old.retain(|row| matches!(row.role, Role::ListedAs | Role::Alias));
        joins.extend(old.iter().filter(|row| row.role == Role::ListedAs));
        let leaders = leaders(&joins);
        let with_twins = set_of(twins.iter().map(|ids| leaders[&ids[0]]));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for join in joins.into_iter().filter(|it| with_twins.contains(&leaders[&it.node])) {
            groups.entry(leaders[&join.node]).or_default().push(join);
        }
        old.retain(|row| leaders.get(&row.node).is_some_and(|it| with_twins.contains(it)));
        relations.remove_all(old)?;
        relations.extend(groups.values().flat_map(|joins| history(joins)).collect(), |_| ())?;
        relations.flush()?;

        self.note_relations_since(since.unwrap_or(CommitId(0)))
    }

    /// Readers skip the relations of a commit that says it has none.
    pub(super) fn note_relations_since(&mut self, since: CommitId) -> Result<()> {
        let mut commits = COMMITS.open(self.txn());
        let mut log = commits.all().collect::<Result<Vec<_>>>()?;
        log.retain(|commit| commit.relations_version == 0 && commit.id >= since);
        let with_relations = log.iter().map(|&commit| CommitRow { relations_version: 1, ..commit }).collect();
        commits.remove_all(log)?;
        commits.extend(with_relations, |_| ())?;
        commits.flush()
    }

    /// Each twin of a job has a timeline of its own. Its edges end when a later one first settles, as one job's would.
    fn hand_over(&mut self, jobs: &[NodeId]) -> Result<()> {
        let mut later = BTreeSet::new();
        for &job in jobs.iter().rev() {
            let marks = self.timelines.marks_in(job, Time::MIN, Time::MAX)?;
            let last = marks.last().map_or(Time::MAX, |mark| mark.time);
            if let Some(&time) = later.range(last..).find(|&&time| time > last) {
                self.timelines.retire(job, time, true, &mut self.blobs)?;
            }
            later.extend(marks.iter().filter(|mark| mark.action == Action::Settle).map(|mark| mark.time));
        }
        Ok(())
    }
}

/// For each id that some joins have, the one that stands for all that it is joined to: the least that is listed as no
/// other.
fn leaders(joins: &[Relation]) -> BTreeMap<NodeId, NodeId> {
    let mut neighbours = BTreeMap::<_, Vec<_>>::new();
    for join in joins {
        neighbours.entry(join.node).or_default().push(join.other);
        neighbours.entry(join.other).or_default().push(join.node);
    }
    let aliases = set_of(joins.iter().map(|join| join.node));
    let mut candidates = Vec::from_iter(neighbours.keys().copied());
    candidates.order_by_key(|id| aliases.contains(id));
    let mut leaders = BTreeMap::new();
    for leader in candidates {
        let mut pending = vec![leader];
        while let Some(node) = pending.pop() {
            if let Some(next) = neighbours.remove(&node) {
                leaders.insert(node, leader);
                pending.extend(next);
            }
        }
    }
    leaders
}

/// The rows that list a group's ids after each commit, as the joins that stood then would have it.
fn history(joins: &[Relation]) -> Vec<Relation> {
    let mut rows = Vec::new();
    let mut open = BTreeMap::<(NodeId, NodeId), CommitId>::new();
    let turns = joins.iter().flat_map(|join| [join.added, join.removed]).chain([Relation::STANDS]);
    for commit in set_of(turns) {
        let standing = joins.iter().filter(|join| (join.added..join.removed).contains(&commit));
        let listed = leaders(&Vec::from_iter(standing.copied()));
        open.retain(|&(node, other), &mut added| {
            let stands = listed.get(&node) == Some(&other);
            if !stands {
                rows.push(Relation { node, role: Role::ListedAs, other, added, removed: commit });
                rows.push(Relation { node: other, role: Role::Alias, other: node, added, removed: commit });
            }
            stands
        });
        for pair in listed.into_iter().filter(|(node, leader)| node != leader) {
            open.entry(pair).or_insert(commit);
        }
    }
    rows
}
