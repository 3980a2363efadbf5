//! A question and its options.

use smallvec::SmallVec;

use super::filter::{Filter, Property};
use super::gate::Gate;
use crate::Result;
use crate::model::{Direction, Kind, NodeId};
use crate::query::catalog::{columns, columns_of};
use crate::query::view::{EdgeRef, NodeSet, View};
use crate::storage::Pinned;

/// A question whose answer is a set of nodes. Set its options, then [`run`](Self::run) it.
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Query<'a> {
    pub(crate) view: View<'a>,
    pub(crate) question: Question,
    pub(crate) direction: Direction,
    pub(crate) starts: SmallVec<[NodeId; 4]>,
    pub(crate) depth: u32,
    /// Datasets whose column was asked for, and is named by no lineage.
    pub(crate) tables: Vec<NodeId>,
    pub(crate) limit: usize,
    pub(crate) filter: Filter,
    pub(crate) gate: Gate<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    Reach,
    /// What lies between the start and this node.
    Between(NodeId),
    /// The starts themselves.
    List,
}

impl<'a> Query<'a> {
    #[inline]
    pub(crate) fn new(
        view: View<'a>,
        question: Question,
        direction: Direction,
        starts: SmallVec<[NodeId; 4]>,
    ) -> Self {
        Self {
            view,
            question,
            direction,
            starts,
            depth: u32::MAX,
            tables: Vec::new(),
            limit: usize::MAX,
            filter: Filter::default(),
            gate: Gate::default(),
        }
    }

    /// Goes at most this many hops; `None`, the default, is no limit. A hop is dataset to dataset,
    /// so depth 1 from a table gives the jobs that read it and the tables that they write.
    #[inline]
    pub fn depth(mut self, hops: impl Into<Option<u32>>) -> Self {
        self.depth = hops.into().unwrap_or(u32::MAX);
        self
    }

    /// Lists at most this many nodes: the first in the order of [`Answer::sorted`](crate::Answer::sorted). A traversal
    /// stops at the depth that passes the limit, so the times in a cut answer may be incomplete.
    pub fn limit(mut self, nodes: impl Into<Option<usize>>) -> Self {
        self.limit = nodes.into().unwrap_or(usize::MAX);
        self
    }

    /// Goes no further than these nodes, which it still lists. A start among them is left all the same. Further calls
    /// add to them.
    pub fn stop_at(mut self, nodes: &NodeSet) -> Self {
        self.gate.stops = Some(self.gate.stops.map_or_else(|| nodes.clone(), |stops| &stops | nodes));
        self
    }

