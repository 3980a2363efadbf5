//! Edges that follow from names: from shards to a wildcard, from files to a folder that is read, and from the tables
//! of a schema to their namesakes after a swap, a rename or a clone.
//!
//! ```text
//! readings_2025 ─► readings_*        out/a.csv ─► out ◄─ lake        next.stock ─► live.stock
//! ```
//!
//! A folder that holds what is read feeds it too, unless that folder is read itself: its files would then feed one
//! another. One source claims all of these, each from when its source was first heard of, or as `moves.rs` says.

use std::collections::{BTreeMap, BTreeSet};

use super::moves::Moves;
use crate::Result;
use crate::facets::{READ_AS_FOLDER, SchemaMoves, read_as_prefix};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Time, make_set};
use crate::naming::{PARTS, fits_pattern, has_no_tables, place_of};
use crate::storage::Record;
use crate::storage::schema::{
    Basis, BlobId, Claim, Entry, Link, OBSERVATIONS, Observation, Scope, adjacency,
};
use crate::write::Writer;

/// All that stands for other datasets, by location.
#[derive(Default)]
struct Wholes {
    folders: BTreeMap<String, Vec<NodeId>>,
    /// By what comes before the first `*`, each with its pattern.
    wildcards: BTreeMap<String, Vec<(NodeId, String)>>,
    moves: Moves,
}

impl Wholes {
    /// Those that hold a dataset at a `place`, and those that lie in it unless it is read itself.
    fn fed_by(&self, dataset: NodeId, place: &str) -> Vec<NodeId> {
        let mut fed = Vec::<NodeId>::new();
        for (at, character) in place.char_indices().chain([(place.len(), '*')]) {
            let wildcards = self.wildcards.get(&place[..at]).into_iter().flatten();
            fed.extend(wildcards.filter(|it| fits_pattern(&it.1, place)).map(|it| it.0));
            if character == '/' {
                fed.extend(self.folders.get(&place[..at]).into_iter().flatten());
            }
        }
        if !self.folders.contains_key(place) && !fed.contains(&dataset) {
            let inside = place.split_once('*').map_or_else(|| format!("{place}/"), |it| it.0.into());
            let folders = self.folders.range(inside.clone()..).take_while(|it| it.0.starts_with(&inside));
            fed.extend(folders.filter(|it| fits_pattern(place, it.0)).flat_map(|it| it.1));
            let wildcards = self.wildcards.range(inside.clone()..).take_while(|it| it.0.starts_with(&inside));
            fed.extend(wildcards.flat_map(|it| it.1).filter(|it| fits_pattern(place, &it.1)).map(|it| it.0));
        }
        fed
    }
}

impl Writer {
    /// Takes in new observations, and the datasets that are not among the `known`. Says whether any claim changed.
    pub(in crate::write) fn link_parts(&mut self, observed: &[Observation], known: u32) -> Result<bool> {
        let has_new_whole = self.register_wholes(observed)?;
        let Some(claimant) = self.names.id(PARTS)? else { return Ok(false) };
        let is_all = std::mem::take(&mut self.queued.has_other_names) || has_new_whole;
        let count = self.names.counts().of(Kind::Dataset);
        let mut due =
            Vec::from_iter((if is_all { 0 } else { known }..count).map(|at| NodeId::new(Kind::Dataset, at)));
        for &Observation { node, time, .. } in
            observed.iter().filter(|it| !is_all && it.node.kind() == Kind::Dataset)
        {
            let claim = self.claims.table.first(Claim { claimant, source: node, ..Claim::MIN }, |it| {
                (it.claimant, it.source) == (claimant, node)
            })?;
            let is_earlier = claim.is_some_and(|it| it.start > time || it.start == Time::MIN);
            due.extend((is_earlier || self.identities.is_doubted(node)?).then_some(node));
        }
        // A table that a query has replaced is no longer fed by its namesakes.
        let replaced = std::mem::take(&mut self.queued.replaced);
        if due.is_empty() && replaced.is_empty() {
            return Ok(false);
        }
        let wholes = self.wholes(claimant)?;
        for table in replaced {
            for source in wholes.moves.sources(self.names.name(table)?.as_ref()) {
                due.extend(self.names.id(source.as_ref())?);
            }
        }
        make_set(&mut due);
        let mut has_changed = false;
        // When each table first came by a move.
        let mut moved = BTreeMap::<NodeId, Time>::new();
        while let Some(dataset) = due.pop() {
            let first = Claim { claimant, source: dataset, ..Claim::MIN };
            let old = self.claims.table.scan(first, |it| (it.claimant, it.source) == (claimant, dataset));
            let old = old.collect::<Result<Vec<_>>>()?;
            let stored = if is_all || old.is_empty() { None } else { self.first_fed_by(claimant, dataset)? };
            let came = moved.get(&dataset).copied().into_iter().chain(stored).min();
            let mut new = BTreeSet::new();
            for (target, interval, is_move) in self.fed_by_name(dataset, &wholes, came, &old)? {
                new.insert(Claim::new(
                    claimant,
                    Link::direct(Scope::Declared, dataset, target),
                    Basis::Stated,
                    interval,
                ));
                if is_move && moved.get(&target).is_none_or(|&known| interval.start < known) {
                    moved.insert(target, interval.start);
                    due.push(target);
                }
            }
            for &claim in old.iter().filter(|it| !new.contains(it)) {
                self.claims.remove(claim)?;
                if !self.is_mentioned(claim.target)? {
                    self.identities.doubt(claim.target)?;
                }
            }
            has_changed |= !new.iter().eq(&old);
            new.into_iter().try_for_each(|claim| self.claims.add(claim))?;
        }
        Ok(has_changed)
    }

