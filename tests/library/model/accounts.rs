//! What a run claims and settles, and when one run ends the claim of another.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::Kind;

use super::facts::{Link, Name, Tick};
use super::habits::{Habit, Round};
use super::runs::Run;
use super::statement::Statement;

/// A part of a job's edges that settles on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Inputs,
    Outputs,
    ColumnsOf(Name),
    /// Of the flow into an output.
    ReadsFor(Name),
    WritesOf(Name),
}

impl Side {
    pub fn of(link: Link, job: Name) -> Self {
        match link.target {
            target if target == job => Self::Inputs,
            target if target.field.is_some() => Self::ColumnsOf(target.table()),
            _ => Self::Outputs,
        }
    }
}

/// What one run, or something that acts as one, says about its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub job: Name,
    pub first: Tick,
    pub last: Tick,
    /// When it first named each edge.
    pub named: BTreeMap<(Side, Link), Tick>,
    pub written: BTreeSet<Name>,
    pub settles: BTreeMap<Side, Tick>,
}

/// Each output with the inputs that feed it.
type Flows = BTreeMap<Name, BTreeSet<Name>>;

impl Account {
    /// One that names and settles nothing.
    pub fn blank(job: Name, at: Tick) -> Self {
        let (named, written, settles) = Default::default();
        Self { job, first: at, last: at, named, written, settles }
    }

    pub fn of_run(run: &Run, habit: Habit, all: &[Run]) -> Self {
        let mut account = Self::as_if_streaming(run, habit, all);
        let is_in_round = habit.siblings && !run.parents.is_empty();
        match run.completed.filter(|_| !is_in_round) {
            _ if run.streaming => {}
            Some(at) => account.settles.values_mut().for_each(|time| *time = at),
            None => account.settles.clear(),
        }
        account
    }

    /// It settles each side when it first names it.
    fn as_if_streaming(run: &Run, habit: Habit, all: &[Run]) -> Self {
        let mut account =
            Self { last: run.last, written: run.whole.written(), ..Self::blank(run.job, run.first) };
        let flows = flows(run, habit, all);
        for (at, said) in &run.so_far {
            let (links, sides) =
                if flows.is_empty() { through_job(run, said) } else { in_flows(run, said, &flows) };
            links.into_iter().for_each(|link| _ = account.named.entry(link).or_insert(*at));
            sides.into_iter().for_each(|side| _ = account.settles.entry(side).or_insert(*at));
        }
        if habit.loops || run.streaming && !flows.is_empty() {
            account.settles.remove(&Side::Outputs);
        }
        account
    }

    /// The one run as which a round settles, if it has.
    pub fn of_round(round: &Round<'_>, habit: Habit, all: &[Run]) -> Option<Self> {
        let at = round.settles_at()?;
        let mut together = Self::blank(round.members[0].job, round.start - 1);
        for run in round.completed() {
            let Self { named, written, settles, .. } = Self::as_if_streaming(run, habit, all);
            together.named.extend(named);
            together.written.extend(written);
            together.settles.extend(settles.into_keys().map(|side| (side, at)));
        }
        together.settles.retain(|side, _| round.is_over() || *side > Side::Outputs);
        Some(together)
    }

    /// A run that settles both sides at once, even if it names nothing.
    pub fn instant(job: Name, at: Tick, inputs: &[Name], outputs: &[Name]) -> Self {
        let reads = inputs.iter().map(|&input| Link::direct(input, job));
        let links = reads.chain(outputs.iter().map(|&output| Link::direct(job, output)));
        Self {
            named: links.map(|link| ((Side::of(link, job), link), at)).collect(),
            written: outputs.iter().copied().collect(),
            settles: [(Side::Inputs, at), (Side::Outputs, at)].into(),
            ..Self::blank(job, at)
        }
    }

    /// When this ends the claim of `run` to `link`, if it does.
    pub fn ends(&self, run: &Self, side: Side, link: Link) -> Option<Tick> {
        if self.job != run.job || self.first < run.last || self.named.contains_key(&(side, link)) {
            return None;
        }
        let is_left = match side {
            Side::Inputs | Side::Outputs => false,
            Side::ColumnsOf(output) => !self.written.contains(&output),
            Side::ReadsFor(output) | Side::WritesOf(output) => {
                !self.settles.contains_key(&Side::WritesOf(output))
            }
        };
        let ends = |settled: Side| match settled {
            _ if settled == side => true,
            Side::Outputs => is_left,
            Side::WritesOf(_) => side <= Side::Outputs,
            _ => false,
        };
        self.settles.iter().filter(|&(&settled, &at)| at > run.last && ends(settled)).map(|it| *it.1).min()
    }
}

