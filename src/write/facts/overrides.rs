//! Makes overrides and takes them back.

use crate::model::{Interval, Kind, Order, Override};
use crate::storage::schema::{Basis, Claim, Link, OverrideRow, Reason, Scope, Tie, Verb};
use crate::storage::{BY_HAND, Record};
use crate::write::Writer;
use crate::{Error, ErrorKind, Result, secrets};

impl Writer {
    /// Gives the override's id, which is an old one if the same override already stands. The inner error
    /// is a refusal, which changes nothing.
    pub fn apply(&mut self, action: &Override, note: &str) -> Result<Result<u64>> {
        let (verb, mut ends, Interval { start, end }) = match action {
            Override::Link { source, target, interval } => (Verb::Link, [source, target], *interval),
            Override::Unlink { source, target, interval } => (Verb::Unlink, [source, target], *interval),
            Override::Retire { job, time } => (Verb::Retire, [job, job], Interval::since(*time)),
            Override::Clean { dataset, time, .. } => {
                (Verb::Clean, [dataset, dataset], Interval::since(*time))
            }
            Override::Alias { name, of } => (Verb::Alias, [name, of], Interval::ALWAYS),
            Override::Split { names: [first, second] } => (Verb::Split, [first, second], Interval::ALWAYS),
        };
        if verb == Verb::Split {
            ends.order();
        }
        let source = self.names.intern(ends[0].as_ref())?;
        let target = match action {
            Override::Clean { partition: Some(partition), .. } => self.origin(partition)?,
            _ => self.names.intern(ends[1].as_ref())?,
        };
        let what = OverrideRow { verb, source, target, start, end, ..OverrideRow::MIN };
        let same = |row: &OverrideRow| {
            (row.verb, row.source, row.target, row.start, row.end) == (verb, source, target, start, end)
        };
        if let Some(standing) = self.overrides.first(what, same)?.filter(OverrideRow::stands) {
            return Ok(Ok(standing.id));
        }
        if let Some(refusal) = self.refusal(&what)? {
            return Ok(Err(refusal));
        }
        self.head.last_override += 1;
        let id = self.head.last_override;
        let note = self.blobs.intern(&Reason(secrets::prose(note).into()))?;
        let row = OverrideRow { id, made: self.head.commit.id, note, ..what };
        self.blobs.add_ref(note);
        self.overrides.insert(row)?;
        self.enforce(&row, true).map(|()| Ok(id))
    }

    /// Taking an override back twice does nothing. The inner error is a refusal, as for `apply`.
    pub fn revoke(&mut self, id: u64) -> Result<Result<()>> {
        let found = self.overrides.all().find(|row| row.as_ref().map_or(true, |row| row.id == id));
        let Some(row) = found.transpose()? else {
            return Ok(Err(Error::new(ErrorKind::NotFound, format!("there is no override {id}"))));
        };
        if row.stands() {
            if let Some(refusal) = self.refusal(&row)? {
                return Ok(Err(refusal));
            }
            self.overrides.remove(&row)?;
            self.overrides.insert(OverrideRow { revoked: self.head.commit.id, ..row })?;
            self.enforce(&row, false)?;
        }
        Ok(Ok(()))
    }

    fn refusal(&mut self, row: &OverrideRow) -> Result<Option<Error>> {
        if row.verb != Verb::Retire {
            return Ok(None);
        }
        Ok(self.timelines.base_after(row.source, row.start)?.map(|base| {
            let message = format!(
                "the job's runs before {base} are compacted, so a retirement at {} cannot be made or taken back; \
                 use a later time, or link and unlink",
                row.start
            );
            Error::new(ErrorKind::Compacted, message)
        }))
    }

    fn enforce(&mut self, row: &OverrideRow, on: bool) -> Result<()> {
        let OverrideRow { verb, source, target, start, end, .. } = *row;
        self.queued.corrected.extend([source, target].into_iter().filter(|end| end.kind() == Kind::Job));
        match verb {
            Verb::Link | Verb::Unlink => {
                let basis = if verb == Verb::Link { Basis::Linked } else { Basis::Hidden };
                let link = Link::direct(Scope::Declared, source, target);
                let claim = Claim::new(self.origin(BY_HAND)?, link, basis, Interval { start, end });
                if on { self.claims.add(claim) } else { self.claims.remove(claim) }
            }
            Verb::Retire => self.timelines.retire(source, start, on, &mut self.blobs),
            // Only `taint` reads it.
            Verb::Clean => Ok(()),
            Verb::Split => self.identities.tie(source, target, [Tie::Split; 2], on),
            Verb::Alias => self.identities.tie(source, target, [Tie::ByHand, Tie::Chosen], on),
        }
    }
}
