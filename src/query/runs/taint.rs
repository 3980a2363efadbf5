//! Where bad data went, and what to do about it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cautions;
use super::evidence::{Evidence, EvidenceCode};
use super::list::{in_order, runs_watching};
use super::provenance::{Provenance, Read};
use super::repair::{Backfill, Repairs};
use super::spread::{Premise, Spread};
use super::status_timeline::{Cells, Status};
use crate::model::{Interval, Kind, Node, NodeId, Note, Order, Partition, Run, Time, sorted};
use crate::query::catalog::FailedTest;
use crate::query::doubts::{Unknown, in_brief};
use crate::query::view::{Subgraph, View};
use crate::storage::schema::run_id_bits;
use crate::{Error, ErrorKind, Result};

/// What bad data has done by some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Taint {
    /// The other datasets that are not clean, by name.
    pub nodes: Vec<Tainted>,
    /// Those that were not clean for a while, and are again.
    pub cleaned: Vec<Node>,
    /// The evidence for each of those, in the same order.
    pub cleaned_by: Vec<Evidence>,
    /// Those that were not clean, and have been dropped or renamed away.
    pub gone: Vec<Node>,
    /// The jobs that were at work while something was not clean, and whose writes cannot be seen.
    pub unknown: Vec<Unknown>,
    /// How many more are fed by something that was not clean, and rest on this: no reported run read it then.
    pub not_reached: usize,
    /// The tests that have failed on the starts, and on all that was ever tainted.
    pub failed_tests: Vec<FailedTest>,
    /// The runs that read a start while it was bad, or a view of one, by when they began. Tests do not count.
    pub readers: Vec<Run>,
    /// The jobs to run again, each after those that feed it. A group is one job, or the jobs of a cycle.
    /// A job that has been retired or deleted is left out.
    pub rerun: Vec<Vec<Node>>,
    /// For those of them that work by partitions or on a schedule, what to run again, in the same order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backfill: Vec<Backfill>,
    /// Jobs whose runs compaction has removed. Their edges are taken as having no runs for that time.
    pub compacted: Vec<Node>,
    /// What may make the answer say too little or too much.
    #[serde(skip)]
    pub notes: Vec<Note>,
    /// The starts, all that was ever tainted, and the jobs that spread it.
    #[serde(skip)]
    pub subgraph: Subgraph,
}

/// A dataset that is not clean.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Tainted {
    /// The dataset.
    #[serde(flatten)]
    pub node: Node,
    /// How sure that is.
    pub status: Status,
    /// When it was last clean.
    pub since: Time,
    /// The partitions that are not clean, in order, unless no run names any. `*` is all that none has named.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<String>,
    /// Why it has that status.
    pub evidence: Evidence,
}

pub(crate) fn taint(view: View<'_>, dataset: NodeId, window: Interval) -> Result<Taint> {
    taint_of_datasets(view, &[(dataset, Partition::default())], window)
}

pub(crate) fn taint_of_datasets(
    view: View<'_>,
    datasets: &[(NodeId, Partition)],
    window: Interval,
) -> Result<Taint> {
    let start = window
        .start()
        .ok_or_else(|| Error::invalid("the window has no start; say when the data went bad"))?;
    if start >= view.window.end {
        let at = view.last_instant();
        return Err(Error::invalid(format!(
            "the data went bad at {start}, after the time asked about, {at}; give a later `at`"
        )));
    }
    let provenance = Provenance::new(view)?;
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (dataset, partition) in datasets {
        parts.entry(provenance.dataset(*dataset)?).or_default().push(partition.clone());
    }
    let bad = window.meet(Interval { start, ..view.window });
    let cells = parts.into_iter().map(|(dataset, parts)| (dataset, Cells::bad(&parts, bad))).collect();
    let mut taint = assess(provenance, &Premise { datasets: cells, ..Premise::default() }, start)?;
    taint.notes.extend(cautions::of_window(view, datasets, window, &taint)?);
    Ok(taint)
}

