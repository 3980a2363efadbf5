//! Runs that do different work under one name, and times that cannot be true, with no rule set.

use serde_json::{Value, json};

use crate::evidence::each;
use crate::sandbox::{Sandbox, event};

fn tables(names: &str) -> Value {
    names.split_whitespace().map(|name| json!({"namespace": "db", "name": name})).collect()
}

/// `what` is the job, the run, the type and the time.
fn run(what: &str, inputs: &str, outputs: &str) -> Value {
    let [job, id, kind, time] = what.split(' ').collect::<Vec<_>>()[..] else { panic!("{what}") };
    json!({
        "eventType": kind, "eventTime": format!("{time}:00:00Z"), "run": {"runId": id},
        "job": {"namespace": "jobs", "name": job}, "inputs": tables(inputs), "outputs": tables(outputs),
    })
}

fn under(parent: &str, mut event: Value) -> Value {
    event["run"]["facets"] = json!({"parent": {"run": {"runId": parent}}});
    event
}

fn feeding(sandbox: &Sandbox, table: &str) -> String {
    sandbox.names(&format!("upstream {table} --kind dataset"))
}

fn circuit(days: std::ops::RangeInclusive<u32>) -> Vec<Value> {
    days.map(|day| if day % 2 == 0 { event("copy", day, "a", "x") } else { event("copy", day, "b", "y") })
        .collect()
}

#[test]
fn a_job_loops_once_it_has_come_back_twice_and_then_always_has() {
    let sandbox = Sandbox::with(&circuit(1..=3));
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["", "b"]);
    sandbox.load(&circuit(4..=4));
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y --at 2025-01-02T12:00")], ["a", "b"]);
    assert_eq!(sandbox.names("downstream copy --kind dataset"), "x y");
    assert_eq!(sandbox.names("path a copy"), "a copy[db/x]");
    sandbox.load(&[event("copy", 5, "c", "x")]);
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["c", "b"]);

    sandbox.load(&[run("copy late COMPLETE 2025-06-01T00", "c", "x")]);
    assert_eq!(feeding(&sandbox, "y"), "", "it has long done nothing else");
    sandbox.ok("verify");
}

#[test]
fn overrides_of_a_job_hold_when_it_turns_out_to_loop() {
    let sandbox = Sandbox::with(&circuit(1..=2));
    sandbox.ok("unlink a copy --always");
    sandbox.ok("link settings copy --always --namespace db");
    sandbox.load(&circuit(3..=4));
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["settings", "b settings"]);
    sandbox.ok("revoke 1 2");
    assert_eq!(feeding(&sandbox, "x"), "a");
    sandbox.ok("verify");
}

#[test]
fn a_round_ends_nothing_until_its_parent_completes() {
    let child = |day, task, input, output| {
        under(
            &format!("dag-{day}"),
            run(&format!("task {day}-{task} COMPLETE 2025-01-0{day}T0{task}"), input, output),
        )
    };
    let monday = [child(1, 1, "a", "x"), child(1, 2, "b", "x"), child(1, 3, "c", "y")];
    let sandbox = Sandbox::with(&monday);
    sandbox.load(&[run("dag dag-2 START 2025-01-02T00", "", ""), child(2, 1, "a", "x")]);
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["a b", "c"]);
    sandbox.load(&[child(2, 2, "d", "x"), run("dag dag-2 COMPLETE 2025-01-02T05", "", "")]);
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["a d", ""]);
}

#[test]
fn a_summary_adds_no_pair_to_those_of_its_children_but_for_an_input_that_they_lack() {
    let sandbox = Sandbox::with(&[run("task p COMPLETE 2025-01-01T05", "a b settings", "x y")]);
    assert_eq!(feeding(&sandbox, "x"), "a b settings");
    let child = |what, input, output| under("p", run(what, input, output));
    sandbox.load(&[
        child("one 1 COMPLETE 2025-01-01T01", "a", "x"),
        child("two 2 COMPLETE 2025-01-01T02", "b", "y"),
    ]);
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["a settings", "b settings"]);
    assert_eq!(sandbox.names("taint a --between 2025-01-01.. --at 2025-01-02"), "x");
}

