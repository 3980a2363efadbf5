//! `diff` and `history`.

use crate::api::catalog::show::unnamed_column;
use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::model::{Note, NoteCode, Order};
use crate::query::{Diff, EdgeChange};
use crate::{Direction, Error, Interval, Node, Result, Snapshot, Time};

request! {
    /// Finds what a node's lineage gained and lost between two times.
    DiffRequest {
        required {
            /// The node whose lineage to compare.
            name: String,
            /// The earlier time.
            from: TimeText,
        }
        optional {
            /// The later time; now by default.
            to: Option<TimeText>,
        }
        /// Compare what is upstream.
        pub upstream: bool,
        /// Compare what is downstream, which is the default.
        pub downstream: bool,
        /// Use only what the store knew after this commit, or at this time.
        pub known_at: Option<TimeText> as Commit,
    }
}

request! {
    /// Lists each change to a node's own edges.
    HistoryRequest {
        required {
            /// The node whose edges to follow through time.
            name: String,
        }
        /// Only edges into the node.
        pub upstream: bool,
        /// Only edges out of the node.
        pub downstream: bool,
        /// Only changes in this window.
        pub during: Option<TimeText> as Window,
        /// Use only what the store knew after this commit, or at this time.
        pub known_at: Option<TimeText> as Commit,
    }
}

answer! {
    /// What a node's lineage gained and lost.
    pub struct DiffAnswer {
        /// The node.
        pub start: Node,
        /// Which side of it was compared.
        pub direction: Direction,
        /// The earlier time.
        pub from: Time,
        /// The later time.
        pub to: Time,
        /// The changes.
        #[serde(flatten)]
        pub diff: Diff,
    }

    /// How a node's own edges have changed.
    pub struct HistoryAnswer {
        /// The node.
        pub start: Node,
        /// The window, if one was given.
        pub during: Option<Interval>,
        /// The changes, in order.
        pub changes: Vec<EdgeChange>,
    }
}

/// The one direction that a request chose, if it chose.
pub(super) fn chosen(upstream: bool, downstream: bool) -> Result<Option<Direction>> {
    if upstream && downstream {
        return Err(Error::bad_request("give only one of `upstream` and `downstream`"));
    }
    Ok(upstream.then_some(Direction::Upstream).or(downstream.then_some(Direction::Downstream)))
}

impl Question for DiffRequest {
    type Answer = DiffAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<DiffAnswer>> {
        let from = context.time("from", &self.from)?;
        let to = context.time("to", &self.to)?;
        if to < from {
            return Err(Error::bad_request(format!(
                "`from` {from} is after `to` {to}; put the earlier time first"
            )));
        }
        let chosen = chosen(self.upstream, self.downstream)?;
        context.known_at(&self.known_at, snapshot, |snapshot| {
            let (ids, start) = Names::new(snapshot, &[]).with_edges(&self.name)?;
            let view = snapshot.at(from).cancel_on(&context.cancel);
            let direction = chosen.unwrap_or(Direction::Downstream);
            let diff = view.traverse(direction, ids.clone()).diff(to)?;
            let has_more = |above: Diff| {
                !above.edges.is_empty()
                    || above.job_changes.iter().any(|it| !diff.job_changes.contains(it))
                    || above.schema_changes.iter().any(|it| !diff.schema_changes.contains(it))
            };
            let may_mean_upstream =
                chosen.is_none() && diff.nodes.is_empty() && has_more(view.upstream(ids).diff(to)?);
            let note = Note::new(NoteCode::UpstreamChanged, "What is upstream did change: add `upstream`.");
            let answer = DiffAnswer { start, direction, from, to, diff };
            Ok(Reply::new(answer, snapshot).noting(may_mean_upstream.then_some(note)))
        })
    }
}

impl Question for HistoryRequest {
    type Answer = HistoryAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<HistoryAnswer>> {
        let window = context.window("during", &self.during)?;
        let chosen = chosen(self.upstream, self.downstream)?;
        context.known_at(&self.known_at, snapshot, |snapshot| {
            let names = Names::new(snapshot, &[]);
            let mut notes = Vec::new();
            let (start, mut changes) = match unnamed_column(snapshot, names, &self.name, context.now)? {
                Some(column) => {
                    let text =
                        "No column lineage names it. What is downstream of it lists the consumers that may use it.";
                    notes.push(Note::new(NoteCode::ColumnLineageMissing, text));
                    (column.node, Vec::new())
                }
                None => {
                    let (ids, node) = names.with_edges(&self.name)?;
                    let mut changes = Vec::new();
                    for &id in &ids {
                        let own = snapshot.node(id)?;
                        let is_chosen = |it: &EdgeChange| chosen.is_none_or(|way| *way.orient(&it.source, &it.target).0 == own);
                        changes.extend(snapshot.history(id)?.into_iter().filter(is_chosen));
                    }
                    if ids.len() > 1 {
                        changes.order_by_key(|it| it.change.time);
                    }
                    (node, changes)
                }
            };
            changes.retain(|it| window.contains(it.change.time.unwrap_or(Time::MIN)));
            if changes.is_empty() && notes.is_empty() {
                let text = "These are only its own edges. `diff` also shows changes further up or down.";
                notes.push(Note::new(NoteCode::OwnEdgesOnly, text));
            }
            if let Some(horizon) = snapshot.forgotten_before().filter(|&horizon| window.start <= horizon) {
                notes.push(Note::new(
                    NoteCode::HistoryForgotten,
                    format!("History up to {horizon} is forgotten."),
                ));
            }
            let during = self.during.as_ref().map(|_| window);
            Ok(Reply::new(HistoryAnswer { start, during, changes }, snapshot).noting(notes))
        })
    }
}
