//! What every command shares: the store, the clock, and the way out.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use lineagedb::api::{Action, Context, Question, Reply};
use lineagedb::{Note, Options, Store, Time};

use crate::failure::Outcome;
use crate::render::{self, Format, Report};

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The store's file
    #[arg(long, global = true, env = "LINEAGEDB", default_value = "lineage.db", value_name = "PATH")]
    db: PathBuf,
    /// How to print results
    #[arg(long, global = true, default_value = "text")]
    format: Format,
    /// Memory for caches, in MiB
    #[arg(long, global = true, default_value_t = 512, value_name = "MIB")]
    memory: usize,
    /// How long to wait for another writer
    #[arg(long, global = true, default_value = "30", value_name = "SECONDS", value_parser = parse_seconds)]
    busy_timeout: Duration,
}

pub struct Session {
    pub context: Context,
    globals: Globals,
    /// All the commands, and the name of the one that runs.
    commands: clap::Command,
    name: String,
}

impl Session {
    pub fn new(globals: Globals, commands: clap::Command, name: &str) -> Self {
        Self { context: Context::new(Time::now()), globals, commands, name: name.into() }
    }

    pub fn db(&self) -> &Path {
        &self.globals.db
    }

    pub fn format(&self) -> Format {
        self.globals.format
    }

    /// For commands that change something, so that they refuse a format before they do.
    pub fn plain(&self) -> Outcome<&Self> {
        self.format().require_plain().map(|()| self)
    }

    fn store(&self, options: impl FnOnce(Options) -> Options) -> Outcome<Store> {
        let Globals { db, memory, busy_timeout, .. } = &self.globals;
        let usual = Options::new().memory_budget(memory.saturating_mul(1 << 20)).busy_timeout(*busy_timeout);
        Ok(Store::open_with(db, &options(usual))?)
    }

    /// The store, which is made if it is missing.
    pub fn create(&self) -> Outcome<Store> {
        self.store(|options| options)
    }

    /// The store, to write to. It must exist.
    pub fn open(&self) -> Outcome<Store> {
        self.store(|options| options.create(false))
    }

    pub fn read_only(&self) -> Outcome<Store> {
        self.store(|options| options.read_only(true))
    }

    /// The store is closed again before a slow reader of the output can hold it up.
    pub fn ask<Q: Question>(&self, request: Q) -> Outcome<Reply<Q::Answer>> {
        Ok(request.ask(&self.read_only()?.snapshot()?, &self.context)?)
    }

    pub fn answer<Q: Question>(&self, request: Q) -> Outcome
    where
        Reply<Q::Answer>: Report,
    {
        self.print(&self.ask(request)?)
    }

    pub fn perform<A: Action>(&self, request: A) -> Outcome
    where
        Reply<A::Answer>: Report,
    {
        let reply = request.perform(&self.plain()?.open()?, &self.context)?;
        self.print(&reply)
    }

    pub fn print<T>(&self, reply: &Reply<T>) -> Outcome
    where
        Reply<T>: Report,
    {
        self.print_as(reply, &reply.notes, self.format())
    }

    pub fn print_as(&self, report: &impl Report, notes: &[Note], format: Format) -> Outcome {
        let notes = notes.iter().map(|note| (note.code, self.with_flags(&note.text)));
        render::write(report, notes.collect(), format, &mut render::stdout())
    }

    /// The library names a setting as `` `known_at` ``, which here is `--known-at`.
    pub fn with_flags(&self, message: &str) -> String {
        let flags =
            self.commands.find_subcommand(&self.name).into_iter().flat_map(clap::Command::get_arguments);
        flags.filter_map(clap::Arg::get_long).fold(message.into(), |message, flag| {
            message.replace(&format!("`{}`", flag.replace('-', "_")), &format!("--{flag}"))
        })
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
