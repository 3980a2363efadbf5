//! The notes that say where a taint may be short, or go too far.

use std::collections::BTreeSet;

use crate::api::context::Context;
use crate::model::{set_of, sorted};
use crate::query::columns_of;
use crate::{
    Direction, EvidenceCode, Interval, Kind, NodeId, NodeSet, Note, NoteCode, Result, RunState, Snapshot,
    Taint, Time, View, words,
};

/// What may make a taint say too little, or too much. `since_bad` is the graph from when the data went bad.
pub(super) fn doubts(taint: &Taint, since_bad: View<'_>) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    if !taint.compacted.is_empty() {
        let jobs = words::names(&taint.compacted);
        let text = format!(
            "Compaction has removed runs of {jobs}, so what they wrote may be bad, and is shown as `maybe`."
        );
        notes.push(Note::new(NoteCode::RunsCompacted, text));
    }
    if !taint.presumed.is_empty() {
        let presumed = taint.cleaned_by.iter().filter(|it| it.code == EvidenceCode::PresumedReplaced);
        let reasons = String::from_iter(set_of(presumed.map(|it| format!(" {}.", it.text))));
        let text = format!(
            "Whether {} is clean rests on a write that may have replaced only a part.{reasons} Look at the data, and then settle it with `clean`.",
            words::names(&taint.presumed)
        );
        notes.push(Note::new(NoteCode::PresumedClean, text));
    }
    let tainted = taint.subgraph.nodes().iter().filter_map(|node| since_bad.snapshot.id(node).transpose());
    let tainted = tainted.collect::<Result<NodeSet>>()?;
    notes.extend(since_bad.note_look_alikes(&tainted, Direction::Downstream)?);
    let readers = since_bad.downstream(&tainted).depth(1).run()?.set();
    notes.extend(since_bad.note_split_streams(&readers, Direction::Downstream)?);
    notes.extend(note_columns_only(since_bad, &tainted, &readers)?);
    Ok(notes)
}

/// `taint` goes by the edges between tables, and column lineage may know of more.
fn note_columns_only(since_bad: View<'_>, tainted: &NodeSet, readers: &NodeSet) -> Result<Option<Note>> {
    let (pinned, mut columns, mut tables) = (since_bad.graph().pin(), Vec::new(), BTreeSet::new());
    for table in tainted.iter().filter(|it| it.kind() == Kind::Dataset) {
        columns.extend(columns_of(&pinned, table)?);
    }
    for column in since_bad.downstream(columns).depth(1).run()?.ids() {
        tables.insert(pinned.table_of(column)?);
    }
    tables.retain(|&id| !tainted.contains(id) && !readers.contains(id));
    let missed = sorted(tables.into_iter().map(|id| since_bad.snapshot.node(id)))?;
    let text = format!(
        "Columns of what was not clean feed {}, but no edge between the tables does, so that was not followed. To follow it, `link` the two.",
        words::some(missed.iter().map(words::name))
    );
    Ok(missed.first().map(|_| Note::new(NoteCode::NoTableEdge, text)))
}

/// A reader that the store first heard of after the bad time may be older than that.
pub(super) fn note_unknown_then(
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
    let (mut unknown, shown) = (Vec::new(), set_of(taint.subgraph.nodes()));
    for reader in readers.run()?.sorted()?.iter().filter(|it| !shown.contains(&it.node.to_node())) {
        if until_then.upstream(reader.id).depth(1).limit(1).run()?.is_empty() {
            unknown.push(words::name(&reader.node.to_node()));
        }
    }
    let text = format!(
        "The store knows no lineage of {} before {}. If any read the bad data then, what came of that is not shown.",
        words::some(unknown.iter()),
        bad.end
    );
    Ok(unknown.first().map(|_| Note::new(NoteCode::NoRuns, text)))
}

/// People give the time of the bad write, and the data stays bad until the next one.
pub(super) fn note_later_readers(
    snapshot: &Snapshot,
    (dataset, subject): (NodeId, &str),
    bad: Interval,
    at: Time,
    context: &Context,
) -> Result<Option<Note>> {
    if bad.end >= at {
        return Ok(None);
    }
    let (after, runs) = (Interval { start: bad.end, end: at }, snapshot.runs().cancel_on(&context.cancel));
    let writes = runs.clone().of(dataset).state(RunState::Completed);
    let later = writes.clone().during(after).run()?.runs;
    // A run that was under way when the window began is the bad one, and not its repair.
    let repairs = later.iter().filter(|run| run.started > bad.start).filter_map(|run| run.ended);
    let unwritten =
        Interval { end: repairs.filter(|&ended| after.contains(ended)).min().unwrap_or(at), ..after };
    let readers = runs.reading(dataset).during(unwritten).limit(1).run()?.runs;
    let was_read = readers.iter().any(|run| unwritten.contains(run.started));
    let text = format!(
        "No run wrote {subject} in {unwritten}, and it was read then. If it was still bad, widen `between`."
    );
    Ok((was_read && !writes.limit(1).run()?.runs.is_empty())
        .then(|| Note::new(NoteCode::WindowMayBeShort, text)))
}
