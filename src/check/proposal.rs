//! What a proposed manifest would change.

use std::collections::BTreeSet;

use crate::query::{Arrow, Owned};
use crate::{Cancel, Kind, Node, NodeSet, Result, Snapshot, Time, View};

/// What a proposed change would do to the lineage.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Impact {
    /// The edges from dataset to dataset that it adds.
    pub gained: Vec<Arrow>,
    /// Those that it ends.
    pub lost: Vec<Arrow>,
    /// The datasets whose sources change, and all that they feed, before or after.
    pub affected: Vec<Node>,
    /// Those by their owners.
    pub owners: Vec<Owned>,
}

impl Impact {
    /// `snapshot` has the manifest, as of `time`.
    pub(crate) fn of(snapshot: &Snapshot, time: Time, cancel: &Cancel) -> Result<Self> {
        let [before, after] = [time.previous(), time].map(|time| snapshot.at(time).cancel_on(cancel));
        let (old, new) = (arrows(before)?, arrows(after)?);
        let targets = old.symmetric_difference(&new).map(|arrow| snapshot.id(&arrow.target));
        let changed: NodeSet = targets.filter_map(Result::transpose).collect::<Result<_>>()?;
        let fed = before.downstream(&changed).set()? | after.downstream(&changed).set()?;
        let affected = after.list(&(changed | fed)).kind(Kind::Dataset).run()?;
        Ok(Self {
            gained: new.difference(&old).cloned().collect(),
            lost: old.difference(&new).cloned().collect(),
            affected: affected.names()?,
            owners: Owned::all([&affected])?,
        })
    }
}

fn arrows(view: View<'_>) -> Result<BTreeSet<Arrow>> {
    Ok(Arrow::all(&view.list(&view.all()?).kind(Kind::Dataset).run()?.subgraph()?).collect())
}
