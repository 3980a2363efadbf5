//! Vectors as ordered sets.

use super::order::Order;
use crate::Result;

/// Puts `items` in order, without repeats.
pub(crate) fn make_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

/// The same, off the hot paths.
pub(crate) fn order_as_set<T: Ord>(items: &mut Vec<T>) {
    items.order();
    items.dedup();
}

/// The `items` in order and without repeats, unless one is an error.
pub(crate) fn sorted<T: Ord>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut items = items.collect::<Result<Vec<_>>>()?;
    order_as_set(&mut items);
    Ok(items)
}
