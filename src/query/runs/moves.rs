//! What the swaps, renames, clones and drops of whole schemas do to each of their tables.
//!
//! Such a statement names no table. It leaves each one in a schema with just the rows that its namesake had.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{EvidenceCode, Why};
use super::forces::Completion;
use super::provenance::Provenance;
use super::spread::{Carrier, Spread};
use super::status_timeline::Status;
use super::weigh::Case;
use crate::Result;
use crate::facets::{Profile, SchemaMoves};
use crate::model::{Facet, Interval, Kind, NodeId, NodeRef, Partition, Time};
use crate::naming::{PARTS, place_of};
use crate::statements::Effect;
use crate::storage::Relations;
use crate::storage::schema::Observation;

/// By the place of the schema that they fill or empty.
#[derive(Default)]
pub(super) struct Moves(BTreeMap<String, Vec<Arrival>>);

#[derive(Clone)]
struct Arrival {
    time: Time,
    job: NodeId,
    /// The place of the schema that the rows come from.
    from: Option<String>,
    has_run: bool,
}

impl Moves {
    pub fn of(provenance: &mut Provenance<'_>) -> Result<Self> {
        let mut found = Self::default();
        let facets = &mut provenance.reader.facets;
        let Some(register) = facets.pinned.id(PARTS)? else { return Ok(found) };
        let name = Facet::name_hash(SchemaMoves::NAME);
        let wholes = facets.observed(register, Observation::WHOLES, Interval::ALWAYS)?;
        for job in wholes.iter().map(Observation::author).filter(|it| it.kind() == Kind::Job) {
            for Observation { time, facet, .. } in facets.observed(job, name..name + 1, Interval::ALWAYS)? {
                let Some(all) = SchemaMoves::of(&facets.facet(facet)?) else { continue };
                for it in &all.moves {
                    let from = it.from.as_ref().map(|it| all.place(it));
                    found.0.entry(all.place(&it.to)).or_default().push(Arrival {
                        time,
                        job,
                        from,
                        has_run: all.has_run,
                    });
                }
            }
        }
        Ok(found)
    }
}

impl Spread<'_, '_> {
    /// Adds the moves into a dataset's schema. Gives the sources whose edges to it they account for.
    pub fn weigh_moves(&mut self, case: &mut Case) -> Result<BTreeSet<NodeId>> {
        let arrivals = self.arrivals(case.dataset)?;
        if arrivals.is_empty() {
            return Ok(BTreeSet::new());
        }
        let (mut weighed, mut unsure) = (BTreeSet::new(), BTreeSet::new());
        let mut sources = BTreeMap::new();
        for &source in self.feeds.get(&case.dataset).into_iter().flat_map(BTreeMap::keys) {
            let mut pinned = &self.provenance.reader.facets.pinned;
            for name in pinned.names(source)? {
                sources.insert(place_of(pinned.name(name)?), source);
            }
        }
        for Arrival { time, job, from, has_run } in arrivals {
            let source = from.as_ref().and_then(|it| sources.get(it)).copied();
            // What follows its sources goes on doing so under the other name.
            if !has_run || source.map(|it| self.is_live(it, time)).transpose()? == Some(true) {
                unsure.extend(source);
                continue;
            }
            weighed.extend(source);
            let before =
                source.into_iter().flat_map(|it| self.cells(it)).map(|it| it.any.at(time.previous()));
            let read = before.max().unwrap_or(Status::Clean);
            let (code, effect) = match from {
                Some(_) => (EvidenceCode::Read, Some(Effect::WITH_ITS_SCHEMA)),
                None => (EvidenceCode::Dropped, None),
            };
            let why = Why { job: Some(job), source, ..Why::new(code) };
            case.forces.writes.push(Completion {
                time,
                parts: vec![(Partition::default(), true, effect)],
                read,
                own: Vec::new(),
                why,
            });
            if read > Status::Clean && self.window.contains(time) {
                case.carriers.push(Carrier::without_run(source, Some(job), time));
            }
        }
        Ok(&weighed - &unsure)
    }

    /// Those into a dataset, each from the place of its namesake.
    fn arrivals(&self, dataset: NodeId) -> Result<Vec<Arrival>> {
        if self.moves.0.is_empty() {
            return Ok(Vec::new());
        }
        let mut arrivals = Vec::new();
        let mut pinned = &self.provenance.reader.facets.pinned;
        for name in pinned.names(dataset)? {
            let name = pinned.name(name)?;
            let own = place_of(name);
            for (at, _) in name.name.match_indices('.') {
                let schema = place_of(NodeRef { name: &name.name[..at], ..name });
                let Some((all, rest)) = self.moves.0.get(&schema).zip(own.strip_prefix(&schema)) else {
                    continue;
                };
                let of_table = |it: &Arrival| Arrival {
                    from: it.from.as_ref().map(|from| format!("{from}{rest}")),
                    ..it.clone()
                };
                arrivals.extend(all.iter().map(of_table));
            }
        }
        Ok(arrivals)
    }

    fn is_live(&mut self, dataset: NodeId, time: Time) -> Result<bool> {
        let types = self.provenance.reader.facets.named(dataset, &Profile::TYPE, time)?;
        Ok(Profile::new(&types).refreshes_itself(self.provenance.name(dataset)?.namespace())
            || self.provenance.reader.facets.is_view(dataset, time)?)
    }
}
