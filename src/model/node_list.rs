//! Many names in little memory.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::node::{Kind, NodeRef};

/// Names in one buffer, by position. Neighbours share the text of their namespace.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeList {
    text: String,
    entries: Vec<Entry>,
}

/// Offsets into the text. The column follows the name.
#[derive(Clone, Copy, Debug)]
struct Entry {
    namespace: [u32; 2],
    name: [u32; 2],
    end: u32,
    kind: Kind,
}

impl NodeList {
    /// The most text that offsets of 32 bits allow, with room for one more name.
    pub const MAX_BYTES: usize = u32::MAX as usize - 4 * NodeRef::MAX_PART;

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.entries.len() * size_of::<Entry>()
    }

    #[inline]
    fn part(&self, [start, end]: [u32; 2]) -> &str {
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }

    #[inline]
    fn node(&self, entry: &Entry) -> NodeRef<'_> {
        NodeRef {
            kind: entry.kind,
            namespace: self.part(entry.namespace),
            name: self.part(entry.name),
            column: self.part([entry.name[1], entry.end]),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<NodeRef<'_>> {
        self.entries.get(index).map(|entry| self.node(entry))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = NodeRef<'_>> {
        self.entries.iter().map(|entry| self.node(entry))
    }

    fn append(&mut self, part: &str) -> [u32; 2] {
        let start = self.text.len() as u32;
        self.text.push_str(part);
        [start, self.text.len() as u32]
    }

    pub fn push(&mut self, node: NodeRef<'_>) {
        let mut recent = self.entries.iter().rev().take(8).map(|entry| entry.namespace);
        let shared = recent.find(|&namespace| self.part(namespace) == node.namespace);
        let namespace = shared.unwrap_or_else(|| self.append(node.namespace));
        let name = self.append(node.name);
        let [_, end] = self.append(node.column);
        self.entries.push(Entry { namespace, name, end, kind: node.kind });
    }
}

/// A [`NodeList`] without repeats, which also finds a name's position.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeIndex {
    list: NodeList,
    /// Half of each name's hash, so that growing never reads the names, and its position.
    positions: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

impl NodeIndex {
    pub fn list(&self) -> &NodeList {
        &self.list
    }

    pub fn bytes(&self) -> usize {
        self.list.bytes() + self.positions.allocation_size()
    }

    /// The position of `node`, which is added if it is new.
    pub fn position(&mut self, node: NodeRef<'_>) -> u32 {
        let hash = self.hasher.hash_one(node) as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let same = |&(other, at): &(u32, u32)| other == hash && self.list.get(at as usize) == Some(node);
        if let Some(&(_, position)) = self.positions.find(widen(hash), same) {
            return position;
        }
        let position = self.list.len() as u32;
        self.list.push(node);
        self.positions.insert_unique(widen(hash), (hash, position), |&(hash, _)| widen(hash));
        position
    }
}
