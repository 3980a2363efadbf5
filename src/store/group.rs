//! Group commit: threads that record at the same time share one transaction.
//!
//! A thread that finds nobody writing becomes the leader, and commits all that is waiting. The rest wait for
//! their receipts, and whoever came too late for that commit leads the next.

use std::time::Instant;

use crossbeam_channel::Receiver;
use parking_lot::Mutex;

use super::handle::Store;
use super::queue::{Group, Receipt, Word};
use crate::model::Event;
use crate::{Error, Result};

/// Passes the lead on, even if the leader panics.
struct Lead<'a>(&'a Mutex<Group>);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        let mut group = self.0.lock();
        group.has_leader = group.waiting.first().is_some_and(|(_, next)| next.send(Word::Lead).is_ok());
    }
}

impl Store {
    /// Records some events together, and returns when they are durable. Threads that call this at the same time
    /// share commits, so it suits a service that gets events one by one. One thread does better with a
    /// [batch](Self::write).
    ///
    /// # Errors
    /// As for [`Batch::record`](crate::Batch::record) and [`Batch::commit`](crate::Batch::commit). One caller's
    /// bad event does not fail another's.
    pub fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<Receipt> {
        let events = Vec::from_iter(events);
        events.iter().try_for_each(Event::validate)?;
        let words = self.join(events);
        loop {
            match words.recv().map_err(|cause| Error::io("share a commit", cause))? {
                Word::Lead => self.lead(),
                Word::Done(outcome) => return outcome,
            }
        }
    }

    fn join(&self, events: Vec<Event>) -> Receiver<Word> {
        let ((sender, words), mut group) = (crossbeam_channel::bounded(2), self.group.lock());
        if !std::mem::replace(&mut group.has_leader, true) {
            sender.send(Word::Lead).ok();
        }
        group.waiting.push((events, sender));
        words
    }

    fn lead(&self) {
        let _lead = Lead(&self.group);
        // The threads of the last commit are probably about to come back, and would have to wait for all of this one.
        let is_due = |group: &Group| {
            group
                .expected
                .is_none_or(|(count, until)| group.waiting.len() >= count || Instant::now() >= until)
        };
        while !is_due(&self.group.lock()) {
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        // Others may join while this waits for its turn.
        let batch = self.write();
        let members = std::mem::take(&mut self.group.lock().waiting);
        let began = Instant::now();
        let outcome = batch.and_then(|mut batch| {
            let mut expired = Vec::new();
            for (events, _) in &members {
                let before = batch.expired();
                batch.with_writer(|writer| events.iter().try_for_each(|event| writer.record(event)))?;
                expired.push(batch.expired() - before);
            }
            Ok((batch.commit()?, expired))
        });
        let mut group = self.group.lock();
        group.expected = Some((members.len() + group.waiting.len(), Instant::now() + began.elapsed() / 8));
        drop(group);
        for (at, (_, member)) in members.iter().enumerate() {
            let receipt =
                outcome.as_ref().map(|(commit, expired)| Receipt { commit: *commit, expired: expired[at] });
            member.send(Word::Done(receipt.map_err(Error::clone))).ok();
        }
    }
}
