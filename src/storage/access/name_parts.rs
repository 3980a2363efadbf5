//! The stored form of a block of names: its namespaces, its names and its columns, each apart.
//!
//! Neighbours mostly start alike, so each text is stored as how much it shares with the one before, and the rest. That is
//! about as small as compressing them, and several times quicker to read.
//!
//! A block is postcard: a zero, the count of its nodes, and those three parts as [`Stored`]. Before format 3 it is a
//! packed list of (namespace, name, column).

use std::ops::Range;

use crate::model::{Kind, NodeId, NodeList, NodeRef};
use crate::storage::file::{decode, encode, pack, unpack};
use crate::{Error, Result};

const SLOTS: usize = NodeId::BLOCK as usize;
/// The last byte of a value that is as it is. Any other is [packed](pack).
const AS_IT_IS: u8 = 2;
/// A block that takes more is compressed too.
const LARGE: usize = 2048;

/// One part of each name.
#[derive(Default)]
pub(crate) struct Texts {
    pub buffer: String,
    /// Those after the last are the same as it.
    spans: Vec<Range<u32>>,
}

/// For each text, how many bytes it shares and how many follow. Then all that follow. Nodes after the end of the list
/// repeat the last text.
type Stored<'a> = (Vec<(u32, u32)>, &'a str);

impl Texts {
    pub fn is_one_throughout(&self) -> bool {
        self.spans.len() <= 1
    }

    pub fn span(&self, slot: usize) -> Range<usize> {
        self.spans.get(slot).or(self.spans.last()).map_or(0..0, |it| it.start as usize..it.end as usize)
    }

    fn get(&self, slot: usize) -> &str {
        &self.buffer[self.span(slot)]
    }

    fn encode<'a>(texts: impl Iterator<Item = &'a str>) -> (Vec<(u32, u32)>, String) {
        let mut lengths = Vec::new();
        let mut rests = String::new();
        let mut last = "";
        let mut needed = 0;
        for text in texts {
            let shared =
                text.floor_char_boundary(text.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count());
            lengths.push((shared as u32, (text.len() - shared) as u32));
            rests.push_str(&text[shared..]);
            if std::mem::replace(&mut last, text) != text {
                needed = lengths.len();
            }
        }
        lengths.truncate(needed);
        (lengths, rests)
    }

    fn decode((lengths, mut rests): Stored<'_>) -> Option<Self> {
        let size =
            lengths.iter().map(|&(shared, own)| (shared as usize + own as usize).min(NodeRef::MAX_PART));
        let mut buffer = String::with_capacity(size.take(SLOTS).sum());
        let mut spans = Vec::with_capacity(lengths.len());
        let mut last = 0..0;
        for &(shared, own) in lengths.iter().take(SLOTS) {
            let shared = last.start..last.start + shared as usize;
            if own > 0 || shared != last {
                let start = buffer.len();
                let (own, rest) = rests.split_at_checked(own as usize)?;
                rests = rest;
                buffer.get(shared.clone())?;
                buffer.extend_from_within(shared);
                buffer.push_str(own);
                last = start..buffer.len();
            }
            spans.push(u32::try_from(last.start).ok()?..u32::try_from(last.end).ok()?);
        }
        Some(Self { buffer, spans })
    }
}

pub(crate) struct Names {
    pub count: usize,
    pub namespaces: Texts,
    pub names: Texts,
    pub columns: Texts,
}

impl Names {
    pub fn encode(nodes: &NodeList) -> Result<Vec<u8>> {
        let namespaces = Texts::encode(nodes.iter().map(|it| it.namespace));
        let names = Texts::encode(nodes.iter().map(|it| it.name));
        let columns = Texts::encode(nodes.iter().map(|it| it.column));
        let mut bytes = encode(&(0u8, nodes.len(), namespaces, names, columns))?;
        if bytes.len() > LARGE {
            return pack(bytes);
        }
        bytes.push(AS_IT_IS);
        Ok(bytes)
    }

    pub fn decode(value: &[u8]) -> Result<Self> {
        match value {
            [bytes @ .., AS_IT_IS] => Self::of_parts(bytes),
            _ => match &unpack(value.into())?[..] {
                bytes @ [0, ..] => Self::of_parts(bytes),
                bytes => Self::of_earlier_format(bytes),
            },
        }
    }

    fn of_parts(bytes: &[u8]) -> Result<Self> {
        let (_, count, parts) = decode::<(u8, usize, [Stored<'_>; 3])>(bytes)?;
        match parts.map(Texts::decode) {
            [Some(namespaces), Some(names), Some(columns)] if count <= SLOTS => {
                Ok(Self { count, namespaces, names, columns })
            }
            _ => Err(Error::damaged("a block of names is malformed")),
        }
    }

    /// That has a list of whole names, which is never empty.
    fn of_earlier_format(bytes: &[u8]) -> Result<Self> {
        let mut nodes = NodeList::default();
        for (namespace, name, column) in decode::<Vec<(&str, &str, &str)>>(bytes)? {
            nodes.push(NodeRef { kind: Kind::Column, namespace, name, column });
        }
        Self::decode(&Self::encode(&nodes)?)
    }

    pub fn nodes(&self, kind: Kind) -> impl Iterator<Item = NodeRef<'_>> {
        (0..self.count).map(move |slot| NodeRef {
            kind,
            namespace: self.namespaces.get(slot),
            name: self.names.get(slot),
            column: self.columns.get(slot),
        })
    }
}

#[test]
fn names_are_read_back_whatever_they_share() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for count in [1, 2, 5, 63, 64] {
        for longest in [0, 1, 4, 300] {
            let mut text =
                || String::from_iter((0..rng.usize(..=longest)).map(|_| ['a', 'é', 'è'][rng.usize(..3)]));
            let mut nodes = NodeList::default();
            for _ in 0..count {
                nodes.push(NodeRef {
                    kind: Kind::Column,
                    namespace: &text(),
                    name: &text(),
                    column: &text(),
                });
            }
            assert!(Names::decode(&Names::encode(&nodes)?)?.nodes(Kind::Column).eq(nodes.iter()));
        }
    }
    Ok(())
}
