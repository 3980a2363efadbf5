//! Scripts of SQL.

use std::io::Read;

use crate::sql::MAX_BYTES;
use crate::{Error, Result};

pub(super) fn read_script(reader: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let read = reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::unreadable(name, cause))?;
    if bytes.len() > MAX_BYTES {
        return Err(Error::invalid(format!("{name} is over the limit of {} MiB; split it", MAX_BYTES >> 20)));
    }
    String::from_utf8(bytes)
        .map_err(|cause| Error::invalid(format!("{name} is not UTF-8 ({cause}); save it as that")))
}
