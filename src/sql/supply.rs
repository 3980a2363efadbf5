//! What an event's `sql` facet adds to it: tables and column lineage that it leaves out, views, and blind spots.
//!
//! It follows from that event alone, with its [`SqlContext`], and never from the store.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use super::ctes::{Trimmed, without_ctes};
use super::dialect::namespace_of_tables;
use super::edges::Nodes;
use super::known::Known;
use super::omissions::{omissions, unlisted_sources};
use super::supplied_columns::{Supplied, columns};
use super::tables::only;
use super::{Attachment, Binding, DoubtKind, Effect, Fate, Lineage, Outcome, Script, Settings, Tables};
use crate::cache::{self, Cache, Weighed};
use crate::facets::{BlindSpots, READ_AS_FOLDER, Routine, SqlContext, SqlText};
use crate::model::{Dataset, Event, EventType, Facet, Meaning, Node, NodeId, set_of};
use crate::naming::at_location;

/// What the SQL adds to an event.
#[derive(Default)]
pub(crate) struct Reading {
    /// The inputs and the outputs that it leaves out. They come after its own.
    pub omitted: [Vec<Dataset>; 2],
    /// A `lineage` facet, where the routines that it calls say which inputs feed which output.
    pub pairs: Option<Facet>,
    pub columns: Vec<Supplied>,
    trimmed: Vec<Trimmed>,
    /// Whether it only changes rows, and need not touch all of their columns.
    writes_some_columns: bool,
    /// What it makes of each output that it defines, by its place, and the `datasetType` that says so.
    pub types: Vec<(usize, Fate, Facet)>,
    pub blind_spots: Option<Facet>,
    pub schema_moves: Option<Facet>,
    /// What it does to each output. An output's id is its place, and the inputs come after.
    pub script: Script,
    /// That of its tables, if it is known.
    pub namespace: Option<String>,
    pub routines: Vec<Routine>,
    /// See [`Lineage::ties`]. Each comes with whether another statement reads its child.
    pub ties: Vec<(Attachment<Node>, bool)>,
    /// The old and the new name of each table that it renames.
    pub renames: Vec<[Node; 2]>,
    pub binding: Binding,
    /// See [`Lineage::calls`].
    pub calls: BTreeSet<String>,
    /// See [`Lineage::defines_view`].
    pub defines_view: bool,
    /// Whether it is a logged query that may have more column lineage if the columns of its tables are known.
    pub wants_schemas: bool,
}

impl Reading {
    pub fn completed<'a>(&self, event: &'a Event) -> Cow<'a, Event> {
        let (mut event, [inputs, outputs]) = (Cow::Borrowed(event), &self.omitted);
        if inputs.len() + outputs.len() > 0 {
            event.to_mut().inputs.extend_from_slice(inputs);
            event.to_mut().outputs.extend_from_slice(outputs);
        }
        for Trimmed { output, facet, .. } in &self.trimmed {
            let facets = &mut event.to_mut().outputs[*output].facets;
            facets.iter_mut().filter(|it| **it == *facet).for_each(|it| it.clone_from(facet));
        }
        event
    }

    /// Whether the schemas of an event's outputs may lack some of their columns. Trino lists only those that a query
    /// touched, where others describe the whole table.
    pub fn has_partial_schemas(&self, event: &Event) -> bool {
        self.writes_some_columns && event.producer.contains("trino")
    }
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
        // Many producers name the datasets only when a run ends.
        let is_bare = event.inputs.is_empty() && event.outputs.is_empty();
        if is_bare
            && event.event_type().is_some_and(|it| !it.is_terminal())
            && SqlText::of(sql)?.namespace.is_none()
        {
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
            + supplied.ties.len()
            + supplied.renames.len()
            + supplied.calls.len()
            + supplied.routines.iter().map(|it| it.sql.query.len() / 128).sum::<usize>()
            + supplied.omitted.iter().flatten().count()
            + supplied.trimmed.iter().map(|it| it.facet.json().len() / 64).sum::<usize>()
            + supplied.columns.iter().map(size).sum::<usize>();
        self.0.lock().insert(key, Weighed { value: supplied.clone(), weight });
        Some(supplied)
    }
}

