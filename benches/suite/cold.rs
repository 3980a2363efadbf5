//! The first question of a process, against SQLite's. Each opens its file anew, which is in the system's cache.

use criterion::Criterion;
use lineagedb::{Options, Store};
use rusqlite::{Connection, OpenFlags};

use crate::harness::{is_wanted, medians, seconds};
use crate::reach::{ask, load};
use crate::sqlite::{self, Prepared, Sqlite};
use crate::table::Table;
use crate::warehouse::{CLASSES, Query, WAREHOUSE};

const SETTINGS: [&str; 2] =
    ["PRAGMA temp_store = MEMORY", "PRAGMA temp_store = MEMORY; PRAGMA mmap_size = 4000000000"];

pub fn run(_: &mut Criterion) -> Table {
    let mut table =
        Table::of_targets("cold: mean µs to open, answer and close. SQLite has its best query and settings.");
    if !is_wanted("cold") {
        return table;
    }
    let (scratch, theirs) = (load(), Sqlite::load(&WAREHOUSE.names, &WAREHOUSE.versions).unwrap().close());
    for class in &CLASSES {
        let (queries, forms) =
            (WAREHOUSE.queries(class), sqlite::forms(class.direction, class.depth.map(|hops| 2 * hops)));
        let micros = |count: &dyn Fn(&Query) -> usize| {
            seconds(|| queries.iter().for_each(|it| assert_eq!(count(it), it.count))).0 * 1e6
                / queries.len() as f64
        };
        let ours = |query: &Query| {
            let store = Store::open_with(scratch.path(), &Options::new().read_only(true)).unwrap();
            let snapshot = store.snapshot().unwrap();
            ask(&snapshot, snapshot.at(query.time()), class, query).unwrap()
        };
        let peer = |settings, form| {
            micros(&|query| {
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
                let connection = Connection::open_with_flags(theirs.path().join("sqlite.db"), flags).unwrap();
                connection.execute_batch(settings).unwrap();
                Prepared::new(&connection, form).names(query).unwrap().len()
            })
        };
        let ways =
            || SETTINGS.into_iter().flat_map(|settings| forms.iter().map(move |form| (settings, form)));
        let times = medians(|| {
            [ways().map(|(settings, form)| peer(settings, form)).fold(f64::MAX, f64::min), micros(&ours)]
        });
        table.at_least(&format!("{}: SQLite, ours", class.name), times, 3.0);
    }
    table
}
