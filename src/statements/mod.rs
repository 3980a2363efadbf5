//! What a run did to a table, in words that name no producer.
//!
//! A [`Report`] is all that was said of one write. Each reader here knows one kind of reporter, and the first with
//! something to say decides. Only they can make a [`Witness`], and without one no write replaces anything.

mod dbt;
mod report;
mod spark;

pub(crate) use report::Report;

/// What a completed write did to the old rows, with the reason to think so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// None is left.
    Replaces(Witness),
    /// All are.
    Keeps(&'static str),
    Unknown(&'static str),
}

/// Why it is known that a write left no old row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Witness(&'static str);

impl Effect {
    /// That of the first write since a table was dropped.
    pub const AFTER_DROP: Self = Self::Replaces(Witness("the table had been dropped"));

    /// That of a swap, a rename or a clone of a whole schema.
    pub const WITH_ITS_SCHEMA: Self = Self::Replaces(Witness("it replaced the table's schema"));

    pub fn replaces(self) -> bool {
        matches!(self, Self::Replaces(_))
    }

    pub fn reason(self) -> &'static str {
        let (Self::Replaces(Witness(reason)) | Self::Keeps(reason) | Self::Unknown(reason)) = self;
        reason
    }
}

const fn replaces(reason: &'static str) -> Effect {
    Effect::Replaces(Witness(reason))
}

const OVERWROTE_PARTITION: Effect = replaces("it overwrote the partition");
