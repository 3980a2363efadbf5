//! One stored value of a table: the records between two fences.
//!
//! Its key is the table's tag and the lower fence. The value has the records and the upper fence, which is all zeros in
//! the last chunk. Its last byte gives its form, and any table may have any:
//!
//! | Last byte | Form | Before it |
//! |---|---|---|
//! | 0, 1 | [Packed](pack) | The [planes](super::planes) of the records and then that fence |
//! | 2 | Amended | A packed chunk, some records in order, and their count (u8). Each is removed if that chunk has it, and otherwise added |
//! | 3 | Bare | See [`planes_of_bare`] |
//! | 4 | Columns | The upper fence, and then the records as [columns](super::columns) |

use std::ops::Range;
use std::sync::Arc;

use super::in_place::InPlace;
use super::planes::{from_planes, planes_of_bare, transpose};
use super::record::Record;
use crate::storage::file::{Memo, Pair, pack, unpack};
use crate::{Error, Result};

/// The records from `lower` until before `upper`.
///
/// A table's chunks cover all possible records with no gap, and each states both of its fences. So
/// a reader that damage has sent to the wrong chunk can tell, instead of finding nothing.
#[derive(Clone, Debug)]
pub(crate) struct Chunk<R> {
    pub lower: R,
    pub upper: Option<R>,
    /// Shared with the [`Memo`] until they change.
    pub records: Arc<Vec<R>>,
    /// While few records have changed since the chunk was packed: that value, and those records in order.
    amended: Option<(Vec<u8>, Vec<R>)>,
}

/// How a table writes its chunks. It reads any form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Compressed. A small change is appended as it is, since packing costs far more than writing a page.
    Packed,
    /// For a table that is searched at random, [in place](InPlace).
    Columns,
}

/// The last byte of a value, besides those of [`pack`].
const AMENDED: u8 = 2;
/// Format 2 has these in place of columns.
const BARE: u8 = 3;
pub(super) const COLUMNS: u8 = 4;

/// A stored chunk should fill one 4 KiB page of redb, less its key, checksum and headers.
const PAGE: usize = 3990;
/// Bounds the work of changing one record in a table that compresses very well.
const MAX_RECORDS: usize = 512;
/// Columns cost less for each record.
const MAX_IN_COLUMNS: usize = 1024;
/// How many bytes of changes may follow a packed chunk.
const MAX_CHANGES: usize = 1024;
/// Up to this many changes are made in place, and more in a copy.
const FEW: usize = 4;

pub(crate) fn key<R: Record>(tag: u8, lower: &R) -> Vec<u8> {
    let mut key = vec![tag];
    lower.write(&mut key);
    key
}

pub(super) fn missing() -> Error {
    Error::damaged("a chunk of records is missing")
}

pub(super) fn malformed() -> Error {
    Error::damaged("a chunk of records is malformed")
}

pub(super) fn lower_fence<R: Record>(key: &[u8]) -> Option<R> {
    R::read(key.get(1..)?)
}

/// The least record cannot be an upper fence, so it stands for none.
pub(super) fn upper_fence<R: Record>(last: R) -> Option<R> {
    (last != R::MIN).then_some(last)
}

/// The records of some planes, and their upper fence, which goes last.
fn listed<R: Record>(planes: &[u8]) -> Option<(Arc<Vec<R>>, Option<R>)> {
    let mut records = from_planes(planes)?;
    let upper = upper_fence(records.pop()?);
    records.iter().chain(&upper).is_sorted_by(|a, b| a < b).then(|| (records.into(), upper))
}

/// Takes each of the `changes` out of `records` if it is there, and otherwise puts it in. Both are in order.
fn toggled<R: Record>(mut records: &[R], changes: &[R]) -> Vec<R> {
    let mut merged = Vec::with_capacity(records.len() + changes.len() + FEW);
    for change in changes {
        let before;
        (before, records) = records.split_at(records.partition_point(|record| record < change));
        merged.extend_from_slice(before);
        match records.split_first() {
            Some((first, rest)) if first == change => records = rest,
            _ => merged.push(*change),
        }
    }
    merged.extend_from_slice(records);
    merged
}

impl<R: Record> Chunk<R> {
    pub fn new(lower: R, upper: Option<R>, records: Vec<R>) -> Self {
        Self { lower, upper, records: records.into(), amended: None }
    }

    pub fn whole() -> Self {
        Self::new(R::MIN, None, Vec::new())
    }

    pub fn covers(&self, record: &R) -> bool {
        self.lower <= *record && self.upper.is_none_or(|upper| *record < upper)
    }

