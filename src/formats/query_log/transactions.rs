//! Holds a log's writes back until their transaction ends, as what is rolled back has replaced nothing.

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use crate::formats::parse_event;
use crate::model::{Event, EventType, Subject, Time};
use crate::sql::{Savepoints, Transaction};

/// The most events that wait for one transaction. Those of a longer one are let go as unfinished.
const MOST_HELD: usize = 50_000;

/// The transaction of one session, if it has one open.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Held(Option<Open>);

#[derive(Default, Serialize, Deserialize)]
struct Open {
    #[serde(deserialize_with = "events")]
    writes: Vec<Event>,
    /// Whether a statement of it has failed, which on some engines undoes the others.
    has_failed: bool,
    is_manual: bool,
    /// Whether a savepoint began it, so that the release of that commits it.
    is_implicit: bool,
    savepoints: Savepoints,
}

fn events<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Event>, D::Error> {
    let texts = Vec::<Box<RawValue>>::deserialize(deserializer)?;
    texts.iter().map(|json| parse_event(json.get()).map_err(de::Error::custom)).collect()
}

impl Held {
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Takes the events of one row, and adds to `done` those whose fate is now known.
    pub fn take(
        &mut self,
        steps: &[Transaction],
        outcome: EventType,
        mut events: Vec<Event>,
        done: &mut Vec<Event>,
    ) {
        let (mut open, has_failed) = (self.0.take(), outcome == EventType::Fail);
        if let Some(open) =
            open.as_mut().filter(|_| outcome == EventType::Other && steps.contains(&Transaction::Commit))
        {
            open.writes = ended(std::mem::take(&mut open.writes), EventType::Other);
        }
        // A row that ends what it begins has played that itself.
        let stays_open =
            !matches!(steps.last(), None | Some(Transaction::Commit | Transaction::Rollback(None)));
        if open.is_none() && stays_open && matches!(steps[0], Transaction::Begin | Transaction::Manual) {
            open = Some(Open::default());
        }
        let earlier = open.as_ref().map_or(0, |it| it.writes.len());
        match &mut open {
            Some(open) if has_failed || events.iter().any(may_write) => {
                open.has_failed |= has_failed;
                open.writes.append(&mut events);
            }
            _ => done.append(&mut events),
        }
        for &step in steps {
            let is_implicit = matches!(step, Transaction::Savepoint(_) | Transaction::Release(_));
            let state = open.get_or_insert_with(|| Open { is_implicit, ..Open::default() });
            if state.play(step, earlier, done) {
                open = state.is_manual.then(|| Open { is_manual: true, ..Open::default() });
            }
        }
        if let Some(open) = open.as_mut().filter(|it| it.writes.len() > MOST_HELD) {
            done.extend(ended(std::mem::take(&mut open.writes), EventType::Other));
        }
        self.0 = open;
    }

    /// The time of its first write.
    pub fn since(&self) -> Option<Time> {
        Some(self.0.as_ref()?.writes.first()?.time)
    }

    /// What is known of its writes so far.
    pub fn unfinished(&self) -> Vec<Event> {
        ended(self.0.iter().flat_map(|it| &it.writes).cloned().collect(), EventType::Other)
    }
}

impl Open {
    /// Says whether a step ends the transaction. So many writes came `earlier` than its row.
    fn play(&mut self, step: Transaction, earlier: usize, done: &mut Vec<Event>) -> bool {
        match step {
            Transaction::Begin => self.is_implicit = false,
            Transaction::Manual => self.is_manual = true,
            Transaction::Savepoint(name) => self.savepoints.set(name, earlier),
            Transaction::Release(name) => {
                return self.savepoints.release(name)
                    && self.is_implicit
                    && self.play(Transaction::Commit, earlier, done);
            }
            Transaction::Commit if !self.has_failed => {
                done.append(&mut self.writes);
                return true;
            }
            Transaction::Commit => return self.roll_back(None, done),
            Transaction::Rollback(name) => return self.roll_back(name, done),
        }
        false
    }

    /// Says whether that ends the transaction.
    fn roll_back(&mut self, savepoint: Option<u64>, done: &mut Vec<Event>) -> bool {
        let kept = self.savepoints.roll_back(savepoint);
        let undone = self.writes.split_off(kept.unwrap_or(0).min(self.writes.len()));
        done.extend(ended(undone, EventType::Abort));
        self.has_failed = false;
        kept.is_none()
    }
}

/// Some events, with `outcome` in place of each completion of a write. It then defines nothing either.
fn ended(mut events: Vec<Event>, outcome: EventType) -> Vec<Event> {
    for event in events.iter_mut().filter(|it| may_write(it)) {
        if let Subject::Run { event_type: event_type @ EventType::Complete, .. } = &mut event.subject {
            *event_type = outcome;
        }
        event.outputs.retain(|it| !it.is_dropped());
        event.outputs.iter_mut().for_each(|it| it.facets.retain(|facet| facet.name() != "datasetType"));
    }
    events
}

/// A query with no table is kept only if it is a call or a definition, or cannot be read.
fn may_write(event: &Event) -> bool {
    !event.outputs.is_empty() || event.inputs.is_empty()
}
