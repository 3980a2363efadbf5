//! Names that look like one table, whatever the rules.

use std::borrow::Cow;

use super::standard::{folded, ignores_case, partition_start, plain, standard_namespace};
use crate::model::{Kind, Node, NodeRef, Partition};

/// What look-alikes have in common: the name by the standard rules, and in lower case unless its platform is known to
/// tell cases apart.
pub(crate) struct Likeness<'a> {
    namespace: String,
    name: Cow<'a, str>,
    /// The part of the table that the name stands for.
    pub partition: Partition,
}

impl<'a> Likeness<'a> {
    pub fn of(dataset: NodeRef<'a>) -> Self {
        let namespace = standard_namespace(dataset.namespace);
        let start = partition_start(&namespace, dataset.name).unwrap_or(dataset.name.len());
        let (table, partition) = dataset.name.split_at(start);
        let name = match plain(&namespace, table) {
            name if ignores_case(&namespace) == Some(false) => name,
            Cow::Borrowed(name) => folded(&namespace, name),
            Cow::Owned(name) => folded(&namespace, &name).into_owned().into(),
        };
        Self { namespace, name, partition: Partition::parse(partition) }
    }

    pub fn table(&self) -> NodeRef<'_> {
        NodeRef::new(Kind::Dataset, &self.namespace, &self.name)
    }
}

/// Whether two names in one event may be one table: they differ only in how the namespace is written, in case,
/// in slashes at the ends, or in that one leaves out the database or the schema.
pub(crate) fn may_be_same_table(first: &Node, second: &Node) -> bool {
    let [a, b] = [first, second].map(|node| node.name().trim_matches('/').to_lowercase());
    (a == b || ends_with_parts(&a, &b) || ends_with_parts(&b, &a))
        && standard_namespace(first.namespace()) == standard_namespace(second.namespace())
}

/// Whether `end` is the last parts of a dotted name.
pub(crate) fn ends_with_parts(name: &str, end: &str) -> bool {
    name.strip_suffix(end).is_some_and(|start| start.ends_with('.'))
}
