//! Files with a flipped bit, files cut short, and files that are not ours.

use fastrand::Rng;
use redb::{ReadableTable, TableDefinition};
use twox_hash::XxHash3_64;

use super::disk::{Disk, PAGE};
use super::tally::{Tally, Verdict, during, excuse, require, sample};
use super::work::{Dump, INGEST, Progress, REFERENCE, ingested};
use crate::{Error, ErrorKind, Options, Store};

/// redb's header and its two commit slots.
const HEADER: usize = 320;

/// The byte and the bit that say which slot is the current one.
const SLOT_BIT: (usize, u8) = (9, 0);

/// The file of a store that was closed, and of one whose writer was killed after its last commit.
fn files() -> [(&'static str, Vec<u8>); 2] {
    let (disk, store) = ingested();
    let killed = disk.file();
    drop(store);
    [("closed", disk.file()), ("killed", killed)]
}

fn names_damage(error: Error, action: &'static str) -> Verdict<()> {
    require(matches!(error.kind(), ErrorKind::Damaged | ErrorKind::WrongFormat), &during(action)(error))
}

fn verify_as_file(file: &[u8]) -> crate::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    std::fs::write(&path, file).unwrap();
    Store::verify(path).map(drop)
}

/// Asks, and then writes, which meets other pages.
fn judge(file: &[u8]) -> Verdict {
    let store = match Disk::holding(file.to_vec()).open() {
        Ok(store) => store,
        Err(error) => return names_damage(error, "open").map(|()| "refused on opening"),
    };
    let dump = Dump::of(&store);
    let asked = match dump {
        Err(error) => names_damage(error, "ask").map(|()| "refused on asking")?,
        Ok(dump) => {
            require(dump.commit == INGEST as u64 && REFERENCE.is_whole(&dump), "the answers are wrong")
                .map(|()| "right answers")?
        }
    };
    if verify_as_file(file).is_err() {
        // redb trusts its list of freed pages, and may panic again while it unwinds.
        excuse("found by verify, and a writer aborts");
    }
    match (Progress { stage: INGEST - 1, commits: 0 }).work(&store, INGEST, |_, _| ()) {
        Ok(()) => Ok(asked),
        Err(error) => names_damage(error, "write").map(|()| asked),
    }
}

fn flip(tally: &mut Tally, name: &str, file: &[u8], at: usize, bit: u8) {
    tally.case(format!("{name}, page {} byte {} bit {bit}", at / PAGE, at % PAGE), || {
        let mut file = file.to_vec();
        file[at] ^= 1 << bit;
        judge(&file)
    });
}

#[test]
fn a_flipped_bit_in_the_header_gives_no_wrong_answer() {
    let mut tally = Tally::default();
    let mut rng = Rng::with_seed(1);
    for (name, file) in files() {
        // Every bit of the flags and sizes, which have no checksum, and one in each other byte.
        let bits = (9..32).flat_map(|at| (0..8).map(move |bit| (at, bit)));
        let bits = bits.filter(|&bit| (name, bit) != ("killed", SLOT_BIT));
        for (at, bit) in sample(bits.chain((0..9).chain(32..HEADER).map(|at| (at, rng.u8(..8)))), 30) {
            flip(&mut tally, name, &file, at, bit);
        }
    }
    tally.finish("flipped bits in the header");
}

/// Such a file is just what a crash before the last step of that commit leaves, so nothing can tell them apart.
#[test]
fn after_a_kill_the_bit_that_picks_the_slot_brings_back_the_commit_before() {
    let [_, (_, mut file)] = files();
    file[SLOT_BIT.0] ^= 1 << SLOT_BIT.1;
    let dump = Dump::of(&Disk::holding(file).open().unwrap()).unwrap();
    assert!(dump.commit == INGEST as u64 - 1 && REFERENCE.is_whole(&dump));
}

#[test]
fn a_flipped_bit_in_a_page_gives_no_wrong_answer() {
    Tally::apart("a_flipped_bit_in_a_page_gives_no_wrong_answer", "flipped bits in pages", flip_pages);
}

fn flip_pages(tally: &mut Tally) {
    let mut rng = Rng::with_seed(2);
    for (name, file) in files() {
        let disk = Disk::holding(file.clone());
        disk.verify().unwrap();
        let mut places = Vec::new();
        for &page in disk.state().pages_read.iter().filter(|&&page| page > 0) {
            // A page starts with its counts and offsets, and ends in unused zeros.
            let used = file[page * PAGE..][..PAGE].iter().rposition(|&byte| byte != 0).unwrap_or(0);
            places
                .extend((0..=used).filter(|at| *at < 48 || at % 29 == page % 29).map(|at| page * PAGE + at));
        }
        for at in sample(places, 60) {
            flip(tally, name, &file, at, rng.u8(..8));
        }
    }
}

