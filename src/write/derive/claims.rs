//! Claimants' claims, and when their changes go to the adjacency lists.

use std::collections::BTreeSet;

use super::mirror::{Changes, Mirror, Updated};
use crate::Result;
use crate::model::{Direction, Interval, Label, NodeId, Time, TimeSet};
use crate::storage::schema::{Arrivals, Basis, CLAIMS, Claim, CommitRow, Entry, Link, Scope};
use crate::storage::{Blobs, Record, Spool, Table, Txn};
use crate::write::beside::beside;

pub(crate) struct Claims {
    txn: Txn,
    pub table: Table<Claim>,
    /// No interval that has ended by this time is kept.
    forgotten: Time,
    /// What the adjacency lists have yet to hear of.
    added: Vec<Claim>,
    removed: Vec<Claim>,
    /// Whose lists have changed since the last flush.
    changed: Vec<(Direction, NodeId)>,
    /// The ends of the edges that have been removed, while someone wants to know.
    pub losses: Option<BTreeSet<NodeId>>,
}

impl Claims {
    pub fn new(txn: &Txn, forgotten: Time) -> Self {
        Self {
            txn: txn.clone(),
            table: CLAIMS.open(txn),
            forgotten,
            added: Vec::new(),
            removed: Vec::new(),
            changed: Vec::new(),
            losses: None,
        }
    }

    pub fn add(&mut self, claim: Claim) -> Result<()> {
        if !claim.is_forgotten(self.forgotten) && self.table.insert(claim)? {
            self.added.push(Claim { arrivals: Arrivals::NONE, ..claim });
        }
        Ok(())
    }

    pub fn remove(&mut self, claim: Claim) -> Result<()> {
        if self.table.remove(&claim)? {
            self.removed.push(Claim { arrivals: Arrivals::NONE, ..claim });
        }
        Ok(())
    }

    /// Takes stated intervals that have each come once. Of those with the same ends and start, the earliest to end
    /// wins, and of those the one with the least label. The others are kept as beaten.
    pub fn state(&mut self, mut claims: Vec<Claim>, blobs: &mut Blobs) -> Result<()> {
        // An empty interval still beats the open one of a file that is loaded again.
        claims.iter_mut().filter(|it| it.is_forgotten(self.forgotten)).for_each(|it| it.end = it.start);
        let row = |it: &Claim| (it.claimant, it.source, it.target, it.start);
        // One number compares faster than two.
        claims.sort_unstable_by_key(|it| {
            (it.claimant, u64::from(it.source.0) << 32 | u64::from(it.target.0), it.start)
        });
        let Some((&first, last)) = claims.first().zip(claims.last()) else { return Ok(()) };
        let from = Claim { claimant: first.claimant, source: first.source, ..Claim::MIN };
        let are_all_new =
            self.table.first(from, |it| (it.claimant, it.source) <= (last.claimant, last.source))?.is_none();
        let mut kept = 0;
        let mut at = 0;
        while let Some(&first) = claims.get(at) {
            let end = at + claims[at..].iter().take_while(|it| row(it) == row(&first)).count();
            let old = if are_all_new { Vec::new() } else { self.rivals(first)? };
            if old.is_empty() && end == at + 1 {
                claims[kept] = first;
                kept += 1;
            } else {
                self.restate(&old, [&old, &claims[at..end]].concat(), blobs)?;
            }
            at = end;
        }
        claims.truncate(kept);
        self.table.extend(claims, |claim| self.added.push(Claim { arrivals: Arrivals::NONE, ..*claim }))
    }

    /// Gives a stated or beaten claim other arrivals, or with none takes it back.
    pub fn unstate(&mut self, claim: Claim, arrivals: Option<Arrivals>, blobs: &mut Blobs) -> Result<()> {
        let old = self.rivals(claim)?;
        let others = old.iter().copied().filter(|it| (it.end, it.label) != (claim.end, claim.label));
        self.restate(
            &old,
            others.chain(arrivals.map(|arrivals| Claim { arrivals, ..claim })).collect(),
            blobs,
        )
    }

    /// Puts `stated` in the place of `old`. All have the same ends and start.
    fn restate(&mut self, old: &[Claim], mut stated: Vec<Claim>, blobs: &mut Blobs) -> Result<()> {
        stated.sort_unstable_by_key(|it| (it.end, it.label));
        let mut new = Vec::<Claim>::new();
        for claim in stated {
            match new.last_mut() {
                Some(last) if (last.end, last.label) == (claim.end, claim.label) => {
                    last.arrivals = blobs.unite_arrivals(last.arrivals, claim.arrivals)?;
                }
                Some(_) => new.push(Claim { basis: Basis::Beaten, ..claim }),
                None => new.push(Claim { basis: Basis::Stated, ..claim }),
            }
        }
        for &claim in old.iter().filter(|it| !new.contains(it)) {
            self.remove(claim)?;
            blobs.drop_ref(claim.arrivals.blob());
        }
        for &claim in new.iter().filter(|it| !old.contains(it)) {
            self.table.insert(claim)?;
            self.added.push(Claim { arrivals: Arrivals::NONE, ..claim });
            blobs.add_ref(claim.arrivals.blob());
        }
        Ok(())
    }

