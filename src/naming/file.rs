//! Naming rules as people write them.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::{fmt, fs};

use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::pattern::{Glob, Pattern, Suffix, missing_group};
use crate::{Error, Result, secrets};

/// A store's naming rules, which are a text in TOML. The default is the standard rules alone.
///
/// ```
/// use lineagedb::{Dataset, Event, Naming, Store, Time};
///
/// let store = Store::in_memory()?;
/// let mut batch = store.write()?;
/// for name in ["DB.RAW.ORDERS", "db.raw.orders"] {
///     batch.record(&Event::dataset(Dataset::new("warehouse", name), Time::now()))?;
/// }
/// let rules: Naming = r#"
///     [[case]]
///     namespace = "warehouse"
///     ignore = true
/// "#.parse()?;
/// batch.set_naming(&rules)?;
///
/// let snapshot = batch.snapshot()?;
/// assert_eq!(snapshot.find("DB.RAW.ORDERS")?, snapshot.find("db.raw.orders")?);
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", description = "Naming rules, as a text in TOML.")]
pub struct Naming {
    text: Arc<str>,
    pub(super) tables: Arc<Tables>,
    /// Whether they are from a time when the standard rules had to be asked for.
    is_old: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tables {
    standard: Option<Spanned<bool>>,
    pub rename: Vec<Spanned<RenameRule>>,
    pub case: Vec<Spanned<CaseRule>>,
    pub partition: Vec<Spanned<PartitionRule>>,
    pub overwrites: Vec<Spanned<OverwritesRule>>,
    pub jobs: Vec<Spanned<JobsRule>>,
}

/// The patterns that a rule has for the namespace and for the name.
pub(super) trait Rule {
    fn patterns(&self) -> [Option<&Pattern>; 2];

    fn has_two_names(&self) -> bool;
}

/// serde's `flatten` would let a misspelt key pass, so each kind of rule repeats the keys that choose names.
macro_rules! rules {
    ($($rule:ident { $($field:ident: $type:ty),+ })+) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $rule {
            namespace: Option<Glob>,
            name: Option<Glob>,
            pattern: Option<Pattern>,
            $(pub $field: $type),+
        }

        impl Rule for $rule {
            fn patterns(&self) -> [Option<&Pattern>; 2] {
                let [namespace, name] = [&self.namespace, &self.name].map(|it| it.as_ref().map(|glob| &glob.0));
                [namespace, name.or(self.pattern.as_ref())]
            }

            fn has_two_names(&self) -> bool {
                self.name.is_some() && self.pattern.is_some()
            }
        }
    )+};
}

rules! {
    RenameRule { to_namespace: Option<String>, to_name: Option<String> }
    CaseRule { ignore: bool }
    PartitionRule { suffix: Suffix }
    OverwritesRule { are: Overwrites }
    JobsRule { are: Jobs }
}

/// What a write that says it overwrites a dataset replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Overwrites {
    Whole,
    Partial,
}

/// What the runs of a job have to do with one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Jobs {
    Ordinary,
    /// It loops over tables, so only the runs with the same output are runs of the same work.
    PerOutput,
    /// Each run is a query of its own, whose edges last until its table is replaced.
    OneOff,
}

impl Tables {
    /// The first rule that cannot mean what it says, by its place in the text.
    fn fault(&self) -> Option<(usize, String)> {
        fn two_names(rules: &[Spanned<impl Rule>]) -> Option<(usize, String)> {
            let rule = rules.iter().find(|it| it.get_ref().has_two_names())?;
            Some((rule.span().start, "a rule has both name and pattern; give one".into()))
        }
        let renames = self.rename.iter().find_map(|rule| Some((rule.span().start, rule.get_ref().fault()?)));
        let Self { rename, case, partition, overwrites, jobs, .. } = self;
        [
            renames,
            two_names(rename),
            two_names(case),
            two_names(partition),
            two_names(overwrites),
            two_names(jobs),
        ]
        .into_iter()
        .flatten()
        .min()
    }
}

