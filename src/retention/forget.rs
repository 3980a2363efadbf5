//! Forgets the graph's history.

use super::compactor::{Compactor, STEP, Step};
use crate::Result;
use crate::model::{Direction, Kind, NodeId, Time};
use crate::storage::Record;
use crate::storage::schema::{Claim, PastEntry, PropertyRow};

impl Compactor<'_> {
    pub(super) fn forget(&mut self, before: Time) -> Result<()> {
        self.repeat(Claim::MIN, |this, _, writer, first| {
            let (count, next) = writer.forget_claims(first, STEP, before)?;
            this.done.intervals_forgotten += count;
            Ok(Step { changed: count > 0, next })
        })?;
        if self.policy.dry_run {
            return Ok(());
        }
        self.repeat(NodeId(0), |_, _, writer, mut from| {
            let mut removed = 0;
            while let Some(claimant) = writer.claimant_from(from)? {
                if removed >= STEP {
                    return Ok(Step { changed: true, next: Some(claimant) });
                }
                // Those of jobs went with their runs.
                removed +=
                    if claimant.kind() == Kind::Job { 0 } else { writer.forget_marks(claimant, before)? };
                from = NodeId(claimant.0 + 1);
            }
            Ok(Step { changed: removed > 0, next: None })
        })?;
        for direction in Direction::BOTH {
            self.repeat(PastEntry::MIN, |_, _, writer, first| {
                writer.forget_past(direction, first, STEP).map(Step::counted)
            })?;
        }
        self.repeat(PropertyRow::MIN, |_, _, writer, first| {
            writer.forget_properties(first, STEP).map(Step::counted)
        })?;
        self.repeat((), |_, _, writer, ()| {
            let changed = writer.forget_commits(STEP)? > 0;
            Ok(Step { changed, next: changed.then_some(()) })
        })
    }
}
