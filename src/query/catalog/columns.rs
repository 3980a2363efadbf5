//! Finding a dataset's columns.

use std::collections::BTreeSet;

use super::facets::FacetReader;
use crate::model::{Kind, Node, NodeId, NodeRef, Time, sorted};
use crate::query::view::Snapshot;
use crate::storage::schema::{COLUMNS, ColumnRow};
use crate::storage::{Pinned, Record, Relations};
use crate::{Error, ErrorKind, Result};

/// The columns of a dataset that lineage has ever named.
pub(crate) fn columns_of(mut pinned: &Pinned<'_>, dataset: NodeId) -> Result<BTreeSet<NodeId>> {
    let mut table = COLUMNS.open(&pinned.graph.txn);
    let mut columns = BTreeSet::new();
    for dataset in pinned.names(dataset)? {
        for row in table.scan(ColumnRow { dataset, ..ColumnRow::MIN }, |row| row.dataset == dataset) {
            let column = row?.column;
            if pinned.graph.has(column) {
                let listed = pinned.listed_as(column)?;
                columns.extend(pinned.is_listed(listed)?.then_some(listed));
            }
        }
    }
    Ok(columns)
}

pub(crate) fn columns(snapshot: &Snapshot, dataset: NodeId) -> Result<Vec<Node>> {
    let pinned = snapshot.graph.pin();
    sorted(
        columns_of(&pinned, pinned.resolve(dataset)?)?.into_iter().map(|id| Ok(pinned.name(id)?.to_node())),
    )
}

/// The column `name` of a dataset, or failing that the one that it is nested in. `None` if no
/// lineage names it and there is no reason to think that it does not exist.
pub(crate) fn column(snapshot: &Snapshot, dataset: NodeId, name: &str, time: Time) -> Result<Option<NodeId>> {
    let pinned = snapshot.graph.pin();
    let table = pinned.name(pinned.resolve(dataset)?)?;
    if table.kind != Kind::Dataset {
        return Err(Error::invalid(format!("{table} is a {}, and only a dataset has columns", table.kind)));
    }
    let outer = name.rmatch_indices('.').map(|(dot, _)| &name[..dot]);
    for column in [name].into_iter().chain(outer) {
        if let Some(id) = snapshot.id(NodeRef { kind: Kind::Column, column, ..table })? {
            return Ok(Some(id));
        }
    }
    let mut known = BTreeSet::new();
    for id in columns_of(&pinned, dataset)? {
        known.insert(pinned.name(id)?.column.to_owned());
    }
    let mut reader = FacetReader::new(snapshot);
    let schema = [reader.schema(dataset, time)?, reader.schema(dataset, Time::MAX.previous())?].concat();
    // Producers disagree about case, as SQL lets them.
    if schema.iter().any(|it| it.name == name)
        && let Some(column) = known.iter().find(|it| it.eq_ignore_ascii_case(name))
    {
        return snapshot.id(NodeRef { kind: Kind::Column, column, ..table });
    }
    let has_schema = reader.knows_all_columns(dataset, Time::MAX.previous())?
        || reader.dbt_knows_all_columns(dataset, Time::MAX.previous())?;
    known.extend(schema.into_iter().map(|field| field.name));
    let is_near = |other: &String| other.eq_ignore_ascii_case(name) || strsim::osa_distance(other, name) == 1;
    // Lineage from `*` says that there are columns which nobody has named.
    let has_more = known.remove("*");
    if known.contains(name) || !(has_schema || !has_more && known.iter().any(is_near)) {
        return Ok(None);
    }
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_by_cached_key(|other| strsim::osa_distance(&other.to_lowercase(), &name.to_lowercase()));
    known.truncate(10);
    let candidates = known.iter().map(|column| table.to_node().with_column(column)).collect();
    let message = format!("{table} has no column {name:?}; the nearest are {}", known.join(", "));
    Err(Error::new(ErrorKind::NotFound, message).with_candidates(candidates))
}
