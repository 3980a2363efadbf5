//! Each rule passes and breaks, against the store and against a proposed manifest.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

/// The messages of the violations of one rule. The exit status must agree.
#[track_caller]
fn broken(sandbox: &Sandbox, kind: &str, rule: &str, flags: &str) -> Vec<String> {
    sandbox.write("rules.toml", format!("[[{kind}]]\nname = 'rule'\n{}", rule.replace("; ", "\n")));
    let done = sandbox.run(format!("check rules.toml --format json {flags}").trim());
    let verdict: Value = serde_json::from_str(&done.out).expect(&done.err);
    let violations = verdict["violations"].as_array().unwrap();
    assert_eq!(done.status, if violations.is_empty() { 0 } else { 3 });
    assert!(violations.iter().all(|it| it["paths"][0][0]["name"].is_string()));
    violations.iter().map(|it| it["message"].as_str().unwrap().into()).collect()
}

fn described(name: &str, facets: Value) -> Value {
    json!({"eventTime": "2025-01-01", "dataset": {"namespace": "db", "name": name, "facets": facets}})
}

fn tag(key: &str, field: Option<&str>) -> Value {
    json!({"tags": [{"key": key, "value": "true", "field": field}]})
}

/// `report` reads `trial` from the 5th until the 9th, and `base` before and after.
fn rewired() -> Sandbox {
    let owned = json!({"owners": [{"name": "finance"}]});
    Sandbox::with(&[
        event("build", 1, "base", "report"),
        event("build", 5, "trial", "report"),
        event("build", 9, "base", "report"),
        described("trial", json!({"tags": tag("experimental", None)})),
        described("base", json!({"ownership": owned})),
        described("report", json!({"tags": tag("critical", None), "ownership": owned})),
    ])
}

/// The `email` of `users` goes to `public`, perhaps masked. Its `id` goes to `counts`.
fn personal(masking: bool) -> Sandbox {
    let copy = |target, field| {
        let mut run = event(&format!("make_{target}"), 2, "users", target);
        let input = json!({"namespace": "db", "name": "users", "field": field, "transformations": [{"type": "DIRECT", "masking": masking}]});
        run["outputs"][0]["facets"] = json!({"columnLineage": {"fields": {"copy": {"inputFields": [input]}}}, "tags": tag("open", None)});
        run
    };
    let schema = json!({"fields": [{"name": "id"}, {"name": "email"}]});
    Sandbox::with(&[
        described("users", json!({"tags": tag("pii", Some("email")), "schema": schema})),
        copy("public", "email"),
        copy("counts", "id"),
    ])
}

#[test]
fn one_tag_must_not_reach_another_at_a_time_or_in_a_window() {
    let (sandbox, rule) = (rewired(), "tag = 'experimental'; reaches = 'critical'");
    for flags in ["", "--at 2025-01-04", "--during 2025-01-09..2025-02-01"] {
        assert!(broken(&sandbox, "forbid", rule, flags).is_empty());
    }
    for flags in ["--at 2025-01-06", "--during 2025-01-01..2025-02-01"] {
        assert_eq!(broken(&sandbox, "forbid", rule, flags), ["trial reaches report"]);
    }
    assert!(sandbox.run("check rules.toml --at 2025-01-06").out.contains("trial → build → report"));
}

#[test]
fn a_column_that_feeds_a_star_may_reach_any_column() {
    let mut copy = event("copy", 2, "users", "public");
    let input = json!({"namespace": "db", "name": "users", "field": "email"});
    copy["outputs"][0]["facets"] = json!({"columnLineage": {"fields": {"*": {"inputFields": [input]}}}, "tags": tag("open", Some("mail"))});
    let sandbox = Sandbox::with(&[described("users", json!({"tags": tag("pii", Some("email"))})), copy]);
    let found = broken(&sandbox, "forbid", "tag = 'pii'; reaches = 'open'", "");
    assert_eq!(found, ["users#email may, for lack of column lineage, reach public#*"]);
}

#[test]
fn a_tagged_column_is_followed_until_it_is_masked() {
    let (rule, leak) = ("tag = 'pii'; reaches = 'open'", ["users#email reaches public#copy"]);
    let lenient = format!("{rule}; unless_masked = true");
    assert_eq!(broken(&personal(false), "forbid", &lenient, ""), leak);
    let masked = personal(true);
    assert_eq!(broken(&masked, "forbid", rule, ""), leak);
    assert!(broken(&masked, "forbid", &lenient, "").is_empty());
    masked.load(&[event("opaque", 3, "users", "counts")]);
    assert_eq!(
        broken(&masked, "forbid", &lenient, ""),
        ["users may, for lack of column lineage, reach counts"]
    );
}

#[test]
fn a_tag_must_not_leave_its_namespaces() {
    let (sandbox, rule) = (rewired(), "tag = 'critical'; leaves = ['db']");
    assert!(broken(&sandbox, "forbid", rule, "").is_empty());
    sandbox.ok("link report partner --namespace s3 --always");
    assert_eq!(broken(&sandbox, "forbid", rule, ""), ["report reaches partner"]);
}

#[test]
fn what_feeds_a_critical_dataset_has_an_owner() {
    let (sandbox, rule) = (rewired(), "upstream_of = 'critical'");
    assert!(broken(&sandbox, "owners", rule, "").is_empty());
    assert_eq!(broken(&sandbox, "owners", rule, "--at 2025-01-06"), ["trial has no owner, and feeds report"]);
}