#[test]
fn a_connector_feeds_each_topic_from_its_own_table_even_after_a_restart() {
    let beat = |what: &str, inputs, outputs| {
        let mut event = run(what, inputs, outputs);
        event["job"]["facets"] = json!({"jobType": {"processingType": "STREAMING"}});
        event["outputs"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|it| it["namespace"] = "kafka://broker".into());
        event
    };
    let sandbox = Sandbox::new();
    for (hour, input, output) in
        [(1, "public.a", ""), (2, "public.b", ""), (3, "", "cdc.public.a"), (4, "", "cdc.public.b")]
    {
        sandbox.load(&[beat(&format!("cdc 1 RUNNING 2025-01-01T0{hour}"), input, output)]);
    }
    for (hour, input, output) in [(1, "public.a", ""), (2, "public.b", ""), (3, "", "cdc.public.a")] {
        sandbox.load(&[beat(&format!("cdc 2 RUNNING 2025-01-02T0{hour}"), input, output)]);
    }
    assert_eq!(
        [feeding(&sandbox, "cdc.public.a"), feeding(&sandbox, "cdc.public.b")],
        ["public.a", "public.b"]
    );
    sandbox.ok("verify");
}

#[test]
fn a_query_that_replaces_a_table_ends_the_edges_of_earlier_ones() {
    let sandbox = Sandbox::new();
    let log = "time,text
2025-01-01,create table t as select a from old
2025-01-02,insert into t select a from more
2025-01-03,create or replace table t as select a from new
2025-01-04,insert into t select a from extra";
    sandbox.write("log.csv", log);
    sandbox.ok("ingest --as queries log.csv --namespace db");
    assert_eq!(
        [feeding(&sandbox, "t --at 2025-01-02T12:00"), feeding(&sandbox, "t")],
        ["more old", "extra new"]
    );
    let append = sandbox.names("downstream extra --kind job");
    sandbox.ok(&format!("retire {append} --at 2025-01-05"));
    assert_eq!([feeding(&sandbox, "t"), sandbox.names("upstream t#a")], ["new", "new.a"]);
    sandbox.ok("verify");
}

#[test]
fn bad_data_does_not_pass_a_query_that_read_before_it() {
    let sandbox = Sandbox::with(&[event("query_00000001", 1, "a", "x")]);
    let tainted = |since| sandbox.names(&format!("taint a --between {since}.."));
    assert_eq!([tainted("2025-01-01"), tainted("2025-01-03")], ["x", ""]);
}

