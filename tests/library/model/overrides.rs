//! Overrides as plain values, and which of them stand.

use lineagedb::admin::Override;
use lineagedb::{Batch, Interval};

use super::facts::{Fact, Name, Tick, bound, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Link {
        source: Name,
        target: Name,
        from: Tick,
        to: Tick,
    },
    Unlink {
        source: Name,
        target: Name,
        from: Tick,
        to: Tick,
    },
    Retire {
        job: Name,
        at: Tick,
    },
    /// The lesser name comes first, so that equal splits are equal values.
    Split(Name, Name),
}

impl Action {
    /// A store would let an override that was taken back be made anew. Leaving it so keeps a history
    /// a set, in which order and repeats do not matter.
    pub fn apply(self, batch: &mut Batch) -> lineagedb::Result<()> {
        let records = batch.snapshot()?.overrides()?;
        if !records.iter().any(|record| record.note == self.note() && record.revoked.is_some()) {
            batch.apply(&self.value()?, &self.note())?;
        }
        Ok(())
    }

    /// Applying gives the id of the override that stands, or else makes one to take back.
    pub fn revoke(self, batch: &mut Batch) -> lineagedb::Result<()> {
        let id = batch.apply(&self.value()?, &self.note())?;
        batch.revoke(id)
    }

    fn note(self) -> String {
        format!("{self:?}")
    }

    fn value(self) -> lineagedb::Result<Override> {
        let interval = |from, to| Interval::new(bound(from), bound(to));
        Ok(match self {
            Self::Link { source, target, from, to } => {
                Override::link(source.node(), target.node(), interval(from, to)?)
            }
            Self::Unlink { source, target, from, to } => {
                Override::unlink(source.node(), target.node(), interval(from, to)?)
            }
            Self::Retire { job, at } => Override::retire(job.node(), time(at)),
            Self::Split(first, second) => Override::split(first.node(), second.node()),
        })
    }

    pub fn names(self) -> Vec<Name> {
        match self {
            Self::Link { source, target, .. } | Self::Unlink { source, target, .. } => vec![source, target],
            Self::Retire { job, .. } => vec![job],
            Self::Split(first, second) => vec![first, second],
        }
    }
}

/// The overrides that were made and not taken back.
pub fn standing(facts: &[Fact]) -> Vec<Action> {
    let made = facts.iter().filter_map(|fact| if let Fact::Override(it) = fact { Some(*it) } else { None });
    made.filter(|&action| !facts.contains(&Fact::Revocation(action))).collect()
}
