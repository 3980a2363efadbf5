//! Amundsen's lineage of tables and of columns.

use super::import::Found;
use crate::formats::record::Record;
use crate::model::Node;
use crate::{Error, Result};

pub(in crate::formats) fn read(record: &Record, found: &mut Found<'_>) -> Result<()> {
    let has_columns = record.text(&["source_column_key"]).is_some();
    let [source, target] = ["source", "target"].map(|end| {
        let heading = format!("{end}_{}_key", if has_columns { "column" } else { "table" });
        let key = record.text(&[&heading]).unwrap_or_default();
        let form = if has_columns { "/column" } else { "" };
        let refuse =
            || Error::invalid(format!("{heading}: {key:?} is not database://cluster.schema/table{form}"));
        node(&key, has_columns).ok_or_else(refuse)
    });
    let (source, target) = (source?, target?);
    found.edge(&source, &target, None)?;
    let [from, to] = [source, target].map(|it| it.as_ref().dataset().to_node());
    if has_columns && from != to { found.edge(&from, &to, None) } else { Ok(()) }
}

fn node(key: &str, is_column: bool) -> Option<Node> {
    let (database, rest) = key.split_once("://")?;
    let (place, path) = rest.split_once('/')?;
    let (cluster, schema) = place.split_once('.')?;
    let table = |name| Node::dataset(format!("{database}://{cluster}"), format!("{schema}.{name}"));
    if !is_column {
        return Some(table(path));
    }
    path.split_once('/').map(|(name, column)| table(name).with_column(column.replace('/', ".")))
}
