//! Input that could be lost or misread in silence, and exports that could erase what others know.

use serde_json::{Value, json};

use crate::datahub::{built, field, loaded, proposal, table};
use crate::sandbox::{Sandbox, event};

const DEPENDENCIES: &str = "REFERENCED_DATABASE,REFERENCED_SCHEMA,REFERENCED_OBJECT_NAME,\
                            REFERENCING_DATABASE,REFERENCING_SCHEMA,REFERENCING_OBJECT_NAME\n";

/// Of models, each with its folders and its name, that all read the source `raw.a`.
fn manifest(models: &[&[&str]]) -> String {
    let model = |fqn: &&[&str]| {
        let name = fqn[fqn.len() - 1];
        let node = json!({
            "resource_type": "model", "name": name, "schema": "s", "fqn": ([&["shop"], *fqn].concat()),
            "depends_on": {"nodes": ["source.shop.raw.a"]},
        });
        (format!("model.shop.{name}"), node)
    };
    let mut manifest = json!({
        "metadata": {"project_name": "shop", "generated_at": "2025-01-01T00:00:00Z"},
        "nodes": serde_json::Map::from_iter(models.iter().map(model)),
    });
    if !models.is_empty() {
        manifest["sources"] =
            json!({"source.shop.raw.a": {"resource_type": "source", "name": "a", "schema": "s"}});
    }
    manifest.to_string()
}

#[test]
fn an_empty_whole_ends_edges_only_if_that_is_meant() {
    let dependency = format!("{DEPENDENCIES}d,s,a,d,s,b\n");
    for (flags, source, full, empty) in [
        ("--as csv", "a", "source,target\na,b\n", "source,target\n"),
        ("--as csv", "a", "source,target\na,b\n", "source,target\n,\nNULL,NULL\n"),
        ("--as snowflake", "d.s.a", &dependency, DEPENDENCIES),
        ("--as snowflake", "d.s.a", &dependency, "[]"),
        ("--dbt", "s.a", &manifest(&[&["b"]]), &manifest(&[])),
    ] {
        let sandbox = Sandbox::new();
        let load = format!("ingest input {flags} --namespace db --at");
        let reached = || sandbox.names(&format!("downstream {source} --kind dataset --at 2025-03-01"));
        sandbox.write("input", full);
        sandbox.ok(&format!("{load} 2025-01-01"));
        for (text, more, parts) in [
            (empty, "", &["--allow-empty"][..]),
            (empty, " --skip-invalid", &["--allow-empty"]),
            ("", "", &[]),
        ] {
            sandbox.write("input", text);
            sandbox.fails(&format!("{load} 2025-02-01{more}"), parts);
            assert!(reached().ends_with('b'), "{flags}: {text:?}");
        }
        sandbox.write("input", empty);
        sandbox.ok(&format!("{load} 2025-02-01 --allow-empty"));
        assert_eq!(reached(), "", "{flags}");
    }
}

#[test]
fn a_snapshot_in_several_files_ends_edges_only_if_all_are_whole() {
    for (other, expected) in [
        ("source,target\na,d\n", "c d"),
        ("source,target\na,b,x\n", "b c"),
        ("source,target\n", "b c"),
        ("a,b\nsource,target\na,d\n", "b c d"),
    ] {
        for files in ["good.csv other.csv", "other.csv good.csv"] {
            let sandbox = Sandbox::new();
            sandbox.pipe("ingest - --as csv --at 2025-01-01", "source,target\na,b\n");
            sandbox.write("good.csv", "source,target\na,c\n");
            sandbox.write("other.csv", other);
            sandbox.ok(&format!("ingest {files} --at 2025-02-01 --skip-invalid"));
            assert_eq!(sandbox.names("downstream a"), expected, "{files}: {other}");
        }
    }
}

