//! The datasets that a text can mean under the naming rules.

use super::every_name;
use crate::model::{Kind, Node, NodeId, set_of};
use crate::naming::ends_with_parts;
use crate::{Result, Snapshot};

/// The datasets that `text` can be, with a namespace in front or in any that the store has.
fn readings(snapshot: &Snapshot, text: &str) -> Result<Vec<Node>> {
    let pinned = snapshot.graph.pin();
    let mut namespaces = std::collections::BTreeSet::new();
    for id in snapshot.graph.ids(Kind::Dataset) {
        namespaces.insert(pinned.name(id)?.namespace);
    }
    let whole = text.match_indices('/').map(|(slash, _)| Node::dataset(&text[..slash], &text[slash + 1..]));
    Ok(whole.chain(namespaces.into_iter().map(|namespace| Node::dataset(namespace, text))).collect())
}

/// The datasets that `text` means by the rules, as a whole name or the end of a dotted one, each with the reading
/// that leads to it.
pub(super) fn matches_by_rules(snapshot: &Snapshot, text: &str) -> Result<Vec<(NodeId, Node)>> {
    let rules = snapshot.naming()?;
    let mut found = Vec::new();
    if rules.is_empty() {
        return Ok(found);
    }
    let readings = readings(snapshot, text)?.into_iter();
    let spelled = Vec::from_iter(readings.map(|it| (rules.spelled(it.as_ref()), it)));
    for (canonical, reading) in &spelled {
        found.extend(snapshot.id(canonical)?.map(|id| (id, reading.clone())));
    }
    let last_word = |name: &str| {
        name.rsplit(|it: char| !it.is_alphanumeric()).find(|it| !it.is_empty()).map(str::to_lowercase)
    };
    let wanted = set_of(spelled.iter().map(|it| last_word(it.0.name())));
    if found.is_empty() {
        every_name::each_name(snapshot, |id, node| {
            if node.kind == Kind::Dataset && wanted.contains(&last_word(node.name)) {
                let canonical = rules.canonical(node);
                let node = canonical.as_ref().map_or(node, Node::as_ref);
                let fits = |it: &&(Node, Node)| {
                    node.namespace == it.0.namespace() && ends_with_parts(node.name, it.0.name())
                };
                found.extend(spelled.iter().find(fits).map(|it| (id, it.1.clone())));
            }
        })?;
    }
    Ok(found)
}
