//! Stars over tables whose columns are not known.
//!
//! A model that selects `*` from a source with no catalog has columns that nobody lists. Those that its children
//! name must be among them, so a pass from the children back gives them their edges.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::Project;
use crate::facets::SqlColumns;
use crate::model::{Label, Node, Resource};
use crate::sql::Nodes;

/// A model that takes all the columns of some tables, which are not known.
pub(super) struct Star {
    pub model: usize,
    pub sources: Vec<Node>,
    pub left_out: Vec<String>,
}

impl Project {
    /// What a model lacks because all the `sources` of its stars leave it out.
    pub(super) fn left_out_by(&self, sources: &[Node], columns: &SqlColumns) -> Vec<String> {
        let of = |source: &Node| self.left_out.get(source.name()).map_or(&[][..], Vec::as_slice);
        let is_lacking = |name: &&String| {
            sources.iter().all(|it| of(it).contains(name))
                && columns.columns.iter().all(|it| it.name.to_lowercase() != **name)
        };
        sources.first().map_or(&[][..], of).iter().filter(is_lacking).cloned().collect()
    }

    /// `stars` has each model after its parents.
    pub(super) fn follow_stars(&self, stars: &[Star], resources: &mut [Resource]) {
        let mut named = HashMap::<_, BTreeSet<_>>::default();
        for used in resources.iter().flat_map(|it| &it.compiled).flat_map(|it| &it.uses) {
            named.entry(used.name().to_owned()).or_default().extend(used.column().map(String::from));
        }
        for Star { model: at, sources, left_out } in stars.iter().rev() {
            let Resource { dataset: Some(dataset), compiled: Some(compiled), .. } = &mut resources[*at]
            else {
                continue;
            };
            let mut names = named.remove(dataset.name()).unwrap_or_default();
            names.extend(self.tables[*at].iter().flat_map(|it| it.columns.iter().cloned()));
            let mut has: HashSet<_> = compiled
                .lineage
                .fields
                .iter()
                .map(|it| it.0.to_lowercase())
                .chain(left_out.iter().cloned())
                .collect();
            for name in names.into_iter().filter(|it| has.insert(it.to_lowercase())) {
                let inputs =
                    sources.iter().map(|it| (it.clone().with_column(self.column(it, &name)), Label::DIRECT));
                compiled.lineage.fields.push((self.column(dataset, &name), inputs.collect()));
                sources
                    .iter()
                    .for_each(|it| _ = named.entry(it.name().to_owned()).or_default().insert(name.clone()));
            }
        }
    }
}
