//! Edges of siblings that a run under the next parent has ended, before that parent had done all its work.
//!
//! ```text
//! Monday    apples ► cider, pears ► perry     siblings
//! Tuesday   apples ► cider, and no more yet   an ordinary run so far, so pears ► perry ends
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Direction, EventType, Interval, Kind, NodeId, Note, NoteCode, Time};
use crate::query::runs::RunReader;
use crate::query::view::{NodeSet, View};
use crate::storage::Record;
use crate::storage::schema::{GROUP_KEYS, GroupKey, run_id_bits};
use crate::{Result, words};

/// A note for each job whose unfinished siblings have ended an edge of one of `nodes`.
pub(super) fn note_missing_siblings(
    view: View<'_>,
    nodes: &NodeSet,
    direction: Direction,
) -> Result<Vec<Note>> {
    let mut groups = GROUP_KEYS.open(&view.graph().txn);
    if view.graph().known_at.is_some() || groups.all().next().is_none() {
        return Ok(Vec::new());
    }
    let mut reader = RunReader::new(view.snapshot)?;
    let time = view.last_instant();
    let mut lists = reader.facets.pinned.claims(direction);
    let mut claims = Vec::new();
    let mut unfinished = BTreeMap::new();
    let mut lost = BTreeMap::<_, BTreeSet<_>>::new();
    let mut next = GroupKey::MIN;
    while let Some(GroupKey { job, .. }) = groups.first(next, |_| true)? {
        unfinished.extend(reader.unfinished_since(job, time)?.map(|since| (job, since)));
        next.job = NodeId(job.0 + 1);
    }
    let Some(&earliest) = unfinished.values().min() else { return Ok(Vec::new()) };
    for dataset in nodes.iter().filter(|id| id.kind() == Kind::Dataset) {
        claims.clear();
        lists.read(dataset, &mut claims, |claim| claim.end.0 >= earliest)?;
        for claim in claims.iter().filter(|it| it.end.0 <= view.window.start && !nodes.contains(it.peer)) {
            if unfinished
                .get(&claim.claimant)
                .is_some_and(|&since| claim.start < since && since <= claim.end.0)
            {
                lost.entry(claim.claimant).or_default().insert(view.snapshot.node(dataset)?);
            }
        }
    }
    let note = |(job, datasets): (NodeId, BTreeSet<_>)| {
        let since = unfinished[&job];
        let datasets = words::names(&Vec::from_iter(datasets));
        let text = format!(
            "{} has several runs under one parent, and those from {since} on have not all completed. That has ended edges of {datasets} which may still be real; ask `at` an earlier time.",
            words::name(&view.snapshot.node(job)?),
        );
        Ok(Note::new(NoteCode::SiblingMissing, text))
    };
    lost.into_iter().map(note).collect()
}

impl RunReader<'_> {
    /// When a job's first run under its latest parent began, unless they and that parent had completed by `time`.
    fn unfinished_since(&mut self, job: NodeId, time: Time) -> Result<Option<Time>> {
        let run = self.latest(job, time)?.map(|row| self.run(&row)).transpose()?;
        let Some(parent) = run.and_then(|run| run.parent).map(|id| run_id_bits(&id).0) else {
            return Ok(None);
        };
        let mut runs = self.children_of(parent)?;
        runs.retain(|run| run.job == job && Interval::instant(time).end > run.first);
        let since = runs.iter().map(|run| run.first).min();
        let parents = self.with_id(parent)?;
        // A parent that is not reported may be at work still. A second run shows that the siblings go on.
        let is_done = (!parents.is_empty() || runs.len() > 1)
            && runs.iter().chain(&parents).all(|run| run.outcome == EventType::Complete && run.ended <= time);
        Ok(since.filter(|_| !is_done))
    }
}
