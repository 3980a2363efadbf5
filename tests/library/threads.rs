//! Readers, two writers and compaction share one store, and each snapshot agrees with the model at its commit.
//!
//! The facts come from a seed, and the order of the threads is the system's. Readers only note their answers,
//! to spend their time in the store. The model is consulted once the order of commits is known.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use lineagedb::catalog::Stats;
use lineagedb::history::CommitId;
use lineagedb::{Node, Options, Retention, Snapshot, Store};

use crate::model::facts::{Fact, Name, Tick, time};
use crate::model::search::{self, Model, Question};
use crate::model::seeded::{busy_jobs, busy_source};

const BATCHES: usize = 40;
/// Around all the ticks of the history.
const TICKS: std::ops::Range<Tick> = -210..320;

/// The facts of one batch, and the latest horizon that neither shuts out nor folds any of its runs.
struct Work {
    facts: Vec<Fact>,
    horizon: Tick,
}

/// The commit of each batch that has one, by the batch's number.
type Log = Mutex<BTreeMap<usize, CommitId>>;

fn history(rng: &mut Rng) -> Vec<Work> {
    let (mut starts, mut events) = (BTreeMap::new(), Vec::new());
    for fact in busy_jobs(rng, 300) {
        let (start, at) = match &fact {
            Fact::RunEvent { run, report, .. } => (*starts.entry(*run).or_insert(report.at), report.at),
            Fact::JobEvent(report) => (report.at, report.at),
            _ => unreachable!(),
        };
        // Stragglers would hold the horizon back to the very end.
        if at - start < 30 {
            events.push((start, fact));
        }
    }
    let declarations = busy_source(rng, 3 * BATCHES as u32);
    let work = |(events, declarations): (&[(Tick, Fact)], &[Fact])| Work {
        facts: events.iter().map(|(_, fact)| fact).chain(declarations).cloned().collect(),
        horizon: events.iter().map(|&(start, _)| start).min().unwrap(),
    };
    events.chunks(events.len().div_ceil(BATCHES)).zip(declarations.chunks(3)).map(work).collect()
}

type Depths = BTreeSet<(Node, u32)>;

/// What one snapshot said.
struct Reading {
    commit: CommitId,
    /// With the runs that compaction has folded counted in.
    stats: Stats,
    answers: Vec<(Tick, Question, Depths)>,
}

impl Reading {
    fn of(snapshot: &Snapshot, rng: &mut Rng) -> Self {
        let (mut stats, page) = (snapshot.stats().unwrap(), snapshot.runs().run().unwrap());
        assert_eq!(page.runs.len() as u64, stats.runs);
        stats.runs += page
            .summaries
            .iter()
            .map(|it| it.completed + it.failed + it.aborted + it.unfinished)
            .sum::<u64>();
        let mut answers = Vec::new();
        for question in (0..8).map(Name::dataset).chain((0..2).map(Name::job)).flat_map(Question::around) {
            let start = snapshot.id(&question.starts[0].node()).unwrap();
            for at in [rng.i64(TICKS), TICKS.end] {
                let reach = snapshot.at(time(at)).traverse(question.direction, start).run().unwrap();
                let nodes = reach.nodes().map(Result::unwrap).map(|it| (it.node.to_node(), it.depth));
                answers.push((at, question.clone(), nodes.collect()));
            }
        }
        Self { commit: snapshot.commit().id, stats, answers }
    }

    fn check(&self, model: &Model) {
        assert_eq!(self.stats, model.stats(), "commit {}", self.commit);
        for (at, question, found) in &self.answers {
            let expected = search::answer(&model.links_at(*at), &model.resolve(question)).nodes;
            let expected = expected.into_iter().map(|(name, depth)| (name.node(), depth)).collect();
            assert_eq!(*found, expected, "commit {}: at {at}, {question:?}", self.commit);
        }
    }
}

