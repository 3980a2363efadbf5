//! Several processes on one file, some of them stalled or killed.
#![cfg(unix)]

use std::io::Write;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use lineagedb::{Options, Store};
use serde_json::Value;

use crate::sandbox::{Sandbox, event};

const COMPACT: &str = "compact --before 2025-01-20";

/// A process that does not outlive its test.
struct Running(Child);

impl Running {
    fn start(sandbox: &Sandbox, line: &str) -> Self {
        Self(sandbox.command(line).spawn().unwrap())
    }

    fn send(&mut self, events: &[Value]) {
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        self.0.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }

    #[track_caller]
    fn finish(mut self) {
        assert!(self.0.wait().unwrap().success());
    }

    fn stall(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -STOP {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    fn kill(self) {}
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A chain of jobs from `t0` onwards, each run on each of the `days`.
fn chain(jobs: u32, days: impl IntoIterator<Item = u32>) -> Vec<Value> {
    let run = |job, day| event(&format!("j{job}"), day, &format!("t{job}"), &format!("t{}", job + 1));
    days.into_iter().flat_map(|day| (0..jobs).map(move |job| run(job, day))).collect()
}

#[track_caller]
fn runs(sandbox: &Sandbox) -> u64 {
    sandbox.json("stats")["runs"].as_u64().unwrap()
}

#[track_caller]
fn wait_for_runs(sandbox: &Sandbox, count: u64) {
    let began = Instant::now();
    while runs(sandbox) < count {
        assert!(began.elapsed() < Duration::from_secs(120), "{count} runs never arrived");
        thread::sleep(Duration::from_millis(50));
    }
}

/// What is downstream of `t0`, as a handle in this process sees it.
fn reach(store: &Store) -> usize {
    let snapshot = store.snapshot().unwrap();
    let view = snapshot.at(lineagedb::Time::now());
    view.downstream(snapshot.find("t0").unwrap()).run().unwrap().sorted().unwrap().len()
}

fn reader(sandbox: &Sandbox) -> Store {
    Store::open_with(sandbox.path("lineage.db"), &Options::new().read_only(true)).unwrap()
}

/// Runs `action` while a reader keeps asking, and checks that its answer never changes.
fn beside_a_reader(sandbox: &Sandbox, action: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let (store, stopped) = (reader(sandbox), AtomicBool::new(false));
    let expected = reach(&store);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !stopped.load(Ordering::Relaxed) {
                assert_eq!(reach(&store), expected);
                thread::sleep(Duration::from_millis(10));
            }
        });
        let _stop = Stop(&stopped);
        action();
    });
    assert_eq!(reach(&store), expected);
}

#[test]
fn commits_are_seen_across_processes() {
    let sandbox = Sandbox::with(&[event("a", 1, "t0", "t1")]);
    let (store, mut writer) = (reader(&sandbox), Running::start(&sandbox, "ingest -"));
    let (before, reached) = (store.snapshot().unwrap(), reach(&store));

    writer.send(&[event("b", 2, "t1", "t2")]);
    wait_for_runs(&sandbox, 2);
    assert_eq!(sandbox.names("downstream t0 --kind dataset"), "t1 t2");
    assert!(reach(&store) > reached, "the cache is stale");

    // The job changes its input, which must end an edge that the reader has cached.
    writer.send(&[event("b", 3, "other", "t2")]);
    wait_for_runs(&sandbox, 3);
    assert_eq!(sandbox.names("downstream t0 --kind dataset"), "t1");
    assert_eq!(reach(&store), reached);
    assert!(before.find("t2").is_err());
    writer.finish();
}

#[test]
fn compaction_works_beside_a_writer() {
    let sandbox = Sandbox::with(&chain(10, 1..=21));
    let mut writer = Running::start(&sandbox, "ingest -");
    beside_a_reader(&sandbox, || {
        writer.send(&chain(10, 22..=24));
        let compaction = Running::start(&sandbox, COMPACT);
        writer.send(&chain(10, 25..=27));
        compaction.finish();
        writer.send(&chain(10, 28..=29));
        writer.finish();
    });
    assert_eq!(runs(&sandbox), 100);
    sandbox.ok("verify");
}

#[test]
fn a_killed_load_keeps_what_it_committed() {
    let sandbox = Sandbox::with(&chain(20, [1]));
    let expected = sandbox.names("downstream t0");
    let load_and_kill = |day: u32, pause| {
        let mut writer = Running::start(&sandbox, "ingest -");
        writer.send(&chain(20, [day]));
        wait_for_runs(&sandbox, u64::from(day) * 20);
        writer.send(&chain(20, [day + 1]));
        // At the end of its input it commits, so the kill lands in or near a commit.
        drop(writer.0.stdin.take());
        thread::sleep(Duration::from_millis(pause));
        writer.kill();
        assert_eq!(sandbox.names("downstream t0"), expected);
        assert!(runs(&sandbox) >= u64::from(day) * 20);
        sandbox.ok("verify");
    };
    // With no other process attached, the query is the one that recovers the file.
    load_and_kill(2, 0);
    beside_a_reader(&sandbox, || {
        [(3, 1), (4, 5), (5, 15)].into_iter().for_each(|(day, pause)| load_and_kill(day, pause))
    });
    sandbox.load(&chain(20, 1..=6));
    assert_eq!(runs(&sandbox), 120);
}

