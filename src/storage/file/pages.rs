//! Checks each page of the records as it is read.
//!
//! A page that a lost write has left out of date, or to which a damaged pointer leads, is whole in itself. Only its
//! parent can tell: redb's header has the checksum of the root, and a branch that of each child. redb compares them only
//! when it checks the whole file. It reads a parent before its children, so a backend can learn what is due on the way.
//!
//! ```text
//! header ─► the list of tables ─► the root of the records ─► branches ─► leaves
//! ```
//!
//! What is due is forgotten when a page is written, and all of it when another handle commits. redb drops its cache
//! then too, and so comes down from the header again. The layout is that of `docs/design.md` in redb.

use std::ops::Bound;
use std::{fmt, io};

use foldhash::HashMap;
use parking_lot::Mutex;
use redb::{StorageBackend, TableHandle};
use twox_hash::XxHash3_128;

use super::backend::{OPEN_OR_KILLED, Outcome};
use super::txn::RECORDS;

const HEADER: usize = 320;
/// The start of a file, which every commit changes.
pub(crate) type Header = [u8; HEADER];
const SLOT: usize = 128;
const FIRST_SLOT: usize = 64;
const PAGE: u64 = 4096;
const LEAF: u8 = 1;
const BRANCH: u8 = 2;

/// The place of a page that does not have the checksum which its parent gives it.
#[derive(Debug)]
pub(super) struct WrongPage(u64);

impl fmt::Display for WrongPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the page at byte {} is not the one that was written", self.0)
    }
}

impl std::error::Error for WrongPage {}

pub(super) struct Checked<B> {
    inner: B,
    known: Mutex<Known>,
}

struct Known {
    /// As it was last read or written.
    header: Vec<u8>,
    /// By the places of pages.
    due: HashMap<u64, Due>,
}

#[derive(Clone, Copy)]
struct Due {
    checksum: [u8; 16],
    /// Whether the page is of the list of tables, and not of the records.
    lists_tables: bool,
}

fn bytes_at<const N: usize>(page: &[u8], at: usize) -> Option<[u8; N]> {
    page.get(at..)?.first_chunk().copied()
}

fn u32_at(page: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(bytes_at(page, at)?) as usize)
}

fn count_of(page: &[u8]) -> Option<usize> {
    Some(u16::from_le_bytes(bytes_at(page, 2)?).into())
}

/// The part of a page that its checksum covers. That ends with the last value of a leaf, or the last key of a branch.
fn used(page: &[u8]) -> Option<&[u8]> {
    let count = count_of(page)?;
    let last_end = match page[0] {
        LEAF => 8 * count,
        BRANCH => 4 + 24 * (count + 1) + 4 * count,
        _ => return None,
    };
    page.get(..u32_at(page, last_end)?)
}

impl Known {
    fn expect(&mut self, number: [u8; 8], due: Due) -> Option<()> {
        let number = u64::from_le_bytes(number);
        let order = number >> 59;
        let region = number >> 20 & 0xF_FFFF;
        let index = number & 0xF_FFFF >> order;
        let before_data = u32_at(&self.header, 16)? as u64;
        let of_region = before_data + u32_at(&self.header, 20)? as u64;
        let pages = 1 + region * of_region + before_data + (index << order);
        self.due.insert(pages.checked_mul(PAGE)?, due);
        Some(())
    }

    /// Takes a root as redb stores one: its number, and then its checksum.
    fn expect_root(&mut self, root: &[u8], lists_tables: bool) -> Option<()> {
        self.expect(bytes_at(root, 0)?, Due { checksum: bytes_at(root, 8)?, lists_tables })
    }

    fn take_header(&mut self, header: &[u8]) {
        const PRIMARY: u8 = 1;
        const TWO_PHASE: u8 = 4;
        const UNFLUSHED: u8 = 8;
        self.header = header.into();
        let has = |flag| header[9] & flag != 0;
        let slot = &header[FIRST_SLOT + SLOT * usize::from(has(PRIMARY) != has(UNFLUSHED))..];
        // A commit of one phase may be torn, and redb has to read it to learn that.
        let is_whole = has(TWO_PHASE) || !has(OPEN_OR_KILLED);
        if is_whole && slot[1] != 0 {
            self.expect_root(&slot[8..], true);
        }
    }

    /// Learns what is due of the children of a page that is right.
    fn take_page(&mut self, page: &[u8], lists_tables: bool) -> Option<()> {
        let count = count_of(page)?;
        if page[0] == BRANCH {
            for child in 0..=count {
                let due = Due { checksum: bytes_at(page, 8 + 16 * child)?, lists_tables };
                self.expect(bytes_at(page, 8 + 16 * (count + 1) + 8 * child)?, due)?;
            }
        } else if lists_tables && count == 1 {
            let (name, table) = page.get(12..)?.split_at_checked(u32_at(page, 4)?.checked_sub(12)?)?;
            if name == RECORDS.name().as_bytes() && *table.get(9)? != 0 {
                self.expect_root(&table[10..], false)?;
            }
        }
        Some(())
    }
}

impl<B> Checked<B> {
    pub fn new(inner: B) -> Self {
        /// Room for the children of the branches that a few questions read.
        const USUAL: usize = 1700;
        let due = HashMap::with_capacity_and_hasher(USUAL, Default::default());
        Self { inner, known: Mutex::new(Known { header: Vec::new(), due }) }
    }

    fn check(&self, offset: u64, page: &[u8]) -> io::Result<()> {
        let mut known = self.known.lock();
        let Some(&Due { checksum, lists_tables }) = known.due.get(&offset) else { return Ok(()) };
        if used(page).is_none_or(|used| XxHash3_128::oneshot(used).to_le_bytes() != checksum) {
            return Err(io::Error::other(WrongPage(offset)));
        }
        known.take_page(page, lists_tables);
        Ok(())
    }
}

impl<B: fmt::Debug> fmt::Debug for Checked<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

impl<B: StorageBackend> StorageBackend for Checked<B> {
    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        if offset > 0 {
            self.inner.read(offset, out)?;
            return Ok(self.check(offset, out)?);
        }
        let mut known = self.known.lock();
        self.inner.read(offset, out)?;
        if let Some(header) = out.get(..HEADER).filter(|it| **it != known.header) {
            if known.header.get(FIRST_SLOT..) != Some(&header[FIRST_SLOT..]) {
                known.due.clear();
            }
            known.take_header(header);
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        let mut known = self.known.lock();
        for page in (offset..offset + data.len() as u64).step_by(PAGE as usize) {
            known.due.remove(&page);
        }
        if offset == 0
            && let Some(header) = data.get(..HEADER)
        {
            known.take_header(header);
        }
        drop(known);
        self.inner.write(offset, data)
    }

    fn len(&self) -> Outcome<u64> {
        self.inner.len()
    }

    fn set_len(&self, len: u64) -> Outcome {
        self.inner.set_len(len)
    }

    fn sync_data(&self) -> Outcome {
        self.inner.sync_data()
    }

    fn close(&self) -> Outcome {
        self.inner.close()
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.inner.lock_range(start, end)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.inner.lock_shared_range(start, end)
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.inner.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.inner.try_lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.inner.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.inner.query_lock_range(start, end)
    }
}
