//! A block of names, as queries read it.

use crate::model::{NodeId, NodeList, NodeRef};

/// Each name has an allocation of its own. Lending a `&str` from a shared buffer would check its
/// character boundaries, which costs a cache miss on the text for every node of an answer.
pub(crate) struct NameBlock {
    /// Empty past the last node, as no name is.
    names: [Box<str>; NodeId::BLOCK as usize],
    /// For each node, the position of its namespace.
    in_namespace: [u8; NodeId::BLOCK as usize],
    namespaces: Vec<Box<str>>,
    /// Only in a block of columns.
    columns: Vec<Box<str>>,
}

impl NameBlock {
    pub fn new(nodes: &NodeList) -> Self {
        let names =
            std::array::from_fn(|slot| nodes.get(slot).map(|node| node.name.into()).unwrap_or_default());
        let (mut namespaces, mut in_namespace) = (Vec::<Box<str>>::new(), [0; _]);
        for (node, position) in nodes.iter().zip(&mut in_namespace) {
            let known = namespaces.iter().position(|namespace| **namespace == *node.namespace);
            *position = known.unwrap_or(namespaces.len()) as u8;
            namespaces.extend(known.is_none().then(|| node.namespace.into()));
        }
        let columns = nodes.iter().filter_map(|node| node.column().map(Box::from)).collect();
        Self { names, in_namespace, namespaces, columns }
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> Option<NodeRef<'_>> {
        let (slot, name) = (id.slot(), &*self.names[id.slot()]);
        let namespace = self.namespaces.get(usize::from(self.in_namespace[slot])).map_or("", |it| it);
        let column = self.columns.get(slot).map_or("", |it| it);
        (!name.is_empty()).then_some(NodeRef { kind: id.kind(), name, namespace, column })
    }

    /// Touches less memory than `get`.
    #[inline]
    pub fn is_named(&self, id: NodeId, name: &str) -> bool {
        *self.names[id.slot()] == *name
    }

    pub fn bytes(&self) -> usize {
        /// About what an allocator adds to each allocation.
        const OVERHEAD: usize = 16;
        let texts = self.names.iter().chain(&self.namespaces).chain(&self.columns);
        size_of::<Self>()
            + size_of_val(&*self.columns)
            + texts.map(|text| text.len() + OVERHEAD).sum::<usize>()
    }
}
