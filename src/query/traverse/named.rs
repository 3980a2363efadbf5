//! Parts of answers, by name: edges, and nodes by their owner.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::answer::Answer;
use crate::Result;
use crate::model::Node;
use crate::query::view::Subgraph;

/// An edge of an answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct EdgeEnds {
    /// Where data comes from.
    pub source: Node,
    /// Where it goes.
    pub target: Node,
}

impl EdgeEnds {
    pub(crate) fn all(graph: &Subgraph) -> impl Iterator<Item = Self> {
        let node = |at: usize| graph.nodes()[at].clone();
        graph.edges().iter().map(move |&(source, target)| Self { source: node(source), target: node(target) })
    }
}

/// Whom to tell about some nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OwnerGroup {
    /// The owner, or none for the nodes that have none.
    pub owner: Option<String>,
    /// Its nodes.
    pub nodes: Vec<Node>,
}

impl OwnerGroup {
    pub(crate) fn all<'a>(answers: impl IntoIterator<Item = &'a Answer<'a>>) -> Result<Vec<Self>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for answer in answers {
            answer
                .owners()?
                .into_iter()
                .for_each(|(owner, nodes)| all.entry(owner).or_default().extend(nodes));
        }
        Ok(all.into_iter().map(|(owner, nodes)| Self { owner, nodes }).collect())
    }
}
