//! Answers that are only names, for a door that makes its own strings of them.

use crate::{NodeId, Result, Snapshot};

/// The names of some nodes, in one buffer. That of a column is `table#column`.
#[derive(Debug, Default)]
pub struct Labels {
    text: String,
    ends: Vec<usize>,
}

impl Labels {
    pub(super) fn extend(&mut self, snapshot: &Snapshot, ids: Vec<NodeId>) -> Result<()> {
        const USUAL: usize = 32;
        const AT_ONCE: usize = 256;
        self.text.reserve(USUAL * ids.len());
        self.ends.reserve(ids.len());
        let mut pinned = snapshot.graph.pin();
        for ids in ids.chunks(AT_ONCE) {
            pinned.renew();
            // In a loop of their own, the cache misses of the names overlap.
            let mut nodes = Vec::with_capacity(ids.len());
            for &id in ids {
                nodes.push(pinned.name(id)?);
            }
            std::hint::black_box(
                nodes.iter().fold(0, |sum, it| sum ^ it.name().bytes().next_back().unwrap_or(0)),
            );
            for node in nodes {
                self.text.push_str(node.name());
                if let Some(column) = node.column() {
                    self.text.extend(["#", column]);
                }
                self.ends.push(self.text.len());
            }
        }
        Ok(())
    }

    /// In order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end)..end])
    }
}

/// The nodes of an answer.
#[derive(Debug, Default)]
pub struct Brief {
    /// Their names.
    pub names: Labels,
    /// Their depths, if parents were asked for.
    pub depths: Vec<u32>,
    /// Those.
    pub parents: Labels,
}
