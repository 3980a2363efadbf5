//! One stored value of a table: the records between two fences.

use super::record::Record;
use crate::storage::file::{Pair, pack, unpack};
use crate::{Error, Result};

/// The records from `lower` until before `upper`.
///
/// A table's chunks cover all possible records with no gap, and each states both of its fences. So
/// a reader that damage has sent to the wrong chunk can tell, instead of finding nothing.
#[derive(Clone, Debug)]
pub(crate) struct Chunk<R> {
    pub lower: R,
    pub upper: Option<R>,
    pub records: Vec<R>,
}

/// A stored chunk should fill one 4 KiB page of redb, less its key, checksum and headers.
const PAGE: usize = 3990;
/// Bounds the work of changing one record in a table that compresses very well.
const MAX_RECORDS: usize = 512;

pub(crate) fn key<R: Record>(tag: u8, lower: &R) -> Vec<u8> {
    let mut key = vec![tag];
    lower.write(&mut key);
    key
}

/// Reads `bytes` as a matrix with `columns` columns, and gives it column by column.
///
/// Like bytes of neighbouring records are mostly equal, so this shrinks well and quickly.
fn transpose(bytes: &[u8], columns: usize) -> Vec<u8> {
    let rows = bytes.len() / columns;
    let mut out = vec![0; bytes.len()];
    if rows < 8 || columns < 8 {
        (0..bytes.len()).for_each(|at| out[at % columns * rows + at / columns] = bytes[at]);
        return out;
    }
    // In tiles of eight by eight. The last ones overlap their neighbours, so that there is no remainder.
    let starts = |count: usize| (0..count).step_by(8).map(move |start| start.min(count - 8));
    for row in starts(rows) {
        for column in starts(columns) {
            let mut tile = [0; 8];
            for (at, word) in tile.iter_mut().enumerate() {
                *word = bytes[(row + at) * columns + column..]
                    .first_chunk()
                    .map_or(0, |it| u64::from_le_bytes(*it));
            }
            for (at, word) in transpose_tile(tile).into_iter().enumerate() {
                out[(column + at) * rows + row..][..8].copy_from_slice(&word.to_le_bytes());
            }
        }
    }
    out
}

/// Swaps the off-diagonal quarters, then those of each quarter, and then those of each sixteenth.
#[inline]
fn transpose_tile(mut rows: [u64; 8]) -> [u64; 8] {
    for (size, mask) in [(4, 0x0000_0000_ffff_ffff), (2, 0x0000_ffff_0000_ffff), (1, 0x00ff_00ff_00ff_00ff)] {
        for pair in 0..4 {
            let upper = pair / size * 2 * size + pair % size;
            let differ = (rows[upper] >> (8 * size) ^ rows[upper + size]) & mask;
            rows[upper] ^= differ << (8 * size);
            rows[upper + size] ^= differ;
        }
    }
    rows
}

impl<R: Record> Chunk<R> {
    pub fn whole() -> Self {
        Self { lower: R::MIN, upper: None, records: Vec::new() }
    }

    pub fn covers(&self, record: &R) -> bool {
        self.lower <= *record && self.upper.is_none_or(|upper| *record < upper)
    }

    pub fn decode((key, value): Pair) -> Result<Self> {
        let malformed = || Error::damaged("a chunk of records is malformed");
        let planes = unpack(value)?;
        if planes.is_empty() || planes.len() % R::WIDTH != 0 || key.len() != 1 + R::WIDTH {
            return Err(malformed());
        }
        let count = planes.len() / R::WIDTH;
        let mut records = Vec::with_capacity(count);
        for bytes in transpose(&planes, count).chunks_exact(R::WIDTH) {
            records.push(R::read(bytes).ok_or_else(malformed)?);
        }
        let upper = records.pop().filter(|upper| *upper != R::MIN);
        let lower = R::read(&key[1..]).ok_or_else(malformed)?;
        let in_order = records.first().is_none_or(|first| lower <= *first)
            && records.iter().chain(&upper).is_sorted_by(|a, b| a < b)
            && upper.is_none_or(|upper| lower < upper);
        if in_order { Ok(Self { lower, upper, records }) } else { Err(malformed()) }
    }

