//! The tables that hooks fill.

use super::Project;
use crate::model::{Code, Compiled, Node, Resource, set_of};
use crate::sql::{self, Fill, Nodes};

impl Project {
    /// One resource for each table that the hooks of the node `at` some place fill from others. One with no table
    /// stands for the hooks that cannot be followed.
    pub(super) fn read_hooks(&self, at: usize, owner: &mut Resource) -> Vec<Resource> {
        let id = format!("hook.{}", owner.unique_id);
        let nowhere = Node::dataset(&self.namespace, &id);
        let text = owner.code.hooks.join("\n;\n");
        let own = owner.dataset.as_ref().unwrap_or(&nowhere);
        let lineage =
            if text.is_empty() { sql::Lineage::default() } else { self.read(&text, own, &owner.parents) };
        let outcome = lineage.outcome();
        let mut hooks = Vec::new();
        let before = owner.code.hooks[..owner.code.pre_hooks].join("\n;\n");
        let before =
            if before.is_empty() { sql::Lineage::default() } else { self.read(&before, own, &owner.parents) };
        if let Some(compiled) = &mut owner.compiled {
            compiled.hooks_misfits =
                lineage.misfits.iter().map(|it| format!("in a hook, {}", it.text)).collect();
        }
        for (table, flows) in lineage.by_target() {
            let read =
                set_of(flows.iter().flat_map(|it| &it.sources).map(AsRef::as_ref).filter(|it| *it != table));
            if read.is_empty() {
                continue;
            }
            let Some(dataset) = self.dataset(table) else { continue };
            let replaces = outcome.get(table).is_some_and(|it| it.fill == Fill::Whole && it.is_sure);
            let compiled = Compiled {
                replaces,
                is_before: before.writes().contains(table),
                ..self.compiled(&lineage, &flows, &dataset, read)
            };
            let unique_id = format!("{id}.{table}");
            let checksum = format!("{unique_id} {text}");
            hooks.push(Resource {
                unique_id,
                checksum,
                dataset: Some(dataset),
                compiled: Some(compiled),
                parents: vec![at],
                ..Resource::default()
            });
        }
        if lineage.unseen.is_some() || owner.code.words_in_unread_hooks.is_some() {
            // The body of a procedure may name any table.
            let words_in_unread_hooks =
                if lineage.unseen.is_some() { None } else { owner.code.words_in_unread_hooks.clone() };
            let code = Code { words_in_unread_hooks, ..Code::default() };
            hooks.push(Resource { unique_id: id, parents: vec![at], code, ..Resource::default() });
        }
        hooks
    }
}
