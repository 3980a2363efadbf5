//! A run's SQL, held against the datasets that the run names.

use std::collections::{BTreeMap, BTreeSet};

use super::dialect::namespace_of_tables;
use super::{
    DoubtKind, Effect, Fate, Fill, Lineage, Outcome, Settings, Table, Tables, Turn, Unseen, Written,
};
use crate::facets::{SqlContext, SqlText};
use crate::model::{Facet, NodeId, NodeRef, set_of};
use crate::naming::location_of;

/// What SQL says of the outputs of one run.
#[derive(Default)]
pub(crate) struct Script {
    outputs: BTreeMap<NodeId, Scripted>,
    /// Whether it reads some table as it was at an earlier time.
    pub reads_the_past: bool,
    /// Whether it may detach, drop or rename a partition or a parent.
    pub moves_partitions: bool,
}

/// What it does to one of them.
#[derive(Clone)]
pub(crate) struct Scripted {
    pub fill: Fill,
    /// False if it may have done something else.
    pub is_sure: bool,
    /// Whether it reads what cannot be seen, which may be the table itself.
    pub is_blind: bool,
    /// What the name stands for afterwards, if it decides that.
    pub fate: Option<Fate>,
    /// The inputs that it is known not to have taken from.
    pub unread: BTreeSet<NodeId>,
}

impl Scripted {
    /// Whether it makes the table follow its sources from now on.
    pub fn is_live(&self) -> bool {
        self.fate.is_some_and(|it| !matches!(it, Fate::Table | Fate::Detached | Fate::Gone))
    }

    /// Whether it starts a feed into the table, such as a pipe or a partition.
    pub fn is_fed(&self) -> bool {
        matches!(self.fate, Some(Fate::Fed | Fate::Parent))
    }
}

impl Script {
    /// From a job's facets. Each of the `inputs` and `outputs` is a dataset under one of its names.
    pub fn read(
        facets: &[Facet],
        inputs: &[(NodeId, NodeRef<'_>)],
        outputs: &[(NodeId, NodeRef<'_>)],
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
        Self::new(
            &lineage,
            &lineage.outcome(),
            &|table| ids.get(table).or(files.get(table)).copied(),
            &outputs,
        )
    }

    /// `id_of` gives the dataset of the run that a table is.
    pub(super) fn new(
        lineage: &Lineage,
        outcome: &Outcome,
        id_of: &dyn Fn(&str) -> Option<NodeId>,
        outputs: &[NodeId],
    ) -> Self {
        let read = set_of(lineage.reads().into_iter().filter_map(id_of));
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
                    is_sure: false,
                    is_blind: true,
                    fate: None,
                    unread: BTreeSet::new(),
                });
            }
        }
        let moves_partitions = lineage.flows.iter().any(|it| it.effect == Effect::Feed(Fate::Detached))
            || lineage.ties.iter().any(|it| it.turn != Turn::Begins);
        Self { outputs: known, reads_the_past: lineage.reads_the_past, moves_partitions }
    }

    pub fn of(&self, output: NodeId) -> Option<&Scripted> {
        self.outputs.get(&output)
    }
}
