//! `ingest`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use lineagedb::Time;
use lineagedb::formats::{Format, Ingest, Input, Progress};
use lineagedb::words::{count, join};

use crate::failure::{Failure, Outcome};
use crate::render::{progress_bar, tell};
use crate::session::Session;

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
    reading: crate::sql::Reading,
    /// What the paths hold, if their names do not say [default for -: json]
    #[arg(long = "as", value_name = "FORMAT")]
    holds: Option<Holds>,
    /// Who owns the edges of edge lists. An owner ends only its own edges [default: edges].
    /// With --dbt, the name of the project [default: the manifest's]. For SQL, the namespace of its jobs
    /// [default: sql, or queries]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// The namespace of nodes for which an edge list gives none [default: default].
    /// With --dbt and for SQL, the namespace of the tables in OpenLineage events
    #[arg(long)]
    namespace: Option<String>,
    /// Take edge lists without time columns as all of the source's edges from this time on.
    /// With --dbt, use this in place of generated_at. With --sql, the scripts hold from then on [default: now]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Time::parse_relative(text, Time::now()))]
    at: Option<Time>,
    /// What separates the cells of edge lists, such as ';' or tab
    #[arg(long, value_name = "CHARACTER", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// Load the rest and count the rejects, instead of stopping at a bad event or row
    #[arg(long)]
    skip_invalid: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Holds {
    Json,
    Csv,
    Tsv,
    /// A log of queries, in CSV or JSON lines, with a time and a text. Needs --namespace
    Queries,
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("give one ASCII character other than a quote, or the word tab"),
    }
}

/// How many rejects are shown one by one.
const SHOWN_REJECTS: u64 = 20;

/// The value of `--namespace`, which `flag` needs.
pub fn needed_namespace<'a>(flag: &str, namespace: Option<&'a str>, session: &Session) -> Outcome<&'a str> {
    namespace.ok_or_else(|| {
        let known = session.read_only().ok().and_then(|store| store.snapshot().ok()?.namespaces(None).ok());
        let listed: String = known.iter().flatten().map(|namespace| format!("\n  {namespace}")).collect();
        let listed = if listed.is_empty() { listed } else { format!(" The store has these:{listed}") };
        let what = if flag == "--dbt" { "A manifest" } else { "SQL" };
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
        for (_, flag) in
            [(self.dbt, "--dbt"), (self.sql, "--sql"), (is_log, "--as queries")].iter().filter(|it| it.0)
        {
            needed_namespace(flag, self.namespace.as_deref(), session)?;
        }
        let crate::sql::Reading { dialect, database, schema } = &self.reading;
        if !(self.sql || is_log) && [dialect, database, schema].iter().any(|it| it.is_some()) {
            return Err(Failure::Usage(
                "--dialect, --database and --schema go with --sql or --as queries".into(),
            ));
        }
        let (began, inputs) = (Instant::now(), self.inputs()?);
        let store = session.create()?;
        let bar = match inputs.iter().map(Input::size).sum() {
            Some(bytes) => progress_bar(Some(bytes), "{bar:30} {bytes}/{total_bytes}  {msg}  {eta} left"),
            None => progress_bar(None, "{spinner} {bytes}  {msg}"),
        };
        let mut ingest = Ingest::new(&store).on_progress(|progress| {
            bar.set_position(progress.bytes);
            bar.set_message(taken(progress));
        });
        ingest = ingest
            .on_notice(|message| bar.suspend(|| tell(format!("note: {}", session.with_flags(message)))));
        ingest = self.source.into_iter().fold(ingest, Ingest::source);
        ingest = self.namespace.into_iter().fold(ingest, Ingest::namespace);
        ingest = self.at.into_iter().fold(ingest, Ingest::at);
        ingest = self.delimiter.into_iter().fold(ingest, Ingest::delimiter);
        ingest = self.reading.dialect.into_iter().fold(ingest, Ingest::dialect);
        ingest = self.reading.database.into_iter().fold(ingest, Ingest::database);
        ingest = self.reading.schema.into_iter().fold(ingest, Ingest::schema);
        if self.skip_invalid {
            let (mut room, bar) = (0..SHOWN_REJECTS, &bar);
            ingest = ingest.skip_invalid(move |error| {
                if room.next().is_some() {
                    bar.suspend(|| tell(session.with_flags(&format!("skipped: {error}"))));
                }
            });
        }
        let outcome = ingest.run(inputs);
        drop(bar);
        let progress = outcome.map_err(|error| Failure::Failed(error.to_string()))?;
        let commit =
            progress.commit.map_or_else(String::new, |commit| format!(", up to commit {}", commit.id));
        let skipped = match progress.rejected {
            0 => String::new(),
            rejected if rejected <= SHOWN_REJECTS => {
                format!(" Skipped {}.", count(rejected, "invalid record"))
            }
            rejected => {
                format!(
                    " Skipped {}; the first {SHOWN_REJECTS} are above.",
                    count(rejected, "invalid record")
                )
            }
        };
        let (db, seconds) = (session.db().display(), began.elapsed().as_secs_f64());
        let dropped =
            (progress.warnings > 0).then(|| format!(" Left out {}.", count(progress.warnings, "bad part")));
        let dropped = dropped.unwrap_or_default();
        tell(format!("Loaded {} into {db} in {seconds:.2} s{commit}.{skipped}{dropped}", taken(&progress)));
        session.print_as(&progress, &[], session.format())
    }

    /// Found before the store is opened, so that a wrong path creates nothing.
    fn inputs(&self) -> Outcome<Vec<Input>> {
        let format = self.holds.map(|holds| match holds {
            Holds::Json => Format::OpenLineage,
            Holds::Csv => Format::Csv,
            Holds::Tsv => Format::Tsv,
            Holds::Queries => Format::Queries,
        });
        let (format, mut inputs) =
            (format.or(self.dbt.then_some(Format::Dbt)).or(self.sql.then_some(Format::Sql)), Vec::new());
        for path in &self.paths {
            match format {
                _ if path.as_os_str() == "-" => {
                    inputs.push(Input::stream(
                        "standard input",
                        io::stdin(),
                        format.unwrap_or(Format::OpenLineage),
                    ));
                }
                _ if self.dbt => inputs.push(Input::manifest(path)?),
                _ if self.sql => inputs.extend(Input::scripts(path)?),
                Some(format) if path.exists() && !path.is_dir() => inputs.push(Input::file(path, format)),
                Some(Format::Queries) => {
                    inputs.extend(Input::find(path)?.into_iter().map(|it| it.holding(Format::Queries)))
                }
                _ => inputs.extend(Input::find(path)?),
            }
        }
        Ok(inputs)
    }
}

fn taken(progress: &Progress) -> String {
    let counts = [
        (progress.events, "event"),
        (progress.edges, "edge"),
        (progress.manifests, "manifest"),
        (progress.scripts, "script"),
    ];
    let parts: Vec<_> = counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)).collect();
    let projects = join(progress.projects.iter().map(|name| format!("{name:?}")));
    let projects = if projects.is_empty() { projects } else { format!(" of {projects}") };
    if parts.is_empty() { "nothing".into() } else { parts.join(" and ") + &projects }
}
