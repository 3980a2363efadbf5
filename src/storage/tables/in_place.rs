//! Chunks that are searched where they lie, and of which only the records that are wanted are decoded.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::RwLock;

use super::chunk::{COLUMNS, Chunk, key, lower_fence, malformed, missing, upper_fence};
use super::columns::{self, Columns, WIDEST};
use super::record::Record;
use crate::Result;
use crate::storage::file::{Memo, Txn};

pub(crate) struct InPlace<R> {
    pub lower: R,
    pub upper: Option<R>,
    columns: Columns,
}

impl<R: Record> InPlace<R> {
    /// The stored value of some records.
    pub(super) fn write(records: &[R], upper: Option<R>) -> Result<Vec<u8>> {
        const { assert!(R::WORDS <= WIDEST) };
        let mut words = vec![0; records.len() * R::WORDS];
        records
            .iter()
            .zip(words.chunks_exact_mut(R::WORDS))
            .for_each(|(record, words)| record.to_words(words));
        let mut value = Vec::with_capacity(4096);
        upper.unwrap_or(R::MIN).write(&mut value);
        columns::write(&words, R::WORDS, &mut value)?;
        value.push(COLUMNS);
        Ok(value)
    }

    /// Takes a chunk of any form.
    pub fn read(key: &[u8], value: &[u8], memo: &Memo) -> Result<Self> {
        let [bytes @ .., COLUMNS] = value else {
            let chunk = Chunk::<R>::decode((key.into(), value.into()), memo)?;
            return Self::read(key, &Self::write(&chunk.records, chunk.upper)?, memo);
        };
        let read = || {
            let (upper, bytes) = bytes.split_at_checked(R::WIDTH)?;
            let upper = upper_fence(R::read(upper)?);
            Some(Self { lower: lower_fence(key)?, upper, columns: Columns::read(bytes, R::WORDS)? })
        };
        read().ok_or_else(malformed)
    }

    /// The chunk of a table that covers a `record`.
    pub(super) fn find(txn: &Txn, tag: u8, record: &R) -> Result<Self> {
        let mut found = None;
        txn.with_floor(Bound::Included(&key(tag, record)), &mut |key, value| {
            found = (key.first() == Some(&tag)).then(|| Self::read(key, value, txn.memo()));
        })?;
        found.transpose()?.filter(|it| it.covers(record)).ok_or_else(missing)
    }

    fn covers(&self, record: &R) -> bool {
        self.lower <= *record && self.upper.is_none_or(|upper| *record < upper)
    }

    pub(super) fn len(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    fn position(&self, record: &R) -> usize {
        let mut words = [0; WIDEST];
        record.to_words(&mut words);
        self.columns.position(&words[..R::WORDS])
    }

    /// Its records from `first` on. A malformed one is `None`.
    #[inline]
    pub(super) fn records(&self, first: &R) -> impl Iterator<Item = Option<R>> {
        let mut rows = self.columns.rows(self.position(first));
        std::iter::from_fn(
            #[inline(always)]
            move || Some(R::from_words(rows.next()?)),
        )
    }
}

/// The chunks of one table that have been read and checked, for as long as its records stay the same. Threads share it.
pub(crate) struct Searcher<R> {
    tag: u8,
    kept: RwLock<Kept<R>>,
}

struct Kept<R> {
    /// By their lower fences.
    chunks: BTreeMap<R, Arc<InPlace<R>>>,
    bytes: usize,
}

impl<R: Record> Searcher<R> {
    pub(super) fn new(tag: u8) -> Self {
        Self { tag, kept: RwLock::new(Kept { chunks: BTreeMap::new(), bytes: 0 }) }
    }

    fn chunk(&self, txn: &Txn, record: &R, room: usize) -> Result<Arc<InPlace<R>>> {
        if let Some((_, chunk)) =
            self.kept.read().chunks.range(..=record).next_back().filter(|it| it.1.covers(record))
        {
            return Ok(chunk.clone());
        }
        let chunk = Arc::new(InPlace::find(txn, self.tag, record)?);
        let Kept { chunks, bytes } = &mut *self.kept.write();
        if *bytes > room {
            chunks.clear();
            *bytes = 0;
        }
        *bytes += chunk.columns.bytes();
        chunks.insert(chunk.lower, chunk.clone());
        Ok(chunk)
    }

    /// Brings the records at some places into the processor's cache. It takes each step for all of them before the next,
    /// so that their misses overlap.
    pub fn touch(&self, txn: &Txn, room: usize, firsts: &[R]) -> Result<()> {
        let chunks = firsts.iter().map(|first| self.chunk(txn, first, room)).collect::<Result<Vec<_>>>()?;
        let rows = Vec::from_iter(chunks.iter().zip(firsts).map(|(chunk, first)| chunk.position(first)));
        std::hint::black_box(
            chunks.iter().zip(rows).fold(0, |sum, (chunk, row)| sum ^ chunk.columns.touch(row)),
        );
        Ok(())
    }

    /// Shows `take` the records from `first` on, for as long as they are `wanted` and it says to go on. It keeps up to
    /// `room` bytes of chunks.
    #[inline]
    pub fn scan(
        &self,
        txn: &Txn,
        room: usize,
        first: R,
        wanted: impl Fn(&R) -> bool,
        mut take: impl FnMut(R) -> Result<bool>,
    ) -> Result<()> {
        let mut next = Some(first);
        while let Some(first) = next {
            let chunk = self.chunk(txn, &first, room)?;
            for record in chunk.records(&first) {
                let record = record.ok_or_else(malformed)?;
                if !wanted(&record) || !take(record)? {
                    return Ok(());
                }
            }
            next = chunk.upper.filter(&wanted);
        }
        Ok(())
    }
}
