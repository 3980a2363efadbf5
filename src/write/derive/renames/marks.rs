//! The marks by which a renamed table's edges leave its old name.

use std::collections::BTreeMap;

use super::Renames;
use crate::Result;
use crate::model::{Kind, NodeId, Time, set_of};
use crate::storage::Record;
use crate::storage::schema::{Action, Claim, EdgeSet, Link, Mark, Rename, RenameWatch, Scope, Use};
use crate::write::derive::timeline::Maker;

impl Renames<'_> {
    /// Moves the old table's edges as `moved` says, or not at all, in place of what was done for `old` before.
    pub(super) fn mark(&mut self, old: &Rename, moved: Option<&Rename>) -> Result<()> {
        let mut marks = moved.map(|it| self.marks_of(it)).transpose()?.unwrap_or_default();
        let maker = Maker::Rename(old.from, old.to, old.run);
        // The claims that such marks rest on are forgotten as soon as they end them.
        let is_final =
            moved.is_some_and(|it| it.reused == old.reused && it.reused <= self.writer.head.forgotten);
        for claimant in self.claimants(old)? {
            let own = marks.remove(&claimant).unwrap_or_default();
            if !(is_final && self.has_marked(claimant, maker, old.reused)?) {
                self.writer.timelines.replace(claimant, maker, old.reused, own, &mut self.writer.blobs)?;
            }
        }
        Ok(())
    }

    fn has_marked(&mut self, claimant: NodeId, maker: Maker, time: Time) -> Result<bool> {
        Ok(self.writer.timelines.marks_in(claimant, time, time)?.iter().any(|it| it.run == maker.number()))
    }

    /// By claimant.
    fn marks_of(&mut self, rename: &Rename) -> Result<BTreeMap<NodeId, Vec<Mark>>> {
        let queries = self.writer.known_queries_into(rename.to)?;
        let flows = |jobs: &[NodeId]| {
            Vec::from_iter(jobs.iter().flat_map(|&job| [Scope::FlowInputs(job), Scope::FlowOutputs(job)]))
        };
        // With no scopes, a claimant loses its edges in all of them.
        let mut losers = Vec::from_iter(self.jobs(rename)?.into_iter().map(|job| (job, Vec::new())));
        losers.extend(queries.map(|it| (it, flows(&[rename.job]))));
        let (mut sets, mut views) = (Vec::new(), Vec::new());
        // A view's edge that was forgotten as it ended could not be led on to the new name.
        let is_remembered = rename.reused > self.writer.head.forgotten;
        for view in self.bound_views(rename.from)?.into_iter().filter(|_| is_remembered) {
            let definers = self.writer.runs.users(view, false)?;
            views.extend(definers.first().map(|&job| (view, job)));
            losers.extend((!definers.is_empty()).then(|| (view, flows(&definers))));
        }
        for (claimant, scopes) in losers {
            let old_name = self.old_name(rename, claimant)?;
            sets.push((claimant, Action::Vacate, EdgeSet::new(Vec::new(), scopes, old_name)));
        }
        for claimant in queries.into_iter().chain([rename.job]) {
            if self.leads_to_new_name(claimant, rename)? {
                let mut links = self.moved_edges(rename)?;
                if claimant != rename.job {
                    links.iter_mut().for_each(|it| it.scope = Scope::FlowOutputs(rename.job));
                }
                sets.push((claimant, Action::Claim, EdgeSet::new(links, Vec::new(), Vec::new())));
                for (view, definer) in std::mem::take(&mut views) {
                    sets.extend(self.bind_again(rename, view, definer)?.map(|it| (view, Action::Claim, it)));
                }
            }
        }
        // The renaming run may have events after the reuse, and the new table's edges must outlast those.
        let (time, bound) = (rename.reused, rename.last.min(rename.reused.previous()));
        let mut marks = BTreeMap::<_, Vec<_>>::new();
        for (claimant, action, set) in sets {
            let blob = self.writer.blobs.intern(&set)?;
            marks.entry(claimant).or_default().push(Mark { time, action, bound, blob, ..Mark::MIN });
        }
        Ok(marks)
    }

    /// The edges from the new name to a bound view, in place of those that the reuse has ended.
    fn bind_again(&mut self, rename: &Rename, view: NodeId, definer: NodeId) -> Result<Option<EdgeSet>> {
        let (mut links, claims) = (Vec::new(), self.claims_of(view)?);
        // A view from before an earlier rename may have gone with that.
        let limit = Rename { from: rename.from, time: rename.time, ..Rename::MIN };
        let earlier = self.rows.last(limit, |it| it.from == rename.from)?.map(|it| it.time);
        let ended = claims.iter().filter(|it| it.end == rename.reused && Some(it.start) > earlier);
        for &Claim { source, target, label, .. } in ended {
            // No job stands between, as no run has read the new name.
            let (job, target) =
                match claims.iter().find(|it| target.kind() == Kind::Job && it.source == target) {
                    Some(onward) => (target, onward.target),
                    None => (definer, target),
                };
            if self.table_at(source)? == rename.from && self.table_at(target)? != rename.to {
                let source =
                    if source == rename.from { rename.to } else { self.namesake(source, rename.to)? };
                links.push(Link { scope: Scope::FlowOutputs(job), source, target, label });
            }
        }
        if !links.is_empty()
            && self.writer.runs.uses.insert(Use { dataset: rename.to, writes: false, job: view })?
        {
            self.watches.insert(RenameWatch { job: view, from: rename.to })?;
            self.views.remove(&rename.to);
        }
        Ok((!links.is_empty()).then(|| EdgeSet::new(links, Vec::new(), Vec::new())))
    }

    /// Whether a claimant has had the rename's edge to the new name until the reuse. Otherwise that has another table by then.
    fn leads_to_new_name(&mut self, claimant: NodeId, rename: &Rename) -> Result<bool> {
        let since = rename.time.max(self.writer.head.forgotten);
        let claims = self.claims_of(claimant)?;
        let mut held = claims.iter().filter(|it| it.target == rename.to && it.start <= since);
        Ok(held.any(|it| match it.source {
            source if source == rename.from => it.end >= rename.reused,
            source => it.end > rename.reused && [claimant, source].contains(&rename.job),
        }))
    }

    /// The old name, and those of its columns at which a claimant has had edges since the rename.
    fn old_name(&mut self, rename: &Rename, claimant: NodeId) -> Result<Vec<NodeId>> {
        let time = rename.last.max(self.writer.head.forgotten);
        let claims = self.claims_of(claimant)?;
        let mut nodes = vec![rename.from];
        let held = claims.iter().filter(|it| it.start <= time && it.end >= rename.reused);
        let ends = held.filter(|it| it.source.kind() == Kind::Column).flat_map(|it| [it.source, it.target]);
        for end in set_of(ends) {
            nodes.extend((self.table_at(end)? == rename.from).then_some(end));
        }
        Ok(nodes)
    }
}
