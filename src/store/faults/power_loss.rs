//! The power is cut after each write, change of length and sync.

use super::crash::{Loss, image, losses};
use super::disk::{Change, Disk};
use super::tally::{Tally, sample};
use super::work::{Progress, REFERENCE};

fn cut_at(cuts: impl Iterator<Item = usize>, random: u64, quick: usize, title: &str) {
    let log = &REFERENCE.log;
    let mut tally = Tally::default();
    let cuts = Vec::from_iter(cuts);
    let cases = cuts.iter().flat_map(|&cut| losses(&log[..cut], random).into_iter().map(move |it| (cut, it)));
    for (cut, loss) in sample(cases, quick) {
        let disk = Disk::holding(image(&[], &log[..cut], loss));
        let acked = REFERENCE.acknowledged(cut);
        let name = format!("step {cut}, {loss:?}");
        tally.case(name, || REFERENCE.check_and_finish(&disk, acked.unwrap_or_default()));
    }
    tally.finish(&format!("power loss at {} steps of {title}", cuts.len()));
}

/// A store gets its name only once it has been created.
fn created() -> impl Iterator<Item = usize> {
    (0..=REFERENCE.log.len()).filter(|&cut| REFERENCE.acknowledged(cut).is_some())
}

#[test]
fn no_acknowledged_commit_is_lost() {
    cut_at(created(), 1, 40, "ingest, compaction, shrink and closing");
}

#[test]
fn recovery_can_be_cut_too() {
    let log = &REFERENCE.log;
    let mut tally = Tally::default();
    let mut steps = 0;
    // Just before a sync, the most is in doubt.
    let cuts = created().filter(|&cut| matches!(log.get(cut), Some(Change::Sync))).step_by(3);
    for (index, first) in sample(cuts, 6).into_iter().enumerate() {
        let loss = if index % 2 == 0 { Loss::Nothing } else { Loss::Random(first as u64) };
        let start = image(&[], &log[..first], loss);
        let acked = REFERENCE.acknowledged(first).unwrap();
        let disk = Disk::holding(start.clone());
        let store = disk.open().unwrap();
        // Once a commit has been shown to a reader, it must stay.
        let shown = Progress { commits: store.snapshot().unwrap().commit().id.0, ..acked };
        let recovery = disk.state().log.clone();
        steps += recovery.len();
        let cases = (1..=recovery.len())
            .flat_map(|cut| losses(&recovery[..cut], 1).into_iter().map(move |it| (cut, it)));
        for (cut, again) in sample(cases, 5) {
            let disk = Disk::holding(image(&start, &recovery[..cut], again));
            let acked = if cut == recovery.len() { shown } else { acked };
            let name = format!("step {first}, {loss:?}, then step {cut}, {again:?}");
            tally.case(name, || REFERENCE.check_and_finish(&disk, acked));
        }
    }
    tally.finish(&format!("power loss at {steps} steps of recovery"));
}
