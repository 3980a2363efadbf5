//! What dbt builds, and its manifest has no node or no code for.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::hooks::relation_named;
use super::node::{RawNode, one_or_many};
use crate::model::set_of;

/// The view of a model's latest version, with an id of its own. `by_hook` says that a hook makes it.
pub(super) fn pointer(id: &str, model: &RawNode, by_hook: bool) -> Option<(String, RawNode)> {
    let setting = &model.config["latest_version_pointer"];
    let text = |it: &Value| it.to_string().replace('"', "");
    let is_latest = !model.version.is_null() && text(&model.version) == text(&model.latest_version);
    let alias = setting["alias"].as_str().unwrap_or(&model.name);
    let view = || RawNode {
        resource_type: "model".into(),
        name: model.name.clone(),
        package_name: model.package_name.clone(),
        database: model.database.clone(),
        schema: model.schema.clone(),
        alias: Some(alias.into()),
        fqn: model.fqn.clone(),
        meta: model.meta.clone(),
        group: model.group.clone(),
        config: json!({ "materialized": "view" }),
        depends_on: json!({ "nodes": [id] }),
        checksum: json!({ "checksum": id }),
        compiled_code: Some(format!("select * from {}", model.relation())),
        ..RawNode::default()
    };
    let is_wanted =
        is_latest && (by_hook || setting["enabled"] == true) && model.alias.as_deref() != Some(alias);
    is_wanted.then(|| (format!("{}.latest", id.rsplit_once(".v").map_or(id, |it| it.0)), view()))
}

/// A snapshot's query with the columns that dbt adds. It also gives their names.
pub(super) fn stamped(snapshot: &RawNode, query: &str) -> (String, Vec<String>) {
    let config = &snapshot.config;
    let listed = |key: &str| Vec::from_iter(one_or_many(&config[key]).filter_map(Value::as_str)).join(", ");
    let watches_all = config["strategy"] == "check" && listed("check_cols") == "all";
    let mut time = config["updated_at"].as_str().unwrap_or("current_timestamp").to_owned();
    if config["strategy"] == "check" && !watches_all && !listed("check_cols").is_empty() {
        time = format!("case when hash({}) is not null then {time} end", listed("check_cols"));
    }
    let keys = Some(listed("unique_key")).filter(|it| !it.is_empty()).unwrap_or("null".into());
    let mut added = vec![("dbt_scd_id", format!("md5(concat({keys}, {time}))"))];
    added.extend(["dbt_updated_at", "dbt_valid_from", "dbt_valid_to"].map(|it| (it, time.clone())));
    added.extend((config["hard_deletes"] == "new_record").then(|| ("dbt_is_deleted", "'False'".into())));
    let name = |usual: &str| config["snapshot_meta_column_names"][usual].as_str().unwrap_or(usual).to_owned();
    let items = Vec::from_iter(added.iter().map(|(usual, value)| format!("{value} as {}", name(usual))));
    let query =
        format!("select *, {} from ({}\n) sbq", items.join(", "), query.trim_end().trim_end_matches(';'));
    (query, added.iter().map(|it| name(it.0)).collect())
}

/// A test whose SQL names each column that the fixtures of a `unit` test do.
pub(super) fn of_fixtures(
    id: &str,
    unit: &Value,
    nodes: &BTreeMap<&str, &RawNode>,
) -> Option<(String, RawNode)> {
    if unit["config"]["enabled"] == false {
        return None;
    }
    let model = nodes.get(unit["depends_on"]["nodes"][0].as_str()?)?;
    let query = |fixture: &Value| {
        let table = relation_named(
            &fixture["input"].as_str().unwrap_or("this").replace(char::is_whitespace, ""),
            model,
            nodes,
        )?;
        let names =
            set_of(one_or_many(&fixture["rows"]).filter_map(Value::as_object).flat_map(|it| it.keys()));
        let plain = Vec::from_iter(names.into_iter().filter(|it| is_plain(it)).map(|it| format!("it.{it}")));
        plain.first().map(|_| format!("select {} from {table} it", plain.join(", ")))
    };
    let text =
        Vec::from_iter(one_or_many(&unit["given"]).chain([&unit["expect"]]).filter_map(query)).join(";\n");
    let parents = one_or_many(&model.depends_on["nodes"]).chain([&unit["depends_on"]["nodes"][0]]);
    Some(test(id, text, json!(Vec::from_iter(parents))))
}

/// A test whose SQL has the checks and the keys that a model's contract puts on its table.
pub(super) fn of_constraints(id: &str, model: &RawNode) -> Option<(String, RawNode)> {
    if model.config["contract"]["enforced"] != true {
        return None;
    }
    let of_columns = model.columns.iter().flat_map(|it| &it.0).map(|(_, column)| &column["constraints"]);
    let mut items = Vec::new();
    for constraint in of_columns.chain([&model.constraints]).flat_map(one_or_many) {
        items.extend(one_or_many(&constraint["columns"]).filter_map(Value::as_str));
        if constraint["type"] == "check" {
            items.extend(constraint["expression"].as_str());
        }
    }
    let text = format!("select ({}) from {}", items.join("), ("), model.relation());
    (!items.is_empty()).then(|| test(&format!("constraints.{id}"), text, json!([id])))
}

/// Its id changes with its text.
fn test(id: &str, text: String, parents: Value) -> (String, RawNode) {
    let id = format!("{id}.{:08x}", XxHash3_64::oneshot(text.as_bytes()) >> 32);
    let depends_on = json!({ "nodes": parents });
    (
        id,
        RawNode { resource_type: "test".into(), compiled_code: Some(text), depends_on, ..RawNode::default() },
    )
}

/// Whether a setting is a column's name, and no expression.
pub(super) fn is_plain(name: &str) -> bool {
    name.chars().all(|it| it.is_alphanumeric() || it == '_')
}
