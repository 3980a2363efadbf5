//! The commit that upgrades a store of an earlier format, and tables that are not there.

use super::crash::{image, losses};
use super::disk::Disk;
use super::tally::{Tally, during, require};
use super::work::{Dump, day};
use crate::model::RetentionPolicy;
use crate::storage::Record;
use crate::storage::schema::{FORMAT, Hold, SettingRow};
use crate::store::safety;
use crate::{Edge, ErrorKind, Interval, Node, Result, Store};

const FORMAT_1: &[u8] = include_bytes!("../../../tests/formats/1.lineagedb");
const FORMAT_2: &[u8] = include_bytes!("../../../tests/formats/2.lineagedb");

fn write(store: &Store) -> Result<()> {
    let mut batch = store.write()?;
    let edge = Edge::new(Node::dataset("db", "old"), Node::dataset("db", "new"));
    batch.claim("sheet", &edge, Interval::since(day(1)))?;
    batch.commit().map(drop)
}

fn state(store: &Store) -> Result<(u32, RetentionPolicy, Dump)> {
    let snapshot = store.snapshot()?;
    Ok((store.engine.read()?.1.format, snapshot.retention_policy()?, Dump::of(store)?))
}

#[test]
fn a_power_cut_in_the_upgrade_of_format_1_leaves_one_format_whole() -> Result<()> {
    cut_upgrade(1, FORMAT_1)
}

#[test]
fn so_does_one_in_that_of_format_2() -> Result<()> {
    cut_upgrade(2, FORMAT_2)
}

fn cut_upgrade(format: u32, file: &[u8]) -> Result<()> {
    let disk = Disk::holding(file.to_vec());
    let store = disk.open()?;
    let before = state(&store)?;
    write(&store)?;
    let acked = disk.state().log.len();
    let after = state(&store)?;
    assert_eq!((before.0, after.0, after.1.namespaces.is_empty()), (format, FORMAT, false));
    drop(store);

    let log = disk.state().log.clone();
    let mut tally = Tally::default();
    for cut in 0..=log.len() {
        for loss in losses(&log[..cut], 1) {
            tally.case(format!("step {cut}, {loss:?}"), || {
                let disk = Disk::holding(image(file, &log[..cut], loss));
                let found = disk.open().and_then(|store| state(&store)).map_err(during("ask"))?;
                disk.verify().map_err(during("verify"))?;
                if found == after {
                    return Ok("upgraded");
                }
                require(found == before && cut < acked, "the store is of neither commit, or lost the last")?;
                let again = disk.open().and_then(|store| write(&store).and_then(|()| state(&store)));
                require(again.map_err(during("write again"))? == after, "a second try has other answers")?;
                Ok("as it was")
            });
        }
    }
    tally.finish(&format!("power loss at {} steps of the upgrade of format {format}", log.len()));
    Ok(())
}

#[test]
fn a_missing_table_is_damage_if_the_format_has_it() -> Result<()> {
    let without = |is_upgraded: bool, tag: u8, width: usize| {
        let store = Disk::holding(FORMAT_1.to_vec()).open()?;
        if is_upgraded {
            write(&store)?;
        }
        let writing = store.engine.write()?;
        writing.txn().replace(&[[vec![tag], vec![0; width]].concat()], [])?;
        writing.commit()?;
        store.snapshot()
    };
    let errors = [
        without(true, 30, SettingRow::WIDTH)?.retention_policy().unwrap_err(),
        safety::verify(without(true, 30, SettingRow::WIDTH)?).unwrap_err(),
        without(false, 29, Hold::WIDTH)?.holds().unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Damaged; 3]);
    Ok(())
}
