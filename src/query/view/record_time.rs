//! The store as it stood after an earlier commit.

use super::snapshot::Snapshot;
use crate::model::{Commit, CommitId, Time};
use crate::storage::schema::{COMMITS, CommitRow, Head};
use crate::storage::{Record, Table};
use crate::{Error, ErrorKind, Result};

pub(crate) fn known_at(snapshot: &Snapshot, commit: CommitId) -> Result<Snapshot> {
    let latest = snapshot.last_commit.id;
    if commit > latest {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no commit {commit}; the latest is {latest}"),
        ));
    }
    if commit < snapshot.head.first_commit {
        return Err(forgotten(snapshot));
    }
    let commit = commit_row(snapshot, &mut COMMITS.open(&snapshot.graph.txn), commit)?;
    Ok(Snapshot::new(
        Head { commit, ..snapshot.head },
        snapshot.graph.known_at(&commit),
        snapshot.engine.clone(),
    ))
}

pub(crate) fn commit_at(snapshot: &Snapshot, time: Time) -> Result<CommitId> {
    let mut commits = COMMITS.open(&snapshot.graph.txn);
    let mut made = snapshot.head.first_commit.0;
    let mut not_made = snapshot.last_commit.id.0 + 1;
    if made > 0 && commit_row(snapshot, &mut commits, CommitId(made))?.time > time {
        return Err(forgotten(snapshot));
    }
    while not_made - made > 1 {
        let middle = made.midpoint(not_made);
        if commit_row(snapshot, &mut commits, CommitId(middle))?.time <= time {
            made = middle
        } else {
            not_made = middle
        }
    }
    Ok(CommitId(made))
}

pub(crate) fn log(snapshot: &Snapshot, limit: usize) -> Result<Vec<Commit>> {
    let mut commits = COMMITS.open(&snapshot.graph.txn);
    let ids = (snapshot.head.first_commit.0.max(1)..=snapshot.last_commit.id.0).rev().take(limit);
    ids.map(|id| Ok(commit_row(snapshot, &mut commits, CommitId(id))?.into())).collect()
}

fn forgotten(snapshot: &Snapshot) -> Error {
    let Head { forgotten, first_commit, .. } = snapshot.head;
    let message =
        format!("what the store knew before {forgotten} is forgotten; the first commit is {first_commit}");
    Error::new(ErrorKind::Compacted, message)
}

fn commit_row(snapshot: &Snapshot, commits: &mut Table<CommitRow>, id: CommitId) -> Result<CommitRow> {
    // The commit of a batch that is still open is not in the table.
    if id == snapshot.head.commit.id {
        return Ok(snapshot.head.commit);
    }
    commits
        .first(CommitRow { id, ..CommitRow::MIN }, |row| row.id == id)?
        .ok_or_else(|| Error::damaged("a commit is missing"))
}
