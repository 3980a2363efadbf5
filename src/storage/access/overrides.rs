//! The unlinks and splits that reading a graph has to know of.

use foldhash::{HashMap, HashSet};

use super::relations::Relations;
use crate::Result;
use crate::model::{CommitId, Interval, Kind, NodeId};
use crate::storage::file::Txn;
use crate::storage::schema::{OVERRIDES, OverrideRow, Verb};
use crate::storage::tables::Record;

/// The source that claims links and unlinks.
pub(crate) const BY_HAND: &str = "manual";

/// An interval, and the commits that knew of it: from `added`, and before `removed`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub interval: Interval,
    pub added: CommitId,
    pub removed: CommitId,
}

impl Span {
    /// The `removed` of one that stands.
    pub const STANDS: CommitId = CommitId(u64::MAX);

    fn of(row: &OverrideRow) -> Self {
        let removed = if row.stands() { Self::STANDS } else { row.revoked };
        Self { interval: Interval { start: row.start, end: row.end }, added: row.made, removed }
    }

    /// Whether it stood after a commit, or stands now.
    pub fn stood(&self, known_at: Option<CommitId>) -> bool {
        known_at.map_or(self.removed == Self::STANDS, |commit| (self.added..self.removed).contains(&commit))
    }

    /// What the two have in common, on both clocks.
    pub fn meet(&self, other: &Self) -> Option<Self> {
        let (added, removed) = (self.added.max(other.added), self.removed.min(other.removed));
        let interval = self.interval.meet(other.interval);
        (added < removed && !interval.is_empty()).then_some(Self { interval, added, removed })
    }
}

/// The overrides of one kind whose ends are datasets or jobs, with those that were taken back.
pub(crate) fn table_overrides(txn: &Txn, verb: Verb) -> Result<Vec<OverrideRow>> {
    let mut table = OVERRIDES.open(txn);
    let rows = table.scan(OverrideRow { verb, ..OverrideRow::MIN }, |row| row.verb == verb);
    rows.filter(|row| row.as_ref().map_or(true, |row| row.source.kind() != Kind::Column)).collect()
}

/// What one version of the graph has of them, by listed ids.
#[derive(Default)]
pub(crate) struct Corrections {
    /// By source and target, with those that were taken back.
    pub unlinks: HashMap<(NodeId, NodeId), Vec<Span>>,
    /// The ends of the `unlinks`.
    pub unlinked: HashSet<NodeId>,
    /// The datasets that a standing split names.
    pub split: HashSet<NodeId>,
}

impl Corrections {
    pub fn read(txn: &Txn, known_at: Option<CommitId>, mut relations: impl Relations) -> Result<Self> {
        let mut all = Self::default();
        for verb in [Verb::Unlink, Verb::Split] {
            for row in table_overrides(txn, verb)? {
                if known_at.is_some_and(|commit| row.made > commit) {
                    continue;
                }
                let ends = [relations.listed_as(row.source)?, relations.listed_as(row.target)?];
                if verb == Verb::Unlink {
                    all.unlinks.entry(ends.into()).or_default().push(Span::of(&row));
                    all.unlinked.extend(ends);
                } else if Span::of(&row).stood(known_at) {
                    all.split.extend(ends);
                }
            }
        }
        Ok(all)
    }
}
