//! The work that faults interrupt, and what it comes to without them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::disk::{Call, Change, Disk};
use super::tally::{Verdict, during, require};
use crate::model::{Facet, Override};
use crate::store::safety;
use crate::{
    Batch, Dataset, Edge, Event, EventType, Interval, Job, Kind, Node, Result, Retention, Snapshot, Store,
    Time,
};

/// The stages before this one are batches. Two compactions and a shrink follow.
pub const INGEST: usize = 4;
pub const STAGES: usize = INGEST + 3;

pub fn day(day: i64) -> Time {
    Time::from_seconds(1_700_000_000 + day * 86_400)
}

fn table(name: &str) -> Node {
    Node::dataset("db", name)
}

fn run(batch: &mut Batch, job: &str, on: i64, input: &str, output: &str) -> Result<()> {
    // Text that does not compress, so that the store has several pages.
    let mut rng = fastrand::Rng::with_seed(on as u64);
    let text: String = (0..1500).map(|_| rng.alphanumeric()).collect();
    let facet = Facet::new("documentation", &format!(r#"{{"description":"{text}"}}"#))?;
    let event = |kind, time| Event::run(Job::new("etl", job), format!("{job}-{on}"), kind, time);
    batch.record(&event(EventType::Start, day(on)).input(Dataset::new("db", input)))?;
    batch.record(&event(EventType::Complete, day(on + 1)).output(Dataset::new("db", output).facet(facet)))
}

fn ingest(batch: &mut Batch, stage: usize) -> Result<()> {
    let edge = |from, to| Edge::new(table(from), table(to));
    match stage {
        0 => {
            run(batch, "load", 0, "raw", "orders")?;
            run(batch, "load", 10, "feed", "orders")?;
            run(batch, "sum", 12, "orders", "revenue")
        }
        1 => {
            batch.declare("views", day(2), [edge("orders", "report"), edge("raw", "report")])?;
            batch.declare("views", day(14), [edge("revenue", "report")])?;
            batch.claim("sheet", &edge("feed", "raw"), Interval::new(day(1), day(6))?)
        }
        2 => {
            let interval = Interval::since(day(3));
            batch.apply(&Override::Link { source: table("raw"), target: table("revenue"), interval }, "a")?;
            let (source, target) = (table("revenue"), table("report"));
            batch.apply(&Override::Unlink { source, target, interval }, "b").map(drop)
        }
        _ => {
            run(batch, "load", 4, "report", "orders")?;
            run(batch, "load", 30, "raw", "orders")?;
            batch.revoke(2)
        }
    }
}

/// How far the work has been acknowledged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The first stage that has not returned.
    pub stage: usize,
    pub commits: u64,
}

impl Progress {
    /// Does the stages from here up to `end`, and calls `on_ack` whenever a commit or a stage has returned.
    pub fn work(&mut self, store: &Store, end: usize, mut on_ack: impl FnMut(&Store, Self)) -> Result<()> {
        while self.stage < end {
            if self.stage < INGEST {
                let mut batch = store.write()?;
                ingest(&mut batch, self.stage)?;
                self.commits = batch.commit()?.id.0;
            } else if self.stage < STAGES - 1 {
                let policy = match self.stage {
                    INGEST => Retention::new().before(day(20)).forget_before(day(8)),
                    // Only a horizon after the commits forgets them too.
                    _ => Retention::new().forget_before(Time::now()),
                };
                let before = self.commits;
                store.compact_with(&policy, |done| {
                    self.commits = before + done.commits_made;
                    on_ack(store, *self);
                })?;
            } else {
                assert!(store.shrink()?);
            }
            self.stage += 1;
            on_ack(store, *self);
        }
        Ok(())
    }
}

/// What a store answers. Nothing in it depends on the clock.
#[derive(Debug, PartialEq, Eq)]
pub struct Dump {
    pub commit: u64,
    /// What repeating a batch leaves as it was.
    answers: Vec<String>,
    log: Vec<(u64, u64, u64)>,
}

impl Dump {
    pub fn of(store: &Store) -> Result<Self> {
        let snapshot = store.snapshot()?;
        let log = snapshot.log(100)?.iter().map(|it| (it.id.0, it.added, it.removed)).collect();
        Ok(Self { commit: snapshot.commit().id.0, answers: answers(&snapshot)?, log })
    }
}

fn answers(snapshot: &Snapshot) -> Result<Vec<String>> {
    let runs = snapshot.runs().limit(None).run()?;
    let overrides = snapshot.overrides()?.into_iter().map(|it| (it.action, it.note, it.revoked.is_some()));
    let mut lines = vec![format!("{:?}", (snapshot.stats()?, runs, Vec::from_iter(overrides)))];
    let times = [day(5), day(15), day(36_500)]
        .map(|time| (Some(time) >= snapshot.forgotten_before()).then_some(time));
    for id in [Kind::Dataset, Kind::Job].into_iter().flat_map(|kind| snapshot.graph.counts.ids(kind)) {
        let node = snapshot.node(id)?;
        lines.push(format!("{:?}", (&node, snapshot.id(&node)? == Some(id), snapshot.history(id)?)));
        for time in times.into_iter().flatten() {
            let (below, above) =
                (snapshot.at(time).downstream(id).run()?, snapshot.at(time).upstream(id).run()?);
            lines.push(format!("{:?}", (below.sorted()?, above.sorted()?, snapshot.describe(id, time)?)));
        }
    }
    Ok(lines)
}

/// The work done once with no fault, from creation to closing.
pub struct Reference {
    pub log: Vec<Change>,
    /// How long the log was at each acknowledgement.
    acks: Vec<(usize, Progress)>,
    dumps: BTreeMap<u64, Dump>,
}

pub static REFERENCE: LazyLock<Reference> = LazyLock::new(|| {
    let disk = Disk::default();
    let mut acks = Vec::new();
    let mut dumps = BTreeMap::new();
    let mut note = |store: &Store, progress: Progress| {
        acks.push((disk.state().log.len(), progress));
        let dump = Dump::of(store).unwrap();
        assert_eq!(dump.commit, progress.commits);
        dumps.insert(dump.commit, dump);
    };
    let store = disk.open().unwrap();
    note(&store, Progress::default());
    Progress::default().work(&store, STAGES, note).unwrap();
    drop(store);
    assert!(disk.state().calls.contains(&Call::SetLen) && dumps.len() > STAGES);
    Reference { log: std::mem::take(&mut disk.state().log), acks, dumps }
});

impl Reference {
    /// What had been acknowledged when the log was this long; nothing until the store was created.
    pub fn acknowledged(&self, cut: usize) -> Option<Progress> {
        self.acks.iter().rfind(|ack| ack.0 <= cut).map(|ack| ack.1)
    }

    pub fn is_whole(&self, dump: &Dump) -> bool {
        self.dumps.get(&dump.commit) == Some(dump)
    }

    /// The store must be at the last commit acknowledged or at the one that was under way.
    pub fn check(&self, dump: &Dump, acked: Progress) -> Verdict {
        require(dump.commit >= acked.commits, "an acknowledged commit is lost")?;
        require(dump.commit <= acked.commits + 1 && self.is_whole(dump), "the answers are of no commit")?;
        Ok(if dump.commit == acked.commits { "at the acknowledged commit" } else { "at the next commit" })
    }

    pub fn check_finished(&self, store: &Store) -> Verdict<()> {
        let dump = Dump::of(store).map_err(during("ask at the end"))?;
        let same = self.dumps.values().next_back().is_some_and(|last| last.answers == dump.answers);
        require(same, "the finished work has other answers")?;
        store.snapshot().and_then(safety::verify).map(drop).map_err(during("verify at the end"))
    }

    /// Opens what a fault left, and checks its answers and then all of it.
    pub fn check_file(&self, disk: &Disk, acked: Progress) -> Verdict {
        let dump = Dump::of(&disk.open().map_err(during("reopen"))?).map_err(during("ask"))?;
        let outcome = self.check(&dump, acked)?;
        disk.verify().map(|()| outcome).map_err(during("verify"))
    }

    /// As `check_file`, then does all that was not acknowledged.
    pub fn check_and_finish(&self, disk: &Disk, mut acked: Progress) -> Verdict {
        let outcome = self.check_file(disk, acked)?;
        let store = disk.open().map_err(during("reopen"))?;
        acked.work(&store, STAGES, |_, _| ()).map_err(during("finish"))?;
        self.check_finished(&store).map(|()| outcome)
    }
}

/// An open store that has taken every batch.
pub fn ingested() -> (Disk, Store) {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    Progress::default().work(&store, INGEST, |_, _| ()).unwrap();
    (disk, store)
}
