//! The columns of an edge list that are no part of an edge, and so give properties.

use foldhash::HashMap;

use super::edge_list::CsvSettings;
use super::message::{Facts, Outbox};
use super::record::is_heading;
use super::rows::{Row, is_absent};
use crate::Result;
use crate::model::{Annotation, Edge, Element, Interval, NodeRef, Time};

/// Such a column.
pub(super) struct Other {
    position: usize,
    /// The end that has it, as its heading starts with that one's name. Otherwise the edge has.
    end: Option<usize>,
    key: String,
}

impl Other {
    pub fn new(position: usize, heading: &str) -> Self {
        let heading = heading.trim();
        let (first, key) = heading.split_once(['_', ' ']).filter(|it| !it.1.is_empty()).unwrap_or_default();
        let end = ["source", "target"].iter().position(|it| is_heading(first, it));
        Self { position, end, key: if end.is_some() { key } else { heading }.into() }
    }
}

/// Those of one file.
pub(super) struct Properties<'a> {
    settings: &'a CsvSettings<'a>,
    waiting: Vec<Annotation>,
    /// A node is in many rows, each of which may give it a value.
    of_nodes: HashMap<(Element, String, Time), String>,
    /// What to say of the first two that disagree.
    conflict: Option<String>,
    has_told: bool,
}

impl<'a> Properties<'a> {
    pub fn new(settings: &'a CsvSettings<'a>) -> Self {
        Self { settings, waiting: Vec::new(), of_nodes: HashMap::default(), conflict: None, has_told: false }
    }

    pub fn of_row(
        &self,
        others: &[Other],
        row: &Row<'_>,
        ends: [NodeRef<'_>; 2],
        interval: Interval,
    ) -> Result<Vec<Annotation>> {
        let at = self.settings.at;
        let mut given = Vec::new();
        for Other { position, end, key } in others.iter().filter(|it| it.position < row.len()) {
            let value = row.cell(*position);
            if is_absent(value) {
                continue;
            }
            let (element, interval) = match *end {
                None => (Edge::new(ends[0].without_secrets(), ends[1].without_secrets()).into(), interval),
                // A node does not lose its owner when one of its edges ends.
                Some(end) => (ends[end].without_secrets().into(), Interval::since(interval.start)),
            };
            let annotation = Annotation::new(element, key, value, at.map_or(interval, Interval::since))?;
            given.push(Annotation { is_declared: at.is_some(), ..annotation });
        }
        Ok(given)
    }

    pub fn extend(&mut self, given: Vec<Annotation>) {
        for mut new in given {
            if let Element::Node(node) = new.element.clone() {
                let earlier = self
                    .of_nodes
                    .entry((new.element.clone(), new.key.clone(), new.interval.start))
                    .or_default();
                if !earlier.is_empty() && !new.unite(earlier) && new.value != *earlier {
                    let key = &new.key;
                    self.conflict.get_or_insert_with(|| {
                        format!("rows disagree, as on {key:?} of {node}; the last counts")
                    });
                }
                if new.value == *earlier {
                    continue;
                }
                earlier.clone_from(&new.value);
            }
            self.waiting.push(new);
        }
    }

    pub fn send(&mut self, outbox: &Outbox<'_>, line: u64) -> Result<()> {
        if !self.has_told
            && let Some(conflict) = &self.conflict
        {
            self.has_told = true;
            outbox.notice(format!("{}: {conflict}", outbox.name))?;
        }
        if self.waiting.is_empty() {
            return Ok(());
        }
        outbox.send(Facts::Properties(self.settings.source.into(), std::mem::take(&mut self.waiting)), line)
    }
}
