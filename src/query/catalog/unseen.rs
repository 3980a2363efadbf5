//! Jobs that may have been switched off.

use super::facets::FacetReader;
use super::identities;
use crate::Result;
use crate::model::{Direction, Kind, Node, Order, Time};
use crate::query::view::View;
use crate::storage::schema::{Basis, Entry};

/// A job that still has edges, and that no recent event mentions.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct UnseenJob {
    /// The job.
    pub job: Node,
    /// The time of its latest event.
    pub last_seen: Time,
}

pub(crate) fn unseen_jobs(view: View<'_>, since: Time) -> Result<Vec<UnseenJob>> {
    view.check_horizon()?;
    let mut reader = FacetReader::new(view.snapshot);
    let time = view.last_instant();
    let mut unseen = Vec::new();
    let mut lists = Direction::BOTH.map(|direction| reader.pinned.claims(direction));
    for job in view.graph().counts.ids(Kind::Job) {
        view.check_cancelled()?;
        let Some(seen) = reader.seen(job, Time::MAX.previous())?.filter(|seen| seen.time < since) else {
            continue;
        };
        let mut claims = Vec::new();
        for actor in identities::with_identities(view.snapshot, job)? {
            lists
                .iter_mut()
                .try_for_each(|list| list.read(actor, &mut claims, |claim| claim.end.0 > time).map(drop))?;
        }
        let is_own = |claim: &&Entry| (claim.claimant, claim.basis) == (job, Basis::Derived);
        if claims.iter().filter(is_own).any(|claim| claim.interval().contains(time)) {
            unseen.push(UnseenJob { job: reader.pinned.name(job)?.to_node(), last_seen: seen.time });
        }
    }
    unseen.order_by(|a, b| (a.last_seen, &a.job).cmp(&(b.last_seen, &b.job)));
    Ok(unseen)
}
