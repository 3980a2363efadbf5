//! A block of names, as queries read it.

use yoke::Yoke;

use crate::model::{Kind, NodeId, NodeRef};

const SLOTS: usize = NodeId::BLOCK as usize;

/// A text for each slot, cut from one buffer. To cut at each read would check the boundaries of characters, which
/// costs a cache miss on the text for every node of an answer.
struct Texts(Yoke<[&'static str; SLOTS], Box<str>>);

impl Texts {
    /// Neighbours that are equal share their text.
    fn new<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut buffer = String::with_capacity(texts.clone().map(str::len).sum());
        let (mut spans, mut last) = ([(0, 0); SLOTS], "");
        for (text, span) in texts.zip(&mut spans) {
            if std::mem::replace(&mut last, text) != text {
                buffer.push_str(text);
            }
            *span = (buffer.len() - text.len(), buffer.len());
        }
        Self(Yoke::attach_to_cart(buffer.into(), |buffer| spans.map(|(start, end)| &buffer[start..end])))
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
    fn new<'a>(mut texts: impl Iterator<Item = &'a str> + Clone) -> Self {
        let (all, first) = (texts.clone(), texts.next().unwrap_or_default());
        if texts.all(|text| text == first) {
            Self::Same(first.into())
        } else {
            Self::Each(Texts::new(all).into())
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
    pub fn new(nodes: &[NodeRef<'_>]) -> Self {
        Self {
            names: Texts::new(nodes.iter().map(|node| node.name)),
            namespaces: Part::new(nodes.iter().map(|node| node.namespace)),
            columns: Part::new(nodes.iter().map(|node| node.column)),
        }
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> Option<NodeRef<'_>> {
        let (kind, name, namespace) = (id.kind(), self.names.get(id), self.namespaces.get(id));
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
