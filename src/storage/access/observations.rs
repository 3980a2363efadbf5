//! Lookups in the table of observations.

use crate::Result;
use crate::model::{NodeId, Time};
use crate::storage::schema::Observation;
use crate::storage::tables::{Record, Table};

impl Table<Observation> {
    /// One series of a node, the earliest first.
    pub fn series(&mut self, node: NodeId, name: u64) -> impl Iterator<Item = Result<Observation>> {
        self.scan(Observation { node, name, ..Observation::MIN }, move |it| {
            (it.node, it.name) == (node, name)
        })
    }

    /// What that series has at one instant.
    pub fn series_at(
        &mut self,
        node: NodeId,
        name: u64,
        time: Time,
    ) -> impl Iterator<Item = Result<Observation>> {
        let first = Observation { node, name, time, ..Observation::MIN };
        self.scan(first, move |it| (it.node, it.name, it.time) == (node, name, time))
    }
}
