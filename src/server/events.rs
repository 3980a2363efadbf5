//! The OpenLineage endpoints.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use http_body_util::BodyExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::OwnedSemaphorePermit;

use super::refusal::Refusal;
use super::service::Service;
use crate::formats::{MAX_EVENT_BYTES, parse_event, without_non_finite};
use crate::operations::Recorded;
use crate::{Event, NoteCode, Store};

/// How long a sender may take over its body, while it holds a place in the queue.
const PATIENCE: Duration = Duration::from_secs(30);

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

/// A request's body, unpacked, with its share of the queue.
struct Admitted {
    bytes: Vec<u8>,
    _permits: [OwnedSemaphorePermit; 2],
}

async fn admit(service: &Service, mut body: Body) -> Result<Admitted, Refusal> {
    let full = |_| Refusal::busy("the queue of events is full");
    let place = service.queue.clone().try_acquire_owned().map_err(full)?;
    let (mut room, mut bytes) = (service.bytes.clone().try_acquire_many_owned(0).map_err(full)?, Vec::new());
    let read = async {
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| Refusal::bad(format!("cannot read the body: {cause}")))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > MAX_EVENT_BYTES {
                let message = format!(
                    "the body is over the limit of {} MiB; send less at a time",
                    MAX_EVENT_BYTES >> 20
                );
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            room.merge(service.bytes.clone().try_acquire_many_owned(data.len() as u32).map_err(full)?);
            bytes.extend_from_slice(&data);
        }
        Ok(())
    };
    let slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    tokio::time::timeout(PATIENCE, read).await.map_err(slow)??;
    Ok(Admitted { bytes, _permits: [place, room] })
}

impl Service {
    fn record(&self, store: &Store, events: Vec<Event>) -> Result<Recorded, Refusal> {
        let (count, recorded) = (events.len() as u64, Recorded::in_store(store, events)?);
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
    body: Body,
) -> Result<(StatusCode, Json<Recorded>), Refusal> {
    let (body, shared) = (admit(&service, body).await?, service.clone());
    let record = move |store| {
        let body = body;
        shared.record(&store, vec![shared.parse(&body.bytes)?])
    };
    Ok((StatusCode::CREATED, Json(service.with_store(record).await?)))
}

/// The good events of a batch are stored, and the others listed, as OpenLineage specifies.
pub async fn batch(State(service): State<Arc<Service>>, body: Body) -> Result<Json<BatchReceipt>, Refusal> {
    /// How many failures are listed.
    const LISTED: usize = 1000;
    let (body, shared) = (admit(&service, body).await?, service.clone());
    let record = move |store| {
        let body = body;
        let not_an_array = |cause| Refusal::bad(format!("a batch is a JSON array of events: {cause}"));
        let mut finite = None;
        let items: Vec<&RawValue> = serde_json::from_slice(&body.bytes)
            .or_else(|error| match without_non_finite(&body.bytes) {
                Some((json, length)) if body.bytes[length..].trim_ascii().is_empty() => {
                    serde_json::from_slice(finite.insert(json))
                }
                _ => Err(error),
            })
            .map_err(not_an_array)?;
        let (mut events, mut failures) = (Vec::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            match shared.parse(item.get().as_bytes()) {
                Ok(event) => events.push(event),
                Err(_) if failures.len() == LISTED => {}
                Err(error) => {
                    failures.push(FailedEvent { index, reason: error.to_string(), retriable: false })
                }
            }
        }
        let (successful, failed) = (events.len(), items.len() - events.len());
        let recorded = (successful > 0).then(|| shared.record(&store, events)).transpose()?;
        Ok::<_, Refusal>(Json(BatchReceipt {
            status: if failed == 0 { "success" } else { "partial_success" },
            summary: BatchSummary {
                received: items.len(),
                successful,
                failed,
                retriable: 0,
                non_retriable: failed,
            },
            failed_events: failures,
            recorded: recorded.unwrap_or_default(),
        }))
    };
    service.with_store(record).await
}
