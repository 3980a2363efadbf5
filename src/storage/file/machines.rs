//! Keeps two machines from having one store open, as neither's cache of the file would show the other's commits.
//!
//! On a file system that machines can share, each handle holds shared locks on two bytes that stand for its machine, and
//! then looks for locks on the bytes around those.

use std::ops::{Bound, Range};
use std::path::Path;

use redb::StorageBackend;

use super::waiting::Rivals;
use crate::{Error, ErrorKind, Result};

/// Among the bytes that redb leaves to its backend. Two machines have the same ones once in 48 × 48 times.
const SLOTS: [Range<u64>; 2] = [(1 << 62) + 904..(1 << 62) + 952, (1 << 62) + 952..(1 << 62) + 1000];

/// A number for the running kernel, if others may have the file at `path` too.
#[cfg(target_os = "linux")]
fn machine_if_shared(path: &Path) -> Option<u64> {
    /// NFS, three of SMB, Ceph, Lustre, GPFS, 9P and FUSE.
    const SHARED: [u32; 9] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x4750_4653,
        0x0102_1997,
        0x6573_5546,
    ];
    let is_shared = SHARED.contains(&(rustix::fs::statfs(path).ok()?.f_type as u32));
    let boot = is_shared.then(|| std::fs::read("/proc/sys/kernel/random/boot_id"))?.ok()?;
    Some(twox_hash::XxHash3_64::oneshot(&boot))
}

#[cfg(not(target_os = "linux"))]
fn machine_if_shared(_: &Path) -> Option<u64> {
    None
}

impl Rivals {
    /// Fails if another machine has the file at `path` open.
    pub(super) fn keep_to_one_machine(&self, path: &Path) -> Result<()> {
        if machine_if_shared(path).is_some_and(|machine| self.meets_other_than(machine)) {
            let message = "another machine has the store open, and two cannot share it safely; run `lineagedb serve` \
                           on one, and give the other its URL";
            return Err(Error::new(ErrorKind::Busy, message));
        }
        Ok(())
    }

    fn meets_other_than(&self, machine: u64) -> bool {
        SLOTS.into_iter().zip([machine, machine >> 32]).any(|(slots, digits)| {
            let own = slots.start + digits % (slots.end - slots.start);
            self.0.try_lock_shared_range(Bound::Included(own), Bound::Included(own)).ok();
            [slots.start..own, own + 1..slots.end].into_iter().filter(|others| !others.is_empty()).any(
                |others| {
                    self.0
                        .query_lock_range(Bound::Included(others.start), Bound::Excluded(others.end))
                        .unwrap_or(false)
                },
            )
        })
    }
}

#[test]
#[cfg(target_os = "linux")]
fn handles_share_a_file_only_with_their_own_machine() {
    use super::backend::{Access, StoreFile};

    let file = tempfile::NamedTempFile::new().unwrap();
    let open = || StoreFile::open_any(file.path(), Access::Read, std::time::Duration::ZERO).unwrap().rivals();
    for (first, second) in [(0, 47), (47, 0), (5, 5 | 1 << 32)] {
        let handles = [open(), open()];
        assert!(handles.iter().all(|it| !it.meets_other_than(first)));
        assert!(open().meets_other_than(second));
        drop(handles);
        assert!(!open().meets_other_than(second));
    }
}
