//! Questions that are cancelled, and streams that pause.

use std::io::{Cursor, Read};
use std::time::Duration;

use lineagedb::api::{Context, Question, SearchRequest, StatsRequest};
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Cancel, ErrorKind, Store, Time};
use serde_json::json;

/// The end of a stream, which comes only once the store has a dataset `b`.
struct Pause(Store);

impl Read for Pause {
    fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
        let mut tries = (0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(20)));
        let is_stored = tries.any(|_| self.0.snapshot().unwrap().find("b").is_ok());
        if is_stored { Ok(0) } else { Err(std::io::Error::other("nothing was committed")) }
    }
}

/// Gives a little at a time, as a pipe does.
struct Pipe(Cursor<String>);

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&mut self.0).take(16 << 10).read(buffer)
    }
}

#[test]
fn what_a_stream_has_sent_is_committed_while_it_pauses() {
    let event = json!({
        "eventTime": "2026-01-01T00:00:00Z",
        "job": {"namespace": "jobs", "name": "j", "facets": {"documentation": {"description": "x".repeat(350_000)}}},
        "outputs": [{"namespace": "db", "name": "b"}],
    });
    for (text, format) in [
        (format!("{event}\n"), Format::OpenLineage),
        (event.to_string(), Format::OpenLineage),
        ("source,target\na,b\n".into(), Format::Csv),
        ("source,target\r\na,b\r\nb,c".into(), Format::Csv),
    ] {
        let store = Store::in_memory().unwrap();
        let stream = Pipe(Cursor::new(text)).chain(Pause(store.clone()));
        let done = Ingest::new(&store).run([Input::stream("pipe", stream, format)]).unwrap();
        assert!(done.events + done.edges > 0);
    }
}

#[test]
fn search_and_stats_can_be_cancelled() {
    let (store, cancel) = (Store::in_memory().unwrap(), Cancel::new());
    Ingest::new(&store).run([Input::stream("edges", &b"source,target\na,b\n"[..], Format::Csv)]).unwrap();
    cancel.cancel();
    let (snapshot, context) = (store.snapshot().unwrap(), Context::new(Time::now()).cancel_on(&cancel));
    let search = SearchRequest::new(vec!["a".to_owned()]).ask(&snapshot, &context);
    assert_eq!(search.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(StatsRequest::default().ask(&snapshot, &context).unwrap_err().kind(), ErrorKind::Cancelled);
}
