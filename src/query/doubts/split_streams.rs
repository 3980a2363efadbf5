//! Streams that report their source in one job and their sink in another, so that the graph has no way across.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{Doubt, Reason};
use crate::model::{Direction, Kind, NodeId, Note, NoteCode, sorted};
use crate::query::runs::RunReader;
use crate::query::view::View;
use crate::storage::Record;
use crate::storage::schema::{Child, RunRow};
use crate::{Result, words};

/// The other half, for each of `nodes` that is one half of such a stream.
pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    if nodes.iter().all(|id| id.kind() != Kind::Job) {
        return Ok(Vec::new());
    }
    let mut reader = RunReader::as_known_now(view.snapshot)?;
    let pinned = view.graph().pin();
    if reader.children.all().next().is_none() {
        return Ok(Vec::new());
    }
    let peers = |job, way| -> Result<Vec<_>> {
        Ok(Vec::from_iter(view.open(pinned.hops(way, job, view.window.start)?).map(|it| it.0)))
    };
    let (ahead, behind) = direction.orient(Direction::Downstream, Direction::Upstream);
    let is_half = |job, has, lacks| -> Result<bool> {
        Ok(peers(job, lacks)?.is_empty() && !peers(job, has)?.is_empty())
    };
    let mut halves = BTreeMap::new();
    let mut doubts = Vec::new();
    for job in nodes.iter().copied().filter(|id| id.kind() == Kind::Job) {
        let row = if is_half(job, behind, ahead)? { reader.latest(job, view.last_instant())? } else { None };
        let Some(row) = row else { continue };
        let is_stream = reader.is_stream(&row)?;
        let parent =
            if is_stream || direction == Direction::Upstream { reader.parent_of(&row)? } else { None };
        let Some(parent) = parent else { continue };
        if let Entry::Vacant(place) = halves.entry(parent) {
            let mut others = Vec::new();
            for other in reader.jobs_under(parent)?.into_iter().filter(|&it| view.graph().has(it)) {
                let row = if is_half(other, ahead, behind)? {
                    reader.latest(other, view.last_instant())?
                } else {
                    None
                };
                others.extend(
                    row.map(|row| reader.is_stream(&row).map(|streams| (other, streams))).transpose()?,
                );
            }
            place.insert(others);
        }
        for &(other, _) in
            halves[&parent].iter().filter(|(_, streams)| direction == Direction::Downstream || *streams)
        {
            let name = |id| pinned.name(id).map(|name| name.to_node());
            let (reads, writes) = direction.orient(job, other);
            let [sources, sinks] =
                [(reads, Direction::Upstream), (writes, Direction::Downstream)].map(|(job, way)| {
                    sorted(peers(job, way)?.into_iter().map(name)).map(|nodes| words::names(&nodes))
                });
            let text = format!(
                "The stream {} reports no output, and {} in the same run no input, so {} may feed {}. If so, `link` the two jobs.",
                words::name(&name(reads)?),
                words::name(&name(writes)?),
                sources?,
                sinks?
            );
            doubts.push(Doubt::new(job, other, Reason::SplitStream, Note::new(NoteCode::SplitStream, text)));
        }
    }
    Ok(doubts)
}

impl RunReader<'_> {
    /// It looks at no id, as an earlier commit may lack some.
    fn is_stream(&mut self, run: &RunRow) -> Result<bool> {
        Ok(self.event_edges(run)?.iter().any(|it| it.streaming))
    }

    /// The jobs with a run that names this parent.
    fn jobs_under(&mut self, parent: u128) -> Result<Vec<NodeId>> {
        let mut jobs = Vec::new();
        let mut next = Child { parent, ..Child::MIN };
        while let Some(child) = self.children.first(next, |it| it.parent == parent)? {
            jobs.push(child.job);
            next.job = NodeId(child.job.0 + 1);
        }
        Ok(jobs)
    }
}
