//! A node's facets as of any time.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::identities;
use super::observations::Observations;
use crate::Result;
use crate::facets::{Profile, SqlContext, is_deleted, is_patch, patched};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Time, set_of};
use crate::query::view::Snapshot;
use crate::sql::Binding;
use crate::storage::schema::{BlobId, Observation, PROPERTIES, PropertyRow};
use crate::storage::{Blobs, Pinned, Relations, Table};

/// Reads facets, under all of a node's names. A column has those of its dataset, and an identity those of its job.
pub(crate) struct FacetReader<'a> {
    pub snapshot: &'a Snapshot,
    pub pinned: Pinned<'a>,
    pub blobs: Blobs,
    pub(super) observations: Observations,
    pub(super) properties: Table<PropertyRow>,
    /// The series of the nodes that have many names.
    series: HashMap<(NodeId, Range<u64>), Vec<Series>>,
    /// The answers of [`Self::outlasts_drop`] that took runs to find.
    pub(super) outlasting: HashMap<(NodeId, Time), bool>,
    /// When some facets changed, of the jobs that have identities.
    pub(super) changes_of_jobs: HashMap<(NodeId, String), BTreeSet<Time>>,
    /// The stored facets of renames, once they have been asked for.
    pub(super) bindings: Option<Vec<(BlobId, Binding)>>,
    /// The type that each name got by a rename at some time.
    pub(super) brought_types: HashMap<(NodeId, Time), Option<Facet>>,
}

/// One name of a node, and a series that it has.
type Series = (NodeId, u64);

/// When a node was last mentioned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seen {
    pub time: Time,
    /// False if that mention dropped it.
    pub exists: bool,
}

impl Seen {
    /// At `time`, given the `drops` that took it along with no mention of it.
    pub fn unless_dropped(self, drops: &[Time], time: Time) -> Self {
        let drop = drops.iter().find(|it| self.exists && (self.time..=time).contains(it));
        drop.map_or(self, |&time| Self { time, exists: false })
    }
}

impl<'a> FacetReader<'a> {
    pub const TYPE: &'static str = "datasetType";

    pub fn new(snapshot: &'a Snapshot) -> Self {
        let pinned = snapshot.graph.pin();
        let blobs = Blobs::new(&snapshot.graph.txn, 0);
        Self {
            snapshot,
            pinned,
            blobs,
            observations: Observations::new(snapshot),
            properties: PROPERTIES.open(&snapshot.graph.txn),
            series: HashMap::default(),
            outlasting: HashMap::default(),
            changes_of_jobs: HashMap::default(),
            bindings: None,
            brought_types: HashMap::default(),
        }
    }

    /// One for a question about many nodes.
    pub fn of_many(snapshot: &'a Snapshot) -> Self {
        Self { observations: Observations::of_many(snapshot), ..Self::new(snapshot) }
    }

    pub fn facet(&mut self, id: BlobId) -> Result<Facet> {
        self.blobs.facet(id)
    }

    pub(super) fn holders(&mut self, node: NodeId) -> Result<Vec<NodeId>> {
        self.pinned.renew();
        let holder = match node.kind() {
            Kind::Job => identities::job_of(self.snapshot, node)?.unwrap_or(node),
            _ => self.pinned.table_of(node)?,
        };
        Ok((&self.pinned).names(holder)?.into_vec())
    }

    /// Those of `names` that are series of a node, each with the name of the node that has it.
    pub fn series(&mut self, node: NodeId, names: Range<u64>) -> Result<Vec<Series>> {
        const MANY_NAMES: usize = 8;
        let key = (node, names);
        if let Some(series) = self.series.get(&key) {
            return Ok(series.clone());
        }
        let holders = self.holders(node)?;
        let mut series = Vec::new();
        for &holder in &holders {
            let mut names = self.observations.series(holder, key.1.clone())?;
            names.retain(|&name| Observation::author_of(name).is_none_or(|it| self.snapshot.graph.shows(it)));
            series.extend(names.into_iter().map(|name| (holder, name)));
        }
        self.series.extend((holders.len() > MANY_NAMES).then(|| (key, series.clone())));
        Ok(series)
    }

