//! How a command ends badly.

use std::io;

use crate::ErrorKind;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    Library(crate::Error),
    Failed(String),
    Usage(String),
    /// The report of `check` has said which.
    RuleBroken,
    /// Whoever read the output has had enough.
    PipeClosed,
}

impl Failure {
    /// What to say, and the exit status.
    pub fn explain(self) -> (Option<String>, u8) {
        match self {
            Self::Library(error) if error.kind() == ErrorKind::NoStore => {
                (Some(format!("{error}; make one with `lineagedb ingest`, or pass --db")), 1)
            }
            Self::Library(error) => {
                (Some(error.to_string()), if error.kind() == ErrorKind::BadRequest { 2 } else { 1 })
            }
            Self::Failed(message) => (Some(message), 1),
            Self::Usage(message) => (Some(message), 2),
            Self::RuleBroken => (None, 3),
            Self::PipeClosed => (None, 0),
        }
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self::Library(error)
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error.to_string())
    }
}

/// For writes to standard output. A command that reads a file names it in an error of its own.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }
}
