//! Nodes: their kinds, names and ids.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::secrets;

/// What a node is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A table, view, file, topic, dashboard or model.
    Dataset,
    /// Something that reads and writes datasets.
    Job,
    /// A field of a dataset.
    Column,
    /// A named origin of edges, such as an edge list. It owns edges and is never the end of one.
    Source,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] = [Self::Dataset, Self::Job, Self::Column, Self::Source];
    /// Those that an edge can have at its ends.
    pub(crate) const OF_EDGES: [Self; 3] = [Self::Dataset, Self::Job, Self::Column];

    /// The kind that was asked for, or else those that lists have.
    pub(crate) fn or_listed(kind: Option<Self>) -> Vec<Self> {
        kind.map_or(vec![Self::Dataset, Self::Job], |kind| vec![kind])
    }

    /// The kind's name in lower case.
    pub fn as_str(self) -> &'static str {
        ["dataset", "job", "column", "source"][self as usize]
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The identity of a node. Case matters, and the parts may hold any character. Credentials in a namespace or a
/// name are left out, so `postgres://etl:hunter2@db` is `postgres://db`.
///
/// ```
/// use lineagedb::{Kind, Node};
///
/// let orders = Node::dataset("postgres://db:5432", "shop.public.orders");
/// assert_eq!((orders.kind(), orders.name()), (Kind::Dataset, "shop.public.orders"));
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    kind: Kind,
    /// The name, the namespace and the column. Answers have many copies of a node, which share this.
    text: Arc<str>,
    /// Where the second and the third of those start.
    starts: [usize; 2],
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_ref().cmp(&other.as_ref())
    }
}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let NodeRef { kind, name, namespace, column } = self.as_ref();
        let mut node = f.debug_struct("Node");
        node.field("kind", &kind)
            .field("name", &name)
            .field("namespace", &namespace)
            .field("column", &column)
            .finish()
    }
}

impl Node {
    /// What a text has in place of the name of an erased node, before the number of the commit.
    pub(crate) const ERASED: &str = "erased_node_";

    /// A dataset.
    pub fn dataset(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        let namespace = secrets::cleaned(namespace, secrets::name);
        let name = secrets::cleaned(name, secrets::name);
        NodeRef::new(Kind::Dataset, &namespace, &name).to_node()
    }

    /// A job.
    pub fn job(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { kind: Kind::Job, ..Self::dataset(namespace, name) }
    }

    /// A named origin of edges and properties, such as an edge list.
    pub fn source(name: impl Into<String>) -> Self {
        Self { kind: Kind::Source, ..Self::dataset("", name) }
    }

    /// A column of this dataset. A nested field is named by its path, with dots.
    #[must_use]
    pub fn with_column(self, column: impl Into<String>) -> Self {
        NodeRef { kind: Kind::Column, column: &column.into(), ..self.as_ref() }.to_node()
    }

    /// What the node is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where the node lives, such as a database server or a scheduler.
    pub fn namespace(&self) -> &str {
        &self.text[self.starts[0]..self.starts[1]]
    }

    /// The node's name; for a column, that of its dataset.
    pub fn name(&self) -> &str {
        &self.text[..self.starts[0]]
    }

    /// The field, if the node is a column.
    pub fn column(&self) -> Option<&str> {
        self.as_ref().column()
    }

    /// The same identity, borrowed.
    pub fn as_ref(&self) -> NodeRef<'_> {
        let column = &self.text[self.starts[1]..];
        NodeRef { kind: self.kind, namespace: self.namespace(), name: self.name(), column }
    }
}

/// A [`Node`] whose text is borrowed. Nodes sort by kind, name, namespace and column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
#[schemars(rename = "Node", description = "A dataset, a job, a column, or a named source of edges.")]
pub struct NodeRef<'a> {
    pub(crate) kind: Kind,
    pub(crate) name: &'a str,
    pub(crate) namespace: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub(crate) column: &'a str,
}

impl<'a> NodeRef<'a> {
    /// The longest namespace, name or column, in bytes.
    pub(crate) const MAX_PART: usize = 64 << 10;
    /// A field is tied to no more than this many of the columns that it is inside.
    pub(crate) const MAX_NESTING: usize = 32;

    pub(crate) fn new(kind: Kind, namespace: &'a str, name: &'a str) -> Self {
        Self { kind, namespace, name, column: "" }
    }

