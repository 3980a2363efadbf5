//! From a set of facts to the claims that they make, one rule at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Fact, Link, NO_END, NO_START, Name, Tick};
use super::overrides::{self, Action};
use super::{jobs, projects};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Job(Name),
    Source(u8),
    Project(u8),
    Hand,
}

/// An owner's word that an edge holds over `from..to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    pub link: Link,
    pub from: Tick,
    pub to: Tick,
    pub owner: Owner,
}

/// All claims, between the names as they were sent.
fn sent_claims(facts: &[Fact]) -> Vec<Claim> {
    let mut claims = [jobs::claims(facts), declared_claims(facts), row_claims(facts)].concat();
    claims.retain(|claim| claim.from < claim.to);
    let identities = identities(&claims);
    for action in overrides::standing(facts) {
        if let Action::Link { source, target, from, to } = action {
            let links = with_identities(source, target, &identities);
            claims.extend(links.into_iter().map(|link| Claim { link, from, to, owner: Owner::Hand }));
        }
    }
    claims
}

/// Those that lead to a dataset.
fn identities(claims: &[Claim]) -> BTreeSet<Name> {
    claims.iter().map(|claim| claim.link.source).filter(|name| name.output.is_some()).collect()
}

/// An override of a job's edge holds for its identities too.
fn with_identities(source: Name, target: Name, identities: &BTreeSet<Name>) -> Vec<Link> {
    let of = |job: Name| {
        identities.iter().filter(move |it| source != target && Name { output: None, ..**it } == job)
    };
    let mut links = vec![Link::direct(source, target)];
    links.extend(
        of(source).map(|&it| Link::direct(it, target)).chain(of(target).map(|&it| Link::direct(source, it))),
    );
    links
}

/// The names at the ends of claims and unlinks.
pub fn ends(facts: &[Fact]) -> BTreeSet<Name> {
    let unlinks = overrides::standing(facts).into_iter().filter(|it| matches!(it, Action::Unlink { .. }));
    let claimed = sent_claims(facts).into_iter().flat_map(|it| [it.link.source, it.link.target]);
    claimed.chain(unlinks.flat_map(Action::names)).collect()
}

/// The edges that hold: all claims, between the names in `listed`, less what is unlinked.
pub fn claims(facts: &[Fact], listed: &BTreeMap<Name, Name>) -> Vec<Claim> {
    let mut all = sent_claims(facts);
    let identities = identities(&all);
    for Claim { link, .. } in &mut all {
        (link.source, link.target) = (listed[&link.source], listed[&link.target]);
    }
    let mut claims = all.clone();
    for action in overrides::standing(facts) {
        let Action::Unlink { source, target, from, to } = action else { continue };
        let hide = |claim: Claim| {
            let mut parts = vec![claim];
            let edges = with_identities(listed[&source], listed[&target], &identities).into_iter();
            for (start, end) in edges.flat_map(|edge| rests_on(claim, (edge.source, edge.target), &all)) {
                let (from, to) = (from.max(start), to.min(end));
                let around =
                    |it: Claim| [Claim { to: it.to.min(from), ..it }, Claim { from: it.from.max(to), ..it }];
                if from < to {
                    parts = parts.into_iter().flat_map(around).filter(|it| it.from < it.to).collect();
                }
            }
            parts
        };
        claims = claims.into_iter().flat_map(hide).collect();
    }
    claims
}

/// When unlinking `edge` hides `claim`: if it is the claim's own, or on the way of a column edge's owner.
fn rests_on(claim: Claim, edge: (Name, Name), all: &[Claim]) -> Vec<(Tick, Tick)> {
    let ends = |claim: &Claim| (claim.link.source, claim.link.target);
    let (source, target) = (claim.link.source.table(), claim.link.target.table());
    let always = vec![(NO_START, NO_END)];
    match claim.owner {
        _ if ends(&claim) == edge => always,
        _ if claim.link.source.field.is_none() => Vec::new(),
        Owner::Job(job) if edge == (source, job) || edge == (job, target) => always,
        _ if edge != (source, target) => Vec::new(),
        Owner::Job(_) => {
            let own = all.iter().filter(|it| it.owner == claim.owner && ends(it) == edge);
            own.map(|it| (it.from, it.to)).collect()
        }
        _ => always,
    }
}

fn declared_claims(facts: &[Fact]) -> Vec<Claim> {
    let mut snapshots = Vec::from_iter(facts.iter().filter_map(|fact| match fact {
        Fact::Declaration { source, at, links } => Some((Owner::Source(*source), *at, links.clone())),
        _ => None,
    }));
    snapshots
        .extend(projects::standing(facts).iter().map(|it| (Owner::Project(it.project), it.at, it.links())));
    let mut claims = Vec::new();
    for &(owner, from, ref links) in &snapshots {
        let later = snapshots.iter().filter(|&&(other, at, _)| other == owner && at > from);
        let to = later.map(|&(_, at, _)| at).min().unwrap_or(NO_END);
        claims.extend(links.iter().map(|&link| Claim { link, from, to, owner }));
    }
    claims
}

/// Rows compete whatever their labels. If they also end together, the least label wins.
fn row_claims(facts: &[Fact]) -> Vec<Claim> {
    let mut rivals = BTreeMap::<_, Vec<_>>::new();
    for fact in facts {
        let &Fact::Row { source, link, from, to } = fact else { continue };
        let claim = Claim { link, from, to, owner: Owner::Source(source) };
        rivals.entry((source, link.source, link.target, from)).or_default().push(claim);
    }
    rivals
        .into_values()
        .filter_map(|rows| rows.into_iter().min_by_key(|row| (row.to, row.link.label)))
        .collect()
}
