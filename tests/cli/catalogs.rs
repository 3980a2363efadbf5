//! Warehouses' system tables, and catalogs' graphs. The records follow the vendors' references.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

fn load(sandbox: &Sandbox, flags: &str, records: &[Value]) -> String {
    let done = sandbox.pipe(
        &format!("ingest - --as {flags}"),
        &String::from_iter(records.iter().map(|it| format!("{it}\n"))),
    );
    assert_eq!(done.status, 0, "{done:?}");
    done.err
}

/// A row of access history, on a day of January 2025, that writes `DB.S.T`.
fn access(day: u32, query_type: &str, source: &str) -> Value {
    let from = json!({"objectDomain": "Table", "objectName": source, "columnName": "ID"});
    json!({
        "QUERY_ID": format!("q{day}"), "QUERY_START_TIME": format!("2025-01-0{day} 00:00:00.000 -0800"), "QUERY_TYPE": query_type,
        "DIRECT_OBJECTS_ACCESSED": [from, {"objectDomain": "Function", "objectName": "F"}],
        "OBJECTS_MODIFIED": [{"objectDomain": "Table", "objectName": "DB.S.T", "columns": [{"columnName": "KEY", "directSources": [from]}]}],
    })
}

#[test]
fn a_statement_that_replaces_ends_the_edges_of_the_one_before() {
    let rows = [
        access(1, "CREATE_TABLE_AS_SELECT", "A"),
        access(3, "CREATE_TABLE_AS_SELECT", "B"),
        access(5, "INSERT", "C"),
    ];
    let sandbox = Sandbox::new();
    for overlapping in [&rows[1..], &rows[..2]] {
        load(&sandbox, "snowflake --namespace sf", overlapping);
    }
    let upstream =
        [2, 4, 6].map(|day| sandbox.names(&format!("upstream DB.S.T --kind dataset --at 2025-01-0{day}")));
    assert_eq!(upstream, ["A", "B", "B C"]);
    assert_eq!(sandbox.names("upstream DB.S.T --column KEY"), "B.ID C.ID");
    assert_eq!(sandbox.json("runs")["runs"].as_array().unwrap().len(), 3);

    let said =
        load(&sandbox, "snowflake --namespace sf", &[access(7, "CREATE_TABLE_AS_SELECT", "TRUNCATED")]);
    assert!(said.contains("cut some records short"), "{said}");
    assert_eq!(sandbox.names("upstream DB.S.T --kind dataset"), "B C");
}

#[test]
fn csv_with_json_in_its_cells_is_read_as_json_is() {
    let (sandbox, row) = (Sandbox::new(), access(1, "INSERT", "A"));
    let quoted = |it: &Value| {
        format!("\"{}\"", it.as_str().map_or_else(|| it.to_string(), Into::into).replace('"', "\"\""))
    };
    let (headings, cells): (Vec<_>, Vec<_>) =
        row.as_object().unwrap().iter().map(|it| (it.0.as_str(), quoted(it.1))).unzip();
    sandbox.write("columns.csv", format!("{}\r\n{}\r\n", headings.join(";"), cells.join(";")));
    sandbox.write("whole.csv", format!("OBJECT_CONSTRUCT(*)\n{}\n", quoted(&row)));
    for name in ["columns", "whole"] {
        sandbox.ok(&format!("ingest {name}.csv --as snowflake --namespace sf --db {name}.db"));
        assert_eq!(sandbox.names(&format!("downstream A --column ID --db {name}.db")), "DB.S.T.KEY");
    }
}

#[test]
fn each_export_of_dependencies_is_the_whole_graph() {
    let sandbox = Sandbox::new();
    for (day, source) in [(3, "B"), (1, "A")] {
        let header = "REFERENCED_DATABASE,REFERENCED_SCHEMA,REFERENCED_OBJECT_NAME,REFERENCING_DATABASE,REFERENCING_SCHEMA,REFERENCING_OBJECT_NAME";
        sandbox.write("views.csv", format!("{header}\nDB,S,{source},DB,S,V\n"));
        sandbox.ok(&format!("ingest views.csv --as snowflake --namespace sf --at 2025-01-0{day}"));
    }
    assert_eq!(
        [2, 4].map(|day| sandbox.names(&format!("upstream DB.S.V --at 2025-01-0{day}"))),
        ["DB.S.A", "DB.S.B"]
    );
}

