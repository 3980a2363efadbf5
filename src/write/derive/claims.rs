//! Claimants' claims, and their mirror in the adjacency lists of both directions.

use crate::model::{CommitId, Direction, Interval, Label, NodeId, Time, TimeSet};
use crate::storage::schema::{self, Basis, CLAIMS, Claim, CommitRow, Entry, Link};
use crate::storage::{Record, Table, Txn};
use crate::write::beside::beside;
use crate::{Error, Result};

pub(crate) struct Claims {
    txn: Txn,
    table: Table<Claim>,
    /// No interval that has ended by this time is kept.
    forgotten: Time,
    /// What the adjacency lists have yet to hear of.
    added: Vec<Claim>,
    removed: Vec<Claim>,
}

impl Claims {
    pub fn new(txn: &Txn, forgotten: Time) -> Self {
        Self { txn: txn.clone(), table: CLAIMS.open(txn), forgotten, added: Vec::new(), removed: Vec::new() }
    }

    pub fn add(&mut self, claim: Claim) -> Result<()> {
        if !claim.is_forgotten(self.forgotten) && self.table.insert(claim)? {
            self.added.push(claim);
        }
        Ok(())
    }

    pub fn remove(&mut self, claim: Claim) -> Result<()> {
        if self.table.remove(&claim)? {
            self.removed.push(claim);
        }
        Ok(())
    }

    /// Takes stated intervals. Of those with the same ends and start, the earliest to end wins, and
    /// of those the one with the least label.
    pub fn state(&mut self, mut claims: Vec<Claim>) -> Result<()> {
        // An empty interval still beats the open one of a file that is loaded again.
        claims.iter_mut().filter(|it| it.is_forgotten(self.forgotten)).for_each(|it| it.end = it.start);
        let row = |it: &Claim| (it.claimant, it.source, it.target, it.basis, it.start);
        claims.sort_unstable_by_key(|claim| (row(claim), claim.end, claim.label));
        claims.dedup_by_key(|claim| row(claim));
        let mut kept = 0;
        for at in 0..claims.len() {
            let claim = claims[at];
            match self.rival(claim)? {
                Some(old) if (old.end, old.label) <= (claim.end, claim.label) => continue,
                Some(old) => self.remove(old)?,
                None => {}
            }
            claims[kept] = claim;
            kept += 1;
        }
        claims.truncate(kept);
        self.table.extend(claims, |claim| self.added.push(*claim))
    }

    /// Forgets what it should among `limit` claims from `first` on. Gives those, and where to go on.
    pub fn forget(
        &mut self,
        first: Claim,
        limit: usize,
        before: Time,
    ) -> Result<(Vec<Claim>, Option<Claim>)> {
        self.forgotten = self.forgotten.max(before);
        let (mut claims, next) = self.table.page(first, limit)?;
        claims.retain(|claim| claim.is_forgotten(before) && !claim.interval().is_empty());
        for &claim in &claims {
            self.remove(claim)?;
            if claim.basis == Basis::Stated {
                self.table.insert(Claim { end: claim.start, ..claim })?;
            }
        }
        Ok((claims, next))
    }

    /// All that a job has claimed, at any time.
    pub fn of(&mut self, job: NodeId) -> Result<Vec<Claim>> {
        self.table.scan(Claim { claimant: job, ..Claim::MIN }, |claim| claim.claimant == job).collect()
    }

    /// The stored claim with the same ends and start, whatever its label.
    fn rival(&mut self, claim: Claim) -> Result<Option<Claim>> {
        let same_ends = |old: &Claim| {
            (old.claimant, old.source, old.target) == (claim.claimant, claim.source, claim.target)
        };
        let mut from = Claim { label: Label::DIRECT, end: Time::MIN, ..claim };
        while let Some(old) = self.table.first(from, same_ends)? {
            if (old.basis, old.start) == (claim.basis, claim.start) {
                return Ok(Some(old));
            }
            from.label = Label(old.label.0.max(from.label.0 + 1));
        }
        Ok(None)
    }

    /// Makes `held` the claimant's derived claims within `window`, where it may also have had claims
    /// to the `stale` edges.
    pub fn replace(
        &mut self,
        claimant: NodeId,
        window: Interval,
        held: &[(Link, Interval)],
        mut stale: Vec<Link>,
    ) -> Result<()> {
        for intervals in held.chunk_by(|a, b| a.0 == b.0) {
            self.replace_edge(claimant, intervals[0].0, window, intervals)?;
        }
        stale.sort_unstable();
        stale.dedup();
        stale.retain(|link| held.binary_search_by_key(link, |(link, _)| *link).is_err());
        stale.into_iter().try_for_each(|link| self.replace_edge(claimant, link, window, &[]))
    }

    fn replace_edge(
        &mut self,
        claimant: NodeId,
        link: Link,
        window: Interval,
        held: &[(Link, Interval)],
    ) -> Result<()> {
        let Link { source, target, label, .. } = link;
        let claim = |Interval { start, end }| Claim {
            claimant,
            source,
            target,
            label,
            basis: Basis::Derived,
            start,
            end,
        };
        let first = claim(Interval { start: window.start, end: Time::MIN });
        // Claims that only touch the window count too, because they may merge with new ones.
        let before = self.table.last(first, |old| old.same_edge(&first) && old.end >= window.start)?;
        let within = self.table.scan(first, |old| old.same_edge(&first) && old.start <= window.end);
        let old = before.map(Ok).into_iter().chain(within).map(|old| Ok(old?.interval()));
        let old = old.collect::<Result<TimeSet>>()?;
        let mut new = old.clone();
        new.remove(window);
        new.extend(held.iter().map(|&(_, interval)| interval));
        let (old, new) = (old.intervals(), new.intervals());
        old.iter().filter(|it| new.binary_search(it).is_err()).try_for_each(|&it| self.remove(claim(it)))?;
        new.iter().filter(|it| old.binary_search(it).is_err()).try_for_each(|&it| self.add(claim(it)))
    }

    /// Brings the adjacency lists up to date, counts the changes in `commit`, and says whose lists changed.
    pub fn flush(&mut self, commit: &mut CommitRow) -> Result<Vec<(Direction, NodeId)>> {
        let (mut added, mut removed) = (std::mem::take(&mut self.added), std::mem::take(&mut self.removed));
        cancel(&mut added, &mut removed);
        // An empty interval is a fact, since it beats a longer one, but it is no edge.
        added.retain(|claim| !claim.interval().is_empty());
        removed.retain(|claim| !claim.interval().is_empty());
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
