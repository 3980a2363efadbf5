//! The OpenLineage endpoints.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::admission::Admitted;
use super::refusal::Refusal;
use super::service::Service;
use crate::api::operations::Recorded;
use crate::formats::{parse_event, without_non_finite};
use crate::model::NoteCode;
use crate::{Event, Store};

/// How long one event may wait for its answer. OpenLineage's clients give up after 5 seconds.
const ANSWER_WITHIN: Duration = Duration::from_secs(4);

/// Says which events of a batch are durable, in OpenLineage's form.
#[derive(Serialize, JsonSchema)]
pub struct BatchReceipt {
    /// `success` or `partial_success`.
    status: &'static str,
    summary: BatchSummary,
    /// The first thousand that are not valid.
    failed_events: Vec<FailedEvent>,
    #[serde(flatten)]
    recorded: Recorded,
}

#[derive(Serialize, JsonSchema)]
struct BatchSummary {
    received: usize,
    successful: usize,
    failed: usize,
    retriable: usize,
    non_retriable: usize,
}

#[derive(Serialize, JsonSchema)]
struct FailedEvent {
    index: usize,
    reason: String,
    retriable: bool,
}

/// Whether the request has `?commit=true`, and so waits for the commit of its events.
fn asks_for_commit(request: &Request) -> bool {
    Query::<Vec<(String, String)>>::try_from_uri(request.uri())
        .is_ok_and(|query| query.iter().any(|(key, value)| key == "commit" && value == "true"))
}

impl Service {
    fn record(&self, store: &Store, events: Vec<Event>, commit: bool) -> Result<Recorded, Refusal> {
        let count = events.len() as u64;
        let recorded = Recorded::in_store(store, events, commit)?;
        // Clients do not read what comes with a success.
        let dropped = recorded.notes.iter().filter(|it| it.code == NoteCode::PartDropped);
        dropped.for_each(|note| tracing::warn!(note = ?note.text, "part dropped"));
        self.metrics.count_events("stored", count - recorded.expired);
        self.metrics.count_events("expired", recorded.expired);
        self.metrics.warnings.inc_by(recorded.warnings);
        Ok(recorded)
    }

    fn parse(&self, json: &[u8]) -> crate::Result<Event> {
        parse_event(json).inspect_err(|_| self.metrics.count_events("invalid", 1))
    }
}

pub async fn one(
    State(service): State<Arc<Service>>,
    request: Request,
) -> Result<(StatusCode, Json<Recorded>), Refusal> {
    let commit = asks_for_commit(&request);
    let mut body = Admitted::read(&service, request).await?;
    let shared = service.clone();
    let record = move |store| shared.record(&store, vec![shared.parse(body.json()?)?], commit);
    // The write goes on after that, since some clients never send an event twice.
    let late = |_| Refusal::busy("the store is busy, so the event may not be durable yet; send it again");
    let recorded = tokio::time::timeout(ANSWER_WITHIN, service.with_store(record)).await.map_err(late)??;
    Ok((StatusCode::CREATED, Json(recorded)))
}

/// The good events of a batch are stored, and the others listed, as OpenLineage specifies.
pub async fn batch(
    State(service): State<Arc<Service>>,
    request: Request,
) -> Result<Json<BatchReceipt>, Refusal> {
    /// How many failures are listed.
    const LISTED: usize = 1000;
    let commit = asks_for_commit(&request);
    let mut body = Admitted::read(&service, request).await?;
    let shared = service.clone();
    let record = move |store| {
        let body = body.json()?;
        let not_an_array = |cause| Refusal::bad(format!("a batch is a JSON array of events: {cause}"));
        let mut finite = None;
        let items: Vec<&RawValue> = serde_json::from_slice(body)
            .or_else(|error| match without_non_finite(body) {
                Some((json, length)) if body[length..].trim_ascii().is_empty() => {
                    serde_json::from_slice(finite.insert(json))
                }
                _ => Err(error),
            })
            .map_err(not_an_array)?;
        let mut events = Vec::new();
        let mut failures = Vec::new();
        for (index, item) in items.iter().enumerate() {
            match shared.parse(item.get().as_bytes()) {
                Ok(event) => events.push(event),
                Err(_) if failures.len() == LISTED => {}
                Err(error) => {
                    failures.push(FailedEvent { index, reason: error.to_string(), retriable: false })
                }
            }
        }
        let successful = events.len();
        let failed = items.len() - successful;
        let recorded = (successful > 0).then(|| shared.record(&store, events, commit)).transpose()?;
        let recorded = recorded.unwrap_or_default();
        let receipt = BatchReceipt {
            status: if failed == 0 { "success" } else { "partial_success" },
            summary: BatchSummary {
                received: items.len(),
                successful,
                failed,
                retriable: 0,
                non_retriable: failed,
            },
            failed_events: failures,
            recorded,
        };
        Ok::<_, Refusal>(Json(receipt))
    };
    service.with_store(record).await
}
