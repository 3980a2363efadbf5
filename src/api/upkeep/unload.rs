//! `unload`.

use super::overrides::dry_run_note;
use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, answer, request};
use crate::api::time::TimeText;
use crate::{Error, ErrorKind, Result, Store, Time, words};

request! {
    /// Takes back the manifests of a dbt project, as if they had never been loaded.
    UnloadRequest {
        required {
            /// The project, as its load named it.
            project: String,
        }
        /// Only the manifest of this time.
        pub at: Option<TimeText>,
        /// Only what was loaded under this namespace.
        pub namespace: Option<String>,
        /// Say what would be done, and change nothing.
        pub dry_run: bool,
    }
}

answer! {
    /// What was taken back.
    pub struct UnloadAnswer {
        /// The project.
        pub project: String,
        /// The time of each of the manifests.
        pub manifests: Vec<Time>,
    }
}

impl Action for UnloadRequest {
    type Answer = UnloadAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<UnloadAnswer>> {
        let (at, mut batch) =
            (self.at.as_ref().map(|at| context.time("at", at)).transpose()?, store.write()?);
        let manifests = batch.unload(&self.project, at, self.namespace.as_deref())?;
        if manifests.is_empty() {
            let projects = batch.snapshot()?.projects()?;
            let hint = match projects.get(&self.project) {
                Some(times) => format!(
                    "it has {}, the latest of {}",
                    words::count(times.len(), "manifest"),
                    words::join(times.iter().rev().take(5))
                ),
                None => format!("the projects are [{}]", words::join(projects.keys())),
            };
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no manifest of {:?} fits; {hint}", self.project),
            ));
        }
        let commit = if self.dry_run { store.snapshot()?.commit() } else { batch.commit()? };
        let answer = UnloadAnswer { project: self.project.clone(), manifests };
        Ok(Reply::at(answer, commit.id).noting(self.dry_run.then(dry_run_note)))
    }
}