/// Reads each new commit that it sees at once, and again when the cache holds a later one.
fn read(store: &Store, log: &Log, done: &AtomicBool, mut rng: Rng) -> Vec<Reading> {
    let (mut readings, mut previous) = (Vec::new(), None::<Snapshot>);
    loop {
        let is_last = done.load(Ordering::Acquire);
        let acknowledged = log.lock().unwrap().values().max().copied();
        let snapshot = store.snapshot().unwrap();
        let (commit, seen) = (Some(snapshot.commit().id), previous.as_ref().map(|it| it.commit().id));
        assert!(commit >= acknowledged.max(seen), "{commit:?} after {acknowledged:?} and {seen:?}");
        if commit == seen {
            thread::sleep(Duration::from_millis(1));
        } else {
            readings.push(Reading::of(&snapshot, &mut rng));
            readings.extend(previous.replace(snapshot).map(|old| Reading::of(&old, &mut rng)));
        }
        if is_last {
            return readings;
        }
    }
}

/// Writes every other batch from `first`, and now and then starts a compaction.
fn write(store: &Store, history: &[Work], first: usize, log: &Log, compact: mpsc::SyncSender<()>) {
    for (number, work) in history.iter().enumerate().skip(first).step_by(2) {
        let mut batch = store.write().unwrap();
        work.facts.iter().for_each(|fact| fact.write(&mut batch).unwrap());
        let commit = batch.commit().unwrap();
        log.lock().unwrap().insert(number, commit.id);
        if number % 3 == 0 {
            compact.send(()).unwrap();
        }
    }
}

/// Compacts as far as the batches still to come allow, and gives the number of runs removed.
fn compact(store: &Store, history: &[Work], log: &Log) -> u64 {
    let committed = log.lock().unwrap().clone();
    let to_come = history.iter().enumerate().filter(|(number, _)| !committed.contains_key(number));
    let horizon = to_come.map(|(_, work)| work.horizon).min().unwrap_or(TICKS.end);
    store.compact(&Retention::new().before(time(horizon))).unwrap().runs_removed
}

fn share_a_store(seed: u64, options: &Options) {
    let mut rng = Rng::with_seed(seed);
    let (history, folder) = (&history(&mut rng), tempfile::tempdir().unwrap());
    let path = folder.path().join("lineage.db");
    let (store, log, done) =
        (&Store::open_with(&path, options).unwrap(), &Log::default(), &AtomicBool::new(false));
    let readings = thread::scope(|scope| {
        let readers =
            [rng.fork(), rng.fork(), rng.fork()].map(|rng| scope.spawn(move || read(store, log, done, rng)));
        let (request, requests) = mpsc::sync_channel(0);
        let writers = [(0, request.clone()), (1, request)]
            .map(|(first, request)| scope.spawn(move || write(store, history, first, log, request)));
        let compactor =
            scope.spawn(move || requests.into_iter().map(|()| compact(store, history, log)).sum::<u64>());
        // The readers must be told to stop even if one of these panicked.
        let (written, removed) = (writers.map(|writer| writer.join()), compactor.join());
        done.store(true, Ordering::Release);
        assert!(written.iter().all(Result::is_ok));
        assert!(removed.unwrap() > 100, "compaction had little to do");
        readers.map(|reader| reader.join().unwrap())
    });

    let (log, mut models) = (log.lock().unwrap(), BTreeMap::new());
    for reading in readings.iter().flatten() {
        let batches =
            Vec::from_iter(log.iter().filter(|&(_, &id)| id <= reading.commit).map(|(&number, _)| number));
        reading.check(models.entry(batches).or_insert_with_key(|batches| {
            Model::new(&Vec::from_iter(batches.iter().flat_map(|&number| history[number].facts.clone())))
        }));
    }
    assert!(models.keys().any(|batches| batches.len() == history.len()));
    assert_eq!(Store::verify(&path).unwrap().commit, store.snapshot().unwrap().commit());
}

#[test]
fn snapshots_agree_with_the_model_beside_writers_and_compaction() {
    share_a_store(0, &Options::new());
}

#[test]
fn snapshots_agree_with_the_model_while_the_cache_evicts() {
    share_a_store(1, &Options::new().memory_budget(4 << 10));
}

/// What an asynchronous service holds across an `.await`.
const _: () = {
    const fn is_send<T: Send>() {}
    const fn is_shared<T: Send + Sync>() {}
    is_send::<(lineagedb::Batch, lineagedb::Answer<'_>, lineagedb::formats::Ingest<'_>)>();
    is_shared::<(Store, lineagedb::Snapshot, lineagedb::Query<'_>, lineagedb::NodeSet, lineagedb::Error)>();
};
