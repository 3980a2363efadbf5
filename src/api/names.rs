//! From the names in a request to nodes.

use crate::model::Partition;
use crate::{Error, ErrorKind, Kind, Node, NodeId, Result, Snapshot};

/// [`Snapshot::find`], with namespaces that settle an ambiguous name.
#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    snapshot: &'a Snapshot,
    namespaces: &'a [String],
}

impl<'a> Names<'a> {
    pub fn new(snapshot: &'a Snapshot, namespaces: &'a [String]) -> Self {
        Self { snapshot, namespaces }
    }

    /// The node that `text` means, with a `*` taken as it stands.
    pub fn exact(self, text: &str) -> Result<(NodeId, Node)> {
        self.settled(self.snapshot.find(text))
    }

    /// The node that `text` means or, failing that, all that fit it as a pattern.
    pub fn all(self, text: &str) -> Result<Vec<NodeId>> {
        match self.settled_id(self.snapshot.find(text)) {
            Err(error) if error.kind() == ErrorKind::NotFound && text.contains('*') => {
                let ids = Vec::from_iter(self.snapshot.glob(text)?);
                if ids.is_empty() {
                    return Err(Error::new(ErrorKind::NotFound, format!("nothing fits {text:?}")));
                }
                Ok(ids)
            }
            found => Ok(vec![found?]),
        }
    }

    /// As [`all`](Self::all), where there must be just one.
    pub fn one(self, text: &str) -> Result<(NodeId, Node)> {
        match self.all(text)?[..] {
            [id] => self.settled(Ok(id)),
            ref ids => self.settled(Err(self.snapshot.ambiguous(text, ids)?)),
        }
    }

    /// As [`one`](Self::one), for a question about its own edges. A job may have them in its identities.
    pub fn with_edges(self, text: &str) -> Result<(Vec<NodeId>, Node)> {
        let (id, node) = self.one(text)?;
        Ok((self.snapshot.identities(id)?, node))
    }

    /// As [`one`](Self::one), where a job of the same name is never meant.
    pub fn dataset(self, text: &str) -> Result<(NodeId, Node)> {
        self.exact(&format!("{}:{text}", Kind::Dataset)).or_else(|_| self.one(text))
    }

    /// As [`dataset`](Self::dataset) or, failing that, the datasets that fit a pattern.
    pub fn datasets(self, text: &str) -> Result<Vec<NodeId>> {
        self.dataset(text).map(|(id, _)| vec![id]).or_else(|error| {
            let mut ids = self.all(text)?;
            ids.retain(|id| id.kind() == Kind::Dataset);
            if ids.is_empty() { Err(error) } else { Ok(ids) }
        })
    }

    /// The partitions that are `given` or, with none, the part of `dataset` that `text` names.
    pub fn partitions(self, text: &str, dataset: NodeId, given: &[String]) -> Result<Vec<Partition>> {
        let named = self.snapshot.partition_named(text, dataset)?;
        if given.is_empty() {
            return Ok(vec![named]);
        } else if !named.is_whole() {
            return Err(Error::bad_request(format!(
                "{text} is a partition already; name its table, or leave `partition` out"
            )));
        }
        given.iter().map(|it| Partition::typed(it)).collect()
    }

    /// The two parts of `TABLE#COLUMN`, if the table is known and the whole is not. A column that no lineage
    /// names has no id, and is asked about through its dataset.
    pub fn column_without_id(self, text: &str) -> Option<(&str, &str)> {
        let mut readings = text.rmatch_indices('#').map(|(hash, _)| (&text[..hash], &text[hash + 1..]));
        readings.find(|(table, _)| self.exact(text).is_err() && self.all(table).is_ok())
    }

    fn settled(self, found: Result<NodeId>) -> Result<(NodeId, Node)> {
        let id = self.settled_id(found)?;
        Ok((id, self.snapshot.node(id)?))
    }

    fn settled_id(self, found: Result<NodeId>) -> Result<NodeId> {
        found.or_else(|error| {
            let is_inside = |node: &&Node| {
                self.namespaces.iter().any(|it| {
                    crate::secrets::name(it) == node.namespace()
                        || self.snapshot.naming().is_ok_and(|rules| rules.namespace(it) == node.namespace())
                })
            };
            match error.candidates().iter().filter(is_inside).collect::<Vec<_>>()[..] {
                [node] if error.kind() == ErrorKind::Ambiguous => self.snapshot.id(node)?.ok_or(error),
                _ => Err(error),
            }
        })
    }
}
