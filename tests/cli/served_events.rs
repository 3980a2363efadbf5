//! An event that `serve` acknowledges is not lost, whatever else happens to the store.
#![cfg(all(feature = "server", unix))]

use std::time::Duration;

use lineagedb::Store;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};
use crate::server::Server;

#[track_caller]
fn until(condition: impl Fn() -> bool) {
    assert!((0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10))).any(|_| condition()));
}

fn send(server: &Server, day: u32) -> (i32, Value) {
    server.post("/api/v1/lineage", &event("j", day, "a", "b").to_string())
}

fn runs(server: &Server) -> Value {
    server.get("/api/v1/stats").1["runs"].take()
}

#[test]
fn it_is_safe_beside_a_load_and_after_a_kill() {
    let sandbox = Sandbox::new();
    let load = Store::open(sandbox.path("lineage.db")).unwrap().write().unwrap();
    let server = Server::start(&sandbox, "");
    let (status, receipt) = send(&server, 1);
    assert_eq!((status, &receipt["commit"]), (201, &Value::Null));
    let batch = json!([event("j", 2, "a", "b"), event("j", 3, "a", "b")]);
    assert_eq!(server.post("/api/v1/lineage/batch", &batch.to_string()).0, 200);
    assert_eq!((runs(&server), server.get("/health").0), (json!(3), 200));
    drop(server);
    assert_eq!([&sandbox.json("stats")["runs"], &sandbox.json("stats")["uncommitted"]], [3, 3]);
    sandbox.ok("link a b --dry-run --busy-timeout 0");
    sandbox.ok("compact --keep 1d --dry-run --busy-timeout 0");
    sandbox.write("rules.toml", "[[coverage]]\nname = 'fresh'\nmax_percent_stale = 0\n");
    assert_eq!(sandbox.run("check rules.toml").status, 3);

    let server = Server::start(&sandbox, "--busy-timeout 1");
    assert_eq!((send(&server, 3).0, runs(&server)), (201, json!(3)));
    drop(load);
    let committed = server.post("/api/v1/lineage?commit=true", &event("j", 4, "a", "b").to_string());
    assert_eq!((committed.0, runs(&server)), (201, json!(4)));
    assert_eq!(committed.1["commit"], sandbox.json("stats")["commit"]);
    assert_eq!(send(&server, 5).0, 201);
    until(|| !sandbox.path("lineage.db-journal").exists());
    assert_eq!(runs(&server), 5);
}

#[test]
fn one_from_before_the_horizon_is_reported() {
    let sandbox = Sandbox::with(&[event("j", 9, "a", "b")]);
    sandbox.ok("compact --before 2025-01-05");
    let server = Server::start(&sandbox, "");
    assert_eq!([1, 6].map(|day| send(&server, day).1["expired"].take()), [1, 0]);
}

#[test]
fn a_backup_that_takes_the_stores_place_is_served_and_written() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    sandbox.ok("backup backup.db");
    let server = Server::start(&sandbox, "");
    server.record(&event("lost", 2, "a", "c"));
    assert_eq!(runs(&server), 2);
    std::fs::rename(sandbox.path("backup.db"), sandbox.path("lineage.db")).unwrap();
    assert_eq!(runs(&server), 1);
    server.record(&event("kept", 3, "a", "d"));
    assert_eq!(server.get("/api/v1/show?name=lost").0, 404);
    assert_eq!(sandbox.names("downstream a --kind dataset"), "b d");
}

#[test]
fn with_its_store_gone_it_is_unhealthy_and_takes_nothing() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    let server = Server::start(&sandbox, "");
    std::fs::rename(sandbox.path("lineage.db"), sandbox.path("away.db")).unwrap();
    assert_eq!([server.get("/health").0, send(&server, 2).0], [503, 503]);
    std::fs::rename(sandbox.path("away.db"), sandbox.path("lineage.db")).unwrap();
    server.record(&event("j", 3, "a", "b"));
    until(|| server.get("/health").0 == 200);
    assert_eq!(sandbox.json("stats")["runs"], 2);
}

#[test]
fn a_backup_from_before_the_journal_takes_in_what_waits() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    sandbox.ok("backup backup.db");
    let load = Store::open(sandbox.path("lineage.db")).unwrap().write().unwrap();
    assert_eq!(send(&Server::start(&sandbox, ""), 2).0, 201);
    std::fs::remove_file(sandbox.path("lineage.db")).unwrap();
    drop(load);
    sandbox.fails("serve --listen 127.0.0.1:0", &["has events for a store that is gone"]);
    std::fs::rename(sandbox.path("backup.db"), sandbox.path("lineage.db")).unwrap();
    assert_eq!(sandbox.json("stats")["runs"], 2);
    assert_eq!(sandbox.json("fold")["commit"], 2);
    assert_eq!(
        (sandbox.json("stats")["runs"].take(), sandbox.path("lineage.db-journal").exists()),
        (json!(2), false)
    );
}

#[test]
fn a_store_that_is_copied_without_its_journal_says_so() {
    let sandbox = Sandbox::in_format(3);
    std::fs::copy(sandbox.path("lineage.db"), sandbox.path("copy.db")).unwrap();
    for command in ["stats", "fold"] {
        sandbox.fails(&format!("{command} --db copy.db"), &["without its journal", "copy.db-journal"]);
    }
    sandbox.write("copy.db-journal", "");
    sandbox.ok("fold --db copy.db");
    assert!(!sandbox.path("copy.db-journal").exists());
    let runs = ["stats --db copy.db", "stats"].map(|it| sandbox.json(it)["runs"].as_u64().unwrap());
    assert_eq!(runs[0] + 1, runs[1]);
}

#[test]
fn a_journal_that_was_deleted_is_made_again() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    let _load = Store::open(sandbox.path("lineage.db")).unwrap().write().unwrap();
    assert_eq!((send(&server, 1).0, runs(&server)), (201, json!(1)));
    std::fs::remove_file(sandbox.path("lineage.db-journal")).unwrap();
    assert_eq!((send(&server, 2).0, runs(&server)), (201, json!(1)));
}

#[test]
fn with_no_room_it_is_unhealthy_before_any_event_comes() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    let server = Server::start_after(&sandbox, "trap '' XFSZ && ulimit -f 8");
    let (status, refusal) = server.get("/health");
    assert_eq!(status, 503);
    assert!(refusal["error"].as_str().unwrap().contains("cannot write in the store's folder"), "{refusal}");
}

#[test]
fn a_damaged_journal_is_refused() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    sandbox.write("lineage.db-journal", "{}\t0123456789abcdef\n");
    sandbox.fails("verify", &["lineage.db-journal is damaged"]);
    until(|| server.get("/health").0 >= 500);
    assert!(send(&server, 1).0 >= 500);
}

#[test]
fn a_restored_backup_of_an_earlier_format_serves_no_secret() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    std::fs::copy("tests/formats/secrets-2.lineagedb", sandbox.path("backup.db")).unwrap();
    std::fs::rename(sandbox.path("backup.db"), sandbox.path("lineage.db")).unwrap();
    let (status, stats) = server.get("/api/v1/stats");
    assert!(status == 200 && !stats.to_string().contains("hunter2"), "{stats}");
}
