//! Takes facts back.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::again::{Fact, Revision};
use crate::Result;
use crate::model::{CommitId, Interval, Kind, NodeId, NodeRef};
use crate::storage::schema::{Arrival, Arrivals, FactKind};
use crate::write::{Log, Writer};

/// Which facts to take back.
#[derive(Clone, Copy)]
pub(crate) enum Unwanted<'a> {
    /// The events of the runs with these ids.
    Runs(&'a BTreeSet<u128>),
    /// What was loaded under these names.
    Loads(&'a BTreeSet<String>),
    /// What this commit brought, unless another brought it too.
    Commit(CommitId),
    /// What was loaded under this name, and all the edges that a source of that name states. If there is no such
    /// thing, the facts of the jobs in this namespace.
    Source(&'a str),
}

/// What was taken back.
#[derive(Default)]
pub(crate) struct Unloaded {
    /// Those that are gone.
    pub facts: u64,
    /// Those that another commit or source has brought too.
    pub repeated: u64,
    /// Those that compaction has made final.
    pub compacted: u64,
    /// The logs of queries that have lost a part, each with the times of that.
    pub logs: Vec<(Log, Interval)>,
}

struct Unloading<'a> {
    unwanted: Unwanted<'a>,
    /// The claimants all of whose facts go.
    whole: BTreeSet<NodeId>,
    done: Unloaded,
    /// By the holders of logs.
    lost_parts: BTreeMap<NodeId, Interval>,
}

impl Unwanted<'_> {
    fn has(self, arrival: &Arrival) -> bool {
        match self {
            Self::Runs(_) => false,
            Self::Loads(names) => arrival.source.as_ref().is_some_and(|it| names.contains(it)),
            Self::Commit(commit) => arrival.commit == commit.0,
            Self::Source(name) => arrival.source.as_deref() == Some(name),
        }
    }
}

impl Revision for Unloading<'_> {
    fn arrivals(&mut self, fact: &Fact<'_>, arrivals: &mut Vec<Arrival>) {
        let is_of_run =
            matches!((self.unwanted, fact.run), (Unwanted::Runs(ids), Some(run)) if ids.contains(&run.id));
        let goes = |arrival: &Arrival| {
            is_of_run || self.whole.contains(&fact.claimant) || self.unwanted.has(arrival)
        };
        if !arrivals.iter().any(goes) {
            return;
        } else if fact.is_compacted {
            self.done.compacted += 1;
            return;
        }
        arrivals.retain(|arrival| !goes(arrival));
        if let Some(row) = fact.row.filter(|it| matches!(it.kind, FactKind::LogPage | FactKind::LogEnd)) {
            let times = self.lost_parts.entry(fact.claimant).or_insert(Interval::instant(row.time));
            times.end = row.time.next();
            return;
        }
        if arrivals.is_empty() {
            self.done.facts += 1;
        } else {
            self.done.repeated += 1;
        }
    }
}

impl Writer {
    pub fn unload(&mut self, unwanted: Unwanted<'_>) -> Result<Unloaded> {
        self.flush()?;
        let mut claimants = match unwanted {
            Unwanted::Runs(ids) => {
                let runs = ids.iter().map(|&id| self.runs.with_id(id)).collect::<Result<Vec<_>>>()?;
                runs.iter().flatten().map(|run| run.job).collect()
            }
            _ => self.claimants_with(unwanted)?,
        };
        let mut whole = BTreeSet::new();
        if let Unwanted::Source(name) = unwanted {
            whole.extend(self.names.id(NodeRef::new(Kind::Source, "", name))?);
            if whole.is_empty() && claimants.is_empty() {
                whole = self.jobs_in(name)?;
            }
            claimants.extend(&whole);
        }
        let (losers, facts, repeated) =
            self.unload_properties(&|source, it| whole.contains(&source) || unwanted.has(it))?;
        let done = Unloaded { facts, repeated, ..Unloaded::default() };
        let mut unloading = Unloading { unwanted, whole, done, lost_parts: BTreeMap::new() };
        if !claimants.is_empty() {
            self.derive_again(Some(&claimants), self.naming.clone(), &mut unloading)?;
        }
        if !losers.is_empty() {
            self.doubt_names(losers, &self.naming.clone())?;
            self.tie_names_again()?;
        }
        for (holder, times) in unloading.lost_parts {
            unloading.done.logs.extend(Log::held_by(&self.names.name(holder)?).map(|log| (log, times)));
        }
        Ok(unloading.done)
    }

    /// The claimants with a fact that has an unwanted arrival. No index serves this.
    fn claimants_with(&mut self, unwanted: Unwanted<'_>) -> Result<BTreeSet<NodeId>> {
        let mut known = HashMap::<Arrivals, bool>::default();
        let mut fits = |arrivals: Arrivals| -> Result<bool> {
            if let Some(commit) = arrivals.commit() {
                return Ok(unwanted.has(&Arrival { commit: commit.0, source: None }));
            } else if let Some(&fits) = known.get(&arrivals) {
                return Ok(fits);
            }
            let fits = self.blobs.list_arrivals(arrivals)?.iter().any(|it| unwanted.has(it));
            Ok(*known.entry(arrivals).or_insert(fits))
        };
        let mut runs = BTreeSet::new();
        let mut claimants = BTreeSet::new();
        for event in self.runs.events.all() {
            let event = event?;
            runs.extend(fits(event.arrivals)?.then_some(event.run));
        }
        for run in self.runs.rows.all() {
            let run = run?;
            claimants.extend(runs.contains(&run.number).then_some(run.job));
        }
        for fact in self.facts.all() {
            let fact = fact?;
            claimants.extend(fits(fact.arrivals)?.then_some(fact.claimant));
        }
        for claim in self.claims.table.all() {
            let claim = claim?;
            claimants.extend(fits(claim.arrivals)?.then_some(claim.claimant));
        }
        Ok(claimants)
    }

    /// With the holders of their logs.
    fn jobs_in(&mut self, namespace: &str) -> Result<BTreeSet<NodeId>> {
        let mut jobs = BTreeSet::new();
        for job in self.names.counts().ids(Kind::Job) {
            jobs.extend((self.names.name(job)?.namespace() == namespace).then_some(job));
        }
        for source in self.names.counts().ids(Kind::Source) {
            let log = Log::held_by(&self.names.name(source)?);
            jobs.extend(log.is_some_and(|it| it.jobs == namespace).then_some(source));
        }
        Ok(jobs)
    }
}
