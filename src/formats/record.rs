//! One record of an export: named fields, however the names are spelled.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::Format;
use super::rows::{Row, is_absent};
use crate::facets::json_cause;
use crate::{Error, Result, Time, words};

/// Fields by the [`letters`] of their names.
pub(super) struct Record(BTreeMap<String, Value>);

/// `Valid From`, `valid-from` and `validFrom` are all `validfrom`.
fn letters(name: &str) -> String {
    name.to_lowercase().replace(|it: char| it.is_whitespace() || "_-\"".contains(it), "")
}

pub(super) fn is_heading(cell: &str, heading: &str) -> bool {
    letters(cell) == letters(heading)
}

/// What each kind of record is called, and the fields of which any one gives it away.
const KINDS: [(Format, &str, &[&str]); 8] = [
    (Format::DataHub, "a DataHub file", &["proposedSnapshot", "aspectName", "proposal", "proposals"]),
    (
        Format::Snowflake,
        "Snowflake's access history or object dependencies",
        &["direct_objects_accessed", "base_objects_accessed", "objects_modified", "referenced_object_name"],
    ),
    (
        Format::Databricks,
        "Databricks' lineage",
        &["source_table_full_name", "target_table_full_name", "source_path", "target_path"],
    ),
    (
        Format::BigQuery,
        "BigQuery's jobs",
        &["referenced_tables", "destination_table", "jobReference", "extra_info"],
    ),
    (Format::Atlas, "lineage from Atlas or Purview", &["guidEntityMap"]),
    (Format::Dataplex, "lineage from Dataplex", &["links", "lineageEvents"]),
    (Format::Amundsen, "Amundsen's lineage", &["source_table_key", "source_column_key"]),
    (Format::Queries, "a log of queries", &["query_text", "querytxt", "statement_text"]),
];

