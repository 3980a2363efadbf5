//! The series of observations that a node has, as one commit knew them.

use crate::Result;
use crate::model::{CommitId, Interval, NodeId, Time};
use crate::query::view::Snapshot;
use crate::storage::schema::{OBSERVATIONS, Observation, PAST_OBSERVATIONS, PastObservation};
use crate::storage::{Record, Table};

pub(crate) struct Observations {
    standing: Table<Observation>,
    /// What has been taken back. Only a snapshot of an earlier commit sees any of it.
    past: Option<Table<PastObservation>>,
    known_at: CommitId,
}

impl Observations {
    pub fn new(snapshot: &Snapshot) -> Self {
        let txn = &snapshot.graph.txn;
        let past = snapshot.graph.known_at.map(|_| PAST_OBSERVATIONS.open(txn));
        Self { standing: OBSERVATIONS.open(txn), past, known_at: snapshot.head.commit.id }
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
        let (end, mut latest) = (Interval::instant(time).end, Vec::<Observation>::new());
        let limit = Observation { node, name, time: end, ..Observation::MIN };
        for observation in self.standing.scan_back(limit, |it| (it.node, it.name) == (node, name)) {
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
        for row in self.standing.scan(first, |it| (it.node, it.name) == (node, name)) {
            let row = row?;
            if row.added <= self.known_at {
                return Ok(Some(row.time));
            }
        }
        Ok(None)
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
        let (mut found, mut name) = (Vec::new(), names.start);
        while name < names.end {
            let standing =
                self.standing.first(Observation { node, name, ..Observation::MIN }, |it| it.node == node)?;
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
