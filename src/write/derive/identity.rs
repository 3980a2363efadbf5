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

use super::spellings::is_claimed;
use crate::model::{CommitId, Kind, NameType, NodeId, NodeRef, set_of};
use crate::storage::schema::{
    COLUMNS, ColumnRow, CommitRow, RELATIONS, Relation, Role, SYMLINKS, Symlink, Tie,
};
use crate::storage::{Ids, NameWriter, Record, Relations, Table, Txn};
use crate::{Naming, Result};

/// What a symlink is from the end of the dataset that has it, and from that of the name that it gives.
pub(crate) fn ties_of_symlink(name_type: NameType) -> [Tie; 2] {
    let back = match name_type {
        NameType::Table => Tie::Table,
        NameType::Other => Tie::Alias,
        NameType::Location => Tie::Location,
    };
    [Tie::Alias, back]
}

/// Whether a tie follows from names and manifests alone.
pub(super) fn is_derived(tie: Tie) -> bool {
    matches!(tie, Tie::Guess | Tie::Guessed | Tie::Spelling | Tie::Spelled)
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
    pub stale: BTreeSet<NodeId>,
    /// For each group that has changed, all the names that are in it or were with one of those.
    pub regrouped: Vec<BTreeSet<NodeId>>,
    changed: bool,
    /// How many columns there were at the last flush.
    known_columns: u32,
    txn: Txn,
}

impl Relations for Identities {
    fn others(&mut self, node: NodeId, role: Role) -> Result<Ids> {
        Ok(self.rows(node, role)?.into_iter().map(|row| row.other).collect())
    }
}

impl Identities {
    pub fn new(txn: &Txn, commit: &CommitRow) -> Self {
        Self {
            commit: commit.id,
            known_columns: commit.columns,
            txn: txn.clone(),
            symlinks: SYMLINKS.open(txn),
            columns: COLUMNS.open(txn),
            relations: RELATIONS.open(txn),
            stale: BTreeSet::new(),
            regrouped: Vec::new(),
            changed: false,
        }
    }

    /// Notes that `other` is a name of `node`.
    pub fn join(&mut self, node: NodeId, other: NodeId, other_type: NameType) -> Result<()> {
        self.tie(node, other, ties_of_symlink(other_type), true)
    }

    /// Notes that `name` may stand for `table`: dbt calls it so, or it is the same but for the database.
    pub fn guess(&mut self, name: NodeId, table: NodeId) -> Result<()> {
        if self.symlinks.insert(Symlink { node: name, other: table, tie: Tie::Guess })? {
            self.symlinks.insert(Symlink { node: table, other: name, tie: Tie::Guessed })?;
            // The table that it has stood for so far is among its names.
            let names = self.names(name)?;
            if name != table || names.len() > 1 {
                self.stale.extend(names.into_iter().chain([table]));
            }
            let first = Relation { node: name, role: Role::Guessed, other: table, ..Relation::MIN };
            let is_same = |it: &Relation| (it.node, it.role, it.other) == (name, Role::Guessed, table);
            let known = self.relations.scan(first, is_same).collect::<Result<Vec<_>>>()?;
            if name != table && !known.iter().any(Relation::stands) {
                self.add(name, Role::Guessed, table)?;
                self.add(table, Role::Guessed, name)?;
            }
        }
        Ok(())
    }

    pub fn ties(&mut self, node: NodeId) -> Result<Vec<Symlink>> {
        self.symlinks.scan(Symlink { node, ..Symlink::MIN }, |row| row.node == node).collect()
    }

