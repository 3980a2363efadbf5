//! The commands: each turns its flags into a request, and prints the reply.

use std::path::PathBuf;

use serde_json::json;

use super::failure::{Failure, Outcome};
use super::flags::{actions, questions};
use super::session::Session;
use super::{ingest, terminal};
use crate::formats::Input;
use crate::operations::{CheckFiles, NamingFile};
use crate::present::{Format, Printing};
use crate::{Direction, Naming, api, words};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load OpenLineage events, dbt manifests, SQL, query logs, catalogs and edge lists
    Ingest(ingest::Flags),
    /// Load OpenLineage events from a Kafka topic
    #[cfg(feature = "kafka")]
    Consume(super::consume::Flags),
    /// List what a node feeds
    Downstream(questions::Listing<questions::Reach>),
    /// List what feeds a node
    Upstream(questions::Listing<questions::Reach>),
    /// Show one shortest path from one node to another
    Path(questions::Path),
    /// List all that is downstream of one node and upstream of another
    Between(questions::Listing<questions::Between>),
    /// List nodes by dbt's selection syntax
    Select(questions::Listing<questions::Select>),
    /// Show what a node's lineage gained and lost between two times, or how two runs differ
    Diff {
        #[command(flatten)]
        flags: questions::Diff,
        /// The id of a second run, to compare with the first
        #[arg(conflicts_with_all = ["from", "to", "upstream", "downstream", "known_at"])]
        run: Option<String>,
    },
    /// Show each change to a node's own edges
    History(questions::History),
    /// Rank datasets by how much is downstream
    Top(questions::Top),
    /// List commits, for --known-at
    Log(questions::Log),
    /// Wait for the next commit, and list the edges that it changed
    Wait(questions::Wait),
    /// Show a node's schema, owners, tags, aliases and facets
    Show {
        #[command(flatten)]
        flags: questions::Show,
        /// Print only this facet, as it was sent
        #[arg(long, value_name = "NAME")]
        facet: Option<String>,
    },
    /// Find datasets and jobs by part of their name
    Search(questions::Search),
    /// Count what the store holds
    Stats,
    /// List runs, or show one
    Runs(questions::Runs),
    /// Show which runs made a dataset what it was
    Trace(questions::Trace),
    /// Show where bad data went, and which jobs to run again
    Taint(questions::Taint),
    /// List what looks wrong in the store, each thing with its remedy
    Doctor {
        /// List at most this many findings of each kind [default: 20]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Print only a whole file of naming rules that mends what rules can
        #[arg(long, conflicts_with = "limit")]
        naming: bool,
    },
    /// Show or set the rules that say which names are one table
    Naming(actions::Naming),
    /// List the corrections made by hand
    Overrides,
    /// Add an edge by hand
    Link(actions::Edge),
    /// Hide an edge, whoever claims it, and the column edges that go along it
    Unlink(actions::Edge),
    /// End the edges of jobs that no longer run
    Retire(actions::Retire),
    /// Make two names one dataset
    Alias(actions::Alias),
    /// Part two names that a symlink or a naming rule joined wrongly
    Split(actions::Split),
    /// Say that a dataset was mended by hand, for `taint`
    Clean(actions::Clean),
    /// Take overrides back
    Revoke {
        /// Ids from `overrides`
        #[arg(required = true, value_name = "ID")]
        ids: Vec<u64>,
    },
    /// Take back the manifests of a dbt project that were loaded wrongly
    Unload(actions::Unload),
    /// Fold old runs into monthly summaries, and shrink the file
    Compact(actions::Compact),
    /// Show the retention policy that compaction has stored, or clear it
    Retention {
        /// Clear it. Holds stay
        #[arg(long)]
        clear: bool,
        #[command(flatten)]
        flags: actions::ClearRetention,
    },
    /// Read the whole store, and check it
    Verify,
    /// Copy the store to a new file, while it is in use
    Backup {
        /// The new file
        path: PathBuf,
    },
    /// Hold the lineage, or a proposed dbt manifest, against rules
    Check(questions::Check),
    /// Show the lineage of a script of SQL. It needs no store
    Sql(crate::cli::sql::Flags),
    /// Write nodes, edges and runs as Parquet or CSV, or for Neo4j or DataHub
    Export {
        /// A new or empty folder. --format chooses parquet (the default), csv, neo4j or datahub
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Replay a file of queries, check their counts, and report latency
    Bench {
        /// A CSV file with the columns class, node, direction, depth, at and count. An empty depth is
        /// no limit, and the count includes jobs
        #[arg(value_name = "QUERIES.csv")]
        queries: PathBuf,
        /// Timed passes, after one untimed pass
        #[arg(long, default_value_t = 10, value_name = "PASSES", value_parser = clap::value_parser!(u32).range(1..))]
        repeat: u32,
    },
    /// Take OpenLineage events over HTTP, answer questions, and show the explorer
    #[cfg(feature = "server")]
    Serve(crate::cli::serve::Flags),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example:\n  source <(lineagedb completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self, session: &Session) -> Outcome {
        match self {
            Self::Ingest(flags) => flags.run(session),
            #[cfg(feature = "kafka")]
            Self::Consume(flags) => flags.run(session),
            Self::Downstream(it) => {
                in_form("downstream", api::ReachRequest::from(it.flags), it.tree, session)
            }
            Self::Upstream(it) => {
                let flags = questions::Reach { direction: Direction::Upstream, ..it.flags };
                in_form("upstream", api::ReachRequest::from(flags), it.tree, session)
            }
            Self::Between(it) => in_form("between", api::BetweenRequest::from(it.flags), it.tree, session),
            Self::Select(it) => in_form("select", api::SelectRequest::from(it.flags), it.tree, session),
            Self::Path(flags) => session.run("path", api::PathRequest::from(flags)),
            Self::Diff { flags, run: None } => session.run("diff", api::DiffRequest::from(flags)),
            Self::Diff { flags, run: Some(second) } => {
                session.run("run-diff", api::RunDiffRequest::new(flags.name, second))
            }
            Self::History(flags) => session.run("history", api::HistoryRequest::from(flags)),
            Self::Top(flags) => session.run("top", api::TopRequest::from(flags)),
            Self::Log(flags) => session.run("log", api::LogRequest::from(flags)),
            Self::Wait(flags) => session.run("wait", api::WaitRequest::from(flags)),
            Self::Show { flags, facet } => {
                let mut request = json!(api::ShowRequest::from(flags));
                request["facet"] = facet.into();
                session.run("show", request)
            }
            Self::Search(flags) => session.run("search", api::SearchRequest::from(flags)),
            Self::Stats => session.run("stats", json!({})),
            Self::Runs(flags) => session.run("runs", api::RunsRequest::from(flags)),
            Self::Trace(flags) => session.run("trace", api::TraceRequest::from(flags)),
            Self::Taint(flags) => session.run("taint", api::TaintRequest::from(flags)),
            Self::Doctor { limit, naming } => in_form("doctor", json!({ "limit": limit }), naming, session),
            Self::Naming(actions::Naming { file: None, standard: false, .. }) => {
                session.run("naming", json!({}))
            }
            Self::Naming(actions::Naming { file, standard, dry_run }) => {
                let rules = file.map(Naming::read).transpose()?.map(|it| it.as_str().into());
                session.run("set-naming", NamingFile { rules, standard, dry_run })
            }
            Self::Overrides => session.run("overrides", json!({})),
            Self::Link(flags) => session.run("link", api::EdgeOverride::from(flags)),
            Self::Unlink(flags) => session.run("unlink", api::EdgeOverride::from(flags)),
            Self::Retire(flags) => session.run("retire", api::RetireRequest::from(flags)),
            Self::Alias(flags) => session.run("alias", api::AliasRequest::from(flags)),
            Self::Split(flags) => session.run("split", api::SplitRequest::from(flags)),
            Self::Clean(flags) => session.run("clean", api::CleanRequest::from(flags)),
            Self::Unload(flags) => session.run("unload", api::UnloadRequest::from(flags)),
            Self::Revoke { ids } => session.run("revoke", api::RevokeRequest::new(ids)),
            Self::Compact(flags) => compact(&flags.into(), session),
            Self::Retention { clear: false, .. } => session.run("retention", json!({})),
            Self::Retention { flags, .. } => {
                session.run("clear-retention", api::ClearRetentionRequest::from(flags))
            }
            Self::Verify if session.is_remote() => session.run("verify", json!({})),
            // A store that is too damaged to open in the usual way still gets its diagnosis.
            Self::Verify => session.print(&api::VerifyRequest::new(session.plain()?.db()).run()?, &[]),
            Self::Backup { path } => session.plain()?.run("backup", api::BackupRequest::new(path)),
            Self::Check(flags) => check(flags, session),
            Self::Sql(flags) => flags.run(session),
            Self::Export { folder } => export(folder, session),
            Self::Bench { queries, repeat } => bench(&api::BenchRequest::new(queries, repeat), session),
            #[cfg(feature = "server")]
            Self::Serve(flags) => flags.run(session),
            Self::Completions { shell } => session.print_completions(shell),
        }
    }
}

