//! `serve`, over a socket. `tests/outside` has it among real clients.
#![cfg(feature = "server")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use crate::retention::{runs, with_old_runs};
use crate::sandbox::{BINARY, Sandbox, event};

pub struct Server {
    /// Nothing if the routes are mounted in this process.
    process: Option<Child>,
    address: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let line = format!("serve --listen 127.0.0.1:0 {flags}");
        Self::spawn(sandbox.command(line.trim_end()))
    }

    /// In a shell that has run `setup`.
    #[cfg(unix)]
    pub fn start_after(sandbox: &Sandbox, setup: &str) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"{setup} && exec "$0" serve --listen 127.0.0.1:0"#), BINARY]);
        shell.current_dir(sandbox.path("")).env_remove("LINEAGEDB").stderr(std::process::Stdio::piped());
        Self::spawn(shell)
    }

    /// The routes alone, which leave a store of an earlier format as it is until they write.
    pub fn mount(sandbox: &Sandbox) -> Self {
        let store = lineagedb::Store::open(sandbox.path("lineage.db")).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let routes = lineagedb::server::Server::new().router(store);
        std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
        Self { process: None, address }
    }

    /// Sends an event, and waits until it is committed.
    #[track_caller]
    pub fn record(&self, event: &Value) {
        let (status, receipt) = self.post("/api/v1/lineage?commit=true", &event.to_string());
        assert_eq!(status, 201, "{receipt}");
    }

    fn spawn(mut command: Command) -> Self {
        let mut process = command.env_remove("LINEAGEDB_TOKEN").spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.split_once("listening on http://")?.1.to_owned()));
        // A full pipe would stop the server.
        std::thread::spawn(move || log.for_each(drop));
        Self { process: Some(process), address: address.expect("the server did not start") }
    }

    pub fn get(&self, path: &str) -> (i32, Value) {
        self.request("GET", path, "", b"")
    }

    pub fn post(&self, path: &str, body: &str) -> (i32, Value) {
        self.request("POST", path, "", body.as_bytes())
    }

    pub fn request(&self, method: &str, path: &str, headers: &str, body: &[u8]) -> (i32, Value) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let head = format!("{method} {path} HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }
}

#[test]
fn its_timer_honours_a_stored_horizon() {
    let sandbox = with_old_runs();
    sandbox.ok("compact --keep 250d --namespace audit=365d");
    let server = Server::start(&sandbox, "--keep 30d --compact-every 0.01");
    let runs_left = || server.get("/api/v1/runs?name=jobs_job").1["runs"].as_array().unwrap().len();
    assert!((0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10))).any(|_| runs_left() == 1));
    drop(server);
    assert_eq!(runs(&sandbox, "audit_job"), 3);
}

#[test]
fn a_cap_refuses_nothing_and_is_noted() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b"), event("k", 1, "b", "c")]);
    let server = Server::start(&sandbox, "--max-results 1");
    let (status, answer) = server.get("/api/v1/runs?outputs=true");
    assert_eq!((status, answer["nodes"].as_array().unwrap().len()), (200, 2));
    for path in ["downstream?name=a", "runs?limit=99999999999999999999", "search?text=db", "top"] {
        assert_eq!(server.get(&format!("/api/v1/{path}")).1["notes"][0]["code"], "capped", "{path}");
    }
    assert_eq!(server.get("/api/v1/downstream?name=a&limit=1").1["notes"], json!([]));
}

#[test]
fn a_history_that_forgetting_cut_says_so() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b"), event("j", 9, "c", "b")]);
    sandbox.ok("compact --forget-before 2025-01-05");
    let (_, answer) = Server::start(&sandbox, "").get("/api/v1/history?name=a");
    assert_eq!(answer["notes"][0]["code"], "history_forgotten");
}

#[test]
fn its_description_has_each_flag_and_each_answer() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    let (_, document) = Server::start(&sandbox, "").get("/api/v1/openapi.json");
    for command in
        "downstream upstream path between select diff history top log show search runs trace taint".split(' ')
    {
        let operation = &document["paths"][format!("/api/v1/{command}")]["get"];
        let parameters = operation["parameters"].as_array().unwrap();
        let help = sandbox.ok(&format!("{command} -h"));
        let own = help.split("\n\n").filter(|part| !part.starts_with("Global")).flat_map(str::lines);
        for flag in
            own.filter_map(|line| line.strip_prefix("      --")?.split(' ').next()).filter(|it| *it != "tree")
        {
            assert!(
                parameters.iter().any(|it| it["name"] == flag.replace('-', "_")),
                "{command} lacks {flag}"
            );
        }
        let answer = &operation["responses"]["200"]["content"]["application/json"]["schema"];
        assert_eq!(answer["properties"]["notes"]["items"]["$ref"], "#/components/schemas/Note", "{command}");
    }
    assert_eq!(document["components"]["schemas"]["Node"]["required"], json!(["kind", "name", "namespace"]));
}

