//! The column lineage that an event's SQL adds to what its producer reports.

use foldhash::{HashMap, HashSet};

use super::ctes::Trimmed;
use super::edges::{Room, describe, unknown_lineage};
use super::known::Known;
use super::{Effect, Fate, Lineage};
use crate::facets::{SqlColumns, SqlOrigin};
use crate::model::{self, Dataset, Event, Facet, Label, Meaning, Node};

/// What the SQL adds for one output.
pub(crate) struct Supplied {
    /// Its place among the event's outputs.
    pub output: usize,
    pub lineage: model::Lineage,
    /// Its `sql_columns`.
    pub facet: Facet,
}

/// The SQL of a log is all that is known of its tables, so there a definition counts even if it gives no edge.
pub(super) fn columns(
    event: &Event,
    lineage: &Lineage,
    known: &Known<'_>,
    trimmed: &[Trimmed],
    is_logged: bool,
) -> Vec<Supplied> {
    let mut by_target = HashMap::<_, Vec<_>>::default();
    for flow in &lineage.flows {
        if let Some(target) = flow.target.as_deref().and_then(|it| known.described(it)) {
            by_target.entry(target.node).or_default().push(flow);
        }
    }
    let is_stream =
        event.facets().iter().any(|it| matches!(it.meaning(), Meaning::JobType { streaming: true, .. }));
    let mut room = Room::new(is_stream);
    let weight_of_stars: usize =
        event.inputs.iter().map(|it| model::Lineage::name_weight(&it.node, "*")).sum();
    let mut supplied = Vec::new();
    for (at, output) in event.outputs.iter().enumerate() {
        let mut flows = by_target.get(&output.node).cloned().unwrap_or_default();
        // dbt sends the SELECT of a model, without the statement around it.
        if let ([flow], [_]) = (&lineage.flows[..], &event.outputs[..]) {
            flows.extend((flow.effect == Effect::Read).then_some(flow));
        }
        let listed = known.datasets[event.inputs.len() + at].columns.len();
        let Some(mut columns) = room.lineage(&flows, &output.node, listed, known) else {
            let said = SqlColumns { doubts: vec![Room::DOUBT.into()], ..SqlColumns::default() };
            let lineage = unknown_lineage(&flows, &output.node, known);
            supplied.push(Supplied { output: at, lineage, facet: said.to_facet(None) });
            continue;
        };
        let has_edges = !columns.whole.is_empty()
            || columns.fields.iter().any(|(name, inputs)| name != "*" && !inputs.is_empty());
        let defines =
            flows.iter().any(|it| it.effect.defines_columns() || it.effect == Effect::Feed(Fate::Parent));
        let cut_short = trimmed.iter().find(|it| it.output == at).map(|it| &it.columns);
        if !(has_edges || is_logged && defines || cut_short.is_some()) {
            continue;
        }
        let is_certain = flows.iter().all(|it| it.is_certain);
        match reported(output) {
            Some(reported) => keep_what_is_new(&mut columns, reported, cut_short, is_certain),
            // An input that the SQL knows by another name may still feed any column.
            None if flows.iter().flat_map(|it| &it.sources).any(|it| known.described(it).is_none()) => {
                if !room.take(weight_of_stars) {
                    continue;
                }
                let inputs = event.inputs.iter().map(|it| (it.node.clone().with_column("*"), Label::DIRECT));
                columns.fields.push(("*".into(), inputs.collect()));
            }
            None => {}
        }
        let facet = describe(&flows, &lineage.doubts, SqlOrigin::Event, &output.node, known).to_facet(None);
        supplied.push(Supplied { output: at, lineage: columns, facet });
    }
    supplied
}

pub(super) fn reported(output: &Dataset) -> Option<&model::Lineage> {
    output.meanings().find_map(|it| if let Meaning::Columns(lineage) = it { Some(lineage) } else { None })
}

/// A producer's word stands for each pair of columns that it joins, and for the direct inputs of each column
/// that it gives some, unless it was `cut_short` by a CTE there. But to say less unmasks nothing.
fn keep_what_is_new(
    ours: &mut model::Lineage,
    reported: &model::Lineage,
    cut_short: Option<&HashSet<String>>,
    is_certain: bool,
) {
    let key = |column: &Node| {
        let table = column.name().rsplit('.').next().unwrap_or_default();
        format!("{table}#{}", column.column().unwrap_or_default()).to_lowercase()
    };
    let keys = |inputs: &[(Node, Label)]| inputs.iter().map(|it| key(&it.0)).collect::<HashSet<_>>();
    let settled = reported.fields.iter().filter(|(name, _)| cut_short.is_none_or(|it| !it.contains(name)));
    let theirs: HashMap<_, _> = settled.map(|(name, inputs)| (name.as_str(), keys(inputs))).collect();
    let direct = ours.fields.iter().flat_map(|(name, inputs)| inputs.iter().map(move |it| (name, it)));
    let bare = HashSet::from_iter(
        direct.filter(|it| it.1.1 == Label::DIRECT).map(|(name, it)| (name.clone(), key(&it.0))),
    );
    let whole = keys(&reported.whole);
    ours.whole.retain(|it| !whole.contains(&key(&it.0)));
    ours.fields.retain_mut(|(name, inputs)| match theirs.get(name.as_str()).filter(|it| !it.is_empty()) {
        Some(given) => {
            inputs.retain(|(column, label)| match given.contains(&key(column)) {
                true => *label == Label::MASKED && !bare.contains(&(name.clone(), key(column))),
                false => label.is_indirect(),
            });
            true
        }
        None => is_certain || name != "*" || cut_short.is_some(),
    });
    ours.fields.extend(reported.fields.iter().map(|(name, _)| (name.clone(), Vec::new())));
}
