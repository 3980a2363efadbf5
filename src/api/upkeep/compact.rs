//! `compact`, and clearing its stored policy.

use std::path::PathBuf;

use super::overrides::dry_run_note;
use crate::api::catalog::{RetentionAnswer, RetentionRequest};
use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, Question, answer, request};
use crate::api::time::TimeText;
use crate::model::{Age, RetentionPolicy};
use crate::{Compaction, Error, Kind, Result, Retention, Snapshot, Store, Time, words};

request! {
    /// Folds old runs into monthly summaries, and shrinks the file. With nothing set, it follows the stored
    /// policy.
    CompactRequest {
        /// Compact the runs that ended before this time.
        pub before: Option<TimeText>,
        /// Keep this much run history, such as 30d. It is stored.
        pub keep: Option<TimeText> as Age,
        /// Give the jobs of a namespace their own horizon: NAMESPACE=AGE, or a time. It is stored.
        pub namespace: Vec<String> as Horizon,
        /// Keep the runs of these jobs, or those that read or wrote these datasets. A hold is stored.
        pub hold: Vec<String> => "NAME",
        /// End these holds.
        pub release: Vec<String> => "NAME",
        /// Also forget, for good, the edges that had ended by this time, and what the store knew before it.
        pub forget_before: Option<TimeText>,
        /// First write the runs that go into this folder, as OpenLineage events. It is stored. It is no backup, as it
        /// lacks the kept runs, edge lists and manifests.
        pub archive: Option<PathBuf> => "DIR",
        /// Remove runs with no archive, and clear the stored one.
        pub no_archive: bool,
        /// Count what would go, and change nothing.
        pub dry_run: bool,
    }
}

request! {
    /// Clears the stored retention policy. Holds and the archive stay.
    ClearRetentionRequest {
        /// Clear only the rule of this namespace.
        pub namespace: Option<String>,
    }
}

answer! {
    /// What a compaction did, or in a dry run would do.
    pub struct CompactAnswer {
        /// The horizon of the namespaces that have none of their own.
        pub before: Option<Time>,
        /// Whether nothing was changed.
        pub dry_run: bool,
        /// The folder of the archive.
        pub archive: Option<String>,
        /// The counts.
        #[serde(flatten)]
        pub done: Compaction,
        /// Whether free space went back to the file system.
        pub shrunk: bool,
        /// The size of the file before.
        pub file_bytes_before: u64,
        /// And after.
        pub file_bytes: u64,
    }
}

impl CompactRequest {
    /// Does it, and shows `on_progress` the counts after each transaction. Then it [shrinks](Store::shrink) the file.
    ///
    /// # Errors
    ///
    /// As for [`Store::compact`], and if a time has the unit `m`, which could be minutes or months.
    pub fn run(
        &self,
        store: &Store,
        context: &Context,
        on_progress: impl FnMut(&Compaction),
    ) -> Result<Reply<CompactAnswer>> {
        let snapshot = store.latest()?;
        let file_bytes_before = snapshot.engine.file_bytes();
        let stored = snapshot.retention_policy()?;
        let (policy, before) = self.policy(&snapshot, &stored, context)?;
        let notes = policy.notes(&snapshot, context.now)?;
        drop(snapshot);
        let done = store.compact_with(&policy, on_progress)?;
        let shrunk = !self.dry_run && store.shrink()?;
        let snapshot = store.latest()?;
        let archive = if self.no_archive { None } else { self.archive.clone().or(stored.archive) };
        let answer = CompactAnswer {
            before,
            dry_run: self.dry_run,
            archive: archive.map(|folder| folder.display().to_string()),
            done,
            shrunk,
            file_bytes_before,
            file_bytes: snapshot.engine.file_bytes(),
        };
        Ok(Reply::new(answer, &snapshot).noting(notes).noting(self.dry_run.then(dry_run_note)))
    }

    /// What to do, and the general horizon.
    fn policy(
        &self,
        snapshot: &Snapshot,
        stored: &RetentionPolicy,
        context: &Context,
    ) -> Result<(Retention, Option<Time>)> {
        let cutoff = |text: &str| Time::parse_relative(text, context.now);
        let before = self.before.as_ref().map(|it| it.read("before", cutoff)).transpose()?;
        let forget = self.forget_before.as_ref().map(|it| it.read("forget_before", cutoff)).transpose()?;
        let mut keep = self.keep.as_ref().map(|it| it.read("keep", str::parse::<Age>)).transpose()?;
        if before.is_some() && keep.is_some() {
            return Err(Error::bad_request("give only one of `before` and `keep`"));
        } else if self.archive.is_some() && self.no_archive {
            return Err(Error::bad_request("give only one of `archive` and `no_archive`"));
        }
        let mut policy = Retention::new();
        let names_nothing = [&self.namespace, &self.hold, &self.release].iter().all(|it| it.is_empty());
        if names_nothing && before.or(forget).is_none() && keep.is_none() {
            if stored.keep.is_none() && stored.namespaces.is_empty() {
                return Err(Error::bad_request("the store has no retention policy; give `keep` or `before`"));
            }
            policy = Retention::stored();
            keep = stored.keep.clone();
        } else {
            policy = keep.iter().cloned().fold(policy, Retention::keep);
        }
        policy = before.into_iter().fold(policy, Retention::before);
        policy = forget.into_iter().fold(policy, Retention::forget_before);
        policy = self.archive.iter().fold(policy, Retention::archive);
        if self.no_archive {
            policy = policy.no_archive();
        }
        for text in &self.namespace {
            let malformed = || Error::bad_request("`namespace`: write NAMESPACE=AGE, such as airflow=7d");
            let (namespace, horizon) = text.rsplit_once('=').ok_or_else(malformed)?;
            // An age stays one, even if it is written as a time, so that the stored rule moves with the clock.
            policy = match horizon.trim().trim_end_matches(" ago").parse() {
                Ok(age) => policy.keep_namespace(namespace, age),
                Err(error) => {
                    let time =
                        TimeText::from(horizon).read("namespace", |text| cutoff(text).or(Err(error)))?;
                    policy.namespace(namespace, time)
                }
            };
            // A slip here would give the namespace the usual horizon, and that cannot be undone.
            let known = snapshot.namespaces(Kind::Job)?;
            if !known.iter().any(|it| *it == crate::secrets::name(namespace)) {
                let known = words::join(known);
                return Err(Error::invalid(format!(
                    "no job is in the namespace {namespace:?}; jobs are in [{known}]"
                )));
            }
        }
        for name in &self.hold {
            policy = policy.hold(snapshot.node(snapshot.find(name)?)?);
        }
        for name in &self.release {
            policy = policy.release(snapshot.node(snapshot.find(name)?)?);
        }
        let policy = policy.as_of(context.now).dry_run(self.dry_run).cancel_on(&context.cancel);
        Ok((policy, before.or(keep.map(|age| age.before(context.now))).or(forget)))
    }
}

impl Action for ClearRetentionRequest {
    type Answer = RetentionAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<RetentionAnswer>> {
        let mut batch = store.write()?;
        if batch.clear_retention(self.namespace.as_deref())? {
            batch.commit()?;
        } else if let Some(namespace) = &self.namespace {
            return Err(Error::invalid(format!("the namespace {namespace:?} has no rule of its own")));
        }
        RetentionRequest::default().ask(&store.latest()?, context)
    }
}
