//! Reading JSON, with errors in a user's terms.

use std::fmt::Display;

use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Result};

/// What went wrong, without a position: that would count from the start of a fragment.
pub(crate) fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).into()
}

/// Parses part of an OpenLineage event. An error names the field.
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
        let cause = json_cause(error.inner());
        let refusal = Error::invalid(format!("{cause}; give it the form in the OpenLineage specification"));
        if error.path().iter().len() == 0 { refusal } else { refusal.within(error.path()) }
    })
}

/// Whether a value is this word, in any case.
pub(crate) fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|value| value.eq_ignore_ascii_case(word))
}

/// A value that can stand as text.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// What is wrong with the parts of a facet that were passed over. Clients do not send an event again, so one bad
/// part must not cost the rest.
#[derive(Default)]
pub(super) struct Faults {
    pub found: Vec<String>,
}

impl Faults {
    /// Adds `error`, which is at `place`.
    pub fn add(&mut self, place: &str, error: &Error) {
        self.found.push(if place.is_empty() { error.to_string() } else { format!("{place}: {error}") });
    }

    /// What `read` makes of the part at `place`, unless it fails.
    pub fn within<T>(&mut self, place: impl Display, read: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let before = self.found.len();
        let part = read(self);
        if part.is_err() || self.found.len() > before {
            let place = place.to_string();
            if !place.is_empty() {
                for fault in &mut self.found[before..] {
                    *fault = format!("{place}.{fault}");
                }
            }
            if let Err(error) = &part {
                self.add(&place, error);
            }
        }
        part.ok()
    }

    /// What `read` makes of each good item of one of the lists of `holder`.
    pub fn each<T>(
        &mut self,
        holder: &Value,
        key: &str,
        read: impl Fn(&Value, &mut Self) -> Result<T>,
    ) -> Vec<T> {
        if !(holder[key].is_null() || holder[key].is_array()) {
            self.add(key, &Error::invalid("expected a list"));
        }
        items(&holder[key])
            .enumerate()
            .filter_map(|(at, item)| self.within(format_args!("{key}[{at}]"), |faults| read(item, faults)))
            .collect()
    }
}
