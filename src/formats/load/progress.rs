//! How far a load has come, and how far one got that failed.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::Error;
use crate::model::{Commit, Note};

/// How far a load has come.
#[derive(Clone, Debug, Default, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Progress {
    /// Events taken, and queries of logs.
    pub events: u64,
    /// Rows of edge lists taken.
    pub edges: u64,
    /// dbt manifests taken.
    pub manifests: u64,
    /// Scripts of SQL taken.
    pub scripts: u64,
    /// The projects of the manifests.
    pub projects: BTreeSet<String>,
    /// Bad parts of events that were left out, while the rest was taken.
    pub warnings: u64,
    /// Bad records passed over.
    pub rejected: u64,
    /// What is wrong with the first twenty of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejects: Vec<String>,
    /// Events and snapshots that changed nothing, because they are dated before a [horizon](crate::Retention).
    pub expired: u64,
    /// Bytes read, before unpacking.
    pub bytes: u64,
    /// The latest commit of this load.
    #[serde(serialize_with = "Commit::serialize_id_of_some")]
    #[schemars(with = "Option<u64>")]
    pub commit: Option<Commit>,
    /// What its user may not expect: the first hundred such things, and at the end what naming rules would
    /// mend, and whether facts expired.
    pub notes: Vec<Note>,
}

/// A load that stopped, with how far it got. `?` turns it into an [`Error`] with the same message.
#[derive(Debug)]
pub struct IngestError(Box<(Error, Committed)>);

/// What a load had taken at its latest commit.
#[derive(Debug, Default)]
pub(super) struct Committed {
    pub progress: Progress,
    pub place: Option<Place>,
}

/// The name of an input, and a line of it.
pub(super) type Place = (Arc<str>, u64);

impl IngestError {
    pub(super) fn new(cause: Error, committed: Committed) -> Self {
        Self(Box::new((cause, committed)))
    }

    /// What stopped the load.
    pub fn cause(&self) -> &Error {
        &self.0.0
    }

    /// What had been committed by then.
    pub fn committed(&self) -> &Progress {
        &self.0.1.progress
    }
}

impl fmt::Display for IngestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cause, Committed { progress: Progress { events, edges, .. }, place }) = &*self.0;
        match place {
            None => write!(f, "{cause}\nNothing was committed.")?,
            Some((name, line)) => write!(
                f,
                "{cause}\n{events} events and {edges} edges were committed, up to line {line} of {name}, and nothing after."
            )?,
        }
        f.write_str(" It is safe to load everything again.")
    }
}

impl std::error::Error for IngestError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause())
    }
}

impl From<IngestError> for Error {
    fn from(error: IngestError) -> Self {
        Self::new(error.cause().kind(), error.to_string()).caused_by(error)
    }
}
