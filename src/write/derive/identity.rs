//! Works out, from symlinks, naming rules and overrides, which names are one node.
//!
//! Names that those join, however indirectly, are a group. One of them is *listed*: one chosen by hand, or a table's
//! name before a path, and then the least, each as the rules spell it. Columns with the same field in a group are
//! joined in the same way.
//!
//! ```text
//! symlink s3://lake/orders ~ db/orders (a table)      s3://lake/orders    is listed as db/orders
//! lineage names s3://lake/orders#id                   s3://lake/orders#id is listed as db/orders#id
//! ```
//!
//! Only relations are written. Claims stay on the names as they were sent, so a split gives both histories back.
//! A column's listed name stays stored after that; `storage/cache/listed_columns.rs` keeps it out of answers.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::{CommitId, Kind, NameType, NodeId, NodeRef};
use crate::storage::schema::{COLUMNS, ColumnRow, RELATIONS, Relation, Role, SYMLINKS, Symlink, Tie};
use crate::storage::{Ids, NameWriter, Record, Relations, Table, Txn};
use crate::{Naming, Result};

const SPELLING: [Tie; 2] = [Tie::Spelling, Tie::Spelled];

/// What a symlink is from the end of the dataset that has it, and from that of the name that it gives.
pub(crate) fn ties_of_symlink(name_type: NameType) -> [Tie; 2] {
    let back = match name_type {
        NameType::Table => Tie::Table,
        NameType::Other => Tie::Alias,
        NameType::Location => Tie::Location,
    };
    [Tie::Alias, back]
}

/// A name in a group.
#[derive(Default)]
struct Member {
    standing: Standing,
    /// The name that the rules give it, which takes its standing.
    spelled: Option<NodeId>,
}

/// What speaks for and against listing a group under a name.
#[derive(Clone, Copy, Default)]
struct Standing {
    is_alias: bool,
    is_chosen: bool,
    is_location: bool,
    is_table: bool,
}

impl Standing {
    fn take(&mut self, tie: Tie, name_type: NameType) {
        self.unite(Self {
            is_alias: tie == Tie::ByHand,
            is_chosen: tie == Tie::Chosen,
            is_location: name_type == NameType::Location,
            is_table: name_type == NameType::Table,
        });
    }

    fn unite(&mut self, other: Self) {
        self.is_alias |= other.is_alias;
        self.is_chosen |= other.is_chosen;
        self.is_location |= other.is_location;
        self.is_table |= other.is_table;
    }

    /// The least is listed.
    fn rank(self) -> [bool; 4] {
        [self.is_alias, !self.is_chosen, self.is_location, self.is_location || !self.is_table]
    }
}

pub(crate) struct Identities {
    commit: CommitId,
    symlinks: Table<Symlink>,
    columns: Table<ColumnRow>,
    relations: Table<Relation>,
    /// Datasets whose group must be worked out again.
    stale: BTreeSet<NodeId>,
    changed: bool,
}

impl Relations for Identities {
    fn others(&mut self, node: NodeId, role: Role) -> Result<Ids> {
        Ok(self.rows(node, role)?.into_iter().map(|row| row.other).collect())
    }
}

impl Identities {
    pub fn new(txn: &Txn, commit: CommitId) -> Self {
        Self {
            commit,
            symlinks: SYMLINKS.open(txn),
            columns: COLUMNS.open(txn),
            relations: RELATIONS.open(txn),
            stale: BTreeSet::new(),
            changed: false,
        }
    }

    /// Notes that `other` is a name of `node`.
    pub fn join(&mut self, node: NodeId, other: NodeId, other_type: NameType) -> Result<()> {
        self.tie(node, other, ties_of_symlink(other_type), true)
    }

    /// Notes that dbt calls `table` by this `name`.
    pub fn guess(&mut self, name: NodeId, table: NodeId) -> Result<()> {
        if self.symlinks.insert(Symlink { node: name, other: table, tie: Tie::Guess })? {
            self.symlinks.insert(Symlink { node: table, other: name, tie: Tie::Guessed })?;
            let guesses = self.guesses(name)?;
            self.stale.extend(guesses.iter().filter(|&&it| it != name).flat_map(|&it| [it, name]));
            if name != table && !self.others(name, Role::Guessed)?.contains(&table) {
                self.add(name, Role::Guessed, table)?;
                self.add(table, Role::Guessed, name)?;
            }
        }
        Ok(())
    }

    pub fn ties(&mut self, node: NodeId) -> Result<Vec<Symlink>> {
        self.symlinks.scan(Symlink { node, ..Symlink::MIN }, |row| row.node == node).collect()
    }

    /// The tables that dbt calls by a name.
    fn guesses(&mut self, name: NodeId) -> Result<Vec<NodeId>> {
        Ok(self.ties(name)?.iter().filter(|it| it.tie == Tie::Guess).map(|it| it.other).collect())
    }

    fn drop_ties(&mut self, mut ties: Vec<Symlink>, is_dropped: impl Fn(&Symlink) -> bool) -> Result<()> {
        ties.retain(is_dropped);
        self.stale.extend(ties.iter().filter(|it| it.node != it.other).map(|it| it.node));
        self.symlinks.remove_all(ties)
    }

