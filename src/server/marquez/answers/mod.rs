//! What Marquez's clients are told, from a store.
//!
//! This uses only the crate's public API, as any service that embeds it must. `tests/library/marquez.rs` compiles it from
//! outside to keep it so.

mod asking;
mod columns;
mod datasets;
mod graph;
mod jobs;
mod lists;
mod request;
mod search;
mod stats;
mod writes;

use asking::Asking;
use lineagedb::Store;
pub use request::{Failure, Request};
use serde_json::Value;

type Outcome<T = Value> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub enum Handler {
    Read(fn(&Asking<'_>) -> Outcome),
    Write(fn(&Store, &Request) -> Outcome),
    /// What only events may say here.
    Refused,
}

impl Handler {
    pub fn answer(self, store: &Store, request: &Request) -> Outcome {
        match self {
            Self::Read(read) => read(&Asking::new(&store.snapshot()?, request)?),
            Self::Write(write) => write(store, request),
            Self::Refused => Err(Failure::Refused(
                405,
                "namespaces, sources, datasets, jobs and runs come from OpenLineage events here; POST one to \
                 /api/v1/lineage"
                    .into(),
            )),
        }
    }
}

pub struct Route {
    pub method: &'static str,
    /// Under `/api/v1`.
    pub path: &'static str,
    /// The query's parameters. Each that reads also takes `at`.
    pub parameters: &'static [&'static str],
    /// At a path that the server has for a question of its own, the parameter that only Marquez's clients send.
    pub marked_by: Option<&'static str>,
    pub handler: Handler,
}

impl Route {
    pub fn is_served(&self) -> bool {
        !matches!(self.handler, Handler::Refused)
    }
}

const fn get(
    path: &'static str,
    parameters: &'static [&'static str],
    read: fn(&Asking<'_>) -> Outcome,
) -> Route {
    Route { method: "get", path, parameters, marked_by: None, handler: Handler::Read(read) }
}

const fn write(method: &'static str, path: &'static str, write: fn(&Store, &Request) -> Outcome) -> Route {
    Route { method, path, parameters: &[], marked_by: None, handler: Handler::Write(write) }
}

const fn refuse(method: &'static str, path: &'static str) -> Route {
    Route { method, path, parameters: &[], marked_by: None, handler: Handler::Refused }
}

const PAGED: &[&str] = &["limit", "offset"];
const OF_JOBS: &[&str] = &["limit", "offset", "lastRunStates"];
const OF_EVENTS: &[&str] = &["limit", "offset", "before", "after", "sortDirection"];
const OF_STATS: &[&str] = &["period", "timezone"];
const OF_SEARCH: &[&str] = &["q", "filter", "sort", "limit", "namespace", "before", "after"];

pub static ROUTES: &[Route] = &[
    get("/namespaces", PAGED, lists::namespaces),
    get("/namespaces/{namespace}", &[], lists::namespace),
    get("/sources", PAGED, lists::sources),
    get("/sources/{source}", &[], lists::source),
    get("/tags", PAGED, lists::tags),
    Route { marked_by: Some("q"), ..get("/search", OF_SEARCH, search::search) },
    get("/events/lineage", OF_EVENTS, lists::events),
    get("/events/{namespace}", OF_EVENTS, lists::events),
    Route { marked_by: Some("offset"), ..get("/events", OF_EVENTS, lists::events) },
    get("/stats/lineage-events", OF_STATS, stats::events),
    get("/stats/jobs", OF_STATS, stats::jobs),
    get("/stats/datasets", OF_STATS, stats::datasets),
    get("/stats/sources", OF_STATS, stats::sources),
    get("/namespaces/{namespace}/datasets", PAGED, datasets::list),
    get("/namespaces/{namespace}/datasets/{dataset}", &[], datasets::one),
    get("/namespaces/{namespace}/datasets/{dataset}/versions", PAGED, datasets::versions),
    get("/namespaces/{namespace}/datasets/{dataset}/versions/{version}", &[], datasets::version),
    get("/jobs", OF_JOBS, jobs::list),
    get("/namespaces/{namespace}/jobs", OF_JOBS, jobs::list),
    get("/namespaces/{namespace}/jobs/{job}", &[], jobs::one),
    get("/namespaces/{namespace}/jobs/{job}/runs", PAGED, jobs::runs),
    get("/jobs/runs/{run}", &[], jobs::run),
    get("/jobs/runs/{run}/facets", &["type"], jobs::facets),
    get("/lineage", &["nodeId", "depth"], graph::around),
    get("/column-lineage", &["nodeId", "depth", "withDownstream"], columns::graph),
    write("put", "/tags/{tag}", writes::define_tag),
    write("post", "/namespaces/{namespace}/datasets/{dataset}/tags/{tag}", writes::tag),
    write("post", "/namespaces/{namespace}/datasets/{dataset}/fields/{field}/tags/{tag}", writes::tag),
    write("post", "/namespaces/{namespace}/jobs/{job}/tags/{tag}", writes::tag),
    write("delete", "/namespaces/{namespace}/datasets/{dataset}/tags/{tag}", writes::untag),
    write("delete", "/namespaces/{namespace}/datasets/{dataset}/fields/{field}/tags/{tag}", writes::untag),
    write("delete", "/namespaces/{namespace}/jobs/{job}/tags/{tag}", writes::untag),
    write("delete", "/namespaces/{namespace}/datasets/{dataset}", writes::delete),
    write("delete", "/namespaces/{namespace}/jobs/{job}", writes::delete),
    refuse("put", "/namespaces/{namespace}"),
    refuse("delete", "/namespaces/{namespace}"),
    refuse("put", "/sources/{source}"),
    refuse("put", "/namespaces/{namespace}/datasets/{dataset}"),
    refuse("put", "/namespaces/{namespace}/jobs/{job}"),
    refuse("post", "/namespaces/{namespace}/jobs/{job}/runs"),
    refuse("post", "/jobs/runs/{run}/start"),
    refuse("post", "/jobs/runs/{run}/complete"),
    refuse("post", "/jobs/runs/{run}/fail"),
    refuse("post", "/jobs/runs/{run}/abort"),
];
