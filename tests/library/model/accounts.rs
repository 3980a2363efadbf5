//! What a run claims and settles, and when one run ends the claim of another.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::Kind;

use super::facts::{Link, Name, Tick};
use super::runs::Run;
use super::statement::Statement;

/// A part of a job's edges that settles on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Inputs,
    Outputs,
    ColumnsOf(Name),
}

impl Side {
    fn of(link: Link, job: Name) -> Self {
        match link.target {
            target if target == job => Self::Inputs,
            target if target.field.is_some() => Self::ColumnsOf(target.table()),
            _ => Self::Outputs,
        }
    }

    pub fn named_by(said: &Statement, job: Name) -> Vec<Self> {
        let mut sides = Vec::from_iter(said.links.iter().map(|&link| Self::of(link, job)));
        sides.extend((!said.inputs.is_empty()).then_some(Self::Inputs));
        sides.extend((said.explicit || !said.outputs.is_empty()).then_some(Self::Outputs));
        sides.extend(said.reported.iter().map(|&output| Self::ColumnsOf(output)));
        sides
    }
}

/// What siblings a run has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Company {
    Alone,
    Siblings,
    /// One of them only writes.
    BesideWriter,
}

/// What one run, or something that acts as one, says about its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub job: Name,
    pub first: Tick,
    pub last: Tick,
    /// When it first named each edge.
    pub named: BTreeMap<Link, Tick>,
    pub written: BTreeSet<Name>,
    pub settles: BTreeMap<Side, Tick>,
}

impl Account {
    /// One that names and settles nothing.
    pub fn blank(job: Name, at: Tick) -> Self {
        let (named, written, settles) = Default::default();
        Self { job, first: at, last: at, named, written, settles }
    }

    pub fn of_run(run: &Run, company: Company) -> Self {
        let mut account =
            Self { last: run.last, written: run.whole.written(), ..Self::blank(run.job, run.first) };
        for (at, said) in &run.so_far {
            for link in links(run, said, company) {
                account.named.entry(link).or_insert(*at);
            }
            let settles = if run.streaming { Some(*at) } else { run.completed };
            if let Some(at) = settles.filter(|_| company == Company::Alone) {
                Side::named_by(said, run.job).into_iter().for_each(|side| {
                    account.settles.entry(side).or_insert(at);
                });
            }
        }
        account
    }

    /// A run that settles both sides at once, even if it names nothing.
    pub fn instant(job: Name, at: Tick, inputs: &[Name], outputs: &[Name]) -> Self {
        let reads = inputs.iter().map(|&input| Link::direct(input, job));
        let links = reads.chain(outputs.iter().map(|&output| Link::direct(job, output)));
        Self {
            named: links.map(|link| (link, at)).collect(),
            written: outputs.iter().copied().collect(),
            settles: [(Side::Inputs, at), (Side::Outputs, at)].into(),
            ..Self::blank(job, at)
        }
    }

    /// When this ends the claim of `run` to `link`, if it does.
    pub fn ends(&self, run: &Self, link: Link) -> Option<Tick> {
        if self.job != run.job || self.first < run.last {
            return None;
        }
        let settles = |side| self.settles.get(&side).copied().filter(|&at| at > run.last);
        let side = Side::of(link, self.job);
        let unwritten = matches!(side, Side::ColumnsOf(output) if !self.written.contains(&output));
        if unwritten {
            settles(Side::Outputs)
        } else {
            settles(side).filter(|_| !self.named.contains_key(&link))
        }
    }
}

/// The edges that a run claims once it has `said` this much.
fn links(Run { job, whole, .. }: &Run, said: &Statement, company: Company) -> Vec<Link> {
    let makes_alone = whole.links.iter().any(|it| it.source == *job && it.target.kind == Kind::Dataset);
    let is_straight = makes_alone || company != Company::Alone;
    let mut links = Vec::from_iter(said.links.iter().copied());
    if !makes_alone && (company != Company::BesideWriter || whole.outputs.is_empty()) {
        links.extend(said.inputs.iter().map(|&input| Link::direct(input, *job)));
    }
    for &output in said.outputs.difference(&whole.targets) {
        let inputs = said.inputs.iter().filter(|&&input| is_straight && input != output);
        links.extend(inputs.map(|&input| Link::direct(input, output)));
        if company == Company::Alone || makes_alone || whole.inputs.is_empty() {
            links.push(Link::direct(*job, output));
        }
    }
    links
}
