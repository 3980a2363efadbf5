//! The events of the journal that no commit has, applied to an overlay.
//!
//! The overlay holds the next commit, which is still open. A handle keeps it from one snapshot to the next, and each
//! snapshot adds only the lines that have come since. It keeps no transaction, as that would pin the file's pages.
//!
//! ```text
//! journal    line 1 │ line 2   line 3 │ line 4
//!            stored │ in the overlay  │ for the next snapshot
//! ```
//!
//! A store of an earlier format is read in the same way: its overlay starts with the migration of its tables.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::batch::Batch;
use super::handle::Store;
use super::screen::Screen;
use crate::formats::EventParser;
use crate::query::Snapshot;
use crate::storage::schema::{Counts, FORMAT, FileState, Head};
use crate::storage::{Ahead, Journal, Overlay, Place, Rest, Txn};
use crate::write::Writer;
use crate::{Error, ErrorKind, Result};

#[derive(Default)]
pub(super) struct Tail {
    pub pending: Option<Pending>,
    parser: EventParser,
}

/// What the next commit would be.
#[derive(Clone)]
pub(super) struct Pending {
    pub overlay: Overlay,
    head: Head,
    pub ahead: Ahead,
    /// Where the lines that it has end, if it has any.
    end: Option<Place>,
    /// How many events it has.
    events: u64,
    /// The events that could not be stored.
    pub refused: Vec<Arc<[u8]>>,
}

fn next_overlay() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Relaxed)
}

impl Pending {
    fn over(head: &Head) -> Self {
        let ahead = Ahead { base: head.commit, overlay: next_overlay(), touched: Some(Arc::default()) };
        Self { overlay: Overlay::default(), head: *head, ahead, end: None, events: 0, refused: Vec::new() }
    }

    pub fn has_lines(&self) -> bool {
        self.end.is_some()
    }

    /// Its head, with what concerns the file as it is `stored` now. That changes with no commit.
    pub fn head(&self, stored: &Head) -> Head {
        let file = FileState { journal: self.end.or(stored.file.journal), ..stored.file };
        Head { file, has_residue: stored.has_residue || stored.format < FORMAT, ..self.head }
    }
}

impl Tail {
    /// The lines that neither the `stored` commit nor the overlay has.
    pub fn unread(&mut self, stored: &Head, journal: &Journal) -> Result<Rest> {
        self.pending.take_if(|it| it.ahead.base != stored.commit);
        if let Some(end) = self.pending.as_ref().and_then(|it| it.end) {
            let rest = journal.after(end)?;
            if rest.start == end {
                return Ok(rest);
            }
            // An append that failed has taken its line back, or the journal was removed by hand.
            self.pending = None;
        }
        journal.after(stored.file.journal.unwrap_or_default())
    }
}

/// What one catching up works with.
pub(super) struct Catching<'a> {
    pub store: &'a Store,
    /// A transaction that has the `stored` commit.
    pub base: &'a Txn,
    pub stored: &'a Head,
}

