//! Vectors as ordered sets.

use crate::Result;

/// Puts `items` in order, without repeats.
pub(crate) fn make_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

/// The `items` in order and without repeats, unless one is an error.
pub(crate) fn sorted<T: Ord>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut items = items.collect::<Result<_>>()?;
    make_set(&mut items);
    Ok(items)
}
