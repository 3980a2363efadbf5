//! The tables and views of a script that rows only pass through.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Resolver;
use super::ids::TableId;
use crate::sql::lasting::leavings;
use crate::sql::{Effect, Fill, budget};

impl Resolver<'_> {
    /// After a first reading: the tables that it fills and takes away, each with the last statement that does that. One
    /// stays a stop on the way if its columns are in doubt, or if a view reads it at times of its own.
    pub(super) fn filled_leavers(&self) -> HashMap<Arc<str>, usize> {
        let mut leavers = HashMap::default();
        if !self.settings.sees_through_leavers {
            return leavers;
        }
        let flows = self.flows.iter().filter(|it| it.1.is_none()).map(|it| &it.0);
        let leavings = leavings(flows.clone());
        let mut stops = HashSet::default();
        for flow in flows.filter(|it| !leavings.is_empty() && !it.sources.is_empty()) {
            let Some(table) = &flow.target else { continue };
            if flow.effect == Effect::CreateView {
                stops.extend(flow.sources.iter().chain([table]));
            } else if flow.passes_on.len() != 1 && (!flow.is_certain || flow.columns.is_empty()) {
                stops.insert(table);
            } else if let Some(&at) = leavings.get(&**table).filter(|&&at| at > flow.statement) {
                leavers.insert(table.clone(), at);
            }
        }
        leavers.retain(|table, _| !stops.contains(table));
        leavers
    }

    pub(super) fn leaves_later(&self, table: TableId) -> bool {
        self.leavings.get(&self.catalog.name(table)).is_some_and(|&at| at > self.statements)
    }

    /// Notes what a name stands for from now on.
    pub(super) fn note_view(&mut self, table: TableId, making: (Effect, Fill)) {
        match making {
            (_, Fill::IfAbsent) => {}
            (Effect::CreateView, _) => _ = self.views.insert(table, self.current.named.clone()),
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

    /// The table that gets what is written to a view which the script has defined. Of several, it may be any.
    pub(super) fn base_of(&mut self, view: TableId) -> Option<TableId> {
        let mut base = view;
        for _ in budget::metered(0..self.views.len(), 1) {
            match self.views.get(&base).map(Vec::as_slice) {
                Some([only, rest @ ..]) if rest.iter().all(|it| it == only) => base = *only,
                Some([_, ..]) => {
                    self.unknown(format!(
                        "what is written to {} may be in any table that it reads",
                        self.catalog.name(view)
                    ));
                    return None;
                }
                _ => break,
            }
        }
        (base != view).then_some(base)
    }
}
