//! What a store is told once and then follows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::blob::{Blob, BlobId};
use crate::model::{Age, CommitId, Keep, RetentionPolicy, Time};
use crate::storage::tables::{byte_enum, record};

byte_enum! {
    /// Each has a type of blob for its value.
    Setting {
        /// A [`StoredPolicy`].
        Retention,
        /// A [`StoredNaming`].
        Naming,
        /// A [`StoredArchive`].
        Archive,
    }
}

record! {
    /// The value of a setting, from a commit until that of its next row.
    SettingRow {
        setting: Setting,
        commit: CommitId,
        value: BlobId,
    }
}

/// The ages of a [`RetentionPolicy`]. An age is stored as its text.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPolicy {
    keep: Option<Age>,
    namespaces: BTreeMap<String, StoredKeep>,
}

#[derive(Serialize, Deserialize)]
enum StoredKeep {
    For(Age),
    Since(Time),
}

impl Blob for StoredPolicy {
    const KIND: u8 = 9;
}

impl From<&RetentionPolicy> for StoredPolicy {
    fn from(policy: &RetentionPolicy) -> Self {
        let rules = policy.namespaces.iter().map(|(name, keep)| match keep {
            Keep::For(age) => (name.clone(), StoredKeep::For(age.clone())),
            Keep::Since(time) => (name.clone(), StoredKeep::Since(*time)),
        });
        Self { keep: policy.keep.clone(), namespaces: rules.collect() }
    }
}

impl StoredPolicy {
    pub fn policy(&self) -> RetentionPolicy {
        let rules = self.namespaces.iter().map(|(name, keep)| match keep {
            StoredKeep::For(age) => (name.clone(), Keep::For(age.clone())),
            StoredKeep::Since(time) => (name.clone(), Keep::Since(*time)),
        });
        RetentionPolicy { keep: self.keep.clone(), namespaces: rules.collect(), archive: None }
    }
}

/// The absolute path of the retention policy's archive, if it has one.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredArchive(pub Option<PathBuf>);

impl Blob for StoredArchive {
    const KIND: u8 = 11;
}

/// The text of the naming rules.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredNaming(pub String);

impl Blob for StoredNaming {
    const KIND: u8 = 10;
}
