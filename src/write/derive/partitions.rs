//! The edges from PostgreSQL's partitions to their parents.
//!
//! One job attaches a partition, and any other may detach or drop it, so the edge belongs to neither. Each name of a
//! parent has a source that claims them, in a scope for each partition, and the runs leave their marks on its timeline.

use std::collections::BTreeMap;

use super::flows::Work;
use crate::Result;
use crate::model::{Kind, Node, NodeId, NodeRef, make_set};
use crate::naming::PARTITIONS_OF;
use crate::sql::{Reading, Turn};
use crate::storage::schema::{Attachment, EventEdges, Link, RunRow, Scope};
use crate::write::Writer;

impl Writer {
    fn name_of_partitions(&mut self, parent: NodeId) -> Result<Node> {
        let name = format!("{PARTITIONS_OF}{}", self.names.name(parent)?);
        Ok(NodeRef::new(Kind::Source, "", &name).to_node())
    }

    /// The source that claims the edges to one name of a parent.
    pub(super) fn partitions_of(&mut self, parent: NodeId) -> Result<NodeId> {
        let source = self.name_of_partitions(parent)?;
        self.names.intern(source.as_ref())
    }

    /// The same, if that name has had any.
    pub(super) fn known_partitions_of(&mut self, parent: NodeId) -> Result<Option<NodeId>> {
        let source = self.name_of_partitions(parent)?;
        self.names.id(source.as_ref())
    }

    /// A name that no fact has mentioned has no edge to end.
    pub(in crate::write) fn ties_of(&mut self, reading: &Reading) -> Result<Vec<Attachment>> {
        let mut ties = Vec::new();
        for (tie, is_read) in &reading.ties {
            let parent = self.names.id(tie.parent.as_ref())?;
            let child = tie.child.as_ref().map(|it| self.names.id(it.as_ref())).transpose()?;
            if let Some(parent) = parent.filter(|_| child != Some(None)) {
                let claimant = self.partitions_of(parent)?;
                ties.push(Attachment {
                    parent,
                    claimant,
                    child: child.flatten(),
                    turn: tie.turn,
                    is_read: *is_read,
                });
            }
        }
        make_set(&mut ties);
        Ok(ties)
    }

    /// Takes the edges of a run's ties out of its job's work, and gives them to their own claimants.
    pub(super) fn hand_over_ties(
        &mut self,
        run: &RunRow,
        whole: &EventEdges,
        works: &mut BTreeMap<NodeId, Work>,
    ) -> Result<()> {
        let mut begun = BTreeMap::<_, Vec<&Attachment>>::new();
        for tie in &whole.more.ties {
            let scope = tie.child.map_or(Scope::Outputs, Scope::FlowInputs);
            let work = works.entry(tie.claimant).or_default();
            match (tie.turn, tie.child) {
                (Turn::Begins, Some(child)) => {
                    work.add(Link::direct(scope, child, tie.parent), run.last);
                    begun.entry(child).or_default().push(tie);
                }
                (Turn::Passes, Some(child)) if !tie.is_read => begun.entry(child).or_default().push(tie),
                _ => work.scopes.push((scope, run.last)),
            }
        }
        let Some(own) = works.get_mut(&run.job).filter(|_| !begun.is_empty()) else { return Ok(()) };
        let mut kept = Vec::new();
        for (link, since) in std::mem::take(&mut own.links) {
            let (source, target) = (self.table_of(link.source)?, self.table_of(link.target)?);
            let ties = begun.get(&source).map_or(&[][..], Vec::as_slice);
            match ties.iter().find(|it| it.parent == target) {
                Some(tie) if tie.turn == Turn::Begins => {
                    let link = Link { scope: Scope::FlowInputs(source), ..link };
                    works.entry(tie.claimant).or_default().add(link, run.last);
                }
                Some(_) => {}
                None if target.kind() == Kind::Job && ties.iter().any(|it| !it.is_read) => {}
                None => kept.push((link, since)),
            }
        }
        works.entry(run.job).or_default().links = kept;
        Ok(())
    }

    /// That of a column, or else the node itself.
    fn table_of(&mut self, node: NodeId) -> Result<NodeId> {
        if node.kind() != Kind::Column {
            return Ok(node);
        }
        let name = self.names.name(node)?;
        Ok(self.names.id(name.as_ref().dataset())?.unwrap_or(node))
    }
}