/// Given that the runs with these ids wrote bad data, as did all that they started: to any output, or `only` to
/// some. It also gives the runs that wrote, and what they wrote.
pub(crate) fn taint_of_runs(
    view: View<'_>,
    ids: &[String],
    only: &[NodeId],
) -> Result<(Taint, Vec<Run>, Vec<Node>)> {
    let mut provenance = Provenance::new(view)?;
    let mut premise = Premise::default();
    let mut writers = BTreeMap::new();
    let only = only.iter().map(|&it| provenance.dataset(it)).collect::<Result<BTreeSet<_>>>()?;
    for id in ids {
        let reader = &mut provenance.reader;
        let mut met = BTreeSet::new();
        let bits = run_id_bits(id).0;
        let mut pending = [reader.with_id(bits)?, reader.children_of(bits)?].concat();
        if pending.is_empty() {
            // The runs that are read from dbt's results have no parent, and share the id of their command.
            for run in runs_watching(view).facet("dbt_run.invocation_id", id).run()?.runs {
                pending.extend(reader.with_id(run_id_bits(&run.id).0)?);
            }
        }
        if pending.is_empty() {
            let message =
                format!("there is no run {id}; it was never reported, or compaction has removed it");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let mut wrote = false;
        while let Some(row) = pending.pop() {
            if met.insert(row.number) {
                pending.extend(reader.children_of(row.id)?);
                for dataset in
                    reader.datasets(&row, true)?.into_iter().filter(|it| only.is_empty() || only.contains(it))
                {
                    premise.writes.insert((row.number, dataset));
                    writers.insert(row.number, row);
                    wrote = true;
                }
            }
        }
        if !wrote {
            let what = if only.is_empty() { "no output" } else { "none of those as an output" };
            return Err(Error::invalid(format!(
                "run {id} names {what}; give the dataset and when it was bad"
            )));
        }
    }
    let runs = in_order(writers.into_values().collect(), &mut provenance.reader)?;
    let start = runs.first().map_or(view.window.start, |run| run.started);
    if start >= view.window.end {
        return Err(Error::invalid(format!(
            "the run began at {start}, after the time asked about; give a later `at`"
        )));
    }
    let starts = sorted(premise.starts().into_iter().map(|id| provenance.name(id)))?;
    Ok((assess(provenance, &premise, start)?, runs, starts))
}

/// Follows bad data from `start` on.
fn assess(mut provenance: Provenance<'_>, premise: &Premise, start: Time) -> Result<Taint> {
    provenance.view.snapshot.at(start).check_horizon()?;
    let window = Interval { start, ..provenance.view.window };
    report(Spread::search(&mut provenance, premise, window)?, premise, window)
}

/// The jobs with unseen writes that may have had something bad in hand, and the notes of the possible edges that mattered.
fn doubts(spread: &Spread<'_, '_>) -> Result<(Vec<Unknown>, Vec<Note>)> {
    let jobs = BTreeMap::from_iter(spread.suspects.iter().map(|it| (it.doubt.to, &it.doubt)));
    let unknown = sorted(
        jobs.values().map(|it| Ok(Unknown { node: spread.provenance.name(it.to)?, reason: it.reason })),
    )?;
    let is_open = |dataset| {
        spread
            .damage
            .get(dataset)
            .is_some_and(|it| it.outcome.cells.any.at(spread.window.end.previous()) == Status::Maybe)
    };
    let open = spread.possible.iter().filter(|it| is_open(it.0)).flat_map(|it| it.1);
    let blind = spread.blind.iter().filter(|it| is_open(it.0)).flat_map(|it| it.1).map(|it| &it.1);
    Ok((
        unknown,
        in_brief(jobs.into_values().chain(open).chain(blind).filter_map(|it| it.note.clone()).collect()),
    ))
}

fn report(mut spread: Spread<'_, '_>, premise: &Premise, window: Interval) -> Result<Taint> {
    let readers = readers(&mut spread, premise, window)?;
    let (unknown, mut notes) = doubts(&spread)?;
    let is_untouched = |id: &&NodeId| id.kind() == Kind::Dataset && spread.cells(**id).next().is_none();
    let not_reached = spread.feeds.keys().filter(is_untouched).count();
    let view = spread.provenance.view;
    let Spread { provenance, damage, compacted, .. } = spread;
    let now = view.last_instant();
    let pinned = view.graph().pin();
    let mut nodes = Vec::new();
    let (mut cleaned, mut gone) = (Vec::new(), Vec::new());
    let mut repairs = Repairs::default();
    let mut edges = BTreeSet::new();
    for (&dataset, damage) in &damage {
        for carrier in &damage.carriers {
            let path = Vec::from_iter(carrier.source.into_iter().chain(carrier.job).chain([dataset]));
            edges.extend(path.windows(2).map(|pair| (pair[0], pair[1], Interval::ALWAYS)));
        }
        repairs.add(damage, provenance)?;
        let Cells { index, timelines, any } = &damage.outcome.cells;
        let (time, why) = damage.outcome.why;
        let node = provenance.name(dataset)?;
        let evidence = why.in_words(time, provenance)?;
        let partitions =
            index.all().iter().zip(timelines).filter(|(_, it)| it.since(now).is_some()).map(|it| it.0);
        match any.since(now) {
            // Rows pass through the name that a parent had.
            Some(_) if provenance.is_lost_relative(dataset, now)? => gone.push(node),
            Some(since) => nodes.push(Tainted {
                node,
                status: any.at(now),
                since,
                partitions: Partition::texts(partitions),
                evidence,
            }),
            None if premise.datasets.contains_key(&dataset) => {}
            None if why.code == EvidenceCode::Dropped && why.job.is_some()
                || provenance.absences(dataset)?.iter().any(|it| it.contains(now)) =>
            {
                gone.push(node)
            }
            None => cleaned.push((node, evidence)),
        }
    }
    nodes.order();
    cleaned.order();
    gone.order();
    // A table that was built under another name is built again from its first step.
    let mut pending =
        Vec::from_iter(damage.values().filter(|it| it.outcome.cells.any.at(now) > Status::Clean));
    let mut steps = BTreeSet::new();
    while let Some(later) = pending.pop() {
        for source in later.carriers.iter().filter_map(|it| it.source) {
            if let Some(step) = damage.get(&source)
                && provenance.name(source).is_ok_and(|it| gone.binary_search(&it).is_ok())
                && steps.insert(source)
            {
                repairs.add_steps(step, provenance)?;
                pending.push(step);
            }
        }
    }

    let mut failed_tests = Vec::new();
    for dataset in &premise.starts() | &damage.keys().copied().collect() {
        failed_tests.extend(provenance.reader.facets.failed_tests(dataset, now)?);
    }
    failed_tests.order();
    let shown = Vec::from_iter(edges.iter().flat_map(|edge| [edge.0, edge.1]).chain(premise.starts()));
    let subgraph = Subgraph::new(&pinned, shown.into_iter(), Vec::from_iter(edges), false)?;
    let jobs = |group: Vec<usize>| {
        Vec::from_iter(
            group.into_iter().map(|at| &subgraph.nodes()[at]).filter(|it| repairs.has(it)).cloned(),
        )
    };
    let rerun = Vec::from_iter(subgraph.order().into_iter().map(jobs).filter(|group| !group.is_empty()));
    let (cleaned, cleaned_by) = cleaned.into_iter().unzip();
    let compacted = sorted(compacted.into_iter().map(|job| provenance.name(job)))?;
    notes.extend(cautions::of_compaction(&compacted));
    Ok(Taint {
        nodes,
        cleaned,
        cleaned_by,
        gone,
        unknown,
        not_reached,
        notes,
        failed_tests,
        readers,
        backfill: rerun.iter().flatten().filter_map(|job| repairs.backfill(job)).collect(),
        rerun,
        compacted,
        subgraph,
    })
}

/// The runs that read a start while it was not clean. It notes the jobs that may have had more.
fn readers(spread: &mut Spread<'_, '_>, premise: &Premise, window: Interval) -> Result<Vec<Run>> {
    let mut readers = BTreeMap::new();
    for start in premise.starts() {
        let bad = Vec::from_iter(spread.cells(start).map(|cells| (cells.any.clone(), cells.any.lasting())));
        if bad.is_empty() {
            continue;
        }
        for way in spread.provenance.ways_to_read(start, window)? {
            let log = spread.provenance.log(way.dataset, way.is_implied)?;
            for span in log.during(window) {
                for read in spread.provenance.read_by(&span, &way)? {
                    let read = if read.dataset == start { read } else { Read::whole(start) };
                    if !spread.seen(&span, &read)?.is_empty() {
                        readers.insert(span.row.number, span.row);
                    }
                }
            }
            for (bad, since_bad) in &bad {
                let lost = log
                    .removed
                    .iter()
                    .filter(|it| if it.pinned { since_bad } else { bad }.onsets(it.span).next().is_some());
                spread.compacted.extend(lost.map(|it| it.job));
            }
        }
    }
    in_order(readers.into_values().collect(), &mut spread.provenance.reader)
}
