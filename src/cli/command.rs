//! The commands. Each operation is one, with the flags of its request. Only those that read files of their own, or
//! stand for two operations, have anything here.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches, value_parser};
use serde_json::{Value, json};

use super::failure::{Failure, Outcome};
use super::session::Session;
use super::{flags, ingest, sql, terminal};
use crate::api::operations::{self, Format, OPERATIONS, Operation, Printing};
use crate::api::parameters::{Keywords, Request};
use crate::api::{self, Question};
use crate::formats::Input;
use crate::{Naming, words};

pub fn declare() -> crate::Result<Vec<Command>> {
    let mut commands = Vec::new();
    for operation in OPERATIONS.iter() {
        commands.extend(of_operation(operation)?);
    }
    commands.push(sql::declare());
    commands.push(flags::command("bench", &api::BenchRequest::parameters()));
    #[cfg(feature = "server")]
    commands.push(super::serve::Flags::augment_args(Command::new("serve")));
    #[cfg(feature = "server")]
    commands.push(super::mcp::Flags::augment_args(Command::new("mcp")));
    #[cfg(feature = "kafka")]
    commands.push(super::consume::Flags::augment_args(Command::new("consume")));
    commands.push(Completions::augment_args(Command::new("completions")));
    Ok(commands)
}

/// Prints a script that completes commands and flags in a shell.
#[derive(Args)]
#[command(after_help = "Example:\n  source <(lineagedb completions bash)")]
struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

fn switch(name: &'static str, about: &'static str) -> Arg {
    Arg::new(name).long(name).help(about).action(ArgAction::SetTrue)
}

fn file(name: &'static str, label: &'static str, about: &'static str) -> Arg {
    Arg::new(name).value_name(label).help(about).value_parser(value_parser!(PathBuf))
}

/// Nothing if another command stands for the operation.
fn of_operation(operation: &Operation) -> crate::Result<Option<Command>> {
    let Operation { name, parameters, .. } = operation;
    let bare = Command::new(*name).about(parameters.about);
    let mut command = flags::command(name, parameters);
    if let Some(form) = operation.other_form {
        command = command.arg(switch(form.flag, form.about).conflicts_with(form.excludes));
    }
    Ok(Some(match *name {
        "run-diff" | "set-naming" | "clear-retention" => return Ok(None),
        "verify" => bare,
        "ingest" => ingest::Files::augment_args(command),
        "unload" => command.mut_arg("project", |it| it.value_name("SOURCE")),
        "select" => command.mut_arg("exclude", |flag| flag.num_args(1..)),
        "export" => command
            .after_help("--format chooses the files: parquet, which is the default, csv, neo4j or datahub."),
        "diff" => {
            let second =
                Arg::new("run").value_name("RUN").help("With the id of a run as NAME, that of a second.");
            command
                .about(
                    "Finds what a node's lineage gained and lost between two times, or how two runs differ.",
                )
                .mut_arg("from", |it| it.long("from").required(false).required_unless_present("run"))
                .mut_arg("to", |it| it.long("to"))
                .arg(second.conflicts_with_all(["from", "to", "upstream", "downstream", "known_at"]))
        }
        "naming" => flags::with_flags(bare, &operations::named("set-naming")?.parameters, &["rules"])
            .about("Shows or sets the rules that say which names are one table.")
            .arg(file(
                "file",
                "FILE.toml",
                "Make these the rules, in place of all that the store has. An empty file takes them back.",
            ))
            .group(ArgGroup::new("change").args(["file", "standard"]).multiple(true))
            .mut_arg("dry_run", |flag| flag.requires("change")),
        "retention" => flags::with_flags(bare, &operations::named("clear-retention")?.parameters, &[])
            .about("Shows the retention policy that compaction has stored, or clears it.")
            .arg(switch("clear", "Clear it. Holds and the archive stay."))
            .mut_arg("namespace", |flag| flag.requires("clear")),
        "check" => {
            let rules = file(
                "file",
                "RULES",
                "A TOML file of [[breaking]], [[forbid]], [[owners]] and [[coverage]] rules.",
            );
            let about = "Try this manifest as of now, and commit nothing. Only the violations that it adds fail the check.";
            flags::with_flags(bare, parameters, &["rules"])
                .arg(rules.required_unless_present("dbt"))
                .arg(file("dbt", "MANIFEST", about).long("dbt").conflicts_with_all(["when", "known_at"]))
                .mut_arg("namespace", |flag| flag.requires("dbt"))
                .mut_arg("source", |flag| flag.requires("dbt"))
        }
        _ => command,
    }))
}

