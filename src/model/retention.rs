//! How long runs are kept.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::time::{Age, Time};

/// The rules that compactions have stored, and that later ones follow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RetentionPolicy {
    /// How long runs are kept in the namespaces that have no rule of their own.
    pub keep: Option<Age>,
    /// The namespaces of jobs that have a rule of their own.
    pub namespaces: BTreeMap<String, Keep>,
    /// The folder that gets the runs before they are removed.
    pub archive: Option<PathBuf>,
}

/// Which runs a namespace keeps: an age such as `365d`, or a time in RFC 3339.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(with = "String")]
#[non_exhaustive]
pub enum Keep {
    /// Those up to this old, so the horizon moves with each compaction.
    For(Age),
    /// Those from a fixed time on.
    Since(Time),
}

impl Keep {
    pub(crate) fn horizon(&self, now: Time) -> Time {
        match self {
            Self::For(age) => age.before(now),
            Self::Since(time) => *time,
        }
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::For(age) => age.fmt(f),
            Self::Since(time) => time.fmt(f),
        }
    }
}

impl Serialize for Keep {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
