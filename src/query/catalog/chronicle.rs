//! What is said of a node over all time: each column, tag, owner and test with the intervals in which it held.
//!
//! Each is the question about one instant, asked at every instant at which its answer may change. So the two agree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::facets::FacetReader;
use super::identities;
use crate::Result;
use crate::facets::{Assertion, Profile};
use crate::model::{Direction, Facet, Field, Interval, Kind, NodeId, Tag, Time};
use crate::query::runs::DroppedAlong;
use crate::storage::schema::Observation;

type Moments = BTreeSet<Time>;

/// What kind of thing a node is, and whether it is there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Outline {
    pub node_type: Option<String>,
    pub description: Option<String>,
    pub status: &'static str,
}

impl FacetReader<'_> {
    /// Each with its place, from 1.
    pub fn columns_over_time(&mut self, dataset: NodeId) -> Result<Vec<((u64, Field), Interval)>> {
        let mut moments = self.changes_of(dataset, &Profile::SCHEMA)?;
        moments.extend(self.changes_in(dataset, [Observation::SQL_COLUMNS, Observation::SCRIPTS])?);
        // What a reader adds holds until the next write, so there the order of the two counts.
        let written = Facet::name_hash("schema");
        let mut schemas = self.observed(dataset, Observation::READ_SCHEMAS, Interval::ALWAYS)?;
        if !schemas.is_empty() {
            schemas.extend(self.observed(dataset, written..written + 1, Interval::ALWAYS)?);
            moments.extend(changes_among(schemas));
        }
        self.over_time(moments, |this, time| Ok((1..).zip(this.schema(dataset, time)?).collect()))
    }

    pub fn tags_over_time(&mut self, node: NodeId) -> Result<Vec<(Tag, Interval)>> {
        let mut moments = self.changes_of(node, &Profile::TAGS)?;
        moments.extend(self.changes_of_properties(node)?);
        if self.is_gone(node, Time::MAX.previous())? {
            moments.extend(self.changes_of_edges(node)?);
        }
        self.over_time(moments, |this, time| this.tags(node, Interval::instant(time)))
    }

    pub fn owners_over_time(&mut self, node: NodeId) -> Result<Vec<(String, Interval)>> {
        let mut holders = BTreeSet::from([node]);
        let mut moments = Moments::new();
        if node.kind() == Kind::Job && self.is_of_a_project(node, Time::MAX.previous())? {
            moments.extend(self.changes_of_edges(node)?);
            moments.extend(self.changes_of(node, &["jobType", "dbt_node"])?);
            for direction in Direction::BOTH {
                holders.extend(self.pinned.hops(direction, node, Time::MIN)?.iter().map(|hop| hop.peer));
            }
        }
        for holder in holders {
            moments.extend(self.changes_of(holder, &Profile::OWNERS)?);
            moments.extend(self.changes_of_properties(holder)?);
        }
        self.over_time(moments, |this, time| this.owners(node, time))
    }

    /// Each with the job or the source that reports it.
    pub fn tests_over_time(&mut self, dataset: NodeId) -> Result<Vec<((NodeId, Assertion), Interval)>> {
        let mut moments = self.changes_in(dataset, [Observation::TESTS])?;
        for (_, series) in self.series(dataset, Observation::TESTS)? {
            let job = Observation::author_of(series).filter(|it| it.kind() == Kind::Job);
            moments.extend(job.map(|job| self.changes_of_edges(job)).transpose()?.into_iter().flatten());
        }
        self.over_time(moments, |this, time| {
            Ok(this.tests(dataset, time)?.into_iter().map(|(report, test)| (report.author(), test)).collect())
        })
    }

    pub fn outlines_over_time(
        &mut self,
        node: NodeId,
        along: &mut DroppedAlong<'_>,
    ) -> Result<Vec<(Outline, Interval)>> {
        let names = [&Profile::TYPE[..], &["jobType", "documentation"]].concat();
        let mut moments = self.changes_of(node, &names)?;
        moments.extend(self.first_seen(node)?);
        let drops = along.times(self, node)?;
        moments.extend(&drops);
        if self.was_ever_dropped(node)? || !drops.is_empty() {
            moments.extend(self.observed(node, Observation::ALL, Interval::ALWAYS)?.iter().map(|it| it.time));
        }
        self.over_time(moments, |this, time| {
            let status = match this.seen(node, time)?.map(|it| it.unless_dropped(&drops, time)) {
                None => return Ok(Vec::new()),
                Some(seen) if !seen.exists => "dropped",
                Some(_) if this.is_gone(node, time)? => "gone",
                Some(_) => "present",
            };
            let facets = this.named(node, &names, time)?;
            let profile = Profile::new(&facets);
            Ok(vec![Outline { node_type: profile.node_type(), description: profile.description(), status }])
        })
    }

    fn over_time<T: Ord + Clone>(
        &mut self,
        moments: Moments,
        mut read: impl FnMut(&mut Self, Time) -> Result<Vec<T>>,
    ) -> Result<Vec<(T, Interval)>> {
        let mut ended = Vec::new();
        let mut holding = BTreeMap::<T, Time>::new();
        for time in moments.into_iter().filter(|&time| time < Time::MAX) {
            let now = BTreeSet::from_iter(read(self, time)?);
            let gone = holding.extract_if(.., |it, _| !now.contains(it));
            ended.extend(gone.map(|(it, start)| (it, Interval { start, end: time })));
            now.into_iter().for_each(|it| _ = holding.entry(it).or_insert(time));
        }
        ended.extend(holding.into_iter().map(|(it, start)| (it, Interval::since(start))));
        Ok(ended)
    }

    /// When facets of these names changed. All the identities of a job have its facets, so those are read once.
    fn changes_of(&mut self, node: NodeId, names: &[&str]) -> Result<Moments> {
        let job = if node.kind() == Kind::Job { identities::job_of(self.snapshot, node)? } else { None };
        let Some(job) = job else { return self.own_changes(node, names) };
        let key = (job, names.join(" "));
        if let Some(known) = self.changes_of_jobs.get(&key) {
            return Ok(known.clone());
        }
        let moments = self.own_changes(job, names)?;
        Ok(self.changes_of_jobs.entry(key).or_insert(moments).clone())
    }

    /// A manifest can also change which project's word counts, by leaving a table out.
    fn own_changes(&mut self, node: NodeId, names: &[&str]) -> Result<Moments> {
        let mut moments = Moments::from_iter(self.turns(node, names, Interval::ALWAYS)?);
        let projects = self.series(node, Observation::PROJECTS)?;
        let manifests = Observation::MANIFEST..Observation::MANIFEST + 1;
        for project in projects.into_iter().filter_map(|(_, series)| Observation::author_of(series)) {
            moments.extend(changes_among(self.observed(project, manifests.clone(), Interval::ALWAYS)?));
        }
        Ok(moments)
    }

    fn changes_in<const N: usize>(&mut self, node: NodeId, kinds: [Range<u64>; N]) -> Result<Moments> {
        let mut moments = Moments::new();
        for kind in kinds {
            for (holder, series) in self.series(node, kind)? {
                moments.extend(changes_among(self.observations.within(holder, series, Interval::ALWAYS)?));
            }
        }
        Ok(moments)
    }

    fn changes_of_properties(&mut self, node: NodeId) -> Result<Moments> {
        let properties = self.node_properties(node, Interval::ALWAYS)?;
        Ok(properties.iter().flat_map(|it| [it.interval.start, it.interval.end]).collect())
    }

    fn changes_of_edges(&mut self, node: NodeId) -> Result<Moments> {
        let node = self.pinned.resolve(node)?;
        let mut moments = Moments::new();
        for direction in Direction::BOTH {
            moments.extend(
                self.pinned.hops(direction, node, Time::MIN)?.iter().flat_map(|hop| [hop.start, hop.end]),
            );
        }
        Ok(moments)
    }
}

/// The times of those that have another facet than the one before.
fn changes_among(mut observations: Vec<Observation>) -> impl Iterator<Item = Time> {
    observations.sort_unstable_by_key(|it| (it.time, it.facet));
    observations.dedup_by_key(|it| it.facet);
    observations.into_iter().map(|it| it.time)
}
