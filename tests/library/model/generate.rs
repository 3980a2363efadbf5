//! Strategies over a universe so small that facts keep meeting and tying in time.

use lineagedb::graph::Label;
use lineagedb::runs::Lifecycle;
use lineagedb::{Direction, EventType, Kind, Options};
use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::enrich::{correction, facets, manifests, symlink};
use super::facts::{Fact, Link, NO_END, NO_START, Name, Report, Spelling, Tick};
use super::plots;
use super::replay::{Step, Then};
use super::search::Question;

pub const DATASETS: u16 = 5;
const JOBS: u16 = 3;
const FIELDS: [char; 2] = ['a', 'b'];

/// Either side of 1970, where the sign of a time changes.
pub fn tick() -> impl Strategy<Value = Tick> {
    -4..6_i64
}

pub fn dataset() -> impl Strategy<Value = Name> {
    (0..DATASETS).prop_map(Name::dataset)
}

pub fn field() -> impl Strategy<Value = char> {
    select(&FIELDS)
}

pub fn column() -> impl Strategy<Value = Name> {
    (dataset(), field()).prop_map(|(dataset, field)| dataset.column(field))
}

/// Names of which some share is spelled in an unusual way.
pub fn respelled(name: impl Strategy<Value = Name>, share: f64) -> impl Strategy<Value = Name> {
    use Spelling::{NoDatabase, NoPort, OtherScheme, UpperCase, Usual};
    let spelling = option::weighted(share, select(&[OtherScheme, NoPort, UpperCase, NoDatabase]));
    (name, spelling).prop_map(|(name, spelling)| name.spelled(spelling.unwrap_or(Usual)))
}

/// Mostly one job, since runs affect only those of the same job.
pub fn job() -> impl Strategy<Value = Name> {
    prop_oneof![Just(0), 0..JOBS].prop_map(Name::job)
}

pub fn node() -> impl Strategy<Value = Name> {
    prop_oneof![2 => dataset(), 1 => job()]
}

pub fn label() -> impl Strategy<Value = Label> {
    let marked = vec![Label::INDIRECT, Label::MASKED, Label::INDIRECT | Label::MASKED];
    prop_oneof![2 => Just(Label::DIRECT), 1 => select(marked)]
}

pub fn link() -> impl Strategy<Value = Link> {
    let ends = prop_oneof![5 => (node(), node()), 1 => (column(), column())];
    (ends, label()).prop_map(|((source, target), label)| Link { source, target, label })
}

pub fn report() -> impl Strategy<Value = Report> {
    let change = option::weighted(0.2, select(vec![Lifecycle::Drop, Lifecycle::Overwrite]));
    let (inputs, outputs) = (vec(respelled(dataset(), 0.05), 0..3), vec((dataset(), change), 0..3));
    (job(), tick(), weighted(0.12), weighted(0.08), inputs, outputs, facets().boxed()).prop_map(
        |(job, at, streaming, test, inputs, outputs, (mut facets, of_datasets))| {
            let datasets = outputs.iter().map(|&(name, _)| name).chain(inputs.iter().copied());
            facets.datasets = datasets.zip(of_datasets).collect();
            Report { job, at, streaming, test, inputs, outputs, facets }
        },
    )
}

fn event_type() -> impl Strategy<Value = EventType> {
    use EventType::{Abort, Complete, Fail, Other, Running, Start};
    prop_oneof![Just(Complete), select(vec![Start, Start, Running, Other, Fail, Abort])]
}

/// Events of one run, close in time. Ids recur, within a job and across jobs.
pub fn run() -> impl Strategy<Value = Vec<Fact>> {
    (job(), 0..12_u32, tick(), vec((event_type(), 0..3_i64, report()), 1..4)).prop_map(
        |(job, run, start, events)| {
            let event = |(event_type, delay, report): (_, Tick, _)| Fact::RunEvent {
                run,
                event_type,
                report: Report { job, at: start + delay, ..report },
            };
            events.into_iter().map(event).collect()
        },
    )
}