    /// Removes those of `changes` that it has, and adds the others. They are in order.
    pub fn toggle(&mut self, changes: &[R]) {
        match Arc::get_mut(&mut self.records) {
            Some(records) if changes.len() <= FEW => {
                changes.iter().for_each(|change| match records.binary_search(change) {
                    Ok(at) => _ = records.remove(at),
                    Err(at) => records.insert(at, *change),
                })
            }
            _ => self.records = toggled(&self.records, changes).into(),
        }
        self.amended = self.amended.take().and_then(|(packed, earlier)| {
            let count = earlier.len() + changes.len();
            let bytes = count * R::WIDTH;
            let fits =
                u8::try_from(count).is_ok() && bytes <= MAX_CHANGES && packed.len() + bytes + 2 <= PAGE;
            fits.then(|| (packed, toggled(&earlier, changes)))
        });
    }

    /// Gives the records from a position on a chunk of their own.
    pub fn split_off(&mut self, at: usize) -> Self {
        let records = Arc::make_mut(&mut self.records).split_off(at);
        self.amended = None;
        Self::new(records[0], self.upper.replace(records[0]), records)
    }

    /// Takes in the chunk that follows.
    pub fn append(&mut self, next: &Self) {
        Arc::make_mut(&mut self.records).extend_from_slice(&next.records);
        self.upper = next.upper;
        self.amended = None;
    }

    pub fn decode((key, mut value): Pair, memo: &Memo) -> Result<Self> {
        let lower = lower_fence(&key).ok_or_else(malformed)?;
        let mut chunk = if let [.., COLUMNS] = value[..] {
            let stored = InPlace::<R>::read(&key, &value, memo)?;
            let mut records = Vec::with_capacity(stored.len() + FEW);
            for record in stored.records(&R::MIN) {
                records.push(record.filter(|it| records.last() < Some(it)).ok_or_else(malformed)?);
            }
            Self::new(lower, stored.upper, records)
        } else if let [bytes @ .., BARE] = &value[..] {
            let listed = planes_of_bare(bytes, R::WIDTH).and_then(|planes| listed(&planes));
            listed
                .map(|(records, upper)| Self { lower, upper, records, amended: None })
                .ok_or_else(malformed)?
        } else {
            let changes = Self::take_changes(&mut value).ok_or_else(malformed)?;
            let (records, upper) = memo.of(&value, || {
                let listed = listed::<R>(&unpack(value.clone())?).ok_or_else(malformed)?;
                Ok((size_of_val(&**listed.0), listed))
            })?;
            Self { lower, upper, records, amended: Some((value, changes)) }
        };
        if let Some((_, changes)) = chunk.amended.as_ref().filter(|it| !it.1.is_empty()) {
            chunk.records = toggled(&chunk.records, changes).into();
        }
        let ends = [Some(&lower), chunk.records.first(), chunk.records.last()];
        if ends.into_iter().flatten().all(|record| chunk.covers(record)) {
            Ok(chunk)
        } else {
            Err(malformed())
        }
    }

    /// As `decode`, with only the records that `thin` keeps. The rest do not crowd the `memo`.
    pub fn decode_thinly((key, mut value): Pair, memo: &Memo, thin: fn(&[R]) -> Vec<R>) -> Result<Self> {
        let length = value.len();
        value.extend(&key);
        memo.of(&value, || {
            let whole = Self::decode((key, value[..length].into()), &Memo::new(0))?;
            let records = Arc::new(thin(&whole.records));
            Ok((size_of_val(&**records), Self { records, amended: None, ..whole }))
        })
    }

    /// Leaves the packed part of a value.
    fn take_changes(value: &mut Vec<u8>) -> Option<Vec<R>> {
        let [rest @ .., count, AMENDED] = &value[..] else { return Some(Vec::new()) };
        let packed = rest.len().checked_sub(usize::from(*count) * R::WIDTH)?;
        let changes = rest[packed..].chunks_exact(R::WIDTH).map(R::read).collect::<Option<Vec<_>>>()?;
        value.truncate(packed);
        changes.is_sorted_by(|a, b| a < b).then_some(changes)
    }

    /// The part of a `stored` chunk from `first` on, for as long as `wanted` holds.
    pub fn part_of(stored: &InPlace<R>, first: &R, wanted: &dyn Fn(&R) -> bool) -> Result<Self> {
        let mut records = Vec::new();
        for record in stored.records(first) {
            match record.ok_or_else(malformed)? {
                record if wanted(&record) => records.push(record),
                record => return Ok(Self::new(stored.lower, Some(record), records)),
            }
        }
        Ok(Self::new(stored.lower, stored.upper, records))
    }

    /// Whether it can be stored without being packed again.
    pub fn is_amended(&self, form: Form) -> bool {
        form == Form::Packed && self.amended.is_some() && !self.records.is_empty()
    }

