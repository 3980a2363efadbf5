//! Logged queries of one instant, of which the later end the edges of the earlier.
//!
//! To a sweep such runs overlap, and so end nothing of one another. But those of one session have an order. So their marks
//! are swept once more in that order, and the scopes that this leaves empty are settled a microsecond later.

use std::collections::{BTreeMap, BTreeSet};

use super::sweep::Sweep;
use super::timeline::Maker;
use crate::Result;
use crate::facets::Step;
use crate::model::{NodeId, Order, Time};
use crate::storage::read_step;
use crate::storage::schema::{Action, Checkpoint, EdgeSet, Mark, Scope};
use crate::write::Writer;

impl Writer {
    /// Brings that settlement up to date, after a claimant's marks at `time` have changed.
    pub(super) fn order_instant(&mut self, claimant: NodeId, time: Time) -> Result<()> {
        let mut marks = self.timelines.marks_in(claimant, time, time.next())?;
        let had_order = marks.iter().any(|mark| mark.run == Maker::Order.number());
        marks.retain(|it| {
            it.time == time && it.action != Action::Move && (1..=self.head.last_run).contains(&it.run)
        });
        let is_tie = marks.iter().any(|mark| mark.action == Action::Settle)
            && marks.iter().any(|mark| (mark.run, mark.blob) != (marks[0].run, marks[0].blob));
        let emptied = if is_tie { self.emptied_scopes(marks)? } else { Vec::new() };
        if emptied.is_empty() && !had_order {
            return Ok(());
        }
        let set = (!emptied.is_empty()).then(|| EdgeSet::new(Vec::new(), emptied, Vec::new()));
        self.timelines.settle(claimant, time.next(), Maker::Order, set.as_ref(), &mut self.blobs)
    }

    /// Those in which some marks of one instant name edges, and no session leaves any.
    fn emptied_scopes(&mut self, marks: Vec<Mark>) -> Result<Vec<Scope>> {
        let mut by_run = BTreeMap::<_, Vec<_>>::new();
        marks.into_iter().for_each(|mark| by_run.entry(mark.run).or_default().push(mark));
        let is_alone = by_run.len() == 1;
        let mut runs = Vec::<(Option<Step>, Vec<Mark>)>::new();
        for (run, marks) in by_run {
            let step =
                if is_alone { None } else { read_step(&self.runs.events.of_run(run)?, &mut self.blobs)? };
            runs.push((step, marks));
        }
        runs.order_by(|a, b| a.0.cmp(&b.0));
        // Parts of a log that give two queries one place have no order.
        let is_ordered = runs.windows(2).all(|it| it[0].0.is_none() || it[0].0 != it[1].0);
        let follows = |a: &Option<Step>, b: &Option<Step>| {
            a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| a.precedes(b))
        };
        let (mut named, mut standing) = (BTreeSet::new(), BTreeSet::new());
        for session in runs.chunk_by(|a, b| is_ordered && follows(&a.0, &b.0)) {
            let mut sweep = Sweep::new(Time::MIN, &Checkpoint::default());
            for (time, &mark) in (0..).map(Time::from_micros).zip(session.iter().flat_map(|it| &it.1)) {
                // A settlement has the edges that its run claimed before this instant too.
                named.extend(self.blobs.get::<EdgeSet>(mark.blob)?.links.iter().map(|link| link.scope));
                sweep.take(&Mark { time, bound: time, action: Action::Claim, ..mark }, &mut self.blobs)?;
                if mark.action == Action::Settle {
                    sweep.take(&Mark { time, bound: time.previous(), ..mark }, &mut self.blobs)?;
                }
            }
            standing.extend(sweep.checkpoint().0.into_iter().map(|(link, _)| link.scope));
        }
        Ok(named.difference(&standing).copied().collect())
    }
}
