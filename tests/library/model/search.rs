//! Answers worked out from claims, with no index.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lineagedb::catalog::Stats;
use lineagedb::graph::Label;
use lineagedb::{Direction, Kind};

use super::facts::{Fact, Link, Name, Tick, bound};
use super::{aliases, projects, rules};

/// A traversal, apart from its time.
#[derive(Clone, Debug)]
pub struct Question {
    pub direction: Direction,
    pub starts: Vec<Name>,
    pub depth: Option<u32>,
    pub kind: Option<Kind>,
    pub avoid: Label,
}

impl Question {
    /// Everything that `start` reaches, both ways.
    pub fn around(start: Name) -> [Self; 2] {
        [Direction::Downstream, Direction::Upstream].map(|direction| Self {
            direction,
            starts: vec![start],
            depth: None,
            kind: None,
            avoid: Label::DIRECT,
        })
    }

    fn follows(&self, label: Label) -> bool {
        !(self.avoid.is_indirect() && label.is_indirect() || self.avoid.is_masked() && label.is_masked())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    /// Each node and its depth, in the order of names.
    pub nodes: Vec<(Name, u32)>,
    pub cut: bool,
}

/// What a store that holds some facts should know.
pub struct Model {
    /// The nodes, by the names under which they are listed.
    pub names: BTreeSet<Name>,
    /// The node that each name or alias finds.
    pub listed: BTreeMap<Name, Name>,
    /// The names at the ends of claims and unlinks, as they were sent.
    ends: BTreeSet<Name>,
    /// The claims of all owners, merged where they touch.
    pub versions: Vec<(Link, Range<Tick>)>,
    /// The datasets that a manifest named which was taken back. A store need not count them.
    pub unloaded: BTreeSet<Name>,
    runs: usize,
}

impl Model {
    pub fn new(facts: &[Fact]) -> Self {
        let (mut listed, ends) = (aliases::listed(facts), rules::ends(facts));
        listed.extend(ends.iter().filter(|name| name.output.is_some()).map(|&name| (name, name)));
        let mut claims = rules::claims(facts, &listed);
        listed.retain(|name, _| {
            name.output.is_none() || claims.iter().any(|it| [it.link.source, it.link.target].contains(name))
        });
        aliases::drop_unclaimed(&mut listed, facts, &ends);
        claims.sort();
        let mut versions: Vec<(Link, Range<Tick>)> = Vec::new();
        for claim in claims {
            match versions.last_mut() {
                Some((link, held)) if *link == claim.link && claim.from <= held.end => {
                    held.end = held.end.max(claim.to);
                }
                _ => versions.push((claim.link, claim.from..claim.to)),
            }
        }
        let runs = facts.iter().filter_map(|fact| match fact {
            Fact::RunEvent { run, report, .. } => Some((report.job, run)),
            _ => None,
        });
        let names = listed.values().copied().collect();
        let unloaded = projects::unloaded(facts).iter().map(|name| listed[name]).collect();
        Self { names, listed, ends, versions, unloaded, runs: runs.collect::<BTreeSet<_>>().len() }
    }

    /// The node that a name finds. Any name of a dataset finds its columns.
    pub fn find(&self, name: Name) -> Option<Name> {
        let table = *self.listed.get(&name.table())?;
        self.listed.get(&name.field.map_or(table, |field| table.column(field))).copied()
    }

    /// The other names of a node. Those of a column are the ones that claims have.
    pub fn aliases(&self, node: Name) -> Vec<Name> {
        let names = self.listed.iter().filter(|&(&name, &listed)| listed == node && name != node);
        names.map(|(&name, _)| name).filter(|name| name.field.is_none() || self.ends.contains(name)).collect()
    }

    /// The same question, from the nodes that its starts find.
    pub fn resolve(&self, question: &Question) -> Question {
        let starts = question.starts.iter().filter_map(|start| self.listed.get(start).copied());
        Question { starts: starts.collect(), ..question.clone() }
    }

    /// The instants at which an edge begins or ends.
    pub fn changes(&self) -> BTreeSet<Tick> {
        let sides = self.versions.iter().flat_map(|(_, held)| [held.start, held.end]);
        sides.filter(|&tick| bound(tick).is_some()).collect()
    }

    pub fn links_at(&self, at: Tick) -> Vec<Link> {
        self.versions.iter().filter(|(_, held)| held.start <= at && at < held.end).map(|it| it.0).collect()
    }

    pub fn stats(&self) -> Stats {
        let count = |kind| self.names.iter().filter(|name| name.kind == kind).count() as u64;
        let namespaces: BTreeSet<_> = self.names.iter().map(|it| it.node().namespace().to_owned()).collect();
        let changes = self.changes();
        let mut stats = Stats::default();
        stats.datasets = count(Kind::Dataset);
        stats.jobs = count(Kind::Job);
        stats.columns = count(Kind::Column);
        stats.edge_versions = self.versions.len() as u64;
        stats.runs = self.runs as u64;
        stats.first_change = changes.first().copied().and_then(bound);
        stats.last_change = changes.last().copied().and_then(bound);
        stats.namespaces = namespaces.into_iter().collect();
        stats
    }
}

/// The answer in the graph that has just these edges.
pub fn answer(links: &[Link], question: &Question) -> Answer {
    let mut datasets_entered: BTreeMap<_, _> = question.starts.iter().map(|&start| (start, 0)).collect();
    let mut improved = true;
    while std::mem::take(&mut improved) {
        for link in links.iter().filter(|link| question.follows(link.label)) {
            let (near, far) = match question.direction {
                Direction::Downstream => (link.source, link.target),
                Direction::Upstream => (link.target, link.source),
            };
            let Some(before) = datasets_entered.get(&near) else { continue };
            let after = before + u32::from(far.kind != Kind::Job);
            if datasets_entered.get(&far).is_none_or(|&known| after < known) {
                datasets_entered.insert(far, after);
                improved = true;
            }
        }
    }
    let reached = datasets_entered.into_iter().filter(|(name, _)| !question.starts.contains(name));
    let depths = reached.map(|(name, entered)| (name, entered + u32::from(name.kind == Kind::Job)));
    let (mut nodes, beyond): (Vec<_>, Vec<_>) =
        depths.partition(|&(_, depth)| question.depth.is_none_or(|limit| depth <= limit));
    nodes.retain(|(name, _)| question.kind.is_none_or(|kind| name.kind == kind));
    Answer { nodes, cut: !beyond.is_empty() }
}
