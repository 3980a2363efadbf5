//! The way in for the fuzzer of stored values.

use crate::storage::access::Names;
use crate::storage::cache::NameBlock;
use crate::storage::file::Memo;
use crate::storage::schema::{Entry, Head, RunRow, Use};
use crate::storage::tables::{Chunk, Form, Record};

/// Decodes any bytes as each kind of stored value. In a file, a checksum stands before these decoders.
pub fn fuzz_decoders(bytes: &[u8]) {
    fn chunk<R: Record>(bytes: &[u8]) {
        let (key, value) = bytes.split_at(bytes.len().min(1 + R::WIDTH));
        let pair = (key.to_vec(), value.to_vec());
        let memo = Memo::new(0);
        let Ok(chunk) = Chunk::<R>::decode(pair, &memo) else { return };
        for form in [Form::Packed, Form::Columns] {
            let pieces = chunk.encode(0, form).unwrap().into_iter().map(|it| Chunk::<R>::decode(it, &memo));
            assert!(pieces.flat_map(|it| it.unwrap().records.to_vec()).eq(chunk.records.iter().copied()));
        }
    }
    chunk::<Entry>(bytes);
    chunk::<Use>(bytes);
    chunk::<RunRow>(bytes);
    Head::decode(bytes).ok();
    Names::decode(bytes).map(NameBlock::new).ok();
}
