//! What the earlier queries of a log have left in each session: a database in use, and temporary tables.
//!
//! A temporary table is no dataset. A query that names one is read after the statements that made it. The sessions that a
//! log leaves open are kept in the store, so that the next log goes on from them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::logged_query::Query;
use crate::model::{Facet, Meaning, Time};
use crate::sql::{Change, Lineage, Transaction};

/// The most text that is kept for one temporary table. Past that, only its sources are.
const MAX_TEXT: usize = 64 << 10;
/// The most that is kept in the store for all sessions, the latest first.
const MAX_KEPT: usize = 1 << 20;
/// How long before the end of a log a session must have had a query, to be kept.
pub(super) const MAX_IDLE: Duration = Duration::from_hours(48);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Sessions {
    /// By their ids.
    pub open: BTreeMap<String, Session>,
    /// That of the log which has left them.
    pub end: Option<Time>,
    /// How many logs that came late have added to them.
    pub revision: i64,
}

impl Sessions {
    pub const NAME: &str = "open_sessions";

    pub fn of(facet: &Facet) -> Self {
        serde_json::from_str(facet.json()).unwrap_or_default()
    }

    /// Leaves those that a log which starts after `end` may need.
    pub fn keep_open(&mut self, end: Time) {
        let mut open = Vec::from_iter(std::mem::take(&mut self.open));
        self.end = Some(end);
        open.retain(|(_, it)| {
            end.since(it.last) <= MAX_IDLE && (it.scope != InUse::default() || !it.tables.is_empty())
        });
        open.sort_by_key(|it| std::cmp::Reverse(it.1.last));
        let mut size = 0;
        self.open.extend(open.into_iter().take_while(|it| {
            size += serde_json::json!(it).to_string().len();
            size <= MAX_KEPT
        }));
    }

    /// Adds what an `earlier` log has left, which these began without.
    pub fn go_on_from(&mut self, earlier: Self) {
        self.revision += 1;
        for (id, earlier) in earlier.open {
            let later = self.open.remove(&id).unwrap_or_default();
            self.open.insert(id, earlier.followed_by(later));
        }
    }

    pub fn to_facet(&self) -> Facet {
        Facet::with_meaning(Self::NAME, serde_json::json!(self).to_string(), Meaning::None)
    }
}

/// A database and a schema, each with when it was chosen, if it was. An empty name stands for none.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct InUse(pub [Option<(Time, String)>; 2]);

impl InUse {
    pub fn chosen_at(time: Time, names: [Option<String>; 2]) -> Self {
        Self(names.map(|it| it.map(|name| (time, name))))
    }

    /// Takes those of the `other` choices that were made later than its own.
    pub fn or_later(mut self, other: &Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            if own.as_ref().map(|it| it.0) < other.as_ref().map(|it| it.0) {
                own.clone_from(other);
            }
        }
        self
    }
}

type Tables = BTreeMap<Arc<str>, Arc<Temporary>>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Session {
    /// What its queries have chosen.
    pub scope: InUse,
    tables: Tables,
    /// As they were when the transaction began, and at each of its savepoints.
    saved: Vec<(Option<u64>, Tables)>,
    has_failed: bool,
    count: u64,
    last: Time,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Temporary {
    steps: BTreeSet<Step>,
    /// Those that gave it its columns, which count even when it has been emptied.
    made: BTreeSet<Step>,
    sources: Vec<Arc<str>>,
    /// What was in use when it was last written.
    pub scope: InUse,
    /// When the first of its rows were read from those.
    began: Option<Time>,
    /// When it was last written.
    pub written: Time,
    is_read: bool,
}

/// A statement that wrote a temporary table.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Step {
    number: u64,
    time: Time,
    /// The same for texts that name the same tables and files, and differ only in other literals.
    shape: u64,
    text: Arc<str>,
}

/// The temporary tables that a query names.
pub(super) struct Earlier(Tables);

impl Temporary {
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|it| &*it.text)
    }
}

