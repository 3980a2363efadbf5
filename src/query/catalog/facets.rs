//! A node's facets as of any time.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::Result;
use crate::facets::is_deleted;
use crate::model::{CommitId, Facet, Interval, Meaning, NodeId, Time};
use crate::query::view::Snapshot;
use crate::storage::schema::{BlobId, OBSERVATIONS, Observation, StoredFacet};
use crate::storage::{Blobs, Pinned, Record, Relations, Table};

/// Reads facets, under all of a node's names. A column has those of its dataset.
pub(crate) struct FacetReader<'a> {
    pub pinned: Pinned<'a>,
    pub blobs: Blobs,
    observations: Table<Observation>,
    known_at: CommitId,
    parsed: HashMap<BlobId, Facet>,
}

/// When a node was last mentioned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seen {
    pub time: Time,
    /// False if that mention dropped it.
    pub exists: bool,
}

impl<'a> FacetReader<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (txn, known_at) = (&snapshot.graph.txn, snapshot.head.commit.id);
        Self {
            pinned: snapshot.graph.pin(),
            blobs: Blobs::new(txn, 0),
            observations: OBSERVATIONS.open(txn),
            known_at,
            parsed: HashMap::default(),
        }
    }

    pub fn facet(&mut self, id: BlobId) -> Result<Facet> {
        /// How many facets stay parsed.
        const KEPT: usize = 4096;
        if let Some(facet) = self.parsed.get(&id) {
            return Ok(facet.clone());
        } else if self.parsed.len() == KEPT {
            self.parsed.clear();
        }
        let stored = self.blobs.get::<StoredFacet>(id)?;
        let meaning = Meaning::of(&stored.name, &stored.json).unwrap_or(Meaning::None);
        Ok(self
            .parsed
            .entry(id)
            .or_insert(Facet::with_meaning(&stored.name, stored.json.clone(), meaning))
            .clone())
    }

    fn holders(&mut self, node: NodeId) -> Result<Vec<NodeId>> {
        self.pinned.renew();
        let holder = self.pinned.table_of(node)?;
        Ok((&self.pinned).names(holder)?.into_vec())
    }

    /// The observations of one facet of one name, at the last instant up to `time` that has any.
    fn latest(&mut self, node: NodeId, name: u64, time: Time) -> Result<Vec<Observation>> {
        let (limit, mut latest) = (
            Observation { node, name, time: Interval::instant(time).end, ..Observation::MIN },
            Vec::<Observation>::new(),
        );
        for observation in self.observations.scan_back(limit, |it| (it.node, it.name) == (node, name)) {
            let observation = observation?;
            if latest.first().is_some_and(|first| first.time != observation.time) {
                break;
            }
            latest.extend((observation.added <= self.known_at).then_some(observation));
        }
        Ok(latest)
    }

    /// The hashes of the names of all facets that `node` has had.
    fn names(&mut self, node: NodeId) -> Result<Vec<u64>> {
        let (mut names, mut next) = (Vec::new(), Some(0));
        while let Some(name) = next {
            let found = self
                .observations
                .first(Observation { node, name, ..Observation::MIN }, |it| it.node == node)?;
            names.extend(found.map(|it| it.name));
            next = found.and_then(|it| it.name.checked_add(1));
        }
        Ok(names)
    }

    fn by_hash(
        &mut self,
        holders: &[NodeId],
        names: impl IntoIterator<Item = u64>,
        time: Time,
    ) -> Result<Vec<Facet>> {
        let mut facets = Vec::new();
        for name in names {
            let mut rivals = Vec::new();
            for &holder in holders {
                for observation in
                    self.latest(holder, name, time)?.into_iter().filter(|it| it.facet != BlobId::NONE)
                {
                    rivals.push((observation.time, self.facet(observation.facet)?));
                }
            }
            let winner = rivals.into_iter().max_by(|a, b| (a.0, a.1.json()).cmp(&(b.0, b.1.json())));
            facets.extend(winner.map(|(_, facet)| facet).filter(|facet| !is_deleted(facet.json())));
        }
        Ok(facets)
    }

    /// Those of the facets with these names that hold at `time`.
    pub fn named(&mut self, node: NodeId, names: &[&str], time: Time) -> Result<Vec<Facet>> {
        let holders = self.holders(node)?;
        self.by_hash(&holders, names.iter().map(|name| Facet::name_hash(name)), time)
    }

    /// All the facets that hold at `time`, by name.
    pub fn all(&mut self, node: NodeId, time: Time) -> Result<Vec<Facet>> {
        let holders = self.holders(node)?;
        let names = holders.iter().map(|&holder| self.names(holder)).collect::<Result<Vec<_>>>()?;
        let mut facets =
            self.by_hash(&holders, names.into_iter().flatten().collect::<BTreeSet<_>>(), time)?;
        facets.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        Ok(facets)
    }

    /// The last mention of `node` up to `time`.
    pub fn seen(&mut self, node: NodeId, time: Time) -> Result<Option<Seen>> {
        let mut seen = None;
        for holder in self.holders(node)? {
            let mut last = None;
            for name in self.names(holder)? {
                last = last.max(
                    self.latest(holder, name, time)?
                        .first()
                        .map(|it| (it.time, name == Observation::DROPPED)),
                );
            }
            seen = seen.max(last.map(|(time, dropped)| Seen { time, exists: !dropped }));
        }
        Ok(seen)
    }

    /// The instants in `window` at which one of these facets may have changed, in order.
    pub fn turns(&mut self, node: NodeId, names: &[&str], window: Interval) -> Result<Vec<Time>> {
        let (holders, mut turns) = (self.holders(node)?, BTreeSet::new());
        for name in names.iter().map(|name| Facet::name_hash(name)) {
            let mut observations = Vec::new();
            for &node in &holders {
                let first = Observation { node, name, time: window.start, ..Observation::MIN };
                for observation in self
                    .observations
                    .scan(first, |it| (it.node, it.name) == (node, name) && it.time < window.end)
                {
                    observations.extend(
                        Some(observation?)
                            .filter(|it| it.added <= self.known_at)
                            .map(|it| (it.time, it.facet)),
                    );
                }
            }
            observations.sort_unstable();
            let mut previous = Vec::new();
            for tied in observations.chunk_by(|a, b| a.0 == b.0) {
                let facets: Vec<_> = tied.iter().map(|it| it.1).collect();
                turns.extend((facets != previous).then_some(tied[0].0));
                previous = facets;
            }
        }
        Ok(turns.into_iter().collect())
    }
}
