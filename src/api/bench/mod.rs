//! `bench`: replays queries, checks their counts, and times them.

mod text;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Deserialize;

use super::context::Context;
use super::reply::Reply;
use super::request::{Question, answer, request};
use crate::model::{Note, NoteCode};
use crate::{Direction, Error, Result, Snapshot, Time};

request! {
    /// Replays a file of queries, checks their counts, and reports latency.
    BenchRequest {
        required {
            /// A CSV file with the columns class, node, direction, depth, at and count. An empty depth is no limit, and
            /// the count includes jobs.
            queries: PathBuf,
        }
        /// Timed passes, after one untimed pass; 10 by default.
        pub repeat: Option<u32> => "PASSES",
    }
}

answer! {
    /// How long the queries took.
    pub struct BenchAnswer {
        /// For each class.
        pub classes: Vec<BenchClass>,
    }

    /// The queries of one class, with their latency in microseconds.
    pub struct BenchClass {
        /// Its name.
        pub class: String,
        /// How many there are.
        pub queries: usize,
        /// How many had the wrong count.
        pub wrong: usize,
        /// The mean.
        pub mean_us: f64,
        /// The median.
        pub p50_us: f64,
        /// The 99th percentile.
        pub p99_us: f64,
    }
}

#[derive(Deserialize)]
struct Query {
    class: String,
    node: String,
    direction: Direction,
    depth: Option<u32>,
    at: Time,
    count: usize,
}

impl Question for BenchRequest {
    type Answer = BenchAnswer;

    fn ask(&self, snapshot: &Snapshot, _: &Context) -> Result<Reply<BenchAnswer>> {
        let repeat = self.repeat.unwrap_or(10);
        if repeat == 0 {
            return Err(Error::bad_request("`repeat` is at least 1"));
        }
        let mut queries = read(&self.queries)?;
        let mut classes = Vec::new();
        let mut notes = Vec::new();
        while let Some(class) = queries.first().map(|query| query.class.clone()) {
            let queries: Vec<_> = queries.extract_if(.., |query| query.class == class).collect();
            classes.push(measure(class, &queries, repeat, snapshot, &mut notes)?);
        }
        Ok(Reply::new(BenchAnswer { classes }, snapshot).noting(notes))
    }
}

fn read(path: &Path) -> Result<Vec<Query>> {
    let reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path);
    match reader.and_then(|reader| reader.into_deserialize().collect::<Result<Vec<_>, _>>()) {
        Ok(queries) if queries.is_empty() => {
            Err(Error::invalid(format!("{} holds no queries", path.display())))
        }
        other => other.map_err(|error| Error::invalid(format!("{}: {error}", path.display()))),
    }
}

fn measure(
    class: String,
    queries: &[Query],
    repeat: u32,
    snapshot: &Snapshot,
    notes: &mut Vec<Note>,
) -> Result<BenchClass> {
    let mut is_wrong = vec![false; queries.len()];
    let mut micros = Vec::new();
    for pass in 0..=repeat {
        for (query, is_wrong) in queries.iter().zip(&mut is_wrong) {
            let began = Instant::now();
            let count = count_names(query, snapshot)?;
            micros.extend((pass > 0).then_some(began.elapsed().as_secs_f64() * 1e6));
            if count != query.count && !std::mem::replace(is_wrong, true) {
                let text =
                    format!("wrong: {} at {} gave {count} nodes, not {}", query.node, query.at, query.count);
                notes.push(Note::new(NoteCode::WrongCount, text));
            }
        }
    }
    micros.sort_by(f64::total_cmp);
    let rounded = |micros: f64| (micros * 1000.0).round() / 1000.0;
    let percentile = |percent: usize| rounded(micros[(micros.len() * percent).div_ceil(100) - 1]);
    Ok(BenchClass {
        class,
        queries: queries.len(),
        wrong: is_wrong.into_iter().filter(|wrong| *wrong).count(),
        mean_us: rounded(micros.iter().sum::<f64>() / micros.len() as f64),
        p50_us: percentile(50),
        p99_us: percentile(99),
    })
}

/// Goes from the start's name to a list of every result's name, and gives its length.
fn count_names(query: &Query, snapshot: &Snapshot) -> Result<usize> {
    let reach = snapshot
        .at(query.at)
        .traverse(query.direction, snapshot.find(&query.node)?)
        .depth(query.depth)
        .run()?;
    let mut names = Vec::with_capacity(reach.len());
    for reached in reach.nodes() {
        names.push(reached?.node.name());
    }
    Ok(black_box(names).len())
}
