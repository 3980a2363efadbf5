//! What SQL names and other facts define.
//!
//! The store puts it beside an event's `sql` facet, and keeps it up to date. So what an event means still follows from
//! that event alone.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{SqlText, Step};
use crate::model::{Event, Facet, Meaning, Subject};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SqlContext {
    pub routines: Vec<Routine>,
    /// Only a query log has any, as it says nothing of its tables itself.
    pub tables: Vec<SqlTable>,
}

/// A name that stands for something else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Routine {
    /// Its dotted name, in lower case.
    pub name: String,
    pub kind: RoutineKind,
    /// The statement that defines it, or else just the location or the table. It is empty once that is dropped.
    pub sql: SqlText,
    /// Whether that may not be what ran, as it is from after the call or is not known to have completed.
    pub is_unsure: bool,
    /// If it stands for a parent: how many parents had been renamed away from that name before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub era: Option<u32>,
    /// Of a rename: whether it has the time of the SQL that finds it, and so may be either before or after that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_simultaneous: bool,
    /// As it is stored, if it is about relatives: the place of the logged query that defined it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RoutineKind {
    /// A procedure, a function or a macro, with a digest of its parameters where those tell two apart.
    Code(u64),
    /// A stage, for its files.
    Stage,
    /// A table, for the files that hold its rows.
    Location,
    /// A synonym, for its table.
    Synonym,
    /// A partition or a table that inherits, for one table above it. A digest of that one's name tells it from others.
    Parent(u64),
    /// A table that has partitions or heirs. It names none of them, and stands for its family.
    Children,
    /// The name that a parent had in one [era](Routine::era), for the name that it got next.
    Renamed(u32),
}

impl RoutineKind {
    /// Whether it is about parents and their partitions.
    pub fn is_of_relatives(self) -> bool {
        matches!(self, Self::Parent(_) | Self::Children | Self::Renamed(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SqlTable {
    /// Its dotted name, as the lineage is to spell it.
    pub name: String,
    pub columns: Vec<String>,
    /// Whether those are all of its columns, in their order.
    pub is_complete: bool,
    /// Those of the first columns, as far as they are known.
    #[serde(skip)]
    pub families: Vec<Option<super::Family>>,
}

impl SqlContext {
    pub const NAME: &'static str = "sql_context";

    /// The one among a job's facets.
    pub fn among(facets: &[Facet]) -> Self {
        let facet = facets.iter().find(|it| it.name() == Self::NAME);
        facet.and_then(|it| serde_json::from_str(it.json()).ok()).unwrap_or_default()
    }

    /// The event with this in place of the one that it has. An empty one leaves the event as it was sent.
    pub fn put_in<'e>(&self, event: &'e Event) -> Cow<'e, Event> {
        let mut event = Cow::Borrowed(event);
        let is_empty = *self == Self::default();
        if (!is_empty || event.facets().iter().any(|it| it.name() == Self::NAME))
            && let Subject::Run { job, .. } | Subject::Job(job) = &mut event.to_mut().subject
        {
            job.facets.retain(|it| it.name() != Self::NAME);
            if !is_empty {
                let facet =
                    Facet::with_meaning(Self::NAME, serde_json::json!(self).to_string(), Meaning::None);
                *job = job.clone().facet(facet);
            }
        }
        event
    }

    /// A stored event as it was sent.
    pub fn taken_from(event: &Event) -> Event {
        Self::default().put_in(event).into_owned()
    }
}

impl Routine {
    const NAME: &'static str = "routine";

    /// The last part of its name, by which it is found.
    pub fn word(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Whether a later definition of the one takes the place of the other.
    pub fn is_version_of(&self, other: &Self) -> bool {
        (&self.name, self.kind, &self.sql.namespace) == (&other.name, other.kind, &other.sql.namespace)
    }

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    pub fn to_facet(&self) -> Facet {
        Facet::with_meaning(Self::NAME, serde_json::json!(self).to_string(), Meaning::None)
    }
}
