//! The warehouse in SQLite, tuned for these queries.

use lineagedb::Direction;
use rusqlite::{Connection, Statement, params};
use tempfile::TempDir;

use crate::harness;
use crate::warehouse::{Query, Version};

/// Each edge is stored once for each direction, clustered by the node that a search comes from and
/// then by its end, so that a range scan skips the versions that are over.
const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA mmap_size = 4000000000;
    PRAGMA cache_size = -1000000;
    PRAGMA temp_store = MEMORY;
    BEGIN;
    CREATE TABLE node (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE downstream (
        node INT, until INT, since INT, peer INT, PRIMARY KEY (node, until, since, peer)
    ) WITHOUT ROWID;
    CREATE TABLE upstream (
        node INT, until INT, since INT, peer INT, PRIMARY KEY (node, until, since, peer)
    ) WITHOUT ROWID;";

/// There is no `ANALYZE`: given statistics, some versions scan every edge into a Bloom filter for
/// each query. The closing `BEGIN` lets all queries share one transaction, as ours share a snapshot.
const FINISH: &str = "
    INSERT INTO upstream SELECT peer, until, since, node FROM downstream ORDER BY 1, 2, 3, 4;
    COMMIT;
    PRAGMA wal_checkpoint(TRUNCATE);
    BEGIN;";

pub struct Sqlite {
    pub connection: Connection,
    folder: TempDir,
}

impl Sqlite {
    pub fn load(names: &[String], versions: &[Version]) -> rusqlite::Result<Self> {
        let folder = harness::folder();
        let connection = Connection::open(folder.path().join("sqlite.db"))?;
        connection.execute_batch(SCHEMA)?;
        let mut insert = connection.prepare("INSERT INTO node VALUES (?, ?)")?;
        for (id, name) in (0_i64..).zip(names) {
            insert.execute(params![id, name])?;
        }
        let mut rows: Vec<_> =
            versions.iter().map(|it| [it.source as i64, it.to, it.from, it.target as i64]).collect();
        rows.sort_unstable();
        insert = connection.prepare("INSERT INTO downstream VALUES (?, ?, ?, ?)")?;
        for row in rows {
            insert.execute(row)?;
        }
        drop(insert);
        connection.execute_batch(FINISH)?;
        Ok(Self { connection, folder })
    }

    /// The same from an edge list, which has its times as text.
    pub fn load_csv(csv: &[u8]) -> rusqlite::Result<Self> {
        let (mut reader, mut row) = (csv::Reader::from_reader(csv), csv::StringRecord::new());
        let column = |header: &csv::StringRecord, name| header.iter().position(|it| it == name).unwrap();
        let [source, target, from, to] = ["source", "target", "valid_from", "valid_to"]
            .map(|name| column(reader.headers().unwrap(), name));
        let (mut ids, mut names, mut versions) =
            (foldhash::HashMap::<String, usize>::default(), Vec::new(), Vec::new());
        while reader.read_record(&mut row).unwrap() {
            let [source, target] = [source, target].map(|at| {
                ids.get(&row[at]).copied().unwrap_or_else(|| {
                    names.push(row[at].to_owned());
                    *ids.entry(row[at].into()).or_insert(names.len() - 1)
                })
            });
            let seconds = |text: &str| {
                if text.is_empty() { i64::MAX } else { text.parse::<jiff::Timestamp>().unwrap().as_second() }
            };
            versions.push(Version { source, target, from: seconds(&row[from]), to: seconds(&row[to]) });
        }
        Self::load(&names, &versions)
    }

    pub fn file_bytes(&self) -> f64 {
        harness::bytes_on_disk(&self.folder.path().join("sqlite.db"))
    }

    /// Closes the file, in the mode that is quickest to open again.
    pub fn close(self) -> TempDir {
        self.connection.execute_batch("COMMIT; PRAGMA journal_mode = DELETE").unwrap();
        self.folder
    }

    pub fn prepare(&self, sql: &str) -> Prepared<'_> {
        Prepared::new(&self.connection, sql)
    }
}

/// A row's text lasts only until the next row. Copying it to a reused buffer spares SQLite an
/// allocation for each name, which lineagedb does not pay either.
pub struct Prepared<'a> {
    statement: Statement<'a>,
    text: String,
    ends: Vec<usize>,
}

impl<'a> Prepared<'a> {
    pub fn new(connection: &'a Connection, sql: &str) -> Self {
        Self { statement: connection.prepare(sql).unwrap(), text: String::new(), ends: Vec::new() }
    }

    pub fn names(&mut self, query: &Query) -> rusqlite::Result<Vec<&str>> {
        self.text.clear();
        self.ends.clear();
        let mut rows = self.statement.query(params![query.start, query.at])?;
        while let Some(row) = rows.next()? {
            self.text.push_str(row.get_ref(0)?.as_str()?);
            self.ends.push(self.text.len());
        }
        let mut start = 0;
        Ok(self.ends.iter().map(|&end| &self.text[std::mem::replace(&mut start, end)..end]).collect())
    }
}

const START: &str = "FROM node WHERE name = ?1";

/// `CROSS JOIN` fixes the order of the loops.
fn step(direction: Direction, from: &str) -> String {
    let edges = if direction == Direction::Downstream { "downstream" } else { "upstream" };
    format!("FROM {from} CROSS JOIN {edges} ON node = id AND until > ?2 AND since <= ?2")
}

fn names_of(ids: &str) -> String {
    format!("SELECT name FROM {ids} CROSS JOIN node USING (id) WHERE name <> ?1")
}

/// The ways to ask for what is within some number of edges.
pub fn forms(direction: Direction, steps: Option<u32>) -> Vec<String> {
    recursive(direction, steps).into_iter().chain(steps.map(|steps| unrolled(direction, steps))).collect()
}

fn recursive(direction: Direction, steps: Option<u32>) -> Vec<String> {
    let step = step(direction, "reached");
    let (cte, ids) = match steps {
        None => (format!("reached(id) AS (SELECT id {START} UNION SELECT peer {step})"), "reached"),
        Some(steps) => (
            format!(
                "reached(id, steps) AS (SELECT id, 0 {START} UNION SELECT peer, steps + 1 {step} WHERE steps < {steps})"
            ),
            "(SELECT DISTINCT id FROM reached)",
        ),
    };
    let selects =
        [names_of(ids), "SELECT name FROM node WHERE id IN (SELECT id FROM reached) AND name <> ?1".into()];
    selects.iter().map(|select| format!("WITH RECURSIVE {cte} {select}")).collect()
}

/// A join for each edge on the way, which needs a limit on the depth.
fn unrolled(direction: Direction, steps: u32) -> String {
    let levels = 1..=steps;
    let level = |n| {
        format!(", level{n}(id) AS (SELECT DISTINCT peer {})", step(direction, &format!("level{}", n - 1)))
    };
    let ctes: String = levels.clone().map(level).collect();
    let all: Vec<_> = levels.map(|n| format!("SELECT id FROM level{n}")).collect();
    let select = names_of(&format!("({})", all.join(" UNION ")));
    format!("WITH level0(id) AS (SELECT id {START}){ctes} {select}")
}
