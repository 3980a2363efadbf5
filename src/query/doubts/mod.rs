//! Possible edges: where data may go although no edge says so.
//!
//! Each file finds those of one cause, from what the store holds. `search` follows them beyond any traversal, and
//! `taint` takes them for edges without runs. A note about one is written where it is found, and nowhere else.

mod blind_spots;
pub(super) mod columns;
mod copies;
mod edges;
mod first_laps;
pub(super) mod flipping;
mod folders;
pub(super) mod look_alikes;
mod names;
mod partitions;
mod renamed;
mod renamed_in_scripts;
pub(super) mod same_tables;
mod search;
mod split_streams;
mod written_views;

use serde::Serialize;

pub(crate) use blind_spots::{BlindJobs, Range};
pub use edges::PossibleEdge;
pub(crate) use look_alikes::Family;
pub(crate) use renamed::bound_by_renames;
pub use search::{Unknown, Unknowns};
pub(crate) use written_views::WrittenView;

use crate::model::{Direction, Kind, NodeId, Note, Order, order_as_set};
use crate::query::view::{NodeSet, Snapshot, View};
use crate::storage::schema::Counts;
use crate::{Result, words};

/// Why an edge is possible. Later releases may add some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Two names may be one table.
    SameTable,
    /// A table is read, and nobody says which of its columns.
    NoColumnLineage,
    /// Column edges join two tables that have no edge.
    ColumnsOnly,
    /// A stream reports its source in one job and its sink in another.
    SplitStream,
    /// A job's inputs keep ending and coming back.
    ChangingInputs,
    /// A job writes another output in each run, and may be in the first laps of a loop.
    ChangingOutputs,
    /// One job writes files and another reads some, and it is not known whether they are the same.
    Files,
    /// What is written to a partitioned table may land in any of its partitions.
    Partition,
    /// What is written to a view may land in any table that it reads.
    WrittenView,
    /// An edge has stayed on a name that a table or a view had before.
    Renamed,
    /// A query rebuilt a table from a copy of it, which ended the edges from its sources.
    OwnCopy,
    /// What a job reads cannot all be seen.
    UnseenReads,
    /// What a job writes cannot all be seen, so data may go anywhere from it.
    UnseenWrites,
}

impl Reason {
    /// What would settle such an edge, unless its note says so.
    fn remedy(self) -> Option<&'static str> {
        match self {
            Self::NoColumnLineage => {
                Some("Nobody says which columns pass here. Have the producer send column lineage or its SQL.")
            }
            Self::UnseenReads | Self::UnseenWrites => {
                Some("Load the SQL that the job runs, or have it report its tables.")
            }
            Self::SameTable
            | Self::ColumnsOnly
            | Self::SplitStream
            | Self::ChangingInputs
            | Self::ChangingOutputs
            | Self::Files
            | Self::Partition
            | Self::WrittenView
            | Self::Renamed
            | Self::OwnCopy => None,
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::SameTable => "as two names may be one table",
            Self::NoColumnLineage => "for lack of column lineage",
            Self::ColumnsOnly => "as only columns are linked",
            Self::SplitStream => "as a stream is reported in halves",
            Self::ChangingInputs => "as a job's inputs keep changing",
            Self::ChangingOutputs => "as a job's outputs keep changing",
            Self::Files => "as data may pass through files",
            Self::Partition => "as rows may land in any partition",
            Self::WrittenView => "as rows are written through a view",
            Self::Renamed => "as a table or a view was renamed",
            Self::OwnCopy => "as a table was rebuilt from its own copy",
            Self::UnseenReads => "as a job's reads cannot all be seen",
            Self::UnseenWrites => "as a job's writes cannot all be seen",
        })
    }
}

/// A possible edge, in the direction of a search.
#[derive(Clone, Debug)]
pub(crate) struct Doubt {
    pub from: NodeId,
    pub to: NodeId,
    pub reason: Reason,
    /// The job in whose runs the data would pass.
    pub by: Option<NodeId>,
    /// Its cause and its remedy.
    pub note: Option<Note>,
}

impl Doubt {
    fn new(from: NodeId, to: NodeId, reason: Reason, note: Note) -> Self {
        Self { from, to, reason, by: None, note: Some(note) }
    }
}

/// Finds the possible edges of one view.
pub(crate) struct Doubts<'a> {
    pub view: View<'a>,
    direction: Direction,
    pub blind_jobs: BlindJobs<'a>,
}

impl<'a> Doubts<'a> {
    pub fn new(view: View<'a>, direction: Direction) -> Result<Self> {
        Ok(Self { view, direction, blind_jobs: BlindJobs::new(view)? })
    }

    /// Those to other names of some datasets.
    pub fn ties(&self, nodes: &NodeSet) -> Result<Vec<Doubt>> {
        let Self { view, direction, .. } = *self;
        Ok([look_alikes::doubts(view, nodes, direction)?, same_tables::doubts(view, nodes)?].concat())
    }

    /// Those through the jobs that do not report all. Of `nodes` that share one, the first has it.
    pub fn of_jobs(&self, nodes: &[NodeId]) -> Result<Vec<Doubt>> {
        let renamed = renamed::doubts(self.view, nodes, self.direction)?;
        Ok([self.between_jobs(nodes)?, renamed, self.blind_jobs.unseen(nodes, self.direction)?].concat())
    }

    /// The same, without those that all of a namespace has, and those of the renames that runs make.
    pub fn between_jobs(&self, nodes: &[NodeId]) -> Result<Vec<Doubt>> {
        let streams = split_streams::doubts(self.view, nodes, self.direction)?;
        Ok([
            streams,
            folders::doubts(self.view, nodes, self.direction)?,
            partitions::doubts(self.view, nodes, self.direction)?,
            renamed_in_scripts::doubts(self.view, nodes, self.direction)?,
            written_views::doubts(self.view, nodes, self.direction)?,
            self.blind_jobs.through_files(nodes, self.direction)?,
        ]
        .concat())
    }
}

/// The notes of some doubts, a few of each kind.
pub(crate) fn in_brief(mut notes: Vec<Note>) -> Vec<Note> {
    order_as_set(&mut notes);
    notes.chunk_by(|a, b| a.code == b.code).flat_map(|alike| first_few(alike.to_vec())).collect()
}

/// What naming rules would settle among the datasets that `before` lacks, and these jobs.
pub(crate) fn note_load(
    snapshot: &Snapshot,
    before: Counts,
    jobs: impl Iterator<Item = NodeId>,
) -> Result<Vec<Note>> {
    let new = snapshot.graph.ids(Kind::Dataset).skip(before.of(Kind::Dataset) as usize);
    Ok([look_alikes::note_families(snapshot, new)?, flipping::note_flips(snapshot, jobs)?]
        .into_iter()
        .flat_map(first_few)
        .collect())
}

/// Some notes of one kind, with a count in place of the rest.
fn first_few(mut notes: Vec<Note>) -> Vec<Note> {
    const SHOWN: usize = 5;
    notes.order();
    if notes.len() > SHOWN + 1 {
        let rest = notes.split_off(SHOWN);
        notes.push(Note::new(
            rest[0].code,
            format!("There are {} more like that.", words::number(rest.len())),
        ));
    }
    notes
}
