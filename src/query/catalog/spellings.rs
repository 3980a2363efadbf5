//! Names that only the naming rules lead to a node, and those that a change of rules has left over.

use super::{FacetReader, columns_of};
use crate::model::{Interval, Kind, Node, NodeId, NodeRef, Partition, Time};
use crate::naming::ends_with_parts;
use crate::storage::Pinned;
use crate::storage::schema::{Observation, UNLOADED};
use crate::{NodeSet, Result, Snapshot};

impl FacetReader<'_> {
    /// Whether any fact that stands names a listed node.
    pub fn is_known(&mut self, id: NodeId) -> Result<bool> {
        Ok(self.seen(id, Time::MAX.previous())?.is_some() || self.has_edge(id, Interval::ALWAYS)?)
    }

    fn is_left_over(&mut self, id: NodeId) -> Result<bool> {
        Ok(self.pinned.is_respelled(id)?
            && !self.is_known(id)?
            && !self.has(id, Observation::HAD_EDGES)?
            && columns_of(&self.pinned, id)?.is_empty())
    }
}

impl Snapshot {
    /// Whether a listed node is a name that only earlier naming rules, or the lack of them, had made.
    #[inline]
    pub(crate) fn is_left_over(&self, pinned: &Pinned<'_>, id: NodeId) -> Result<bool> {
        Ok(pinned.is_respelled(id)? && FacetReader::new(self).is_left_over(id)?)
    }

    /// The nodes that keep their ids and are in no listing: names that are left over, and datasets that were named
    /// only by manifests which have been taken back.
    pub(crate) fn unlisted(&self) -> Result<NodeSet> {
        let (mut reader, mut unlisted) = (FacetReader::new(self), Vec::new());
        for row in UNLOADED.open(&self.graph.txn).all() {
            let row = row?;
            if row.added <= self.head.commit.id {
                let id = reader.pinned.resolve(row.node)?;
                unlisted.extend((!reader.is_known(id)?).then_some(id));
            }
        }
        for kind in [Kind::Dataset, Kind::Job].into_iter().filter(|_| self.head.commit.relations_version > 0)
        {
            for id in self.graph.counts.ids(kind) {
                if reader.pinned.is_respelled(id)? {
                    let id = reader.pinned.resolve(id)?;
                    unlisted.extend(reader.is_left_over(id)?.then_some(id));
                }
            }
        }
        Ok(unlisted.into_iter().collect())
    }

    pub(crate) fn id_by_rules(&self, node: NodeRef<'_>) -> Result<Option<NodeId>> {
        let (rules, pinned) = (self.naming()?, self.graph.pin());
        if rules.is_empty() || !matches!(node.kind, Kind::Dataset | Kind::Column) {
            return Ok(None);
        }
        let canonical = rules.canonical(node.dataset());
        let column =
            if rules.ignores_case(node.dataset()) { node.column.to_lowercase() } else { node.column.into() };
        let table = canonical.as_ref().map_or(node, Node::as_ref);
        let Some(id) = pinned.listed_id(NodeRef { kind: node.kind, column: &column, ..table })? else {
            return Ok(None);
        };
        Ok((!self.is_left_over(&pinned, id)?).then_some(id))
    }

    /// The datasets that `text` can be, with a namespace in front or in any that the store has.
    fn readings(&self, text: &str) -> Result<Vec<Node>> {
        let (pinned, mut namespaces) = (self.graph.pin(), std::collections::BTreeSet::new());
        for id in self.graph.counts.ids(Kind::Dataset) {
            namespaces.insert(pinned.name(id)?.namespace);
        }
        let whole =
            text.match_indices('/').map(|(slash, _)| Node::dataset(&text[..slash], &text[slash + 1..]));
        Ok(whole.chain(namespaces.into_iter().map(|namespace| Node::dataset(namespace, text))).collect())
    }

    /// The datasets that `text` means by the rules, as a whole name or the end of a dotted one, each with the reading
    /// that leads to it.
    pub(super) fn matches_by_rules(&self, text: &str) -> Result<Vec<(NodeId, Node)>> {
        let (rules, mut found) = (self.naming()?, Vec::new());
        if rules.is_empty() {
            return Ok(found);
        }
        let readings = self.readings(text)?.into_iter();
        let spelled = Vec::from_iter(readings.filter_map(|it| Some((rules.canonical(it.as_ref())?, it))));
        for (canonical, reading) in &spelled {
            found.extend(self.id(canonical)?.map(|id| (id, reading.clone())));
        }
        if found.is_empty() && !spelled.is_empty() {
            self.each_name(|id, node| {
                let fits = |it: &&(Node, Node)| {
                    node.namespace == it.0.namespace() && ends_with_parts(node.name, it.0.name())
                };
                found.extend(
                    spelled
                        .iter()
                        .find(fits)
                        .filter(|_| node.kind == Kind::Dataset)
                        .map(|it| (id, it.1.clone())),
                );
            })?;
        }
        Ok(found)
    }

    /// The partition of `dataset` that `text` names, where [`find`](Self::find) gives that dataset for it.
    pub(crate) fn partition_named(&self, text: &str, dataset: NodeId) -> Result<Partition> {
        let (rules, pinned) = (self.naming()?, self.graph.pin());
        let text = text.strip_prefix("dataset:").unwrap_or(text);
        let mut names = Vec::new();
        for id in self.matches_as_stored(text)? {
            names.extend((pinned.resolve(id)? == dataset).then_some(pinned.name(id)?.to_node()));
        }
        if names.is_empty() {
            for (id, reading) in self.matches_by_rules(text)? {
                names.extend((pinned.resolve(id)? == dataset).then_some(reading));
            }
        }
        let cut = names.iter().find_map(|name| rules.partition(name.as_ref()));
        Ok(cut.map(|text| Partition::parse(&text)).unwrap_or_default())
    }
}
