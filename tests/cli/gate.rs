//! Column lineage from dbt's compiled code, `check --dbt` on it, and dbt's selectors.
#![cfg(feature = "sql")]

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const MODELS: [(&str, &str); 4] = [
    ("stg", "select id, status, net + tax as amount, note from raw.orders"),
    ("paid", "with all_of_it as (select * from @stg) select amount from all_of_it where status = 'paid'"),
    ("notes", "select id, note from @stg"),
    ("kpi", "select sum(amount) as total from @paid"),
];

/// The project in a schema, with some models changed. One with no text is deleted.
pub fn manifest(schema: &str, day: u32, changes: &[(&str, &str)]) -> Value {
    let source = json!({
        "resource_type": "source", "name": "orders", "schema": "raw", "identifier": "orders", "fqn": ["shop", "raw", "orders"],
    });
    let mut manifest = json!({
        "metadata": {"project_name": "shop", "adapter_type": "postgres", "generated_at": format!("2025-01-{day:02}T00:00:00Z")},
        "nodes": {},
        "sources": {"source.shop.raw.orders": source},
    });
    for (name, usual) in MODELS {
        let text = changes.iter().find(|it| it.0 == name).map_or(usual, |it| it.1);
        let parents = text.split([' ', ')']).filter_map(|word| match word {
            "raw.orders" => Some("source.shop.raw.orders".into()),
            _ => Some(format!("model.shop.{}", word.strip_prefix('@')?)),
        });
        let folder = if name == "stg" { "staging" } else { "marts" };
        let node = json!({
            "resource_type": "model", "name": name, "schema": schema, "fqn": ["shop", folder, name],
            "original_file_path": format!("models/{folder}/{name}.sql"), "tags": [format!("team_{folder}")],
            "config": {"materialized": if name == "kpi" { "table" } else { "view" }}, "meta": {"owner": folder},
            "checksum": {"checksum": text}, "compiled_code": text.replace('@', &format!("{schema}.")),
            "depends_on": {"nodes": Vec::from_iter(parents)},
        });
        if !text.is_empty() {
            manifest["nodes"][format!("model.shop.{name}")] = node;
        }
    }
    manifest
}

fn uncompiled(mut manifest: Value) -> Value {
    manifest["nodes"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|node| node["compiled_code"] = Value::Null);
    manifest
}

pub fn load(sandbox: &Sandbox, manifest: &Value) -> Value {
    sandbox.write("manifest.json", manifest.to_string());
    sandbox.json("ingest --dbt manifest.json --namespace db")
}

pub fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    load(&sandbox, &manifest("prod", 1, &[]));
    sandbox.write("rules.toml", "[[breaking]]\nname = 'Nothing in use goes'");
    sandbox
}

pub fn check(sandbox: &Sandbox, proposed: &Value) -> Value {
    sandbox.write("proposed.json", proposed.to_string());
    let done = sandbox.run("check rules.toml --dbt proposed.json --namespace db --format json");
    serde_json::from_str(&done.out).unwrap_or_else(|_| panic!("{}", done.err))
}

fn each(list: &Value, key: &str) -> String {
    Vec::from_iter(list.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap())).join(" | ")
}

#[test]
fn a_manifest_with_no_code_keeps_the_columns_of_unchanged_models_in_any_order() {
    let changed = [("notes", "select id from @stg")];
    let manifests = [
        manifest("prod", 1, &[]),
        uncompiled(manifest("prod", 3, &changed)),
        uncompiled(manifest("prod", 5, &[])),
    ];
    for order in [[0, 1, 2], [2, 1, 0], [2, 0, 1]] {
        let sandbox = Sandbox::new();
        order.iter().for_each(|&at| _ = load(&sandbox, &manifests[at]));
        assert_eq!(
            sandbox.names("downstream orders#status"),
            "prod.stg.status prod.paid.amount prod.kpi.total"
        );
        assert_eq!(sandbox.names("downstream stg#note --at 2025-01-02"), "prod.notes.note");
        assert_eq!(each(&sandbox.json("downstream stg#note")["unknown"], "name"), "prod.notes");
        assert_eq!(sandbox.json("show paid#amount")["lineage"][0]["origin"], "dbt");
        sandbox.ok("unload shop");
        assert_eq!(sandbox.json("stats")["edge_versions"], 0);
        sandbox.ok("verify");
    }
}

