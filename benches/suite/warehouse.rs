//! A seeded, synthetic warehouse with a year of history.
//!
//! Tables stand in team domains of 16 layers, and each one above the first layer is built by its own
//! job. A job reads the layers just below it in its domain, and now and then a popular table of
//! another. It swaps one input about every two months. Some jobs start late, some stop early, and
//! some read their own output.

mod events;
mod queries;

use std::io::Write;
use std::sync::LazyLock;

use fastrand::Rng;
use lineagedb::{Kind, Time};

use crate::harness::scaled;
pub use queries::{CLASSES, Class, Query};

/// Built on first use, and shared by the groups.
pub static WAREHOUSE: LazyLock<Warehouse> = LazyLock::new(|| Warehouse::new(datasets()));

pub const DAY: i64 = 86_400;
const YEAR: i64 = 365 * DAY;
/// 2025-01-01, in seconds like every time here.
pub const BEGIN: i64 = 1_735_689_600;
const END: i64 = BEGIN + YEAR;
/// The end of an edge that still holds.
pub const OPEN: i64 = 1 << 62;
const LAYERS: usize = 16;
const WIDTH: usize = 50;
pub const DATASET_NAMESPACE: &str = "snowflake://warehouse";
pub const JOB_NAMESPACE: &str = "airflow";

fn datasets() -> usize {
    match std::env::var("LINEAGEDB_BENCH_DATASETS") {
        Ok(text) => text.parse().expect("LINEAGEDB_BENCH_DATASETS must be a whole number"),
        Err(_) => scaled(100_000),
    }
}

/// An edge between two indexes of [`Warehouse::names`], over `from..to`.
#[derive(Clone, Copy)]
pub struct Version {
    pub source: usize,
    pub target: usize,
    pub from: i64,
    pub to: i64,
}

impl Version {
    fn holds(&self, at: i64) -> bool {
        (self.from..self.to).contains(&at)
    }
}

pub struct Warehouse {
    /// The datasets, then the jobs.
    pub names: Vec<String>,
    pub versions: Vec<Version>,
    pub datasets: usize,
    /// Two if a job lies between the datasets.
    pub edges_in_a_hop: u32,
    leaving: Vec<Vec<Version>>,
    entering: Vec<Vec<Version>>,
}

#[derive(Clone, Copy)]
struct Place {
    domain: usize,
    layer: usize,
    slot: usize,
}

impl Place {
    fn of(dataset: usize) -> Self {
        Self { domain: dataset / WIDTH / LAYERS, layer: dataset / WIDTH % LAYERS, slot: dataset % WIDTH }
    }

    fn dataset(self) -> usize {
        (self.domain * LAYERS + self.layer) * WIDTH + self.slot
    }

    fn name(self, prefix: &str) -> String {
        format!("{prefix}d{:04}_l{:02}.table_{:02}", self.domain, self.layer, self.slot)
    }

    fn draw_input(self, domains: usize, rng: &mut Rng) -> usize {
        let place = if rng.f64() < 0.15 {
            // Skewing all three towards zero makes a few tables hubs.
            let mut skewed = |limit: usize, power| (limit as f64 * rng.f64().powi(power)) as usize;
            Self { domain: skewed(domains, 4), layer: skewed(self.layer, 2), slot: skewed(WIDTH, 4) }
        } else {
            let layer = self.layer.saturating_sub(1 + exponential(1.25, rng) as usize);
            Self { layer, slot: rng.usize(..WIDTH), ..self }
        };
        place.dataset()
    }
}

fn exponential(mean: f64, rng: &mut Rng) -> f64 {
    -mean * (1.0 - rng.f64()).ln()
}

fn add_job(job: usize, output: Place, domains: usize, rng: &mut Rng, versions: &mut Vec<Version>) {
    let first = if rng.f64() < 0.3 { rng.i64(BEGIN..END - DAY) } else { BEGIN };
    let last = if rng.f64() < 0.1 { rng.i64(first + 1..END) } else { OPEN };
    let read = |source, from| Version { source, target: job, from, to: last };
    versions.push(Version { source: job, target: output.dataset(), from: first, to: last });
    if rng.f64() < 0.05 {
        versions.push(read(output.dataset(), first));
    }
    let draw_new = |inputs: &[Version], rng: &mut Rng| {
        Some(output.draw_input(domains, rng)).filter(|&new| inputs.iter().all(|it| it.source != new))
    };
    let mut inputs = Vec::new();
    for _ in 0..=(exponential(2.5, rng) as usize).min(39) {
        inputs.extend(draw_new(&inputs, rng).map(|source| read(source, first)));
    }
    let mut now = first;
    loop {
        now += 1 + exponential(YEAR as f64 / 6.0, rng) as i64;
        if now >= last.min(END) {
            break;
        }
        if let Some(source) = draw_new(&inputs, rng) {
            let which = rng.usize(..inputs.len());
            versions.push(Version { to: now, ..std::mem::replace(&mut inputs[which], read(source, now)) });
        }
    }
    versions.append(&mut inputs);
}

impl Warehouse {
    /// The size is rounded down to whole domains, of which there is at least one.
    pub fn new(datasets: usize) -> Self {
        let domains = (datasets / (LAYERS * WIDTH)).max(1);
        let datasets = domains * LAYERS * WIDTH;
        let (mut rng, mut versions) = (Rng::with_seed(1), Vec::new());
        let places = (0..datasets).map(Place::of);
        let mut names: Vec<_> = places.clone().map(|place| place.name("analytics.")).collect();
        for output in places.filter(|place| place.layer > 0) {
            add_job(names.len(), output, domains, &mut rng, &mut versions);
            names.push(output.name("build_"));
        }
        // In the order made, neighbours would get neighbouring ids, which real arrivals do not promise.
        rng.shuffle(&mut versions);
        versions.sort_by_key(|version| version.from);
        Self::of(names, versions, datasets)
    }

    /// Any graph. The first so many `names` are `datasets`, and the rest jobs.
    pub fn of(names: Vec<String>, versions: Vec<Version>, datasets: usize) -> Self {
        let (mut leaving, mut entering) = (vec![Vec::new(); names.len()], vec![Vec::new(); names.len()]);
        for &version in &versions {
            leaving[version.source].push(version);
            entering[version.target].push(version);
        }
        eprintln!(
            "\nwarehouse: {datasets} datasets, {} jobs, {} edge versions",
            names.len() - datasets,
            versions.len()
        );
        let edges_in_a_hop = if datasets < names.len() { 2 } else { 1 };
        Self { names, versions, datasets, edges_in_a_hop, leaving, entering }
    }

    /// The whole history as an edge list.
    pub fn csv(&self) -> Vec<u8> {
        let mut csv =
            b"source,source_namespace,source_kind,target,target_namespace,target_kind,valid_from,valid_to\n"
                .to_vec();
        for version in &self.versions {
            for node in [version.source, version.target] {
                let (namespace, kind) = if node < self.datasets {
                    (DATASET_NAMESPACE, Kind::Dataset)
                } else {
                    (JOB_NAMESPACE, Kind::Job)
                };
                write!(csv, "{},{namespace},{kind},", self.names[node]).unwrap();
            }
            let to =
                if version.to == OPEN { String::new() } else { Time::from_seconds(version.to).to_string() };
            writeln!(csv, "{},{to}", Time::from_seconds(version.from)).unwrap();
        }
        csv
    }
}
