//! What a proposed manifest would change.

use std::collections::BTreeSet;

use super::proposal::{ModelChange, Proposal};
use crate::query::{EdgeEnds, OwnerGroup};
use crate::{Cancel, Kind, Node, NodeId, NodeSet, Result, Snapshot, Time, View};

/// What a proposed change would do to the lineage.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Impact {
    /// The edges from dataset to dataset that it adds.
    pub gained: Vec<EdgeEnds>,
    /// Those that it ends.
    pub lost: Vec<EdgeEnds>,
    /// The models whose code, macros or settings change, and those that lose columns.
    pub changed: Vec<ModelChange>,
    /// Those, the datasets whose sources change, and all that they feed, before or after. Where only some of a
    /// model's columns change, it is what those feed, and what may use them for all that is known.
    pub affected: Vec<Node>,
    /// Those by their owners.
    pub owners: Vec<OwnerGroup>,
}

impl Impact {
    /// `snapshot` has the manifest, as of `time`.
    pub(crate) fn of(proposal: &Proposal, snapshot: &Snapshot, time: Time, cancel: &Cancel) -> Result<Self> {
        let [before, after] = [time.previous(), time].map(|time| snapshot.at(time).cancel_on(cancel));
        let old = arrows(before)?;
        let new = arrows(after)?;
        let targets = old.symmetric_difference(&new).map(|arrow| snapshot.id(&arrow.target));
        let mut whole: NodeSet = targets.filter_map(Result::transpose).collect::<Result<_>>()?;
        let mut touched = Vec::new();
        let mut columns = Vec::new();
        for change in &proposal.changes {
            let Some(table) = snapshot.id(&change.node)? else { continue };
            touched.push(table);
            match &change.columns {
                Some(names) => columns.push((table, names)),
                None => whole = whole | table.into_iter().collect(),
            }
        }
        let mut fed: NodeSet = touched.into_iter().collect();
        for view in [before, after] {
            fed = fed | view.downstream(&whole).set()?;
            for (table, names) in columns.iter().filter(|it| !it.1.is_empty()) {
                fed = fed | tables_fed(view, *table, names)?;
            }
        }
        let affected = after.list(&(whole | fed)).kind(Kind::Dataset).run()?;
        Ok(Self {
            gained: new.difference(&old).cloned().collect(),
            lost: old.difference(&new).cloned().collect(),
            changed: proposal.changes.clone(),
            affected: affected.names()?,
            owners: OwnerGroup::all([&affected])?,
        })
    }
}

fn arrows(view: View<'_>) -> Result<BTreeSet<EdgeEnds>> {
    Ok(EdgeEnds::all(&view.list(&view.all()?).kind(Kind::Dataset).run()?.subgraph()?).collect())
}

/// The tables that some columns feed, or may.
fn tables_fed(view: View<'_>, table: NodeId, columns: &[String]) -> Result<NodeSet> {
    let answer = view.downstream_of_columns(table, columns)?.run()?;
    let pinned = view.snapshot.graph.pin();
    let tables = answer.ids().map(|it| pinned.table_of(it)).collect::<Result<NodeSet>>()?;
    Ok(tables | answer.unknown()?.set())
}
