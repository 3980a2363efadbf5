//! Marquez's routes. `answers` has all that they say, and this hands it the requests.

mod answers;

use std::collections::BTreeMap;
use std::sync::Arc;

use answers::{Failure, Handler, Request};
pub use answers::{ROUTES, Route};
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection, RawPathParamsRejection};
use axum::extract::{Query, RawPathParams, State};
use axum::http::StatusCode;
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use serde_json::Value;

use super::operations::Pairs;
use super::refusal::Refusal;
use super::service::Service;
use crate::{Cancel, Time};

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Store(error) => error.into(),
            Failure::Refused(status, message) => {
                Self::new(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), message)
            }
        }
    }
}

pub fn routes() -> Router<Arc<Service>> {
    ROUTES.iter().filter(|it| it.marked_by.is_none()).fold(Router::new(), |router, route| {
        let method = match route.method {
            "get" => MethodFilter::GET,
            "post" => MethodFilter::POST,
            "put" => MethodFilter::PUT,
            _ => MethodFilter::DELETE,
        };
        let handle = move |service, path, query, body| handle(route.handler, service, path, query, body);
        router.route(&format!("/api/v1{}", route.path), on(method, handle))
    })
}

/// Marquez's answer, if the request is to a path that we both have and is in its form.
pub async fn at_shared_path(
    service: &Arc<Service>,
    name: &str,
    query: &Pairs,
) -> Option<Result<Json<Value>, Refusal>> {
    let is_marked = |marker| query.iter().any(|(key, _)| key == marker);
    let route = ROUTES.iter().find(|it| it.path[1..] == *name && it.marked_by.is_some_and(is_marked))?;
    Some(answer(route.handler, service, BTreeMap::new(), query.clone(), Bytes::new()).await)
}

async fn handle(
    handler: Handler,
    service: State<Arc<Service>>,
    path: Result<RawPathParams, RawPathParamsRejection>,
    query: Result<Query<Pairs>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Value>, Refusal> {
    let path = path.map_err(Refusal::bad)?.iter().map(|(key, value)| (key.into(), value.into())).collect();
    answer(handler, &service, path, query.map_err(Refusal::bad)?.0, body.map_err(Refusal::bad)?).await
}

async fn answer(
    handler: Handler,
    service: &Arc<Service>,
    path: BTreeMap<String, String>,
    query: Pairs,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    let most = service.settings.max_results;
    let request = move |cancel| Request { path, query, body: body.into(), now: Time::now(), cancel, most };
    let answer = match handler {
        Handler::Read(_) => {
            service
                .ask(move |store, context| Ok(handler.answer(store, &request(context.cancel.clone()))?))
                .await?
        }
        Handler::Write(_) | Handler::Refused => {
            let place = service.place_for_change()?;
            let write = move |store| {
                let _held = place;
                handler.answer(&store, &request(Cancel::new()))
            };
            service.with_store(write).await?
        }
    };
    Ok(Json(answer))
}
