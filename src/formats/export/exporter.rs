//! What the writers of an export's files share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use twox_hash::XxHash3_64;

use super::cell::Column;
use super::memory::Table;
use super::sheet::{Layout, Sheet};
use crate::model::{Commit, Kind, NodeId, NodeRef};
use crate::storage::Pinned;
use crate::{Cancel, Error, Result, Snapshot};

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
    pub cancel: &'a Cancel,
    /// With none, the tables are `kept`.
    folder: Option<&'a Path>,
    pub kept: Vec<Table>,
    /// Those that are written, each with its columns.
    pub files: Vec<(String, Vec<Column>)>,
    pub done: Exported,
}

impl<'a> Exporter<'a> {
    pub fn new(snapshot: &'a Snapshot, folder: Option<&'a Path>, cancel: &'a Cancel) -> Result<Self> {
        snapshot.require_whole("an export")?;
        if snapshot.graph.known_at.is_some() {
            return Err(Error::invalid("an export has every commit; take it from the latest snapshot"));
        }
        let done = Exported { commit: snapshot.commit(), rows: BTreeMap::new(), inexact_rows: 0 };
        Ok(Self { snapshot, cancel, folder, kept: Vec::new(), files: Vec::new(), done })
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.map(|folder| folder.join(file)).unwrap_or_default()
    }

    pub fn write_file(&self, file: &str, text: &str) -> Result<()> {
        std::fs::write(self.path(file), text).map_err(|cause| Error::io(format!("write {file}"), cause))
    }

    pub fn sheet<const N: usize>(
        &mut self,
        name: &str,
        layout: Layout,
        columns: [Column; N],
    ) -> Result<Sheet<N>> {
        let Some(folder) = self.folder else { return Ok(Sheet::in_memory(name, columns)) };
        let sheet = Sheet::create(folder, name, layout, columns)?;
        self.files.push((sheet.name.clone(), columns.into()));
        Ok(sheet)
    }

    pub fn finish<const N: usize>(&mut self, sheet: Sheet<N>) -> Result<()> {
        self.done.rows.insert(sheet.name.clone(), sheet.rows);
        self.kept.extend(sheet.finish()?);
        Ok(())
    }

    /// Shows `visit` each node that can have edges, by the id under which it is listed.
    pub fn each_node(&self, mut visit: impl FnMut(&Pinned<'_>, NodeId) -> Result<()>) -> Result<()> {
        let mut pinned = self.snapshot.graph.pin();
        for id in Kind::OF_EDGES.into_iter().flat_map(|kind| self.snapshot.graph.ids(kind)) {
            self.cancel.check()?;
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
