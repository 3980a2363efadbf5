//! Changes whose outcome depends on what the store has.

use super::labels::Patch;
use crate::formats::catalogs::describe::described;
use crate::model::{Declaration, Event, Facet, Node, Time};
use crate::query::FacetReader;
use crate::storage::schema::RunParts;
use crate::{Result, Snapshot};

pub(in crate::formats) enum Pending {
    /// A change to a list of tags or owners.
    Labels(Patch),
    /// Facets that count only if the node has none of their name at that time.
    Fallbacks(Node, Time, Vec<Facet>),
}

impl Pending {
    /// The event that makes this change to `snapshot`.
    pub fn applied(self, snapshot: &Snapshot) -> Result<Event> {
        match self {
            Self::Labels(patch) => patch.applied(snapshot),
            Self::Fallbacks(node, time, mut facets) => {
                if let Some(id) = snapshot.id(&node)? {
                    let names = Vec::from_iter(facets.iter().map(Facet::name));
                    let held = FacetReader::new(snapshot).named(id, &names, time)?;
                    facets.retain(|facet| held.iter().all(|it| it.name() != facet.name()));
                }
                Ok(described(&node, facets, time))
            }
        }
    }
}

/// What some records come to.
#[derive(Default)]
pub(in crate::formats) struct Told {
    pub events: Vec<Event>,
    pub declarations: Vec<Declaration>,
    pub patches: Vec<Pending>,
    pub runs: Vec<(String, RunParts)>,
}