impl RenameRule {
    fn fault(&self) -> Option<String> {
        let patterns = self.patterns();
        let templates = [&self.to_namespace, &self.to_name];
        let missing = patterns
            .into_iter()
            .zip(templates)
            .find_map(|(pattern, it)| missing_group(pattern, it.as_ref()?));
        Some(match (patterns, templates) {
            (_, [None, None]) => "a rename has neither to_namespace nor to_name; give one".into(),
            (_, [_, Some(name)]) if name.is_empty() => "to_name is empty; give the new name".into(),
            ([_, None], [_, Some(_)]) => {
                "to_name would make all tables one; choose some by name or pattern".into()
            }
            ([None, None], _) => {
                "to_namespace would make all namespaces one; choose some by namespace".into()
            }
            _ => format!(
                "the pattern has no group {:?}; write ${{1}} for the first, and $$ for a dollar sign",
                missing?
            ),
        })
    }
}

impl Naming {
    /// The longest text, in bytes.
    const MAX_BYTES: usize = 4 << 20;

    /// Rules that change no name.
    pub(crate) fn none() -> &'static Self {
        static NONE: LazyLock<Naming> = LazyLock::new(|| Naming::default().as_before_format_3());
        &NONE
    }

    pub(crate) fn standard() -> &'static Self {
        static STANDARD: LazyLock<Naming> = LazyLock::new(Naming::default);
        &STANDARD
    }

    /// What the same text meant in formats 1 and 2.
    pub(crate) fn as_before_format_3(&self) -> Self {
        Self { is_old: true, ..self.clone() }
    }

    /// What it means now.
    pub(crate) fn as_today(&self) -> Self {
        Self { is_old: false, ..self.clone() }
    }

    /// Reads rules from a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or has a fault. The message gives the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut text = String::new();
        fs::File::open(path)
            .and_then(|file| {
                let file = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
                file.take(2 * Self::MAX_BYTES as u64).read_to_string(&mut text)
            })
            .map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
        text.parse().map_err(|error: Error| error.within(path.display()))
    }

    /// These rules, with `standard = true`: each name is then listed in its standard spelling.
    ///
    /// # Errors
    ///
    /// If that makes the text too long.
    pub fn with_standard(&self) -> Result<Self> {
        let mut text = self.to_string();
        match &self.tables.standard {
            Some(value) => text.replace_range(value.span(), "true"),
            None => {
                text.insert_str(0, if text.is_empty() { "standard = true\n" } else { "standard = true\n\n" })
            }
        }
        text.parse()
    }

    /// Whether the standard rules are among them.
    pub(crate) fn has_standard(&self) -> bool {
        self.tables.standard.as_ref().map_or(!self.is_old, |it| *it.get_ref())
    }

    /// Whether they can list a name under another, though the store has no other spelling of it.
    pub(crate) fn rewrites(&self) -> bool {
        self.asks_for_standard()
            || self.tables.rename.len() + self.tables.case.len() + self.tables.partition.len() > 0
    }

    pub(super) fn asks_for_standard(&self) -> bool {
        self.tables.standard.as_ref().is_some_and(|it| *it.get_ref())
    }

    /// Whether there is no rule, as the standard ones are turned off and no other is written.
    pub fn is_empty(&self) -> bool {
        !self.has_standard()
            && !self.rewrites()
            && self.tables.overwrites.is_empty()
            && self.tables.jobs.is_empty()
    }

    /// The text, as it was given but for credentials.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Naming {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > Self::MAX_BYTES {
            return Err(Error::invalid(
                "the naming rules are longer than 4 MiB; let one pattern stand for many names",
            ));
        }
        let text = &*secrets::rules(text);
        let tables: Tables =
            toml::from_str(text).map_err(|cause| Error::invalid(cause.to_string().trim_end()))?;
        match tables.fault() {
            Some((place, fault)) => {
                Err(Error::invalid(format!("line {}: {fault}", text[..place].split('\n').count())))
            }
            None => Ok(Self { text: text.into(), tables: tables.into(), is_old: false }),
        }
    }
}

impl TryFrom<String> for Naming {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Naming> for String {
    fn from(naming: Naming) -> Self {
        naming.to_string()
    }
}

impl PartialEq for Naming {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.has_standard() == other.has_standard()
    }
}

impl Eq for Naming {}

impl fmt::Display for Naming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Naming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Naming").field(&self.text).finish()
    }
}