    pub fn drop_guesses(&mut self) -> Result<()> {
        let ties = self.symlinks.all().collect::<Result<_>>()?;
        self.drop_ties(ties, |it| matches!(it.tie, Tie::Guess | Tie::Guessed))
    }

    /// Forgets that `table` was given as the table of `name`.
    pub fn drop_symlink(&mut self, name: NodeId, table: NodeId) -> Result<()> {
        let ties = vec![
            Symlink { node: name, other: table, tie: Tie::Alias },
            Symlink { node: table, other: name, tie: Tie::Table },
        ];
        self.drop_ties(ties, |it| it.node != it.other)
    }

    /// Forgets the symlinks to and from some names.
    pub fn drop_symlinks(&mut self, mut is_wrong: impl FnMut(NodeId) -> Result<bool>) -> Result<()> {
        let mut ties = Vec::new();
        for tie in self.symlinks.all() {
            let tie = tie?;
            ties.extend((is_wrong(tie.node)? || is_wrong(tie.other)?).then_some(tie));
        }
        self.drop_ties(ties, |it| it.tie != Tie::Split)
    }

    /// What a tie says of its node's name, if it counts.
    fn name_type(&mut self, tie: &Symlink) -> Result<Option<NameType>> {
        Ok(match tie.tie {
            Tie::Alias | Tie::Spelling | Tie::Spelled | Tie::ByHand | Tie::Chosen => Some(NameType::Other),
            Tie::Table => Some(NameType::Table),
            Tie::Location => Some(NameType::Location),
            Tie::Guess | Tie::Guessed if tie.node == tie.other => None,
            Tie::Guess => (self.guesses(tie.node)?.len() == 1).then_some(NameType::Other),
            Tie::Guessed => (self.guesses(tie.other)?.len() == 1).then_some(NameType::Table),
            Tie::Split => None,
        })
    }

    /// Ties two names, with what that is from each end, or takes that back.
    pub fn tie(&mut self, first: NodeId, second: NodeId, ties: [Tie; 2], on: bool) -> Result<()> {
        for (node, other, tie) in [(first, second, ties[0]), (second, first, ties[1])] {
            let row = Symlink { node, other, tie };
            if if on { self.symlinks.insert(row) } else { self.symlinks.remove(&row) }? {
                self.stale.extend([first, second]);
            }
        }
        Ok(())
    }

    /// Ties a dataset to the name that the rules give it, if that is another.
    pub fn spell(&mut self, dataset: NodeId, names: &mut NameWriter, rules: &Naming) -> Result<()> {
        let Some(canonical) = rules.canonical(names.name(dataset)?.as_ref()) else { return Ok(()) };
        self.tie(dataset, names.intern(canonical.as_ref())?, SPELLING, true)
    }

    /// Takes back what earlier rules made of a name.
    pub fn unspell(&mut self, dataset: NodeId, canonical: NodeId) -> Result<()> {
        self.tie(dataset, canonical, SPELLING, false).and_then(|()| self.respell(canonical))
    }

    /// Notes that the rules have changed for a name, so that it or its columns may be left over.
    pub fn respell(&mut self, node: NodeId) -> Result<()> {
        if !self.columns_of(node)?.is_empty() || self.names(node)?.len() > 1 {
            self.stale.insert(node);
        }
        self.add(node, Role::Respelled, node)
    }

    pub fn columns_of(&mut self, dataset: NodeId) -> Result<Vec<NodeId>> {
        let rows = self.columns.scan(ColumnRow { dataset, ..ColumnRow::MIN }, |row| row.dataset == dataset);
        rows.map(|row| Ok(row?.column)).collect()
    }

    /// Takes in new names, columns and symlinks. Says whether any node's relations changed.
    pub fn flush(&mut self, names: &mut NameWriter, rules: &Naming) -> Result<bool> {
        let (role, added) = (Role::Fan, self.commit);
        let fans = names.fans.drain(..).flat_map(|(fan, column)| [(fan, column), (column, fan)]);
        let fans = fans.map(|(node, other)| Relation { node, role, other, added, removed: Relation::STANDS });
        self.relations.extend(fans.collect(), |_| self.changed = true)?;
        loop {
            if let Some(column) = names.next_new_column() {
                self.register(column, names, rules)?;
            } else if let Some(dataset) = names.met.pop() {
                (!rules.is_empty()).then(|| self.spell(dataset, names, rules)).transpose()?;
            } else if let Some(dataset) = self.stale.pop_first() {
                self.regroup(dataset, names, rules)?;
            } else {
                break;
            }
        }
        self.symlinks.flush()?;
        self.columns.flush()?;
        self.relations.flush()?;
        Ok(std::mem::take(&mut self.changed))
    }