/// None if the run goes through its job.
fn flows(run: &Run, habit: Habit, all: &[Run]) -> Flows {
    let Statement { inputs, outputs, .. } = &run.whole;
    let mut pairs = Flows::new();
    if run.id.is_none() {
        return pairs;
    } else if !run.streaming && outputs.len() > 1 {
        let mut parents = Vec::from_iter(run.id);
        let is_under =
            |it: &Run, parents: &[u32]| parents.iter().any(|id| it.parents.contains(id)) && it != run;
        for _ in all {
            let silent = all.iter().filter(|it| is_under(it, &parents) && it.whole.outputs.is_empty());
            parents = Vec::from_iter(BTreeSet::from_iter(silent.filter_map(|it| it.id).chain(run.id)));
        }
        let children = all.iter().filter(|it| is_under(it, &parents) && !it.streaming);
        let children = Vec::from_iter(children.map(|it| &it.whole));
        let children = || children.iter().filter(|it| !it.inputs.is_empty() && !it.outputs.is_empty());
        for output in outputs.iter().filter(|output| children().any(|it| it.outputs.contains(output))) {
            let feeds = |input: &&Name| {
                let mut readers = children().filter(|it| it.inputs.contains(input)).peekable();
                readers.peek().is_none() || readers.any(|it| it.outputs.contains(output))
            };
            pairs.insert(*output, inputs.iter().filter(feeds).copied().collect());
        }
    } else if run.streaming && run.is_one_by_one {
        pairs = namesakes(inputs, outputs);
    }
    let knows_pairs = !run.whole.explicit && pairs.values().any(|feeding| feeding != inputs);
    if !knows_pairs && (run.streaming || habit == Habit::default()) {
        return Flows::new();
    }
    let feeding = |output| pairs.get(&output).filter(|_| knows_pairs).unwrap_or(inputs).clone();
    run.whole.written().into_iter().map(|output| (output, feeding(output))).collect()
}

fn namesakes(inputs: &BTreeSet<Name>, outputs: &BTreeSet<Name>) -> Flows {
    let likeness = |a: Name, b: Name| {
        let [a, b] = [a, b].map(|name| name.parts().1.to_lowercase());
        a.rsplit('.').zip(b.rsplit('.')).take_while(|(a, b)| a == b).count()
    };
    let mut pairs = Flows::new();
    for &output in outputs {
        let best = inputs.iter().map(|&input| likeness(input, output)).max().filter(|&best| best > 0);
        let alike =
            best.map(|best| inputs.iter().copied().filter(|&it| likeness(it, output) == best).collect());
        pairs.extend(alike.map(|alike| (output, alike)));
    }
    let rest = inputs - &pairs.values().flatten().copied().collect();
    for &output in outputs.iter().filter(|&&output| inputs.iter().all(|&input| likeness(input, output) < 2)) {
        if !rest.is_empty() {
            pairs.entry(output).or_default().extend(&rest);
        }
    }
    pairs
}

/// The edges that a run claims once it has `said` this much, and the sides that it has named.
fn through_job(Run { job, whole, .. }: &Run, said: &Statement) -> (Vec<(Side, Link)>, Vec<Side>) {
    let makes_alone = whole.links.iter().any(|it| it.source == *job && it.target.kind == Kind::Dataset);
    let mut links = Vec::from_iter(said.links.iter().copied());
    if !makes_alone {
        links.extend(said.inputs.iter().map(|&input| Link::direct(input, *job)));
    }
    for &output in said.outputs.difference(&whole.targets) {
        let inputs = said.inputs.iter().filter(|&&input| makes_alone && input != output);
        links.extend(inputs.map(|&input| Link::direct(input, output)));
        links.push(Link::direct(*job, output));
    }
    let mut sides = Vec::from_iter(said.links.iter().map(|&link| Side::of(link, *job)));
    sides.extend((!said.inputs.is_empty()).then_some(Side::Inputs));
    sides.extend((said.explicit || !said.outputs.is_empty()).then_some(Side::Outputs));
    sides.extend(said.reported.iter().map(|&output| Side::ColumnsOf(output)));
    (links.into_iter().map(|link| (Side::of(link, *job), link)).collect(), sides)
}

/// The same for a run with flows.
fn in_flows(
    &Run { job, ref whole, .. }: &Run,
    said: &Statement,
    flows: &Flows,
) -> (Vec<(Side, Link)>, Vec<Side>) {
    let unlisted = || flows.iter().filter(|(output, _)| !whole.targets.contains(output));
    let mut links = Vec::new();
    for (&output, inputs) in unlisted() {
        let actor = job.identity(output);
        links.extend(
            said.written().contains(&output).then_some((Side::WritesOf(output), Link::direct(actor, output))),
        );
        links.extend(
            inputs.intersection(&said.inputs).map(|&it| (Side::ReadsFor(output), Link::direct(it, actor))),
        );
    }
    let unused = said.inputs.iter().filter(|input| unlisted().all(|(_, inputs)| !inputs.contains(input)));
    links.extend(unused.map(|&input| (Side::Inputs, Link::direct(input, job))));
    let mut sides = Vec::from_iter(links.iter().map(|it| it.0));
    sides.extend(said.written().into_iter().flat_map(|output| [Side::Outputs, Side::WritesOf(output)]));
    sides.extend(said.reported.iter().map(|&output| Side::ColumnsOf(output)));
    for &link in &said.links {
        if flows.contains_key(&link.target) {
            let source = if link.source == job { job.identity(link.target) } else { link.source };
            links.push((Side::WritesOf(link.target), Link { source, ..link }));
        } else if link.target == job {
            sides.extend(unlisted().map(|(&it, _)| Side::ReadsFor(it)));
            links.extend(
                unlisted().map(|(&it, _)| (Side::ReadsFor(it), Link { target: job.identity(it), ..link })),
            );
        } else {
            links.push((Side::of(link, job), link));
        }
    }
    (links, sides)
}
