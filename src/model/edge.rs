//! Edges, their labels and the two ways along them.

use std::fmt;

use serde::Serialize;

use super::node::Node;
use crate::Result;

/// Which way to follow edges.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The way data flows.
    Downstream,
    /// Against it.
    Upstream,
}

impl Direction {
    pub(crate) const BOTH: [Self; 2] = [Self::Downstream, Self::Upstream];

    /// Turns (source, target) into (near end, far end), and back.
    pub(crate) fn orient<T>(self, first: T, second: T) -> (T, T) {
        match self {
            Self::Downstream => (first, second),
            Self::Upstream => (second, first),
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.orient("downstream", "upstream").0)
    }
}

/// How an edge carries data. `Label::INDIRECT | Label::MASKED` is both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub(crate) u8);

impl Label {
    /// The source's values reach the target.
    pub const DIRECT: Self = Self(0);
    /// The source shapes the target, as a filter or a join key does, but gives it no values.
    pub const INDIRECT: Self = Self(1);
    /// The source's values are hashed, counted or otherwise hidden on the way.
    pub const MASKED: Self = Self(2);

    /// Whether this label includes [`Label::INDIRECT`].
    pub fn is_indirect(self) -> bool {
        self.meets(Self::INDIRECT)
    }

    /// Whether this label includes [`Label::MASKED`].
    pub fn is_masked(self) -> bool {
        self.meets(Self::MASKED)
    }

    #[inline]
    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Label {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["direct", "indirect", "masked", "indirect, masked"][usize::from(self.0 & 3)])
    }
}

impl Serialize for Label {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// An edge to be written. It points the way data flows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub(crate) source: Node,
    pub(crate) target: Node,
    pub(crate) label: Label,
}

impl Edge {
    /// A direct edge from `source` to `target`.
    pub fn new(source: Node, target: Node) -> Self {
        Self { source, target, label: Label::DIRECT }
    }

    /// Sets the label.
    #[must_use]
    pub fn with_label(self, label: Label) -> Self {
        Self { label, ..self }
    }
}