/// Of all that the result depends on.
fn digest(event: &Event, sql: &Facet) -> u128 {
    let mut bytes = [sql.digest().to_le_bytes(), (event.inputs.len() as u128).to_le_bytes()].concat();
    bytes.extend(
        event
            .facets()
            .iter()
            .filter(|it| ["jobType", "lineage", SqlContext::NAME].contains(&it.name()))
            .flat_map(|it| it.digest().to_le_bytes()),
    );
    bytes.extend([has_failed(event), is_undone(event), event.run_id().is_some()].map(u8::from));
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
    let Some(text) = SqlText::of(sql) else { return Reading::default() };
    let context = SqlContext::among(event.facets());
    let namespace = namespace_of(event, &text, &context);
    let is_logged = text.namespace.is_some();
    let has_routines = !context.routines.is_empty();
    let settings = Settings {
        routines: context.routines,
        sees_through_leavers: is_logged,
        ..Settings::of(&text, namespace.as_deref().unwrap_or_default())
    };
    let stored = Tables::from_iter(context.tables);
    let known = Known::of(event, settings.dialect, &stored);
    // A log's names are whole, and one of them is never short for another.
    let table = |known: &Known<'_>, name: &str| {
        known.table(name).filter(|it| !is_logged || it.name.eq_ignore_ascii_case(name))
    };
    let mut lineage = super::read(&text.query, &settings, &|name| table(&known, name));
    let mut outcome = lineage.outcome();

    let is_bare = event.inputs.is_empty() && event.outputs.is_empty();
    let mut reading = Reading {
        calls: lineage.calls.clone(),
        defines_view: lineage.defines_view(),
        namespace: namespace.clone(),
        ..Reading::default()
    };
    if is_bare && has_failed(event) && !lineage.has_call {
        return reading;
    }
    let Some(namespace) = namespace else {
        reading.routines.clone_from(&lineage.routines);
        if !known.is_of_dbt {
            reading.blind_spots = lineage.unplaced(&outcome).to_facet();
        }
        return reading;
    };
    if is_logged || is_bare {
        if has_routines {
            reading.take_from_routines(event, &lineage, &namespace, &settings);
        }
    } else if !known.is_of_dbt {
        // dbt's own graph says more than the SELECT of one model.
        reading.omitted = omissions(event, &lineage, &outcome, &|table| known.named(table));
    }
    // The columns of a renamed table come from those under its old name.
    let old_names = event.outputs.iter().filter_map(Dataset::renamed_from);
    let is_listed = |name: &&Node| event.inputs.iter().chain(&reading.omitted[0]).any(|it| it.node == **name);
    let old_names = Vec::from_iter(old_names.filter(|it| !is_listed(it)).map(Dataset::of));
    reading.omitted[0].extend(old_names);
    reading.trimmed = without_ctes(event, &lineage, &known);
    reading.writes_some_columns = !lineage.inserts_whole_rows
        && !lineage.flows.is_empty()
        && lineage.flows.iter().all(|it| it.effect == Effect::Change);
    let mut whole = reading.completed(event);
    if known.is_of_dbt && !reading.trimmed.is_empty() {
        // They get the edges of columns, and are no inputs of the run.
        whole.to_mut().inputs.extend(unlisted_sources(event, &lineage, &known));
    }
    let known = Known::of(&whole, settings.dialect, &stored);
    if matches!(whole, Cow::Owned(_)) {
        lineage = super::read(&text.query, &settings, &|name| table(&known, name));
        outcome = lineage.outcome();
    }
    let places = HashMap::from_iter(
        whole
            .inputs
            .iter()
            .zip(whole.outputs.len()..)
            .chain(whole.outputs.iter().zip(0..))
            .map(|(it, at)| (&it.node, at)),
    );
    let place = |table: &str| places.get(known.described(table)?.node).copied();
    for (table, written) in &outcome {
        let output = place(table).filter(|&at| at < whole.outputs.len());
        reading
            .types
            .extend(output.zip(written.fate).and_then(|(at, fate)| Some((at, fate, fate.to_facet()?))));
    }
    let outputs = Vec::from_iter((0..whole.outputs.len() as u32).map(NodeId));
    reading.script =
        Script::new(&lineage, &outcome, &|table| place(table).map(|at| NodeId(at as u32)), &outputs, &[]);
    if !known.is_of_dbt {
        reading.blind_spots = blind_spots(event, &text, &namespace, (&lineage, &outcome), &known);
    }
    let dataset = |table: &str| known.dataset(table).unwrap_or_else(|| Node::dataset(&namespace, table));
    reading.ties = ties(&lineage, &dataset);
    reading.renames = lineage.renames().into_iter().map(|(to, from)| [from, to].map(dataset)).collect();
    reading.binding = Binding::of(settings.dialect);
    if is_logged {
        lineage.skip_leavers(&outcome);
    }
    if is_undone(event) {
        lineage.flows.iter_mut().for_each(|flow| flow.has_run = false);
    }
    reading.columns = columns(&whole, &lineage, &known, &reading.trimmed, is_logged);
    let is_short = lineage.doubts.iter().any(|it| it.kind == DoubtKind::Columns) || lineage.has_call;
    // Only our own readers say which database is in use.
    reading.wants_schemas =
        (is_logged || text.database.is_some()) && is_short && (lineage.has_call || !whole.outputs.is_empty());
    reading.schema_moves = lineage.schema_moves(&namespace, event.run_id().is_some());
    reading.routines = lineage.routines_in(&namespace);
    reading
}

