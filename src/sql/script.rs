//! A run's SQL, held against the datasets that the run names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::dialect::namespace_of_tables;
use super::{
    Binding, DoubtKind, Effect, Fate, Fill, Lineage, Outcome, Settings, Surroundings, Table, Tables, Turn,
    Unseen, Written,
};
use crate::facets::{SqlContext, SqlText};
use crate::model::{Facet, NodeId, NodeRef, map_of, set_of};
use crate::naming::location_of;

/// What SQL says of the outputs of one run.
#[derive(Default)]
pub(crate) struct Script {
    outputs: BTreeMap<NodeId, Scripted>,
    /// Whether it reads some table as it was at an earlier time.
    pub reads_the_past: bool,
    /// Whether it may detach, drop or rename a partition or a parent.
    pub moves_partitions: bool,
    /// The materialized views that it refreshes.
    pub refreshed: BTreeSet<NodeId>,
}

/// What it does to one of them.
#[derive(Clone, Default)]
pub(crate) struct Scripted {
    pub fill: Fill,
    /// False if it may have done something else.
    pub is_sure: bool,
    /// Whether it reads what cannot be seen, which may be the table itself.
    pub is_blind: bool,
    /// What the name stands for afterwards, if it decides that.
    pub fate: Option<Fate>,
    /// Whether it is left with rows from other tables.
    takes_rows: bool,
    /// See [`Written`] for these.
    pub binding: Option<Binding>,
    pub is_conditional: bool,
    pub discards_rows: bool,
    pub was_filled: bool,
    pub has_moved: bool,
    pub steps: Vec<NodeId>,
    /// The inputs that it is known not to have taken from.
    pub unread: BTreeSet<NodeId>,
}

impl Scripted {
    /// Whether it makes the table follow its sources from now on.
    pub fn is_live(&self) -> bool {
        self.fate.is_some_and(|it| !matches!(it, Fate::Table | Fate::Detached | Fate::Gone))
    }

    /// Whether it puts other tables' rows into it, and does not define it.
    pub fn is_only_filled(&self) -> bool {
        self.fate.is_none()
            && self.takes_rows
            && self.was_filled
            && matches!(self.fill, Fill::Adds | Fill::Changes | Fill::Whole)
    }

    /// Whether it starts a feed into the table, such as a pipe or a partition.
    pub fn is_fed(&self) -> bool {
        matches!(self.fate, Some(Fate::Fed | Fate::Parent))
    }
}

impl Surroundings {
    /// By the names that `lineage` has for its datasets, or else by those that the run has.
    fn spelled<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        lineage: &'a Lineage,
        id_of: &dyn Fn(&str) -> Option<NodeId>,
    ) -> Surroundings<Arc<str>> {
        if *self == Self::default() {
            return Surroundings::default();
        }
        let spellings = names.chain(lineage.reads()).chain(lineage.writes());
        let names = map_of(spellings.filter_map(|it| Some((id_of(it)?, Arc::<str>::from(it)))));
        let named = |ids: &BTreeSet<NodeId>| ids.iter().filter_map(|it| names.get(it)).cloned().collect();
        let views =
            self.views.iter().filter_map(|(view, tables)| Some((names.get(view)?.clone(), named(tables))));
        Surroundings { views: views.collect(), kept: named(&self.kept) }
    }
}

