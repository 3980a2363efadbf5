//! All the routes, and the layers around them.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use super::refusal::Refusal;
use super::service::Service;
use super::settings::Server;
use super::{access, datahub, events, explorer, marquez, openapi, operations};
use crate::Store;

impl Server {
    /// The routes for `store`. They need a Tokio runtime, and can be nested under any path.
    pub fn router(self, store: Store) -> Router {
        routes(Service::new(self, store))
    }
}

pub(super) fn routes(service: Arc<Service>) -> Router {
    let api = Router::new()
        .route("/api/v1/lineage", post(events::one))
        .route("/api/v1/lineage/batch", post(events::batch))
        .merge(operations::routes())
        .merge(marquez::routes())
        .merge(datahub::routes())
        .route("/metrics", get(metrics))
        .route_layer(from_fn_with_state(service.clone(), access::check));
    #[cfg(feature = "server")]
    let api = api.merge(super::mcp::routes(&service));
    api.route("/api/v1/openapi.json", get(async || Json(openapi::describe())))
        .route("/health", get(health))
        .merge(explorer::routes())
        .method_not_allowed_fallback(async || {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "send events and changes with POST, and questions with GET",
            )
        })
        .fallback(async || {
            Refusal::new(StatusCode::NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them")
        })
        .layer(from_fn_with_state(service.clone(), observe))
        .layer(axum::middleware::map_response(access::confine))
        .with_state(service)
}

async fn health(service: State<Arc<Service>>) -> Result<Json<serde_json::Value>, Refusal> {
    service.with_store(|store| store.latest().map(drop)).await?;
    // Not as a fault of the handle, which would be opened again for each probe.
    service.with_store(|store| Ok::<_, Refusal>(store.check_room())).await??;
    match service.with_store(|store| Ok::<_, Refusal>(store.fault())).await? {
        Some(fault) => Err(fault.into()),
        None => Ok(Json(serde_json::json!({ "status": "ok" }))),
    }
}

async fn metrics(service: State<Arc<Service>>) -> Result<impl IntoResponse, Refusal> {
    let commit = service.with_store(|store| store.latest_commit()).await?;
    let queued = usize::from(service.settings.queue) - service.queue.available_permits();
    let text = service.metrics.encode(commit, queued);
    let text = text.map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

/// Logs and times each request.
async fn observe(service: State<Arc<Service>>, request: Request, next: Next) -> Response {
    // Not the path itself, of which there are as many as anyone cares to send.
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let writes = !request.method().is_safe() && !route.ends_with("/mcp");
    let began = Instant::now();
    let response = next.run(request).await;
    let status = response.status().as_u16();
    let seconds = began.elapsed().as_secs_f64();
    // A client may drop a refused event without a word, so that is worth a warning.
    match response.extensions().get::<Refusal>() {
        Some(refusal) if writes || status >= 500 => {
            tracing::warn!(route, status, error = ?refusal.message, "refused")
        }
        _ => tracing::debug!(route, status, seconds, "answered"),
    }
    service.metrics.count_request(route, writes, status, seconds);
    response
}
