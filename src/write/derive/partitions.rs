//! The edges from PostgreSQL's partitions to their parents.
//!
//! One job attaches a partition, and any other may detach it, drop it or rename its parent, so the edge belongs to none of
//! them. Each parent has one source under all its names, which claims these edges in a scope for each partition. The runs
//! leave their marks on its timeline.

use std::collections::BTreeMap;

use twox_hash::XxHash3_64;

use super::flows::Work;
use crate::Result;
use crate::model::{Event, Kind, Node, NodeId, NodeRef, make_set};
use crate::naming::PARTITIONS_OF;
use crate::sql::{Reading, Turn};
use crate::storage::schema::{Attachment, EventEdges, Link, RunRow, Scope};
use crate::write::Writer;
use crate::write::facts::step_of;

impl Writer {
    pub(in crate::write) fn ties_of(&mut self, event: &Event, reading: &Reading) -> Result<Vec<Attachment>> {
        let mut ties = Vec::new();
        for (number, (tie, is_read)) in (0..).zip(&reading.ties) {
            let parent = self.names.id(tie.parent.as_ref())?;
            let child = tie.child.as_ref().map(|it| self.names.id(it.as_ref())).transpose()?;
            let Some(parent) = parent else { continue };
            let hash = |child: &Node| XxHash3_64::oneshot(child.name().to_lowercase().as_bytes());
            let scope = tie.child.as_ref().map(hash).map_or(Scope::Outputs, Scope::Partition);
            let family = Node::dataset(self.naming.namespace(tie.parent.namespace()), &tie.family);
            let claimant =
                self.names.intern(NodeRef::new(Kind::Source, "", &format!("{PARTITIONS_OF}{family}")))?;
            let place = (tie.turn == Turn::Renames).then(|| {
                let order = step_of(event).map(|it| it.order).unwrap_or_default();
                u64::from(order.is_resumed) << 56 | u64::from(order.number) << 24 | number
            });
            let (child, place) = (child.flatten(), place.unwrap_or(0));
            ties.push(Attachment {
                parent,
                claimant,
                scope,
                child,
                turn: tie.turn,
                is_read: *is_read,
                place,
            });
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
        if whole.more.ties.is_empty() {
            return Ok(());
        }
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        for (link, since) in
            works.get_mut(&run.job).map(|own| std::mem::take(&mut own.links)).unwrap_or_default()
        {
            let target = self.names.table_of(link.target)?;
            by_source.entry(self.names.table_of(link.source)?).or_default().push((link, since, target));
        }
        for tie in &whole.more.ties {
            let work = works.entry(tie.claimant).or_default();
            let scope = tie.scope;
            work.scopes.extend((tie.turn != Turn::Renames).then_some((scope, run.last)));
            let Some(child) = tie.child.filter(|_| tie.turn != Turn::Ends) else { continue };
            let own = by_source.entry(child).or_default();
            let to_parent = own.iter().filter(|it| it.2 == tie.parent).map(|it| Link { scope, ..it.0 });
            let links = Vec::from_iter(to_parent.chain([Link::direct(scope, child, tie.parent)]));
            match tie.turn {
                Turn::Renames => work.moves.push((tie.place, links)),
                Turn::Passes => work.passing.extend(links),
                _ => work.links.extend(links.into_iter().map(|link| (link, run.last))),
            }
            if tie.turn != Turn::Renames {
                own.retain(|it| it.2 != tie.parent && (tie.is_read || it.2.kind() != Kind::Job));
            }
        }
        let kept = by_source.into_values().flatten().map(|(link, since, _)| (link, since));
        works.entry(run.job).or_default().links.extend(kept);
        Ok(())
    }
}
