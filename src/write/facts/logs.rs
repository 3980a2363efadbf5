//! What a log of queries has besides its runs, so that it can be read again. One source holds all that of each log.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::Result;
use crate::facets::SqlText;
use crate::model::{Facet, Kind, Node, NodeRef, Time};
use crate::storage::Record;
use crate::storage::schema::{FactKind, FactRow};
use crate::write::Writer;

/// A session that was last in use longer than this before the end of a part has probably ended.
pub(crate) const LONGEST_IDLE: Duration = Duration::from_hours(48);
const HOLDERS: &str = "log ";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Log {
    /// The namespace of its jobs.
    pub jobs: String,
    /// That of its tables.
    pub namespace: String,
}

pub(crate) struct LogEntry {
    pub kind: FactKind,
    pub time: Time,
    pub facet: Facet,
}

impl Log {
    pub(in crate::write) fn held_by(node: &Node) -> Option<Self> {
        if node.kind() != Kind::Source {
            return None;
        }
        let jobs = node.namespace().strip_prefix(HOLDERS)?;
        Some(Self { jobs: jobs.into(), namespace: node.name().into() })
    }

    fn holder(&self) -> Node {
        NodeRef::new(Kind::Source, &format!("{HOLDERS}{}", self.jobs), &self.namespace).to_node()
    }
}

/// Rows and ends, and the time at which they stop unless they are all the rest.
type Page = (Vec<(FactRow, Facet)>, Option<Time>);

impl Writer {
    pub fn keep_in_log(&mut self, log: &Log, entry: &LogEntry) -> Result<()> {
        let claimant = self.names.intern(log.holder().as_ref())?;
        for body in self.facets(std::slice::from_ref(&entry.facet))? {
            self.keep(claimant, entry.time, entry.kind, body)?;
        }
        Ok(())
    }

    /// The end of the last part that ends before `time`.
    pub fn end_before(&mut self, log: &Log, time: Time) -> Result<Option<LogEntry>> {
        self.store_facts()?;
        let Some(claimant) = self.names.id(log.holder().as_ref())? else { return Ok(None) };
        for row in
            self.facts.scan_back(FactRow { claimant, time, ..FactRow::MIN }, |it| it.claimant == claimant)
        {
            let FactRow { kind, time, body, .. } = row?;
            if kind == FactKind::LogEnd {
                return Ok(Some(LogEntry { kind, time, facet: self.blobs.facet(body)? }));
            }
        }
        Ok(None)
    }

    /// All that is kept of the logs whose jobs are in some `namespaces`.
    pub(in crate::write) fn facts_of_logs(&mut self, namespaces: &BTreeSet<String>) -> Result<Vec<FactRow>> {
        let mut facts = Vec::new();
        for claimant in self.names.counts().ids(Kind::Source) {
            if Log::held_by(&self.names.name(claimant)?).is_some_and(|log| namespaces.contains(&log.jobs)) {
                for row in self.facts.scan(FactRow { claimant, ..FactRow::MIN }, |it| it.claimant == claimant)
                {
                    facts.push(row?);
                }
            }
        }
        Ok(facts)
    }

    /// Removes the sessions in which a run of a job waits for its transaction, as they have its text.
    pub(in crate::write) fn forget_sessions_with(&mut self, job: &Node) -> Result<()> {
        let name = serde_json::json!(job.name()).to_string();
        for row in self.facts_of_logs(&[job.namespace().to_owned()].into())? {
            if row.kind == FactKind::LogEnd && self.blobs.facet(row.body)?.json().contains(&name) {
                self.remove_fact(&row)?;
                let body = self.facets(&[Facet::of(SqlText::NAME, &serde_json::json!({}))?])?[0];
                self.queued.facts.push(FactRow { body, ..row });
            }
        }
        Ok(())
    }

    /// From `time` on, up to and with the next page or end.
    pub fn page_of_log(&mut self, log: &Log, time: Time) -> Result<Page> {
        self.store_facts()?;
        let claimant = self.names.intern(log.holder().as_ref())?;
        let mut facts = Vec::new();
        let mut last = None;
        for row in self.facts.scan(FactRow { claimant, time, ..FactRow::MIN }, |it| it.claimant == claimant) {
            let row = row?;
            if last.is_some_and(|last| last < row.time) {
                break;
            } else if row.kind != FactKind::LogRow {
                last = Some(row.time);
            }
            if row.kind != FactKind::LogPage {
                facts.push((row, self.blobs.facet(row.body)?));
            }
        }
        Ok((facts, last))
    }
}
