//! A route for each question. Its parameters are the fields of the request, and its body is the reply.

use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::parameters::Parameters;
use super::refusal::Refusal;
use super::service::Service;
use crate::Snapshot;
use crate::api::{self, Context, Question, Reply};
use crate::formats::write_json;

/// The most bytes in an answer, for those that no limit on nodes bounds.
const MAX_ANSWER: usize = 64 << 20;

type Pairs = Vec<(String, String)>;
type Body = Result<Vec<u8>, Refusal>;

pub struct Endpoint {
    pub name: &'static str,
    pub parameters: Parameters,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    answer: fn(&Parameters, &Pairs, &Snapshot, &Context) -> Body,
}

pub static ENDPOINTS: LazyLock<Vec<Endpoint>> = LazyLock::new(|| {
    let reach = |name| Endpoint {
        parameters: Parameters::of::<api::ReachRequest>(&[("direction", name)]),
        ..Endpoint::of::<api::ReachRequest>(name)
    };
    vec![
        reach("downstream"),
        reach("upstream"),
        Endpoint::of::<api::PathRequest>("path"),
        Endpoint::of::<api::BetweenRequest>("between"),
        Endpoint::of::<api::SelectRequest>("select"),
        Endpoint::of::<api::DiffRequest>("diff"),
        Endpoint::of::<api::RunDiffRequest>("run-diff"),
        Endpoint::of::<api::HistoryRequest>("history"),
        Endpoint::of::<api::TopRequest>("top"),
        Endpoint::of::<api::LogRequest>("log"),
        Endpoint {
            parameters: Parameters::of::<Show>(&[]),
            answer: show,
            ..Endpoint::of::<api::ShowRequest>("show")
        },
        Endpoint::of::<api::SearchRequest>("search"),
        Endpoint::of::<api::StatsRequest>("stats"),
        Endpoint::of::<api::RunsRequest>("runs"),
        Endpoint::of::<api::TraceRequest>("trace"),
        Endpoint::of::<api::TaintRequest>("taint"),
        Endpoint::of::<api::DoctorRequest>("doctor"),
        Endpoint::of::<api::NamingRequest>("naming"),
        Endpoint::of::<api::OverridesRequest>("overrides"),
        Endpoint::of::<api::RetentionRequest>("retention"),
    ]
});

impl Endpoint {
    fn of<Q: Question<Answer: Serialize + JsonSchema> + DeserializeOwned + JsonSchema>(
        name: &'static str,
    ) -> Self {
        Self {
            name,
            parameters: Parameters::of::<Q>(&[]),
            reply: SchemaGenerator::subschema_for::<Reply<Q::Answer>>,
            answer: |parameters, pairs, snapshot, context| {
                json(&parameters.read::<Q>(pairs)?.ask(snapshot, context)?)
            },
        }
    }
}

/// Finds a node's schema, owners, tags, aliases and facets.
#[derive(Deserialize, JsonSchema)]
struct Show {
    #[serde(flatten)]
    request: api::ShowRequest,
    /// Answer with only this facet, as it was sent, in place of the answer that is described here.
    facet: Option<String>,
}

fn show(parameters: &Parameters, pairs: &Pairs, snapshot: &Snapshot, context: &Context) -> Body {
    let Show { request, facet } = parameters.read(pairs)?;
    let reply = request.ask(snapshot, context)?;
    facet.map_or_else(|| json(&reply), |name| json(reply.facet(&name)?))
}

pub fn routes() -> Router<Arc<Service>> {
    ENDPOINTS.iter().fold(Router::new(), |router, endpoint| {
        let route = move |service, pairs| answer(endpoint, service, pairs);
        router.route(&format!("/api/v1/{}", endpoint.name), get(route))
    })
}

async fn answer(
    endpoint: &'static Endpoint,
    service: State<Arc<Service>>,
    pairs: Result<Query<Pairs>, QueryRejection>,
) -> Result<impl IntoResponse, Refusal> {
    let Query(pairs) = pairs.map_err(Refusal::bad)?;
    let json = service
        .ask(move |snapshot, context| (endpoint.answer)(&endpoint.parameters, &pairs, snapshot, context));
    Ok(([(header::CONTENT_TYPE, "application/json")], json.await?))
}

fn json(value: &impl Serialize) -> Body {
    let mut bytes = Capped(Vec::new());
    write_json(value, &mut bytes).map(|()| bytes.0).map_err(Refusal::bad)
}

struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_ANSWER {
            return Err(io::Error::other(format!(
                "the answer is over {} MiB; ask for less",
                MAX_ANSWER >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
