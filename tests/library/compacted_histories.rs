//! A store that is compacted now and then answers as a twin does that never is.

use std::collections::BTreeMap;

use fastrand::Rng;
use lineagedb::catalog::Facet;
use lineagedb::history::CommitId;
use lineagedb::{Dataset, Direction, ErrorKind, Event, EventType, Interval, Retention, Snapshot, Store};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use tempfile::TempDir;

use crate::histories::config;
use crate::model::aliases::{NameType, Symlink};
use crate::model::facets::Parent;
use crate::model::facts::{Fact, NO_START, Name, Report, Tick, bound, time};
use crate::model::fixed::Fixed;
use crate::model::generate::{history, node, tick};
use crate::model::overrides::Action;
use crate::model::seeded::{busy_jobs, busy_source, entangle};

#[derive(Clone, Debug)]
struct Policy {
    before: Tick,
    /// The horizon of the namespace of odd jobs.
    odd: Option<Tick>,
    hold: Option<Name>,
    forget: bool,
}

fn namespace(job: Name) -> usize {
    usize::from(job.parts().0 == Name::namespace(1))
}

/// What decides whether a run is sealed, and how often its id has been.
#[derive(Default)]
struct Life {
    last: Option<Tick>,
    has_ended: bool,
    sealings: u32,
}

/// The twin has a run that follows a sealed one of the same id under an id that is this much greater.
const ID_STEP: u32 = 10_000;
const FILE: &str = "compacted.db";

struct Twins {
    /// The compacted store comes first.
    stores: [Store; 2],
    folder: TempDir,
    commits: Vec<[CommitId; 2]>,
    horizons: [Tick; 2],
    /// The stored rule of the namespace of odd jobs.
    odd: Option<Tick>,
    forgotten: Tick,
    lives: BTreeMap<(Name, u32), Life>,
    /// What the twin was given.
    given: Vec<Fact>,
}

impl Twins {
    fn new() -> Self {
        let (folder, (commits, lives, given)) = (tempfile::tempdir().unwrap(), Default::default());
        let stores = [Store::open(folder.path().join(FILE)).unwrap(), Store::in_memory().unwrap()];
        Self {
            stores,
            folder,
            commits,
            horizons: [NO_START; 2],
            odd: None,
            forgotten: NO_START,
            lives,
            given,
        }
    }

    /// Whether a fact would rewrite compacted history, so that neither store is given it.
    fn is_too_late(&self, fact: &Fact) -> bool {
        let is_old = |at: &Tick| self.horizons.iter().any(|it| at < it);
        let has_old_manifest = self.given.iter().any(|it| matches!(it, Fact::Manifest(it) if is_old(&it.at)));
        match fact {
            Fact::Manifest(manifest) => has_old_manifest || is_old(&manifest.at),
            // The twin would have the new run under another id, which its children do not name.
            Fact::RunEvent { run, .. } if *run >= ID_STEP && run % ID_STEP >= Parent::FIRST => true,
            Fact::Unload(_) => has_old_manifest,
            // A manifest from before the horizon does not act on a job that first names its node after it.
            Fact::RunEvent { report, .. } | Fact::JobEvent(report) => {
                has_old_manifest && report.facets.dbt_node.is_some()
            }
            Fact::Override(Action::Retire { at, .. }) | Fact::Revocation(Action::Retire { at, .. }) => {
                is_old(at)
            }
            Fact::Declaration { at, .. } => *at < self.forgotten,
            _ => false,
        }
    }

    fn fixed(&self, facts: &[Fact]) -> Fixed {
        Fixed::new(facts, self.horizons[0].max(self.horizons[1]), self.forgotten)
    }

    fn for_twin(&self, fact: &Fact) -> Fact {
        let mut fact = fact.clone();
        if let Fact::RunEvent { run, report, .. } = &mut fact {
            *run += ID_STEP * self.lives.get(&(report.job, *run)).map_or(0, |life| life.sealings);
        }
        fact
    }

    /// Adds a fact to those that the twin is given, unless it comes too late.
    fn admit(&mut self, fact: &Fact, fixed: &Fixed) -> bool {
        if self.is_too_late(fact) {
            return false;
        }
        let is_repeat = self.given.contains(fact);
        self.given.push(fact.clone());
        let fits = is_repeat || self.horizons == [NO_START; 2] || self.fixed(&self.given) == *fixed;
        self.given.truncate(self.given.len() - usize::from(!fits));
        fits
    }

