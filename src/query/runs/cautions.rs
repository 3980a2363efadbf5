//! What a reader of a trace or a taint must know, beside its statuses.

use super::list::runs_watching;
use super::taint::Taint;
use crate::model::{Direction, Interval, Node, NodeId, Note, NoteCode, Partition, RunState, Time, set_of};
use crate::query::doubts::{Doubts, in_brief};
use crate::query::view::{NodeSet, Snapshot, View};
use crate::{Result, words};

pub(super) fn of_compaction(jobs: &[Node]) -> Option<Note> {
    if jobs.is_empty() {
        return None;
    }
    let text = format!(
        "Compaction has removed runs of {}, so what they wrote may be bad, and is shown as `maybe`.",
        words::names(jobs)
    );
    Some(Note::new(NoteCode::RunsCompacted, text))
}

/// Where data may have come to some nodes by possible edges, at any time up to that of `view`.
pub(super) fn of_trace(view: View<'_>, nodes: Vec<NodeId>, compacted: &[Node]) -> Result<Vec<Note>> {
    let ever = view.snapshot.during(Interval::closed(view.snapshot.head.forgotten, view.last_instant()));
    let finder = Doubts::new(ever, Direction::Upstream)?;
    let doubts = [finder.ties(&NodeSet::from_iter(nodes.iter().copied()))?, finder.of_jobs(&nodes)?].concat();
    let mut notes = in_brief(doubts.into_iter().filter_map(|it| it.note).collect());
    if !compacted.is_empty() {
        let text = format!("Compaction has removed runs that may have written {}.", words::names(compacted));
        notes.push(Note::new(NoteCode::RunsCompacted, text));
    }
    Ok(notes)
}

/// Where the window in which some datasets were `bad` may be wrong, or lie before what is known.
pub(super) fn of_window(
    view: View<'_>,
    datasets: &[(NodeId, Partition)],
    bad: Interval,
    taint: &Taint,
) -> Result<Vec<Note>> {
    let ids = Vec::from_iter(set_of(datasets.iter().map(|it| it.0)));
    let mut notes = Vec::new();
    for &(id, _) in datasets.iter().filter(|(_, part)| part.is_whole()) {
        let subject = if ids.len() > 1 { words::name(&view.snapshot.node(id)?) } else { "it".into() };
        notes.extend(note_later_readers(view, (id, &subject), bad)?);
    }
    notes.extend(note_unknown_then(view.snapshot, &ids, bad, view.last_instant(), taint)?);
    Ok(notes)
}

/// A reader that the store first heard of after the bad time may be older than that.
fn note_unknown_then(
    snapshot: &Snapshot,
    starts: &[NodeId],
    bad: Interval,
    at: Time,
    taint: &Taint,
) -> Result<Option<Note>> {
    if bad.end >= at {
        return Ok(None);
    }
    let until_then = snapshot.during(Interval::new(snapshot.forgotten_before(), bad.end)?);
    let readers = snapshot.during(Interval::closed(bad.end, at)).downstream(starts.iter().copied()).depth(1);
    let mut unknown = Vec::new();
    let shown = set_of(taint.subgraph.nodes());
    for reader in readers.run()?.sorted()?.iter().filter(|it| !shown.contains(&it.node.to_node())) {
        if until_then.upstream(reader.id).depth(1).limit(1).run()?.is_empty() {
            unknown.push(words::name(&reader.node.to_node()));
        }
    }
    if unknown.is_empty() {
        return Ok(None);
    }
    let text = format!(
        "The store knows no lineage of {} before {}. If any read the bad data then, what came of that is not shown.",
        words::some(unknown.iter()),
        bad.end
    );
    Ok(Some(Note::new(NoteCode::NoRuns, text)))
}

/// People give the time of the bad write, and the data stays bad until the next one.
fn note_later_readers(
    view: View<'_>,
    (dataset, subject): (NodeId, &str),
    bad: Interval,
) -> Result<Option<Note>> {
    let at = view.last_instant();
    if bad.end >= at {
        return Ok(None);
    }
    let after = Interval { start: bad.end, end: at };
    let runs = runs_watching(view);
    let writes = runs.clone().of(dataset).state(RunState::Completed);
    let later = writes.clone().during(after).run()?.runs;
    // A run that was under way when the window began is the bad one, and not its repair.
    let repairs = later.iter().filter(|run| run.started > bad.start).filter_map(|run| run.ended);
    let unwritten =
        Interval { end: repairs.filter(|&ended| after.contains(ended)).min().unwrap_or(at), ..after };
    let readers = runs.reading(dataset).during(unwritten).limit(1).run()?.runs;
    if !readers.iter().any(|run| unwritten.contains(run.started))
        || writes.clone().limit(1).run()?.runs.is_empty()
    {
        return Ok(None);
    }
    // Of two writes in the window, the later may be the repair.
    let condition = match &writes.during(bad).ended_by(bad.end.previous()).limit(2).run()?.runs[..] {
        [last, _] => format!("Unless the write at {} repaired it", last.last_seen),
        _ => "If it was still bad".into(),
    };
    let text =
        format!("No run wrote {subject} in {unwritten}, and it was read then. {condition}, widen `between`.");
    Ok(Some(Note::new(NoteCode::WindowMayBeShort, text)))
}
