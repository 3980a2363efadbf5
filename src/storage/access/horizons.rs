//! The times before which runs are compacted.

use std::collections::{BTreeMap, BTreeSet};

use twox_hash::XxHash3_128;

use crate::Result;
use crate::model::{Event, Subject, Time};
use crate::storage::file::Txn;
use crate::storage::schema::{HORIZONS, Head, HorizonRow};

/// A horizon for each of some namespaces of jobs, and one for all the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Horizons(BTreeMap<u128, Time>);

const THE_REST: u128 = 0;

fn key(namespace: &str) -> u128 {
    XxHash3_128::oneshot(namespace.as_bytes())
}

impl Horizons {
    pub fn new<'a>(rest: Option<Time>, namespaces: impl Iterator<Item = (&'a str, Time)>) -> Self {
        Self(
            namespaces
                .map(|(name, time)| (key(name), time))
                .chain(rest.map(|time| (THE_REST, time)))
                .collect(),
        )
    }

    pub fn read(txn: &Txn, head: &Head) -> Result<Self> {
        if head.compacted == Time::MIN {
            return Ok(Self::default());
        }
        let mut table = HORIZONS.open(txn);
        let rows = table.all().map(|row| row.map(|row| (row.namespace, row.time)));
        rows.collect::<Result<_>>().map(Self)
    }

    /// Stores the later of the old horizon and this one, for each namespace.
    pub fn advance(&self, txn: &Txn, head: &mut Head) -> Result<()> {
        let old = Self::read(txn, head)?;
        let mut table = HORIZONS.open(txn);
        for &namespace in old.0.keys().chain(self.0.keys()) {
            let [before, asked] = [&old, self].map(|horizons| horizons.by_key(namespace));
            table.remove(&HorizonRow { namespace, time: before })?;
            table.insert(HorizonRow { namespace, time: before.max(asked) })?;
            head.compacted = head.compacted.max(asked);
        }
        table.flush()
    }

    /// Gives each new name of a namespace the horizon of its old one, or the latest where it has several.
    pub fn rename(txn: &Txn, head: &Head, names: &BTreeSet<(String, String)>) -> Result<()> {
        let mut horizons = Self::read(txn, head)?;
        let mut table = HORIZONS.open(txn);
        for (old, new) in names {
            let Some(time) = horizons.0.remove(&key(old)) else { continue };
            table.remove(&HorizonRow { namespace: key(old), time })?;
            let namespace = key(new);
            let kept = horizons.0.entry(namespace).or_insert(time);
            table.remove(&HorizonRow { namespace, time: *kept })?;
            *kept = time.max(*kept);
            table.insert(HorizonRow { namespace, time: *kept })?;
        }
        table.flush()
    }

    fn by_key(&self, key: u128) -> Time {
        self.0.get(&key).or(self.0.get(&THE_REST)).copied().unwrap_or(Time::MIN)
    }

    /// The least time if the namespace has none.
    pub fn of(&self, namespace: &str) -> Time {
        self.by_key(key(namespace))
    }

    /// Whether `event` is about a job, and from before its horizon. One whose time was never set may be of any run.
    pub fn have_passed(&self, event: &Event) -> bool {
        if self.0.is_empty() || matches!(event.subject, Subject::Dataset(_)) {
            return false;
        }
        let horizon = self.of(event.node().namespace());
        event.time < horizon && (horizon.is_unset() || !event.time.is_unset())
    }

    /// That of the namespaces that have none of their own.
    pub fn general(&self) -> Time {
        self.by_key(THE_REST)
    }

    /// The time before which every namespace is compacted.
    pub fn earliest(&self) -> Time {
        self.0.values().copied().fold(self.general(), Time::min)
    }
}
