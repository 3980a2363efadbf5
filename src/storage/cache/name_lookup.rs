//! Names by id, and ids by name, from decoded blocks.

use super::graph::Pinned;
use super::name_block::NameBlock;
use crate::model::{Kind, NodeId, NodeRef};
use crate::storage::access::{SCOPE, index_block, name_hash, node_hash, read_name_parts};
use crate::storage::schema::{NAME_INDEX, NameKey};
use crate::storage::tables::Record;
use crate::{Error, Result};

impl Pinned<'_> {
    /// The dataset of a column, or else the node itself, as it is listed.
    pub fn table_of(&self, id: NodeId) -> Result<NodeId> {
        if id.kind() != Kind::Column {
            return self.resolve(id);
        }
        self.resolve(
            self.id(self.name(id)?.dataset())?.ok_or_else(|| Error::damaged("a column has no dataset"))?,
        )
    }

    #[inline]
    pub fn name(&self, id: NodeId) -> Result<NodeRef<'_>> {
        if self.graph.shows(id) { self.name_of_reached(id) } else { Err(self.unnamed(id)) }
    }

    /// As `name`, for a node that a search of this graph has reached, and so is not hidden.
    #[inline]
    pub fn name_of_reached(&self, id: NodeId) -> Result<NodeRef<'_>> {
        self.name_block(id)?.get(id).ok_or_else(|| self.unnamed(id))
    }

    #[inline]
    fn name_block(&self, id: NodeId) -> Result<&NameBlock> {
        self.blocks.names.get(id.block()).map_or_else(|| self.load_names(id), Ok)
    }

    #[cold]
    fn unnamed(&self, id: NodeId) -> Error {
        self.graph.check(id).err().unwrap_or_else(|| Error::damaged("a node has no name"))
    }

    #[cold]
    fn load_names(&self, id: NodeId) -> Result<&NameBlock> {
        self.graph.check(id)?;
        let names = NameBlock::new(read_name_parts(&self.graph.txn, id.block())?);
        self.loaded(names.bytes());
        self.blocks.names.fill(id.block(), names)
    }

    /// The ids whose hashes are from `first` to `last`, which lie in one block of the index.
    #[inline]
    fn hashed(&self, first: u64, last: u64) -> Result<impl Iterator<Item = NodeId>> {
        let block = index_block(first, self.blocks.index_bits);
        let keys = match self.blocks.index.get(block) {
            Some(keys) => keys,
            None => self.load_index(block)?,
        };
        // Hashes are spread evenly, so a guess lands within a cache line or two, where halving would visit five.
        let mut at = ((((first << self.blocks.index_bits) >> 32) * keys.len() as u64) >> 32) as usize;
        at -= keys[..at].iter().rev().take_while(|key| key.hash >= first).count();
        let keys = keys[at..].iter().skip_while(move |key| key.hash < first);
        Ok(keys
            .take_while(move |key| key.hash <= last)
            .map(|key| key.node)
            .filter(|&id| self.graph.shows(id)))
    }

    #[cold]
    fn load_index(&self, block: u32) -> Result<&[NameKey]> {
        let bits = self.blocks.index_bits;
        let first = NameKey { hash: u64::from(block) << 32 << (32 - bits), ..NameKey::MIN };
        let mut index = NAME_INDEX.open(&self.graph.txn);
        let mut keys =
            index.scan(first, |key| index_block(key.hash, bits) == block).collect::<Result<Vec<_>>>()?;
        keys.retain(|key| self.graph.counts.contains(key.node));
        self.loaded(size_of_val(&*keys));
        Ok(self.blocks.index.fill(block, keys.into())?)
    }

    pub fn id(&self, node: NodeRef<'_>) -> Result<Option<NodeId>> {
        let hash = node_hash(node);
        for id in self.hashed(hash, hash)? {
            if self.name(id)? == node {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Shows `found` each node with this name and no column, in any namespace.
    #[inline]
    pub fn named(&self, name: &str, mut found: impl FnMut(NodeId)) -> Result<()> {
        let hash = name_hash(name, "");
        for id in self.hashed(hash, hash | SCOPE)? {
            if id.kind() != Kind::Column && self.name_block(id)?.is_named(id, name) {
                found(id);
            }
        }
        Ok(())
    }
}
