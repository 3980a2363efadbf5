//! What a node's facets say about it, in one form whoever sent them.
//!
//! These facets only describe, and producers take liberties with them. What does not have the
//! expected form is passed over; the raw facet is still there.

use std::cell::OnceCell;

use serde_json::Value;

use super::json::{is, items, text};
use super::size;
use crate::model::{Facet, Field, Tag, Time, order_as_set};

/// One test of a dataset, and how it came out.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Assertion {
    pub name: String,
    pub column: Option<String>,
    pub has_passed: bool,
    pub only_warns: bool,
}

/// Some facets, each parsed when it is first looked into.
pub(crate) struct Profile<'a>(Vec<(&'a Facet, OnceCell<Option<Value>>)>);

impl<'a> Profile<'a> {
    /// The facet in which a manifest describes a dataset. It has its own, so that it neither
    /// replaces what events say nor is replaced by them.
    pub const DBT: &'static str = "dbt";
    /// The facets in which a dataset gets what dbt's events say of it elsewhere: on the run, or on its parents.
    pub const DBT_TAGS: &'static str = "dbt_tags";
    pub const DBT_EXPOSURE: &'static str = "dbt_exposure";
    /// The facet of a table that the command which wrote a manifest has built.
    pub const DBT_BUILD: &'static str = "dbt_build";
    /// Our own, of an input or an output: the warehouse's id for the table that had its name.
    pub const OBJECT: &'static str = "object";
    pub const ASSERTIONS: &'static str = "dataQualityAssertions";
    /// The kinds of dbt node that lineage passes through, and that have no table.
    pub const DBT_WITHOUT_TABLE: [&'static str; 5] =
        ["exposure", "metric", "semantic_model", "saved_query", "function"];
    pub const OF_DBT: [&'static str; 2] = ["dbt_model", Self::DBT];
    pub const TYPE: [&'static str; 4] = ["datasetType", "dbt_model", Self::DBT_EXPOSURE, Self::DBT];
    /// The facets of a dataset that describe one run's use of it, and so differ with each.
    pub const OF_A_RUN: [&'static str; 5] =
        ["outputStatistics", "inputStatistics", "dataQualityMetrics", Self::ASSERTIONS, "version"];
    pub const CODE: [&'static str; 3] = ["sql", "sourceCodeLocation", "sourceCode"];
    pub const SCHEMA: [&'static str; 2] = ["schema", Self::DBT];
    /// The lists of a catalog. It replaces each on its own, and each of a node's names has its own.
    pub const OF_CATALOGS: [&'static str; 5] =
        ["catalog_owners", "catalog_tags", "catalog_terms", "catalog_column_tags", "catalog_edited_tags"];
    pub const TAGS: [&'static str; 7] = {
        let [_, tags, terms, columns, edited] = Self::OF_CATALOGS;
        ["tags", tags, terms, columns, edited, Self::DBT_TAGS, Self::DBT]
    };
    pub const OWNERS: [&'static str; 4] = ["ownership", Self::OF_CATALOGS[0], Self::DBT_TAGS, Self::DBT];

    pub fn new(facets: impl IntoIterator<Item = &'a Facet>) -> Self {
        Self(facets.into_iter().map(|facet| (facet, OnceCell::new())).collect())
    }

    fn bodies(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Value> {
        let wanted = self.0.iter().filter(move |(facet, _)| is_wanted(facet.name()));
        wanted.filter_map(|(facet, body)| {
            body.get_or_init(|| size::parsed(facet.name(), facet.json())).as_ref()
        })
    }

    pub fn facet(&self, name: &str) -> &Value {
        self.bodies(|it| it == name).next().unwrap_or(&Value::Null)
    }

    /// The items of a list in the facet that events send, and in those of catalogs.
    fn listed(&self, facet: &'static str, list: &'static str) -> impl Iterator<Item = &Value> {
        let holders = self.bodies(move |it| it == facet || Self::OF_CATALOGS.contains(&it));
        holders.flat_map(move |it| items(&it[list]))
    }

    /// Each project's `dbt` facet, the one that has the say first.
    fn projects(&self) -> impl Iterator<Item = &Value> {
        self.bodies(|it| it == Self::DBT)
    }

    /// Those of the projects that build the table.
    pub fn builds(&self) -> impl Iterator<Item = &Value> {
        self.projects().filter(|dbt| dbt["resource_type"] != "source")
    }

    /// How dbt's events say that a model is built.
    pub fn reported_materialization(&self) -> Option<String> {
        text(&self.facet("dbt_model")["config"]["materialized"])
    }

    pub fn is_of_microbatch(facet: &Facet) -> bool {
        facet.name() == "dbt_model" && facet.json().contains("\"microbatch\"")
    }

    /// The id of the dbt command that a run was part of.
    pub fn dbt_invocation(&self) -> Option<String> {
        text(&self.facet("dbt_run")["invocation_id"])
    }

    /// The `unique_id` in a `dbt` facet, and whether the project builds that node.
    pub fn dbt_node(&self) -> (String, bool) {
        let dbt = self.facet(Self::DBT);
        (text(&dbt["unique_id"]).unwrap_or_default(), dbt["resource_type"] != "source")
    }

    /// The `unique_id` of each node that a `dbt` facet describes. A seed and a source may be one table.
    pub fn dbt_ids(&self) -> Vec<String> {
        let dbt = self.facet(Self::DBT);
        items(&dbt["nodes"]).chain([dbt]).filter_map(|it| text(&it["unique_id"])).collect()
    }

    /// The settings with which a `dbt` facet's node chooses its table's name, whatever the target.
    pub fn dbt_place(&self) -> Option<[Option<String>; 3]> {
        let written = &self.facet(Self::DBT)["place"];
        written.is_object().then(|| ["database", "schema", "alias"].map(|key| text(&written[key])))
    }

    /// What stands for the code and the settings of the node in a `dbt` facet.
    pub fn dbt_checksum(&self) -> Option<String> {
        text(&self.facet(Self::DBT)["checksum"])
    }

    /// dbt knows only the columns that someone has documented, so a `schema` facet comes first.
    pub fn schema(&self) -> Vec<Field> {
        let reported = &self.facet("schema")["fields"];
        let top = if items(reported).next().is_some() { reported } else { &self.facet(Self::DBT)["columns"] };
        size::flat_fields(top).unwrap_or_default()
    }

    /// In `meta`, the key `owner` is no tag.
    fn dbt_tags(&self, owners: bool) -> impl Iterator<Item = &Value> {
        items(&self.facet(Self::DBT_TAGS)["tags"])
            .filter(move |tag| owners == (tag["source"] == "DBT_META" && tag["key"] == "owner"))
    }

    pub fn tags(&self) -> Vec<Tag> {
        let tag = |key, value: Option<String>, column| Some(Tag { key: key?, value: value?, column });
        let reported = self.listed("tags", "tags").chain(self.dbt_tags(false));
        let mut tags: Vec<_> = reported
            .filter_map(|it| {
                tag(text(&it["key"]), text(&it["value"]).or(Some("true".into())), text(&it["field"]))
            })
            .collect();
        let columns =
            self.projects().flat_map(|dbt| items(&dbt["columns"])).map(|it| (it, text(&it["name"])));
        for (holder, column) in columns.chain(self.projects().map(|dbt| (dbt, None))) {
            tags.extend(
                items(&holder["tags"])
                    .filter_map(|name| tag(text(name), Some("true".into()), column.clone())),
            );
            let meta = holder["meta"].as_object().into_iter().flatten().filter(|(key, _)| *key != "owner");
            tags.extend(meta.filter_map(|(key, value)| tag(Some(key.clone()), text(value), column.clone())));
        }
        order_as_set(&mut tags);
        tags
    }

    pub fn owners(&self) -> Vec<String> {
        let reported = self.listed("ownership", "owners").map(|owner| &owner["name"]);
        let reported = reported.chain(self.dbt_tags(true).map(|tag| &tag["value"]));
        let of_dbt = self.projects().map(|dbt| &dbt["owners"]).find(|owners| items(owners).next().is_some());
        let mut owners: Vec<_> =
            reported.chain(of_dbt.into_iter().flat_map(items)).filter_map(text).collect();
        order_as_set(&mut owners);
        owners
    }

    /// In lower case: `table`, `view`, `incremental`, `dashboard` and so on.
    pub fn node_type(&self) -> Option<String> {
        let dbt = self.facet(Self::DBT);
        let model = self.facet("dbt_model");
        let said = [
            &dbt["materialized"],
            &model["config"]["materialized"],
            &self.facet("datasetType")["datasetType"],
        ];
        let vague = [
            &dbt["exposure_type"],
            &self.facet(Self::DBT_EXPOSURE)["type"],
            &dbt["resource_type"],
            &self.facet("jobType")["jobType"],
        ];
        said.into_iter().chain(vague).find_map(text).map(|name| name.to_lowercase())
    }

    /// Whether it keeps no data of its own.
    pub fn is_view(&self) -> bool {
        let subtype = text(&self.facet("datasetType")["subType"]).unwrap_or_default();
        let is_view = matches!(self.node_type().as_deref(), Some("view" | "ephemeral"));
        is_view && !subtype.to_lowercase().starts_with("materialized")
            || !self.facet(Self::DBT_EXPOSURE).is_null()
            || self.is_dbt_node_without_table()
    }

    pub fn is_dbt_node_without_table(&self) -> bool {
        self.facet(Self::DBT)["resource_type"]
            .as_str()
            .is_some_and(|it| Self::DBT_WITHOUT_TABLE.contains(&it))
    }

    /// Whether the warehouse brings it up to date, with no run. On Postgres, only a run refreshes a materialized view.
    pub fn refreshes_itself(&self, namespace: &str) -> bool {
        match self.node_type().map(|it| it.replace(' ', "_")).as_deref() {
            Some("dynamic_table" | "streaming_table" | "external_table") => true,
            Some("materialized_view") => !namespace.starts_with("postgres"),
            _ => false,
        }
    }

    /// The assertions that were tried.
    pub fn assertions(&self, is_of_dbt: bool) -> impl Iterator<Item = Assertion> {
        let facet = self.facet(Self::ASSERTIONS);
        // dbt's events call a test that did not run a failure. Since 1.54, one that ran has a count.
        let version = facet["_producer"]
            .as_str()
            .and_then(|it| it.split_once("/OpenLineage/tree/1.")?.1.split('.').next()?.parse::<u32>().ok());
        let is_skipped = move |it: &Value| {
            is_of_dbt
                && version >= Some(54)
                && it["name"].is_string()
                && it["severity"].is_string()
                && it["actual"].is_null()
                && it["expected"].is_null()
        };
        let tried = items(&facet["assertions"]).filter(move |it| it["success"] == true || !is_skipped(it));
        tried.filter_map(|it| {
            Some(Assertion {
                name: text(&it["assertion"]).or_else(|| text(&it["name"])).unwrap_or_else(|| "a test".into()),
                column: text(&it["column"]),
                has_passed: it["success"].as_bool()?,
                only_warns: is(&it["severity"], "warn"),
            })
        })
    }

    /// What ran a run, with its version.
    pub fn engine(&self) -> Option<String> {
        let parts = ["name", "version"].map(|key| text(&self.facet("processing_engine")[key]));
        parts.into_iter().flatten().reduce(|name, version| format!("{name} {version}"))
    }

    /// Why a run failed.
    pub fn error(&self) -> Option<String> {
        text(&self.facet("errorMessage")["message"])
    }

    /// What a job runs: each part's name, with its text if that was sent.
    pub fn code(&self) -> [(&'static str, Option<String>); 3] {
        [
            ("sql", text(&self.facet("sql")["query"])),
            ("source_version", text(&self.facet("sourceCodeLocation")["version"])),
            ("source_code", text(&self.facet("sourceCode")["sourceCode"])),
        ]
    }

    pub fn version(&self) -> Option<String> {
        text(&self.facet("version")["datasetVersion"])
    }

    /// How many rows a run read or wrote.
    pub fn rows(&self) -> Option<u64> {
        Self::OF_A_RUN.into_iter().find_map(|name| self.facet(name)["rowCount"].as_u64())
    }

    /// Whether a job says that it is one of dbt's.
    pub fn is_of_dbt(&self) -> bool {
        is(&self.facet("jobType")["integration"], "DBT")
    }

    /// The time for which a run was scheduled.
    pub fn nominal_time(&self) -> Option<Time> {
        self.facet("nominalTime")["nominalStartTime"].as_str()?.parse().ok()
    }

    pub fn description(&self) -> Option<String> {
        [self.facet("documentation")]
            .into_iter()
            .chain(self.projects())
            .find_map(|it| text(&it["description"]))
    }
}
