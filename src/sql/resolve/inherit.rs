//! PostgreSQL's partitions and inheritance.
//!
//! A parent and its children follow each other: its readers get their rows, and a write to it may land in any of them. A
//! write to a child is also one to each table above it, as with a synonym. A write to a parent is not repeated for each
//! child, since there may be thousands. For that reason a parent does not know its children, but only that it has some.

use std::rc::Rc;

use sqlparser::ast::ObjectName;
use twox_hash::XxHash3_64;

use super::Resolver;
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::quoted_name;
use super::relation::{Column, Open, Relation};
use crate::facets::{Routine, RoutineKind};
use crate::sql::{Effect, Fate, Fill, budget};

/// What a parent is known by. It names no table.
const HAS_CHILDREN: RoutineKind = RoutineKind::Parent(0);
/// Its text, as a routine with none is one that was dropped.
const MARK: &str = "children";

impl Resolver<'_> {
    /// The columns of a new table: those of its `parents`, and then the others that it lists itself.
    pub(super) fn inherited_columns(&mut self, parents: &[ObjectName], own: Relation) -> Relation {
        let mut all = Relation::default();
        let mut seen = foldhash::HashSet::default();
        for parent in budget::metered(parents, 1) {
            let parent = self.table(parent);
            let parent = self.catalog.relation(parent);
            let new = budget::metered(&parent.columns, 1).filter(|it| seen.insert(it.name.key));
            all.columns.extend(new.map(|it| Column::new(it.name, Inputs::default())));
            if all.opens.is_empty() && !parent.opens.is_empty() {
                all.opens.push(Open { at: all.columns.len(), ..Open::default() });
            }
        }
        all.columns.extend(own.columns.into_iter().filter(|it| !seen.contains(&it.name.key)));
        all
    }

    pub(super) fn inherit(&mut self, child: &ObjectName, parent: &ObjectName) {
        let tables = [self.table(child), self.table(parent)];
        if tables.iter().any(|&it| self.catalog.is_temporary(it)) {
            return;
        }
        self.follow(child, tables[1], Fate::Parent);
        self.follow(parent, tables[0], Fate::Partition);
        self.define_routine(parent, HAS_CHILDREN, MARK.into(), false);
        let tie = self.tie_to(parent);
        self.define_routine(child, tie, self.catalog.name(tables[1]).to_string(), false);
    }

    pub(super) fn disinherit(&mut self, child: &ObjectName, parent: &ObjectName) {
        let tie = self.tie_to(parent);
        self.forget_meaning(child, tie);
        self.touch(parent, Effect::Change, Fill::Changes);
    }

    /// Carries a renamed table's ties over. Its children still name it as it was, so that name stays as a way between them.
    pub(super) fn rename_relative(&mut self, from: &ObjectName, to: &ObjectName) {
        for tie in self.ties(from) {
            if tie.kind == HAS_CHILDREN {
                self.inherit(from, to);
            } else {
                // The old tie stays, as this statement is read again with what it has defined.
                self.inherit(to, &quoted_name(&tie.sql.query));
            }
        }
    }

    /// Whether a table is a parent or a child. No query is taken to replace such a table, as it shares its rows.
    pub(super) fn has_relatives(&mut self, table: TableId) -> bool {
        self.is_lasting_table(table) && !self.ties(&quoted_name(&self.catalog.name(table))).is_empty()
    }

    /// Those that had surely been made by now.
    fn ties(&mut self, table: &ObjectName) -> Vec<Rc<Routine>> {
        let mut ties = self.fitting(table, &|it| matches!(it, RoutineKind::Parent(_)));
        ties.retain(|it| !it.is_unsure && !it.sql.query.is_empty());
        ties
    }

    /// A table that is dropped leaves its name with no parents.
    pub(super) fn forget_parents(&mut self, child: &ObjectName) {
        for tie in self.fitting(child, &|it| matches!(it, RoutineKind::Parent(_))) {
            self.forget_meaning(child, tie.kind);
        }
    }

    /// By the parent's last word, as one statement may give its schema and another leave that out.
    fn tie_to(&self, parent: &ObjectName) -> RoutineKind {
        let word = self.catalog.parts(parent).pop().unwrap_or_default();
        RoutineKind::Parent(XxHash3_64::oneshot(word.as_bytes()) >> 16)
    }

    fn follow(&mut self, source: &ObjectName, target: TableId, fate: Fate) {
        self.current.reads.clear();
        let rows = self.rows_of(source);
        let rows = self.as_seen_in(target, &rows);
        self.current.fill = Fill::Adds;
        self.write(target, Effect::Feed(fate), &rows);
    }

    /// Some rows without the columns that `table` is known to lack.
    pub(super) fn as_seen_in(&self, table: TableId, rows: &Relation) -> Relation {
        let own = self.catalog.relation(table);
        if !own.opens.is_empty() {
            return rows.copy();
        }
        let lacking = rows.columns.iter().filter(|it| own.column(it.name).is_none());
        rows.without(&Vec::from_iter(lacking.map(|it| it.name.key)))
    }

    /// The tables above one.
    pub(super) fn ancestors(&mut self, table: TableId) -> Vec<TableId> {
        if !self.is_lasting_table(table) {
            return Vec::new();
        }
        let mut found = vec![table];
        let mut pending = vec![table];
        while let Some(child) = pending.pop() {
            let child = quoted_name(&self.catalog.name(child));
            for tie in self.ties(&child).iter().filter(|it| it.kind != HAS_CHILDREN) {
                let parent = self.catalog.table(&quoted_name(&tie.sql.query), &mut self.names);
                if budget::affords(found.len()) && !found.contains(&parent) {
                    found.push(parent);
                    pending.push(parent);
                }
            }
        }
        found.split_off(1)
    }
}
