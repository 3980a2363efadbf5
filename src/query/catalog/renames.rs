//! The renames that SQL has made of a table. Its type goes along with it.

use std::collections::hash_map::Entry;

use super::FacetReader;
use crate::Result;
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Time};
use crate::sql::{Binding, Fate};
use crate::storage::schema::{BlobId, Observation};

#[derive(Clone, Copy)]
pub(crate) struct Renaming {
    pub time: Time,
    /// The name at its other end.
    pub other: NodeId,
    pub binding: Binding,
}

impl FacetReader<'_> {
    /// The stored facets that renames are observed with.
    fn bindings(&mut self) -> Result<&[(BlobId, Binding)]> {
        if self.bindings.is_none() {
            let mut stored = Vec::new();
            for binding in [Binding::ByName, Binding::ByTable] {
                stored.extend(
                    self.blobs.ids_with(binding.to_facet().digest())?.into_iter().map(|id| (id, binding)),
                );
            }
            self.bindings = Some(stored);
        }
        Ok(self.bindings.get_or_insert_default())
    }

    pub fn knows_renames(&mut self) -> Result<bool> {
        Ok(!self.bindings()?.is_empty())
    }

    /// Those in `window` that gave a table this name, which lead upstream, or that took it away. They are in order.
    pub fn renames(&mut self, name: NodeId, direction: Direction, window: Interval) -> Result<Vec<Renaming>> {
        let mut renames = Vec::new();
        if !self.knows_renames()? {
            return Ok(renames);
        }
        let series = match direction {
            Direction::Upstream => Observation::RENAMED_FROM,
            Direction::Downstream => Observation::RENAMED_TO,
        };
        for seen in self.observed(name, series, window)? {
            let binding =
                self.bindings()?.iter().find(|it| it.0 == seen.facet).map(|it| it.1).unwrap_or_default();
            renames.push(Renaming { time: seen.time, other: self.pinned.resolve(seen.author())?, binding });
        }
        renames.retain(|it| it.other != name);
        renames.sort_by_key(|it| it.time);
        Ok(renames)
    }

    /// The last instant at which a table had the name that it lost at `time`. It may have been made only then.
    pub fn last_had(&mut self, name: NodeId, time: Time) -> Result<Time> {
        let before = time.previous();
        let mut last = |series| -> Result<_> {
            Ok(self.observations.latest(name, series, before)?.pop().map(|it| it.time))
        };
        // Its mentions may be in thousands of series, and mostly these two settle it.
        let was_there = match (last(Facet::name_hash("lifecycleStateChange"))?, last(Observation::DROPPED)?) {
            (changed, dropped) if changed > dropped => true,
            (Some(changed), Some(dropped)) if changed == dropped && self.outlasts_drop(name, dropped)? => {
                true
            }
            _ => self.seen(name, before)?.is_some_and(|it| it.exists),
        };
        Ok(if was_there { before } else { time })
    }

    /// The last `datasetType` up to `time` of the table that has a name then, under that or an earlier one.
    pub(super) fn last_type(&mut self, mut name: NodeId, mut time: Time) -> Result<Option<Facet>> {
        // Each arrival on the way back, with the type that its name had before, and the time that is asked about.
        let mut way = Vec::new();
        let mut found = loop {
            let (sent, own) = self.last_sent(name, Facet::name_hash(Self::TYPE), time)?.unzip();
            let own = self.unless_outdated(own, name, Interval::closed(sent.unwrap_or(time), time))?;
            let Some((arrived, old)) = self.last_arrival(name, time)?.filter(|it| Some(it.0) > sent) else {
                break own;
            };
            way.push(((name, arrived), own, time));
            match self.brought_types.entry((name, arrived)) {
                Entry::Occupied(known) => break known.get().clone(),
                // Renames of one instant may lead round in a ring.
                Entry::Vacant(unknown) => unknown.insert(None),
            };
            (name, time) = (old, self.last_had(old, arrived)?);
        };
        for ((name, arrived), own, time) in way.into_iter().rev() {
            self.brought_types.insert((name, arrived), found.clone());
            found = self.unless_outdated(found, name, Interval::closed(arrived, time))?.or(own);
        }
        Ok(found)
    }

    /// When a rename last gave a table this name, and its name before.
    fn last_arrival(&mut self, name: NodeId, time: Time) -> Result<Option<(Time, NodeId)>> {
        let mut arrivals = Vec::new();
        if name.kind() != Kind::Job && self.knows_renames()? {
            for (seen, _) in self.latest_of_each(name, Observation::RENAMED_FROM, time)? {
                arrivals.push((seen.time, self.pinned.name(seen.author())?.to_node(), seen.author()));
            }
        }
        Ok(arrivals.into_iter().max().map(|(time, _, old)| (time, old)))
    }

    /// What SQL called a view at the start of `window` is none if the name has been dropped since, and is back.
    fn unless_outdated(
        &mut self,
        typed: Option<Facet>,
        name: NodeId,
        window: Interval,
    ) -> Result<Option<Facet>> {
        let is_view = |it: &Facet| Fate::View.to_facet().is_some_and(|view| view.digest() == it.digest());
        if !typed.as_ref().is_some_and(is_view) {
            return Ok(typed);
        }
        let drops = self.observed(name, Observation::DROPPED..Observation::DROPPED + 1, window)?;
        let is_back = drops.iter().any(|it| it.time > window.start)
            && self.seen(name, window.end.previous())?.is_some_and(|it| it.exists);
        Ok(typed.filter(|_| !is_back))
    }
}
