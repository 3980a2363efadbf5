//! One OpenLineage event, from JSON.
//!
//! Real producers stray from the specification, so only what an answer depends on is required. Their
//! clients do not send a refused event again, so a bad dataset or facet is left out, with a warning.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::non_finite::{is_at_non_finite, without_non_finite};
use crate::facets::{json_cause, parse_json};
use crate::formats::entries::IfObject;
use crate::formats::json_stream::{MAX_EVENT_BYTES, Parsed, too_large};
use crate::model::{Dataset, Event, EventType, Facet, Job, Subject, Time};
use crate::{Error, Result};

/// Reads one OpenLineage run, job or dataset event.
///
/// ```
/// let json = r#"{"eventTime": "2026-03-01T02:00:00Z", "job": {"namespace": "airflow", "name": "load"}}"#;
/// let event = lineagedb::formats::parse_event(json)?;
/// assert_eq!(event.time(), "2026-03-01T02:00:00Z".parse()?);
/// # Ok::<(), lineagedb::Error>(())
/// ```
///
/// # Errors
///
/// If it is not one whole event. The message names the field.
pub fn parse_event(json: impl AsRef<[u8]>) -> Result<Event> {
    EventParser::default().whole(json.as_ref())
}

/// Text that is borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an event, which is an object",
    bound = "'de: 'a, D: Deserialize<'de>"
)]
struct RawEvent<'a, D = RawNode<'a>> {
    event_time: Option<Text<'a>>,
    event_type: Option<Text<'a>>,
    producer: Option<String>,
    run: Option<RawRun<'a>>,
    job: Option<RawNode<'a>>,
    dataset: Option<RawNode<'a>>,
    inputs: Option<Vec<D>>,
    outputs: Option<Vec<D>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a runId", bound = "'de: 'a")]
struct RawRun<'a> {
    run_id: String,
    facets: Option<RawFacets<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a namespace and a name", bound = "'de: 'a")]
struct RawNode<'a> {
    namespace: String,
    name: String,
    facets: Option<RawFacets<'a>>,
    input_facets: Option<RawFacets<'a>>,
    output_facets: Option<RawFacets<'a>>,
}

type RawFacets<'a> = IfObject<Text<'a>, &'a RawValue>;

/// Parses events, and remembers their facets: those are most of the bytes, and nearly all repeat.
#[derive(Default)]
pub(crate) struct EventParser {
    facets: HashMap<u128, Facet>,
    remembered: usize,
    /// Those of the event in hand.
    warnings: Vec<String>,
}

impl EventParser {
    /// How many bytes of facets are remembered.
    const MEMORY: usize = 16 << 20;

    /// One event, and nothing else.
    pub fn whole(&mut self, json: &[u8]) -> Result<Event> {
        if json.len() > MAX_EVENT_BYTES {
            return Err(too_large("event"));
        }
        match self.parse(json) {
            Parsed::Whole(event, length) if json[length..].trim_ascii().is_empty() => event,
            Parsed::Whole(..) => Err(Error::invalid("there is more after the event; send one at a time")),
            Parsed::Partial => Err(Error::invalid("the event does not end; it may be cut short")),
            Parsed::Malformed(error, _) => Err(error),
        }
    }

    pub fn parse(&mut self, bytes: &[u8]) -> Parsed<Event> {
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<RawEvent<'_>>();
        match values.next() {
            Some(Ok(raw)) => Parsed::Whole(self.event(raw, Ok), values.byte_offset()),
            Some(Err(error)) if error.classify() != Category::Eof => self.parse_with_care(bytes),
            _ => Parsed::Partial,
        }
    }

