//! Which of the stored names of columns a graph shows.
//!
//! Joining two datasets gives each column a name under the listed one, and names are never removed. So a split,
//! a dbt alias that stops counting, or a better name for the dataset can leave a name that no fact has, and that
//! another order of arrival would not have made.
//!
//! ```text
//! lineage names file#id, and file is listed as table      table#id is stored, to list it by
//! split file from table                                   table#id is stored still, and stands for nothing
//! ```
//!
//! Only claims tell such a name from one that was sent. So wherever there may be one, which is among a column's
//! aliases and among the columns of a dataset that may have lost a name, a name counts if it has a claim.

use super::graph::Pinned;
use crate::Result;
use crate::model::{Direction, Kind, NodeId, NodeRef};
use crate::storage::access::{Ids, Relations};
use crate::storage::schema::Role;

impl Pinned<'_> {
    /// Whether `id` is that by which a node is listed: neither an alias nor a name that is left over.
    pub fn is_listed(&self, id: NodeId) -> Result<bool> {
        if self.resolve(id)? != id {
            return Ok(false);
        }
        if id.kind() != Kind::Column || !self.may_be_left_over(id)? {
            return Ok(true);
        }
        for name in (&mut &*self).names(id)? {
            if self.is_claimed(name)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a split, the alias of a dbt source or a change of naming rules has touched the column's dataset.
    fn may_be_left_over(&self, column: NodeId) -> Result<bool> {
        let split = &self.corrections()?.split;
        if split.is_empty() && !self.graph.has_relations {
            return Ok(false);
        }
        let mut relations = self;
        let table = self.table_of(column)?;
        for name in relations.names(table)? {
            if !relations.others(name, Role::Guessed)?.is_empty() || self.is_doubted(name)? {
                return Ok(true);
            }
        }
        Ok(split.contains(&table))
    }

    /// See [`Role::Doubted`].
    #[inline]
    pub fn is_doubted(&self, name: NodeId) -> Result<bool> {
        Ok(!(&mut &*self).others(name, Role::Doubted)?.is_empty())
    }

    /// The node with this name or alias, as it is listed. A column is found under any name of its dataset.
    pub fn listed_id(&self, node: NodeRef<'_>) -> Result<Option<NodeId>> {
        let mut id = self.id(node)?;
        if id.is_none() && node.kind == Kind::Column && self.graph.has_relations {
            let Some(dataset) = self.id(node.dataset())? else { return Ok(None) };
            let table = self.name(self.resolve(dataset)?)?;
            id = self.id(NodeRef { kind: Kind::Column, column: node.column, ..table })?;
        }
        let Some(id) = id.map(|id| self.resolve(id)).transpose()? else { return Ok(None) };
        Ok((node.kind != Kind::Column || self.is_listed(id)?).then_some(id))
    }

    /// The other names of a listed node.
    pub fn aliases(&self, id: NodeId) -> Result<Ids> {
        let mut aliases = Ids::new();
        // Twins have the same name.
        let mut names = foldhash::HashSet::from_iter([self.name(id)?]);
        for alias in (&mut &*self).others(id, Role::Alias)? {
            if (id.kind() != Kind::Column || self.is_claimed(alias)?) && names.insert(self.name(alias)?) {
                aliases.push(alias);
            }
        }
        Ok(aliases)
    }

    /// Whether a claim has this very name at one end, or that of a field inside it.
    fn is_claimed(&self, column: NodeId) -> Result<bool> {
        let mut readers = Direction::BOTH.map(|direction| self.claims(direction));
        let length = self.name(column)?.column.len();
        for part in [column].into_iter().chain((&mut &*self).others(column, Role::Nested)?) {
            let is_inside = self.name(part)?.column.len() >= length;
            if is_inside && (readers[0].has_any(part)? || readers[1].has_any(part)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
