//! The naming rules that a store had after some commit.

use parking_lot::Mutex;

use super::{Blobs, Settings};
use crate::storage::Txn;
use crate::storage::schema::{Head, Setting, StoredNaming};
use crate::{Naming, Result};

/// Keeps the rules that were last read, as their patterns take long to compile.
#[derive(Default)]
pub(crate) struct NamingCache(Mutex<Naming>);

impl NamingCache {
    pub fn read(&self, txn: &Txn, head: &Head) -> Result<Naming> {
        let mut blobs = Blobs::new(txn, head.last_blob);
        let stored = Settings::new(txn, &mut blobs).get::<StoredNaming>(Setting::Naming, head.commit.id)?;
        let text = stored.as_ref().map_or("", |it| &it.0);
        let mut last = self.0.lock();
        if last.as_str() != text {
            *last = text.parse()?;
        }
        Ok(if head.commit.id < head.standard_since { last.as_before_format_3() } else { last.clone() })
    }
}
