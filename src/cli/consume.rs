//! `consume`.

use std::path::PathBuf;
use std::time::Instant;

use super::failure::{Failure, Outcome};
use super::session::Session;
use super::terminal::tell;
use crate::Error;
use crate::api::files::text::Loaded;
use crate::formats::kafka::Topic;

/// Loads OpenLineage events from a Kafka topic.
#[derive(clap::Args)]
pub struct Flags {
    /// The topic, in which each message is one OpenLineage event
    topic: String,
    /// The brokers to ask first, with commas between them
    #[arg(long, value_name = "HOST:PORT")]
    brokers: String,
    /// The consumer group. Give each store its own
    #[arg(long, default_value = "lineagedb", value_name = "NAME")]
    group: String,
    /// A file with further properties of librdkafka, such as those for SASL: KEY=VALUE on each line
    #[arg(long, value_name = "FILE")]
    properties: Option<PathBuf>,
    /// Where messages that are no events are set aside [default: STORE-rejects.jsonl]
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Stop at the end of the topic, instead of waiting for more
    #[arg(long)]
    once: bool,
}

fn properties(path: PathBuf) -> Outcome<Vec<(String, String)>> {
    let text = std::fs::read_to_string(&path)
        .map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
    let lines =
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let property = |(number, line): (u32, &str)| match line.split_once('=') {
        Some((key, value)) => Ok((key.trim().into(), value.trim().into())),
        None => Err(Failure::Usage(format!("{}, line {number}: write it as KEY=VALUE", path.display()))),
    };
    lines.map(property).collect()
}

impl Flags {
    pub fn run(self, session: &Session) -> Outcome {
        let began = Instant::now();
        let db = session.plain()?.db().display();
        let named = [("bootstrap.servers".into(), self.brokers), ("group.id".into(), self.group)];
        let further = self.properties.map(properties).transpose()?;
        let topic = Topic::join(&self.topic, named.into_iter().chain(further.into_iter().flatten()), tell)?;
        let rejects = self.rejects.unwrap_or_else(|| format!("{db}-rejects.jsonl").into());
        let progress = topic.load(&session.create()?, &rejects, self.once)?;
        tell(Loaded { progress: &progress, store: &db, took: began.elapsed() });
        session.print(&progress, &[])
    }
}
