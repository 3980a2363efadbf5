//! The renames that SQL has made of a table. Its type goes along with it.

use super::FacetReader;
use crate::Result;
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Time};
use crate::sql::Binding;
use crate::storage::schema::{BlobId, Observation};

/// Through how many renames in a row a table is followed.
pub(crate) const MAX_RENAMES: usize = 32;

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
        Ok(if self.seen(name, time.previous())?.is_some_and(|it| it.exists) { time.previous() } else { time })
    }

    /// The last `datasetType` up to `time` of the table that has a name then, under that or an earlier one.
    pub(super) fn last_type(&mut self, mut name: NodeId, mut time: Time) -> Result<Option<(Time, Facet)>> {
        let series = Facet::name_hash(Self::TYPE);
        let mut found = self.last_sent(name, series, time)?;
        if name.kind() == Kind::Job || !self.knows_renames()? {
            return Ok(found);
        }
        let mut typed = found.as_ref().map(|it| it.0);
        for _ in 0..MAX_RENAMES {
            let mut arrivals = Vec::new();
            for (seen, _) in self.latest_of_each(name, Observation::RENAMED_FROM, time)? {
                arrivals.push((seen.time, self.pinned.name(seen.author())?.to_node(), seen.author()));
            }
            let Some((arrived, _, old)) = arrivals.into_iter().max().filter(|it| Some(it.0) > typed) else {
                break;
            };
            (name, time) = (old, self.last_had(old, arrived)?);
            let earlier = self.last_sent(name, series, time)?;
            typed = earlier.as_ref().map(|it| it.0);
            found = earlier.or(found);
        }
        Ok(found)
    }
}
