//! Input at and past each stated limit, and names that a terminal or a spreadsheet would act on.

use std::io::Write;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const MIB: usize = 1 << 20;

/// Checks that loading the file fails with each of the `parts` in its message, and commits nothing.
#[track_caller]
fn refused(name: &str, bytes: impl AsRef<[u8]>, parts: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write(name, bytes);
    sandbox.fails(&format!("ingest {name}"), &[parts, &[name, "Nothing was committed"]].concat());
}

/// Checks that the event is stored without the part that is past a limit, and that a note has each of the `parts`.
#[track_caller]
fn left_out(event: String, parts: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write("event.json", event);
    let summary = sandbox.json("ingest event.json");
    let note = summary["notes"][0]["text"].as_str().unwrap();
    assert!(summary["events"] == 1 && parts.iter().all(|part| note.contains(part)), "{summary}");
}

/// An event whose one run facet is this JSON.
fn with_facet(facet: &str) -> String {
    let mut event = event("j", 1, "a", "b");
    event["run"]["facets"] = json!({"custom": "FACET"});
    event.to_string().replace("\"FACET\"", facet)
}

/// A small archive that unpacks to `start`, and then to `mib` MiB of `filler`.
fn bomb(start: &str, filler: u8, mib: usize) -> Vec<u8> {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    [gzip(start.as_bytes()), gzip(&vec![filler; MIB]).repeat(mib)].concat()
}

