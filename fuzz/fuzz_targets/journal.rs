//! Any lines of events, sent through a store's journal, come to what one batch of them does. What is no event is left at
//! the journal's end, and is passed over or refused as damage.
#![no_main]

use std::io::Write;

use lineagedb::formats::parse_event;
use lineagedb::{ErrorKind, Store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let [direct, journaled] = ["direct", "journaled"].map(|name| {
        // An upgrade takes most of the time, so only some inputs begin in format 1.
        if bytes.len().is_multiple_of(32) {
            std::fs::write(folder.path().join(name), include_bytes!("../../tests/formats/1.lineagedb"))
                .unwrap();
        }
        Store::open(folder.path().join(name)).unwrap()
    });
    let (mut events, mut litter) = (Vec::new(), &[][..]);
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match parse_event(line) {
            Ok(event) => events.push(event),
            Err(_) => litter = line,
        }
    }
    let mut batch = direct.write().unwrap();
    journaled.write().unwrap().commit().unwrap();
    for (at, event) in events.iter().enumerate() {
        batch.record(event).unwrap();
        journaled.record([event.clone()]).unwrap();
        (at % 3 == 0).then(|| journaled.fold().unwrap());
        (at % 3 == 1).then(|| journaled.snapshot().unwrap());
    }
    batch.commit().unwrap();
    let file =
        std::fs::File::options().append(true).create(true).open(folder.path().join("journaled-journal"));
    file.unwrap().write_all(litter).unwrap();
    if let Err(error) = journaled.fold() {
        return assert_eq!(error.kind(), ErrorKind::Damaged, "{error}");
    }
    let [direct, journaled] = [direct, journaled].map(|store| store.snapshot().unwrap().stats().unwrap());
    assert_eq!(direct, journaled);
    Store::verify(folder.path().join("journaled")).unwrap();
});
