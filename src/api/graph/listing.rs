//! An answer that is a set of nodes, and the settings that narrow it.

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{answer, request};
use crate::api::time::When;
use crate::model::{Note, NoteCode};
use crate::query::{EdgeEnds, OwnerGroup, PossibleEdge, Subgraph, Unknown};
use crate::{Answer, Cut, Direction, Error, Interval, Kind, Node, NodeId, Query, Result, Time, words};

request! {
    /// Which of the nodes that were found are listed, and what comes with them.
    ListOptions {
        /// List only nodes of this kind.
        pub kind: Option<Kind>,
        /// List only nodes in these namespaces. They also settle which start an ambiguous name means.
        pub namespace: Vec<String>,
        /// List only nodes with one of these tags: key, or key=value.
        pub tag: Vec<String>,
        /// List only nodes with one of these owners.
        pub owner: Vec<String>,
        /// Add whom to notify: each owner with its nodes.
        pub owners: bool,
        /// List at most this many nodes, the nearest first.
        pub limit: Option<usize>,
        /// List each node after all that feed it, with the nodes of a cycle in one step.
        pub order: bool,
        /// Give each node of a traversal its parent: the listed node or the start from which it was reached.
        pub parents: bool,
        /// Add the edges.
        pub edges: bool,
        /// Add what selects each node in `dbt build -s`.
        pub dbt: bool,
    }
}

answer! {
    /// Some nodes.
    pub struct ListAnswer {
        /// What was asked.
        #[serde(flatten)]
        pub asked: Asked,
        /// About which time.
        #[serde(flatten)]
        pub when: When,
        /// An interval around an instant, in which the nodes stay the same.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub stable: Option<Interval>,
        /// Why there may be more.
        pub cut: Option<Cut>,
        /// The nodes, by depth and name unless an order was asked for.
        pub nodes: Vec<Listed>,
        /// The nodes that only possible edges reach, by reason and name. Treat them as affected.
        pub unknown: Vec<Unknown>,
        /// What selects those in dbt, if that was asked for.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub unknown_in_dbt: Vec<String>,
        /// Whom to notify, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub owners: Option<Vec<OwnerGroup>>,
        /// The edges among the nodes and the starts, if they were asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub edges: Option<Vec<EdgeEnds>>,
        /// With those, the possible edges that lead to the unknown nodes.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub possible_edges: Vec<PossibleEdge>,
        /// And the edges among the unknown nodes.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub unknown_edges: Vec<EdgeEnds>,
        /// The nodes, the starts and their edges, to draw.
        #[serde(skip)]
        pub subgraph: Subgraph,
    }

    /// The question that a [`ListAnswer`] answers.
    #[serde(untagged)]
    pub enum Asked {
        /// What some nodes feed, or what feeds them.
        #[non_exhaustive]
        Reach {
            /// Which of the two.
            direction: Direction,
            /// The nodes.
            starts: Vec<Node>,
        },
        /// What lies between two nodes.
        #[non_exhaustive]
        Between {
            /// The two.
            ends: [Node; 2],
            /// Whether there is any path.
            found: bool,
        },
        /// What an expression selects.
        #[non_exhaustive]
        Select {
            /// The expression.
            expression: String,
            /// The one for what is left out.
            exclude: Option<String>,
        },
    }

    /// A node of a [`ListAnswer`].
    pub struct Listed {
        /// The node.
        #[serde(flatten)]
        pub node: Node,
        /// The least number of hops to it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub depth: Option<u32>,
        /// From where it was reached, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub parent: Option<Node>,
        /// Its place in the order, from 1, if one was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub step: Option<usize>,
        /// Over a window, when it was reachable.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub intervals: Vec<Interval>,
        /// In a flow downstream, the earliest that data could arrive.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub arrival: Option<Time>,
        /// In a flow upstream, the latest that data could leave.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub departure: Option<Time>,
        /// What selects it in dbt, if that was asked for and a project has it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub dbt: Option<String>,
    }
}

