//! Faults of the journal, and of the store while it folds. Two handles take turns, as two processes would.

use super::crash::{Loss, image, losses};
use super::disk::{Call, Disk, Fault};
use super::tally::{Tally, Verdict, during, require, sample};
use super::work::day;
use crate::storage::{Engine, Journal};
use crate::store::safety;
use crate::{Dataset, ErrorKind, Event, EventType, Job, Options, Result, Store};

/// The store's file, and the journal's.
type Disks = [Disk; 2];

const EVENTS: usize = 6;

fn open([store, journal]: &Disks) -> Result<Store> {
    let mut engine = Engine::on(store.clone(), &Options::new())?;
    engine.journal = Journal::on(journal.clone());
    Ok(Store::new(engine))
}

/// Each takes several sectors.
fn event(number: usize) -> Event {
    let run = Event::run(Job::new("etl", "job"), number.to_string(), EventType::Complete, day(number as i64));
    run.output(Dataset::new("db", "x".repeat(1200 + 100 * (number % 3))))
}

fn start() -> Vec<u8> {
    let disks = Disks::default();
    open(&disks).unwrap();
    disks[0].file()
}

fn runs(store: &Store) -> Result<Vec<String>> {
    Ok(store.snapshot()?.runs().run()?.runs.into_iter().map(|run| run.id).collect())
}

/// Records each event through one handle and asks the other, which sometimes folds. Tells `on_step` how many are
/// acknowledged, before and after each step.
fn work(disks: &Disks, mut on_step: impl FnMut(usize)) -> Result<()> {
    let stores = [open(disks)?, open(disks)?];
    for number in 0..EVENTS {
        let [own, other] = [number % 2, 1 - number % 2].map(|at| &stores[at]);
        on_step(number);
        own.record([event(number)])?;
        on_step(number + 1);
        assert_eq!(runs(other)?.len(), number + 1, "a stale read");
        if [1, 4].contains(&number) {
            other.fold()?;
        }
    }
    on_step(EVENTS);
    drop(stores);
    on_step(EVENTS);
    Ok(())
}

/// All that was acknowledged must be there, and the journal must take more.
fn check(disks: &Disks, acked: usize) -> Verdict {
    let store = open(disks).map_err(during("reopen"))?;
    store.record([event(99)]).map_err(during("record again"))?;
    let found = runs(&store).map_err(during("ask"))?;
    store.fold().map_err(during("fold"))?;
    require(runs(&store).map_err(during("ask again"))? == found, "the fold has changed the answer")?;
    store.snapshot().and_then(safety::verify).map_err(during("verify"))?;
    let has = |number: usize| found.contains(&number.to_string());
    require((0..acked).chain([99]).all(has), "an acknowledged event is lost")?;
    require(found.len() <= acked + 2 && disks[1].file().is_empty(), "there is more than was sent")?;
    Ok(if has(acked) { "with the event under way" } else { "with those acknowledged" })
}

#[test]
fn a_power_cut_loses_no_acknowledged_event() {
    let start = start();
    let mut steps = Vec::new();
    let mut tally = Tally::default();
    let disks = [Disk::holding(start.clone()), Disk::default()];
    work(&disks, |acked| steps.push((disks.each_ref().map(|it| it.state().log.len()), acked))).unwrap();
    // Within a step, the store is written first and the journal second.
    let mut cuts = Vec::new();
    for pair in steps.windows(2) {
        let (([store, journal], acked), ([store_end, journal_end], _)) = (pair[0], pair[1]);
        cuts.extend((store..store_end).map(|cut| (cut, journal, acked)));
        cuts.extend((journal..journal_end).map(|cut| (store_end, cut, acked)));
    }
    cuts.extend(steps.iter().map(|&([store, journal], acked)| (store, journal, acked)));
    let logs = disks.each_ref().map(|it| it.state().log.clone());
    let cases = cuts.iter().flat_map(|&(store, journal, acked)| {
        let logs = [&logs[0][..store], &logs[1][..journal]];
        let pairs = losses(logs[0], 1)
            .into_iter()
            .flat_map(move |a| losses(logs[1], 12).into_iter().map(move |b| (a, b)));
        pairs.map(move |loss| (logs, loss, acked))
    });
    for (logs, loss, acked) in sample(cases, 60) {
        let disks = [image(&start, logs[0], loss.0), image(&[], logs[1], loss.1)].map(Disk::holding);
        tally.case(format!("steps {:?}, {loss:?}", logs.map(<[_]>::len)), || check(&disks, acked));
    }
    tally.finish(&format!("power loss at {} steps with a journal", cuts.len()));
}

#[test]
fn an_error_or_a_full_disk_loses_no_acknowledged_event() {
    let start = start();
    let mut tally = Tally::default();
    let fresh = || [Disk::holding(start.clone()), Disk::default()];
    let disks = fresh();
    work(&disks, |_| ()).unwrap();
    for (which, disk) in disks.iter().enumerate() {
        let calls = disk.state().calls.clone().into_iter().enumerate();
        let faults = calls.flat_map(|(at, call)| {
            [Fault::Once(at)]
                .into_iter()
                .chain((!matches!(call, Call::Len | Call::Read)).then_some(Fault::FullFrom(at)))
        });
        for (turn, fault) in sample(faults, 20).into_iter().enumerate() {
            tally.case(format!("file {which}, {fault:?}"), || {
                let disks = fresh();
                let mut acked = 0;
                disks[which].state().fault = Some(fault);
                if let Err(error) = work(&disks, |count| acked = count) {
                    require(error.kind() == ErrorKind::Io, &during("the first error")(error))?;
                }
                let loss = if turn % 2 == 0 { Loss::Nothing } else { Loss::Everything };
                let left = [(&start[..], &disks[0]), (&[], &disks[1])];
                check(&left.map(|(start, disk)| Disk::holding(image(start, &disk.state().log, loss))), acked)
            });
        }
    }
    tally.finish("I/O errors and full disks with a journal");
}

#[test]
fn a_flipped_bit_is_an_error_and_the_journal_is_kept() {
    let disks = [Disk::holding(start()), Disk::default()];
    let mut tally = Tally::default();
    let store = disks[0].file();
    let recorder = open(&disks).unwrap();
    // A batch keeps the journal from being folded.
    let _batch = recorder.write().unwrap();
    (0..2).for_each(|number| _ = recorder.record([event(number)]).unwrap());
    let lines = disks[1].file();
    let used = lines.iter().position(|&byte| byte == 0).unwrap();
    let bits = (0..used + 20)
        .filter(|&at| lines[at] != b'x' || at % 50 == 0)
        .flat_map(|at| (0..8).map(move |bit| (at, bit)));
    for (at, bit) in sample(bits, 40) {
        let mut lines = lines.clone();
        lines[at] ^= 1 << bit;
        tally.case(format!("byte {at} bit {bit}"), || {
            let disks = [store.clone(), lines.clone()].map(Disk::holding);
            match open(&disks).and_then(|store| runs(&store)) {
                Err(error) => {
                    require(error.kind() == ErrorKind::Damaged && disks[1].file() == lines, "it is not kept")
                        .map(|()| "refused")
                }
                Ok(runs) if at >= used => {
                    require(runs.len() == 2, "an event is lost").map(|()| "past the end")
                }
                // Just what a torn write leaves.
                Ok(runs) => {
                    require(lines[at] == 0 && runs.len() == 1, "it is not noticed").map(|()| "taken as torn")
                }
            }
        });
    }
    tally.finish("flipped bits in the journal");
}
