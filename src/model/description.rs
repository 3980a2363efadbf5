//! What describes a node: its columns and its tags.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A column of a dataset's schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Field {
    /// Its name. That of a nested field is its path, with dots.
    pub name: String,
    /// Its type, as the producer writes it.
    #[serde(rename = "type")]
    pub data_type: Option<String>,
    /// What it holds.
    pub description: Option<String>,
}

/// A tag of a dataset, a column or a job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Tag {
    /// Its name.
    pub key: String,
    /// Its value; `true` for a tag that is only a name.
    pub value: String,
    /// The column that has it, if not the whole dataset.
    pub column: Option<String>,
}

impl Tag {
    /// Whether this is `key=value`, or `key` with any value but `false`.
    pub fn matches(&self, wanted: &str) -> bool {
        match wanted.strip_prefix(self.key.as_str()) {
            Some("") => !self.value.eq_ignore_ascii_case("false"),
            Some(rest) => rest.strip_prefix('=') == Some(&self.value),
            None => false,
        }
    }
}

/// In the form that [`Tag::matches`] takes.
impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.value == "true" { f.write_str(&self.key) } else { write!(f, "{}={}", self.key, self.value) }
    }
}

/// Whether two columns are the same, or one is inside the other. Producers disagree about case, as SQL lets them.
pub(crate) fn overlap(first: &str, second: &str) -> bool {
    first.split('.').zip(second.split('.')).all(|(a, b)| a.eq_ignore_ascii_case(b))
}
