//! The file of rules.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Error, Result};

/// How long lineage may go unreported before it counts as stale, unless a rule says otherwise.
pub(crate) const STALE_AFTER: Duration = Duration::from_hours(30 * 24);

/// The rules of a check: `[[breaking]]`, `[[forbid]]`, `[[owners]]` and `[[coverage]]` tables in TOML. The default has none.
///
/// ```
/// let rules: lineagedb::api::Rules = r#"
///     [[forbid]]
///     name = "Personal data is not published"
///     tag = "pii"
///     reaches = "public"
/// "#.parse()?;
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Rules(pub(super) Tables, pub(super) String);

/// As the text of their file.
impl Serialize for Rules {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.1)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tables {
    pub breaking: Vec<Breaking>,
    pub forbid: Vec<Forbid>,
    pub owners: Vec<Owners>,
    pub coverage: Vec<Coverage>,
}

/// A proposed change must not break its own build, nor remove or retype what is still in use.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Breaking {
    pub name: String,
    /// Pass where it cannot be told whether something is removed, or is in use.
    #[serde(default)]
    pub allow_unknown: bool,
}

/// What has `tag` must not reach what has the tag `reaches`, nor go outside the namespaces in `leaves`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Forbid {
    pub name: String,
    pub tag: String,
    pub reaches: Option<String>,
    pub leaves: Option<Vec<String>>,
    #[serde(default)]
    pub unless_masked: bool,
    #[serde(default)]
    pub direct: bool,
    #[serde(default)]
    pub allow_unused_tags: bool,
}

/// The datasets with the tag `upstream_of`, and all that feed them, must have an owner.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Owners {
    pub name: String,
    pub upstream_of: String,
    #[serde(default)]
    pub allow_unused_tags: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Coverage {
    pub name: String,
    pub min_percent_datasets: Option<f64>,
    pub min_percent_columns: Option<f64>,
    pub max_percent_by_hand: Option<f64>,
    pub max_percent_stale: Option<f64>,
    pub stale_after: Option<String>,
}

impl FromStr for Rules {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let tables: Tables = toml::from_str(text).map_err(|cause| Error::invalid(cause.to_string()))?;
        tables.fault().map_or(Ok(Self(tables, text.into())), |fault| Err(Error::invalid(fault)))
    }
}

impl TryFrom<String> for Rules {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl Rules {
    /// The rules in a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is not such TOML, or has a rule that could never be broken.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path)
            .map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
        text.parse().map_err(|error: Error| error.within(path.display()))
    }

    /// The names of those that only a proposed change can break.
    pub(crate) fn of_changes(&self) -> Vec<&String> {
        self.0.breaking.iter().map(|it| &it.name).collect()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.0.names()
    }
}

impl Tables {
    fn names(&self) -> impl Iterator<Item = &String> {
        let breaking = self.breaking.iter().map(|it| &it.name);
        let forbid = self.forbid.iter().map(|it| &it.name);
        let owners = self.owners.iter().map(|it| &it.name);
        let coverage = self.coverage.iter().map(|it| &it.name);
        breaking.chain(forbid).chain(owners).chain(coverage)
    }

    /// A rule that could never be broken is a slip.
    fn fault(&self) -> Option<String> {
        let has_limits = |it: &&Coverage| {
            let limits = [
                it.min_percent_datasets,
                it.min_percent_columns,
                it.max_percent_by_hand,
                it.max_percent_stale,
            ];
            limits.iter().any(Option::is_some) && limits.iter().flatten().all(|it| (0.0..=100.0).contains(it))
        };
        if self.names().next().is_none() {
            Some("there is no rule; add a [[breaking]], a [[forbid]], an [[owners]] or a [[coverage]]".into())
        } else if let Some(name) = self.names().find(|name| self.names().filter(|it| it == name).count() > 1)
        {
            Some(format!("two rules are named {name:?}; rename one"))
        } else if let Some(rule) = self.forbid.iter().find(|it| it.reaches.is_none() && it.leaves.is_none()) {
            Some(format!("{:?} forbids nothing; give it `reaches` or `leaves`", rule.name))
        } else {
            let rule = self.coverage.iter().find(|it| !has_limits(it))?;
            Some(format!("{:?} needs a min_percent_… or a max_percent_…, each from 0 to 100", rule.name))
        }
    }
}
