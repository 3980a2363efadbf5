//! What every command shares: the store, the clock, and the way out.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{ArgMatches, ValueHint};

use super::failure::{Failure, Outcome};
use super::terminal::tell;
use crate::api::Context;
use crate::api::operations::{Access, Call, Operation};
use crate::api::parameters::Keywords;
use crate::api::print::{Format, Printed, Printing, Report};
use crate::client::Client;
use crate::formats::Input;
use crate::model::Note;
use crate::{Options, Store, Time};

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds")
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The store's file
    #[arg(long, global = true, env = "LINEAGEDB", default_value = "lineage.db", value_name = "PATH")]
    db: PathBuf,
    /// A server to use in place of a file. Its token is LINEAGEDB_TOKEN
    #[arg(long, global = true, env = "LINEAGEDB_URL", value_name = "URL")]
    url: Option<String>,
    /// How to print results
    #[arg(long, global = true, default_value = "text")]
    format: Format,
    /// Memory for caches, in MiB
    #[arg(long, global = true, default_value_t = 512, value_name = "MIB")]
    memory: usize,
    /// How long to wait for another writer
    #[arg(long, global = true, default_value = "30", value_name = "SECONDS", value_parser = parse_seconds)]
    busy_timeout: Duration,
    /// Check every page of the store first, and not only those that are read, at about a second a gigabyte
    #[arg(long, global = true)]
    check_pages: bool,
}

#[derive(Clone)]
pub struct Session {
    pub context: Context,
    pub printing: Printing,
    globals: Globals,
    commands: clap::Command,
    /// Whether --db and --url are both on the command line.
    has_two_stores: bool,
}

impl Session {
    pub fn new(mut globals: Globals, commands: clap::Command, matches: &ArgMatches) -> Self {
        let [has_db, has_url] =
            ["db", "url"].map(|flag| matches.value_source(flag) == Some(ValueSource::CommandLine));
        // A flag counts before a variable, and a server or a consumer is never a client.
        let name = matches.subcommand_name().unwrap_or_default();
        globals
            .url
            .take_if(|url| url.is_empty() || !has_url && (has_db || ["serve", "consume"].contains(&name)));
        let flags = commands.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments);
        let flags = flags.filter_map(clap::Arg::get_long).chain(["url"]).map(String::from).collect();
        let printing = Printing { format: globals.format, flags, ..Printing::default() };
        Self {
            context: Context::new(Time::now()),
            printing,
            globals,
            commands,
            has_two_stores: has_db && has_url,
        }
    }

    pub fn is_remote(&self) -> bool {
        self.globals.url.is_some()
    }

    pub fn db(&self) -> &Path {
        &self.globals.db
    }

    /// For commands that change something, so that they refuse a format before they do.
    pub fn plain(&self) -> Outcome<&Self> {
        self.globals.format.require_plain()?;
        Ok(self)
    }

    fn store(&self, options: impl FnOnce(Options) -> Options) -> Outcome<Store> {
        if self.is_remote() {
            return Err(Failure::Usage(
                "this command works on a file, and cannot be done through a server; leave out --url".into(),
            ));
        }
        let Globals { db, memory, busy_timeout, check_pages, .. } = &self.globals;
        let usual = Options::new()
            .memory_budget(memory.saturating_mul(1 << 20))
            .busy_timeout(*busy_timeout)
            .check_pages(*check_pages);
        Ok(Store::open_with(db, &options(usual))?)
    }

    /// The store, which is made if it is missing.
    pub fn create(&self) -> Outcome<Store> {
        self.store(|options| options)
    }

    /// The same, without writing to it yet.
    #[cfg(feature = "server")]
    pub fn create_to_serve(&self) -> Outcome<Store> {
        self.store(|mut options| {
            options.writes_later = true;
            options
        })
    }

    /// The store, to write to. It must exist.
    pub fn open(&self) -> Outcome<Store> {
        self.store(|options| options.create(false))
    }

    pub fn read_only(&self) -> Outcome<Store> {
        self.store(|options| options.read_only(true))
    }

    /// Runs an operation on the file or the server, and prints its result.
    pub fn run(
        &self,
        operation: &Operation,
        keywords: Keywords,
        inputs: Vec<Input>,
        printing: &Printing,
    ) -> Outcome {
        emit(&self.printed(operation, keywords, inputs, printing)?)
    }

    /// The store is closed again before a slow reader of the output can hold it up.
    pub fn printed(
        &self,
        operation: &Operation,
        keywords: Keywords,
        inputs: Vec<Input>,
        printing: &Printing,
    ) -> Outcome<Printed> {
        if self.has_two_stores {
            return Err(Failure::Usage("give only one of --db and --url".into()));
        } else if let Some(url) = &self.globals.url {
            let token =
                ["LINEAGEDB_TOKEN", "LINEAGEDB_READ_TOKEN"].iter().find_map(|it| std::env::var(it).ok());
            return Ok(Client::new(url, token.as_deref())?.call(operation, keywords, inputs, printing)?);
        }
        let store = match operation.access {
            Access::Write if keywords.get("dry_run") == Some(&true.into()) => self.plain()?.read_only()?,
            Access::Write if operation.name == "set-naming" => self.plain()?.create()?,
            Access::Write => self.plain()?.open()?,
            _ => self.read_only()?,
        };
        Ok(operation.run(Call {
            keywords,
            inputs,
            printing,
            context: &self.context,
            store: &store,
            snapshot: None,
        })?)
    }

    pub fn print(&self, report: &dyn Report, notes: &[Note]) -> Outcome {
        emit(&self.printing.print(report, notes)?)
    }

    pub fn print_completions(&self, shell: clap_complete::Shell) -> Outcome {
        // Otherwise a shell offers file names for every value.
        let hint = |arg: clap::Arg| match arg.get_value_hint() {
            ValueHint::AnyPath => arg.value_hint(ValueHint::FilePath),
            ValueHint::Unknown if arg.get_action().takes_values() && arg.get_possible_values().is_empty() => {
                arg.value_hint(ValueHint::Other)
            }
            _ => arg,
        };
        let mut commands =
            self.commands.clone().mut_args(hint).mut_subcommands(|command| command.mut_args(hint));
        // The generator panics if a write fails, as on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut commands, "lineagedb", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}

fn emit(printed: &Printed) -> Outcome {
    let mut out = std::io::stdout().lock();
    let written = out.write_all(printed.output.as_bytes()).and_then(|()| out.flush()).map_err(Failure::from);
    if written.is_ok() {
        printed.messages.iter().for_each(tell);
    }
    match written {
        Ok(()) | Err(Failure::PipeClosed) if printed.has_failed_check => Err(Failure::RuleBroken),
        other => other,
    }
}
