//! Every read and write of every dataset, in one pass over the runs. A read counts as it does for `runs --readers`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;

use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::model::{Direction, Interval, Kind, NodeId, Time, TimeSet};
use crate::query::catalog::{identities, is_test_job};
use crate::query::view::View;

/// A job's use of a dataset.
pub(crate) struct DatasetUse {
    pub dataset: NodeId,
    pub job: NodeId,
    pub writes: bool,
    /// `run`; `view` for a read through views; or `compacted` for runs of which only a summary is left.
    pub by: &'static str,
    pub first: Time,
    pub last: Time,
}

/// Some datasets, each with when it counts.
type Sources = Rc<BTreeMap<NodeId, TimeSet>>;

struct Uses<'a, 'v> {
    provenance: Provenance<'a>,
    /// What each dataset is a view of, and the parents of each dbt model that its runs leave out.
    beneath: HashMap<NodeId, Sources>,
    implied: HashMap<NodeId, Sources>,
    visit: &'v mut dyn FnMut(DatasetUse) -> Result<()>,
}

pub(crate) fn each_use(view: View<'_>, visit: &mut dyn FnMut(DatasetUse) -> Result<()>) -> Result<()> {
    let provenance = Provenance::new(view)?;
    let mut uses = Uses { provenance, beneath: HashMap::default(), implied: HashMap::default(), visit };
    for job in view.graph().ids(Kind::Job) {
        let log = uses.provenance.log_of(job)?;
        log.until(Time::MAX).iter().try_for_each(|span| uses.of_run(span))?;
        for summary in uses.provenance.reader.summaries(job)? {
            uses.of_removed(
                job,
                Interval::closed(summary.first_seen, summary.last_seen),
                summary.completed > 0,
            )?;
        }
        uses.provenance.forget_runs();
    }
    Ok(())
}

impl Uses<'_, '_> {
    fn of_run(&mut self, span: &RunSpan) -> Result<()> {
        let job = span.row.job;
        let named = self.provenance.reader.named(&span.row)?;
        let at_work = Interval::closed(span.row.first, span.row.last);
        let mut read = named.read.clone();
        if self.provenance.has_unlinks() {
            read = self.provenance.inputs(span)?.into_iter().map(|it| it.dataset).collect();
        }
        for &dataset in &named.written {
            if (named.streaming || span.is_completed()) && self.provenance.wrote(span, dataset)? {
                let [first, last] =
                    if named.streaming { [span.row.first, span.row.last] } else { [span.end; 2] };
                (self.visit)(DatasetUse { dataset, job, writes: true, by: "run", first, last })?;
            }
            read.extend(held_in(&*self.implied(dataset)?, at_work));
        }
        if read.is_empty() || self.provenance.is_test(span)? {
            return Ok(());
        }
        self.reads(job, read, at_work, "run")
    }

    /// They are taken to have used all that the graph has their job use then.
    fn of_removed(&mut self, job: NodeId, span: Interval, has_completed: bool) -> Result<()> {
        let mut used = [Direction::Upstream, Direction::Downstream].map(|it| (it, BTreeSet::new()));
        for actor in identities::with_identities(self.provenance.view.snapshot, job)? {
            for (direction, datasets) in &mut used {
                let hops = self.provenance.reader.facets.pinned.hops(*direction, actor, span.start)?;
                let peers = self.provenance.view.open_within(hops, span).map(|it| it.0);
                datasets.extend(peers.filter(|it| it.kind() == Kind::Dataset));
            }
        }
        let [(_, read), (_, written)] = used;
        if written.is_empty() && self.only_tests(job, &read, span.end.previous())? {
            return Ok(());
        }
        if has_completed {
            let last = span.end.previous();
            for dataset in written {
                (self.visit)(DatasetUse {
                    dataset,
                    job,
                    writes: true,
                    by: "compacted",
                    first: span.start,
                    last,
                })?;
            }
        }
        self.reads(job, read, span, "compacted")
    }

    /// Whether a job says that it is a test, or has tested what it `read`.
    fn only_tests(&mut self, job: NodeId, read: &BTreeSet<NodeId>, time: Time) -> Result<bool> {
        let facets = &mut self.provenance.reader.facets;
        let mut is_test = is_test_job(&facets.named(job, &["jobType"], time)?);
        for &dataset in read {
            is_test |= facets.tests_over_time(dataset)?.iter().any(|((author, _), _)| *author == job);
        }
        Ok(is_test)
    }

    fn reads(
        &mut self,
        job: NodeId,
        mut read: BTreeSet<NodeId>,
        span: Interval,
        by: &'static str,
    ) -> Result<()> {
        let mut pending = Vec::from_iter(read.iter().map(|&dataset| (dataset, by)));
        while let Some((dataset, how)) = pending.pop() {
            let last = span.end.previous();
            (self.visit)(DatasetUse { dataset, job, writes: false, by: how, first: span.start, last })?;
            let sources = self.beneath(dataset)?;
            let new = held_in(&sources, span).filter(|&it| read.insert(it));
            pending.extend(new.map(|source| (source, if by == "run" { "view" } else { by })));
        }
        Ok(())
    }

    fn beneath(&mut self, dataset: NodeId) -> Result<Sources> {
        if !self.beneath.contains_key(&dataset) {
            let as_view = self.provenance.as_view(dataset, Interval::ALWAYS)?;
            let mut sources = BTreeMap::new();
            if !as_view.is_empty() {
                sources = self.provenance.view.near(dataset, Direction::Upstream, as_view.span())?;
                sources.retain(|source, _| source.kind() == Kind::Dataset);
                sources.values_mut().for_each(|times| *times = times.meet(&as_view));
            }
            self.beneath.insert(dataset, sources.into());
        }
        Ok(self.beneath[&dataset].clone())
    }

    fn implied(&mut self, dataset: NodeId) -> Result<Sources> {
        if !self.implied.contains_key(&dataset) {
            self.implied.insert(dataset, self.provenance.implied(dataset, Interval::ALWAYS)?.into());
        }
        Ok(self.implied[&dataset].clone())
    }
}

fn held_in(sources: &BTreeMap<NodeId, TimeSet>, span: Interval) -> impl Iterator<Item = NodeId> {
    sources.iter().filter(move |(_, times)| times.within(span).next().is_some()).map(|(&source, _)| source)
}
