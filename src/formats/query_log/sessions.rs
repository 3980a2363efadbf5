//! What the earlier queries of a log have left in each session: a database in use, temporary tables and a transaction.
//!
//! A temporary table is no dataset. A query that names one is read after the statements that made it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::query::Query;
use super::transactions::Held;
use crate::facets::{Afterwards, SqlText};
use crate::model::{Facet, Meaning, Time};
use crate::sql::{Change, Lineage, Transaction};
use crate::write::LONGEST_IDLE;

/// The most text that is kept for one temporary table. Past that, only its sources are.
const MAX_TEXT: usize = 64 << 10;
/// The most that is kept in the store for all sessions, the latest first.
const MAX_KEPT: usize = 1 << 20;
/// How much of that may be of those that have long been idle. Few logs say when a session ends, so most of them have.
const MAX_KEPT_IDLE: usize = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sessions {
    /// By their ids.
    pub open: BTreeMap<String, Session>,
}

impl Sessions {
    pub fn of(facet: &Facet) -> Self {
        serde_json::from_str(facet.json()).unwrap_or_default()
    }

    /// Leaves those that a part which starts after `end` may need.
    pub fn keep_open(&mut self, end: Time) {
        let mut open = Vec::from_iter(std::mem::take(&mut self.open));
        open.retain(|(_, it)| {
            it.scope.iter().any(Option::is_some) || !it.tables.is_empty() || it.held.is_open()
        });
        open.sort_by_key(|it| std::cmp::Reverse(it.1.last));
        let mut room = MAX_KEPT;
        self.open.extend(open.into_iter().filter(|it| {
            if end.since(it.1.last) > LONGEST_IDLE {
                room = room.min(MAX_KEPT_IDLE);
            }
            let left = room.checked_sub(json_of(it).len());
            left.inspect(|&left| room = left).is_some()
        }));
    }

    pub fn to_facet(&self) -> Facet {
        Facet::with_meaning(SqlText::NAME, json_of(self), Meaning::None)
    }
}

