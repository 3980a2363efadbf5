//! Runs, as their events add up.

use std::time::Duration;

use serde::{Serialize, Serializer};

use super::Partition;
use super::event::EventType;
use super::facet::Facet;
use super::meaning::Lifecycle;
use super::node::{Node, NodeId};
use super::time::Time;
use crate::Result;

/// Where a run stands, by its latest terminal event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RunState {
    /// It has sent no terminal event. It may be running, or have died without a word.
    Unfinished,
    /// It succeeded.
    Completed,
    /// It failed.
    Failed,
    /// It was stopped.
    Aborted,
}

impl RunState {
    pub(crate) fn after(outcome: EventType) -> Self {
        match outcome {
            EventType::Complete => Self::Completed,
            EventType::Fail => Self::Failed,
            EventType::Abort => Self::Aborted,
            _ => Self::Unfinished,
        }
    }
}

impl std::fmt::Display for RunState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["unfinished", "completed", "failed", "aborted"][*self as usize])
    }
}

/// One run of a job. Of facets with one name, it has the latest. They are not serialized.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Run {
    /// Its id. A UUID is in lower case.
    pub id: String,
    /// Its job.
    pub job: Node,
    /// Where it stands.
    pub state: RunState,
    /// The time of its first event.
    pub started: Time,
    /// The time of the event that gave it its state.
    pub ended: Option<Time>,
    /// The time of its last event.
    pub last_seen: Time,
    /// Whether it is of a stream or a service.
    pub streaming: bool,
    /// The id of the run that started it.
    pub parent: Option<String>,
    /// The job of that run.
    pub parent_job: Option<Node>,
    /// Why it failed, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What it read, by name.
    pub inputs: Vec<Access>,
    /// What it wrote or dropped, by name.
    pub outputs: Vec<Access>,
    /// Its own facets, by name.
    #[serde(skip)]
    pub facets: Vec<Facet>,
    /// The facets that it gave its job, by name.
    #[serde(skip)]
    pub job_facets: Vec<Facet>,
    /// That of its last event.
    #[serde(skip)]
    pub(crate) producer: String,
}

/// A run's use of one dataset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Access {
    #[serde(skip)]
    pub(crate) id: NodeId,
    /// The dataset, by the name under which it is listed.
    #[serde(flatten)]
    pub dataset: Node,
    /// The version that was read or written.
    pub version: Option<String>,
    /// How many rows.
    pub rows: Option<u64>,
    /// What the run did to an output.
    pub lifecycle: Option<Lifecycle>,
    /// The partitions that it named, in order. With none it read, or may have written, all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<String>,
    /// Those, or the whole. There is at least one.
    #[serde(skip)]
    pub(crate) parts: Vec<Part>,
    /// Its dataset facets and its input or output facets, by name.
    #[serde(skip)]
    pub facets: Vec<Facet>,
}

/// A run's use of one partition, or of a whole table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Part {
    pub partition: Partition,
    pub extent: Extent,
    /// What the run said under this name.
    pub facets: Vec<Facet>,
}

impl Part {
    pub fn lifecycle(&self) -> Option<Lifecycle> {
        self.facets.iter().find_map(|facet| facet.meaning().lifecycle())
    }
}

/// How a run names what it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Extent {
    #[default]
    Table,
    /// A partition, by its path.
    Folder,
    /// A partition, in a `subset`.
    Listed,
}

impl Run {
    /// How many rows it wrote, if it says so of any output.
    pub fn rows(&self) -> Option<u64> {
        self.outputs.iter().filter_map(|output| output.rows).reduce(u64::saturating_add)
    }
}

/// What compaction has left of the runs of one job that began in one month.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RunSummary {
    /// The job.
    pub job: Node,
    /// The first instant of the month, in UTC.
    pub month: Time,
    /// The first event of any of the runs.
    pub first_seen: Time,
    /// The last.
    pub last_seen: Time,
    /// How many succeeded.
    pub completed: u64,
    /// How many failed.
    pub failed: u64,
    /// How many were stopped.
    pub aborted: u64,
    /// How many never ended.
    pub unfinished: u64,
    /// How long the completed runs took together.
    #[serde(rename = "total_seconds", serialize_with = "seconds")]
    #[schemars(with = "f64")]
    pub total_duration: Duration,
    /// How long the slowest of them took.
    #[serde(rename = "longest_seconds", serialize_with = "seconds")]
    #[schemars(with = "f64")]
    pub longest_duration: Duration,
    /// How many rows they wrote.
    pub rows: u64,
    #[serde(skip)]
    pub(crate) pinned: bool,
}

pub(crate) fn seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}
