//! A script or a logged query as the event that a producer would have sent for it.

use std::collections::BTreeSet;

use serde_json::json;

use super::edges::{Nodes, Room, describe, unknown_lineage, usual_spelling};
use super::{Dialect, Effect, Flow, Lineage, Settings};
use crate::Result;
use crate::facets::{SqlOrigin, SqlText};
use crate::model::{Dataset, Event, Facet, Lifecycle, Node, Subject};

/// Every table is the dataset of its name in one namespace.
struct InNamespace<'a>(&'a str, Dialect);

impl Nodes for InNamespace<'_> {
    fn dataset(&self, table: &str) -> Option<Node> {
        let is_erased = table.to_ascii_lowercase().contains(Node::ERASED);
        Some(Node::dataset(self.0, table)).filter(|it| !is_erased && it.as_ref().validate().is_ok())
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
        Self { dialect, database: text.database.clone(), schema: text.schema.clone(), inlined_prefix: None }
    }
}

impl Lineage {
    /// Gives an event with no datasets those of the SQL.
    ///
    /// A run did what its statements say, and its column lineage follows from its `sql` facet. A script only says
    /// what feeds what: it drops nothing, and it brings its column lineage along, as that rests on the store's schemas.
    pub fn fill(&self, event: &mut Event, namespace: &str, dialect: Dialect) -> Result<()> {
        let (nodes, is_run) = (InNamespace(namespace, dialect), event.run_id().is_some());
        let dataset = |table: &str| nodes.dataset(table).map(|it| Dataset::of(&it));
        let name = |table: &str| json!({"namespace": namespace, "name": table});
        let (mut entries, mut reads) = (Vec::new(), self.reads());
        let mut room = Room::new(false);
        for (table, mut flows) in self.by_target() {
            // A later query of the log may read a temporary table.
            flows.retain(|it| is_run || !matches!(it.effect, Effect::Drop | Effect::CreateTemporary));
            let (Some(last), Some(mut output)) = (flows.last(), dataset(table)) else { continue };
            if flows.iter().any(|it| it.effect == Effect::CreateView) {
                output = output.facet(Facet::from_valid_json("datasetType", r#"{"datasetType":"VIEW"}"#)?);
            }
            match (last.effect, &last.sources[..]) {
                _ if !is_run => {
                    let mut columns = describe(&flows, &self.doubts, SqlOrigin::Script, &output.node, &nodes);
                    let lineage = room.lineage(&flows, &output.node, 0, &nodes).unwrap_or_else(|| {
                        columns.doubts.push(Room::DOUBT.into());
                        unknown_lineage(&flows, &output.node, &nodes)
                    });
                    output = output.facet(columns.to_facet(Some(lineage)));
                }
                (Effect::Drop, _) => output = output.lifecycle(Lifecycle::Drop),
                (Effect::Rename, [previous]) if self.flows.len() == 1 => {
                    let facet =
                        json!({"lifecycleStateChange": "RENAME", "previousIdentifier": name(previous)});
                    output =
                        output.facet(Facet::from_valid_json("lifecycleStateChange", &facet.to_string())?);
                    reads.clear();
                }
                _ if flows.iter().any(|it| !matches!(it.effect, Effect::Change | Effect::AlterColumns)) => {
                    output = output.lifecycle(Lifecycle::Overwrite)
                }
                _ => {}
            }
            entries.push((table, sources(&flows)));
            event.outputs.push(output);
        }
        event.inputs.extend(reads.iter().copied().filter_map(dataset));
        // Through the job, every input would feed every output.
        if let Subject::Run { job, .. } | Subject::Job(job) = &mut event.subject
            && entries.iter().any(|(_, sources)| *sources != reads && !reads.is_empty())
        {
            let entry = |(table, sources): (&str, BTreeSet<&str>)| {
                let inputs = Vec::from_iter(sources.into_iter().filter(|it| dataset(it).is_some()).map(name));
                json!({"namespace": namespace, "name": table, "inputs": inputs})
            };
            let facet = json!({"entries": Vec::from_iter(entries.into_iter().map(entry))});
            job.facets.push(Facet::from_valid_json("lineage", &facet.to_string())?);
        }
        Ok(())
    }
}

fn sources<'a>(flows: &[&'a Flow]) -> BTreeSet<&'a str> {
    flows.iter().flat_map(|it| &it.sources).map(AsRef::as_ref).collect()
}