    /// The stored form: as many values of about a page, and of like size, as the records need.
    pub fn encode(&self, tag: u8, form: Form) -> Result<Vec<Pair>> {
        if self.is_amended(form)
            && let Some((packed, changes)) = &self.amended
        {
            let mut value = packed.clone();
            changes.iter().for_each(|record| record.write(&mut value));
            value.extend([changes.len() as u8, AMENDED]);
            return Ok(vec![(key(tag, &self.lower), value)]);
        }
        let piece = |range: Range<usize>| {
            let lower = if range.start == 0 { &self.lower } else { &self.records[range.start] };
            let upper = self.records.get(range.end).copied().or(self.upper);
            let value = match form {
                Form::Packed => packed(&self.records[range], upper),
                Form::Columns => InPlace::write(&self.records[range], upper),
            };
            Ok((key(tag, lower), value?))
        };
        into_pages(
            self.records.len(),
            if form == Form::Packed { MAX_RECORDS } else { MAX_IN_COLUMNS },
            &piece,
        )
    }
}

fn packed<R: Record>(records: &[R], upper: Option<R>) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity((records.len() + 1) * R::WIDTH);
    records.iter().chain([&upper.unwrap_or(R::MIN)]).for_each(|record| record.write(&mut bytes));
    pack(transpose(&bytes, R::WIDTH))
}

/// Cuts `total` records into pieces of at `most` so many, each of which is stored in a page.
fn into_pages(total: usize, most: usize, piece: &dyn Fn(Range<usize>) -> Result<Pair>) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    let mut start = 0;
    let mut fit = most;
    loop {
        let left = total - start;
        let count = left.div_ceil(left.div_ceil(fit).max(1));
        let pair = piece(start..start + count)?;
        fit = (count * PAGE * 31 / 32 / pair.1.len()).clamp(1, most);
        if pair.1.len() <= PAGE {
            pairs.push(pair);
            start += count;
            if start == total {
                return Ok(pairs);
            }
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

    fn random() -> Chunk<Entry> {
        let mut rng = fastrand::Rng::with_seed(1);
        let entry = |at: u32| Entry {
            node: NodeId(at / 3),
            peer: NodeId(at),
            start: Time::from_raw(rng.i64(..)),
            ..ENTRY
        };
        Chunk::new(Entry::MIN, None, (3..5000).map(entry).collect())
    }

    fn decode(pair: Pair) -> Chunk<Entry> {
        Chunk::decode(pair, &Memo::new(0)).unwrap()
    }

    #[test]
    fn pieces_fit_a_page_and_cover_the_whole_with_no_gap() {
        for form in [Form::Packed, Form::Columns] {
            let pairs = random().encode(1, form).unwrap();
            let sizes = Vec::from_iter(pairs.iter().map(|(_, value)| value.len()));
            assert!(sizes.iter().all(|size| (PAGE / 3..=PAGE).contains(size)), "{sizes:?}");
            let pieces = Vec::from_iter(pairs.into_iter().map(decode));
            assert!(pieces.windows(2).all(|pair| pair[0].upper == Some(pair[1].lower)));
            assert!(pieces.iter().flat_map(|piece| &*piece.records).eq(&*random().records));
        }
    }

    #[test]
    fn a_part_has_the_records_that_decoding_does() {
        for pair in random().encode(1, Form::Columns).unwrap() {
            for list in decode(pair.clone()).records.chunk_by(|a, b| a.node == b.node) {
                let first = Entry { node: list[0].node, ..Entry::MIN };
                let stored = InPlace::read(&pair.0, &pair.1, &Memo::new(0)).unwrap();
                let part = Chunk::part_of(&stored, &first, &|it| it.node == first.node);
                assert_eq!(*part.unwrap().records, list);
            }
        }
    }

    #[test]
    fn small_changes_follow_the_packed_bytes_until_they_are_many() {
        let mut model = random().records[..100].to_vec();
        let mut pair = Chunk::new(Entry::MIN, None, model.clone()).encode(1, Form::Packed).unwrap().remove(0);
        let packed = pair.1.clone();
        let mut kept = 0;
        for at in 0..40 {
            let mut chunk = decode(pair);
            assert_eq!(*chunk.records, model);
            let gone = model.remove(at);
            let new = Entry { node: NodeId(9000 + at as u32), ..ENTRY };
            model.push(new);
            chunk.toggle(&[gone, new]);
            pair = chunk.encode(1, Form::Packed).unwrap().remove(0);
            kept += usize::from(pair.1.starts_with(&packed));
        }
        assert_eq!(kept, MAX_CHANGES / Entry::WIDTH / 2);
    }
}
