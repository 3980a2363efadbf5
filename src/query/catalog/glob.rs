//! All nodes, and those whose names fit a pattern with `*`.

use super::{every_name, spellings};
use crate::Result;
use crate::model::Kind;
use crate::naming::glob::fits;
use crate::query::view::{NodeSet, Snapshot, View};

pub(crate) fn all(view: View<'_>) -> Result<NodeSet> {
    let mut pinned = view.graph().pin();
    let ids = [Kind::Dataset, Kind::Job].into_iter().flat_map(|kind| view.graph().ids(kind));
    let listed = ids.map(|id| {
        pinned.renew();
        pinned.resolve(id)
    });
    Ok(&listed.collect::<Result<NodeSet>>()? - &spellings::unlisted(view.snapshot)?)
}

/// The datasets and jobs whose name, the end of whose dotted name, or whose `namespace/name` fits
/// `pattern`. It has at least one `*`, which is any text.
pub(crate) fn glob(snapshot: &Snapshot, pattern: &str) -> Result<NodeSet> {
    let pattern = &*crate::secrets::name(pattern);
    let dotted = format!("*.{pattern}");
    // The only `*` may have been in a secret. The pattern is then the start of a name.
    let pattern = if pattern.contains('*') { pattern.to_owned() } else { format!("{pattern}*") };
    let mut ids = Vec::new();
    every_name::each_name(snapshot, |id, node| {
        let is_chosen = fits(&pattern, node.name)
            || fits(&dotted, node.name)
            || pattern.contains('/') && fits(&pattern, &node.to_string());
        if is_chosen {
            ids.push(id);
        }
    })?;
    let pinned = snapshot.graph.pin();
    ids.into_iter().map(|id| pinned.resolve(id)).collect()
}
