//! OpenLineage events from a Kafka topic.
//!
//! The group's offsets are committed only after each message is durable, in the store or among the rejects. So after a
//! crash some are read again, which is harmless, and none is missed.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientConfig, ClientContext, Message};
use serde_json::json;

use super::{Progress, parse_event};
use crate::model::Note;
use crate::storage::append_like;
use crate::{Error, ErrorKind, Event, Result, Store};

/// A batch is what has already arrived, up to these limits.
const BATCH_MESSAGES: usize = 10_000;
const BATCH_BYTES: usize = 32 << 20;
/// How long a member with no partition waits for another rebalance.
const SECOND_ROUND: Duration = Duration::from_secs(15);
const FIRST_CONTACT: Duration = Duration::from_secs(15);

/// Errors after which librdkafka goes on where it was. After others it may pass messages over.
const PASSING: [Code; 6] = [
    Code::AllBrokersDown,
    Code::BrokerTransportFailure,
    Code::Resolve,
    Code::OperationTimedOut,
    Code::RequestTimedOut,
    Code::PollExceeded,
];

/// A member of a consumer group.
pub(crate) struct Topic {
    name: String,
    consumer: BaseConsumer<Member>,
}

struct Member {
    tell: fn(String),
    /// The partitions whose end has been reached since they were assigned.
    ended: Mutex<BTreeSet<i32>>,
    /// When it was given its share. `None` while the group is forming.
    has_share: Mutex<Option<Instant>>,
}

impl ClientContext for Member {
    /// Among these is the warning that messages expired before they were read.
    fn log(&self, _: RDKafkaLogLevel, _: &str, message: &str) {
        (self.tell)(format!("kafka: {message}"));
    }
}

impl ConsumerContext for Member {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        // A cooperative rebalance names only the partitions that move, and the others do not reach their end again.
        if let Rebalance::Assign(moved) | Rebalance::Revoke(moved) = rebalance {
            let mut ended = self.ended.lock();
            moved.elements().iter().for_each(|it| _ = ended.remove(&it.partition()));
        }
        *self.has_share.lock() = matches!(rebalance, Rebalance::Assign(_)).then(Instant::now);
    }
}

#[derive(Default)]
struct Messages {
    events: Vec<Event>,
    /// A line for the file of rejects, and its cause.
    rejects: Vec<(String, String)>,
    bytes: usize,
}

impl Messages {
    fn len(&self) -> usize {
        self.events.len() + self.rejects.len()
    }

    fn add(&mut self, message: &BorrowedMessage<'_>) {
        let value = message.payload().unwrap_or_default();
        let partition = message.partition();
        let offset = message.offset();
        self.bytes += value.len();
        match parse_event(value) {
            Ok(event) => self.events.push(event),
            Err(error) => {
                let value = str::from_utf8(value).map_or_else(|_| json!(value), |text| json!(text));
                let line = json!({
                    "topic": message.topic(), "partition": partition, "offset": offset, "error": error.to_string(), "value": value,
                });
                self.rejects
                    .push((format!("{line}\n"), format!("partition {partition}, offset {offset}: {error}")));
            }
        }
    }
}

