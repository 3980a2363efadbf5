//! What the events of a run add up to for one dataset.

use std::collections::BTreeMap;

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

/// The facets that a run sent of a table, by the partition in the name.
#[derive(Default)]
pub(super) struct Mentions(BTreeMap<Partition, Latest>);

impl Mentions {
    pub fn offer(&mut self, partition: Partition, time: Time, facets: Vec<Facet>) {
        self.0.entry(partition).or_default().offer(time, facets);
    }

    pub fn access(self, id: NodeId, dataset: Node) -> Access {
        let (mut all, mut parts, mut rows) = (Latest::default(), Vec::new(), None::<u64>);
        for (partition, latest) in self.0 {
            latest.0.values().for_each(|(time, facet)| all.offer(*time, [facet.clone()]));
            let facets = latest.finish();
            rows = rows.into_iter().chain(of_run(&facets).rows()).reduce(u64::saturating_add);
            parts.extend(parts_of(partition, facets));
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

fn parts_of(partition: Partition, facets: Vec<Facet>) -> Vec<Part> {
    let listed = facets.iter().find_map(|facet| match facet.meaning() {
        Meaning::Partitions(listed) if partition.is_whole() && !listed.is_empty() => Some(listed),
        _ => None,
    });
    match listed {
        Some(listed) => {
            let part = |it: &Partition| Part {
                partition: it.clone(),
                extent: Extent::Listed,
                facets: facets.clone(),
            };
            listed.iter().map(part).collect()
        }
        None => vec![Part {
            extent: if partition.is_whole() { Extent::Table } else { Extent::Folder },
            partition,
            facets,
        }],
    }
}