impl Record {
    pub fn new<K: AsRef<str>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self(fields.into_iter().map(|(name, value)| (letters(name.as_ref()), value)).collect())
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let refuse = |cause| Error::invalid(format!("this is not one JSON object ({})", json_cause(&cause)));
        serde_json::from_slice::<Map<String, Value>>(json).map(Self::new).map_err(refuse)
    }

    /// A record with the fields of a header, and no values.
    pub fn of_headings(row: &Row<'_>) -> Self {
        Self::new(row.cells().map(|heading| (heading, Value::Null)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(&letters(name))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn kind(&self) -> Option<(Format, &'static str)> {
        let all = |names: [&str; 2]| names.iter().all(|name| self.has(name));
        let known = KINDS.iter().find(|(.., signs)| signs.iter().any(|sign| self.has(sign)));
        (known.map(|&(format, what, _)| (format, what)))
            .or(all(["eventTime", "job"]).then_some((Format::OpenLineage, "an OpenLineage event")))
            .or(all(["source", "target"]).then_some((Format::Csv, "an edge list")))
    }

    /// What to say if it is plainly not of the kind that was `expected`.
    pub fn other_kind(&self, expected: Format) -> Option<Error> {
        let (format, what) = self.kind().filter(|kind| kind.0 != expected)?;
        Some(Error::invalid(format!("this looks like {what}; load it `as` {}", format.name())))
    }

    /// Refuses a record that is not of this kind.
    pub fn expect(&self, expected: Format) -> Result<()> {
        let (.., what, signs) = KINDS.iter().find(|kind| kind.0 == expected).unwrap_or(&KINDS[0]);
        if signs.iter().any(|sign| self.has(sign)) {
            return Ok(());
        }
        let needs = format!("{what} would have {}", signs.join(" or "));
        Err(self.other_kind(expected).unwrap_or_else(|| self.lacking(&needs)))
    }

    pub fn lacking(&self, needs: &str) -> Error {
        let found = words::some(Vec::from_iter(self.0.keys().map(|it| words::first_line(it))).into_iter());
        Error::invalid(format!("{needs}, and here there is [{found}]; name them so, or give the `delimiter`"))
    }

    /// A field as it stands.
    pub fn get(&self, name: &str) -> &Value {
        self.0.get(&letters(name)).unwrap_or(&Value::Null)
    }

    /// The first of some fields that has a value, as text. Exports spell the lack of one in several ways.
    pub fn text(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| match self.get(name) {
            Value::Null => None,
            Value::String(text) => Some(text.trim()).filter(|it| !is_absent(it)).map(Into::into),
            other => Some(other.to_string()),
        })
    }

    /// As [`text`](Self::text), for an id. Data frames and spreadsheets turn one of only digits into a float.
    pub fn id(&self, names: &[&str]) -> Result<Option<String>> {
        let Some((name, text)) = self.first(names) else { return Ok(None) };
        match as_written(&text) {
            Some(id) => Ok(Some(id.into())),
            None => Err(Error::invalid(format!(
                "{name}: {text:?} was saved as a float, and may have lost digits; export the column as text"
            ))),
        }
    }

    /// The first of some fields that has a value, with that.
    fn first<'a>(&self, names: &[&'a str]) -> Option<(&'a str, String)> {
        names.iter().find_map(|&name| Some((name, self.text(&[name])?)))
    }

    /// A field that is an array or an object. In CSV it is the text of one, which may be wrapped in an object under the
    /// field's own name. An object may also be spread over columns such as `name.part`.
    pub fn nested(&self, name: &str) -> Result<Value> {
        let refuse = |cause| Error::invalid(format!("{name}: this is not JSON ({})", json_cause(&cause)));
        let value = match self.0.get(&letters(name)) {
            None => return Ok(self.gathered(name)),
            Some(Value::String(text)) if is_absent(text.trim()) => Value::Null,
            Some(Value::String(text)) => serde_json::from_str(text).map_err(refuse)?,
            Some(value) => return Ok(value.clone()),
        };
        Ok(match value {
            Value::Object(fields) if fields.len() == 1 && fields.keys().all(|key| is_heading(key, name)) => {
                fields.into_values().next().unwrap_or_default()
            }
            value => value,
        })
    }

    fn gathered(&self, name: &str) -> Value {
        let prefix = format!("{}.", letters(name));
        let later = self.0.range(prefix.clone()..);
        let parts =
            later.map_while(|(key, value)| Some((key.strip_prefix(&prefix)?.to_owned(), value.clone())));
        Some(Map::from_iter(parts)).filter(|it| !it.is_empty()).map_or(Value::Null, Value::Object)
    }

    /// The items of a field that must be an array if it has a value.
    pub fn list(&self, name: &str) -> Result<Vec<Value>> {
        match self.nested(name)? {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok(items),
            _ => Err(Error::invalid(format!("{name}: this must be a JSON array; export the rows as JSON"))),
        }
    }

    /// The record in a field, or an empty one.
    pub fn inner(&self, name: &str) -> Result<Self> {
        self.nested(name).map(Self::from)
    }

    /// The first of some fields that has a value, as a time. A number counts from 1970, in whichever of seconds,
    /// milliseconds and microseconds puts it between 2001 and 2286.
    pub fn time(&self, names: &[&str]) -> Result<Option<Time>> {
        let Some((name, text)) = self.first(names) else { return Ok(None) };
        let mut micros =
            [1e6, 1e3, 1.0].into_iter().filter_map(|unit| Some(text.parse::<f64>().ok()? * unit));
        match micros.find(|micros| (1e15..1e16).contains(micros)) {
            Some(micros) => Ok(Some(Time::from_micros(micros.round() as i64))),
            None => text.parse().map(Some).map_err(|error: Error| error.within(name)),
        }
    }

    /// As [`time`](Self::time), where there must be one.
    pub fn needed_time(&self, names: &[&str]) -> Result<Time> {
        self.time(names)?
            .ok_or_else(|| Error::invalid(format!("{} is missing; export that column too", names[0])))
    }
}

/// An id as it was before it became a float, if it did. `None` if that cannot be known.
fn as_written(id: &str) -> Option<&str> {
    /// A float has every whole number below this.
    const EXACT: u64 = 1 << 53;
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    // With neither a point nor a sign, as in `12e4`, it is more likely hexadecimal.
    if id.contains(['e', 'E']) && id.contains(['.', ',', '+']) && id.replace(',', ".").parse::<f64>().is_ok()
    {
        return None;
    }
    match id.split_once(['.', ',']) {
        Some((whole, "0" | "00")) if is_digits(whole) => {
            whole.parse::<u64>().is_ok_and(|number| number < EXACT).then_some(whole)
        }
        _ => Some(id),
    }
}

impl From<Value> for Record {
    fn from(value: Value) -> Self {
        Self::new(if let Value::Object(fields) = value { fields } else { Map::new() })
    }
}
