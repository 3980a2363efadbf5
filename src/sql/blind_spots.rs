//! What could not be seen of a script.

use std::collections::BTreeMap;

use super::{DoubtKind, Lineage, Outcome, Unseen};
use crate::facets::{BlindSpots, Named};
use crate::model::{Node, set_of};

impl Lineage {
    /// `dataset` gives the node of a table that it writes.
    pub fn blind_spots(
        &self,
        outcome: &Outcome,
        namespace: &str,
        dataset: &dyn Fn(&str) -> Option<Node>,
    ) -> BlindSpots {
        let doubt =
            self.unseen.as_ref().or_else(|| self.doubts.iter().find(|it| it.kind == DoubtKind::Tables));
        let mut spots = BlindSpots {
            namespace: namespace.into(),
            cause: doubt.map_or("it names tables by a pattern", |it| &it.text).into(),
            writes: self.unseen.is_some(),
            exports: self.exports,
            ..BlindSpots::default()
        };
        let mut unseen = BTreeMap::from_iter(outcome.iter().map(|(table, it)| (table, it.unseen)));
        for flow in &self.flows {
            match flow.target.as_ref().and_then(|it| unseen.get_mut(it)) {
                Some(known) => *known = flow.unseen.max(*known),
                None => spots.exports_anything |= self.exports && flow.unseen == Unseen::Anything,
            }
        }
        for (table, unseen) in unseen {
            let output = dataset(table).map(|it| Named::of(&it));
            match unseen {
                Unseen::Nothing => {}
                Unseen::Files => spots.from_files.extend(output),
                Unseen::Anything => spots.from_anything.extend(output),
            }
        }
        spots
    }

    /// Those of SQL whose event names no dataset, and so no namespace. Only the names of its tables are known.
    pub fn unplaced(&self, outcome: &Outcome) -> BlindSpots {
        let by_name = |table: &str| Some(Node::dataset("", table));
        let spots = self.blind_spots(outcome, "", &by_name);
        let is_blind = self.unseen.is_some() || self.flows.iter().any(|it| it.unseen == Unseen::Anything);
        let words = set_of(self.reads().into_iter().filter_map(|it| BlindSpots::words_of(it).next_back()));
        BlindSpots {
            cause: "its event names no dataset".into(),
            words: (!is_blind).then(|| words.into_iter().collect()),
            from_anything: outcome.keys().filter_map(|it| by_name(it)).map(|it| Named::of(&it)).collect(),
            ..spots
        }
    }
}
