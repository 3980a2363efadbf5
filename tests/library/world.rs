//! A store beside the model of its facts, and windows to ask both about.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::graph::Label;
use lineagedb::{Answer, Direction, Interval, Kind, Node, NodeId, Snapshot, Store, Time, View};
use proptest::prelude::*;
use proptest::sample::select;

use crate::model::facts::{Fact, Link, Name, Tick, time};
use crate::model::search::{self, Model, Question};

/// An instant before every change, which stands for the open start of a window.
pub const FIRST: Tick = -6;
/// An instant after every change, which stands for the open end of a window.
pub const LAST: Tick = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    At,
    During,
    Flow,
}

/// The instants `from..to`, and what is asked of them.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub mode: Mode,
    pub from: Tick,
    pub to: Tick,
}

impl Window {
    pub fn view(self, snapshot: &Snapshot) -> View<'_> {
        match self.mode {
            Mode::At => snapshot.at(time(self.from)),
            Mode::During => snapshot.during(interval(self.from, self.to)),
            Mode::Flow => snapshot.flow(interval(self.from, self.to)),
        }
    }
}

/// Mostly wide, often open, and now and then empty.
pub fn window(mode: Mode) -> impl Strategy<Value = Window> {
    let from = prop_oneof![1 => Just(FIRST), 4 => FIRST + 1..7];
    (from, 0..27_i64).prop_map(move |(from, length)| match mode {
        Mode::At => Window { mode, from: from + 1, to: from + 2 },
        _ => Window { mode, from, to: (from + length).clamp(FIRST + 1, LAST + 1) },
    })
}

pub fn any_window() -> impl Strategy<Value = Window> {
    prop_oneof![window(Mode::At), window(Mode::During), window(Mode::Flow)]
}

pub fn avoided() -> impl Strategy<Value = Label> {
    select(vec![Label::DIRECT, Label::DIRECT, Label::INDIRECT, Label::MASKED])
}

pub fn interval(from: Tick, to: Tick) -> Interval {
    Interval::new((from > FIRST).then(|| time(from)), (to <= LAST).then(|| time(to))).unwrap()
}

pub fn intervals(ticks: &BTreeSet<Tick>) -> Vec<Interval> {
    let ticks = Vec::from_iter(ticks.iter().copied());
    ticks.chunk_by(|a, b| a + 1 == *b).map(|run| interval(run[0], run[run.len() - 1] + 1)).collect()
}

pub fn question(direction: Direction, start: Name, avoid: Label) -> Question {
    Question { direction, starts: vec![start], depth: None, kind: None, avoid }
}

/// Each node's least depth, and the instants at which it is reached.
pub type Reach = BTreeMap<Name, (u32, BTreeSet<Tick>)>;

/// What an answer says of each node: its depth, its intervals, and its arrival or departure.
pub type Rows = BTreeMap<Node, (u32, Vec<Interval>, Option<Time>)>;

pub fn rows(answer: &Answer<'_>) -> Rows {
    let nodes = answer.nodes().map(Result::unwrap);
    let rows: Rows =
        nodes.map(|it| (it.node.to_node(), (it.depth, it.intervals.to_vec(), it.time))).collect();
    assert_eq!(rows.len(), answer.len(), "a node is listed twice");
    rows
}

pub fn expected_rows(reach: Reach, mode: Mode, direction: Direction) -> Rows {
    let row = |(name, (depth, ticks)): (Name, (u32, BTreeSet<Tick>))| {
        let moment = match direction {
            Direction::Downstream => ticks.first().filter(|&&tick| tick > FIRST),
            Direction::Upstream => ticks.last().filter(|&&tick| tick < LAST),
        };
        let intervals = if mode == Mode::During { intervals(&ticks) } else { Vec::new() };
        (name.node(), (depth, intervals, moment.filter(|_| mode == Mode::Flow).map(|&tick| time(tick))))
    };
    reach.into_iter().map(row).collect()
}

pub fn commit(store: &Store, facts: &[Fact]) -> lineagedb::history::Commit {
    let mut batch = store.write().unwrap();
    facts.iter().for_each(|fact| fact.write(&mut batch).unwrap());
    batch.commit().unwrap()
}

/// A snapshot, and the model of the facts that it should hold.
pub struct World {
    pub snapshot: Snapshot,
    pub model: Model,
}