    /// The stored form: as many values of about a page, and of like size, as the records need.
    pub fn encode(&self, tag: u8) -> Result<Vec<Pair>> {
        let (mut pairs, mut lower, mut rest, mut fit) =
            (Vec::new(), self.lower, &self.records[..], MAX_RECORDS);
        loop {
            let (piece, after) = rest.split_at(rest.len().div_ceil(rest.len().div_ceil(fit).max(1)));
            let upper = after.first().copied().or(self.upper);
            let mut bytes = Vec::with_capacity((piece.len() + 1) * R::WIDTH);
            // The upper fence goes last. The least record cannot be one, so it stands for none.
            piece.iter().chain([&upper.unwrap_or(R::MIN)]).for_each(|record| record.write(&mut bytes));
            let value = pack(transpose(&bytes, R::WIDTH))?;
            fit = (piece.len() * PAGE * 31 / 32 / value.len()).clamp(1, MAX_RECORDS);
            if value.len() > PAGE {
                continue;
            }
            pairs.push((key(tag, &lower), value));
            let Some(next) = after.first() else { return Ok(pairs) };
            (lower, rest) = (*next, after);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;
    use crate::model::{CommitId, Label, NodeId, Time};
    use crate::storage::schema::{Basis, Entry};

    const ENTRY: Entry = Entry {
        node: NodeId(0x0102_0304),
        end: Reverse(Time::from_raw(0x10)),
        peer: NodeId(5),
        claimant: NodeId(6),
        label: Label::MASKED,
        basis: Basis::Stated,
        start: Time::from_raw(-2),
        added: CommitId(0x0708),
    };

    /// `.ci/run` runs this again with rkyv's other byte order, alignment and pointer width.
    #[test]
    fn a_record_has_the_same_bytes_in_every_build_and_at_any_address() {
        let bytes = key(0xaa, &ENTRY);
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let fields = "aa 01020304 7fffffffffffffef 00000005 00000006 02 01 7ffffffffffffffe 0000000000000708";
        assert_eq!(hex, fields.replace(' ', ""));
        assert_eq!(Entry::read(&bytes[1..]), Some(ENTRY));
    }

    #[test]
    fn pieces_fit_a_page_and_cover_the_whole_with_no_gap() {
        let mut rng = fastrand::Rng::with_seed(1);
        let entry = |node| Entry { node: NodeId(node), start: Time::from_raw(rng.i64(..)), ..ENTRY };
        let whole = Chunk { records: (1..5000).map(entry).collect(), ..Chunk::whole() };
        let pairs = whole.encode(1).unwrap();
        assert!(pairs.iter().all(|(_, value)| (PAGE / 2..=PAGE).contains(&value.len())));
        let pieces: Vec<_> = pairs.into_iter().map(|pair| Chunk::<Entry>::decode(pair).unwrap()).collect();
        assert!(pieces.windows(2).all(|pair| pair[0].upper == Some(pair[1].lower)));
        assert!(pieces.into_iter().flat_map(|piece| piece.records).eq(whole.records));
    }

    #[test]
    fn transposing_moves_each_byte_to_its_place() {
        for (rows, columns) in
            [1, 7, 8, 9, 16, 37].into_iter().flat_map(|rows| [1, 4, 8, 13, 45].map(|it| (rows, it)))
        {
            let bytes = Vec::from_iter((0..rows * columns).map(|_| fastrand::u8(..)));
            let expected = (0..columns).flat_map(|column| bytes.iter().skip(column).step_by(columns));
            assert!(transpose(&bytes, columns).iter().eq(expected), "{rows} by {columns}");
        }
    }
}
