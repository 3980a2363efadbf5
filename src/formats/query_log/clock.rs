//! The times of the rows that share an instant with a rename.
//!
//! A name means one table before a rename and another after it, and all that follows from runs tells those apart by
//! time. So a rename has an instant to itself, and the rows after it count as later, whatever their session.
//!
//! ```text
//! CREATE TABLE new AS …               at the time of its row
//! ALTER TABLE t RENAME TO old         2 µs later
//! ALTER TABLE new RENAME TO t         4 µs
//! INSERT INTO t …                     6 µs
//! INSERT INTO u …                     6 µs
//! ```

use std::time::Duration;

use foldhash::HashMap;

use super::query::Row;
use crate::facets::RowOrder;
use crate::model::Time;

/// No run lies further after the time of its row.
pub(super) const LONGEST_SHIFT: Duration = Duration::from_millis(100);

/// The microsecond between is that in which queries of one instant end one another's edges.
const STEP: Duration = Duration::from_micros(2);

#[derive(Default)]
pub(super) struct Clock {
    last: Option<LastRun>,
    /// The last rename of each session that has an id, in a log of whole seconds.
    renames: HashMap<String, Time>,
}

struct LastRun {
    logged: Time,
    counted: Time,
    order: RowOrder,
    renames: bool,
}

impl Clock {
    /// A row at the time at which it counts, if it comes next.
    pub fn place(&self, row: Row, renames: bool) -> Row {
        let is_before = |it: &&LastRun| it.logged <= row.time && it.order.is_comparable(row.order);
        let earliest = self.last.as_ref().filter(is_before).map(|last| match last.renames || renames {
            true => last.counted + STEP,
            false => last.counted,
        });
        let shift = earliest.map_or(Duration::ZERO, |it| it.since(row.time).min(LONGEST_SHIFT));
        let time = row.time + shift;
        // A start that is worked out from a duration may be up to a second early. A piece has that of its whole row.
        let renamed = self.renames.get(&row.session).filter(|_| row.order.piece == 0);
        let began = row.began.map(|began| match renamed {
            Some(&renamed) if renamed.since(began) < Duration::from_secs(1) => began.max(renamed.next()),
            _ => began,
        });
        Row { time, began: began.filter(|&it| it < time), shift: shift.as_micros() as u32, ..row }
    }

    /// Only runs move it on, as not all other rows are stored.
    pub fn take(&mut self, run: &Row, renames: bool) {
        if renames && run.session != run.user && run.logged_time().as_micros() % 1_000_000 == 0 {
            self.renames.insert(run.session.clone(), run.time);
        }
        self.last = Some(LastRun { logged: run.logged_time(), counted: run.time, order: run.order, renames });
    }
}