impl ListOptions {
    /// The query with these filters.
    pub(super) fn narrow<'v>(&self, query: Query<'v>) -> Result<Query<'v>> {
        if self.kind == Some(Kind::Source) {
            return Err(Error::bad_request("`kind` is dataset, job or column"));
        }
        let snapshot = query.view.snapshot;
        let mut narrowed = self.owner.iter().fold(self.tag.iter().fold(query, Query::tag), Query::owner);
        for namespace in &self.namespace {
            narrowed = narrowed.namespace(namespace).namespace(snapshot.naming()?.namespace(namespace));
        }
        Ok(narrowed.kind(self.kind))
    }

    pub(super) fn list(
        &self,
        query: Query<'_>,
        asked: Asked,
        when: When,
        context: &Context,
    ) -> Result<Reply<ListAnswer>> {
        let (mut reply, answer) = self.without_nodes(query, asked, when, context)?;
        let Query { view, direction, .. } = answer.query;
        let nodes = &mut reply.answer.nodes;
        let reached = answer.sorted()?;
        for it in &reached {
            let parent = if self.parents { answer.parent_of(it.id)? } else { None };
            let (arrival, departure) = direction.orient(it.time, None);
            nodes.push(Listed {
                parent: parent.map(|id| view.snapshot.node(id)).transpose()?,
                intervals: it.intervals.to_vec(),
                arrival,
                departure,
                ..Listed::new(it.node.to_node(), it.depth)
            });
        }
        if self.dbt {
            let selectors = view.dbt_selectors(reached.iter().map(|it| it.id))?;
            nodes.iter_mut().zip(selectors).for_each(|(node, selector)| node.dbt = selector);
        }
        if self.order {
            order_as_set(nodes, &reply.answer.subgraph);
        }
        Ok(reply)
    }

    /// A reply that has all but its list of nodes, and the answer that has those.
    pub(super) fn without_nodes<'v>(
        &self,
        query: Query<'v>,
        asked: Asked,
        when: When,
        context: &Context,
    ) -> Result<(Reply<ListAnswer>, Answer<'v>)> {
        let view = query.view;
        let limit = self.limit.unwrap_or(usize::MAX);
        let of_columns = matches!(asked, Asked::Reach { .. }) && query.is_of_columns();
        let narrowed = self.narrow(query.clone())?;
        let is_filtered = !narrowed.is_unfiltered();
        let answer = narrowed.limit(context.cap(limit)).run()?;

        let mut notes = Vec::from_iter(context.note_cap(limit, answer.cut() == Some(Cut::Limit)));
        let mut unknowns = match &asked {
            Asked::Select { expression, exclude } => {
                view.select_unknowns(expression, exclude.as_deref())?.narrowed(&answer.query)?
            }
            _ => answer.unknowns()?,
        };
        notes.append(&mut unknowns.notes);
        if answer.cut() == Some(Cut::Cancelled) {
            notes.push(Note::new(NoteCode::Cancelled, "The search was stopped early, so there may be more."));
        } else if is_filtered && answer.is_empty() && answer.cut() != Some(Cut::Limit) {
            let hidden = Vec::from_iter(query.run()?.ids().map(NodeId::kind));
            let text =
                || format!("The filters hide all that was found: {}.", words::census(hidden.iter().copied()));
            notes.extend((!hidden.is_empty()).then(|| Note::new(NoteCode::AllFiltered, text())));
        }

        let unknown = || view.list(&unknowns.set()).run();
        let unknown_in_dbt = if self.dbt { view.dbt_selectors(unknown()?.ids())? } else { Vec::new() };
        let owners = if self.owners { Some(OwnerGroup::all([&answer, &unknown()?])?) } else { None };
        let subgraph = if self.order || self.edges { answer.subgraph()? } else { Subgraph::default() };
        let mut possible_edges = Vec::new();
        let mut unknown_edges = Vec::new();
        if self.edges && !unknowns.nodes.is_empty() {
            possible_edges = unknowns.possible_edges(&answer)?;
            unknown_edges.extend(EdgeEnds::all(&unknown()?.subgraph()?));
        }
        let listing = ListAnswer {
            asked,
            when,
            stable: if of_columns { None } else { answer.stable() },
            cut: answer.cut().or(unknowns.is_cut.then_some(Cut::Depth)),
            nodes: Vec::new(),
            unknown: unknowns.nodes,
            unknown_in_dbt: unknown_in_dbt.into_iter().flatten().collect(),
            owners,
            edges: self.edges.then(|| EdgeEnds::all(&subgraph).collect()),
            possible_edges,
            unknown_edges,
            subgraph,
        };
        Ok((Reply::new(listing, view.snapshot).noting(notes), answer))
    }
}

impl Listed {
    pub(super) fn new(node: Node, depth: u32) -> Self {
        let depth = (depth > 0).then_some(depth);
        Self {
            node,
            depth,
            parent: None,
            step: None,
            intervals: Vec::new(),
            arrival: None,
            departure: None,
            dbt: None,
        }
    }
}

fn order_as_set(nodes: &mut [Listed], graph: &Subgraph) {
    nodes.sort_by(|a, b| a.node.cmp(&b.node));
    let mut steps = 0;
    for group in graph.order() {
        // The graph has the starts too, and the list does not.
        let listed =
            group.iter().filter_map(|&at| nodes.binary_search_by(|it| it.node.cmp(&graph.nodes()[at])).ok());
        let listed: Vec<_> = listed.collect();
        steps += usize::from(!listed.is_empty());
        listed.into_iter().for_each(|at| nodes[at].step = Some(steps));
    }
    nodes.sort_by_key(|it| it.step);
}
