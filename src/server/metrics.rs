//! Metrics for Prometheus.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::model::CommitId;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram>,
    events: Family<Labels, Counter>,
    pub warnings: Counter,
    pub runs_compacted: Counter,
    queued: Gauge,
    commit: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let requests = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(0.001, 4.0, 8))) as fn() -> _,
        );
        let events = Family::<Labels, Counter>::default();
        let warnings: Counter = Counter::default();
        let runs_compacted: Counter = Counter::default();
        let queued: Gauge = Gauge::default();
        let commit: Gauge = Gauge::default();
        let mut registry = Registry::with_prefix("lineagedb");
        registry.register("request_seconds", "Time to answer, by route and status", requests.clone());
        registry.register("events", "Events received, by outcome", events.clone());
        registry.register("warnings", "Bad parts left out of events that were stored", warnings.clone());
        registry.register("runs_compacted", "Runs folded into summaries", runs_compacted.clone());
        registry.register("queued", "Requests with events that are in hand", queued.clone());
        registry.register("commit", "The number of the latest commit", commit.clone());
        Self { registry, requests, events, warnings, runs_compacted, queued, commit }
    }

    pub fn count_events(&self, outcome: &str, count: u64) {
        self.events.get_or_create(&vec![("outcome", outcome.into())]).inc_by(count);
    }

    pub fn count_request(&self, route: String, writes: bool, status: u16, seconds: f64) {
        let kind = if writes { "write" } else { "read" };
        let labels = vec![("route", route), ("kind", kind.into()), ("status", status.to_string())];
        self.requests.get_or_create(&labels).observe(seconds);
    }

    /// As OpenMetrics text.
    pub fn encode(&self, commit: CommitId, queued: usize) -> Result<String, std::fmt::Error> {
        self.commit.set(u64::from(commit) as i64);
        self.queued.set(queued as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
