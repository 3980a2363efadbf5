//! `erase`.

use super::overrides::dry_run_note;
use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Action, answer, request};
use crate::model::{Note, NoteCode};
use crate::storage::Blank;
use crate::write::Erased;
use crate::{Batch, Error, Kind, Node, Result, Store};

request! {
    /// Removes a node or a text from all of history, the store's file and its journal, for good.
    EraseRequest {
        optional {
            /// A dataset or a job. Its aliases, columns, facets and edges go with it, and a job's runs.
            name: Option<String>,
        }
        /// Blank this text wherever it is stored, in any case.
        pub text: Option<String>,
        /// Settles which node an ambiguous name means.
        pub namespace: Option<String>,
        /// Say what would be done, and change nothing.
        pub dry_run: bool,
    }
}

answer! {
    /// What was erased.
    pub struct EraseAnswer {
        /// The node, if one was named.
        pub node: Option<Node>,
        /// How many names were removed or changed.
        pub names: u64,
        /// How many facets, notes and other values were changed. One that many events share counts once.
        pub values: u64,
        /// How many intervals of edges were removed.
        pub edge_versions: u64,
        /// What stands in the place of the text or the name.
        pub stand_in: String,
    }
}

/// A shorter text is a part of too much else.
const SHORTEST: usize = 3;

impl EraseRequest {
    fn erase_node(&self, name: &str, batch: &mut Batch) -> Result<(Node, Erased, Blank)> {
        let snapshot = batch.snapshot()?;
        let (id, node) = Names::new(snapshot, self.namespace.as_slice()).exact(name)?;
        let is_part = id.kind() == Kind::Column
            || snapshot.flow_of(id)?.is_some()
            || id.kind() == Kind::Dataset && !snapshot.partition_named(name, id)?.is_whole();
        if is_part {
            return Err(Error::invalid(format!(
                "{name} is a part of a dataset or a job; name the whole, or give `text`"
            )));
        }
        batch.with_writer(|writer| writer.erase_node(id)).map(|(erased, blank)| (node, erased, blank))
    }
}

impl Action for EraseRequest {
    type Answer = EraseAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Result<Reply<EraseAnswer>> {
        if self.name.is_some() == self.text.is_some() {
            return Err(Error::bad_request("give either a name or `text`"));
        } else if self.text.as_ref().is_some_and(|text| text.trim().chars().count() < SHORTEST) {
            return Err(Error::bad_request(format!(
                "`text` has under {SHORTEST} characters, and would blank too much"
            )));
        }
        let mut batch = store.write_unless(self.dry_run)?;
        let (node, erased, blank) = match &self.name {
            Some(name) => {
                let (node, erased, blank) = self.erase_node(name, &mut batch)?;
                (Some(node), erased, blank)
            }
            None => {
                let stand_in = batch.with_writer(|writer| Ok(writer.stand_in()))?;
                let blank = Blank::of_text(self.text.as_deref().unwrap_or_default().trim(), stand_in)?;
                (None, batch.with_writer(|writer| writer.erase_text(&blank))?, blank)
            }
        };
        let text = "Backups, exports and archives are not touched, and a producer may send it again.";
        let mut notes = vec![Note::new(NoteCode::CopiesRemain, text)];
        let archive = batch.snapshot()?.retention_policy()?.archive.unwrap_or_default();
        let archive = archive.to_string_lossy();
        if blank.blanked(&archive) != archive {
            let text =
                "The stored path of the archive still has it. Rename that folder, and give it to `compact`.";
            notes.push(Note::new(NoteCode::CopiesRemain, text));
        }
        let commit = if self.dry_run {
            notes.push(dry_run_note());
            store.snapshot()?.commit()
        } else {
            store.commit_erasure(batch, &blank)?
        };
        let Erased { names, values, claims: edge_versions } = erased;
        Ok(Reply::at(EraseAnswer { node, names, values, edge_versions, stand_in: blank.stand_in }, commit.id)
            .noting(notes))
    }
}
