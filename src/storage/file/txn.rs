//! Checksummed keys and values in one redb transaction.

use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, RwLock};
use redb::{ReadOnlyTable, ReadableTable, ReadableTableMetadata, TableDefinition, WriteTransaction};
use self_cell::self_cell;
use twox_hash::XxHash3_64;

use super::handle::OpenFile;
use super::memo::Memo;
use super::overlay::{Overlay, Read};
use super::pages::{Header, WrongPage};
use crate::{Error, ErrorKind, Result};

type Bytes = &'static [u8];

/// The only redb table. The first byte of a key says which of our tables it belongs to.
pub(crate) const RECORDS: TableDefinition<Bytes, Bytes> = TableDefinition::new("lineagedb");

/// A key and its value.
pub(crate) type Pair = (Vec<u8>, Vec<u8>);

/// A transaction of any kind, so that one piece of code reads committed and uncommitted data.
#[derive(Clone)]
pub(crate) struct Txn(Arc<Inner>);

enum Inner {
    Read {
        table: ReadOnlyTable<Bytes, Bytes>,
        file: Arc<OpenFile>,
    },
    /// Empty once committed or dropped.
    Write(Mutex<Option<Writable>>, Arc<Memo>),
    /// What is written stays in memory.
    Overlaid(Txn, RwLock<Overlay>),
    /// One that its owner will write to again. It can be read until the lease is dropped.
    Lent(Txn, Weak<()>),
    /// A read that begins when it is first used. It has none if the file no longer has that header by then.
    Deferred {
        file: Arc<OpenFile>,
        header: Arc<Header>,
        begun: OnceLock<Option<Txn>>,
    },
}

type WritableTable<'a> = redb::Table<'a, Bytes, Bytes>;
type TableIfOpen<'a> = Option<WritableTable<'a>>;

self_cell!(
    /// The table stays open from its first use, as to open it costs more than to use it.
    struct Writable {
        owner: WriteTransaction,
        #[not_covariant]
        dependent: TableIfOpen,
    }
);

impl Txn {
    pub(crate) fn read(table: ReadOnlyTable<Bytes, Bytes>, file: Arc<OpenFile>) -> Self {
        Self(Arc::new(Inner::Read { table, file }))
    }

    pub(crate) fn write(txn: WriteTransaction, memo: Arc<Memo>) -> Self {
        Self(Arc::new(Inner::Write(Mutex::new(Some(Writable::new(txn, |_| None))), memo)))
    }

    /// A read of what the file had with this `header`, which costs nothing until it is used.
    pub(crate) fn deferred(file: Arc<OpenFile>, header: Arc<Header>) -> Self {
        Self(Arc::new(Inner::Deferred { file, header, begun: OnceLock::new() }))
    }

    pub(crate) fn lent(&self, lease: &Arc<()>) -> Self {
        Self(Arc::new(Inner::Lent(self.clone(), Arc::downgrade(lease))))
    }

    /// Whether it was deferred, and could not begin.
    pub(crate) fn is_overtaken(&self) -> bool {
        matches!(&*self.0, Inner::Deferred { begun, .. } if matches!(begun.get(), Some(None)))
    }