pub fn run(name: &str, given: &ArgMatches, session: &Session) -> Outcome {
    match name {
        "sql" => sql::run(given, session),
        "bench" => bench(given, session),
        #[cfg(feature = "server")]
        "serve" => super::serve::Flags::from_arg_matches(given)?.run(session),
        #[cfg(feature = "server")]
        "mcp" => super::mcp::Flags::from_arg_matches(given)?.run(session),
        #[cfg(feature = "kafka")]
        "consume" => super::consume::Flags::from_arg_matches(given)?.run(session),
        "completions" => session.print_completions(Completions::from_arg_matches(given)?.shell),
        "diff" if given.contains_id("run") => {
            let mut runs = Keywords::new();
            runs.insert("first".into(), json!(given.get_one::<Value>("name")));
            runs.insert("second".into(), json!(given.get_one::<String>("run")));
            session.run(operations::named("run-diff")?, runs, Vec::new(), &session.printing)
        }
        "naming" if given.contains_id("change") => operate("set-naming", given, session),
        "retention" if given.get_flag("clear") => operate("clear-retention", given, session),
        _ => operate(name, given, session),
    }
}

fn operate(name: &str, given: &ArgMatches, session: &Session) -> Outcome {
    let operation = operations::named(name)?;
    let mut keywords = flags::keywords(&operation.parameters, given);
    let mut inputs = Vec::new();
    let mut printing = session.printing.clone();
    printing.is_other_form = operation.other_form.is_some_and(|form| given.get_flag(form.flag));
    match name {
        "ingest" => return ingest::Files::from_arg_matches(given)?.run(keywords, session),
        "compact" if !session.is_remote() => return compact(&keywords, session),
        // A store that is too damaged to open in the usual way still gets its diagnosis.
        "verify" if !session.is_remote() => {
            return session.print(&api::VerifyRequest::new(session.plain()?.db()).run()?, &[]);
        }
        "backup" => _ = session.plain()?,
        "set-naming" => {
            if let Some(path) = given.get_one::<PathBuf>("file") {
                keywords.insert("rules".into(), Naming::read(path)?.as_str().into());
            }
        }
        "check" => {
            if let Some(path) = given.get_one::<PathBuf>("file") {
                keywords.insert("rules".into(), json!(api::Rules::read(path)?));
            }
            if let Some(path) = given.get_one::<PathBuf>("dbt") {
                inputs.push(Input::manifest(path)?);
            }
        }
        // `--format` chooses the files, and only JSON is also a form for the report.
        "export" if !matches!(printing.format, Format::Text | Format::Json) => {
            keywords.insert("format".into(), json!(printing.format));
            printing = Printing { format: Format::Text, ..printing };
        }
        _ => {}
    }
    session.run(operation, keywords, inputs, &printing)
}

/// On a file it shows how far it has come.
fn compact(keywords: &Keywords, session: &Session) -> Outcome {
    let request = api::CompactRequest::read(keywords)?;
    let store = if request.dry_run { session.plain()?.read_only() } else { session.plain()?.open() }?;
    let bar = terminal::progress_bar(None, "{spinner} {msg}");
    let reply = request.run(&store, &session.context, |done| {
        bar.set_message(format!("{} examined", words::count(done.runs_examined, "run")));
    })?;
    drop((store, bar));
    session.print(&reply, &reply.notes)
}

fn bench(given: &ArgMatches, session: &Session) -> Outcome {
    let request = api::BenchRequest::read(&flags::keywords(&api::BenchRequest::parameters(), given))?;
    let reply = request.ask(&session.plain()?.read_only()?.snapshot()?, &session.context)?;
    session.print(&reply, &reply.notes)?;
    match reply.classes.iter().map(|class| class.wrong).sum::<usize>() {
        0 => Ok(()),
        wrong => Err(Failure::Failed(format!("{} had the wrong count", words::count(wrong, "answer")))),
    }
}
