//! The tables and views of a script that rows only pass through.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Resolver;
use super::ids::TableId;
use crate::sql::lasting::leavings;
use crate::sql::{Effect, budget};

impl Resolver<'_> {
    /// After a first reading: the tables that it fills and takes away, each with the last statement that does that.
    pub(super) fn filled_leavers(&self) -> HashMap<Arc<str>, usize> {
        let flows = self
            .flows
            .iter()
            .filter(|it| self.settings.sees_through_leavers && it.1.is_none())
            .map(|it| &it.0);
        let leavings = leavings(flows.clone());
        let fills = flows
            .filter(|it| !it.sources.is_empty())
            .filter_map(|it| Some((it.target.clone()?, it.statement)));
        let left = fills
            .filter_map(|(table, at)| Some((table.clone(), *leavings.get(&*table).filter(|&&it| it > at)?)));
        left.collect()
    }

    pub(super) fn leaves_later(&self, table: TableId) -> bool {
        self.leavings.get(&self.catalog.name(table)).is_some_and(|&at| at > self.statements)
    }

    /// Notes what a name stands for from now on.
    pub(super) fn note_view(&mut self, table: TableId, effect: Effect) {
        match effect {
            Effect::CreateView => _ = self.views.insert(table, self.current.named.clone()),
            _ => _ = self.views.remove(&table),
        }
    }

    /// The temporary tables that are read when a temporary view is. They may have been filled since it was defined.
    pub(super) fn behind(&self, view: TableId) -> Vec<TableId> {
        if !self.catalog.is_temporary(view) || !self.views.contains_key(&view) {
            return Vec::new();
        }
        let (mut seen, mut tables) = (HashSet::default(), Vec::new());
        let mut pending = vec![view];
        while let Some(next) = pending.pop() {
            match self.views.get(&next) {
                _ if !self.catalog.is_temporary(next) || !seen.insert(next) => {}
                Some(named) => pending.extend(budget::metered(named, 1)),
                None => tables.push(next),
            }
        }
        tables
    }

    /// The table that gets what is written to a view which the script has defined: the first that this names.
    pub(super) fn base_of(&self, view: TableId) -> Option<TableId> {
        let bases = std::iter::successors(Some(view), |it| self.views.get(it)?.first().copied());
        budget::metered(bases.skip(1).take(self.views.len()), 1).last()
    }
}