    /// What a deferred or a lent one stands for, or else itself.
    fn begun(&self) -> Result<&Self> {
        if let Inner::Lent(owned, lease) = &*self.0 {
            let ended = "this snapshot is of a batch that has changed or ended since; take another";
            return if lease.strong_count() > 0 { Ok(owned) } else { Err(Error::invalid(ended)) };
        }
        let Inner::Deferred { file, header, begun } = &*self.0 else { return Ok(self) };
        let begin = || {
            let txn = file.clone().read().ok()?;
            file.has_header(header).then_some(txn)
        };
        begun
            .get_or_init(begin)
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::Busy, "a commit has come between"))
    }

    /// This transaction with an `overlay`, which takes all that is written from here on.
    pub(crate) fn under(&self, overlay: Overlay) -> Self {
        Self(Arc::new(Inner::Overlaid(self.clone(), RwLock::new(overlay))))
    }

    /// The overlay as it stands. It is empty if there is none.
    pub(crate) fn overlay(&self) -> Overlay {
        match &*self.0 {
            Inner::Overlaid(_, overlay) => overlay.read().clone(),
            _ => Overlay::default(),
        }
    }

    /// One with the same entries, whose changes nobody else sees.
    pub(crate) fn fork(&self) -> Result<Self> {
        match &*self.0 {
            Inner::Read { .. } | Inner::Deferred { .. } => Ok(self.under(Overlay::default())),
            Inner::Overlaid(base, _) => Ok(base.under(self.overlay())),
            Inner::Lent(..) => self.begun()?.fork(),
            Inner::Write(..) => {
                Err(Error::invalid("this snapshot is of a batch that is open; commit that first"))
            }
        }
    }

    /// Makes the changes of an overlay.
    pub(crate) fn take_in(&self, overlay: &Overlay) -> Result<()> {
        let written = overlay.written().map(|(key, value)| (key.clone(), value.clone()));
        self.replace(&Vec::from_iter(overlay.removed().cloned()), written)
    }

    pub(crate) fn memo(&self) -> &Memo {
        match &*self.0 {
            Inner::Read { file, .. } | Inner::Deferred { file, .. } => &file.memo,
            Inner::Write(_, memo) => memo,
            Inner::Overlaid(base, _) | Inner::Lent(base, _) => base.memo(),
        }
    }

    /// Takes the write transaction out, to end it.
    pub(crate) fn finish(&self) -> Option<WriteTransaction> {
        match &*self.0 {
            Inner::Read { .. } | Inner::Overlaid(..) | Inner::Deferred { .. } | Inner::Lent(..) => None,
            Inner::Write(txn, _) => txn.lock().take().map(Writable::into_owner),
        }
    }

    fn with_writable<T>(
        &self,
        action: impl FnOnce(&mut WritableTable<'_>) -> Result<T, redb::Error>,
    ) -> Result<T> {
        let Inner::Write(txn, _) = &*self.0 else {
            return Err(Error::new(ErrorKind::ReadOnly, "a snapshot cannot be written to"));
        };
        let mut txn = txn.lock();
        let txn = txn.as_mut().ok_or_else(|| Error::invalid("the batch has ended"))?;
        guard(|| {
            txn.with_dependent_mut(|txn, table| match table {
                Some(table) => action(table),
                None => action(table.insert(txn.open_table(RECORDS)?)),
            })
        })
    }

    /// The last entry up to `bound`.
    pub(crate) fn floor(&self, bound: Bound<&[u8]>) -> Result<Option<Pair>> {
        let mut found = None;
        self.with_floor(bound, &mut |key, value| found = Some((key.to_vec(), value.to_vec())))?;
        Ok(found)
    }

    /// Shows that entry to `read`, where it lies. That must not use this transaction.
    pub(crate) fn with_floor(&self, bound: Bound<&[u8]>, read: Read<'_>) -> Result<()> {
        fn last(
            table: &impl ReadableTable<Bytes, Bytes>,
            to: Bound<&[u8]>,
            read: Read<'_>,
        ) -> Result<Result<()>, redb::Error> {
            let Some((key, value)) = table.upper_bound(to)?.peek_prev()? else { return Ok(Ok(())) };
            Ok(checked(key.value(), value.value()).map(|body| read(key.value(), body)))
        }
        match &*self.0 {
            Inner::Read { table, .. } => guard(|| last(table, bound, read))?,
            Inner::Write(..) => self.with_writable(|table| last(table, bound, read))?,
            Inner::Deferred { .. } | Inner::Lent(..) => self.begun()?.with_floor(bound, read),
            Inner::Overlaid(base, overlay) => {
                overlay.read().with_floor(bound, &|bound, read| base.with_floor(bound, read), read)
            }
        }
    }

    /// Makes `target` a copy of this.
    pub fn copy_into(&self, target: &Self) -> Result<()> {
        let table = match &*self.0 {
            Inner::Read { table, .. } => table,
            Inner::Deferred { .. } | Inner::Lent(..) => return self.begun()?.copy_into(target),
            Inner::Overlaid(base, _) => {
                return base.copy_into(target).and_then(|()| target.take_in(&self.overlay()));
            }
            Inner::Write(..) => return Err(Error::invalid("commit the batch before it is copied")),
        };
        target.with_writable(|table| Ok(table.retain(|_, _| false)?))?;
        let mut entries = guard(|| Ok(table.iter()?))?;
        loop {
            let owned = |(key, value): (redb::AccessGuard<'_, Bytes>, redb::AccessGuard<'_, Bytes>)| {
                checked(key.value(), value.value()).map(|body| (key.value().to_vec(), body.to_vec()))
            };
            let pairs = guard(|| {
                entries.by_ref().take(256).map(|entry| Ok(owned(entry?))).collect::<Result<Vec<_>, _>>()
            })?;
            if pairs.is_empty() {
                return Ok(());
            }
            target.replace(&[], pairs.into_iter().collect::<Result<Vec<_>>>()?)?;
        }
    }

    /// How many bytes the pages of the records take. This reads them all.
    pub(crate) fn weigh(&self) -> Result<u64> {
        let stats = self.with_writable(|table| Ok(table.stats()?))?;
        Ok(stats.stored_bytes() + stats.metadata_bytes() + stats.fragmented_bytes())
    }

    pub(crate) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.floor(Bound::Included(key))?.and_then(|(found, value)| (found == key).then_some(value)))
    }

    /// Removes some keys, then writes some pairs, which go fastest in order.
    pub(crate) fn replace(&self, old: &[Vec<u8>], new: impl IntoIterator<Item = Pair>) -> Result<()> {
        self.replace_from(old, &mut new.into_iter())
    }

    fn replace_from(&self, old: &[Vec<u8>], new: &mut dyn Iterator<Item = Pair>) -> Result<()> {
        if let Inner::Overlaid(base, overlay) = &*self.0 {
            let mut overlay = overlay.write();
            old.iter()
                .try_for_each(|key| overlay.remove(key, &|bound, read| base.with_floor(bound, read)))?;
            new.for_each(|(key, value)| overlay.write(key, value));
            return Ok(());
        }
        self.with_writable(|table| {
            for key in old {
                table.remove(key.as_slice())?;
            }
            for (key, mut value) in new {
                value.extend(checksum(&key, &value));
                table.insert(key.as_slice(), value.as_slice())?;
            }
            Ok(())
        })
    }
}

