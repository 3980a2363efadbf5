//! What the facets that bear on the graph come to. `crate::facets` reads it from their JSON.

use super::Partition;
use super::edge::Label;
use super::node::{Node, NodeRef};

/// A facet's effect on the graph, read once when the facet is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    None,
    JobType {
        streaming: bool,
        test: bool,
    },
    Lifecycle(Lifecycle),
    RenamedFrom(Node),
    /// Other names of the dataset.
    Symlinks(Vec<(Node, NameType)>),
    /// A dataset's `columnLineage`.
    Columns(Lineage),
    /// The `lineage` facet.
    Explicit(Vec<Lineage>),
    /// A job's SQL, from which the column lineage that its event lacks may follow.
    Sql,
    /// The `unique_id` of the dbt node that a job builds or tests.
    DbtNode(String),
    /// The id of the run that started this one, and that run's job if it is given.
    Parent(String, Option<Node>),
    /// The dbt exposures that a dataset feeds: each `unique_id`, with the JSON that describes it.
    Exposures(Vec<(String, String)>),
    /// Those of a run's tags that are its dbt model's, as JSON.
    DbtTags(String),
    /// The partitions that a `subset` names.
    Partitions(Vec<Partition>),
}

impl Meaning {
    pub fn lifecycle(&self) -> Option<Lifecycle> {
        if let Self::Lifecycle(change) = self { Some(*change) } else { None }
    }
}

/// What a symlink says of the name that it gives. Of a dataset's names, one with the least type is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum NameType {
    Table,
    Other,
    Location,
}

/// What feeds one target. In place of a node, `None` is the event's own job or dataset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lineage {
    pub target: Option<Node>,
    /// Datasets and jobs.
    pub inputs: Vec<(Option<Node>, Label)>,
    /// Each column of the target, with the columns that feed it.
    pub fields: Vec<(String, Vec<(Node, Label)>)>,
    /// Columns that bear on all of the target, as a filter does.
    pub whole: Vec<(Node, Label)>,
}

impl Lineage {
    /// A column that bears on a whole output gives an edge to each of its columns, so a small facet
    /// can stand for very many.
    pub const MAX_EDGES: usize = 4_000_000;

    /// The most that all the lineage of one event may [weigh](Self::weight).
    pub const MAX_WEIGHT: usize = 2_000_000;

    /// Whether the edges from some columns to all of some others are many enough to be stored once for the lot. A
    /// stream's never are: it keeps the edges that it will name later, which it must know one by one.
    pub fn fans_out(sources: usize, targets: usize, is_stream: bool) -> bool {
        !is_stream && sources.min(targets) > 1 && sources.saturating_mul(targets) > 1024
    }

    /// About how many records it takes to store as the lineage of `output`, whose schema has `more` columns.
    pub fn weight(&self, output: &Node, more: usize, is_stream: bool) -> usize {
        /// An edge costs less than a name, and one that is not stored still takes time to list.
        const STORED_PER_RECORD: usize = 4;
        const LISTED_PER_RECORD: usize = 50;
        let of = Self::name_weight;
        let output = self.target.as_ref().unwrap_or(output);
        let sources = self.fields.iter().flat_map(|it| &it.1).chain(&self.whole);
        let names = sources
            .map(|(it, _)| of(it, it.as_ref().column))
            .chain(self.fields.iter().map(|it| of(output, &it.0)));
        let (whole, columns) = (self.whole.len(), self.fields.len().max(more));
        let pairs = whole.saturating_mul(columns)
            / if Self::fans_out(whole, columns, is_stream) { LISTED_PER_RECORD } else { STORED_PER_RECORD };
        names.sum::<usize>() + more * of(output, "") + pairs
    }

    /// About how many records it takes to store the name of a column.
    pub fn name_weight(table: &Node, column: &str) -> usize {
        const BYTES_PER_RECORD: usize = 256;
        let bytes = table.namespace().len() + table.name().len() + column.len();
        // Each column that it is inside has a name too.
        (1 + memchr::memchr_iter(b'.', column.as_bytes()).take(NodeRef::MAX_NESTING).count())
            * (1 + bytes / BYTES_PER_RECORD)
    }

    pub fn has_columns(&self) -> bool {
        !(self.fields.is_empty() && self.whole.is_empty())
    }
}

/// What a run did to an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Lifecycle {
    /// Changed its definition.
    Alter,
    /// Made it.
    Create,
    /// Removed it. This is not a write.
    Drop,
    /// Replaced its contents.
    Overwrite,
    /// Emptied it.
    Truncate,
}

impl Lifecycle {
    pub(crate) const ALL: [Self; 5] =
        [Self::Alter, Self::Create, Self::Drop, Self::Overwrite, Self::Truncate];

    pub(crate) fn as_str(self) -> &'static str {
        ["ALTER", "CREATE", "DROP", "OVERWRITE", "TRUNCATE"][self as usize]
    }
}
