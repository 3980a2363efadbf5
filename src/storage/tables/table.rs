//! An ordered set of records, packed some hundreds to a stored value.
//!
//! A value per record would cost more in redb's overhead than in data, and a value per node would
//! make a hub rewrite megabytes. With chunks, any change rewrites about one page.
//!
//! There are no keys and values, only whole records. To look one up by its leading fields, scan
//! from the least record that has them.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::ops::Bound;
use std::sync::Arc;

use super::chunk::{Chunk, key};
use super::record::Record;
use crate::storage::file::{Txn, read_format};
use crate::{Error, Result};

/// Names a table, and the type of its records.
#[derive(Clone, Copy)]
pub(crate) struct Definition<R> {
    tag: u8,
    /// The first format that has the table.
    since: u32,
    record: PhantomData<R>,
}

impl<R: Record> Definition<R> {
    pub(crate) const fn new(tag: u8) -> Self {
        Self { tag, since: 1, record: PhantomData }
    }

    /// A table that came with `format`. In a store of an earlier one, it reads as empty.
    pub(crate) const fn since(self, format: u32) -> Self {
        Self { since: format, ..self }
    }

    pub(crate) fn is_in(self, format: u32) -> bool {
        self.since <= format
    }

    pub(crate) fn create(self, txn: &Txn) -> Result<()> {
        txn.replace(&[], Chunk::<R>::whole().encode(self.tag)?)
    }

    pub fn open(self, txn: &Txn) -> Table<R> {
        Table {
            txn: txn.clone(),
            tag: self.tag,
            since: self.since,
            chunks: BTreeMap::new(),
            changed: BTreeSet::new(),
            recent: None,
            held: 0,
        }
    }
}

/// A table in one transaction. Changes wait in memory until [`Table::flush`].
pub(crate) struct Table<R> {
    txn: Txn,
    tag: u8,
    since: u32,
    /// Decoded chunks, by lower fence.
    chunks: BTreeMap<R, Arc<Chunk<R>>>,
    changed: BTreeSet<R>,
    /// The chunk last read, which is usually the next one wanted.
    recent: Option<Arc<Chunk<R>>>,
    /// At least how many records the chunks have.
    held: usize,
}

/// How many bytes of decoded records a table keeps before it writes them out and starts again.
const KEPT_BYTES: usize = 16 << 20;
/// A chunk that grows to this many records is split in memory, to keep inserts cheap.
const SPLIT_AT: usize = 2048;

impl<R: Record> Table<R> {
    /// The chunk that holds the last possible record up to `bound`.
    fn chunk(&mut self, bound: Bound<&R>) -> Result<Arc<Chunk<R>>> {
        let fits = |chunk: &Chunk<R>| match bound {
            Bound::Included(record) => chunk.covers(record),
            Bound::Excluded(fence) => chunk.upper == Some(*fence),
            Bound::Unbounded => chunk.upper.is_none(),
        };
        if let Some(chunk) = self.recent.as_ref().filter(|chunk| fits(chunk)) {
            return Ok(chunk.clone());
        }
        let chunk = match self.chunks.range((Bound::Unbounded, bound)).next_back() {
            Some((_, chunk)) if fits(chunk) => chunk.clone(),
            _ => {
                let key = bound.map(|record| key(self.tag, record));
                let pair = self.txn.floor(key.as_ref().map(Vec::as_slice))?;
                let pair = pair.filter(|(key, _)| key.first() == Some(&self.tag));
                let chunk = match pair {
                    None if read_format(&self.txn)? < self.since => Some(Chunk::whole()),
                    pair => pair.map(Chunk::decode).transpose()?.filter(fits),
                };
                let chunk = Arc::new(chunk.ok_or_else(|| Error::damaged("a chunk of records is missing"))?);
                self.held += chunk.records.len() + 2;
                self.chunks.insert(chunk.lower, chunk.clone());
                chunk
            }
        };
        Ok(self.recent.insert(chunk).clone())
    }

    /// As `chunk`, within the limit on memory. It may move fences, so hold none across it.
    fn seek(&mut self, record: &R) -> Result<Arc<Chunk<R>>> {
        if self.held * size_of::<R>() > KEPT_BYTES {
            self.flush()?;
            self.chunks.clear();
            self.held = 0;
        }
        self.chunk(Bound::Included(record))
    }