    fn register(&mut self, column: NodeId, names: &mut NameWriter, rules: &Naming) -> Result<()> {
        let node = names.name(column)?;
        let node = node.as_ref();
        let dataset = names.intern(node.dataset())?;
        self.columns.insert(ColumnRow { dataset, column })?;
        let is_folded = || node.column.contains(char::is_uppercase) && rules.ignores_case(node.dataset());
        if !self.stale.contains(&dataset) && (self.names(dataset)?.len() > 1 || is_folded()) {
            self.stale.insert(dataset);
        }
        for (dot, _) in node.column.match_indices('.').filter(|(dot, _)| *dot > 0).take(NodeRef::MAX_NESTING)
        {
            let outer = names.intern(NodeRef { column: &node.column[..dot], ..node })?;
            self.add(column, Role::Nested, outer)?;
            self.add(outer, Role::Nested, column)?;
        }
        Ok(())
    }

    /// Finds all names that are tied to `dataset`.
    fn group(&mut self, dataset: NodeId) -> Result<BTreeMap<NodeId, Member>> {
        let (mut group, mut pending) = (BTreeMap::new(), vec![dataset]);
        while let Some(node) = pending.pop() {
            let Entry::Vacant(place) = group.entry(node) else { continue };
            let member: &mut Member = place.insert(Member::default());
            self.stale.remove(&node);
            for ties in self.ties(node)?.chunk_by(|a, b| a.other == b.other) {
                let is_split = ties.iter().any(|it| it.tie == Tie::Split);
                for tie in ties.iter().filter(|it| !is_split || matches!(it.tie, Tie::ByHand | Tie::Chosen)) {
                    let Some(name_type) = self.name_type(tie)? else { continue };
                    member.standing.take(tie.tie, name_type);
                    member.spelled = member.spelled.or((tie.tie == Tie::Spelling).then_some(tie.other));
                    pending.push(tie.other);
                }
            }
        }
        Ok(group)
    }

    /// Makes the names of a dataset's group one, and their columns too.
    fn regroup(&mut self, dataset: NodeId, names: &mut NameWriter, rules: &Naming) -> Result<()> {
        let (group, mut candidates) = (self.group(dataset)?, BTreeMap::<_, Standing>::new());
        for (&node, member) in &group {
            candidates.entry(member.spelled.unwrap_or(node)).or_default().unite(member.standing);
        }
        let ranked =
            candidates.into_iter().map(|(node, standing)| Ok((standing.rank(), names.name(node)?, node)));
        let ranked = ranked.collect::<Result<Vec<_>>>()?;
        let least = ranked.iter().min_by_key(|(rank, name, _)| (rank, name.namespace(), name.name()));
        let Some((_, listed_name, listed)) = least else { return Ok(()) };
        self.unite(*listed, &group.keys().copied().collect())?;

        let ignores_case = ranked.iter().any(|(_, name, _)| rules.ignores_case(name.as_ref()));
        let mut by_field = BTreeMap::<_, BTreeSet<_>>::new();
        for &dataset in group.keys() {
            for column in self.columns_of(dataset)? {
                let name = names.name(column)?;
                let field = name.as_ref().column;
                by_field
                    .entry(if ignores_case { field.to_lowercase() } else { field.into() })
                    .or_default()
                    .insert(column);
            }
        }
        for (field, mut columns) in by_field {
            let listed =
                names.intern(NodeRef { kind: Kind::Column, column: &field, ..listed_name.as_ref() })?;
            columns.insert(listed);
            self.unite(listed, &columns)?;
        }
        Ok(())
    }

    fn unite(&mut self, listed: NodeId, group: &BTreeSet<NodeId>) -> Result<()> {
        let aliases: Vec<_> = group.iter().copied().filter(|&node| node != listed).collect();
        self.set(listed, Role::ListedAs, &[])?;
        self.set(listed, Role::Alias, &aliases)?;
        aliases.into_iter().try_for_each(|alias| {
            self.set(alias, Role::ListedAs, &[listed]).and_then(|()| self.set(alias, Role::Alias, &[]))
        })
    }

    /// Makes `others`, which are in order, all that `node` has in this role.
    fn set(&mut self, node: NodeId, role: Role, others: &[NodeId]) -> Result<()> {
        let old = self.rows(node, role)?;
        for row in old.iter().filter(|row| others.binary_search(&row.other).is_err()) {
            self.changed |= self.relations.remove(row)?;
            if row.added != self.commit {
                self.relations.insert(Relation { removed: self.commit, ..*row })?;
            }
        }
        let mut new =
            others.iter().filter(|other| old.binary_search_by_key(*other, |row| row.other).is_err());
        new.try_for_each(|&other| self.add(node, role, other))
    }

    fn add(&mut self, node: NodeId, role: Role, other: NodeId) -> Result<()> {
        self.changed |= self.relations.insert(Relation {
            node,
            role,
            other,
            added: self.commit,
            removed: Relation::STANDS,
        })?;
        Ok(())
    }

    fn rows(&mut self, node: NodeId, role: Role) -> Result<Vec<Relation>> {
        let rows = self
            .relations
            .scan(Relation { node, role, ..Relation::MIN }, |row| (row.node, row.role) == (node, role));
        rows.filter(|row| row.as_ref().map_or(true, |row| row.stands())).collect()
    }
}
