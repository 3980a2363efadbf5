//! A walk over all the names in a snapshot.

use super::spellings;
use crate::model::{Kind, NodeId, NodeRef};
use crate::query::view::Snapshot;
use crate::{Cancel, Result};

/// The kinds that a name alone can stand for.
pub(super) const NAMED: [Kind; 2] = [Kind::Dataset, Kind::Job];

pub(crate) fn each_name(snapshot: &Snapshot, visit: impl FnMut(NodeId, NodeRef<'_>)) -> Result<()> {
    each_name_until(snapshot, &Cancel::new(), visit)
}

pub(super) fn each_name_until(
    snapshot: &Snapshot,
    cancel: &Cancel,
    mut visit: impl FnMut(NodeId, NodeRef<'_>),
) -> Result<()> {
    let mut pinned = snapshot.graph.pin();
    let unlisted = spellings::unlisted(snapshot)?;
    let ids = NAMED.into_iter().flat_map(|kind| snapshot.graph.ids(kind));
    for id in ids.filter(|&id| !unlisted.contains(id)) {
        cancel.check()?;
        pinned.renew();
        visit(id, pinned.name(id)?);
    }
    Ok(())
}
