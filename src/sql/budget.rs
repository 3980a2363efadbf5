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

#[cfg(all(test, feature = "sql"))]
mod tests {
    use super::*;
    use crate::sql::{Dialect, DoubtKind, Effect, Lineage, Settings, Table, parse, resolve};

    /// With only `left` of the budget. Says too whether that ran out.
    fn read(text: &str, dialect: &str, left: usize) -> (Lineage, bool) {
        let settings = Settings { dialect: Dialect::choose(Some(dialect)).0, ..Settings::default() };
        let lookup = |name: &str| {
            let columns = ["id", "k", "p", "q"].map(String::from).into();
            name.eq_ignore_ascii_case("a").then(|| Table {
                name: name.into(),
                columns,
                is_complete: true,
                families: Vec::new(),
            })
        };
        let mut resolver = resolve::Resolver::new(&settings, &lookup);
        let mut left = Some(left);
        parse::statements(&format!("select 1; {text}"), settings.dialect, &mut |place, statement| {
            resolver.statement(place, statement);
            if let Some(left) = left.take() {
                LEFT.set(left);
            }
        });
        let ran_out = has_run_out();
        (resolver.finish(), ran_out)
    }

    #[test]
    fn wherever_it_runs_out_there_is_a_doubt_and_no_certain_flow_is_wrong() {
        let lines = include_str!("../../tests/library/sql.txt").lines();
        let cases = lines.filter(|it| !it.starts_with([' ', '#'])).filter_map(|it| it.split_once(": "));
        for (dialect, text) in cases {
            let whole = format!("{:?}", read(text, dialect, ALLOWANCE).0.flows);
            for left in (1..).step_by(7) {
                let (lineage, ran_out) = read(text, dialect, left);
                for flow in
                    lineage.flows.iter().filter(|it| it.is_certain && it.effect != Effect::CreateTemporary)
                {
                    assert!(whole.contains(&format!("{flow:?}")), "{left}: {text}");
                }
                if !ran_out {
                    break;
                }
                assert!(lineage.doubts.iter().any(|it| it.kind == DoubtKind::Tables), "{left}: {text}");
            }
        }
    }
}