    /// What each of those series has at `time`, with its facet.
    pub fn latest_of_each(
        &mut self,
        node: NodeId,
        names: Range<u64>,
        time: Time,
    ) -> Result<Vec<(Observation, Facet)>> {
        let mut found = Vec::new();
        for (holder, name) in self.series(node, names)? {
            for observation in self.observations.latest(holder, name, time)? {
                if observation.facet != BlobId::NONE {
                    found.push((observation, self.facet(observation.facet)?));
                }
            }
        }
        Ok(found)
    }

    /// All that those series have in `window`.
    pub fn observed(
        &mut self,
        node: NodeId,
        names: Range<u64>,
        window: Interval,
    ) -> Result<Vec<Observation>> {
        let series = self.series(node, names)?.into_iter();
        Ok(series
            .map(|(holder, name)| self.observations.within(holder, name, window))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// Whether a node has any observation in one series.
    pub fn has(&mut self, node: NodeId, name: u64) -> Result<bool> {
        Ok(!self.observed(node, name..name + 1, Interval::ALWAYS)?.is_empty())
    }

    /// The last facet of one series up to `time`, which may say that it is deleted, and when it was sent.
    pub fn last_sent(&mut self, node: NodeId, name: u64, time: Time) -> Result<Option<(Time, Facet)>> {
        let rivals = self.last_of_each_name(node, name, time)?;
        Ok(rivals.into_iter().max_by(|a, b| (a.0, a.1.json()).cmp(&(b.0, b.1.json()))))
    }

    /// The same for each of a node's names, with all those that were sent at one instant.
    fn last_of_each_name(&mut self, node: NodeId, name: u64, time: Time) -> Result<Vec<(Time, Facet)>> {
        let mut rivals = Vec::new();
        for (holder, _) in self.series(node, name..name.saturating_add(1))? {
            for observation in self.observations.latest(holder, name, time)? {
                rivals.push((observation.time, self.facet(observation.facet)?));
            }
        }
        Ok(rivals)
    }

    /// The same for a catalog's list, with its patches applied.
    fn lists(&mut self, node: NodeId, name: u64, time: Time) -> Result<Vec<(Time, Facet)>> {
        let mut lists = Vec::new();
        for (holder, _) in self.series(node, name..name.saturating_add(1))? {
            let mut patches = Vec::new();
            let mut wholes = Vec::new();
            let mut until = time;
            while wholes.is_empty() {
                let rows = self.observations.latest(holder, name, until)?;
                let Some(sent) = rows.first().map(|it| it.time) else { break };
                let mut facets = rows.iter().map(|it| self.facet(it.facet)).collect::<Result<Vec<_>>>()?;
                facets.sort_by_key(Facet::digest);
                facets
                    .into_iter()
                    .for_each(|it| if is_patch(&it) { patches.push(it) } else { wholes.push((sent, it)) });
                until = sent.previous();
            }
            if patches.is_empty() {
                lists.extend(wholes);
            } else {
                patches.extend(wholes.into_iter().map(|it| it.1));
                patches.reverse();
                lists.extend(patched(&patches).map(|it| (time, it)));
            }
        }
        Ok(lists)
    }

    fn by_hash(
        &mut self,
        node: NodeId,
        names: impl IntoIterator<Item = u64>,
        time: Time,
    ) -> Result<Vec<Facet>> {
        let mut facets = Vec::new();
        let of_catalogs = Profile::OF_CATALOGS.map(Facet::name_hash);
        for name in names {
            if name == Facet::name_hash(Profile::DBT) {
                facets.extend(self.in_projects(node, time)?.into_iter().map(|it| it.facet));
            }
            let sent = match of_catalogs.contains(&name) {
                true => self.lists(node, name, time)?,
                false if name == Facet::name_hash(Self::TYPE) => {
                    Vec::from_iter(self.last_type(node, time)?.map(|it| (time, it)))
                }
                false => Vec::from_iter(self.last_sent(node, name, time)?),
            };
            facets.extend(sent.into_iter().map(|it| it.1).filter(|it| !is_deleted(it.json())));
        }
        Ok(facets)
    }

    /// Those of the facets with these names that hold at `time`. There may be a `dbt` facet from each of several
    /// projects, and the one that has the say comes first.
    pub fn named(&mut self, node: NodeId, names: &[&str], time: Time) -> Result<Vec<Facet>> {
        self.by_hash(node, names.iter().map(|name| Facet::name_hash(name)), time)
    }

    /// The same for all names, in their order.
    pub fn all(&mut self, node: NodeId, time: Time) -> Result<Vec<Facet>> {
        // A rename may have brought a type along.
        let facet_of = |name| {
            if Observation::RENAMED_FROM.contains(&name) { Facet::name_hash(Self::TYPE) } else { name }
        };
        let names = self.series(node, Observation::ALL)?.into_iter().map(|(_, name)| facet_of(name));
        let is_sent = |&name: &u64| Observation::is_named(name) && name != Facet::name_hash(SqlContext::NAME);
        let names = names.filter(is_sent).chain([Facet::name_hash(Profile::DBT)]);
        let mut facets = self.by_hash(node, set_of(names), time)?;
        facets.extend(self.read_schemas(node, time)?);
        facets.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(facets)
    }

    /// The last mention of `node` up to `time`.
    pub fn seen(&mut self, node: NodeId, time: Time) -> Result<Option<Seen>> {
        let mut seen = None;
        for holder in self.holders(node)? {
            let mut last = None;
            for name in self.observations.series(holder, Observation::ALL)? {
                if Observation::is_mention(name) {
                    let latest = self.observations.latest(holder, name, time)?.pop();
                    last = last.max(latest.map(|it| (it.time, name == Observation::DROPPED)));
                }
            }
            if let Some((time, dropped)) = last {
                seen = seen.max(Some(Seen { time, exists: !dropped || self.outlasts_drop(holder, time)? }));
            }
        }
        Ok(seen)
    }

    /// Whether `node` has been dropped, even if it was made again.
    pub fn was_ever_dropped(&mut self, node: NodeId) -> Result<bool> {
        Ok(self.series(node, Observation::ALL)?.into_iter().any(|it| it.1 == Observation::DROPPED))
    }

    /// The first mention of `node` that is not forgotten.
    pub fn first_seen(&mut self, node: NodeId) -> Result<Option<Time>> {
        let series =
            self.series(node, Observation::ALL)?.into_iter().filter(|it| Observation::is_mention(it.1));
        let times = series.map(|(holder, name)| self.observations.earliest(holder, name));
        Ok(times.collect::<Result<Vec<_>>>()?.into_iter().flatten().min())
    }

    /// The instants in `window` at which one of these facets may have changed, in order.
    pub fn turns(&mut self, node: NodeId, names: &[&str], window: Interval) -> Result<Vec<Time>> {
        let mut series = set_of(names.iter().map(|name| Facet::name_hash(name)));
        if names.contains(&Profile::DBT) {
            series.extend(self.series(node, Observation::PROJECTS)?.into_iter().map(|(_, name)| name));
        }
        let mut turns = BTreeSet::new();
        if names.contains(&Self::TYPE) {
            turns.extend(self.renames(node, Direction::Upstream, window)?.iter().map(|it| it.time));
        }
        for name in series {
            let mut observations = self.observed(node, name..name.saturating_add(1), window)?;
            observations.sort_unstable_by_key(|it| (it.time, it.facet));
            let mut previous = Vec::new();
            for tied in observations.chunk_by(|a, b| a.time == b.time) {
                let facets: Vec<_> = tied.iter().map(|it| it.facet).collect();
                turns.extend((facets != previous).then_some(tied[0].time));
                previous = facets;
            }
        }
        Ok(turns.into_iter().collect())
    }
}
