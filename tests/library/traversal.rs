//! The forms of an answer: its order, its set and its subgraph.

use lineagedb::graph::Label;
use lineagedb::{Edge, ErrorKind, Interval, Kind, Node, NodeSet, Query, Result, Store};

use crate::fixture::{add, edge, names, second, store_with};

const PIPELINE: [(&str, &str); 6] = [
    ("raw", "job_clean"),
    ("job_clean", "orders"),
    ("job_clean", "customers"),
    ("orders", "job_sum"),
    ("customers", "job_sum"),
    ("job_sum", "revenue"),
];

fn drawn(traversal: Query<'_>) -> Result<Vec<String>> {
    let subgraph = traversal.run()?.subgraph()?;
    let name = |at: usize| subgraph.nodes()[at].name();
    Ok(subgraph.edges().iter().map(|&(from, to)| format!("{} > {}", name(from), name(to))).collect())
}

#[test]
fn an_answer_sorts_by_depth_then_jobs_then_name() -> Result<()> {
    let snapshot = store_with(&PIPELINE)?.snapshot()?;
    let reach = snapshot.now().downstream(snapshot.find("raw")?).run()?;
    assert_eq!(names(&reach)?, ["job_clean", "customers", "orders", "job_sum", "revenue"]);
    let depth = |name| snapshot.find(name).map(|id| reach.depth_of(id));
    assert_eq!([depth("raw")?, depth("orders")?, depth("job_sum")?], [None, Some(1), Some(2)]);
    Ok(())
}

#[test]
fn an_answer_is_stable_between_the_changes_that_it_meets() -> Result<()> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    batch.claim("edges", &edge("a", "b"), Interval::new(second(10), second(40))?)?;
    batch.claim("edges", &edge("b", "c"), Interval::since(second(20)))?;
    batch.claim("edges", &edge("x", "y"), Interval::new(second(24), second(26))?)?;
    let snapshot = batch.snapshot()?;
    let reach = snapshot.at(second(25)).downstream(snapshot.find("a")?).run()?;
    assert_eq!(reach.stable(), Some(Interval::new(second(20), second(40))?));
    Ok(())
}

#[test]
fn sets_combine_across_snapshots() -> Result<()> {
    let store = store_with(&[("a", "only_a"), ("a", "both")])?;
    let reached = |start| -> Result<NodeSet> {
        let snapshot = store.snapshot()?;
        Ok(snapshot.now().downstream(snapshot.find(start)?).run()?.set())
    };
    let a = reached("a")?;
    add(&store, &[("b", "both"), ("b", "job_b")])?;
    let (b, snapshot) = (reached("b")?, store.snapshot()?);
    let set = |names: &[&str]| names.iter().map(|name| snapshot.find(name)).collect::<Result<NodeSet>>();

    assert_eq!(&a | &b, set(&["only_a", "both", "job_b"])?);
    assert_eq!(&a & &b, set(&["both"])?);
    assert_eq!(&a - &b, set(&["only_a"])?);
    assert_eq!(b.clone() - a.clone(), set(&["job_b"])?);
    assert_eq!(
        (a.len(), a.contains(snapshot.find("both")?), a.contains(snapshot.find("a")?)),
        (2, true, false)
    );
    assert_eq!(names(&snapshot.now().upstream(&(a & b)).run()?)?, ["a", "b"]);
    Ok(())
}

#[test]
fn a_subgraph_points_the_way_data_flows() -> Result<()> {
    let snapshot = store_with(&PIPELINE)?.snapshot()?;
    let down = snapshot.now().downstream(snapshot.find("raw")?);
    let up = snapshot.now().upstream(snapshot.find("revenue")?);
    assert_eq!(drawn(down.clone())?.len(), PIPELINE.len());
    assert_eq!(drawn(down.clone())?, drawn(up.clone())?);
    assert_eq!(drawn(down.depth(1))?, ["raw > job_clean", "job_clean > customers", "job_clean > orders"]);
    assert_eq!(drawn(up.depth(1))?, ["customers > job_sum", "orders > job_sum", "job_sum > revenue"]);
    Ok(())
}

