//! The facets in which SQL and what follows from it are kept.

use serde::{Deserialize, Serialize};

use super::Family;
use crate::Result;
use crate::model::{Facet, Lineage, Meaning};

/// A job's `sql` facet. That of a script also says how to read it again.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SqlText {
    pub query: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<String>,
    /// That of its tables. Only scripts and query logs have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// Of a logged query, the statements of its session that made the temporary tables which it names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Self>,
    /// Of a logged query that may go back to another schema than the one in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_path: Option<SearchPath>,
}

/// The schemas that a session of PostgreSQL's may go back to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SearchPath {
    /// That of a new session.
    pub usual: Option<String>,
    /// If the open transaction has set another.
    pub afterwards: Option<Afterwards>,
}

/// The schema that a session has after its transaction.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Afterwards {
    pub commit: Option<String>,
    pub rollback: Option<String>,
    /// Those since the first SET, each with the schema then and with `commit` then.
    pub savepoints: Vec<(u64, [Option<String>; 2])>,
}

/// What one job's or project's SQL says of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SqlColumns {
    pub origin: SqlOrigin,
    pub columns: Vec<SqlColumn>,
    /// Whether those are all of the table's columns, in their order.
    pub is_complete: bool,
    /// Whether the SQL changes which columns the table has, so that no earlier list of them is whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_altered: bool,
    /// Whether the table may have stayed as it was, as after IF NOT EXISTS.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unsure: bool,
    /// Where its columns are not all known, names that are not among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// Of a dbt node: the checksum that it had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
    /// Of a dbt model: a digest of all that decides which rows it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// Of a dbt model: whether it reads a table that dbt does not know to be its parent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reads_without_ref: bool,
    /// Of a dbt model: where its code seems not to fit its parents. `None` if that was not looked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub misfits: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SqlOrigin {
    #[default]
    Event,
    Script,
    Dbt,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SqlColumn {
    pub name: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub data_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// Of a dbt model's column: a digest of every expression on the way to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Of a dbt model's column: what its code shows it to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<Family>,
    /// Whether its table keeps it, though the model no longer selects it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_left_over: bool,
}

impl SqlColumn {
    /// What the warehouse says that it is, or else the code.
    pub fn known_family(&self) -> Option<Family> {
        self.data_type.as_deref().and_then(Family::of_type).or(self.family)
    }
}

impl SqlText {
    /// Whether the job of a run that has these facets is a logged query.
    pub fn is_logged(facets: &[Facet]) -> bool {
        Self::among(facets).is_some_and(|it| it.namespace.is_some())
    }

    pub const NAME: &'static str = "sql";
    /// What dbt puts before the name of an ephemeral model, as that of a CTE.
    pub const INLINED: &'static str = "__dbt__cte__";

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    /// The one among a job's facets.
    pub fn among(facets: &[Facet]) -> Option<Self> {
        facets.iter().find(|it| it.name() == Self::NAME).and_then(Self::of)
    }

    /// Whether a facet is SQL in which dbt has put an ephemeral model's code in place of its name.
    pub fn inlines_a_model(facet: &Facet) -> bool {
        facet.name() == Self::NAME && facet.json().contains(Self::INLINED)
    }

    pub fn to_facet(&self) -> Result<Facet> {
        Facet::of(Self::NAME, &serde_json::json!(self))
    }
}

impl SqlColumns {
    pub const NAME: &'static str = "sql_columns";

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    /// With `lineage`, the facet claims those edges for the output that has it, as `columnLineage` would.
    pub fn to_facet(&self, lineage: Option<Lineage>) -> Facet {
        let meaning = lineage.map_or(Meaning::None, Meaning::Columns);
        Facet::with_meaning(Self::NAME, serde_json::json!(self).to_string(), meaning)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|it| &it.name)
    }

    /// Those of some names that are not its columns.
    pub fn lacking<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        let has = foldhash::HashSet::from_iter(self.names().map(|it| it.to_lowercase()));
        names.into_iter().filter(|it| !has.contains(&it.to_lowercase())).cloned().collect()
    }

    pub fn column(&self, name: &str) -> Option<&SqlColumn> {
        self.columns.iter().find(|it| it.name.eq_ignore_ascii_case(name))
    }
}
