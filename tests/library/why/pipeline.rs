//! Seeded pipelines with the noise of real ones, and at most one fault, on their last day.

use std::f64::consts::TAU;

use fastrand::Rng;
use lineagedb::catalog::Facet;
use lineagedb::runs::SuspectCode;
use lineagedb::{Dataset, Event, EventType, Job, Time};
use serde_json::{Value, json};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// A Monday.
const BEGIN: i64 = 1_767_571_200;

#[derive(Clone, Copy, PartialEq)]
enum Cadence {
    Daily,
    Weekdays,
    Weekly,
    SixHourly,
}

struct Task {
    inputs: Vec<usize>,
    cadence: Cadence,
    /// After midnight. It also waits for its inputs.
    earliest: i64,
    seconds: f64,
    slowness: f64,
    rows: f64,
    row_noise: f64,
    /// The share of a weekday's rows that a weekend has.
    weekend: f64,
    growth: f64,
    has_month_end: bool,
    has_date_in_sql: bool,
    always_warns: bool,
    /// When its code last changed.
    deployed: i64,
}

/// What one task did on one day.
#[derive(Clone, Copy)]
struct Outcome {
    end: i64,
    /// Its rows, as a share of the usual.
    share: f64,
    is_missing: bool,
}

pub struct Pipeline {
    rng: Rng,
    tasks: Vec<Task>,
    first_day: i64,
    last_day: i64,
    /// Whether a task is held back while an input is missing, or goes ahead with old data.
    waits: bool,
    /// How many days a load's data is behind, which moves the weekend.
    lag: i64,
    old_incident: (i64, usize),
    pub fault: Option<(SuspectCode, usize)>,
    pub events: Vec<Event>,
}

fn facet(name: &str, body: &Value) -> Facet {
    Facet::new(name, &body.to_string()).unwrap()
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

/// A factor around 1.
fn noise(rng: &mut Rng, deviation: f64) -> f64 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    (deviation * normal).exp()
}

impl Task {
    fn new(rng: &mut Rng, inputs: Vec<usize>, days: i64) -> Self {
        let cadences = [Cadence::Weekdays, Cadence::Weekly, Cadence::SixHourly];
        let is_load = inputs.is_empty();
        Self {
            cadence: cadences.get(rng.usize(0..9)).copied().filter(|_| is_load).unwrap_or(Cadence::Daily),
            inputs,
            earliest: HOUR + rng.i64(0..HOUR),
            seconds: between(rng, 3.5, 7.0).exp(),
            slowness: between(rng, 0.08, 0.35),
            rows: between(rng, 4.0, 15.0).exp(),
            row_noise: if is_load { between(rng, 0.01, 0.18) } else { 0.02 },
            weekend: if rng.bool() { between(rng, 0.2, 0.7) } else { 1.0 },
            growth: between(rng, -0.002, 0.01),
            has_month_end: rng.u8(0..10) == 0,
            has_date_in_sql: rng.bool(),
            always_warns: rng.u8(0..10) == 0,
            deployed: rng.i64(-days..days - 10),
        }
    }
}

impl Pipeline {
    pub fn new(seed: u64, fault: Option<SuspectCode>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let first_day = rng.i64(0..28);
        let days = rng.i64(21..50);
        let loads = rng.usize(3..8);
        let mut tasks = Vec::new();
        for at in 0..loads + rng.usize(4..14) {
            let count = if at < loads { 0 } else { rng.usize(1..4) };
            let inputs = rng.choose_multiple(0..at, count);
            tasks.push(Task::new(&mut rng, inputs, days));
        }
        tasks[0].cadence = Cadence::Daily;
        let unread = (0..tasks.len()).filter(|at| tasks.iter().all(|it| !it.inputs.contains(at)));
        let report = Task::new(&mut rng, unread.collect(), days);
        tasks.push(report);
        let daily = Vec::from_iter((0..tasks.len()).filter(|&at| tasks[at].cadence == Cadence::Daily));
        let mut pipeline = Self {
            first_day,
            last_day: first_day + days,
            waits: rng.bool(),
            lag: rng.i64(0..2),
            old_incident: (first_day + rng.i64(0..days - 10), rng.usize(0..tasks.len())),
            fault: fault.map(|code| (code, daily[rng.usize(0..daily.len())])),
            events: Vec::new(),
            tasks,
            rng,
        };
        for day in first_day..=pipeline.last_day {
            let mut outcomes = Vec::new();
            for task in 0..pipeline.tasks.len() {
                outcomes.push(pipeline.play(task, day, &outcomes));
            }
        }
        pipeline
    }

    pub fn report(&self) -> String {
        format!("table_{}", self.tasks.len() - 1)
    }

    /// The afternoon of the last day.
    pub fn asked_at(&self) -> Time {
        Time::from_seconds(BEGIN + self.last_day * DAY + 15 * HOUR)
    }

    fn fault_of(&self, task: usize, day: i64) -> Option<SuspectCode> {
        self.fault.filter(|it| it.1 == task && day == self.last_day).map(|it| it.0)
    }

