//! Datasets ranked by how much is downstream of them.
//!
//! With cycles condensed, a node's reach is the union of its successors' reaches. Holding all those
//! sets at once could take memory quadratic in the nodes. So the datasets are taken in stripes of
//! 512: every node has a bitmap of one cache line for the stripe, and only the stripe's ancestors
//! are visited.

use std::cmp::Reverse;

use crate::model::{Direction, Kind, Node, NodeId, Order};
use crate::query::view::{Flat, Mode, View};
use crate::{Error, Result};

/// A dataset, and how much it feeds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Ranked {
    /// The dataset.
    #[serde(flatten)]
    pub node: Node,
    /// How many other datasets are downstream of it.
    pub downstream: u64,
}

const WORDS: usize = 8;

pub(crate) fn top(view: View<'_>, count: usize) -> Result<Vec<Ranked>> {
    if view.mode != Mode::At {
        return Err(Error::invalid("datasets are ranked at an instant, not over a window"));
    }
    view.check_horizon()?;
    let counts = view.graph().counts;
    let mut pinned = view.graph().pin();
    let mut edges = Vec::new();
    let datasets = counts.of(Kind::Dataset);
    let number = |id: NodeId| id.index() + if id.kind() == Kind::Job { datasets } else { 0 };
    for id in counts.ids(Kind::Dataset).chain(counts.ids(Kind::Job)) {
        if id.slot() == 0 {
            view.check_cancelled()?;
            pinned.renew();
        }
        let hops = view.open(pinned.hops(Direction::Downstream, id, view.window.start)?);
        edges.extend(
            hops.filter(|(peer, _)| peer.kind() != Kind::Column).map(|(peer, _)| (number(id), number(peer))),
        );
    }
    let (component, components) =
        Flat::new((datasets + counts.of(Kind::Job)) as usize, edges.iter().copied()).components();
    let backwards =
        edges.iter().map(|&(source, target)| (component[target as usize], component[source as usize]));
    let feeders = Flat::new(components, backwards.filter(|(target, source)| target != source));
    drop(edges);
    let reach = count_reach(view, &feeders, &component[..datasets as usize])?;

    // Each dataset reaches itself, which does not count.
    let mut ranked: Vec<_> =
        (0..datasets).map(|index| (Reverse(reach[component[index as usize] as usize] - 1), index)).collect();
    ranked.retain(|(Reverse(reach), _)| *reach > 0);
    ranked.order();
    if let Some(&(last, _)) = ranked.get(count) {
        ranked.truncate(ranked.partition_point(|&(reach, _)| reach <= last));
    }
    let named =
        ranked.into_iter().map(|(reach, index)| Ok((reach, pinned.name(NodeId::new(Kind::Dataset, index))?)));
    let mut named = named.collect::<Result<Vec<_>>>()?;
    named.order();
    Ok(named
        .into_iter()
        .take(count)
        .map(|(Reverse(reach), name)| Ranked { node: name.to_node(), downstream: reach.into() })
        .collect())
}

/// For each component, how many of the `targets` it reaches. A feeder has a greater number than
/// what it feeds.
fn count_reach(view: View<'_>, feeders: &Flat, targets: &[u32]) -> Result<Vec<u32>> {
    let mut reach = vec![0; feeders.len()];
    let mut bitmaps = vec![[0u64; WORDS]; feeders.len()];
    let mut pending = vec![0u64; feeders.len().div_ceil(64)];
    for stripe in targets.chunks(WORDS * 64) {
        view.check_cancelled()?;
        for (bit, &target) in stripe.iter().enumerate() {
            bitmaps[target as usize][bit / 64] |= 1 << (bit % 64);
            pending[target as usize / 64] |= 1 << (target % 64);
        }
        for word in 0..pending.len() {
            while pending[word] != 0 {
                let node = word * 64 + pending[word].trailing_zeros() as usize;
                pending[word] &= pending[word] - 1;
                let bitmap = std::mem::take(&mut bitmaps[node]);
                reach[node] += bitmap.iter().map(|bits| bits.count_ones()).sum::<u32>();
                for &feeder in feeders.targets(node as u32) {
                    bitmaps[feeder as usize].iter_mut().zip(bitmap).for_each(|(bits, more)| *bits |= more);
                    pending[feeder as usize / 64] |= 1 << (feeder % 64);
                }
            }
        }
    }
    Ok(reach)
}
