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

use super::{Effect, Fill, Flow, Lineage, Unseen};
use crate::model::{Facet, Meaning};

/// A table with more sources than this counts as reading anything, so that a long chain costs no square.
const MAX_SOURCES: usize = 1_000;

/// What a script does to one table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Written {
    pub fill: Fill,
    pub sources: BTreeSet<Arc<str>>,
    pub unseen: Unseen,
    /// False if any of that may not have happened.
    pub is_sure: bool,
    /// What the name stands for afterwards, if the script decides that.
    pub fate: Option<Fate>,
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

#[derive(Default)]
struct Play(Outcome);

impl Lineage {
    pub fn outcome(&self) -> Outcome {
        let mut play = Play::default();
        for flows in self.flows.chunk_by(|a, b| a.statement == b.statement) {
            let incoming = Vec::from_iter(flows.iter().map(|it| (it, play.read(it))));
            incoming.into_iter().for_each(|(flow, rows)| play.write(flow, rows));
        }
        // A statement that cannot be seen may have written any of them, after the others.
        if self.unseen.is_some() {
            for written in play.0.values_mut() {
                written.unseen = Unseen::Anything;
                written.is_sure = false;
            }
        }
        play.0
    }
}

impl Play {
    /// The rows that a statement has in hand.
    fn read(&self, flow: &Flow) -> Written {
        let mut rows = Written { unseen: flow.unseen, is_sure: flow.has_run, ..Written::default() };
        let mut pending = Vec::from_iter(&flow.sources);
        let mut seen = BTreeSet::new();
        while rows.sources.len() <= MAX_SOURCES
            && let Some(source) = pending.pop()
        {
            match self.0.get(source) {
                None => _ = rows.sources.insert(source.clone()),
                Some(known) if seen.insert(source) => {
                    rows.sources.extend(known.sources.iter().cloned());
                    rows.sources.extend((known.fill != Fill::Whole).then(|| source.clone()));
                    rows.unseen = rows.unseen.max(known.unseen);
                    pending.extend(&known.definition);
                }
                Some(_) => {}
            }
        }
        rows
    }

    fn write(&mut self, flow: &Flow, rows: Written) {
        let Some(target) = &flow.target else { return };
        let old = self.0.remove(target);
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
        let definition = if flow.effect == Effect::CreateView { flow.sources.clone() } else { Vec::new() };
        let mut new = match old {
            Some(old) if fill != Fill::Whole => old.followed_by(fill, rows),
            _ => Written { fill, definition, ..rows },
        };
        new.fate = fate.or(new.fate.filter(|&it| it != Fate::Gone));
        if new.sources.len() > MAX_SOURCES {
            new = Written { sources: BTreeSet::new(), unseen: Unseen::Anything, is_sure: false, ..new };
        }
        if let (Effect::Rename, [from], true) = (flow.effect, &flow.sources[..], flow.has_run) {
            let gone =
                Written { fill: Fill::Whole, is_sure: true, fate: Some(Fate::Gone), ..Written::default() };
            new.fate = self.0.insert(from.clone(), gone).and_then(|it| it.fate);
        }
        self.0.insert(target.clone(), new);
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
