//! One table that several tools report, each under a namespace of its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::proposal::Choice;
use super::{Doctor, FindingCode};
use crate::model::set_of;
use crate::naming::platform_of_tables;
use crate::query::doubts::same_tables::{Comparison, MAX_ALIKE, Table};
use crate::storage::Relations;
use crate::{Result, words};

impl Doctor<'_> {
    pub(super) fn namespaces(&mut self) -> Result<()> {
        let pinned = self.view.graph().pin();
        let mut likeness = Comparison::new(self.view);
        let mut by_name = BTreeMap::<String, Vec<Table>>::new();
        let mut sizes = BTreeMap::<String, usize>::new();
        for &id in &self.datasets {
            for name in (&pinned).names(id)? {
                let table = Table::new(self.view.snapshot, id, pinned.name(name)?)?;
                *sizes.entry(table.namespace().into()).or_default() += 1;
                if let Some(short) = table.short().map(|it| it.name.to_lowercase()) {
                    by_name.entry(short).or_default().push(table);
                }
            }
        }
        // By the tool's namespace, and then by the other.
        let mut matches = BTreeMap::<&str, BTreeMap<&str, Vec<(&Table, &Table)>>>::new();
        for tables in by_name.values().filter(|tables| (2..=MAX_ALIKE).contains(&tables.len())) {
            let rank = |table: &Table| {
                let is_address = platform_of_tables(table.namespace()).is_some();
                (
                    !is_address,
                    table.in_databricks().map(|it| it.0),
                    Reverse(sizes[table.namespace()]),
                    table.namespace().to_owned(),
                )
            };
            for (from, to) in tables.iter().flat_map(|from| tables.iter().map(move |to| (from, to))) {
                if rank(to) < rank(from) && from.id != to.id && likeness.may_be_one(from, to)? {
                    matches
                        .entry(from.namespace())
                        .or_default()
                        .entry(to.namespace())
                        .or_default()
                        .push((from, to));
                }
            }
        }
        let moved = set_of(matches.keys().copied());
        for (namespace, mut targets) in matches {
            // One that is itself to be renamed leads on to another.
            if targets.keys().any(|target| !moved.contains(target)) {
                targets.retain(|target, _| !moved.contains(target));
            }
            self.propose(namespace, &targets);
        }
        Ok(())
    }

    /// All of a namespace moves if its tables lead to one other. If not, each table that fits just one does.
    fn propose(&mut self, namespace: &str, targets: &BTreeMap<&str, Vec<(&Table, &Table)>>) {
        let mut places = BTreeMap::<_, BTreeSet<_>>::new();
        for (from, to) in targets.values().flatten() {
            self.doubted.extend([from.id, to.id]);
            places.entry(&from.name).or_default().insert(to.namespace());
        }
        for (target, pairs) in targets {
            let (sure, unsure): (Vec<_>, Vec<_>) = pairs.iter().partition(|it| places[&it.0.name].len() == 1);
            let nodes = |pairs: &[&(&Table, &Table)]| {
                Vec::from_iter(set_of(pairs.iter().flat_map(|it| [it.0.name.clone(), it.1.name.clone()])))
            };
            let text = |pairs: &[&(&Table, &Table)]| {
                let names = words::some(set_of(pairs.iter().map(|it| it.0.name.name())).into_iter());
                format!(
                    "In {namespace}, {names} may be the same as in {target}, and the lineage of each is apart."
                )
            };
            if !unsure.is_empty() {
                let remedy =
                    "They fit another namespace too. Join them to the right one with a `[[rename]]` rule.";
                self.find(FindingCode::AmbiguousTables, nodes(&unsure), text(&unsure), remedy);
            }
            if sure.is_empty() {
                continue;
            } else if targets.len() == 1 {
                let databases = set_of(
                    sure.iter().filter(|it| it.0.database().is_none()).filter_map(|it| it.1.database()),
                );
                if databases.len() == 1 {
                    self.proposal.rename(
                        namespace,
                        Choice::Pattern(r"[^.]+\.[^.]+"),
                        target,
                        databases.first().copied(),
                    );
                }
                self.proposal.rename(namespace, Choice::All, target, None);
            } else {
                sure.iter().for_each(|it| {
                    self.proposal.rename(namespace, Choice::Name(it.0.name.name()), target, None)
                });
            }
            self.find(
                FindingCode::SameTables,
                nodes(&sure),
                text(&sure),
                "If they are, join them with a naming rule.",
            );
        }
    }
}
