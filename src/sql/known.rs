//! The tables that an event's SQL may mean.

use std::borrow::Cow;

use foldhash::HashMap;

use super::edges::{Nodes, usual_spelling};
use super::supplied_columns::reported;
use super::{Dialect, Table, Tables};
use crate::facets::Profile;
use crate::model::{Event, Node, NodeRef};
use crate::naming::location_of;

/// What an event says of its datasets.
pub(super) struct Known<'a> {
    dialect: Dialect,
    pub is_of_dbt: bool,
    /// Only their names, as many of those may share one wide schema.
    tables: Tables,
    /// The inputs, and then the outputs.
    pub datasets: Vec<Described<'a>>,
    /// The place among those of the dataset of each table and of each file, and that name of it.
    places: HashMap<Cow<'a, str>, (usize, &'a Node)>,
    /// By the dataset, and then by the name in lower case.
    spellings: HashMap<&'a Node, HashMap<String, String>>,
}

pub(super) struct Described<'a> {
    pub node: &'a Node,
    pub columns: Vec<String>,
    is_complete: bool,
}

impl<'a> Known<'a> {
    pub fn described(&self, table: &str) -> Option<&Described<'a>> {
        self.places.get(table).map(|&(at, _)| &self.datasets[at])
    }

    pub fn named(&self, table: &str) -> Option<(&'a Node, &'a Node)> {
        self.places.get(table).map(|&(at, name)| (self.datasets[at].node, name))
    }

    pub fn table(&self, name: &str) -> Option<Table> {
        let name = self.tables.nearest(name)?.name.clone();
        let described = self.described(&name)?;
        Some(Table {
            name,
            columns: described.columns.clone(),
            is_complete: described.is_complete,
            families: Vec::new(),
        })
    }

    /// `stored` has the columns of tables that the event does not describe.
    pub fn of(event: &'a Event, dialect: Dialect, stored: &Tables) -> Self {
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
            let stored = stored.named(dataset.node.name());
            let mut listed: Vec<_> =
                schema.into_iter().map(|it| it.name).filter(|it| !it.contains('.')).collect();
            listed.extend(stored.iter().flat_map(|it| it.columns.clone()));
            let spellings = known.spellings.entry(&dataset.node).or_default();
            let named = in_lineage.remove(&dataset.node.as_ref()).unwrap_or_default();
            for name in named.into_iter().chain(listed.iter().map(String::as_str)) {
                spellings.entry(name.to_lowercase()).or_insert_with(|| name.into());
            }
            // A reader may list only the columns that it touched, and dbt only those that are documented.
            let is_complete = stored.map_or(at >= event.inputs.len() && !is_of_dbt, |it| it.is_complete);
            for name in dataset.names() {
                known.tables.insert(Table { name: name.name().into(), ..Table::default() });
                known.places.insert(name.name().into(), (at, name));
                known.places.insert(location_of(name.as_ref()).into(), (at, name));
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
