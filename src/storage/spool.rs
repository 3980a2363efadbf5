//! Records that wait in parts, and in a temporary file once they outgrow their room. It is how a load sorts more rows
//! than memory holds: each part has one range of keys, and is small enough to be sorted alone.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::engine::Engine;
use super::file::folder_of;
use super::tables::Record;
use crate::{Error, Result};

/// How many records are written at a time.
const PIECE: usize = 2048;

/// Where records may wait.
#[derive(Clone)]
pub(crate) struct Room {
    /// In memory, for each spool.
    bytes: usize,
    /// The store's own, as the system's folder for temporary files may be in memory.
    folder: Option<PathBuf>,
}

impl Room {
    pub fn of(engine: &Engine) -> Self {
        Self {
            bytes: engine.options.spool_budget(),
            folder: engine.path.as_deref().map(|it| folder_of(it).into()),
        }
    }
}

enum Piece<R> {
    Held(Vec<R>),
    /// At this offset.
    Written(u64),
}

struct Part<R> {
    full: Vec<Piece<R>>,
    last: Vec<R>,
}

pub(crate) struct Spool<R> {
    /// The least key of each part but the first.
    fences: Vec<u32>,
    parts: Vec<Part<R>>,
    /// Its `bytes` are those that are left.
    room: Room,
    /// A file with no name, and its length.
    file: Option<(File, u64)>,
    buffer: Vec<u8>,
}

impl<R: Record> Spool<R> {
    /// `fences` are in order.
    pub fn new(fences: Vec<u32>, room: &Room) -> Self {
        let parts = (0..=fences.len()).map(|_| Part { full: Vec::new(), last: Vec::new() }).collect();
        Self { fences, parts, room: room.clone(), file: None, buffer: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, key: u32, record: R) {
        let part = self.fences.partition_point(|&fence| fence <= key);
        self.parts[part].last.push(record);
        if self.parts[part].last.len() == PIECE {
            self.close_piece(part);
        }
    }

    fn close_piece(&mut self, part: usize) {
        let size = PIECE * size_of::<R>();
        // Where no file can be written, all stays in memory.
        let piece = match (self.room.bytes < size).then(|| self.write(part)) {
            Some(Ok(offset)) => Piece::Written(offset),
            _ => {
                self.room.bytes = self.room.bytes.saturating_sub(size);
                Piece::Held(std::mem::replace(&mut self.parts[part].last, Vec::with_capacity(PIECE)))
            }
        };
        self.parts[part].last.clear();
        self.parts[part].full.push(piece);
    }

    fn write(&mut self, part: usize) -> io::Result<u64> {
        let (file, length) = match &mut self.file {
            Some(open) => open,
            none => none.insert((
                tempfile::tempfile_in(self.room.folder.as_ref().ok_or(io::ErrorKind::NotFound)?)?,
                0,
            )),
        };
        self.buffer.clear();
        self.parts[part].last.iter().for_each(|record| record.write(&mut self.buffer));
        file.seek(SeekFrom::Start(*length))?;
        file.write_all(&self.buffer)?;
        *length += self.buffer.len() as u64;
        Ok(*length - self.buffer.len() as u64)
    }

    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// Takes the records of a part out, and shows them to `take` some at a time.
    pub fn drain(&mut self, part: usize, mut take: impl FnMut(&[R])) -> Result<()> {
        let fail = |cause| Error::io("read back the rows that waited", cause);
        let last = Piece::Held(std::mem::take(&mut self.parts[part].last));
        for piece in std::mem::take(&mut self.parts[part].full).into_iter().chain([last]) {
            match (piece, &mut self.file) {
                (Piece::Held(records), _) => take(&records),
                (Piece::Written(offset), file) => {
                    let (file, _) =
                        file.as_mut().ok_or_else(|| fail(io::Error::from(io::ErrorKind::NotFound)))?;
                    self.buffer.resize(PIECE * R::WIDTH, 0);
                    file.seek(SeekFrom::Start(offset))
                        .and_then(|_| file.read_exact(&mut self.buffer))
                        .map_err(fail)?;
                    let mut records = Vec::with_capacity(PIECE);
                    for bytes in self.buffer.chunks_exact(R::WIDTH) {
                        records.push(R::read(bytes).ok_or_else(|| fail(io::ErrorKind::InvalidData.into()))?);
                    }
                    take(&records);
                }
            }
        }
        Ok(())
    }

    pub fn take(&mut self, part: usize) -> Result<Vec<R>> {
        let mut records = Vec::with_capacity((self.parts[part].full.len() + 1) * PIECE);
        self.drain(part, |some| records.extend_from_slice(some)).map(|()| records)
    }
}
