//! Plain questions, whose nodes cross into Python with no JSON.

use std::borrow::Cow;

use lineagedb::api::{Brief, Context, PathRequest, ReachRequest, TimeOptions};
use lineagedb::{Cut, Direction, Kind, Snapshot};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyList, PyString};

pub enum Plain {
    Reach(Box<ReachRequest>),
    Path(Box<PathRequest>),
}

fn text<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a str> {
    value.cast_exact::<PyString>().ok()?.to_str().ok()
}

fn number(value: &Bound<'_, PyAny>) -> Option<u32> {
    value.cast_exact::<PyInt>().ok()?.extract().ok()
}

impl Plain {
    /// Nothing if any keyword is another, or of another type. The usual way then takes it, or says what is wrong.
    pub fn read(
        operation: &str,
        name: &Bound<'_, PyAny>,
        goal: Option<&Bound<'_, PyAny>>,
        keywords: &Bound<'_, PyDict>,
    ) -> Option<Self> {
        let name = text(name)?.to_owned();
        let mut request = match operation {
            "downstream" => Self::Reach(ReachRequest::new(Direction::Downstream, [name]).into()),
            "upstream" => Self::Reach(ReachRequest::new(Direction::Upstream, [name]).into()),
            _ => Self::Path(PathRequest::new(name, text(goal?)?).into()),
        };
        for (key, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
            match (text(&key)?, &mut request) {
                ("at", request) => request.time().at = Some(text(&value)?.into()),
                ("during", request) => request.time().during = Some(text(&value)?.into()),
                ("flow", request) => request.time().flow = Some(text(&value)?.into()),
                ("depth", Self::Reach(it)) => it.depth = Some(number(&value)?),
                ("limit", Self::Reach(it)) => it.list.limit = Some(number(&value)? as usize),
                ("parents", Self::Reach(it)) => {
                    it.list.parents = value.cast_exact::<PyBool>().ok()?.is_true()
                }
                ("kind", Self::Reach(it)) => {
                    let kind = text(&value)?;
                    it.list.kind =
                        Some([Kind::Dataset, Kind::Job].into_iter().find(|it| it.as_str() == kind)?);
                }
                _ => return None,
            }
        }
        Some(request)
    }

    fn time(&mut self) -> &mut TimeOptions {
        match self {
            Self::Reach(it) => &mut it.time,
            Self::Path(it) => &mut it.time,
        }
    }

    /// Nothing if it was cancelled, or has unknowns to warn of.
    pub fn ask(&self, snapshot: &Snapshot, context: &Context) -> lineagedb::Result<Option<Nodes>> {
        let brief = match self {
            Self::Reach(it) => it.briefly(snapshot, context)?,
            Self::Path(it) => Brief::Path(it.without_drawing(snapshot, context)?),
        };
        let is_plain = match &brief {
            Brief::Packed(reply, _) | Brief::List(reply) => {
                reply.unknown.is_empty() && reply.cut != Some(Cut::Cancelled)
            }
            Brief::Path(_) => true,
        };
        Ok(is_plain.then_some(Nodes(brief)))
    }
}

/// An answer whose JSON is written only when it is wanted.
#[pyclass(frozen, module = "lineagedb._native")]
pub struct Nodes(Brief);

#[pymethods]
impl Nodes {
    fn __len__(&self) -> usize {
        match &self.0 {
            Brief::Packed(_, nodes) => nodes.names().len(),
            Brief::List(reply) => reply.nodes.len(),
            Brief::Path(reply) => reply.nodes.len(),
        }
    }

    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        match &self.0 {
            Brief::Packed(_, nodes) => PyList::new(py, nodes.names()),
            Brief::List(reply) => PyList::new(py, reply.nodes.iter().map(|it| Brief::label(&it.node))),
            Brief::Path(reply) => PyList::new(py, reply.nodes.iter().map(Brief::label)),
        }
    }

    /// Each name with its depth and its parent's. None unless parents were asked for.
    fn tree(&self) -> Option<Vec<Branch<'_>>> {
        let Brief::List(reply) = &self.0 else { return None };
        reply
            .nodes
            .iter()
            .map(|it| Some((Brief::label(&it.node), it.depth?, Brief::label(it.parent.as_ref()?))))
            .collect()
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.0.json()).map_err(|cause| PyValueError::new_err(cause.to_string()))
    }
}

type Branch<'a> = (Cow<'a, str>, u32, Cow<'a, str>);
