//! Changes that lie over a transaction, in memory.

use std::ops::Bound;

use rpds::RedBlackTreeMapSync;

use crate::Result;

/// What shows an entry, where it lies.
pub(super) type Read<'a> = &'a mut dyn FnMut(&[u8], &[u8]);

/// The keys that differ from those beneath, each with its value, or with none if it is removed. A clone shares its
/// memory with the original, so each snapshot can have one of its own.
#[derive(Clone, Default)]
pub(crate) struct Overlay(RedBlackTreeMapSync<Vec<u8>, Option<Vec<u8>>>);

impl Overlay {
    pub(super) fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) {
        self.0.insert_mut(key, value);
    }

    /// In order.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&Vec<u8>, Option<&Vec<u8>>)> {
        self.0.iter().map(|(key, value)| (key, value.as_ref()))
    }

    /// Shows `read` the last entry up to `bound`, of these and of those `beneath`.
    pub(super) fn with_floor<'a>(
        &'a self,
        mut bound: Bound<&'a [u8]>,
        beneath: impl Fn(Bound<&[u8]>, Read<'_>) -> Result<()>,
        read: Read<'_>,
    ) -> Result<()> {
        loop {
            let own = self.0.range::<[u8], _>((Bound::Unbounded, bound)).next_back();
            let mut is_beneath = false;
            beneath(bound, &mut |key, value| {
                is_beneath = own.is_none_or(|(own, _)| own.as_slice() < key);
                if is_beneath {
                    read(key, value);
                }
            })?;
            match own.filter(|_| !is_beneath) {
                Some((removed, None)) => bound = Bound::Excluded(removed),
                Some((key, Some(value))) => {
                    read(key, value);
                    return Ok(());
                }
                None => return Ok(()),
            }
        }
    }
}