impl Earlier {
    /// The statements that made them, in order.
    pub fn steps(&self) -> impl Iterator<Item = (Time, Arc<str>)> {
        let steps = BTreeSet::from_iter(self.0.values().flat_map(|it| &it.steps));
        steps.into_iter().map(|it| (it.time, it.text.clone()))
    }

    /// When the first of those began to read.
    pub fn began(&self) -> Option<Time> {
        self.0.values().filter_map(|it| it.began).min()
    }
}

impl Default for Session {
    fn default() -> Self {
        let (scope, tables, saved, has_failed, count) = Default::default();
        Self { scope, tables, saved, has_failed, count, last: Time::MIN }
    }
}

impl Session {
    /// `alone` is the query as it reads with no earlier statement.
    pub fn before(&self, alone: &Lineage) -> Earlier {
        let named = alone.named.iter().filter_map(|it| self.tables.get_key_value(it));
        Earlier(named.map(|(name, table)| (name.clone(), table.clone())).collect())
    }

    pub fn fail(&mut self) {
        self.has_failed = !self.saved.is_empty();
    }

    /// Takes a query of which it is not known how it ended. A table may hold what it had, and what that gives it.
    pub fn take_unsure(&mut self, query: &Query, lineage: &Lineage) {
        let began = query.began.unwrap_or(query.time);
        for (name, new) in lineage.temporary.iter().filter(|it| it.1.change.is_some()) {
            self.count += 1;
            let old = self.tables.remove(name);
            let sources = Vec::from_iter(BTreeSet::from_iter(
                old.iter().flat_map(|it| &it.sources).chain(&new.sources).cloned(),
            ));
            let steps = BTreeSet::from([self.summary(name, &sources, began)]);
            let first = old.and_then(|it| it.began).or(Some(began));
            let table = Temporary {
                made: steps.clone(),
                steps,
                sources,
                scope: query.scope.clone(),
                began: first,
                written: began,
                is_read: true,
            };
            self.tables.insert(name.clone(), table.into());
        }
    }

    /// Takes a query that has completed.
    pub fn take(&mut self, query: &Query, earlier: &Earlier, lineage: &Lineage, shape: u64) {
        let time = query.time;
        let began = query.began.unwrap_or(time);
        self.scope = InUse::chosen_at(time, lineage.scope.clone()).or_later(&self.scope);
        (self.count, self.last) = (self.count + 1, time);
        let before = (!lineage.transactions.is_empty()).then(|| self.tables.clone());
        for name in earlier.0.keys().filter(|it| !lineage.temporary.contains_key(*it)) {
            self.tables.remove(name);
        }
        // One that is gone, as after a rename, may have been read.
        let read = earlier.0.iter().filter(|it| lineage.temporary.get(it.0).is_none_or(|it| it.is_read));
        let read = Vec::from_iter(read.map(|it| it.1));
        let shape =
            XxHash3_64::oneshot_with_seed(shape, serde_json::json!(lineage.named).to_string().as_bytes());
        let step = Step { number: self.count, time, shape, text: query.as_step() };
        for (name, table) in &lineage.temporary {
            let Some(change) = table.change else {
                if let Some(known) = self.tables.get_mut(name).filter(|it| table.is_read && !it.is_read) {
                    Arc::make_mut(known).is_read = true;
                }
                continue;
            };
            let old = earlier.0.get(name).filter(|_| change != Change::Made);
            let kept = old.filter(|_| change != Change::Emptied);
            let mut steps =
                old.map(|it| if kept.is_some() { &it.steps } else { &it.made }).cloned().unwrap_or_default();
            let rests_on = read.iter().flat_map(|it| &it.steps);
            // To repeat a statement adds nothing, unless what it reads has changed.
            let newest = rests_on.clone().map(|it| it.number).max();
            let is_repeat = change == Change::Filled
                && steps.iter().any(|it| it.shape == shape && Some(it.number) > newest);
            steps.extend(rests_on.cloned().chain((!is_repeat).then(|| step.clone())));
            let is_long = steps.iter().map(|it| it.text.len()).sum::<usize>() > MAX_TEXT;
            if is_long {
                steps = [self.summary(name, &table.sources, time)].into();
            }
            let made =
                old.filter(|_| change < Change::Altered && !is_long).map_or(&steps, |it| &it.made).clone();
            let own = (!table.sources.is_empty() || !lineage.calls.is_empty() && change != Change::Emptied)
                .then_some(began);
            let began = read.iter().copied().chain(kept).filter_map(|it| it.began).chain(own).min();
            let sources = table.sources.clone();
            let table = Temporary {
                steps,
                made,
                sources,
                scope: query.scope.clone(),
                began,
                written: time,
                is_read: false,
            };
            self.tables.insert(name.clone(), table.into());
        }
        before.iter().for_each(|before| lineage.transactions.iter().for_each(|&it| self.play(it, before)));
    }

