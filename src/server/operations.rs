//! A route for each operation. A question is a GET with the fields of its request as parameters, and any other a POST of
//! them. The body of the response is the reply.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use super::marquez;
use super::refusal::Refusal;
use super::service::Service;
use super::upload::{MAX_UPLOAD, Upload};
use crate::Time;
use crate::api::Context;
use crate::api::operations::{Access, Call, OPERATIONS, Operation, Printed, Printing, wire};

/// The most bytes in an answer, for those that no limit on nodes bounds.
pub const MAX_ANSWER: usize = 64 << 20;

/// A query string.
pub type Pairs = Vec<(String, String)>;

pub fn served() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(|it| it.access != Access::Local)
}

pub fn routes() -> Router<Arc<Service>> {
    served().fold(Router::new(), |router, operation| {
        let route = match operation.is_get() {
            true => get(move |service, headers, pairs| ask(operation, service, headers, pairs)),
            false => post(move |service, request| perform(operation, service, request))
                .layer(DefaultBodyLimit::max(MAX_UPLOAD)),
        };
        router.route(&format!("/api/v1/{}", operation.name), route)
    })
}

async fn ask(
    operation: &'static Operation,
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    pairs: Result<Query<Pairs>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Query(pairs) = pairs.map_err(Refusal::bad)?;
    if let Some(answer) = marquez::at_shared_path(&service, operation.name, &pairs).await {
        return Ok(answer?.into_response());
    }
    let printing = printing(&headers)?;
    let mut keywords = operation.parameters.read_pairs(&pairs)?;
    if operation.name == "wait" {
        service.wait(&mut keywords).await?;
    }
    let printed = service.ask(move |store, context| {
        Ok(operation.run(Call {
            keywords,
            inputs: Vec::new(),
            printing: &printing,
            context,
            store,
            snapshot: None,
        })?)
    });
    Ok(respond(printed.await?, &headers))
}

async fn perform(
    operation: &'static Operation,
    State(service): State<Arc<Service>>,
    request: Request,
) -> Result<Response, Refusal> {
    let headers = request.headers().clone();
    let printing = printing(&headers)?;
    let place = service.place_for_change()?;
    let Upload { keywords, inputs, folder } = Upload::read(request).await?;
    let keywords = operation.parameters.check(keywords)?;
    operation.check_served(&keywords)?;
    // A load takes as long as it needs, and a check has no limit on what it lists.
    let context = Context::new(Time::now()).cancel_on(&service.stopping);
    let printed = service.with_store(move |store| {
        let _held = (place, folder);
        operation.run(Call {
            keywords,
            inputs,
            printing: &printing,
            context: &context,
            store: &store,
            snapshot: None,
        })
    });
    Ok(respond(printed.await?, &headers))
}

fn printing(headers: &HeaderMap) -> Result<Printing, Refusal> {
    let asked = headers.get(wire::PRINTING).map(|it| serde_json::from_slice(it.as_bytes())).transpose();
    let asked = asked.map_err(|cause| Refusal::bad(format!("the header {}: {cause}", wire::PRINTING)))?;
    Ok(Printing { limit: Some(MAX_ANSWER), ..asked.unwrap_or_default() })
}

fn respond(printed: Printed, asked: &HeaderMap) -> Response {
    match asked.contains_key(wire::PRINTING) {
        true => Json(printed).into_response(),
        false => ([(header::CONTENT_TYPE, "application/json")], printed.output).into_response(),
    }
}
