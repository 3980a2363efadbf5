//! dbt's `catalog.json`: the columns that the warehouse had when `dbt docs generate` asked.

use std::collections::HashMap;

use serde::Deserialize;

use crate::model::Order;

#[derive(Default, Deserialize)]
#[serde(expecting = "a dbt catalog, which is an object")]
pub(crate) struct Catalog {
    nodes: HashMap<String, Relation>,
    #[serde(default)]
    sources: HashMap<String, Relation>,
}

#[derive(Deserialize)]
struct Relation {
    columns: HashMap<String, Column>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    data_type: Option<String>,
    index: Option<i64>,
}

impl Catalog {
    /// In order. BigQuery lists the fields of a struct as columns too, and those are left out.
    pub(super) fn columns(&self, unique_id: &str) -> Vec<(String, Option<String>)> {
        let Some(relation) = self.nodes.get(unique_id).or_else(|| self.sources.get(unique_id)) else {
            return Vec::new();
        };
        let is_field = |it: &Column| {
            it.name.split_once('.').is_some_and(|(outer, _)| relation.columns.contains_key(outer))
        };
        let mut columns = Vec::from_iter(relation.columns.values().filter(|it| !is_field(it)));
        columns.order_by_key(|it| (it.index, &it.name));
        columns.into_iter().map(|it| (it.name.clone(), it.data_type.clone())).collect()
    }
}
