//! `unload`.

use super::overrides::dry_run_note;
use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, answer, request};
use crate::api::time::TimeText;
use crate::model::{CommitId, Note, NoteCode};
use crate::storage::schema::run_id_bits;
use crate::write::{Unloaded, Unwanted};
use crate::{Batch, Error, ErrorKind, Result, Snapshot, Store, Time, secrets, words};

request! {
    /// Takes back a run, what a commit loaded, or all from one source, as if it had never come.
    UnloadRequest {
        optional {
            /// A dbt project, the `source` of a load, or else a namespace of jobs.
            project: String,
        }
        /// Take back the run with this id.
        pub run: Option<String> => "ID",
        /// Take back what this commit loaded, unless another loaded it too.
        pub commit: Option<u64>,
        /// Of a dbt project, only the manifest of this time.
        pub at: Option<TimeText>,
        /// Of a dbt project, only what was loaded under this namespace.
        pub namespace: Option<String>,
        /// Say what would be done, and change nothing.
        pub dry_run: bool,
    }
}

answer! {
    /// What was taken back.
    pub struct UnloadAnswer {
        /// The project or the source, if one was named.
        pub project: String,
        /// The time of each of a project's manifests.
        pub manifests: Vec<Time>,
        /// How many other events, intervals, snapshots, scripts and manifests.
        pub facts: u64,
        /// How many more stay, as another commit or source has brought them too.
        pub repeated: u64,
    }
}

impl UnloadRequest {
    /// The request for a project or a source, with nothing else set.
    pub fn new(project: impl Into<String>) -> Self {
        Self { project: project.into(), ..Self::default() }
    }

    fn manifests(&self, batch: &mut Batch, context: &Context) -> Result<Vec<Time>> {
        let at = self.at.as_ref().map(|at| context.time("at", at)).transpose()?;
        batch.unload(&self.project, at, self.namespace.as_deref())
    }

    fn nothing(&self, snapshot: &Snapshot) -> Result<Error> {
        let projects = snapshot.projects()?;
        let latest = snapshot.commit().id.0;
        let message = match (&self.run, self.commit, projects.get(&self.project)) {
            (Some(id), ..) => {
                format!("no run has the id {id:?}; `runs` lists those that compaction has not removed")
            }
            (_, Some(commit), _) if commit > latest => {
                format!("there is no commit {commit}; the latest is {latest}")
            }
            (_, Some(commit), _) => format!(
                "commit {commit} loaded nothing that the store still holds; `revoke` takes overrides back, and \
                 commits from before an upgrade go by `run` or by source"
            ),
            (.., Some(times)) => format!(
                "no manifest of {:?} fits; it has {}, the latest of {}",
                self.project,
                words::count(times.len(), "manifest"),
                words::join(times.iter().rev().take(5))
            ),
            (.., None) if projects.is_empty() => {
                format!("nothing was loaded from {:?}, and no job is in that namespace", self.project)
            }
            (.., None) => format!(
                "nothing was loaded from {:?}, and no job is in that namespace; the projects are {}",
                self.project,
                words::join(projects.keys())
            ),
        };
        Ok(Error::new(ErrorKind::NotFound, message))
    }
}

impl Action for UnloadRequest {
    type Answer = UnloadAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<UnloadAnswer>> {
        let source = secrets::name(&self.project);
        let is_narrowed = self.at.is_some() || self.namespace.is_some();
        let runs = self.run.iter().map(|id| run_id_bits(id).0).collect();
        let unwanted = match (&*source, &self.run, self.commit) {
            ("", Some(_), None) if !is_narrowed => Unwanted::Runs(&runs),
            ("", None, Some(commit @ 1..)) if !is_narrowed => Unwanted::Commit(CommitId(commit)),
            (name, None, None) if !name.is_empty() => Unwanted::Source(name),
            _ => {
                return Err(Error::bad_request(
                    "give a source, a `run` or a `commit` from 1 on; `at` and `namespace` go with a dbt project",
                ));
            }
        };
        let mut batch = store.write_unless(self.dry_run)?;
        let manifests = if source.is_empty() { Vec::new() } else { self.manifests(&mut batch, context)? };
        let Unloaded { facts, repeated, compacted, logs } = if is_narrowed {
            Unloaded::default()
        } else {
            batch.with_writer(|writer| writer.unload(unwanted))?
        };
        logs.iter().try_for_each(|(log, lost)| crate::formats::replay(&mut batch, log, *lost))?;
        if manifests.is_empty() && facts + repeated == 0 {
            let message = "compaction has made that final; `unlink` the edges that are wrong";
            return Err(if compacted > 0 {
                Error::new(ErrorKind::Compacted, message)
            } else {
                self.nothing(&store.latest()?)?
            });
        }
        let horizon = batch.snapshot()?.compacted_before();
        let mut notes = Vec::new();
        if let Some(horizon) = horizon
            && (compacted > 0 || self.run.is_none() && facts > 0)
        {
            let text = format!(
                "Any of its runs from before {horizon} are compacted, and their edges stay. `unlink` those that are wrong."
            );
            notes.push(Note::new(NoteCode::RunsCompacted, text));
        }
        let commit = if self.dry_run { store.latest()?.commit() } else { batch.commit()? };
        let answer = UnloadAnswer { project: source.into(), manifests, facts, repeated };
        Ok(Reply::at(answer, commit.id).noting(notes).noting(self.dry_run.then(dry_run_note)))
    }
}
