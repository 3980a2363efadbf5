//! `ingest` of OpenLineage.

use std::io::Write;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

fn chain() -> [Value; 3] {
    [event("j", 1, "a", "b"), event("k", 1, "b", "c"), event("l", 1, "c", "d")]
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

#[test]
fn every_way_of_saving_events_gives_one_result() {
    let (events, plain) = (chain(), lines(&chain()));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(plain.as_bytes()).unwrap();
    let files: [(&str, Vec<u8>); 9] = [
        ("lines.jsonl", plain.clone().into()),
        ("windows.NDJSON", format!("\u{feff}{}\r\n", plain.replace('\n', "\r\n\r\n")).into()),
        ("utf16.json", format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("array.json", json!(events).to_string().into()),
        ("indented-array.json", format!("{:#}", json!(events)).into()),
        ("indented.json", events.iter().map(|event| format!("{event:#}")).collect::<String>().into()),
        ("packed.jsonl.gz", gzip.finish().unwrap()),
        ("packed.jsonl.zst", zstd::encode_all(plain.as_bytes(), 1).unwrap()),
        ("folder/deep/events.json", plain.clone().into()),
    ];
    for (name, bytes) in files {
        let sandbox = Sandbox::new();
        sandbox.write(name, bytes);
        sandbox.write("folder/notes.txt", "passed over");
        sandbox.ok(&format!("ingest {}", name.split('/').next().unwrap()));
        assert_eq!(sandbox.names("downstream a"), "j b k c l d", "{name}");
    }
    let sandbox = Sandbox::new();
    assert!(sandbox.pipe("ingest -", &plain).err.starts_with("Loaded 3 events"));
    assert_eq!(sandbox.names("upstream d --kind dataset --depth 2"), "c b");
}

#[test]
fn events_larger_than_a_read_are_whole() {
    let mut events = chain();
    events[1]["run"]["facets"] = json!({"plan": {"text": "é".repeat(3 << 20), "ratio": -1.5e-7}});
    let sandbox = Sandbox::new();
    sandbox.write("big.json", json!(events).to_string());
    sandbox.ok("ingest big.json");
    assert_eq!(sandbox.names("downstream a --kind dataset"), "b c d");
}

#[test]
fn a_bad_event_is_named_by_file_line_and_field() {
    let broken = |change: fn(&mut Value)| {
        let mut event = event("k", 1, "b", "c");
        change(&mut event);
        event.to_string()
    };
    for (line, cause) in [
        (broken(|it| it["eventTime"] = json!("03/04/2025")), "eventTime: \"03/04/2025\" could have the day"),
        (broken(|it| it["eventTime"] = Value::Null), "eventTime is missing"),
        (broken(|it| it["eventType"] = json!("DONE")), "eventType: \"DONE\" is not one of"),
        (broken(|it| it["job"]["name"] = json!(7)), "job.name: invalid type"),
        (broken(|_| ())[..70].to_owned(), "not JSON"),
        ("{\"inputs\": [".into(), ""),
        ("INFO emitted".into(), "not JSON"),
        ("[INFO] emitted".into(), "not an array of events"),
        ("  {bad".into(), "not JSON"),
        (broken(|it| (it["run"], it["eventType"]) = (Value::Null, json!("FAIL"))), "run is missing"),
    ] {
        let (sandbox, [first, _, last]) = (Sandbox::new(), chain());
        sandbox.write("events.jsonl", format!("{first}\n{line}\n{last}\n"));
        sandbox.fails("ingest events.jsonl", &["events.jsonl, line 2: ", cause, "Nothing was committed"]);
        assert_eq!(sandbox.json("stats")["runs"], 0);

        let summary = sandbox.json("ingest events.jsonl --skip-invalid");
        assert_eq!((&summary["events"], &summary["rejected"]), (&json!(2), &json!(1)), "{line}");
        sandbox.write("events.jsonl", lines(&chain()));
        sandbox.ok("ingest events.jsonl");
        assert_eq!(sandbox.json("stats")["runs"], 3);
    }
}

#[test]
fn broken_json_stops_an_array_or_a_pretty_file_but_a_value_that_is_no_event_does_not() {
    let [first, _, last] = chain();
    let layouts = |middle: &str| {
        [
            format!("[{first},\n{middle},{last}]"),
            format!("[\n{middle},\n{first},\n{last}\n]"),
            format!("{middle}\n{first:#}\n{last:#}\n"),
        ]
    };
    for text in layouts("{\n  oops\n}") {
        let sandbox = Sandbox::new();
        sandbox.write("events.json", text);
        sandbox.fails(
            "ingest events.json --skip-invalid",
            &["events.json, line ", "not JSON", "Nothing was committed"],
        );
        assert_eq!(sandbox.json("stats")["runs"], 0);
    }
    for text in layouts("{\n  \"a\": 1\n}").into_iter().chain(layouts("null")) {
        let sandbox = Sandbox::new();
        sandbox.write("events.json", &text);
        let summary = sandbox.json("ingest events.json --skip-invalid");
        assert_eq!((&summary["events"], &summary["rejected"]), (&json!(2), &json!(1)), "{text}");
    }
}

#[test]
fn a_bad_part_is_left_out_and_counted_and_the_rest_is_stored() {
    let lineage = json!({"fields": {"x": {"inputFields": [{"field": "y"}, {"namespace": "db", "name": "b", "field": "z"}]}}});
    let mut event = event("k", 1, "b", "c");
    event["inputs"] =
        json!([{"namespace": "db", "name": 7}, event["inputs"][0], {"namespace": "db", "name": ""}]);
    event["outputs"][0]["facets"] =
        json!({"columnLineage": lineage, "symlinks": 3, "metrics": {"mean": "NAN"}});
    let sandbox = Sandbox::new();
    sandbox.write("events.jsonl", event.to_string().replace("\"NAN\"", "NaN"));
    let summary = sandbox.json("ingest events.jsonl");
    assert_eq!((&summary["events"], &summary["warnings"]), (&json!(1), &json!(4)));
    for place in ["inputs[0]", "inputs[2]", "columnLineage: fields.x.inputFields[0]", "facets.symlinks"] {
        assert!(summary["notes"].to_string().contains(place), "{summary} lacks {place}");
    }
    assert_eq!((sandbox.names("upstream c"), sandbox.names("upstream c#x")), ("k b".into(), "b.z".into()));
}

#[test]
fn a_cut_file_is_not_taken_for_a_whole_one() {
    let (sandbox, array) = (Sandbox::new(), json!(chain()).to_string());
    sandbox.write("open.json", &array[..array.len() - 1]);
    sandbox.fails("ingest open.json", &["cut short"]);
    let packed = zstd::encode_all(array.as_bytes(), 1).unwrap();
    sandbox.write("cut.json.zst", &packed[..packed.len() - 9]);
    sandbox.fails("ingest cut.json.zst --skip-invalid", &["cannot read cut.json.zst"]);
}

#[test]
fn a_stream_is_committed_when_it_pauses_and_a_failure_says_how_far() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("ingest -").spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(lines(&chain()).as_bytes()).unwrap();
    let committed = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        sandbox.run("downstream a").status == 0
    });
    input.write_all(b"{}\n").unwrap();
    drop(input);
    let message = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(committed && message.contains("line 4: eventTime") && message.contains("3 events"), "{message}");
    assert_eq!(sandbox.names("downstream a --kind dataset"), "b c d");
}

#[test]
fn only_a_load_that_can_start_creates_a_store() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "");
    sandbox.fails("downstream a", &["lineage.db: there is no store"]);
    sandbox.fails("ingest missing.json", &["cannot read missing.json"]);
    sandbox.fails("ingest notes.txt", &["notes.txt", ".jsonl"]);
    assert_eq!(sandbox.run("downstream a --at soon").status, 2);
    assert!(!sandbox.path("lineage.db").exists());
}

#[test]
fn a_broken_indented_event_is_named_by_the_line_of_its_fault() {
    let sandbox = Sandbox::new();
    sandbox.write("events.json", format!("{:#}", json!(chain())).replace("\"k-1\"", "k-1"));
    sandbox
        .fails("ingest events.json --skip-invalid", &["line 45: this is not JSON", "Nothing was committed"]);
}

#[test]
fn a_word_that_only_begins_like_nan_is_not_json() {
    for text in ["{\"a\": N\n}", "{\"a\": Inf\n}", "{\"a\": NaN, \"b\": Na\n}"] {
        let sandbox = Sandbox::new();
        sandbox.write("events.jsonl", text);
        let done = sandbox.run("ingest events.jsonl");
        assert!(done.err.contains("this is not JSON"), "{text}: {done:?}");
    }
}
