//! A shortest path, against SQLite and plain arrays, each searched from both ends. All are called from Rust.

use std::hint::black_box;

use criterion::Criterion;
use foldhash::HashMap;
use lineagedb::Direction::Downstream;
use lineagedb::{Interval, Kind, Time};
use rusqlite::Statement;

use crate::csr::Csr;
use crate::harness::{by_turns, is_wanted};
use crate::reach::LOADED;
use crate::sqlite::Sqlite;
use crate::table::Table;
use crate::warehouse::{CLASSES, WAREHOUSE};

struct Searcher<'a> {
    id: Statement<'a>,
    name: Statement<'a>,
    /// Downstream and upstream.
    peers: [Statement<'a>; 2],
}

impl<'a> Searcher<'a> {
    fn new(sqlite: &'a Sqlite) -> rusqlite::Result<Self> {
        let prepare = |sql: &str| sqlite.connection.prepare(sql);
        let peers = |table| {
            prepare(&format!("SELECT peer FROM {table} WHERE node = ?1 AND until > ?2 AND since <= ?2"))
        };
        Ok(Self {
            id: prepare("SELECT id FROM node WHERE name = ?")?,
            name: prepare("SELECT name FROM node WHERE id = ?")?,
            peers: [peers("downstream")?, peers("upstream")?],
        })
    }

    /// The names on a path. It has less to do than ours: it stops at the first meeting, and says nothing of the edges.
    fn path(&mut self, ends: [&str; 2], at: i64) -> rusqlite::Result<Vec<String>> {
        let [start, goal] = ends.map(|name| self.id.query_row([name], |row| row.get::<_, i64>(0)));
        let ends = [start?, goal?];
        let (mut levels, mut parents) =
            (ends.map(|id| vec![id]), ends.map(|id| HashMap::from_iter([(id, id)])));
        let middle = 'search: loop {
            let side = usize::from(levels[1].len() < levels[0].len());
            if levels[side].is_empty() {
                return Ok(Vec::new());
            }
            for node in std::mem::take(&mut levels[side]) {
                for peer in self.peers[side].query_map([node, at], |row| row.get(0))? {
                    let peer = peer?;
                    parents[side].entry(peer).or_insert_with(|| {
                        levels[side].push(peer);
                        node
                    });
                    if parents[1 - side].contains_key(&peer) {
                        break 'search peer;
                    }
                }
            }
        };
        let [before, after] = parents.map(|parents| {
            Vec::from_iter(std::iter::successors(Some(middle), |id| {
                Some(parents[id]).filter(|parent| parent != id)
            }))
        });
        before.iter().rev().chain(&after[1..]).map(|id| self.name.query_row([id], |row| row.get(0))).collect()
    }
}

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets("paths: mean µs for a path to a random node downstream, by turns.");
    if !is_wanted("paths") {
        return table;
    }
    let (snapshot, sqlite) =
        (LOADED.store.snapshot().unwrap(), Sqlite::load(&WAREHOUSE.names, &WAREHOUSE.versions).unwrap());
    let (mut searcher, mut rng, mut questions) =
        (Searcher::new(&sqlite).unwrap(), fastrand::Rng::with_seed(3), Vec::new());
    for query in WAREHOUSE.queries(CLASSES.iter().find(|it| it.name == "impact").unwrap()) {
        let answer = snapshot
            .at(query.time())
            .traverse(Downstream, snapshot.find(&query.start).unwrap())
            .run()
            .unwrap();
        let goal = rng.choice(answer.sorted().unwrap()).map(|it| it.node.name().to_owned());
        questions.extend(goal.map(|goal| (query.start, goal, query.at)));
    }
    let ours = |(start, goal, at): &(String, String, i64)| {
        let [start, goal] = [start, goal].map(|name| snapshot.find(name).unwrap());
        black_box(snapshot.at(Time::from_seconds(*at)).path(start, goal).unwrap().unwrap()).nodes.len()
    };
    let mut theirs = |(start, goal, at): &(String, String, i64)| {
        black_box(searcher.path([start, goal], *at).unwrap()).len()
    };
    let mut csr = Csr::new(&WAREHOUSE.names, &WAREHOUSE.versions);
    let mut floor = |(start, goal, at): &(String, String, i64)| black_box(csr.path([start, goal], *at)).len();
    questions.iter().for_each(|it| assert_eq!([theirs(it), floor(it)], [ours(it); 2], "{it:?}"));
    let over_a_week = |is_flow, (start, goal, at): &(String, String, i64)| {
        let [start, goal] = [start, goal].map(|name| snapshot.find(name).unwrap());
        let week = Interval::new(Time::from_seconds(*at), Time::from_seconds(at + 7 * 86_400)).unwrap();
        let view = if is_flow { snapshot.flow(week) } else { snapshot.during(week) };
        black_box(view.path(start, goal).unwrap().unwrap());
    };
    let from_its_job = |(start, goal, at): &(String, String, i64)| {
        let [start, goal] = [start, goal].map(|name| snapshot.find(name).unwrap());
        let path = snapshot.at(Time::from_seconds(*at)).path(start, goal).unwrap().unwrap();
        assert_eq!(path.nodes[1].kind(), Kind::Job);
        (path.nodes[1].name().to_owned(), path.nodes[path.edges.len()].name().to_owned(), *at)
    };
    let of_jobs = Vec::from_iter(questions.iter().map(from_its_job));
    let [sql, arrays, instant, job, during, flow] = by_turns([
        &mut || questions.iter().for_each(|it| _ = theirs(it)),
        &mut || questions.iter().for_each(|it| _ = floor(it)),
        &mut || questions.iter().for_each(|it| _ = ours(it)),
        &mut || of_jobs.iter().for_each(|it| _ = ours(it)),
        &mut || questions.iter().for_each(|it| over_a_week(false, it)),
        &mut || questions.iter().for_each(|it| over_a_week(true, it)),
    ])
    .map(|micros| micros / questions.len() as f64);
    table.at_least("SQLite, ours", [sql, instant], 20.0);
    table.at_most("ours, plain arrays", [instant, arrays], 3.0);
    table.at_most("from a job, from a dataset", [job, instant], 1.5);
    table.at_most("during a week, at an instant", [during, instant], 10.0);
    table.at_most("by flow in a week, at an instant", [flow, instant], 10.0);
    table
}
