//! `ingest`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use super::failure::{Failure, Outcome};
use super::session::Session;
use super::terminal::{progress_bar, tell};
use crate::Time;
use crate::formats::{Format, Input};
use crate::operations::IngestRequest;
use crate::present::{Loaded, Printing, taken};

#[derive(clap::Args)]
pub struct Flags {
    /// Files, folders, or - for standard input. OpenLineage: .json, .jsonl, .ndjson. Edge lists:
    /// .csv, .tsv. Each may end in .gz or .zst
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The paths are dbt manifests, or folders with a manifest.json. Needs --namespace
    #[arg(long, conflicts_with_all = ["holds", "delimiter"])]
    dbt: bool,
    /// The paths are scripts of SQL, or folders of them. Needs --namespace
    #[arg(long, conflicts_with_all = ["dbt", "holds", "delimiter"])]
    sql: bool,
    #[command(flatten)]
    reading: crate::cli::sql::Reading,
    /// What the paths hold, if their names do not say [default for -: json]
    #[arg(long = "as", value_name = "FORMAT")]
    holds: Option<Holds>,
    /// Who claims the edges of edge lists. A source ends only its own edges [default: edges].
    /// With --dbt, the name of the project [default: the manifest's]. For SQL, the namespace of its jobs
    /// [default: sql, or queries]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// The namespace of nodes for which an edge list gives none [default: default].
    /// With --dbt and for SQL, the namespace of the tables in OpenLineage events
    #[arg(long)]
    namespace: Option<String>,
    /// Take edge lists without time columns as all of the source's edges from this time on.
    /// With --dbt, use this in place of generated_at. With --sql, the scripts hold from then on [default: now].
    /// For a catalog, the time of its dump
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Time::parse_relative(text, Time::now()))]
    at: Option<Time>,
    /// What separates the cells of a table [default: whichever of , ; | and tab splits its header]
    #[arg(long, value_name = "CHARACTER", value_parser = |text: &str| IngestRequest::delimiter(text).map(|_| text.to_owned()))]
    delimiter: Option<String>,
    /// Load the rest and count the rejects, instead of stopping at a bad event or row
    #[arg(long)]
    skip_invalid: bool,
    /// Let an empty snapshot or manifest end edges, and a load understand none of its records
    #[arg(long)]
    allow_empty: bool,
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

/// The value of `--namespace`, which `flag` needs.
pub fn needed_namespace<'a>(flag: &str, namespace: Option<&'a str>, session: &Session) -> Outcome<&'a str> {
    namespace.ok_or_else(|| {
        let stats = session.printed("stats", serde_json::json!({}), Vec::new(), &Printing::default()).ok();
        let stats = stats.and_then(|it| serde_json::from_str::<serde_json::Value>(&it.output).ok());
        let known = stats.and_then(|mut it| serde_json::from_value::<Vec<String>>(it["namespaces"].take()).ok());
        let listed: String = known.iter().flatten().map(|namespace| format!("\n  {namespace}")).collect();
        let listed = if listed.is_empty() { listed } else { format!(" The store has these:{listed}") };
        let what = match flag {
            "--dbt" => "A manifest",
            "--sql" | "--as queries" => "SQL",
            _ => "An export",
        };
        Failure::Usage(format!(
            "{flag} needs --namespace. {what} does not say which server its tables are on, and they join up with \
             events only under the namespace that those use, such as postgres://host:5432 or bigquery.{listed}"
        ))
    })
}

impl Flags {
    pub fn run(self, session: &Session) -> Outcome {
        session.plain()?;
        let is_log = matches!(self.holds, Some(Holds::Queries));
        let flags = [
            (self.dbt, "--dbt"),
            (self.sql, "--sql"),
            (is_log, "--as queries"),
            (matches!(self.holds, Some(Holds::Snowflake)), "--as snowflake"),
            (matches!(self.holds, Some(Holds::Databricks)), "--as databricks"),
        ];
        for (_, flag) in flags.iter().filter(|it| it.0) {
            needed_namespace(flag, self.namespace.as_deref(), session)?;
        }
        let crate::cli::sql::Reading { dialect, database, schema } = &self.reading;
        if !(self.sql || is_log) && [dialect, database, schema].iter().any(|it| it.is_some()) {
            return Err(Failure::Usage(
                "--dialect, --database and --schema go with --sql or --as queries".into(),
            ));
        }
        let (inputs, Self { source, namespace, at, delimiter, skip_invalid, allow_empty, reading, .. }) =
            (self.inputs()?, self);
        let super::sql::Reading { dialect, database, schema } = reading;
        let request = IngestRequest {
            source,
            namespace,
            at: at.map(Into::into),
            delimiter,
            skip_invalid,
            allow_empty,
            dialect,
            database,
            schema,
        };
        if session.is_remote() {
            session.run_with("ingest", request, inputs, &session.printing)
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
    let (began, store) = (Instant::now(), session.create()?);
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
        let mut room = 0..crate::Note::LISTED_WARNINGS;
        ingest = ingest.skip_invalid(move |error| {
            room.next().into_iter().for_each(|_| say(format!("skipped: {error}")))
        });
    }
    let outcome = ingest.run(inputs);
    drop(bar);
    let progress = outcome.map_err(crate::Error::from)?;
    tell(Loaded { progress: &progress, store: &session.db().display(), took: began.elapsed() });
    session.print(&progress, &[])
}
