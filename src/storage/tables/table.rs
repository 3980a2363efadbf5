//! An ordered set of records, packed some hundreds to a stored value.
//!
//! A value per record would cost more in redb's overhead than in data, and a value per node would
//! make a hub rewrite megabytes. With chunks, any change rewrites about one page.
//!
//! There are no keys and values, only whole records. To look one up by its leading fields, scan
//! from the least record that has them.
//!
//! A [`Table`] keeps the chunks that it has decoded, and makes its changes in those. But one in columns is often
//! opened to read one short list, so its first few scans only *glance*: they decode the records that they want,
//! and keep nothing.
//!
//! All of this is compiled again for each of some forty types of record. So it takes closures by reference where it
//! can, and keeps its chunks in a vector.

use std::ops::Bound;
use std::sync::Arc;

use super::chunk::{Chunk, Form, key, missing};
use super::in_place::InPlace;
use super::record::Record;
use crate::Result;
use crate::storage::file::Txn;

/// A table in one transaction. Changes wait in memory until [`Table::flush`].
pub(crate) struct Table<R> {
    txn: Txn,
    tag: u8,
    form: Form,
    /// If it is given, the table is only read, and lacks the records that this leaves out of each chunk.
    thin: Option<Thinning<R>>,
    /// How many more scans may read a part of a chunk, and keep nothing.
    glances: u8,
    /// Decoded chunks, in order.
    chunks: Vec<Kept<R>>,
    /// The chunk last read, which is usually the next one wanted.
    recent: Option<Arc<Chunk<R>>>,
    /// At least how many records the chunks have.
    held: usize,
}

struct Kept<R> {
    /// That of the chunk, at hand for searches.
    lower: R,
    chunk: Arc<Chunk<R>>,
    is_changed: bool,
}

/// How many bytes of decoded records a table keeps before it writes them out and starts again.
const KEPT_BYTES: usize = 16 << 20;
/// A chunk that grows to this many records is split in memory, to keep inserts cheap.
const SPLIT_AT: usize = 2048;
/// A table that is scanned more often than this is better off with whole chunks.
const GLANCES: u8 = 4;

type Thinning<R> = fn(&[R]) -> Vec<R>;
type Choice<'a, R> = &'a mut dyn FnMut(&R, bool, Option<&R>) -> bool;
/// A chunk, and a position among its records.
type Place<R> = (Arc<Chunk<R>>, usize);

impl<R: Record> Table<R> {
    pub(super) fn new(txn: &Txn, tag: u8, form: Form) -> Self {
        Self {
            txn: txn.clone(),
            tag,
            form,
            thin: None,
            glances: if form == Form::Columns { GLANCES } else { 0 },
            chunks: Vec::new(),
            recent: None,
            held: 0,
        }
    }

