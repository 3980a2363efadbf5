//! Setting a store's naming rules.

use crate::{Batch, Naming, Result};

impl Batch {
    /// Makes these the store's naming rules, in place of those that it had, for all of its history. Earlier commits
    /// keep their answers. This reads every stored event. Runs that are compacted keep the edges
    /// that they had. Says whether the rules are other ones than before.
    ///
    /// # Errors
    ///
    /// If the rules would rename one of the store's datasets without end.
    pub fn set_naming(&mut self, rules: &Naming) -> Result<bool> {
        self.with_writer(|writer| match writer.naming == rules.as_today() {
            true => Ok(Ok(false)),
            false => Ok(writer.set_naming(rules)?.map(|()| true)),
        })?
    }
}
