//! PostgreSQL's partitions and inheritance.
//!
//! A child feeds its parent, and a write to it is also one to each table above it, as with a synonym. A write to a parent
//! is not repeated for each child, since there may be thousands, and it may land in any: questions take that for a
//! possible edge. So a parent does not know its children, and when it is renamed, its old name says where it went.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::ObjectName;
use twox_hash::XxHash3_64;

use super::Resolver;
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::quoted_name;
use super::relation::{Column, Open, Relation};
use crate::facets::{Routine, RoutineKind};
use crate::sql::{Attachment, Effect, Fate, Fill, Turn, budget};

/// No name has been renamed away so often.
const UNKNOWN_ERA: u32 = u32::MAX;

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
        let family = self.family_of(parent).unwrap_or_else(|| match self.renames(parent).len() {
            0 => self.catalog.name(tables[1]).to_string(),
            era => format!("{} #{era}", self.catalog.name(tables[1])),
        });
        self.feed_parent(child, parent, family);
        self.current.reads.clear();
        self.touch(child, Effect::Feed(Fate::Partition), Fill::Adds);
        let kind = self.tie_to(parent);
        self.lead_to(child, kind, parent);
        self.note_tie(tables[1], Some(self.catalog.name(tables[0])), Turn::Begins);
    }

    pub(super) fn disinherit(&mut self, child: &ObjectName, parent: &ObjectName) {
        self.touch(parent, Effect::Feed(Fate::Parent), Fill::Changes);
        self.touch(child, Effect::Feed(Fate::Detached), Fill::Adds);
        let table = self.table(parent);
        for tie in self.ties(child) {
            if self.parent_by(&tie).0 == table {
                self.end_tie(child, &tie);
                // It may have been attached under another spelling.
                self.forget_meaning(&quoted_name(&tie.name), tie.kind);
            }
        }
        let kind = self.tie_to(parent);
        self.forget_meaning(child, kind);
        let child = self.table(child);
        self.note_tie(table, Some(self.catalog.name(child)), Turn::Ends);
    }

    fn note_tie(&mut self, parent: TableId, child: Option<Arc<str>>, turn: Turn) {
        let parent = self.catalog.name(parent);
        if let Some(family) =
            self.family_of(&quoted_name(&parent)).filter(|_| budget::affords(budget::RECORD))
        {
            self.ties.push((Attachment { family, parent, child, turn }, self.flows.len()));
        }
    }

    /// Also under the spelling with which it was attached.
    fn end_tie(&mut self, child: &ObjectName, tie: &Rc<Routine>) {
        let (child, (parent, _)) = (self.table(child), self.parent_by(tie));
        for name in [self.catalog.name(child), tie.name.as_str().into()] {
            self.note_tie(parent, Some(name), Turn::Ends);
        }
    }

    /// See [`Lineage::ties`](crate::sql::Lineage::ties).
    pub(super) fn final_ties(&self) -> Vec<Attachment<Arc<str>>> {
        let mut ended = BTreeSet::new();
        let mut ties = Vec::new();
        for (tie @ Attachment { family, child, turn, .. }, flows) in self.ties.iter().rev() {
            let has_run = self.flows.get(flows.wrapping_sub(1)).is_some_and(|it| it.0.has_run);
            let passes = || [child.as_ref(), None].into_iter().any(|child| ended.contains(&(family, child)));
            let turn = match turn {
                Turn::Begins if passes() => Turn::Passes,
                Turn::Begins => Turn::Begins,
                Turn::Renames if has_run => Turn::Renames,
                Turn::Ends if has_run && ended.insert((family, child.as_ref())) => Turn::Ends,
                _ => continue,
            };
            ties.push(Attachment { turn, ..tie.clone() });
        }
        ties.reverse();
        ties
    }

    /// Carries a renamed table's ties over.
    pub(super) fn rename_relative(&mut self, from: &ObjectName, to: &ObjectName) {
        let parents = Vec::from_iter(self.ties(from).iter().map(|tie| self.parent_by(tie).0));
        self.leave_parents(from);
        for parent in parents {
            self.inherit(to, &quoted_name(&self.catalog.name(parent)));
        }
        if let Some(family) = self.family_of(from) {
            let era = self.renames(from).len() as u32;
            self.forget_meaning(from, RoutineKind::Children);
            self.feed_parent(from, to, family);
            self.lead_to(from, RoutineKind::Renamed(era), to);
            let [old, new] = [from, to].map(|it| self.table(it));
            self.note_tie(new, Some(self.catalog.name(old)), Turn::Renames);
        }
    }

    /// `TRUNCATE ONLY` and the like leave the rows of a table's children.
    pub(super) fn fill_without_children(&mut self, table: &ObjectName) -> Fill {
        if self.family_of(table).is_some() { Fill::Changes } else { Fill::Whole }
    }

    /// What stands for a parent under all its names: the one under which it got its first partition, with its era.
    fn family_of(&mut self, table: &ObjectName) -> Option<String> {
        Some(self.known(table, RoutineKind::Children)?.sql.query.clone())
    }

    /// Those that had surely been made by now.
    fn standing(&mut self, table: &ObjectName, is_wanted: &dyn Fn(RoutineKind) -> bool) -> Vec<Rc<Routine>> {
        let mut found = self.fitting(table, is_wanted);
        found.retain(|it| !it.is_unsure && !it.sql.query.is_empty());
        found
    }

    fn known(&mut self, table: &ObjectName, kind: RoutineKind) -> Option<Rc<Routine>> {
        self.standing(table, &|it| it == kind).pop()
    }

    /// Those to a table's parents.
    fn ties(&mut self, table: &ObjectName) -> Vec<Rc<Routine>> {
        self.standing(table, &|it| matches!(it, RoutineKind::Parent(_)))
    }

    /// Those that have taken parents away from a name. Their number is its era.
    fn renames(&mut self, name: &ObjectName) -> Vec<Rc<Routine>> {
        self.standing(name, &|it| matches!(it, RoutineKind::Renamed(_)))
    }

    fn lead_to(&mut self, name: &ObjectName, kind: RoutineKind, parent: &ObjectName) {
        let table = self.table(parent);
        let routine = self.routine(name, kind, self.catalog.name(table).to_string());
        let renames = self.renames(parent);
        let is_in_doubt =
            matches!(kind, RoutineKind::Renamed(_)) && renames.iter().any(|it| it.is_simultaneous);
        let era = Some(if is_in_doubt { UNKNOWN_ERA } else { renames.len() as u32 }).filter(|&it| it > 0);
        self.define_as(Routine { era, ..routine }, false);
    }

    /// The table that a tie leads to, under the name that it has now, and whether that name is sure.
    fn parent_by(&mut self, tie: &Rc<Routine>) -> (TableId, bool) {
        let mut tie = tie.clone();
        // Renames of one instant may lead round in a ring.
        let mut taken = Vec::new();
        loop {
            let name = quoted_name(&tie.sql.query);
            match self.known(&name, RoutineKind::Renamed(tie.era.unwrap_or(0))) {
                Some(next) if budget::affords(taken.len()) && !taken.contains(&next) => {
                    taken.push(next.clone());
                    tie = next;
                }
                _ => return (self.catalog.table(&name, &mut self.names), tie.era != Some(UNKNOWN_ERA)),
            }
        }
    }

    fn leave_parents(&mut self, table: &ObjectName) {
        for tie in self.ties(table) {
            self.end_tie(table, &tie);
            self.forget_meaning(table, tie.kind);
        }
    }

    /// Whether a table above it has been dropped or made anew. That took it along, and left its ties.
    pub(super) fn went_with_parent(&mut self, table: TableId) -> bool {
        let line = self.ancestors(table).into_iter().chain([table]);
        let above = Vec::from_iter(line.flat_map(|it| self.parents(it)));
        above.into_iter().any(|it| !self.has_children(it))
    }

    fn has_children(&mut self, table: TableId) -> bool {
        self.family_of(&quoted_name(&self.catalog.name(table))).is_some()
    }

    /// Those that its ties lead to. A parent whose name is in doubt is left to the edges of its renames.
    fn parents(&mut self, table: TableId) -> Vec<TableId> {
        let ties = self.ties(&quoted_name(&self.catalog.name(table)));
        ties.iter().map(|tie| self.parent_by(tie)).filter(|it| it.1).map(|it| it.0).collect()
    }

    /// A table that is dropped or made anew leaves its name with no parents and no children.
    pub(super) fn forget_relatives(&mut self, name: &ObjectName) {
        self.leave_parents(name);
        if !self.is_in_branch && self.family_of(name).is_some() {
            let table = self.table(name);
            self.note_tie(table, None, Turn::Ends);
            self.forget_meaning(name, RoutineKind::Children);
        }
    }

    /// A partition that is dropped takes its rows out of the tables above it.
    pub(super) fn drop_relative(&mut self, name: &ObjectName) {
        let table = self.table(name);
        for parent in self.ancestors(table) {
            self.touch(&quoted_name(&self.catalog.name(parent)), Effect::Change, Fill::Changes);
        }
        self.forget_relatives(name);
    }

    /// By the parent's last word, as one statement may give its schema and another leave that out.
    fn tie_to(&self, parent: &ObjectName) -> RoutineKind {
        let word = self.catalog.parts(parent).pop().unwrap_or_default();
        RoutineKind::Parent(XxHash3_64::oneshot(word.as_bytes()) >> 16)
    }

    fn feed_parent(&mut self, child: &ObjectName, parent: &ObjectName, family: String) {
        self.current.reads.clear();
        let (rows, table) = (self.rows_of(child), self.table(parent));
        let rows = self.as_seen_in(table, &rows);
        self.current.fill = Fill::Adds;
        self.write(table, Effect::Feed(Fate::Parent), &rows);
        self.define_routine(parent, RoutineKind::Children, family, false);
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

    /// The tables above one that are still there.
    pub(super) fn ancestors(&mut self, table: TableId) -> Vec<TableId> {
        if !self.is_lasting_table(table) {
            return Vec::new();
        }
        let mut found = vec![table];
        let mut pending = vec![table];
        while let Some(child) = pending.pop() {
            for parent in self.parents(child) {
                if budget::affords(found.len()) && !found.contains(&parent) && self.has_children(parent) {
                    found.push(parent);
                    pending.push(parent);
                }
            }
        }
        found.split_off(1)
    }
}
