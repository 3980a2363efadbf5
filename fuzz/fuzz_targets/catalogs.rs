//! Any bytes, as the export of a catalog, load or are refused as bad input. The first byte chooses the format.
#![no_main]

use std::io::Cursor;

use lineagedb::formats::Format::{Amundsen, Atlas, BigQuery, DataHub, Databricks, Dataplex, Snowflake};
use lineagedb::formats::{Ingest, Input};
use lineagedb::{ErrorKind, Store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, export)) = bytes.split_first() else { return };
    let format =
        [DataHub, Snowflake, Databricks, BigQuery, Atlas, Dataplex, Amundsen][usize::from(choice % 7)];
    let store = Store::in_memory().unwrap();
    let ingest = Ingest::new(&store).namespace("db").skip_invalid(|_| ());
    if let Err(error) = ingest.run([Input::stream("fuzz", Cursor::new(export.to_vec()), format)]) {
        assert_eq!(error.cause().kind(), ErrorKind::InvalidInput, "{error}");
    }
    store.snapshot().unwrap().stats().unwrap();
});