    fn edit(&mut self, chunk: Arc<Chunk<R>>, change: impl FnOnce(&mut Vec<R>)) {
        let lower = chunk.lower;
        // With no other reference left, `make_mut` copies nothing.
        self.recent = None;
        drop(chunk);
        let Some(chunk) = self.chunks.get_mut(&lower).map(Arc::make_mut) else { return };
        let before = chunk.records.len();
        change(&mut chunk.records);
        self.held += chunk.records.len().saturating_sub(before);
        self.changed.insert(lower);
        let mut tails = Vec::new();
        while chunk.records.len() >= SPLIT_AT {
            let records = chunk.records.split_off(chunk.records.len() - SPLIT_AT / 2);
            tails.push(Chunk { lower: records[0], upper: chunk.upper.replace(records[0]), records });
        }
        for tail in tails {
            self.changed.insert(tail.lower);
            self.chunks.insert(tail.lower, Arc::new(tail));
        }
    }

    /// Adds a record. Says whether it is new.
    pub fn insert(&mut self, record: R) -> Result<bool> {
        let chunk = self.seek(&record)?;
        let Err(at) = chunk.records.binary_search(&record) else { return Ok(false) };
        self.edit(chunk, |records| records.insert(at, record));
        Ok(true)
    }

    /// Removes a record. Says whether it was there.
    pub fn remove(&mut self, record: &R) -> Result<bool> {
        let chunk = self.seek(record)?;
        let Ok(at) = chunk.records.binary_search(record) else { return Ok(false) };
        self.edit(chunk, |records| _ = records.remove(at));
        Ok(true)
    }

    /// Removes many records, visiting each chunk once.
    pub fn remove_all(&mut self, mut records: Vec<R>) -> Result<()> {
        records.sort_unstable();
        let mut rest = &records[..];
        while let Some(first) = rest.first() {
            let chunk = self.seek(first)?;
            let gone;
            (gone, rest) = rest.split_at(rest.partition_point(|record| chunk.covers(record)));
            self.edit(chunk, |records| records.retain(|record| gone.binary_search(record).is_err()));
        }
        Ok(())
    }

    /// Adds many records, faster than one by one, and shows `on_new` each that is new.
    pub fn extend(&mut self, records: Vec<R>, on_new: impl FnMut(&R)) -> Result<()> {
        self.extend_unless(records, |_, _| false, on_new)
    }

    /// As `extend`, but leaves out a record that `repeats` the one before it.
    pub fn extend_unless(
        &mut self,
        mut records: Vec<R>,
        repeats: impl Fn(&R, &R) -> bool,
        mut on_new: impl FnMut(&R),
    ) -> Result<()> {
        records.sort_unstable();
        records.dedup();
        let mut rest = &records[..];
        while let Some(first) = rest.first() {
            let chunk = self.seek(first)?;
            let within = &rest[..rest.len().min(SPLIT_AT * 16)];
            let (added, after) = rest.split_at(within.partition_point(|record| chunk.covers(record)));
            let (mut old, mut merged) =
                (&chunk.records[..], Vec::with_capacity(chunk.records.len() + added.len()));
            for record in added {
                let before;
                (before, old) = old.split_at(old.iter().position(|it| it >= record).unwrap_or(old.len()));
                merged.extend_from_slice(before);
                if old.first() != Some(record) && !merged.last().is_some_and(|last| repeats(last, record)) {
                    on_new(record);
                    merged.push(*record);
                }
            }
            merged.extend_from_slice(old);
            if merged.len() > chunk.records.len() {
                self.edit(chunk, |records| *records = merged);
            }
            rest = after;
        }
        Ok(())
    }

