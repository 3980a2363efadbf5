//! The bytes of the journal.
//!
//! Each append is one line, synced once: some OpenLineage events, each with a tab after it, and then a checksum in 16
//! hexadecimal digits. That is the XXH3-64 of all before it on the line, seeded with the checksum of the line before or
//! with 0, so it stands for all of the file up to there. Since format 3 the first line starts with a *stamp*: 16 random
//! digits and a tab. A [`Place`] in an earlier journal is thus found not to fit, and reading starts from the top.
//!
//! Zeros may follow the last line. To write over them leaves the file's length as it is, so a sync has only the data to write.
//!
//! Only the last line can be torn, and it then lacks its end or has a hole of zeros. Any other fault is damage.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::txn::guard;
use crate::{Error, ErrorKind, Result};

/// A journal that is longer takes no more, and no line is longer.
pub(crate) const MAX_BYTES: usize = 256 << 20;
/// A checksum in hexadecimal, and a newline.
const END: usize = 17;
/// The least and the most zeros that are added at a time.
const ROOM: [u64; 2] = [64 << 10, 1 << 20];
/// Only a line that is shorter gets zeros after it.
const SHORT: usize = 16 << 10;

pub(super) type Stamp = [u8; 16];

/// The end of a line. The head has that of the last one which is committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    offset: u64,
    checksum: u64,
}

impl Place {
    pub fn offset(self) -> u64 {
        self.offset
    }

    fn after(self, body: &[u8]) -> Self {
        let checksum = XxHash3_64::oneshot_with_seed(self.checksum, body);
        Self { offset: self.offset + (body.len() + END) as u64, checksum }
    }

    fn end(self) -> Vec<u8> {
        format!("{:016x}\n", self.checksum).into()
    }
}

/// The whole lines between two places.
#[derive(Default)]
pub(crate) struct Rest {
    text: Vec<u8>,
    pub start: Place,
    pub end: Place,
    /// Whether a part of a line follows.
    is_torn: bool,
}

impl Rest {
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn entries(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        let pieces = memchr::memchr2_iter(b'\t', b'\n', &self.text)
            .map(move |end| &self.text[std::mem::replace(&mut start, end + 1)..end]);
        // The others are stamps and checksums.
        pieces.filter(|piece| piece.starts_with(b"{"))
    }
}

/// An open journal.
pub(super) struct Lines {
    /// For messages.
    path: PathBuf,
    file: Arc<dyn StorageBackend>,
    /// Where the lines ended when they were last read or written. Nothing but zeros was after that.
    seen: Mutex<Option<Place>>,
}

impl Lines {
    pub fn new(path: PathBuf, file: Arc<dyn StorageBackend>) -> Self {
        Self { path, file, seen: Mutex::new(None) }
    }

    pub fn call<T>(&self, call: impl FnOnce(&dyn StorageBackend) -> Result<T, BackendError>) -> Result<T> {
        guard(|| Ok(call(&*self.file).map_err(redb::StorageError::from)?))
            .map_err(|error| error.within(self.path.display()))
    }

    pub fn bytes(&self) -> Result<u64> {
        self.call(|file| file.len())
    }

    /// Nothing if it is empty.
    pub fn stamp(&self) -> Result<Option<Stamp>> {
        let mut stamp = Stamp::default();
        let length = self.bytes()?.min(stamp.len() as u64) as usize;
        self.call(|file| file.read(0, &mut stamp[..length]))?;
        Ok((length > 0).then_some(stamp))
    }

    /// `place` if the file has it, or else the top.
    fn find(&self, place: Place, bytes: u64) -> Result<Place> {
        let mut end = [0; END];
        if (END as u64..=bytes).contains(&place.offset) {
            self.call(|file| file.read(place.offset - END as u64, &mut end))?;
        }
        Ok(if place.end() == end { place } else { Place::default() })
    }

    /// All from `start` on, but for the zeros at the end. Zeros with data after them are left only by a power cut or by
    /// damage, so where none was seen before, the first zero is the end.
    fn text_from(&self, start: Place, bytes: u64) -> Result<Vec<u8>> {
        let left = (bytes - start.offset) as usize;
        let is_seen = *self.seen.lock() == Some(start);
        let mut text = Vec::new();
        while text.len() < left && text.last() != Some(&0) {
            let read = text.len();
            text.resize(if is_seen { left.min(8 * read + 64) } else { left }, 0);
            self.call(|file| file.read(start.offset + read as u64, &mut text[read..]))?;
        }
        text.truncate(text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Ok(text)
    }

    pub fn after(&self, place: Place) -> Result<Rest> {
        let bytes = self.bytes()?;
        if bytes > 4 * MAX_BYTES as u64 {
            return Err(self.damaged(MAX_BYTES as u64));
        }
        let start = self.find(place, bytes)?;
        let mut text = self.text_from(start, bytes)?;
        let mut end = start;
        let mut rest = &text[..];
        while !rest.is_empty() {
            let line;
            (line, rest) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            let (body, found) = line.split_at(line.len().saturating_sub(END));
            let next = end.after(body);
            let due = next.end();
            let has_an_end = line.ends_with(b"\n") || found.starts_with(&due[..END - 1]);
            if found == due {
                end = next;
            } else if !rest.is_empty() || has_an_end && !line.contains(&0) {
                return Err(self.damaged(end.offset));
            }
        }
        let whole = (end.offset - start.offset) as usize;
        let is_torn = whole < text.len();
        text.truncate(whole);
        *self.seen.lock() = (!is_torn).then_some(end);
        Ok(Rest { text, start, end, is_torn })
    }

    fn damaged(&self, offset: u64) -> Error {
        let path = self.path.display();
        let message = format!(
            "{path} is damaged in the line at byte {offset}; move it aside, and load its other lines as the manual says under Safety"
        );
        Error::new(ErrorKind::Damaged, message)
    }

    /// Adds a line, and makes it durable. Each of the `entries` ends with a tab. The caller has the lock.
    pub fn append(&self, committed: Place, entries: &[u8]) -> Result<()> {
        let seen = self.seen.lock().unwrap_or(committed);
        let Rest { end: last, is_torn, .. } = self.after(seen)?;
        if last.offset > MAX_BYTES as u64 {
            let message = "256 MiB of events wait in the journal for the store; try again later";
            return Err(Error::new(ErrorKind::Busy, message));
        } else if is_torn {
            self.cut(last.offset)?;
        }
        let mut line = match last.offset {
            0 => format!("{:016x}\t", RandomState::new().hash_one(std::process::id())).into_bytes(),
            _ => Vec::new(),
        };
        line.extend_from_slice(entries);
        let end = last.after(&line);
        line.extend(end.end());
        // After a failed sync the system may drop the line, and the next must not follow a hole.
        self.write(last.offset, line).inspect_err(|_| _ = self.cut(last.offset))?;
        *self.seen.lock() = Some(end);
        Ok(())
    }

    fn write(&self, offset: u64, mut line: Vec<u8>) -> Result<()> {
        let end = offset + line.len() as u64;
        if end > self.bytes()? {
            // Zeros pay only if many lines are written over them.
            let room = if line.len() < SHORT { offset.clamp(ROOM[0], ROOM[1]) } else { 0 };
            line.resize(line.len() + room as usize, 0);
            self.call(|file| file.set_len(end + room))?;
        }
        self.call(|file| file.write(offset, &line).and_then(|()| file.sync_data()))
    }

    pub fn cut(&self, bytes: u64) -> Result<()> {
        self.call(|file| file.set_len(bytes).and_then(|()| file.sync_data()))
    }
}
