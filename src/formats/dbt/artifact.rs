//! Reads one of dbt's files into memory.

use std::io::Read;

use crate::{Error, Result};

/// The largest manifest, in bytes. It is held in memory whole.
const MAX_MANIFEST: u64 = 1 << 30;

pub(super) fn read_artifact(reader: impl Read, name: &str, kind: &str) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    reader.take(MAX_MANIFEST + 1).read_to_end(&mut json).map_err(|cause| Error::unreadable(name, cause))?;
    if json.len() as u64 > MAX_MANIFEST {
        return Err(Error::invalid(format!("the {kind} is over the limit of 1 GiB; split the project")));
    }
    Ok(json)
}
