//! Edges by name, gathered apart from any store.

use crate::model::{Interval, Label, NodeId, NodeIndex, NodeList, NodeRef};
use crate::storage::schema::Stated;
use crate::storage::{Engine, Room, Spool};
use crate::{Error, Result, secrets};

/// Many edges in little memory. The store then looks each name up once, and not once a row.
#[derive(Debug, Default)]
pub(crate) struct EdgeList {
    pub(super) nodes: NodeIndex,
    pub(super) rows: Vec<Stated>,
}

impl EdgeList {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Gives the edges so far, and has room for as many again.
    pub fn take(&mut self) -> Self {
        let next = Self { nodes: self.nodes.sized_like(), rows: Vec::with_capacity(self.rows.capacity()) };
        std::mem::replace(self, next)
    }

    pub fn bytes(&self) -> usize {
        self.nodes.bytes() + size_of_val(&*self.rows)
    }

    /// Adds an edge, or refuses it and stays as it was.
    pub fn push(
        &mut self,
        source: NodeRef<'_>,
        target: NodeRef<'_>,
        label: Label,
        interval: Interval,
    ) -> Result<()> {
        self.rows.push(row(&mut self.nodes, [source, target], label, interval)?);
        Ok(())
    }
}

fn row(
    nodes: &mut NodeIndex,
    [source, target]: [NodeRef<'_>; 2],
    label: Label,
    interval: Interval,
) -> Result<Stated> {
    source.validate_edge(target)?;
    if nodes.bytes() > NodeList::MAX_BYTES - 4 * NodeRef::MAX_PART {
        return Err(Error::invalid(
            "a snapshot has more than 4 GiB of names; split it between several sources",
        ));
    }
    // Readers lend names straight from their rows, so these have not lost their secrets as a `Node` has.
    let [source, target] = [source, target].map(|node| {
        let namespace = secrets::name(node.namespace);
        nodes.position(NodeRef { namespace: &namespace, name: &secrets::name(node.name), ..node })
    });
    Ok(Stated { source, target, label, start: interval.start, end: interval.end })
}

/// The intervals of one source that wait to be written together. Only their names have to fit in memory.
pub(crate) struct Intervals {
    pub(super) nodes: NodeIndex,
    pub(super) rows: Spool<Stated>,
    pub(super) room: Room,
    /// The ends of some rows, which show how to cut all into even parts.
    sample: Vec<[u32; 2]>,
    count: usize,
    most_bytes: usize,
}

impl Intervals {
    /// About how many rows are sorted at a time, unless that would make too many parts.
    const PART: usize = 1 << 15;
    const MOST_PARTS: usize = 256;
    const MOST_ROWS: usize = 1 << 26;
    /// One row in so many is in the sample.
    const SAMPLED: usize = 1021;

    pub fn new(engine: &Engine) -> Self {
        let room = Room::of(engine);
        let most_bytes = engine.options.list_budget().clamp(16 << 20, 2 << 30);
        let rows = Spool::new(Vec::new(), &room);
        Self { nodes: NodeIndex::default(), rows, room, sample: Vec::new(), count: 0, most_bytes }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_full(&self) -> bool {
        self.nodes.bytes() >= self.most_bytes || self.count >= Self::MOST_ROWS
    }

    /// Adds an edge, or refuses it and stays as it was.
    pub fn push(
        &mut self,
        source: NodeRef<'_>,
        target: NodeRef<'_>,
        label: Label,
        interval: Interval,
    ) -> Result<()> {
        row(&mut self.nodes, [source, target], label, interval).map(|row| self.add(row))
    }

    pub fn append(&mut self, list: EdgeList) {
        let moved = self.nodes.positions(&list.nodes);
        for row in list.rows {
            self.add(Stated {
                source: moved[row.source as usize],
                target: moved[row.target as usize],
                ..row
            });
        }
    }

    fn add(&mut self, row: Stated) {
        if self.count.is_multiple_of(Self::SAMPLED) {
            self.sample.push([row.source, row.target]);
        }
        self.count += 1;
        self.rows.push(0, row);
    }

    /// The ids at which to cut the rows by their sources, and by their targets. `ids` are those of its names.
    pub(super) fn fences(&self, ids: &[NodeId]) -> [Vec<u32>; 2] {
        let step = (Self::PART / Self::SAMPLED).max(self.sample.len().div_ceil(Self::MOST_PARTS));
        [0, 1].map(|end| {
            let mut ends = Vec::from_iter(self.sample.iter().map(|row| ids[row[end] as usize].0));
            ends.sort_unstable();
            ends.into_iter().step_by(step).skip(1).collect()
        })
    }
}