    /// When a claimant's first edge to a dataset begins, by its stored list.
    fn first_fed_by(&self, claimant: NodeId, node: NodeId) -> Result<Option<Time>> {
        let mut entries = adjacency(Direction::Upstream).0.open(self.txn());
        let entries =
            entries.scan(Entry { node, ..Entry::MIN }, |it| it.node == node).collect::<Result<Vec<_>>>()?;
        Ok(entries.iter().filter(|it| it.claimant == claimant).map(|it| it.start).min())
    }

    /// Lists the nodes whose facets say that they stand for others. Says whether that changes anything.
    fn register_wholes(&mut self, observed: &[Observation]) -> Result<bool> {
        let [folder, moves] = [READ_AS_FOLDER, SchemaMoves::NAME].map(Facet::name_hash);
        let mut table = OBSERVATIONS.open(self.txn());
        let mut has_new = false;
        for observation in observed.iter().filter(|it| it.name == folder || it.name == moves) {
            let name = Observation::series(Observation::WHOLES, observation.node);
            let row = Observation {
                node: self.names.intern(PARTS)?,
                name,
                facet: BlobId::NONE,
                ..Observation::MIN
            };
            let first = table.series(observation.node, observation.name).next().transpose()?;
            has_new |= table.insert(row)?
                || observation.name == moves
                || first.is_some_and(|it| it == *observation || it.facet != observation.facet);
        }
        table.flush().map(|()| has_new)
    }

    fn wholes(&mut self, register: NodeId) -> Result<Wholes> {
        let mut table = OBSERVATIONS.open(self.txn());
        let listed = table.scan(Observation { node: register, ..Observation::MIN }, |it| it.node == register);
        let mut wholes = Wholes::default();
        for node in listed.collect::<Result<Vec<_>>>()?.iter().map(Observation::author) {
            for row in table.series(node, Facet::name_hash(SchemaMoves::NAME)).collect::<Result<Vec<_>>>()? {
                let Some(all) = SchemaMoves::of(&self.blobs.facet(row.facet)?) else { continue };
                wholes.moves.add(row.time, &all);
            }
            let reads = table.series(node, Facet::name_hash(READ_AS_FOLDER)).map(|it| Ok(it?.facet));
            let reads = reads.collect::<Result<BTreeSet<_>>>()?;
            let mut place = place_of(self.names.name(node)?.as_ref());
            for &facet in &reads {
                place.extend((self.blobs.facet(facet)? == read_as_prefix()).then_some('*'));
            }
            match place.split_once('*') {
                _ if reads.is_empty() => {}
                Some((start, _)) => wholes.wildcards.entry(start.into()).or_default().push((node, place)),
                None => wholes.folders.entry(place).or_default().push(node),
            }
        }
        Ok(wholes)
    }

    /// What a dataset feeds, each with when and with whether that is by a move. One that `came` by a move need not be
    /// mentioned. `old` has its claims so far.
    fn fed_by_name(
        &mut self,
        dataset: NodeId,
        wholes: &Wholes,
        came: Option<Time>,
        old: &[Claim],
    ) -> Result<Vec<(NodeId, Interval, bool)>> {
        let name = self.names.name(dataset)?;
        let own = place_of(name.as_ref());
        // A wildcard of tables has no rows of its own.
        let is_view = own.ends_with('*') && !has_no_tables(name.namespace()) && !name.name().contains('/');
        let targets = if is_view { Vec::new() } else { wholes.fed_by(dataset, &own) };
        let moves = wholes.moves.targets(name.as_ref());
        if targets.is_empty() && moves.is_empty() || came.is_none() && !self.is_mentioned(dataset)? {
            return Ok(Vec::new());
        }
        let since = self.first_mention(dataset)?;
        let mut fed =
            Vec::from_iter(targets.into_iter().map(|target| (target, Interval::since(since), false)));
        for (namesake, mut times) in moves {
            times.retain(|&time| since <= time || came.is_some_and(|came| came <= time));
            if !times.is_empty() {
                let target = self.names.intern(namesake.as_ref())?;
                let times = self.times_of_move(target, times, &wholes.moves, old)?;
                fed.extend(times.intervals().iter().map(|&interval| (target, interval, true)));
            }
        }
        fed.retain(|it| it.0 != dataset);
        Ok(fed)
    }

    /// The least time if no fact with a time names it.
    fn first_mention(&mut self, node: NodeId) -> Result<Time> {
        let mut table = OBSERVATIONS.open(self.txn());
        let mut from = Observation { node, ..Observation::MIN };
        let mut first = None::<Time>;
        while let Some(row) = table.first(from, |it| it.node == node)?.filter(|it| it.name < u64::MAX) {
            if Observation::is_mention(row.name) {
                first = Some(first.map_or(row.time, |it| it.min(row.time)));
            }
            from.name = row.name + 1;
        }
        Ok(first.unwrap_or(Time::MIN))
    }
}