#[test]
fn a_star_takes_its_columns_from_the_catalog_or_from_its_children() {
    let (sandbox, star) = (Sandbox::new(), manifest("prod", 1, &[("stg", "select * from raw.orders")]));
    assert_eq!(load(&sandbox, &star)["notes"][0]["code"], "sql_unknown");
    assert_eq!(sandbox.names("upstream notes#note"), "prod.stg.note raw.orders.note");
    assert!(each(&sandbox.json("downstream orders#other")["unknown"], "name").contains("prod.stg"));

    let sandbox = Sandbox::new();
    let columns = ["id", "status", "amount", "note", "other"]
        .map(|name| (name.to_owned(), json!({"name": name, "type": "text"})));
    let columns = serde_json::Map::from_iter(columns);
    sandbox.write(
        "catalog.json",
        json!({"nodes": {}, "sources": {"source.shop.raw.orders": {"columns": columns}}}).to_string(),
    );
    assert_eq!(load(&sandbox, &star)["notes"], json!([]));
    let answer = sandbox.json("downstream orders#other");
    assert_eq!((each(&answer["nodes"], "name"), &answer["unknown"]), ("prod.stg".into(), &json!([])));
    sandbox.write("catalog.json", "{");
    sandbox.fails("ingest --dbt . --namespace db", &["catalog.json is not a whole dbt catalog"]);
}

#[test]
fn the_impact_of_changed_sql_is_narrowed_to_its_columns() {
    let sandbox = shop();
    let affected = |proposed| each(&check(&sandbox, &proposed)["affected"], "name");
    let all = "prod.kpi | prod.notes | prod.paid | prod.stg";
    assert_eq!(affected(manifest("pr_1", 2, &[])), "");
    let other_sum = [("stg", "select id, status, net - tax as amount, note from raw.orders")];
    assert_eq!(affected(manifest("pr_1", 2, &other_sum)), "prod.kpi | prod.paid | prod.stg");
    assert_eq!(affected(uncompiled(manifest("pr_1", 2, &other_sum))), all);
    let filtered = format!("{} where id > 0", MODELS[0].1);
    assert_eq!(affected(manifest("pr_1", 2, &[("stg", &filtered)])), all);
    let added = MODELS[0].1.replace("note", "note, 1 as one");
    assert_eq!(affected(manifest("pr_1", 2, &[("stg", &added)])), "prod.stg");
}

#[test]
fn removing_what_is_in_use_breaks_the_rule() {
    let sandbox = shop();
    let broken = |proposed| messages(&check(&sandbox, &proposed));
    let without_status = ("stg", "select id, net + tax as amount, note from raw.orders");
    assert_eq!(
        broken(manifest("pr_1", 2, &[without_status])),
        "prod.stg#status is removed, and prod.paid uses it in its SQL; tell marts"
    );
    assert_eq!(broken(manifest("pr_1", 2, &[without_status, ("paid", "select amount from @stg")])), "");
    assert!(broken(uncompiled(manifest("pr_1", 2, &[without_status]))).contains("may lose any column"));
    assert_eq!(broken(manifest("pr_1", 2, &[("kpi", "")])), "");
    for query in ["select columns('stat.*') from @stg", "select 1 from @stg where columns('stat.*') is null"]
    {
        let mut proposed = manifest("pr_1", 2, &[without_status, ("paid", query)]);
        proposed["metadata"]["adapter_type"] = "duckdb".into();
        assert!(broken(proposed).contains("prod.paid will fail: no column matches 'stat.*'"));
    }
    let mut renamed = manifest("pr_1", 2, &[without_status]);
    renamed["nodes"]["model.shop.stg"]["alias"] = "stg".into();
    let renamed =
        serde_json::from_str(&renamed.to_string().replace("model.shop.stg", "model.shop.base")).unwrap();
    assert!(broken(renamed).starts_with("prod.stg#status is removed"));

    let with_sql = |job, query| {
        let mut event = event(job, 1, "prod.notes", job);
        event["job"]["facets"] = json!({"sql": {"query": query}});
        event
    };
    sandbox.load(&[event("export", 1, "prod.kpi", "file"), event("blind", 1, "prod.notes", "copy")]);
    sandbox.load(&[
        with_sql("ids", "select id from prod.notes"),
        with_sql("named", "select id from (select id, note from prod.notes) x"),
        with_sql("joined", "select n.id from prod.notes n natural join other"),
        with_sql("whole", "select to_json(n) from prod.notes n"),
        with_sql("matched", "select columns('no.*') from prod.notes"),
    ]);
    assert_eq!(
        broken(manifest("pr_1", 2, &[("kpi", "")])),
        "prod.kpi is removed, and export reads it; last seen at 2025-01-01T00:00:00Z; it has no owner"
    );
    let without_note = manifest("pr_1", 2, &[("notes", "select id from @stg")]);
    let found = broken(without_note.clone());
    assert!(found.contains("blind may use it") && !found.contains("ids"), "{found}");
    for job in ["named", "joined", "whole", "matched"] {
        assert!(found.contains(&format!("{job} uses it")), "{found}");
    }
    sandbox.write("rules.toml", "[[breaking]]\nname = 'Only on evidence'\nallow_unknown = true");
    assert!(!broken(without_note).contains("blind"));
    assert!(sandbox.run("check rules.toml").err.contains("judges a proposed change"));
}

