//! Comparing tables without holding them.

use twox_hash::XxHash3_128;

use super::record::Record;
use super::table::Table;
use crate::{Error, Result};

/// Stands for some records in any order, so that two tables can be compared without holding either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    pub fn add<R: Record>(&mut self, record: &R) {
        let mut bytes = Vec::with_capacity(R::WIDTH);
        record.write(&mut bytes);
        self.0 = self.0.wrapping_add(XxHash3_128::oneshot(&bytes));
    }

    pub fn of<R: Record>(table: &mut Table<R>) -> Result<Self> {
        Self::of_some(table, Some)
    }

    /// Of what `keep` makes of each record of a table.
    pub fn of_some<R: Record, S: Record>(
        table: &mut Table<R>,
        mut keep: impl FnMut(R) -> Option<S>,
    ) -> Result<Self> {
        let mut print = Self::default();
        table
            .all()
            .try_for_each(|record| record.map(|record| keep(record).iter().for_each(|it| print.add(it))))?;
        Ok(print)
    }
}

pub(crate) fn ensure(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::damaged(fault)) }
}
