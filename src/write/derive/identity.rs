//! Works out, from symlinks and splits, which names are one node.
//!
//! Names that symlinks join, however indirectly, are a group. One of them is *listed*: a table's name before a
//! path, and then the least. Columns with the same field in a group are joined in the same way.
//!
//! ```text
//! symlink s3://lake/orders ~ db/orders (a table)      s3://lake/orders    is listed as db/orders
//! lineage names s3://lake/orders#id                   s3://lake/orders#id is listed as db/orders#id
//! ```
//!
//! Only relations are written. Claims stay on the names as they were sent, so a split gives both histories back.
//! A column's listed name stays stored after that; `storage/cache/listed_columns.rs` keeps it out of answers.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::model::{CommitId, Kind, NameType, NodeId, NodeRef};
use crate::storage::schema::{COLUMNS, ColumnRow, RELATIONS, Relation, Role, SYMLINKS, Symlink, Tie};
use crate::storage::{Ids, NameWriter, Record, Relations, Table, Txn};

/// The `removed` of a row that stands.
const STANDS: CommitId = CommitId(u64::MAX);
/// A column is tied to at most this many of the columns that it is inside.
const MAX_NESTING: usize = 32;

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
        let tie = match other_type {
            NameType::Table => Tie::Table,
            NameType::Other => Tie::Alias,
            NameType::Location => Tie::Location,
        };
        let back = Symlink { node: other, other: node, tie };
        if self.symlinks.insert(back)? | self.symlinks.insert(Symlink { node, other, tie: Tie::Alias })? {
            self.stale.insert(node);
        }
        Ok(())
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

    fn ties(&mut self, node: NodeId) -> Result<Vec<Symlink>> {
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
            Tie::Alias => Some(NameType::Other),
            Tie::Table => Some(NameType::Table),
            Tie::Location => Some(NameType::Location),
            Tie::Guess | Tie::Guessed if tie.node == tie.other => None,
            Tie::Guess => (self.guesses(tie.node)?.len() == 1).then_some(NameType::Other),
            Tie::Guessed => (self.guesses(tie.other)?.len() == 1).then_some(NameType::Table),
            Tie::Split => None,
        })
    }

    /// Sets aside the symlinks between two names, or takes that back.
    pub fn split(&mut self, first: NodeId, second: NodeId, split: bool) -> Result<()> {
        for (node, other) in [(first, second), (second, first)] {
            let row = Symlink { node, other, tie: Tie::Split };
            if split { self.symlinks.insert(row) } else { self.symlinks.remove(&row) }?;
            self.stale.insert(node);
        }
        Ok(())
    }

    /// Takes in new columns and symlinks. Says whether any node's relations changed.
    pub fn flush(&mut self, names: &mut NameWriter) -> Result<bool> {
        loop {
            if let Some(column) = names.next_new_column() {
                self.register(column, names)?;
            } else if let Some(dataset) = self.stale.pop_first() {
                self.regroup(dataset, names)?;
            } else {
                break;
            }
        }
        self.symlinks.flush()?;
        self.columns.flush()?;
        self.relations.flush()?;
        Ok(std::mem::take(&mut self.changed))
    }

    fn register(&mut self, column: NodeId, names: &mut NameWriter) -> Result<()> {
        let node = names.name(column)?;
        let node = node.as_ref();
        let dataset = names.intern(node.dataset())?;
        self.columns.insert(ColumnRow { dataset, column })?;
        if self.names(dataset)?.len() > 1 {
            self.stale.insert(dataset);
        }
        for (dot, _) in node.column.match_indices('.').filter(|(dot, _)| *dot > 0).take(MAX_NESTING) {
            let outer = names.intern(NodeRef { column: &node.column[..dot], ..node })?;
            self.add(column, Role::Nested, outer)?;
            self.add(outer, Role::Nested, column)?;
        }
        Ok(())
    }

    /// Finds all names that symlinks join to `dataset`, and makes them one, and their columns too.
    fn regroup(&mut self, dataset: NodeId, names: &mut NameWriter) -> Result<()> {
        let (mut group, mut pending, mut ranked) = (BTreeSet::from([dataset]), vec![dataset], Vec::new());
        while let Some(node) = pending.pop() {
            self.stale.remove(&node);
            let mut types = BTreeSet::new();
            for ties in self.ties(node)?.chunk_by(|a, b| a.other == b.other) {
                for tie in ties.iter().filter(|_| ties.iter().all(|it| it.tie != Tie::Split)) {
                    let Some(name_type) = self.name_type(tie)? else { continue };
                    types.insert(name_type);
                    pending.extend(group.insert(tie.other).then_some(tie.other));
                }
            }
            let name_type = [NameType::Location, NameType::Table].into_iter().find(|it| types.contains(it));
            ranked.push((name_type.unwrap_or(NameType::Other), names.name(node)?, node));
        }
        let least =
            ranked.iter().min_by_key(|(name_type, name, _)| (name_type, name.namespace(), name.name()));
        let Some((_, listed_name, listed)) = least else { return Ok(()) };
        self.unite(*listed, &group)?;

        let mut by_field = BTreeMap::<_, BTreeSet<_>>::new();
        for &dataset in &group {
            for row in
                self.columns.scan(ColumnRow { dataset, ..ColumnRow::MIN }, |row| row.dataset == dataset)
            {
                let column = row?.column;
                by_field.entry(names.name(column)?.as_ref().column.to_owned()).or_default().insert(column);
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
        self.changed |=
            self.relations.insert(Relation { node, role, other, added: self.commit, removed: STANDS })?;
        Ok(())
    }

    fn rows(&mut self, node: NodeId, role: Role) -> Result<Vec<Relation>> {
        let rows = self
            .relations
            .scan(Relation { node, role, ..Relation::MIN }, |row| (row.node, row.role) == (node, role));
        rows.filter(|row| row.as_ref().map_or(true, |row| row.removed == STANDS)).collect()
    }
}
