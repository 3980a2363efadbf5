//! Edges by name, gathered apart from any store.

use crate::model::{Interval, Label, NodeIndex, NodeList, NodeRef};
use crate::{Error, Result, secrets};

/// Many edges in little memory. The store then looks each name up once, and not once a row.
#[derive(Debug, Default)]
pub(crate) struct EdgeList {
    pub(super) nodes: NodeIndex,
    pub(super) rows: Vec<Row>,
}

/// An edge between two positions in the list's nodes.
#[derive(Debug)]
pub(super) struct Row {
    pub source: u32,
    pub target: u32,
    pub label: Label,
    pub interval: Interval,
}

impl EdgeList {
    /// A list of intervals is written out when it reaches this size.
    const FULL: usize = 96 << 20;

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn bytes(&self) -> usize {
        self.nodes.bytes() + size_of_val(&*self.rows)
    }

    pub fn is_full(&self) -> bool {
        self.bytes() >= Self::FULL
    }

    /// Takes in the rows of another list. Neither is far past full.
    pub fn append(&mut self, other: Self) {
        if self.rows.is_empty() {
            return *self = other;
        }
        let moved = Vec::from_iter(other.nodes.list().iter().map(|node| self.nodes.position(node)));
        let rows = other.rows.into_iter();
        self.rows.extend(rows.map(|it| Row {
            source: moved[it.source as usize],
            target: moved[it.target as usize],
            ..it
        }));
    }

    /// Adds an edge, or refuses it and stays as it was.
    pub fn push(
        &mut self,
        source: NodeRef<'_>,
        target: NodeRef<'_>,
        label: Label,
        interval: Interval,
    ) -> Result<()> {
        source.validate_edge(target)?;
        if self.nodes.bytes() > NodeList::MAX_BYTES - 4 * NodeRef::MAX_PART {
            return Err(Error::invalid(
                "a snapshot has more than 4 GiB of names; split it between several sources",
            ));
        }
        let source = self.position(source);
        let target = self.position(target);
        self.rows.push(Row { source, target, label, interval });
        Ok(())
    }

    /// Readers lend names straight from their rows, so these have not lost their secrets as a `Node` has.
    fn position(&mut self, node: NodeRef<'_>) -> u32 {
        let namespace = secrets::name(node.namespace);
        let name = secrets::name(node.name);
        self.nodes.position(NodeRef { namespace: &namespace, name: &name, ..node })
    }
}
