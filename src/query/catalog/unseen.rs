//! Jobs that may have been switched off.

use super::facets::FacetReader;
use super::identities;
use crate::Result;
use crate::model::{Direction, Kind, Node, Order, Time};
use crate::naming::QUERIES_INTO;
use crate::query::view::View;
use crate::storage::schema::Basis;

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
    // An event that is dated ahead is no sign of life.
    let latest = time.max(Time::now());
    let mut unseen = Vec::new();
    let mut lists = Direction::BOTH.map(|direction| reader.pinned.claims(direction));
    for job in view.graph().ids(Kind::Job) {
        view.check_cancelled()?;
        let Some(seen) = reader.seen(job, latest)?.filter(|seen| seen.time < since) else {
            continue;
        };
        if identities::job_of(view.snapshot, job)?.is_some() {
            continue;
        }
        let mut claims = Vec::new();
        for actor in identities::with_identities(view.snapshot, job)? {
            lists
                .iter_mut()
                .try_for_each(|list| list.read(actor, &mut claims, |claim| claim.end.0 > time).map(drop))?;
        }
        let mut has_edges = false;
        for claim in claims.iter().filter(|it| it.basis == Basis::Derived && it.interval().contains(time)) {
            has_edges |=
                claim.claimant == job || reader.pinned.name(claim.claimant)?.name.starts_with(QUERIES_INTO);
        }
        if has_edges {
            unseen.push(UnseenJob { job: reader.pinned.name(job)?.to_node(), last_seen: seen.time });
        }
    }
    unseen.order_by(|a, b| (a.last_seen, &a.job).cmp(&(b.last_seen, &b.job)));
    Ok(unseen)
}
