//! Changes whose outcome depends on what the store has.

use crate::formats::catalogs::describe::described;
use crate::model::{Declaration, Event, Facet, Node, Time};
use crate::query::FacetReader;
use crate::storage::schema::RunParts;
use crate::{Result, Snapshot};

/// Facets that count only if the node has none of their name at that time.
pub(in crate::formats) struct Fallbacks(pub(super) Node, pub(super) Time, pub(super) Vec<Facet>);

impl Fallbacks {
    /// The event that makes this change to `snapshot`.
    pub fn applied(self, snapshot: &Snapshot) -> Result<Event> {
        let Self(node, time, mut facets) = self;
        if let Some(id) = snapshot.id(&node)? {
            let names = Vec::from_iter(facets.iter().map(Facet::name));
            let held = FacetReader::new(snapshot).named(id, &names, time)?;
            facets.retain(|facet| held.iter().all(|it| it.name() != facet.name()));
        }
        Ok(described(&node, facets, time))
    }
}

/// What some records come to.
#[derive(Default)]
pub(in crate::formats) struct Told {
    pub events: Vec<Event>,
    pub declarations: Vec<Declaration>,
    pub fallbacks: Vec<Fallbacks>,
    /// The entities that are not removed, each from some time on.
    pub restored: Vec<(Node, Time)>,
    pub runs: Vec<(String, RunParts)>,
}
