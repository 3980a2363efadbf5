//! Numbers the rows of one part of a log within their sessions and their instants.

use foldhash::HashMap;
use twox_hash::XxHash3_64;

use super::query::Row;
use crate::facets::RowOrder;
use crate::model::Time;

#[derive(Default)]
pub(super) struct Places {
    /// The time and the digest of the part's first row.
    first: Option<(Time, u32)>,
    sessions: HashMap<String, Instant>,
}

/// The last one of a session.
#[derive(Default)]
struct Instant {
    time: Option<Time>,
    /// The numbers of its rows, by their digests. A row that stands twice has one.
    numbers: HashMap<u64, u32>,
}

impl Places {
    /// The rows come in order.
    pub fn give(&mut self, row: &mut Row) {
        let text = [row.id.as_deref().unwrap_or_default(), &row.text.query].join("\0");
        let digest = XxHash3_64::oneshot(text.as_bytes());
        let (start, part) = *self.first.get_or_insert((row.time, digest as u32));
        let instant = self.sessions.entry(row.session.clone()).or_default();
        if instant.time != Some(row.time) {
            *instant = Instant { time: Some(row.time), ..Instant::default() };
        }
        let next = instant.numbers.len() as u32;
        let number = *instant.numbers.entry(digest).or_insert(next);
        let is_resumed = row.time <= start;
        row.order = RowOrder { is_resumed, part: if is_resumed { part } else { 0 }, number, piece: 0 };
    }
}
