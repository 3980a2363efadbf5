//! dbt's own names for a table, and its methods of selection.

use serde_json::Value;

use super::facets::FacetReader;
use crate::model::{Kind, NodeId};
use crate::naming::glob::fits;
use crate::query::view::{NodeSet, View};
use crate::{Error, Result};

/// The kinds of node that are selected as `kind:name`.
const KINDS: [&str; 5] = ["source", "exposure", "metric", "semantic_model", "saved_query"];
const METHODS: [&str; 8] = ["fqn", "path", "file", "package", "resource_type", "version", "group", "access"];

/// One node, with the `dbt` facet of its table.
struct DbtNode<'a> {
    table: &'a Value,
    own: &'a Value,
}

/// Whether `method:` is one of dbt's that the manifests can answer.
pub(crate) fn is_dbt_method(method: &str) -> bool {
    KINDS.contains(&method) || METHODS.contains(&method) || method.starts_with("config.")
}

/// A pattern that matches `name`. dbt has no quoting, but a class of one character is neither a wildcard nor an operator.
fn literal(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        match character {
            '*' | '?' | '[' | ']' | '+' | '@' | ':' => pattern.extend(['[', character, ']']),
            // A list is split at these even within a class, so the class names the printable ASCII that they are not.
            ',' => pattern.push_str("[!!-+--~]"),
            _ if character.is_whitespace() || character.is_control() => pattern.push_str("[!!-~]"),
            _ => pattern.push(character),
        }
    }
    pattern
}

/// The datasets whose dbt nodes fit `method:value`, at the end of the view.
pub(crate) fn dbt_select(view: View<'_>, method: &str, value: &str) -> Result<NodeSet> {
    if method == "version" && !["latest", "prerelease", "old", "none"].contains(&value) {
        return Err(Error::invalid(format!(
            "version:{value} selects nothing; write latest, prerelease, old or none"
        )));
    }
    let mut reader = FacetReader::new(view.snapshot);
    let mut found = Vec::new();
    for id in view.all()?.iter().filter(|it| it.kind() == Kind::Dataset) {
        let facets = dbt_facets(view, &mut reader, id)?;
        found.extend(facets.iter().flat_map(DbtNode::all).any(|it| it.fits(method, value)).then_some(id));
    }
    Ok(found.into_iter().collect())
}

/// What selects exactly the node that builds a dataset in `dbt build -s`, or else its source.
pub(crate) fn dbt_selectors(
    view: View<'_>,
    nodes: impl Iterator<Item = NodeId>,
) -> Result<Vec<Option<String>>> {
    let mut reader = FacetReader::new(view.snapshot);
    let selector = |id| {
        Ok(dbt_facets(view, &mut reader, id)?.iter().flat_map(DbtNode::all).next().map(|it| it.selector()))
    };
    nodes.map(selector).collect()
}

fn dbt_facets(view: View<'_>, reader: &mut FacetReader<'_>, id: NodeId) -> Result<Vec<Value>> {
    let projects = reader.in_projects(id, view.last_instant())?.into_iter().filter(|it| it.is_current);
    Ok(projects.filter_map(|it| serde_json::from_str(it.facet.json()).ok()).collect())
}

impl<'a> DbtNode<'a> {
    /// A facet that an earlier release stored lists no nodes, and has only the `unique_id` of one.
    fn all(table: &'a Value) -> impl Iterator<Item = Self> {
        let nodes = table["nodes"].as_array().map_or(std::slice::from_ref(table), Vec::as_slice);
        nodes.iter().map(move |own| Self { table, own })
    }

    /// Its kind, its package, and the rest of its `unique_id`.
    fn id(&self) -> [&str; 3] {
        let mut parts = self.own["unique_id"].as_str().unwrap_or_default().splitn(3, '.');
        [(); 3].map(|()| parts.next().unwrap_or_default())
    }

    fn fqn(&self) -> Vec<&str> {
        self.own["fqn"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    fn selector(&self) -> String {
        let [kind, package, name] = self.id();
        if KINDS.contains(&kind) {
            // dbt splits these at every dot, and takes only so many parts.
            let parts = name.splitn(if kind == "source" { 2 } else { 1 }, '.');
            let parts = Vec::from_iter(parts.map(|part| literal(part).replace('.', "?")));
            return format!("{kind}:{}.{}", literal(package), parts.join("."));
        }
        let fqn = self.fqn();
        let value = if fqn.is_empty() { literal(name) } else { literal(&fqn.join(".")) };
        let lower = value.to_lowercase();
        let looks_like_file =
            value.contains(['/', '\\']) || [".sql", ".py", ".csv"].iter().any(|end| lower.ends_with(end));
        if looks_like_file { format!("fqn:{value}") } else { value }
    }

    fn fits(&self, method: &str, value: &str) -> bool {
        let like = |text: &str| text == value || value.contains('*') && fits(value, text);
        let [kind, package, name] = self.id();
        let path = self.own["path"].as_str().unwrap_or_default().replace('\\', "/");
        match method {
            "package" => like(package),
            "resource_type" => kind == value,
            "path" => {
                let folder = value.trim_start_matches("./").trim_end_matches('/');
                !path.is_empty() && (like(&path) || path == folder || fits(&format!("{folder}/*"), &path))
            }
            "file" => path
                .rsplit('/')
                .next()
                .is_some_and(|file| like(file) || file.rsplit_once('.').is_some_and(|it| like(it.0))),
            "version" => kind == "model" && self.version() == value,
            "fqn" => !KINDS.contains(&kind) && self.fits_fqn(name, value, &like),
            // `source:shop` is every table of that source.
            _ if KINDS.contains(&method) => {
                let source = name.split('.').next().unwrap_or(name);
                kind == method && (like(name) || like(source) || like(&format!("{package}.{name}")))
            }
            _ => {
                let key = method.strip_prefix("config.").unwrap_or(method);
                let top = if key.starts_with("meta.") || key == "tags" {
                    self.table
                } else {
                    &self.table["config"]
                };
                let setting = key.split('.').fold(top, |it, part| &it[part]);
                let setting =
                    if setting.is_null() && key == "materialized" { &self.table[key] } else { setting };
                let mut values =
                    setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice).iter();
                kind == self.table["resource_type"]
                    && values.any(|it| {
                        it.as_str()
                            .map_or_else(|| !it.is_null() && it.to_string().eq_ignore_ascii_case(value), like)
                    })
            }
        }
    }

    /// By the name, with or without a version, or by the folders from the package or from within it.
    fn fits_fqn(&self, name: &str, value: &str, like: &dyn Fn(&str) -> bool) -> bool {
        let fqn = self.fqn();
        let is_under =
            |parts: &[&str]| like(&parts.join(".")) || parts.join(".").starts_with(&format!("{value}."));
        let unversioned = if self.own["version"].is_null() { None } else { name.rsplit_once(".v") };
        like(name)
            || unversioned.is_some_and(|(name, version)| like(name) || like(&format!("{name}_v{version}")))
            || !fqn.is_empty() && (is_under(&fqn) || is_under(&fqn[1..]))
    }

    fn version(&self) -> &'static str {
        let [own, latest] = ["version", "latest_version"].map(|key| {
            let text = self.own[key].as_str().map_or_else(|| self.own[key].to_string(), String::from);
            (text.parse::<f64>().ok(), text)
        });
        match own.partial_cmp(&latest) {
            _ if self.own["version"].is_null() => "none",
            Some(std::cmp::Ordering::Less) => "old",
            Some(std::cmp::Ordering::Greater) => "prerelease",
            _ => "latest",
        }
    }
}