#[test]
fn a_replacement_whose_sources_were_not_exported_ends_no_edge() {
    let sandbox = Sandbox::new();
    let name = |it: &str| json!({"project_id": "p", "dataset_id": "d", "table_id": it});
    for day in [1, 2] {
        let mut job = json!({
            "job_id": day, "creation_time": format!("2025-01-0{day}"), "statement_type": "CREATE_TABLE_AS_SELECT",
            "destination_table": name("t"),
        });
        if day == 1 {
            job["referenced_tables"] = json!([name("a")]);
        }
        assert_eq!(sandbox.pipe("ingest - --as bigquery", &job.to_string()).status, 0);
    }
    assert_eq!(sandbox.names("upstream p.d.t --kind dataset"), "p.d.a");
}

/// Loads the export of `ours` into `theirs`, which stands for DataHub. Gives the proposals.
fn send(ours: &Sandbox, theirs: &Sandbox) -> Vec<Value> {
    ours.ok("export out --format datahub");
    let exported = std::fs::read_to_string(ours.path("out/datahub.json")).unwrap();
    std::fs::remove_dir_all(ours.path("out")).unwrap();
    theirs.write("sent.json", &exported);
    theirs.ok("ingest --as datahub sent.json");
    serde_json::from_str(&exported).unwrap()
}

#[test]
fn an_export_to_datahub_replaces_nothing() {
    let chart = "urn:li:chart:(looker,c)";
    let schema = |name: &str| json!({"fields": [{"fieldPath": name}]});
    let tagged = |name: &str| json!({"tags": [{"tag": format!("urn:li:tag:{name}")}]});
    let columns = json!([{"upstreams": [field("other", "id")], "downstreams": [field("t", "id")]}]);
    let lineage = json!({"upstreams": [{"dataset": table("other")}], "fineGrainedLineages": columns});
    let theirs = loaded(&[&[
        built(1, "read", &["inbox"]),
        proposal(1, &table("t"), "upstreamLineage", lineage),
        proposal(1, &table("t"), "schemaMetadata", schema("theirs")),
        proposal(1, &table("t"), "globalTags", tagged("gold")),
        proposal(1, chart, "chartInfo", json!({"title": "Sales", "inputs": [{"string": table("other")}]})),
    ]]);
    let ours = loaded(&[&[
        built(1, "t", &["read"]),
        proposal(1, &table("t"), "schemaMetadata", schema("ours")),
        proposal(1, &table("t"), "globalTags", tagged("pii")),
        proposal(1, chart, "chartInfo", json!({"inputs": [{"string": table("t")}]})),
    ]]);
    let sent = send(&ours, &theirs);
    assert!(
        sent.iter().all(|it| it["changeType"] == "PATCH" || it["headers"]["If-None-Match"] == "*"),
        "{sent:?}"
    );
    assert_eq!(theirs.names("upstream c"), "other t read inbox");
    assert_eq!(theirs.names("upstream t --column id"), "other.id");
    assert_eq!(theirs.names("select tag:gold,tag:pii"), "t");
    assert!(theirs.ok("show t --facet schema").contains("theirs"));
    assert!(theirs.ok("show c --facet documentation").contains("Sales"));
}

#[test]
fn an_export_to_datahub_takes_back_what_has_ended_here() {
    let ours = loaded(&[&[built(1, "t", &["old/a"])]]);
    let theirs = loaded(&[&[built(1, "t", &["other"])]]);
    let load = |record: Value| assert_eq!(ours.pipe("ingest - --as datahub", &record.to_string()).status, 0);
    let status = |sent: Vec<Value>| {
        let mut replacing = sent.into_iter().filter(|it| it["changeType"] == "UPSERT");
        replacing.next().map(|it| it["aspect"]["json"]["removed"].clone())
    };
    assert_eq!(status(send(&ours, &theirs)), None);
    load(built(2, "t", &["new"]));
    send(&ours, &theirs);
    assert_eq!(theirs.names("upstream t"), "new other");
    load(proposal(3, &table("t"), "status", json!({"removed": true})));
    assert_eq!(status(send(&ours, &theirs)), Some(true.into()));
    load(built(4, "t", &["new"]));
    assert_eq!(status(send(&ours, &theirs)), Some(false.into()));
}

