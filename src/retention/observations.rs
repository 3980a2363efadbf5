//! Drops the old mentions of a node that say nothing new.
//!
//! Each event mentions its job and its datasets, mostly with the facets that they had before. Of a stretch
//! of like mentions, the first and the last are enough to tell which facet held at any time.

use std::collections::BTreeSet;

use super::compactor::{Compactor, STEP, Step};
use crate::Result;
use crate::facets::Profile;
use crate::model::{CommitId, Facet, Kind, NodeId, Time, set_of};
use crate::query::Snapshot;
use crate::storage::schema::{OBSERVATIONS, Observation};
use crate::storage::{Record, Relations};
use crate::write::Writer;

impl Compactor<'_> {
    pub(super) fn thin_observations(&mut self) -> Result<()> {
        if self.policy.dry_run {
            return Ok(());
        }
        let mut done = BTreeSet::new();
        self.repeat(NodeId(0), |this, snapshot, writer, from| {
            this.thin_some(snapshot, writer, from, &mut done)
        })
    }

    fn thin_some(
        &mut self,
        snapshot: &Snapshot,
        writer: &mut Writer,
        mut from: NodeId,
        done: &mut BTreeSet<NodeId>,
    ) -> Result<Step<NodeId>> {
        let mut pinned = snapshot.graph.pin();
        let mut table = OBSERVATIONS.open(&snapshot.graph.txn);
        let of_a_run = Profile::OF_A_RUN.map(Facet::name_hash);
        let mut spare = Vec::new();
        let mut work = 0;
        let next = loop {
            let next =
                table.first(Observation { node: from, ..Observation::MIN }, |_| true)?.map(|it| it.node);
            let node = match next {
                Some(node) if work < 10 * STEP => node,
                _ => break next,
            };
            from = NodeId(node.0 + 1);
            pinned.renew();

            // All the names of a node are done at the first.
            if done.contains(&node) {
                continue;
            }
            let names = (&pinned).names(node)?;
            let mut observations = Vec::new();
            done.extend(names.iter().filter(|&&name| name > node));
            if self.held.contains(&names[0]) {
                continue;
            }
            for &node in &names {
                observations.extend(
                    table
                        .scan(Observation { node, ..Observation::MIN }, |it| it.node == node)
                        .collect::<Result<Vec<_>>>()?,
                );
            }
            work += observations.len();
            observations.sort_unstable_by_key(|it| (it.name, it.time, it.facet, it.node));
            let horizon = match node.kind() {
                Kind::Job => self.horizons.of(pinned.name(node)?.namespace),
                _ => self.horizons.earliest(),
            };
            for like in observations.chunk_by(|a, b| a.name == b.name) {
                let (until, commit) =
                    match of_a_run.contains(&like[0].name) || Observation::TESTS.contains(&like[0].name) {
                        true => (horizon, snapshot.head.commit.id),
                        false => (snapshot.head.forgotten, snapshot.head.first_commit),
                    };
                // The latest mention under any name wins, but an earlier commit or a split has the names apart.
                let together = set_of(repeats(like, horizon));
                let mut by_name = like.to_vec();
                by_name.sort_by_key(|it| it.node);
                for own in by_name.chunk_by(|a, b| a.node == b.node) {
                    let (gone, rest) = own.split_at(replaced(own, until, commit));
                    spare.extend(
                        gone.iter().copied().chain(repeats(rest, horizon).filter(|it| together.contains(it))),
                    );
                }
            }
        };

        let changed = !spare.is_empty();
        writer.remove_observations(spare).map(|()| Step { changed, next })
    }
}

/// How many observations a later one had replaced by `time`, as the store knew at `commit` and ever since.
fn replaced(like: &[Observation], time: Time, commit: CommitId) -> usize {
    let mut first_added = CommitId(u64::MAX);
    let mut count = 0;
    for (at, observation) in like.iter().enumerate().take_while(|(_, it)| it.time <= time) {
        if observation.added <= first_added.max(commit) && at > 0 && like[at - 1].time < observation.time {
            count = at;
        }
        first_added = first_added.min(observation.added);
    }
    count
}

/// The observations before `horizon` with the same facet as those on either side, unless they were known sooner.
fn repeats(like: &[Observation], horizon: Time) -> impl Iterator<Item = Observation> {
    let mut anchor = None::<Observation>;
    like.iter().enumerate().filter_map(move |(at, &observation)| {
        let is_inside = like.get(at + 1).is_some_and(|next| next.facet == observation.facet);
        let is_known =
            anchor.is_some_and(|kept| kept.facet == observation.facet && kept.added <= observation.added);
        if is_inside && is_known && observation.time < horizon {
            return Some(observation);
        }
        // One that is tied with another facet may have lost to it.
        anchor = (at == 0 || like[at - 1].time < observation.time).then_some(observation);
        None
    })
}
