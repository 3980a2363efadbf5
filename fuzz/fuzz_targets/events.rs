//! Any bytes, as a stream of events, load or are refused as bad input. An event reads back as it is written.
#![no_main]

use std::io::Cursor;

use lineagedb::formats::{Format, Ingest, Input, parse_event};
use lineagedb::{ErrorKind, Store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match parse_event(bytes) {
        Ok(event) => {
            let json = serde_json::to_string(&event).unwrap();
            let again = parse_event(&json).unwrap();
            assert_eq!(serde_json::to_string(&again).unwrap(), json);
            // A part that was left out is not written, and so gives no warning again.
            assert!(again == event || !event.warnings().is_empty(), "{json}");
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}"),
    }
    let store = Store::in_memory().unwrap();
    let input = Input::stream("fuzz", Cursor::new(bytes.to_vec()), Format::OpenLineage);
    if let Err(error) = Ingest::new(&store).skip_invalid(|_| ()).run([input]) {
        assert_eq!(error.cause().kind(), ErrorKind::InvalidInput, "{error}");
    }
    let snapshot = store.snapshot().unwrap();
    assert_eq!(snapshot.runs().run().unwrap().runs.len() as u64, snapshot.stats().unwrap().runs);
});
