//! A dbt project at one instant.

use super::facet::Facet;
use super::node::{Kind, Node, NodeRef};
use crate::model::Time;
use crate::{Error, Result};

/// A dbt manifest: all of a project's datasets and edges from one time until its next manifest.
///
/// Read one with [`parse_manifest`](crate::formats::parse_manifest), and write it with
/// [`Batch::record_manifest`](crate::Batch::record_manifest).
#[derive(Clone, Debug)]
#[must_use]
pub struct Manifest {
    pub(crate) project: String,
    /// That of its tables.
    pub(crate) namespace: String,
    pub(crate) time: Option<Time>,
    pub(crate) resources: Vec<Resource>,
    /// The `dbt` facet of each dataset.
    pub(crate) facets: Vec<(Node, Facet)>,
}

/// A node of a manifest.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub unique_id: String,
    /// A test has none.
    pub dataset: Option<Node>,
    /// What dbt's events call a source whose table has another name.
    pub alias: Option<Node>,
    /// Whether it only stands for a model of another project.
    pub is_stub: bool,
    /// Positions among the resources.
    pub parents: Vec<usize>,
}

impl Manifest {
    /// Names the project, which owns the edges, in place of the name in the manifest.
    pub fn with_project(self, name: impl Into<String>) -> Self {
        Self { project: name.into(), ..self }
    }

    /// Sets the time from which it holds, in place of `generated_at`.
    pub fn at(self, time: Time) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Gives its time, or says why it cannot be stored.
    pub(crate) fn validate(&self) -> Result<Time> {
        NodeRef::new(Kind::Source, "", &self.project).validate()?;
        self.time.ok_or_else(|| {
            Error::invalid("the manifest has no metadata.generated_at; give its time with `at`")
        })
    }
}
