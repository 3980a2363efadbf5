//! Names that may be one table: under a tool's own namespace, or without a database that several would fit.
//!
//! Two servers may well have tables that are alike, as copies and environments do. So at least one of two namespaces
//! must be no server's address, and nothing may be known that tells the two apart.

use std::collections::BTreeSet;

use super::look_alikes::split_names;
use super::{Doubt, Reason};
use crate::Result;
use crate::model::{Direction, Interval, Kind, Node, NodeId, NodeRef, Note, NoteCode, Order, set_of};
use crate::naming::{Likeness, lacks_database, platform_of_tables, without_database};
use crate::query::catalog::FacetReader;
use crate::query::view::{NodeSet, Snapshot, View};
use crate::storage::schema::{LOOK_ALIKES, NameKey, Role};
use crate::storage::{Record, Relations, SCOPE, long_name_hash};

/// A name that more tables than this have says nothing.
pub(crate) const MAX_ALIKE: usize = 64;

/// What Databricks' tables go under, the best first.
const OF_DATABRICKS: [&str; 3] = ["unitycatalog://", "databricks://", "unity-catalog"];

pub(crate) struct Table {
    pub id: NodeId,
    /// As it is stored.
    pub name: Node,
    /// In its plainest form.
    plain: Node,
}

impl Table {
    pub fn new(snapshot: &Snapshot, id: NodeId, name: NodeRef<'_>) -> Result<Self> {
        let plain = Likeness::of(snapshot.naming()?.spelled(name).as_ref()).table().to_node();
        Ok(Self { id, name: name.to_node(), plain })
    }

    pub fn short(&self) -> Option<NodeRef<'_>> {
        short_name(self.plain.as_ref())
    }

    pub fn namespace(&self) -> &str {
        self.plain.namespace()
    }

    pub fn database(&self) -> Option<&str> {
        without_database(self.plain.as_ref()).and(self.plain.name().split('.').next())
    }

    /// Its place among [`OF_DATABRICKS`], and its host.
    pub fn in_databricks(&self) -> Option<(usize, &str)> {
        OF_DATABRICKS
            .iter()
            .enumerate()
            .find_map(|(at, start)| Some((at, self.namespace().strip_prefix(start)?)))
    }
}

/// The schema and the table of a name in its plainest form.
fn short_name(plain: NodeRef<'_>) -> Option<NodeRef<'_>> {
    without_database(plain).or(lacks_database(plain).then_some(plain))
}

pub(crate) struct Comparison<'a> {
    view: View<'a>,
    reader: FacetReader<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(view: View<'a>) -> Self {
        Self { view, reader: FacetReader::new(view.snapshot) }
    }

    /// `from` is the one whose namespace is the less like an address.
    pub fn may_be_one(&mut self, from: &Table, to: &Table) -> Result<bool> {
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
        Ok(!self.reader.pinned.hops(Direction::Upstream, table, self.view.last_instant())?.is_empty())
    }

    fn columns(&mut self, table: NodeId) -> Result<BTreeSet<String>> {
        let schema = self.reader.schema(table, self.view.last_instant())?;
        Ok(set_of(schema.iter().map(|field| field.name.to_lowercase())))
    }
}

/// The other names under which the rows of one of `nodes` may go on.
pub(super) fn doubts(view: View<'_>, nodes: &NodeSet) -> Result<Vec<Doubt>> {
    let snapshot = view.snapshot;
    let pinned = view.graph().pin();
    let mut comparison = Comparison::new(view);
    let mut splits = None;
    let mut doubts = Vec::new();
    for (own, name, is_guess) in candidates(view, nodes)? {
        let id = pinned.resolve(name)?;
        if nodes.contains(id) || !comparison.reader.is_known(id)? {
            continue;
        }
        let [own, other] = [(pinned.resolve(own)?, own), (id, name)]
            .map(|(id, name)| Table::new(snapshot, id, pinned.name(name)?));
        let (own, other) = (own?, other?);
        let splits = match &splits {
            Some(splits) => splits,
            None => splits.insert(split_names(snapshot)?),
        };
        let is_alike = own.namespace() != other.namespace()
            && own.short().zip(other.short()).is_some_and(|(a, b)| a.name.eq_ignore_ascii_case(b.name))
            && (comparison.may_be_one(&own, &other)? || comparison.may_be_one(&other, &own)?);
        if (is_guess || is_alike) && !(splits.contains(&own.name) && splits.contains(&other.name)) {
            let remedy = if is_guess { "`alias`" } else { "the naming rule that `doctor` proposes" };
            let text =
                format!("{} and {} may be one table. If so, join them with {remedy}.", own.name, other.name);
            doubts.push(Doubt::new(own.id, id, Reason::SameTable, Note::new(NoteCode::LookAlike, text)));
        }
    }
    Ok(doubts)
}

/// Each name of one of `nodes` with another that ends alike, and whether the store has guessed at the two.
fn candidates(view: View<'_>, nodes: &NodeSet) -> Result<Vec<(NodeId, NodeId, bool)>> {
    let mut pinned = view.graph().pin();
    let mut pairs = Vec::new();
    let mut hashes = Vec::new();
    for dataset in nodes.iter().filter(|id| id.kind() == Kind::Dataset) {
        pinned.renew();
        for own in (&pinned).names(dataset)? {
            pairs.extend((&pinned).others(own, Role::MayBe)?.into_iter().map(|other| (own, other, true)));
            let name = pinned.name(own)?;
            if !name.name.contains('.') {
                continue;
            }
            let likeness = Likeness::of(name);
            let Some(short) = short_name(likeness.table()) else { continue };
            hashes.push((long_name_hash(short), own));
            pinned.named(short.name, |other| {
                pairs.extend((other != own && other.kind() == Kind::Dataset).then_some((own, other, false)))
            })?;
        }
    }
    hashes.order();
    let mut index = LOOK_ALIKES.open(&view.graph().txn);
    for (hash, own) in hashes {
        let first = NameKey { hash: hash & !SCOPE, ..NameKey::MIN };
        for key in index.scan(first, |key| key.hash & !SCOPE == first.hash).take(MAX_ALIKE) {
            let key = key?;
            pairs.extend((key.hash != hash && view.graph().has(key.node)).then_some((own, key.node, false)));
        }
    }
    Ok(pairs)
}
