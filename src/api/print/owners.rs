//! Whom to tell: nodes by their owner.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::text;
use crate::Node;
use crate::api::OwnerGroup;

/// A table after an empty line, if there are any.
pub fn write(out: &mut dyn Write, owners: &[OwnerGroup]) -> io::Result<()> {
    let row = |it: &OwnerGroup| [it.owner.clone().unwrap_or_else(|| "(none)".into()), text::names(&it.nodes)];
    text::headed(out, ["owner", "nodes"], owners.iter().map(row))
}

/// The cell of each node in CSV.
pub fn cells(owners: &[OwnerGroup]) -> impl Fn(&Node) -> String {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for OwnerGroup { owner, nodes, .. } in owners {
        nodes.iter().for_each(|node| by_node.entry(node).or_default().extend(owner));
    }
    move |node| text::join(by_node.get(node).into_iter().flatten())
}
