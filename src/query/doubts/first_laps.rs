//! Jobs that write another output in each run. Such a job may be in the first laps of a loop, which counts as one only
//! when it has come back twice.
//!
//! ```text
//! 01:00  a ► copy ► x     01:10  b ► copy ► y, which ends the edges of a and x     01:20  c ► copy ► z
//! ```

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::flipping::{RECENT, is_left_to_its_runs};
use super::{Doubt, Reason};
use crate::model::{Direction, Interval, Kind, NodeId, Note, NoteCode, Time, TimeSet};
use crate::naming::Likeness;
use crate::query::runs::RunReader;
use crate::query::view::{NodeSet, View};
use crate::storage::Record;
use crate::storage::schema::RunRow;
use crate::{Result, words};

/// How many times a job must have left an output that one run had. Once is an ordinary change.
const MOVES: usize = 2;

/// The flows that each job has left, in the direction of a search. A search may come back for each step of
/// a chain.
pub(super) type LeftFlows = BTreeMap<NodeId, BTreeSet<(NodeId, NodeId)>>;

pub(super) fn doubts(
    view: View<'_>,
    nodes: &NodeSet,
    direction: Direction,
    known: &mut LeftFlows,
) -> Result<Vec<Doubt>> {
    let mut pinned = view.graph().pin();
    let since = (view.window.start - RECENT).max(view.snapshot.head.forgotten);
    let mut ways = BTreeSet::new();
    for node in nodes.iter().filter(|id| id.kind() == Kind::Dataset) {
        pinned.renew();
        let hops = pinned.hops(direction, node, since)?.iter().filter(|hop| hop.peer.kind() == Kind::Job);
        // An input may be the same in each run, and an output that is not has been left.
        let bears = |end| end > since && (direction == Direction::Downstream || end <= view.window.start);
        ways.extend(hops.filter(|hop| bears(hop.end)).map(|hop| (hop.peer, node)));
    }
    let mut doubts = Vec::new();
    for (job, from) in ways {
        view.check_cancelled()?;
        if let Entry::Vacant(unknown) = known.entry(job) {
            let flows = left_flows(view, job, since)?.into_iter();
            unknown.insert(flows.map(|(input, output)| direction.orient(input, output)).collect());
        }
        let own = known[&job].range((from, NodeId(0))..).take_while(|it| it.0 == from);
        for &(_, to) in own.filter(|it| !nodes.contains(it.1)) {
            let text = format!(
                "{} writes another table in each run, and only the edges of its latest hold. If it loops over them, a \
                 `[[jobs]]` rule keeps them all.",
                words::name(&view.snapshot.node(job)?)
            );
            doubts.push(Doubt::new(
                from,
                to,
                Reason::ChangingOutputs,
                Note::new(NoteCode::FlippingJob, text),
            ));
        }
    }
    Ok(doubts)
}

/// The outputs that one run of a job wrote and the next left after `since`, each with each of that run's inputs. There
/// are none unless that is a habit.
fn left_flows(view: View<'_>, job: NodeId, since: Time) -> Result<Vec<(NodeId, NodeId)>> {
    let pinned = view.graph().pin();
    let hops =
        pinned.hops(Direction::Downstream, job, since)?.iter().filter(|hop| hop.peer.kind() == Kind::Dataset);
    let ended = Vec::from_iter(hops.clone().filter(|hop| since < hop.end && hop.end <= view.window.start));
    if ended.len() < MOVES || !is_left_to_its_runs(view.snapshot, job, view.last_instant())? {
        return Ok(Vec::new());
    }
    // By table, as a job that goes from one partition to the next is steady.
    let table = |id| -> Result<_> { Ok(Likeness::of(pinned.name(id)?).table().to_node()) };
    let held = hops.filter(|hop| hop.interval().contains(view.window.start)).map(|hop| table(hop.peer));
    let held = held.collect::<Result<BTreeSet<_>>>()?;
    // Someone has retired it.
    if held.is_empty() {
        return Ok(Vec::new());
    }
    let reading = pinned.hops(Direction::Upstream, job, since)?;
    let mut read = BTreeMap::<_, TimeSet>::new();
    reading.iter().for_each(|hop| read.entry(hop.peer).or_default().add(hop.interval()));
    let mut reader = RunReader::as_known_now(view.snapshot)?;
    let mut moves = BTreeMap::<_, BTreeSet<_>>::new();
    for hop in ended {
        if let Some(run) = only_run(&mut reader, job, hop.interval())?
            && !held.contains(&table(hop.peer)?)
        {
            // Without those that someone has unlinked.
            let mut inputs = reader.datasets(&run, false)?;
            inputs
                .retain(|it| read.get(it).is_some_and(|times| times.within(hop.interval()).next().is_some()));
            moves.entry(hop.end).or_default().extend(inputs.into_iter().map(|input| (input, hop.peer)));
        }
    }
    Ok(if moves.len() < MOVES { Vec::new() } else { moves.into_values().flatten().collect() })
}

/// The run that began an edge, if the next one ended it.
fn only_run(reader: &mut RunReader<'_>, job: NodeId, held: Interval) -> Result<Option<RunRow>> {
    let limit = RunRow { job, first: held.end.next(), ..RunRow::MIN };
    let before = reader.rows.scan_back(limit, |it| it.job == job).nth(1).transpose()?;
    Ok(before.filter(|run| Interval::closed(run.first, run.last).contains(held.start)))
}