fn json_of(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

type Tables = BTreeMap<Arc<str>, Arc<Temporary>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Session {
    /// The database and the schema, each once a query has chosen it. An empty name stands for none.
    pub scope: [Option<String>; 2],
    /// See [`SearchPath::afterwards`](crate::facets::SearchPath::afterwards).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schemas_afterwards: Option<Afterwards>,
    pub held: Held,
    tables: Tables,
    /// As they were when the transaction began, and at each of its savepoints.
    saved: Vec<(Option<u64>, Tables)>,
    has_failed: bool,
    /// The number of its last step.
    count: i64,
    last: Time,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Temporary {
    steps: BTreeSet<Step>,
    /// Those that gave it its columns, which count even when it has been emptied.
    made: BTreeSet<Step>,
    sources: Vec<Arc<str>>,
    /// Of a view, the temporary tables that are read when it is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    behind: Vec<Arc<str>>,
    /// When the first of its rows were read from those.
    began: Option<Time>,
    /// When it was last written.
    pub written: Time,
    is_read: bool,
}

/// A statement that wrote a temporary table.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Step {
    /// It follows the time, so that it does not depend on how many rows came long before.
    number: i64,
    /// The same for texts that name the same tables and files, and differ only in other literals.
    shape: u64,
    sql: Arc<SqlText>,
}

/// The temporary tables that a query names.
pub(super) struct Earlier(Tables);

impl Temporary {
    /// The statements that made it, in order.
    pub fn steps(&self) -> impl Iterator<Item = &SqlText> {
        self.steps.iter().map(|it| &*it.sql)
    }
}

impl Earlier {
    /// The statements that made them, in order.
    pub fn steps(&self) -> impl Iterator<Item = &SqlText> {
        BTreeSet::from_iter(self.0.values().flat_map(|it| &it.steps)).into_iter().map(|it| &*it.sql)
    }

    /// When the first of those began to read.
    pub fn began(&self) -> Option<Time> {
        self.0.values().filter_map(|it| it.began).min()
    }
}

impl Default for Session {
    fn default() -> Self {
        Self {
            scope: [None, None],
            schemas_afterwards: None,
            held: Held::default(),
            tables: Tables::new(),
            saved: Vec::new(),
            has_failed: false,
            count: i64::MIN,
            last: Time::MIN,
        }
    }
}

impl Session {
    /// `alone` is the query as it reads with no earlier statement.
    pub fn before(&self, alone: &Lineage) -> Earlier {
        // Its name there may lack the schema in use.
        let forms = alone.named.iter().flat_map(|it| [&**it, it.rsplit('.').next().unwrap_or(it)]);
        let named = forms.filter_map(|it| self.tables.get_key_value(it));
        let behind = named.clone().flat_map(|it| &it.1.behind).filter_map(|it| self.tables.get_key_value(it));
        Earlier(named.chain(behind).map(|(name, table)| (name.clone(), table.clone())).collect())
    }

    /// Notes that it is in use.
    pub fn go_on(&mut self, time: Time) {
        self.count = time.as_micros().max(self.count + 1);
        self.last = self.last.max(time);
    }

    pub fn fail(&mut self) {
        self.has_failed = !self.saved.is_empty();
        // Its commit is a rollback, unless it goes back to a savepoint.
        self.schemas_afterwards.iter_mut().for_each(|it| it.commit.clone_from(&it.rollback));
    }

    /// Takes a query of which it is not known how it ended. A table may hold what it had, and what that gives it.
    pub fn take_unsure(&mut self, query: &Query, lineage: &Lineage) {
        let began = query.start();
        for (name, new) in lineage.temporary.iter().filter(|it| it.1.change.is_some()) {
            let old = self.tables.remove(name);
            let sources = Vec::from_iter(BTreeSet::from_iter(
                old.iter().flat_map(|it| &it.sources).chain(&new.sources).cloned(),
            ));
            let steps = BTreeSet::from([self.summary(name, &sources, query)]);
            let first = old.and_then(|it| it.began).or(Some(began));
            let table = Temporary {
                made: steps.clone(),
                steps,
                sources,
                behind: new.behind.clone(),
                began: first,
                written: began,
                is_read: true,
            };
            self.tables.insert(name.clone(), table.into());
        }
    }

    /// Takes a query that has completed. Gives the tables whose rows it throws away before anything has read them.
    pub fn take(
        &mut self,
        query: &Query,
        earlier: &Earlier,
        lineage: &Lineage,
        shape: u64,
    ) -> Vec<Arc<Temporary>> {
        let time = query.row.time;
        let began = query.row.began.unwrap_or(time);
        for (own, chosen) in self.scope.iter_mut().zip(&lineage.scope).filter(|it| it.1.is_some()) {
            *own = chosen.clone().filter(|it| it != Lineage::USUAL_SCHEMA);
        }
        let before = (!lineage.transactions.is_empty()).then(|| self.tables.clone());
        for name in earlier.0.keys().filter(|it| !lineage.temporary.contains_key(*it)) {
            self.tables.remove(name);
        }
        // One that is gone, as after a rename, may have been read.
        let read = earlier.0.iter().filter(|it| lineage.temporary.get(it.0).is_none_or(|it| it.is_read));
        let read = Vec::from_iter(read.map(|it| it.1));
        let shape =
            XxHash3_64::oneshot_with_seed(shape, serde_json::json!(lineage.named).to_string().as_bytes());
        let step = Step {
            number: self.count,
            shape,
            sql: SqlText { earlier: Vec::new(), ..query.text.clone() }.into(),
        };
        for (name, table) in &lineage.temporary {
            let Some(change) = table.change else {
                if let Some(known) = self.tables.get_mut(name).filter(|it| table.is_read && !it.is_read) {
                    Arc::make_mut(known).is_read = true;
                }
                continue;
            };
            let old = if change == Change::Made { None } else { earlier.0.get(name) };
            let kept = if change == Change::Emptied { None } else { old };
            let mut steps =
                old.map(|it| if kept.is_some() { &it.steps } else { &it.made }).cloned().unwrap_or_default();
            let rests_on = read.iter().flat_map(|it| &it.steps);
            // To repeat a statement adds nothing, unless what it reads has changed.
            let newest = rests_on.clone().map(|it| it.number).max();
            let is_repeat = change == Change::Filled
                && steps.iter().any(|it| it.shape == shape && Some(it.number) > newest);
            steps.extend(rests_on.cloned().chain((!is_repeat).then(|| step.clone())));
            let is_long = steps.iter().map(|it| it.sql.query.len()).sum::<usize>() > MAX_TEXT;
            if is_long {
                steps = [self.summary(name, &table.sources, query)].into();
            }
            let made = match old {
                Some(old) if change < Change::Altered && !is_long => old.made.clone(),
                _ => steps.clone(),
            };
            let own = (!table.sources.is_empty() || !lineage.calls.is_empty() && change != Change::Emptied)
                .then_some(began);
            let began = read.iter().copied().chain(kept).filter_map(|it| it.began).chain(own).min();
            let (sources, behind) = (table.sources.clone(), table.behind.clone());
            let table = Temporary {
                steps,
                made,
                sources,
                behind,
                began,
                written: query.row.logged_time(),
                is_read: false,
            };
            self.tables.insert(name.clone(), table.into());
        }
        if let Some(before) = &before {
            lineage.transactions.iter().for_each(|&it| self.play(it, before));
        }
        if query.text.search_path.is_some() || lineage.schemas_afterwards.is_some() {
            self.follow_search_path(lineage);
        }
        let kept = lineage.temporary.values().flat_map(|it| &it.sources).map(|it| &**it);
        let kept = BTreeSet::from_iter(kept.chain(lineage.reads()));
        let is_lost =
            |table: &&Arc<Temporary>| !table.is_read && table.sources.iter().any(|it| !kept.contains(&**it));
        earlier.0.values().filter(is_lost).cloned().collect()
    }

    /// A row outside a transaction commits itself.
    fn follow_search_path(&mut self, lineage: &Lineage) {
        self.schemas_afterwards.clone_from(&lineage.schemas_afterwards);
        if let Some(afterwards) = self.schemas_afterwards.take_if(|_| self.saved.is_empty())
            && self.scope[1].is_some()
        {
            self.scope[1] = Some(afterwards.commit.unwrap_or_default());
        }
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
    fn summary(&self, name: &str, sources: &[Arc<str>], last: &Query) -> Step {
        let quoted = |it: &Arc<str>| {
            if it.contains(['/', ':']) { format!("'{}'", it.replace('\'', "''")) } else { it.to_string() }
        };
        let query = match sources {
            [] => "(unknown int)".into(),
            _ => format!("as select * from {}", Vec::from_iter(sources.iter().map(quoted)).join(", ")),
        };
        let query = format!("create temporary table {name} {query}");
        // The names are whole.
        let sql = SqlText { query, database: None, schema: None, earlier: Vec::new(), ..last.text.clone() };
        Step { number: self.count, shape: self.count as u64, sql: sql.into() }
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