#[test]
fn a_use_outside_the_compiled_select_counts_too() {
    let sandbox = shop();
    let without_note = manifest(
        "pr_1",
        2,
        &[
            ("stg", "select id, status, net + tax as amount from raw.orders"),
            ("notes", "select id from @stg"),
        ],
    );
    assert_eq!(check(&sandbox, &without_note)["violations"], json!([]));
    let test = json!({"resource_type": "test", "test_metadata": {"kwargs": {"column_name": "note"}}, "depends_on": {"nodes": ["model.shop.stg"]}});
    for (node, key, value) in [
        (
            "model.shop.notes",
            "raw_code",
            json!("select id from x {% if is_incremental() %} where note > 1 {% endif %}"),
        ),
        ("model.shop.kpi", "config", json!({"post-hook": [{"sql": "select note from prod.stg"}]})),
        ("model.shop.stg", "config", json!({"unique_key": ["id", "note"]})),
        ("test.shop.not_null", "", test),
    ] {
        let mut proposed = without_note.clone();
        let node = &mut proposed["nodes"][node];
        *(if key.is_empty() { node } else { &mut node[key] }) = value;
        assert!(
            each(&check(&sandbox, &proposed)["violations"], "message").contains("it has the name in a test"),
            "{key}"
        );
    }
}

#[test]
fn a_star_loses_only_the_columns_that_it_leaves_out() {
    let star = |day, text| manifest("prod", day, &[("stg", text)]);
    for has_catalog in [false, true] {
        let sandbox = shop();
        let columns = serde_json::Map::from_iter(
            ["id", "status", "amount", "note"].map(|name| (name.to_owned(), json!({"name": name}))),
        );
        if has_catalog {
            sandbox.write(
                "catalog.json",
                json!({"nodes": {"source.shop.raw.orders": {"columns": columns}}}).to_string(),
            );
        }
        load(&sandbox, &star(2, "select * from raw.orders"));
        let broken = |text| each(&check(&sandbox, &star(3, text))["violations"], "message");
        assert_eq!(broken("select * from raw.orders -- again"), "");
        assert!(
            broken("select * except (note) from raw.orders")
                .starts_with("prod.stg#note is removed, and prod.notes uses it")
        );
    }
}

#[test]
fn a_proposal_waits_for_no_writer() {
    let sandbox = shop();
    let store = lineagedb::Store::open(sandbox.path("lineage.db")).unwrap();
    let _open = store.write().unwrap();
    assert_eq!(check(&sandbox, &manifest("prod", 2, &[]))["violations"], json!([]));
}

#[test]
fn dbts_selectors_select_and_are_printed() {
    let sandbox = shop();
    for (expression, expected) in [
        ("source:raw+1", "shop.staging.stg source:shop.raw.orders"),
        ("source:shop.raw.ord*", "source:shop.raw.orders"),
        ("path:models/marts,config.materialized:view", "shop.marts.notes shop.marts.paid"),
        ("models/staging/stg.sql", "shop.staging.stg"),
        ("package:shop,resource_type:source", "source:shop.raw.orders"),
        ("tag:team_st*", "shop.staging.stg"),
        ("shop.marts --exclude +kpi", "shop.marts.notes"),
        ("config.meta.owner:staging,version:none", "shop.staging.stg"),
    ] {
        let printed = sandbox.ok(&format!("select {expression} --format dbt"));
        assert_eq!(Vec::from_iter(printed.lines()).join(" "), expected, "{expression}");
    }
    assert_eq!(sandbox.ok("downstream stg#note --format dbt"), "shop.marts.notes\n");
    sandbox.fails("select state:modified", &["not supported"]);
}