#[test]
fn groups_and_terms_go_back_to_datahub_as_they_came() {
    let owners = json!([{"owner": "urn:li:corpGroup:finance"}, {"owner": "urn:li:corpuser:ann"}]);
    let terms = |name: &str| json!({"terms": [{"urn": format!("urn:li:glossaryTerm:{name}")}]});
    let fields = json!([{"fieldPath": "id", "glossaryTerms": terms("key")}]);
    let ours = loaded(&[
        &[
            proposal(1, &table("t"), "ownership", json!({"owners": owners})),
            proposal(1, &table("t"), "glossaryTerms", terms("revenue")),
            proposal(1, &table("t"), "schemaMetadata", json!({"fields": fields})),
        ],
        &[proposal(
            2,
            &table("t"),
            "ownership",
            json!([{"op": "remove", "path": "/owners/urn:li:corpuser:ann"}]),
        )],
    ]);
    let mut run = event("job", 1, "a", "b");
    run["outputs"][0]["facets"] =
        json!({"ownership": {"owners": [{"name": "team:data"}, {"name": "user:bo"}]}});
    ours.load(&[run]);
    let sent = send(&ours, &Sandbox::new());
    let operations = sent.iter().filter_map(|it| it["aspect"]["json"].as_array()).flatten();
    let paths = operations.filter_map(|it| it["path"].as_str()).filter(|it| !it.contains("Edges/"));
    let mut paths = Vec::from_iter(paths);
    paths.sort_unstable();
    let expected = [
        "/editableSchemaFieldInfo/id/glossaryTerms/terms/urn:li:glossaryTerm:key",
        "/owners/urn:li:corpGroup:data/TECHNICAL_OWNER",
        "/owners/urn:li:corpGroup:finance/NONE",
        "/owners/urn:li:corpuser:bo/TECHNICAL_OWNER",
        "/terms/urn:li:glossaryTerm:revenue",
    ];
    assert_eq!(paths, expected);
}

#[test]
fn the_unit_m_is_refused_in_every_time() {
    let sandbox = Sandbox::with(&[event("job", 1, "a", "b")]);
    sandbox.write("edges.csv", "source,target\na,b\n");
    for line in [
        "ingest edges.csv --at",
        "link a b --from",
        "unlink a b --from",
        "retire job --at",
        "downstream a --at",
        "downstream a --known-at",
    ] {
        let done = sandbox.command(line).arg("6m ago").output().unwrap();
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(!done.status.success() && said.contains("write min or mo"), "{line}: {said}");
    }
    assert!(sandbox.run("downstream a --during 6m").err.contains("write min or mo"));
    assert_eq!(sandbox.names("downstream a --during 6min --kind dataset"), "b");
}

#[test]
fn a_cell_with_no_value_is_empty_in_every_reader() {
    for null in ["NULL", "null", "Null", "\\N", "(null)", "[NULL]", "NaN", "<NA>", "#N/A"] {
        let sandbox = Sandbox::new();
        let header = "source,source_namespace,source_kind,source_column,target,target_column,valid_to";
        sandbox.write("edges.csv", format!("{header}\na,{null},{null},{null},b,{null},{null}\n"));
        sandbox.ok("ingest edges.csv --namespace db");
        sandbox
            .write("log.csv", format!("time,schema,text\n2025-01-01,{null},insert into c select 1 from b\n"));
        sandbox.ok("ingest log.csv --as queries --namespace db");
        assert_eq!(sandbox.names("downstream db/a --kind dataset"), "b c", "{null}");
        sandbox.write("edges.csv", format!("source,target\n{null},b\n"));
        sandbox.fails("ingest edges.csv", &["line 2: source", "name is empty"]);
    }
}

fn log(query: &str) -> String {
    let rows = [query, "select 1"].map(|text| json!({"time": "2025-01-01", "text": text}));
    json!(rows).to_string()
}