#[test]
fn an_event_of_twelve_megabytes_loads() {
    let sandbox = Sandbox::new();
    sandbox.write("big.json", with_facet(&format!(r#"{{"plan":"{}"}}"#, "x".repeat(12 * MIB))));
    sandbox.ok("ingest big.json");
    assert_eq!(sandbox.names("downstream a --kind dataset"), "b");
    sandbox.ok("verify");
}

#[test]
fn an_event_has_a_limit() {
    refused("bomb.json.gz", bomb(r#"{"a":""#, b'x', 65), &["line 1", "limit of 64 MiB"]);
}

#[test]
fn unpacking_has_a_limit() {
    let sandbox = Sandbox::new();
    let pack = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    sandbox.write("bomb.json.zst", [pack(br#"{"a":""#), pack(&vec![b'x'; MIB]).repeat(4096)].concat());
    sandbox.fails("ingest bomb.json.zst --skip-invalid", &["over 1000 times its size", "unpack it first"]);
}

#[test]
fn a_row_has_a_limit() {
    for filler in [b'x', b','] {
        refused("bomb.csv.gz", bomb("source,target\n", filler, 2), &["line 2", "limit of 1 MiB"]);
    }
}

#[test]
fn names_have_a_limit() {
    let (longest, over) = ("x".repeat(64 << 10), "x".repeat((64 << 10) + 1));
    assert_eq!(Sandbox::with(&[event("j", 1, "a", &longest)]).names("downstream a --kind dataset"), longest);
    for place in ["/job/name", "/job/namespace", "/inputs/0/name", "/outputs/0/namespace", "/run/runId"] {
        let mut event = event("j", 1, "a", "b");
        *event.pointer_mut(place).unwrap() = json!(over);
        match place.split('/').nth(1) {
            Some("run") => refused("long.json", event.to_string(), &["runId"]),
            Some("job") => refused("long.json", event.to_string(), &["65536"]),
            _ => left_out(event.to_string(), &["65536"]),
        }
    }
    refused("long.csv", format!("source,target\na,{over}\n"), &["line 2", "65536"]);
}

#[test]
fn nesting_has_a_limit() {
    let nested = |levels: usize| {
        with_facet(&format!(r#"{{"x":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1)))
    };
    let sandbox = Sandbox::new();
    sandbox.write("deep.json", nested(512));
    sandbox.ok("ingest deep.json");
    sandbox.ok("runs j-1");
    for levels in [513, 200_000] {
        left_out(nested(levels), &["run.facets.custom", "limit of 512"]);
    }
}

#[test]
fn column_edges_have_a_limit() {
    let inputs: Vec<_> =
        (0..2001).map(|n| json!({"namespace": "db", "name": "a", "field": format!("c{n}")})).collect();
    let fields: Value = (0..2001).map(|n| (format!("c{n}"), json!({"inputFields": [inputs[n]]}))).collect();
    let mut event = event("j", 1, "a", "b");
    event["outputs"][0]["facets"] = json!({"columnLineage": {"fields": fields, "dataset": inputs}});
    left_out(event.to_string(), &["4000000"]);
}

/// Escape, bell, return, delete, an eight-bit escape, and a change of the direction of text.
const CONTROLS: [char; 6] = ['\u{1b}', '\u{7}', '\r', '\u{7f}', '\u{9b}', '\u{202e}'];

fn hostile(word: &str) -> String {
    format!("={word}{}", String::from_iter(CONTROLS))
}

/// A store in which each piece of text is a formula with control characters, and commands that show them.
fn hostile_store() -> (Sandbox, Vec<String>) {
    let [a, b, c, job, text] = ["a", "b", "c", "j", "x"].map(hostile);
    let run = |job: &str, day, input: &str, output: &str| {
        let mut event = event(job, day, input, output);
        for place in ["/job", "/inputs/0", "/outputs/0"] {
            event.pointer_mut(place).unwrap()["namespace"] = json!(text);
        }
        event["run"]["facets"] = json!({&text: {&text: text}, "errorMessage": {"message": text}});
        event["outputs"][0]["facets"] = json!({
            "schema": {"fields": [{"name": text, "type": text, "description": text}]},
            "ownership": {"owners": [{"name": text}]},
            "tags": {"tags": [{"key": text, "value": text}]},
            "columnLineage": {"fields": {&text: {"inputFields": [{"namespace": text, "name": input, "field": text}]}}},
        });
        event
    };
    let sandbox = Sandbox::with(&[run(&job, 1, &a, &b), run(&hostile("k"), 2, &b, &c)]);
    sandbox.ok(&format!("link {a} {c} --note {text}"));
    sandbox.ok(&format!("compact --before 2024-01-01 --hold {job}"));
    let lines = [
        format!("downstream {a}"),
        format!("downstream {a} --tree"),
        format!("downstream {a}#{text}"),
        format!("upstream {c}"),
        format!("path {a} {c}"),
        format!("between {a} {c}"),
        format!("diff {a} --from 2024-01-01"),
        format!("history {b}"),
        format!("show {b}"),
        format!("runs {job}-1"),
        format!("trace {c}"),
        format!("taint {a} --between 2024-12-01.."),
        format!("retire {job} --dry-run"),
    ];
    let plain = ["select *", "top", "search =", "stats", "runs", "runs --outputs", "overrides"];
    (sandbox, lines.into_iter().chain(plain.map(String::from)).collect())
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let (sandbox, lines) = hostile_store();
    let check = |line: &str, statuses: &[i32]| {
        let done = sandbox.run(line);
        let clean = !done.out.contains(CONTROLS) && !done.err.contains(CONTROLS);
        assert!(clean && statuses.contains(&done.status), "{line:?}: {done:?}");
    };
    for line in lines {
        ["text", "json", "csv"].iter().for_each(|format| check(&format!("{line} --format {format}"), &[0]));
        // Not every command can draw.
        ["dot", "mermaid"].iter().for_each(|format| check(&format!("{line} --format {format}"), &[0, 2]));
    }
    check("show =b", &[1]);
    check(&format!("show {}", hostile("missing")), &[1]);
    assert_eq!(sandbox.names(&format!("upstream {} --kind dataset", hostile("b"))), hostile("a"));
}

#[test]
fn csv_carries_no_formula() {
    let is_formula = |cell: &str| cell.trim_start_matches('"').starts_with(['=', '+', '-', '@']);
    let (sandbox, lines) = hostile_store();
    for line in lines {
        let csv = sandbox.ok(&format!("{line} --format csv"));
        assert!(
            !csv.split([',', '\n']).any(|cell| cell.trim_start_matches('"').starts_with('=')),
            "{line:?}: {csv}"
        );
    }
    let sandbox = Sandbox::with(&["=1", "+A1", "-A1", "@SUM(A1)"].map(|name| event(name, 1, "a", name)));
    let csv = sandbox.ok("downstream a --format csv");
    assert!(csv.contains("'@SUM(A1)") && !csv.split([',', '\n']).any(is_formula), "{csv}");
}

#[test]
fn a_message_quotes_only_the_ends_of_a_long_value() {
    let mut long = event("job", 1, "a", "b");
    long["eventTime"] = "é".repeat(1 << 20).into();
    let done = Sandbox::new().pipe("ingest -", &long.to_string());
    assert!(done.err.len() < 5000 && done.err.contains("eventTime") && done.err.contains("is not a time"));
}