    /// `before` has the tables as they were before the row of this step.
    fn play(&mut self, step: Transaction, before: &Tables) {
        match step {
            Transaction::Begin | Transaction::Manual if self.saved.is_empty() => {
                self.saved.push((None, before.clone()))
            }
            Transaction::Savepoint(name) => self.saved.push((Some(name), before.clone())),
            Transaction::Commit if !self.has_failed => self.saved.clear(),
            Transaction::Commit => self.play(Transaction::Rollback(None), before),
            Transaction::Rollback(name) => {
                let kept = self.saved.iter().rposition(|it| name.is_some() && it.0 == name);
                // Some engines keep the tables that were made since.
                self.tables
                    .extend(self.saved.get(kept.unwrap_or(0)).map(|it| it.1.clone()).unwrap_or_default());
                self.saved.truncate(kept.map_or(0, |at| at + 1));
                self.has_failed = false;
            }
            _ => {}
        }
    }

    /// One statement that gives a table some `sources`.
    fn summary(&self, name: &str, sources: &[Arc<str>], time: Time) -> Step {
        let quoted = |it: &Arc<str>| {
            if it.contains(['/', ':']) { format!("'{}'", it.replace('\'', "''")) } else { it.to_string() }
        };
        let query = match sources {
            [] => "(unknown int)".into(),
            _ => format!("as select * from {}", Vec::from_iter(sources.iter().map(quoted)).join(", ")),
        };
        Step {
            number: self.count,
            time,
            shape: self.count,
            text: format!("create temporary table {name} {query}").into(),
        }
    }

    /// When the oldest rows of its temporary tables were read.
    pub fn began(&self) -> Option<Time> {
        self.tables.values().filter_map(|it| it.began).min()
    }

    /// Those of its temporary tables.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(AsRef::as_ref)
    }

    /// One session of this and a `later` part of it, which took this one's temporary tables for others.
    fn followed_by(self, later: Self) -> Self {
        let after = |steps: &BTreeSet<Step>| {
            BTreeSet::from_iter(steps.iter().map(|it| Step { number: it.number + self.count, ..it.clone() }))
        };
        let mut tables = self.tables.clone();
        for (name, table) in &later.tables {
            let mut joined =
                Temporary { steps: after(&table.steps), made: after(&table.made), ..(**table).clone() };
            for source in table.sources.iter().filter_map(|it| self.tables.get(it)) {
                joined.steps.extend(source.steps.iter().cloned());
                joined.made.extend(source.made.iter().cloned());
                joined.sources.extend(source.sources.iter().cloned());
                joined.began = joined.began.into_iter().chain(source.began).min();
            }
            joined.sources.retain(|it| !self.tables.contains_key(it));
            tables.insert(name.clone(), joined.into());
        }
        let (count, last) = (self.count + later.count, self.last.max(later.last));
        Self { scope: later.scope.clone().or_later(&self.scope), tables, count, last, ..later }
    }

    /// Those with sources that nothing has read. Each is given once.
    pub fn unread(&mut self) -> Vec<Arc<Temporary>> {
        let unread = self.tables.values_mut().filter(|it| !it.is_read && !it.sources.is_empty());
        let mark = |table: &mut Arc<Temporary>| {
            Arc::make_mut(table).is_read = true;
            table.clone()
        };
        unread.map(mark).collect()
    }
}