fn in_form(
    operation: &str,
    request: impl serde::Serialize,
    is_other_form: bool,
    session: &Session,
) -> Outcome {
    session.run_with(operation, request, Vec::new(), &Printing { is_other_form, ..session.printing.clone() })
}

/// On a file it shows how far it has come.
fn compact(request: &api::CompactRequest, session: &Session) -> Outcome {
    if session.is_remote() {
        return session.run("compact", request);
    }
    let (mut store, bar) = (session.plain()?.open()?, terminal::progress_bar(None, "{spinner} {msg}"));
    let reply = request.run(&mut store, &session.context, |done| {
        bar.set_message(format!("{} examined", words::count(done.runs_examined, "run")));
    })?;
    drop((store, bar));
    session.print(&reply, &reply.notes)
}

fn check(flags: questions::Check, session: &Session) -> Outcome {
    let rules = flags.rules.map(api::Rules::read).transpose()?;
    flags
        .dbt
        .as_ref()
        .map(|_| ingest::needed_namespace("--dbt", flags.namespace.as_deref(), session))
        .transpose()?;
    let manifest = flags.dbt.map(Input::manifest).transpose()?;
    let request =
        CheckFiles { rules, namespace: flags.namespace, source: flags.source, time: flags.time.into() };
    session.run_with("check", request, Vec::from_iter(manifest), &session.printing)
}

/// `--format` chooses the files, and only JSON is also a form for the report.
fn export(folder: PathBuf, session: &Session) -> Outcome {
    let files = Some(session.format()).filter(|it| !matches!(it, Format::Text | Format::Json));
    let printing =
        Printing { format: files.map_or(session.format(), |_| Format::Text), ..session.printing.clone() };
    let request = json!({ "folder": folder.to_string_lossy(), "format": files });
    session.run_with("export", request, Vec::new(), &printing)
}

fn bench(request: &api::BenchRequest, session: &Session) -> Outcome {
    let reply = api::Question::ask(request, &session.plain()?.read_only()?.snapshot()?, &session.context)?;
    session.print(&reply, &reply.notes)?;
    match reply.classes.iter().map(|class| class.wrong).sum::<usize>() {
        0 => Ok(()),
        wrong => Err(Failure::Failed(format!("{} had the wrong count", words::count(wrong, "answer")))),
    }
}
