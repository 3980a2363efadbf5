//! Brings a store of an earlier format to this one.
//!
//! The upgrade is made in a writer's own transaction, before anything else. So it is durable with that writer's
//! commit and not before: a kill, a dropped batch or a dry run leaves the earlier format whole.

use crate::Result;
use crate::model::RetentionPolicy;
use crate::storage::schema::{Counts, FORMAT, Head, LOOK_ALIKES, Setting, StoredPolicy, create_tables};
use crate::storage::{Blobs, Renamed, Settings, Txn, look_alike_keys, read_policy, scrub};

/// Gives the head of the last commit, in this format. No answer about any commit changes, but for secrets.
pub(super) fn upgrade(txn: &Txn, old: Head) -> Result<(Head, Renamed)> {
    if old.format == FORMAT {
        return Ok((old, Renamed::default()));
    }
    create_tables(txn, old.format)?;
    let mut blobs = Blobs::new(txn, old.last_blob);
    if old.format < 2 {
        store_implied_policy(txn, &old, &mut blobs)?;
        let mut look_alikes = LOOK_ALIKES.open(txn);
        look_alikes.extend(look_alike_keys(txn, Counts::after(&old.commit))?, |_| ())?;
        look_alikes.flush()?;
    }
    blobs.flush()?;
    // Free pages may have secrets even if no record has, as of runs that are compacted.
    let head = Head { format: FORMAT, last_blob: blobs.last(), has_residue: true, ..old };
    head.write(txn)?;
    let renamed = scrub(txn, &head, &mut blobs)?;
    blobs.flush()?;
    Ok((head, renamed))
}

fn store_implied_policy(txn: &Txn, old: &Head, blobs: &mut Blobs) -> Result<()> {
    let policy = read_policy(txn, old)?;
    if policy == RetentionPolicy::default() {
        return Ok(());
    }
    Settings::new(txn, blobs).set(Setting::Retention, old.commit.id, &StoredPolicy::from(&policy))
}
