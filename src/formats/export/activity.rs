//! The tables of when datasets were read and written.

use foldhash::HashMap;

use super::cell::Type::{Number, Text, Time};
use super::exporter::{Exporter, stable_id};
use super::sheet::{Layout, row};
use crate::Result;
use crate::model::Kind;
use crate::query::{DatasetUse, each_use};

impl Exporter<'_> {
    pub(super) fn activity(&mut self, layout: Layout) -> Result<()> {
        let columns = [
            ("node_id", Number),
            ("job_id", Number),
            ("access", Text),
            ("evidence", Text),
            ("started", Time),
            ("ended", Time),
        ];
        let mut uses = self.sheet("uses", layout, columns)?;
        let mut pinned = self.snapshot.graph.pin();
        let mut latest = HashMap::default();
        let view = self.snapshot.at(crate::Time::MAX.previous()).cancel_on(self.cancel);
        each_use(view, &mut |DatasetUse { dataset, job, writes, by, first, last }| {
            pinned.renew();
            let is_compacted = by == "compacted";
            // Compaction keeps the last write of each dataset.
            if !(writes && is_compacted) {
                let known = latest.entry((dataset, writes)).or_insert((last, is_compacted));
                *known = (last, is_compacted).max(*known);
            }
            let [dataset, job] = [pinned.name(dataset)?, pinned.name(job)?].map(stable_id);
            row!(uses, dataset, job, if writes { "write" } else { "read" }, by, first, last)
        })?;
        self.finish(uses)?;

        let columns = [("node_id", Number), ("last_read", Time), ("last_written", Time), ("evidence", Text)];
        let mut activity = self.sheet("activity", layout, columns)?;
        self.each_node(|pinned, id| {
            let [read, written] = [false, true].map(|writes| latest.get(&(id, writes)).copied());
            match id.kind() {
                Kind::Dataset => {
                    let evidence = if read.is_some_and(|it| it.1) { "compacted" } else { "run" };
                    row!(
                        activity,
                        stable_id(pinned.name(id)?),
                        read.map(|it| it.0),
                        written.map(|it| it.0),
                        evidence
                    )
                }
                _ => Ok(()),
            }
        })?;
        self.finish(activity)
    }
}
