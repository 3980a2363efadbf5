//! The commit in which a store of format 1 gets today's rules.

use super::run_pages::Page;
use crate::Result;
use crate::query::{RunReader, Snapshot};
use crate::storage::Record;
use crate::storage::schema::RunRow;
use crate::write::Writer;

/// Makes that commit in the writer's transaction, and gives the writer of the next. `old` is the store as it stands.
pub(super) fn reread(mut writer: Writer, old: &Snapshot) -> Result<Writer> {
    let (mut reader, mut next) = (RunReader::new(old)?, Some(RunRow::MIN));
    while let Some(first) = next {
        let page = Page::read(&mut reader, first, |_| true)?;
        writer.reread_runs(&page.runs)?;
        next = page.next;
    }
    writer.reread_rest()?;
    writer.next_commit()
}
