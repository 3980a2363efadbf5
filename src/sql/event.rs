//! A script or a logged query as the event that a producer would have sent for it.

use std::collections::BTreeSet;

use serde_json::json;

use super::edges::{Nodes, Room, describe, unknown_lineage, usual_spelling};
use super::{Dialect, Effect, Fate, Fill, Flow, Lineage, Settings};
use crate::Result;
use crate::facets::{SchemaMoves, SqlOrigin, SqlText, read_as_folder, read_as_prefix};
use crate::model::{Dataset, Event, Facet, Job, Lifecycle, Node, Subject};
use crate::naming::at_location;

/// Every table is the dataset of its name in one namespace, and every file the one at its location.
struct InNamespace<'a>(&'a str, Dialect);

impl Nodes for InNamespace<'_> {
    fn dataset(&self, table: &str) -> Option<Node> {
        let is_stand_in =
            [Node::ERASED, super::CHOSEN_LATER].iter().any(|it| table.to_ascii_lowercase().contains(it));
        Some(at_location(table).unwrap_or_else(|| Node::dataset(self.0, table)))
            .filter(|it| !is_stand_in && it.as_ref().validate().is_ok())
    }

    fn column(&self, dataset: &Node, name: &str) -> String {
        usual_spelling(self.1, dataset, name)
    }
}

impl Settings {
    /// How to read a `sql` facet. One that names no dialect has that of its tables' `namespace`.
    pub fn of(text: &SqlText, namespace: &str) -> Self {
        let dialect = match &text.dialect {
            Some(name) => Dialect::choose(Some(name)).0,
            None => Dialect::of_namespace(namespace).unwrap_or_default(),
        };
        Self {
            dialect,
            database: text.database.clone(),
            schema: text.schema.clone(),
            hides_temporary: text.namespace.is_some(),
            earlier: text.earlier.clone(),
            search_path: text.search_path.clone(),
            ..Self::default()
        }
    }
}

impl Lineage {
    /// The dataset of a table that it reads, with what is to say of that.
    pub(super) fn as_read(&self, table: &str, dataset: Dataset) -> Dataset {
        if self.prefixes.contains(table) {
            dataset.facet(read_as_prefix())
        } else if self.folders.contains(table) {
            dataset.facet(read_as_folder())
        } else {
            dataset
        }
    }

    pub(super) fn schema_moves(&self, namespace: &str, is_run: bool) -> Option<Facet> {
        let is_alone = self.writes().is_empty() && self.transactions.is_empty() && self.unseen.is_none();
        let has_run = is_run && is_alone && self.has_one_sure_move;
        SchemaMoves { namespace: namespace.into(), moves: self.moves.clone(), has_run }.to_facet()
    }

    /// Gives an event with no datasets those of the SQL.
    ///
    /// A run did what its statements say, and its column lineage and its blind spots follow from its `sql` facet. A
    /// script only says what feeds what: it drops nothing, and it brings both along.
    pub fn fill(&self, event: &mut Event, namespace: &str, dialect: Dialect) -> Result<()> {
        let nodes = InNamespace(namespace, dialect);
        let is_run = event.run_id().is_some();
        let dataset = |table: &str| nodes.dataset(table).map(|it| Dataset::of(&it));
        let name = |table: &str| {
            json!(nodes.dataset(table).map(|it| json!({"namespace": it.namespace(), "name": it.name()})))
        };
        let mut entries = Vec::new();
        let mut reads = self.reads();
        let mut room = Room::new(false);
        let outcome = self.outcome();
        let mut lasting = (is_run && self.flows.len() > 1).then(|| self.lasting_sources(&outcome));
        for (table, mut flows) in self.by_target() {
            flows.retain(|it| is_run || it.effect != Effect::Drop);
            let (Some(last), Some(mut output)) = (flows.last(), dataset(table)) else { continue };
            let written = &outcome[table];
            // A procedure's branches say what a name is, though they may not run.
            let is_view = !is_run && flows.iter().any(|it| it.effect == Effect::CreateView);
            let fate = written.fate.or(is_view.then_some(Fate::View)).filter(|&it| it != Fate::Table);
            output = fate.and_then(Fate::to_facet).into_iter().fold(output, Dataset::facet);
            match (last.effect, &last.sources[..]) {
                _ if !is_run => {
                    let mut columns = describe(&flows, &self.doubts, SqlOrigin::Script, &output.node, &nodes);
                    let lineage = room.lineage(&flows, &output.node, 0, &nodes).unwrap_or_else(|| {
                        columns.doubts.push(Room::DOUBT.into());
                        unknown_lineage(&flows, &output.node, &nodes)
                    });
                    output = output.facet(columns.to_facet(Some(lineage)));
                }
                _ if written.fate == Some(Fate::Gone) => output = output.lifecycle(Lifecycle::Drop),
                (Effect::Rename, [previous]) if self.flows.len() == 1 && last.has_run => {
                    let facet =
                        json!({"lifecycleStateChange": "RENAME", "previousIdentifier": name(previous)});
                    output = output.facet(Facet::of("lifecycleStateChange", &facet)?);
                    reads.clear();
                }
                _ if written.fill == Fill::Whole && written.is_sure => {
                    output = output.lifecycle(Lifecycle::Overwrite)
                }
                _ => {}
            }
            let direct = lasting.as_mut().and_then(|it| it.remove(table)).unwrap_or_else(|| sources(&flows));
            let is_dropped = lasting.is_some() && written.fate == Some(Fate::Gone);
            entries.extend((!is_dropped).then_some((table, direct)));
            event.outputs.push(output);
        }
        // The old name of a rename that is one of several statements.
        let written = self.writes();
        let left = outcome.keys().filter(|it| is_run && self.flows.len() > 1 && !written.contains(&***it));
        event.outputs.extend(left.filter_map(|it| dataset(it)).map(|it| it.lifecycle(Lifecycle::Drop)));
        if let Subject::Job(job) = &mut event.subject {
            let spots = self.blind_spots(&outcome, namespace, &|it| nodes.dataset(it));
            *job = spots
                .to_facet()
                .into_iter()
                .chain(self.schema_moves(namespace, false))
                .fold(job.clone(), Job::facet);
        }
        event.inputs.extend(reads.iter().filter_map(|it| Some(self.as_read(it, dataset(it)?))));
        // Through the job, every input would feed every output.
        let is_listed = event.facets().iter().any(|it| it.name() == "lineage");
        if let Subject::Run { job, .. } | Subject::Job(job) = &mut event.subject
            && (is_listed || entries.iter().any(|(_, sources)| *sources != reads && !reads.is_empty()))
        {
            let entry = |(table, sources): (&str, BTreeSet<&str>)| {
                let inputs = Vec::from_iter(sources.into_iter().filter(|it| dataset(it).is_some()).map(name));
                let mut entry = name(table);
                entry["inputs"] = inputs.into();
                entry
            };
            let facet = json!({"entries": Vec::from_iter(entries.into_iter().map(entry))});
            *job = job.clone().facet(Facet::of("lineage", &facet)?);
        }
        Ok(())
    }
}

fn sources<'a>(flows: &[&'a Flow]) -> BTreeSet<&'a str> {
    flows.iter().flat_map(|it| &it.sources).map(AsRef::as_ref).collect()
}
