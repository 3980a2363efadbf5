//! The parts of a node that name columns.

use serde_json::Value;

use super::hooks::Hooks;
use super::implied::{is_plain, stamped};
use super::macros::{Macros, called};
use super::node::RawNode;
use crate::facets::{BlindSpots, SqlText};
use crate::model::{Code, OnSchemaChange, order_as_set};

/// Settings that name a model's own columns.
const KEYS: [&str; 9] = [
    "unique_key",
    "check_cols",
    "updated_at",
    "partition_by",
    "cluster_by",
    "event_time",
    "incremental_predicates",
    "merge_update_columns",
    "indexes",
];

pub(super) fn code_of(
    node: &RawNode,
    listed: Vec<(String, Option<String>)>,
    hooks: Hooks,
    macros: &Macros,
) -> Code {
    let has_code = matches!(node.resource_type.as_str(), "model" | "snapshot") && !node.is_stub()
        || node.stores_failures();
    let is_sql = has_code && node.language.as_deref().is_none_or(|it| it == "sql");
    let compiled = node.compiled().filter(|it| is_sql && !it.trim().is_empty());
    let raw = node.template();
    let is_inlined = compiled.is_some() && node.config["materialized"] == "ephemeral";
    let keys = match (node.resource_type.as_str(), node.test_metadata["kwargs"].as_object()) {
        ("test", Some(arguments)) => {
            let named =
                arguments.iter().filter(|(key, _)| !["model", "to", "values"].contains(&key.as_str()));
            named.flat_map(|(_, it)| texts(it)).collect()
        }
        ("test", None) => vec![raw],
        _ => KEYS.iter().flat_map(|key| texts(&node.config[key])).collect(),
    };
    let documented = node.columns.iter().flat_map(|it| &it.0).filter_map(|(_, it)| it["name"].as_str());
    let (compiled, stamps) = match compiled {
        Some(query) if node.resource_type == "snapshot" => Some(stamped(node, query)),
        other => other.map(|it| (it.into(), Vec::new())),
    }
    .unzip();
    let typed = |it: &Value| Some((it["name"].as_str()?.into(), it["data_type"].as_str().map(String::from)));
    let contract = node.columns.iter().flat_map(|it| &it.0).filter_map(|(_, it)| typed(it));
    let macro_texts = if is_sql { macros.texts(called(&node.depends_on)) } else { Vec::new() };
    let lists_columns = [raw].into_iter().chain(macro_texts).any(|it| it.contains("get_columns_in_relation"));
    let test = if node.resource_type == "test" && !is_sql { node.compiled() } else { None };
    let inlined_as = if is_inlined {
        node.alias.iter().chain([&node.name]).map(|it| format!("{}{it}", SqlText::INLINED)).collect()
    } else {
        Vec::new()
    };
    Code {
        is_sql,
        compiled: compiled.map(|text| crate::secrets::sql(&text).into()),
        stamps: stamps.unwrap_or_default(),
        stored: Vec::new(),
        contract: (node.config["contract"]["enforced"] == true).then(|| contract.collect()),
        on_schema_change: on_schema_change(node),
        words_beside_star: lists_columns.then(|| words([&*without_lists(raw)])),
        test: test.map(|it| crate::secrets::sql(it).into()),
        hooks: hooks.statements,
        pre_hooks: hooks.before,
        watches_all: node.config["strategy"] == "check" && node.config["check_cols"] == "all",
        unique_key: texts(&node.config["unique_key"])
            .into_iter()
            .filter(|it| is_plain(it) && node.materialization() == Some("incremental"))
            .map(String::from)
            .collect(),
        words_in_unread_hooks: hooks.unread,
        inlined_as,
        has_variables: raw.contains("var(")
            && !["is_incremental", "target.", "env_var("].iter().any(|it| raw.contains(it)),
        words_in_branches: if is_sql { words_in_branches(node, macros) } else { Vec::new() },
        words_in_hooks: words(node.hooks().flat_map(texts)),
        words_in_keys: words(keys),
        documented: documented.map(String::from).collect(),
        listed,
    }
}

fn on_schema_change(node: &RawNode) -> Option<OnSchemaChange> {
    match (node.materialization()?, node.config["on_schema_change"].as_str()) {
        ("snapshot", _) => Some(OnSchemaChange::AppendNewColumns),
        _ if node.config["full_refresh"] == true => None,
        // A seed's table is emptied and filled.
        ("seed", _) | ("incremental", Some("fail")) => Some(OnSchemaChange::Fail),
        ("incremental", Some("append_new_columns")) => Some(OnSchemaChange::AppendNewColumns),
        ("incremental", Some("sync_all_columns")) => Some(OnSchemaChange::SyncAllColumns),
        ("incremental", _) => Some(OnSchemaChange::Ignore),
        _ => None,
    }
}

/// A template without the names that it tells a star to leave out.
fn without_lists(template: &str) -> String {
    let mut parts = template.split("except=[");
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.map(|it| it.split_once(']').map_or(it, |it| it.1))).collect()
}

/// The texts in a setting, at any depth.
fn texts(setting: &Value) -> Vec<&str> {
    match setting {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(entries) => entries.values().flat_map(texts).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// Those of a model's branches and of the project's macros that they call, and of the branches of any such macro that
/// asks what kind of build it is. A package's macros know no columns of the project.
fn words_in_branches(node: &RawNode, macros: &Macros) -> Vec<String> {
    let mut texts = branches(node.template());
    let package = format!("macro.{}.", node.package_name.as_deref().unwrap_or_default());
    // dbt lists only the macros that were called in compiling.
    let named = texts.iter().flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let named = Vec::from_iter(named.map(|word| format!("{package}{word}")));
    texts.extend(macros.texts(named.iter().map(String::as_str)));
    let own = macros.texts(called(&node.depends_on).filter(|it| it.starts_with(&package)));
    texts.extend(
        own.into_iter()
            .filter(|it| it.contains("is_incremental") || it.contains("target.name"))
            .flat_map(branches),
    );
    words(texts)
}

/// What lies between the tags of each `{% if %}`. A compiler for another target may take another branch.
fn branches(template: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let mut parts = Vec::new();
    for (tag, text) in template.split("{%").skip(1).filter_map(|it| it.split_once("%}")) {
        match tag.split(|it: char| !it.is_alphabetic()).find(|it| !it.is_empty()) {
            Some("if") => depth += 1,
            Some("endif") => depth = depth.saturating_sub(1),
            _ => {}
        }
        parts.extend((depth > 0).then_some(text));
    }
    parts
}

pub(super) fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let lines = texts.into_iter().flat_map(str::lines).filter_map(|it| it.split("--").next());
    let mut words = Vec::from_iter(lines.flat_map(BlindSpots::words_of));
    order_as_set(&mut words);
    words
}
