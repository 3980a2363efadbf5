//! Events gathered into runs, and how each run ended.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::EventType::{self, Abort, Complete, Fail, Start};

use super::facts::{Fact, Name, Report, Tick};
use super::statement::Statement;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub job: Name,
    /// A job event has none.
    pub id: Option<u32>,
    /// One at most, unless its events disagree.
    pub parents: BTreeSet<u32>,
    pub streaming: bool,
    /// Whether each of its events names one dataset at most.
    pub is_one_by_one: bool,
    pub is_of_dbt: bool,
    pub first: Tick,
    pub last: Tick,
    pub completed: Option<Tick>,
    /// When it completed, or else when it failed.
    pub ended: Option<Tick>,
    /// All that it had said by each of its events, in order.
    pub so_far: Vec<(Tick, Statement)>,
    pub whole: Statement,
}

impl Run {
    fn new(id: Option<u32>, mut events: Vec<(EventType, &Report)>) -> Self {
        events.sort_by_key(|(_, report)| report.at);
        let (mut whole, mut so_far) = (Statement::default(), Vec::new());
        for (_, report) in &events {
            whole.add(report);
            so_far.push((report.at, whole.clone()));
        }
        let times = |wanted| events.iter().filter(move |it| it.0 == wanted).map(|it| it.1.at);
        let failed = times(Fail).chain(times(Abort)).max();
        let completed = times(Complete).max().filter(|&completed| {
            failed.is_none_or(|failed| times(Start).any(|started| failed < started && started <= completed))
        });
        Self {
            job: events[0].1.job,
            id,
            parents: events.iter().filter_map(|it| Some(id.and(it.1.facets.parent)?.run)).collect(),
            streaming: events.iter().any(|(_, report)| report.streaming),
            is_one_by_one: events
                .iter()
                .map(|it| Statement::new(it.1))
                .all(|it| !it.explicit && it.inputs.len() + it.outputs.len() <= 1),
            is_of_dbt: events.iter().any(|it| it.1.facets.dbt_node.is_some()),
            first: so_far[0].0,
            last: so_far[so_far.len() - 1].0,
            completed,
            ended: completed.or(failed),
            so_far,
            whole,
        }
    }
}

impl Run {
    pub fn has_failed(&self) -> bool {
        self.ended.is_some() && self.completed.is_none()
    }
}

pub fn runs(facts: &[Fact]) -> Vec<Run> {
    let (mut by_id, mut job_events) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for fact in facts {
        match fact {
            Fact::RunEvent { run, event_type, report } => {
                by_id.entry((report.job, *run)).or_default().push((*event_type, report));
            }
            Fact::JobEvent(report) => job_events.push(Run::new(None, vec![(Complete, report)])),
            _ => {}
        }
    }
    by_id.into_iter().map(|((_, id), events)| Run::new(Some(id), events)).chain(job_events).collect()
}
