//! The value that each setting had after each commit.

use std::sync::Arc;

use super::blobs::Blobs;
use crate::Result;
use crate::model::CommitId;
use crate::storage::file::Txn;
use crate::storage::schema::{Blob, BlobId, SETTINGS, Setting, SettingRow};
use crate::storage::tables::Table;

/// The settings of one transaction. A change is written into it at once.
pub(crate) struct Settings<'a> {
    rows: Table<SettingRow>,
    blobs: &'a mut Blobs,
}

impl<'a> Settings<'a> {
    pub fn new(txn: &Txn, blobs: &'a mut Blobs) -> Self {
        Self { rows: SETTINGS.open(txn), blobs }
    }

    fn row(&mut self, setting: Setting, commit: CommitId) -> Result<Option<SettingRow>> {
        self.rows.last(SettingRow { setting, commit, value: BlobId(u64::MAX) }, |row| row.setting == setting)
    }

    /// The value after `commit`, if one had been set.
    pub fn get<B: Blob>(&mut self, setting: Setting, commit: CommitId) -> Result<Option<Arc<B>>> {
        self.row(setting, commit)?.map(|row| self.blobs.get(row.value)).transpose()
    }

    /// Gives the value from `commit` on, which must be the latest.
    pub fn set(&mut self, setting: Setting, commit: CommitId, value: &impl Blob) -> Result<()> {
        if let Some(old) = self.row(setting, commit)?.filter(|old| old.commit == commit) {
            self.rows.remove(&old)?;
            self.blobs.drop_ref(old.value);
        }
        let value = self.blobs.intern(value)?;
        self.blobs.add_ref(value);
        self.rows.insert(SettingRow { setting, commit, value })?;
        self.rows.flush()
    }

    /// Removes the values that had been replaced by `commit`, and gives how many.
    pub fn forget(&mut self, commit: CommitId) -> Result<usize> {
        let rows = self.rows.all().collect::<Result<Vec<_>>>()?;
        let pairs = rows.iter().zip(rows.iter().skip(1));
        let replaced = pairs.filter(|(row, next)| row.setting == next.setting && next.commit <= commit);
        let gone = Vec::from_iter(replaced.map(|(row, _)| *row));
        gone.iter().for_each(|row| self.blobs.drop_ref(row.value));
        let count = gone.len();
        self.rows.remove_all(gone)?;
        self.rows.flush().map(|()| count)
    }
}
