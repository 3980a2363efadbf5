//! From flows to the column lineage of a dataset.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Dialect, Doubt, Effect, Fill, Flow, Input, Lineage};
use crate::facets::{SqlColumn, SqlColumns, SqlOrigin};
use crate::model::{self, Label, Node, set_of};

/// How the names in some SQL stand for nodes.
pub(crate) trait Nodes {
    /// `None` for a table that gets no edges.
    fn dataset(&self, table: &str) -> Option<Node>;
    fn column(&self, dataset: &Node, name: &str) -> String;
}

/// A column's name where nothing else spells it. People write Snowflake's names in lower case, and those who
/// do so for a table do so for its columns.
pub(crate) fn usual_spelling(dialect: Dialect, dataset: &Node, name: &str) -> String {
    let is_folded = dialect.folds_up() && !name.chars().any(char::is_lowercase);
    if is_folded && dataset.name().chars().any(char::is_lowercase) {
        name.to_lowercase()
    } else {
        name.into()
    }
}

impl Lineage {
    /// The flows into each table that outlasts the script.
    pub fn by_target(&self) -> BTreeMap<&str, Vec<&Flow>> {
        let mut targets = BTreeMap::<_, Vec<_>>::new();
        for flow in &self.flows {
            if let Some(target) = flow.target.as_deref() {
                targets.entry(target).or_default().push(flow);
            }
        }
        targets
    }
}

/// How much more column lineage an event may get from its SQL, in [records](model::Lineage::weight).
pub(super) struct Room {
    records: usize,
    is_stream: bool,
}

impl Room {
    /// What is said of an output whose lineage does not fit.
    pub const DOUBT: &str =
        "line 1, column 1: its column lineage is over the limit for one event; split the script";

    pub fn new(is_stream: bool) -> Self {
        Self { records: model::Lineage::MAX_WEIGHT, is_stream }
    }

    /// The [`column_lineage`] of a target whose schema has `listed` columns, if there is room for it.
    pub fn lineage(
        &mut self,
        flows: &[&Flow],
        target: &Node,
        listed: usize,
        nodes: &dyn Nodes,
    ) -> Option<model::Lineage> {
        // Each edge has a copy of its dataset's name, so they are weighed before they are made as well.
        let mut weights = HashMap::default();
        let mut least = 0;
        for flow in flows {
            for input in flow.columns.iter().flat_map(|it| &it.inputs).chain(&flow.rows) {
                let table = &input.column.table;
                least += *weights.entry(table).or_insert_with(|| {
                    nodes.dataset(table).map_or(0, |it| model::Lineage::name_weight(&it, ""))
                });
            }
        }
        if least > self.records {
            return None;
        }
        let lineage = column_lineage(flows, target, nodes);
        let more = if lineage.whole.is_empty() { 0 } else { listed };
        self.take(lineage.weight(target, more, self.is_stream)).then_some(lineage)
    }

    /// Says whether there was room. None is left after a refusal, so that work is not done in vain again.
    pub fn take(&mut self, records: usize) -> bool {
        let fits = records <= self.records;
        self.records = self.records.saturating_sub(records);
        fits
    }
}

/// The lineage that says only that any column of the flows' sources may feed any of `target`.
pub(super) fn unknown_lineage(flows: &[&Flow], target: &Node, nodes: &dyn Nodes) -> model::Lineage {
    let tables = set_of(flows.iter().flat_map(|it| &it.sources));
    let stars = stars(tables, target, nodes).collect();
    model::Lineage { fields: vec![("*".into(), stars)], ..model::Lineage::default() }
}

/// The column `*` of each of some tables, but for `target`.
fn stars<'a>(
    tables: impl IntoIterator<Item = &'a Arc<str>>,
    target: &Node,
    nodes: &dyn Nodes,
) -> impl Iterator<Item = (Node, Label)> {
    let sources = tables.into_iter().filter_map(|it| nodes.dataset(it)).filter(move |it| it != target);
    sources.map(|it| (it.with_column("*"), Label::DIRECT))
}

