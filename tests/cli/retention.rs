//! Compaction deletes only what it was told to.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

/// Three runs of one job in `jobs` and of one in `audit`, from 100 to 300 days ago.
pub fn with_old_runs() -> Sandbox {
    let run = |namespace: &str, days: u64| -> Value {
        let mut run = event(&format!("{namespace}_job"), 1, "a", namespace);
        let time = lineagedb::Time::now() - std::time::Duration::from_hours(24 * days);
        (run["eventTime"], run["run"]["runId"], run["job"]["namespace"]) =
            (json!(time), json!(time), json!(namespace));
        run
    };
    Sandbox::with(&Vec::from_iter(
        [100, 200, 300].into_iter().flat_map(|days| [run("jobs", days), run("audit", days)]),
    ))
}

pub fn runs(sandbox: &Sandbox, job: &str) -> usize {
    sandbox.json(&format!("runs {job}"))["runs"].as_array().unwrap().len()
}

#[test]
fn minutes_or_months_is_refused_wherever_a_time_deletes() {
    let sandbox = with_old_runs();
    for flag in [
        "--forget-before=6m ago",
        "--before=6 m ago",
        "--keep=6m",
        "--namespace=audit=6m ago",
        "--namespace=audit=1y6m",
    ] {
        let done = sandbox.command("compact").arg(flag).output().unwrap();
        let message = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.code() == Some(2) && message.contains("minutes or months"), "{flag}: {message}");
    }
    assert_eq!(sandbox.run("serve --keep 6m").status, 2);
    assert_eq!(sandbox.json("stats")["commit"], 1);
}

#[test]
fn the_policy_is_stored_until_it_is_cleared() {
    let sandbox = with_old_runs();
    assert_eq!(sandbox.run("compact").status, 2);
    sandbox.ok("compact --keep 250d --namespace audit=365d");
    let told = sandbox.run("compact --keep 30d").err;
    assert!(told.contains("keep 250d of runs, and this keeps 30d") && told.contains("audit=365d"), "{told}");
    assert_eq!([runs(&sandbox, "jobs_job"), runs(&sandbox, "audit_job")], [1, 3]);
    let policy = sandbox.json("retention");
    assert_eq!((&policy["keep"], &policy["namespaces"]), (&json!("30d"), &json!({"audit": "365d"})));

    sandbox.fails("retention --clear --namespace jobs", &["no rule of its own"]);
    sandbox.ok("retention --clear --namespace audit");
    sandbox.ok("compact");
    assert_eq!(runs(&sandbox, "audit_job"), 1);
    assert_eq!(sandbox.json("retention --clear")["keep"], Value::Null);
}

#[test]
fn an_archive_is_stored_until_it_is_turned_off() {
    let sandbox = with_old_runs();
    assert_eq!(sandbox.json("compact --keep 250d --archive old")["events_archived"], 2);
    let folder = sandbox.path("old").canonicalize().unwrap();
    assert_eq!(sandbox.json("retention")["archive"], json!(folder));

    std::fs::rename(&folder, sandbox.path("unmounted")).unwrap();
    sandbox.fails("compact --keep 150d", &["old, which is missing", "--no-archive"]);
    std::fs::rename(sandbox.path("unmounted"), &folder).unwrap();
    let mut elsewhere = sandbox.command("compact --keep 150d --db ../lineage.db");
    let done = elsewhere.current_dir(&folder).output().unwrap();
    assert!(String::from_utf8_lossy(&done.stdout).contains("Archived 2 events"), "{done:?}");
    assert_eq!(folder.read_dir().unwrap().count(), 2);

    assert_eq!(sandbox.json("retention --clear")["archive"], json!(folder));
    assert_eq!(sandbox.json("compact --keep 150d --no-archive")["archive"], Value::Null);
    assert_eq!(sandbox.json("retention")["archive"], Value::Null);
    sandbox.ok("verify");
}