    fn write(&mut self, facts: &[Fact]) {
        let (stores, fixed) = (self.stores.clone(), self.fixed(&self.given));
        let mut batches = stores.each_ref().map(|store| store.write().unwrap());
        for fact in facts {
            let twins = self.for_twin(fact);
            if fact.report().is_some_and(|report| report.at < self.horizons[namespace(report.job)]) {
                // A repeat changes nothing. `late.rs` has what any other adds.
                let is_repeat = self.given.iter().any(|it| it.report() == fact.report());
                is_repeat.then(|| fact.write(&mut batches[0]).unwrap());
            } else if self.admit(&twins, &fixed) {
                for (batch, fact) in batches.iter_mut().zip([fact, &twins]) {
                    fact.write(batch).unwrap();
                    fact.report().and_then(profile).iter().for_each(|event| batch.record(event).unwrap());
                }
                if let Fact::RunEvent { run, event_type, report } = fact {
                    let life = self.lives.entry((report.job, *run)).or_default();
                    life.last = life.last.max(Some(report.at));
                    life.has_ended |=
                        matches!(event_type, EventType::Complete | EventType::Fail | EventType::Abort);
                }
            }
        }
        self.commits.push(batches.map(|batch| batch.commit().unwrap().id));
    }

    fn compact(&mut self, policy: &Policy) {
        self.odd = policy.odd.or(self.odd);
        let horizons = [policy.before, self.odd.unwrap_or(policy.before)];
        let mut retention = Retention::new().before(time(policy.before));
        if let Some(odd) = policy.odd {
            retention = retention.namespace(Name::namespace(1), time(odd));
        }
        let snapshot = self.stores[0].snapshot().unwrap();
        let held = policy.hold.map(Name::node).filter(|it| snapshot.id(it).unwrap().is_some());
        retention = held.into_iter().fold(retention, Retention::hold);
        if policy.forget {
            retention = retention.forget_before(time(horizons[0].min(horizons[1])));
            self.forgotten = self.forgotten.max(horizons[0].min(horizons[1]));
        }
        self.stores[0].compact(&retention).unwrap();
        self.horizons = [0, 1].map(|at| self.horizons[at].max(horizons[at]));
        for ((job, _), life) in &mut self.lives {
            if life.has_ended && life.last < Some(horizons[namespace(*job)]) {
                *life = Life { sealings: life.sealings + 1, ..Life::default() };
            }
        }
    }

    fn check(&self, ticks: &[Tick]) {
        let ticks = Vec::from_iter(ticks.iter().map(|&it| it.max(self.forgotten)));
        let snapshots = self.stores.each_ref().map(|store| store.snapshot().unwrap());
        Store::verify(self.folder.path().join(FILE)).unwrap();
        let earlier =
            self.commits.iter().map(|ids| [0, 1].map(|at| snapshots[at].known_at(ids[at]).unwrap()));
        for (number, pair) in Vec::from_iter(earlier).iter().chain([&snapshots]).enumerate() {
            let columns = (0..3).map(|it| Name::dataset(it).column('a'));
            for name in (0..8).map(Name::dataset).chain((0..3).map(Name::job)).chain(columns) {
                let [found, expected] = pair.each_ref().map(|it| answers(it, name, self.forgotten, &ticks));
                if found.is_empty() && may_be_forgotten(name, self.forgotten) {
                    continue;
                }
                assert_eq!(found.len(), expected.len(), "{name:?} after batch {number}");
                for (found, expected) in found.iter().zip(&expected) {
                    assert_eq!(found, expected, "{name:?} after batch {number}");
                }
            }
        }
        if let (Some(_), Some(id)) = (bound(self.forgotten), snapshots[0].id(&Name::job(0).node()).unwrap()) {
            let (snapshot, before) = (&snapshots[0], time(self.forgotten - 1));
            let window = Interval::since(before);
            for view in [snapshot.at(before), snapshot.during(window), snapshot.flow(window)] {
                assert_eq!(view.downstream(id).run().err().map(|it| it.kind()), Some(ErrorKind::Compacted));
            }
        }
    }
}

