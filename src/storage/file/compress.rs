//! zstd and postcard, as every stored value uses them.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use zstd::bulk::{Compressor, Decompressor};

use crate::{Error, Result};

thread_local! {
    // Making a context costs more than using it on a few kilobytes.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) };
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// The last byte of a *packed* value: the rest is as it is, or is one zstd frame.
const PLAIN: u8 = 0;
const ZSTD: u8 = 1;
/// Below this many bytes, compression saves less than it costs.
const SMALL: usize = 256;
/// No value is written that unpacks to more.
const LARGEST: usize = 1 << 31;

/// The bytes, compressed if that is worth it, and then a byte that says which.
pub(crate) fn pack(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    if bytes.len() > LARGEST {
        return Err(Error::invalid("a snapshot or an event takes more than 2 GiB; split it"));
    }
    if bytes.len() >= SMALL {
        let compressed = COMPRESSOR.with_borrow_mut(|compressor| match compressor {
            Some(compressor) => compressor.compress(&bytes),
            None => compressor.insert(Compressor::new(1)?).compress(&bytes),
        });
        let mut compressed = compressed.map_err(|cause| Error::io("compress a record", cause))?;
        if compressed.len() < bytes.len() {
            compressed.push(ZSTD);
            return Ok(compressed);
        }
    }
    bytes.push(PLAIN);
    Ok(bytes)
}

pub(crate) fn unpack(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    match (bytes.pop(), zstd::zstd_safe::get_frame_content_size(&bytes)) {
        (Some(PLAIN), _) => Ok(bytes),
        (Some(ZSTD), Ok(Some(size))) if size <= LARGEST as u64 => DECOMPRESSOR
            .with_borrow_mut(|decompressor| decompressor.decompress(&bytes, size as usize))
            .map_err(|_| Error::damaged("a record does not decompress")),
        _ => Err(Error::damaged("a record has an unknown encoding")),
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|cause| Error::io("encode a record", cause))
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| Error::damaged("a record does not decode"))
}