#[test]
fn a_notebook_joins_only_the_tables_that_a_row_joins_and_ends_nothing() {
    let sandbox = Sandbox::new();
    let rows = "entity_type,entity_id,entity_run_id,event_time,source_table_full_name,source_path,source_column_name,target_table_full_name,target_column_name
NOTEBOOK,7,r1,2025-01-01T00:00:00.000+00:00,a,null,id,x,key
NOTEBOOK,7,r1,2025-01-01T00:01:00.000+00:00,null,s3://lake/b,null,y,null
NOTEBOOK,7,r2,2025-01-02T00:00:00.000+00:00,c,null,null,x,null
";
    sandbox.write("lineage.csv", rows);
    sandbox.ok("ingest lineage.csv --as databricks --namespace uc");
    assert_eq!(["x", "y"].map(|it| sandbox.names(&format!("upstream {it} --kind dataset"))), ["a c", "b"]);
    assert_eq!(sandbox.names("downstream a --column id"), "x.key");
}

#[test]
fn bigquery_jobs_keep_their_outcomes_and_leave_out_results_and_scripts() {
    let table =
        |dataset: &str, name: &str| json!({"project_id": "p", "dataset_id": dataset, "table_id": name});
    let job = |id: &str, kind: &str, destination: Value, error: Value| {
        json!({
            "job_id": id, "creation_time": "2025-01-01 00:00:00", "statement_type": kind, "error_result": error,
            "referenced_tables": [table("d", "a")], "destination_table": destination,
        })
    };
    let sandbox = Sandbox::new();
    load(
        &sandbox,
        "bigquery",
        &[
            job("1", "INSERT", table("d", "b$20250101"), json!({"reason": "invalidQuery"})),
            job("2", "SELECT", table("_0f", "anon1"), Value::Null),
            job("3", "SCRIPT", table("d", "c"), Value::Null),
        ],
    );
    assert_eq!(sandbox.names("downstream p.d.a --kind dataset"), "p.d.b");
    assert_eq!(
        ["1", "2"].map(|id| sandbox.json(&format!("runs {id}")).to_string().contains("\"failed\"")),
        [true, false]
    );
}

