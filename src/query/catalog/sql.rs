//! What SQL says of a table, and where a column's lineage comes from.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::{Profile, SqlColumns, SqlOrigin};
use crate::model::{Direction, Interval, Kind, Meaning, Node, NodeId, Order, Time};
use crate::query::view::{Snapshot, versions};
use crate::storage::schema::Observation;

/// One claimant's word on how a column is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ColumnLineage {
    /// The job, dbt project or other source that claims the edges.
    pub by: Node,
    /// How it was learnt: `reported` in an event, from an event's `sql`, `reported and sql`, from a `script`, from
    /// `dbt`'s compiled code, or `stated` in an edge list or by hand.
    pub origin: &'static str,
    /// The last expression on the way to the column that is more than a name, where SQL gave it.
    pub expression: Option<String>,
    /// The columns whose values flow into it.
    pub direct: Vec<Node>,
    /// Those that only bear on it, as a filter does.
    pub indirect: Vec<Node>,
}

impl FacetReader<'_> {
    /// What each job's and project's SQL last said of a table, with the time, the latest first.
    pub fn sql_columns(&mut self, table: NodeId, time: Time) -> Result<Vec<(NodeId, Time, SqlColumns)>> {
        let mut found = self.latest_of_each(table, Observation::SQL_COLUMNS, time)?;
        found.order_by(|a, b| (b.0.time, b.1.json()).cmp(&(a.0.time, a.1.json())));
        let mut all = Vec::new();
        for (observation, facet) in found {
            let Some(columns) = SqlColumns::of(&facet) else { continue };
            let is_current = self.is_current(table, observation.author(), &columns, time)?;
            all.extend(is_current.then_some((observation.author(), observation.time, columns)));
        }
        Ok(all)
    }

    /// Whether what a project said of a model is of the code that it has at `time`.
    pub(super) fn is_current(
        &mut self,
        table: NodeId,
        by: NodeId,
        columns: &SqlColumns,
        time: Time,
    ) -> Result<bool> {
        Ok(columns.origin != SqlOrigin::Dbt
            || self
                .in_projects(table, time)?
                .iter()
                .any(|it| it.project == by && Profile::new([&it.facet]).dbt_checksum() == columns.checksum))
    }
}

/// Who says what of the way in which a column is made, at `time`.
pub(crate) fn column_lineage(snapshot: &Snapshot, column: NodeId, time: Time) -> Result<Vec<ColumnLineage>> {
    let mut reader = FacetReader::new(snapshot);
    let column = reader.pinned.resolve(column)?;
    let name = snapshot.node(column)?.column().unwrap_or_default().to_owned();
    let mut inputs = BTreeMap::<_, [BTreeSet<_>; 2]>::new();
    for version in versions(&mut reader.pinned.claims(Direction::Upstream), column, |_| true)? {
        if !version.interval.contains(time) {
            continue;
        }
        for claimant in version.claimants(time) {
            inputs.entry(claimant).or_default()[usize::from(version.label.is_indirect())]
                .insert(snapshot.node(version.peer)?);
        }
    }
    let from_sql = reader.sql_columns(column, time)?;
    // A constant has no edges.
    if let Some((by, _, columns)) = from_sql.first()
        && columns.column(&name).is_some()
    {
        let table = reader.pinned.table_of(column)?;
        if inputs.is_empty() && reader.has_edge(table, Interval::instant(time))? {
            inputs.entry(*by).or_default();
        }
    }
    let reported = reader.named(column, &["columnLineage"], time)?;
    let is_reported = reported
        .iter()
        .any(|it| matches!(it.meaning(), Meaning::Columns(it) if it.fields.iter().any(|it| it.0 == name)));
    let mut all = Vec::new();
    for (claimant, [direct, indirect]) in inputs {
        let sql = from_sql.iter().find(|it| it.0 == claimant).map(|it| &it.2);
        let origin = match sql.map(|it| it.origin) {
            Some(SqlOrigin::Dbt) => "dbt",
            Some(SqlOrigin::Script) => "script",
            Some(SqlOrigin::Event) if is_reported => "reported and sql",
            Some(SqlOrigin::Event) => "sql",
            None if claimant.kind() == Kind::Source => "stated",
            None => "reported",
        };
        let expression = sql.and_then(|it| it.column(&name)?.expression.clone());
        let direct = Vec::from_iter(direct);
        let indirect = Vec::from_iter(indirect);
        all.push(ColumnLineage { by: snapshot.node(claimant)?, origin, expression, direct, indirect });
    }
    all.order_by(|a, b| a.by.cmp(&b.by));
    Ok(all)
}

/// The doubts about the SQL that last made a table.
pub(crate) fn sql_doubts(snapshot: &Snapshot, table: NodeId, time: Time) -> Result<Vec<(Node, String)>> {
    let latest = FacetReader::new(snapshot).sql_columns(table, time)?.into_iter().next();
    let Some((by, _, columns)) = latest else { return Ok(Vec::new()) };
    let by = snapshot.node(by)?;
    if !snapshot.graph.is_whole() && !columns.doubts.is_empty() {
        // A doubt may name any table of the SQL.
        return Ok(vec![(by, "one place or more, the lineage is in doubt".into())]);
    }
    Ok(columns.doubts.into_iter().map(|it| (by.clone(), it)).collect())
}
