//! The scripts that a batch must read again, and the new schemas that may add to them.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::model::{Facet, NodeId, Time};
use crate::storage::schema::Observation;

/// A script's job, and the time from which one text of it holds.
pub(crate) type Version = (NodeId, Time);

pub(crate) struct Scripts {
    pub(super) stale: BTreeSet<Version>,
    /// The tables with a new schema, and the earliest time of one.
    pub(super) described: HashMap<NodeId, Time>,
    pub(super) schema_series: u64,
}

impl Default for Scripts {
    fn default() -> Self {
        Self {
            stale: BTreeSet::new(),
            described: HashMap::default(),
            schema_series: Facet::name_hash("schema"),
        }
    }
}

impl Scripts {
    /// Takes note of an observation that is new.
    pub fn note(&mut self, it: &Observation) {
        let series = [Observation::READ_SCHEMAS, Observation::PROJECTS, Observation::SQL_COLUMNS];
        if it.name == self.schema_series || series.iter().any(|series| series.contains(&it.name)) {
            self.note_schema(it.node, it.time);
        }
    }

    pub fn note_schema(&mut self, table: NodeId, time: Time) {
        self.described.entry(table).and_modify(|since| *since = time.min(*since)).or_insert(time);
    }
}
