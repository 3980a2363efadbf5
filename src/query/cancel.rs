//! Ways for a question to stop early.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// Stops questions from another thread, or at a deadline. Clones share one switch.
///
/// ```
/// use lineagedb::{Cancel, Cut, Dataset, Event, Store, Time};
///
/// let store = Store::in_memory()?;
/// let mut batch = store.write()?;
/// batch.record(&Event::dataset(Dataset::new("db", "orders"), Time::now()))?;
/// let snapshot = batch.snapshot()?;
///
/// let cancel = Cancel::new();
/// cancel.cancel();
/// let answer = snapshot.now().cancel_on(&cancel).downstream(snapshot.find("orders")?).run()?;
/// assert_eq!(answer.cut(), Some(Cut::Cancelled));
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    switch: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Cancel {
    /// One that waits for [`cancel`](Self::cancel).
    pub fn new() -> Self {
        Self::default()
    }

    /// One that also fires by itself after `timeout`.
    pub fn after(timeout: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(timeout), ..Self::default() }
    }

    /// Stops the questions that watch it, now and from now on.
    pub fn cancel(&self) {
        self.switch.store(true, Relaxed);
    }

    /// Whether it has fired.
    pub fn is_cancelled(&self) -> bool {
        self.switch.load(Relaxed) || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            Err(Error::new(ErrorKind::Cancelled, "the query was cancelled"))
        } else {
            Ok(())
        }
    }
}

/// Why an answer is not whole. Every node in it is still right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cut {
    /// There is more beyond [`Query::depth`](crate::Query::depth).
    Depth,
    /// There are more nodes than [`Query::limit`](crate::Query::limit).
    Limit,
    /// A [`Cancel`] fired.
    Cancelled,
}
