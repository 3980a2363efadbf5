//! Claimants' claims, and their mirror in the adjacency lists of both directions.

use std::collections::BTreeSet;

use crate::model::{CommitId, Direction, Interval, Label, NodeId, Time, TimeSet};
use crate::storage::schema::{self, Arrivals, Basis, CLAIMS, Claim, CommitRow, Entry, Link, Scope};
use crate::storage::{Blobs, Record, Table, Txn};
use crate::write::beside::beside;
use crate::{Error, Result};

pub(crate) struct Claims {
    txn: Txn,
    pub table: Table<Claim>,
    /// No interval that has ended by this time is kept.
    forgotten: Time,
    /// What the adjacency lists have yet to hear of.
    added: Vec<Claim>,
    removed: Vec<Claim>,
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
        claims.sort_unstable_by_key(row);
        let mut kept = 0;
        let mut at = 0;
        while let Some(&first) = claims.get(at) {
            let end = at + claims[at..].iter().take_while(|it| row(it) == row(&first)).count();
            let old = self.rivals(first)?;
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

    /// All that a job has claimed, at any time.
    pub fn of(&mut self, job: NodeId) -> Result<Vec<Claim>> {
        self.table.scan(Claim { claimant: job, ..Claim::MIN }, |claim| claim.claimant == job).collect()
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

    /// Brings the adjacency lists up to date, counts the changes in `commit`, and says whose lists changed.
    pub fn flush(&mut self, commit: &mut CommitRow) -> Result<Vec<(Direction, NodeId)>> {
        let (mut added, mut removed) = (std::mem::take(&mut self.added), std::mem::take(&mut self.removed));
        cancel(&mut added, &mut removed);
        added.retain(Claim::is_listed);
        removed.retain(Claim::is_listed);
        if let Some(losses) = &mut self.losses {
            losses.extend(removed.iter().flat_map(|claim| [claim.source, claim.target]));
        }
        let mirror = Mirror { txn: &self.txn, added, removed, commit: commit.id, forgotten: self.forgotten };
        let (upstream, (downstream, never_shown)) = beside(
            mirror.added.len(),
            || mirror.update(Direction::Upstream),
            || self.table.flush().and_then(|()| mirror.update(Direction::Downstream)),
        )?;
        commit.added = commit.added + mirror.added.len() as u64 - never_shown;
        commit.removed = commit.removed + mirror.removed.len() as u64 - never_shown;
        let of = |direction, nodes: Vec<_>| nodes.into_iter().map(move |node| (direction, node));
        Ok(of(Direction::Downstream, downstream).chain(of(Direction::Upstream, upstream.0)).collect())
    }
}

/// Changes to claims, on their way to the adjacency lists.
struct Mirror<'a> {
    txn: &'a Txn,
    added: Vec<Claim>,
    removed: Vec<Claim>,
    commit: CommitId,
    forgotten: Time,
}

impl Mirror<'_> {
    /// Gives the nodes whose lists changed, and how many of the removed claims no commit ever showed.
    fn update(&self, direction: Direction) -> Result<(Vec<NodeId>, u64)> {
        let (entries, past) = schema::adjacency(direction);
        let (mut entries, mut past) = (entries.open(self.txn), past.open(self.txn));
        let (mut changed, mut never_shown) = (Vec::new(), 0);
        let mut gone = Vec::from_iter(self.removed.iter().map(|claim| claim.entry(direction, CommitId(0))));
        gone.sort_unstable();
        for wanted in gone {
            let found =
                entries.first(wanted, |entry| Entry { added: Entry::MIN.added, ..*entry } == wanted)?;
            let entry = found.ok_or_else(|| Error::damaged("a claim is missing from an adjacency list"))?;
            entries.remove(&entry)?;
            if entry.added == self.commit {
                never_shown += 1;
            } else if entry.end.0 > self.forgotten {
                past.insert(entry.removed_in(self.commit))?;
            }
            changed.push(entry.node);
        }
        let new = self.added.iter().map(|claim| claim.entry(direction, self.commit)).collect();
        entries.extend(new, |entry| changed.push(entry.node))?;
        entries.flush()?;
        past.flush()?;
        // Changes come in order, so most repeat the one before.
        changed.dedup();
        Ok((changed, never_shown))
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
