//! Runs in order of time, and for a job, by the datasets that they name.

use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;

use super::reader::RunReader;
use super::span::{Removed, RunSpan};
use crate::Result;
use crate::model::{Interval, NodeId, Time};

/// Some runs.
pub(crate) struct Log {
    /// By end.
    spans: Vec<RunSpan>,
    longest: Duration,
    /// In the log of a dataset, the runs of its jobs that name none. All their datasets share these.
    silent: Vec<Rc<Log>>,
    pub removed: Vec<Removed>,
}

/// The runs of one job, by what they wrote or by what they read.
pub(super) struct Index {
    named: HashMap<NodeId, Vec<RunSpan>>,
    silent: Rc<Log>,
}

impl Log {
    pub(super) fn of_job(job: NodeId, reader: &mut RunReader<'_>) -> Result<Self> {
        let mut rows = reader.of_job(job)?;
        reader.abort_skipped(job, &mut rows)?;
        let spans = rows.into_iter().map(|row| Ok(RunSpan { row, end: reader.end_of(&row)? }));
        let spans = spans.collect::<Result<_>>()?;
        let removed = reader.summaries(job)?.into_iter().map(|it| Removed {
            job,
            span: Interval::closed(it.first_seen, it.last_seen),
            pinned: it.pinned,
            faulty: it.failed + it.aborted + it.unfinished > 0,
        });
        Ok(Self::new(spans, Vec::new(), removed.collect()))
    }

    pub(super) fn of_dataset(dataset: NodeId, jobs: &[Rc<Index>]) -> Self {
        Self::new(
            jobs.iter().filter_map(|job| job.named.get(&dataset)).flatten().copied().collect(),
            jobs.iter().map(|job| job.silent.clone()).filter(|it| !it.spans.is_empty()).collect(),
            jobs.iter().flat_map(|job| &job.silent.removed).copied().collect(),
        )
    }

    /// The same, with only these of the runs that name the dataset.
    pub(super) fn narrowed(&self, spans: Vec<RunSpan>) -> Self {
        Self::new(spans, self.silent.clone(), self.removed.clone())
    }

    fn new(mut spans: Vec<RunSpan>, silent: Vec<Rc<Self>>, removed: Vec<Removed>) -> Self {
        spans.sort_by_key(|it| (it.end, it.row));
        let longest = spans.iter().map(|it| it.end.since(it.row.first)).max().unwrap_or_default();
        Self { spans, longest, silent, removed }
    }

    /// Those that ended by `time`, the earliest first, without the silent ones.
    pub fn until(&self, time: Time) -> &[RunSpan] {
        &self.spans[..self.spans.partition_point(|it| it.end <= time)]
    }

    /// Those that were at work in `window`, without the silent ones.
    pub fn during(&self, window: Interval) -> impl Iterator<Item = RunSpan> {
        let rest = &self.spans[self.spans.partition_point(|it| it.end < window.start)..];
        let near = rest.iter().take_while(move |it| it.end.since(window.end) <= self.longest);
        near.filter(move |it| it.row.first < window.end).copied()
    }

    /// The same with the silent ones, which may have touched the dataset too.
    pub fn all_during(&self, window: Interval) -> Vec<RunSpan> {
        let mut spans = Vec::from_iter(self.during(window));
        spans.extend(self.silent.iter().flat_map(|log| log.during(window)));
        spans.sort_by_key(|it| (it.end, it.row));
        spans
    }
}

impl Index {
    pub fn new(job: &Log, written: bool, reader: &mut RunReader<'_>) -> Result<Self> {
        let mut named = HashMap::<_, Vec<_>>::default();
        let mut silent = Vec::new();
        for span in &job.spans {
            let of_run = reader.named(&span.row)?;
            let datasets = of_run.side(written);
            silent.extend(datasets.is_empty().then_some(*span));
            datasets.iter().for_each(|&dataset| named.entry(dataset).or_default().push(*span));
        }
        Ok(Self { named, silent: Rc::new(Log::new(silent, Vec::new(), job.removed.clone())) })
    }
}