pub fn messages(answer: &Value) -> String {
    each(&answer["violations"], "message")
}

#[test]
fn a_proposal_needs_a_manifest_of_its_project_to_break() {
    let sandbox = Sandbox::new();
    sandbox.write("manifest.json", manifest("prod", 1, &[]).to_string());
    sandbox.write("rules.toml", "[[breaking]]\nname = 'Nothing in use goes'");
    sandbox.ok("ingest --dbt manifest.json --namespace db --source live");
    let line = "check rules.toml --dbt manifest.json --namespace db";
    sandbox.fails(line, &["no manifest of the project \"shop\"", "--source", "[live]"]);
    sandbox.ok(&format!("{line} --source live"));
}

#[test]
fn a_column_is_missed_behind_stars_that_no_catalog_explains() {
    let project = |day, stg| {
        let mut project = manifest("prod", day, &[("stg", stg), ("paid", "select * from @stg")]);
        project["nodes"]["model.shop.kpi"]["raw_code"] =
            "{% if is_incremental() %} where loaded > 1 {% endif %}".into();
        project
    };
    let sandbox = shop();
    load(&sandbox, &project(2, "select * from raw.orders"));
    let without = |day, stg| check(&sandbox, &project(day, stg));
    assert!(messages(&without(3, "select * except (amount) from raw.orders")).contains("prod.kpi uses it"));
    assert!(
        messages(&without(3, "select * except (loaded) from raw.orders")).contains("prod.kpi may use it")
    );
    assert_eq!(messages(&without(3, "select * except (other) from raw.orders")), "");
    let listed = without(3, "select id, note, amount from raw.orders");
    assert!(messages(&listed).contains("lists its columns in place of a star"), "{listed}");
}

#[test]
fn a_key_or_a_watermark_may_use_a_column_that_no_compiled_code_names() {
    let sandbox = shop();
    let without_note = ("stg", "select id, status, net + tax as amount from raw.orders");
    let mut keyed = manifest("prod", 2, &[without_note, ("notes", "select id from @stg")]);
    assert_eq!(messages(&check(&sandbox, &keyed)), "");
    keyed["nodes"]["model.shop.paid"]["config"]["post-hook"] = "insert into audit (note) values (1)".into();
    assert_eq!(messages(&check(&sandbox, &keyed)), "");
    keyed["nodes"]["model.shop.paid"]["config"]["updated_at"] = "note".into();
    assert!(
        messages(&check(&sandbox, &keyed)).starts_with("prod.stg#note is removed, and prod.paid may use it")
    );

    for (template, text) in [
        ("{% if is_incremental() %} {{ recent() }} {% endif %}", "where note > 1"),
        ("{{ recent() }}", "{% if is_incremental() %} where note > 1 {% endif %}"),
    ] {
        let mut called = manifest("prod", 2, &[without_note, ("notes", "select id from @stg")]);
        called["macros"] = json!({"macro.shop.recent": {"macro_sql": text}});
        let model = &mut called["nodes"]["model.shop.notes"];
        (model["package_name"], model["raw_code"]) = ("shop".into(), template.into());
        model["depends_on"]["macros"] =
            json!(if template.starts_with("{{") { &["macro.shop.recent"][..] } else { &[] });
        assert!(messages(&check(&sandbox, &called)).contains("prod.notes may use it"), "{template}");
    }

    let mut marked = manifest("prod", 2, &[("notes", "select note from @stg")]);
    marked["nodes"]["model.shop.notes"]["raw_code"] =
        "{% if is_incremental() %} where 1 > (select max(id) from {{ this }}) {% endif %}".into();
    assert!(
        messages(&check(&sandbox, &marked))
            .starts_with("prod.notes#id is removed, and prod.notes may use it")
    );
}

#[test]
fn a_read_without_ref_is_an_edge_until_the_code_drops_it() {
    let sandbox = Sandbox::new();
    load(&sandbox, &manifest("prod", 1, &[("notes", "select id from prod.kpi, prod.paid")]));
    load(&sandbox, &manifest("prod", 2, &[("notes", "select total from prod.kpi")]));
    let parents = |day| sandbox.names(&format!("upstream notes --depth 1 --at 2025-01-0{day}T12:00"));
    assert_eq!([parents(1), parents(2)], ["prod.kpi prod.paid", "prod.kpi"]);
    assert!(sandbox.ok("taint kpi --between 2025-01-03").contains("prod.notes"));
}

