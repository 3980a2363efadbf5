//! What the writers of an export's files share.

use super::cell::Column;
use super::sheet::{Layout, Sheet};
use crate::model::Commit;
use crate::model::{Kind, NodeId, NodeRef};
use crate::storage::Pinned;
use crate::{Result, Snapshot};
use std::collections::BTreeMap;
use std::path::Path;

use twox_hash::XxHash3_64;

/// What an [`export`](crate::formats::export) wrote.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The last commit that it includes.
    #[serde(serialize_with = "Commit::serialize_id")]
    pub commit: Commit,
    /// How many rows each file has, by its name.
    pub rows: BTreeMap<String, u64>,
    /// The rows of the edge list that will not load as they were: a name has space around it or a line break,
    /// reads as `NULL`, or has no namespace.
    pub inexact_rows: u64,
}

pub(super) struct Exporter<'a> {
    pub snapshot: &'a Snapshot,
    pub folder: &'a Path,
    pub done: Exported,
}

impl Exporter<'_> {
    pub fn sheet<const N: usize>(
        &self,
        name: &str,
        layout: Layout,
        columns: [Column; N],
    ) -> Result<Sheet<N>> {
        Sheet::create(self.folder, name, layout, columns)
    }

    pub fn finish<const N: usize>(&mut self, sheet: Sheet<N>) -> Result<()> {
        self.done.rows.extend([sheet.finish()?]);
        Ok(())
    }

    /// Shows `visit` each node that can have edges, by the id under which it is listed.
    pub fn each_node(&self, mut visit: impl FnMut(&Pinned<'_>, NodeId) -> Result<()>) -> Result<()> {
        let mut pinned = self.snapshot.graph.pin();
        for id in Kind::OF_EDGES.into_iter().flat_map(|kind| self.snapshot.graph.ids(kind)) {
            pinned.renew();
            if pinned.is_listed(id)? {
                visit(&pinned, id)?;
            }
        }
        Ok(())
    }
}

/// A node's id in an export. It comes from the name alone, so it is the same in every store and for good.
pub(super) fn stable_id(node: NodeRef<'_>) -> i64 {
    let parts = [node.kind.as_str(), node.namespace, node.name, node.column];
    parts.into_iter().fold(0, |seed, part| XxHash3_64::oneshot_with_seed(seed, part.as_bytes())) as i64
}