#[test]
fn a_job_with_an_id_in_its_name_is_one_off_until_it_runs_again() {
    let replacing = |job, day, input| {
        let mut event = event(job, day, input, "t");
        event["outputs"][0]["facets"] =
            json!({"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}});
        event
    };
    let sandbox = Sandbox::with(&[replacing("job_11111111", 1, "a"), replacing("job_22222222", 2, "b")]);
    assert_eq!(feeding(&sandbox, "t"), "b");
    sandbox.load(&[replacing("job_11111111", 3, "c")]);
    assert_eq!(feeding(&sandbox, "t"), "b c");
    sandbox.ok("verify");
}

#[test]
fn a_time_that_cannot_be_true_keeps_no_edge_alive_and_is_named() {
    let sandbox = Sandbox::new();
    let events = json!([
        run("build 1 START 2025-01-01T01", "old", "t"),
        run("build 1 COMPLETE 2099-01-01T01", "old", "t"),
        run("build 2 START 1970-01-01T00", "new", "t"),
        run("build 2 COMPLETE 2025-01-02T01", "new", "t"),
    ]);
    let load = sandbox.pipe("ingest -", &events.to_string());
    assert!(load.err.contains("2099") && load.err.contains("1970"), "{load:?}");
    assert_eq!([feeding(&sandbox, "t"), feeding(&sandbox, "t --at 2024-01-01")], ["new", ""]);
    assert_eq!(sandbox.json("doctor")["counts"]["impossible_time"], 1);
    assert!(sandbox.ok("events --run 1").contains("2099-01-01"));
    sandbox.ok("compact --before 2025-06-01");
    assert_eq!(sandbox.json("runs")["runs"][0]["id"], "2");
    sandbox.ok("verify");
}

#[test]
fn an_event_from_before_the_horizon_adds_its_edges_and_a_repeat_adds_none() {
    let history =
        Vec::from_iter((1..=28).map(|day| event("build", day, if day < 10 { "old" } else { "new" }, "t")));
    let sandbox = Sandbox::with(&history);
    sandbox.ok("compact --before 2025-02-01");
    let before = sandbox.json("history build")["changes"].clone();
    sandbox.load(&history);
    assert_eq!(sandbox.json("history build")["changes"], before);

    let late = [run("build x COMPLETE 2025-01-12T05", "once", "t"), event("export", 3, "t", "outbox")];
    sandbox.load(&late);
    assert_eq!(
        [feeding(&sandbox, "t --at 2025-01-12T06:00"), feeding(&sandbox, "outbox")],
        ["new once", "t new"]
    );
    let edges = sandbox.json("stats")["edge_versions"].clone();
    sandbox.load(&late);
    assert_eq!(
        (sandbox.json("stats")["edge_versions"].clone(), sandbox.json("stats")["runs"].clone()),
        (edges, json!(1))
    );
    sandbox.ok("verify");
}

#[test]
fn runs_that_work_side_by_side_on_different_outputs_are_siblings() {
    let copy = |id, hours: [&str; 2], from, to| {
        [("START", hours[0]), ("COMPLETE", hours[1])]
            .map(|(kind, hour)| run(&format!("copy {id} {kind} 2025-01-01T{hour}"), from, to))
    };
    let sandbox = Sandbox::with(&copy("first", ["01", "03"], "a", "x"));
    sandbox.load(&copy("second", ["02", "04"], "b", "y"));
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["a", "b"]);
}

#[test]
fn a_summary_keeps_the_pairs_of_its_grandchildren_across_a_compaction() {
    let sandbox = Sandbox::with(&[
        run("task t COMPLETE 2025-01-01T05", "a b", "x y"),
        under("app", run("one 1 COMPLETE 2025-01-01T01", "a", "x")),
        under("app", run("two 2 COMPLETE 2025-01-01T02", "b", "y")),
    ]);
    sandbox.load(&[under("t", run("spark app COMPLETE 2025-01-01T03", "", ""))]);
    sandbox.ok("compact --before 2025-01-01T04:00");
    sandbox.ok("naming --standard");
    assert_eq!([feeding(&sandbox, "x"), feeding(&sandbox, "y")], ["a", "b"]);
}

#[test]
fn a_stream_that_joins_is_fed_by_more_than_its_namesake() {
    let sides = [("raw.orders", ""), ("raw.customers", ""), ("", "rich.orders")];
    let sandbox = Sandbox::with(&sides.map(|(input, output)| {
        let mut event = run("enrich 1 RUNNING 2025-01-01T01", input, output);
        event["job"]["facets"] = json!({"jobType": {"processingType": "STREAMING"}});
        event
    }));
    assert_eq!(feeding(&sandbox, "rich.orders"), "raw.customers raw.orders");
}

#[test]
fn an_impossible_time_is_harmless_when_it_is_repeated_after_a_compaction() {
    let events = [
        run("build 1 START 2025-01-01T00", "old", "t"),
        run("build 1 COMPLETE 2099-01-01T00", "old", "t"),
        run("build 2 START 1970-01-01T00", "new", "t"),
        run("build 2 COMPLETE 2025-01-02T00", "new", "t"),
    ];
    for size in [1, 4] {
        let sandbox = Sandbox::with(&events);
        sandbox.ok("compact --before 2025-02-01");
        events.rchunks(size).for_each(|part| sandbox.load(part));
        assert_eq!(
            ["2020", "2100"].map(|year| feeding(&sandbox, &format!("t --at {year}-01-01"))),
            ["", "new"]
        );
        assert_eq!(sandbox.json("stats")["runs"], 1);
        assert_eq!(sandbox.json("events --run 1")["events"], json!([]));
        sandbox.ok("verify");
    }
}

#[test]
fn a_misdated_event_goes_with_its_late_run_in_any_order_and_any_commits() {
    for pair in [["START 2025-01-05", "COMPLETE 2099-01-01"], ["START 1970-01-01", "COMPLETE 2025-01-05"]] {
        let events = [0, 1].map(|at| run(&format!("late 1 {}T00", pair[at]), "a", ["", "b"][at]));
        for (size, order) in [(1, [0, 1]), (1, [1, 0]), (2, [0, 1]), (2, [1, 0])] {
            let sandbox = Sandbox::with(&[event("other", 1, "x", "y")]);
            sandbox.ok("compact --before 2025-02-01");
            order.map(|at| events[at].clone()).chunks(size).for_each(|part| sandbox.load(part));
            let fed = ["2025-01-04", "2025-01-06"].map(|day| feeding(&sandbox, &format!("b --at {day}")));
            assert_eq!(fed, ["", "a"], "{pair:?} {size} {order:?}");
            assert_eq!(sandbox.json("stats")["runs"], 1);
            sandbox.ok("verify");
        }
    }
}

#[test]
fn the_first_lap_of_a_loop_leaves_possible_edges() {
    let lap = [event("copy", 1, "a", "x"), event("copy", 2, "b", "y"), event("copy", 3, "c", "z")];
    let unknown = |events: &[Value], question: &str| {
        each(&Sandbox::with(events).json(&format!("{question} --at 2025-01-09")), "unknown", "reason")
    };
    assert_eq!(unknown(&lap, "downstream a"), "x changing_outputs");
    assert_eq!(unknown(&lap, "upstream y"), "b changing_outputs");
    assert_eq!(unknown(&lap[..2], "downstream a"), "");
    for mend in ["retire copy --at 2025-01-05", "unlink a copy --always"] {
        let sandbox = Sandbox::with(&lap);
        sandbox.ok(mend);
        assert_eq!(sandbox.json("downstream a --at 2025-01-09")["unknown"], json!([]), "{mend}");
    }
    let steady =
        [1, 2, 3].map(|day| event("copy", day, "a", &format!("to_{}", ["x", "y", "z"][day as usize - 1])));
    assert_eq!(unknown(&steady, "downstream a"), "to_x changing_outputs, to_y changing_outputs");
    let changed =
        [(1, "x"), (2, "x"), (3, "y"), (4, "y"), (5, "z")].map(|(day, to)| event("copy", day, "a", to));
    assert_eq!(unknown(&changed, "downstream a"), "");
}

#[test]
fn a_query_replaces_a_table_under_all_its_names() {
    let log = |sandbox: &Sandbox, row: &str| {
        sandbox.write("log.csv", format!("time,text\n{row}"));
        sandbox.ok("ingest --as queries log.csv --namespace postgres://h");
    };
    let rows = [
        "2025-01-01,create table db.s.t as select a from old",
        "2025-01-02,create or replace table s.t as select a from new",
        "2025-01-03,create or replace table s.t as select a from db.s.t",
    ];
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        let sandbox = Sandbox::new();
        order.into_iter().for_each(|at| log(&sandbox, rows[at]));
        assert_eq!(
            [feeding(&sandbox, "db.s.t --at 2025-01-01T12:00"), feeding(&sandbox, "db.s.t")],
            ["old", "new"]
        );

        // With a second database, the short name may be of either.
        log(&sandbox, "2025-01-04,create table other.s.t as select a from far");
        assert_eq!(feeding(&sandbox, "db.s.t"), "old");
        sandbox.ok("alias postgres://h/s.t db.s.t");
        assert_eq!(feeding(&sandbox, "db.s.t"), "new");
        sandbox.ok("verify");
    }
}
