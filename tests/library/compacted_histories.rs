//! A store that is compacted now and then answers as a twin does that never is.

use std::collections::BTreeMap;

use fastrand::Rng;
use lineagedb::{
    CommitId, Dataset, Direction, ErrorKind, Event, EventType, Facet, Interval, Retention, Snapshot, Store,
};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::histories::config;
use crate::model::aliases::Symlink;

use crate::model::facets::Facets;
use crate::model::facts::{Fact, NO_START, Name, Report, Tick, bound, time};
use crate::model::generate::{history, node, tick};
use crate::model::overrides::Action;
use crate::model::seeded::{busy_jobs, busy_source};

#[derive(Clone, Debug)]
struct Policy {
    before: Tick,
    /// The horizon of the namespace of odd jobs.
    odd: Option<Tick>,
    hold: Option<Name>,
    forget: bool,
}

fn namespace(job: Name) -> usize {
    usize::from(job.parts().0 == "space1")
}

/// What decides whether a run is sealed, and how often its id has been.
#[derive(Default)]
struct Life {
    last: Option<Tick>,
    has_ended: bool,
    sealings: u32,
}

struct Twins {
    /// The compacted store comes first.
    stores: [Store; 2],
    commits: Vec<[CommitId; 2]>,
    horizons: [Tick; 2],
    /// The stored rule of the namespace of odd jobs.
    odd: Option<Tick>,
    forgotten: Tick,
    lives: BTreeMap<(Name, u32), Life>,

    manifests: Vec<Tick>,
}

impl Twins {
    fn new() -> Self {
        let (stores, (commits, lives, manifests)) =
            ([(); 2].map(|()| Store::in_memory().unwrap()), Default::default());
        Self { stores, commits, horizons: [NO_START; 2], odd: None, forgotten: NO_START, lives, manifests }
    }

    /// Whether a fact would rewrite compacted history, so that neither store is given it.
    fn is_too_late(&self, fact: &Fact) -> bool {
        let is_old = |at: &Tick| self.horizons.iter().any(|it| at < it);
        let has_old_manifest = self.manifests.iter().any(is_old);
        match fact {
            Fact::Manifest(manifest) => has_old_manifest || is_old(&manifest.at),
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

    fn write(&mut self, facts: &[Fact]) {
        let mut batches = self.stores.each_ref().map(|store| store.write().unwrap());
        for mut fact in Vec::from_iter(facts.iter().filter(|it| !self.is_too_late(it)).cloned()) {
            fact.write(&mut batches[0]).unwrap();

            if let Fact::Manifest(manifest) = &fact {
                self.manifests.push(manifest.at);
            }

            if let Fact::RunEvent { report, .. } | Fact::JobEvent(report) = &fact {
                if report.at < self.horizons[namespace(report.job)] {
                    continue;
                }
                for (batch, event) in batches.iter_mut().filter_map(|it| Some((it, profile(report)?))) {
                    batch.record(&event).unwrap();
                }
            }
            if let Fact::RunEvent { run, event_type, report } = &mut fact {
                let life = self.lives.entry((report.job, *run)).or_default();
                life.last = life.last.max(Some(report.at));
                life.has_ended |=
                    matches!(event_type, EventType::Complete | EventType::Fail | EventType::Abort);
                *run += life.sealings * 10_000;
            }
            fact.write(&mut batches[1]).unwrap();
        }
        self.commits.push(batches.map(|batch| batch.commit().unwrap().id));
    }

    fn compact(&mut self, policy: &Policy) {
        self.odd = policy.odd.or(self.odd);
        let horizons = [policy.before, self.odd.unwrap_or(policy.before)];
        let mut retention = Retention::new().before(time(policy.before));
        if let Some(odd) = policy.odd {
            retention = retention.namespace("space1", time(odd));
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
        let earlier =
            self.commits.iter().map(|ids| [0, 1].map(|at| snapshots[at].known_at(ids[at]).unwrap()));
        for (number, pair) in Vec::from_iter(earlier).iter().chain([&snapshots]).enumerate() {
            let columns = (0..3).map(|it| Name::dataset(it).column('a'));
            for name in (0..8).map(Name::dataset).chain((0..3).map(Name::job)).chain(columns) {
                let [found, expected] = pair.each_ref().map(|it| answers(it, name, self.forgotten, &ticks));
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

fn answers(snapshot: &Snapshot, name: Name, from: Tick, ticks: &[Tick]) -> Vec<String> {
    let Some(id) = snapshot.id(&name.node()).unwrap() else { return Vec::new() };
    let (mut answers, whole) = (Vec::new(), Interval::new(bound(from), None).unwrap());
    let mut views = vec![("during".to_owned(), snapshot.during(whole))];
    for &at in ticks {
        views.push((format!("at {at}"), snapshot.at(time(at))));
        views.push((format!("flow from {at}"), snapshot.flow(Interval::since(time(at)))));
        let it = snapshot.describe(id, time(at)).unwrap();
        answers.push(format!("named at {at}: {:?}", (it.node, it.aliases)));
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
    Report {
        job: Name::job(at.rem_euclid(3) as u16),
        at,
        streaming: false,
        test: false,
        inputs: vec![input],
        outputs: vec![(Name::dataset(2), None)],
        facets: Facets::default(),
    }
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

#[test]
fn a_later_alias_takes_no_tags_from_an_earlier_commit() {
    let [dataset, other] = [0, 1].map(Name::dataset);
    let read = |(at, input)| Fact::JobEvent(report(at, input));
    let mut twins = Twins::new();
    twins.write(&[(1, other), (2, dataset), (3, other)].map(read));
    twins.write(&[Fact::Symlink { symlink: Symlink { dataset, other, is_table: false }, at: 4 }]);
    twins.compact(&Policy { before: 9, odd: None, hold: None, forget: false });
    let tags = |store: &Store| {
        let snapshot = store.snapshot().unwrap().known_at(twins.commits[0][0]).unwrap();
        snapshot.describe(snapshot.id(&dataset.node()).unwrap().unwrap(), time(9)).unwrap().tags
    };
    assert_eq!(tags(&twins.stores[0]), tags(&twins.stores[1]));
}
