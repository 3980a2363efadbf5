//! The command line: flags in, text out. All else is the library's.

mod command;
#[cfg(feature = "kafka")]
mod consume;
mod failure;
mod flags;
mod ingest;
#[cfg(feature = "server")]
mod mcp;
#[cfg(feature = "server")]
mod serve;
mod session;
mod sql;
mod terminal;

use std::ffi::OsString;

use clap::{Args, Command, FromArgMatches};

use crate::api::operations::Printing;
use failure::Outcome;
use session::{Globals, Session};

const EXAMPLES: &str = "\
Examples:
  lineagedb ingest events.jsonl edges.csv
  lineagedb downstream analytics.orders --at \"7 days ago\" --tree
  lineagedb downstream analytics.orders --during \"last week\"
  lineagedb diff analytics.orders --from yesterday
  lineagedb upstream revenue --depth 2 --format json

Exit status: 0 success, 1 failure, 2 usage, 3 a rule of `check` is broken.";

/// Runs the command that `arguments` give after the program's name, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // redb panics on a damaged page. The library turns that into an error, which says all there is to say.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("redb-")) {
            report(panic);
        }
    }));
    let mut printing = Printing::default();
    let Err(failure) = parse_and_run(arguments.into_iter().collect(), &mut printing) else { return 0 };
    let (message, status) = failure.explain();
    if let Some(message) = message {
        terminal::tell(format!("error: {}", printing.with_flags(&message)));
    }
    status
}

/// Leaves in `printing` how an error is to be printed.
fn parse_and_run(arguments: Vec<OsString>, printing: &mut Printing) -> Outcome {
    let program = Globals::augment_args(Command::new("lineagedb"))
        .about("A graph database for data lineage over time")
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(EXAMPLES)
        .max_term_width(100)
        .subcommands(command::declare()?)
        .subcommand_required(true)
        .arg_required_else_help(true);
    let matches = program.clone().get_matches_from(arguments);
    let session = Session::new(Globals::from_arg_matches(&matches)?, program, &matches);
    printing.clone_from(&session.printing);
    match matches.subcommand() {
        Some((name, given)) => command::run(name, given, &session),
        None => Ok(()),
    }
}
