//! The OpenAPI description, from the types that the routes read and write.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::events::BatchReceipt;
use super::marquez;
use super::operations::served;
use super::refusal::Refusal;
use crate::api::operations::Recorded;
use crate::api::parameters::{Holds, Parameter, Parameters, Place};

pub fn describe() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut types =
        SchemaGenerator::new(settings.with(|it| it.definitions_path = "/components/schemas".into()));
    let refusal = response("Why the request was not served", types.subschema_for::<Refusal>());
    let operation = |id: &str, summary: Value, status: &str, answer: Value| json!({ "operationId": id, "summary": summary, "responses": { status: answer, "default": refusal } });
    let question = |id: &str, parameters: &Parameters, answer: Schema| {
        let mut operation = operation(id, parameters.about.into(), "200", response("The answer", answer));
        operation["parameters"] = parameters.list.iter().map(parameter).collect();
        operation
    };
    let post = |id: &str, summary: &str, body: Schema, status: &str, answer: Schema| {
        let mut operation = operation(id, summary.into(), status, response("What is durable", answer));
        let about =
            "Answer only when a commit has the events, even if that means waiting for another writer.";
        operation["parameters"] = json!([{ "name": "commit", "in": "query", "description": about, "schema": { "type": "boolean" } }]);
        operation["requestBody"] = json!({ "required": true, "content": content(body) });
        operation
    };
    let event = json_schema!({
        "description": "A run, job or dataset event, as OpenLineage specifies. The body may be gzipped.",
        "type": "object",
        "required": ["eventTime"],
        "properties": { "eventTime": { "type": "string" } },
    });
    let events = json_schema!({ "type": "array", "items": event });

    let mut paths = Map::new();
    for it in served() {
        let parameters = &it.parameters;
        let reply = (it.reply)(&mut types);
        let route = if it.is_get() {
            json!({ "get": question(it.name, parameters, reply) })
        } else {
            let mut post =
                operation(it.name, parameters.about.into(), "200", response("What came of it", reply));
            post["requestBody"] = json!({ "content": bodies(it.name, parameters) });
            json!({ "post": post })
        };
        paths.insert(format!("/api/v1/{}", it.name), route);
    }
    let record = post("record", "Records an event.", event, "201", types.subschema_for::<Recorded>());
    let batch = post(
        "record_batch",
        "Records an array of events.",
        events,
        "200",
        types.subschema_for::<BatchReceipt>(),
    );
    let mut health = operation(
        "health",
        "Whether the store can be read and written.".into(),
        "200",
        json!({ "description": "It can" }),
    );
    health["security"] = json!([]);
    let metrics = operation(
        "metrics",
        "Metrics for Prometheus.".into(),
        "200",
        json!({ "description": "OpenMetrics text" }),
    );
    paths.extend([
        ("/api/v1/lineage".into(), json!({ "post": record })),
        ("/api/v1/lineage/batch".into(), json!({ "post": batch })),
        ("/health".into(), json!({ "get": health })),
        ("/metrics".into(), json!({ "get": metrics })),
    ]);
    for route in marquez::ROUTES.iter().filter(|it| it.is_served() && it.marked_by.is_none()) {
        let words = route.path.split(['/', '{', '}', '-']).filter(|it| !it.is_empty());
        let id = Vec::from_iter(["marquez", route.method].into_iter().chain(words)).join("_");
        let id = if (route.method, route.path) == ("get", "/lineage") { "graph" } else { &id };
        let answer = response("The answer, in Marquez's form", json_schema!({}));
        let mut described = operation(id, "As in Marquez's API.".into(), "200", answer);
        described["parameters"] = marquez_parameters(route);
        paths.entry(format!("/api/v1{}", route.path)).or_insert(json!({}))[route.method] = described;
    }
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "lineagedb",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "OpenLineage events in, and lineage over time out.",
        },
        // Relative to this document, so that it holds wherever the routes are mounted.
        "servers": [{ "url": "../.." }],
        "security": [{ "token": [] }, {}],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": types.take_definitions(true),
        },
    });
    unlink_descriptions(&mut document);
    document
}

/// The descriptions come from comments, whose links mean nothing outside Rust's docs.
fn unlink_descriptions(value: &mut Value) {
    match value {
        Value::String(text) => {
            while let Some((start, length)) =
                text.find("](crate::").and_then(|at| Some((at, text[at..].find(')')?)))
            {
                text.replace_range(start + 1..=start + length, "");
            }
            *text = text.replace("[`", "`").replace("`]", "`");
        }
        Value::Array(items) => items.iter_mut().for_each(unlink_descriptions),
        Value::Object(entries) => entries.values_mut().for_each(unlink_descriptions),
        _ => {}
    }
}

/// The forms that the body of a POST may have.
fn bodies(operation: &str, parameters: &Parameters) -> Value {
    let mut request = parameters.schema().to_value();
    if let Some(properties) = request["properties"].as_object_mut() {
        properties
            .retain(|name, _| parameters.list.iter().any(|it| it.name == name && it.holds != Holds::Path));
    }
    let file = json!({ "type": "string", "format": "binary" });
    let files = json!({ "type": "array", "items": file });
    let form = |parts: Value| json!({ "schema": { "type": "object", "properties": parts } });
    match operation {
        "ingest" => {
            let parts = json!({ "request": request, "json": files, "csv": files, "tsv": files, "sql": files, "queries": files,
                "datahub": files, "snowflake": files, "databricks": files, "bigquery": files, "atlas": files,
                "amundsen": files, "dataplex": files, "dbt": file, "catalog": file, "run_results": file, "sources": file });
            json!({ "multipart/form-data": form(parts) })
        }
        "check" => json!({
            "application/json": { "schema": request },
            "multipart/form-data": form(json!({ "request": request, "dbt": file, "catalog": file })),
        }),
        _ => json!({ "application/json": { "schema": request } }),
    }
}

fn marquez_parameters(route: &marquez::Route) -> Value {
    let parameter = |name: &str, place: &str| json!({ "name": name, "in": place, "required": place == "path", "schema": { "type": "string" } });
    let in_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_query = route.parameters.iter().copied().chain((route.method == "get").then_some("at"));
    in_path.map(|name| parameter(name, "path")).chain(in_query.map(|name| parameter(name, "query"))).collect()
}

fn content(schema: Schema) -> Value {
    json!({ "application/json": { "schema": schema } })
}

fn response(description: &str, schema: Schema) -> Value {
    json!({ "description": description, "content": content(schema) })
}

fn parameter(parameter: &Parameter) -> Value {
    let Parameter { name, about, place, .. } = *parameter;
    let required = place == Place::Required;
    json!({ "name": name, "in": "query", "required": required, "description": about, "schema": parameter.schema() })
}
