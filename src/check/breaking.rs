//! `[[breaking]]`: what a proposal removes or retypes while it is in use, and which of its builds fail.

use foldhash::HashSet;

use super::judge::Violation;
use super::proposal::{Doubt, Proposal, table_id};
use super::rules::{Breaking, Rules};
use super::users::{Evidence, Search};
use crate::model::Resource;
use crate::{Error, Node, Result, Time, View};

impl Proposal {
    /// What breaks the `[[breaking]]` rules, in a view that has the proposal.
    pub fn breakages(&self, Rules(rules, _): &Rules, view: View<'_>, time: Time) -> Result<Vec<Violation>> {
        if rules.breaking.is_empty() {
            return Ok(Vec::new());
        } else if let Some(reason) = &self.no_base {
            return Err(Error::invalid(reason));
        }
        let mut search = Search::new(self, view, time)?;
        let tables = self.removed.iter().map(|table| (table, None, true));
        let columns =
            self.changes.iter().flat_map(|it| it.removed.iter().map(|column| (&it.node, Some(column), true)));
        let doubts = self.in_doubt.iter().flat_map(|(table, doubt)| match doubt {
            Doubt::AnyColumn => vec![(table, None, false)],
            Doubt::Unlisted => Vec::new(),
            Doubt::Columns(names) => Vec::from_iter(names.iter().map(|column| (table, Some(column), false))),
        });
        let mut found = Vec::new();
        let mut named = HashSet::default();
        for (table, column, is_certain) in tables.chain(columns).chain(doubts) {
            view.check_cancelled()?;
            let Some(id) = view.snapshot.id(table)? else { continue };
            let users = match column {
                Some(column) => search.users_of_column(id, column)?,
                None => search.users_of_table(id, is_certain)?,
            };
            let gone = column.into_iter().fold(table.clone(), Node::with_column);
            let fate = match (is_certain, column) {
                (true, _) => "is removed",
                (false, Some(_)) => "may be removed, as its model's columns are not all known",
                (false, None) => "changes, and with no compiled code it may lose any column",
            };
            for (user, evidence) in users {
                named.extend((is_certain && evidence == Evidence::Sql).then_some(user));
                found.push((
                    is_certain && evidence < Evidence::Template,
                    search.violation(&gone, fate, user, evidence)?,
                ));
            }
        }
        self.add_retyped(&mut search, &mut found)?;
        self.add_narrowed(&mut search, &mut found)?;
        for failure in &self.failures {
            let own = table_id(&self.manifest.resources[failure.at], view.snapshot)?;
            // A column that is removed has been told of.
            if !(own.is_some_and(|it| named.contains(&it))
                && failure.reason.starts_with("none of its tables"))
            {
                found.push((failure.is_sure, search.failure(failure)?));
            }
        }
        let of_rule = |rule: &Breaking| {
            let counted = found.iter().filter(|(is_sure, _)| *is_sure || !rule.allow_unknown);
            Vec::from_iter(counted.map(|&(is_sure, ref it)| Violation {
                is_sure,
                rule: rule.name.clone(),
                ..it.clone()
            }))
        };
        Ok(rules.breaking.iter().flat_map(of_rule).collect())
    }

    /// A model that only passes a column on takes any type, and one that is altered is judged by its own code.
    fn add_retyped(&self, search: &mut Search<'_>, found: &mut Vec<(bool, Violation)>) -> Result<()> {
        for (table, (column, [old, new])) in &self.retyped {
            let Some(id) = search.view.snapshot.id(table)? else { continue };
            let changed = table.clone().with_column(column);
            let is_it = |it: &Node| {
                it.name() == table.name() && it.column().is_some_and(|it| it.eq_ignore_ascii_case(column))
            };
            let mut users = search.users_of_column(id, column)?;
            users.retain(|user, _| !search.models.get(user).is_some_and(Option::is_some) && *user != id);
            for resource in self.manifest.resources.iter().chain(&self.manifest.hooks) {
                let Some(user) = table_id(resource, search.view.snapshot)? else { continue };
                let in_branch = resource.code.words_in_branches.contains(&column.to_lowercase())
                    && resource
                        .parents
                        .iter()
                        .any(|&it| self.manifest.resources[it].dataset.as_ref() == Some(table));
                if resource.compiled.iter().flat_map(|it| &it.typed_uses).any(is_it)
                    && !self.altered.contains(&user)
                {
                    users.insert(user, Evidence::Sql);
                } else if in_branch {
                    users.insert(user, Evidence::Template);
                }
            }
            for (user, evidence) in users {
                let violation =
                    search.violation(&changed, &format!("turns from {old} into {new}"), user, evidence)?;
                found.push((evidence < Evidence::Template, violation));
            }
        }
        Ok(())
    }

    /// Compiled code shows whether it still fits a model that has given up its star. Other readers do not.
    fn add_narrowed(&self, search: &mut Search<'_>, found: &mut Vec<(bool, Violation)>) -> Result<()> {
        for (table, _) in self.in_doubt.iter().filter(|it| matches!(it.1, Doubt::Unlisted)) {
            let Some(id) = search.view.snapshot.id(table)? else { continue };
            for reader in search.readers(id)? {
                let is_own =
                    |it: &&Resource| table_id(it, search.view.snapshot).is_ok_and(|it| it == Some(reader));
                let model = self.manifest.resources.iter().find(is_own);
                if model.is_none_or(|it| it.compiled.is_none() || !it.code.words_in_branches.is_empty()) {
                    let fate =
                        "lists its columns in place of a star, and may lose one that no catalog has shown";
                    found.push((false, search.violation(table, fate, reader, Evidence::Edge)?));
                }
            }
        }
        Ok(())
    }
}
