//! `show`.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::facets::check_size;
use crate::model::{Facet, Note, NoteCode, Partition, Run, RunState, sorted};
use crate::query::{ColumnLineage, Description, FacetReader};
use crate::{Error, ErrorKind, Kind, Result, Snapshot, Time, words};

request! {
    /// Finds a node's schema, owners, tags, aliases and facets.
    ShowRequest {
        required {
            /// A dataset, a job, or dataset#column.
            name: String,
        }
        /// As of this time; now by default.
        pub at: Option<TimeText>,
        /// Settles which node an ambiguous name means.
        pub namespace: Option<String>,
        /// Use only what the store knew after this commit, or at this time.
        pub known_at: Option<TimeText> as Commit,
        /// Give only this facet, as it was sent.
        pub facet: Option<String>,
    }
}

answer! {
    /// A node as it was described at some time.
    pub struct ShowAnswer {
        /// What is known of it.
        #[serde(flatten)]
        pub about: Description,
        /// The partition, if the name was the path of one.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub partition: Option<String>,
        /// Of a dataset, the columns that have edges and are not in its schema.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub other_columns: Vec<String>,
        /// Of a job, or of the jobs that write a dataset, the latest runs if they failed or were stopped.
        pub failed_runs: Vec<Run>,
        /// Of a column, who says how it is made, and from what.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub lineage: Vec<ColumnLineage>,
        /// The time.
        pub at: Time,
    }
}

impl Question for ShowRequest {
    type Answer = ShowAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<ShowAnswer>> {
        let at = context.time("at", &self.at)?;
        context.known_at(&self.known_at, snapshot, |snapshot| {
            let names = Names::new(snapshot, self.namespace.as_slice());
            let about = match unnamed_column(snapshot, names, &self.name, at)? {
                Some(column) => column,
                None => snapshot.describe(names.one(&self.name)?.0, at)?,
            };
            let known = snapshot.id(&about.node)?;
            let id = known.filter(|id| id.kind() != Kind::Column && snapshot.graph.known_at.is_none());
            let mut failed_runs = id.map(|id| snapshot.latest_runs(id, at)).transpose()?.unwrap_or_default();
            failed_runs.retain(|run| {
                matches!(run.state, RunState::Failed | RunState::Aborted) && run.ended <= Some(at)
            });
            let actors = id.map(|id| snapshot.identities(id)).transpose()?.unwrap_or_default();
            let identities = sorted(actors.into_iter().skip(1).map(|id| snapshot.node(id)))?;
            let text = format!(
                "Its edges are with its identities: {}.",
                words::some(identities.iter().map(words::name))
            );
            let note = identities.first().map(|_| Note::new(NoteCode::PerOutputJob, text));
            let own = known.filter(|id| id.kind() != Kind::Job);
            let column = own.filter(|id| id.kind() == Kind::Column);
            let lineage = column.map(|id| snapshot.column_lineage(id, at)).transpose()?.unwrap_or_default();
            let doubts = own.map(|id| snapshot.sql_doubts(id, at)).transpose()?.into_iter().flatten();
            let doubts = doubts.map(|(by, doubt)| {
                Note::new(NoteCode::SqlUnknown, format!("In the SQL of {}, at {doubt}.", words::name(&by)))
            });
            let too_large = Vec::from_iter(about.facets.iter().filter_map(too_large));
            let mut partition = None;
            let mut other_columns = Vec::new();
            if let Some(dataset) = own.filter(|id| id.kind() == Kind::Dataset) {
                partition = Partition::texts([&snapshot.partition_named(&self.name, dataset)?]).pop();
                other_columns = FacetReader::new(snapshot).beyond_schema(dataset, &about.schema, at)?;
            }
            let mut answer = ShowAnswer { about, partition, other_columns, failed_runs, lineage, at };
            if let Some(name) = &self.facet {
                answer.about.facets = vec![answer.facet(name)?.clone()];
            }
            Ok(Reply::new(answer, snapshot).noting(note).noting(doubts).noting(too_large))
        })
    }
}

/// A store may have a facet that would be refused now.
fn too_large(facet: &Facet) -> Option<Note> {
    let error = check_size(facet.name(), facet.json()).err()?;
    Some(Note::new(
        NoteCode::Capped,
        format!("The facet {:?} is kept but not read, as {error}.", facet.name()),
    ))
}

/// The column that `text` means, if its dataset describes it at `time` or lately, and no lineage names it.
pub fn unnamed_column(
    snapshot: &Snapshot,
    names: Names<'_>,
    text: &str,
    time: Time,
) -> Result<Option<Description>> {
    let Some((table, column)) = names.column_without_id(text) else { return Ok(None) };
    let table = names.dataset(table)?.0;
    let [then, lately] = [time, Time::MAX.previous()].map(|time| snapshot.describe(table, time));
    let [then, lately] = [then?, lately?].map(|about| about.of_column(column));
    let is_described = |about: &Description| {
        let tagged = about.tags.iter().filter_map(|tag| tag.column.as_ref());
        about
            .schema
            .iter()
            .map(|field| &field.name)
            .chain(tagged)
            .any(|name| name.eq_ignore_ascii_case(column))
    };
    Ok((is_described(&then) || is_described(&lately)).then_some(then))
}

impl ShowAnswer {
    /// One of its facets, as it was sent.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if it had none of that name.
    pub fn facet(&self, name: &str) -> Result<&Facet> {
        let Description { node, facets, .. } = &self.about;
        facets.iter().find(|facet| facet.name() == name).ok_or_else(|| {
            let names = words::join(facets.iter().map(Facet::name));
            let message = format!("{node} has no facet {name:?} at {}; its facets are [{names}]", self.at);
            Error::new(ErrorKind::NotFound, message)
        })
    }
}
