//! Sets of nodes.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};
use std::sync::Arc;

use roaring::RoaringBitmap;

use crate::model::NodeId;

/// A compressed set of the nodes of one store, with union (`|`), intersection (`&`) and
/// difference (`-`). It is cheap to clone and borrows nothing, so it can be kept and compared across snapshots.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct NodeSet(pub(crate) Arc<RoaringBitmap>);

impl NodeSet {
    /// How many nodes it has.
    pub fn len(&self) -> usize {
        self.0.len() as usize
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has this one.
    pub fn contains(&self, id: NodeId) -> bool {
        self.0.contains(id.0)
    }

    /// Its nodes, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.0.iter().map(NodeId)
    }
}

impl FromIterator<NodeId> for NodeSet {
    fn from_iter<I: IntoIterator<Item = NodeId>>(ids: I) -> Self {
        // Roaring appends far faster than it inserts.
        let mut ids: Vec<_> = ids.into_iter().map(|id| id.0).collect();
        ids.sort_unstable();
        Self(Arc::new(ids.into_iter().collect()))
    }
}

impl<'a> IntoIterator for &'a NodeSet {
    type Item = NodeId;
    type IntoIter = Box<dyn Iterator<Item = NodeId> + Send + Sync + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl IntoIterator for NodeSet {
    type Item = NodeId;
    type IntoIter = Box<dyn Iterator<Item = NodeId> + Send + Sync>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(Arc::unwrap_or_clone(self.0).into_iter().map(NodeId))
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident) => {
        impl $trait for &NodeSet {
            type Output = NodeSet;

            fn $method(self, other: Self) -> NodeSet {
                NodeSet(Arc::new((&*self.0).$method(&*other.0)))
            }
        }

        impl $trait for NodeSet {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(Arc::new(Arc::unwrap_or_clone(self.0).$method(&*other.0)))
            }
        }
    };
}

operator!(BitOr, bitor);
operator!(BitAnd, bitand);
operator!(Sub, sub);

impl fmt::Debug for NodeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
