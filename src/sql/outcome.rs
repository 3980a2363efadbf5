//! What the statements of a script come to, for each table that it writes.
//!
//! They are played in order on sets of names. A table's set has the tables whose rows, as they were before the script,
//! may be in it.
//!
//! ```text
//! TRUNCATE t                        t: whole, from {}
//! INSERT INTO t SELECT * FROM a     t: whole, from {a}
//! INSERT INTO u SELECT * FROM t     u: adds,  from {a}
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Binding, Effect, Fill, Flow, Lineage, Unseen};
use crate::model::{Facet, Meaning, NodeId};

/// A table with more sources than this counts as reading anything, so that a long chain costs no square.
pub(super) const MAX_SOURCES: usize = 1_000;

/// What a script does to one table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Written {
    pub fill: Fill,
    pub sources: BTreeSet<Arc<str>>,
    /// The tables that it takes from directly, after the script has replaced their rows.
    pub steps: BTreeSet<Arc<str>>,
    pub unseen: Unseen,
    /// False if any of that may not have happened.
    pub is_sure: bool,
    /// What the name stands for afterwards, if the script decides that.
    pub fate: Option<Fate>,
    /// If it is left a view that the script has defined.
    pub binding: Option<Binding>,
    /// Whether it is first made by `IF NOT EXISTS`, which may have done nothing.
    pub is_conditional: bool,
    /// Whether it is emptied or replaced after rows from elsewhere were put into it.
    pub discards_rows: bool,
    /// Whether a statement that does not define it puts rows from elsewhere into it, whatever comes of them.
    pub was_filled: bool,
    /// Whether it is dropped, detached or replaced by a rename on the way, whatever comes of it.
    pub has_moved: bool,
    /// Of a view, the names that it reads whenever it is read.
    definition: Vec<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Table,
    View,
    Live,
    External,
    Fed,
    /// Its readers also get the rows of its partitions, or of the tables that inherit from it.
    Parent,
    /// It gets some of the rows that are written to its parent.
    Partition,
    /// It was a partition, and is a table of its own.
    Detached,
    Gone,
}

pub(crate) type Outcome = BTreeMap<Arc<str>, Written>;

/// What is known of a script's tables from outside it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Surroundings<T = NodeId> {
    /// What some views read, which were defined before it.
    pub views: BTreeMap<T, BTreeSet<T>>,
    /// The tables that count as sources even after it has replaced their rows.
    pub kept: BTreeSet<T>,
}

impl<T> Default for Surroundings<T> {
    fn default() -> Self {
        Self { views: BTreeMap::new(), kept: BTreeSet::new() }
    }
}

struct Play<'a> {
    written: Outcome,
    around: &'a Surroundings<Arc<str>>,
    /// The views that are read when they are refreshed, and not when they are read.
    stored: BTreeSet<&'a Arc<str>>,
}

impl Lineage {
    pub fn outcome(&self) -> Outcome {
        self.outcome_with(&Surroundings::default())
    }

    pub(super) fn outcome_with(&self, around: &Surroundings<Arc<str>>) -> Outcome {
        let refreshes = self.flows.iter().filter(|it| it.fill == Fill::Refresh);
        let stored = refreshes
            .filter_map(|it| it.target.as_ref())
            .filter(|it| around.views.contains_key(*it))
            .collect();
        let mut play = Play { written: Outcome::new(), around, stored };
        for flows in self.flows.chunk_by(|a, b| a.statement == b.statement) {
            let incoming = Vec::from_iter(flows.iter().map(|it| (it, play.read(it))));
            incoming.into_iter().for_each(|(flow, rows)| play.write(flow, rows));
        }
        // A statement that cannot be seen may have written any of them, after the others.
        if self.unseen.is_some() {
            for written in play.written.values_mut() {
                written.unseen = Unseen::Anything;
                written.is_sure = false;
            }
        }
        play.written
    }
}

