//! One table that several tools report, each under a namespace of its own.
//!
//! Two servers may well have tables that are alike, as copies and environments do. So at least one of the namespaces
//! must be no server's address, and nothing may be known that tells the two apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::proposal::Choice;
use super::{Doctor, FindingCode};
use crate::model::{Direction, Interval, Node, NodeId, set_of};
use crate::naming::{Likeness, lacks_database, platform_of_tables, without_database};
use crate::storage::Relations;
use crate::{Result, words};

/// A name that more tables than this have says nothing.
const MAX_ALIKE: usize = 64;

/// What Databricks' tables go under, the best first.
const OF_DATABRICKS: [&str; 3] = ["unitycatalog://", "databricks://", "unity-catalog"];

struct Table {
    id: NodeId,
    /// As it is stored.
    name: Node,
    /// In its plainest form.
    plain: Node,
}

impl Table {
    fn namespace(&self) -> &str {
        self.plain.namespace()
    }

    fn database(&self) -> Option<&str> {
        without_database(self.plain.as_ref()).and(self.plain.name().split('.').next())
    }

    /// Its place among [`OF_DATABRICKS`], and its host.
    fn in_databricks(&self) -> Option<(usize, &str)> {
        OF_DATABRICKS
            .iter()
            .enumerate()
            .find_map(|(at, start)| Some((at, self.namespace().strip_prefix(start)?)))
    }
}

impl Doctor<'_> {
    pub(super) fn namespaces(&mut self) -> Result<()> {
        let pinned = self.view.graph().pin();
        let mut by_name = BTreeMap::<String, Vec<Table>>::new();
        let mut sizes = BTreeMap::<String, usize>::new();
        for &id in &self.datasets {
            for name in (&pinned).names(id)? {
                let name = pinned.name(name)?;
                let canonical = self.reader.naming.canonical(name);
                let plain = Likeness::of(canonical.as_ref().map_or(name, Node::as_ref)).table().to_node();
                *sizes.entry(plain.namespace().into()).or_default() += 1;
                let short = without_database(plain.as_ref())
                    .or(lacks_database(plain.as_ref()).then_some(plain.as_ref()));
                if let Some(short) = short.map(|it| it.name.to_lowercase()) {
                    by_name.entry(short).or_default().push(Table { id, name: name.to_node(), plain });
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
                if rank(to) < rank(from) && from.id != to.id && self.may_be_one(from, to)? {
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

    fn may_be_one(&mut self, from: &Table, to: &Table) -> Result<bool> {
        let databases = from.database().zip(to.database());
        if databases.is_some_and(|(a, b)| !a.eq_ignore_ascii_case(b)) {
            return Ok(false);
        } else if let Some(((_, host), (_, other))) = from.in_databricks().zip(to.in_databricks()) {
            return Ok(databases.is_some() && (host.is_empty() || host == other));
        } else if platform_of_tables(from.namespace()).is_some() {
            return Ok(false);
        }
        let platform = platform_of_tables(to.namespace());
        let is_copy = self.feeds(from.id, to.id)? || self.feeds(to.id, from.id)?;
        if is_copy || platform.is_none() && self.is_written(from.id)? && self.is_written(to.id)? {
            return Ok(false);
        }
        let [own, others] = [self.columns(from.id)?, self.columns(to.id)?];
        Ok(match own.len().min(others.len()) {
            0 => platform.is_some_and(|it| databases.is_some() || from.namespace().contains(it)),
            fewest => 3 * own.intersection(&others).count() >= 2 * fewest,
        })
    }

    fn feeds(&self, source: NodeId, target: NodeId) -> Result<bool> {
        let always = self.view.snapshot.during(Interval::since(self.view.snapshot.head.forgotten));
        Ok(always.downstream(source).depth(2).set()?.contains(target))
    }

    fn is_written(&self, table: NodeId) -> Result<bool> {
        Ok(!self.reader.facets.pinned.hops(Direction::Upstream, table, self.view.last_instant())?.is_empty())
    }

    fn columns(&mut self, table: NodeId) -> Result<BTreeSet<String>> {
        let schema = self.reader.facets.schema(table, self.view.last_instant())?;
        Ok(set_of(schema.iter().map(|field| field.name.to_lowercase())))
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
