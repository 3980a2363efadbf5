//! Reading JSON, with errors in a user's terms.

use serde::Deserialize;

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

pub(super) fn is(value: &Option<String>, word: &str) -> bool {
    value.as_ref().is_some_and(|value| value.eq_ignore_ascii_case(word))
}
