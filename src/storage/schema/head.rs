//! The record that says what a store is and how far it has come.

use serde::{Deserialize, Serialize};

use super::commits::CommitRow;
use super::edges::PastEntry;
use super::tables::{COMMITS, create_tables};
use crate::model::{CommitId, Kind, NodeId, Time};
use crate::storage::file::{HEAD, Place, Txn, decode, encode, malformed_head, split_format};
use crate::storage::tables::Record;
use crate::{Error, ErrorKind, Result};

/// The format that this version writes. It migrates the earlier ones.
pub(crate) const FORMAT: u32 = 3;

/// The latest commit, and the counters that the next one carries on.
///
/// It is stored as the format (u32, big-endian), the commit as a record, and the other fields in postcard, in their order
/// here. Format 1 ends with `first_commit`, and format 2 with `file`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub format: u32,
    pub commit: CommitRow,
    /// Whether that commit may yet get more. No stored head is so.
    pub is_open: bool,
    pub last_blob: u64,
    pub last_run: u64,
    pub last_override: u64,
    /// No horizon of runs is later. The least time if there is none.
    pub compacted: Time,
    /// Intervals that ended by this time are gone, and so are the commits before `first_commit`.
    pub forgotten: Time,
    pub first_commit: CommitId,
    pub file: FileState,
    /// Whether the file's free pages may still have secrets from an earlier format, or what was erased.
    pub has_residue: bool,
    /// The format by whose rules the claims were derived.
    pub derived_as: u32,
    /// The first commit at which the standard naming rules apply unless they are turned off.
    pub standard_since: CommitId,
    /// Whether it has had datasets in more than one namespace.
    pub has_namespaces: bool,
}

/// What concerns the file, and no answer. Format 1 has none.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FileState {
    /// How far the commits have taken in the journal, if they have taken in any of it.
    pub journal: Option<Place>,
    /// The bytes that the records took when they were last weighed.
    pub weight: u64,
    /// Whether a copy may have taken this file's place, or this file that of another.
    pub moving: bool,
}

impl Head {
    /// Writes an empty store.
    pub fn create(txn: &Txn) -> Result<()> {
        create_tables(txn, 0)?;
        let head = Self::empty();
        let mut commits = COMMITS.open(txn);
        commits.insert(head.commit)?;
        commits.flush()?;
        head.write(txn)
    }

    fn empty() -> Self {
        Self {
            format: FORMAT,
            commit: CommitRow { time: Time::now(), ..CommitRow::MIN },
            is_open: false,
            last_blob: 0,
            last_run: 0,
            last_override: 0,
            compacted: Time::MIN,
            forgotten: Time::MIN,
            first_commit: CommitId(0),
            file: FileState::default(),
            has_residue: false,
            derived_as: FORMAT,
            standard_since: CommitId(0),
            has_namespaces: false,
        }
    }

    /// Whether no question that is still allowed can see `entry`.
    pub fn has_forgotten(&self, entry: &PastEntry) -> bool {
        entry.end.0 <= self.forgotten || entry.removed.0 <= self.first_commit
    }

    /// Counts a new run, and gives its number.
    pub fn next_run(&mut self) -> u64 {
        self.commit.runs += 1;
        self.last_run += 1;
        self.last_run
    }

    pub fn read(txn: &Txn) -> Result<Self> {
        Self::decode(&txn.get(&[HEAD])?.unwrap_or_default())
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        let (format, rest) = split_format(bytes)?;
        if !(1..=FORMAT).contains(&format) {
            return Err(Error::new(
                ErrorKind::WrongFormat,
                format!(
                    "the store has format {format}, and this version reads formats 1 to {FORMAT}; upgrade lineagedb"
                ),
            ));
        }
        let (commit, counters) = rest.split_at_checked(CommitRow::WIDTH).ok_or_else(malformed_head)?;
        let earlier = (false, format, u64::MAX, true);
        let (counters, file, (has_residue, derived_as, standard_since, has_namespaces)) = match format {
            1 => (decode(counters)?, FileState::default(), earlier),
            2 => decode(counters).map(|(counters, file)| (counters, file, earlier))?,
            _ => decode(counters)?,
        };
        let (last_blob, last_run, last_override, compacted, forgotten, first_commit) = counters;
        Ok(Self {
            format,
            commit: CommitRow::read(commit).ok_or_else(malformed_head)?,
            is_open: false,
            last_blob,
            last_run,
            last_override,
            compacted: Time::from_raw(compacted),
            forgotten: Time::from_raw(forgotten),
            first_commit: CommitId(first_commit),
            file,
            has_residue,
            derived_as,
            standard_since: CommitId(standard_since),
            has_namespaces,
        })
    }

    pub fn write(&self, txn: &Txn) -> Result<()> {
        let mut bytes = self.format.to_be_bytes().to_vec();
        self.commit.write(&mut bytes);
        let Self { last_blob, last_run, last_override, compacted, forgotten, first_commit, .. } = *self;
        bytes.extend(encode(&(last_blob, last_run, last_override, compacted, forgotten, first_commit.0))?);
        if self.format >= 2 {
            bytes.extend(encode(&self.file)?);
        }
        if self.format >= 3 {
            bytes.extend(encode(&(
                self.has_residue,
                self.derived_as,
                self.standard_since.0,
                self.has_namespaces,
            ))?);
        }
        txn.replace(&[], [(vec![HEAD], bytes)])
    }
}

/// How many nodes there are of each kind, and so which ids exist. Each kind (dataset 0, job 1, column 2, source 3) is
/// numbered from 0. The id of number `n` is `(n / 64) << 8 | kind << 6 | n % 64`, and its block is `id >> 6`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Counts(pub(crate) [u32; 4]);

impl Counts {
    pub fn after(commit: &CommitRow) -> Self {
        Self([commit.datasets, commit.jobs, commit.columns, commit.sources])
    }

    pub fn store_in(self, commit: &mut CommitRow) {
        [commit.datasets, commit.jobs, commit.columns, commit.sources] = self.0;
    }

    pub fn of(self, kind: Kind) -> u32 {
        self.0[kind as usize]
    }

    pub fn total(self) -> usize {
        self.0.into_iter().map(|count| count as usize).sum()
    }

    pub fn contains(self, id: NodeId) -> bool {
        id.index() < self.of(id.kind())
    }

    pub fn ids(self, kind: Kind) -> impl Iterator<Item = NodeId> {
        (0..self.of(kind)).map(move |index| NodeId::new(kind, index))
    }

    /// The blocks that have a node of this kind.
    pub fn blocks_of(self, kind: Kind) -> impl Iterator<Item = u32> {
        (0..self.of(kind)).step_by(NodeId::BLOCK as usize).map(move |index| NodeId::new(kind, index).block())
    }

    /// The blocks that have a node.
    pub fn name_blocks(self) -> impl Iterator<Item = u32> {
        Kind::ALL.into_iter().flat_map(move |kind| self.blocks_of(kind))
    }

    /// More than the block of any id.
    pub fn blocks(self) -> usize {
        self.0.into_iter().max().unwrap_or(0).div_ceil(NodeId::BLOCK) as usize * Kind::ALL.len()
    }

    /// How many leading bits of a name's hash pick its block of the index, for some 64 names each.
    pub(crate) fn index_bits(self) -> u32 {
        (self.total() / 64).next_power_of_two().ilog2()
    }
}
