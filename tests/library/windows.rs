//! Questions about windows, changes and record time agree with a search of every instant.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::graph::Label;
use lineagedb::history::NetChange;
use lineagedb::{Answer, Cut, Direction, Kind, Store, Time};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::histories::config;
use crate::model::facts::{Fact, Link, Name, Tick, time};
use crate::model::generate::{history, questions, steps};
use crate::model::search::{self, Model, Question};
use crate::world::*;

/// An outcome, and each instant at which the thing came or went.
type Turns = (NetChange, Vec<(Option<Time>, bool)>);

/// How each thing that is not in all the `states` changes. The first state is at `from`.
fn turns<T: Ord + Clone>(from: Tick, states: &[BTreeSet<T>]) -> BTreeMap<T, Turns> {
    let mut turns = BTreeMap::new();
    for (at, pair) in (from + 1..).zip(states.windows(2)) {
        for thing in pair[0].symmetric_difference(&pair[1]) {
            let outcome = match (states[0].contains(thing), states[states.len() - 1].contains(thing)) {
                (false, true) => NetChange::Gained,
                (true, false) => NetChange::Lost,
                (false, false) => NetChange::Transient,
                (true, true) => NetChange::Restored,
            };
            let (_, changes) = turns.entry(thing.clone()).or_insert((outcome, Vec::new()));
            changes.push((Some(time(at)), pair[1].contains(thing)));
        }
    }
    turns
}