impl Script {
    /// From a job's facets. Each of the `inputs` and `outputs` is a dataset under one of its names. They have all
    /// those that are named `around` it.
    pub fn read(
        facets: &[Facet],
        inputs: &[(NodeId, NodeRef<'_>)],
        outputs: &[(NodeId, NodeRef<'_>)],
        around: &Surroundings,
    ) -> Self {
        let first = namespace_of_tables(outputs.iter().chain(inputs).map(|it| it.1.namespace));
        let Some((text, first)) = SqlText::among(facets).zip(first) else {
            return Self::default();
        };
        let ids = BTreeMap::from_iter(inputs.iter().chain(outputs).map(|(id, node)| (node.name, *id)));
        let files =
            BTreeMap::from_iter(inputs.iter().chain(outputs).map(|(id, node)| (location_of(*node), *id)));
        let tables =
            Tables::from_iter(ids.keys().map(|&name| Table { name: name.into(), ..Table::default() }));
        let namespace = text.namespace.as_deref().unwrap_or(first);
        let settings =
            Settings { routines: SqlContext::among(facets).routines, ..Settings::of(&text, namespace) };
        let lineage = super::read(&text.query, &settings, &|name| tables.nearest(name).cloned());
        let outputs = Vec::from_iter(outputs.iter().map(|it| it.0));
        let id_of = |table: &str| ids.get(table).or(files.get(table)).copied();
        let outcome = lineage.outcome_with(&around.spelled(ids.keys().copied(), &lineage, &id_of));
        let also_read = Vec::from_iter(around.views.values().flatten().copied());
        Self::new(&lineage, &outcome, &id_of, &outputs, &also_read)
    }

    /// `id_of` gives the dataset of the run that a table is.
    pub(super) fn new(
        lineage: &Lineage,
        outcome: &Outcome,
        id_of: &dyn Fn(&str) -> Option<NodeId>,
        outputs: &[NodeId],
        also_read: &[NodeId],
    ) -> Self {
        let read = set_of(lineage.reads().into_iter().filter_map(id_of).chain(also_read.iter().copied()));
        let scripted = |written: &Written| {
            let sources = set_of(written.sources.iter().filter_map(|it| id_of(it)));
            // A name that the run does not have may be a view of any that it has.
            let is_plain = sources.len() == written.sources.len()
                && written.is_sure
                && written.unseen == Unseen::Nothing;
            let unread = if is_plain { &read - &sources } else { BTreeSet::new() };
            Scripted {
                fill: written.fill,
                is_sure: written.is_sure,
                is_blind: written.unseen == Unseen::Anything,
                fate: written.fate,
                takes_rows: !written.sources.is_empty(),
                binding: written.binding,
                is_conditional: written.is_conditional,
                discards_rows: written.discards_rows,
                was_filled: written.was_filled,
                has_moved: written.has_moved,
                steps: written.steps.iter().filter_map(|it| id_of(it)).collect(),
                unread,
            }
        };
        let mut known = BTreeMap::new();
        let mut others = Vec::new();
        for (table, written) in outcome {
            match id_of(table) {
                // Two names that seem to be one table are not known to be.
                Some(id) => {
                    _ = known
                        .entry(id)
                        .and_modify(|it: &mut Scripted| it.is_sure = false)
                        .or_insert(scripted(written))
                }
                None => others.push(written.fill),
            }
        }
        // An output that it does not name may be one of the others, or in a statement that could not be read.
        let is_unread = lineage.flows.iter().all(|it| it.target.is_none())
            && lineage.doubts.iter().any(|it| it.kind == DoubtKind::Tables);
        if is_unread
            || lineage.unseen.is_some()
            || others.iter().any(|&it| !matches!(it, Fill::Whole | Fill::Overwrite))
        {
            for &id in outputs {
                known.entry(id).or_insert(Scripted {
                    fill: Fill::Changes,
                    is_blind: true,
                    ..Scripted::default()
                });
            }
        }
        let moves_partitions = lineage.flows.iter().any(|it| it.effect == Effect::Feed(Fate::Detached))
            || lineage.ties.iter().any(|it| it.turn != Turn::Begins);
        let refreshes = lineage.flows.iter().filter(|it| it.fill == Fill::Refresh);
        let refreshed = refreshes.filter_map(|it| id_of(it.target.as_ref()?)).collect();
        Self { outputs: known, reads_the_past: lineage.reads_the_past, moves_partitions, refreshed }
    }

    pub fn of(&self, output: NodeId) -> Option<&Scripted> {
        self.outputs.get(&output)
    }
}
