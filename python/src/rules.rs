//! What `lineagedb.spark` asks of the naming rules, with no store.

use lineagedb::formats::{SharedNames, parse_event};
use lineagedb::{Naming, Node};
use pyo3::prelude::*;

use crate::errors::raised;

#[pyclass(frozen, module = "lineagedb._native")]
pub struct Rules(Naming);

#[pymethods]
impl Rules {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        text.parse().map(Self).map_err(raised)
    }

    fn family(&self, namespace: &str, name: &str) -> (String, String) {
        let family = self.0.family(&Node::dataset(namespace, name));
        (family.namespace().into(), family.name().into())
    }

    /// What the event on a line gives others, and what it uses. A line that is no event has neither.
    #[staticmethod]
    fn shared_names(line: &str) -> (Vec<String>, Vec<String>) {
        let names = parse_event(line.as_bytes()).map(|event| SharedNames::of(&event)).unwrap_or_default();
        (names.gives, names.uses)
    }

    fn may_be_one_off(&self, namespace: &str, name: &str) -> bool {
        self.0.may_be_one_off(&Node::job(namespace, name))
    }
}
