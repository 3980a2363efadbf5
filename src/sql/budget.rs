//! What reading one script may cost.
//!
//! A short text can stand for a great deal: `SELECT *, *` in a chain of CTEs doubles the columns at each link. So
//! whatever makes or copies a column, a set of inputs or a name pays for it here, and so does each search. A unit is
//! about eight bytes, or one step. The account is the thread's, so that `Clone` can pay, and no caller can forget to.
//!
//! Once it is spent, copies and searches give empty results at once, and the statement in hand is thrown away. A
//! reserve then pays for skimming the tables from that statement and from those after it.

use std::cell::Cell;

const ALLOWANCE: usize = 50_000_000;
const RESERVE: usize = 20_000_000;

/// The cost of one column of a relation.
pub(super) const COLUMN: usize = 10;
/// The cost of an entry of the lineage, without its names.
pub(super) const RECORD: usize = 25;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(ALLOWANCE) };
    static IS_ON_RESERVE: Cell<bool> = const { Cell::new(false) };
}

/// Opens the account for a pass over a script.
pub(super) fn start() {
    LEFT.set(ALLOWANCE);
    IS_ON_RESERVE.set(false);
}

/// Does nothing the second time.
pub(super) fn draw_on_reserve() {
    if !IS_ON_RESERVE.replace(true) {
        LEFT.set(RESERVE);
    }
}

/// Pays for work that is bounded already, or has been done.
pub(super) fn spend(cost: usize) {
    LEFT.set(LEFT.get().saturating_sub(cost));
}

/// Pays for work beforehand, and says whether it may be done.
#[must_use]
pub(super) fn affords(cost: usize) -> bool {
    spend(cost);
    !is_spent()
}

/// The items, for as long as the budget lasts, at this cost for each.
pub(super) fn metered<T>(items: impl IntoIterator<Item = T>, cost: usize) -> impl Iterator<Item = T> {
    items.into_iter().take_while(move |_| affords(cost))
}

/// The cost of a copy of a text.
pub(super) fn of_text(text: &str) -> usize {
    text.len() / 8
}

pub(super) fn is_spent() -> bool {
    LEFT.get() == 0
}

/// Whether statements can only be skimmed from now on.
pub(super) fn has_run_out() -> bool {
    is_spent() || IS_ON_RESERVE.get()
}