    fn play(&mut self, at: usize, day: i64, earlier: &[Outcome]) -> Outcome {
        let task = &self.tasks[at];
        let fault = self.fault_of(at, day);
        let inputs = Vec::from_iter(task.inputs.iter().map(|&input| earlier[input]));
        let midnight = BEGIN + day * DAY;
        let skipped = Outcome { end: midnight, share: 1.0, is_missing: false };
        let missing = Outcome { is_missing: true, ..skipped };
        let hours: &[i64] = match task.cadence {
            Cadence::Weekdays if day % 7 >= 5 => return skipped,
            Cadence::Weekly if day % 7 != 2 => return skipped,
            Cadence::SixHourly => &[0, 6, 12, 18],
            _ => &[0],
        };
        if self.waits && inputs.iter().any(|it| it.is_missing)
            || fault == Some(SuspectCode::Late) && self.rng.bool()
        {
            return missing;
        }
        let mut start = inputs.iter().map(|it| it.end).fold(midnight + task.earliest, i64::max);
        start += if fault == Some(SuspectCode::Late) { self.rng.i64(4 * HOUR..7 * HOUR) } else { 0 };
        let mut share = inputs.first().map_or_else(|| self.share_of_load(at, day), |it| it.share);
        if fault == Some(SuspectCode::Rows) || self.old_incident == (day, at) {
            share *= [0.0, 0.03, 0.1, 0.2, 6.0][self.rng.usize(0..5)];
        }
        let ends = Vec::from_iter(hours.iter().map(|hour| self.run(at, day, start + hour * HOUR, share)));
        if fault == Some(SuspectCode::Failed) {
            missing
        } else {
            Outcome { end: ends[0], share, is_missing: false }
        }
    }

    fn share_of_load(&mut self, at: usize, day: i64) -> f64 {
        let task = &self.tasks[at];
        let weekend = if (day + 7 - self.lag) % 7 >= 5 { task.weekend } else { 1.0 };
        let is_month_end = Time::from_seconds(BEGIN + day * DAY).to_string()[8..10] == *"01";
        let month_end = if task.has_month_end && is_month_end { 2.5 } else { 1.0 };
        weekend * month_end * (task.growth * day as f64).exp() * noise(&mut self.rng, task.row_noise)
    }

    /// Gives its end.
    fn run(&mut self, at: usize, day: i64, earliest: i64, share: f64) -> i64 {
        let fault = self.fault_of(at, day);
        let task = &self.tasks[at];
        let rows = (task.rows * share * noise(&mut self.rng, task.row_noise.min(0.03))) as u64;
        let mut seconds = task.seconds * noise(&mut self.rng, task.slowness);
        // A busy cluster.
        seconds *= if self.rng.u8(0..40) == 0 { between(&mut self.rng, 1.3, 2.0) } else { 1.0 };
        if fault == Some(SuspectCode::Slow) {
            seconds = seconds * 8.0 + between(&mut self.rng, 2.0, 4.0) * HOUR as f64;
        }
        let mut start = earliest + (20.0 * noise(&mut self.rng, 1.0)) as i64;
        let took = seconds as i64;
        // A try that the scheduler makes up for.
        if self.rng.u8(0..50) == 0 {
            self.send(at, day, [start, start + took / 3], None);
            start += took / 3 + 300;
        }
        self.send(at, day, [start, start + took], Some(rows).filter(|_| fault != Some(SuspectCode::Failed)));
        start + took
    }

    /// A run with no count of rows fails.
    fn send(&mut self, at: usize, day: i64, [start, end]: [i64; 2], rows: Option<u64>) {
        let fault = self.fault_of(at, day);
        let task = &self.tasks[at];
        let date = if task.has_date_in_sql {
            Time::from_seconds(start).to_string()[..10].into()
        } else {
            String::new()
        };
        let rate = if fault == Some(SuspectCode::Code) { 1000 } else { 100 };
        let filter = if day - self.first_day < task.deployed { "" } else { "and not is_test" };
        let sql =
            json!({ "query": format!("select id, cents / {rate} from s where day >= '{date}' {filter}") });
        let job = Job::new("nightly", format!("job_{at}")).facet(facet("sql", &sql));
        let mut inputs = Vec::from_iter(task.inputs.iter().map(|input| format!("table_{input}")));
        inputs.push(format!("source_{at}{}", if fault == Some(SuspectCode::Edges) { "_backup" } else { "" }));
        let id = format!("{at} {start}");
        let event = |event_type, time| {
            let event = Event::run(job.clone(), &id, event_type, Time::from_seconds(time));
            inputs.iter().map(|name| Dataset::new("db", name)).fold(event, Event::input)
        };
        let output = Dataset::new("db", format!("table_{at}"));
        let Some(rows) = rows else {
            self.events.extend([event(EventType::Start, start), event(EventType::Fail, end)]);
            return;
        };
        let amount = if fault == Some(SuspectCode::Schema) { "VARCHAR" } else { "BIGINT" };
        let schema =
            json!({ "fields": [{ "name": "id", "type": "BIGINT" }, { "name": "amount", "type": amount }] });
        let written = output.clone().facet(facet("schema", &schema));
        let written = written.run_facet(facet("outputStatistics", &json!({ "rowCount": rows })));
        let assertions = json!({ "assertions": [
            { "assertion": "unique", "column": "id", "success": fault != Some(SuspectCode::Test) },
            { "assertion": "not_null", "column": "amount", "success": !task.always_warns, "severity": "warn" },
        ] });
        let tester = Job::new("nightly", format!("test_{at}")).test();
        let test = Event::run(tester, format!("test {id}"), EventType::Complete, Time::from_seconds(end + 5));
        self.events.extend([
            event(EventType::Start, start).output(output.clone()),
            event(EventType::Complete, end).output(written),
            test.input(output.run_facet(facet("dataQualityAssertions", &assertions))),
        ]);
    }
}
