//! `ingest --dbt`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const SHOP: [(&str, &str); 3] = [
    ("events.jsonl", include_str!("../../examples/shop/events.jsonl")),
    ("earlier.json", include_str!("../../examples/shop/earlier.json")),
    ("project/target/manifest.json", include_str!("../../examples/shop/manifest.json")),
];
const EVENTS: &str = "ingest events.jsonl";
const EARLIER: &str = "ingest --dbt earlier.json --namespace duckdb://shop";
const LATER: &str = "ingest --dbt project --namespace duckdb://shop";

fn shop(loads: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    SHOP.iter().for_each(|(name, text)| sandbox.write(name, text));
    loads.iter().for_each(|line| drop(sandbox.ok(line)));
    sandbox
}

#[test]
fn manifests_correct_events_in_any_order() {
    for loads in [[EVENTS, EARLIER, LATER], [LATER, EARLIER, EVENTS], [LATER, EVENTS, EARLIER]] {
        let sandbox = shop(&loads);
        assert_eq!(
            sandbox.names("downstream shop.raw.orders --kind dataset --at 2026-03-05"),
            "shop.main.old_report shop.main.revenue"
        );
        assert_eq!(
            sandbox.names("downstream shop.raw.orders --kind dataset"),
            "shop.main.stg_orders shop.main.revenue exposure.shop.board"
        );
        assert_eq!(sandbox.names("upstream build_old_report"), "");
    }
}

#[test]
fn nodes_keep_their_names_and_descriptions() {
    let sandbox = shop(&[LATER]);
    assert_eq!(
        sandbox.names("upstream model.shop.revenue"),
        "shop.main.rates shop.main.stg_orders shop.raw.orders_v2"
    );
    assert_eq!(sandbox.names("downstream model.shop.revenue"), "exposure.shop.board");
    assert_eq!(sandbox.json("show shop.raw.orders")["name"], "shop.raw.orders_v2");
    let shown = sandbox.json("show revenue");
    assert_eq!((&shown["type"], &shown["owners"]), (&json!("table"), &json!(["finance"])));
    assert_eq!(shown["schema"], json!([{"name": "total", "type": "numeric", "description": "In euros"}]));
    assert_eq!(sandbox.names("select tag:daily,tag:tier=1"), "shop.main.revenue");
    assert_eq!(sandbox.names("select owner:analytics"), "exposure.shop.board");
}

#[test]
fn source_names_the_project_and_at_its_time() {
    let sandbox = shop(&[EARLIER, &format!("{LATER} --source other --at 2026-04-01")]);
    assert_eq!(sandbox.names("upstream old_report"), "shop.raw.orders_v2");
    assert_eq!(sandbox.names("downstream rates --at 2026-03-31"), "");
    assert_eq!(sandbox.names("downstream rates --at 2026-04-01 --depth 1"), "shop.main.revenue");
}

#[test]
fn the_namespace_is_found_where_only_one_can_be_meant() {
    let sandbox = shop(&[]);
    let done = sandbox.run("ingest --dbt project");
    assert!(done.status == 2 && done.err.contains("give the --namespace"), "{done:?}");
    sandbox.ok(EVENTS);
    sandbox.ok("ingest --dbt project");
    assert_eq!(sandbox.json("stats")["namespaces"], json!(["dbt", "duckdb://shop"]));
    sandbox.ok("ingest --dbt project --namespace duckdb://copy --source copy");
    sandbox.ok("check --dbt project");
    assert!(sandbox.run("ingest --dbt project --source third").err.contains("duckdb://copy, duckdb://shop"));
}