    /// Forgets what it should among `limit` claims from `first` on. Gives those, and where to go on.
    pub fn forget(
        &mut self,
        first: Claim,
        limit: usize,
        before: Time,
        blobs: &mut Blobs,
    ) -> Result<(Vec<Claim>, Option<Claim>)> {
        self.forgotten = self.forgotten.max(before);
        let (mut claims, next) = self.table.page(first, limit)?;
        claims.retain(|claim| claim.is_forgotten(before) && !claim.interval().is_empty());
        for &claim in &claims {
            self.remove(claim)?;
            if claim.basis == Basis::Stated {
                self.table.insert(Claim { end: claim.start, ..claim })?;
            } else {
                blobs.drop_ref(claim.arrivals.blob());
            }
        }
        claims.retain(Claim::is_listed);
        Ok((claims, next))
    }

    /// Whether a claimant's marks give it an edge at `time`.
    pub fn holds(&mut self, claimant: NodeId, link: Link, time: Time) -> Result<bool> {
        let limit =
            Claim::new(claimant, link, Basis::Derived, Interval { start: time.next(), end: Time::MIN });
        Ok(self.table.last(limit, |old| old.same_edge(&limit) && old.end > time)?.is_some())
    }

    /// Whether a claimant has had an edge for a while that was over before `time`.
    pub fn has_ended_before(&mut self, claimant: NodeId, link: Link, time: Time) -> Result<bool> {
        let limit = Claim::new(claimant, link, Basis::Derived, Interval { start: time, end: Time::MIN });
        Ok(self.table.last(limit, |old| old.same_edge(&limit) && old.end < time)?.is_some())
    }

    /// All that a claimant has claimed, at any time.
    pub fn of(&mut self, claimant: NodeId) -> Result<Vec<Claim>> {
        self.table.scan(Claim { claimant, ..Claim::MIN }, |claim| claim.claimant == claimant).collect()
    }

    /// The stated and beaten claims with the same ends and start, whatever their label.
    fn rivals(&mut self, Claim { claimant, source, target, start, .. }: Claim) -> Result<Vec<Claim>> {
        let mut rivals = Vec::new();
        let mut from = Claim { claimant, source, target, ..Claim::MIN };
        let has_same_ends =
            |old: &Claim| (old.claimant, old.source, old.target) == (claimant, source, target);
        while let Some(Claim { label, .. }) = self.table.first(from, has_same_ends)? {
            for basis in [Basis::Stated, Basis::Beaten] {
                let first = Claim { label, basis, start, ..from };
                for rival in self.table.scan(first, |old| old.same_edge(&first) && old.start == start) {
                    rivals.push(rival?);
                }
            }
            from.label = Label(label.0 + 1);
        }
        Ok(rivals)
    }

    /// Makes `held` the claimant's derived claims within `window`, where it may also have had claims
    /// to the `stale` edges.
    pub fn replace(
        &mut self,
        claimant: NodeId,
        window: Interval,
        held: &[(Link, Interval)],
        stale: Vec<Link>,
    ) -> Result<()> {
        // One edge may be in several scopes.
        let edge = |link: Link| Link { scope: Scope::Declared, ..link };
        let held = held.iter().map(|&(link, interval)| (edge(link), interval));
        let none = Interval { start: window.start, end: window.start };
        let mut all = Vec::from_iter(held.chain(stale.into_iter().map(|link| (edge(link), none))));
        all.sort();
        all.chunk_by(|a, b| a.0 == b.0)
            .try_for_each(|same| self.replace_edge(claimant, same[0].0, window, same))
    }

    fn replace_edge(
        &mut self,
        claimant: NodeId,
        link: Link,
        window: Interval,
        held: &[(Link, Interval)],
    ) -> Result<()> {
        let claim = |interval| Claim::new(claimant, link, Basis::Derived, interval);
        let first = claim(Interval { start: window.start, end: Time::MIN });
        // Claims that only touch the window count too, because they may merge with new ones.
        let before = self.table.last(first, |old| old.same_edge(&first) && old.end >= window.start)?;
        let within = self.table.scan(first, |old| old.same_edge(&first) && old.start <= window.end);
        let old = before.map(Ok).into_iter().chain(within).map(|old| Ok(old?.interval()));
        let old = old.collect::<Result<TimeSet>>()?;
        let mut new = old.clone();
        new.remove(window);
        new.extend(held.iter().map(|&(_, interval)| interval).filter(|it| !it.is_empty()));
        let (old, new) = (old.intervals(), new.intervals());
        old.iter().filter(|it| new.binary_search(it).is_err()).try_for_each(|&it| self.remove(claim(it)))?;
        new.iter().filter(|it| old.binary_search(it).is_err()).try_for_each(|&it| self.add(claim(it)))
    }

