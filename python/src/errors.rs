//! From the library's errors to the package's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

pub fn raised(error: lineagedb::Error) -> PyErr {
    let kind = json!(error.kind());
    with_candidates(kind.as_str().unwrap_or_default(), &error.to_string(), &json!(error.candidates()))
}

/// `kind` is one that `lineagedb._errors` has a class for.
pub fn exception(kind: &str, message: &str) -> PyErr {
    with_candidates(kind, message, &json!([]))
}

fn with_candidates(kind: &str, message: &str, candidates: &Value) -> PyErr {
    Python::attach(|py| {
        let module = py.import("lineagedb._errors");
        module
            .and_then(|it| it.call_method1("of_kind", (kind, message, candidates.to_string())))
            .map_or_else(|it| it, PyErr::from_value)
    })
}

pub fn keywords(json: &str) -> PyResult<Map<String, Value>> {
    serde_json::from_str(json).map_err(|cause| PyValueError::new_err(cause.to_string()))
}
