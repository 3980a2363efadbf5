//! The commands: each turns its flags into a request, and prints the reply.

use std::io::Write;
use std::path::PathBuf;

use lineagedb::Direction;
use lineagedb::api::{self, Action, Question};
use lineagedb::formats::{Input, Layout, write_json};

use crate::failure::{Failure, Outcome};
use crate::flags::{actions, questions};
use crate::ingest;
use crate::render::{self, Format, Tree};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load OpenLineage events, dbt manifests, SQL, query logs and edge lists
    Ingest(ingest::Flags),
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
    Sql(crate::sql::Flags),
    /// Write nodes, edges and runs as Parquet or CSV, or for Neo4j
    Export {
        /// A new or empty folder. --format chooses parquet (the default), csv or neo4j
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
    Serve(crate::serve::Flags),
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
            Self::Downstream(it) => list::<api::ReachRequest>(it.flags, it.tree, |it| &mut it.list, session),
            Self::Upstream(it) => {
                let flags = questions::Reach { direction: Direction::Upstream, ..it.flags };
                list::<api::ReachRequest>(flags, it.tree, |it| &mut it.list, session)
            }
            Self::Between(it) => list::<api::BetweenRequest>(it.flags, it.tree, |it| &mut it.list, session),
            Self::Select(it) => list::<api::SelectRequest>(it.flags, it.tree, |it| &mut it.list, session),
            Self::Path(flags) => session.answer(api::PathRequest::from(flags)),
            Self::Diff { flags, run: None } => session.answer(api::DiffRequest::from(flags)),
            Self::Diff { flags, run: Some(second) } => {
                session.answer(api::RunDiffRequest::new(flags.name, second))
            }
            Self::History(flags) => session.answer(api::HistoryRequest::from(flags)),
            Self::Top(flags) => session.answer(api::TopRequest::from(flags)),
            Self::Log(flags) => session.answer(api::LogRequest::from(flags)),
            Self::Show { flags, facet: None } => session.answer(api::ShowRequest::from(flags)),
            Self::Show { flags, facet: Some(name) } => {
                let (reply, mut out) = (session.ask(api::ShowRequest::from(flags))?, render::stdout());
                Ok(write_json(reply.facet(&name)?, &mut out).and_then(|()| out.flush())?)
            }
            Self::Search(flags) => session.answer(api::SearchRequest::from(flags)),
            Self::Stats => session.answer(api::StatsRequest::default()),
            Self::Runs(flags) => session.answer(api::RunsRequest::from(flags)),
            Self::Trace(flags) => session.answer(api::TraceRequest::from(flags)),
            Self::Taint(flags) => session.answer(api::TaintRequest::from(flags)),
            Self::Overrides => session.answer(api::OverridesRequest::default()),
            Self::Link(flags) => session.perform(api::LinkRequest(flags.into())),
            Self::Unlink(flags) => session.perform(api::UnlinkRequest(flags.into())),
            Self::Retire(flags) => session.perform(api::RetireRequest::from(flags)),
            Self::Doctor { limit, naming } => {
                let mut request = api::DoctorRequest::default();
                request.limit = limit;
                let reply = session.ask(request)?;
                if naming {
                    session.print_as(&render::Prescription(&reply), &reply.notes, session.format())
                } else {
                    session.print(&reply)
                }
            }
            Self::Naming(flags) => naming(flags, session),
            Self::Alias(flags) => session.perform(api::AliasRequest::from(flags)),
            Self::Split(flags) => session.perform(api::SplitRequest::from(flags)),
            Self::Clean(flags) => session.perform(api::CleanRequest::from(flags)),
            Self::Unload(flags) => session.perform(api::UnloadRequest::from(flags)),
            Self::Revoke { ids } => session.perform(api::RevokeRequest::new(ids)),
            Self::Compact(flags) => compact(&flags.into(), session),
            Self::Retention { clear: false, .. } => session.answer(api::RetentionRequest::default()),
            Self::Retention { flags, .. } => session.perform(api::ClearRetentionRequest::from(flags)),
            Self::Verify => session.print(&api::VerifyRequest::new(session.plain()?.db()).run()?),
            Self::Backup { path } => {
                let reply = api::BackupRequest::new(path)
                    .perform(&session.plain()?.read_only()?, &session.context)?;
                session.print(&reply)
            }
            Self::Check(flags) => check(flags, session),
            Self::Sql(flags) => flags.run(session),
            Self::Export { folder } => export(folder, session),
            Self::Bench { queries, repeat } => bench(api::BenchRequest::new(queries, repeat), session),
            #[cfg(feature = "server")]
            Self::Serve(flags) => flags.run(session),
            Self::Completions { shell } => session.print_completions(shell),
        }
    }
}

