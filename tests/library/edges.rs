//! A node's edges, and traversals that stop or choose among edges.

use lineagedb::graph::EdgeRef;
use lineagedb::{Direction, Interval, NodeId, NodeSet, Result, Snapshot, Store, View};

use crate::fixture::{edge, names, second, store_with};

#[test]
fn an_edge_has_its_whole_interval_and_the_claimants_of_the_view() -> Result<()> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    batch.claim("early", &edge("a", "b"), (second(0)..second(6)).try_into()?)?;
    batch.claim("late", &edge("a", "b"), (second(4)..second(9)).try_into()?)?;
    let snapshot = batch.snapshot()?;
    for (time, claimants) in [(1, &["early"][..]), (5, &["early", "late"]), (8, &["late"])] {
        let edges = snapshot.at(second(time)).edges(snapshot.find("b")?, Direction::Upstream)?;
        assert_eq!((edges.len(), edges[0].peer), (1, snapshot.find("a")?));
        assert_eq!(edges[0].interval, Interval::new(second(0), second(9))?);
        assert_eq!(Vec::from_iter(edges[0].claimants()?.iter().map(|it| it.name())), claimants);
    }
    assert!(snapshot.at(second(9)).edges(snapshot.find("a")?, Direction::Downstream)?.is_empty());
    Ok(())
}

#[test]
fn a_stop_is_listed_and_not_passed() -> Result<()> {
    let snapshot = store_with(&[("a", "b"), ("b", "c"), ("a", "d"), ("d", "e"), ("c", "e")])?.snapshot()?;
    let [a, b, e] = ["a", "b", "e"].map(|name| snapshot.find(name).unwrap());
    let stops = NodeSet::from_iter([a, b]);
    for view in [snapshot.now(), snapshot.during(Interval::ALWAYS)] {
        assert_eq!(view.downstream(a).set()?.len(), 4);
        let answer = view.downstream(a).stop_at(&stops).run()?;
        assert_eq!(names(&answer)?, ["b", "d", "e"]);
        assert_eq!((answer.cut(), answer.subgraph()?.edges().len()), (None, 3));
        assert_eq!(view.downstream(a).stop_at(&stops).set()?, answer.set());
        assert_eq!(names(&view.between(a, e).stop_at(&stops).run()?)?, ["d"]);
    }
    Ok(())
}

fn by_hand(view: View<'_>, start: NodeId, takes: &dyn Fn(&EdgeRef<'_>) -> bool) -> Result<NodeSet> {
    let mut found = vec![start];
    let mut next = 0;
    while let Some(&node) = found.get(next) {
        for edge in view.edges(node, Direction::Downstream)? {
            found.extend((takes(&edge) && !found.contains(&edge.peer)).then_some(edge.peer));
        }
        next += 1;
    }
    Ok(found.into_iter().skip(1).collect())
}

fn random_graph(rng: &mut fastrand::Rng) -> Result<Snapshot> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    for _ in 0..40 {
        let [source, target] = [(); 2].map(|()| format!("{}{}", ["job", "t"][rng.usize(..2)], rng.u8(..8)));
        let start = rng.i64(0..8);
        batch.claim(
            "edges",
            &edge(&source, &target),
            Interval::new(second(start), second(start + rng.i64(1..6)))?,
        )?;
    }
    batch.commit()?;
    store.snapshot()
}

#[test]
fn stops_predicates_and_sets_give_what_a_search_over_edges_does() -> Result<()> {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let snapshot = random_graph(&mut rng)?;
        let all = snapshot.nodes().set()?;
        let start = rng.choice(Vec::from_iter(&all)).unwrap();
        let some = NodeSet::from_iter(all.iter().filter(|&id| rng.bool() || id == start));
        let part = snapshot.within(&some)?;
        let is_old = |edge: &EdgeRef<'_>| edge.interval.start() < Some(second(4));
        let mut ever = [(); 3].map(|()| NodeSet::default());
        for time in (0..13).map(second) {
            let view = snapshot.at(time);
            let expected = [
                by_hand(view, start, &|edge| edge.source == start || !some.contains(edge.source))?,
                by_hand(view, start, &is_old)?,
                by_hand(view, start, &|edge| some.contains(edge.peer))?,
            ];
            let queries = [
                view.downstream(start).stop_at(&some),
                view.downstream(start).follow(&is_old),
                part.at(time).downstream(start),
            ];
            assert_eq!(queries.map(|it| it.set().unwrap()), expected, "seed {seed} at {time}");
            ever = std::array::from_fn(|at| &ever[at] | &expected[at]);
        }
        let view = snapshot.during(Interval::ALWAYS);
        let in_part = part.during(Interval::ALWAYS).downstream(start);
        let queries =
            [view.downstream(start).stop_at(&some), view.downstream(start).follow(&is_old), in_part];
        assert_eq!(queries.map(|it| it.set().unwrap()), ever, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_clone_of_a_batchs_snapshot_never_mixes_in_what_came_later() -> Result<()> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    batch.claim("edges", &edge("a", "b"), Interval::ALWAYS)?;
    let kept = batch.snapshot()?.clone();
    let a = kept.find("a")?;
    batch.claim("edges", &edge("a", "c"), Interval::ALWAYS)?;
    batch.snapshot()?;
    assert!(kept.now().downstream(a).run().unwrap_err().to_string().contains("has changed"));
    Ok(())
}

#[test]
fn a_snapshot_says_what_a_commit_changed() -> Result<()> {
    let store = store_with(&[("a", "b")])?;
    let commit = crate::fixture::add(&store, &[("a", "b"), ("b", "c")])?;
    let changes = store.snapshot()?.changes(commit.id, 10)?;
    assert_eq!(
        (changes.len(), changes[0].target.name(), &changes[0].after[..]),
        (1, "c", &[Interval::ALWAYS][..])
    );
    assert!(store.snapshot()?.changes(0.into(), 10)?.is_empty());
    Ok(())
}
