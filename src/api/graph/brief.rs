//! Answers for a door that mostly wants only the names, and makes its own strings of them.
//!
//! Such an answer is whole, and borrows nothing from the store. Only the work of writing it out is put off.

use std::borrow::Cow;

use foldhash::HashMap;

use super::listing::{ListAnswer, Listed};
use super::path::PathAnswer;
use crate::api::Reply;
use crate::model::NodeRef;
use crate::query::rank;
use crate::{Answer, Node, NodeId, Result};

/// The answer of a traversal or a path.
#[derive(Debug)]
pub enum Brief {
    /// A reply that lacks its nodes, and those.
    Packed(Reply<ListAnswer>, Packed),
    /// One whose nodes have more to say than their depths.
    List(Reply<ListAnswer>),
    /// A path.
    Path(Reply<PathAnswer>),
}

/// The datasets and jobs of a traversal at an instant, with their names in one buffer.
#[derive(Debug, Default)]
pub struct Packed {
    depths: Vec<(NodeId, u32)>,
    /// In the order of the names.
    ids: Vec<NodeId>,
    text: String,
    ends: Vec<usize>,
    /// Each with the position from which the nodes of one kind have it.
    namespaces: Vec<(usize, String)>,
}

impl Packed {
    pub(super) fn new(answer: &Answer<'_>) -> Result<Self> {
        const USUAL: usize = 32;
        const AT_ONCE: usize = 256;
        let ids = answer.ids_by_block();
        let mut text = String::with_capacity(USUAL * ids.len());
        let mut ends = Vec::with_capacity(ids.len());
        let mut namespaces = Vec::<(usize, String)>::new();
        let mut latest = [usize::MAX; 4];
        let mut pinned = answer.query.view.graph().pin();
        for ids in ids.chunks(AT_ONCE) {
            pinned.renew();
            // In a loop of their own, the cache misses of the names overlap.
            let mut nodes = Vec::with_capacity(ids.len());
            for &id in ids {
                nodes.push(pinned.name_of_reached(id)?);
            }
            std::hint::black_box(
                nodes.iter().fold(0, |sum, it| sum ^ it.name.bytes().next_back().unwrap_or(0)),
            );
            let mut known = "";
            for node in nodes {
                let latest = &mut latest[node.kind as usize];
                // The nodes of a block mostly share the very text.
                let is_same = std::ptr::eq(known, node.namespace)
                    || namespaces.get(*latest).is_some_and(|it| it.1 == node.namespace);
                if !is_same || node.namespace.is_empty() {
                    *latest = namespaces.len();
                    namespaces.push((ends.len(), node.namespace.into()));
                }
                known = node.namespace;
                text.push_str(node.name);
                ends.push(text.len());
            }
        }
        Ok(Self { depths: answer.depths().into(), ids, text, ends, namespaces })
    }

    /// In any order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end)..end])
    }

    fn listed(&self) -> Vec<Listed> {
        let depths = HashMap::from_iter(self.depths.iter().copied());
        let mut changes = self.namespaces.iter().peekable();
        let mut namespaces = [""; 4];
        let mut nodes = Vec::new();
        for (at, (id, name)) in self.ids.iter().zip(self.names()).enumerate() {
            let namespace = &mut namespaces[id.kind() as usize];
            *namespace = changes.next_if(|it| it.0 == at).map_or(*namespace, |it| &it.1);
            nodes.push((depths.get(id).copied().unwrap_or(0), NodeRef::new(id.kind(), namespace, name)));
        }
        nodes.sort_unstable_by_key(|&(depth, node)| rank(depth, node));
        nodes.into_iter().map(|(depth, node)| Listed::new(node.to_node(), depth)).collect()
    }
}

impl Brief {
    /// The name of a node, or of a column as `table#column`.
    pub fn label(node: &Node) -> Cow<'_, str> {
        node.column().map_or(node.name().into(), |column| format!("{}#{column}", node.name()).into())
    }

    /// That of the reply.
    pub fn json(&self) -> serde_json::Result<String> {
        match self {
            Self::Packed(reply, nodes) => {
                let mut whole = reply.clone();
                whole.answer.nodes = nodes.listed();
                serde_json::to_string(&whole)
            }
            Self::List(reply) => serde_json::to_string(reply),
            Self::Path(reply) => serde_json::to_string(reply),
        }
    }
}
