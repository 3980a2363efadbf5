//! A store, a snapshot of one, or a server.

use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lineagedb::api::Context;
use lineagedb::api::operations::{self, Call, Printing, Recorded};
use lineagedb::client::Client;
use lineagedb::formats::parse_event;
use lineagedb::{Cancel, Options, Snapshot, Store, Time};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use crate::errors::{exception, keywords, raised};
use crate::inputs::Source;
use crate::nodes::{Nodes, Plain};
use crate::tables::Table;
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
    Store(Store, Option<Box<Snapshot>>),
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
        let open = move || path.map_or_else(Store::in_memory, |path| Store::open_with(path, &options));
        // A thread costs about as much as the rest, and a reader waits for no writer.
        let may_take_long = !read_only || check_pages;
        let store =
            if may_take_long { interruptibly(py, |_| open())? } else { py.detach(open).map_err(raised)? };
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
        Ok(Some(Self::new(Target::Store(store.clone(), Some(Box::new(snapshot))))))
    }

    #[getter]
    fn is_snapshot(&self) -> bool {
        matches!(self.target, Target::Store(_, Some(_)))
    }

    /// Runs an operation, and gives its JSON.
    fn call(&self, py: Python<'_>, operation: &str, request: &str, sources: Vec<Source>) -> PyResult<String> {
        let target = self.target()?.clone();
        let operation = operations::named(operation).map_err(raised)?;
        let keywords = operation.parameters.check(keywords(request)?).map_err(raised)?;
        let sources = sources.into_iter().map(Source::detached).collect::<PyResult<Vec<_>>>()?;
        interruptibly(py, move |cancel| {
            let inputs = sources.into_iter().map(|it| it.inputs()).collect::<lineagedb::Result<Vec<_>>>()?;
            let inputs = inputs.into_iter().flatten().collect();
            let printing = &Printing::default();
            let context = &Context::new(Time::now()).cancel_on(cancel);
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

    /// The tables of an export that have these names, or all.
    fn tables(&self, py: Python<'_>, names: Vec<String>) -> PyResult<Vec<(String, Table)>> {
        let Target::Store(store, snapshot) = self.target()?.clone() else {
            let message =
                "tables are made from a store's file, and not through a server; open it where it is";
            return Err(exception("bad_request", message));
        };
        let tables = interruptibly(py, move |cancel| {
            let snapshot = snapshot.map_or_else(|| store.snapshot(), |it| Ok(*it))?;
            operations::tables(&snapshot, &names, cancel)
        })?;
        tables.into_iter().map(Table::new).collect()
    }

    /// Commits what was recorded, unless that would have to wait.
    fn finish(&self, py: Python<'_>) {
        if let Ok(Target::Store(store, _)) = self.target() {
            py.detach(|| operations::finish_recording(store));
        }
    }

    /// The nodes of a traversal from one name, or of a path if it has a `goal`. None if the question is not plain, or if it
    /// takes a server or a while, which `call` can wait for and Ctrl-C can stop.
    #[pyo3(signature = (operation, name, keywords, goal=None, /))]
    fn nodes(
        &self,
        py: Python<'_>,
        operation: &str,
        name: &Bound<'_, PyAny>,
        keywords: &Bound<'_, PyDict>,
        goal: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Option<Nodes>> {
        const A_WHILE: Duration = Duration::from_millis(250);
        let Target::Store(store, snapshot) = self.target()? else { return Ok(None) };
        let Some(request) = Plain::read(operation, name, goal, keywords) else { return Ok(None) };
        let context = Context::new(Time::now()).cancel_on(&Cancel::after(A_WHILE));
        let found = py.detach(|| match snapshot {
            Some(snapshot) => request.ask(snapshot, &context),
            None => store.ask(|latest| request.ask(latest, &context)),
        });
        match found {
            Err(error) if error.kind() == lineagedb::ErrorKind::Cancelled => Ok(None),
            found => found.map_err(raised),
        }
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
        Err(exception("forked", "this was opened before the process forked; open it again in the child"))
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
