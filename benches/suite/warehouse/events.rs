//! The warehouse as its scheduler would report it.

use fastrand::Rng;
use lineagedb::catalog::Facet;
use lineagedb::{Dataset, Event, EventType, Job, Time};

use super::{BEGIN, DATASET_NAMESPACE, DAY, JOB_NAMESPACE, Place, Warehouse};
use crate::run_ids::RunIds;

impl Warehouse {
    /// One run of every live job on that day of the year: a start, then an end, one in a hundred
    /// a failure. Runs come in order of their starts, an hour to a layer.
    pub fn events(&self, day: u32) -> impl Iterator<Item = Event> {
        let (mut rng, schema) = (Rng::with_seed(day.into()), schema());
        let midnight = BEGIN + i64::from(day) * DAY;
        let mut runs: Vec<_> = (self.datasets..self.names.len())
            .map(|job| {
                let write = self.leaving[job][0];
                (midnight + Place::of(write.target).layer as i64 * 3600 + rng.i64(0..3000), write)
            })
            .filter(|(at, write)| write.holds(*at))
            .collect();
        runs.sort_by_key(|&(at, _)| at);
        runs.into_iter().flat_map(move |(at, write)| {
            let id = RunIds::Random.draw(at, &mut rng);
            let outcome = if rng.f64() < 0.01 { EventType::Fail } else { EventType::Complete };
            let dataset =
                |node: usize| Dataset::new(DATASET_NAMESPACE, &self.names[node]).facet(schema.clone());
            [(EventType::Start, at), (outcome, at + 300)].map(|(event_type, second)| {
                let job = Job::new(JOB_NAMESPACE, &self.names[write.source]);
                let event = Event::run(job, &id, event_type, Time::from_seconds(second))
                    .output(dataset(write.target));
                let reads = self.entering[write.source].iter().filter(|read| read.holds(at));
                reads.map(|read| dataset(read.source)).fold(event, Event::input)
            })
        })
    }
}

fn schema() -> Facet {
    let fields: Vec<_> =
        (0..8).map(|n| serde_json::json!({ "name": format!("column_{n}"), "type": "VARCHAR" })).collect();
    let json = serde_json::json!({
        "_producer": "https://example.com/bench",
        "_schemaURL": "https://example.com/facet",
        "fields": fields,
    });
    Facet::new("schema", &json.to_string()).unwrap()
}
