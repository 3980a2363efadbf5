//! PostgreSQL's partitions and inheritance.
//!
//! A parent follows its children, as an external table does its files, and a partition follows its parent. A write to a
//! child is also one to each table above it, as with a synonym. A write to a parent is not repeated for each partition,
//! since there may be thousands.

use sqlparser::ast::ObjectName;
use twox_hash::XxHash3_64;

use super::Resolver;
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::quoted_name;
use super::relation::{Column, Open, Relation};
use crate::facets::RoutineKind;
use crate::sql::{Effect, Fate, Fill, budget};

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

    pub(super) fn inherit(&mut self, child: &ObjectName, parent: &ObjectName, is_partition: bool) {
        let tables = [self.table(child), self.table(parent)];
        if tables.iter().any(|&it| self.catalog.is_temporary(it)) {
            return;
        }
        self.follow(child, tables[1], Fate::Parent);
        if is_partition {
            self.follow(parent, tables[0], Fate::Partition);
        }
        let tie = self.tie_to(parent);
        self.define_routine(child, tie, self.catalog.name(tables[1]).to_string(), false);
    }

    pub(super) fn disinherit(&mut self, child: &ObjectName, parent: &ObjectName) {
        let tie = self.tie_to(parent);
        self.forget_meaning(child, tie);
        self.touch(parent, Effect::Change, Fill::Changes);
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

    /// The tables above one, by the ties that had surely been made by now.
    pub(super) fn ancestors(&mut self, table: TableId) -> Vec<TableId> {
        if !self.is_lasting_table(table) {
            return Vec::new();
        }
        let mut found = vec![table];
        let mut pending = vec![table];
        while let Some(child) = pending.pop() {
            let child = quoted_name(&self.catalog.name(child));
            let ties = self.fitting(&child, &|it| matches!(it, RoutineKind::Parent(_)));
            for tie in ties.iter().filter(|it| !it.is_unsure && !it.sql.query.is_empty()) {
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
