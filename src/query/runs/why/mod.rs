//! Why a node is wrong or late: what was unusual upstream of it.
//!
//! `scope` finds the nodes upstream and the runs that bear on the start. The checks in `runs`, `turns`, `job_changes` and
//! `dataset_changes` hold those against each job's own past. `rank` tells causes from symptoms.

mod answer;
mod code;
mod critical;
mod dataset_changes;
mod inquiry;
mod job_changes;
mod rank;
mod runs;
mod scope;
mod series;
mod suspects;
mod turns;
mod usual;

use std::collections::BTreeSet;
use std::time::Duration;

pub use answer::{Figures, NewerSource, Outlook, Suspect, SuspectCode, Turn, Why};
use inquiry::{Inquiry, Subject};
use scope::{Scope, Stage};
use usual::{LEAST_PAST, Measure};

use super::cautions;
use super::provenance::Provenance;
use super::schedule::DAY;
use crate::model::{Interval, Node, NodeId, Note, NoteCode, Time, sorted};
use crate::query::catalog::identities;
use crate::query::view::View;
use crate::{Error, Result, words};

/// A change stays in force, so one from this morning counts though a job has run many times since.
const CHANGES_STAY_NEW: Duration = Duration::from_hours(20);

/// A question for what was unusual upstream of a node. Get one from [`View::why`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct WhyQuery<'a> {
    view: View<'a>,
    node: NodeId,
    since: Option<Time>,
    limit: usize,
    has_turns: bool,
}

impl<'a> WhyQuery<'a> {
    pub(crate) fn new(view: View<'a>, node: NodeId) -> Self {
        Self { view, node, since: None, limit: usize::MAX, has_turns: false }
    }

    /// Looks at all that happened after the node was last known to be right, and not only at what is new in its last run.
    pub fn since(self, time: impl Into<Option<Time>>) -> Self {
        Self { since: time.into(), ..self }
    }

    /// Lists only the likeliest suspects.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Gives each suspect its job's latest runs, with their usual ranges.
    pub fn turns(self, has_turns: bool) -> Self {
        Self { has_turns, ..self }
    }

    /// Asks it.
    ///
    /// # Errors
    /// If the view is of a window or of an earlier commit, `since` is after its instant, or the question is cancelled.
    pub fn run(self) -> Result<Why> {
        let at = self.view.last_instant();
        if let Some(since) = self.since.filter(|&since| since > at) {
            return Err(Error::invalid(format!("`since` is {since}, which is after {at}")));
        }
        let mut provenance = Provenance::new(self.view)?;
        let pinned = &provenance.reader.facets.pinned;
        let start = pinned.resolve(pinned.table_of(self.node)?)?;
        let start = identities::flow_of(self.view.snapshot, start)?.map_or(start, |(_, output)| output);
        let scope = Scope::new(start, self.since, &mut provenance)?;
        let mut inquiry = Inquiry::new(&scope, provenance);
        for (place, stage) in scope.stages.iter().enumerate() {
            self.view.check_cancelled()?;
            inquiry.check(place, stage)?;
        }
        let ranked = rank::rank(&scope, std::mem::take(&mut inquiry.findings));
        let total = ranked.len();
        let suspects = ranked.into_iter().take(self.limit);
        let suspects = suspects.map(|(finding, cause)| inquiry.suspect(finding, cause, self.has_turns));
        let suspects = suspects.collect::<Result<_>>()?;
        let Coverage { compared, without_rows, too_short } = inquiry.coverage()?;
        let newer = inquiry.newer_sources()?;
        let verdict = match total {
            0 if compared == 0 || !too_short.is_empty() => Outlook::Undecided,
            0 => Outlook::Quiet,
            _ => Outlook::Suspects,
        };
        Ok(Why {
            verdict,
            suspects,
            total,
            written: inquiry.path.ready(),
            stale: !newer.is_empty(),
            newer,
            compared,
            without_rows,
            notes: inquiry.notes(compared, &too_short)?,
            too_short,
        })
    }
}

/// How much of the scope could be held against a past.
struct Coverage {
    compared: usize,
    without_rows: usize,
    too_short: Vec<Node>,
}

