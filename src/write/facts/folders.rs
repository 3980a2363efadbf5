//! Ends the edges of the scripts that have left their folder.
//!
//! A *listing* is the scripts that were loaded from one folder at one time. Two are of the same folder if they were at
//! one path, or if most of the smaller is in both, as in two checkouts.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::model::{Declaration, Facet, Kind, Meaning, NodeId, Side, Time};
use crate::storage::schema::{BlobId, OBSERVATIONS};
use crate::write::Writer;

const IN_FOLDER: &str = "in_folder";

/// `folder` is a digest of its path.
pub(super) fn in_folder(folder: &str) -> Facet {
    Facet::with_meaning(IN_FOLDER, serde_json::json!({ "digest": folder }).to_string(), Meaning::None)
}

impl Writer {
    /// Each script in a namespace that the next listing of its folder lacks has no edges from then on. Gives those
    /// that are lacking at `time`.
    pub fn end_missing_scripts(&mut self, namespace: &str, time: Time) -> Result<Vec<String>> {
        self.flush()?;
        let mut table = OBSERVATIONS.open(self.txn());
        let mut listings = BTreeMap::<(Time, BlobId), BTreeSet<NodeId>>::new();
        for job in self.names.counts().ids(Kind::Job) {
            if self.names.name(job)?.namespace() == namespace {
                for row in table.series(job, Facet::name_hash(IN_FOLDER)) {
                    let row = row?;
                    listings.entry((row.time, row.facet)).or_default().insert(job);
                }
            }
        }
        let mut ended = Vec::new();
        for (&(since, folder), scripts) in &listings {
            let is_same = |other: BlobId, others: &BTreeSet<_>| {
                other == folder || 2 * scripts.intersection(others).count() > scripts.len().min(others.len())
            };
            let later =
                listings.range((since.next(), BlobId::NONE)..).filter(|(key, others)| is_same(key.1, others));
            let Some((&(next, _), kept)) =
                later.min_by_key(|(key, others)| (key.0, key.1 != folder, others.len()))
            else {
                continue;
            };
            // Those that do not border on this load were dealt with by an earlier one.
            if since != time && next != time {
                continue;
            }
            for &job in scripts.difference(kept) {
                if self.versions_of(job)?.contains(&next) {
                    continue;
                }
                let claimant = self.names.name(job)?;
                ended.extend((next == time).then(|| claimant.name().to_owned()));
                let replaces = vec![Side::Inputs, Side::Outputs];
                self.take_declaration(&Declaration {
                    claimant,
                    time: next,
                    added: Vec::new(),
                    removed: Vec::new(),
                    replaces,
                })?;
            }
        }
        Ok(ended)
    }
}
