//! The commit in which a store of format 1 gets today's rules.

use crate::Result;
use crate::query::{RunReader, Snapshot};
use crate::storage::Record;
use crate::storage::schema::RunRow;
use crate::write::Writer;

/// How many runs are held in memory at a time.
const RUNS_AT_ONCE: usize = 10_000;

/// Makes that commit in the writer's transaction, and gives the writer of the next. `old` is the store as it stands.
pub(super) fn reread(mut writer: Writer, old: &Snapshot) -> Result<Writer> {
    let (mut reader, mut next) = (RunReader::new(old)?, Some(RunRow::MIN));
    while let Some(first) = next {
        let rows;
        (rows, next) = reader.rows.page(first, RUNS_AT_ONCE)?;
        let held = rows.into_iter().map(|row| Ok((row, reader.events(&row)?)));
        writer.reread_runs(&held.collect::<Result<Vec<_>>>()?)?;
    }
    writer.reread_rest()?;
    writer.next_commit()
}
