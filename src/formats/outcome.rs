//! How a logged query ended. Each system marks that in its own way, and some in several columns at once.

use serde_json::Value;

use super::record::Record;
use super::rows::is_absent;
use crate::model::EventType;
use crate::{Error, Result};

/// The headings of columns that hold a word for it.
const STATUSES: [&str; 7] =
    ["status", "execution_status", "query_status", "statement_status", "state", "query_state", "outcome"];
/// Of those that are true for a query that failed, as Redshift's `aborted` is.
const FAILURE_FLAGS: [&str; 9] = [
    "aborted",
    "is_aborted",
    "failed",
    "is_failed",
    "is_error",
    "has_error",
    "canceled",
    "cancelled",
    "killed",
];
/// Of those that are false for one.
const SUCCESS_FLAGS: [&str; 4] = ["success", "is_success", "succeeded", "successful"];
/// Of those that are empty or zero unless it failed.
const ERRORS: [&str; 20] = [
    "error",
    "errors",
    "error_code",
    "error_number",
    "error_message",
    "error_msg",
    "error_text",
    "error_type",
    "error_name",
    "error_result",
    "exception",
    "exception_code",
    "failure_info",
    "failure_message",
    "failure_reason",
    "errno",
    "mysql_errno",
    "return_code",
    "sql_state",
    "sql_state_code",
];

/// Any sign of failure counts, as BigQuery calls a job that failed `DONE` too.
pub(super) fn outcome(record: &Record) -> Result<EventType> {
    let mut signs = Vec::from_iter(STATUSES.iter().filter_map(|name| record.text(&[name])).map(of_status));
    // ClickHouse's. Other logs have the kind of statement under this heading.
    match record.text(&["type"]).as_deref() {
        Some("QueryStart") => signs.push(EventType::Start),
        Some("ExceptionBeforeStart" | "ExceptionWhileProcessing") => signs.push(EventType::Fail),
        _ => {}
    }
    for (names, of_failure) in [(&FAILURE_FLAGS[..], true), (&SUCCESS_FLAGS[..], false)] {
        for name in names {
            if flag(record, name)? == Some(of_failure) {
                signs.push(EventType::Fail);
            }
        }
    }
    for name in ERRORS {
        // Most are plain text, and some are structs.
        if is_error(&record.nested(name).unwrap_or_else(|_| record.get(name).clone())) {
            signs.push(EventType::Fail);
        }
    }
    let worst = [EventType::Fail, EventType::Start].into_iter().find(|it| signs.contains(it));
    Ok(worst.unwrap_or(EventType::Complete))
}

/// A word that is not known here is no evidence that the query finished.
fn of_status(status: String) -> EventType {
    let status = status.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|it| status.contains(it));
    let is_stopped = says(&["cancel", "abort", "kill", "timed", "timeout", "reject", "denied", "roll"]);
    if is_stopped || says(&["fail", "error", "exception", "incident"]) {
        EventType::Fail
    } else if ["ok", "done", "idle"].contains(&&*status)
        || ["succe", "finish", "queryfinish", "complete"].iter().any(|it| status.starts_with(it))
    {
        EventType::Complete
    } else {
        EventType::Start
    }
}

fn flag(record: &Record, name: &str) -> Result<Option<bool>> {
    let Some(text) = record.text(&[name]) else { return Ok(None) };
    let refuse =
        || Error::invalid(format!("{name}: {text:?} does not say whether the query failed; write 1 or 0"));
    truth(&text).map(Some).ok_or_else(refuse)
}

fn truth(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        number => match number.replace(',', ".").parse::<f64>() {
            Ok(0.0) => Some(false),
            Ok(1.0) => Some(true),
            _ => None,
        },
    }
}

fn is_error(value: &Value) -> bool {
    const NO_ERROR: [&str; 7] = ["none", "na", "n/a", "nan", "-", "ok", "success"];
    match value {
        Value::Null => false,
        Value::Array(items) => items.iter().any(is_error),
        Value::Object(fields) => fields.values().any(is_error),
        Value::String(text) => {
            let text = text.trim();
            let says_none = is_absent(text) || NO_ERROR.iter().any(|it| it.eq_ignore_ascii_case(text));
            !says_none && truth(text) != Some(false)
        }
        other => truth(&other.to_string()) != Some(false),
    }
}
