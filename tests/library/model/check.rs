//! Holding a snapshot to the model.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::{Interval, Kind, Node, NodeId, Snapshot, Time};

use super::facts::{Fact, Name, Tick, time};
use super::search::{self, Answer, Model, Question};

/// Instants before and after every history.
const FAR: [Tick; 2] = [-1 << 50, 1 << 50];

/// What any store with certain facts must say.
pub struct Expected {
    model: Model,
    /// Both sides of every change, in order. The model's answers hold from each until the next.
    instants: Vec<Tick>,
    /// Each question's answer at each instant.
    answers: Vec<(Question, Vec<Answer>)>,
}

impl Expected {
    /// Starts that the facts do not name are left out of the questions.
    pub fn new(facts: &[Fact], questions: &[Question]) -> Self {
        let model = Model::new(facts);
        let instants = model.changes().into_iter().flat_map(|tick| [tick - 1, tick]).chain(FAR);
        let instants = Vec::from_iter(instants.collect::<BTreeSet<_>>());
        let graphs: Vec<_> = instants.iter().map(|&at| model.links_at(at)).collect();
        let answers = questions.iter().map(|question| {
            let question = model.resolve(question);
            let answers = graphs.iter().map(|links| search::answer(links, &question)).collect();
            (question, answers)
        });
        Self { answers: answers.collect(), model, instants }
    }

    /// Panics at the first difference, naming `place`.
    pub fn check(&self, snapshot: &Snapshot, place: &str) {
        let id =
            |name: Name| snapshot.id(&name.node()).unwrap().unwrap_or_else(|| panic!("{place}: no {name:?}"));
        let names: BTreeMap<NodeId, Name> = self.model.names.iter().map(|&name| (id(name), name)).collect();
        for (&name, listed) in &self.model.listed {
            assert_eq!(snapshot.node(id(name)).unwrap(), listed.node(), "{place}: the node of {name:?}");
        }
        let nodes: BTreeMap<NodeId, Node> = names.iter().map(|(&id, name)| (id, name.node())).collect();
        for (question, answers) in &self.answers {
            let starts: Vec<_> = question.starts.iter().map(|&start| id(start)).collect();
            let steady = self.steady_intervals(answers);
            for ((&at, expected), steady) in self.instants.iter().zip(answers).zip(steady) {
                let traversal = snapshot
                    .at(time(at))
                    .avoid(question.avoid)
                    .traverse(question.direction, starts.iter().copied());
                let query = traversal.depth(question.depth).kind(question.kind);
                let reach = query.clone().run().unwrap();
                // Often this is a set that was kept from an earlier instant, snapshot or commit.
                assert_eq!(query.set().unwrap(), reach.set(), "{place}: the set at {at}, {question:?}");
                let mut found = Answer { nodes: Vec::new(), cut: reach.cut().is_some() };
                for reached in reach.nodes().map(Result::unwrap) {
                    assert_eq!(reached.node, nodes[&reached.id].as_ref(), "{place}");
                    found.nodes.push((names[&reached.id], reached.depth));
                }
                assert!(found.nodes.is_sorted_by_key(|it| it.1), "{place}: not nearest first: {found:?}");
                found.nodes.sort();
                assert_eq!(&found, expected, "{place}: at {at}, {question:?}");
                let stable = reach.stable().unwrap();
                assert!(
                    stable.contains(time(at)) && includes(steady, stable),
                    "{place}: at {at}, {question:?} is called stable for {stable}, and is for {steady}"
                );
            }
        }
        self.check_stats(snapshot, place);
        self.check_columns(snapshot, &names, place);
    }

    fn check_stats(&self, snapshot: &Snapshot, place: &str) {
        let (found, mut expected) = (snapshot.stats().unwrap(), self.model.stats());
        let optional = &self.model.unloaded;
        expected.datasets =
            found.datasets.clamp(expected.datasets - optional.len() as u64, expected.datasets);
        expected.namespaces.retain(|namespace| {
            found.namespaces.contains(namespace) || optional.iter().all(|it| it.parts().0 != *namespace)
        });
        assert_eq!(found, expected, "{place}");
    }

    /// No column is found, listed or given as an alias but those that the facts make known.
    fn check_columns(&self, snapshot: &Snapshot, names: &BTreeMap<NodeId, Name>, place: &str) {
        let nodes = |names: Vec<Name>| Vec::from_iter(BTreeSet::from_iter(names.into_iter().map(Name::node)));
        let fields: BTreeSet<_> = names.values().filter_map(|name| name.field).collect();
        for dataset in self.model.listed.keys().filter(|name| name.kind == Kind::Dataset) {
            for column in fields.iter().map(|&field| dataset.column(field)) {
                let found = snapshot.id(&column.node()).unwrap().map(|id| snapshot.node(id).unwrap());
                assert_eq!(found, self.model.find(column).map(Name::node), "{place}: {column:?}");
            }
        }
        for (&id, &name) in names {
            if name.kind == Kind::Dataset {
                let columns = names.values().copied().filter(|it| it.field.is_some() && it.table() == name);
                assert_eq!(snapshot.columns(id).unwrap(), nodes(columns.collect()), "{place}: in {name:?}");
            } else if name.kind == Kind::Column {
                let aliases = snapshot.describe(id, time(FAR[1])).unwrap().aliases;
                assert_eq!(aliases, nodes(self.model.aliases(name)), "{place}: the aliases of {name:?}");
            }
        }
    }

    /// For each instant, the widest interval around it with the same nodes and depths. What lies
    /// beyond a limit on depth may change within it.
    fn steady_intervals(&self, answers: &[Answer]) -> Vec<Interval> {
        let mut intervals = Vec::new();
        for alike in answers.chunk_by(|a, b| a.nodes == b.nodes) {
            let (first, after) = (intervals.len(), intervals.len() + alike.len());
            let start = (first > 0).then(|| time(self.instants[first]));
            let end = self.instants.get(after).map(|&tick| time(tick));
            intervals.resize(after, Interval::new(start, end).unwrap());
        }
        intervals
    }
}

fn includes(outer: Interval, inner: Interval) -> bool {
    let ends_by = |end: Time| inner.end().is_some_and(|inner| inner <= end);
    outer.start() <= inner.start() && outer.end().is_none_or(ends_by)
}