/// Rows with the same ends, which often share a source and a start.
fn rows() -> impl Strategy<Value = Vec<Fact>> {
    let row = (0..2_u8, label(), weighted(0.15), 0..2_i64, option::weighted(0.7, 0..5_i64));
    (link(), tick(), vec(row, 1..4)).prop_map(|(link, start, rows)| {
        let row = |(source, label, no_start, delay, length): (_, _, _, Tick, Option<Tick>)| Fact::Row {
            source,
            link: Link { label, ..link },
            from: if no_start { NO_START } else { start + delay },
            to: length.map_or(NO_END, |length| start + delay + length),
        };
        rows.into_iter().map(row).collect()
    })
}

fn related_facts() -> impl Strategy<Value = Vec<Fact>> {
    prop_oneof![
        8 => run().boxed(),
        2 => report().prop_map(|report| vec![Fact::JobEvent(report)]).boxed(),
        1 => (dataset(), tick()).prop_map(|(dataset, at)| vec![Fact::DatasetEvent { dataset, at }]),
        3 => (0..2_u8, tick(), vec(link(), 0..4))
            .prop_map(|(source, at, links)| vec![Fact::Declaration { source, at, links }]),
        2 => rows().boxed(),
        2 => manifests().boxed(),
        1 => symlink().boxed(),
        3 => correction().boxed(),
        1 => plots::family().boxed(),
        1 => plots::reuse().boxed(),
        1 => plots::dbt_run().boxed(),
        1 => plots::retry().boxed(),
        1 => plots::circuit().boxed(),
        1 => plots::connector().boxed(),
    ]
}

/// Facts in any order, some of them repeated.
pub fn history() -> impl Strategy<Value = Vec<Fact>> {
    let with_repeats = |(groups, repeats): (Vec<Vec<Fact>>, Vec<Index>)| {
        let mut facts = groups.concat();
        repeats.into_iter().for_each(|repeat| facts.push(repeat.get(&facts).clone()));
        facts
    };
    (vec(related_facts(), 1..21), vec(any::<Index>(), 0..6)).prop_map(with_repeats).prop_shuffle()
}

/// A history cut into batches, some of them empty.
pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let then = select(vec![Then::Nothing, Then::Query, Then::Keep]);
    let step = (weighted(0.2), weighted(0.3), weighted(0.25), weighted(0.1), then).prop_map(
        |(reopen, other_handle, preview, discard, then)| Step {
            facts: Vec::new(),
            reopen,
            other_handle,
            preview,
            discard,
            then,
        },
    );
    (history(), vec((any::<Index>(), step), 1..7)).prop_map(|(facts, cuts)| {
        let (cuts, mut steps): (Vec<_>, Vec<_>) = cuts.into_iter().unzip();
        let cuts: Vec<_> = cuts[1..].iter().map(|cut| cut.index(facts.len())).collect();
        for (at, fact) in facts.into_iter().enumerate() {
            steps[cuts.iter().filter(|&&cut| cut <= at).count()].facts.push(fact);
        }
        steps
    })
}

/// Room in the cache for everything, for a few blocks, or for none.
pub fn options() -> impl Strategy<Value = Options> {
    select(vec![64 << 20, 64 << 20, 4 << 10, 0]).prop_map(|bytes| Options::new().memory_budget(bytes))
}

/// Everything around each dataset, each job and some columns, and a few questions with options.
pub fn questions() -> impl Strategy<Value = Vec<Question>> {
    let direction = select(vec![Direction::Downstream, Direction::Upstream]);
    let kind = option::weighted(0.3, select(vec![Kind::Dataset, Kind::Job]));
    let starts = prop_oneof![3 => (vec(node(), 1..4), kind), 1 => (vec(column(), 1..4), Just(None))];
    let question = (direction, starts, option::weighted(0.8, 0..4_u32), label()).prop_map(
        |(direction, (starts, kind), depth, avoid)| Question { direction, starts, depth, kind, avoid },
    );
    (vec(question, 0..8), vec(column(), 3)).prop_map(|(questions, columns)| {
        let nodes = (0..DATASETS).map(Name::dataset).chain((0..JOBS).map(Name::job));
        nodes.chain(columns).flat_map(Question::around).chain(questions).collect()
    })
}
