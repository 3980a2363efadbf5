//! What the events of a run add up to for one dataset.

use std::collections::{BTreeMap, BTreeSet};

use crate::facets::Profile;
use crate::model::{Access, Extent, Facet, Meaning, Node, NodeId, Part, Partition, Time};

/// Facets by name, each the latest that a run has sent.
#[derive(Default)]
pub(super) struct Latest(BTreeMap<String, (Time, Facet)>);

impl Latest {
    pub fn offer(&mut self, time: Time, facets: impl IntoIterator<Item = Facet>) {
        for facet in facets {
            if self.0.get(facet.name()).is_none_or(|old| (old.0, old.1.json()) < (time, facet.json())) {
                self.0.insert(facet.name().into(), (time, facet));
            }
        }
    }

    pub fn finish(self) -> Vec<Facet> {
        self.0.into_values().map(|(_, facet)| facet).collect()
    }
}

/// All that a run said of a table.
#[derive(Default)]
pub(super) struct Mentions {
    /// By the partition in the name.
    facets: BTreeMap<Partition, Latest>,
    /// Those that any `subset` has listed.
    listed: BTreeSet<Partition>,
    /// When the table was named with no partitions listed, and when with some.
    times_whole: BTreeSet<Time>,
    times_listed: BTreeSet<Time>,
    /// Whether a `subset` has chosen rows in another way.
    is_open: bool,
}

impl Mentions {
    pub fn offer(&mut self, partition: Partition, time: Time, facets: Vec<Facet>) {
        if partition.is_whole() {
            let subset = facets.iter().find(|it| it.name() == "subset");
            let listed = if let Some(Meaning::Partitions(listed)) = subset.map(Facet::meaning) {
                &listed[..]
            } else {
                &[]
            };
            self.is_open |= subset.is_some() && listed.is_empty();
            let times = if listed.is_empty() { &mut self.times_whole } else { &mut self.times_listed };
            times.insert(time);
            self.listed.extend(listed.iter().cloned());
        }
        self.facets.entry(partition).or_default().offer(time, facets);
    }

    pub fn access(self, id: NodeId, dataset: Node) -> Access {
        let mut all = Latest::default();
        let mut parts = Vec::new();
        let mut rows = None::<u64>;
        // One event may list the partitions that another has left out.
        let has_whole =
            self.listed.is_empty() || self.is_open || !self.times_whole.is_disjoint(&self.times_listed);
        for (partition, latest) in self.facets {
            latest.0.values().for_each(|(time, facet)| all.offer(*time, [facet.clone()]));
            let facets = latest.finish();
            rows = rows.into_iter().chain(of_run(&facets).rows()).reduce(u64::saturating_add);
            let part = |partition: &Partition, extent| Part {
                partition: partition.clone(),
                extent,
                facets: facets.clone(),
            };
            if partition.is_whole() {
                parts.extend(has_whole.then(|| part(&partition, Extent::Table)));
                parts.extend(self.listed.iter().map(|it| part(it, Extent::Listed)));
            } else {
                parts.push(part(&partition, Extent::Folder));
            }
        }
        parts.extend(parts.is_empty().then(Part::default));
        let partitions = Partition::texts(parts.iter().map(|part| &part.partition));
        let facets = all.finish();
        let lifecycle = facets.iter().find_map(|facet| facet.meaning().lifecycle());
        Access { id, dataset, version: of_run(&facets).version(), rows, lifecycle, partitions, parts, facets }
    }
}

fn of_run(facets: &[Facet]) -> Profile<'_> {
    Profile::new(facets.iter().filter(|facet| Profile::OF_A_RUN.contains(&facet.name())))
}
