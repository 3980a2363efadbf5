//! Finds the ids of names in a write transaction, and numbers the new ones.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use twox_hash::XxHash3_128;

use super::look_alikes::{LONG, keys_of_name};
use super::names::{encode_names, index_block, node_hash, read_names};
use crate::model::{Kind, Node, NodeId, NodeIndex, NodeList, NodeRef};
use crate::storage::file::{Txn, encode};
use crate::storage::schema::{Counts, Family, LOOK_ALIKES, NAME_INDEX, NameKey};
use crate::storage::tables::{Record, Table};
use crate::{Error, Result};

/// New names wait in memory until [`NameWriter::flush`].
pub(crate) struct NameWriter {
    txn: Txn,
    counts: Counts,
    index: Table<NameKey>,
    /// Hashes that it is known to lack, until the next flush.
    absent: HashSet<u64>,
    blocks: HashMap<u32, Arc<NodeList>>,
    /// The blocks that have gained a name since the last flush, and the hashes of those names.
    changed: HashSet<u32>,
    added: Vec<u64>,
    /// Those of them that have been written already.
    written: Vec<u32>,
    look_alikes: Table<NameKey>,
    new_look_alikes: Vec<NameKey>,
    /// Until another name comes.
    has_odd_names: Option<bool>,
    /// The datasets that facts have named since this was last emptied.
    pub met: Vec<NodeId>,
    /// Each new fan with each of its columns, since this was last emptied.
    pub fans: Vec<(NodeId, NodeId)>,
    /// The names that `intern` has seen, and their ids by position.
    known: (NodeIndex, Vec<NodeId>),
    /// How many columns `next_new_column` has passed.
    columns_passed: u32,
}

impl NameWriter {
    /// How many blocks of names stay decoded.
    const KEPT_BLOCKS: usize = 1 << 13;