#[test]
fn a_table_model_that_selects_from_itself_keeps_its_rows() {
    let hook = "insert into audit select * from {{ this }}";
    for (template, compiled, expected) in [
        (hook, "select 'prod.kpi' from prod.kpi_old", "replaced"),
        ("-- from this table", "select 1", "replaced"),
        ("{% if is_incremental() %} select * from {{ this }} {% endif %}", "select 1", "replaced"),
        ("select 1 union select * FROM {{this}}", "select 1", "old_rows"),
        ("{{ old_rows() }}", "select * from prod.kpi", "old_rows"),
    ] {
        let mut project = manifest("prod", 1, &[("kpi", compiled)]);
        project["nodes"]["model.shop.kpi"]["relation_name"] = "prod.kpi".into();
        project["nodes"]["model.shop.kpi"]["raw_code"] = template.into();
        project["nodes"]["model.shop.kpi"]["config"]["post-hook"] = json!([{"sql": hook}]);
        let sandbox =
            Sandbox::with(&[event("build", 2, "src", "prod.kpi"), event("build", 4, "src", "prod.kpi")]);
        load(&sandbox, &project);
        let answer = sandbox.json("taint src --between 2025-01-02");
        let own = answer["nodes"].as_array().unwrap().iter().find(|it| it["name"] == "prod.kpi");
        let code =
            own.and_then(|it| it["evidence"]["code"].as_str()).or(answer["cleaned_by"][0]["code"].as_str());
        assert_eq!(code, Some(expected));
    }
}

#[test]
fn a_model_whose_columns_are_all_known_has_no_others() {
    shop().fails("downstream stg#quantity", &["has no column", "amount"]);
}

#[test]
fn the_end_of_a_name_means_the_table_and_not_the_job_that_builds_it() {
    let sandbox = Sandbox::with(&[event("shop.stg", 1, "raw", "prod.stg")]);
    assert_eq!(sandbox.names("upstream stg --kind dataset"), "raw");
    assert_eq!(sandbox.names("downstream job:stg"), "prod.stg");
    sandbox.load(&[event("audit.stg", 1, "prod.stg", "y")]);
    sandbox.fails("upstream stg", &["audit.stg"]);
}

#[test]
fn a_script_sees_all_of_a_models_columns_though_a_run_documents_only_some() {
    let (sandbox, mut run) = (shop(), event("build", 2, "raw.orders", "prod.stg"));
    run["outputs"][0]["facets"] = json!({"schema": {"fields": [{"name": "id"}]}});
    sandbox.load(&[run]);
    sandbox.write("copy.sql", "create table prod.copy as select * from prod.stg");
    sandbox.ok("ingest --sql copy.sql --namespace db");
    assert!(sandbox.ok("downstream prod.stg#amount").contains("prod.copy#amount"));
}

#[test]
fn dbts_own_logged_build_is_no_outside_user() {
    let build = "create table prod.notes as select id, note from prod.stg";
    let changes =
        [("stg", "select id, status, net + tax as amount from raw.orders"), ("notes", "select id from @stg")];
    for (comment, verdict) in [(r#"/* {"app": "dbt"} */"#, "passed"), ("/* by hand */", "failed")] {
        let sandbox = shop();
        sandbox.write(
            "log.jsonl",
            json!({"time": "2025-01-02", "text": format!("{comment} {build}")}).to_string(),
        );
        sandbox.ok("ingest log.jsonl --as queries --namespace db");
        assert_eq!(check(&sandbox, &manifest("prod", 3, &changes))["verdict"], verdict, "{comment}");
    }
}

#[test]
fn nor_is_its_logged_test_but_another_projects_is() {
    let changes =
        [("stg", "select id, status, net + tax as amount from raw.orders"), ("notes", "select id from @stg")];
    for (project, verdict) in [("shop", "passed"), ("other", "failed")] {
        let sandbox = shop();
        let text =
            format!(r#"/* {{"app": "dbt", "node_id": "test.{project}.x"}} */ select note from prod.stg"#);
        sandbox.write("log.jsonl", json!({"time": "2025-01-02", "text": text}).to_string());
        sandbox.ok("ingest log.jsonl --as queries --namespace db");
        assert_eq!(check(&sandbox, &manifest("prod", 3, &changes))["verdict"], verdict, "{project}");
    }
}
