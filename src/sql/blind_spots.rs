//! What could not be seen of a script.

use std::collections::BTreeMap;

use super::{DoubtKind, Lineage, Unseen};
use crate::facets::{BlindSpots, Named};
use crate::model::{Facet, Node};

impl Lineage {
    /// `dataset` gives the node of a table that it writes.
    pub fn blind_spots(&self, namespace: &str, dataset: &dyn Fn(&str) -> Option<Node>) -> Option<Facet> {
        let doubt =
            self.unseen.as_ref().or_else(|| self.doubts.iter().find(|it| it.kind == DoubtKind::Tables));
        let mut spots = BlindSpots {
            namespace: namespace.into(),
            cause: doubt.map_or("it names tables by a pattern", |it| &it.text).into(),
            writes: self.unseen.is_some(),
            exports: self.exports,
            ..BlindSpots::default()
        };
        let mut unseen =
            BTreeMap::from_iter(self.outcome().into_iter().map(|(table, it)| (table, it.unseen)));
        for flow in &self.flows {
            match flow.target.as_ref().and_then(|it| unseen.get_mut(it)) {
                Some(known) => *known = flow.unseen.max(*known),
                None => spots.exports_anything |= self.exports && flow.unseen == Unseen::Anything,
            }
        }
        for (table, unseen) in unseen {
            let output = dataset(&table).map(|it| Named::of(&it));
            match unseen {
                Unseen::Nothing => {}
                Unseen::Files => spots.from_files.extend(output),
                Unseen::Anything => spots.from_anything.extend(output),
            }
        }
        spots.to_facet()
    }
}
