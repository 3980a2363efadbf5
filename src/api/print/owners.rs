//! Whom to tell: nodes by their owner.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::Node;
use crate::api::OwnerGroup;

use super::text;

/// A table after an empty line, if there are any.
pub fn write(out: &mut dyn Write, owners: &[OwnerGroup]) -> io::Result<()> {
    if owners.is_empty() {
        return Ok(());
    }
    let row = |it: &OwnerGroup| [it.owner.clone().unwrap_or_else(|| "(none)".into()), text::names(&it.nodes)];
    writeln!(out)?;
    text::table(out, [["owner", "nodes"].map(String::from)].into_iter().chain(owners.iter().map(row)))
}

/// The cell of each node in CSV.
pub fn cells(owners: &[OwnerGroup]) -> impl Fn(&Node) -> String {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for OwnerGroup { owner, nodes, .. } in owners {
        nodes.iter().for_each(|node| by_node.entry(node).or_default().extend(owner));
    }
    move |node| text::join(by_node.get(node).into_iter().flatten())
}
