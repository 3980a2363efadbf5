//! Changes that lie over a transaction, in memory.

use std::ops::Bound;

use rpds::{RedBlackTreeMapSync, VectorSync};

use crate::Result;

/// What shows an entry, where it lies.
pub(super) type Read<'a> = &'a mut dyn FnMut(&[u8], &[u8]);
/// Shows the last entry up to a bound, of those beneath an overlay.
pub(super) type Beneath<'a> = &'a dyn Fn(Bound<&[u8]>, Read<'_>) -> Result<()>;

/// A clone shares its memory with the original, so each snapshot can have one of its own.
#[derive(Clone, Default)]
pub(crate) struct Overlay {
    written: RedBlackTreeMapSync<Vec<u8>, Vec<u8>>,
    /// The keys beneath that have been removed. Some may have been written since.
    removed: VectorSync<Vec<u8>>,
    /// The same as runs of neighbours, each from its last key to its first. A search passes a run in one step.
    gaps: RedBlackTreeMapSync<Vec<u8>, Vec<u8>>,
}

fn key_up_to(bound: Bound<&[u8]>, beneath: Beneath<'_>) -> Result<Option<Vec<u8>>> {
    let mut found = None;
    beneath(bound, &mut |key, _| found = Some(key.to_vec()))?;
    Ok(found)
}

impl Overlay {
    /// In order.
    pub(super) fn written(&self) -> impl Iterator<Item = (&Vec<u8>, &Vec<u8>)> {
        self.written.iter()
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.removed.iter()
    }

    pub(super) fn write(&mut self, key: Vec<u8>, value: Vec<u8>) {
        self.written.insert_mut(key, value);
    }

    /// The last and the first key of the nearest gap that ends at `key` or after it.
    fn gap_from(&self, key: &[u8]) -> Option<(&Vec<u8>, &Vec<u8>)> {
        self.gaps.range::<[u8], _>((Bound::Included(key), Bound::Unbounded)).next()
    }

    pub(super) fn remove(&mut self, key: &[u8], beneath: Beneath<'_>) -> Result<()> {
        self.written.remove_mut(key);
        let next = self.gap_from(key).map(|(last, first)| (last.clone(), first.clone()));
        let is_in_a_gap = next.as_ref().is_some_and(|(_, first)| first.as_slice() <= key);
        if is_in_a_gap || key_up_to(Bound::Included(key), beneath)?.as_deref() != Some(key) {
            return Ok(());
        }
        let last = match next {
            Some((last, first)) if key_up_to(Bound::Excluded(&first), beneath)?.as_deref() == Some(key) => {
                last
            }
            _ => key.to_vec(),
        };
        let before = key_up_to(Bound::Excluded(key), beneath)?.unwrap_or_default();
        let first = self.gaps.get(&before).map_or(key, Vec::as_slice).to_vec();
        self.gaps.remove_mut(&before);
        self.gaps.insert_mut(last, first);
        self.removed.push_back_mut(key.to_vec());
        Ok(())
    }

    /// Shows `read` the last entry up to `bound`, of these and of those `beneath`.
    pub(super) fn with_floor(&self, bound: Bound<&[u8]>, beneath: Beneath<'_>, read: Read<'_>) -> Result<()> {
        let own = self.written.range::<[u8], _>((Bound::Unbounded, bound)).next_back();
        let mut is_beneath = false;
        let mut next = Some(bound);
        while let Some(bound) = next.take() {
            beneath(bound, &mut |key, value| {
                if own.is_some_and(|(own, _)| own.as_slice() >= key) {
                    return;
                }
                match self.gap_from(key).filter(|(_, first)| first.as_slice() <= key) {
                    Some((_, first)) => next = Some(Bound::Excluded(first)),
                    None => {
                        is_beneath = true;
                        read(key, value);
                    }
                }
            })?;
        }
        if !is_beneath && let Some((key, value)) = own {
            read(key, value);
        }
        Ok(())
    }
}

#[test]
fn it_equals_an_ordered_map_and_searches_beneath_at_most_twice() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let base =
        std::collections::BTreeMap::from_iter((0..=u8::MAX).step_by(2).map(|key| (vec![key], vec![0])));
    let searches = std::cell::Cell::new(0);
    let beneath = |bound: Bound<&[u8]>, read: Read<'_>| {
        searches.set(searches.get() + 1);
        base.range::<[u8], _>((Bound::Unbounded, bound)).next_back().inspect(|(key, value)| read(key, value));
        Ok(())
    };
    let mut overlay = Overlay::default();
    let mut model = base.clone();
    for step in 0..3000 {
        let key = vec![rng.u8(..)];
        if step % 8 == 0 {
            overlay.write(key.clone(), vec![1]);
            model.insert(key, vec![1]);
        } else {
            overlay.remove(&key, &beneath)?;
            model.remove(&key);
        }
        let bound = vec![rng.u8(..)];
        let mut found = None;
        searches.set(0);
        overlay.with_floor(Bound::Included(&bound), &beneath, &mut |key, value| {
            found = Some((key.to_vec(), value.to_vec()))
        })?;
        assert_eq!(found.as_ref().map(|(key, value)| (key, value)), model.range(..=bound).next_back());
        assert!(searches.get() <= 2);
    }
    Ok(())
}
