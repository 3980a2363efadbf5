//! Applies new naming rules to all that a store holds.
//!
//! Spellings are ties between names, which are simply made and unmade. Partitions and lanes are part of a run's
//! records, so each open run is taken apart under the old rules and the new, and what differs is exchanged. A sealed
//! run keeps its records, and the names in them are tied like any others.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use foldhash::HashSet;
use foldhash::quality::FixedState;

use crate::model::{Direction, Event, Facet, Kind, Meaning, NameType, Node, NodeId, Time, make_set, sorted};
use crate::storage::schema::{
    self, Entry, EventRow, OBSERVATIONS, Observation, RunRow, Setting, StoredFacet, StoredNaming, Tie, USES,
    Use,
};
use crate::storage::{Record, Relations, Settings, Table};
use crate::write::Writer;
use crate::write::derive::{RunEvent, ties_of_symlink, uses_of};
use crate::{Error, Naming, Result};

/// A change of rules that is under way.
pub(crate) struct Respelling {
    old: Naming,
    /// What runs gave under the old rules alone.
    lost: Traces,
    /// The hash of all that they give under the new, as one run may give what another has lost.
    kept: HashSet<u64>,
}

/// What runs leave outside their own records.
#[derive(Default)]
struct Traces {
    observations: Vec<Observation>,
    symlinks: Vec<(NodeId, NodeId, NameType)>,
    uses: Vec<Use>,
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

fn of_observation(it: &Observation) -> u64 {
    hash((it.node, it.name, it.time, it.facet))
}

fn of_symlink(&(node, other, name_type): &(NodeId, NodeId, NameType)) -> u64 {
    hash((node, other, name_type as u32))
}

fn of_use(it: &Use) -> u64 {
    hash((it.dataset, it.writes, it.job))
}

impl Traces {
    fn hashes(&self) -> impl Iterator<Item = u64> {
        let observations = self.observations.iter().map(of_observation);
        observations.chain(self.symlinks.iter().map(of_symlink)).chain(self.uses.iter().map(of_use))
    }

    fn remove(&mut self, hashes: &HashSet<u64>) {
        self.observations.retain(|it| !hashes.contains(&of_observation(it)));
        self.symlinks.retain(|it| !hashes.contains(&of_symlink(it)));
        self.uses.retain(|it| !hashes.contains(&of_use(it)));
    }
}

impl Writer {
    /// Stores the rules. Nothing may be queued. The inner error is a refusal, which changes nothing.
    pub fn begin_respelling(&mut self, rules: &Naming) -> Result<Result<Respelling>> {
        for id in self.names.counts().ids(Kind::Dataset) {
            let name = self.names.name(id)?;
            if rules.is_endless(name.as_ref()) {
                return Ok(Err(Error::invalid(format!(
                    "the rules rename {name} without end, or to no valid name; let no rename fit its own result"
                ))));
            }
        }
        let (txn, commit) = (self.txn().clone(), self.head.commit.id);
        Settings::new(&txn, &mut self.blobs).set(
            Setting::Naming,
            commit,
            &StoredNaming(rules.to_string()),
        )?;
        let old = std::mem::replace(&mut self.naming, rules.clone());
        Ok(Ok(Respelling { old, lost: Traces::default(), kept: HashSet::default() }))
    }

    /// Records some open runs again, where the rules make a difference.
    pub fn respell_runs(&mut self, change: &mut Respelling, runs: &[(RunRow, Vec<Event>)]) -> Result<()> {
        std::mem::swap(&mut self.naming, &mut change.old);
        let (old_events, mut old) = self.traces(runs)?;
        std::mem::swap(&mut self.naming, &mut change.old);
        let (new_events, mut new) = self.traces(runs)?;
        // Only a name that a fact still has is to be tied.
        self.names.met.clear();
        for ((run, _), (old, new)) in runs.iter().zip(old_events.into_iter().zip(new_events)) {
            let rows = |events: &[RunEvent]| Vec::<EventRow>::from_iter(events.iter().map(|it| it.row));
            if rows(&old) != rows(&new) {
                self.retaken.insert(run.number);
                self.run_events.extend(new);
            }
        }
        change.kept.extend(new.hashes());
        new.remove(&old.hashes().collect());
        old.remove(&change.kept);
        change.lost.observations.append(&mut old.observations);
        change.lost.symlinks.append(&mut old.symlinks);
        change.lost.uses.append(&mut old.uses);
        (self.observations, self.symlinks) = (new.observations, new.symlinks);
        self.flush().map(drop)
    }

    fn traces(&mut self, runs: &[(RunRow, Vec<Event>)]) -> Result<(Vec<Vec<RunEvent>>, Traces)> {
        let parts = runs
            .iter()
            .map(|(_, events)| events.iter().filter_map(|it| self.take_apart(it).transpose()).collect());
        let parts = parts.collect::<Result<Vec<Vec<_>>>>()?;
        let (observations, symlinks) =
            (std::mem::take(&mut self.observations), std::mem::take(&mut self.symlinks));
        let uses = uses_of(&parts.concat(), &mut self.blobs)?;
        Ok((parts, Traces { observations, symlinks, uses }))
    }

