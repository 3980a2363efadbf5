//! A dataset's columns, and how they changed.
//!
//! A reader may list only the columns that it touched. So its schema adds to the writer's, and makes no change.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::{Profile, SqlColumn, SqlColumns, SqlOrigin};
use crate::model::{Facet, Field, Interval, Node, NodeId, Time, set_of};
use crate::storage::schema::Observation;

/// A column that came, went or changed its type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct SchemaChange {
    /// The column.
    #[serde(flatten)]
    pub column: Node,
    /// When the new schema was first reported.
    pub time: Time,
    /// The column before, unless it is new.
    pub before: Option<Field>,
    /// The column after, unless it is gone.
    pub after: Option<Field>,
}

impl FacetReader<'_> {
    /// The schemas that readers have sent by `time`, since the last of a writer. The widest comes first, and then
    /// the latest.
    pub(super) fn read_schemas(&mut self, node: NodeId, time: Time) -> Result<Vec<Facet>> {
        let mut read = self.latest_of_each(node, Observation::READ_SCHEMAS, time)?;
        if !read.is_empty() {
            let written = self.schema_sent(node, time)?;
            read.retain(|(observation, _)| Some(observation.time) > written);
        }
        read.sort_by_cached_key(|(observation, facet)| {
            Reverse((Profile::new([facet]).schema().len(), observation.time, facet.json().to_owned()))
        });
        Ok(read.into_iter().map(|(_, facet)| facet).collect())
    }

    /// When a writer last sent a `schema` facet, up to `time`.
    pub(super) fn schema_sent(&mut self, node: NodeId, time: Time) -> Result<Option<Time>> {
        Ok(self.last_sent(node, Facet::name_hash("schema"), time)?.map(|(sent, _)| sent))
    }

    /// Whether a column that the schema lacks is known not to exist. dbt lists only those that someone has documented.
    pub(super) fn knows_all_columns(&mut self, node: NodeId, time: Time) -> Result<bool> {
        Ok(self.has_writers_schema(node, time)? && self.named(node, &Profile::OF_DBT, time)?.is_empty())
    }

    /// Whether dbt's compiled code or its catalog gives all of a dataset's columns.
    pub(super) fn dbt_knows_all_columns(&mut self, node: NodeId, time: Time) -> Result<bool> {
        Ok(self.sql_columns(node, time)?.iter().any(|it| it.2.origin == SqlOrigin::Dbt && it.2.is_complete))
    }

    /// Whether a writer has listed a dataset's columns.
    pub fn has_writers_schema(&mut self, node: NodeId, time: Time) -> Result<bool> {
        Ok(!Profile::new(&self.named(node, &["schema"], time)?).schema().is_empty())
    }

    /// The columns by the word of a writer, or else of a manifest.
    pub(super) fn stated_schema(&mut self, node: NodeId, time: Time) -> Result<Vec<Field>> {
        Ok(Profile::new(&self.named(node, &Profile::SCHEMA, time)?).schema())
    }

    /// Where no writer has listed all columns, those that a script, a model or dbt's catalog gives are added.
    pub fn schema(&mut self, node: NodeId, time: Time) -> Result<Vec<Field>> {
        let mut fields = self.reported_schema(node, time)?;
        let made = self.sql_columns(node, time)?.into_iter().find(|it| it.2.origin != SqlOrigin::Event);
        if let Some((_, _, made)) = made
            && (made.origin == SqlOrigin::Dbt || !self.has_writers_schema(node, time)?)
        {
            let mut places: foldhash::HashMap<_, _> =
                fields.iter().enumerate().map(|(at, it)| (it.name.to_lowercase(), at)).collect();
            for SqlColumn { name, data_type, .. } in made.columns {
                let at = *places.entry(name.to_lowercase()).or_insert(fields.len());
                fields.extend((at == fields.len()).then_some(Field {
                    name,
                    data_type: None,
                    description: None,
                }));
                fields[at].data_type = fields[at].data_type.take().or(data_type);
            }
        }
        Ok(fields)
    }

    /// The stated columns, with those that readers have sent since.
    pub(super) fn reported_schema(&mut self, node: NodeId, time: Time) -> Result<Vec<Field>> {
        let (stated, read) = (self.stated_schema(node, time)?, self.read_schemas(node, time)?);
        if read.is_empty() {
            return Ok(stated);
        }
        // What dbt documents mostly lacks the types.
        let (first, last) =
            if self.has_writers_schema(node, time)? { (stated, Vec::new()) } else { (Vec::new(), stated) };
        let read = read.iter().map(|facet| Profile::new([facet]).schema());
        let schemas = [first].into_iter().chain(read).chain([last]);
        let mut fields = Vec::new();
        let mut seen = foldhash::HashSet::default();
        for schema in schemas {
            let start = fields.len();
            fields.extend(schema.into_iter().filter(|it| !seen.contains(&it.name.to_ascii_lowercase())));
            seen.extend(fields[start..].iter().map(|it| it.name.to_ascii_lowercase()));
        }
        Ok(fields)
    }

    /// How a dataset's schema changed after the first instant of `window`. To learn a schema, or to
    /// lose sight of it, is no change.
    pub fn schema_changes(&mut self, dataset: NodeId, window: Interval) -> Result<Vec<SchemaChange>> {
        let mut changes = self.stated_changes(dataset, window)?;
        let is_alike = |a: &SchemaChange, b: &SchemaChange| {
            let [one, other] = [a, b].map(|it| {
                (it.column.column().map(str::to_lowercase), it.before.is_some(), it.after.is_some())
            });
            one == other
        };
        let of_dbt = self.changes_in_dbt(dataset, window)?;
        changes.retain(|stated| of_dbt.iter().all(|it| !is_alike(it, stated)));
        changes.extend(of_dbt);
        changes.sort_by_key(|it| it.time);
        Ok(changes)
    }

    /// Those between manifests that give all of a table's columns.
    fn changes_in_dbt(&mut self, dataset: NodeId, window: Interval) -> Result<Vec<SchemaChange>> {
        if self.series(dataset, Observation::PROJECTS)?.is_empty() {
            return Ok(Vec::new());
        }
        let mut turns =
            set_of(self.observed(dataset, Observation::PROJECTS, window)?.iter().map(|it| it.time));
        turns.insert(window.start);
        let mut changes = Vec::new();
        let mut old = None::<SqlColumns>;
        for time in turns {
            let mut all = self.sql_columns(dataset, time)?.into_iter().map(|it| it.2);
            let Some(new) = all.find(|it| it.origin == SqlOrigin::Dbt && it.is_complete) else { continue };
            for name in set_of(
                old.iter()
                    .flat_map(|old| old.columns.iter().chain(&new.columns))
                    .map(|it| it.name.to_lowercase()),
            ) {
                let [before, after] = [old.as_ref().and_then(|it| it.column(&name)), new.column(&name)];
                let types = before.zip(after).map(|(a, b)| a.data_type.as_ref().zip(b.data_type.as_ref()));
                let has_changed = types.is_none_or(|it| it.is_some_and(|(a, b)| a != b));
                if !has_changed {
                    continue;
                }
                let Some(own) = after.or(before) else { continue };
                let field = |it: &SqlColumn| Field {
                    name: it.name.clone(),
                    data_type: it.data_type.clone(),
                    description: None,
                };
                let column = self.pinned.name(dataset)?.to_node().with_column(&own.name);
                changes.push(SchemaChange {
                    column,
                    time,
                    before: before.map(field),
                    after: after.map(field),
                });
            }
            old = Some(new);
        }
        Ok(changes)
    }

    fn stated_changes(&mut self, dataset: NodeId, window: Interval) -> Result<Vec<SchemaChange>> {
        let turns = self.turns(dataset, &Profile::SCHEMA, window)?;
        let mut changes = Vec::new();
        let by_name = |fields: Vec<Field>| {
            fields.into_iter().map(|it| (it.name.clone(), it)).collect::<BTreeMap<_, _>>()
        };
        let mut old = if turns.is_empty() {
            BTreeMap::new()
        } else {
            by_name(self.stated_schema(dataset, window.start)?)
        };
        for time in turns {
            let new = by_name(self.stated_schema(dataset, time)?);
            if new.is_empty() {
                continue;
            }
            // A column that dbt no longer documents is still there if a reader has seen it.
            let still_there = by_name(self.reported_schema(dataset, time)?);
            let names = old.keys().filter(|name| new.contains_key(*name) || !still_there.contains_key(*name));
            for name in names.chain(new.keys().filter(|name| !old.is_empty() && !old.contains_key(*name))) {
                let (before, after) = (old.get(name).cloned(), new.get(name).cloned());
                let types = before
                    .as_ref()
                    .zip(after.as_ref())
                    .map(|(old, new)| old.data_type.as_ref().zip(new.data_type.as_ref()));
                if types.is_none_or(|types| types.is_some_and(|(old, new)| !old.eq_ignore_ascii_case(new))) {
                    let column = self.pinned.name(dataset)?.to_node().with_column(name);
                    changes.push(SchemaChange { column, time, before, after });
                }
            }
            old = new;
        }
        Ok(changes)
    }
}
