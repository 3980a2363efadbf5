//! Keeps the parts of a run until there are enough of them to make events.

use crate::Result;
use crate::storage::Record;
use crate::storage::schema::{RunParts, WAITING_RUNS, WaitingRun, run_id_bits};
use crate::write::Writer;

impl Writer {
    /// Adds to each run the parts that have waited for it. One that still lacks its job or an event waits on.
    pub fn gather(&mut self, runs: &mut [(String, RunParts)]) -> Result<()> {
        let mut table = WAITING_RUNS.open(self.txn());
        for (id, parts) in runs {
            let (id, _) = run_id_bits(id);
            if let Some(old) = table.first(WaitingRun { id, ..WaitingRun::MIN }, |row| row.id == id)? {
                let later = std::mem::replace(parts, RunParts::clone(&*self.blobs.get(old.parts)?));
                parts.add(later);
                table.remove(&old)?;
                self.blobs.drop_ref(old.parts);
            }
            if parts.job.is_none() || parts.events.is_empty() {
                let parts = self.blobs.intern(parts)?;
                self.blobs.add_ref(parts);
                table.insert(WaitingRun { id, parts })?;
            }
        }
        table.flush()
    }
}
