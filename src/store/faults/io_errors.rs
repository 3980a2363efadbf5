//! Each call to the disk fails in turn, and the disk fills up at each.

use std::sync::LazyLock;

use super::crash::{Loss, image};
use super::disk::{Call, Disk, Fault};
use super::tally::{Tally, Verdict, during, require, sample};
use super::work::{Dump, INGEST, Progress, REFERENCE, Reference, STAGES, ingested};
use crate::{Error, ErrorKind, Result, Store};

/// A store gets its name only once it has been created, so the faults start from there.
static EMPTY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let disk = Disk::default();
    disk.open().unwrap();
    disk.file()
});

fn says_to_reopen(error: &Error, action: &'static str) -> Verdict<()> {
    let clear = error.kind() == ErrorKind::Io && error.to_string().contains("open the store again");
    require(clear, &during(action)(error.clone()))
}

/// Does the work up to the first error, and gives the handle if there is one.
fn attempt(disk: &Disk, acked: &mut Progress) -> (Option<Store>, Result<()>) {
    match disk.open() {
        Ok(store) => {
            let result = acked.work(&store, STAGES, |_, _| ());
            (Some(store), result)
        }
        Err(error) => (None, Err(error)),
    }
}

/// By its `turn`, a case also loses power afterwards, or finishes the work, which is the slow part.
fn work_with(fault: Fault, turn: usize) -> Verdict {
    let disk = Disk::holding(EMPTY.clone());
    let mut acked = Progress::default();
    disk.state().fault = Some(fault);
    let (store, result) = attempt(&disk, &mut acked);
    let mut outcome = "no error shown";
    if let Err(error) = result {
        says_to_reopen(&error, "the first error")?;
        let cause = if matches!(fault, Fault::Once(_)) { "the disk failed" } else { "the disk is full" };
        require(error.to_string().contains(cause), &during("the cause is not named")(error))?;
        disk.state().fault = None;
        outcome = store.map_or(Ok("opening failed"), |store| go_on(store, &mut acked))?;
    } else {
        drop(store);
        disk.state().fault = None;
        if disk.state().failed.is_none() {
            // Commits hold the time, so their sizes and the number of calls vary a little.
            outcome = "not reached";
        }
    }
    let loss = if turn % 2 == 1 { Loss::Everything } else { Loss::Nothing };
    let file = image(&EMPTY, &disk.state().log, loss);
    let check = if turn.is_multiple_of(5) { Reference::check_and_finish } else { Reference::check_file };
    check(&REFERENCE, &Disk::holding(file), acked).map(|_| outcome)
}

/// Uses a handle that has met an error, now that the disk is mended.
fn go_on(store: Store, acked: &mut Progress) -> Verdict {
    match Dump::of(&store) {
        Ok(dump) => _ = REFERENCE.check(&dump, *acked)?,
        Err(error) => says_to_reopen(&error, "ask the same handle")?,
    }
    match acked.work(&store, STAGES, |_, _| ()) {
        Ok(()) => REFERENCE.check_finished(&store).map(|()| "the handle recovered"),
        Err(error) => says_to_reopen(&error, "write to the same handle").map(|()| "told to reopen"),
    }
}

fn sweep(fault: fn(usize) -> Fault, kinds: &[Call], title: &str) {
    let disk = Disk::holding(EMPTY.clone());
    let mut tally = Tally::default();
    attempt(&disk, &mut Progress::default()).1.unwrap();
    let calls = disk.state().calls.clone();
    for &kind in kinds {
        for at in sample((0..calls.len()).filter(|&at| calls[at] == kind), 5) {
            tally.case(format!("{kind:?} {at}"), || work_with(fault(at), at));
        }
    }
    tally.finish(title);
}

#[test]
fn an_error_at_any_call_is_reported_and_loses_nothing() {
    sweep(Fault::Once, &[Call::Len, Call::Read, Call::Write, Call::SetLen, Call::Sync], "I/O errors in work");
}

#[test]
fn a_full_disk_is_reported_and_loses_nothing() {
    sweep(Fault::FullFrom, &[Call::Write, Call::SetLen, Call::Sync], "full disk");
}

#[test]
fn an_error_in_recovery_or_a_query_is_not_taken_for_damage() {
    let (killed, _store) = ingested();
    let acked = Progress { stage: INGEST, commits: INGEST as u64 };
    let mut tally = Tally::default();
    let read = |disk: &Disk| {
        let dump = Dump::of(&disk.open()?)?;
        disk.verify().map(|()| dump)
    };
    let disk = Disk::holding(killed.file());
    read(&disk).unwrap();
    let calls = disk.state().calls.clone();
    for (at, call) in sample(calls.into_iter().enumerate(), 30) {
        tally.case(format!("{call:?} {at}"), || {
            let disk = Disk::holding(killed.file());
            disk.state().fault = Some(Fault::Once(at));
            let outcome = match read(&disk) {
                Ok(dump) => REFERENCE.check(&dump, acked).map(|_| "no error shown")?,
                Err(error) => says_to_reopen(&error, "the first error").map(|()| "told to reopen")?,
            };
            disk.state().fault = None;
            REFERENCE.check_file(&disk, acked).map(|_| outcome)
        });
    }
    tally.finish("I/O errors in recovery, queries and verify");
}
