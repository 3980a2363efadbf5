//! A store, a snapshot of one, or a server.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lineagedb::api::operations::{self, Call, Printing, Recorded};
use lineagedb::api::{Context, ReachRequest};
use lineagedb::client::Client;
use lineagedb::formats::parse_event;
use lineagedb::{Cancel, Direction, Kind, Options, Snapshot, Store, Time};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyList;
use serde_json::json;

use crate::errors::{exception, keywords, raised};
use crate::inputs::Source;
use crate::waiting::interruptibly;

/// How many forks lie between this process and the one that loaded the module.
static FORKS: AtomicU32 = AtomicU32::new(0);

#[pyfunction]
pub fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

#[pyclass(frozen, module = "lineagedb._native")]
pub struct Handle {
    target: Target,
    forks: u32,
}

#[derive(Clone)]
enum Target {
    Store(Store, Option<Arc<Snapshot>>),
    Server(Client),
}

#[pymethods]
impl Handle {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        path: Option<PathBuf>,
        read_only: bool,
        create: bool,
        memory: usize,
        busy_timeout: Duration,
        check_pages: bool,
    ) -> PyResult<Self> {
        let options = Options::new()
            .read_only(read_only)
            .create(create)
            .memory_budget(memory)
            .busy_timeout(busy_timeout)
            .check_pages(check_pages);
        let store = interruptibly(py, move |_| {
            path.map_or_else(Store::in_memory, |path| Store::open_with(path, &options))
        })?;
        Ok(Self::new(Target::Store(store, None)))
    }

    #[staticmethod]
    fn connect(url: &str, token: Option<&str>, timeout: Option<Duration>) -> PyResult<Self> {
        Client::new(url, token)
            .map(|client| Self::new(Target::Server(client.timeout(timeout))))
            .map_err(raised)
    }

    /// A handle whose questions all go to the store as it stands now. A server keeps no snapshot for a client.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let Target::Store(store, _) = self.target()? else { return Ok(None) };
        let snapshot = py.detach(|| store.snapshot()).map_err(raised)?;
        Ok(Some(Self::new(Target::Store(store.clone(), Some(Arc::new(snapshot))))))
    }

    #[getter]
    fn is_snapshot(&self) -> bool {
        matches!(self.target, Target::Store(_, Some(_)))
    }

    /// Runs an operation, and gives its JSON. `now` is in microseconds.
    fn call(
        &self,
        py: Python<'_>,
        operation: &str,
        request: &str,
        sources: Vec<Source>,
        now: Option<i64>,
    ) -> PyResult<String> {
        let target = self.target()?.clone();
        let operation = operations::named(operation).map_err(raised)?;
        let keywords = operation.parameters.check(keywords(request)?).map_err(raised)?;
        let sources = sources.into_iter().map(Source::detached).collect::<PyResult<Vec<_>>>()?;
        interruptibly(py, move |cancel| {
            let inputs = sources.into_iter().map(|it| it.inputs()).collect::<lineagedb::Result<Vec<_>>>()?;
            let (inputs, printing) = (inputs.into_iter().flatten().collect(), &Printing::default());
            let context = &Context::new(now.map_or_else(Time::now, Time::from_micros)).cancel_on(cancel);
            let printed = match &target {
                Target::Server(client) => client.call(operation, keywords, inputs, printing),
                Target::Store(store, snapshot) => operation.run(Call {
                    keywords,
                    inputs,
                    printing,
                    context,
                    store,
                    snapshot: snapshot.as_deref(),
                }),
            };
            Ok(printed?.output)
        })
    }

    /// Records events, all or none, and gives the receipt as JSON. If it `commits`, it waits for their commit.
    fn record(&self, py: Python<'_>, events: Vec<String>, commits: bool) -> PyResult<String> {
        let target = self.target()?.clone();
        let may_wait = commits || matches!(target, Target::Server(_));
        let record = move || {
            // A server would store the good ones.
            let parsed = events.iter().map(parse_event).collect::<lineagedb::Result<_>>()?;
            let receipt = match target {
                Target::Store(store, _) => json!(Recorded::in_store(&store, parsed, commits)?),
                Target::Server(client) => client.record(&events, commits)?,
            };
            Ok(json!({ "commit": receipt["commit"], "expired": receipt["expired"], "warnings": receipt["warnings"], "notes": receipt["notes"] }).to_string())
        };
        // A thread costs a good part of what a sync does.
        if may_wait { interruptibly(py, |_| record()) } else { py.detach(record).map_err(raised) }
    }

    /// Commits what was recorded, unless that would have to wait.
    fn finish(&self, py: Python<'_>) {
        if let Ok(Target::Store(store, _)) = self.target() {
            py.detach(|| operations::finish_recording(store));
        }
    }

    /// The names of a plain traversal, with its commit and its present. None if it takes a server or a while, which
    /// `call` can wait for and Ctrl-C can stop, or if no commit would give the same answer again.
    fn names<'py>(
        &self,
        py: Python<'py>,
        is_downstream: bool,
        name: PyBackedStr,
        at: Option<PyBackedStr>,
        depth: Option<u32>,
        kind: Option<PyBackedStr>,
    ) -> PyResult<Option<(Bound<'py, PyList>, u64, i64)>> {
        const A_WHILE: Duration = Duration::from_millis(250);
        let Target::Store(store, snapshot) = self.target()? else { return Ok(None) };
        let direction = if is_downstream { Direction::Downstream } else { Direction::Upstream };
        let mut request = ReachRequest::new(direction, [name.to_string()]);
        (request.depth, request.time.at) = (depth, at.map(Into::into));
        request.list.kind =
            [Kind::Dataset, Kind::Job].into_iter().find(|it| kind.as_deref() == Some(it.as_str()));
        if kind.is_some() && request.list.kind.is_none() {
            return Ok(None);
        }
        let (now, mut text, mut ends) = (Time::now(), String::with_capacity(1024), Vec::with_capacity(64));
        let found = py.detach(|| {
            let latest = snapshot.is_none().then(|| store.snapshot()).transpose()?;
            let Some(snapshot) = snapshot.as_deref().or(latest.as_ref().filter(|it| it.uncommitted() == 0))
            else {
                return Ok(None);
            };
            let is_whole =
                request.each_node(snapshot, &Context::new(now).cancel_on(&Cancel::after(A_WHILE)), |node| {
                    text.push_str(node.name());
                    text.extend(node.column().into_iter().flat_map(|column| ["#", column]));
                    ends.push(text.len());
                });
            match is_whole {
                Err(error) if error.kind() == lineagedb::ErrorKind::Cancelled => Ok(None),
                is_whole => Ok(is_whole?.then(|| snapshot.commit().id)),
            }
        });
        let Some(commit) = found.map_err(raised)? else { return Ok(None) };
        let mut start = 0;
        let names = PyList::new(py, ends.iter().map(|&end| &text[std::mem::replace(&mut start, end)..end]))?;
        Ok(Some((names, commit.into(), now.as_micros())))
    }
}

impl Handle {
    fn new(target: Target) -> Self {
        Self { target, forks: FORKS.load(Relaxed) }
    }

    fn target(&self) -> PyResult<&Target> {
        if self.forks == FORKS.load(Relaxed) {
            return Ok(&self.target);
        }
        Err(exception(
            "forked",
            "this was opened before the process forked; open it again in the child",
            &json!([]),
        ))
    }
}

impl Drop for Handle {
    /// A child shares its parent's file and locks, so it must not close the store.
    fn drop(&mut self) {
        if self.forks != FORKS.load(Relaxed) {
            std::mem::forget(self.target.clone());
        }
    }
}
