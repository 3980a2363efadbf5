//! `ingest`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use super::failure::{Failure, Outcome};
use super::session::Session;
use super::terminal::{progress_bar, tell};
use crate::api::files::text::{Loaded, taken};
use crate::api::operations::{self, IngestRequest, Printing};
use crate::api::parameters::{Keywords, Request};
use crate::formats::{Format, Input};

#[derive(clap::Args)]
pub struct Files {
    /// Files, folders, or - for standard input. OpenLineage: .json, .jsonl, .ndjson. Edge lists:
    /// .csv, .tsv. Each may end in .gz or .zst
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The paths are dbt manifests, or folders with a manifest.json. The catalog and the results beside one are read too
    #[arg(long, conflicts_with_all = ["holds", "delimiter"])]
    dbt: bool,
    /// The paths are scripts of SQL, or folders of them. Needs --namespace
    #[arg(long, conflicts_with_all = ["dbt", "holds", "delimiter"])]
    sql: bool,
    /// What the paths hold, if their names do not say [default for -: json]
    #[arg(long = "as", value_name = "FORMAT")]
    holds: Option<Holds>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Holds {
    Json,
    Csv,
    Tsv,
    /// A log of queries, in CSV or JSON lines, with a time and a text. Needs --namespace
    Queries,
    /// What DataHub's file sink writes
    Datahub,
    /// ACCESS_HISTORY or OBJECT_DEPENDENCIES. Needs --namespace
    Snowflake,
    /// table_lineage or column_lineage. Needs --namespace
    Databricks,
    /// INFORMATION_SCHEMA.JOBS, or jobs from the API
    Bigquery,
    /// Lineage from Apache Atlas or Microsoft Purview
    Atlas,
    /// Table or column lineage in CSV
    Amundsen,
    /// Links or lineage events
    Dataplex,
}

/// Fails unless there is a `--namespace`, which `flag` needs.
fn require_namespace(flag: &str, keywords: &Keywords, session: &Session) -> Outcome {
    if keywords.contains_key("namespace") {
        return Ok(());
    }
    let mut listed = String::new();
    for namespace in namespaces(session).unwrap_or_default() {
        listed += &format!("\n  {namespace}");
    }
    if !listed.is_empty() {
        listed.insert_str(0, " The store has these:");
    }
    let what = match flag {
        "--sql" | "--as queries" => "SQL",
        _ => "An export",
    };
    Err(Failure::Usage(format!(
        "{flag} needs --namespace. {what} does not say which server its tables are on, and they join up with \
         events only under the namespace that those use, such as postgres://host:5432 or bigquery.{listed}"
    )))
}

fn namespaces(session: &Session) -> Option<Vec<String>> {
    let stats = operations::named("stats").ok()?;
    let printed = session.printed(stats, Keywords::new(), Vec::new(), &Printing::default()).ok()?;
    let mut stats: serde_json::Value = serde_json::from_str(&printed.output).ok()?;
    serde_json::from_value(stats["namespaces"].take()).ok()
}

impl Files {
    pub fn run(self, keywords: Keywords, session: &Session) -> Outcome {
        session.plain()?;
        let request = IngestRequest::read(&keywords)?;
        request.delimiter()?;
        let needs_namespace = match self.holds {
            _ if self.sql => Some("--sql"),
            Some(Holds::Queries) => Some("--as queries"),
            Some(Holds::Snowflake) => Some("--as snowflake"),
            Some(Holds::Databricks) => Some("--as databricks"),
            _ => None,
        };
        if let Some(flag) = needs_namespace {
            require_namespace(flag, &keywords, session)?;
        }
        let reads_sql = self.sql || matches!(self.holds, Some(Holds::Queries));
        if !reads_sql && [&request.dialect, &request.database, &request.schema].iter().any(|it| it.is_some())
        {
            return Err(Failure::Usage(
                "--dialect, --database and --schema go with --sql or --as queries".into(),
            ));
        }
        let inputs = self.inputs()?;
        if session.is_remote() {
            session.run(operations::named("ingest")?, keywords, inputs, &session.printing)
        } else {
            load(&request, inputs, session)
        }
    }

    /// Found before the store is opened, so that a wrong path creates nothing.
    fn inputs(&self) -> Outcome<Vec<Input>> {
        let format = self.holds.map(|holds| match holds {
            Holds::Json => Format::OpenLineage,
            Holds::Csv => Format::Csv,
            Holds::Tsv => Format::Tsv,
            Holds::Queries => Format::Queries,
            Holds::Datahub => Format::DataHub,
            Holds::Snowflake => Format::Snowflake,
            Holds::Databricks => Format::Databricks,
            Holds::Bigquery => Format::BigQuery,
            Holds::Atlas => Format::Atlas,
            Holds::Amundsen => Format::Amundsen,
            Holds::Dataplex => Format::Dataplex,
        });
        let format = format.or(self.dbt.then_some(Format::Dbt)).or(self.sql.then_some(Format::Sql));
        let inputs = self.paths.iter().map(|path| match path.as_os_str() == "-" {
            true => {
                Ok(vec![Input::stream("standard input", io::stdin(), format.unwrap_or(Format::OpenLineage))])
            }
            false => Input::find_as(path, format),
        });
        Ok(inputs.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

/// Into a file, with a progress bar, and with each note and reject as it comes up.
fn load(request: &IngestRequest, inputs: Vec<Input>, session: &Session) -> Outcome {
    let began = Instant::now();
    let store = session.create()?;
    let bar = match inputs.iter().map(Input::size).sum() {
        Some(bytes) => progress_bar(Some(bytes), "{bar:30} {bytes}/{total_bytes}  {msg}  {eta} left"),
        None => progress_bar(None, "{spinner} {bytes}  {msg}"),
    };
    let say = |message: String| bar.suspend(|| tell(session.printing.with_flags(&message)));
    let mut ingest =
        request.load(&store, &session.context)?.on_notice(|message| say(format!("note: {message}")));
    ingest = ingest.on_progress(|progress| {
        bar.set_position(progress.bytes);
        bar.set_message(taken(progress));
    });
    if request.skip_invalid {
        let mut room = 0..crate::model::Note::LISTED_WARNINGS;
        ingest = ingest.skip_invalid(move |error| {
            if room.next().is_some() {
                say(format!("skipped: {error}"));
            }
        });
    }
    let outcome = ingest.run(inputs);
    drop(bar);
    let progress = outcome.map_err(crate::Error::from)?;
    tell(Loaded { progress: &progress, store: &session.db().display(), took: began.elapsed() });
    session.print(&progress, &[])
}
