//! One node of a manifest.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::facets::Profile;
use crate::formats::entries::Entries;

/// What only describes a node is left loose, as its form varies between versions.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RawNode {
    pub resource_type: String,
    pub name: String,
    pub path: Option<String>,
    pub package_name: Option<String>,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub alias: Option<String>,
    pub identifier: Option<String>,
    /// What `{{ this }}` compiles to.
    pub relation_name: Option<String>,
    pub depends_on: Value,
    pub config: Value,
    pub tags: Value,
    pub meta: Value,
    pub source_meta: Value,
    pub owner: Value,
    pub group: Value,
    pub description: Value,
    pub r#type: Value,
    pub fqn: Value,
    pub original_file_path: Value,
    pub version: Value,
    pub latest_version: Value,
    pub checksum: Value,
    pub unrendered_config: Value,
    pub language: Option<String>,
    pub compiled_code: Option<String>,
    /// Its name before v7.
    pub compiled_sql: Option<String>,
    pub raw_code: Option<String>,
    /// Its name before v7.
    pub raw_sql: Option<String>,
    pub constraints: Value,
    pub test_metadata: Value,
    pub column_name: Option<String>,
    pub attached_node: Option<String>,
    /// Set by a command that has built it.
    pub build_path: Option<String>,
    pub columns: Option<Entries<IgnoredAny, Value>>,
}

impl RawNode {
    pub fn dataset_name(&self, unique_id: &str) -> Option<String> {
        let table = [&self.identifier, &self.alias].into_iter().flatten().find(|name| !name.is_empty());
        match self.resource_type.as_str() {
            "model" | "seed" | "snapshot" | "source" => Some(self.qualified(table.unwrap_or(&self.name))),
            "test" if self.stores_failures() => Some(self.qualified(table.unwrap_or(&self.name))),
            other if Profile::DBT_WITHOUT_TABLE.contains(&other) => Some(unique_id.into()),
            _ => None,
        }
    }

    pub fn stores_failures(&self) -> bool {
        self.resource_type == "test" && self.relation_name.is_some() && self.config["store_failures"] != false
    }

    /// A test keeps its failures in a table, unless it says otherwise.
    pub fn materialization(&self) -> Option<&str> {
        let of_test =
            self.stores_failures().then(|| self.config["store_failures_as"].as_str().unwrap_or("table"));
        of_test.or(self.config["materialized"].as_str())
    }

    /// What SQL calls its table.
    pub fn relation(&self) -> String {
        self.relation_name.clone().or_else(|| self.dataset_name("")).unwrap_or_default()
    }

    /// dbt writes a public model of another project as a view with no file.
    pub fn is_stub(&self) -> bool {
        self.resource_type == "model" && self.path.as_deref() == Some("")
    }

    pub fn template(&self) -> &str {
        self.raw_code.as_deref().or(self.raw_sql.as_deref()).unwrap_or_default()
    }

    /// Settings that have SQL in strings are cut out, as a secret cannot be told there.
    pub fn template_without_hooks(&self) -> String {
        let mut kept = String::new();
        let mut block = String::new();
        let mut depth = 0_usize;
        for piece in self.template().split_inclusive("}}") {
            let start = if depth == 0 { piece.find("{{").unwrap_or(piece.len()) } else { 0 };
            kept += &piece[..start];
            block += &piece[start..];
            depth = (depth + piece.matches("{{").count()).saturating_sub(1);
            if depth == 0 {
                let has_sql = ["hook", "sql_header"].iter().any(|it| block.contains(it));
                kept += if has_sql { "{{ … }}" } else { &block };
                block.clear();
            }
        }
        kept
    }

    pub fn compiled(&self) -> Option<&str> {
        self.compiled_code.as_deref().or(self.compiled_sql.as_deref())
    }

    pub fn hooks(&self) -> impl Iterator<Item = &Value> {
        ["pre-hook", "post-hook"].into_iter().flat_map(|key| one_or_many(&self.config[key]))
    }

    /// Whether a table model selects from its own table. The template counts too, as a branch may be left out of the
    /// compiled code until the table exists. `is_incremental()` is never true of such a model.
    fn reads_itself(&self) -> bool {
        let reads = |code: &str| {
            let code = code.to_lowercase().replace(|it: char| it.is_whitespace() || it == '-', "");
            code.matches("from{{this}}").count() + code.matches("join{{this}}").count()
        };
        let template = self.template();
        let hooks = self.hooks().filter_map(|it| it["sql"].as_str()).filter(|it| template.contains(it));
        let in_template = !template.contains("is_incremental") && reads(template) > hooks.map(reads).sum();

        let compiled = self.compiled().unwrap_or_default();
        let mut words = compiled.split(|it: char| it.is_whitespace() || "(),;".contains(it));
        in_template || words.any(|it| Some(it) == self.relation_name.as_deref())
    }

