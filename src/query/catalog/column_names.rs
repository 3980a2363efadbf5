//! The names of a dataset's columns, which its schema or its lineage may give.

use super::every_name::each_name_until;
use super::{FacetReader, columns_of};
use crate::model::{Field, Interval, Kind, Node, NodeId, Time, set_of};
use crate::query::view::Snapshot;
use crate::{Cancel, Result};

impl FacetReader<'_> {
    /// The columns of a dataset that have an edge at `time` and are not in its `schema`, in order.
    pub fn beyond_schema(&self, dataset: NodeId, schema: &[Field], time: Time) -> Result<Vec<String>> {
        let described = set_of(schema.iter().map(|it| it.name.as_str()));
        let mut names = Vec::new();
        for column in columns_of(&self.pinned, dataset)? {
            let name = self.pinned.name(column)?.column;
            if name != "*" && !described.contains(name) && self.has_edge(column, Interval::instant(time))? {
                names.push(name.to_owned());
            }
        }
        names.sort();
        Ok(names)
    }
}

/// The columns at `time` whose full name holds every word of `text`, and whose own name holds one. The closest are first.
pub(crate) fn search_columns(
    snapshot: &Snapshot,
    text: &str,
    time: Time,
    cancel: &Cancel,
) -> Result<Vec<Node>> {
    let text = text.to_lowercase().replace('#', " ");
    let words = Vec::from_iter(text.split_whitespace());
    let mut datasets = Vec::new();
    each_name_until(snapshot, cancel, |id, _| datasets.extend((id.kind() == Kind::Dataset).then_some(id)))?;

    let mut reader = FacetReader::new(snapshot);
    let mut found = Vec::new();
    for id in datasets {
        cancel.check()?;
        reader.pinned.renew();
        if reader.pinned.resolve(id)? != id {
            continue;
        }
        let schema = reader.schema(id, time)?;
        let others = reader.beyond_schema(id, &schema, time)?;
        for column in schema.into_iter().map(|it| it.name).chain(others) {
            let own = column.to_lowercase();
            if words.iter().any(|word| own.contains(word)) {
                let node = snapshot.node(id)?.with_column(&column);
                let full = node.to_string().to_lowercase();
                let is_partial = !words.contains(&own.as_str());
                found.extend(words.iter().all(|word| full.contains(word)).then_some((is_partial, node)));
            }
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(_, node)| node).collect())
}