    /// The table with a part of each chunk, which stays in memory long after whole chunks would. A type of record has one
    /// way to be thinned.
    pub fn thinned(self, thin: Thinning<R>) -> Self {
        Self { thin: Some(thin), ..self }
    }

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
        let after = match bound {
            Bound::Included(record) => self.chunks.partition_point(|kept| kept.lower <= *record),
            Bound::Excluded(fence) => self.position(fence),
            Bound::Unbounded => self.chunks.len(),
        };
        let chunk = match self.chunks[..after].last() {
            Some(kept) if fits(&kept.chunk) => kept.chunk.clone(),
            _ => {
                let chunk = Arc::new(self.read(bound)?.filter(fits).ok_or_else(missing)?);
                self.held += chunk.records.len() + 2;
                self.chunks
                    .insert(after, Kept { lower: chunk.lower, chunk: chunk.clone(), is_changed: false });
                chunk
            }
        };
        Ok(self.recent.insert(chunk).clone())
    }

    /// How many of the decoded chunks start before `fence`.
    fn position(&self, fence: &R) -> usize {
        self.chunks.partition_point(|kept| kept.lower < *fence)
    }

    /// The last stored chunk that starts up to `bound`.
    fn read(&self, bound: Bound<&R>) -> Result<Option<Chunk<R>>> {
        let key = bound.map(|record| key(self.tag, record));
        let pair = self.txn.floor(key.as_ref().map(Vec::as_slice))?;
        let pair = pair.filter(|it| it.0.first() == Some(&self.tag));
        let decode = |pair| match self.thin {
            Some(thin) => Chunk::decode_thinly(pair, self.txn.memo(), thin),
            None => Chunk::decode(pair, self.txn.memo()),
        };
        pair.map(decode).transpose()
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

    /// As `seek`, but it may give only the part of the chunk that is `wanted`.
    fn seek_part(&mut self, first: &R, wanted: &dyn Fn(&R) -> bool) -> Result<Arc<Chunk<R>>> {
        if self.glances == 0 || !self.chunks.is_empty() {
            return self.seek(first);
        }
        self.glances -= 1;
        Chunk::part_of(&InPlace::find(&self.txn, self.tag, first)?, first, wanted).map(Arc::new)
    }

    /// See [`Chunk::toggle`].
    fn toggle(&mut self, chunk: Arc<Chunk<R>>, changes: &[R]) {
        if changes.is_empty() {
            return;
        }
        let at = self.position(&chunk.lower);
        // With no other reference left, `make_mut` copies nothing.
        self.recent = None;
        drop(chunk);
        self.chunks[at].is_changed = true;
        let chunk = Arc::make_mut(&mut self.chunks[at].chunk);
        let before = chunk.records.len();
        chunk.toggle(changes);
        self.held += chunk.records.len().saturating_sub(before);
        let mut tails = Vec::new();
        while chunk.records.len() >= SPLIT_AT {
            tails.push(chunk.split_off(chunk.records.len() - SPLIT_AT / 2));
        }
        for tail in tails {
            self.chunks.insert(at + 1, Kept { lower: tail.lower, chunk: Arc::new(tail), is_changed: true });
        }
    }

    /// Makes a record present or absent. Says whether that is a change.
    fn set(&mut self, record: R, is_present: bool) -> Result<bool> {
        let chunk = self.seek(&record)?;
        let is_change = chunk.records.binary_search(&record).is_ok() != is_present;
        if is_change {
            self.toggle(chunk, &[record]);
        }
        Ok(is_change)
    }

    /// Adds a record. Says whether it is new.
    pub fn insert(&mut self, record: R) -> Result<bool> {
        self.set(record, true)
    }

    /// Removes a record. Says whether it was there.
    pub fn remove(&mut self, record: &R) -> Result<bool> {
        self.set(*record, false)
    }

    /// Toggles those of `records` that are `chosen`, visiting each chunk once. That is told whether the table has the
    /// record, and which one comes before it.
    fn toggle_all(&mut self, mut records: Vec<R>, chosen: Choice<'_, R>) -> Result<()> {
        records.sort_unstable();
        records.dedup();
        let mut rest = &records[..];
        let mut changes = Vec::new();
        while let Some(first) = rest.first() {
            let chunk = self.seek(first)?;
            let count = rest[..rest.len().min(SPLIT_AT * 16)].partition_point(|record| chunk.covers(record));
            let (within, after) = rest.split_at(count);
            let mut at = 0;
            changes.clear();
            for record in within {
                if chunk.records.get(at).is_some_and(|it| it < record) {
                    at += chunk.records[at..].partition_point(|it| it < record);
                }
                let before = chunk.records[..at].last().max(changes.last());
                if chosen(record, chunk.records.get(at) == Some(record), before) {
                    changes.push(*record);
                }
            }
            self.toggle(chunk, &changes);
            rest = after;
        }
        Ok(())
    }

    /// Removes many records, faster than one by one.
    pub fn remove_all(&mut self, records: Vec<R>) -> Result<()> {
        self.toggle_all(records, &mut |_, is_there, _| is_there)
    }

    /// Adds many records, faster than one by one, and shows `on_new` each that is new.
    pub fn extend(&mut self, records: Vec<R>, on_new: impl FnMut(&R)) -> Result<()> {
        self.extend_unless(records, |_, _| false, on_new)
    }

    /// As `extend`, but leaves out a record that `repeats` the one before it.
    pub fn extend_unless(
        &mut self,
        records: Vec<R>,
        repeats: impl Fn(&R, &R) -> bool,
        mut on_new: impl FnMut(&R),
    ) -> Result<()> {
        self.toggle_all(records, &mut |record, is_there, before| {
            let is_new = !is_there && !before.is_some_and(|before| repeats(before, record));
            if is_new {
                on_new(record);
            }
            is_new
        })
    }

    /// The records from `first` on, for as long as `wanted` holds.
    pub fn scan(&mut self, first: R, wanted: impl Fn(&R) -> bool) -> impl Iterator<Item = Result<R>> {
        let mut next = Some(first);
        let mut place = None::<Place<R>>;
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
                match self.place_from(&next.take()?, &wanted) {
                    Ok(found) => place = Some(found),
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }

    fn place_from(&mut self, first: &R, wanted: &dyn Fn(&R) -> bool) -> Result<Place<R>> {
        let chunk = self.seek_part(first, wanted)?;
        let at = chunk.records.partition_point(|record| record < first);
        Ok((chunk, at))
    }

    fn place_before(&mut self, limit: &R) -> Result<Place<R>> {
        let mut chunk = self.seek(limit)?;
        if chunk.lower == *limit {
            chunk = self.chunk(Bound::Excluded(limit))?;
        }
        let at = chunk.records.partition_point(|record| record < limit);
        Ok((chunk, at))
    }

    /// The records before `limit`, backwards, for as long as `wanted` holds.
    pub fn scan_back(&mut self, limit: R, wanted: impl Fn(&R) -> bool) -> impl Iterator<Item = Result<R>> {
        let mut next = Some(limit);
        let mut place = None::<Place<R>>;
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
                match self.place_before(&limit) {
                    Ok(found) => place = Some(found),
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }

    /// Every record, in order.
    pub fn all(&mut self) -> impl Iterator<Item = Result<R>> {
        self.scan(R::MIN, Self::any)
    }

    fn any(_: &R) -> bool {
        true
    }

    /// Up to `limit` records from `first` on, and the record from which to go on, if any.
    pub fn page(&mut self, first: R, limit: usize) -> Result<(Vec<R>, Option<R>)> {
        let mut records = self.scan(first, Self::any).take(limit + 1).collect::<Result<Vec<_>>>()?;
        let next = if records.len() > limit { records.pop() } else { None };
        Ok((records, next))
    }

    /// The first record from `first` on, if it is `wanted`.
    pub fn first(&mut self, first: R, wanted: impl Fn(&R) -> bool) -> Result<Option<R>> {
        self.scan(first, &wanted as &dyn Fn(&R) -> bool).next().transpose()
    }

    /// The last record before `limit`, if it is `wanted`.
    pub fn last(&mut self, limit: R, wanted: impl Fn(&R) -> bool) -> Result<Option<R>> {
        self.scan_back(limit, &wanted as &dyn Fn(&R) -> bool).next().transpose()
    }

    /// Writes the changes into the transaction. A chunk that is packed anew takes in its changed neighbours, which
    /// fills pages and joins chunks that have shrunk.
    pub fn flush(&mut self) -> Result<()> {
        self.recent = None;
        if !self.chunks.iter().any(|kept| kept.is_changed) {
            return Ok(());
        }
        let mut rest = std::mem::take(&mut self.chunks).into_iter().peekable();
        while let Some(kept) = rest.next() {
            if !kept.is_changed {
                self.chunks.push(kept);
                continue;
            }
            let mut run = Arc::unwrap_or_clone(kept.chunk);
            // The first key stays, and is overwritten.
            let mut old_keys = Vec::new();
            while let Some(upper) = run.upper
                && !run.is_amended(self.form)
            {
                // An empty chunk takes in its neighbour, changed or not.
                let is_empty = run.records.is_empty();
                match rest.next_if(|next| next.lower == upper && (next.is_changed || is_empty)) {
                    Some(next) => run.append(&next.chunk),
                    None if is_empty => {
                        let next = self.read(Bound::Included(&upper))?;
                        run.append(&next.filter(|it| it.lower == upper).ok_or_else(missing)?);
                    }
                    None => break,
                }
                old_keys.push(key(self.tag, &upper));
            }
            self.txn.replace(&old_keys, run.encode(self.tag, self.form)?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::storage::schema::{BlobId, BlobKey};
    use crate::storage::tables::Definition;
    use crate::storage::{Engine, Options};

    #[test]
    fn equals_an_ordered_set_through_splits_joins_and_flushes() {
        // The tag of the index of blobs, which a new store has, empty.
        play(Definition::new(15));
        play(Definition::new(15).columns());
    }

    fn play(definition: Definition<BlobKey>) {
        let engine = Engine::in_memory(&Options::new()).unwrap();
        let writing = engine.write().unwrap();
        let mut table = definition.open(writing.txn());
        let mut model = BTreeSet::new();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut any = || {
            let number = rng.u64(..400_000);
            BlobKey { digest: u128::from(number) << 100 | u128::from(number).pow(5), id: BlobId(number) }
        };
        for round in 0..6 {
            let many: Vec<_> = (0..if round == 1 { 200_000 } else { 3000 }).map(|_| any()).collect();
            let before = model.len();
            let mut new = 0;
            model.extend(many.iter().copied());
            table.extend(many, |_| new += 1).unwrap();
            assert_eq!(new, model.len() - before);
            for _ in 0..300 {
                let record = any();
                assert_eq!(table.insert(record).unwrap(), model.insert(record));
                if round == 4 {
                    table.flush().unwrap();
                    table = definition.open(writing.txn());
                    let record = any();
                    let found = table.scan(record, |_| true).take(400).map(Result::unwrap);
                    assert!(found.eq(model.range(record..).take(400).copied()));
                }
                let record = any();
                assert_eq!(table.last(record, |_| true).unwrap(), model.range(..record).next_back().copied());
                assert_eq!(table.first(record, |_| true).unwrap(), model.range(record..).next().copied());
            }
            for record in model.range(any()..).take(20_000).copied().collect::<Vec<_>>() {
                assert_eq!(table.remove(&record).unwrap(), model.remove(&record));
            }
            if round % 2 == 1 {
                table.flush().unwrap();
                table = definition.open(writing.txn());
            }
            assert!(table.scan(BlobKey::MIN, |_| true).map(Result::unwrap).eq(model.iter().copied()));
            let end = BlobKey { digest: u128::MAX, ..BlobKey::MIN };
            assert!(table.scan_back(end, |_| true).map(Result::unwrap).eq(model.iter().rev().copied()));
        }
    }
}