#[test]
fn a_subgraph_bridges_the_nodes_that_it_leaves_out() -> Result<()> {
    let snapshot = store_with(&PIPELINE)?.snapshot()?;
    let down = snapshot.now().downstream(snapshot.find("raw")?);
    let tables = ["customers > revenue", "orders > revenue", "raw > customers", "raw > orders"];
    assert_eq!(drawn(down.clone().kind(Kind::Dataset))?, tables);
    assert_eq!(drawn(down.kind(Kind::Job))?, ["raw > job_clean", "job_clean > job_sum"]);
    Ok(())
}

#[test]
fn a_subgraph_has_only_the_edges_that_were_followed() -> Result<()> {
    let store = store_with(&[("a", "b"), ("b", "c")])?;
    let mut batch = store.write()?;
    batch.claim("edges", &edge("a", "c").with_label(Label::MASKED), Interval::ALWAYS)?;
    batch.claim("edges", &edge("c", "a"), Interval::new(second(0), second(5))?)?;
    let snapshot = batch.snapshot()?;
    let a = snapshot.find("a")?;
    assert_eq!(drawn(snapshot.at(second(4)).downstream(a))?, ["a > b", "a > c", "b > c", "c > a"]);
    assert_eq!(drawn(snapshot.at(second(5)).avoid(Label::MASKED).downstream(a))?, ["a > b", "b > c"]);
    Ok(())
}

