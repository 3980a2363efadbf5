//! `edges`.

use super::changes::chosen;
use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::{TimeOptions, When};
use crate::model::{Label, Order, Property};
use crate::{Cut, Direction, Interval, Node, Result, Snapshot};

request! {
    /// Lists a node's own edges, each with who claims it and its properties.
    EdgesRequest {
        required {
            /// The node.
            name: String,
        }
        /// Only edges into the node.
        pub upstream: bool,
        /// Only edges out of the node.
        pub downstream: bool,
        /// List at most this many.
        pub limit: Option<usize>,
        /// About which time.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

answer! {
    /// The edges of one node.
    pub struct EdgesAnswer {
        /// The node.
        pub start: Node,
        /// About which time.
        #[serde(flatten)]
        pub when: When,
        /// Why there are more.
        pub cut: Option<Cut>,
        /// The edges, by their ends and their time.
        pub edges: Vec<ListedEdge>,
    }

    /// One unbroken interval of an edge.
    pub struct ListedEdge {
        /// Where data comes from.
        pub source: Node,
        /// Where it goes.
        pub target: Node,
        /// How.
        pub label: Label,
        /// When.
        pub interval: Interval,
        /// The jobs and sources that claim it.
        pub by: Vec<Node>,
        /// What sources say of it.
        pub properties: Vec<Property>,
    }
}

impl Question for EdgesRequest {
    type Answer = EdgesAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<EdgesAnswer>> {
        let chosen = chosen(self.upstream, self.downstream)?;
        self.time.with(snapshot, context, |view, when| {
            let snapshot = view.snapshot;
            let (ids, start) = Names::new(snapshot, &[]).with_edges(&self.name)?;
            let mut found = Vec::new();
            for direction in chosen.map_or(Direction::BOTH.into(), |it| vec![it]) {
                for &id in &ids {
                    for edge in view.edges(id, direction)? {
                        let ends = (snapshot.node(edge.source)?, snapshot.node(edge.target)?);
                        found.push(((ends, edge.label, edge.interval), edge));
                    }
                }
            }
            found.order_by(|a, b| a.0.cmp(&b.0));
            found.dedup_by(|a, b| a.0 == b.0);
            let limit = self.limit.unwrap_or(usize::MAX);
            let cut = (found.len() > context.cap(limit)).then_some(Cut::Limit);
            let mut edges = Vec::new();
            for (((source, target), label, interval), edge) in found.into_iter().take(context.cap(limit)) {
                view.check_cancelled()?;
                edges.push(ListedEdge {
                    source,
                    target,
                    label,
                    interval,
                    by: edge.claimants()?,
                    properties: edge.properties()?,
                });
            }
            Ok(Reply::new(EdgesAnswer { start, when, cut, edges }, snapshot)
                .noting(context.note_cap(limit, cut.is_some())))
        })
    }
}
