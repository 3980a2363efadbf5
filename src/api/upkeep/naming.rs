//! `naming`, where it sets the rules.

use std::collections::{BTreeMap, BTreeSet};

use super::overrides::dry_run_note;
use crate::api::request::{answer, request};
use crate::api::{Action, Context, Reply};
use crate::model::{Note, NoteCode, Order, set_of};
use crate::{Kind, Naming, Node, Result, Snapshot, Store, words};

request! {
    /// Sets the naming rules, for all of a store's history.
    SetNamingRequest {
        optional {
            /// The rules, in place of those that the store has. With none, it keeps them.
            rules: Option<Naming>,
        }
        /// Add the standard rules.
        pub standard: bool,
        /// Say what would be joined or parted, and change nothing.
        pub dry_run: bool,
    }
}

answer! {
    /// What a change of naming rules does to the nodes.
    pub struct SetNamingAnswer {
        /// The rules from then on, as the text of their file.
        pub rules: String,
        /// Whether those are other rules than before.
        pub changed: bool,
        /// Each dataset that takes in others, or is listed under another name, with the names that were listed.
        pub joined: Vec<NameGroup>,
        /// Each dataset that was listed, with the names that are now listed apart from it or in its place.
        pub parted: Vec<NameGroup>,
        /// The jobs that are now taken as one-off queries, or as loops over tables, or no longer are.
        pub jobs: Vec<Node>,
    }

    /// A node and some other names.
    pub struct NameGroup {
        /// The node.
        pub node: Node,
        /// The others, in order.
        pub names: Vec<Node>,
    }
}

impl Action for SetNamingRequest {
    type Answer = SetNamingAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Result<Reply<SetNamingAnswer>> {
        let (mut batch, before) = store.write_beside_snapshot(self.dry_run)?;
        let rules = self.rules.as_ref().map_or_else(|| before.naming(), Ok)?;
        let rules = if self.standard { rules.with_standard()? } else { rules.clone() };
        let changed = batch.set_naming(&rules)?;
        let after = batch.snapshot()?;
        let joined = taken_in(&before, after)?;
        let mut parted = taken_in(after, &before)?;
        // What is only listed under another name shows both ways.
        let renamed = set_of(joined.iter().flat_map(|it| it.names.iter().map(|name| (name, &it.node))));
        parted.retain(|it| !matches!(&it.names[..], [name] if renamed.contains(&(&it.node, name))));
        let old = before.naming()?;
        let mut jobs = Vec::new();
        before.each_name(|_, name| {
            jobs.extend(
                (name.kind == Kind::Job && old.jobs(name) != rules.jobs(name)).then(|| name.to_node()),
            );
        })?;
        jobs.order();
        let horizon = if changed { before.compacted_before() } else { None };
        let compacted = horizon.map(|horizon| {
            let text = format!(
                "Runs before {horizon} are compacted. Their edges stay as the rules of that time made them: with a table in place of its partitions, and with each job as it was taken then."
            );
            Note::new(NoteCode::RunsCompacted, text)
        });
        let notes = [compacted, note_idle(&rules, after)?, self.dry_run.then(dry_run_note)];
        let commit = if changed && !self.dry_run { batch.commit()? } else { store.snapshot()?.commit() };
        let answer = SetNamingAnswer { rules: rules.as_str().into(), changed, joined, parted, jobs };
        Ok(Reply::at(answer, commit.id).noting(notes.into_iter().flatten()))
    }
}

/// The datasets that `to` lists for those that `from` lists under other names.
fn taken_in(from: &Snapshot, to: &Snapshot) -> Result<Vec<NameGroup>> {
    let mut listed = Vec::new();
    let pinned = from.graph.pin();
    for id in from.graph.counts.ids(Kind::Dataset) {
        if pinned.resolve(id)? == id && !from.is_left_over(&pinned, id)? {
            listed.push(pinned.name(id)?.to_node());
        }
    }
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for name in listed {
        let node = to.id(&name)?.map(|id| to.node(id)).transpose()?;
        if let Some(node) = node.filter(|node| *node != name) {
            groups.entry(node).or_default().insert(name);
        }
    }
    Ok(groups.into_iter().map(|(node, names)| NameGroup { node, names: Vec::from_iter(names) }).collect())
}

/// A rule that fits no name is usually mistyped.
fn note_idle(rules: &Naming, snapshot: &Snapshot) -> Result<Option<Note>> {
    let pinned = snapshot.graph.pin();
    let counts = snapshot.graph.counts;
    let names = counts
        .ids(Kind::Dataset)
        .chain(counts.ids(Kind::Job))
        .map(|id| pinned.name(id))
        .collect::<Result<Vec<_>>>()?;
    let lines = rules.idle_lines(&names);
    let text = format!("No name in the store fits the rules at these lines: {}.", words::join(&lines));
    Ok((!names.is_empty() && !lines.is_empty()).then(|| Note::new(NoteCode::IdleRule, text)))
}
