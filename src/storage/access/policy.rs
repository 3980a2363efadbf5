//! The stored retention policy.

use super::blobs::Blobs;
use super::settings::Settings;
use crate::Result;
use crate::model::RetentionPolicy;
use crate::storage::file::Txn;
use crate::storage::schema::{Head, Setting, StoredArchive, StoredPolicy};

/// The policy after the commit of `head`.
pub(crate) fn read_policy(txn: &Txn, head: &Head) -> Result<RetentionPolicy> {
    let mut blobs = Blobs::new(txn, head.last_blob);
    let mut settings = Settings::new(txn, &mut blobs);
    let ages = settings.get::<StoredPolicy>(Setting::Retention, head.commit.id)?;
    let archive = settings.get::<StoredArchive>(Setting::Archive, head.commit.id)?;
    let policy = ages.map(|it| it.policy()).unwrap_or_default();
    Ok(RetentionPolicy { archive: archive.and_then(|it| it.0.clone()), ..policy })
}
