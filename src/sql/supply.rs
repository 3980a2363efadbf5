//! What an event's `sql` facet adds to it: tables and column lineage that it leaves out, views, and blind spots.
//!
//! It follows from that event alone, and never from the store, so no order of arrival can change it.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use super::edges::{Nodes, Room, describe, unknown_lineage, usual_spelling};
use super::omissions::omissions;
use super::{Dialect, Effect, Settings, Table, Tables};
use super::{Fate, Lineage};
use crate::cache::{self, Cache, Weighed};
use crate::facets::{Profile, SqlColumns, SqlOrigin, SqlText};
use crate::model::{self, Dataset, Event, Facet, Label, Meaning, Node, NodeRef};
use std::borrow::Cow;

/// What the SQL adds to an event.
#[derive(Default)]
pub(crate) struct Reading {
    /// The inputs and the outputs that it leaves out. They come after its own.
    pub omitted: [Vec<Dataset>; 2],
    pub columns: Vec<Supplied>,
    /// The `datasetType` of each output that it defines, by its place.
    pub types: Vec<(usize, Facet)>,
    pub blind_spots: Option<Facet>,
}

impl Reading {
    pub fn completed<'a>(&self, event: &'a Event) -> Cow<'a, Event> {
        let (mut event, [inputs, outputs]) = (Cow::Borrowed(event), &self.omitted);
        if inputs.len() + outputs.len() > 0 {
            event.to_mut().inputs.extend_from_slice(inputs);
            event.to_mut().outputs.extend_from_slice(outputs);
        }
        event
    }
}

/// What the SQL adds for one output.
pub(crate) struct Supplied {
    /// Its place among the event's outputs.
    pub output: usize,
    pub lineage: model::Lineage,
    /// Its `sql_columns`.
    pub facet: Facet,
}

/// Remembers what it has worked out, since a job sends the same text with each run.
pub(crate) struct Supplier(Mutex<Cache<u128, Arc<Reading>>>);

/// The most records that are remembered: some 50 MB.
const MAX_REMEMBERED: usize = 400_000;

impl Default for Supplier {
    fn default() -> Self {
        Self(Mutex::new(cache::with_room(MAX_REMEMBERED)))
    }
}

impl Supplier {
    pub fn supply(&self, event: &Event) -> Option<Arc<Reading>> {
        let sql = event.facets().iter().find(|it| *it.meaning() == Meaning::Sql)?;
        if event.inputs.is_empty() && event.outputs.is_empty() {
            return None;
        }
        let key = digest(event, sql);
        if let Some(known) = self.0.lock().get(&key) {
            return Some(known.value.clone());
        }
        let supplied = Arc::new(read(event, sql));
        let event = supplied.completed(event);
        let size = |it: &Supplied| {
            it.lineage.weight(&event.outputs[it.output].node, 0, false) + it.facet.json().len() / 128
        };
        let weight = 1
            + supplied.types.len()
            + supplied.omitted.iter().flatten().count()
            + supplied.columns.iter().map(size).sum::<usize>();
        self.0.lock().insert(key, Weighed { value: supplied.clone(), weight });
        Some(supplied)
    }
}

/// Of all that the result depends on.
fn digest(event: &Event, sql: &Facet) -> u128 {
    let mut bytes = [sql.digest().to_le_bytes(), (event.inputs.len() as u128).to_le_bytes()].concat();
    bytes.extend(
        event.facets().iter().filter(|it| it.name() == "jobType").flat_map(|it| it.digest().to_le_bytes()),
    );
    for dataset in event.inputs.iter().chain(&event.outputs) {
        for part in [dataset.node.namespace(), dataset.node.name()] {
            bytes.extend(part.len().to_le_bytes().iter().chain(part.as_bytes()));
        }
        let facets =
            dataset.facets.iter().filter(|it| ["schema", "columnLineage", "symlinks"].contains(&it.name()));
        bytes.extend(facets.flat_map(|it| it.digest().to_le_bytes()));
    }
    XxHash3_128::oneshot(&bytes)
}

fn read(event: &Event, sql: &Facet) -> Reading {
    let mut reading = Reading::default();
    let Some((text, first)) = SqlText::of(sql).zip(event.outputs.iter().chain(&event.inputs).next()) else {
        return reading;
    };
    let settings = Settings::of(&text, first.node.namespace());
    let known = Known::of(event, settings.dialect);
    let mut lineage = super::read(&text.query, &settings, &|name| known.table(name));
    // dbt's own graph says more than the SELECT of one model.
    if !known.is_of_dbt {
        reading.omitted = omissions(event, &lineage, &|table| known.named(table));
    }
    let whole = reading.completed(event);
    let known = Known::of(&whole, settings.dialect);
    if matches!(whole, Cow::Owned(_)) {
        lineage = super::read(&text.query, &settings, &|name| known.table(name));
    }
    let places = HashMap::from_iter(whole.outputs.iter().enumerate().map(|(at, it)| (&it.node, at)));
    for (table, written) in lineage.outcome() {
        let place = known.described(&table).and_then(|it| places.get(it.node));
        reading.types.extend(place.copied().zip(written.fate.and_then(Fate::to_facet)));
    }
    // A producer that lists inputs has read the statement, whether or not it can be read here.
    let is_unread =
        lineage.flows.iter().all(|it| !it.is_certain) && lineage.uses.is_empty() && lineage.unseen.is_none();
    if !(known.is_of_dbt || is_unread && !event.inputs.is_empty()) {
        let namespace =
            lineage.writes().iter().find_map(|it| known.named(it)).map_or(&first.node, |it| it.1).namespace();
        reading.blind_spots = lineage.blind_spots(namespace, &|table| known.dataset(table));
    }
    reading.columns = columns(&whole, &lineage, &known);
    reading
}

