//! `ingest` of edge lists.

use crate::sandbox::Sandbox;

#[test]
fn every_way_of_saving_a_list_gives_one_result() {
    for (name, text, flags) in [
        (
            "clean.csv",
            "source,target,valid_from,valid_to\na,b,2025-03-01T14:00:00Z,2025-04-01T00:00:00Z\nb,c,,\n",
            "",
        ),
        (
            "tabs.tsv",
            "source\ttarget\tvalid_from\tvalid_to\na\tb\t2025-03-01 14:00\t2025-04-01\nb\tc\t\\N\tNULL",
            "",
        ),
        (
            "sheet.csv",
            "\u{feff},,,,\r\nValid To, TARGET ,Note,Source,valid-from\r\n2025-04-01,b,\"x, y\", a ,2025-03-01 14:00\r\n,,,,\r\n\r\n,c,,b,\r\n",
            "",
        ),
        (
            "semicolons.csv",
            "source;target;valid_from;valid_to\na;b;2025-03-01T15:00+01:00;2025-04-01\nb;c;;\n",
            "",
        ),
        (
            "carets.csv",
            "source^target^valid_from^valid_to\na^b^2025-03-01 14:00^2025-04-01\nb^c^^\n",
            " --delimiter ^",
        ),
        (
            "tabs.csv",
            "source\ttarget\tvalid_from\tvalid_to\na\tb\t1 Mar 2025 14:00\t01-Apr-2025\nb\tc\t\t",
            "",
        ),
        (
            "excel.csv",
            "sep=;\r\nsource;target;valid_from;valid_to\r\na;b;2025-03-01 14:00;April 1, 2025\r\nb;c;;\r\n",
            "",
        ),
        (
            "titled.csv",
            "Lineage, as of May;;;\n\nsource;target;valid_from;valid_to\na;b;2025-03-01 14:00;1 April 2025\nb;c;;\n",
            "",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        sandbox.ok(&format!("ingest {name}{flags}"));
        let answer = sandbox.json("downstream a --at 2025-03-15");
        assert_eq!(
            answer["stable"].to_string(),
            r#"{"from":"2025-03-01T14:00:00Z","to":"2025-04-01T00:00:00Z"}"#,
            "{name}"
        );
        assert_eq!(sandbox.names("downstream default/a --at 2025-03-15"), "b c", "{name}");
    }
}

#[test]
fn anything_doubtful_is_refused_with_its_cause() {
    for (text, cause) in [
        (&b"from,to\na,b\n"[..], "line 1: the header needs a source and a target"),
        (b"source,target,Source\na,b,c\n", "line 1: the header has source twice"),
        (b"source,target,valid_form\na,b,2025-01-01\n", "looks like valid_from"),
        (b"source,target,valid_from,Valid_Until\n", "looks like valid_to"),
        (
            b"source,target,valid_from\na,b,03/04/2025\n",
            "line 2: valid_from: \"03/04/2025\" could have the day",
        ),
        (
            b"source,target,valid_from,valid_to\na,b,2025-02-01,2025-01-01\n",
            "line 2: valid_to: the interval ends",
        ),
        (b"source,target\r\n\r\na,b\r\nc,\r\n", "line 4: target: the dataset's name is empty"),
        (b"source,target\na,b,c\n", "line 2: the row has 3 cells"),
        (b"source,target\na,\"b\nc,d\n", "line 2: a quote in this row is never closed"),
        (b"source,target\na,\"b\nc,d\"\n", "line 2: target: the name runs over several lines"),
        (b"source,target,note\ra,b,\"x\ny\"\r\r,c,", "line 5: source"),
        (b"source,target,source_kind\na,b,tabel\n", "line 2: source_kind: \"tabel\""),
        (b"source,target\na,caf\xe9\n", "line 2: the text is not UTF-8"),
        (b"", "the file is empty"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("edges.csv", text);
        sandbox.fails("ingest edges.csv", &["edges.csv, ", cause, "Nothing was committed"]);
    }
}

#[test]
fn a_snapshot_replaces_only_its_own_source() {
    let sandbox = Sandbox::new();
    for (flags, row) in
        [("--at 2025-02-01", "a,c"), ("--at 2025-01-01", "a,b"), ("--at 2025-01-01 --source other", "a,d")]
    {
        assert_eq!(
            sandbox.pipe(&format!("ingest - --as csv {flags}"), &format!("source,target\n{row}\n")).status,
            0
        );
    }
    assert_eq!(sandbox.names("downstream a --at 2025-01-31"), "b d");
    assert_eq!(sandbox.names("downstream a --at 2025-02-01"), "c d");
    sandbox.write("timed.csv", "source,target,valid_from\n");
    sandbox.fails("ingest timed.csv --at 2025-01-01", &["cannot be a snapshot"]);
}

#[test]
fn a_snapshot_with_a_skipped_row_ends_nothing() {
    let sandbox = Sandbox::new();
    sandbox.pipe("ingest - --as csv --at 2025-01-01", "source,target\na,b\n");
    let done = sandbox
        .pipe("ingest - --as csv --at 2025-02-01 --skip-invalid", "source,target,note\na,b,x,y\na,c,\n");
    assert!(done.err.contains("the columns [\"note\"] are no part of an edge"), "{done:?}");
    assert_eq!(sandbox.names("downstream a"), "b c");
}

#[test]
fn a_row_closes_an_interval_whatever_its_label() {
    let sandbox = Sandbox::new();
    for row in ["a,b,2025-01-01,,indirect", "a,b,2025-01-01,2025-02-01,"] {
        sandbox.pipe("ingest - --as csv", &format!("source,target,valid_from,valid_to,label\n{row}\n"));
    }
    assert_eq!(
        (sandbox.names("downstream a --at 2025-01-15"), sandbox.names("downstream a")),
        ("b".into(), "".into())
    );
}

#[test]
fn a_snapshot_that_has_no_node_of_the_last_needs_a_source() {
    let sandbox = Sandbox::new();
    for (name, rows) in [("sales", "a,b\nb,c\nc,d"), ("staff", "w,x\nx,y\ny,z"), ("more", "d,e")] {
        sandbox.write(&format!("{name}.csv"), format!("source,target\n{rows}\n"));
    }
    sandbox.ok("ingest sales.csv --at 2025-02-01");
    for time in ["2025-01-01", "2025-03-01"] {
        sandbox.fails(&format!("ingest staff.csv --at {time}"), &["a source of its own"]);
    }
    assert_eq!(sandbox.names("downstream a"), "b c d");
    sandbox.ok("ingest more.csv staff.csv --at 2025-03-01");
    sandbox.ok("ingest sales.csv --at 2025-04-01");
    sandbox.ok("ingest staff.csv --at 2025-05-01 --source edges");
    sandbox.ok("ingest staff.csv --at 2025-05-01");
    sandbox.write("columns.csv", "source,source_column,target,target_column\nw,i,x,i\nx,i,y,i\ny,i,z,i\n");
    sandbox.ok("ingest columns.csv --at 2025-06-01");
    assert_eq!(sandbox.names("downstream a"), "");
}

#[test]
fn a_tag_with_a_secret_takes_no_other_tag_with_it() {
    let sandbox = Sandbox::new();
    sandbox.write("edges.csv", "source,target,target_tags\na,b,\"password=hunter2,pii,api_key:x1\"\n");
    sandbox.ok("ingest edges.csv");
    let shown = sandbox.ok("show b");
    assert!(!shown.contains("hunter2") && !shown.contains("x1"), "{shown}");
    assert_eq!(sandbox.names("select tag:pii"), "b");
}

#[test]
fn a_comma_that_may_be_part_of_a_secret_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("edges.csv", "source,target,target_tags\na,b,\"gold,password=hun,ter\"\n");
    sandbox.fails("ingest edges.csv", &["put it last"]);
    sandbox.write("edges.csv", "source,target,target_tags\na,b,\"gold,token=ERC20,password=hunter\"\n");
    sandbox.ok("ingest edges.csv");
    let shown = sandbox.ok("show b");
    assert!(shown.contains("gold") && shown.contains("ERC20") && !shown.contains("hunter"), "{shown}");
}