#[test]
fn a_query_on_one_line_is_read_as_it_was_written() {
    for query in [
        r"-- nightly\ninsert into t (a)\nselect a from s",
        r"-- nightly\r\ninsert into t (a)\r\n\tselect a -- why\r\nfrom s",
        r"-- nightly\\ninsert into t (a)\\nselect a from s",
        r"insert into t (a)\nselect a from s where a = \'x\'",
        r"insert into t (a) select a from s where a = '-- join\n'",
        "-- nightly insert into t (a) select a from s",
        "/* app */ -- update the totals -- with care   INSERT INTO t (a) SELECT a FROM s",
        "-- built daily create table t as with c as (select a from s) select a from c",
        "insert into t (a) select a from s -- sent from the scheduler",
        "-- insert into old select a from x\ninsert into t (a) select a from s",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("log.json", log(query));
        sandbox.ok("ingest log.json --as queries --namespace postgres://db");
        assert_eq!(sandbox.names("upstream t --column a"), "s.a", "{query}");
    }
}

#[test]
fn a_query_that_a_comment_may_hide_is_a_bad_row() {
    for query in [
        "-- insert into t select a from s",
        "-- nightly insert into t select a -- why from s",
        "-- nightly insert into t select a from s -- and join u using (a)",
        "-- create table for sales create table t as select a from s",
        "-- tidy up drop table t",
        "-- old: insert into t select a from s",
        "-- nightly#012insert into t select a from s",
        "insert into t select a -- why from s",
        "insert into t select a from s -- and join u using (a)",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("log.json", log(query));
        sandbox.fails("ingest log.json --as queries --namespace postgres://db", &["line 1", "comment ends"]);
    }
}

