//! A path that two tables of one catalog have had joins neither: they only may be one.

use std::collections::BTreeMap;

use super::identity::Identities;
use crate::Result;
use crate::model::NodeId;
use crate::storage::NameWriter;
use crate::storage::schema::Tie;

impl Identities {
    /// Whether a symlink keeps `table` at `path`. Either of the two may have brought it.
    fn is_kept_at(&mut self, path: NodeId, table: NodeId) -> Result<bool> {
        Ok(self.has_tie(path, table, Tie::Location)? || self.has_tie(table, path, Tie::Table)?)
    }

    /// Whether `table` is kept at `path`, and two tables of one namespace are.
    pub(super) fn is_shared_path(
        &mut self,
        path: NodeId,
        table: NodeId,
        names: &mut NameWriter,
    ) -> Result<bool> {
        if !self.is_kept_at(path, table)? {
            return Ok(false);
        }
        let mut tables = Vec::new();
        for ties in self.ties(path)?.chunk_by(|a, b| a.other == b.other) {
            if ties.iter().all(|it| it.tie != Tie::Split) && self.is_kept_at(path, ties[0].other)? {
                tables.push(ties[0].other);
            }
        }
        if tables.len() < 2 {
            return Ok(false);
        }
        let mut longest = BTreeMap::new();
        for table in tables {
            let table = names.name(self.spelled(table)?)?;
            let name = format!(".{}", table.name());
            let known = longest.entry(table.namespace().to_owned()).or_insert_with(|| name.clone());
            // A name may lack its database.
            if !known.ends_with(&name) && !name.ends_with(&**known) {
                return Ok(true);
            } else if name.len() > known.len() {
                *known = name;
            }
        }
        Ok(false)
    }
}
