//! Sets of instants.

use smallvec::SmallVec;

use super::instant::{Interval, Time};

/// Any set of instants, as intervals in order that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TimeSet(SmallVec<[Interval; 1]>);

impl TimeSet {
    pub fn intervals(&self) -> &[Interval] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From the first instant to the last.
    pub fn span(&self) -> Interval {
        Interval {
            start: self.0.first().map_or(Time::MAX, |it| it.start),
            end: self.0.last().map_or(Time::MAX, |it| it.end),
        }
    }

    /// The intervals from the first that ends after `time`.
    #[inline]
    fn after(&self, time: Time) -> &[Interval] {
        &self.0[self.0.partition_point(|it| it.end <= time)..]
    }

    /// Whether all of `interval`, which is not empty, is in the set.
    #[inline]
    pub fn covers(&self, interval: Interval) -> bool {
        let candidates = if self.0.len() == 1 { &self.0 } else { self.after(interval.start) };
        candidates.first().is_some_and(|it| it.start <= interval.start && interval.end <= it.end)
    }

    /// The parts of `interval` that are in the set.
    pub fn within(&self, interval: Interval) -> impl Iterator<Item = Interval> {
        self.after(interval.start).iter().map(move |it| it.meet(interval)).take_while(|it| !it.is_empty())
    }

    /// The parts of `interval` that are not.
    pub fn gaps(&self, interval: Interval) -> impl Iterator<Item = Interval> {
        let mut start = interval.start;
        let inside = self.within(interval).chain([Interval { start: interval.end, ..interval }]);
        inside
            .map(move |it| Interval { start: std::mem::replace(&mut start, it.end), end: it.start })
            .filter(|it| !it.is_empty())
    }

    pub fn meet(&self, other: &Self) -> Self {
        Self(self.0.iter().flat_map(|&interval| other.within(interval)).collect())
    }

    pub fn add(&mut self, mut interval: Interval) {
        if interval.is_empty() {
            return;
        }
        let first = self.0.partition_point(|old| old.end < interval.start);
        let past = self.0.partition_point(|old| old.start <= interval.end);
        if first == past {
            return self.0.insert(first, interval);
        }
        interval.start = interval.start.min(self.0[first].start);
        interval.end = interval.end.max(self.0[past - 1].end);
        self.0[first] = interval;
        self.0.drain(first + 1..past);
    }

    pub fn remove(&mut self, interval: Interval) {
        let first = self.0.partition_point(|old| old.end <= interval.start);
        let past = self.0.partition_point(|old| old.start < interval.end);
        if interval.is_empty() || first >= past {
            return;
        }
        let before = Interval { start: self.0[first].start, end: interval.start };
        let after = Interval { start: interval.end, end: self.0[past - 1].end };
        self.0.drain(first..past);
        self.0.insert_many(first, [before, after].into_iter().filter(|rest| !rest.is_empty()));
    }
}

impl From<Interval> for TimeSet {
    #[inline]
    fn from(interval: Interval) -> Self {
        Self(SmallVec::from_buf_and_len([interval], usize::from(!interval.is_empty())))
    }
}

impl Extend<Interval> for TimeSet {
    fn extend<I: IntoIterator<Item = Interval>>(&mut self, intervals: I) {
        /// Each that is added alone may move all the others.
        const FEW: usize = 8;
        let mut intervals = intervals.into_iter().filter(|it| !it.is_empty()).fuse();
        intervals.by_ref().take(FEW).for_each(|interval| self.add(interval));
        let Some(next) = intervals.next() else { return };
        self.0.extend([next].into_iter().chain(intervals));
        self.0.sort();
        self.0.dedup_by(|later, earlier| {
            let joins = later.start <= earlier.end;
            if joins {
                earlier.end = earlier.end.max(later.end);
            }
            joins
        });
    }
}

impl FromIterator<Interval> for TimeSet {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut set = Self::default();
        set.extend(intervals);
        set
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn many_at_once_come_to_the_same_as_one_by_one(spans in prop::collection::vec((0..90i64, 0..4i64), 0..40)) {
            let interval = |&(start, length)| Interval { start: Time::from_micros(start), end: Time::from_micros(start + length) };
            let mut set = TimeSet::default();
            spans.iter().map(interval).for_each(|it| set.add(it));
            prop_assert_eq!(spans.iter().map(interval).collect::<TimeSet>(), set);
        }

        #[test]
        fn equals_a_set_of_bits(edits in prop::collection::vec((any::<bool>(), 0..24i64, 0..24i64), 0..12)) {
            let (mut set, mut bits) = (TimeSet::default(), [false; 24]);
            for (add, start, end) in edits {
                let interval = Interval { start: Time::from_micros(start), end: Time::from_micros(end) };
                if add { set.add(interval) } else { set.remove(interval) }
                (start..end).for_each(|instant| bits[instant as usize] = add);
            }
            let holds = |instant| set.intervals().iter().any(|it| it.contains(Time::from_micros(instant)));
            prop_assert_eq!((0..24).map(holds).collect::<Vec<_>>(), bits);
            prop_assert!(set.intervals().windows(2).all(|pair| pair[0].end < pair[1].start));
            prop_assert!(set.intervals().iter().all(|it| !it.is_empty()));
        }
    }
}
