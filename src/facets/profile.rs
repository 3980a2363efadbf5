//! What a node's facets say about it, in one form whoever sent them.
//!
//! These facets only describe, and producers take liberties with them. What does not have the
//! expected form is passed over; the raw facet is still there.

use serde_json::Value;

use crate::model::{Facet, Field, Tag};

/// Some facets, parsed.
pub(crate) struct Profile<'a>(Vec<(&'a str, Value)>);

/// A value that can stand as text.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl<'a> Profile<'a> {
    /// The facet in which a manifest describes a dataset. It has its own, so that it neither
    /// replaces what events say nor is replaced by them.
    pub const DBT: &'static str = "dbt";
    pub const OF_DBT: [&'static str; 2] = ["dbt_model", Self::DBT];
    pub const TYPE: [&'static str; 3] = ["datasetType", "dbt_model", Self::DBT];
    /// The facets of a dataset that describe one run's use of it, and so differ with each.
    pub const OF_A_RUN: [&'static str; 5] =
        ["outputStatistics", "inputStatistics", "dataQualityMetrics", "dataQualityAssertions", "version"];
    pub const SCHEMA: [&'static str; 2] = ["schema", Self::DBT];
    pub const TAGS: [&'static str; 2] = ["tags", Self::DBT];
    pub const OWNERS: [&'static str; 2] = ["ownership", Self::DBT];

    pub fn new(facets: impl IntoIterator<Item = &'a Facet>) -> Self {
        Self(
            facets
                .into_iter()
                .filter_map(|it| Some((it.name(), serde_json::from_str(it.json()).ok()?)))
                .collect(),
        )
    }

    fn facet(&self, name: &str) -> &Value {
        self.0.iter().find(|it| it.0 == name).map_or(&Value::Null, |it| &it.1)
    }

    /// dbt knows only the columns that someone has documented, so a `schema` facet comes first.
    pub fn schema(&self) -> Vec<Field> {
        let reported = &self.facet("schema")["fields"];
        let top = if items(reported).next().is_some() { reported } else { &self.facet(Self::DBT)["columns"] };
        let (mut fields, mut pending) = (Vec::new(), vec![(String::new(), items(top))]);
        while let Some((prefix, rest)) = pending.last_mut() {
            let Some(field) = rest.next() else {
                pending.pop();
                continue;
            };
            if let Some(name) = text(&field["name"]).map(|name| format!("{prefix}{name}")) {
                pending.push((format!("{name}."), items(&field["fields"])));
                fields.push(Field {
                    name,
                    data_type: text(&field["type"]),
                    description: text(&field["description"]),
                });
            }
        }
        fields
    }

    pub fn tags(&self) -> Vec<Tag> {
        let tag = |key, value: Option<String>, column| Some(Tag { key: key?, value: value?, column });
        let reported = items(&self.facet("tags")["tags"]);
        let mut tags: Vec<_> = reported
            .filter_map(|it| {
                tag(text(&it["key"]), text(&it["value"]).or(Some("true".into())), text(&it["field"]))
            })
            .collect();
        let dbt = self.facet(Self::DBT);
        for (holder, column) in
            items(&dbt["columns"]).map(|column| (column, text(&column["name"]))).chain([(dbt, None)])
        {
            tags.extend(
                items(&holder["tags"])
                    .filter_map(|name| tag(text(name), Some("true".into()), column.clone())),
            );
            let meta = holder["meta"].as_object().into_iter().flatten().filter(|(key, _)| *key != "owner");
            tags.extend(meta.filter_map(|(key, value)| tag(Some(key.clone()), text(value), column.clone())));
        }
        tags.sort_unstable();
        tags.dedup();
        tags
    }

    pub fn owners(&self) -> Vec<String> {
        let reported = items(&self.facet("ownership")["owners"]).map(|owner| &owner["name"]);
        let mut owners: Vec<_> =
            reported.chain(items(&self.facet(Self::DBT)["owners"])).filter_map(text).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    /// In lower case: `table`, `view`, `incremental`, `dashboard` and so on.
    pub fn node_type(&self) -> Option<String> {
        let (dbt, model) = (self.facet(Self::DBT), self.facet("dbt_model"));
        let said = [
            &dbt["materialized"],
            &model["config"]["materialized"],
            &self.facet("datasetType")["datasetType"],
        ];
        let vague = [&dbt["exposure_type"], &dbt["resource_type"], &self.facet("jobType")["jobType"]];
        said.into_iter().chain(vague).find_map(text).map(|name| name.to_lowercase())
    }

    /// Whether it keeps no data of its own.
    pub fn is_view(&self) -> bool {
        let subtype = text(&self.facet("datasetType")["subType"]).unwrap_or_default();
        matches!(self.node_type().as_deref(), Some("view" | "ephemeral"))
            && !subtype.to_lowercase().starts_with("materialized")
    }

    /// Whether dbt builds it anew in each run.
    pub fn is_dbt_table(&self) -> bool {
        let said =
            [&self.facet(Self::DBT)["materialized"], &self.facet("dbt_model")["config"]["materialized"]];
        said.into_iter().find_map(text).is_some_and(|name| name == "table")
    }

    pub fn version(&self) -> Option<String> {
        text(&self.facet("version")["datasetVersion"])
    }

    /// How many rows a run read or wrote.
    pub fn rows(&self) -> Option<u64> {
        Self::OF_A_RUN.into_iter().find_map(|name| self.facet(name)["rowCount"].as_u64())
    }

    pub fn description(&self) -> Option<String> {
        ["documentation", Self::DBT].into_iter().find_map(|name| text(&self.facet(name)["description"]))
    }
}
