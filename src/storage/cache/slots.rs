//! An array of decoded blocks that fills on demand and is read without locks.

use std::sync::{Arc, OnceLock};

use crate::{Error, Result};

const PAGE: usize = 64;

type Page<T> = [OnceLock<Arc<T>>; PAGE];

/// The page of an index, and its place there. Blocks of the four kinds of node take turns, and a page has those
/// of one kind, so that a query about tables does not bring the empty slots of columns into the cache.
#[inline]
fn place(index: u32) -> (usize, usize) {
    let index = index as usize;
    (index / (4 * PAGE) * 4 + index % 4, index / 4 % PAGE)
}

fn pages(len: usize) -> usize {
    len.div_ceil(4 * PAGE) * 4
}

/// A slot is filled once and never emptied, so `&self` can lend what is in it. To drop blocks, make
/// a copy without them: the copy shares every page of slots that loses nothing.
pub(super) struct Slots<T>(Box<[OnceLock<Arc<Page<T>>>]>);

impl<T> Slots<T> {
    pub fn new(len: usize) -> Self {
        Self((0..pages(len)).map(|_| OnceLock::new()).collect())
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        let (page, slot) = place(index);
        Some(self.0.get(page)?.get()?[slot].get()?)
    }

    /// Fills a slot, unless another thread was first.
    pub fn fill(&self, index: u32, block: T) -> Result<&T> {
        let (page, slot) = place(index);
        let page = self.0.get(page).ok_or_else(|| Error::damaged("an id is out of range"))?;
        let page = page.get_or_init(|| Arc::new(std::array::from_fn(|_| OnceLock::new())));
        Ok(page[slot].get_or_init(|| Arc::new(block)))
    }

    pub fn blocks(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..(self.0.len() * PAGE) as u32).filter_map(|index| Some((index, self.get(index)?)))
    }

    /// A copy with room for `len` blocks, and none at the `dropped` indexes.
    pub fn without(&self, dropped: &[u32], len: usize) -> Self {
        let mut copy = self.0.to_vec();
        copy.resize_with(pages(len), OnceLock::new);
        for (page, slot) in dropped.iter().map(|&index| place(index)) {
            // Even an empty slot must not be shared: a reader of the original may yet fill it.
            if let Some(page) = copy.get_mut(page).and_then(OnceLock::get_mut) {
                Arc::make_mut(page)[slot].take();
            }
        }
        Self(copy.into())
    }
}

/// What a cell has, or else what `load` gives it.
pub(super) fn filled<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| load().map(|value| cell.get_or_init(|| value)), Ok)
}