impl<'s> Inquiry<'s, '_> {
    fn check(&mut self, place: usize, stage: &'s Stage) -> Result<()> {
        let window = self.window_of_changes(stage);
        for series in &stage.series {
            let subject = Subject { place, stage, series: Some(series) };
            self.check_runs(subject, series)?;
            self.check_job(subject, series, window)?;
        }
        let subject = Subject::whole(place, stage);
        if stage.series.is_empty() {
            self.check_definition(subject, window)?;
        }
        if let Some(dataset) = stage.dataset() {
            self.check_writers(place, stage)?;
            self.check_schema(subject, dataset, window)?;
            self.check_tests(subject, dataset)?;
        }
        Ok(())
    }

    /// From the last instant at which a stage was as it had been, to the last at which a change can have mattered.
    fn window_of_changes(&self, stage: &Stage) -> Interval {
        let scope = self.scope;
        let before = stage.series.iter().filter_map(|series| {
            let first = scope.examined(stage, series).first()?;
            Some(series.done_before(first).last().unwrap_or(first).end)
        });
        let read = stage.demand.last_read();
        let start = before.chain(stage.demand.since).min().unwrap_or(read - DAY).min(read - CHANGES_STAY_NEW);
        let start = start.max(scope.floor);
        // Where no run reports a change, it is heard of some time after it was made.
        let end = if stage.series.is_empty() { scope.at } else { scope.until(stage) };
        Interval::closed(start.max(self.provenance.view.snapshot.head.forgotten).min(end), end)
    }

    fn coverage(&mut self) -> Result<Coverage> {
        let mut compared = BTreeSet::new();
        let mut with_rows = BTreeSet::new();
        let mut too_short = BTreeSet::new();
        for stage in &self.scope.stages {
            let Some(series) = stage.series.iter().max_by_key(|it| it.done.len()) else { continue };
            let last = series.done.last().unwrap_or(series.last());
            if series.done.len() > LEAST_PAST {
                compared.insert(last.job());
                if stage.is_view || self.measure(Measure::Rows, stage, last)?.is_some() {
                    with_rows.insert(last.job());
                }
            } else if last.end >= self.scope.floor && !last.is_stream {
                too_short.insert(last.job());
            }
        }
        too_short.extend(self.scope.compacted.iter().filter(|job| !compared.contains(job)));
        Ok(Coverage {
            compared: compared.len(),
            without_rows: compared.len() - with_rows.len(),
            too_short: sorted(too_short.into_iter().map(|job| self.provenance.name(job)))?,
        })
    }

    fn newer_sources(&self) -> Result<Vec<NewerSource>> {
        let mut newer = Vec::new();
        for stage in self.scope.stages.iter().filter(|it| it.dataset().is_some() && !it.is_view) {
            let read = stage.demand.reads.iter().map(|it| it.end).min().unwrap_or(Time::MAX);
            let writes = stage.series.iter().flat_map(|it| &it.done);
            if let Some(written) = writes.map(|it| it.end).max().filter(|&end| end >= read) {
                newer.push(NewerSource { node: self.provenance.name(stage.node)?, written });
            }
        }
        newer.sort_by(|a, b| b.written.cmp(&a.written).then_with(|| a.node.cmp(&b.node)));
        Ok(newer)
    }

    fn notes(&self, compared: usize, too_short: &[Node]) -> Result<Vec<Note>> {
        let nodes = self.scope.stages.iter().map(|it| it.node).collect();
        let mut notes = cautions::of_trace(self.provenance.view, nodes, &[])?;
        let short = if too_short.is_empty() {
            (compared == 0).then(|| "No recent run upstream is known".to_owned())
        } else {
            let jobs = words::some(too_short.iter().map(words::name));
            let cause = if self.scope.compacted.is_empty() { "known" } else { "left by compaction" };
            Some(format!("Fewer than {LEAST_PAST} earlier runs of {jobs} are {cause}"))
        };
        let text = short.map(|it| {
            format!("{it}, so the store cannot tell what is late, slow or an odd count of rows there.")
        });
        notes.extend(text.map(|text| Note::new(NoteCode::ShortHistory, text)));
        Ok(notes)
    }
}
