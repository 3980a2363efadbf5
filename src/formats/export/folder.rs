//! Writes an export into a folder.

use std::path::Path;

use super::exporter::{Exported, Exporter};
use super::sheet::Layout;
use crate::storage::{private_folder_in, protect_like};
use crate::{Cancel, Error, Result, Snapshot};

/// Writes all of a snapshot into a new or empty folder, a few rows at a time. The files get their names once all are whole.
/// Whoever may read the store may read them, and nobody else.
///
/// # Errors
///
/// If the folder is not empty or cannot be written, or the snapshot is one [`known_at`](Snapshot::known_at)
/// an earlier commit.
pub fn export(snapshot: &Snapshot, folder: impl AsRef<Path>, layout: Layout) -> Result<Exported> {
    let folder = folder.as_ref();
    let fail = |cause| Error::io(format!("export to {}", folder.display()), cause);
    // An empty path does not exist, but leads into the working folder.
    if folder.as_os_str().is_empty() {
        return Err(Error::bad_request("give a folder to export to"));
    } else if folder.exists() && folder.read_dir().map_err(fail)?.next().is_some() {
        return Err(Error::invalid(format!("{} is not empty; give a new folder", folder.display())));
    }
    // Inside a folder that exists, as that may be a mount or a link.
    std::fs::create_dir_all(folder).map_err(fail)?;
    let partial = private_folder_in(folder, ".lineagedb-export").map_err(fail)?;
    let cancel = Cancel::new();
    let mut exporter = Exporter::new(snapshot, Some(partial.path()), &cancel)?;
    if layout == Layout::Neo4j {
        exporter.neo4j()?;
    } else if layout == Layout::DataHub {
        exporter.datahub()?;
    } else {
        exporter.tables(layout, &[])?;
        exporter.views()?;
        exporter.edge_list()?;
    }
    for file in partial.path().read_dir().map_err(fail)? {
        let file = file.map_err(fail)?;
        protect_like(snapshot.engine.path.as_deref(), &std::fs::File::open(file.path()).map_err(fail)?);
        std::fs::rename(file.path(), folder.join(file.file_name())).map_err(fail)?;
    }
    Ok(exporter.done)
}
