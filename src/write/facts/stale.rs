//! The SQL that a batch must read again, and the new schemas and routines that may add to it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::model::{Facet, NodeId, Time};
use crate::storage::schema::Observation;

/// A job, and the time of one text of its script, or of one of its events.
pub(crate) type Version = (NodeId, Time);

pub(crate) struct Scripts {
    pub(super) stale: BTreeSet<Version>,
    /// The tables with a new schema, and the earliest time of one.
    pub(super) described: HashMap<NodeId, Time>,
    /// The last words of the routines that have a new definition.
    pub(super) defined: BTreeSet<String>,
    /// Whether any context may rest on what has been taken back.
    pub(super) has_lost_context: bool,
    /// The runs from dbt's results that events have reported too.
    pub(super) results: BTreeMap<u128, super::results::Reported>,
    /// Kept, as every new observation is compared with it.
    schema_series: u64,
}

impl Default for Scripts {
    fn default() -> Self {
        Self {
            stale: BTreeSet::new(),
            described: HashMap::default(),
            defined: BTreeSet::new(),
            has_lost_context: false,
            results: BTreeMap::new(),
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
