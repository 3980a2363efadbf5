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
use crate::{CommitId, Event, Note, Receipt, Store};

/// How long a sender may take over its body, while it holds a place in the queue.
const PATIENCE: Duration = Duration::from_secs(30);

/// Says that an event is durable.
#[derive(Serialize, JsonSchema)]
pub struct EventReceipt {
    commit: CommitId,
    #[serde(flatten)]
    caveats: Caveats,
}

/// Says which events of a batch are durable, in OpenLineage's form.
#[derive(Serialize, JsonSchema)]
pub struct BatchReceipt {
    /// `success` or `partial_success`.
    status: &'static str,
    summary: BatchSummary,
    /// The first thousand that are not valid.
    failed_events: Vec<FailedEvent>,
    commit: Option<CommitId>,
    #[serde(flatten)]
    caveats: Caveats,
}

#[derive(Default, Serialize, JsonSchema)]
struct Caveats {
    /// How many events are dated before the horizon of compaction, and were ignored.
    expired: u64,
    /// How many bad parts of events were left out, while the rest was stored.
    warnings: u64,
    notes: Vec<Note>,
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
    fn record(&self, store: &Store, events: Vec<Event>) -> Result<(CommitId, Caveats), Refusal> {
        let (count, warnings) =
            (events.len() as u64, events.iter().map(|it| it.warnings().len() as u64).sum());
        let mut notes = Vec::from_iter(Note::parts_dropped(&events).take(Note::LISTED_WARNINGS));
        let Receipt { commit, expired, .. } = store.record(events)?;
        // Clients do not read what comes with a success.
        notes.iter().for_each(|note| tracing::warn!(note = ?note.text, "part dropped"));
        notes.extend(Note::expired(expired));
        self.metrics.count_events("stored", count - expired);
        self.metrics.count_events("expired", expired);
        self.metrics.warnings.inc_by(warnings);
        Ok((commit.id, Caveats { expired, warnings, notes }))
    }

    fn parse(&self, json: &[u8]) -> crate::Result<Event> {
        parse_event(json).inspect_err(|_| self.metrics.count_events("invalid", 1))
    }
}

pub async fn one(
    State(service): State<Arc<Service>>,
    body: Body,
) -> Result<(StatusCode, Json<EventReceipt>), Refusal> {
    let (body, shared) = (admit(&service, body).await?, service.clone());
    let record = move |store| {
        let body = body;
        shared.record(&store, vec![shared.parse(&body.bytes)?])
    };
    let (commit, caveats) = service.with_store(record).await?;
    Ok((StatusCode::CREATED, Json(EventReceipt { commit, caveats })))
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
        let (commit, caveats) = (successful > 0).then(|| shared.record(&store, events)).transpose()?.unzip();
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
            commit,
            caveats: caveats.unwrap_or_default(),
        }))
    };
    service.with_store(record).await
}
