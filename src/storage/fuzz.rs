//! The way in for the fuzzer of stored values.

use crate::storage::access::decode_names;
use crate::storage::cache::NameBlock;
use crate::storage::schema::{Entry, Head, RunRow, Use};
use crate::storage::tables::{Chunk, Record};

/// Decodes any bytes as each kind of stored value. In a file, a checksum stands before these decoders.
pub fn fuzz_decoders(bytes: &[u8]) {
    fn chunk<R: Record>(bytes: &[u8]) {
        let (key, value) = bytes.split_at(bytes.len().min(1 + R::WIDTH));
        if let Ok(chunk) = Chunk::<R>::decode((key.into(), value.into())) {
            let again =
                chunk.encode(0).unwrap().into_iter().flat_map(|it| Chunk::<R>::decode(it).unwrap().records);
            assert!(again.eq(chunk.records));
        }
    }
    chunk::<Entry>(bytes);
    chunk::<Use>(bytes);
    chunk::<RunRow>(bytes);
    Head::decode(bytes).ok();
    decode_names(bytes.into(), 0).map(|names| NameBlock::new(&names)).ok();
}
