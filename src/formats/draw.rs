//! Subgraphs as DOT and Mermaid.

use std::collections::HashMap;
use std::fmt::Write;

use crate::model::{Kind, Node};
use crate::query::{Diff, NetChange, Status, Subgraph, Taint};
use crate::words::printable;

/// A [`Subgraph`] to be drawn from left to right: datasets as boxes, and jobs rounded.
///
/// ```
/// # use lineagedb::{Store, formats::{Ingest, Input}};
/// # let store = Store::in_memory()?;
/// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
/// let snapshot = store.snapshot()?;
/// let graph = snapshot.now().upstream(snapshot.find("revenue_overview")?).run()?.subgraph()?;
/// assert!(lineagedb::formats::Drawing::new(&graph).mermaid().contains("marts.daily_revenue"));
/// # Ok::<(), lineagedb::Error>(())
/// ```
///
/// Names are always text, whatever characters they hold.
#[derive(Clone, Debug)]
#[must_use]
pub struct Drawing<'a> {
    graph: &'a Subgraph,
    bold: &'a [Node],
    nodes: HashMap<&'a Node, Pen>,
    edges: HashMap<(&'a Node, &'a Node), NetChange>,
}

impl<'a> Drawing<'a> {
    /// A plain drawing of `graph`.
    pub fn new(graph: &'a Subgraph) -> Self {
        Self { graph, bold: &[], nodes: HashMap::new(), edges: HashMap::new() }
    }

    /// A drawing of a diff: what was gained in green, what was lost in red, and what was undone in
    /// amber. What is gone at the end is dashed as well.
    pub fn of_diff(diff: &'a Diff) -> Self {
        let nodes = diff.nodes.iter().map(|it| (&it.node, Pen::of(&it.net))).collect();
        let edges = diff.edges.iter().map(|it| ((&it.source, &it.target), it.net)).collect();
        Self { nodes, edges, ..Self::new(&diff.subgraph) }
    }

    /// A drawing of a taint: what is bad in red, what may be in amber and dashed, and what is clean again in green.
    pub fn of_taint(taint: &'a Taint) -> Self {
        let pen = |status| match status {
            Status::Clean => Pen { colour: GREEN, dashed: false },
            Status::Maybe => Pen { colour: AMBER, dashed: true },
            Status::Bad => Pen { colour: RED, dashed: false },
        };
        let cleaned = taint.cleaned.iter().map(|node| (node, pen(Status::Clean)));
        let nodes = taint.nodes.iter().map(|it| (&it.node, pen(it.status))).chain(cleaned).collect();
        Self { nodes, ..Self::new(&taint.subgraph) }
    }

    /// Draws these nodes, such as the starts of a traversal, with a heavy border.
    pub fn highlight(self, nodes: &'a [Node]) -> Self {
        Self { bold: nodes, ..self }
    }

    /// The drawing in Graphviz's language.
    pub fn dot(&self) -> String {
        let mut out =
            String::from("digraph lineage {\n  rankdir=LR;\n  node [shape=box, fontname=\"Helvetica\"];\n");
        for (at, (node, lines)) in self.labels().enumerate() {
            let escape =
                |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
            let label = lines.iter().map(escape).collect::<Vec<_>>().join("\\n");
            let pen = self.nodes.get(node).copied();
            let styles = [
                (node.kind() == Kind::Job).then_some("rounded"),
                pen.and_then(|it| it.dashed.then_some("dashed")),
            ];
            let style = match styles {
                [Some(first), Some(second)] => format!(", style=\"{first},{second}\""),
                [one, other] => one.or(other).map(|style| format!(", style={style}")).unwrap_or_default(),
            };
            let colour =
                pen.map(|it| format!(", color=\"{0}\", fontcolor=\"{0}\"", it.colour)).unwrap_or_default();
            let weight = if self.bold.contains(node) { ", penwidth=3" } else { "" };
            _ = writeln!(out, "  n{at} [label=\"{label}\"{style}{colour}{weight}];");
        }
        for (source, target, pen) in self.lines() {
            let pen = pen.map(|it| {
                format!(" [color=\"{}\"{}]", it.colour, if it.dashed { ", style=dashed" } else { "" })
            });
            _ = writeln!(out, "  n{source} -> n{target}{};", pen.unwrap_or_default());
        }
        out + "}\n"
    }

    /// The drawing as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let mut out = String::from("flowchart LR\n");
        for (at, (node, lines)) in self.labels().enumerate() {
            let label = lines.iter().map(|line| mermaid_text(line)).collect::<Vec<_>>().join("<br>");
            let (open, close) = if node.kind() == Kind::Job { ("([", "])") } else { ("[", "]") };
            _ = writeln!(out, "  n{at}{open}\"{label}\"{close}");
            if self.bold.contains(node) {
                _ = writeln!(out, "  style n{at} stroke-width:3px");
            } else if let Some(pen) = self.nodes.get(node).copied() {
                _ = writeln!(out, "  style n{at} {}", pen.css());
            }
        }
        for (at, (source, target, pen)) in self.lines().enumerate() {
            _ = writeln!(out, "  n{source} --> n{target}");
            if let Some(pen) = pen {
                _ = writeln!(out, "  linkStyle {at} {}", pen.css());
            }
        }
        out
    }

    fn lines(&self) -> impl Iterator<Item = (usize, usize, Option<Pen>)> {
        let pen = |source: usize, target: usize| {
            self.edges.get(&(&self.graph.nodes()[source], &self.graph.nodes()[target])).map(Pen::of)
        };
        self.graph.edges().iter().map(move |&(source, target)| (source, target, pen(source, target)))
    }

    /// Each node with the lines of its label. A namespace is shown only to tell two nodes apart.
    fn labels(&self) -> impl Iterator<Item = (&Node, Vec<String>)> {
        let namesakes = self.graph.nodes().chunk_by(|a, b| (a.kind(), a.name()) == (b.kind(), b.name()));
        namesakes.flat_map(|nodes| {
            let differ = nodes.iter().any(|node| node.namespace() != nodes[0].namespace());
            nodes.iter().map(move |node| {
                let lines = [Some(node.name()), node.column(), differ.then(|| node.namespace())];
                (node, lines.into_iter().flatten().map(|line| printable(line).into()).collect())
            })
        })
    }
}

const GREEN: &str = "#1a7f37";
const RED: &str = "#cf222e";
const AMBER: &str = "#bf8700";

/// How a change is drawn.
#[derive(Clone, Copy, Debug)]
struct Pen {
    colour: &'static str,
    dashed: bool,
}

impl Pen {
    fn of(net: &NetChange) -> Self {
        let colour = match net {
            NetChange::Gained => GREEN,
            NetChange::Lost => RED,
            NetChange::Transient | NetChange::Restored => AMBER,
        };
        Self { colour, dashed: matches!(net, NetChange::Lost | NetChange::Transient) }
    }

    fn css(self) -> String {
        format!(
            "stroke:{},stroke-width:2px{}",
            self.colour,
            if self.dashed { ",stroke-dasharray:5" } else { "" }
        )
    }
}

/// Mermaid reads Markdown, HTML and icons in a label, so all but plain characters go as entities.
fn mermaid_text(text: &str) -> String {
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        let within_word = || {
            text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match character {
            '.' | '-' | '/' if at > 0 => out.push(character),
            '_' | ' ' if within_word() => out.push(character),
            _ if character.is_alphanumeric() => out.push(character),
            _ => _ = write!(out, "#{};", u32::from(character)),
        }
    }
    out
}