    /// Those of its settings that a selector can ask about. Hooks and grants may hold secrets.
    fn settings(&self) -> Map<String, Value> {
        let is_plain = |it: &Value| {
            one_or_many(it).next().is_some() && one_or_many(it).all(|it| !(it.is_null() || it.is_object()))
        };
        let all = self.config.as_object().into_iter().flatten();
        let kept = all.filter(|(key, value)| {
            is_plain(value) && !key.contains("hook") && !key.contains("header") && *key != "enabled"
        });
        kept.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Before Jinja is rendered, these are the same for every target.
    fn place_as_written(&self) -> Map<String, Value> {
        let set =
            ["database", "schema", "alias"].map(|key| (key.to_owned(), self.unrendered_config[key].clone()));
        set.into_iter().filter(|it| !it.1.is_null()).collect()
    }

    /// What selects it.
    fn identity(&self, unique_id: &str) -> Value {
        let mut place = json!({"unique_id": unique_id, "fqn": self.fqn, "path": self.original_file_path});
        if !self.version.is_null() {
            (place["version"], place["latest_version"]) = (self.version.clone(), self.latest_version.clone());
        }
        place
    }

    pub fn qualified(&self, table: &str) -> String {
        let parts = [self.database.as_deref(), self.schema.as_deref(), Some(table)];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }
}

/// The items of a list, or the value alone.
pub(super) fn one_or_many(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

fn strings<'a>(values: impl IntoIterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    values
        .into_iter()
        .flat_map(one_or_many)
        .filter_map(Value::as_str)
        .filter(|text| !text.is_empty())
        .collect()
}

fn merged<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Map<String, Value> {
    objects.into_iter().filter_map(Value::as_object).flat_map(Map::clone).collect()
}

/// The `dbt` facet of a table. A seed and a source may be the same table, so there can be several
/// nodes; the one that builds it comes first.
pub(super) fn describe(
    nodes: &[(&str, &RawNode)],
    checksum: &str,
    groups: Option<&BTreeMap<String, Value>>,
) -> Value {
    let ((unique_id, first), all) = (nodes[0], || nodes.iter().map(|(_, node)| *node));
    let meta = merged(all().rev().flat_map(|node| [&node.source_meta, &node.config["meta"], &node.meta]));
    let of_group = |node: &RawNode| {
        let name = [&node.group, &node.config["group"]].into_iter().find(|name| name.is_string())?;
        groups?.values().find(|group| group["name"] == *name).map(|group| &group["owner"])
    };
    let owners = all().map(|node| &node.owner).chain(all().filter_map(of_group)).chain(meta.get("owner"));
    let owners = owners.flat_map(one_or_many).map(|owner| match owner {
        Value::Object(_) if owner["name"].is_string() => &owner["name"],
        Value::Object(_) => &owner["email"],
        _ => owner,
    });
    let mut seen = BTreeSet::new();
    let columns = all()
        .flat_map(|node| &node.columns)
        .flat_map(|columns| &columns.0)
        .map(|(_, column)| column)
        .filter(|it| seen.insert(it["name"].as_str()));
    let column = |it: &Value| {
        json!({
            "name": it["name"],
            "type": it["data_type"],
            "description": it["description"],
            "tags": strings([&it["tags"], &it["config"]["tags"]]),
            "meta": merged([&it["config"]["meta"], &it["meta"]]),
        })
    };
    let mut facet = json!({
        "unique_id": unique_id,
        "resource_type": first.resource_type,
        "materialized": first.materialization(),
        "exposure_type": (first.resource_type == "exposure").then_some(&first.r#type),
        "description": first.description,
        "tags": strings(all().flat_map(|node| [&node.tags, &node.config["tags"]])),
        "owners": strings(owners),
        "columns": columns.map(column).collect::<Vec<_>>(),
        "meta": meta,
        "checksum": checksum,
        "place": first.place_as_written(),
        "config": first.settings(),
        "nodes": Vec::from_iter(nodes.iter().map(|(id, node)| node.identity(id))),
    });
    // Such a model is not rebuilt even by a full refresh.
    if first.config["full_refresh"] == false {
        facet["full_refresh"] = false.into();
    }
    if first.config["materialized"] == "table" && first.reads_itself() {
        facet["reads_itself"] = true.into();
    }
    facet
}
