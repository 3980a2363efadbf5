//! The edges that a table takes along when it is renamed.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::Renames;
use crate::Result;
use crate::model::{Kind, NodeId, NodeRef, make_set};
use crate::storage::schema::{BlobId, Claim, EdgeSet, Link, Rename, Scope};
use crate::storage::{Record, Relations};

/// That of a link from an earlier name of the table, which stands for the edges that it had under that name. To copy those
/// at each rename would cost a square.
const EARLIER: Scope = Scope::Declared;

impl Renames<'_> {
    /// The edges into the old table and its columns just before it was renamed. Those of the table lead from datasets, or from
    /// an [earlier name](EARLIER).
    pub(super) fn inherited(&mut self, rename: &Rename) -> Result<BlobId> {
        let time = rename.time.previous().max(self.writer.head.forgotten);
        let mut links = Vec::new();
        for claimant in self.jobs(rename)? {
            let mut own_names = vec![rename.from, rename.to];
            let claims = self.claims_of(claimant)?;
            let held = Vec::from_iter(claims.iter().filter(|it| it.interval().contains(time)));
            let feeding = |node| held.iter().filter(move |it| it.target == node).map(|it| it.source);
            let through = |job| feeding(job).map(move |source| (source, job));
            let jobs = feeding(rename.from).filter(|it| it.kind() == Kind::Job);
            let all = feeding(rename.from).map(|source| (source, claimant)).chain(jobs.flat_map(through));
            for (source, job) in all.filter(|it| it.0.kind() == Kind::Dataset) {
                if self.arrivals(source, rename)?.iter().any(|it| [claimant, job].contains(&it.job)) {
                    own_names.push(source);
                    links.push(Link::direct(EARLIER, source, rename.from));
                } else if ![rename.from, rename.to].contains(&source) {
                    links.push(Link::direct(Scope::Outputs, source, rename.from));
                }
            }
            for &&Claim { source, target, label, .. } in
                held.iter().filter(|it| it.source.kind() == Kind::Column)
            {
                if self.table_at(target)? == rename.from && !own_names.contains(&self.table_at(source)?) {
                    links.push(Link { scope: Scope::Columns(rename.from), source, target, label });
                }
            }
        }
        self.writer.blobs.intern(&EdgeSet::new(links, Vec::new(), Vec::new()))
    }

    /// The last renames of `name` before `rename`, if they gave that its table and their edges had not yet moved.
    fn arrivals(&mut self, name: NodeId, rename: &Rename) -> Result<Vec<Rename>> {
        let limit = Rename { from: name, time: rename.time, ..Rename::MIN };
        let Some(Rename { time, .. }) = self.rows.last(limit, |it| it.from == name)? else {
            return Ok(Vec::new());
        };
        let first = Rename { time, to: rename.from, ..limit };
        let last = self.rows.scan(first, |it| (it.from, it.time, it.to) == (name, time, rename.from));
        let mut arrivals = Vec::new();
        for earlier in last.collect::<Result<Vec<_>>>()? {
            let has_moved = earlier.reused < rename.time && self.moves(&earlier)?;
            arrivals.extend((earlier.inherited != BlobId::NONE && !has_moved).then_some(earlier));
        }
        Ok(arrivals)
    }

    /// Its inherited edges, with those under each earlier name in place of that.
    pub(super) fn all_inherited(&mut self, rename: &Rename) -> Result<Vec<Link>> {
        let (mut links, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![*rename]);
        while let Some(next) = pending.pop().filter(|it| it.inherited != BlobId::NONE) {
            for link in &self.writer.blobs.get::<EdgeSet>(next.inherited)?.links {
                match link.scope {
                    EARLIER => pending
                        .extend(self.arrivals(link.source, &next)?.into_iter().filter(|it| seen.insert(*it))),
                    _ => links.push(*link),
                }
            }
        }
        make_set(&mut links);
        Ok(links)
    }

    /// Those edges as the new name gets them. Its columns are named only now, as most renames move nothing.
    pub(super) fn moved_edges(&mut self, rename: &Rename) -> Result<Vec<Link>> {
        let mut targets = BTreeMap::new();
        let mut links = Vec::new();
        for link in self.all_inherited(rename)? {
            if [rename.from, rename.to].contains(&self.table_at(link.source)?) {
                continue;
            } else if link.scope == Scope::Outputs {
                links.push(Link { target: rename.to, ..link });
                continue;
            }
            let target = match targets.entry(link.target) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => *unknown.insert(self.namesake(link.target, rename.to)?),
            };
            links.push(Link { scope: Scope::Columns(rename.to), target, ..link });
        }
        Ok(links)
    }

    /// The column or the fan of `table` that has the names of another.
    pub(super) fn namesake(&mut self, end: NodeId, table: NodeId) -> Result<NodeId> {
        let table = self.writer.names.name(table)?;
        let mut columns = Vec::new();
        for old in self.columns_at(end)? {
            let old = self.writer.names.name(old)?;
            let new = NodeRef { kind: Kind::Column, column: old.as_ref().column, ..table.as_ref() };
            columns.push(self.writer.names.intern(new)?);
        }
        make_set(&mut columns);
        if let [only] = columns[..] { Ok(only) } else { self.writer.names.fan(&columns) }
    }

    /// That of a column or a fan. Any other end of an edge is its own.
    pub(super) fn table_at(&mut self, end: NodeId) -> Result<NodeId> {
        let column = self.columns_at(end)?.first().copied();
        self.writer.names.table_of(column.unwrap_or(end))
    }

    /// Those that the end of an edge stands for.
    fn columns_at(&mut self, end: NodeId) -> Result<Vec<NodeId>> {
        let new = self.writer.names.fans.iter().filter(|it| it.0 == end).map(|it| it.1);
        let new = if end.kind() == Kind::Source { new.collect() } else { Vec::new() };
        let known = self.writer.identities.ends(end)?.into_iter();
        Ok(known.chain(new).filter(|it| it.kind() == Kind::Column).collect())
    }
}