impl Topic {
    /// Joins with librdkafka's `properties`, of which the later counts. All that is worth knowing goes to `tell`.
    pub fn join(
        name: &str,
        properties: impl Iterator<Item = (String, String)>,
        tell: fn(String),
    ) -> Result<Self> {
        let mut config = ClientConfig::new();
        config
            .set("auto.offset.reset", "earliest")
            .set_log_level(RDKafkaLogLevel::Warning)
            .extend(properties);
        config
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "true")
            .set("enable.partition.eof", "true");
        let consumer: BaseConsumer<_> = config
            .create_with_context(Member { tell, ended: Mutex::default(), has_share: Mutex::default() })
            .map_err(|error| match error {
                // The value may be a password.
                KafkaError::ClientConfig(_, cause, key, _) => Error::bad_request(format!("{key}: {cause}")),
                other => Error::bad_request(other.to_string()),
            })?;
        let topic = Self { name: name.into(), consumer };
        let brokers = config.get("bootstrap.servers").unwrap_or_default();
        let known = topic.consumer.fetch_metadata(Some(name), FIRST_CONTACT).map_err(|cause| {
            // Only the log says why.
            topic.consumer.poll(Duration::from_millis(100));
            Error::io(format!("reach the brokers at {brokers}"), cause)
        })?;
        known
            .topics()
            .iter()
            .filter_map(|it| it.error())
            .try_for_each(|code| Err(topic.failed(Code::from(code))))?;
        topic.consumer.subscribe(&[name]).map_err(|cause| topic.failed(cause))?;
        Ok(topic)
    }

    fn failed(&self, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::io(format!("read the topic {}", self.name), cause)
    }

    fn tell(&self, message: String) {
        (self.consumer.context().tell)(message);
    }

    /// Stores the events, and appends each other message to `rejects`. It goes on for ever, unless it `stops_at_end`.
    pub fn load(&self, store: &Store, rejects: &Path, stops_at_end: bool) -> Result<Progress> {
        let mut progress = Progress::default();
        while !(stops_at_end && self.is_at_end()?) {
            let messages = self.fetch()?;
            if messages.len() > 0 {
                self.set_aside(&messages.rejects, store, rejects, &mut progress)?;
                self.record(&messages.events, store, &mut progress)?;
                progress.bytes += messages.bytes as u64;
                if let Err(cause) = self.consumer.commit_consumer_state(CommitMode::Sync) {
                    self.tell(format!("note: some messages will be read again, which is harmless: {cause}"));
                }
            }
        }
        // If another writer has the store, the events are durable all the same.
        progress.commit = store.fold().ok().filter(|_| progress.events > 0);
        Ok(progress)
    }

    fn is_at_end(&self) -> Result<bool> {
        let assigned = self.consumer.assignment().map_err(|cause| self.failed(cause))?.count();
        let member = self.consumer.context();
        // In a cooperative group a new member gets nothing at first, and its share once the others have let go of it.
        let has_share =
            member.has_share.lock().is_some_and(|since| assigned > 0 || since.elapsed() > SECOND_ROUND);
        Ok(has_share && member.ended.lock().len() >= assigned)
    }

    fn fetch(&self) -> Result<Messages> {
        let mut messages = Messages::default();
        while messages.len() < BATCH_MESSAGES && messages.bytes < BATCH_BYTES {
            match self.consumer.poll(Duration::from_millis(if messages.len() == 0 { 500 } else { 0 })) {
                None => break,
                Some(Ok(message)) => messages.add(&message),
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.consumer.context().ended.lock().insert(partition);
                }
                Some(Err(KafkaError::MessageConsumption(code))) if PASSING.contains(&code) => {
                    self.tell(format!("kafka: {code}"))
                }
                Some(Err(cause)) => return Err(self.failed(cause)),
            }
        }
        Ok(messages)
    }

    fn set_aside(
        &self,
        rejects: &[(String, String)],
        store: &Store,
        path: &Path,
        progress: &mut Progress,
    ) -> Result<()> {
        let Some((_, first)) = rejects.first() else { return Ok(()) };
        let append = || -> io::Result<()> {
            let mut file = append_like(store.engine().path.as_deref(), path)?;
            file.write_all(String::from_iter(rejects.iter().map(|it| it.0.as_str())).as_bytes())?;
            file.sync_all()
        };
        append().map_err(|cause| Error::io(format!("write {}", path.display()), cause))?;
        progress.rejected += rejects.len() as u64;
        let room = Note::LISTED_WARNINGS - progress.rejects.len();
        progress.rejects.extend(rejects.iter().map(|it| it.1.clone()).take(room));
        self.tell(format!("set aside in {}, {} so far: {first}", path.display(), progress.rejected));
        Ok(())
    }

    fn record(&self, events: &[Event], store: &Store, progress: &mut Progress) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let receipt = loop {
            match store.record(events.to_vec()) {
                Err(error) if error.kind() == ErrorKind::Busy => {
                    self.tell(format!("note: still waiting, as {error}"))
                }
                outcome => break outcome?,
            }
        };
        let notes =
            Note::parts_dropped(events).take(Note::LISTED_WARNINGS).chain(Note::expired(receipt.expired));
        notes.for_each(|note| self.tell(format!("note: {}", note.text)));
        progress.events += events.len() as u64;
        progress.warnings += events.iter().map(|it| it.warnings().len() as u64).sum::<u64>();
        progress.expired += receipt.expired;
        Ok(())
    }
}
