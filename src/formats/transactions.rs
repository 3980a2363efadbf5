//! Holds a log's writes back until their transaction ends, as what is rolled back has replaced nothing.

use std::collections::BTreeMap;

use crate::model::{Event, EventType, Subject, Time};
use crate::sql::{Savepoints, Transaction};

/// The most rows that wait to be put in order, and the most events that wait for one transaction. Those of a longer
/// one are let go as unfinished.
const MOST_HELD: usize = 50_000;

/// One that writes, has failed, or begins or ends a transaction.
pub(super) struct Row {
    pub session: String,
    pub time: Time,
    pub steps: Vec<Transaction>,
    pub has_failed: bool,
    pub events: Vec<Event>,
}

#[derive(Default)]
pub(super) struct Transactions {
    pub rows: Vec<Row>,
    /// The time of the log's first row, and whether an earlier one has come since.
    first: Option<Time>,
    is_backwards: bool,
    /// By session.
    open: BTreeMap<String, Open>,
}

#[derive(Default)]
struct Open {
    writes: Vec<Event>,
    /// Whether a statement of it has failed, which on some engines undoes the others.
    has_failed: bool,
    is_manual: bool,
    savepoints: Savepoints,
}

impl Transactions {
    /// Takes note of the time of any row.
    pub fn pass(&mut self, time: Time) {
        self.is_backwards = time < *self.first.get_or_insert(time);
    }

    /// The events whose fate is known. The rows of a log that has its latest first wait for those before them.
    pub fn settled(&mut self, is_last: bool) -> Vec<Event> {
        if self.is_backwards && !is_last && self.rows.len() < MOST_HELD {
            return Vec::new();
        }
        let (mut rows, mut done) = (std::mem::take(&mut self.rows), Vec::new());
        if self.is_backwards {
            rows.reverse();
        }
        rows.sort_by_key(|row| row.time);
        rows.into_iter().for_each(|row| self.take(row, &mut done));
        if is_last || self.is_backwards {
            done.extend(
                std::mem::take(&mut self.open)
                    .into_values()
                    .flat_map(|it| ended(it.writes, EventType::Other)),
            );
        }
        done
    }

    fn take(&mut self, Row { session, steps, has_failed, mut events, .. }: Row, done: &mut Vec<Event>) {
        let mut open = self.open.remove(&session);
        if open.is_none()
            && matches!(steps.first(), Some(Transaction::Begin | Transaction::Manual))
            && !steps.contains(&Transaction::Commit)
        {
            open = Some(Open::default());
        }
        let earlier = open.as_ref().map_or(0, |it| it.writes.len());
        match &mut open {
            // A row that ends what it begins has played that itself.
            Some(open)
                if earlier > 0
                    || steps.len() < 2
                    || !matches!(steps.last(), Some(Transaction::Rollback(None))) =>
            {
                open.has_failed |= has_failed;
                open.writes.append(&mut events);
            }
            _ => done.append(&mut events),
        }
        for step in steps {
            let state = open.get_or_insert_default();
            let has_ended = match step {
                Transaction::Begin => false,
                Transaction::Manual => {
                    state.is_manual = true;
                    false
                }
                Transaction::Savepoint(name) => {
                    state.savepoints.set(name, earlier);
                    false
                }
                Transaction::Commit if !state.has_failed => {
                    done.append(&mut state.writes);
                    true
                }
                Transaction::Commit => state.roll_back(None, done),
                Transaction::Rollback(name) => state.roll_back(name, done),
            };
            if has_ended {
                open = state.is_manual.then(|| Open { is_manual: true, ..Open::default() });
            }
        }
        if let Some(open) = open.as_mut().filter(|it| it.writes.len() > MOST_HELD) {
            done.extend(ended(std::mem::take(&mut open.writes), EventType::Other));
        }
        self.open.extend(open.map(|open| (session, open)));
    }
}

impl Open {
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
pub(super) fn may_write(event: &Event) -> bool {
    !event.outputs.is_empty() || event.inputs.is_empty()
}
