//! A file in memory that logs what is done to it, and fails on request.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::{Mutex, MutexGuard};
use redb::{BackendError, StorageBackend};

use crate::store::safety;
use crate::{Options, Result, Store};

pub const PAGE: usize = 4096;

/// Keeps a damaged length from taking all the memory there is.
const CAPACITY: u64 = 64 << 20;

/// A call that changes the file, or makes it durable.
#[derive(Clone)]
pub enum Change {
    Write(usize, Vec<u8>),
    SetLen(usize),
    Sync,
}

impl Change {
    pub fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write(at, data) => write(file, *at, data),
            Self::SetLen(len) => resize(file, *len),
            Self::Sync => {}
        }
    }
}

pub fn write(file: &mut Vec<u8>, at: usize, data: &[u8]) {
    resize(file, file.len().max(at + data.len()));
    file[at..at + data.len()].copy_from_slice(data);
}

/// `Vec::resize` goes a byte at a time in a debug build.
pub fn resize(file: &mut Vec<u8>, len: usize) {
    file.truncate(len);
    file.extend_from_slice(&vec![0; len - file.len()]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Len,
    Read,
    Write,
    SetLen,
    Sync,
}

/// A write that fails is half done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The call with this number fails.
    Once(usize),
    /// From this call on, only reads succeed.
    FullFrom(usize),
}

#[derive(Default)]
pub struct State {
    /// The file as a process sees it, synced or not.
    pub file: Vec<u8>,
    pub log: Vec<Change>,
    pub calls: Vec<Call>,
    pub pages_read: BTreeSet<usize>,
    pub fault: Option<Fault>,
    /// The first call that was made to fail.
    pub failed: Option<Call>,
}

impl State {
    fn call(&mut self, call: Call) -> io::Result<()> {
        let number = self.calls.len();
        self.calls.push(call);
        let error = match self.fault {
            Some(Fault::Once(at)) if at == number => io::Error::other("the disk failed"),
            Some(Fault::FullFrom(at)) if at <= number && !matches!(call, Call::Len | Call::Read) => {
                io::ErrorKind::StorageFull.into()
            }
            _ => return Ok(()),
        };
        self.failed.get_or_insert(call);
        Err(error)
    }

    fn change(&mut self, change: Change) {
        change.apply(&mut self.file);
        self.log.push(change);
    }
}

/// Clones share the file. Every lock is granted, so only one handle may be open at a time.
#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<State>>);

impl Disk {
    pub fn holding(file: Vec<u8>) -> Self {
        Self(Arc::new(Mutex::new(State { file, ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn file(&self) -> Vec<u8> {
        self.state().file.clone()
    }

    pub fn open(&self) -> Result<Store> {
        Store::on(self.clone(), &Options::new())
    }

    /// As [`Store::verify`].
    pub fn verify(&self) -> Result<()> {
        let options = Options::new().check_pages(true);
        safety::verify(Store::on(self.clone(), &options)?.snapshot()?).map(drop)
    }
}

impl fmt::Debug for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Disk")
    }
}

fn room_for(len: u64) -> io::Result<()> {
    if len <= CAPACITY { Ok(()) } else { Err(io::ErrorKind::FileTooLarge.into()) }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        let mut state = self.state();
        state.call(Call::Len)?;
        Ok(state.file.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut state = self.state();
        let at = offset as usize;
        state.call(Call::Read)?;
        let bytes = state.file.get(at..).and_then(|rest| rest.get(..out.len()));
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        state.pages_read.extend(at / PAGE..(at + out.len()).div_ceil(PAGE));
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut state = self.state();
        room_for(len)?;
        state.call(Call::SetLen)?;
        state.change(Change::SetLen(len as usize));
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut state = self.state();
        state.call(Call::Sync)?;
        state.change(Change::Sync);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut state = self.state();
        room_for(offset.saturating_add(data.len() as u64))?;
        let result = state.call(Call::Write);
        let done = if result.is_ok() { data } else { &data[..data.len() / 2] };
        state.change(Change::Write(offset as usize, done.to_vec()));
        Ok(result?)
    }

    fn try_lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
        Ok(true)
    }

    fn try_lock_shared_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
        Ok(true)
    }

    fn lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
        Ok(())
    }

    fn lock_shared_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
        Ok(())
    }

    fn unlock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
        Ok(())
    }

    fn query_lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
        Ok(false)
    }
}