#[test]
fn its_graph_has_what_marquez_clients_need() {
    let mut child = event("sink", 2, "a", "b");
    child["run"]["facets"] =
        json!({"parent": {"run": {"runId": "p"}, "job": {"namespace": "jobs", "name": "app"}}});
    child["job"]["facets"] = json!({"jobType": {"processingType": "STREAMING"}});
    child["inputs"] = json!([child["inputs"][0], {"namespace": "db", "name": "other"}]);
    let sandbox = Sandbox::with(&[event("first", 1, "x", "a"), child]);
    let server = Server::start(&sandbox, "");
    let data = |node: &str, name: &str| {
        let graph = server.get(&format!("/api/v1/lineage?nodeId={node}&depth=1")).1["graph"].take();
        graph.as_array().unwrap().iter().find(|it| it["data"]["name"] == name).unwrap()["data"].clone()
    };
    let (job, table) = (data("dataset:db:a", "app.sink"), data("job:jobs:app.sink", "a"));
    assert_eq!(
        (&job["type"], &job["simpleName"], &job["latestRun"]["state"]),
        (&json!("STREAM"), &json!("sink"), &json!("COMPLETED"))
    );
    assert_eq!(job["inputs"].as_array().unwrap().len(), 2);
    assert_eq!(server.get("/api/v1/search?q=app.sin").1["results"][0]["nodeId"], "job:jobs:app.sink");
    assert_eq!(
        [&table["createdAt"], &table["updatedAt"], &table["sourceName"]],
        ["2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z", "default"]
    );
    let (status, refusal) = server.get("/api/v1/lineage?nodeId=job:jobs:other.sink");
    assert_eq!((status, &refusal["code"], &refusal["message"]), (404, &json!(404), &refusal["error"]));
}

#[test]
fn a_batch_may_hold_nan_and_bad_parts() {
    let (sandbox, mut run) = (Sandbox::new(), event("j", 1, "", "b"));
    run["outputs"][0]["facets"] = json!({"metrics": {"mean": "NAN"}});
    let body = json!([run]).to_string().replace("\"NAN\"", "NaN");
    let (status, receipt) = Server::start(&sandbox, "").post("/api/v1/lineage/batch?commit=true", &body);
    assert_eq!(
        (status, &receipt["warnings"], &receipt["notes"][0]["code"]),
        (200, &json!(1), &json!("part_dropped"))
    );
    assert_eq!(sandbox.names("upstream b"), "j");
}

#[test]
#[cfg(unix)]
fn more_idle_connections_than_descriptors_shed_the_oldest() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    let server = Server::start_after(&sandbox, "ulimit -n 64");
    let mut idle = Vec::from_iter((0..100).map(|_| TcpStream::connect(&server.address).unwrap()));
    server.record(&event("k", 1, "b", "c"));
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
    let (newest, mut answer) = (&mut idle[99], String::new());
    newest
        .write_all(b"GET /health HTTP/1.0\r\n\r\n")
        .and_then(|()| newest.read_to_string(&mut answer))
        .unwrap();
    assert!(answer.ends_with(r#"{"status":"ok"}"#), "{answer}");
}

#[test]
fn gzip_may_have_several_members_and_must_be_whole() {
    let sandbox = Sandbox::new();
    let (server, json) = (Server::start(&sandbox, ""), event("j", 1, "a", "b").to_string());
    let packed = Vec::from_iter(json.as_bytes().chunks(50).flat_map(|part| {
        let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        member.write_all(part).and_then(|()| member.finish()).unwrap()
    }));
    let send = |coding, body| {
        server
            .request("POST", "/api/v1/lineage?commit=true", &format!("content-encoding: {coding}\r\n"), body)
            .0
    };
    assert_eq!(
        [send("gzip", &packed[..packed.len() - 1]), send("br", &packed), send("gzip", &packed)],
        [400, 415, 201]
    );
    assert_eq!(sandbox.names("upstream b --kind dataset"), "a");
}

#[test]
fn an_event_that_must_have_a_commit_gets_503_from_a_busy_store_and_is_still_stored() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    let server = Server::start(&sandbox, "");
    let batch = lineagedb::Store::open(sandbox.path("lineage.db")).unwrap().write().unwrap();
    assert_eq!(server.post("/api/v1/lineage?commit=true", &event("k", 1, "b", "c").to_string()).0, 503);
    drop(batch);
    server.record(&event("l", 1, "c", "d"));
    assert_eq!(sandbox.names("downstream b --kind dataset"), "c d");
}
