//! Ties the names that the naming rules take for one table.
//!
//! A name that the store has in one spelling stays as it was sent, unless a rule insists. Once it has two, each is tied
//! to the canonical one. A name that lacks its database is a guess at each table that it fits.

use std::collections::BTreeSet;

use super::identity::is_derived;
use crate::Result;
use crate::model::{Direction, Kind, Node, NodeId, NodeRef, Partition};
use crate::naming::{Likeness, PARTS, lacks_database, without_database};
use crate::storage::schema::{self, Entry, OBSERVATIONS, Observation, Tie, UNLOADED};
use crate::storage::{Record, Txn, likeness_hash, long_name_hash};
use crate::write::Writer;

/// So many new names are looked up together.
const MANY: usize = 1 << 14;

/// Whether any claimant but `other` has an edge at a node.
pub(super) fn is_claimed(txn: &Txn, node: NodeId, other: Option<NodeId>) -> Result<bool> {
    for direction in Direction::BOTH {
        for entry in
            schema::adjacency(direction).0.open(txn).scan(Entry { node, ..Entry::MIN }, |it| it.node == node)
        {
            if Some(entry?.claimant) != other {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Writer {
    /// Takes in the datasets that are new, or are named again after they were left over. Claims must be flushed.
    pub(in crate::write) fn spell_new_names(&mut self, known: u32) -> Result<()> {
        let mut next = known;
        let mut due = std::mem::take(&mut self.queued.unspelled);
        for dataset in std::mem::take(&mut self.names.met) {
            if dataset.index() < known
                && self.head.commit.relations_version > 0
                && self.identities.is_doubted(dataset)?
            {
                due.push(dataset);
            }
        }
        if !self.naming.has_standard() && !self.naming.rewrites() {
            return Ok(());
        }
        for dataset in due {
            if self.is_in_use(dataset)? {
                self.spell(dataset)?;
            }
        }
        let new = known..self.names.counts().of(Kind::Dataset);
        if new.len() > MANY {
            self.names.foresee(new.map(|index| NodeId::new(Kind::Dataset, index)), without_database)?;
        }
        // Spelling a name may add its canonical one.
        while next < self.names.counts().of(Kind::Dataset) {
            self.spell(NodeId::new(Kind::Dataset, next))?;
            next += 1;
        }
        Ok(())
    }

    /// Works out anew all the ties that follow from names and manifests.
    pub(in crate::write) fn tie_names_again(&mut self) -> Result<()> {
        self.flush()?;
        self.queued.has_other_names = true;
        let old = self.identities.drop_derived()?;
        self.guess_from_manifests()?;
        let spelled = Vec::from_iter(old.iter().filter(|it| it.tie == Tie::Spelling));
        let unloaded = UNLOADED.open(self.txn()).all().collect::<Result<Vec<_>>>()?;
        for node in spelled.iter().map(|tie| tie.other).chain(unloaded.iter().map(|row| row.node)) {
            if !self.is_mentioned(node)? {
                self.queued.unused.insert(node);
            }
        }
        self.queued.unspelled.extend(self.names.counts().ids(Kind::Dataset));
        self.spell_new_names(self.names.counts().of(Kind::Dataset))?;
        self.queued.unused.clear();
        for tie in spelled {
            if !self.identities.ties(tie.node)?.contains(tie) {
                self.identities.doubt(tie.node)?;
                self.identities.doubt(tie.other)?;
            }
        }
        Ok(())
    }

    fn spell(&mut self, dataset: NodeId) -> Result<()> {
        let name = self.names.name(dataset)?;
        let first = NodeId::new(Kind::Dataset, 0);
        self.head.has_namespaces =
            self.head.has_namespaces || name.namespace() != self.names.name(first)?.namespace();
        let is_plain = !self.naming.rewrites() && !self.names.has_odd_names()?;
        let canonical = if is_plain { None } else { self.naming.canonical(name.as_ref()) };
        let table = canonical.as_ref().unwrap_or(&name).as_ref();
        if !is_plain {
            let mut spellings = self.spellings(table)?;
            spellings.insert(dataset);
            if spellings.len() > 1 || canonical.is_some() && self.naming.insists(name.as_ref()) {
                let listed = self.names.intern(table)?;
                for other in spellings.into_iter().filter(|&it| it != listed) {
                    self.identities.tie(other, listed, [Tie::Spelling, Tie::Spelled], true)?;
                }
            }
        }
        if !self.naming.has_standard() {
            return Ok(());
        }
        if let Some(short) = without_database(table) {
            self.spellings(short)?.into_iter().try_for_each(|short| self.identities.guess(short, dataset))?;
        } else if lacks_database(table) && self.names.has_long_names()? {
            for long in self.names.alike(long_name_hash(Likeness::of(table).table()))? {
                if without_database(self.canonical(long)?.as_ref()) == Some(table) && self.is_in_use(long)? {
                    self.identities.guess(dataset, long)?;
                }
            }
        }
        Ok(())
    }

    fn canonical(&mut self, dataset: NodeId) -> Result<Node> {
        Ok(self.naming.spelled(self.names.name(dataset)?.as_ref()))
    }

    /// The datasets in use that have this canonical name.
    fn spellings(&mut self, table: NodeRef<'_>) -> Result<BTreeSet<NodeId>> {
        let mut found = BTreeSet::new();
        if self.names.has_odd_names()? {
            for other in
                self.names.alike(likeness_hash(Likeness::of(table).table(), &Partition::default()))?
            {
                if self.canonical(other)?.as_ref() == table && self.is_in_use(other)? {
                    found.insert(other);
                }
            }
        }
        if let Some(itself) = self.names.id(table)?
            && (self.is_in_use(itself)? || self.identities.is_spelled(itself)?)
        {
            found.insert(itself);
        }
        Ok(found)
    }

    fn is_in_use(&mut self, dataset: NodeId) -> Result<bool> {
        Ok(!self.queued.unused.contains(&dataset)
            && (!self.identities.is_doubted(dataset)? || self.is_mentioned(dataset)?))
    }

    /// Whether any observation, claim, symlink, override or property has this node, or any claim one of its columns.
    pub(in crate::write) fn is_mentioned(&mut self, node: NodeId) -> Result<bool> {
        let mut observations = OBSERVATIONS.open(self.txn());
        let is_of_node = |it: &Observation| it.node == node && it.name != Observation::PARTITIONED;
        for name in [0, Observation::PARTITIONED + 1] {
            if observations.first(Observation { node, name, ..Observation::MIN }, is_of_node)?.is_some() {
                return Ok(true);
            }
        }
        if self.identities.ties(node)?.iter().any(|it| !is_derived(it.tie)) || self.has_properties(node)? {
            return Ok(true);
        }
        let by_names = self.names.id(PARTS)?;
        for end in [node].into_iter().chain(self.identities.columns_of(node)?) {
            if is_claimed(self.txn(), end, by_names)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
