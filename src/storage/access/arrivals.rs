//! The commits and sources by which a fact came.

use super::blobs::Blobs;
use crate::Result;
use crate::model::{CommitId, order_as_set};
use crate::storage::schema::{Arrival, ArrivalList, Arrivals};

impl Blobs {
    pub fn list_arrivals(&mut self, arrivals: Arrivals) -> Result<Vec<Arrival>> {
        match arrivals.commit() {
            Some(commit) => Ok(vec![Arrival { commit: commit.0, source: None }]),
            None => Ok(self.get::<ArrivalList>(arrivals.blob())?.0.clone()),
        }
    }

    pub fn intern_arrivals(&mut self, mut list: Vec<Arrival>) -> Result<Arrivals> {
        order_as_set(&mut list);
        match list[..] {
            [Arrival { commit, source: None }] => Ok(Arrivals::once(CommitId(commit))),
            _ => self.intern(&ArrivalList(list)).map(Arrivals::listed),
        }
    }

    pub fn unite_arrivals(&mut self, first: Arrivals, second: Arrivals) -> Result<Arrivals> {
        if first == second {
            return Ok(first);
        } else if let Some(&both) = self.united.get(&[first, second]) {
            return Ok(both);
        }
        let list = [self.list_arrivals(first)?, self.list_arrivals(second)?].concat();
        let both = self.intern_arrivals(list)?;
        self.united.insert([first, second], both);
        Ok(both)
    }
}
