//! A dbt project at one instant.

use foldhash::HashMap;

use super::{Event, Facet, Kind, Lineage, Node, NodeRef, Note, Time};
use crate::facets::SqlColumn;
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
    /// What its hooks write: one for each node and table, with the node as its parent.
    pub(crate) hooks: Vec<Resource>,
    /// The runs of the command that wrote it, and the hooks that could not be read.
    pub(crate) events: Vec<Event>,
    /// Whether those runs are of an earlier command than the manifest, which may not say how they went.
    pub(crate) has_earlier_runs: bool,
    /// The facets of tables that any project may give: their templates, and whether that command built them.
    pub(crate) shared_facets: Vec<(Node, Facet)>,
    /// The `dbt` facet of each dataset.
    pub(crate) facets: Vec<(Node, Facet)>,
    /// The name of its warehouse's engine.
    pub(crate) adapter: Option<String>,
    /// What is in doubt about its column lineage.
    pub(crate) notes: Vec<Note>,
}

/// A node of a manifest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Resource {
    pub unique_id: String,
    /// A test has none, unless it stores its failures.
    pub dataset: Option<Node>,
    /// What dbt's events call a source whose table has another name.
    pub alias: Option<Node>,
    /// Whether it only stands for a model of another project.
    pub is_stub: bool,
    /// Positions among the resources.
    pub parents: Vec<usize>,
    /// Stands for its code, the macros that it calls and its settings. Empty if it has no table.
    pub checksum: String,
    /// What its compiled code gives.
    pub compiled: Option<Compiled>,
    /// Its `sql_columns` facet, from that code or from the catalog.
    pub columns: Option<Facet>,
    pub code: Code,
}

/// What a manifest and a catalog say that bears on a node's columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    /// Whether it is a model or a snapshot that is written in SQL.
    pub is_sql: bool,
    pub compiled: Option<String>,
    /// The names under which dbt puts an ephemeral model into its children.
    pub inlined_as: Vec<String>,
    /// Whether variables may change what it compiles to, and the target may not.
    pub has_variables: bool,
    /// The words, in lower case, of its template's conditional branches. Any may be a parent's column.
    pub words_in_branches: Vec<String>,
    /// The same of its hooks. Any may also be a column of its own, or a table.
    pub words_in_hooks: Vec<String>,
    /// The same of its keys, or of a test.
    pub words_in_keys: Vec<String>,
    pub documented: Vec<String>,
    /// All the columns that its table had in the warehouse, each with its type.
    pub listed: Vec<(String, Option<String>)>,
    /// For a proposal, the columns that the store has for its table.
    pub stored: Vec<SqlColumn>,
    /// The columns that its contract demands, each with its type, if it has one.
    pub contract: Option<Vec<(String, Option<String>)>>,
    /// `None` if each run makes its table anew.
    pub on_schema_change: Option<OnSchemaChange>,
    /// If a macro lists its parents' columns whenever it is compiled, the words of its template.
    pub words_beside_star: Option<Vec<String>>,
    /// Of a snapshot, the columns that dbt adds.
    pub stamps: Vec<String>,
    /// Whether a change in any column sets those.
    pub watches_all: bool,
    /// Of an incremental model, the columns of its `unique_key`.
    pub unique_key: Vec<String>,
    /// The SQL of a test, which only a proposal's check reads.
    pub test: Option<String>,
    /// The statements of its hooks, as far as they could be rendered.
    pub hooks: Vec<String>,
    /// How many of them come before its own.
    pub pre_hooks: usize,
    /// Whether a hook that could not be rendered may move data. If so, the words of that hook and its macros.
    pub words_in_unread_hooks: Option<Vec<String>>,
}

/// What dbt does if a model's columns are not those of the table that it adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnSchemaChange {
    Ignore,
    Fail,
    AppendNewColumns,
    SyncAllColumns,
}

/// The lineage of a model's SQL.
#[derive(Clone, Debug, Default)]
pub(crate) struct Compiled {
    pub lineage: Lineage,
    /// The tables that it reads, and the columns without which it would fail or give other columns.
    pub uses: Vec<Node>,
    /// Those of the columns that it might not take with another type.
    pub typed_uses: Vec<Node>,
    /// Why it fails, if its parents are as they are known.
    pub misfits: Vec<String>,
    /// Of a hook, whether it leaves no old row.
    pub replaces: bool,
    /// Of a hook, whether it comes before its model.
    pub is_before: bool,
    /// As `misfits`, for its hooks.
    pub hooks_misfits: Vec<String>,
    /// Whether no doubt hangs over those.
    pub is_certain: bool,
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

    /// Gives some tables other names, wherever it has them.
    pub(crate) fn rename(&mut self, names: &HashMap<Node, Node>) {
        let rename = |node: &mut Node| {
            let Some(table) = names.get(&node.as_ref().dataset().to_node()).cloned() else { return };
            *node = node.column().into_iter().fold(table, Node::with_column);
        };
        self.facets.iter_mut().chain(&mut self.shared_facets).for_each(|(node, _)| rename(node));
        self.events.iter_mut().flat_map(|it| &mut it.inputs).for_each(|it| rename(&mut it.node));
        for resource in self.resources.iter_mut().chain(&mut self.hooks) {
            resource.dataset.iter_mut().chain(&mut resource.alias).for_each(rename);
            let Some(Compiled { lineage, uses, typed_uses, .. }) = &mut resource.compiled else { continue };
            let inputs = lineage.fields.iter_mut().flat_map(|it| &mut it.1).chain(&mut lineage.whole);
            inputs.map(|it| &mut it.0).chain(uses).chain(typed_uses).for_each(rename);
        }
    }

    /// Gives its time, or says why it cannot be stored.
    pub(crate) fn validate(&self) -> Result<Time> {
        NodeRef::new(Kind::Source, "", &self.project).validate()?;
        self.time.ok_or_else(|| {
            Error::invalid("the manifest has no metadata.generated_at; give its time with `at`")
        })
    }
}
