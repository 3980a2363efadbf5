//! `path`, and what the questions about two ends share.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::{TimeOptions, When};
use crate::model::{Label, Note, NoteCode, Order};
use crate::query::{Path, Step, Subgraph};
use crate::{Error, Interval, Kind, Node, NodeId, Result, Snapshot, View};

request! {
    /// Which column edges to follow.
    FollowOptions {
        /// Along column edges, follow values only, not filters and join keys.
        pub direct: bool,
        /// Along column edges, do not follow data past where it is hashed or otherwise masked.
        pub stop_at_masking: bool,
    }
}

impl FollowOptions {
    pub(super) fn narrow<'a>(&self, view: View<'a>) -> View<'a> {
        let labels = [(self.direct, Label::INDIRECT), (self.stop_at_masking, Label::MASKED)];
        labels.into_iter().filter(|(is_set, _)| *is_set).fold(view, |view, (_, label)| view.avoid(label))
    }
}

request! {
    /// Finds one shortest path from one node to another.
    PathRequest {
        required {
            /// Where data comes from.
            from: String,
            /// Where it goes.
            to: String,
        }
        /// Which column edges to follow.
        #[serde(flatten)]
        pub follow: FollowOptions,
        /// About which time.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

answer! {
    /// One shortest path, if there is any.
    pub struct PathAnswer {
        /// The two ends.
        pub ends: [Node; 2],
        /// About which time.
        #[serde(flatten)]
        pub when: When,
        /// Whether there is a path.
        pub found: bool,
        /// The depth of its last node.
        pub hops: Option<u32>,
        /// Its nodes in order, with both ends.
        pub nodes: Vec<Node>,
        /// The edge from each node to the next.
        pub edges: Vec<Step>,
        /// Over a window, when there was some path.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub intervals: Vec<Interval>,
        /// The path, to draw.
        #[serde(skip)]
        pub subgraph: Subgraph,
    }
}

impl Question for PathRequest {
    type Answer = PathAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<PathAnswer>> {
        let mut reply = self.without_drawing(snapshot, context)?;
        let ends = reply.edges.iter().map(|step| (&step.source, &step.target));
        reply.answer.subgraph = Subgraph::of_names(&reply.nodes, ends);
        Ok(reply)
    }
}

impl PathRequest {
    /// As [`ask`](Question::ask), with an empty `subgraph`.
    #[doc(hidden)]
    pub fn without_drawing(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<PathAnswer>> {
        self.time.with(snapshot, context, |view, when| {
            let [from, to] = ends(Names::new(view.snapshot, &[]), [&self.from, &self.to])?;
            let view = self.follow.narrow(view);
            let path = paths(view, &from.0, &to.0)?.into_iter().next().map(|(_, path)| path);
            let hops = path.as_ref().map(|it| it.hops);
            let (nodes, edges, intervals) =
                path.map(|it| (it.nodes, it.edges, it.intervals)).unwrap_or_default();
            let found = hops.is_some();
            let answer = PathAnswer {
                ends: [from.1, to.1],
                when,
                found,
                hops,
                nodes,
                edges,
                intervals,
                subgraph: Subgraph::default(),
            };
            let is_unsure = !found && from.0[0].kind() == Kind::Column;
            let gaps =
                if found { Vec::new() } else { view.between(from.0[0], to.0[0]).run()?.unknowns()?.notes };
            Ok(Reply::new(answer, view.snapshot).noting(is_unsure.then(unreported)).noting(gaps))
        })
    }
}

/// A shortest path between each two of some nodes that have one, the shortest first.
pub(super) fn paths(view: View<'_>, from: &[NodeId], to: &[NodeId]) -> Result<Vec<([NodeId; 2], Path)>> {
    let mut paths = Vec::new();
    for &start in from {
        for &end in to {
            paths.extend(view.path(start, end)?.map(|path| ([start, end], path)));
        }
    }
    paths.order_by(|(_, a), (_, b)| (a.hops, &a.nodes).cmp(&(b.hops, &b.nodes)));
    Ok(paths)
}

/// The two ends of a way. No edge joins a column to anything else.
pub(super) fn ends(names: Names<'_>, texts: [&str; 2]) -> Result<[(Vec<NodeId>, Node); 2]> {
    let ends = [names.with_edges(texts[0])?, names.with_edges(texts[1])?];
    if (ends[0].1.kind() == Kind::Column) == (ends[1].1.kind() == Kind::Column) {
        return Ok(ends);
    }
    let advice = "give two columns or two tables, or ask `downstream` or `upstream` about the column";
    Err(Error::bad_request(format!("only one of the ends is a column; {advice}")))
}

/// For an answer that has no list of its own for what column lineage cannot tell about.
pub(super) fn note_unreported(view: View<'_>, starts: &[NodeId]) -> Result<Option<Note>> {
    let columns = Vec::from_iter(starts.iter().copied().filter(|id| id.kind() == Kind::Column));
    if columns.is_empty() {
        return Ok(None);
    }
    let unknowns = view.downstream(columns).run()?.unknowns()?;
    Ok((!unknowns.nodes.is_empty()).then(unreported))
}

fn unreported() -> Note {
    let text = "This follows only the column lineage that was reported. `downstream` also lists the nodes that report none.";
    Note::new(NoteCode::ColumnLineageMissing, text)
}