    /// What the node is.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// Where the node lives, such as a database server or a scheduler.
    pub fn namespace(self) -> &'a str {
        self.namespace
    }

    /// The node's name; for a column, that of its dataset.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// The field, if the node is a column.
    pub fn column(self) -> Option<&'a str> {
        (self.kind == Kind::Column).then_some(self.column)
    }

    /// A copy that owns its text.
    pub fn to_node(self) -> Node {
        thread_local! {
            static BUFFER: Cell<String> = const { Cell::new(String::new()) };
        }
        let Self { kind, name, namespace, column } = self;
        let mut buffer = BUFFER.try_with(Cell::take).unwrap_or_default();
        buffer.clear();
        buffer.extend([name, namespace, column]);
        let text = buffer.as_str().into();
        BUFFER.try_with(|it| it.set(buffer)).ok();
        Node { kind, text, starts: [name.len(), name.len() + namespace.len()] }
    }

    /// As `to_node`, for text that has come from outside.
    pub(crate) fn without_secrets(self) -> Node {
        NodeRef { namespace: &secrets::name(self.namespace), name: &secrets::name(self.name), ..self }
            .to_node()
    }

    /// The dataset of a column.
    pub(crate) fn dataset(self) -> Self {
        Self::new(Kind::Dataset, self.namespace, self.name)
    }
}

impl<'a> From<&'a Node> for NodeRef<'a> {
    fn from(node: &'a Node) -> Self {
        node.as_ref()
    }
}

/// `namespace/name`, then `#column`. For people: it cannot be split back reliably.
impl fmt::Display for NodeRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind != Kind::Source {
            write!(f, "{}/", self.namespace)?;
        }
        f.write_str(self.name)?;
        self.column().map_or(Ok(()), |column| write!(f, "#{column}"))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}

impl Serialize for Node {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().serialize(serializer)
    }
}

/// From what `Serialize` gives. Other keys are passed over, so a node of any answer can be read.
impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename = "Node")]
        struct Parts {
            kind: Kind,
            name: String,
            namespace: String,
            column: Option<String>,
        }

        let Parts { kind, name, namespace, column } = Parts::deserialize(deserializer)?;
        match (kind, column) {
            (Kind::Column, Some(column)) => Ok(Self::dataset(namespace, name).with_column(column)),
            (Kind::Column, None) => Err(serde::de::Error::missing_field("column")),
            (_, Some(_)) => Err(serde::de::Error::custom(format!("a node of the kind {kind} has no column"))),
            (_, None) => Ok(Self { kind, ..Self::dataset(namespace, name) }),
        }
    }
}

/// A node's number in one store. It stays valid there, and means nothing in another store. Once a symlink
/// joins two datasets, either id finds the joined one, and answers use one of the two.
///
/// A node gets its number when it is committed. Until then it has one only within a snapshot: that of a batch, or one with
/// [uncommitted](crate::Snapshot::uncommitted) events that is taken by a read-only handle or while a batch is open.
///
/// It iterates as itself, so a query takes one start or many.
//
// Each kind is numbered densely, and the kinds take turns by blocks of 64. So an id tells its kind
// without a lookup, and columns never thin out the blocks that a query about tables reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// Ids in a block.
    pub(crate) const BLOCK: u32 = 64;
    /// The most nodes of one kind.
    pub(crate) const LIMIT: u32 = (1 << 30) - Self::BLOCK;

    /// The `index`th node of a kind.
    pub(crate) fn new(kind: Kind, index: u32) -> Self {
        Self((index >> 6 << 8) | ((kind as u32) << 6) | (index & 63))
    }

    /// What the node is.
    #[inline]
    pub fn kind(self) -> Kind {
        Kind::ALL[self.block() as usize & 3]
    }

    pub(crate) fn index(self) -> u32 {
        (self.0 >> 8 << 6) | (self.0 & 63)
    }

    #[inline]
    pub(crate) fn block(self) -> u32 {
        self.0 >> 6
    }

    #[inline]
    pub(crate) fn slot(self) -> usize {
        self.0 as usize & 63
    }

    pub(crate) fn in_block(block: u32) -> impl Iterator<Item = Self> {
        (0..Self::BLOCK).map(move |slot| Self(block << 6 | slot))
    }
}

impl IntoIterator for NodeId {
    type Item = Self;
    type IntoIter = std::iter::Once<Self>;

    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(self)
    }
}