impl Catching<'_> {
    /// Brings the overlay up to the end of `rest`. After an error it is as it was.
    pub fn up(&self, tail: &mut Tail, rest: &Rest, screen: &mut Screen<'_>) -> Result<()> {
        let parser = &mut tail.parser;
        if tail.pending.is_none() && self.stored.format < FORMAT {
            tail.pending = Some(self.extended(&Pending::over(self.stored), &[], parser)?);
        }
        if rest.is_empty() {
            return Ok(());
        }
        let mut pending = tail.pending.clone().unwrap_or_else(|| Pending::over(self.stored));
        if screen.is_one_by_one() {
            for json in rest.entries() {
                if screen.admits(json)? {
                    pending = self.with_all_that_can_be(pending, &[json], parser)?;
                }
            }
        } else {
            pending = self.with_all_that_can_be(pending, &Vec::from_iter(rest.entries()), parser)?;
        }
        tail.pending = Some(Pending { end: Some(rest.end), ..pending });
        Ok(())
    }

    /// An event was valid when it was acknowledged, and storing it may still fail. Halving finds such a one.
    fn with_all_that_can_be(
        &self,
        mut pending: Pending,
        events: &[&[u8]],
        parser: &mut EventParser,
    ) -> Result<Pending> {
        let tried = catch_unwind(AssertUnwindSafe(|| self.extended(&pending, events, parser)));
        match tried.unwrap_or_else(|_| Err(Error::invalid("storing an event panicked"))) {
            Err(error) if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Damaged | ErrorKind::Busy) => {
                match events {
                    [] => Err(error),
                    [json] => {
                        pending.refused.push(Arc::from(*json));
                        Ok(pending)
                    }
                    _ => {
                        let (first, second) = events.split_at(events.len() / 2);
                        let pending = self.with_all_that_can_be(pending, first, parser)?;
                        self.with_all_that_can_be(pending, second, parser)
                    }
                }
            }
            outcome => outcome,
        }
    }

    fn extended(&self, pending: &Pending, events: &[&[u8]], parser: &mut EventParser) -> Result<Pending> {
        let Store { engine, shared, .. } = self.store;
        let txn = self.base.under(pending.overlay.clone());
        let writer = Writer::within(&txn, pending.head, engine, shared.supplier.clone())?;
        let mut batch = Batch::new(writer, engine.clone());
        if !events.is_empty() {
            batch.apply_todays_rules()?;
        }
        for json in events {
            batch.record(&parser.whole(json)?)?;
        }
        batch.work_off()?;
        let (head, touched) =
            batch.with_writer(|writer| Ok((writer.flush()?, std::mem::take(&mut writer.touched))))?;
        let mut ahead = pending.ahead.clone();
        match &mut ahead.touched {
            Some(earlier) if self.stored.derived_as == FORMAT => Arc::make_mut(earlier).extend(touched),
            _ => ahead = Ahead { overlay: next_overlay(), touched: None, ..ahead },
        }
        Ok(Pending {
            overlay: txn.overlay(),
            head,
            ahead,
            events: pending.events + events.len() as u64,
            ..pending.clone()
        })
    }
}

impl Store {
    /// The store as it stands, with every event that was recorded and every commit that has returned, in any process.
    /// It waits for no batch. If the events name new nodes and the store is free to be written, it commits them first,
    /// which makes their [ids](crate::NodeId) final.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let latest = self.latest()?;
        if latest.has_new_nodes && !self.engine.options.read_only && self.fold_if_free(Duration::ZERO).is_ok()
        {
            drop(latest);
            return self.latest();
        }
        Ok(latest)
    }

    /// A snapshot for one question, which keeps no id.
    pub(crate) fn latest(&self) -> Result<Snapshot> {
        let journal = &self.engine.journal;
        // Looked at first, since a fold commits before it removes the journal.
        if journal.is_empty()? {
            let stored = self.stored()?;
            if stored.head.format == FORMAT {
                return Ok(stored);
            }
        } else {
            self.fold_soon(0);
        }
        let mut tail = self.shared.tail.lock();
        let (base, stored, rest) = loop {
            let stamp = journal.stamp()?;
            let (base, stored) = self.engine.read()?;
            let rest = tail.unread(&stored, journal);
            // Otherwise a fold has come between, and the lines do not follow on that commit.
            if journal.stamp()? == stamp {
                break (base, stored, rest?);
            }
        };
        let catching = Catching { store: self, base: &base, stored: &stored };
        catching.up(&mut tail, &rest, &mut Screen::default())?;
        let Some(pending) = &tail.pending else { return self.stored() };
        let head = pending.head(&stored);
        let graph = self.cache.overlaid(base.under(pending.overlay.clone()), &head, &pending.ahead)?;
        let mut snapshot = Snapshot::new(head, graph, self.engine.clone());
        snapshot.last_commit = stored.commit.into();
        snapshot.uncommitted = pending.events;
        snapshot.has_new_nodes =
            pending.has_lines() && Counts::after(&head.commit) != Counts::after(&stored.commit);
        snapshot.lacks_events = !pending.refused.is_empty() || self.has_dropped_events();
        Ok(snapshot)
    }
}