#[test]
fn a_killed_compaction_changes_no_answer_and_can_be_run_again() {
    const KILLS: u32 = 8;
    let original = Sandbox::with(&chain(20, 1..=25));
    let (bytes, expected) =
        (std::fs::read(original.path("lineage.db")).unwrap(), original.names("downstream t0"));
    let began = Instant::now();
    original.ok(COMPACT);
    // Only to spread the kills over folding and shrinking.
    let step = began.elapsed() / KILLS;
    for kill in 0..KILLS {
        let sandbox = Sandbox::new();
        sandbox.write("lineage.db", &bytes);
        let compact_and_kill = || {
            let compaction = Running::start(&sandbox, COMPACT);
            thread::sleep(step * kill + step / 2);
            compaction.kill();
            assert_eq!(sandbox.names("downstream t0"), expected);
            sandbox.ok("verify");
        };
        if kill % 2 == 0 {
            beside_a_reader(&sandbox, compact_and_kill)
        } else {
            compact_and_kill()
        }
        sandbox.ok(COMPACT);
        assert_eq!(sandbox.ok("runs j0"), original.ok("runs j0"));
    }
}

#[test]
fn a_killed_upgrade_loses_nothing() {
    const KILLS: u32 = 12;
    const WRITE: &str = "link lone other --namespace new";
    let questions = ["select * --during 2026-03-01..2026-05-01 --edges --known-at 11", "runs --limit 1000"];
    let answers = |sandbox: &Sandbox| questions.map(|it| sandbox.ok(&format!("{it} --format csv")));
    let whole = Sandbox::in_format(1);
    let (expected, began) = (answers(&whole), Instant::now());
    whole.ok(WRITE);
    // Only to spread the kills over the upgrade.
    let step = began.elapsed() / KILLS;
    for kill in 1..=KILLS {
        let sandbox = Sandbox::in_format(1);
        let upgrade = Running::start(&sandbox, WRITE);
        thread::sleep(step * kill);
        upgrade.kill();
        assert_eq!(answers(&sandbox), expected);
        sandbox.ok("verify");
        sandbox.ok(WRITE);
        assert_eq!((answers(&sandbox), sandbox.names("downstream lone")), (expected.clone(), "other".into()));
        sandbox.ok("verify");
    }
}

#[test]
fn a_busy_store_says_so_and_still_answers() {
    let sandbox = Sandbox::with(&chain(2, [1]));
    let store = Store::open(sandbox.path("lineage.db")).unwrap();
    let batch = store.write().unwrap();
    sandbox.fails("link t0 t2 --busy-timeout 1", &["has held the store", "try again later"]);
    sandbox.fails(&format!("{COMPACT} --busy-timeout 0"), &["has held the store"]);
    assert_eq!(sandbox.names("downstream t0 --kind dataset"), "t1 t2");
    sandbox.ok("verify");

    let patient = Running::start(&sandbox, "link t0 t2 --busy-timeout 120");
    thread::sleep(Duration::from_millis(100));
    drop(batch);
    patient.finish();
}

#[test]
fn a_stalled_writer_hangs_nobody() {
    let sandbox = Sandbox::with(&chain(20, 1..=25));
    let compaction = Running::start(&sandbox, COMPACT);
    thread::sleep(Duration::from_millis(20));
    compaction.stall();
    // Which locks it holds depends on where it stopped.
    for line in ["stats", "link t0 t2"] {
        let done = sandbox.run(&format!("{line} --busy-timeout 0"));
        assert!(done.status == 0 || done.err.contains("has held the store"), "{line}: {done:?}");
    }
    compaction.kill();
    sandbox.ok("link t0 t3");
    sandbox.ok("verify");
}

#[test]
fn a_backup_of_a_live_store_is_one_whole_commit() {
    let sandbox = Sandbox::with(&chain(10, [1]));
    let mut writer = Running::start(&sandbox, "ingest -");
    writer.send(&chain(10, [2]));
    wait_for_runs(&sandbox, 20);
    writer.send(&chain(10, [3]));
    let backup = Running::start(&sandbox, "backup copy.db");
    writer.send(&chain(10, [4]));
    writer.finish();
    backup.finish();

    sandbox.ok("verify --db copy.db");
    let (copy, stats) = (sandbox.ok("log --format csv --db copy.db"), sandbox.json("stats --db copy.db"));
    let log = sandbox.ok("log --format csv");
    assert!(copy.lines().all(|commit| log.contains(commit)), "{copy}\n{log}");
    assert!(stats["runs"].as_u64().unwrap() >= 20);
    assert_eq!(sandbox.names("downstream t0 --db copy.db"), sandbox.names("downstream t0"));
    sandbox.fails("backup copy.db", &["exists already"]);
    sandbox.ok("link t0 t2 --db copy.db");
}

