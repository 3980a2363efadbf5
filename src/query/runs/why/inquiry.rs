//! What the checks share: the scope, the runs that have been read, and what has been found.

use foldhash::HashMap;

use super::super::provenance::Provenance;
use super::answer::SuspectCode;
use super::critical::CriticalPath;
use super::scope::{Scope, Stage};
use super::series::{Attempt, Series};
use super::usual::{Measure, Past};
use crate::model::{NodeId, Time};
use crate::{Result, words};

/// One series of one stage, or a stage as a whole.
#[derive(Clone, Copy)]
pub(super) struct Subject<'s> {
    pub place: usize,
    pub stage: &'s Stage,
    pub series: Option<&'s Series>,
}

/// A suspect that has no rank yet.
pub(super) struct Finding<'s> {
    pub subject: Subject<'s>,
    pub code: SuspectCode,
    pub text: String,
    pub run: Option<Attempt>,
    /// When it began, and when it was seen.
    pub onset: Time,
    pub seen: Time,
    /// How likely a cause it is by itself, from 0 to 10.
    pub weight: f64,
}

impl Finding<'_> {
    pub fn job(&self) -> Option<NodeId> {
        let of_run = self.run.as_ref().or(self.subject.series.map(Series::last)).map(Attempt::job);
        of_run.or(self.subject.stage.dataset().is_none().then_some(self.subject.stage.node))
    }

    /// The job or the dataset, whichever it is about.
    pub fn node(&self) -> NodeId {
        match self.code {
            SuspectCode::Rows | SuspectCode::Schema | SuspectCode::Test => self.subject.stage.node,
            _ => self.job().unwrap_or(self.subject.stage.node),
        }
    }
}

impl<'s> Subject<'s> {
    /// A stage as a whole, with the series that ran last.
    pub fn whole(place: usize, stage: &'s Stage) -> Self {
        Self { place, stage, series: stage.series.iter().max_by_key(|it| it.last().start) }
    }

    /// A finding at one instant, of no run.
    pub fn finding(self, code: SuspectCode, weight: f64, time: Time, text: String) -> Finding<'s> {
        Finding { subject: self, code, text, run: None, onset: time, seen: time, weight }
    }

    pub fn finding_in(self, code: SuspectCode, weight: f64, run: &Attempt, text: String) -> Finding<'s> {
        Finding { run: Some(*run), seen: run.end, ..self.finding(code, weight, run.start, text) }
    }
}

pub(super) struct Inquiry<'s, 'a> {
    pub provenance: Provenance<'a>,
    pub scope: &'s Scope,
    pub path: CriticalPath,
    pub findings: Vec<Finding<'s>>,
    /// How many runs are held against their past.
    tried: usize,
    /// By run number and dataset.
    rows: HashMap<(u64, NodeId), Option<u64>>,
}

impl<'s, 'a> Inquiry<'s, 'a> {
    pub fn new(scope: &'s Scope, provenance: Provenance<'a>) -> Self {
        let examined =
            |stage: &Stage| stage.series.iter().map(|it| scope.examined(stage, it).len()).sum::<usize>();
        Self {
            provenance,
            scope,
            path: CriticalPath::new(scope),
            findings: Vec::new(),
            tried: scope.stages.iter().map(examined).sum(),
            rows: HashMap::default(),
        }
    }

    pub fn name(&self, node: NodeId) -> Result<String> {
        Ok(words::name(&self.provenance.name(node)?))
    }

    pub fn measure(&mut self, measure: Measure, stage: &Stage, run: &Attempt) -> Result<Option<f64>> {
        if measure == Measure::Seconds {
            return Ok(Some(run.took().as_secs_f64()));
        }
        if !run.is_completed() || stage.is_view {
            return Ok(None);
        }
        let Some(dataset) = stage.dataset() else { return Ok(None) };
        let key = (run.span.row.number, dataset);
        if !self.rows.contains_key(&key) {
            self.rows.insert(key, None);
            for output in self.provenance.reader.outputs(&run.span.row)? {
                self.rows.insert((key.0, output.id), output.rows);
            }
        }
        Ok(self.rows[&key].map(|rows| rows as f64))
    }

    /// Asks something of the runs of a series that completed before `run`.
    pub fn with_past<T>(
        &mut self,
        measure: Measure,
        (stage, series): (&Stage, &Series),
        run: &Attempt,
        ask: impl FnOnce(&mut Past<'_>) -> Result<T>,
    ) -> Result<T> {
        let past = series.done_before(run);
        let tried = self.tried;
        let mut read = |place: usize| self.measure(measure, stage, &past[place]);
        ask(&mut Past::new(measure, &series.done_starts[..past.len()], tried, &mut read))
    }
}