/// Tags and a schema for the first input, which stay alike for a few ticks.
fn profile(report: &Report) -> Option<Event> {
    let ((namespace, name), era) = (report.inputs.first()?.parts(), report.at / 5 % 2);
    let tags = Facet::new("tags", &format!(r#"{{"tags":[{{"key":"era","value":"{era}"}}]}}"#));
    let schema = Facet::new("schema", &format!(r#"{{"fields":[{{"name":"{}"}}]}}"#, report.inputs.len()));
    let dataset = Dataset::new(namespace, name).facet(tags.unwrap()).facet(schema.unwrap());
    Some(Event::dataset(dataset, time(report.at)))
}

/// A column's names may go with its claims.
fn may_be_forgotten(name: Name, forgotten: Tick) -> bool {
    name.field.is_some() && forgotten > NO_START
}

fn answers(snapshot: &Snapshot, name: Name, from: Tick, ticks: &[Tick]) -> Vec<String> {
    let Some(id) = snapshot.id(&name.node()).unwrap() else { return Vec::new() };
    let (mut answers, whole) = (Vec::new(), Interval::new(bound(from), None).unwrap());
    let mut views = vec![("during".to_owned(), snapshot.during(whole))];
    for &at in ticks {
        views.push((format!("at {at}"), snapshot.at(time(at))));
        views.push((format!("flow from {at}"), snapshot.flow(Interval::since(time(at)))));
        let it = snapshot.describe(id, time(at)).unwrap();
        let aliases = (!may_be_forgotten(name, from)).then_some(it.aliases);
        answers.push(format!("named at {at}: {:?}", (it.node, aliases)));
        answers.push(format!("described at {at}: {:?}", (it.tags, it.schema)));
    }
    for (label, view) in views {
        for direction in [Direction::Downstream, Direction::Upstream] {
            let answer = view.traverse(direction, id).run().unwrap();
            let nodes =
                answer.sorted().unwrap().into_iter().map(|it| (it.node, it.depth, it.intervals, it.time));
            answers.push(format!("{direction:?} {label}: {:?}", Vec::from_iter(nodes)));
        }
    }
    answers
}

/// Compacts between equal parts of the facts, and at last gives all of them again.
fn play(mut twins: Twins, facts: &[Fact], policies: &[Policy], ticks: &[Tick]) {
    let mut parts = facts.chunks(facts.len().div_ceil(policies.len() + 1));
    for policy in policies {
        twins.write(parts.next().unwrap_or_default());
        twins.compact(policy);
    }
    twins.write(parts.next().unwrap_or_default());
    twins.write(facts);
    twins.check(ticks);
}

fn policies<T: Strategy<Value = Tick>>(tick: fn() -> T) -> impl Strategy<Value = Vec<Policy>> {
    let policy = (tick(), option::weighted(0.3, tick()), option::of(node()), proptest::bool::weighted(0.3));
    vec(policy.prop_map(|(before, odd, hold, forget)| Policy { before, odd, hold, forget }), 1..4)
}

fn report(at: Tick, input: Name) -> Report {
    Report::plain(Name::job(at.rem_euclid(3) as u16), at, &[input], &[Name::dataset(2)])
}

/// Enough early runs of each job for compaction to replace their marks.
fn prelude() -> Vec<Fact> {
    (-70..-10).map(|at| Fact::JobEvent(report(at, Name::dataset(u16::from(at % 2 != 0))))).collect()
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn compacting_a_short_history_changes_no_answer(facts in history(), policies in policies(tick), at in tick()) {
        let mut twins = Twins::new();
        twins.write(&prelude());
        play(twins, &facts, &policies, &[at, 20]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 20, ..config(6) })]

    #[test]
    fn compacting_busy_jobs_changes_no_answer(seed: u64, mut policies in policies(|| -180..0_i64), at in -200..0_i64) {
        let mut rng = Rng::with_seed(seed);
        let (mut twins, facts) = (Twins::new(), busy_jobs(&mut rng, 150));
        twins.write(&busy_source(&mut rng, 20));
        policies.sort_by_key(|it| it.before);
        play(twins, &facts, &policies, &[at, 1000]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 20, ..config(4) })]

    #[test]
    fn compacting_siblings_and_renames_changes_no_answer(seed: u64, mut policies in policies(|| -200..-150_i64)) {
        let mut rng = Rng::with_seed(seed);
        let facts = busy_jobs(&mut rng, 40);
        policies.sort_by_key(|it| it.before);
        play(Twins::new(), &entangle(&mut rng, facts), &policies, &[-160, 1000]);
    }
}

#[test]
fn a_later_alias_takes_no_tags_from_an_earlier_commit() {
    let [dataset, other] = [0, 1].map(Name::dataset);
    let read = |(at, input)| Fact::JobEvent(report(at, input));
    let mut twins = Twins::new();
    twins.write(&[(1, other), (2, dataset), (3, other)].map(read));
    twins.write(&[Fact::Symlink {
        symlink: Symlink { dataset, other, other_type: NameType::Location },
        at: 4,
    }]);
    twins.compact(&Policy { before: 9, odd: None, hold: None, forget: false });
    let tags = |store: &Store| {
        let snapshot = store.snapshot().unwrap().known_at(twins.commits[0][0]).unwrap();
        snapshot.describe(snapshot.id(&dataset.node()).unwrap().unwrap(), time(9)).unwrap().tags
    };
    assert_eq!(tags(&twins.stores[0]), tags(&twins.stores[1]));
}

#[test]
fn a_round_whose_last_run_failed_is_not_over_when_that_run_is_old() {
    use EventType::{Complete, Fail, Start};
    let event = |(run, round, event_type, at, outputs): (u32, u32, _, _, &[u16])| {
        let outputs = Vec::from_iter(outputs.iter().copied().map(Name::dataset));
        let mut report = Report::plain(Name::job(0), at, &[Name::dataset(0)], &outputs);
        report.facets.parent = Some(Parent { run: Parent::FIRST + round, facet: "parent" });
        Fact::RunEvent { run, event_type, report }
    };
    let mut twins = Twins::new();
    twins.write(&[(1, 0, Complete, 1, &[4][..]), (2, 0, Complete, 2, &[6])].map(event));
    twins.write(&[(3, 1, Start, 5, &[][..]), (4, 1, Fail, 6, &[]), (3, 1, Complete, 8, &[4])].map(event));
    twins.compact(&Policy { before: 8, odd: None, hold: None, forget: false });
    twins.write(&[(5, 2, Start, 10, &[4][..])].map(event));
    twins.check(&[12]);
}
