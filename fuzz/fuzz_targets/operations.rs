//! Any sequence of facts, commits, dropped batches and compactions leaves a store that agrees with the model.
//!
//! Set `SHOW_OPERATIONS` to see what an input stands for.
#![no_main]

#[expect(dead_code, reason = "the library's tests use the rest")]
#[path = "../../tests/library/model/mod.rs"]
mod model;

use std::collections::BTreeSet;

use lineagedb::graph::Label;
use lineagedb::runs::Lifecycle;
use lineagedb::{ErrorKind, EventType, Retention, Snapshot, Store};
use model::aliases::{NameType, Symlink};
use model::check::Expected;
use model::dbt::{Id, Manifest, Resource};
use model::facets::{DatasetFacets, Entry, Facets, Feeds, Fields};
use model::facts::{Fact, Link, NO_END, NO_START, Name, Report, Tick, time};
use model::overrides::Action;
use model::search::{self, Model, Question};

/// The model is quadratic.
const MAX_OPERATIONS: usize = 48;
const TICKS: u8 = 16;
const FIRST_TICK: Tick = -4;
/// After every fact.
const END: Tick = FIRST_TICK + TICKS as Tick + 5;

#[derive(Debug)]
enum Operation {
    Write(Fact),
    Commit,
    Discard,
    /// Commits, then compacts up to this time, or as near as the facts to come allow.
    Compact(Tick),
}

/// Choices among few names and times, one byte each. Past the end, each is the plainest.
struct Choices<'a>(&'a [u8]);

impl Choices<'_> {
    fn below(&mut self, limit: u8) -> u8 {
        self.0.split_off_first().map_or(0, |byte| byte % limit)
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[usize::from(self.below(values.len() as u8))]
    }

    fn few<T, C: FromIterator<T>>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> C {
        (0..self.below(4)).map(|_| make(self)).collect()
    }

    fn tick(&mut self) -> Tick {
        FIRST_TICK + Tick::from(self.below(TICKS))
    }

    fn interval(&mut self) -> (Tick, Tick) {
        let start = self.tick();
        let end = if self.one_in(3) { NO_END } else { start + 1 + Tick::from(self.below(4)) };
        (if self.one_in(6) { NO_START } else { start }, end)
    }

    fn dataset(&mut self) -> Name {
        Name::dataset(self.below(5).into())
    }

    fn job(&mut self) -> Name {
        Name::job(self.pick(&[0, 0, 1, 2]))
    }

    fn node(&mut self) -> Name {
        if self.one_in(3) { self.job() } else { self.dataset() }
    }

    fn column(&mut self) -> Name {
        self.dataset().column(self.pick(&['a', 'b']))
    }

    fn label(&mut self) -> Label {
        self.pick(&[Label::DIRECT, Label::DIRECT, Label::INDIRECT, Label::MASKED])
    }

    fn link(&mut self) -> Link {
        let end = if self.one_in(6) { Self::column } else { Self::node };
        Link { source: end(self), target: end(self), label: self.label() }
    }

    fn feeds(&mut self, source: fn(&mut Self) -> Name) -> Feeds {
        self.few(|it| (source(it), it.label()))
    }

    fn dbt_id(&mut self) -> Id {
        self.pick(&[Id::Model(0), Id::Model(1), Id::Seed, Id::Source(0), Id::Test])
    }

    fn dataset_facets(&mut self) -> DatasetFacets {
        let mut facets = DatasetFacets::default();
        match self.below(16) {
            8..=11 => facets.fields = self.few(|it| (it.pick(&['a', 'b']), it.feeds(Self::column))),
            12 => facets.whole = self.feeds(Self::column),
            13 => facets.lineage = Some(Entry { inputs: self.feeds(Self::node), fields: Fields::new() }),
            14 => facets.renamed_from = Some(self.dataset()),
            15 => facets.symlinks = vec![(self.dataset(), self.name_type())],
            _ => {}
        }
        facets
    }

    fn report(&mut self) -> Report {
        let changes = [None, None, None, None, Some(Lifecycle::Drop), Some(Lifecycle::Overwrite)];
        let (job, at, streaming, test) = (self.job(), self.tick(), self.one_in(8), self.one_in(12));
        let inputs: Vec<_> = self.few(Self::dataset);
        let outputs: Vec<_> = self.few(|it| (it.dataset(), it.pick(&changes)));
        let datasets = inputs.iter().copied().chain(outputs.iter().map(|&(name, _)| name));
        let facets = Facets {
            datasets: datasets.map(|name| (name, self.dataset_facets())).collect(),
            lineage: self.one_in(12).then(|| self.few(|it| (it.node(), it.feeds(Self::node)))),
            dbt_node: self.one_in(6).then(|| self.dbt_id()),
            parent: None,
        };
        Report { job, at, streaming, test, inputs, outputs, facets }
    }

    fn resource(&mut self) -> Resource {
        Resource { table: self.below(3).into(), fileless: self.one_in(8), parents: self.few(Self::dbt_id) }
    }

    fn action(&mut self) -> Action {
        let (Link { source, target, .. }, (from, to)) = (self.link(), self.interval());
        match self.below(3) {
            0 => Action::Link { source, target, from, to },
            1 => Action::Unlink { source, target, from, to },
            _ => Action::Retire { job: self.job(), at: self.tick() },
        }
    }

    fn symlink(&mut self) -> Symlink {
        Symlink { dataset: self.dataset(), other: self.dataset(), other_type: self.name_type() }
    }

    fn name_type(&mut self) -> NameType {
        self.pick(&[NameType::Table, NameType::Other, NameType::Location])
    }

    fn operation(&mut self) -> Operation {
        use EventType::{Abort, Complete, Fail, Other, Running, Start};
        Operation::Write(match self.below(24) {
            0..=2 => return Operation::Commit,
            3 => return Operation::Discard,
            4 | 5 => return Operation::Compact(self.tick()),
            6 => Fact::JobEvent(self.report()),
            7 => Fact::DatasetEvent { dataset: self.dataset(), at: self.tick() },
            8 => Fact::Declaration { source: self.below(2), at: self.tick(), links: self.few(Self::link) },
            9 => {
                let (from, to) = self.interval();
                Fact::Row { source: self.below(2), link: self.link(), from, to }
            }
            10 => Fact::Symlink { symlink: self.symlink(), at: self.tick() },
            11 => Fact::Manifest(Manifest {
                project: self.below(2),
                namespace: 0,
                at: self.tick(),
                nodes: self.few(|it| (it.dbt_id(), it.resource())),
            }),
            12 => Fact::Override(self.action()),
            13 => Fact::Revocation(self.action()),
            _ => Fact::RunEvent {
                run: self.below(12).into(),
                event_type: self.pick(&[Complete, Complete, Complete, Start, Running, Other, Fail, Abort]),
                report: self.report(),
            },
        })
    }
}

