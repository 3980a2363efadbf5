//! Logged queries of one instant, of which the later end the edges of the earlier.
//!
//! To a sweep such runs overlap, and so end nothing of one another. But those of one session have an order. So their marks
//! are swept once more in that order, and what that ends is withdrawn a microsecond later.

use std::collections::{BTreeMap, BTreeSet};

use super::sweep::Sweep;
use super::timeline::Maker;
use crate::Result;
use crate::facets::Step;
use crate::model::{NodeId, Order, Time};
use crate::storage::schema::{Action, Checkpoint, EdgeSet, Link, Mark};
use crate::storage::{Record, read_step};
use crate::write::Writer;

impl Writer {
    /// Brings that withdrawal up to date, after a claimant's marks at `time` have changed.
    pub(super) fn order_instant(&mut self, claimant: NodeId, time: Time) -> Result<()> {
        let mut marks = self.timelines.marks_in(claimant, time, time.next())?;
        let had_order = marks.iter().any(|mark| mark.action == Action::Withdraw);
        marks.retain(|mark| mark.time == time && (1..=self.head.last_run).contains(&mark.run));
        let is_tie = marks.iter().any(|mark| mark.action == Action::Settle)
            && marks.iter().any(|mark| mark.run != marks[0].run);
        let ended = if is_tie { self.superseded(marks)? } else { Vec::new() };
        if ended.is_empty() && !had_order {
            return Ok(());
        }
        let set = (!ended.is_empty()).then(|| EdgeSet::new(ended, Vec::new(), Vec::new()));
        let blob = set.map(|set| self.blobs.intern(&set)).transpose()?;
        let mark = blob.map(|blob| Mark {
            time: time.next(),
            action: Action::Withdraw,
            bound: time,
            blob,
            ..Mark::MIN
        });
        self.timelines.replace(claimant, Maker::Order, time.next(), mark, &mut self.blobs)
    }

    /// The edges that some marks of one instant name, and that no session leaves standing.
    fn superseded(&mut self, marks: Vec<Mark>) -> Result<Vec<Link>> {
        let mut by_run = BTreeMap::<_, Vec<_>>::new();
        marks.into_iter().for_each(|mark| by_run.entry(mark.run).or_default().push(mark));
        let mut runs = Vec::<(Option<Step>, Vec<Mark>)>::new();
        for (run, marks) in by_run {
            runs.push((read_step(&self.runs.events.of_run(run)?, &mut self.blobs)?, marks));
        }
        runs.order_by(|a, b| a.0.cmp(&b.0));
        let (mut named, mut standing) = (BTreeSet::new(), BTreeSet::new());
        for session in
            runs.chunk_by(|a, b| a.0.as_ref().zip(b.0.as_ref()).is_some_and(|(a, b)| a.precedes(b)))
        {
            let mut sweep = Sweep::new(Time::MIN, &Checkpoint::default());
            for (time, (_, marks)) in (0..).map(Time::from_micros).zip(session) {
                for &mark in marks {
                    // A settlement has the edges that its run claimed before this instant too.
                    named.extend(&self.blobs.get::<EdgeSet>(mark.blob)?.links);
                    sweep
                        .take(&Mark { time, bound: time, action: Action::Claim, ..mark }, &mut self.blobs)?;
                    if mark.action == Action::Settle {
                        sweep.take(&Mark { time, bound: time.previous(), ..mark }, &mut self.blobs)?;
                    }
                }
            }
            standing.extend(sweep.checkpoint().0.into_iter().map(|(link, _)| link));
        }
        Ok(named.difference(&standing).copied().collect())
    }
}