/// A tree and a drawing need the edges.
fn list<Q: Question<Answer = api::Listing>>(
    flags: impl Into<Q>,
    tree: bool,
    options: fn(&mut Q) -> &mut api::ListOptions,
    session: &Session,
) -> Outcome {
    let (mut request, tree) = (flags.into(), tree && session.format() == Format::Text);
    options(&mut request).edges |= tree || session.format().is_drawing();
    options(&mut request).dbt = session.format() == Format::Dbt;
    let reply = session.ask(request)?;
    if tree { session.print_as(&Tree(&reply), &reply.notes, Format::Text) } else { session.print(&reply) }
}

fn naming(flags: actions::Naming, session: &Session) -> Outcome {
    if flags.file.is_none() && !flags.standard {
        return session.answer(api::NamingRequest::default());
    }
    let mut request = api::SetNamingRequest::default();
    request.rules = flags.file.map(lineagedb::Naming::read).transpose()?;
    (request.standard, request.dry_run) = (flags.standard, flags.dry_run);
    let store = if flags.dry_run { session.plain()?.open() } else { session.plain()?.create() };
    let reply = request.perform(&store?, &session.context)?;
    session.print(&reply)
}

fn compact(request: &api::CompactRequest, session: &Session) -> Outcome {
    let (mut store, bar) = (session.plain()?.open()?, render::progress_bar(None, "{spinner} {msg}"));
    let reply = request.run(&mut store, &session.context, |done| {
        bar.set_message(format!("{} examined", lineagedb::words::count(done.runs_examined, "run")));
    })?;
    drop((store, bar));
    session.print(&reply)
}

fn check(flags: questions::Check, session: &Session) -> Outcome {
    let rules = flags.rules.map(api::Rules::read).transpose()?.unwrap_or_default();
    let verdict = if let Some(path) = flags.dbt {
        let namespace = ingest::needed_namespace("--dbt", flags.namespace.as_deref(), session)?;
        let manifest = Input::manifest(path)?.read_manifest(namespace)?;
        let mut request =
            api::ProposalRequest::new(flags.source.iter().fold(manifest, |it, name| it.with_project(name)));
        request.rules = rules;
        request.perform(&session.read_only()?, &session.context)?
    } else {
        let mut request = api::CheckRequest::new(rules);
        request.time = flags.time.into();
        session.ask(request)?
    };
    match session.print(&verdict) {
        Ok(()) | Err(Failure::PipeClosed) if !verdict.passed() => Err(Failure::RuleBroken),
        other => other,
    }
}

fn export(folder: PathBuf, session: &Session) -> Outcome {
    let layout = match session.format() {
        Format::Csv => Layout::Csv,
        Format::Neo4j => Layout::Neo4j,
        #[cfg(feature = "parquet")]
        Format::Parquet | Format::Text | Format::Json => Layout::Parquet,
        _ => {
            return Err(Failure::Usage(
                "export writes --format csv, neo4j or, in a build with that feature, parquet".into(),
            ));
        }
    };
    let reply = session.ask(api::ExportRequest::new(folder, layout))?;
    session.print_as(
        &reply,
        &reply.notes,
        if session.format() == Format::Json { Format::Json } else { Format::Text },
    )
}

fn bench(request: api::BenchRequest, session: &Session) -> Outcome {
    let reply = session.plain()?.ask(request)?;
    session.print(&reply)?;
    match reply.classes.iter().map(|class| class.wrong).sum::<usize>() {
        0 => Ok(()),
        wrong => {
            Err(Failure::Failed(format!("{} had the wrong count", lineagedb::words::count(wrong, "answer"))))
        }
    }
}
