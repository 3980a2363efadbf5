//! The edges as they are known now, in the form that a load reads.

use std::collections::BTreeMap;

use super::cell::Type::Text;
use super::exporter::Exporter;
use super::sheet::{Layout, row};
use crate::Result;
use crate::formats::edge_list::HEADINGS;
use crate::formats::rows::is_absent;
use crate::model::{Interval, Label, NodeId, NodeRef, TimeSet, set_of};
use crate::query::{ClaimHistory, ClaimVersion};

impl Exporter<'_> {
    pub(super) fn edge_list(&mut self) -> Result<()> {
        let mut sheet = self.sheet("edge_list", Layout::Csv, HEADINGS.map(|heading| (heading, Text)))?;
        let mut inexact = 0;
        self.each_edge(|from, to, label, held| {
            inexact += u64::from(!reads_back(from) || !reads_back(to));
            row!(
                sheet,
                from.name,
                from.namespace,
                from.kind.as_str(),
                from.column,
                to.name,
                to.namespace,
                to.kind.as_str(),
                to.column,
                held.start(),
                held.end(),
                label.to_string()
            )
        })?;
        self.done.inexact_rows = inexact;
        self.finish(sheet)
    }

    /// Shows `visit` the intervals of each edge, which do not overlap.
    pub(super) fn each_edge(
        &self,
        mut visit: impl FnMut(NodeRef<'_>, NodeRef<'_>, Label, Interval) -> Result<()>,
    ) -> Result<()> {
        let mut history = ClaimHistory::new(self.snapshot.graph.pin());
        self.each_node(|pinned, source: NodeId| {
            let mut versions = history.of(source)?;
            versions.retain(|it| it.removed == ClaimVersion::STANDS);
            for versions in versions.chunk_by(|a, b| a.target == b.target) {
                let (source, target) = (pinned.name(source)?, pinned.name(versions[0].target)?);
                for (label, times) in one_label_at_a_time(versions) {
                    times.intervals().iter().try_for_each(|&held| visit(source, target, label, held))?;
                }
            }
            Ok(())
        })
    }
}

fn reads_back(node: NodeRef<'_>) -> bool {
    !is_absent(node.namespace)
        && !is_absent(node.name)
        && (node.column.is_empty() || !is_absent(node.column))
        && [node.namespace, node.name, node.column]
            .iter()
            .all(|it| it.trim() == *it && !it.contains(['\n', '\r']))
}

/// An edge list has one label for a start. Where several hold together, the edge is indirect or masked if all are.
fn one_label_at_a_time(versions: &[ClaimVersion]) -> BTreeMap<Label, TimeSet> {
    let (mut claimed, mut merged) = <(BTreeMap<_, TimeSet>, BTreeMap<_, TimeSet>)>::default();
    versions.iter().for_each(|it| claimed.entry(it.label).or_default().add(it.interval));
    let turns = set_of(versions.iter().flat_map(|it| [it.interval.start, it.interval.end]));
    for (&start, &end) in turns.iter().zip(turns.iter().skip(1)) {
        let labels = claimed
            .iter()
            .filter(|(_, times)| times.covers(Interval { start, end }))
            .map(|(label, _)| label.0);
        if let Some(common) = labels.reduce(|a, b| a & b) {
            merged.entry(Label(common)).or_default().add(Interval { start, end });
        }
    }
    merged
}