    /// What the adjacency lists have yet to hear of.
    fn take_changes(&mut self, commit: &mut CommitRow) -> Changes {
        let mut added = std::mem::take(&mut self.added);
        let mut removed = std::mem::take(&mut self.removed);
        cancel(&mut added, &mut removed);
        added.retain(Claim::is_listed);
        removed.retain(Claim::is_listed);
        if let Some(losses) = &mut self.losses {
            losses.extend(removed.iter().flat_map(|claim| [claim.source, claim.target]));
        }
        commit.added += added.len() as u64;
        commit.removed += removed.len() as u64;
        Changes { added, removed }
    }

    fn mirror(&self, commit: &CommitRow) -> Mirror {
        Mirror { txn: self.txn.clone(), commit: commit.id, forgotten: self.forgotten }
    }

    fn note(&mut self, updated: Updated, commit: &mut CommitRow) {
        if updated.direction == Direction::Downstream {
            commit.added -= updated.never_shown;
            commit.removed -= updated.never_shown;
        }
        self.changed.extend(updated.nodes.into_iter().map(|node| (updated.direction, node)));
    }

    /// Brings the adjacency lists up to date, counts the changes in `commit`, and says whose lists changed.
    pub fn flush(&mut self, commit: &mut CommitRow) -> Result<Vec<(Direction, NodeId)>> {
        let mirror = self.mirror(commit);
        let changes = self.take_changes(commit);
        let update = |direction| mirror.update(direction, changes.entries(direction, mirror.commit));
        let (upstream, downstream) = beside(
            changes.added.len(),
            || update(Direction::Upstream),
            || self.table.flush().and_then(|()| update(Direction::Downstream)),
        )?;
        self.note(downstream, commit);
        self.note(upstream, commit);
        Ok(std::mem::take(&mut self.changed))
    }

    /// As [`state`](Self::state), for many claims in `parts` that are in the order of their sources. What they add to the
    /// `upstream` lists and remove from those waits in parts by target. So each chunk of each table is written once.
    pub fn state_in_parts(
        &mut self,
        parts: &mut dyn Iterator<Item = Result<Vec<Claim>>>,
        mut upstream: [Spool<Entry>; 2],
        commit: &mut CommitRow,
        blobs: &mut Blobs,
    ) -> Result<()> {
        self.changed = self.flush(commit)?;
        let mirror = self.mirror(commit);
        let mut changes = Changes::default();
        // The lists of one part are written while the claims of the next are, so there is one more turn than parts.
        for part in parts.chain([Ok(Vec::new())]) {
            let part = part?;
            let write_lists = || {
                for (spool, entries) in
                    upstream.iter_mut().zip(changes.entries(Direction::Upstream, mirror.commit))
                {
                    entries.into_iter().for_each(|entry| spool.push(entry.node.0, entry));
                }
                mirror.update(Direction::Downstream, changes.entries(Direction::Downstream, mirror.commit))
            };
            let (updated, ()) = beside(part.len(), write_lists, || {
                self.state(part, blobs).and_then(|()| self.table.flush())
            })?;
            self.note(updated, commit);
            changes = self.take_changes(commit);
        }
        let mut entries = [Vec::new(), Vec::new()];
        for part in 0..=upstream[0].parts() {
            let size = entries[0].len();
            let sort_next = || {
                let [added, removed] = &mut upstream;
                let mut next = if part < added.parts() {
                    [added.take(part)?, removed.take(part)?]
                } else {
                    Default::default()
                };
                next[0].sort_unstable();
                Ok(next)
            };
            let updated;
            (entries, updated) = beside(size, sort_next, || mirror.update(Direction::Upstream, entries))?;
            self.note(updated, commit);
        }
        Ok(())
    }
}

/// Takes out, in pairs, the claims that were both added and removed.
fn cancel(added: &mut Vec<Claim>, removed: &mut Vec<Claim>) {
    if removed.is_empty() {
        return;
    }
    added.sort_unstable();
    removed.sort_unstable();
    let mut gone = std::mem::take(removed).into_iter().peekable();
    added.retain(|claim| {
        removed.extend(std::iter::from_fn(|| gone.next_if(|gone| gone < claim)));
        gone.next_if_eq(claim).is_none()
    });
    removed.extend(gone);
}
