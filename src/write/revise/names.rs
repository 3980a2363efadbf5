//! What becomes of the names that facts no longer give.

use std::collections::BTreeSet;

use crate::model::{Facet, Kind, Meaning, NodeId, sorted};
use crate::storage::schema::OBSERVATIONS;
use crate::write::Writer;
use crate::{Naming, Result};

impl Writer {
    /// Makes the ties of all the symlinks of a dataset that stand, whether or not their events are still kept.
    pub(super) fn link_again(&mut self, node: NodeId) -> Result<()> {
        let mut observations = OBSERVATIONS.open(self.txn());
        for facet in
            sorted(observations.series(node, Facet::name_hash("symlinks")).map(|row| Ok(row?.facet)))?
        {
            let facet = self.blobs.facet(facet)?;
            let Meaning::Symlinks(names) = facet.meaning() else { continue };
            for (name, name_type) in names {
                let other = match self.names.id(name.as_ref())? {
                    Some(id) if self.is_mentioned(id)? => id,
                    _ => self.names.intern(self.naming.table(name.as_ref()))?,
                };
                self.identities.join(node, other, *name_type)?;
            }
        }
        Ok(())
    }

    /// Notes the names that may be left over: of the nodes that have lost something, and of columns whose case
    /// counts otherwise now.
    pub(super) fn doubt_names(&mut self, losers: BTreeSet<NodeId>, old: &Naming) -> Result<()> {
        for node in losers {
            if node.kind() == Kind::Column {
                let column = self.names.name(node)?;
                let table = self.names.intern(column.as_ref().dataset())?;
                self.identities.doubt(table)?;
            } else if node.kind() != Kind::Source && !self.is_mentioned(node)? {
                self.identities.doubt(node)?;
            }
        }
        if *old == self.naming {
            return Ok(());
        }
        for dataset in self.names.counts().ids(Kind::Dataset) {
            let name = self.names.name(dataset)?;
            let case = |rules: &Naming| {
                rules.ignores_case(name.as_ref()).then(|| rules.insists_on_case(name.as_ref()))
            };
            let [before, now] = [old, &self.naming].map(case);
            if before != now && !self.identities.columns_of(dataset)?.is_empty() {
                self.identities.stale.insert(dataset);
                if before.is_some() {
                    self.identities.doubt(dataset)?;
                }
            }
        }
        Ok(())
    }
}