    pub fn new(txn: &Txn, counts: Counts) -> Self {
        Self {
            txn: txn.clone(),
            counts,
            index: NAME_INDEX.open(txn),
            absent: HashSet::default(),
            blocks: HashMap::default(),
            changed: HashSet::default(),
            added: Vec::new(),
            written: Vec::new(),
            look_alikes: LOOK_ALIKES.open(txn),
            new_look_alikes: Vec::new(),
            has_odd_names: None,
            met: Vec::new(),
            fans: Vec::new(),
            known: Default::default(),
            columns_passed: counts.of(Kind::Column),
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    fn block(&mut self, id: NodeId) -> Result<&mut Arc<NodeList>> {
        if self.blocks.len() > Self::KEPT_BLOCKS + self.changed.len() {
            self.blocks.retain(|block, _| self.changed.contains(block));
        }
        Ok(match self.blocks.entry(id.block()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) if id.slot() == 0 && !self.counts.contains(id) => {
                entry.insert(Arc::default())
            }
            Entry::Vacant(entry) => entry.insert(read_names(&self.txn, id.block())?),
        })
    }

    pub fn name(&mut self, id: NodeId) -> Result<Node> {
        self.block(id)?
            .get(id.slot())
            .map(NodeRef::to_node)
            .ok_or_else(|| Error::damaged("a node has no name"))
    }

    /// That of a column, or else the node itself.
    pub fn table_of(&mut self, id: NodeId) -> Result<NodeId> {
        if id.kind() != Kind::Column {
            return Ok(id);
        }
        let name = self.name(id)?;
        Ok(self.id(name.as_ref().dataset())?.unwrap_or(id))
    }

    /// Gives each column that this transaction has added, once.
    pub fn next_new_column(&mut self) -> Option<NodeId> {
        let index = (self.columns_passed..self.counts.of(Kind::Column)).next()?;
        self.columns_passed += 1;
        Some(NodeId::new(Kind::Column, index))
    }

    /// Of [twins](crate::storage::Renamed), this gives the greatest.
    fn find(&mut self, node: NodeRef<'_>, hash: u64) -> Result<Option<NodeId>> {
        if self.absent.contains(&hash) {
            return Ok(None);
        }
        let mut found = None;
        let mut from = NameKey { hash, ..NameKey::MIN };
        while let Some(key) = self.index.first(from, |key| key.hash == hash)? {
            if self.block(key.node)?.get(key.node.slot()) == Some(node) {
                found = Some(key.node);
            }
            from.node = NodeId(key.node.0 + 1);
        }
        Ok(found)
    }

    pub fn id(&mut self, node: NodeRef<'_>) -> Result<Option<NodeId>> {
        self.find(node, node_hash(node))
    }

    /// Readies it for many searches in no order, for what `sought` makes of the names of some nodes. It looks for them in
    /// the order of the index, which may not fit in memory.
    pub fn foresee(
        &mut self,
        nodes: impl Iterator<Item = NodeId>,
        sought: fn(NodeRef<'_>) -> Option<NodeRef<'_>>,
    ) -> Result<()> {
        let mut hashes = Vec::new();
        for id in nodes {
            hashes.extend(self.block(id)?.get(id.slot()).and_then(sought).map(node_hash));
        }
        hashes.sort_unstable();
        self.absent.reserve(hashes.len());
        for hash in hashes {
            if self.index.first(NameKey { hash, ..NameKey::MIN }, |key| key.hash == hash)?.is_none() {
                self.absent.insert(hash);
            }
        }
        Ok(())
    }

    /// Gives `node` the next id. The caller puts the result in the index.
    fn append(&mut self, node: NodeRef<'_>, hash: u64) -> Result<NameKey> {
        let index = self.counts.of(node.kind);
        if index == NodeId::LIMIT {
            return Err(Error::invalid(format!("a store holds at most {index} nodes of one kind")));
        }
        let id = NodeId::new(node.kind, index);
        Arc::make_mut(self.block(id)?).push(node);
        self.changed.insert(id.block());
        self.counts.0[node.kind as usize] += 1;
        self.added.push(hash);
        self.absent.remove(&hash);
        self.new_look_alikes.extend(keys_of_name(node, id));
        self.has_odd_names.take_if(|it| !*it);
        Ok(NameKey { hash, node: id })
    }

    pub fn intern(&mut self, node: NodeRef<'_>) -> Result<NodeId> {
        let position = self.known.0.position(node);
        if let Some(&id) = self.known.1.get(position as usize) {
            return Ok(id);
        }
        let hash = node_hash(node);
        let id = match self.find(node, hash)? {
            Some(id) => id,
            None => {
                let key = self.append(node, hash)?;
                self.index.insert(key)?;
                key.node
            }
        };
        self.known.1.push(id);
        self.met.extend((node.kind == Kind::Dataset).then_some(id));
        Ok(id)
    }

    /// The [fan](crate::storage::schema::Role::Fan) of a set of columns. It is named by the XXH3-128 of their ids.
    pub fn fan(&mut self, columns: &[NodeId]) -> Result<NodeId> {
        let name = format!("{:032x}", XxHash3_128::oneshot(&encode(&columns)?));
        let known = self.counts;
        let fan = self.intern(NodeRef::new(Kind::Source, "fan", &name))?;
        if !known.contains(fan) {
            self.fans.extend(columns.iter().map(|&column| (fan, column)));
        }
        Ok(fan)
    }

    /// The ids of many distinct names of the ends of edges. New ones are numbered in the order of their names, which
    /// tends to put nodes that are read together in the same blocks.
    pub fn intern_all(&mut self, nodes: &NodeList) -> Result<Vec<NodeId>> {
        const AT_ONCE: usize = 1 << 16;
        let mut ids = vec![NodeId(0); nodes.len()];
        let mut new = Vec::from_iter(0..nodes.len() as u32);
        if Kind::OF_EDGES.iter().any(|&kind| self.counts.of(kind) > 0) {
            let mut by_hash: Vec<_> = nodes.iter().map(node_hash).zip(new.drain(..)).collect();
            by_hash.sort_unstable();
            for (hash, position) in by_hash {
                match nodes.get(position as usize).map(|node| self.find(node, hash)).transpose()?.flatten() {
                    Some(id) => ids[position as usize] = id,
                    None => new.push(position),
                }
            }
        }
        nodes.sort(&mut new);
        let mut keys = Vec::with_capacity(new.len());
        for positions in new.chunks(AT_ONCE) {
            for positions in positions.chunks(256) {
                nodes.touch(positions);
                for (&position, node) in
                    positions.iter().filter_map(|at| Some((at, nodes.get(*at as usize)?)))
                {
                    let key = self.append(node, node_hash(node))?;
                    ids[position as usize] = key.node;
                    keys.push(key);
                }
            }
            if positions.len() == AT_ONCE {
                self.write_blocks()?;
            }
        }
        self.index.extend(keys, |_| ())?;
        self.met.extend(ids.iter().filter(|id| id.kind() == Kind::Dataset));
        Ok(ids)
    }

    fn look_alikes(&mut self) -> Result<&mut Table<NameKey>> {
        if !self.new_look_alikes.is_empty() {
            self.look_alikes.extend(std::mem::take(&mut self.new_look_alikes), |_| ())?;
        }
        Ok(&mut self.look_alikes)
    }

    /// Whether any dataset's name is not in its plainest form.
    pub fn has_odd_names(&mut self) -> Result<bool> {
        if let Some(known) = self.has_odd_names {
            return Ok(known);
        }
        let has_any = self.look_alikes()?.first(NameKey::MIN, |key| key.hash < LONG)?.is_some();
        Ok(*self.has_odd_names.insert(has_any))
    }

    /// Whether any has a database in front.
    pub fn has_long_names(&mut self) -> Result<bool> {
        Ok(self.look_alikes()?.first(NameKey { hash: LONG, ..NameKey::MIN }, |_| true)?.is_some())
    }

    /// The datasets that the index of look-alikes has under a hash.
    pub fn alike(&mut self, hash: u64) -> Result<Vec<NodeId>> {
        let keys = self.look_alikes()?.scan(NameKey { hash, ..NameKey::MIN }, |key| key.hash == hash);
        keys.map(|key| Ok(key?.node)).collect()
    }

    fn write_blocks(&mut self) -> Result<()> {
        let first = self.written.len();
        self.written.extend(self.changed.drain());
        self.written[first..].sort_unstable();
        let encoded = |block: &u32| encode_names(*block, &self.blocks.remove(block).unwrap_or_default());
        self.txn.replace(&[], self.written[first..].iter().map(encoded).collect::<Result<Vec<_>>>()?)
    }

    /// Writes the new names, and tells `touch` which blocks they change.
    pub fn flush(&mut self, mut touch: impl FnMut(Family, u32)) -> Result<()> {
        self.write_blocks()?;
        self.written.drain(..).for_each(|block| touch(Family::Names, block));
        let bits = self.counts.index_bits();
        self.added.drain(..).for_each(|hash| touch(Family::NameIndex, index_block(hash, bits)));
        self.known = Default::default();
        self.absent = HashSet::default();
        self.look_alikes()?.flush()?;
        self.index.flush()
    }
}
