//! The part of DataHub's REST protocol that its connectors write with.

use std::io::Cursor;
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::admission::Admitted;
use super::refusal::Refusal;
use super::service::Service;
use crate::formats::{Format, Ingest, Input};

#[derive(Deserialize)]
struct Action {
    #[serde(default)]
    action: String,
}

pub fn routes() -> Router<Arc<Service>> {
    // A recipe with a `pipeline_name` does not start unless the server says that it keeps state.
    let config = async || Json(json!({ "noCode": "true", "statefulIngestionCapable": true }));
    Router::new()
        .route("/datahub/config", get(config))
        .route("/datahub/aspects", post(act))
        .route("/datahub/entities", post(act))
        // A connector asks for the schemas that it lacks, and gets the answer of a new DataHub.
        .route("/datahub/openapi/v3/entity/{kind}/batchGet", post(async || Json(json!([]))))
}

/// The good proposals of a request are stored, and the first bad one is reported.
async fn act(
    State(service): State<Arc<Service>>,
    query: Query<Action>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    let deletes = match &*query.action {
        "ingest" | "ingestProposal" | "ingestProposalBatch" => false,
        "delete" => true,
        // No checkpoint is kept, so each run of a connector is its first.
        "getTimeseriesAspectValues" => return Ok(Json(json!({ "value": { "values": [] } }))),
        other => {
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                format!("the action {other:?} is not served; only writes are"),
            ));
        }
    };
    let mut body = Admitted::read(&service, request).await?;
    let shared = service.clone();
    let load = move |store| {
        let mut json = body.json()?.to_vec();
        if deletes {
            let asked: Value = serde_json::from_slice(&json).map_err(Refusal::bad)?;
            let proposal = json!({ "entityUrn": asked["urn"], "aspectName": asked["aspectName"], "changeType": "DELETE" });
            json = json!({ "proposal": proposal }).to_string().into();
        }
        let input = Input::stream("the request", Cursor::new(json), Format::DataHub);
        // A request may well have only proposals that are not read.
        let ingest = Ingest::new(&store).allow_empty();
        let done = ingest.skip_invalid(|_| ()).run([input]);
        let done = done.map_err(|error| error.cause().clone())?;
        shared.metrics.count_events("stored", done.events);
        done.rejects.first().map_or(Ok(Json(json!({}))), |reject| Err(Refusal::bad(reject)))
    };
    service.with_store(load).await
}
