//! Rows with no id that have one time, one user and one text.
//!
//! Such a row is a run of its own, as the queries between the two may have undone the first. One that merely stands
//! twice is not: at once, or where two exports were joined.

use foldhash::HashMap;
use twox_hash::XxHash3_128;

use super::query::Row;
use crate::model::Time;

/// Of the rows that have come in a row with one time.
#[derive(Default)]
pub(super) struct Repeats {
    time: Option<Time>,
    /// By the digest of a user and a text, how often that has been repeated.
    counts: HashMap<u128, u32>,
    /// The digest and the count of each session's last row.
    last: HashMap<String, (u128, u32)>,
}

impl Repeats {
    /// Gives a repeat an id. The rows come as the file has them.
    pub fn tell_apart(&mut self, row: &mut Row) {
        if self.time != Some(row.time) {
            *self = Self { time: Some(row.time), ..Self::default() };
        }
        let digest = XxHash3_128::oneshot([row.user.as_str(), &row.text.query].join("\0").as_bytes());
        let count = match self.last.get(&row.session).filter(|it| it.0 == digest) {
            Some(&(_, count)) => count,
            None => *self.counts.entry(digest).and_modify(|count| *count += 1).or_default(),
        };
        self.last.insert(row.session.clone(), (digest, count));
        if count > 0 && row.id.is_none() {
            let repeat = serde_json::json!([row.time, digest.to_string(), count]).to_string();
            row.id = Some(uuid::Uuid::from_u128(XxHash3_128::oneshot(repeat.as_bytes())).to_string());
        }
    }
}
