//! Which inputs feed which output, where a run's own events lump them together.

use std::collections::{BTreeMap, BTreeSet};

use super::edge_sets::MAX_PAIRS;
use super::flows::Said;
use crate::Result;
use crate::model::{NodeId, set_of};
use crate::storage::Record;
use crate::storage::schema::{Child, EventEdges, RunRow};
use crate::write::Writer;

/// For some outputs, all the inputs that feed them.
type Pairs = BTreeMap<NodeId, Vec<NodeId>>;

impl Writer {
    /// Only the outputs that some input is known not to feed.
    pub(super) fn exact_pairs(&mut self, run: &RunRow, said: &Said, whole: &EventEdges) -> Result<Pairs> {
        let mut pairs = if whole.explicit || whole.inputs.is_empty() {
            Pairs::new()
        } else if !whole.streaming && whole.outputs.len() > 1 {
            self.pairs_of_children(run, whole)?
        } else if whole.streaming && said.iter().all(|(_, edges)| edges.is_single()) {
            self.namesakes(whole)?
        } else {
            Pairs::new()
        };
        pairs.retain(|_, inputs| inputs.len() < whole.inputs.len());
        Ok(pairs)
    }

    /// A run may sum up what its children report one by one. An input that no child accounts for may feed any output.
    fn pairs_of_children(&mut self, run: &RunRow, whole: &EventEdges) -> Result<Pairs> {
        let mut feeding = BTreeMap::<_, BTreeSet<_>>::new();
        let mut unexplained = set_of(whole.inputs.iter().copied());
        for part in self.parts_of(run)?.iter().filter(|it| !it.streaming && !it.inputs.is_empty()) {
            for &output in &part.outputs {
                feeding.entry(output).or_default().extend(&part.inputs);
                part.inputs.iter().for_each(|input| _ = unexplained.remove(input));
            }
        }
        feeding.retain(|output, _| whole.outputs.binary_search(output).is_ok());
        if feeding.len().saturating_mul(unexplained.len()) > MAX_PAIRS {
            return Ok(Pairs::new());
        }
        let pair = |(output, mut inputs): (NodeId, BTreeSet<NodeId>)| {
            inputs.retain(|input| whole.inputs.binary_search(input).is_ok());
            (output, inputs.union(&unexplained).copied().collect())
        };
        Ok(feeding.into_iter().map(pair).collect())
    }

    /// What a run's children say, and in place of one that names no output, what its own do.
    fn parts_of(&mut self, run: &RunRow) -> Result<Vec<EventEdges>> {
        let mut parts = Vec::new();
        let mut seen = set_of([run.number]);
        let mut parents = vec![run.id];
        while let Some(parent) = parents.pop() {
            let children = self.runs.children.scan(Child { parent, ..Child::MIN }, |it| it.parent == parent);
            for child in children.collect::<Result<Vec<_>>>()?.into_iter().filter(|it| seen.insert(it.number))
            {
                let part = self.runs.whole(child.number, &mut self.blobs)?;
                match part.outputs.is_empty() {
                    true => parents.push(self.runs.rows.child(child)?.id),
                    false => parts.push(part),
                }
            }
        }
        Ok(parts)
    }

    /// The runs that may sum up the children of these `parents`.
    pub(in crate::write) fn summaries_over(&mut self, mut parents: Vec<u128>) -> Result<Vec<RunRow>> {
        let mut summaries = Vec::new();
        let mut seen = BTreeSet::new();
        while let Some(parent) = parents.pop() {
            if !seen.insert(parent) {
                continue;
            }
            for run in self.runs.with_id(parent)? {
                let whole = self.runs.whole(run.number, &mut self.blobs)?;
                match whole.outputs.len() {
                    0 => parents.extend(self.runs.parents(run.number, &mut self.blobs)?),
                    2.. if !whole.streaming => summaries.push(run),
                    _ => {}
                }
            }
        }
        Ok(summaries)
    }

    /// A connector reports each table and each topic in an event of its own, and names the one after the other. An
    /// output takes the inputs whose names end most like its own. Unless that is in two words or more, as a topic's
    /// name has the schema, it also takes the inputs that feed no other.
    fn namesakes(&mut self, whole: &EventEdges) -> Result<Pairs> {
        let mut by_ending = BTreeMap::<String, Vec<NodeId>>::new();
        for &input in &whole.inputs {
            let name = self.names.name(input)?.name().to_lowercase();
            endings(&name).for_each(|ending| by_ending.entry(ending.into()).or_default().push(input));
        }
        let mut pairs = Pairs::new();
        let mut open = Vec::new();
        for &output in &whole.outputs {
            let name = self.names.name(output)?.name().to_lowercase();
            let best = endings(&name).find_map(|ending| by_ending.get_key_value(ending));
            open.extend(best.is_none_or(|(ending, _)| !ending.contains(['.', '/'])).then_some(output));
            pairs.extend(best.map(|(_, inputs)| (output, inputs.clone())));
        }
        let paired = set_of(pairs.values().flatten().copied());
        let rest = Vec::from_iter(whole.inputs.iter().copied().filter(|input| !paired.contains(input)));
        if open.len().saturating_mul(rest.len()) > MAX_PAIRS {
            return Ok(Pairs::new());
        }
        if !rest.is_empty() {
            for output in open {
                pairs.entry(output).or_default().extend(&rest);
            }
        }
        Ok(pairs)
    }
}

/// A name, and then each of its ends that starts after a dot or a slash.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    [name].into_iter().chain(name.match_indices(['.', '/']).map(|(at, _)| &name[at + 1..]))
}