impl World {
    pub fn new(facts: &[Fact]) -> Self {
        let store = Store::in_memory().unwrap();
        commit(&store, facts);
        let model = Model::new(facts);
        assert!(model.changes().iter().all(|tick| (FIRST + 1..LAST).contains(tick)), "widen FIRST..LAST");
        Self { snapshot: store.snapshot().unwrap(), model }
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.model.names.iter().copied()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (Name, Name)> {
        self.names()
            .flat_map(|from| self.names().map(move |to| (from, to)))
            .filter(|(from, to)| from != to && from.field.is_some() == to.field.is_some())
    }

    pub fn id(&self, name: Name) -> NodeId {
        self.snapshot.id(&name.node()).unwrap().unwrap()
    }

    pub fn links_at(&self, at: Tick, avoid: Label) -> Vec<Link> {
        let mut links = self.model.links_at(at);
        links.retain(|it| {
            !(avoid.is_indirect() && it.label.is_indirect() || avoid.is_masked() && it.label.is_masked())
        });
        links
    }

    pub fn ask(&self, window: Window, question: &Question, limit: Option<usize>) -> Answer<'_> {
        let starts = question.starts.iter().filter(|start| self.model.listed.contains_key(start));
        let view = window.view(&self.snapshot).avoid(question.avoid);
        let query = view.traverse(question.direction, starts.map(|&start| self.id(start)));
        query.depth(question.depth).kind(question.kind).limit(limit).run().unwrap()
    }

    pub fn reach(&self, window: Window, question: &Question) -> Reach {
        let visits = match window.mode {
            Mode::At | Mode::During => self.each_instant(window, question),
            Mode::Flow => self.in_time_order(window, question),
        };
        let mut reach = Reach::new();
        for (name, at, depth) in visits {
            let (least, ticks) = reach.entry(name).or_insert((depth, BTreeSet::new()));
            *least = depth.min(*least);
            ticks.insert(at);
        }
        reach
    }

    pub fn each_instant(&self, window: Window, question: &Question) -> Vec<(Name, Tick, u32)> {
        let visits = |at| {
            let answer = search::answer(&self.model.links_at(at), question);
            answer.nodes.into_iter().map(move |(name, depth)| (name, at, depth))
        };
        (window.from..window.to).flat_map(visits).collect()
    }

    /// Steps through the instants, backwards for upstream, emptying the jobs after each.
    pub fn in_time_order(&self, window: Window, question: &Question) -> Vec<(Name, Tick, u32)> {
        let upstream = question.direction == Direction::Upstream;
        let mut ticks = Vec::from_iter(window.from..window.to);
        if upstream {
            ticks.reverse();
        }
        let (mut entered, mut visits) = (BTreeMap::<Name, u32>::new(), Vec::new());
        for at in ticks {
            entered.retain(|name, _| name.kind != Kind::Job);
            entered.extend(question.starts.iter().map(|&start| (start, 0)));
            let (links, mut improved) = (self.links_at(at, question.avoid), true);
            while std::mem::take(&mut improved) {
                for &Link { source, target, .. } in &links {
                    let (near, far) = if upstream { (target, source) } else { (source, target) };
                    let Some(before) = entered.get(&near) else { continue };
                    let after = before + u32::from(far.kind != Kind::Job);
                    if entered.get(&far).is_none_or(|&known| after < known) {
                        entered.insert(far, after);
                        improved = true;
                    }
                }
            }
            visits
                .extend(entered.iter().map(|(&it, count)| (it, at, count + u32::from(it.kind == Kind::Job))));
        }
        visits.retain(|&(name, _, depth)| {
            !question.starts.contains(&name)
                && question.depth.is_none_or(|limit| depth <= limit)
                && question.kind.is_none_or(|kind| name.kind == kind)
        });
        visits
    }

    /// What each node reaches.
    pub fn reaches(&self, window: Window, direction: Direction, avoid: Label) -> BTreeMap<Name, Reach> {
        self.names().map(|start| (start, self.reach(window, &question(direction, start, avoid)))).collect()
    }

    pub fn check(&self, window: Window, questions: &[Question]) {
        for question in questions {
            let expected = expected_rows(
                self.reach(window, &self.model.resolve(question)),
                window.mode,
                question.direction,
            );
            assert_eq!(rows(&self.ask(window, question, None)), expected, "{window:?}, {question:?}");
        }
    }
}
