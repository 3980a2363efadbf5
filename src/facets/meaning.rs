//! What the facets that bear on the graph say.

use serde::Deserialize;

use super::json::{is, parse_json};
use super::lineage;
use crate::Result;
use crate::model::{Lifecycle, Meaning, Node};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct JobType {
    processing_type: Option<String>,
    job_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct LifecycleStateChange {
    lifecycle_state_change: Option<String>,
    previous_identifier: Option<Identifier>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Symlinks {
    identifiers: Option<Vec<Identifier>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a namespace and a name")]
struct Identifier {
    namespace: String,
    name: String,
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct DbtNode {
    unique_id: String,
}

/// Whether a facet's body says `"_deleted": true`.
pub(crate) fn is_deleted(json: &str) -> bool {
    #[derive(Deserialize)]
    struct Body {
        _deleted: bool,
    }
    json.contains("\"_deleted\":true") && serde_json::from_str(json).is_ok_and(|body: Body| body._deleted)
}

impl Meaning {
    pub fn of(name: &str, json: &str) -> Result<Self> {
        Ok(match name {
            _ if is_deleted(json) => Self::None,
            "jobType" => {
                let JobType { processing_type, job_type } = parse_json(json)?;
                let streaming = is(&processing_type, "STREAMING") || is(&processing_type, "SERVICE");
                Self::JobType { streaming, test: is(&job_type, "TEST") }
            }
            "lifecycleStateChange" => match parse_json(json)? {
                LifecycleStateChange {
                    lifecycle_state_change: change,
                    previous_identifier: Some(previous),
                } if is(&change, "RENAME") => {
                    Self::RenamedFrom(previous.node().map_err(|error| error.within("previousIdentifier"))?)
                }
                LifecycleStateChange { lifecycle_state_change: change, .. } => Lifecycle::ALL
                    .into_iter()
                    .find(|it| is(&change, it.as_str()))
                    .map_or(Self::None, Self::Lifecycle),
            },
            "symlinks" => {
                let identifiers = parse_json::<Symlinks>(json)?.identifiers.unwrap_or_default();
                Self::Symlinks(
                    identifiers
                        .iter()
                        .map(|it| Ok((it.node()?, is(&it.r#type, "TABLE"))))
                        .collect::<Result<_>>()?,
                )
            }
            "columnLineage" => lineage::columns(json)?.map_or(Self::None, Self::Columns),
            "lineage" => lineage::explicit(json)?.map_or(Self::None, Self::Explicit),
            "parent" => parent(json).unwrap_or(Self::None),
            // No specification fixes this facet, so another form of it is no fault.
            "dbt_node" => {
                serde_json::from_str(json).map_or(Self::None, |node: DbtNode| Self::DbtNode(node.unique_id))
            }
            _ => Self::None,
        })
    }
}

/// No edge depends on it, so a malformed one is passed over.
fn parent(json: &str) -> Option<Meaning> {
    let facet: serde_json::Value = serde_json::from_str(json).ok()?;
    let job = facet["job"]["namespace"].as_str().zip(facet["job"]["name"].as_str());
    let job = job.map(|(namespace, name)| Node::job(namespace, name));
    Some(Meaning::Parent(facet["run"]["runId"].as_str()?.into(), job))
}

impl Identifier {
    fn node(&self) -> Result<Node> {
        let node = Node::dataset(&self.namespace, &self.name);
        node.as_ref().validate().map(|()| node)
    }
}
