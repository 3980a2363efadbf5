//! Whom to tell: nodes by their owner.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::Node;
use crate::api::Owned;

use super::text;

/// A table after an empty line, if there are any.
pub fn write(out: &mut dyn Write, owners: &[Owned]) -> io::Result<()> {
    if owners.is_empty() {
        return Ok(());
    }
    let row = |it: &Owned| [it.owner.clone().unwrap_or_else(|| "(none)".into()), text::names(&it.nodes)];
    writeln!(out)?;
    text::table(out, [["owner", "nodes"].map(String::from)].into_iter().chain(owners.iter().map(row)))
}

/// The cell of each node in CSV.
pub fn cells(owners: &[Owned]) -> impl Fn(&Node) -> String {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for Owned { owner, nodes, .. } in owners {
        nodes.iter().for_each(|node| by_node.entry(node).or_default().extend(owner));
    }
    move |node| text::join(by_node.get(node).into_iter().flatten())
}
