//! The runs of one partition of a table.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::log::Log;
use super::provenance::Provenance;
use super::reader::RunReader;
use super::span::RunSpan;
use crate::model::{NodeId, Note, NoteCode, Partition, PartitionIndex, Time, map_of};
use crate::query::view::Snapshot;
use crate::{Result, words};

/// For each table that has been asked about, its writers' runs by the numbers of the partitions.
#[derive(Default)]
pub(super) struct PartitionLogs(HashMap<NodeId, (PartitionIndex, Vec<Vec<RunSpan>>)>);

impl PartitionLogs {
    /// As [`Provenance::log`] of the writers, without the runs that wrote only other partitions.
    pub fn of(
        &mut self,
        dataset: NodeId,
        partition: &Partition,
        provenance: &mut Provenance<'_>,
    ) -> Result<Rc<Log>> {
        let all = provenance.log(dataset, true)?;
        if partition.is_whole() {
            return Ok(all);
        }
        let (index, spans) = match self.0.entry(dataset) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut spans = BTreeMap::<_, Vec<_>>::from([Default::default()]);
                for span in all.until(Time::MAX) {
                    for part in provenance.written_parts(span, dataset)? {
                        spans.entry(part).or_default().push(*span);
                    }
                }
                entry.insert((PartitionIndex::new(spans.keys()), spans.into_values().collect()))
            }
        };
        let spans = index.overlapping(partition).into_iter().flat_map(|at| &spans[at]);
        let spans = map_of(spans.map(|span| (span.row.number, *span)));
        Ok(Rc::new(all.narrowed(spans.into_values().collect())))
    }
}

/// A note if no run has named any part of a partition, which may then be mistyped.
pub(crate) fn note_unnamed(
    snapshot: &Snapshot,
    dataset: NodeId,
    partition: &Partition,
) -> Result<Option<Note>> {
    if partition.is_whole() {
        return Ok(None);
    }
    let mut reader = RunReader::new(snapshot)?;
    let mut example = None;
    for job in &reader.jobs(dataset, true)? | &reader.jobs(dataset, false)? {
        for row in reader.of_job(job)?.iter().rev() {
            let run = reader.run(row)?;
            let parts =
                run.inputs.iter().chain(&run.outputs).filter(|it| it.id == dataset).flat_map(|it| &it.parts);
            for named in parts.map(|it| &it.partition).filter(|it| !it.is_whole()) {
                if named.covers(partition) || partition.covers(named) {
                    return Ok(None);
                }
                example.get_or_insert_with(|| named.clone());
            }
        }
    }
    let hint = example.map_or("Its runs name none".into(), |it| format!("Its runs name such as {it}"));
    let text = format!(
        "No run that the store holds names the partition {partition} of {}. {hint}.",
        words::name(&snapshot.node(dataset)?)
    );
    Ok(Some(Note::new(NoteCode::UnknownPartition, text)))
}
