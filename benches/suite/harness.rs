//! Runs criterion and keeps its timings, so that a ratio compares figures from one run.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use lineagedb::{Event, Store};
use tempfile::TempDir;

const SAMPLES: usize = 10;
const ROOT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite");

pub struct Group<'a>(BenchmarkGroup<'a, WallTime>);

impl<'a> Group<'a> {
    pub fn new(criterion: &'a mut Criterion, name: &str) -> Self {
        let mut group = criterion.benchmark_group(name);
        group.sample_size(SAMPLES).sampling_mode(SamplingMode::Flat);
        Self(group)
    }

    /// Mean microseconds for each of the `elements` that one iteration handles, or `None` if the
    /// benchmark was not sampled. `routine` runs that many iterations and says how long they took.
    pub fn measure(
        &mut self,
        id: &str,
        elements: usize,
        mut routine: impl FnMut(u64) -> Duration,
    ) -> Option<f64> {
        let mut calls = Vec::new();
        self.0.throughput(Throughput::Elements(elements as u64)).bench_function(id, |bencher| {
            // Criterion sizes its samples by the wall time of `iter_custom`, so the lazy set-up must
            // be over by then.
            if calls.is_empty() {
                routine(1);
            }
            bencher.iter_custom(|iterations| {
                let elapsed = routine(iterations);
                calls.push((iterations, elapsed));
                elapsed
            });
        });
        // The calls before these were the warm-up.
        let samples = calls.last_chunk::<SAMPLES>()?;
        let iterations: u64 = samples.iter().map(|sample| sample.0).sum();
        let elapsed: Duration = samples.iter().map(|sample| sample.1).sum();
        Some(elapsed.as_secs_f64() * 1e6 / iterations as f64 / elements as f64)
    }
}

pub fn time(iterations: u64, mut work: impl FnMut()) -> Duration {
    let start = Instant::now();
    (0..iterations).for_each(|_| work());
    start.elapsed()
}

/// Whether the filter, if there is one, asks for a group that is too slow to be sampled by criterion.
pub fn is_wanted(group: &str) -> bool {
    let mut arguments = std::env::args().skip(1);
    !std::env::args().any(|it| it == "--list")
        && arguments
            .find(|it| !it.starts_with('-'))
            .is_none_or(|filter| filter.split('|').any(|it| group.contains(it)))
}

/// The median of each of some figures over five rounds. Rivals take turns in a round, so drift hits both.
pub fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..scaled(5).max(1)).map(|_| round()).collect();
    std::array::from_fn(|at| median(rounds.iter().map(|round| round[at]).collect()))
}

/// Microseconds for one pass of each rival. They take many short turns, so that a host whose speed swings from
/// second to second slows all alike. A turn is a pass to warm the caches, and then timed ones.
pub fn by_turns<const N: usize>(mut rivals: [&mut dyn FnMut(); N]) -> [f64; N] {
    const TURN: Duration = Duration::from_millis(10);
    let (mut times, began) = ([(); N].map(|()| Vec::new()), Instant::now());
    while times[0].len() < scaled(7).max(1) || began.elapsed() < TURN * scaled(300) as u32 {
        for (rival, times) in rivals.iter_mut().zip(&mut times) {
            let passes = TURN.div_duration_f64(time(1, &mut **rival)).ceil();
            times.push(time(passes as u64, rival).as_secs_f64() * 1e6 / passes);
        }
    }
    times.map(median)
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let (start, result) = (Instant::now(), work());
    (start.elapsed().as_secs_f64(), result)
}

/// `full` under `cargo bench`. `cargo test --benches` only checks that each benchmark runs, and
/// does so without optimisation, so it gets a hundredth.
pub fn scaled(full: usize) -> usize {
    if std::env::args().any(|argument| argument == "--bench") { full } else { full / 100 }
}

/// A folder under `target/`, as `/tmp` may be in memory, where a commit's sync costs nothing.
pub fn folder() -> TempDir {
    std::fs::create_dir_all(ROOT).and_then(|()| tempfile::tempdir_in(ROOT)).expect("make a temporary folder")
}

/// Removes the stores that statics hold, which are never dropped.
pub fn clean_up() {
    std::fs::remove_dir_all(ROOT).ok();
}

/// A store on disk with the default options, removed when dropped.
pub struct Scratch {
    pub store: Store,
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = folder();
        Self { store: Store::open(folder.path().join("lineage.db")).unwrap(), folder }
    }

    pub fn shrunk_bytes(&self) -> f64 {
        assert!(self.store.shrink().unwrap());
        self.file_bytes()
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("lineage.db")
    }

    pub fn file_bytes(&self) -> f64 {
        self.path().metadata().unwrap().len() as f64
    }

    pub fn closed_bytes(self) -> f64 {
        let path = self.path();
        drop(self.store);
        bytes_on_disk(&path)
    }
}

/// A file that has grown ahead of its contents is sparse, where the system can tell.
pub fn bytes_on_disk(path: &Path) -> f64 {
    let file = path.metadata().unwrap();
    #[cfg(unix)]
    return 512.0 * std::os::unix::fs::MetadataExt::blocks(&file) as f64;
    #[cfg(not(unix))]
    return file.len() as f64;
}

pub fn commit(store: &Store, events: impl IntoIterator<Item: Borrow<Event>>) {
    let mut batch = store.write().unwrap();
    events.into_iter().for_each(|event| batch.record(event.borrow()).unwrap());
    batch.commit().unwrap();
}

/// How long the next `size` events take to record and commit. Making them is not timed.
pub fn time_commit(store: &Store, events: impl Iterator<Item = Event>, size: usize) -> Duration {
    let events: Vec<_> = events.take(size).collect();
    time(1, || commit(store, &events))
}
