//! Makes a facet from its JSON, and looks into that.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::json::text;
use super::size;
use crate::model::{Facet, Meaning};
use crate::{Error, Result, secrets};

impl Facet {
    /// How deep a facet's arrays and objects may nest.
    const MAX_NESTING: usize = 512;

    /// The facet `name`, with `json` as its body.
    ///
    /// # Errors
    ///
    /// If `json` is not JSON or is past a limit, or the facet bears on the graph and lacks the form that the
    /// OpenLineage specification gives it.
    pub fn new(name: &str, json: &str) -> Result<Self> {
        serde_json::from_str::<IgnoredAny>(json)
            .map_err(|error| Error::invalid(format!("the facet {name:?} is not JSON: {error}")))?;
        let facet = Self::from_valid_json(name, json)?;
        match facet.faults().first() {
            Some(fault) => Err(Error::invalid(fault)),
            None => Ok(facet),
        }
    }

    pub(crate) fn from_valid_json(name: &str, json: &str) -> Result<Self> {
        size::check_size(name, json)?;
        let json = secrets::cleaned(compact(json)?, |json| secrets::facet(name, json));
        let meaning = Meaning::of(name, &json);
        Ok(Self::with_faults(name, json, meaning))
    }

    pub(crate) fn of(name: &str, body: &Value) -> Result<Self> {
        Self::from_valid_json(name, &body.to_string())
    }

    /// Whether the value at a dotted `path`, which starts with the facet's name, is `wanted`. Any item of
    /// an array will do.
    pub(crate) fn has(&self, path: &str, wanted: &str) -> bool {
        fn inside<'a>(path: &'a str, key: &str) -> Option<&'a str> {
            path.strip_prefix(key)
                .and_then(|rest| if rest.is_empty() { Some("") } else { rest.strip_prefix('.') })
        }
        fn has(value: &Value, path: &str, wanted: &str) -> bool {
            match value {
                Value::Array(items) => items.iter().any(|item| has(item, path, wanted)),
                // Keys may hold dots themselves.
                Value::Object(entries) => entries
                    .iter()
                    .any(|(key, value)| inside(path, key).is_some_and(|rest| has(value, rest, wanted))),
                _ => path.is_empty() && text(value).is_some_and(|text| text == wanted),
            }
        }
        inside(path, self.name()).is_some_and(|rest| {
            size::parsed(self.name(), self.json()).is_some_and(|body| has(&body, rest, wanted))
        })
    }
}

/// Drops the white space between tokens. Parsing and printing would also round large numbers.
fn compact(json: &str) -> Result<String> {
    let mut kept = String::with_capacity(json.len());
    let mut from = 0;
    let mut depth = 0usize;
    let mut in_string = false;
    let mut escaped = false;
    for (at, byte) in json.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' | b'{' if depth == Facet::MAX_NESTING => {
                return Err(Error::invalid(format!("it nests deeper than the limit of {depth}; flatten it")));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b' ' | b'\t' | b'\r' | b'\n' => {
                kept.push_str(&json[from..at]);
                from = at + 1;
            }
            _ => {}
        }
    }
    kept.push_str(&json[from..]);
    Ok(kept)
}
