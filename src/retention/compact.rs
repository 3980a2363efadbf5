//! The steps of a compaction, in order.

use super::archive;
use super::compactor::{Compactor, Step};
use super::policy::{Archive, Compaction, Retention};
use super::resolve::Resolved;
use crate::Result;
use crate::model::Time;
use crate::store::Store;

impl Store {
    /// Folds old runs into monthly summaries, and removes the facets that only they had. No answer about the
    /// graph changes. Readers and writers go on meanwhile, and after a failure it can simply be called again.
    ///
    /// Freed space is reused; [`shrink`](Self::shrink) gives it back to the file system.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use lineagedb::{Retention, Store, Time};
    ///
    /// let store = Store::in_memory()?;
    /// let policy = Retention::new().before(Time::now() - Duration::from_hours(30 * 24));
    /// assert_eq!(store.compact(&policy)?.runs_removed, 0);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// Before anything changes, if a horizon is in the future, history would be forgotten from which runs are
    /// to be kept, a held node is not in the store, or the stored archive is missing. Later, if the store or the archive
    /// cannot be written, or it is cancelled.
    pub fn compact(&self, policy: &Retention) -> Result<Compaction> {
        self.compact_with(policy, |_| ())
    }

    /// As [`compact`](Self::compact), and shows `on_progress` the counts after each transaction.
    pub fn compact_with(
        &self,
        policy: &Retention,
        mut on_progress: impl FnMut(&Compaction),
    ) -> Result<Compaction> {
        let now = policy.now.unwrap_or_else(Time::now);
        let Resolved { horizons, held, rules } = Resolved::new(policy, &self.latest()?, now)?;
        if let Archive::In(folder) = &policy.archive
            && !policy.dry_run
        {
            archive::prepare(folder, self.engine().path.as_deref())?;
        }
        let mut compactor = Compactor {
            store: self,
            policy,
            rehearsed: policy.dry_run.then(|| self.latest()?.settled()).transpose()?.map(Into::into),
            horizons,
            held,
            archive: rules.archive,
            done: Compaction::default(),
            on_progress: &mut on_progress,
        };
        compactor.repeat((), |this, snapshot, writer, ()| {
            // Another compaction may have added a hold or a rule since.
            let Resolved { horizons, held, rules } = Resolved::new(this.policy, snapshot, now)?;
            this.horizons = horizons;
            this.held = held;
            this.archive = rules.archive.clone();
            let forget = this.policy.forget.filter(|&time| Some(time) > snapshot.forgotten_before());
            let forget =
                forget.map(|time| snapshot.commit_at(time).map(|commit| (time, commit))).transpose()?;
            Ok(Step {
                changed: writer.advance_horizons(&this.horizons, forget)?
                    | writer.set_holds(&this.held)?
                    | writer.change_policy(|stored| *stored = rules)?,
                next: None,
            })
        })?;
        compactor.seal_runs()?;
        compactor.thin_observations()?;
        if let Some(before) = policy.forget {
            compactor.forget(before)?;
        }
        if compactor.done.commits_made > 0 {
            self.engine().forget_weight()?;
        }
        Ok(compactor.done)
    }
}
