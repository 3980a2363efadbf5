//! Long work that Ctrl-C can stop.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use lineagedb::Cancel;
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::raised;

/// How often signals are looked for.
const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work gets to stop. A wait for a lock or for a server goes on behind.
const GRACE: Duration = Duration::from_secs(1);

/// Python runs its signal handlers only on the main thread, between its own steps. So the work gets a thread of its own,
/// and the caller waits without the GIL.
pub fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Cancel) -> lineagedb::Result<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = Cancel::new();
    let own = cancel.clone();
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    std::thread::Builder::new().name("lineagedb".into()).spawn(move || _ = sender.send(work(&own)))?;
    loop {
        match py.detach(|| receiver.lock().recv_timeout(TICK)) {
            Ok(outcome) => return outcome.map_err(raised),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("lineagedb panicked; please report it"));
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                cancel.cancel();
                py.detach(|| drop(receiver.lock().recv_timeout(GRACE)));
            })?,
        }
    }
}
