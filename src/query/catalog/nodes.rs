//! Lists of nodes, and when each was known.

use std::ops::RangeInclusive;

use super::{FacetReader, identities, spellings};
use crate::model::{Direction, Facet, Interval, Kind, Node, NodeId, Time};
use crate::query::view::{NodeSet, Page, Pager, Paging, Snapshot, View};
use crate::{Result, secrets};

/// A question about which nodes there are. With no option set, it has every dataset and job, each once whatever its
/// aliases and [identities](Snapshot::identities). It reads every name.
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct NodeQuery<'a> {
    snapshot: &'a Snapshot,
    kind: Option<Kind>,
    namespaces: Vec<String>,
    text: String,
    time: Option<Time>,
    except: NodeSet,
}

impl<'a> NodeQuery<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot) -> Self {
        let except = NodeSet::default();
        Self { snapshot, kind: None, namespaces: Vec::new(), text: String::new(), time: None, except }
    }

    /// Only nodes of this kind, which may also be columns.
    pub fn kind(self, kind: impl Into<Option<Kind>>) -> Self {
        Self { kind: kind.into(), ..self }
    }

    /// Only nodes that are listed in this namespace, or in any of them if called again.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespaces.push(secrets::cleaned(namespace, secrets::name));
        self
    }

    /// Only nodes whose name holds `text`, in any case.
    pub fn containing(self, text: &str) -> Self {
        Self { text: text.to_lowercase(), ..self }
    }

    /// Only nodes that had an edge, a property or a mention by `time`.
    pub fn known_by(self, time: impl Into<Option<Time>>) -> Self {
        Self { time: time.into(), ..self }
    }

    /// Leaves these out.
    pub fn except(self, nodes: &NodeSet) -> Self {
        Self { except: &self.except | nodes, ..self }
    }

    /// Finds them all.
    pub fn set(mut self) -> Result<NodeSet> {
        Ok(self.ids()?.into_iter().collect())
    }

    /// Finds a page of them, in the order of [`Node`].
    ///
    /// # Errors
    /// If the cursor is not the `next` of such a page.
    pub fn page(mut self, paging: &Paging) -> Result<Page<Node>> {
        let after = paging.cursor(|text| serde_json::from_str::<Node>(text).ok())?;
        let ids = self.ids()?;
        let pinned = self.snapshot.graph.pin();
        let mut pager = Pager::new(paging, after.as_ref().map(Node::as_ref));
        for id in ids {
            let name = pinned.name(id)?;
            pager.offer(name, name);
        }
        pager.finish(|last| serde_json::json!(last).to_string()).try_map(|name| Ok(name.to_node()))
    }

    fn ids(&mut self) -> Result<Vec<NodeId>> {
        let snapshot = self.snapshot;
        let rules = snapshot.naming()?;
        self.namespaces.extend(Vec::from_iter(self.namespaces.iter().map(|it| rules.namespace(it))));
        let left_out = snapshot.shown_ids(&self.except)? | spellings::unlisted(snapshot)?;
        let mut reader = FacetReader::new(snapshot);
        let mut ids = Vec::new();
        for id in Kind::or_listed(self.kind)
            .into_iter()
            .filter(|&it| it != Kind::Source)
            .flat_map(|kind| snapshot.graph.ids(kind))
        {
            reader.pinned.renew();
            let name = reader.pinned.name(id)?;
            let fits = (self.namespaces.is_empty() || self.namespaces.iter().any(|it| it == name.namespace))
                && (self.text.is_empty() || name.name.to_lowercase().contains(&self.text))
                && !left_out.contains(id)
                && reader.pinned.is_listed(id)?
                && (!name.name.ends_with(']') || identities::job_of(snapshot, id)?.is_none());
            if fits && self.time.map_or(Ok(true), |time| reader.is_known_by(id, time))? {
                ids.push(id);
            }
        }
        Ok(ids)
    }
}

impl FacetReader<'_> {
    /// The lists are at hand, and settle it for most nodes.
    fn is_known_by(&mut self, id: NodeId, time: Time) -> Result<bool> {
        for direction in [Direction::Upstream, Direction::Downstream] {
            if self.pinned.hops(direction, id, Time::MIN)?.iter().any(|hop| hop.start <= time) {
                return Ok(true);
            }
        }
        let until_then = Interval::closed(Time::MIN, time);
        Ok(self.first_seen(id)?.is_some_and(|it| it <= time)
            || !self.node_properties(id, until_then)?.is_empty())
    }
}

pub(crate) fn seen(
    view: View<'_>,
    nodes: &mut dyn Iterator<Item = NodeId>,
) -> Result<Vec<Option<RangeInclusive<Time>>>> {
    let until = view.last_instant();
    let mut reader = FacetReader::of_many(view.snapshot);
    let mut all = Vec::new();
    let mut times = Vec::new();
    for node in nodes {
        view.check_cancelled()?;
        let node = reader.pinned.resolve(node)?;
        times.clear();
        for holder in reader.holders(node)? {
            reader.observations.add_mentions(holder, until, &mut times)?;
        }
        for direction in Direction::BOTH {
            times.extend(
                reader.pinned.hops(direction, node, Time::MIN)?.iter().filter_map(|it| it.interval().start()),
            );
        }
        times.retain(|&time| time <= until);
        all.push(times.iter().min().zip(times.iter().max()).map(|(&first, &last)| first..=last));
    }
    Ok(all)
}

pub(crate) fn by_facet(
    view: View<'_>,
    nodes: &mut dyn Iterator<Item = NodeId>,
    name: &str,
) -> Result<Vec<(Option<Facet>, Vec<NodeId>)>> {
    view.check_horizon()?;
    let mut reader = FacetReader::of_many(view.snapshot);
    let mut places = foldhash::HashMap::default();
    let mut groups = Vec::<(_, Vec<_>)>::new();
    for node in nodes {
        view.check_cancelled()?;
        let node = reader.pinned.resolve(node)?;
        let facets = reader.named(node, &[name], view.last_instant())?;
        let facet = view.snapshot.shown_facets(facets)?.into_iter().next();
        let place = *places.entry(facet.as_ref().map(Facet::digest)).or_insert(groups.len());
        if place == groups.len() {
            groups.push((facet, Vec::new()));
        }
        groups[place].1.push(node);
    }
    Ok(groups)
}