#[test]
fn an_id_from_a_later_commit_is_not_found() -> Result<()> {
    let store = store_with(&[("a", "b")])?;
    let old = store.snapshot()?;
    add(&store, &[("b", "c")])?;
    let c = store.snapshot()?.find("c")?;
    assert_eq!(old.node(c).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(old.now().upstream(c).run().unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn a_very_long_chain_does_not_overflow_the_stack() -> Result<()> {
    // A frame of 32 bytes for each hop would overflow a test thread's 2 MiB.
    const HOPS: u32 = 100_000;
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    for hop in 0..HOPS {
        batch.claim("edges", &edge(&hop.to_string(), &(hop + 1).to_string()), Interval::ALWAYS)?;
    }
    batch.commit()?;

    let snapshot = store.snapshot()?;
    let (first, last) = (snapshot.find("0")?, snapshot.find(&HOPS.to_string())?);
    for (traversal, end) in [(snapshot.now().downstream(first), last), (snapshot.now().upstream(last), first)]
    {
        let reach = traversal.run()?;
        assert_eq!((reach.len(), reach.depth_of(end)), (HOPS as usize, Some(HOPS)));
    }
    Ok(())
}

/// A window of one microsecond is searched from the start alone.
#[test]
fn a_path_from_both_ends_is_the_one_that_a_search_from_the_start_chooses() -> Result<()> {
    use lineagedb::{Interval, Time};

    let (at, mut found) = (Time::from_seconds(5), 0);
    let instant = Interval::new(at, at + std::time::Duration::from_micros(1))?;
    for seed in 0..60 {
        let (mut rng, store) = (fastrand::Rng::with_seed(seed), Store::in_memory()?);
        let names = Vec::from_iter(
            (0..24).map(|at| format!("{}{}{at}", ["job", "t"][rng.usize(..2)], rng.lowercase())),
        );
        let mut batch = store.write()?;
        for _ in 0..rng.usize(40..120) {
            let (from, start) = (rng.usize(..24), rng.i64(0..7));
            let edge =
                crate::fixture::edge(&names[from], &names[(from + rng.usize(..24).min(rng.usize(..8))) % 24]);
            let interval =
                Interval::new(Time::from_seconds(start), Time::from_seconds(start + rng.i64(2..9)))?;
            batch.claim(["one", "other"][rng.usize(..2)], &edge, interval)?;
        }
        let snapshot = batch.snapshot()?;
        let ids =
            Vec::from_iter(names.iter().filter_map(|name| snapshot.id(&crate::fixture::node(name)).unwrap()));
        for (&from, &to) in ids.iter().flat_map(|from| ids.iter().map(move |to| (from, to))) {
            let paths = [snapshot.at(at).path(from, to)?, snapshot.during(instant).path(from, to)?];
            let [both, one] = paths.map(|path| path.map(|it| (it.nodes, it.edges, it.hops)));
            assert_eq!(both, one, "seed {seed}");
            found += usize::from(both.is_some_and(|(.., hops)| hops > 2));
        }
    }
    assert!(found > 1000, "{found}");
    Ok(())
}

#[test]
fn a_set_that_takes_in_kept_sets_is_the_one_that_a_search_finds() -> Result<()> {
    use lineagedb::{Direction, Time};

    for seed in 0..40 {
        let (mut rng, store) = (fastrand::Rng::with_seed(seed), Store::in_memory()?);
        let names = Vec::from_iter((0..20).map(|at| format!("{}{at}", ["job", "t"][rng.usize(..2)])));
        let mut batch = store.write()?;
        for _ in 0..rng.usize(20..70) {
            let (from, start) = (rng.usize(..20), rng.i64(0..6));
            let interval =
                Interval::new(Time::from_seconds(start), Time::from_seconds(start + rng.i64(2..20)))?;
            batch.claim("edges", &edge(&names[from], &names[(from + rng.usize(1..7)) % 20]), interval)?;
        }
        let snapshot = batch.snapshot()?;
        let ids =
            Vec::from_iter(names.iter().filter_map(|it| snapshot.id(&crate::fixture::node(it)).unwrap()));
        for _ in 0..300 {
            let starts = Vec::from_iter((0..rng.usize(1..3)).map(|_| ids[rng.usize(..ids.len())]));
            let direction = [Direction::Downstream, Direction::Upstream][rng.usize(..2)];
            let query = snapshot.at(Time::from_seconds(rng.i64(0..12))).traverse(direction, starts);
            assert_eq!(query.clone().set()?, query.run()?.set(), "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn parents_make_a_tree_of_the_nodes_that_are_listed() -> lineagedb::Result<()> {
    let store = Store::in_memory()?;
    let node =
        |name: &str| if name.starts_with('j') { Node::job("db", name) } else { Node::dataset("db", name) };
    let mut batch = store.write()?;
    for edge in ["a j2", "a j1", "j1 b", "j2 b", "j2 c", "c j3", "b j3", "j3 d", "d j1", "j1 j0", "j0 e"] {
        let (source, target) = edge.split_once(' ').unwrap();
        batch.claim("edges", &Edge::new(node(source), node(target)), Interval::ALWAYS)?;
    }
    let snapshot = batch.snapshot()?;
    let tree = |query: lineagedb::Query<'_>| -> lineagedb::Result<String> {
        let answer = query.run()?;
        let mut pairs = Vec::new();
        for reached in answer.sorted()? {
            let parent = snapshot.node(answer.parent_of(reached.id)?.unwrap())?;
            pairs.push(format!("{}<{}", reached.node.name(), parent.name()));
        }
        Ok(pairs.join(" "))
    };
    let [a, d] = [snapshot.find("a")?, snapshot.find("d")?];
    for view in [snapshot.now(), snapshot.during(Interval::ALWAYS), snapshot.flow(Interval::ALWAYS)] {
        assert_eq!(tree(view.downstream(a))?, "j0<j1 j1<a j2<a b<j1 c<j2 e<j0 j3<b d<j3");
        assert_eq!(tree(view.downstream(a).kind(lineagedb::Kind::Dataset))?, "b<a c<a e<a d<b");
        assert_eq!(tree(view.downstream(a).limit(1))?, "j0<a");
        assert_eq!(tree(view.upstream(d).kind(lineagedb::Kind::Dataset))?, "b<d c<d a<b");
        assert!(tree(view.between(a, snapshot.find("b")?))?.ends_with("j3<b d<j3"));
    }
    Ok(())
}
