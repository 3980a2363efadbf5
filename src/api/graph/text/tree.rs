//! A subgraph as an indented tree.

use std::collections::VecDeque;
use std::io::{self, Write};

use crate::api::print::text;
use crate::formats::printable;
use crate::query::Subgraph;
use crate::{Direction, Kind, Node};

/// Deeper lines are numbered instead of indented further, so a long chain stays readable.
const MAX_INDENT: usize = 24;

/// Shows each node once, under the parent nearest to the roots. What they do not reach gets roots
/// of its own.
pub fn write(out: &mut dyn Write, graph: &Subgraph, roots: &[Node], direction: Direction) -> io::Result<()> {
    let nodes = graph.nodes();
    let mut roots: Vec<_> = roots.iter().filter_map(|root| nodes.binary_search(root).ok()).collect();
    let children = spanning_tree(graph, &mut roots, direction);
    let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, 0, true)).collect();
    // For each ancestor below the root: whether it is the last of its siblings.
    let mut lasts = Vec::new();
    while let Some((at, level, last)) = pending.pop() {
        if level > 0 {
            lasts.truncate(level - 1);
            for &last in lasts.iter().take(MAX_INDENT) {
                out.write_all(if last { "    " } else { "│   " }.as_bytes())?;
            }
            out.write_all(if last { "└── " } else { "├── " }.as_bytes())?;
            lasts.push(last);
        }
        if level > MAX_INDENT {
            write!(out, "[{level}] ")?;
        }
        let node = &nodes[at];
        let has_namesake = |other: Option<&Node>| {
            other.is_some_and(|it| it.name() == node.name() && it.namespace() != node.namespace())
        };
        let ambiguous = has_namesake(nodes.get(at.wrapping_sub(1))) || has_namesake(nodes.get(at + 1));
        let name = if ambiguous { printable(&node.to_string()).into() } else { text::name(node) };
        writeln!(out, "{name}{}", if node.kind() == Kind::Job { " (job)" } else { "" })?;
        pending.extend(
            children[at].iter().rev().enumerate().map(|(back, &child)| (child, level + 1, back == 0)),
        );
    }
    Ok(())
}

fn spanning_tree(graph: &Subgraph, roots: &mut Vec<usize>, direction: Direction) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); graph.nodes().len()];
    for &(source, target) in graph.edges() {
        let (parent, child) = direction.orient(source, target);
        children[parent].push(child);
    }
    let mut placed = vec![false; children.len()];
    roots.iter().for_each(|&root| placed[root] = true);
    let mut queue: VecDeque<_> = roots.iter().copied().collect();
    let mut others = graph.order().into_iter().flatten();
    loop {
        while let Some(parent) = queue.pop_front() {
            children[parent].retain(|&child| !std::mem::replace(&mut placed[child], true));
            queue.extend(&children[parent]);
        }
        let Some(root) = others.find(|&node| !placed[node]) else { break };
        placed[root] = true;
        roots.push(root);
        queue.push_back(root);
    }
    children
}