/// A page whose old version comes back is whole in itself, like one to which a damaged pointer leads.
#[test]
fn a_page_that_is_out_of_date_gives_no_wrong_answer() {
    let [(_, file), _] = files();
    let disk = Disk::holding(file.clone());
    disk.verify().unwrap();
    let live = disk.state().pages_read.clone();
    let folder = tempfile::tempdir().unwrap();
    let page = |at: usize| &file[at * PAGE..][..PAGE];
    let path = folder.path().join("lineage.db");
    let mut tally = Tally::default();
    // The first byte of a page says whether it is a leaf or a branch.
    let stale = Vec::from_iter((1..file.len() / PAGE).filter(|at| !live.contains(at) && page(*at)[0] > 0));
    let pairs = live.iter().flat_map(|&at| stale.iter().map(move |&old| (at, old)));
    for (at, old) in sample(pairs.filter(|&(at, old)| at > 0 && page(at)[0] == page(old)[0]), 30) {
        tally.case(format!("page {old} as {at}"), || {
            std::fs::write(&path, [&file[..at * PAGE], page(old), &file[(at + 1) * PAGE..]].concat())
                .unwrap();
            match Store::open_with(&path, &Options::new().read_only(true)).and_then(|store| Dump::of(&store))
            {
                Ok(dump) => require(
                    dump.commit == INGEST as u64 && REFERENCE.is_whole(&dump),
                    "the answers are wrong",
                )
                .map(|()| "right answers"),
                Err(error) => names_damage(error, "ask").map(|()| "refused"),
            }
        });
    }
    tally.finish("pages that are out of date");
}

#[test]
fn a_file_cut_short_gives_no_wrong_answer() {
    let mut tally = Tally::default();
    for (name, file) in files() {
        let within = (1..HEADER).step_by(7).chain((HEADER..file.len()).step_by(9973));
        for len in sample((PAGE..file.len()).step_by(PAGE).chain(within).chain([file.len() - 1]), 30) {
            tally.case(format!("{name}, {len} of {} bytes", file.len()), || judge(&file[..len]));
        }
    }
    tally.finish("files cut short");
}

/// Opening must refuse the file. Gives the message.
fn refusal(disk: &Disk) -> String {
    let error = disk.open().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongFormat, "{error}");
    assert_eq!(verify_as_file(&disk.file()).unwrap_err().kind(), ErrorKind::WrongFormat);
    error.to_string()
}

fn edit(disk: &Disk, table: &str, change: impl FnOnce(&mut redb::Table<'_, &[u8], &[u8]>)) {
    let database = redb::Builder::new().create_with_backend(disk.clone()).unwrap();
    let txn = database.begin_write().unwrap();
    change(&mut txn.open_table(TableDefinition::new(table)).unwrap());
    txn.commit().unwrap();
}

#[test]
fn a_foreign_file_is_refused_and_left_alone() {
    let mut rng = Rng::with_seed(3);
    let sqlite = [&b"SQLite format 3\0"[..], &[0; 2 * PAGE - 16]].concat();
    for file in
        [b"x".to_vec(), b"source,target\na,b\n".to_vec(), sqlite, (0..9000).map(|_| rng.u8(..)).collect()]
    {
        let disk = Disk::holding(file.clone());
        assert!(refusal(&disk).contains("not a lineagedb store"));
        assert!(disk.file() == file);
    }
}

#[test]
fn the_database_of_another_program_is_refused() {
    let disk = Disk::default();
    edit(&disk, "theirs", |table| _ = table.insert(&b"key"[..], &b"value"[..]).unwrap());
    assert!(refusal(&disk).contains("not a lineagedb store"));
}

#[test]
fn a_newer_format_is_refused() {
    let (disk, _) = ingested();
    edit(&disk, "lineagedb", |table| {
        let key = &[0][..];
        let mut head = table.get(key).unwrap().unwrap().value().to_vec();
        head.truncate(head.len() - 8);
        head[..4].copy_from_slice(&99u32.to_be_bytes());
        head.extend(XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(key), &head).to_be_bytes());
        table.insert(key, &head[..]).unwrap();
    });
    let message = refusal(&disk);
    assert!(message.contains("format 99") && message.contains("upgrade"), "{message}");
}
