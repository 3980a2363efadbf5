//! The command line: flags in, text out. All else is the library's.

mod command;
#[cfg(feature = "kafka")]
mod consume;
mod failure;
mod flags;
mod ingest;
#[cfg(feature = "server")]
mod serve;
mod session;
mod sql;
mod terminal;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};

use command::Command;
use session::{Globals, Session};

const EXAMPLES: &str = "\
Examples:
  lineagedb ingest events.jsonl edges.csv
  lineagedb downstream analytics.orders --at \"7 days ago\" --tree
  lineagedb downstream analytics.orders --during \"last week\"
  lineagedb diff analytics.orders --from yesterday
  lineagedb upstream revenue --depth 2 --format json

Exit status: 0 success, 1 failure, 2 usage, 3 a rule of `check` is broken.";

/// A graph database for data lineage over time
#[derive(Parser)]
#[command(name = "lineagedb", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

/// Runs the command that `arguments` give after the program's name, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // redb panics on a damaged page. The library turns that into an error, which says all there is to say.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("redb-")) {
            report(panic);
        }
    }));
    let matches = Cli::command().get_matches_from(arguments);
    let Cli { globals, command } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let session = Session::new(globals, Cli::command(), &matches);
    let Err(failure) = command.run(&session) else { return 0 };
    let (message, status) = failure.explain();
    message
        .iter()
        .for_each(|message| terminal::tell(format!("error: {}", session.printing.with_flags(message))));
    status
}