/// A stored value without its checksum, if that is right.
fn checked<'a>(key: &[u8], value: &'a [u8]) -> Result<&'a [u8]> {
    match value.split_last_chunk() {
        Some((body, sum)) if *sum == checksum(key, body) => Ok(body),
        _ => Err(Error::damaged("a record fails its checksum")),
    }
}

/// What every stored value ends in.
fn checksum(key: &[u8], value: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(key), value).to_be_bytes()
}

/// Runs a call into redb, which trusts its pages and may panic on a damaged one.
pub(crate) fn guard<T>(action: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(action)).map_err(|_| Error::damaged("a page is malformed"))?;
    result.map_err(|error| match (explain(&error), error) {
        (explained, redb::Error::Io(cause)) => explained.caused_by(cause),
        (explained, other) => explained.caused_by(other.to_string()),
    })
}

fn explain(error: &redb::Error) -> Error {
    use std::io::ErrorKind::{InvalidData, NotFound, StorageFull, TimedOut, UnexpectedEof};

    use redb::Error as E;
    let foreign =
        || Error::new(ErrorKind::WrongFormat, "the file is not a lineagedb store, or its start is damaged");
    match error {
        E::Io(cause) if let Some(page) = cause.get_ref().and_then(|it| it.downcast_ref::<WrongPage>()) => {
            Error::damaged(page)
        }
        E::Io(cause) if cause.kind() == NotFound => {
            Error::new(ErrorKind::NoStore, "there is no store at this path")
        }
        E::Io(cause) if cause.kind() == InvalidData => foreign(),
        E::Io(cause) if cause.kind() == UnexpectedEof => Error::damaged("the file is cut short"),
        E::Io(cause) if cause.kind() == TimedOut => Error::new(
            ErrorKind::Busy,
            "another process has held the store for longer than the timeout; try again later",
        ),
        E::Io(cause) if cause.kind() == StorageFull => {
            Error::io("write the store", "the disk is full; free some space, and open the store again")
        }
        E::Io(cause) => {
            Error::io("read or write the store", format!("{cause}; mend that, and open the store again"))
        }
        E::UpgradeRequired(_) | E::TableDoesNotExist(_) | E::TableTypeMismatch(_) | E::TableIsMultimap(_) => {
            foreign()
        }
        E::Corrupted(cause) => Error::damaged(cause),
        E::DatabaseAlreadyOpen | E::LockProtocolMismatch => {
            Error::new(ErrorKind::Busy, "another handle holds the store exclusively; close it and try again")
        }
        E::PreviousIo => Error::new(ErrorKind::Io, "an earlier read or write failed; open the store again"),
        other => Error::io("use the store", other.to_string()),
    }
}
