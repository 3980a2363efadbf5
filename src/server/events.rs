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
use super::draining::Ticket;
use super::refusal::Refusal;
use super::service::Service;
use crate::api::operations::Recorded;
use crate::formats::{parse_event, without_non_finite};
use crate::{Event, NoteCode, Store};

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

/// Whether the request has `?commit=true`, which passes the journal by.
fn asks_for_commit(request: &Request) -> bool {
    Query::<Vec<(String, String)>>::try_from_uri(request.uri())
        .is_ok_and(|query| query.iter().any(|(key, value)| key == "commit" && value == "true"))
}

impl Service {
    /// Makes events durable: in the journal, unless the store is in memory or a `commit` is asked for.
    fn record(
        self: &Arc<Self>,
        store: &Store,
        events: Vec<Event>,
        commit: bool,
    ) -> Result<(Recorded, Option<Ticket>), Refusal> {
        let count = events.len() as u64;
        let (recorded, ticket) = if commit || store.engine().journal.is_none() {
            (Recorded::in_store(store, events)?, None)
        } else {
            let journal = self.draining.journal(store)?;
            let (recorded, ticket) =
                self.draining.with_ticket(|| Recorded::in_journal(store, &journal, events));
            // Here, as the request may be gone by now. After a failure, it tells `/health` of any damage.
            self.drain_soon();
            (recorded?, Some(ticket))
        };
        // Clients do not read what comes with a success.
        let dropped = recorded.notes.iter().filter(|it| it.code == NoteCode::PartDropped);
        dropped.for_each(|note| tracing::warn!(note = ?note.text, "part dropped"));
        self.metrics.count_events("stored", count - recorded.expired);
        self.metrics.count_events("expired", recorded.expired);
        self.metrics.warnings.inc_by(recorded.warnings);
        Ok((recorded, ticket))
    }

    /// Gives events that are in the journal their commit, if the store is free.
    async fn await_commit(&self, recorded: &mut Recorded, ticket: Option<Ticket>) {
        if let Some(ticket) = ticket
            && !self.settings.answers_at_once
        {
            recorded.commit = self.draining.commit_of(ticket).await;
        }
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
    let (mut body, shared) = (Admitted::read(&service, request).await?, service.clone());
    let record = move |store| shared.record(&store, vec![shared.parse(body.json()?)?], commit);
    // The write goes on after that, since some clients never send an event twice.
    let late = |_| Refusal::busy("the store is busy, so the event is not yet durable");
    let (mut recorded, ticket) =
        tokio::time::timeout(ANSWER_WITHIN, service.with_store(record)).await.map_err(late)??;
    service.await_commit(&mut recorded, ticket).await;
    Ok((if recorded.commit.is_some() { StatusCode::CREATED } else { StatusCode::ACCEPTED }, Json(recorded)))
}

/// The good events of a batch are stored, and the others listed, as OpenLineage specifies.
pub async fn batch(
    State(service): State<Arc<Service>>,
    request: Request,
) -> Result<(StatusCode, Json<BatchReceipt>), Refusal> {
    /// How many failures are listed.
    const LISTED: usize = 1000;
    let commit = asks_for_commit(&request);
    let (mut body, shared) = (Admitted::read(&service, request).await?, service.clone());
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
        let recorded = (successful > 0).then(|| shared.record(&store, events, commit)).transpose()?;
        let (recorded, ticket) = recorded.unwrap_or_default();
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
        Ok::<_, Refusal>((receipt, ticket))
    };
    let (mut receipt, ticket) = service.with_store(record).await?;
    if receipt.summary.successful == 0 {
        return Ok((StatusCode::OK, Json(receipt)));
    }
    service.await_commit(&mut receipt.recorded, ticket).await;
    Ok((if receipt.recorded.commit.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(receipt)))
}
