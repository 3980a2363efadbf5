//! Files of the runs that are about to be removed.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use twox_hash::XxHash3_64;

use crate::model::Event;
use crate::storage::{copy_owner, private_file, protect_like, sync_folder_of};
use crate::{Error, Result};

fn failure(folder: &Path, cause: io::Error) -> Error {
    Error::io(format!("write the archive {}", folder.display()), cause)
}

/// A new folder belongs to the store's owner, whose compactions will use it too.
pub(super) fn prepare(folder: &Path, store: Option<&Path>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(folder)
        .and_then(|()| sync_folder_of(folder))
        .map_err(|cause| failure(folder, cause))?;
    if let Some(store) = store {
        copy_owner(store, folder).ok();
    }
    Ok(())
}

/// Writes one file that is as open as `store`, unless there are no runs, and gives the number of events in it.
///
/// The name comes from the contents, so a compaction that is run again after a kill overwrites only its own.
pub(super) fn write(
    folder: &Path,
    store: Option<&Path>,
    runs: impl Iterator<Item = Result<Vec<Event>>>,
) -> Result<u64> {
    let fail = |cause| failure(folder, cause);
    let mut lines = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut count = 0;
    let mut first = None;
    for events in runs {
        for event in events? {
            serde_json::to_writer(&mut lines, &event)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(lines))
                .map_err(fail)?;
            count += 1;
            first = Some(event.time().min(first.unwrap_or(event.time())));
        }
    }
    let Some(first) = first else { return Ok(0) };
    let bytes = lines.into_inner().map_err(io::Error::from).and_then(GzEncoder::finish).map_err(fail)?;
    let name = format!("runs-{:.10}-{:016x}.jsonl.gz", first.to_string(), XxHash3_64::oneshot(&bytes));
    save(&folder.join(format!(".{name}")), &folder.join(name), store, &bytes).map_err(fail)?;
    Ok(count)
}

/// A load passes over hidden files, so it never meets one that is half written.
fn save(hidden: &Path, path: &Path, store: Option<&Path>, bytes: &[u8]) -> io::Result<()> {
    let mut file = private_file().write(true).create(true).truncate(true).open(hidden)?;
    file.write_all(bytes)?;
    protect_like(store, &file);
    file.sync_all()?;
    fs::rename(hidden, path)?;
    sync_folder_of(path)
}
