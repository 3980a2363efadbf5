//! The retention policy, in a store of any format.

use super::blobs::Blobs;
use super::horizons::Horizons;
use super::names::read_names;
use super::settings::Settings;
use crate::Result;
use crate::model::{Keep, Kind, RetentionPolicy, Time};
use crate::storage::file::Txn;
use crate::storage::schema::{Counts, Head, Setting, StoredArchive, StoredPolicy};

/// The policy after the commit of `head`.
pub(crate) fn read_policy(txn: &Txn, head: &Head) -> Result<RetentionPolicy> {
    // Horizons have no history, so they say nothing about earlier commits.
    if head.format == 1 && Head::read(txn)?.commit.id == head.commit.id {
        return implied_by_horizons(txn, head);
    }
    let mut blobs = Blobs::new(txn, head.last_blob);
    let mut settings = Settings::new(txn, &mut blobs);
    let ages = settings.get::<StoredPolicy>(Setting::Retention, head.commit.id)?;
    let archive = settings.get::<StoredArchive>(Setting::Archive, head.commit.id)?;
    let policy = ages.map(|it| it.policy()).unwrap_or_default();
    Ok(RetentionPolicy { archive: archive.and_then(|it| it.0.clone()), ..policy })
}

/// Format 1 has no policy, but a namespace whose horizon is not the general one was given a rule of its
/// own. A horizon has only the hash of its namespace, so the names come from the jobs.
fn implied_by_horizons(txn: &Txn, head: &Head) -> Result<RetentionPolicy> {
    let (horizons, mut policy) = (Horizons::read(txn, head)?, RetentionPolicy::default());
    if head.compacted == Time::MIN {
        return Ok(policy);
    }
    for block in Counts::after(&head.commit).blocks_of(Kind::Job) {
        for job in read_names(txn, block)?.iter() {
            let horizon = horizons.of(job.namespace);
            if horizon != horizons.general() {
                policy.namespaces.insert(job.namespace.into(), Keep::Since(horizon));
            }
        }
    }
    Ok(policy)
}