    /// Whether the tables that a name may stand for are all spellings of one.
    fn has_one_guess(&mut self, name: NodeId) -> Result<bool> {
        let mut only = None;
        let mut from = Symlink { node: name, ..Symlink::MIN };
        // A name may fit thousands, and the second settles it.
        while let Some(Symlink { other: table, .. }) = self.next_guess(from)? {
            from.other = NodeId(table.0 + 1);
            let spelled = self.spelled(table)?;
            if *only.get_or_insert(spelled) != spelled {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next_guess(&mut self, from: Symlink) -> Result<Option<Symlink>> {
        let mut ties = self.symlinks.scan(from, |row| row.node == from.node);
        ties.find(|row| row.as_ref().map_or(true, |row| row.tie == Tie::Guess)).transpose()
    }

    fn drop_ties(&mut self, mut ties: Vec<Symlink>, is_dropped: impl Fn(&Symlink) -> bool) -> Result<()> {
        ties.retain(is_dropped);
        self.stale.extend(ties.iter().filter(|it| it.node != it.other).map(|it| it.node));
        self.symlinks.remove_all(ties)
    }

    /// Forgets the [derived](is_derived) ties, and gives them.
    pub fn drop_derived(&mut self) -> Result<Vec<Symlink>> {
        let mut ties = self.symlinks.all().collect::<Result<Vec<_>>>()?;
        ties.retain(|it| is_derived(it.tie));
        self.drop_ties(ties.clone(), |_| true).map(|()| ties)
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
            Tie::Guess => self.has_one_guess(tie.node)?.then_some(NameType::Other),
            Tie::Guessed => self.has_one_guess(tie.other)?.then_some(NameType::Table),
            Tie::Split => None,
        })
    }

    /// Ties two names, with what that is from each end, or takes that back.
    pub fn tie(&mut self, first: NodeId, second: NodeId, ties: [Tie; 2], on: bool) -> Result<()> {
        for (node, other, tie) in [(first, second, ties[0]), (second, first, ties[1])] {
            let row = Symlink { node, other, tie };
            let has_changed = if on { self.symlinks.insert(row)? } else { self.symlinks.remove(&row)? };
            if has_changed {
                self.stale.extend([first, second]);
            }
        }
        Ok(())
    }

    /// Notes that a fact or a rule that gave a name is gone, so that it or its columns may be left over.
    pub fn doubt(&mut self, node: NodeId) -> Result<()> {
        if !self.columns_of(node)?.is_empty() || self.names(node)?.len() > 1 {
            self.stale.insert(node);
        }
        if self.is_doubted(node)? { Ok(()) } else { self.add(node, Role::Doubted, node) }
    }

    /// Whether any name is spelled as this one.
    pub fn is_spelled(&mut self, node: NodeId) -> Result<bool> {
        let mut ties = self.symlinks.scan(Symlink { node, ..Symlink::MIN }, |row| row.node == node);
        Ok(ties.find(|row| row.as_ref().map_or(true, |row| row.tie == Tie::Spelled)).transpose()?.is_some())
    }

    pub fn is_doubted(&mut self, node: NodeId) -> Result<bool> {
        Ok(!self.others(node, Role::Doubted)?.is_empty())
    }

    pub fn columns_of(&mut self, dataset: NodeId) -> Result<Vec<NodeId>> {
        let rows = self.columns.scan(ColumnRow { dataset, ..ColumnRow::MIN }, |row| row.dataset == dataset);
        rows.map(|row| Ok(row?.column)).collect()
    }

    /// Takes in new fans and ties. Says whether any node's relations changed.
    pub fn flush(&mut self, names: &mut NameWriter, rules: &Naming) -> Result<bool> {
        let role = Role::Fan;
        let added = self.commit;
        let fans = names.fans.drain(..).flat_map(|(fan, column)| [(fan, column), (column, fan)]);
        let fans = fans.map(|(node, other)| Relation { node, role, other, added, removed: Relation::STANDS });
        self.relations.extend(fans.collect(), |_| self.changed = true)?;
        while let Some(dataset) = self.stale.pop_first() {
            self.regroup(dataset, names, rules)?;
            self.register_columns(names, rules)?;
        }
        self.known_columns = names.counts().of(Kind::Column);
        self.symlinks.flush()?;
        self.columns.flush()?;
        self.relations.flush()?;
        Ok(std::mem::take(&mut self.changed))
    }

    /// Gives each new column its dataset, which may be new too.
    pub fn register_columns(&mut self, names: &mut NameWriter, rules: &Naming) -> Result<()> {
        while let Some(column) = names.next_new_column() {
            self.register(column, names, rules)?;
        }
        Ok(())
    }

    fn register(&mut self, column: NodeId, names: &mut NameWriter, rules: &Naming) -> Result<()> {
        let node = names.name(column)?;
        let node = node.as_ref();
        let dataset = names.intern(node.dataset())?;
        self.columns.insert(ColumnRow { dataset, column })?;
        if !self.stale.contains(&dataset)
            && (self.names(dataset)?.len() > 1 || self.may_fold(node, dataset, rules)?)
        {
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

    /// Whether a new column may be one with another of its dataset, by case.
    fn may_fold(&mut self, name: NodeRef<'_>, dataset: NodeId, rules: &Naming) -> Result<bool> {
        let is_old = |row: &ColumnRow| row.dataset == dataset && row.column.index() < self.known_columns;
        let has_old = self.columns.first(ColumnRow { dataset, ..ColumnRow::MIN }, is_old)?.is_some();
        Ok((has_old || name.column.contains(char::is_uppercase)) && rules.ignores_case(name.dataset()))
    }

    /// Finds all names that are tied to `dataset`.
    fn group(&mut self, dataset: NodeId, names: &mut NameWriter) -> Result<BTreeMap<NodeId, Member>> {
        let mut group = BTreeMap::new();
        let mut pending = vec![dataset];
        while let Some(node) = pending.pop() {
            let Entry::Vacant(place) = group.entry(node) else { continue };
            let member: &mut Member = place.insert(Member::default());
            self.stale.remove(&node);
            for ties in self.ties(node)?.chunk_by(|a, b| a.other == b.other) {
                let other = ties[0].other;
                let is_apart = ties.iter().any(|it| it.tie == Tie::Split)
                    || self.is_shared_path(node, other, names)?
                    || self.is_shared_path(other, node, names)?;
                for tie in ties.iter().filter(|it| !is_apart || matches!(it.tie, Tie::ByHand | Tie::Chosen)) {
                    let Some(name_type) = self.name_type(tie)? else { continue };
                    member.standing.take(tie.tie, name_type);
                    member.spelled = member.spelled.or((tie.tie == Tie::Spelling).then_some(tie.other));
                    pending.push(tie.other);
                }
            }
        }
        Ok(group)
    }

    pub(super) fn has_tie(&mut self, node: NodeId, other: NodeId, tie: Tie) -> Result<bool> {
        let tie = Symlink { node, other, tie };
        Ok(self.symlinks.first(tie, |row| *row == tie)?.is_some())
    }

    /// The name that the rules give a dataset.
    pub(super) fn spelled(&mut self, node: NodeId) -> Result<NodeId> {
        Ok(self.ties(node)?.iter().find(|it| it.tie == Tie::Spelling).map_or(node, |it| it.other))
    }

    /// Makes the names of a dataset's group one, and their columns too.
    fn regroup(&mut self, dataset: NodeId, names: &mut NameWriter, rules: &Naming) -> Result<()> {
        let group = self.group(dataset, names)?;
        let mut candidates = BTreeMap::<_, Standing>::new();
        for (&node, member) in &group {
            candidates.entry(member.spelled.unwrap_or(node)).or_default().unite(member.standing);
        }
        let ranked =
            candidates.into_iter().map(|(node, standing)| Ok((standing.rank(), names.name(node)?, node)));
        let ranked = ranked.collect::<Result<Vec<_>>>()?;
        let least = ranked.iter().min_by_key(|(rank, name, _)| (rank, name.namespace(), name.name()));
        let Some((_, listed_name, listed)) = least else { return Ok(()) };
        let members = set_of(group.keys().copied());
        self.note_regrouping(&members)?;
        self.unite(*listed, &members)?;
        for &node in &members {
            let ties = self.ties(node)?;
            let open = ties.chunk_by(|a, b| a.other == b.other).filter(|ties| {
                !members.contains(&ties[0].other) && ties.iter().all(|it| it.tie != Tie::Split)
            });
            self.set(node, Role::MayBe, &Vec::from_iter(open.map(|ties| ties[0].other)))?;
        }

        let ignores_case = ranked.iter().any(|(_, name, _)| rules.ignores_case(name.as_ref()));
        let insists = ranked.iter().any(|(_, name, _)| rules.insists_on_case(name.as_ref()));
        let mut by_field = BTreeMap::<_, BTreeMap<_, _>>::new();
        for &dataset in group.keys() {
            for column in self.columns_of(dataset)? {
                let field = names.name(column)?.as_ref().column.to_owned();
                let key = if ignores_case { field.to_lowercase() } else { field.clone() };
                by_field.entry(key).or_default().insert(column, field);
            }
        }
        for (folded, columns) in by_field {
            let sent = if insists { None } else { self.one_spelling(&columns)? };
            let listed =
                NodeRef { kind: Kind::Column, column: sent.unwrap_or(&folded), ..listed_name.as_ref() };
            let listed = names.intern(listed)?;
            self.unite(listed, &columns.into_keys().chain([listed]).collect())?;
        }
        Ok(())
    }

    /// The names that leave a group are stale.
    fn note_regrouping(&mut self, members: &BTreeSet<NodeId>) -> Result<()> {
        let old = members.iter().map(|&it| self.listed_as(it)).collect::<Result<BTreeSet<_>>>()?;
        let mut names = members.clone();
        for &listed in &old {
            names.extend(self.names(listed)?);
        }
        self.stale.extend(names.difference(members));
        if old.len() > 1 || names.len() > members.len() {
            self.regrouped.push(names);
        }
        Ok(())
    }

    /// How some columns are written, if those that have edges are all written alike.
    fn one_spelling<'a>(&self, columns: &'a BTreeMap<NodeId, String>) -> Result<Option<&'a str>> {
        let mut spellings = set_of(columns.values());
        if spellings.len() > 1 {
            spellings.clear();
            for (&column, field) in columns {
                spellings.extend(is_claimed(&self.txn, column, None)?.then_some(field));
            }
        }
        Ok(if spellings.len() == 1 { spellings.pop_first().map(String::as_str) } else { None })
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
