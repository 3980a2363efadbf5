//! A second thread for a large flush.

use crate::{Error, Result};

/// Does two pieces of work that change different tables, at the same time if the first has many `records`.
pub(super) fn beside<A: Send, B>(
    records: usize,
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    const MANY: usize = 1 << 14;
    if records < MANY {
        return Ok((first()?, second()?));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("lineagedb-flush".into()).spawn_scoped(scope, first);
        let thread = thread.map_err(|cause| Error::io("start a thread", cause))?;
        let second = second();
        Ok((thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, second?))
    })
}