fn reported_turns(outcome: NetChange, changes: &[lineagedb::history::Change]) -> Turns {
    assert!(changes.iter().all(|change| !change.by.is_empty()), "a change by nobody: {changes:?}");
    (outcome, changes.iter().map(|change| (change.time, change.gained)).collect())
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn during_is_the_union_of_every_instant(
        facts in history(),
        windows in vec(window(Mode::During), 1..4),
        questions in questions(),
    ) {
        let world = World::new(&facts);
        windows.into_iter().for_each(|window| world.check(window, &questions));
    }

    #[test]
    fn flow_takes_edges_in_time_order(
        facts in history(),
        windows in vec(window(Mode::Flow), 1..4),
        questions in questions(),
    ) {
        let world = World::new(&facts);
        windows.into_iter().for_each(|window| world.check(window, &questions));
    }

    #[test]
    fn a_path_can_be_walked_and_none_is_shorter(
        facts in history(),
        window in any_window(),
        avoid in avoided(),
    ) {
        let world = World::new(&facts);
        let reaches = world.reaches(window, Direction::Downstream, avoid);
        for (from, to) in world.pairs() {
            let path = window.view(&world.snapshot).avoid(avoid).path(world.id(from), world.id(to))?;
            let expected = reaches[&from].get(&to);
            prop_assert_eq!(
                path.as_ref().map(|it| it.hops),
                expected.map(|it| it.0),
                "{:?} to {:?}",
                from,
                to
            );
            let Some((path, (_, ticks))) = path.zip(expected) else { continue };
            let connected = if window.mode == Mode::During { intervals(ticks) } else { Vec::new() };
            prop_assert_eq!(&path.intervals, &connected);
            prop_assert_eq!((path.nodes.first(), path.nodes.last()), (Some(&from.node()), Some(&to.node())));
            let datasets = path.nodes[1..].iter().filter(|node| node.kind() != Kind::Job).count();
            prop_assert_eq!(path.hops as usize, datasets + usize::from(to.kind == Kind::Job));
            prop_assert_eq!(path.edges.len() + 1, path.nodes.len());

            let mut arrived = None;
            for (step, ends) in path.edges.iter().zip(path.nodes.windows(2)) {
                let at = step.time.map_or(FIRST, Time::as_micros);
                let may_wait = window.mode == Mode::Flow && step.source.kind() != Kind::Job;
                let in_order = arrived.is_none_or(|arrived| arrived == at || may_wait && arrived < at);
                prop_assert!(in_order && (window.from..window.to).contains(&at), "{path:?}");
                prop_assert_eq!((&step.source, &step.target), (&ends[0], &ends[1]));
                let is_step = |it: &Link| {
                    it.label == step.label
                        && it.source.node() == step.source
                        && it.target.node() == step.target
                };
                prop_assert!(world.links_at(at, avoid).iter().any(is_step), "{step:?}");
                let version =
                    world.model.versions.iter().find(|(it, held)| is_step(it) && held.contains(&at));
                prop_assert_eq!(Some(step.interval), version.map(|(_, held)| interval(held.start, held.end)));
                prop_assert!(!step.by.is_empty(), "{step:?}");
                arrived = Some(at);
            }
        }
    }

    #[test]
    fn between_is_what_both_ends_reach_at_once(
        facts in history(),
        window in any_window(),
        avoid in avoided(),
    ) {
        let world = World::new(&facts);
        let ahead = world.reaches(window, Direction::Downstream, avoid);
        let behind = world.reaches(window, Direction::Upstream, avoid);
        for (from, to) in world.pairs() {
            let on_the_way = ahead[&from].iter().filter_map(|(name, (depth, ticks))| {
                let ticks = ticks & &behind[&to].get(name)?.1;
                (!ticks.is_empty()).then_some((*name, (*depth, ticks)))
            });
            let expected = expected_rows(on_the_way.collect(), window.mode, Direction::Downstream);
            let answer =
                window.view(&world.snapshot).avoid(avoid).between(world.id(from), world.id(to)).run()?;
            prop_assert_eq!(rows(&answer), expected, "{:?} to {:?}", from, to);
        }
    }

    #[test]
    fn a_diff_has_each_change_from_one_instant_to_the_next(
        facts in history(),
        window in window(Mode::During),
        avoid in avoided(),
    ) {
        let (world, Window { from, to, .. }) = (World::new(&facts), window);
        for plain in world.names().flat_map(Question::around) {
            let (start, question) = (plain.starts[0], Question { avoid, ..plain });
            let state = |at| {
                let links = world.links_at(at, avoid);
                let reached = search::answer(&links, &question).nodes.into_iter().map(|(name, _)| name);
                let reached: BTreeSet<_> = reached.chain([start]).collect();
                let near =
                    |it: &Link| if question.direction == Direction::Upstream { it.target } else { it.source };
                let followed = links.iter().filter(|link| reached.contains(&near(link)));
                let edges: BTreeSet<_> = followed.map(|it| (it.source.node(), it.target.node())).collect();
                (reached.into_iter().map(Name::node).collect::<BTreeSet<_>>(), edges)
            };
            let (nodes, edges): (Vec<_>, Vec<_>) = (from..=to).map(state).unzip();
            let view = world.snapshot.at(time(from)).avoid(avoid);
            let diff = view.traverse(question.direction, world.id(start)).diff(time(to))?;
            let found = diff.nodes.into_iter().map(|it| (it.node, reported_turns(it.net, &it.changes)));
            prop_assert_eq!(BTreeMap::from_iter(found), turns(from, &nodes), "{:?}", question);
            let found = diff
                .edges
                .into_iter()
                .map(|it| ((it.source, it.target), reported_turns(it.net, &it.changes)));
            prop_assert_eq!(BTreeMap::from_iter(found), turns(from, &edges), "{:?}", question);
        }
    }

    #[test]
    fn top_ranks_as_a_search_from_every_dataset(
        facts in history(),
        window in window(Mode::At),
        avoid in avoided(),
        count in 0..7_usize,
    ) {
        let world = World::new(&facts);
        let mut expected = Vec::new();
        for (start, reach) in world.reaches(window, Direction::Downstream, avoid) {
            let datasets = reach.keys().filter(|name| name.kind == Kind::Dataset).count() as u64;
            if start.kind == Kind::Dataset && datasets > 0 {
                expected.push((start.node(), datasets));
            }
        }
        expected.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
        expected.truncate(count);
        let top = window.view(&world.snapshot).avoid(avoid).top(count)?;
        prop_assert_eq!(Vec::from_iter(top.into_iter().map(|it| (it.node, it.downstream))), expected);
    }

    #[test]
    fn a_limit_keeps_the_nearest_and_says_so(
        facts in history(),
        window in any_window(),
        questions in questions(),
        limit in 0..5_usize,
    ) {
        let world = World::new(&facts);
        let listed =
            |answer: &Answer<'_>| Vec::from_iter(answer.sorted().unwrap().iter().map(|it| (it.id, it.depth)));
        for question in &questions {
            let (whole, part) = (world.ask(window, question, None), world.ask(window, question, Some(limit)));
            prop_assert_eq!(listed(&part), &listed(&whole)[..limit.min(whole.len())], "{:?}", question);
            let cut = if whole.len() > limit { Some(Cut::Limit) } else { whole.cut() };
            prop_assert_eq!(part.cut(), cut, "{:?}", question);
        }
    }

    #[test]
    fn an_order_follows_the_edges_and_groups_just_the_cycles(
        facts in history(),
        window in any_window(),
        questions in questions(),
    ) {
        let world = World::new(&facts);
        for question in &questions {
            let graph = world.ask(window, question, None).subgraph()?;
            let (order, nodes) = (graph.order(), 0..graph.nodes().len());
            let mut listed = order.concat();
            listed.sort_unstable();
            prop_assert_eq!(listed, Vec::from_iter(nodes.clone()));
            let mut feeds: BTreeSet<_> = nodes.clone().map(|node| (node, node)).collect();
            for _ in nodes.clone() {
                for &(source, target) in graph.edges() {
                    let feeders =
                        Vec::from_iter(nodes.clone().filter(|&node| feeds.contains(&(node, source))));
                    feeds.extend(feeders.into_iter().map(|node| (node, target)));
                }
            }
            let step = |node| order.iter().position(|group| group.contains(&node));
            for (a, b) in nodes.clone().flat_map(|a| nodes.clone().map(move |b| (a, b))) {
                let (forth, back) = (feeds.contains(&(a, b)), feeds.contains(&(b, a)));
                // Through unlisted nodes, an order may group more than the cycles of a window.
let is_exact = window.mode == Mode::At || question.kind.is_none();
prop_assert!(!is_exact || (step(a) == step(b)) == (forth && back), "{graph:?}");
                prop_assert!(!forth || step(a) <= step(b), "{graph:?}");
            }
        }
    }
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn known_at_is_a_store_of_the_first_commits(
        steps in steps(),
        windows in (window(Mode::At), window(Mode::During), window(Mode::Flow)),
        questions in questions(),
    ) {
        let store = Store::in_memory()?;
        let commits = Vec::from_iter(steps.iter().map(|step| commit(&store, &step.facts).id));
        let (latest, mut facts) = (store.snapshot()?, Vec::new());
        let everything = Vec::from_iter(steps.iter().flat_map(|step| &step.facts).flat_map(Fact::names));
        for (step, id) in steps.iter().zip(commits) {
            facts.extend_from_slice(&step.facts);
            let rebuilt = World::new(&facts);
            let then = World { snapshot: latest.known_at(id)?, model: Model::new(&facts) };
            for name in &everything {
                let is_known = then.snapshot.id(&name.node())?.is_some();
                prop_assert_eq!(is_known, then.model.find(*name).is_some(), "{:?} at commit {}", name, id);
            }
            for window in <[Window; 3]>::from(windows) {
                for question in &questions {
                    let [found, expected] = [&then, &rebuilt].map(|it| rows(&it.ask(window, question, None)));
                    prop_assert_eq!(found, expected, "commit {}, {:?}, {:?}", id, window, question);
                }
            }
            for name in then.names() {
                let [found, expected] = [&then, &rebuilt].map(|it| it.snapshot.history(it.id(name)).unwrap());
                prop_assert_eq!(found, expected, "history of {:?} at commit {}", name, id);
            }
        }
    }
}

#[test]
fn an_order_finds_no_cycle_that_the_edges_lack() {
    let ([first, second], job) = ([0, 1].map(Name::dataset), Name::job(0));
    let row =
        |source, target, from, to| Fact::Row { source: 0, link: Link::direct(source, target), from, to };
    let start = Name::dataset(2);
    let world = World::new(&[
        row(start, first, 0, 4),
        row(start, job, 0, 4),
        row(first, job, 0, 1),
        row(job, second, 2, 3),
        row(second, first, 2, 3),
    ]);
    let datasets =
        Question { kind: Some(Kind::Dataset), ..question(Direction::Downstream, start, Label::DIRECT) };
    let graph = world.ask(Window { mode: Mode::During, from: 0, to: 4 }, &datasets, None).subgraph().unwrap();
    assert!(graph.order().iter().all(|group| group.len() == 1), "{:?}, {:?}", graph.order(), graph.edges());
}