    /// The records from `first` on, for as long as `wanted` holds.
    pub fn scan(&mut self, first: R, wanted: impl Fn(&R) -> bool) -> impl Iterator<Item = Result<R>> {
        let (mut next, mut place) = (Some(first), None::<(Arc<Chunk<R>>, usize)>);
        std::iter::from_fn(move || {
            loop {
                if let Some((chunk, at)) = &mut place {
                    if let Some(record) = chunk.records.get(*at) {
                        *at += 1;
                        return wanted(record).then_some(Ok(*record));
                    }
                    next = chunk.upper.filter(&wanted);
                    place = None;
                }
                let from = next.take()?;
                match self.seek(&from) {
                    Ok(chunk) => {
                        let at = chunk.records.partition_point(|record| *record < from);
                        place = Some((chunk, at));
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }

    /// The records before `limit`, backwards, for as long as `wanted` holds.
    pub fn scan_back(&mut self, limit: R, wanted: impl Fn(&R) -> bool) -> impl Iterator<Item = Result<R>> {
        let (mut next, mut place) = (Some(limit), None::<(Arc<Chunk<R>>, usize)>);
        std::iter::from_fn(move || {
            loop {
                if let Some((chunk, at)) = &mut place {
                    if let Some(record) = at.checked_sub(1).and_then(|before| chunk.records.get(before)) {
                        *at -= 1;
                        return wanted(record).then_some(Ok(*record));
                    }
                    next = Some(chunk.lower);
                    place = None;
                }
                let limit = next.take().filter(|limit| *limit != R::MIN)?;
                let found = self.seek(&limit).and_then(|chunk| match chunk.lower == limit {
                    true => self.chunk(Bound::Excluded(&limit)),
                    false => Ok(chunk),
                });
                match found {
                    Ok(chunk) => {
                        let at = chunk.records.partition_point(|record| *record < limit);
                        place = Some((chunk, at));
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }

    /// Every record, in order.
    pub fn all(&mut self) -> impl Iterator<Item = Result<R>> {
        self.scan(R::MIN, |_| true)
    }

    /// Up to `limit` records from `first` on, and the record from which to go on, if any.
    pub fn page(&mut self, first: R, limit: usize) -> Result<(Vec<R>, Option<R>)> {
        let mut records = self.scan(first, |_| true).take(limit + 1).collect::<Result<Vec<_>>>()?;
        let next = if records.len() > limit { records.pop() } else { None };
        Ok((records, next))
    }

    /// The first record from `first` on, if it is `wanted`.
    pub fn first(&mut self, first: R, wanted: impl Fn(&R) -> bool) -> Result<Option<R>> {
        self.scan(first, wanted).next().transpose()
    }

    /// The last record before `limit`, if it is `wanted`.
    pub fn last(&mut self, limit: R, wanted: impl Fn(&R) -> bool) -> Result<Option<R>> {
        self.scan_back(limit, wanted).next().transpose()
    }

    /// Writes the changes into the transaction. Changed neighbours are packed anew together, which
    /// fills pages and joins chunks that have shrunk.
    pub fn flush(&mut self) -> Result<()> {
        self.recent = None;
        while let Some(lower) = self.changed.pop_first() {
            let mut run = self.take(&lower)?;
            let mut old_keys = vec![key(self.tag, &lower)];
            // An empty chunk takes in its neighbour, changed or not.
            while let Some(next) =
                run.upper.filter(|next| self.changed.remove(next) || run.records.is_empty())
            {
                let chunk = self.take(&next)?;
                run.records.extend(chunk.records);
                run.upper = chunk.upper;
                old_keys.push(key(self.tag, &next));
            }
            // The first key stays, and is overwritten.
            self.txn.replace(&old_keys[1..], run.encode(self.tag)?)?;
        }
        Ok(())
    }

    fn take(&mut self, lower: &R) -> Result<Chunk<R>> {
        let chunk = self.chunk(Bound::Included(lower))?;
        self.recent = None;
        self.chunks.remove(lower);
        Ok(Arc::unwrap_or_clone(chunk))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::schema::{BLOB_IDS, BlobId, BlobKey};
    use crate::storage::{Engine, Options};

    #[test]
    fn equals_an_ordered_set_through_splits_joins_and_flushes() {
        let engine = Engine::in_memory(&Options::new()).unwrap();
        let writing = engine.write().unwrap();
        let (mut table, mut model) = (BLOB_IDS.open(writing.txn()), BTreeSet::new());
        let mut rng = fastrand::Rng::with_seed(1);
        let mut any = || {
            let number = rng.u64(..400_000);
            BlobKey { digest: u128::from(number) << 100 | u128::from(number).pow(5), id: BlobId(number) }
        };
        for round in 0..6 {
            let many: Vec<_> = (0..if round == 1 { 200_000 } else { 3000 }).map(|_| any()).collect();
            let (before, mut new) = (model.len(), 0);
            model.extend(many.iter().copied());
            table.extend(many, |_| new += 1).unwrap();
            assert_eq!(new, model.len() - before);
            for _ in 0..300 {
                let record = any();
                assert_eq!(table.insert(record).unwrap(), model.insert(record));
                let record = any();
                assert_eq!(table.last(record, |_| true).unwrap(), model.range(..record).next_back().copied());
                assert_eq!(table.first(record, |_| true).unwrap(), model.range(record..).next().copied());
            }
            for record in model.range(any()..).take(20_000).copied().collect::<Vec<_>>() {
                assert_eq!(table.remove(&record).unwrap(), model.remove(&record));
            }
            if round % 2 == 1 {
                table.flush().unwrap();
                table = BLOB_IDS.open(writing.txn());
            }
            assert!(table.scan(BlobKey::MIN, |_| true).map(Result::unwrap).eq(model.iter().copied()));
            let end = BlobKey { digest: u128::MAX, ..BlobKey::MIN };
            assert!(table.scan_back(end, |_| true).map(Result::unwrap).eq(model.iter().rev().copied()));
        }
    }
}
