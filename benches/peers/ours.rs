//! lineagedb's side of `benches/peers/run`. Given `--folder DIR`, it writes `edges.csv` and
//! `workload.json` there, and prints a line of JSON for each measurement. Otherwise it does nothing.

#[path = "../suite"]
#[allow(dead_code, unused_imports, reason = "only the generator is needed here")]
mod suite {
    pub mod harness;
    pub mod run_ids;
    pub mod warehouse;
}
mod workload;

use std::error::Error;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use lineagedb::Direction::{Downstream, Upstream};
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Edge, Interval, Kind, Node, Result, Snapshot, Store, Time};
use serde_json::json;

use suite::warehouse::WAREHOUSE;
use suite::{harness, run_ids};
use workload::{Case, Question, Task, Workload};

/// As in `measure.py`.
const PASSES: usize = 15;

/// The seconds that each question of a case took, each time that it was asked.
type Samples = Vec<Vec<f64>>;

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let option = |name| env::args().skip_while(|it| it != name).nth(1);
    let Some(folder) = option("--folder").map(PathBuf::from) else { return Ok(()) };
    let budget = Duration::try_from_secs_f64(option("--budget").map_or(Ok(3.0), |it| it.parse())?)?;

    let (workload, csv) = (Workload::new(&WAREHOUSE), folder.join("edges.csv"));
    fs::write(&csv, WAREHOUSE.csv())?;
    fs::File::open(&csv)?.sync_all()?;
    fs::write(folder.join("workload.json"), serde_json::to_vec(&workload)?)?;
    if env::args().any(|it| it == "--workload-only") {
        return Ok(());
    }

    let scratch = tempfile::tempdir_in(&folder)?;
    let (file, start) = (scratch.path().join("lineage.db"), Instant::now());
    Ingest::new(&Store::open(&file)?).run([Input::file(&csv, Format::Csv)])?;
    let (seconds, bytes) = (start.elapsed().as_secs_f64(), file.metadata()?.len());
    println!("{}", json!({ "version": env!("CARGO_PKG_VERSION"), "seconds": seconds, "bytes": bytes }));

    let store = Store::open(&file)?;
    for case in &workload.cases {
        let (samples, commits) = match case.task {
            Task::Busy => beside_writer(&store, &workload, case, budget)?,
            _ => (alone(&store.snapshot()?, case, budget)?, 0),
        };
        println!("{}", json!({ "case": case.name, "samples": samples, "commits": commits }));
    }
    Ok(())
}

/// Answers and checks a question, and returns the seconds from `began` until it had the names.
fn ask(snapshot: &Snapshot, case: &Case, question: &Question, began: Instant) -> Result<f64> {
    let finish = |names: &[&str]| {
        let seconds = began.elapsed().as_secs_f64();
        question.check(names);
        Ok(seconds)
    };
    let (view, start) = (snapshot.at(question.time()), snapshot.find(question.start)?);
    if case.task == Task::Path {
        let path = view.path(start, snapshot.find(question.goal)?)?;
        return finish(&path.iter().flat_map(|path| &path.nodes).map(Node::name).collect::<Vec<_>>());
    }
    let query = view.traverse(if case.down { Downstream } else { Upstream }, start);
    let answer = match case.steps {
        // No query goes less than a hop. The jobs in that hop are the dataset's neighbours.
        Some(1) => query.depth(1).kind(Kind::Job).run()?,
        steps => query.depth(steps.map(|steps| steps / 2)).run()?,
    };
    let mut names = Vec::with_capacity(answer.len());
    for reached in answer.nodes() {
        names.push(reached?.node.name());
    }
    finish(&names)
}

fn alone(snapshot: &Snapshot, case: &Case, budget: Duration) -> Result<Samples> {
    let (mut samples, start) = (vec![Vec::new(); case.questions.len()], Instant::now());
    for _ in (0..PASSES).take_while(|&pass| pass == 0 || start.elapsed() < budget) {
        for (question, times) in case.questions.iter().zip(&mut samples) {
            times.push(ask(snapshot, case, question, Instant::now())?);
        }
    }
    Ok(samples)
}

/// Reads for as long as a writer commits. Each read takes a new snapshot, within its time.
fn beside_writer(store: &Store, work: &Workload, case: &Case, budget: Duration) -> Result<(Samples, u32)> {
    let mut samples = vec![Vec::new(); case.questions.len()];
    thread::scope(|scope| {
        let writer = scope.spawn(|| write(store, work, budget));
        while !writer.is_finished() {
            for (question, times) in case.questions.iter().zip(&mut samples) {
                let began = Instant::now();
                times.push(ask(&store.snapshot()?, case, question, began)?);
            }
        }
        Ok((samples, writer.join().expect("the writer panicked")?))
    })
}

fn write(store: &Store, workload: &Workload, budget: Duration) -> Result<u32> {
    let (start, mut commits) = (Instant::now(), 0);
    for rows in workload.batches.iter().take_while(|_| start.elapsed() < budget) {
        let mut batch = store.write()?;
        for &(dataset, job) in &rows.reads {
            let edge = Edge::new(Node::dataset("snowflake://warehouse", dataset), Node::job("airflow", job));
            batch.claim("writer", &edge, Interval::since(Time::from_seconds(rows.since)))?;
        }
        batch.commit()?;
        commits += 1;
        thread::sleep((Duration::from_secs_f64(workload.pace) * commits).saturating_sub(start.elapsed()));
    }
    Ok(commits)
}