#[test]
fn a_file_that_is_not_a_whole_store_is_refused_and_left_alone() {
    let sandbox = Sandbox::with(&chain(10, [1]));
    let store = std::fs::read(sandbox.path("lineage.db")).unwrap();
    for (bytes, cause) in
        [(&b"some notes\n".repeat(500)[..], "not a lineagedb store"), (&store[..5000], "damaged")]
    {
        sandbox.write("bad.db", bytes);
        for line in ["stats", "verify", "ingest -", "backup copy.db"] {
            sandbox.fails(&format!("{line} --db bad.db"), &["bad.db", cause]);
        }
        assert!(std::fs::read(sandbox.path("bad.db")).unwrap() == bytes && !sandbox.path("copy.db").exists());
    }
}

#[test]
fn verify_refuses_a_file_that_has_lost_only_free_space() {
    let sandbox = Sandbox::with(&chain(10, [1]));
    let store = std::fs::read(sandbox.path("lineage.db")).unwrap();
    for lost in [1, 4096] {
        sandbox.write("cut.db", &store[..store.len() - lost]);
        sandbox.fails("verify --db cut.db", &["damaged"]);
    }
}

#[test]
fn a_store_appears_whole_to_those_who_race_or_kill_its_creator() {
    for round in 0..20 {
        let sandbox = Sandbox::new();
        sandbox.write("edges.csv", "source,target\na,b\n");
        let [killed, rival] = [(); 2].map(|()| Running::start(&sandbox, "ingest edges.csv"));
        thread::sleep(Duration::from_micros(700 * round));
        killed.kill();
        let early = sandbox.run("stats");
        assert!(early.status == 0 || early.err.contains("no store"), "{early:?}");
        rival.finish();
        assert_eq!(sandbox.names("downstream a"), "b");
        sandbox.ok("verify");
    }
}

#[cfg(unix)]
#[test]
fn a_backup_is_as_private_as_its_store() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::with(&chain(1, [1]));
    std::fs::set_permissions(sandbox.path("lineage.db"), std::fs::Permissions::from_mode(0o640)).unwrap();
    sandbox.ok("backup copy.db");
    assert_eq!(sandbox.path("copy.db").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

/// A wrong pointer can lead to a page that is intact and out of date, which only redb's own checksums show.
#[test]
fn neither_a_writer_nor_a_backup_hides_a_damaged_page() {
    let sandbox = Sandbox::with(&chain(10, [1]));
    sandbox.load(&chain(10, [2]));
    let store = std::fs::read(sandbox.path("lineage.db")).unwrap();
    let mut found = 0;
    for after_name in memchr::memmem::find_iter(&store, b"lineagedb").map(|at| at + 9) {
        // The table's definition follows its name: a kind, a length, a flag, and then its root.
        for (offset, bit) in (1..12).step_by(9).flat_map(|offset| (0..6).map(move |bit| (offset, bit))) {
            let mut bytes = store.clone();
            bytes[after_name + offset] ^= 1 << bit;
            sandbox.write("bad.db", bytes);
            if sandbox.run("verify --db bad.db").status != 0 {
                found += 1;
                for line in ["backup copy.db", "link t1 t0", "verify"] {
                    sandbox.fails(&format!("{line} --db bad.db"), &["damaged"]);
                }
            }
        }
    }
    assert!(found >= 12);
}

#[test]
fn a_query_is_answered_while_the_file_is_being_shrunk() {
    let sandbox = Sandbox::with(&chain(300, 1..=28));
    let copy = sandbox.path(".lineagedb-shrink-lineage.db");
    let shrinking = (0..20).find_map(|_| {
        let mut compact = Running::start(&sandbox, "compact --before 2025-01-02");
        while !copy.exists() && compact.0.try_wait().unwrap().is_none() {
            thread::yield_now();
        }
        copy.exists().then(|| compact.stall())?;
        copy.exists().then_some(compact)
    });
    assert_eq!(sandbox.names("downstream t299 --busy-timeout 0"), "j299 t300");
    shrinking.unwrap().kill();
    sandbox.load(&chain(1, [29]));
    assert_eq!(sandbox.json("compact --before 2025-01-02")["shrunk"], true);
    assert!(!copy.exists() && runs(&sandbox) == 300 * 27 + 1);
    sandbox.ok("verify");
}
