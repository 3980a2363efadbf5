//! A service with routes of its own, that mounts lineagedb's beside them and gates its releases on a check.
//!
//! `cargo run --example mount -- lineage.db examples/rules.toml 127.0.0.1:8080`
//!
//! The explorer is then at `/lineage/`, jobs report to `/lineage/api/v1/lineage`, and `/may-release` answers
//! 200 or 409.

use std::error::Error;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use lineagedb::api::{CheckAnswer, CheckRequest, Context, Question, Reply, Rules};
use lineagedb::server::Server;
use lineagedb::{Store, Time};

fn check(store: &Store, rules: Rules) -> lineagedb::Result<Reply<CheckAnswer>> {
    CheckRequest::new(rules).ask(&store.snapshot()?, &Context::new(Time::now()))
}

fn app(store: Store, rules: Rules) -> Router {
    let lineage = Server::new().router(store.clone());
    let may_release = async move || match tokio::task::block_in_place(|| check(&store, rules)) {
        Ok(verdict) => {
            Ok((if verdict.passed() { StatusCode::OK } else { StatusCode::CONFLICT }, Json(verdict)))
        }
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    Router::new().route("/may-release", get(may_release)).nest("/lineage/", lineage)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, rules, address] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: mount STORE RULES ADDRESS".into());
    };
    let listener = tokio::net::TcpListener::bind(address).await?;
    Ok(axum::serve(listener, app(Store::open(path)?, Rules::read(rules)?)).await?)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_sent_to_the_mounted_routes_changes_the_verdict() -> Result<(), Box<dyn Error>> {
    use std::io::{Read, Write};

    let rules =
        "[[forbid]]\nname = 'Stays in'\ntag = 'pii'\nleaves = ['db']\nallow_unused_tags = true".parse()?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, app(Store::in_memory()?, rules)).into_future());
    let send = |request: &str, body: &str| -> std::io::Result<String> {
        let (mut stream, mut response) = (std::net::TcpStream::connect(address)?, String::new());
        write!(stream, "{request} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
        stream.read_to_string(&mut response).map(|_| response)
    };
    let leak = r#"{"eventTime": "2026-03-01", "job": {"namespace": "jobs", "name": "mail"},
        "inputs": [{"namespace": "db", "name": "people", "facets": {"tags": {"tags": [{"key": "pii"}]}}}],
        "outputs": [{"namespace": "crm", "name": "contacts"}]}"#;

    assert!(send("GET /may-release", "")?.starts_with("HTTP/1.0 200"));
    assert!(send("POST /lineage/api/v1/lineage", leak)?.starts_with("HTTP/1.0 201"));
    assert!(send("GET /lineage/api/v1/downstream?name=people", "")?.contains("contacts"));
    assert!(send("GET /lineage/", "")?.contains("<html"));
    let verdict = send("GET /may-release", "")?;
    assert!(verdict.starts_with("HTTP/1.0 409") && verdict.contains("people reaches contacts"), "{verdict}");
    Ok(())
}