    /// Takes only the edges that `predicate` accepts, in place of any earlier predicate. It may be asked about an edge
    /// more than once. It is also asked about [possible edges](crate::Answer::unknowns), which nobody claims.
    ///
    /// ```
    /// use lineagedb::{Edge, Interval, Node, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// for (target, tool) in [("copy", "fivetran"), ("export", "script")] {
    ///     let edge = Edge::new(Node::dataset("db", "orders"), Node::dataset("db", target));
    ///     batch.claim("edges", &edge, Interval::ALWAYS)?;
    ///     batch.set_property("edges", edge, "tool", tool, Interval::ALWAYS)?;
    /// }
    /// let snapshot = batch.snapshot()?;
    /// let answer = snapshot
    ///     .now()
    ///     .downstream(snapshot.find("orders")?)
    ///     .follow(&|edge| edge.properties().is_ok_and(|all| all.iter().any(|it| it.value == "script")))
    ///     .set()?;
    /// assert_eq!(Vec::from_iter(answer), [snapshot.find("export")?]);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    pub fn follow(mut self, predicate: &'a (dyn Fn(&EdgeRef<'_>) -> bool + Sync)) -> Self {
        self.gate.follows = Some(predicate);
        self
    }

    /// Lists only nodes of this kind. Paths still pass through the others, as with every filter.
    #[inline]
    pub fn kind(mut self, kind: impl Into<Option<Kind>>) -> Self {
        self.filter.kind = kind.into();
        self
    }

    /// Lists only nodes in this namespace, or in any of them if called again. For a boundary, use
    /// [`Snapshot::within`](crate::Snapshot::within).
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.filter
            .wanted
            .push((Property::Namespace, crate::secrets::cleaned(namespace, crate::secrets::name)));
        self
    }

    /// Lists only nodes with a tag that [matches](crate::model::Tag::matches), or with any of them if called
    /// again. Over a window, a tag or an owner counts if the node had it at any time.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.filter.wanted.push((Property::Tag, tag.into()));
        self
    }

    /// Lists only nodes with this owner, or with any of them if called again.
    pub fn owner(mut self, owner: impl Into<String>) -> Self {
        self.filter.wanted.push((Property::Owner, owner.into()));
        self
    }

    /// Starts from these columns of each start, and so follows column lineage. Read
    /// [`Answer::unknown`](crate::Answer::unknown) too: not every consumer reports which columns it uses.
    ///
    /// ```
    /// # use lineagedb::{Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
    /// let snapshot = store.snapshot()?;
    /// let answer = snapshot.now().downstream(snapshot.find("staging.customers")?).columns(["email"])?.run()?;
    /// assert_eq!(answer.sorted()?[1].node.column(), Some("email_hash"));
    /// assert!(answer.unknown()?.set().contains(snapshot.find("customer_health")?));
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a start is not a dataset, or its schema has no such column.
    pub fn columns(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let datasets = std::mem::take(&mut self.starts);
        let time = self.view.last_instant();
        for name in names {
            for &dataset in &datasets {
                match columns::column(self.view.snapshot, dataset, name.as_ref(), time)? {
                    Some(column) => self.starts.push(column),
                    None => self.tables.push(dataset),
                }
            }
        }
        Ok(self)
    }

    #[inline]
    pub(crate) fn resolve(&mut self, pinned: &Pinned<'_>) -> Result<()> {
        self.view.check_horizon()?;
        self.starts.iter_mut().try_for_each(|start| pinned.resolve(*start).map(|id| *start = id))?;
        if let Some(stops) = &mut self.gate.stops {
            if self.view.snapshot.head.commit.relations_version > 0 {
                *stops = self.view.snapshot.shown_ids(stops.iter())?;
            }
            if self.starts.iter().any(|&start| stops.contains(start)) {
                *stops = &*stops - &self.starts.iter().copied().collect();
            }
        }
        Ok(())
    }

    /// Another traversal, which stops where this one does.
    pub(crate) fn alike(&self, direction: Direction, starts: impl IntoIterator<Item = NodeId>) -> Self {
        Self { gate: self.gate.clone(), ..self.view.traverse(direction, starts) }
    }

    pub(crate) fn is_of_columns(&self) -> bool {
        !self.tables.is_empty() || self.starts.iter().any(|id| id.kind() == Kind::Column)
    }

    /// Whether it is a traversal with no option set.
    pub(crate) fn is_plain(&self) -> bool {
        (self.question, self.depth) == (Question::Reach, u32::MAX)
            && self.is_unfiltered()
            && self.gate.is_open()
    }

    pub(crate) fn is_unfiltered(&self) -> bool {
        self.limit == usize::MAX && self.filter.is_empty()
    }
}

/// What some columns of a table feed, under any of their spellings and with the fields nested in them.
pub(crate) fn downstream_of_columns<'a>(
    view: View<'a>,
    table: NodeId,
    names: &[String],
) -> Result<Query<'a>> {
    let pinned = view.graph().pin();
    let mut starts = Vec::new();
    let names: foldhash::HashSet<_> = names.iter().map(|it| it.to_lowercase()).collect();
    for id in columns_of(&pinned, table)? {
        let name = pinned.name(id)?.column.to_lowercase();
        let outer = name.split('.').next().unwrap_or_default();
        starts.extend((names.contains(&name) || names.contains(outer)).then_some(id));
    }
    let mut query = view.downstream(starts);
    query.tables.push(table);
    Ok(query)
}

#[inline]
pub(crate) fn traverse<'a>(
    view: View<'a>,
    direction: Direction,
    starts: impl IntoIterator<Item = NodeId>,
) -> Query<'a> {
    Query::new(view, Question::Reach, direction, starts.into_iter().collect())
}

pub(crate) fn between<'a>(view: View<'a>, from: NodeId, to: NodeId) -> Query<'a> {
    Query::new(view, Question::Between(to), Direction::Downstream, from.into_iter().collect())
}

pub(crate) fn list<'a>(view: View<'a>, nodes: &NodeSet) -> Query<'a> {
    Query::new(view, Question::List, Direction::Downstream, nodes.iter().collect())
}
