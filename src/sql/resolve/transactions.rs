//! What the transactions of one script undo.

use super::Resolver;
use crate::sql::Transaction;

impl Resolver<'_> {
    /// Some engines commit DDL whatever follows, so what is rolled back may have happened.
    pub(super) fn transaction(&mut self, step: Transaction) {
        self.follow_transaction(step);
        self.script.transactions.push(step);
        match step {
            Transaction::Savepoint(name) => return self.savepoints.set(name, self.flows.len()),
            Transaction::Release(name) => {
                self.savepoints.release(name);
                return;
            }
            Transaction::Rollback(name) => {
                let kept = self.savepoints.roll_back(name);
                self.flows
                    .iter_mut()
                    .skip(kept.unwrap_or(self.committed))
                    .for_each(|(flow, _)| flow.has_run = false);
                if kept.is_some() {
                    return;
                }
            }
            _ => {}
        }
        self.committed = self.flows.len();
    }
}