    /// Takes back what no run gives any more, and ties each name as the new rules spell it.
    pub fn finish_respelling(&mut self, Respelling { old, mut lost, kept }: Respelling) -> Result<()> {
        lost.remove(&kept);
        // These hold for all time, so a run that compaction has taken may have given them too.
        if self.head.compacted > Time::MIN {
            lost.observations.retain(|it| it.name != Observation::PARTITIONED);
            lost.uses.clear();
        }
        let mut uses = USES.open(self.txn());
        make_set(&mut lost.uses);
        uses.remove_all(lost.uses).and_then(|()| uses.flush())?;
        let gone = HashSet::from_iter(lost.observations.iter().map(of_observation));
        let places = lost.observations.iter().map(|it| (it.node, it.name, it.time));
        self.retract(places.collect(), |it| gone.contains(&of_observation(it)))?;
        for job in
            HashSet::from_iter(lost.observations.iter().map(|it| it.node).filter(|it| it.kind() == Kind::Job))
        {
            self.identities.respell(job)?;
        }
        // An earlier change of rules may have made such a tie for a fact that is no run.
        for node in Vec::from_iter(self.names.counts().ids(Kind::Dataset)) {
            if self.identities.ties(node)?.is_empty() {
                continue;
            }
            for (name, name_type) in self.symlinks_of(node)? {
                let (name, table) = (name.as_ref(), old.table(name.as_ref()));
                if table != name && table != self.naming.table(name) {
                    lost.symlinks.extend(self.names.id(table)?.map(|table| (node, table, name_type)));
                }
            }
        }
        // Two symlinks can share a tie, so all that stand are made again.
        let mut ends = BTreeSet::new();
        for (node, other, name_type) in lost.symlinks {
            self.identities.tie(node, other, ties_of_symlink(name_type), false)?;
            ends.extend([node, other]);
        }
        for node in ends {
            for (name, name_type) in self.symlinks_of(node)? {
                let table = self.names.intern(self.naming.table(name.as_ref()))?;
                self.identities.join(node, table, name_type)?;
            }
        }
        self.respell_names(&old)?;
        self.flush().map(drop)
    }

    /// All that a dataset's `symlinks` facets list, whichever fact that stands has sent them.
    fn symlinks_of(&mut self, node: NodeId) -> Result<Vec<(Node, NameType)>> {
        let (mut table, name) = (OBSERVATIONS.open(self.txn()), Facet::name_hash("symlinks"));
        let rows = table.series(node, name);
        let mut listed = Vec::new();
        for facet in sorted(rows.map(|row| Ok(row?.facet)))? {
            let facet = self.blobs.get::<StoredFacet>(facet)?;
            if let Meaning::Symlinks(names) = Meaning::of(&facet.name, &facet.json).0 {
                listed.extend(names);
            }
        }
        Ok(listed)
    }

    fn respell_names(&mut self, old: &Naming) -> Result<()> {
        let (new, datasets) = (self.naming.clone(), Vec::from_iter(self.names.counts().ids(Kind::Dataset)));
        for &id in &datasets {
            let name = self.names.name(id)?;
            let name = name.as_ref();
            if let Some(canonical) = old.canonical(name).filter(|it| Some(it) != new.canonical(name).as_ref())
            {
                self.names.id(canonical.as_ref())?.map(|it| self.identities.unspell(id, it)).transpose()?;
            }
            if old.table(name) != new.table(name) || old.ignores_case(name) != new.ignores_case(name) {
                self.identities.respell(id)?;
                self.names.id(old.table(name))?.map(|table| self.identities.respell(table)).transpose()?;
            }
        }
        let mut facts = Facts::new(self);
        for id in datasets {
            if self.identities.others(id, schema::Role::Respelled)?.is_empty() || facts.mention(id, self)? {
                self.identities.spell(id, &mut self.names, &new)?;
            }
        }
        Ok(())
    }
}

/// The tables that say whether any fact has a name.
struct Facts {
    observations: Table<Observation>,
    lists: [Table<Entry>; 2],
}

impl Facts {
    fn new(writer: &Writer) -> Self {
        let lists = Direction::BOTH.map(|direction| schema::adjacency(direction).0.open(writer.txn()));
        Self { observations: OBSERVATIONS.open(writer.txn()), lists }
    }

    /// Whether any observation, claim or tie other than a spelling has this dataset, or any claim one of its columns.
    fn mention(&mut self, dataset: NodeId, writer: &mut Writer) -> Result<bool> {
        let first = Observation { node: dataset, ..Observation::MIN };
        if self.observations.first(first, |it| it.node == dataset)?.is_some()
            || writer
                .identities
                .ties(dataset)?
                .iter()
                .any(|it| !matches!(it.tie, Tie::Spelling | Tie::Spelled))
        {
            return Ok(true);
        }
        for node in writer.identities.columns_of(dataset)?.into_iter().chain([dataset]) {
            for list in &mut self.lists {
                if list.first(Entry { node, ..Entry::MIN }, |it| it.node == node)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