#[test]
fn each_share_has_a_limit() {
    let (tables, columns) = (rewired(), personal(false));
    tables.ok("link base report --always");
    columns
        .load(&[described("counts", json!({"schema": {"fields": [{"name": "copy"}, {"name": "other"}]}}))]);
    for (sandbox, key, [passes, breaks], share) in [
        (&tables, "min_percent_datasets", [66, 67], "1 of 3 (33.3%) datasets"),
        (&columns, "min_percent_columns", [75, 76], "1 of 4 (25.0%) columns"),
        (&tables, "max_percent_by_hand", [34, 33], "1 of 3 (33.3%) edges"),
        (&tables, "stale_after = '5d'; max_percent_stale", [67, 66], "2 of 3 (66.7%) edges"),
    ] {
        let check = |limit| broken(sandbox, "coverage", &format!("{key} = {limit}"), "--at 2025-01-20");
        assert!(check(passes).is_empty() && check(breaks)[0].starts_with(share), "{key}");
    }
    assert!(broken(&tables, "coverage", "max_percent_stale = 0", "--at 2025-01-20").is_empty());
    assert_eq!(tables.json("stats")["coverage"]["edges_by_hand"], json!({"count": 1, "of": 3}));
}

#[test]
fn a_rule_that_could_never_break_is_refused() {
    let sandbox = rewired();
    for (rules, cause) in [
        ("", "no rule"),
        ("[[forbid]]\nname = 'a'\ntag = 'critical'", "forbids nothing"),
        ("[[owners]]\nname = 'a'\nupstream_of = 'critcal'", "critcal"),
        ("[[owners]]\nname = 'a'\nupstream = 'critical'", "line 3"),
        ("[[coverage]]\nname = 'a'\nmin_percent_columns = 90", "nothing to measure"),
        ("[[coverage]]\nname = 'a'\nmin_percent_columns = 900", "0 to 100"),
    ] {
        sandbox.write("rules.toml", rules);
        sandbox.fails("check rules.toml", &[cause]);
    }
}

#[test]
fn a_proposed_manifest_is_tried_and_not_committed() {
    let manifest = |parent: &str| {
        let model = |name, tag, parents: &[String]| json!({"resource_type": "model", "name": name, "tags": [tag], "depends_on": {"nodes": parents}, "meta": {"owner": "@finance"}});
        let nodes = json!({
            "model.p.base": model("base", "plain", &[]),
            "model.p.trial": model("trial", "experimental", &[]),
            "model.p.report": model("report", "critical", &[format!("model.p.{parent}")]),
        });
        json!({"metadata": {"generated_at": "2025-01-01", "project_name": "p"}, "nodes": nodes}).to_string()
    };
    let (sandbox, rule) = (
        Sandbox::with(&[event("publish", 2, "report", "board")]),
        "tag = 'experimental'; reaches = 'critical'",
    );
    sandbox.write("main.json", manifest("base"));
    sandbox.write("proposed.json", manifest("trial"));
    sandbox.ok("ingest --dbt main.json --namespace db");
    let log = sandbox.ok("log");
    assert!(broken(&sandbox, "forbid", rule, "--dbt main.json --namespace db").is_empty());
    assert_eq!(
        broken(&sandbox, "forbid", rule, "--dbt proposed.json --namespace db"),
        ["trial reaches report"]
    );
    let comment = sandbox.run("check rules.toml --dbt proposed.json --namespace db --format markdown").out;
    for part in [
        "failed",
        "**Gained**\n\n- `trial → report`",
        "**Lost**\n\n- `base → report`",
        "of `@finance`**\n\n- `report`",
        "no owner**\n\n- `board`",
    ] {
        assert!(comment.contains(part), "{comment}");
    }
    sandbox.fails("check --dbt proposed.json --namespace bd", &["nothing in \"bd\""]);
    assert_eq!(sandbox.ok("log"), log);

    sandbox.ok("ingest --dbt proposed.json --namespace db --at 2025-02-01");
    assert!(
        broken(&sandbox, "forbid", rule, "--dbt proposed.json --namespace db").is_empty(),
        "it is not new"
    );
}

#[test]
fn following_columns_misses_no_unlisted_column_nested_field_or_job() {
    let mut run = event("copy", 2, "users", "out");
    let lineage = json!({"fields": {"Contact.email": {"inputFields": [{"namespace": "db", "name": "users", "field": "email"}]}}});
    run["outputs"][0]["facets"] = json!({"columnLineage": lineage, "tags": tag("open", Some("contact"))});
    run["job"]["facets"] = json!({"tags": tag("vendor", None)});
    let sandbox = Sandbox::with(&[
        run,
        described("users", json!({"tags": tag("pii", None), "schema": {"fields": [{"name": "id"}]}})),
    ]);
    let check = |tag| {
        broken(&sandbox, "forbid", &format!("tag = 'pii'; unless_masked = true; reaches = '{tag}'"), "")
    };
    assert_eq!(check("open"), ["users#email reaches out#Contact.email"]);
    assert_eq!(check("vendor"), ["users may, for lack of column lineage, reach copy"]);
}

#[test]
fn a_proposal_fails_a_broken_share_only_by_making_it_worse() {
    let sandbox = Sandbox::with(&[event("load", 1, "a", "b")]);
    for count in [1, 2] {
        let nodes = (0..count).map(|at| {
            (format!("model.p.m{at}"), json!({"resource_type": "model", "name": format!("m{at}")}))
        });
        sandbox
            .write(&format!("{count}.json"), json!({"nodes": serde_json::Map::from_iter(nodes)}).to_string());
    }
    sandbox.ok("ingest --dbt 1.json --namespace db --at 2025-01-01");
    let check = |file| {
        broken(&sandbox, "coverage", "min_percent_datasets = 100", &format!("--dbt {file} --namespace db"))
            .len()
    };
    assert_eq!(["1.json", "2.json"].map(check), [0, 1]);
}