/// The latest horizon that neither shuts out an event to come, nor folds a run that one belongs to.
fn safe_horizon(stored: &[Fact], to_come: &[Operation]) -> Tick {
    let start = |job, id| {
        stored.iter().filter_map(move |fact| match fact {
            Fact::RunEvent { run, report, .. } if (report.job, *run) == (job, id) => Some(report.at),
            _ => None,
        })
    };
    let times = to_come.iter().filter_map(|operation| match operation {
        Operation::Write(Fact::RunEvent { run, report, .. }) => {
            start(report.job, *run).chain([report.at]).min()
        }
        Operation::Write(Fact::JobEvent(report)) => Some(report.at),
        _ => None,
    });
    times.min().unwrap_or(END)
}

/// [`Expected`] counts every run, so once some are removed this asks the questions in its place.
fn check(snapshot: &Snapshot, facts: &[Fact], runs_removed: u64) {
    let datasets = (0..5).map(Name::dataset).flat_map(|it| [it, it.column('a')]);
    let questions: Vec<_> = datasets.chain((0..3).map(Name::job)).flat_map(Question::around).collect();
    if runs_removed == 0 {
        return Expected::new(facts, &questions).check(snapshot, "with all runs");
    }
    let model = Model::new(facts);
    let id = |name: Name| snapshot.id(&name.node()).unwrap().unwrap();
    for at in BTreeSet::from_iter(model.changes().into_iter().flat_map(|tick| [tick - 1, tick]).chain([END]))
    {
        let links = model.links_at(at);
        for question in questions.iter().map(|question| model.resolve(question)) {
            let starts = question.starts.iter().map(|&start| id(start));
            let reach = snapshot.at(time(at)).traverse(question.direction, starts).run().unwrap();
            let found = BTreeSet::from_iter(reach.nodes().map(Result::unwrap).map(|it| (it.id, it.depth)));
            let expected = search::answer(&links, &question).nodes.into_iter();
            assert_eq!(
                found,
                expected.map(|(name, depth)| (id(name), depth)).collect(),
                "at {at}, {question:?}"
            );
        }
    }
    let (found, expected) = (snapshot.stats().unwrap(), model.stats());
    assert_eq!((found.runs + runs_removed, found.edge_versions), (expected.runs, expected.edge_versions));
}

fn play(operations: &[Operation]) -> lineagedb::Result<()> {
    let store = Store::in_memory()?;
    let (mut stored, mut pending, mut runs_removed) = (Vec::new(), Vec::new(), 0);
    let mut batch = store.write()?;
    for (number, operation) in operations.iter().enumerate() {
        match operation {
            Operation::Write(fact) => {
                fact.write(&mut batch)?;
                pending.push(fact.clone());
                continue;
            }
            Operation::Discard => {
                drop(batch);
                pending.clear();
            }
            Operation::Commit | Operation::Compact(_) => {
                batch.commit()?;
                stored.append(&mut pending);
            }
        }
        if let Operation::Compact(wanted) = *operation {
            let horizon = wanted.min(safe_horizon(&stored, &operations[number..]));
            runs_removed += store.compact(&Retention::new().before(time(horizon)))?.runs_removed;
            check(&store.snapshot()?, &stored, runs_removed);
        }
        batch = store.write()?;
    }
    batch.commit()?;
    check(&store.snapshot()?, &[stored, pending].concat(), runs_removed);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices(bytes);
    let operations = std::iter::from_fn(|| (!choices.0.is_empty()).then(|| choices.operation()));
    let operations: Vec<_> = operations.take(MAX_OPERATIONS).collect();
    if std::env::var_os("SHOW_OPERATIONS").is_some() {
        eprintln!("{operations:?}");
    }
    if let Err(error) = play(&operations) {
        assert_eq!(error.kind(), ErrorKind::Compacted, "{error}");
    }
});
