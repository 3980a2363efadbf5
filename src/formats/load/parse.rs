//! The thread of a load that reads its inputs.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossbeam_channel::Sender;

use super::input::{Format, Input};
use crate::facets::SqlText;
use crate::formats::catalogs::{Import, amundsen, atlas, bigquery, databricks, datahub, dataplex, snowflake};
use crate::formats::dbt::{Companions, Whereabouts, read_manifest};
use crate::formats::edge_list::{CsvSettings, read_edge_list};
use crate::formats::message::{Facts, Message, Outbox, have_own_times, would_end_all};
use crate::formats::openlineage::{EventParser, read_events};
use crate::formats::query_log::{LogSettings, read_query_log};
use crate::formats::script::read_script;
use crate::model::{Manifest, Node, Time};
use crate::{Error, Result, sql};

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub source: Option<String>,
    pub namespace: Option<String>,
    pub at: Option<Time>,
    pub delimiter: Option<u8>,
    pub skip_invalid: bool,
    pub allow_empty: bool,
    /// The dialect and the defaults of SQL.
    pub sql: SqlText,
    /// When the load began.
    pub now: Option<Time>,
}

impl Settings {
    /// The source of an edge list that is given none.
    pub const EDGES: &str = "edges";

    /// The namespace of the jobs of scripts, and the time from which they hold.
    pub fn scripts(&self) -> (&str, Time) {
        (self.source.as_deref().unwrap_or("sql"), self.at.unwrap_or(self.now()))
    }

    /// The name by which an input's facts can be taken back, unless their claimants have it anyway.
    fn source_of(&self, format: Format) -> Option<String> {
        let usual = match format {
            Format::Csv | Format::Tsv | Format::Dbt => return None,
            Format::OpenLineage | Format::Sql | Format::Queries => None,
            _ => Some(format.name()),
        };
        self.source.clone().or(usual)
    }

    fn now(&self) -> Time {
        self.now.unwrap_or_else(Time::now)
    }

    fn namespace_of(&self, what: &str) -> Result<&str> {
        let missing =
            || Error::invalid(format!("{what} does not say where its tables live; give a namespace"));
        self.namespace.as_deref().ok_or_else(missing)
    }
}

pub(super) fn parse(
    inputs: Vec<Input>,
    settings: &Settings,
    bytes: &Arc<AtomicU64>,
    sender: &Sender<Message>,
) -> Result<()> {
    let mut parser = EventParser::default();
    let mut outbox = Outbox::new(sender, settings.skip_invalid, settings.allow_empty);
    for mut input in inputs {
        outbox.name = input.name.clone();
        if let Some(message) = input.notice.take() {
            outbox.notice(message)?;
        }
        let format = input.format;
        let in_folder = [input.folder.take(), input.path_in_folder.take()];
        let companions = input.read_companions();
        outbox.name_source(settings.source_of(format))?;
        let may_pause = input.size().is_none();
        let reader = input.open(bytes.clone()).map_err(|cause| outbox.unreadable(cause))?;
        let table = |usual_delimiter| CsvSettings {
            delimiter: settings.delimiter,
            usual_delimiter,
            source: settings.source.as_deref().unwrap_or(Settings::EDGES),
            namespace: settings.namespace.as_deref().unwrap_or("default"),
            at: settings.at,
            may_pause,
        };
        let catalog_of = |namespace| Import {
            format,
            namespace,
            source: settings.source.clone().unwrap_or_else(|| format.name()),
            at: settings.at,
            now: settings.now(),
            delimiter: settings.delimiter,
            outbox: &outbox,
        };
        let catalog_in = |usual| catalog_of(settings.namespace.as_deref().unwrap_or(usual));
        match format {
            Format::OpenLineage | Format::Queries | Format::Databricks | Format::BigQuery
                if settings.at.is_some() =>
            {
                let what = if format == Format::OpenLineage { "events" } else { "queries" };
                Err(have_own_times(what).within(&outbox.name))
            }
            Format::OpenLineage => read_events(reader, &mut parser, &outbox),
            Format::Dbt => load_manifest(reader, companions, settings, &outbox),
            Format::Sql => load_script(reader, in_folder, settings, &outbox),
            Format::Queries => {
                let namespace = settings.namespace_of("a query log")?;
                let jobs = settings.source.as_deref().unwrap_or("queries");
                read_query_log(
                    reader,
                    &LogSettings { namespace, jobs, delimiter: settings.delimiter, sql: &settings.sql },
                    &outbox,
                )
            }
            Format::Csv => read_edge_list(reader, &table(b','), &outbox),
            Format::Tsv => read_edge_list(reader, &table(b'\t'), &outbox),
            Format::DataHub => datahub::read(reader, settings.at, settings.now(), &outbox),
            Format::Snowflake => {
                catalog_of(settings.namespace_of("Snowflake's export")?).read(reader, snowflake::read)
            }
            Format::Databricks => {
                catalog_of(settings.namespace_of("Databricks' export")?).read(reader, databricks::read)
            }
            Format::BigQuery => catalog_in("bigquery").read(reader, bigquery::read),
            Format::Atlas => catalog_in("atlas").read(reader, atlas::read),
            Format::Amundsen => catalog_in("amundsen").read(reader, amundsen::read),
            Format::Dataplex => catalog_in("bigquery").read(reader, dataplex::read),
        }?;
    }
    outbox.finish()
}