fn ties(lineage: &Lineage, dataset: &dyn Fn(&str) -> Node) -> Vec<(Attachment<Node>, bool)> {
    let others =
        lineage.flows.iter().filter(|it| !lineage.ties.is_empty() && it.effect != Effect::Feed(Fate::Parent));
    let read = set_of(others.flat_map(|it| &it.sources));
    let placed = |Attachment { family, parent, child, turn }: &Attachment<Arc<str>>| {
        let is_read = child.as_ref().is_some_and(|it| read.contains(it));
        let (parent, child) = (dataset(parent), child.as_deref().map(dataset));
        (Attachment { family: family.clone(), parent, child, turn: *turn }, is_read)
    };
    lineage.ties.iter().map(placed).collect()
}

/// An event with no dataset is in the namespace of the routines that it calls, if they have only one.
fn namespace_of(event: &Event, text: &SqlText, context: &SqlContext) -> Option<String> {
    let datasets = event.outputs.iter().chain(&event.inputs);
    let of_routines = set_of(context.routines.iter().filter_map(|it| it.sql.namespace.as_deref()));
    let named = text
        .namespace
        .as_deref()
        .or_else(|| namespace_of_tables(datasets.flat_map(Dataset::names).map(|it| it.namespace())));
    named.or(only(of_routines.into_iter())).map(String::from)
}

fn is_undone(event: &Event) -> bool {
    matches!(event.event_type(), Some(EventType::Abort | EventType::Other))
}

fn has_failed(event: &Event) -> bool {
    event.event_type() == Some(EventType::Fail)
}

/// A producer that lists inputs had all of the text. So what cannot be parsed here reads only tables that it names.
fn blind_spots(
    event: &Event,
    text: &SqlText,
    namespace: &str,
    (lineage, outcome): (&Lineage, &Outcome),
    known: &Known<'_>,
) -> Option<Facet> {
    let written =
        lineage.writes().into_iter().filter(|it| at_location(it).is_none()).find_map(|it| known.named(it));
    let namespace = written.map_or(namespace, |it| it.1.namespace());
    let mut spots = lineage.blind_spots(outcome, namespace, &|table| known.dataset(table));
    if text.namespace.is_none()
        && !event.inputs.is_empty()
        && !lineage.reads_unnamed
        && lineage.unseen.is_none()
    {
        let datasets = event.inputs.iter().flat_map(Dataset::names);
        let listed = set_of(datasets.filter_map(|it| BlindSpots::words_of(it.name()).next_back()));
        spots.words = Some(Vec::from_iter(&set_of(BlindSpots::words_of(&text.query)) - &listed));
    }
    spots.to_facet()
}

impl Reading {
    /// Adds what a log's reader would have, had it known the routines.
    fn take_from_routines(&mut self, event: &Event, lineage: &Lineage, namespace: &str, settings: &Settings) {
        let mut filled = Event { inputs: Vec::new(), outputs: Vec::new(), ..event.clone() };
        if lineage.fill(&mut filled, namespace, settings.dialect).is_err() {
            return;
        }
        self.pairs = filled.facets().iter().find(|it| it.name() == "lineage").cloned();
        self.omitted =
            [(&filled.inputs, &event.inputs), (&filled.outputs, &event.outputs)].map(|(all, sent)| {
                let sent = set_of(sent.iter().map(Dataset::node));
                let new = all.iter().filter(|it| !it.is_dropped() && !sent.contains(&it.node));
                // What the run has made of its outputs counts only if it completes.
                new.map(|it| Dataset {
                    facets: it.facets.iter().filter(|it| it.name() == READ_AS_FOLDER).cloned().collect(),
                    ..it.clone()
                })
                .collect()
            });
    }
}

impl Lineage {
    pub fn routines_in(&self, namespace: &str) -> Vec<Routine> {
        let mut routines = self.routines.clone();
        routines.iter_mut().for_each(|it| it.sql.namespace = Some(namespace.into()));
        routines
    }
}
