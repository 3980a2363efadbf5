//! The number that says which format a store has.

use crate::{Error, Result};

/// The key of the head, whose value starts with the format in every format.
pub(crate) const HEAD: u8 = 0;

/// The format, and the rest of the head.
pub(crate) fn split_format(head: &[u8]) -> Result<(u32, &[u8])> {
    let (format, rest) = head.split_first_chunk().ok_or_else(malformed_head)?;
    Ok((u32::from_be_bytes(*format), rest))
}

pub(crate) fn malformed_head() -> Error {
    Error::damaged("its head record is missing or malformed")
}
