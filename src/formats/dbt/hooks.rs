//! The SQL of hooks, which a manifest has only as templates.

use std::collections::BTreeMap;

use super::code::words;
use super::macros::{Macros, called};
use super::node::{RawNode, one_or_many};

/// A hook with none of these words, in itself or in its macros, moves no data.
const MOVING: [&str; 12] = [
    "call", "clone", "copy", "exec", "export", "insert", "into", "merge", "select", "swap", "unload",
    "update",
];

/// What can be told of a node's hooks.
#[derive(Default)]
pub(super) struct Hooks {
    pub statements: Vec<String>,
    /// How many of them come before the node's own.
    pub before: usize,
    /// The words of those that cannot be rendered and may move data, with those of their macros.
    pub unread: Option<Vec<String>>,
    /// Whether one makes a view of the latest version, in the way that dbt's manual advises.
    pub points_to_latest: bool,
}

impl Hooks {
    /// `on-run-start` and `on-run-end` are nodes of their own. Those of packages keep to their own tables.
    pub fn of(node: &RawNode, nodes: &BTreeMap<&str, &RawNode>, macros: &Macros, project: &str) -> Self {
        let is_own_operation =
            node.resource_type == "operation" && node.package_name.as_deref() == Some(project);
        let templates = node.hooks().filter_map(|it| it["sql"].as_str().or(it.as_str()));
        let mut hooks = Self::default();
        let before = one_or_many(&node.config["pre-hook"]).filter(|it| !it.is_null()).count();
        for (at, template) in templates.chain(is_own_operation.then(|| node.template())).enumerate() {
            if let Some(text) = rendered(template, node, nodes) {
                hooks.statements.push(crate::secrets::sql(&text).into());
                hooks.before += usize::from(at < before);
                continue;
            }
            let named = called(&node.depends_on)
                .filter(|id| id.rsplit('.').next().is_some_and(|it| template.contains(it)));
            let texts = [macros.texts(named), vec![template]].concat();
            let texts = Vec::from_iter(texts.into_iter().map(crate::secrets::sql));
            let mut all = words(texts.iter().map(AsRef::as_ref));
            let has = |word: &str| all.iter().any(|it| it == word);
            // SELECT is a privilege too, and a query alone writes nothing.
            let moves =
                MOVING.iter().any(|&it| has(it) && (it != "select" || has("create") && !has("grant")));
            if has("latest_version") && has("view") {
                hooks.points_to_latest = true;
            } else if moves {
                all.extend(hooks.unread.take().into_iter().flatten());
                hooks.unread = Some(all);
                // What dbt has compiled of it is still true.
                if is_own_operation {
                    hooks.statements.extend(node.compiled().map(|it| crate::secrets::sql(it).into()));
                }
            }
        }
        hooks
    }
}

/// `None` if it has any Jinja but the names of tables, and values within strings.
fn rendered(template: &str, node: &RawNode, nodes: &BTreeMap<&str, &RawNode>) -> Option<String> {
    let mut parts = Some(template).filter(|it| !it.contains("{%") && !it.contains("{#"))?.split("{{");
    let mut text = parts.next()?.to_owned();
    for part in parts {
        let (expression, after) = part.split_once("}}")?;
        let is_in_string = text.matches('\'').count() % 2 == 1;
        text += &relation_named(&expression.replace(char::is_whitespace, ""), node, nodes)
            .or(is_in_string.then(String::new))?;
        text += after;
    }
    Some(text)
}

/// What `this`, a part of it, a `ref` or a `source` is, in a template of a `node`. The `expression` has no spaces.
pub(super) fn relation_named(
    expression: &str,
    node: &RawNode,
    nodes: &BTreeMap<&str, &RawNode>,
) -> Option<String> {
    match expression {
        "this" => return Some(node.relation()),
        "this.database" => return node.database.clone(),
        "this.schema" => return node.schema.clone(),
        "this.name" | "this.table" | "this.identifier" => return node.alias.clone(),
        _ => {}
    }
    let (function, given) = expression.strip_suffix(')')?.split_once('(')?;
    let given = Vec::from_iter(given.split(',').map(|it| it.trim_matches(['\'', '"'])));
    let parents = one_or_many(&node.depends_on["nodes"]).filter_map(|it| nodes.get_key_value(it.as_str()?));
    let mut fitting = parents.filter(|(id, parent)| match function {
        "source" => id.starts_with("source.") && id.ends_with(&format!(".{}", given.join("."))),
        "ref" => {
            !id.starts_with("source.") && Some(&&*parent.name) == given.iter().rfind(|it| !it.contains('='))
        }
        _ => false,
    });
    let (_, parent) = fitting.next()?;
    fitting.next().is_none().then(|| parent.relation())
}
