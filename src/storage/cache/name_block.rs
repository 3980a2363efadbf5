//! A block of names, as queries read it.

use yoke::Yoke;

use crate::model::{Kind, NodeId, NodeRef};
use crate::storage::access::{self, Names};

const SLOTS: usize = NodeId::BLOCK as usize;

/// A text for each slot, cut from one buffer. To cut at each read would check the boundaries of characters, which
/// costs a cache miss on the text for every node of an answer.
struct Texts(Yoke<[&'static str; SLOTS], Box<str>>);

impl Texts {
    /// The slots from `count` on are empty.
    fn new(mut texts: access::Texts, count: usize) -> Self {
        let buffer = std::mem::take(&mut texts.buffer).into();
        Self(Yoke::attach_to_cart(buffer, |buffer| {
            std::array::from_fn(|slot| if slot < count { &buffer[texts.span(slot)] } else { "" })
        }))
    }

    #[inline]
    fn get(&self, id: NodeId) -> &str {
        self.0.get()[id.slot()]
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.0.backing_cart().len()
    }
}

/// A part of the names that is usually the same in all of a block.
enum Part {
    Same(Box<str>),
    Each(Box<Texts>),
}

impl Part {
    fn new(texts: access::Texts) -> Self {
        if texts.is_one_throughout() {
            Self::Same(texts.buffer.into())
        } else {
            Self::Each(Texts::new(texts, SLOTS).into())
        }
    }

    #[inline]
    fn get(&self, id: NodeId) -> &str {
        match self {
            Self::Same(text) => text,
            Self::Each(texts) => texts.get(id),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Same(text) => text.len(),
            Self::Each(texts) => texts.bytes(),
        }
    }
}

pub(crate) struct NameBlock {
    /// Empty past the last node, as no name is.
    names: Texts,
    namespaces: Part,
    columns: Part,
}

impl NameBlock {
    pub fn new(Names { count, namespaces, names, columns }: Names) -> Self {
        Self {
            names: Texts::new(names, count),
            namespaces: Part::new(namespaces),
            columns: Part::new(columns),
        }
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> Option<NodeRef<'_>> {
        let kind = id.kind();
        let name = self.names.get(id);
        let namespace = self.namespaces.get(id);
        let column = if kind == Kind::Column { self.columns.get(id) } else { "" };
        (!name.is_empty()).then_some(NodeRef { kind, name, namespace, column })
    }

    /// Touches less memory than `get`.
    #[inline]
    pub fn is_named(&self, id: NodeId, name: &str) -> bool {
        self.names.get(id) == name
    }

    pub fn bytes(&self) -> usize {
        self.names.bytes() + self.namespaces.bytes() + self.columns.bytes() + 2 * size_of::<Part>()
    }
}