fn columns(event: &Event, lineage: &Lineage, known: &Known<'_>) -> Vec<Supplied> {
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
        if !has_edges {
            continue;
        }
        let is_certain = flows.iter().all(|it| it.is_certain);
        match reported(output) {
            Some(reported) => keep_what_is_new(&mut columns, reported, is_certain),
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

fn reported(output: &Dataset) -> Option<&model::Lineage> {
    output.meanings().find_map(|it| if let Meaning::Columns(lineage) = it { Some(lineage) } else { None })
}

/// A producer's word stands for each pair of columns that it joins, and for the direct inputs of each column
/// that it gives some. But to say less unmasks nothing.
fn keep_what_is_new(ours: &mut model::Lineage, reported: &model::Lineage, is_certain: bool) {
    let key = |column: &Node| {
        let table = column.name().rsplit('.').next().unwrap_or_default();
        format!("{table}#{}", column.column().unwrap_or_default()).to_lowercase()
    };
    let keys = |inputs: &[(Node, Label)]| inputs.iter().map(|it| key(&it.0)).collect::<HashSet<_>>();
    let theirs: HashMap<_, _> =
        reported.fields.iter().map(|(name, inputs)| (name.as_str(), keys(inputs))).collect();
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
        None => is_certain || name != "*",
    });
    ours.fields.extend(reported.fields.iter().map(|(name, _)| (name.clone(), Vec::new())));
}

/// What an event says of its datasets.
struct Known<'a> {
    dialect: Dialect,
    is_of_dbt: bool,
    /// Only their names, as many of those may share one wide schema.
    tables: Tables,
    /// The inputs, and then the outputs.
    datasets: Vec<Described<'a>>,
    /// The place among those of each table's dataset, and that name of it.
    places: HashMap<&'a str, (usize, &'a Node)>,
    /// By the dataset, and then by the name in lower case.
    spellings: HashMap<&'a Node, HashMap<String, String>>,
}

struct Described<'a> {
    node: &'a Node,
    columns: Vec<String>,
    is_complete: bool,
}

impl<'a> Known<'a> {
    fn described(&self, table: &str) -> Option<&Described<'a>> {
        self.places.get(table).map(|&(at, _)| &self.datasets[at])
    }

    fn named(&self, table: &str) -> Option<(&'a Node, &'a Node)> {
        self.places.get(table).map(|&(at, name)| (self.datasets[at].node, name))
    }

    fn table(&self, name: &str) -> Option<Table> {
        let name = self.tables.nearest(name)?.name.clone();
        let described = self.described(&name)?;
        Some(Table { name, columns: described.columns.clone(), is_complete: described.is_complete })
    }

    fn of(event: &'a Event, dialect: Dialect) -> Self {
        let is_of_dbt = Profile::new(event.facets().iter().filter(|it| it.name() == "jobType")).is_of_dbt();
        let mut known = Self {
            dialect,
            is_of_dbt,
            tables: Tables::default(),
            datasets: Vec::new(),
            places: HashMap::default(),
            spellings: HashMap::default(),
        };
        let mut in_lineage = HashMap::<_, Vec<_>>::default();
        for (output, lineage) in event.outputs.iter().filter_map(|it| Some((it, reported(it)?))) {
            in_lineage
                .entry(output.node.as_ref())
                .or_default()
                .extend(lineage.fields.iter().map(|it| it.0.as_str()));
            for (column, _) in lineage.fields.iter().flat_map(|it| &it.1).chain(&lineage.whole) {
                in_lineage.entry(NodeRef::dataset(column.as_ref())).or_default().extend(column.column());
            }
        }
        for (at, dataset) in event.inputs.iter().chain(&event.outputs).enumerate() {
            let schema = Profile::new(dataset.facets.iter().filter(|it| it.name() == "schema")).schema();
            let listed: Vec<_> =
                schema.into_iter().map(|it| it.name).filter(|it| !it.contains('.')).collect();
            let spellings = known.spellings.entry(&dataset.node).or_default();
            let named = in_lineage.remove(&dataset.node.as_ref()).unwrap_or_default();
            for name in named.into_iter().chain(listed.iter().map(String::as_str)) {
                spellings.entry(name.to_lowercase()).or_insert_with(|| name.into());
            }
            // A reader may list only the columns that it touched, and dbt only those that are documented.
            let is_complete = at >= event.inputs.len() && !is_of_dbt;
            for name in dataset.names() {
                known.tables.insert(Table { name: name.name().into(), ..Table::default() });
                known.places.insert(name.name(), (at, name));
            }
            known.datasets.push(Described { node: &dataset.node, columns: listed, is_complete });
        }
        known
    }
}

impl Nodes for Known<'_> {
    fn dataset(&self, table: &str) -> Option<Node> {
        self.described(table).map(|it| it.node.clone())
    }

    fn column(&self, dataset: &Node, name: &str) -> String {
        let spelled = self.spellings.get(dataset).and_then(|it| it.get(&name.to_lowercase())).cloned();
        spelled.unwrap_or_else(|| usual_spelling(self.dialect, dataset, name))
    }
}