#[test]
fn a_query_has_failed_whichever_column_says_so() {
    for (headings, good, bad) in [
        ("aborted", "0", "1"),
        ("aborted", "0.0", "1.0"),
        ("success", "TRUE", "false"),
        ("status,error_message", "success   ,   ", "failed    ,no such table"),
        ("ERROR_CODE", "NULL", "002003"),
        ("state,error_result", "DONE,", r#"DONE,"{""reason"": ""invalid""}""#),
        ("error_result", r#""{""error_result"": {""reason"": null}}""#, "invalid"),
        ("error_result.reason", "", "invalid"),
        ("query_state", "FINISHED", "FAILED"),
        ("type", "QueryFinish", "ExceptionWhileProcessing"),
        ("type,exception_code", "INSERT,0", "INSERT,60"),
    ] {
        let sandbox = Sandbox::new();
        let rows = [("good", good), ("bad", bad)]
            .map(|(id, cells)| format!("2025-01-01,r{id},insert into {id} select 1 from a,{cells}\n"));
        sandbox.write("log.csv", format!("time,id,text,{headings}\n{}", rows.concat()));
        sandbox.ok("ingest log.csv --as queries --namespace db");
        let states =
            ["good", "bad"].map(|id| sandbox.json(&format!("runs r{id}"))["runs"][0]["state"].clone());
        assert_eq!(states, ["completed", "failed"], "{headings}");
        assert_eq!(sandbox.names("downstream a --kind dataset"), "good", "{headings}");
    }
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "time,text,aborted\n2025-01-01,select 1 from a,perhaps\n");
    sandbox.fails("ingest log.csv --as queries --namespace db", &["line 2: aborted"]);
}

#[test]
fn bigquerys_structs_are_read_wrapped_or_spread() {
    let name = |it: &str| json!({"project_id": "p", "dataset_id": "d", "table_id": it});
    let cell = |value: Value| format!("\"{}\"", value.to_string().replace('"', "\"\""));
    let read = cell(json!({"referenced_tables": [name("a")]}));
    for (headings, written) in [
        ("destination_table", cell(json!({"destination_table": name("t")}))),
        (
            "destination_table.project_id,destination_table.dataset_id,destination_table.table_id",
            "p,d,t".into(),
        ),
    ] {
        let sandbox = Sandbox::new();
        let header = format!("job_id,creation_time,referenced_tables,{headings}");
        sandbox.write("jobs.csv", format!("{header}\nj,2025-01-01,{read},{written}\n"));
        sandbox.ok("ingest jobs.csv --as bigquery");
        assert_eq!(sandbox.names("downstream p.d.a --kind dataset"), "p.d.t");
    }
}

#[test]
fn a_load_that_understands_nothing_fails() {
    for (format, text) in [
        ("json", r#"{"job": 1}"#),
        ("csv", "source,target\na,\n"),
        ("csv", "a,b\nsource,target\n"),
        ("queries", "time,text\n2025-01-01,what is this\n2025-01-01,\n"),
        ("bigquery", r#"{"job_id": "j", "creation_time": "2025-01-01", "referenced_tables": [{"v": "a"}]}"#),
        (
            "snowflake",
            r#"{"query_id": "q", "query_start_time": "2025-01-01", "objects_modified": [{"v": "a"}]}"#,
        ),
        ("databricks", "event_time,source_table_full_name\n2025-01-01,\n"),
        ("datahub", r#"{"entityUrn": "urn:li:tag:a", "aspectName": "tagKey", "aspect": {"json": {}}}"#),
        ("bigquery", r#"{"job_id": "j", "state": "OVER", "referenced_tables": []}"#),
        ("atlas", r#"{"guidEntityMap": 1}"#),
        ("dataplex", r#"{"links": {"source": "a"}}"#),
        ("amundsen", "source_table_key,target_table_key\na,b\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("input", text);
        let line = format!("ingest input --as {format} --namespace db --skip-invalid");
        sandbox.fails(&line, &["no record was understood", "input, line "]);
    }
    let sandbox = Sandbox::new();
    sandbox.write("sql/a.sql", "what is this");
    sandbox.fails("ingest --sql sql --namespace db", &["no record was understood", "a.sql, line 1"]);
    sandbox.write("sql/b.sql", "insert into b select 1 from a");
    assert_eq!(sandbox.json("ingest --sql sql --namespace db")["scripts"], 2);
}

#[test]
fn a_quiet_load_succeeds() {
    for (format, text) in [
        ("json", ""),
        ("csv", "source,target\n"),
        ("queries", "time,text\n2025-01-01,select 1\n2025-01-01,-- ping\n"),
        ("bigquery", "[]"),
        ("bigquery", r#"{"job_id": "j", "statement_type": "SCRIPT", "referenced_tables": []}"#),
        ("snowflake", r#"{"query_id": "q", "query_start_time": "2025-01-01", "objects_modified": []}"#),
        (
            "bigquery",
            r#"{"job_id": "j", "creation_time": "2025-01-01", "state": "done", "referenced_tables": []}"#,
        ),
        ("dataplex", "{}"),
    ] {
        let done = Sandbox::new().pipe(&format!("ingest - --as {format} --namespace db"), text);
        assert_eq!(done.status, 0, "{text}: {done:?}");
    }
}

#[test]
fn an_id_that_was_saved_as_a_float_is_the_same_id_or_is_refused() {
    let sandbox = Sandbox::new();
    let write = |ids: &str| {
        let header = "workspace_id,entity_id,entity_run_id,entity_type,event_time,source_table_full_name";
        sandbox.write("rows.csv", format!("{header}\n{ids},JOB,2025-01-01,a\n"));
    };
    let load = "ingest rows.csv --as databricks --namespace uc";
    for ids in ["1234567890123456,77,5", "1234567890123456.0,77.0,5.0"] {
        write(ids);
        sandbox.ok(load);
    }
    assert_eq!(sandbox.names("downstream a"), "1234567890123456.job.77");
    assert_eq!(sandbox.json("runs")["runs"].as_array().unwrap().len(), 1);
    for ids in ["1.23457E+15,77,5", "1,7.7e17,5", "1,77,9007199254740993.0"] {
        write(ids);
        sandbox.fails(load, &["line 2", "lost digits"]);
    }
}

#[test]
fn a_name_is_no_selector_to_dbt() {
    let sandbox = Sandbox::new();
    sandbox.write("manifest.json", manifest(&[&["a*"], &["b+1"], &["csv"], &["d:e", "f g,[h]"]]));
    sandbox.ok("ingest --dbt manifest.json --namespace db");
    let printed = sandbox.ok("downstream s.a --format dbt");
    let expected = ["fqn:shop.csv", "shop.a[*]", "shop.b[+]1", "shop.d[:]e.f[!!-~]g[!!-+--~][[]h[]]"];
    assert_eq!(Vec::from_iter(printed.lines()), expected);
}

#[test]
fn a_dependency_with_no_database_is_named_without_it() {
    let sandbox = Sandbox::new();
    for (day, rows) in [(1, "d,s,old,d,s,v\n"), (2, ",s,shared,d,s,v\nd,s,a,d,s,v\n")] {
        sandbox.write("views.csv", format!("{DEPENDENCIES}{rows}"));
        sandbox.ok(&format!("ingest views.csv --as snowflake --namespace sf --at 2025-01-0{day}"));
    }
    assert_eq!(sandbox.names("upstream d.s.v"), "d.s.a s.shared");
    sandbox.write("views.csv", "REFERENCED_OBJECT_NAME,REFERENCING_OBJECT_NAME\na,v\n");
    sandbox.fails("ingest views.csv --as snowflake --namespace sf", &["referenced_database is missing"]);
}

#[cfg(feature = "server")]
#[test]
fn a_server_blames_the_sender_for_a_bad_archive_and_takes_what_it_does_not_read() {
    let sandbox = Sandbox::new();
    let server = crate::server::Server::start(&sandbox, "");
    let bomb = zstd::encode_all(&vec![b' '; 1 << 20][..], 1).unwrap().repeat(200);
    for (format, name, bytes) in [
        ("sql", "a.sql.gz", &b"not gzip at all"[..]),
        ("json", "a.json.gz", b"\x1f\x8b"),
        ("csv", "a.csv.zst", b"not zstd"),
        ("dbt", "manifest.json.zst", &bomb),
    ] {
        let request =
            "--x\r\ncontent-disposition: form-data; name=\"request\"\r\n\r\n{\"namespace\": \"db\"}\r\n";
        let part =
            format!("--x\r\ncontent-disposition: form-data; name=\"{format}\"; filename=\"{name}\"\r\n\r\n");
        let body = [request.as_bytes(), part.as_bytes(), bytes, b"\r\n--x--\r\n"].concat();
        let headers = "content-type: multipart/form-data; boundary=x\r\n";
        let (status, answer) = server.request("POST", "/api/v1/ingest", headers, &body);
        assert_eq!((status, &answer["kind"]), (400, &json!("invalid_input")), "{answer}");
        assert!(answer["error"].as_str().unwrap().contains(&format!("cannot read {name}")), "{answer}");
    }
    let unread = json!({"proposal": proposal(1, "urn:li:tag:a", "tagKey", json!({}))});
    assert_eq!(server.post("/datahub/aspects?action=ingestProposal", &unread.to_string()).0, 200);
}

#[test]
fn a_script_of_another_folder_replaces_none_unless_that_is_meant() {
    let sandbox = Sandbox::new();
    sandbox.write("sales/load.sql", "insert into orders select a from raw_orders");
    sandbox.write("staff/load.sql", "insert into people select a from raw_people");
    sandbox.ok("ingest --sql sales --namespace db --at 2025-01-01");
    sandbox.fails("ingest --sql staff --namespace db --at 2025-01-02", &["load.sql", "orders", "people"]);
    sandbox.write("sales/load.sql", "insert into paid select a from raw_orders");
    sandbox.ok("ingest --sql sales --namespace db --at 2025-01-03");
    assert_eq!(sandbox.names("downstream raw_orders --kind dataset"), "paid");
    sandbox.ok("ingest --sql staff --namespace db --at 2025-01-04 --source sql");
    assert_eq!(sandbox.names("downstream raw_orders --kind dataset"), "");
}
