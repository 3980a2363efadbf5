//! What `why` gives.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Node, Note, RunState, Time};

/// What was unusual upstream of a node.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Why {
    /// Whether anything was, and whether there is history enough to tell.
    pub verdict: Outlook,
    /// The likeliest first. Causes come before all their symptoms.
    pub suspects: Vec<Suspect>,
    /// How many suspects there are, with those past the limit.
    pub total: usize,
    /// When the node was last written. For a view, when the last of its tables was.
    pub written: Option<Time>,
    /// Whether it is older than its sources.
    pub stale: bool,
    /// The datasets upstream that were written after they were last read for it, the latest first.
    pub newer: Vec<NewerSource>,
    /// How many jobs were compared with their past.
    pub compared: usize,
    /// How many of those report no count of rows.
    pub without_rows: usize,
    /// The jobs that have too few earlier runs to be compared, by name.
    pub too_short: Vec<Node>,
    /// What could not be looked at.
    #[serde(skip)]
    pub notes: Vec<Note>,
}

/// The sum of a [`Why`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outlook {
    /// Something was unusual.
    Suspects,
    /// Every job did as it usually does.
    Quiet,
    /// Nothing stands out, and some history is too short to tell.
    Undecided,
}

/// Something unusual that may have made a node wrong or late.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Suspect {
    /// What kind of thing.
    pub code: SuspectCode,
    /// The dataset for `rows`, `schema` and `test`, and otherwise the job, if there is one.
    pub node: Node,
    /// The evidence, in words.
    pub text: String,
    /// When it began.
    pub time: Time,
    /// The dataset that it bears on.
    pub dataset: Option<Node>,
    /// The job that writes that.
    pub job: Option<Node>,
    /// The id of the run that shows it.
    pub run: Option<String>,
    /// Those of the node, or else of the job or the dataset.
    pub owners: Vec<String>,
    /// If it is a symptom, the place among the suspects of its first cause, from 0.
    pub caused_by: Option<usize>,
    /// The job's latest runs, the earliest first, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
}

/// The kind of a [`Suspect`].
// Where one dataset has several, each may explain those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SuspectCode {
    /// A job reads other datasets than it did, or a dataset has a new writer.
    Edges,
    /// Columns came, went or changed their type, or the dataset was dropped.
    Schema,
    /// A job's code changed.
    Code,
    /// A run failed, and no other had made up for it in time.
    Failed,
    /// A run did not come when it usually does.
    Late,
    /// A run wrote far fewer or more rows than usual.
    Rows,
    /// A run took far longer than usual, and was waited for.
    Slow,
    /// A test failed that usually passes.
    Test,
}

impl std::fmt::Display for SuspectCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["edges", "schema", "code", "failed", "late", "rows", "slow", "test"][*self as usize])
    }
}

/// A dataset that has data which has not come down yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct NewerSource {
    /// The dataset.
    #[serde(flatten)]
    pub node: Node,
    /// When it was last written.
    pub written: Time,
}

/// One run of a suspect's job, beside what is usual for it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Turn {
    /// When it began.
    pub started: Time,
    /// Where it stood at the time of the question.
    pub state: RunState,
    /// How long it took, or had taken so far.
    pub seconds: Figures,
    /// How many rows it wrote.
    pub rows: Figures,
}

/// A measure of one run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Figures {
    /// What it was, if that is reported.
    pub value: Option<f64>,
    /// The least and the most that would be usual, if there is history enough.
    pub usual: Option<[f64; 2]>,
}
