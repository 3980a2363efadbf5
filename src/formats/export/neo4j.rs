//! The graph as it is known now, for `neo4j-admin database import`.

use super::cell::Type::{Number, Text, Time};
use super::exporter::{Exporter, stable_id};
use super::sheet::{Layout, row};
use crate::Result;

impl Exporter<'_> {
    pub(super) fn neo4j(&mut self) -> Result<()> {
        let columns =
            [("id:ID", Number), (":LABEL", Text), ("namespace", Text), ("name", Text), ("column", Text)];
        let mut nodes = self.sheet("nodes", Layout::Neo4j, columns)?;
        self.each_node(|pinned, id| {
            let node = pinned.name(id)?;
            let labels = ["Node;Dataset", "Node;Job", "Node;Column", "Node"][node.kind as usize];
            row!(nodes, stable_id(node), labels, node.namespace, node.name, node.column())
        })?;
        let columns = [
            (":START_ID", Number),
            (":END_ID", Number),
            (":TYPE", Text),
            ("label", Text),
            ("valid_from:datetime", Time),
            ("valid_to:datetime", Time),
        ];
        let mut edges = self.sheet("edges", Layout::Neo4j, columns)?;
        self.each_edge(|source, target, label, held| {
            row!(
                edges,
                stable_id(source),
                stable_id(target),
                "FEEDS",
                label.to_string(),
                held.start(),
                held.end()
            )
        })?;
        self.finish(nodes)?;
        self.finish(edges)?;
        self.write_file("as_of.cypher", include_str!("as_of.cypher"))
    }
}
