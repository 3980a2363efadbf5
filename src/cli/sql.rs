//! `sql`.

use std::io;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::failure::{Failure, Outcome};
use super::flags;
use super::session::Session;
use crate::api::SqlRequest;
use crate::api::parameters::Request;
use crate::formats::{Format, Input};

#[derive(Args)]
struct Files {
    /// The script, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// A JSON object from the dotted names of tables to lists of their columns
    #[arg(long, value_name = "FILE.json")]
    tables: Option<PathBuf>,
}

pub fn declare() -> Command {
    let parameters = SqlRequest::parameters().without(&["text", "tables"]);
    Files::augment_args(flags::command("sql", &parameters))
}

fn read(path: &Path) -> Outcome<String> {
    let input = match path.as_os_str() == "-" {
        true => Input::stream("standard input", io::stdin(), Format::Sql),
        false => Input::file(path, Format::Sql),
    };
    Ok(input.read_text()?)
}

pub fn run(given: &ArgMatches, session: &Session) -> Outcome {
    session.plain()?;
    let files = Files::from_arg_matches(given)?;
    let mut keywords = flags::keywords(&SqlRequest::parameters(), given);
    keywords.insert("text".into(), read(&files.path)?.into());
    let mut request = SqlRequest::read(&keywords)?;
    if let Some(path) = files.tables {
        request.tables = serde_json::from_str(&read(&path)?).map_err(|cause| {
            let form = r#"{"db.schema.table": ["column", ...]}"#;
            Failure::Failed(format!("{}: {cause}; give it the form {form}", path.display()))
        })?;
    }
    let answer = request.run();
    session.print(&answer, &answer.notes)
}
