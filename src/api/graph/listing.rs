//! An answer that is a set of nodes, and the settings that narrow it.

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{answer, request};
use crate::api::time::When;
use crate::query::{EdgeEnds, OwnerGroup};
use crate::{
    Answer, Cut, Direction, Error, Interval, Kind, Node, NodeId, Note, NoteCode, Query, Reached, Result,
    Subgraph, Time, Unknown, words,
};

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
        /// The same, to draw.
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

    pub(super) fn parent_of(&self, answer: &Answer<'_>, id: NodeId) -> Result<Option<NodeId>> {
        if self.parents { answer.parent_of(id) } else { Ok(None) }
    }

    pub(super) fn list(
        &self,
        query: Query<'_>,
        asked: Asked,
        when: When,
        context: &Context,
    ) -> Result<Reply<ListAnswer>> {
        let (snapshot, limit) = (query.view.snapshot, self.limit.unwrap_or(usize::MAX));
        let narrowed = self.narrow(query.clone())?;
        let is_filtered = !narrowed.is_unfiltered();
        let answer = narrowed.limit(context.cap(limit)).run()?;

        let mut notes = Vec::from_iter(context.note_cap(limit, answer.cut() == Some(Cut::Limit)));
        let view = query.view;
        let unknowns = match &asked {
            Asked::Select { expression, exclude } => {
                view.select_unknowns(expression, exclude.as_deref())?.narrowed(&answer.query)?
            }
            _ => answer.unknowns()?,
        };
        let unknown = view.list(&unknowns.set()).run()?;
        notes.extend(unknowns.notes);
        let unfiltered = is_filtered.then(|| query.run()).transpose()?;
        let found = unfiltered.as_ref().unwrap_or(&answer);
        if answer.cut() == Some(Cut::Cancelled) {
            notes.push(Note::new(NoteCode::Cancelled, "The search was stopped early, so there may be more."));
        } else if is_filtered && answer.is_empty() && answer.cut() != Some(Cut::Limit) {
            let hidden = Vec::from_iter(found.ids().map(NodeId::kind));
            let text =
                format!("The filters hide all that was found: {}.", words::census(hidden.iter().copied()));
            notes.extend((!hidden.is_empty()).then(|| Note::new(NoteCode::AllFiltered, text)));
        }

        let (is_upstream, of_columns) = match &asked {
            Asked::Reach { direction, starts } => {
                (*direction == Direction::Upstream, starts.iter().any(|it| it.kind() == Kind::Column))
            }
            _ => (false, false),
        };
        let listed = |it: Reached<'_>| {
            Ok(Listed {
                node: it.node.to_node(),
                depth: (it.depth > 0).then_some(it.depth),
                parent: self.parent_of(&answer, it.id)?.map(|id| snapshot.node(id)).transpose()?,
                step: None,
                intervals: it.intervals.to_vec(),
                arrival: it.time.filter(|_| !is_upstream),
                departure: it.time.filter(|_| is_upstream),
                dbt: None,
            })
        };
        let reached = answer.sorted()?;
        let in_dbt = view.dbt_selectors(reached.iter().map(|it| it.id).take_while(|_| self.dbt))?;
        let mut nodes = reached.into_iter().map(listed).collect::<Result<Vec<_>>>()?;
        nodes.iter_mut().zip(in_dbt).for_each(|(node, selector)| node.dbt = selector);
        let subgraph = if self.order || self.edges { answer.subgraph()? } else { Subgraph::default() };
        if self.order {
            order_as_set(&mut nodes, &subgraph);
        }
        let unknown_in_dbt = view.dbt_selectors(unknown.ids().take_while(|_| self.dbt))?;
        let listing = ListAnswer {
            asked,
            when,
            stable: answer.stable().filter(|_| !of_columns),
            cut: answer.cut().or(unknowns.is_cut.then_some(Cut::Depth)),
            nodes,
            unknown: unknowns.nodes,
            unknown_in_dbt: unknown_in_dbt.into_iter().flatten().collect(),
            owners: self.owners.then(|| OwnerGroup::all([&answer, &unknown])).transpose()?,
            edges: self.edges.then(|| EdgeEnds::all(&subgraph).collect()),
            subgraph,
        };
        Ok(Reply::new(listing, snapshot).noting(notes))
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
