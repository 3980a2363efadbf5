//! `trace` and `taint`.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::query::Owned;
use crate::{
    Interval, Node, NodeId, Note, NoteCode, Result, RunState, Snapshot, Taint, Time, Trace, Writes, words,
};

request! {
    /// Finds which runs made a dataset what it was.
    TraceRequest {
        required {
            /// The dataset.
            name: String,
        }
        /// As things stood at this time; now by default.
        pub at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means.
        pub namespace: Option<String>,
        /// Follow every write back to the last that replaced the contents, not only the latest.
        pub all: bool,
    }
}

request! {
    /// Finds where bad data went, and which jobs to run again.
    TaintRequest {
        required {
            /// The dataset.
            name: String,
            /// When it held bad data, which is usually until its next write: A..B, a date, 6h. Leave B out if
            /// it still does.
            between: TimeText,
        }
        /// As things stood at this time; now by default.
        pub at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means.
        pub namespace: Option<String>,
        /// Add whom to notify: each owner with its datasets that are not clean, and its jobs to run again.
        pub owners: bool,
    }
}

answer! {
    /// The runs that made a dataset what it was.
    pub struct TraceAnswer {
        /// The dataset.
        pub start: Node,
        /// As of when.
        pub at: Time,
        /// The runs, and what they read.
        #[serde(flatten)]
        pub trace: Trace,
    }

    /// What bad data has done.
    pub struct TaintAnswer {
        /// The dataset that was bad.
        pub start: Node,
        /// When it was.
        pub between: Interval,
        /// As of when.
        pub at: Time,
        /// Where the data went.
        #[serde(flatten)]
        pub taint: Taint,
        /// Whom to notify, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub owners: Option<Vec<Owned>>,
    }
}

impl Question for TraceRequest {
    type Answer = TraceAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<TraceAnswer>> {
        let (at, which) =
            (context.time("at", &self.at)?, if self.all { Writes::All } else { Writes::Latest });
        let (id, start) = Names::new(snapshot, self.namespace.as_slice()).dataset(&self.name)?;
        let trace = snapshot.at(at).cancel_on(&context.cancel).trace(id, which)?;
        let lost = (!trace.compacted.is_empty()).then(|| {
            let text = format!(
                "Compaction has removed runs that may have written {}.",
                words::names(&trace.compacted)
            );
            Note::new(NoteCode::RunsCompacted, text)
        });
        Ok(Reply::new(TraceAnswer { start, at, trace }, snapshot).noting(lost))
    }
}

impl Question for TaintRequest {
    type Answer = TaintAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<TaintAnswer>> {
        let (at, between) = (context.time("at", &self.at)?, context.window("between", &self.between)?);
        let (id, start) = Names::new(snapshot, self.namespace.as_slice()).dataset(&self.name)?;
        let view = snapshot.at(at).cancel_on(&context.cancel);
        let taint = view.taint(id, between)?;
        let owners = self.owners.then(|| {
            let nodes = taint.nodes.iter().map(|it| &it.node).chain(taint.rerun.iter().flatten());
            let ids = nodes.filter_map(|node| snapshot.id(node).transpose());
            Owned::all([&view.list(&ids.collect::<Result<_>>()?).run()?])
        });
        let lost = (!taint.compacted.is_empty()).then(|| {
            let jobs = words::names(&taint.compacted);
            let text = format!("Compaction has removed runs of {jobs}, so what they wrote may be bad, and is shown as `maybe`.");
            Note::new(NoteCode::RunsCompacted, text)
        });
        let short = note_later_readers(snapshot, id, between, at, context)?;
        let answer = TaintAnswer { start, between, at, owners: owners.transpose()?, taint };
        Ok(Reply::new(answer, snapshot).noting(lost).noting(short))
    }
}

/// People give the time of the bad write, and the data stays bad until the next one.
fn note_later_readers(
    snapshot: &Snapshot,
    dataset: NodeId,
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
        "No run wrote it in {unwritten}, and it was read then. If it was still bad, widen `between`."
    );
    Ok((was_read && !writes.limit(1).run()?.runs.is_empty())
        .then(|| Note::new(NoteCode::WindowMayBeShort, text)))
}
