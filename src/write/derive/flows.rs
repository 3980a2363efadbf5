//! What a run claims, and from when.
//!
//! A run gives *flows*, each an output with the inputs that fed it. Mostly all its inputs feed all its outputs, and the
//! job stands between them. Where one name does different work, that would mix what is apart. Each flow then has a
//! node and scopes of its own, so that only a later flow into the same output supersedes it:
//!
//! ```text
//! a job that loops, has siblings,    a ─► copy[x] ─► x     an identity for each output,
//! or knows its pairs                 b ─► copy[y] ─► y     in the job's timeline
//!
//! one-off jobs                       a ─► query_1 ─► t     the job itself, in the timeline of one source
//!                                    b ─► query_2 ─► t     for t, which a query that replaces t settles
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::edge_sets::{MAX_PAIRS, edge_set, is_straight};
use super::habits::{Habit, Reach};
use crate::Result;
use crate::model::{Kind, NodeId, Time, set_of};
use crate::naming::identity;
use crate::storage::schema::{EdgeSet, EventEdges, Link, RunRow, Scope};
use crate::write::Writer;

/// The distinct things that a run's events say, each from when it was first said, in that order.
pub(in crate::write) type Said = [(Time, Arc<EventEdges>)];

/// A claimant, and some edges.
type Claimed = (NodeId, Vec<Link>);

/// What a run gives one timeline: edges and the scopes that it speaks for, each from when it first named them.
#[derive(Default)]
pub(super) struct Work {
    pub links: Vec<(Link, Time)>,
    pub scopes: Vec<(Scope, Time)>,
    written: Vec<NodeId>,
    /// The edges that it both begins and ends.
    pub passing: Vec<Link>,
    /// The edges of its [moves](crate::storage::schema::Action::Move), each with its bound.
    pub moves: Vec<(u64, Vec<Link>)>,
}

impl Work {
    fn through_job(job: NodeId, said: &Said, whole: &EventEdges) -> Self {
        let mut work = Self::default();
        let mut so_far = EventEdges::default();
        for (time, edges) in said {
            // An edge from an input to an output begins when both have been named.
            let named = if is_straight(whole) {
                so_far = EventEdges::merged([&so_far, edges]);
                &so_far
            } else {
                edges
            };
            let EdgeSet { links, settles, written } = edge_set(job, named, whole);
            work.links.extend(links.into_iter().map(|link| (link, *time)));
            work.scopes.extend(settles.into_iter().map(|scope| (scope, *time)));
            work.written.extend(written);
        }
        work
    }

    /// Adds an edge, and speaks for its scope.
    fn add(&mut self, link: Link, since: Time) {
        self.links.push((link, since));
        self.scopes.push((link.scope, since));
    }

    /// Narrows what it ends of other work.
    pub fn limit(&mut self, reach: Reach) {
        let has_flows = self.scopes.iter().any(|(scope, _)| matches!(scope, Scope::FlowOutputs(_)));
        for (scope, _) in &mut self.scopes {
            if *scope == Scope::Outputs && reach == Reach::Loop && has_flows {
                *scope = Scope::Loop;
            }
        }
        self.scopes.retain(|&(scope, _)| scope != Scope::Outputs || reach == Reach::Job);
    }

    fn put_in_order(&mut self) {
        self.links.sort_unstable();
        self.links.dedup_by_key(|(link, _)| *link);
        self.scopes.sort_unstable();
        self.scopes.dedup_by_key(|(scope, _)| *scope);
    }

    pub fn edge_set(&self) -> EdgeSet {
        let links = self.links.iter().map(|it| it.0).collect();
        EdgeSet::new(links, self.scopes.iter().map(|it| it.0).collect(), self.written.clone())
    }
}

/// An output, the inputs that feed it, and the job that stands between.
struct Flow {
    output: NodeId,
    inputs: Vec<NodeId>,
    actor: NodeId,
    claimant: NodeId,
}

impl Writer {
    /// The work of a run, by claimant.
    pub(super) fn work_of(
        &mut self,
        run: &RunRow,
        said: &Said,
        habit: Habit,
    ) -> Result<BTreeMap<NodeId, Work>> {
        let whole = EventEdges::merged(said.iter().map(|(_, edges)| &**edges));
        let flows = self.flows_of(run, said, &whole, habit)?;
        let mut works = match flows.is_empty() {
            true => BTreeMap::from([(run.job, Work::through_job(run.job, said, &whole))]),
            false => in_flows(run.job, said, &whole, &flows),
        };
        if let Some(own) = works.get_mut(&run.job) {
            // A stream names its flows one by one, as data comes.
            own.limit(if whole.streaming && !flows.is_empty() {
                habit.reach.min(Reach::Loop)
            } else {
                habit.reach
            });
        }
        if habit.is_one_off {
            self.settle_replaced(run, &whole, &mut works)?;
        }
        self.hand_over_ties(run, &whole, &mut works)?;
        works.values_mut().for_each(Work::put_in_order);
        Ok(works)
    }