fn load_manifest(
    reader: impl Read,
    companions: Result<Companions>,
    settings: &Settings,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let locate = |mut it: Whereabouts| {
        it.project = settings.source.clone().unwrap_or(it.project);
        settings.namespace.clone().map_or_else(|| outbox.ask(move |snapshot| snapshot.namespace_of(&it)), Ok)
    };
    let manifest = companions
        .and_then(|companions| read_manifest(reader, &companions, &locate, &outbox.name))
        .and_then(|manifest| {
            let manifest = settings.source.iter().fold(manifest, Manifest::with_project);
            let manifest = settings.at.into_iter().fold(manifest, Manifest::at);
            manifest.validate()?;
            if manifest.resources.iter().all(|it| it.dataset.is_none()) && !settings.allow_empty {
                return Err(would_end_all("the manifest has no models or sources", &manifest.project));
            }
            Ok(manifest)
        });
    match manifest {
        Ok(manifest) => outbox.send(Facts::Manifest(manifest.into()), 1),
        Err(error) => outbox.pass_over(error.within(&outbox.name)),
    }
}

/// A script's job is named for its path within the folder that was given, so that it is the same in any checkout.
fn load_script(
    reader: impl Read,
    [folder, path_in_folder]: [Option<String>; 2],
    settings: &Settings,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let namespace = Some(settings.namespace_of("SQL")?.into());
    let file_name = || outbox.name.rsplit(std::path::is_separator).next().unwrap_or_default().into();
    let (jobs, time) = settings.scripts();
    let job = Node::job(jobs, path_in_folder.unwrap_or_else(file_name));
    match job.as_ref().validate().and_then(|()| read_script(reader, &outbox.name)) {
        Ok(query) => {
            let text = SqlText { query, namespace, ..settings.sql.clone() };
            // The writer reads every script, so here only those up to the first that is understood are read.
            if !outbox.is_any_understood() {
                judge_script(&text, outbox);
            }
            outbox.send_as_is(Facts::Script(job, time, text.into(), folder), 1)
        }
        Err(error) => outbox.pass_over(error),
    }
}

fn judge_script(text: &SqlText, outbox: &Outbox<'_>) {
    let settings = sql::Settings::of(text, text.namespace.as_deref().unwrap_or_default());
    let lineage = sql::read(&text.query, &settings, &|_| None);
    match lineage.doubts.first() {
        Some(doubt) if lineage.reads().is_empty() && lineage.writes().is_empty() && !lineage.has_call => {
            outbox.not_understood(&doubt.text, doubt.line)
        }
        _ => outbox.understood(),
    }
}
