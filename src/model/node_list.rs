//! Many names in little memory.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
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

    /// What tells a node from others. Bytes are cut with no look at them, unlike text.
    #[inline]
    fn parts(&self, entry: &Entry) -> (Kind, [&[u8]; 3]) {
        let cut = |[start, end]: [u32; 2]| &self.text.as_bytes()[start as usize..end as usize];
        (entry.kind, [cut(entry.namespace), cut(entry.name), cut([entry.name[1], entry.end])])
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<NodeRef<'_>> {
        self.entries.get(index).map(|entry| self.node(entry))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = NodeRef<'_>> {
        self.entries.iter().map(|entry| self.node(entry))
    }

    /// Brings some nodes into the processor's cache, in loops whose misses overlap.
    pub fn touch(&self, positions: &[u32]) {
        let names =
            Vec::from_iter(positions.iter().filter_map(|&at| Some(self.entries.get(at as usize)?.name)));
        let byte = |at: u32| self.text.as_bytes().get(at as usize).unwrap_or(&0);
        std::hint::black_box(names.iter().fold(0, |sum, &[start, end]| sum ^ byte(start) ^ byte(end)));
    }

    /// Sorts some positions by their nodes. To compare two names misses the cache twice, so it goes by eight bytes of
    /// each name at a time, which it fetches once.
    pub fn sort(&self, positions: &mut [u32]) {
        const FEW: usize = 2;
        let mut keyed =
            Vec::from_iter(positions.iter().map(|&at| (self.entries[at as usize].kind as u64, at)));
        let mut pending = vec![(0..keyed.len(), 0)];
        while let Some((range, offset)) = pending.pop() {
            let mut start = range.start;
            keyed[range.clone()].sort_unstable_by_key(|it| it.0);
            for alike in keyed[range].chunk_by_mut(|a, b| a.0 == b.0) {
                start += alike.len();
                if alike.len() <= FEW || offset > 0 && alike[0].0 == 0 {
                    alike.sort_unstable_by_key(|it| self.get(it.1 as usize));
                    continue;
                }
                for (key, at) in alike.iter_mut() {
                    let [start, end] = self.entries[*at as usize].name.map(|it| it as usize);
                    let rest = &self.text.as_bytes()[end.min(start + offset)..end.min(start + offset + 8)];
                    let mut bytes = [0; 8];
                    bytes[..rest.len()].copy_from_slice(rest);
                    *key = u64::from_be_bytes(bytes);
                }
                pending.push((start - alike.len()..start, offset + 8));
            }
        }
        positions.iter_mut().zip(keyed).for_each(|(position, (_, at))| *position = at);
    }

    fn append(&mut self, part: &str) -> [u32; 2] {
        let start = self.text.len() as u32;
        self.text.push_str(part);
        [start, self.text.len() as u32]
    }

    pub fn push(&mut self, node: NodeRef<'_>) {
        let mut recent = self.entries.iter().rev().take(8).map(|entry| entry.namespace);
        let shared = recent.find(|&[start, end]| {
            self.text.as_bytes()[start as usize..end as usize] == *node.namespace.as_bytes()
        });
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
}

impl NodeIndex {
    /// An empty one with room for as many as this has.
    pub fn sized_like(&self) -> Self {
        let NodeList { text, entries } = &self.list;
        let list = NodeList {
            text: String::with_capacity(text.capacity()),
            entries: Vec::with_capacity(entries.capacity()),
        };
        Self { list, positions: HashTable::with_capacity(self.positions.capacity()) }
    }

    pub fn list(&self) -> &NodeList {
        &self.list
    }

    pub fn bytes(&self) -> usize {
        self.list.bytes() + 2 * self.positions.len() * size_of::<(u32, u32)>()
    }

    /// Leaves only the names, which take less room.
    pub fn take_list(&mut self) -> NodeList {
        std::mem::take(self).list
    }

    /// The position of `node`, which is added if it is new.
    pub fn position(&mut self, node: NodeRef<'_>) -> u32 {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let hash = HASHER.hash_one(node) as u32;
        let parts = (node.kind, [node.namespace, node.name, node.column].map(str::as_bytes));
        self.find(hash, parts).unwrap_or_else(|| self.add(hash, node))
    }

    /// The same for all those of another. A large index misses the cache three times for each, so each step is first
    /// taken for all, in a loop whose misses overlap.
    pub fn positions(&mut self, other: &Self) -> Vec<u32> {
        let mut hashes = vec![0; other.list.len()];
        other.positions.iter().for_each(|&(hash, at)| hashes[at as usize] = hash);
        let likely = |&hash: &u32| self.positions.find(widen(hash), |it| it.0 == hash).map_or(0, |it| it.1);
        let likely = Vec::from_iter(hashes.iter().map(likely));
        self.list.touch(&likely);
        let position = |(entry, hash)| {
            self.find(hash, other.list.parts(entry)).unwrap_or_else(|| self.add(hash, other.list.node(entry)))
        };
        other.list.entries.iter().zip(hashes).map(position).collect()
    }

    #[inline]
    fn find(&self, hash: u32, parts: (Kind, [&[u8]; 3])) -> Option<u32> {
        let is_same = |&(other, at): &(u32, u32)| {
            other == hash && self.list.parts(&self.list.entries[at as usize]) == parts
        };
        self.positions.find(widen(hash), is_same).map(|it| it.1)
    }

    fn add(&mut self, hash: u32, node: NodeRef<'_>) -> u32 {
        let position = self.list.len() as u32;
        self.list.push(node);
        self.positions.insert_unique(widen(hash), (hash, position), |&(hash, _)| widen(hash));
        position
    }
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[test]
fn positions_are_sorted_as_their_nodes_are() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut nodes = NodeList::default();
    for _ in 0..3000 {
        let name =
            ["", "warehouse.", "warehouse.analytics."][rng.usize(..3)].to_owned() + &"ab"[rng.usize(..3)..];
        let namespace = rng.u8(..).to_string();
        nodes.push(NodeRef::new(Kind::ALL[rng.usize(..2)], &namespace, &name));
    }
    let mut positions = Vec::from_iter(0..3000);
    nodes.sort(&mut positions);
    assert!(positions.is_sorted_by_key(|&at| nodes.get(at as usize)));
    assert_eq!(super::set_of(positions).len(), 3000);
}