    /// The edges of a run that is not stored, by claimant, and whether any next run of its job may end them.
    pub(in crate::write) fn late_work(&mut self, run: &RunRow, said: &Said) -> Result<(Vec<Claimed>, bool)> {
        let mut habit = self.habit(run.job)?;
        habit.is_one_off |=
            self.runs.first_two(run.job)?.is_empty() && said.iter().any(|it| !it.1.more.queries.is_empty());
        let works = self
            .work_of(run, said, habit)?
            .into_iter()
            .map(|(claimant, work)| (claimant, work.edge_set().links));
        Ok((works.collect(), habit.reach == Reach::Job && !habit.is_one_off))
    }

    /// There are none if the run goes through its job.
    fn flows_of(&mut self, run: &RunRow, said: &Said, whole: &EventEdges, habit: Habit) -> Result<Vec<Flow>> {
        let mut pairs = self.exact_pairs(run, said, whole)?;
        let is_split = habit.is_split(whole.streaming) || !pairs.is_empty();
        if !(is_split || habit.is_one_off) {
            return Ok(Vec::new());
        }
        let outputs = set_of(whole.written());
        if (outputs.len() - pairs.len()).saturating_mul(whole.inputs.len()) > MAX_PAIRS {
            return Ok(Vec::new());
        }
        let mut inputs_of = |output| pairs.remove(&output).unwrap_or_else(|| whole.inputs.clone());
        let mut flows = Vec::new();
        if habit.is_one_off {
            for query in &whole.more.queries {
                let inputs = inputs_of(query.output);
                flows.push(Flow { output: query.output, inputs, actor: run.job, claimant: query.claimant });
            }
            return Ok(flows);
        }
        let job = self.names.name(run.job)?;
        for output in outputs {
            // All spellings of the output share one identity.
            let actor = identity(&job, &self.naming.spelled(self.names.name(output)?.as_ref()));
            if actor.as_ref().validate().is_err() {
                return Ok(Vec::new());
            }
            let actor = self.names.intern(actor.as_ref())?;
            flows.push(Flow { output, inputs: inputs_of(output), actor, claimant: run.job });
        }
        Ok(flows)
    }
}

/// What belongs to none of the `flows` stays with the job, which then leads to no dataset.
fn in_flows(job: NodeId, said: &Said, whole: &EventEdges, flows: &[Flow]) -> BTreeMap<NodeId, Work> {
    let mut named = HashMap::default();
    for (time, edges) in said.iter().rev() {
        named.extend(edges.inputs.iter().map(|&input| ((input, false), *time)));
        named.extend(edges.written().map(|output| ((output, true), *time)));
    }
    let since = |dataset, writes| named.get(&(dataset, writes)).copied().unwrap_or(said[0].0);
    let mut works = BTreeMap::<_, Work>::new();
    let mut unused = set_of(whole.inputs.iter().copied());
    for &Flow { output, ref inputs, actor, claimant } in flows {
        let work = works.entry(claimant).or_default();
        work.written.push(output);
        work.scopes.extend([Scope::Outputs, Scope::FlowOutputs(actor)].map(|it| (it, since(output, true))));
        if !whole.lists(output) {
            work.add(Link::direct(Scope::FlowOutputs(actor), actor, output), since(output, true));
            for &input in inputs {
                work.add(Link::direct(Scope::FlowInputs(actor), input, actor), since(input, false));
                unused.remove(&input);
            }
        }
    }
    let own = works.entry(job).or_default();
    unused
        .into_iter()
        .for_each(|input| own.add(Link::direct(Scope::Inputs, input, job), since(input, false)));

    let by_output = HashMap::from_iter(flows.iter().map(|flow| (flow.output, flow)));
    for (time, edges) in said {
        let own = works.entry(job).or_default();
        own.scopes.extend(edges.reported.iter().map(|&table| (Scope::Columns(table), *time)));
        own.written.extend(&edges.reported);
        let listed = edges.links.iter().map(|&link| match link.scope {
            Scope::Columns(table) => (link, table),
            _ => (link, link.target),
        });
        for (link, table) in listed.chain(edges.more.exposures.iter().map(|&link| (link, link.source))) {
            let mut add = |claimant, link| works.entry(claimant).or_default().links.push((link, *time));
            match by_output.get(&table) {
                // Column lineage outlasts a flow that reports none.
                Some(flow) if flow.claimant == job && link.target.kind() != Kind::Dataset => add(job, link),
                Some(flow) => {
                    let source = if link.source == job { flow.actor } else { link.source };
                    add(flow.claimant, Link { scope: Scope::FlowOutputs(flow.actor), source, ..link });
                }
                None if link.target == job => {
                    for &Flow { actor, claimant, .. } in flows.iter().filter(|it| !whole.lists(it.output)) {
                        works
                            .entry(claimant)
                            .or_default()
                            .add(Link { scope: Scope::FlowInputs(actor), target: actor, ..link }, *time);
                    }
                }
                None => add(job, link),
            }
        }
    }
    if flows.iter().any(|flow| flow.claimant != job)
        && let Some(own) = works.get_mut(&job)
    {
        own.scopes
            .retain(|(scope, _)| !matches!(scope, Scope::Columns(table) if by_output.contains_key(table)));
    }
    works
}
