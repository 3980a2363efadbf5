//! The runs that may have written one partition of a table.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::provenance::{Log, Provenance, RunSpan};
use crate::Result;
use crate::model::{NodeId, Partition, PartitionIndex, Time};

/// For each table that has been asked about, its writers' runs by the numbers of the partitions.
#[derive(Default)]
pub(super) struct PartitionLogs(HashMap<NodeId, (PartitionIndex, Vec<Vec<RunSpan>>)>);

impl PartitionLogs {
    /// As [`Provenance::log`] of the writers, without the runs that wrote only other partitions.
    pub fn of(
        &mut self,
        dataset: NodeId,
        partition: &Partition,
        ground: &mut Provenance<'_>,
    ) -> Result<Rc<Log>> {
        let all = ground.log(dataset, true)?;
        if partition.is_whole() {
            return Ok(all);
        }
        let (index, spans) = match self.0.entry(dataset) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut spans = BTreeMap::<_, Vec<_>>::from([Default::default()]);
                for span in all.until(Time::MAX) {
                    for part in ground.written_parts(span, dataset)? {
                        spans.entry(part).or_default().push(*span);
                    }
                }
                entry.insert((PartitionIndex::new(spans.keys()), spans.into_values().collect()))
            }
        };
        let spans = index.overlapping(partition).into_iter().flat_map(|at| &spans[at]);
        let spans = BTreeMap::from_iter(spans.map(|span| (span.row.number, *span)));
        Ok(Rc::new(Log::new(spans.into_values().collect(), all.removed.clone())))
    }
}
