//! Applies new naming rules to all that a store holds.

use super::again::AsTheyAre;
use crate::model::Kind;
use crate::storage::Settings;
use crate::storage::schema::{Setting, StoredNaming};
use crate::write::Writer;
use crate::{Error, Naming, Result};

impl Writer {
    /// The inner error is a refusal, which changes nothing.
    pub fn set_naming(&mut self, rules: &Naming) -> Result<Result<()>> {
        self.flush()?;
        for id in self.names.counts().ids(Kind::Dataset) {
            let name = self.names.name(id)?;
            if rules.is_endless(name.as_ref()) {
                return Ok(Err(Error::invalid(format!(
                    "the rules rename {name} without end, or to no valid name; let no rename fit its own result"
                ))));
            }
        }
        let txn = self.txn().clone();
        Settings::new(&txn, &mut self.blobs).set(
            Setting::Naming,
            self.head.commit.id,
            &StoredNaming(rules.to_string()),
        )?;
        let old = std::mem::replace(&mut self.naming, rules.as_today());
        self.derive_again(None, old, &mut AsTheyAre).map(Ok)
    }
}
