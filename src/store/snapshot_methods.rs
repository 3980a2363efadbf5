//! The crate's own methods of [`Snapshot`] that need a store, and so cannot be in `query`.

use super::copies;
use crate::Result;
use crate::query::Snapshot;
use crate::store::handle::Store;

impl Snapshot {
    pub(crate) fn with_journaled<T>(&self, ask: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        copies::with_journaled(self, ask)
    }

    pub(crate) fn temporary_copy(&self) -> Result<Store> {
        copies::temporary_copy(self)
    }
}
