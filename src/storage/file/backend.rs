//! The store's file, with a limit on every wait for a lock.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::rights::private_file;
use super::waiting::{POLL, Rivals, WRITING};
use crate::{Error, Result};

pub(super) type Outcome<T = ()> = Result<T, BackendError>;

/// A flag in the tenth byte of redb's header.
pub(super) const OPEN_OR_KILLED: u8 = 2;

/// redb would wait for ever on a process that has stalled, even just to open the file.
#[derive(Debug)]
pub(crate) struct StoreFile {
    inner: Arc<FileBackend>,
    /// The same file, for its length. See [`look_at`].
    seeker: File,
    timeout: Duration,
    pub id: Option<FileId>,
}

/// A device and an inode.
pub(crate) type FileId = (u64, u64);

#[cfg(unix)]
pub(crate) fn file_id(file: &Metadata) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

#[cfg(not(unix))]
pub(crate) fn file_id(_: &Metadata) -> Option<FileId> {
    None
}

/// The identity and the length of the file at `path`. On Linux, to ask for its times too would make the next write
/// renew them, and the next sync write them, which takes as long as the data does.
#[cfg(target_os = "linux")]
pub(super) fn look_at(path: &Path) -> io::Result<(Option<FileId>, u64)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
    match statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE) {
        Ok(file) => {
            Ok((Some((makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino)), file.stx_size))
        }
        // Some containers forbid the call.
        Err(rustix::io::Errno::NOSYS) => path.metadata().map(|file| (file_id(&file), file.len())),
        Err(cause) => Err(cause.into()),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn look_at(path: &Path) -> io::Result<(Option<FileId>, u64)> {
    path.metadata().map(|file| (file_id(&file), file.len()))
}

/// Whether others may reach the file at `path` and not what lies beside it: it has a second name, or is mounted alone.
#[cfg(target_os = "linux")]
pub(super) fn stands_alone(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    statx(CWD, path, AtFlags::empty(), StatxFlags::NLINK)
        .is_ok_and(|file| file.stx_nlink > 1 || file.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn stands_alone(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) > 1);
    #[cfg(not(unix))]
    false
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Create,
}

impl StoreFile {
    pub fn open(path: &Path, access: Access, timeout: Duration) -> Result<Self, redb::Error> {
        let file = Self::open_any(path, access, timeout)?;
        if access != Access::Create && file.len().map_err(redb::StorageError::from)? == 0 {
            return Err(io::Error::from(io::ErrorKind::InvalidData).into());
        }
        Ok(file)
    }

    /// As `open`, for a file that may be empty.
    pub fn open_any(path: &Path, access: Access, timeout: Duration) -> io::Result<Self> {
        let (write, create) = (access != Access::Read, access == Access::Create);
        let file = private_file().read(true).write(write).create(create).truncate(false).open(path)?;
        Ok(Self {
            id: file_id(&file.metadata()?),
            seeker: file.try_clone()?,
            inner: Arc::new(FileBackend::new(file)),
            timeout,
        })
    }

    pub fn rivals(&self) -> Rivals {
        Rivals(self.inner.clone())
    }

    fn wait(&self, try_lock: impl Fn() -> Outcome<bool>) -> Outcome {
        /// Locks on the header are held only for a write or a sync, and no timeout should fail on those.
        const LEAST: Duration = Duration::from_secs(1);
        let began = Instant::now();
        while !try_lock()? {
            if began.elapsed() > self.timeout.max(LEAST) {
                return Err(io::Error::from(io::ErrorKind::TimedOut).into());
            }
            std::thread::sleep((began.elapsed() / 4).min(POLL));
        }
        Ok(())
    }
}

impl StorageBackend for StoreFile {
    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        // To open a file for writing takes the lock for writing.
        let rivals = self.rivals();
        let _waiting = (start == WRITING).then(|| rivals.wait_among());
        self.wait(|| self.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.wait(|| self.try_lock_shared_range(start, end))
    }

    fn len(&self) -> Outcome<u64> {
        Ok((&self.seeker).seek(SeekFrom::End(0))?)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.inner.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Outcome {
        self.inner.set_len(len)
    }

    fn sync_data(&self) -> Outcome {
        self.inner.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.inner.write(offset, data)
    }

    fn close(&self) -> Outcome {
        self.inner.close()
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

/// Refuses a file that is shorter than redb's header says. Only a writer would notice that by itself, if no more
/// than free space is gone.
pub(crate) fn check_length(path: &Path) -> Result<()> {
    let mut header = [0; 32];
    let read = File::open(path).and_then(|mut file| {
        // A writer may resize it meanwhile.
        let before = file.metadata()?.len();
        file.read_exact(&mut header)?;
        Ok(before.max(file.metadata()?.len()))
    });
    let length = u128::from(read.map_err(|cause| Error::io("read the store", cause))?);
    let [page, region_header, region_data, regions, rest] =
        [3, 4, 5, 6, 7].map(|at| u128::from(u32::from_le_bytes(header.as_chunks().0[at])));
    let pages = 1 + regions * (region_header + region_data) + if rest > 0 { region_header + rest } else { 0 };
    let is_whole = length.is_multiple_of(page) && (header[9] & OPEN_OR_KILLED != 0 || length >= pages * page);
    if is_whole { Ok(()) } else { Err(Error::damaged("the file is cut short, or has been added to")) }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Makes a file's name durable, where the system allows that.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}
