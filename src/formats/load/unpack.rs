//! The bytes of an input: counted as they are read, and unpacked within a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(path: &Path) -> Self {
        Self::split(path).1
    }

    /// A file's name in lower case and without `.gz` or `.zst`, and what that ending says.
    pub fn split(path: &Path) -> (String, Self) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.rsplit_once('.') {
            Some((rest, "gz")) => (rest.to_owned(), Self::Gzip),
            Some((rest, "zst")) => (rest.to_owned(), Self::Zstd),
            _ => (name, Self::None),
        }
    }

    /// The file, unpacked. Adds the packed bytes to `read`.
    pub fn open(self, path: &Path, read: Arc<AtomicU64>) -> io::Result<Box<dyn Read>> {
        let start = read.load(Relaxed);
        let packed = read.clone();
        let file = Counted { inner: File::open(path)?, read };
        let inner: Box<dyn Read> = match self {
            Self::None => return Ok(Box::new(file)),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Self::Zstd => Box::new(zstd::Decoder::new(file)?),
        };
        Ok(Box::new(Unpacked { inner, packed, start, len: 0 }))
    }
}

/// Adds the bytes that pass through it to `read`.
pub(super) struct Counted<R> {
    pub inner: R,
    pub read: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| _ = self.read.fetch_add(count as u64, Relaxed))
    }
}

/// Refuses a small file that would unpack for ever.
struct Unpacked {
    inner: Box<dyn Read>,
    /// Counts the packed bytes, from `start`.
    packed: Arc<AtomicU64>,
    start: u64,
    len: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// Real events shrink some 10 to 200 times.
        const RATIO: u64 = 1000;
        const FREE: u64 = 128 << 20;
        if self.len > FREE.max(RATIO * (self.packed.load(Relaxed) - self.start)) {
            let message =
                format!("it unpacks to over {RATIO} times its size; if that is right, unpack it first");
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        // The decoders give damage several kinds, and pass on the errors of the file as they are.
        let count = self.inner.read(buffer).map_err(|cause| match cause.raw_os_error() {
            Some(_) => cause,
            None => io::Error::new(io::ErrorKind::InvalidData, cause),
        })?;
        self.len += count as u64;
        Ok(count)
    }
}
