//! What a named source says of a node or an edge.

use std::fmt;

use serde::Serialize;

use super::{Edge, Interval, Node, Tag};
use crate::{Error, Result, secrets};

/// What can have properties.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// A dataset, a column, a job or a source.
    Node(Node),
    /// The edge between two nodes, whatever its label.
    Edge(Edge),
}

impl From<Node> for Element {
    fn from(node: Node) -> Self {
        Self::Node(node)
    }
}

impl From<Edge> for Element {
    fn from(edge: Edge) -> Self {
        Self::Edge(edge)
    }
}

/// A value that one source has given a key, for one interval. See [`Batch::set_property`](crate::Batch::set_property).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Property {
    /// The column that has it, if not the whole dataset.
    pub column: Option<String>,
    /// Its name.
    pub key: String,
    /// Who says so.
    pub source: String,
    /// For when.
    pub interval: Interval,
    /// Its value.
    pub value: String,
}

const TAGS: [&str; 2] = ["tags", "tag"];
const OWNERS: [&str; 2] = ["owners", "owner"];

fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|it| it.eq_ignore_ascii_case(key))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|it| !it.is_empty())
}

impl Property {
    /// The items of its value, if its key is one of `keys`.
    fn items(&self, keys: &[&str]) -> impl Iterator<Item = &str> {
        items(if is_among(&self.key, keys) { &self.value } else { "" })
    }

    /// The tags that it gives its node, if its key is `tags` or `tag`.
    pub fn tags(&self) -> impl Iterator<Item = Tag> {
        self.items(&TAGS).map(|item| {
            let (key, value) = item.split_once('=').unwrap_or((item, "true"));
            Tag { key: key.into(), value: value.into(), column: self.column.clone() }
        })
    }

    /// The owners that it gives its node, if its key is `owners` or `owner`.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.items(if self.column.is_none() { &OWNERS } else { &[] })
    }
}

/// `key=value`, after `column: ` if it has one.
impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.column.iter().try_for_each(|column| write!(f, "{column}: "))?;
        write!(f, "{}={}", self.key, self.value)
    }
}

/// A property that is to be stored. It is valid, and has no secrets.
pub(crate) struct Annotation {
    pub element: Element,
    pub key: String,
    pub value: String,
    pub interval: Interval,
    /// Whether it is part of a snapshot of edges, and so ends at its source's next.
    pub is_declared: bool,
}

impl Annotation {
    const MAX_KEY: usize = 1 << 10;
    const MAX_VALUE: usize = 1 << 20;

    /// Takes in an `earlier` value of its key, if both are lists, and says whether they are.
    pub fn unite(&mut self, earlier: &str) -> bool {
        let is_list = is_among(&self.key, &TAGS) || is_among(&self.key, &OWNERS);
        if is_list {
            self.value = Vec::from_iter(super::set_of(items(earlier).chain(items(&self.value)))).join(",");
        }
        is_list
    }

    pub fn new(element: Element, key: &str, value: &str, interval: Interval) -> Result<Self> {
        match &element {
            Element::Node(node) => node.as_ref().validate()?,
            Element::Edge(edge) => edge.source.as_ref().validate_edge(edge.target.as_ref())?,
        }
        if !(1..=Self::MAX_KEY).contains(&key.len()) {
            return Err(Error::invalid(format!(
                "a property's key has 1 to 1,024 bytes, and not {}",
                key.len()
            )));
        } else if value.len() > Self::MAX_VALUE {
            return Err(Error::invalid(format!("the value of {key:?} takes over 1 MiB; shorten it")));
        }
        let clean = if is_among(key, &TAGS) { clean_tags(value)? } else { without_secrets(key, value) };
        Ok(Self { element, key: secrets::prose(key).into(), value: clean, interval, is_declared: false })
    }
}

fn clean_tags(list: &str) -> Result<String> {
    let tags = secrets::TagList::new(list);
    if tags.is_ambiguous {
        return Err(Error::invalid(
            "a tag's key names a secret, and the comma after its value may be part of that; remove the tag, or put it last",
        ));
    }
    Ok(tags.text)
}

fn without_secrets(key: &str, value: &str) -> String {
    // As an object, so that a key such as `password` counts.
    let pair = serde_json::json!({ key: value }).to_string();
    match secrets::facet("properties", &pair) {
        clean if clean == pair => value.into(),
        clean => {
            let object = serde_json::from_str::<serde_json::Map<_, _>>(&clean).unwrap_or_default();
            object.values().find_map(|it| it.as_str()).unwrap_or("***").into()
        }
    }
}