/// The edges into the columns of `target`.
///
/// Where a flow is in doubt, the column `*` of each source leads to the column `*` of the target. A traversal from
/// any column of those sources then lists the target as unknown.
pub(crate) fn column_lineage(flows: &[&Flow], target: &Node, nodes: &dyn Nodes) -> model::Lineage {
    let mut datasets = HashMap::default();
    let mut edges = |inputs: &[Input], own: Option<&str>| -> Vec<(Node, Label)> {
        let edge = |input: &Input| {
            let table = &input.column.table;
            let dataset = datasets.entry(table.clone()).or_insert_with(|| nodes.dataset(table)).as_ref()?;
            let name = nodes.column(dataset, &input.column.name);
            let label = if input.role.is_direct() { Label::DIRECT } else { Label::INDIRECT };
            let is_loop = dataset == target && own == Some(&name);
            let column = dataset.clone().with_column(name);
            (!is_loop && is_valid(&column))
                .then_some((column, if input.is_masked { label | Label::MASKED } else { label }))
        };
        inputs.iter().filter_map(edge).collect()
    };
    let mut lineage = model::Lineage::default();
    let mut unsure = Vec::new();
    for flow in flows {
        lineage.whole.extend(edges(&flow.rows, None));
        let mut is_certain = flow.is_certain && flow.sources.iter().all(|it| nodes.dataset(it).is_some());
        for output in &flow.columns {
            let name = nodes.column(target, &output.name);
            let inputs = edges(&output.inputs, Some(&name));
            match is_valid(&target.clone().with_column(&name)) {
                true => lineage.fields.push((name, inputs)),
                false => is_certain = false,
            }
        }
        if !is_certain {
            unsure.extend(stars(&flow.sources, target, nodes));
        }
    }
    model::make_set(&mut lineage.whole);
    if lineage.whole.len().saturating_mul(lineage.fields.len()) > model::Lineage::MAX_EDGES {
        unsure.append(&mut lineage.whole);
    }
    lineage.fields.extend((!unsure.is_empty()).then(|| ("*".into(), unsure)));
    lineage
}

fn is_valid(column: &Node) -> bool {
    column.column().is_some_and(|it| !it.is_empty()) && column.as_ref().validate().is_ok()
}

/// What to keep of the flows into `target`, beside its edges.
pub(crate) fn describe(
    flows: &[&Flow],
    doubts: &[Doubt],
    origin: SqlOrigin,
    target: &Node,
    nodes: &dyn Nodes,
) -> SqlColumns {
    /// The most doubts that are kept for one table.
    const KEPT: usize = 10;
    let creates = |flow: &&Flow| flow.effect.creates();
    let since_made = &flows[flows.iter().rposition(creates).unwrap_or(0)..];
    let mut columns = Vec::<SqlColumn>::new();
    let mut places = HashMap::default();
    for output in since_made.iter().flat_map(|it| &it.columns) {
        let name = nodes.column(target, &output.name);
        let at = *places.entry(name.clone()).or_insert(columns.len());
        columns.extend((at == columns.len()).then(|| SqlColumn { name, ..SqlColumn::default() }));
        let column = &mut columns[at];
        column.expression = output.expression.as_deref().map(String::from).or(column.expression.take());
        column.family = output.family;
        column.digest = (origin == SqlOrigin::Dbt).then(|| format!("{:016x}", output.digest));
    }
    let is_whole = |first: &&Flow| (creates(first) || origin == SqlOrigin::Dbt) && first.has_all_columns;
    let is_altered = since_made.iter().any(|it| it.effect == Effect::AlterColumns);
    let is_complete =
        since_made.first().is_some_and(|it| is_whole(it) && !it.columns.is_empty()) && !is_altered;
    let is_altered = is_altered
        || origin == SqlOrigin::Event && !is_complete && flows.iter().any(|it| it.effect.creates());
    let left_out = since_made.iter().flat_map(|it| &it.leaves_out).map(ToString::to_string);
    let listed: HashSet<_> = columns.iter().map(|it| it.name.to_ascii_lowercase()).collect();
    let left_out = left_out.filter(|name| !listed.contains(&name.to_ascii_lowercase())).collect();
    let is_certain = !flows.is_empty() && flows.iter().all(|it| it.is_certain);
    let doubts = if is_certain { &[] } else { doubts };
    SqlColumns {
        origin,
        columns,
        is_complete,
        is_altered,
        is_unsure: since_made.first().is_some_and(|it| {
            it.effect.creates() && (it.fill == Fill::IfAbsent || !it.has_run && origin == SqlOrigin::Event)
        }),
        left_out,
        doubts: doubts.iter().take(KEPT).map(Doubt::to_string).collect(),
        ..SqlColumns::default()
    }
}
