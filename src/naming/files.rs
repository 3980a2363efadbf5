//! Files as datasets, under OpenLineage's names.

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

/// The location that SQL means by a URL or a path. A pattern for any file of a folder is that folder, and another
/// pattern is cut after its first wildcard.
pub(crate) fn location_in_sql(text: &str) -> Option<String> {
    let text = match text.split_once('?') {
        Some((url, query)) if query.contains('=') => url,
        _ => text,
    };
    let wildcard = text.find(['*', '?', '[', '{']).filter(|&at| !text[..at].ends_with('$'));
    let text = match wildcard.map(|at| &text[..at]) {
        None => text.into(),
        Some(start) => match start.rsplit_once('/') {
            Some((folder, last)) if last.is_empty() || last.starts_with("part") || last.ends_with('=') => {
                folder.into()
            }
            _ => format!("{start}*"),
        },
    };
    // Snowflake writes Azure's container after the host.
    let azure = text.strip_prefix("azure://").and_then(|it| it.split_once('/')).map(|(host, rest)| {
        let (container, path) = rest.split_once('/').unwrap_or((rest, ""));
        format!("wasbs://{container}@{host}/{path}")
    });
    let dataset =
        at_location(azure.as_ref().unwrap_or(&text)).unwrap_or_else(|| Node::dataset("file", &text));
    dataset.as_ref().validate().is_ok().then(|| location_of(dataset.as_ref()))
}

/// The source that claims the edges from shards to wildcards, from files to folders, and between namesakes.
pub(crate) const PARTS: NodeRef<'static> =
    NodeRef { kind: Kind::Source, namespace: "names", name: "parts", column: "" };
