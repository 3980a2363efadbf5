//! How much has lineage, and how far that can be trusted.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::facets::FacetReader;
use crate::Result;
use crate::model::{Direction, Interval, Kind, Node, NodeId, NodeRef, Order, Time};
use crate::query::view::View;
use crate::storage::schema::{Basis, Entry, MARKS, Mark, Observation};
use crate::storage::{Record, Table};
use crate::words::number;

/// The gaps in the lineage of a view.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Coverage {
    /// Of the datasets in use, those with no edge. One is in use unless it has lost all its edges
    /// and has not been mentioned lately.
    pub datasets_without_lineage: Share,
    /// Of the columns in their schemas, those with no column edge.
    pub columns_without_lineage: Share,
    /// Of the edges that are claimed, those linked or unlinked by hand.
    pub edges_by_hand: Share,
    /// Of the edges that hold, those whose claimants have all been silent. One with a stated interval never is.
    pub stale_edges: Share,
}

/// Some of a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Share {
    /// How many.
    pub count: u64,
    /// Out of how many.
    pub of: u64,
    #[serde(skip)]
    examples: BTreeSet<Vec<Node>>,
}

/// `3 of 12 (25.0%)`.
impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} ({:.1}%)", number(self.count), number(self.of), self.percent())
    }
}

impl Share {
    /// From 0 to 100. None of nothing is 0.
    pub fn percent(&self) -> f64 {
        100.0 * self.count as f64 / self.of.max(1) as f64
    }

    /// The first ten by name: each a node, or the two ends of an edge.
    pub fn examples(&self) -> impl Iterator<Item = &[Node]> {
        self.examples.iter().map(Vec::as_slice)
    }

    fn add(&mut self, counts: bool, example: &[NodeRef<'_>]) {
        self.of += 1;
        self.count += u64::from(counts);
        let is_early = || {
            self.examples
                .iter()
                .nth(9)
                .is_none_or(|last| last.iter().map(Node::as_ref).gt(example.iter().copied()))
        };
        if counts && is_early() {
            self.examples.insert(example.iter().map(|it| it.to_node()).collect());
            if self.examples.len() > 10 {
                self.examples.pop_last();
            }
        }
    }
}

struct Survey<'a> {
    view: View<'a>,
    since: Time,
    facets: FacetReader<'a>,
    marks: Table<Mark>,
    heard: HashMap<NodeId, bool>,
    coverage: Coverage,
}

pub(crate) fn coverage(view: View<'_>, since: Time) -> Result<Coverage> {
    view.check_horizon()?;
    let mut survey = Survey {
        view,
        since,
        facets: FacetReader::new(view.snapshot),
        marks: MARKS.open(&view.graph().txn),
        heard: HashMap::default(),
        coverage: Coverage::default(),
    };
    let mut reader = survey.facets.pinned.claims(Direction::Downstream);
    let mut claims = Vec::new();
    for id in Kind::OF_EDGES.into_iter().flat_map(|kind| view.graph().ids(kind)) {
        view.check_cancelled()?;
        survey.facets.pinned.renew();
        claims.clear();
        reader.read(id, &mut claims, |claim| claim.end.0 > view.window.start)?;
        claims.retain(|claim| !claim.interval().meet(view.window).is_empty());
        claims.order_by_key(|claim| claim.peer);
        claims.chunk_by(|a, b| a.peer == b.peer).try_for_each(|claims| survey.edge(id, claims))?;
        if id.kind() == Kind::Dataset && survey.facets.pinned.resolve(id)? == id {
            survey.dataset(id)?;
        }
    }
    Ok(survey.coverage)
}

impl Survey<'_> {
    fn dataset(&mut self, id: NodeId) -> Result<()> {
        let window = self.view.window;
        let time = self.view.last_instant();
        let has_edge = self.facets.has_edge(id, window)?;
        let had_edge = self.facets.has_edge(id, Interval { start: Time::MIN, ..window })?
            || self.facets.has(id, Observation::HAD_EDGES)?;
        let since = if had_edge { self.since } else { Time::MIN };
        if has_edge || self.facets.seen(id, time)?.is_some_and(|seen| seen.exists && seen.time >= since) {
            let schema = self.facets.schema(id, time)?;
            let name = self.facets.pinned.name(id)?;
            self.coverage.datasets_without_lineage.add(!has_edge, &[name]);
            for field in &schema {
                let column = NodeRef { kind: Kind::Column, column: &field.name, ..name };
                let has_edge = self
                    .view
                    .snapshot
                    .id(column)?
                    .map_or(Ok(false), |id| self.facets.has_edge(id, window))?;
                self.coverage.columns_without_lineage.add(!has_edge, &[column]);
            }
        }
        Ok(())
    }

    fn edge(&mut self, source: NodeId, claims: &[Entry]) -> Result<()> {
        let has = |basis| claims.iter().any(|claim| claim.basis == basis);
        let mut is_fresh = has(Basis::Stated) || has(Basis::Linked);
        for claim in claims.iter().filter(|claim| claim.basis == Basis::Derived) {
            is_fresh = is_fresh || self.was_heard(claim.claimant)?;
        }
        let ends = [self.facets.pinned.name(source)?, self.facets.pinned.name(claims[0].peer)?];
        if claims.iter().any(|claim| claim.basis != Basis::Hidden) {
            self.coverage.edges_by_hand.add(has(Basis::Linked) || has(Basis::Hidden), &ends);
            if !has(Basis::Hidden) {
                self.coverage.stale_edges.add(!is_fresh, &ends);
            }
        }
        Ok(())
    }

    fn was_heard(&mut self, claimant: NodeId) -> Result<bool> {
        if let Some(&heard) = self.heard.get(&claimant) {
            return Ok(heard);
        }
        // Events mention jobs and datasets. A source of edges has only the marks of its declarations.
        let last = if claimant.kind() == Kind::Source {
            let end = Mark { claimant, time: self.view.window.end, ..Mark::MIN };
            self.marks.last(end, |mark| mark.claimant == claimant && !mark.is_base())?.map(|mark| mark.time)
        } else {
            self.facets.seen(claimant, self.view.last_instant())?.map(|seen| seen.time)
        };
        Ok(*self.heard.entry(claimant).or_insert(last >= Some(self.since)))
    }
}
