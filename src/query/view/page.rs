//! Long lists, a part at a time.

use crate::{Error, Result};

/// Which part of a list to give. The default is all of it.
///
/// ```
/// # use lineagedb::{Store, formats::{Ingest, Input}};
/// # let store = Store::in_memory()?;
/// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
/// use lineagedb::graph::Paging;
///
/// let snapshot = store.snapshot()?;
/// let first = snapshot.nodes().page(&Paging::of(5))?;
/// let rest = snapshot.nodes().page(&Paging::default().after(first.next))?;
/// assert_eq!(5 + rest.items.len(), first.total);
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Paging {
    pub(crate) after: Option<String>,
    pub(crate) skip: usize,
    pub(crate) limit: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self::of(usize::MAX)
    }
}

impl Paging {
    /// At most so many items, and at least one if there is any.
    pub fn of(limit: usize) -> Self {
        Self { after: None, skip: 0, limit: limit.max(1) }
    }

    /// Goes on from the page whose [`next`](Page::next) this is, which may be of an earlier snapshot.
    pub fn after(self, next: impl Into<Option<String>>) -> Self {
        Self { after: next.into(), ..self }
    }

    /// Leaves out so many items first. Unlike a cursor, this may repeat or miss some when the store changes.
    pub fn skip(self, items: usize) -> Self {
        Self { skip: items, ..self }
    }

    /// The cursor, as `parse` reads it.
    pub(crate) fn cursor<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(text) = &self.after else { return Ok(None) };
        let refusal = || Error::invalid(format!("{text:?} is not where a page of this question ended"));
        parse(text).map(Some).ok_or_else(refusal)
    }
}

/// A part of a list.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// The items, in order.
    pub items: Vec<T>,
    /// How many the whole list has.
    pub total: usize,
    /// If there are more, what to give [`Paging::after`].
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub(crate) fn try_map<U>(self, change: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        let Self { items, total, next } = self;
        Ok(Page { items: items.into_iter().map(change).collect::<Result<_>>()?, total, next })
    }
}

/// Picks a page from items that come in any order, and holds not many more than that.
pub(crate) struct Pager<K, V> {
    after: Option<K>,
    skip: usize,
    /// With one more, to learn whether there is a next page.
    wanted: usize,
    total: usize,
    best: Vec<(K, V)>,
    /// No key from this one on is needed.
    bound: Option<K>,
}

impl<K: Ord + Clone, V> Pager<K, V> {
    pub fn new(paging: &Paging, after: Option<K>) -> Self {
        let wanted = paging.skip.saturating_add(paging.limit).saturating_add(1);
        Self { after, skip: paging.skip, wanted, total: 0, best: Vec::new(), bound: None }
    }

    #[inline]
    pub fn offer(&mut self, key: K, value: V) {
        self.total += 1;
        if self.bound.as_ref().is_some_and(|it| key >= *it)
            || self.after.as_ref().is_some_and(|it| key <= *it)
        {
            return;
        }
        self.best.push((key, value));
        if self.best.len() / 2 > self.wanted {
            let (_, first_left_out, _) = self.best.select_nth_unstable_by(self.wanted, |a, b| a.0.cmp(&b.0));
            self.bound = Some(first_left_out.0.clone());
            self.best.truncate(self.wanted);
        }
    }

    pub fn finish(mut self, cursor: impl FnOnce(&K) -> String) -> Page<V> {
        self.best.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let has_more = self.best.len() >= self.wanted;
        self.best.truncate(self.wanted - 1);
        let next = if has_more { self.best.last().map(|last| cursor(&last.0)) } else { None };
        Page {
            items: self.best.into_iter().skip(self.skip).map(|it| it.1).collect(),
            total: self.total,
            next,
        }
    }
}
