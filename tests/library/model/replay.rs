//! Writing a history to a file in steps, and checking the store on the way.

use lineagedb::{Options, Snapshot, Store};

use super::check::Expected;
use super::facts::Fact;
use super::search::Question;

/// One batch, and what happens around it.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub facts: Vec<Fact>,
    /// Close the file and open it again first.
    pub reopen: bool,
    /// Write through another handle, so that the reader's cache learns of the commit from the file.
    pub other_handle: bool,
    /// Read the open batch once it has half of its facts.
    pub preview: bool,
    /// Drop the batch in place of committing it.
    pub discard: bool,
    pub then: Then,
}

/// What to do with a snapshot after a step.
#[derive(Clone, Copy, Debug, Default)]
pub enum Then {
    /// Take none, so that the cache falls several commits behind.
    #[default]
    Nothing,
    /// Query it now, and again after later commits.
    Query,
    /// Query it only after later commits, when the cache holds newer blocks.
    Keep,
}

/// Panics unless every snapshot on the way, and one at the end, agrees with the model.
pub fn replay(steps: &[Step], options: &Options, questions: &[Question]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let open = || Store::open_with(&path, options).unwrap();
    let (mut store, mut other) = (open(), None);
    let (mut stored, mut kept) = (Vec::new(), Vec::new());
    for (number, step) in steps.iter().enumerate() {
        if step.reopen {
            // Snapshots would keep the file open.
            check_kept(std::mem::take(&mut kept));
            drop((store, other.take()));
            store = open();
        }
        let writer = if step.other_handle { other.get_or_insert_with(open) } else { &store };
        let mut batch = writer.write().unwrap();
        let (early, late) = step.facts.split_at(step.facts.len().div_ceil(2));
        early.iter().for_each(|fact| fact.write(&mut batch).unwrap());
        if step.preview {
            let expected = Expected::new(&[&stored, early].concat(), questions);
            expected.check(batch.snapshot().unwrap(), &format!("within step {number}"));
        }
        late.iter().for_each(|fact| fact.write(&mut batch).unwrap());
        if step.discard {
            drop(batch);
        } else {
            batch.commit().unwrap();
            stored.extend_from_slice(&step.facts);
        }
        if !matches!(step.then, Then::Nothing) {
            let (snapshot, expected) = (store.snapshot().unwrap(), Expected::new(&stored, questions));
            if matches!(step.then, Then::Query) {
                expected.check(&snapshot, &format!("after step {number}"));
            }
            kept.push((number, snapshot, expected));
        }
    }
    let expected = Expected::new(&stored, questions);
    expected.check(&store.snapshot().unwrap(), "at the end");
    Store::verify(&path).unwrap();
    if !kept.is_empty() {
        check_kept(kept);
        expected.check(&store.snapshot().unwrap(), "after reading old snapshots");
    }
}

fn check_kept(kept: Vec<(usize, Snapshot, Expected)>) {
    for (number, snapshot, expected) in kept {
        expected.check(&snapshot, &format!("the old snapshot of step {number}"));
    }
}
