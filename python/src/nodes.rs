//! Plain questions, whose nodes cross into Python with no JSON.

use lineagedb::api::{Brief, Context, PathRequest, ReachRequest, TimeOptions};
use lineagedb::{Direction, Kind, Snapshot, Time};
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

    pub fn ask(&self, snapshot: &Snapshot, context: &Context) -> lineagedb::Result<Option<Brief>> {
        match self {
            Self::Reach(it) => it.briefly(snapshot, context),
            Self::Path(it) => it.briefly(snapshot, context),
        }
    }
}

/// The nodes of an answer, with what it takes to ask for the rest.
#[pyclass(frozen, module = "lineagedb._native")]
pub struct Nodes {
    brief: Brief,
    #[pyo3(get)]
    commit: u64,
    /// In microseconds.
    #[pyo3(get)]
    now: i64,
}

impl Nodes {
    pub fn new(brief: Brief, snapshot: &Snapshot, now: Time) -> Self {
        Self { brief, commit: snapshot.commit().id.into(), now: now.as_micros() }
    }
}

#[pymethods]
impl Nodes {
    fn __len__(&self) -> usize {
        self.brief.names.iter().len()
    }

    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.brief.names.iter())
    }

    /// Each name with its depth and its parent's, if parents were asked for.
    fn tree<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let Brief { names, depths, parents } = &self.brief;
        PyList::new(
            py,
            names.iter().zip(depths).zip(parents.iter()).map(|((name, depth), parent)| (name, depth, parent)),
        )
    }
}
