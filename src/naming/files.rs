//! Files as datasets, under OpenLineage's names.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Likeness;
use super::standard::standard_namespace;
use crate::model::{Kind, Node, NodeRef};

/// `s3://bucket/a/b` is `a/b` in `s3://bucket`.
pub(crate) fn at_url(url: &str) -> Option<Node> {
    let (scheme, rest) = url.split_once("://")?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = Some(path.trim_end_matches('/')).filter(|it| !it.is_empty());
    Some(Node::dataset(format!("{scheme}://{host}"), path.unwrap_or("/")))
}

/// The dataset at a URL or at a path with its scheme. `None` for the name of a table.
pub(crate) fn at_location(location: &str) -> Option<Node> {
    let local =
        ["file", "dbfs"].into_iter().find_map(|it| Some((it, location.strip_prefix(it)?.strip_prefix(':')?)));
    match local {
        Some((scheme, path)) => Some(Node::dataset(scheme, path.strip_prefix("//").unwrap_or(path))),
        None => at_url(location),
    }
}

/// What [`at_location`] takes for a dataset, in one spelling for all.
pub(crate) fn location_of(dataset: NodeRef<'_>) -> String {
    let namespace = standard_namespace(dataset.namespace);
    let path = dataset.name.trim_end_matches('/');
    match namespace.as_str() {
        "file" | "dbfs" => format!("{namespace}:{}", if path.is_empty() { "/" } else { path }),
        _ => format!("{namespace}/{}", path.trim_start_matches('/')).trim_end_matches('/').into(),
    }
}

/// The same for the plainest form of a name, without its partition. That of a part starts with that of its whole.
pub(crate) fn place_of(dataset: NodeRef<'_>) -> String {
    location_of(Likeness::of(dataset).table())
}

/// The location that SQL means by a URL or a path that it reads, which may be a pattern.
pub(crate) fn location_in_sql(text: &str) -> Option<String> {
    static WILDCARD: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\?|\[[^\]/]*\]|\{[^},]*,[^}]*\}").ok());
    written_location(&WILDCARD.as_ref()?.replace_all(without_query(text), "*"))
}

fn without_query(url: &str) -> &str {
    url.split_once('?').filter(|it| it.1.contains('=') || url.starts_with("http")).map_or(url, |it| it.0)
}

/// A path without the segments at its end that stand for any file of a folder. Its last segment is cut after a `*`,
/// and loses the ending that Redshift gives each file of one prefix.
fn without_parts(path: &str) -> &str {
    let mut path = path.trim_end_matches('/');
    while let Some((folder, last)) = path.rsplit_once('/').filter(|it| !it.0.ends_with(":/")) {
        let Some((start, _)) = last.split_once('*') else {
            let number =
                last.find("_part_").and_then(|at| last.get(..at.checked_sub(4)?).zip(last.get(at - 4..at)));
            let prefix =
                number.filter(|it| it.1.bytes().all(|it| it.is_ascii_digit())).map_or(last, |it| it.0);
            return &path[..folder.len() + 1 + prefix.len()];
        };
        if !["", "part", "part-", "part_"].contains(&start) && !start.ends_with('=') {
            return &path[..folder.len() + start.len() + 2];
        }
        path = folder;
    }
    path.find('*').map_or(path, |at| &path[..=at])
}

/// The location that SQL means by a URL or a path that it writes, in which only `*` is no part of a name.
pub(crate) fn written_location(text: &str) -> Option<String> {
    let text = without_query(text).replace("/./", "/");
    let text = without_parts(text.strip_prefix("./").unwrap_or(&text));
    // Snowflake writes Azure's container after the host.
    let azure = text.strip_prefix("azure://").and_then(|it| it.split_once('/')).map(|(host, rest)| {
        let (container, path) = rest.split_once('/').unwrap_or((rest, ""));
        format!("wasbs://{container}@{host}/{path}")
    });
    let dataset =
        at_location(azure.as_deref().unwrap_or(text)).unwrap_or_else(|| Node::dataset("file", text));
    dataset.as_ref().validate().is_ok().then(|| location_of(dataset.as_ref()))
}

/// On Databricks a path with no scheme is in DBFS.
pub(crate) fn on_databricks(path: &str) -> String {
    if path.starts_with('/') { format!("dbfs:{path}") } else { path.into() }
}

/// Whether a place is one that a `pattern` stands for, or lies beneath such a one.
pub(crate) fn fits_pattern(pattern: &str, place: &str) -> bool {
    let [pattern, place] = [pattern, place].map(|it| format!("{it}/"));
    let mut pieces = pattern.split('*');
    let rest = pieces.next().and_then(|start| place.strip_prefix(start));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// The source that claims the edges from shards to wildcards, from files to folders, and between namesakes.
pub(crate) const PARTS: NodeRef<'static> =
    NodeRef { kind: Kind::Source, namespace: "names", name: "parts", column: "" };