#[test]
fn the_wrong_file_gets_its_remedy() {
    let sandbox = shop(&[]);
    sandbox.write("compact.json", serde_json::from_str::<Value>(SHOP[1].1).unwrap().to_string());
    for name in ["earlier.json", "compact.json"] {
        sandbox.fails(&format!("ingest {name}"), &[name, "load it with --dbt and --namespace"]);
    }
    for kind in ["catalog", "run-results", "sources"] {
        let version = format!("https://schemas.getdbt.com/dbt/{kind}/v1.json");
        sandbox.write(
            "other.json",
            json!({"metadata": {"dbt_schema_version": version}, "nodes": {}}).to_string(),
        );
        for line in ["ingest other.json", "ingest other.json --dbt --namespace db"] {
            sandbox.fails(line, &[&format!("dbt's {kind} file"), "load manifest.json"]);
        }
    }
    sandbox.fails("ingest events.jsonl --dbt --namespace db", &["leave out --dbt"]);
    sandbox.fails("ingest nowhere --dbt --namespace db", &["there is no manifest at nowhere"]);
    sandbox.write("cut.json", &SHOP[1].1[..300]);
    sandbox.fails("ingest cut.json --dbt --namespace db", &["not a whole dbt manifest"]);
}

#[test]
fn a_manifest_saved_on_windows_loads() {
    let text = format!("\u{feff}{}", SHOP[1].1.replace('\n', "\r\n"));
    for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        let sandbox = Sandbox::new();
        sandbox.write("earlier.json", bytes);
        sandbox.ok(EARLIER);
        assert_eq!(sandbox.names("upstream revenue"), "shop.raw.orders_v2");
    }
}

#[test]
fn a_manifest_of_another_environment_needs_a_source() {
    let sandbox = shop(&[EARLIER]);
    let before = sandbox.names("select * --kind dataset");
    sandbox.write("dev.json", SHOP[1].1.replace("main", "dbt_dev"));
    for time in ["2020-01-01", "2026-06-01"] {
        let load = format!("ingest --dbt dev.json --at {time}");
        sandbox.fails(&load, &["another environment", "shop.dbt_dev."]);
    }
    assert_eq!(sandbox.names("select * --kind dataset"), before);
    sandbox.ok("ingest --dbt dev.json --at 2026-06-01 --source shop");
    assert!(sandbox.names("select * --kind dataset").contains("shop.dbt_dev.revenue"));
}

#[test]
fn a_load_names_its_project_and_a_wrong_one_can_be_taken_back() {
    let (sandbox, question) = (shop(&[EVENTS, EARLIER]), "select * --kind dataset");
    let (before, commit) = (sandbox.names(question), sandbox.json("stats")["commit"].clone());
    let load = sandbox.json(&format!("{LATER} --source renamed"));
    assert_eq!(
        (&load["projects"], &load["notes"][0]["code"]),
        (&json!(["renamed"]), &json!("projects_overlap"))
    );
    sandbox.ok("ingest --dbt project --namespace typo");
    let wrong = sandbox.names(question);
    sandbox.ok("unload renamed --dry-run");
    assert_eq!(sandbox.names(question), wrong);
    sandbox.ok("unload renamed");
    sandbox.ok("unload shop --namespace typo");
    assert_eq!(sandbox.names(question), before);
    assert_eq!(sandbox.names(&format!("{question} --known-at {}", commit.as_u64().unwrap() + 2)), wrong);
    sandbox.fails("unload renamed", &["the projects are shop"]);
    sandbox.ok("verify");
}

#[test]
fn a_seed_has_readers_and_a_deleted_model_is_gone() {
    let sandbox = shop(&[EVENTS, EARLIER, LATER]);
    let mut run = event("build", 1, "", "");
    (run["eventTime"], run["inputs"]) = (json!("2026-03-11T00:00:00Z"), json!([]));
    run["outputs"] = json!([{"namespace": "duckdb://shop", "name": "shop.main.revenue"}]);
    sandbox.load(&[run]);
    for (line, key) in [
        ("runs shop.main.rates --readers", "runs"),
        ("taint shop.main.rates --between 2026-03-11", "readers"),
    ] {
        assert_eq!(sandbox.json(line)[key][0]["id"], "build-1");
    }
    assert_eq!(
        [sandbox.json("show old_report")["gone"].clone(), sandbox.json("show revenue")["gone"].clone()],
        [true, false]
    );
}
