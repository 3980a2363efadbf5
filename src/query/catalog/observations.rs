//! The series of observations that a node has, as one commit knew them.

use crate::Result;
use crate::model::{CommitId, Interval, NodeId, Time};
use crate::query::view::Snapshot;
use crate::storage::schema::{OBSERVATIONS, Observation, PAST_OBSERVATIONS, PastObservation};
use crate::storage::{Record, Table};

pub(crate) struct Observations {
    standing: Table<Observation>,
    /// For a question about many nodes: the same with only the [`ends`] of each series.
    ends: Option<Table<Observation>>,
    /// What has been taken back. Only a snapshot of an earlier commit sees any of it.
    past: Option<Table<PastObservation>>,
    known_at: CommitId,
}

impl Observations {
    pub fn new(snapshot: &Snapshot) -> Self {
        let txn = &snapshot.graph.txn;
        let past = snapshot.graph.known_at.map(|_| PAST_OBSERVATIONS.open(txn));
        Self { standing: OBSERVATIONS.open(txn), ends: None, past, known_at: snapshot.head.commit.id }
    }

    /// One whose cost does not grow with the length of series, where it is asked about a time after their ends.
    pub fn of_many(snapshot: &Snapshot) -> Self {
        let is_latest = snapshot.graph.known_at.is_none();
        let ends = is_latest.then(|| OBSERVATIONS.open(&snapshot.graph.txn).thinned(ends));
        Self { ends, ..Self::new(snapshot) }
    }

    /// Those of one series in `window` that have been taken back since.
    fn taken_back(&mut self, node: NodeId, name: u64, window: Interval) -> Result<Vec<Observation>> {
        let Some(past) = &mut self.past else { return Ok(Vec::new()) };
        let first = PastObservation { node, name, time: window.start, ..PastObservation::MIN };
        let rows = past.scan(first, |it| (it.node, it.name) == (node, name) && it.time < window.end);
        rows.filter_map(|row| row.map(|it| it.known_at(self.known_at)).transpose()).collect()
    }

    /// Those of one series, at the last instant up to `time` that has any.
    pub fn latest(&mut self, node: NodeId, name: u64, time: Time) -> Result<Vec<Observation>> {
        let end = Interval::instant(time).end;
        let limit = Observation { node, name, time: end, ..Observation::MIN };
        let is_of_series = |it: &Observation| (it.node, it.name) == (node, name);
        let mut table = &mut self.standing;
        if let Some(ends) = &mut self.ends
            && ends.first(limit, is_of_series)?.is_none()
        {
            table = ends;
        }
        let mut latest = Vec::<Observation>::new();
        for observation in table.scan_back(limit, is_of_series) {
            let observation = observation?;
            if latest.first().is_some_and(|first| first.time != observation.time) {
                break;
            }
            latest.extend((observation.added <= self.known_at).then_some(observation));
        }
        latest.extend(self.taken_back(node, name, Interval { start: Time::MIN, end })?);
        let last = latest.iter().map(|it| it.time).max();
        latest.retain(|it| Some(it.time) == last);
        Ok(latest)
    }

    /// The time of the first of one series that stands.
    pub fn earliest(&mut self, node: NodeId, name: u64) -> Result<Option<Time>> {
        let first = Observation { node, name, ..Observation::MIN };
        let table = self.ends.as_mut().unwrap_or(&mut self.standing);
        for row in table.scan(first, |it| (it.node, it.name) == (node, name)) {
            let row = row?;
            if row.added <= self.known_at {
                return Ok(Some(row.time));
            }
        }
        Ok(None)
    }

    /// Adds some times up to `until` at which a fact mentioned a node. The first and the last are among them.
    pub fn add_mentions(&mut self, node: NodeId, until: Time, times: &mut Vec<Time>) -> Result<()> {
        if let Some(ends) = &mut self.ends {
            let mut is_past_ends = true;
            for row in ends.scan(Observation { node, ..Observation::MIN }, |it| it.node == node) {
                let row = row?;
                is_past_ends &= row.time <= until;
                times.extend((row.time <= until && Observation::is_mention(row.name)).then_some(row.time));
            }
            if is_past_ends {
                return Ok(());
            }
        }
        for name in self.series(node, Observation::ALL)? {
            if Observation::is_mention(name) {
                times.extend(self.earliest(node, name)?.filter(|&first| first <= until));
                times.extend(self.latest(node, name, until)?.pop().map(|it| it.time));
            }
        }
        Ok(())
    }

    /// Those of one series in `window`, in any order.
    pub fn within(&mut self, node: NodeId, name: u64, window: Interval) -> Result<Vec<Observation>> {
        let mut all = self.taken_back(node, name, window)?;
        let first = Observation { node, name, time: window.start, ..Observation::MIN };
        for row in self.standing.scan(first, |it| (it.node, it.name) == (node, name) && it.time < window.end)
        {
            all.extend(Some(row?).filter(|it| it.added <= self.known_at));
        }
        Ok(all)
    }

    /// Those of `names` that are series of the node at any commit, in order.
    pub fn series(&mut self, node: NodeId, names: std::ops::Range<u64>) -> Result<Vec<u64>> {
        let mut found = Vec::new();
        let mut name = names.start;
        while name < names.end {
            let table = self.ends.as_mut().unwrap_or(&mut self.standing);
            let standing =
                table.first(Observation { node, name, ..Observation::MIN }, |it| it.node == node)?;
            let first = PastObservation { node, name, ..PastObservation::MIN };
            let past = self.past.as_mut().map_or(Ok(None), |past| past.first(first, |it| it.node == node))?;
            match standing.map(|it| it.name).into_iter().chain(past.map(|it| it.name)).min() {
                Some(next) if next < names.end => {
                    found.push(next);
                    name = next + 1;
                }
                _ => break,
            }
        }
        Ok(found)
    }
}

/// Of each series among some rows, the first, and all that have the time of the last.
fn ends(rows: &[Observation]) -> Vec<Observation> {
    let mut kept = Vec::new();
    for series in rows.chunk_by(|a, b| (a.node, a.name) == (b.node, b.name)) {
        let last_time = series[series.len() - 1].time;
        kept.push(series[0]);
        kept.extend(series[1..].iter().filter(|it| it.time == last_time));
    }
    kept.shrink_to_fit();
    kept
}
