//! The tables that an event's SQL names, and that the event leaves out.
//!
//! The SQL may know a dataset of the event by another name. So a table is added only beside one that both agree on,
//! or beside another table of a database. That also shows how the producer would have written it.

use std::collections::BTreeSet;

use super::known::Known;
use super::{Dialect, Effect, Fate, Lineage, Outcome, Unseen};
use crate::model::{Dataset, Event, Node, map_of, set_of};
use crate::naming::at_location;

/// `named` gives the dataset of the event that a table is, with the name of it that fits.
pub(super) fn omissions<'a>(
    event: &'a Event,
    lineage: &Lineage,
    outcome: &Outcome,
    named: &dyn Fn(&str) -> Option<(&'a Node, &'a Node)>,
) -> [Vec<Dataset>; 2] {
    let lasts = |table: &&str| outcome.get(*table).is_none_or(|it| it.fate != Some(Fate::Gone));
    let flows =
        || lineage.flows.iter().filter(|it| !matches!(it.effect, Effect::CreateTemporary | Effect::Rename));
    // What a statement seems to read, if it could not be parsed, is a guess.
    let parsed = flows().filter(|it| it.unseen != Unseen::Anything || !it.columns.is_empty());
    let reads = set_of(parsed.flat_map(|it| &it.sources).map(|it| &**it).filter(lasts));
    let writes = set_of(flows().filter_map(|it| it.target.as_deref()).filter(lasts));
    // For each length of a name, how the producer writes one of that length. An input's word comes first.
    let models = map_of(
        writes
            .iter()
            .chain(&reads)
            .filter(|it| at_location(it).is_none())
            .filter_map(|it| Some((it.matches('.').count(), named(it)?.1))),
    );
    let known = set_of(reads.union(&writes).filter_map(|it| Some(named(it)?.0)));
    let are_known = |side: &[Dataset]| side.iter().all(|it| known.contains(&it.node));
    // A bare name may be that of a view of the session.
    let has_views = !are_known(&event.inputs);
    // A producer may list the tables beneath a view, and not the view.
    let inputs = event.inputs.iter().map(|it| &it.node);
    let beneath =
        inputs.filter(|it| Dialect::of_namespace(it.namespace()).is_some() && it.name().contains('.')).min();
    let model = |table: &str| match table.matches('.').count() {
        0 if has_views => None,
        0 => models.get(&0),
        dots => models.get(&dots).or(models.values().next()).or(beneath.as_ref()),
    };
    let [read, written] = [&event.inputs, &event.outputs].map(|side| set_of(side.iter().map(|it| &it.node)));
    let missing = |table: &str, side: &BTreeSet<&Node>| match named(table) {
        Some((node, _)) if side.contains(node) => None,
        Some((node, _)) => {
            event.inputs.iter().chain(&event.outputs).find(|it| it.node == *node).map(|other| {
                let symlinks = other.facets.iter().filter(|it| it.name() == "symlinks").cloned();
                symlinks.fold(Dataset::of(node), Dataset::facet)
            })
        }
        None => at_location(table).map(|it| Dataset::of(&it)).or_else(|| spelled_like(model(table)?, table)),
    };
    // What it reads only after making it anew is no input.
    let old = set_of(outcome.values().flat_map(|it| &it.sources).map(|it| &**it));
    let inputs = reads.iter().filter(|it| !writes.contains(*it) || old.contains(*it));
    let outputs = if are_known(&event.outputs) { Vec::from_iter(&writes) } else { Vec::new() };
    [
        inputs.filter_map(|it| Some(lineage.as_read(it, missing(it, &read)?))).collect(),
        outputs.into_iter().filter_map(|it| missing(it, &written)).collect(),
    ]
}

/// The tables that a dbt model's SQL reads and its event lacks, as those beneath an ephemeral model. They are in the
/// warehouse of its output.
pub(super) fn unlisted_sources(event: &Event, lineage: &Lineage, known: &Known<'_>) -> Vec<Dataset> {
    let Some(output) = event.outputs.first() else { return Vec::new() };
    let unlisted = lineage.reads().into_iter().filter(|it| known.described(it).is_none());
    let dataset =
        |table| at_location(table).map(|it| Dataset::of(&it)).or_else(|| spelled_like(&output.node, table));
    unlisted.filter_map(dataset).collect()
}

/// A table in the namespace of `model`, with as many parts to its name.
fn spelled_like(model: &Node, table: &str) -> Option<Dataset> {
    let lower = table.to_lowercase();
    let is_of_engine = |part: &str| {
        matches!(part, "information_schema" | "pg_catalog" | "sys" | "dual" | "global_temp" | "_session")
            || part.starts_with("__")
    };
    if lower.split('.').any(is_of_engine) || lower.contains(Node::ERASED) || table.contains(['@', '(']) {
        return None;
    }
    let own = if model.name().contains(char::is_uppercase) || table.contains(char::is_lowercase) {
        table
    } else {
        &lower
    };
    // A path in a stage may have dots of its own.
    let (own, path) = own.split_at(own.find('/').unwrap_or(own.len()));
    let (usual, own) = (Vec::from_iter(model.name().split('.')), Vec::from_iter(own.split('.')));
    let parts = [&usual[..usual.len().saturating_sub(own.len())], &own].concat();
    let dataset = Dataset::new(model.namespace(), parts.join(".") + path);
    dataset.node.as_ref().validate().is_ok().then_some(dataset)
}
