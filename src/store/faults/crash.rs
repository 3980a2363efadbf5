//! What a file may hold after the power is cut.

use fastrand::Rng;

use super::disk::{Change, PAGE, resize, write};

const SECTOR: usize = 512;

/// What becomes of the changes since the last sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// All arrive, as when only the process dies.
    Nothing,
    Everything,
    /// The last overtakes the others, which never arrive.
    AllButLast,
    /// They arrive in any order, and each is whole, torn or dropped, as this seed has it.
    Random(u64),
}

/// The file that began as `start`, if the power is cut just after `log`.
pub fn image(start: &[u8], log: &[Change], loss: Loss) -> Vec<u8> {
    let (synced, pending) = log.split_at(log.len() - unsynced(log));
    let mut file = start.to_vec();
    synced.iter().for_each(|change| change.apply(&mut file));
    match loss {
        Loss::Nothing => pending.iter().for_each(|change| change.apply(&mut file)),
        Loss::Everything => {}
        Loss::AllButLast => pending.last().into_iter().for_each(|change| change.apply(&mut file)),
        Loss::Random(seed) => {
            let mut rng = Rng::with_seed(seed);
            let mut pending = Vec::from_iter(pending);
            rng.shuffle(&mut pending);
            for change in pending {
                match rng.u8(..3) {
                    0 => change.apply(&mut file),
                    1 => tear(change, &mut file, &mut rng),
                    _ => {}
                }
            }
        }
    }
    file
}

/// The losses worth trying just after `log`. To lose everything is to be cut at the last sync.
pub fn losses(log: &[Change], random: u64) -> Vec<Loss> {
    let random = (0..random).map(|round| Loss::Random(round << 32 | log.len() as u64));
    match unsynced(log) {
        0 => vec![Loss::Everything],
        1 => random.chain([Loss::Nothing]).collect(),
        _ => random.chain([Loss::Nothing, Loss::AllButLast]).collect(),
    }
}

fn unsynced(log: &[Change]) -> usize {
    log.iter().rev().take_while(|change| !matches!(change, Change::Sync)).count()
}

fn tear(change: &Change, file: &mut Vec<u8>, rng: &mut Rng) {
    match change {
        Change::Write(at, data) if data.len() > SECTOR && rng.bool() => {
            for (index, sector) in data.chunks(SECTOR).enumerate().filter(|_| rng.bool()) {
                write(file, at + index * SECTOR, sector);
            }
        }
        Change::Write(at, data) => match rng.usize(..=data.len()) {
            cut if rng.bool() => write(file, *at, &data[..cut]),
            cut => write(file, at + cut, &data[cut..]),
        },
        Change::SetLen(len) => {
            let (least, most) = (file.len().min(*len), file.len().max(*len));
            resize(file, least + rng.usize(..=(most - least) / PAGE) * PAGE);
        }
        Change::Sync => {}
    }
}

#[test]
fn only_unsynced_changes_are_lost() {
    let log = [Change::Write(0, vec![1; 4]), Change::Sync, Change::Write(0, vec![2; 2]), Change::SetLen(5)];
    assert_eq!(image(&[], &log, Loss::Nothing), [2, 2, 1, 1, 0]);
    assert_eq!(image(&[], &log, Loss::Everything), [1, 1, 1, 1]);
    assert_eq!(image(&[], &log, Loss::AllButLast), [1, 1, 1, 1, 0]);
    assert!((0..100).any(|seed| image(&[], &log, Loss::Random(seed)) == [1, 2, 1, 1]));
}