    /// Parses a second time, more slowly, to keep what is good, or say what is wrong and where the value ends.
    #[cold]
    fn parse_with_care(&mut self, bytes: &[u8]) -> Parsed<Event> {
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Ok(_)) => {
                let value = &bytes[..values.byte_offset()];
                let text = std::str::from_utf8(value)
                    .map_err(|_| Error::invalid("the event is not UTF-8; save the file as UTF-8"));
                let raw = text.and_then(parse_json::<RawEvent<'_, &RawValue>>);
                Parsed::Whole(raw.and_then(|raw| self.event(raw, |it| parse_json(it.get()))), value.len())
            }
            Some(Err(error))
                if bytes.trim_ascii_start().starts_with(b"{") && is_at_non_finite(bytes, &error) =>
            {
                match without_non_finite(bytes) {
                    // It only began like one.
                    Some((mended, length)) if mended == bytes[..length] => not_json(bytes, &error),
                    Some((mended, length)) => match self.parse(&mended) {
                        Parsed::Whole(event, _) => Parsed::Whole(event, length),
                        other => other,
                    },
                    None => Parsed::Partial,
                }
            }
            Some(Err(error)) if error.classify() != Category::Eof => not_json(bytes, &error),
            _ => Parsed::Partial,
        }
    }

    /// `open` gives each input and output its form.
    fn event<'a, D>(
        &mut self,
        raw: RawEvent<'a, D>,
        open: impl Fn(D) -> Result<RawNode<'a>>,
    ) -> Result<Event> {
        self.warnings.clear();
        let time = raw.event_time.ok_or_else(|| missing("eventTime", "give every event its time"))?;
        let time: Time = time.0.parse().map_err(|error: Error| error.within("eventTime"))?;
        let event_type = raw.event_type.map_or(Ok(EventType::Other), |name| event_type(&name.0))?;
        let mut event = match (raw.run, raw.job, raw.dataset) {
            (Some(run), Some(job), _) => {
                let event = Event::new(Subject::Run { job: self.job(job), id: run.run_id, event_type }, time);
                self.fold(event, run.facets, Event::run_facet, || "run.facets".into())
            }
            // Taken as a job event, a failure would end the job's other edges.
            (None, Some(_), _) if event_type > EventType::Complete => {
                return Err(Error::invalid(
                    "run is missing from a FAIL or ABORT event; give it a run with a runId",
                ));
            }
            (None, Some(job), _) => Event::job(self.job(job), time),
            (_, None, Some(dataset)) => Event::dataset(self.dataset(dataset, || "dataset".into()), time),
            (_, None, None) => return Err(missing("job", "an event names a job or a dataset")),
        };
        let mut datasets = |side: &str, raw: Option<Vec<D>>| {
            let good = raw.into_iter().flatten().enumerate().filter_map(|(index, raw)| {
                let path = || format!("{side}[{index}]");
                let dataset = open(raw).map(|raw| self.dataset(raw, path));
                let dataset = dataset.and_then(|it| it.node.as_ref().validate().map(|()| it));
                dataset.map_err(|error| self.warnings.push(format!("{}: {error}", path()))).ok()
            });
            good.collect()
        };
        event.inputs = datasets("inputs", raw.inputs);
        event.outputs = datasets("outputs", raw.outputs);
        event.warnings = std::mem::take(&mut self.warnings);
        let event = event.with_producer(raw.producer.unwrap_or_default());
        event.validate().map(|()| event)
    }

    fn job(&mut self, raw: RawNode<'_>) -> Job {
        self.fold(Job::new(raw.namespace, raw.name), raw.facets, Job::facet, || "job.facets".into())
    }

    fn dataset(&mut self, raw: RawNode<'_>, path: impl Fn() -> String) -> Dataset {
        let dataset = Dataset::new(raw.namespace, raw.name);
        let dataset = self.fold(dataset, raw.facets, Dataset::facet, || path() + ".facets");
        let dataset = self.fold(dataset, raw.input_facets, Dataset::run_facet, || path() + ".inputFacets");
        self.fold(dataset, raw.output_facets, Dataset::run_facet, || path() + ".outputFacets")
    }

    /// Adds each facet to `target`. `path` says where they stand, for a message.
    fn fold<T>(
        &mut self,
        target: T,
        facets: Option<RawFacets<'_>>,
        add: fn(T, Facet) -> T,
        path: impl Fn() -> String,
    ) -> T {
        if let Some(IfObject(None)) = facets {
            self.warnings.push(format!("{}: expected an object, with a key for each facet", path()));
        }
        let facets = facets
            .and_then(|it| it.0)
            .into_iter()
            .flat_map(|facets| facets.0)
            .filter(|(_, json)| json.get() != "null");
        facets.fold(target, |target, (Text(name), json)| {
            let facet = self.facet(&name, json.get());
            let faults =
                facet.as_ref().map_or_else(|error| vec![error.to_string()], |it| it.faults().to_vec());
            self.warnings.extend(faults.iter().map(|fault| format!("{}.{name}: {fault}", path())));
            facet.into_iter().fold(target, add)
        })
    }

    fn facet(&mut self, name: &str, json: &str) -> Result<Facet> {
        let digest = Facet::digest_of(name, json);
        if let Some(facet) = self.facets.get(&digest) {
            return Ok(facet.clone());
        }
        let facet = Facet::from_valid_json(name, json)?;
        self.remembered += json.len() + 256;
        if self.remembered > Self::MEMORY {
            (self.facets, self.remembered) = Default::default();
        }
        self.facets.insert(digest, facet.clone());
        Ok(facet)
    }
}

fn not_json(bytes: &[u8], error: &serde_json::Error) -> Parsed<Event> {
    let remedy = match bytes {
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, ..] => {
            "it is compressed, so unpack it or end its name in .gz or .zst"
        }
        [b'{', ..] => "mend or remove it",
        _ => "mend or remove it, or load it `as` csv if this is an edge list",
    };
    let message = format!("this is not JSON ({}); {remedy}", json_cause(error));
    Parsed::Malformed(Error::invalid(message), error.line().saturating_sub(1) as u64)
}

fn missing(field: &str, remedy: &str) -> Error {
    Error::invalid(format!("{field} is missing, so this is not an OpenLineage event; {remedy}"))
}

fn event_type(name: &str) -> Result<EventType> {
    EventType::ALL.into_iter().find(|it| it.as_str().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        Error::invalid(format!(
            "eventType: {name:?} is not one of START, RUNNING, COMPLETE, ABORT, FAIL and OTHER"
        ))
    })
}
