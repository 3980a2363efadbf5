//! Overrides name a job, and must hold for its flows too.

use std::collections::BTreeSet;

use super::timeline::Maker;
use crate::Result;
use crate::model::{Interval, Kind, NodeId, set_of};
use crate::naming::QUERIES_INTO;
use crate::storage::Record;
use crate::storage::schema::{Basis, Claim, DOWNSTREAM, EdgeSet, Entry, Link, OverrideRow, Scope, Verb};
use crate::write::Writer;

impl Writer {
    /// Takes the jobs whose runs have been `marked`, each with the timelines, and those whose overrides have changed.
    pub(super) fn carry_overrides(&mut self, mut marked: BTreeSet<(NodeId, NodeId)>) -> Result<()> {
        let corrected = std::mem::take(&mut self.queued.corrected);
        for &job in &corrected {
            marked.insert((job, job));
            marked.extend(self.query_claimants(job)?.into_iter().map(|claimant| (job, claimant)));
        }
        let mut split = BTreeSet::new();
        for (job, claimant) in marked {
            if claimant != job {
                self.carry_retirements(job, claimant)?;
            } else if self.runs.habit(job)?.is_some() {
                split.insert(job);
            }
        }
        if !split.is_empty() {
            let links = self
                .overrides
                .scan(OverrideRow::MIN, |row| row.verb <= Verb::Unlink)
                .collect::<Result<Vec<_>>>()?;
            for &job in set_of(links.iter().flat_map(|row| [row.source, row.target])).intersection(&split) {
                self.carry_links(job, &links)?;
            }
        }
        self.sweep()
    }

    /// The sources that claim the flows of a one-off job.
    pub(in crate::write) fn query_claimants(&mut self, job: NodeId) -> Result<BTreeSet<NodeId>> {
        let mut claimants = BTreeSet::new();
        for entry in DOWNSTREAM.open(self.txn()).scan(Entry { node: job, ..Entry::MIN }, |it| it.node == job)
        {
            let claimant = entry?.claimant;
            if claimant.kind() == Kind::Source && self.names.name(claimant)?.name().starts_with(QUERIES_INTO)
            {
                claimants.insert(claimant);
            }
        }
        Ok(claimants)
    }

    fn carry_retirements(&mut self, job: NodeId, claimant: NodeId) -> Result<()> {
        let first = OverrideRow { verb: Verb::Retire, source: job, ..OverrideRow::MIN };
        let rows = self.overrides.scan(first, |row| (row.verb, row.source) == (Verb::Retire, job));
        let empty =
            EdgeSet::new(Vec::new(), vec![Scope::FlowInputs(job), Scope::FlowOutputs(job)], Vec::new());
        // Of those with one time, any that stands comes first.
        for same in rows.collect::<Result<Vec<_>>>()?.chunk_by(|a, b| a.start == b.start) {
            let set = same[0].stands().then_some(&empty);
            self.timelines.settle(claimant, same[0].start, Maker::RetirementOf(job), set, &mut self.blobs)?;
        }
        Ok(())
    }

    /// The job claims, for each of its identities, what has been linked to it or unlinked from it.
    fn carry_links(&mut self, job: NodeId, links: &[OverrideRow]) -> Result<()> {
        let (old, derived): (Vec<_>, Vec<_>) = self
            .claims
            .of(job)?
            .into_iter()
            .partition(|it| matches!(it.basis, Basis::Linked | Basis::Hidden));
        let prefix = format!("{}[", self.names.name(job)?.name());
        let mut new = BTreeSet::new();
        for actor in set_of(derived.iter().map(|it| it.source).filter(|it| it.kind() == Kind::Job)) {
            if !self.names.name(actor)?.name().starts_with(&prefix) {
                continue;
            }
            for row in links.iter().filter(|row| row.stands() && (row.source == job) != (row.target == job)) {
                let [source, target] =
                    [row.source, row.target].map(|end| if end == job { actor } else { end });
                let basis = if row.verb == Verb::Link { Basis::Linked } else { Basis::Hidden };
                let interval = Interval { start: row.start, end: row.end };
                new.insert(Claim::new(job, Link::direct(Scope::Declared, source, target), basis, interval));
            }
        }
        old.into_iter()
            .filter(|claim| !new.contains(claim))
            .try_for_each(|claim| self.claims.remove(claim))?;
        new.into_iter().try_for_each(|claim| self.claims.add(claim))
    }
}
