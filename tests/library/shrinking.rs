//! The file stays small beside a long reader, and shrinks while it is read.
#![cfg(unix)]

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use lineagedb::{Options, Result, Store};

use crate::fixture::{add, downstream};

#[test]
fn a_long_reader_does_not_grow_the_file_without_bound() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let (store, mut largest) = (Store::open(&path)?, 0);
    add(&store, &[("a", "b")])?;
    let reader = Store::open_with(&path, &Options::new().read_only(true))?;
    let (old, first) = (reader.snapshot()?, std::fs::File::open(&path).unwrap());
    for at in 0..600 {
        add(&store, &[("a", &format!("t{at}"))])?;
        largest = largest.max(path.metadata().unwrap().len());
    }
    let [pinned, now] = [first.metadata(), path.metadata()].map(|it| it.unwrap().len());
    assert!(largest.max(pinned) < 10 << 20 && now < 2 << 20, "{largest}, {pinned} and {now} bytes");
    assert_eq!(downstream(&old, "a")?, ["b"]);
    assert_eq!(downstream(&reader.snapshot()?, "a")?.len(), 601);
    Store::verify(&path).map(drop)
}

#[test]
fn handles_that_read_and_write_meanwhile_lose_nothing() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("lineage.db"), folder.path().join("link.db"));
    add(&Store::open(&path)?, &[("a", "b")])?;
    std::os::unix::fs::symlink(&path, &link).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    let (shrinker, idle, mut moves) = (Store::open(&link)?, Store::open(&path)?, 0);
    std::thread::scope(|scope| {
        let writers = ["x", "y"].map(|name| {
            let store = Store::open(&path).unwrap();
            scope.spawn(move || {
                for at in 0..40 {
                    let name = format!("{name}{at}");
                    add(&store, &[("a", &name)]).unwrap();
                    assert!(downstream(&store.snapshot().unwrap(), "a").unwrap().contains(&name));
                }
            })
        });
        while moves < 3 || !writers.iter().all(|it| it.is_finished()) {
            moves += usize::from(shrinker.shrink().unwrap());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    });
    add(&idle, &[("a", "z")])?;
    assert_eq!(downstream(&Store::open(&path)?.snapshot()?, "a")?.len(), 82);
    assert!(link.is_symlink() && path.metadata().unwrap().mode() & 0o777 == 0o640);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    Store::verify(&path).map(drop)
}

#[test]
fn a_file_with_two_names_is_packed_where_it_is() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, other) = (folder.path().join("lineage.db"), folder.path().join("other.db"));
    let store = Store::open(&path)?;
    add(&store, &[("a", "b")])?;
    std::fs::hard_link(&path, &other).unwrap();
    let snapshot = store.snapshot()?;
    assert!(!store.shrink()?);
    drop(snapshot);
    assert!(store.shrink()?);
    add(&store, &[("a", "c")])?;
    assert_eq!(downstream(&Store::open(&other)?.snapshot()?, "a")?, ["b", "c"]);
    Ok(())
}
