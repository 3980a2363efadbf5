//! Sets of nodes in which each is a member for some of a window.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::answer::Answer;
use crate::model::{Interval, NodeId, TimeSet};
use crate::query::view::NodeSet;

/// Most nodes are members throughout, and at an instant all are, so those are kept as a bitmap.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    all: RoaringBitmap,
    /// The members for only part of the window.
    partly: BTreeMap<u32, TimeSet>,
}

impl From<NodeSet> for Selection {
    fn from(set: NodeSet) -> Self {
        Self { all: Arc::unwrap_or_clone(set.0), partly: BTreeMap::new() }
    }
}

impl From<Selection> for NodeSet {
    fn from(selection: Selection) -> Self {
        Self(Arc::new(selection.all))
    }
}

impl Selection {
    pub fn of(answer: &Answer<'_>, window: Interval) -> Self {
        let partly = answer.times().filter(|(_, times)| !times.covers(window));
        Self { partly: partly.map(|(id, times)| (id.0, times.clone())).collect(), ..answer.set().into() }
    }

    /// The members, by each interval for which some are.
    pub fn by_interval(&self, window: Interval) -> BTreeMap<Interval, Vec<NodeId>> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for id in &self.all {
            let intervals = self.partly.get(&id).map_or(std::slice::from_ref(&window), TimeSet::intervals);
            intervals.iter().for_each(|&interval| members.entry(interval).or_default().push(NodeId(id)));
        }
        members
    }

    pub fn union(&self, other: &Self, window: Interval) -> Self {
        self.combine(other, &self.all | &other.all, window, |mut ours, theirs| {
            ours.extend(theirs.intervals().iter().copied());
            ours
        })
    }

    pub fn intersection(&self, other: &Self, window: Interval) -> Self {
        self.combine(other, &self.all & &other.all, window, |ours, theirs| ours.meet(&theirs))
    }

    pub fn difference(&self, other: &Self, window: Interval) -> Self {
        self.combine(other, &self.all - &other.all, window, |mut ours, theirs| {
            theirs.intervals().iter().for_each(|&it| ours.remove(it));
            ours
        })
    }

    /// `all` is right for the nodes that neither side has only partly; `times` settles the rest.
    fn combine(
        &self,
        other: &Self,
        mut all: RoaringBitmap,
        window: Interval,
        times: impl Fn(TimeSet, TimeSet) -> TimeSet,
    ) -> Self {
        let mut partly = BTreeMap::new();
        for &id in self.partly.keys().chain(other.partly.keys()) {
            let of = |side: &Self| {
                side.partly
                    .get(&id)
                    .cloned()
                    .unwrap_or_else(|| side.all.contains(id).then_some(window).into_iter().collect())
            };
            match times(of(self), of(other)) {
                times if times.is_empty() => _ = all.remove(id),
                times => {
                    all.insert(id);
                    partly.insert(id, times);
                }
            }
        }
        Self { all, partly }
    }
}
