//! No file with a store's data is more open than the store.
#![cfg(target_os = "linux")]

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::retention::with_old_runs;
use crate::sandbox::Sandbox;

const ACL: &str = "system.posix_acl_access";

fn mode(path: impl AsRef<Path>) -> u32 {
    path.as_ref().metadata().unwrap().mode() & 0o777
}

/// Makes each kind of file that has the store's data, and gives their paths.
fn make_copies(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    sandbox.ok("backup backup.db");
    sandbox.ok("export export --format csv");
    assert_eq!(sandbox.json("compact --keep 150d --archive archive")["shrunk"], true);
    let store = lineagedb::Store::open(sandbox.path("lineage.db")).unwrap();
    // The journal is there only until it is folded.
    let _batch = store.write().unwrap();
    store.record([lineagedb::Event::job(lineagedb::Job::new("etl", "job"), lineagedb::Time::now())]).unwrap();
    std::fs::hard_link(sandbox.path("lineage.db-journal"), sandbox.path("journal")).unwrap();
    let mut paths = Vec::from(["lineage.db", "journal", "backup.db"].map(|it| sandbox.path(it)));
    for folder in ["export", "archive"] {
        let before = paths.len();
        paths.extend(sandbox.path(folder).read_dir().unwrap().map(|file| file.unwrap().path()));
        assert!(paths.len() > before, "{folder} is empty");
    }
    paths
}

#[test]
fn a_new_store_and_its_copies_are_private() {
    for path in make_copies(&with_old_runs()) {
        assert_eq!(mode(&path), 0o600, "{path:?}");
    }
}

#[test]
fn a_store_that_is_opened_up_opens_its_journal_and_its_copies() {
    let sandbox = with_old_runs();
    std::fs::set_permissions(sandbox.path("lineage.db"), PermissionsExt::from_mode(0o640)).unwrap();
    for path in make_copies(&sandbox) {
        assert_eq!(mode(&path), 0o640, "{path:?}");
    }
}

/// `user::rw-, user:4242:rw-, group::---, mask::rw-, other::---`, as Linux stores it.
fn acl() -> Vec<u8> {
    let mut bytes = 2u32.to_le_bytes().to_vec();
    for (tag, rights, id) in
        [(1u16, 6u16, u32::MAX), (2, 6, 4242), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)]
    {
        bytes.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    bytes
}

#[test]
fn shrinking_and_copying_keep_an_acl() {
    let sandbox = with_old_runs();
    xattr::set(sandbox.path("lineage.db"), ACL, &acl()).unwrap();
    for path in make_copies(&sandbox) {
        assert_eq!(xattr::get(&path, ACL).unwrap(), Some(acl()), "{path:?}");
    }
}

#[test]
fn a_copy_gets_no_acl_from_its_folder() {
    let sandbox = with_old_runs();
    std::fs::set_permissions(sandbox.path("lineage.db"), PermissionsExt::from_mode(0o640)).unwrap();
    xattr::set(sandbox.path(""), "system.posix_acl_default", &acl()).unwrap();
    for path in make_copies(&sandbox) {
        assert_eq!((xattr::get(&path, ACL).unwrap(), mode(&path)), (None, 0o640), "{path:?}");
    }
}

#[test]
fn the_copy_that_a_check_makes_never_has_a_name() {
    let sandbox = Sandbox::beside_examples();
    sandbox.ok("ingest --dbt examples/shop/earlier.json --namespace db");
    std::fs::create_dir(sandbox.path("temporary")).unwrap();
    let untouched = std::time::UNIX_EPOCH;
    std::fs::File::open(sandbox.path("temporary")).unwrap().set_modified(untouched).unwrap();
    let mut check = sandbox.command("check --dbt examples/shop/manifest.json --namespace db --format json");
    let answer = check.env("TMPDIR", sandbox.path("temporary")).output().unwrap();
    assert!(String::from_utf8_lossy(&answer.stdout).contains("\"gained\""), "{answer:?}");
    // A name that came and went would have changed the folder.
    assert_eq!(sandbox.path("temporary").metadata().unwrap().modified().unwrap(), untouched);
}
