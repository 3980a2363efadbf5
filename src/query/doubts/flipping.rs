//! Jobs whose inputs keep ending and coming back, so that the latest run may not stand for the job.
//!
//! ```text
//! 01:00  a ► add ► t     01:10  b ► add ► t, which ends the edge of a     and so on, each night
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Doubt, Reason};
use crate::model::{Direction, Kind, Node, NodeId, Note, NoteCode, Time, TimeSet, sorted};
use crate::naming::Likeness;
use crate::query::catalog::{FacetReader, identities};
use crate::query::view::{NodeSet, Snapshot, View};
use crate::{Result, words};

/// How far back from a job's latest event its edges are looked at. It holds two turns of a monthly job.
pub(super) const RECENT: Duration = Duration::from_secs(62 * 86_400);

/// How many returns make a habit. Inputs differ for many reasons.
const HABIT: usize = 3;

/// How a job's edges have come back.
pub(crate) struct Flips {
    pub job: Node,
    /// The datasets at their other ends.
    peers: Vec<Node>,
    returns: usize,
    since: Time,
}

impl Flips {
    pub fn evidence(&self) -> String {
        let job = words::name(&self.job);
        let peers = words::some(self.peers.iter().map(words::name));
        let returns = words::count(self.returns, "time");
        format!(
            "The inputs of {job} change from run to run: edges of {peers} have ended and come back {returns}."
        )
    }

    fn note(&self) -> Note {
        let text = format!(
            "{} Only those of its latest run hold. `doctor` proposes a naming rule that keeps them all.",
            self.evidence()
        );
        Note::new(NoteCode::FlippingJob, text)
    }
}

/// `None` if a job's edges were steady around `time`, or a rule has said what the job is.
pub(crate) fn flips(snapshot: &Snapshot, job: NodeId, time: Time) -> Result<Option<Flips>> {
    let mut reader = FacetReader::new(snapshot);
    let Some(seen) = reader.seen(job, time)? else { return Ok(None) };
    let pinned = snapshot.graph.pin();
    let since = (seen.time - RECENT).max(snapshot.head.forgotten);
    // By table, as a job that goes from one partition to the next is steady.
    let tables = |direction| -> Result<_> {
        let mut tables = BTreeMap::<_, (NodeId, TimeSet)>::new();
        let hops = pinned.hops(direction, job, since)?.iter().filter(|hop| hop.peer.kind() == Kind::Dataset);
        for hop in hops.filter(|hop| hop.end > since && hop.start < seen.time + RECENT) {
            let table = Likeness::of(pinned.name(hop.peer)?).table().to_node();
            tables.entry(table).or_insert((hop.peer, TimeSet::default())).1.add(hop.interval());
        }
        Ok(tables)
    };
    // An incremental job reads its own table in some runs only.
    let own = tables(Direction::Downstream)?;
    let mut returns = BTreeSet::new();
    let mut peers = Vec::new();
    for (table, (peer, times)) in tables(Direction::Upstream)? {
        if times.intervals().len() > 1 && !own.contains_key(&table) {
            returns.extend(times.intervals()[1..].iter().map(|it| it.start));
            peers.push(peer);
        }
    }
    let name = pinned.name(job)?;
    if returns.len() < HABIT || !is_left_to_its_runs(snapshot, job, time)? {
        return Ok(None);
    }
    let peers = sorted(peers.into_iter().map(|id| snapshot.node(id)))?;
    Ok(Some(Flips { job: name.to_node(), peers, returns: returns.len(), since }))
}

/// Whether no rule and no project says what a job does, and it is no identity.
pub(super) fn is_left_to_its_runs(snapshot: &Snapshot, job: NodeId, time: Time) -> Result<bool> {
    Ok(snapshot.naming()?.jobs(snapshot.node(job)?.as_ref()).is_none()
        && identities::job_of(snapshot, job)?.is_none()
        && !FacetReader::new(snapshot).is_dbt_job(job, time)?)
}

/// A note for each of some jobs that flips.
pub(crate) fn note_flips(snapshot: &Snapshot, jobs: impl Iterator<Item = NodeId>) -> Result<Vec<Note>> {
    let flips = jobs.filter_map(|job| flips(snapshot, job, Time::MAX.previous()).transpose());
    flips.map(|flips| Ok(flips?.note())).collect()
}

/// The edges of flipping jobs, from one of `nodes`, that had lately ended.
pub(super) fn doubts(view: View<'_>, nodes: &NodeSet, direction: Direction) -> Result<Vec<Doubt>> {
    let mut pinned = view.graph().pin();
    let mut lost = BTreeMap::<_, Vec<_>>::new();
    let since = (view.window.start - RECENT).max(view.snapshot.head.forgotten);
    let near = direction.orient(Kind::Dataset, Kind::Job).0;
    for node in nodes.iter().filter(|id| id.kind() == near) {
        pinned.renew();
        let hops = pinned.hops(direction, node, since)?.iter();
        for hop in hops.filter(|hop| hop.end <= view.window.start && !nodes.contains(hop.peer)) {
            lost.entry(direction.orient(node, hop.peer).1).or_default().push((node, hop.peer, hop.end));
        }
    }
    let mut doubts = Vec::new();
    for (job, edges) in lost.into_iter().filter(|(job, _)| job.kind() == Kind::Job) {
        let Some(flips) = flips(view.snapshot, job, view.last_instant())? else { continue };
        let recent = edges.into_iter().filter(|&(.., end)| end > flips.since);
        doubts.extend(recent.map(|(from, to, _)| Doubt::new(from, to, Reason::ChangingInputs, flips.note())));
    }
    Ok(doubts)
}