impl Play<'_> {
    fn replaces(&self, fill: Fill, table: &Arc<str>) -> bool {
        fill == Fill::Whole || fill == Fill::Refresh && self.stored.contains(table)
    }

    /// Whether it is a view whose rows are all found under the names of its definition.
    fn keeps_nothing(&self, view: &Written) -> bool {
        let has_moved = |name| self.written.get(name).is_some_and(|it| it.has_moved);
        !view.definition.is_empty() && !view.was_filled && !view.definition.iter().any(has_moved)
    }

    /// The rows that a statement has in hand.
    fn read(&self, flow: &Flow) -> Written {
        let mut rows = Written { unseen: flow.unseen, is_sure: flow.has_run, ..Written::default() };
        // To rename a view reads nothing.
        let views = Some(&self.around.views).filter(|_| flow.effect != Effect::Rename);
        let definition = |name| views.and_then(|it| it.get(name)).into_iter().flatten();
        let refreshed = flow.target.iter().filter(|_| flow.fill == Fill::Refresh);
        let mut pending = Vec::from_iter(flow.sources.iter().chain(refreshed.flat_map(definition)));
        pending.retain(|_| !flow.is_of_shape);
        let mut seen = BTreeSet::new();
        while rows.sources.len() <= MAX_SOURCES
            && let Some(source) = pending.pop()
        {
            match self.written.get(source) {
                _ if !seen.insert(source) => {}
                None => {
                    rows.sources.insert(source.clone());
                    pending.extend(definition(source).filter(|_| !self.stored.contains(source)));
                }
                Some(known) => {
                    if !self.keeps_nothing(known) {
                        rows.sources.extend(known.sources.iter().cloned());
                    }
                    let is_new = self.replaces(known.fill, source);
                    rows.sources
                        .extend((!is_new || self.around.kept.contains(source)).then(|| source.clone()));
                    rows.steps.extend(is_new.then(|| source.clone()));
                    rows.unseen = rows.unseen.max(known.unseen);
                    pending.extend(&known.definition);
                    pending.extend(definition(source).filter(|_| !is_new && !self.stored.contains(source)));
                }
            }
        }
        rows
    }

    fn write(&mut self, flow: &Flow, rows: Written) {
        let Some(target) = &flow.target else { return };
        let old = self.written.remove(target);
        let fill = match flow.fill {
            _ if !flow.has_run => Fill::Changes,
            Fill::IfAbsent if old.as_ref().is_some_and(|it| it.fate == Some(Fate::Gone)) => Fill::Whole,
            fill => fill,
        };
        let fate = match flow.effect {
            _ if !flow.has_run => None,
            Effect::CreateView => Some(Fate::View),
            Effect::CreateLive => Some(Fate::Live),
            Effect::CreateExternal => Some(Fate::External),
            // A table may be both a parent and a partition, and only its type says that it has partitions.
            Effect::Feed(Fate::Partition | Fate::Detached)
                if old.as_ref().is_some_and(|it| it.fate == Some(Fate::Parent)) =>
            {
                Some(Fate::Parent)
            }
            Effect::Feed(fate) => Some(fate),
            Effect::CreateTable if fill == Fill::Whole => Some(Fate::Table),
            Effect::Drop => Some(Fate::Gone),
            // To empty a table leaves it what it was.
            Effect::Change => old
                .as_ref()
                .and_then(|it| it.fate)
                .filter(|it| matches!(it, Fate::Parent | Fate::Partition | Fate::Detached)),
            _ => None,
        };
        let definition = match (flow.effect, &flow.sources[..]) {
            (Effect::CreateView, sources) => sources.to_vec(),
            (Effect::Rename, [from]) if !self.stored.contains(from) => {
                self.around.views.get(from).into_iter().flatten().cloned().collect()
            }
            _ => Vec::new(),
        };
        let has_moved = old.as_ref().is_some_and(|it| it.has_moved)
            || matches!(flow.effect, Effect::Drop | Effect::Rename | Effect::Feed(Fate::Detached));
        let was_filled = old.as_ref().is_some_and(|it| it.was_filled)
            || flow.effect == Effect::Change && !flow.sources.is_empty();
        let mut new = match old {
            Some(old) if !self.replaces(fill, target) => old.followed_by(fill, rows),
            old => Written {
                fill,
                definition,
                binding: flow.binding.filter(|_| flow.has_run),
                is_conditional: fill == Fill::IfAbsent,
                discards_rows: old.is_some_and(|it| it.discards_rows || !it.sources.is_empty()),
                ..rows
            },
        };
        (new.has_moved, new.was_filled) = (has_moved, was_filled);
        new.fate = fate.or(new.fate.filter(|&it| it != Fate::Gone));
        if new.sources.len() > MAX_SOURCES {
            new = Written { sources: BTreeSet::new(), unseen: Unseen::Anything, is_sure: false, ..new };
        }
        if let (Effect::Rename, [from], true) = (flow.effect, &flow.sources[..], flow.has_run) {
            let gone = Written {
                fill: Fill::Whole,
                is_sure: true,
                fate: Some(Fate::Gone),
                has_moved,
                was_filled: self.written.get(from).is_some_and(|it| it.was_filled),
                ..Written::default()
            };
            new.fate = self.written.insert(from.clone(), gone).and_then(|it| it.fate);
        }
        self.written.insert(target.clone(), new);
    }
}

impl Written {
    fn followed_by(mut self, fill: Fill, rows: Self) -> Self {
        self.fill = match (self.fill, fill) {
            (first @ (Fill::Whole | Fill::Overwrite), _) => first,
            (Fill::Adds | Fill::IfAbsent, Fill::Adds | Fill::IfAbsent) => Fill::Adds,
            (_, then @ (Fill::Overwrite | Fill::Refresh)) => then,
            _ => Fill::Changes,
        };
        self.sources.extend(rows.sources);
        self.steps.extend(rows.steps);
        Self { unseen: self.unseen.max(rows.unseen), is_sure: self.is_sure && rows.is_sure, ..self }
    }
}

impl Fate {
    /// The `datasetType` that says it.
    pub fn to_facet(self) -> Option<Facet> {
        let word = match self {
            Self::Table | Self::Detached => "TABLE",
            Self::View => "VIEW",
            Self::Live => "DYNAMIC TABLE",
            Self::External => "EXTERNAL TABLE",
            Self::Fed => "STREAMING TABLE",
            Self::Parent => "PARENT TABLE",
            Self::Partition => "TABLE PARTITION",
            Self::Gone => return None,
        };
        Some(Facet::with_meaning("datasetType", format!(r#"{{"datasetType":"{word}"}}"#), Meaning::None))
    }
}
