//! The adjacency lists of both directions, which mirror the claims.

use crate::model::{CommitId, Direction, NodeId, Time};
use crate::storage::schema::{self, Claim, Entry};
use crate::storage::{Record, Txn};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Changes {
    pub added: Vec<Claim>,
    pub removed: Vec<Claim>,
}

impl Changes {
    /// Those to add to the lists of a direction, and those to remove. It is not known which commit added the latter.
    pub fn entries(&self, direction: Direction, commit: CommitId) -> [Vec<Entry>; 2] {
        [(&self.added, commit), (&self.removed, Entry::MIN.added)]
            .map(|(claims, added)| claims.iter().map(|claim| claim.entry(direction, added)).collect())
    }
}

pub(super) struct Mirror {
    pub txn: Txn,
    pub commit: CommitId,
    pub forgotten: Time,
}

pub(super) struct Updated {
    pub direction: Direction,
    /// Those whose lists changed.
    pub nodes: Vec<NodeId>,
    /// How many of the removed claims no commit ever showed.
    pub never_shown: u64,
}

impl Mirror {
    pub fn update(&self, direction: Direction, [added, mut removed]: [Vec<Entry>; 2]) -> Result<Updated> {
        let (entries, past) = schema::adjacency(direction);
        let mut entries = entries.open(&self.txn);
        let mut past = past.open(&self.txn);
        let mut updated = Updated { direction, nodes: Vec::new(), never_shown: 0 };
        removed.sort_unstable();
        for wanted in removed {
            let found =
                entries.first(wanted, |entry| Entry { added: Entry::MIN.added, ..*entry } == wanted)?;
            let entry = found.ok_or_else(|| Error::damaged("a claim is missing from an adjacency list"))?;
            entries.remove(&entry)?;
            if entry.added == self.commit {
                updated.never_shown += 1;
            } else if entry.end.0 > self.forgotten {
                past.insert(entry.removed_in(self.commit))?;
            }
            updated.nodes.push(entry.node);
        }
        entries.extend(added, |entry| updated.nodes.push(entry.node))?;
        entries.flush()?;
        past.flush()?;
        // Changes come in order, so most repeat the one before.
        updated.nodes.dedup();
        Ok(updated)
    }
}