#[test]
fn a_partial_graph_never_ends_an_edge() {
    let atlas = |source: &str| {
        let entity =
            |kind: &str, name: &str| json!({"typeName": kind, "attributes": {"qualifiedName": name}});
        json!({
            "guidEntityMap": {"1": entity("hive_table", &format!("{source}@prod")), "2": entity("hive_process", "query"), "3": entity("hive_table", "s.t@prod")},
            "relations": [{"fromEntityId": "1", "toEntityId": "2"}, {"fromEntityId": "2", "toEntityId": "3"}],
        })
    };
    let dataplex = |source: &str| {
        let end = |name: &str| json!({"fullyQualifiedName": format!("bigquery:{name}")});
        json!({"links": [{"source": end(source), "target": end("s.`t`"), "startTime": "2025-01-01T00:00:00Z", "endTime": "2025-01-02T00:00:00Z"}]})
    };
    let amundsen = |source: &str| json!({"source_table_key": format!("hive://gold.{}", source.replace('.', "/")), "target_table_key": "hive://gold.s/t"});
    for (format, record) in
        [("atlas", &atlas as &dyn Fn(&str) -> Value), ("dataplex", &dataplex), ("amundsen", &amundsen)]
    {
        let sandbox = Sandbox::new();
        for source in ["s.a", "s.b"] {
            load(&sandbox, format, &[record(source)]);
        }
        assert_eq!(sandbox.names("upstream s.t --kind dataset"), "s.a s.b", "{format}");
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_told_the_right_flag() {
    let sandbox = Sandbox::new();
    sandbox.write("access.json", access(1, "INSERT", "A").to_string());
    sandbox.write("events.json", event("job", 1, "a", "b").to_string());
    sandbox.write("keys.csv", "source_table_key,target_table_key\nhive://gold.s/a,hive://gold.s/b\n");
    sandbox.write("edges.csv", "source,target\na,b\n");
    for (line, right) in [
        ("access.json", "--as snowflake"),
        ("access.json --as datahub", "--as snowflake"),
        ("events.json --as bigquery", "--as json"),
        ("keys.csv", "--as amundsen"),
        ("edges.csv --as atlas", "--as csv"),
    ] {
        sandbox.fails(&format!("ingest {line}"), &[right]);
    }
}

#[test]
fn a_bigquery_job_that_may_have_done_nothing_ends_no_edge() {
    let job = |day: u32, source: &str, more: Value| {
        let table = |name: &str| json!({"project_id": "p", "dataset_id": "d", "table_id": name});
        let mut job = json!({
            "job_id": day, "creation_time": format!("2025-01-0{day}"), "statement_type": "CREATE_TABLE_AS_SELECT",
            "referenced_tables": [table(source)], "destination_table": table("t"),
        });
        job.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        job
    };
    let sandbox = Sandbox::new();
    let said = load(
        &sandbox,
        "bigquery",
        &[
            job(1, "a", json!({})),
            job(2, "b", json!({"ddl_operation_performed": "SKIP"})),
            job(3, "c", json!({"state": "RUNNING"})),
            job(4, "d", json!({"query": "create table if not exists p.d.t as select 1 from p.d.d"})),
        ],
    );
    assert!(said.contains("had not ended"), "{said}");
    assert_eq!(sandbox.names("upstream p.d.t --kind dataset"), "p.d.a p.d.d");
}

#[test]
fn atlas_types_are_columns_topics_paths_and_jobs() {
    let sandbox = Sandbox::new();
    for chain in [
        [("hive_column", "s.a.id@c"), ("hive_column_lineage", "q:key"), ("hive_column", "s.t.key@c")],
        [("kafka_topic", "clicks@c"), ("spark_application", "app"), ("hdfs_path", "hdfs://nn/out@c")],
    ] {
        let [a, b, c] =
            chain.map(|(kind, name)| json!({"typeName": kind, "attributes": {"qualifiedName": name}}));
        let relations =
            json!([{"fromEntityId": "a", "toEntityId": "b"}, {"fromEntityId": "b", "toEntityId": "c"}]);
        load(
            &sandbox,
            "atlas",
            &[json!({"guidEntityMap": {"a": a, "b": b, "c": c}, "relations": relations})],
        );
    }
    assert_eq!(sandbox.names("downstream s.a --column id"), "s.t.key");
    assert_eq!(sandbox.names("downstream kafka://c/clicks --kind dataset"), "out");
}

#[test]
fn rows_above_a_header_get_a_note_and_a_title_gets_none() {
    for (above, is_noted) in [("x,y\n", true), ("Lineage,\n", false)] {
        let said = Sandbox::new().pipe("ingest - --as csv", &format!("{above}source,target\na,b\n")).err;
        assert_eq!(said.contains("above the header, on line 2"), is_noted, "{said}");
    }
}

#[test]
fn two_sessions_temporary_tables_of_one_name_are_told_apart_by_their_ids() {
    let copy = |day, (source, read): (&str, u32), (target, written): (&str, u32)| {
        let mut row = access(day, "CREATE_TABLE_AS_SELECT", source);
        row["DIRECT_OBJECTS_ACCESSED"][0]["objectId"] = read.into();
        row["OBJECTS_MODIFIED"] =
            json!([{"objectDomain": "Table", "objectName": target, "objectId": written}]);
        row
    };
    let rows = [
        copy(1, ("PII", 1), ("TMP", 10)),
        copy(2, ("B", 2), ("TMP", 11)),
        copy(3, ("TMP", 10), ("X", 3)),
        copy(4, ("TMP", 11), ("Y", 4)),
    ];
    let sandbox = Sandbox::new();
    load(&sandbox, "snowflake --namespace sf", &rows);
    assert_eq!(sandbox.names("taint PII --between 2025-01-01.."), "X");
    assert!(sandbox.names("trace X").contains("PII") && !sandbox.names("trace Y").contains("PII"));

    let mut append = copy(5, ("B", 2), ("TMP", 10));
    append["QUERY_TYPE"] = "INSERT".into();
    load(&sandbox, "snowflake --namespace sf", &[append, copy(6, ("TMP", 10), ("Z", 5))]);
    assert!(sandbox.names("taint PII --between 2025-01-01..").contains('Z'));
}
