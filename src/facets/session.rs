//! The `session` facet, which the run of a logged query has, and the order that it gives to queries of one instant.

use serde::{Deserialize, Serialize};

use super::{Profile, SqlText};
use crate::model::{Facet, Time};

/// What a run's other parts do not say of its row in the log.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionFacet {
    /// A log that has no sessions goes by users.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub order: RowOrder,
    /// How many microseconds it counts after the time of its row, to keep its place beside a rename.
    #[serde(skip_serializing_if = "is_default")]
    pub shift: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub is_given: [bool; 2],
    /// The load's database and schema, if the session has chosen others.
    #[serde(skip_serializing_if = "is_default")]
    pub defaults: Option<[Option<String>; 2]>,
    /// Its own start, if the run has that of a temporary table.
    #[serde(skip_serializing_if = "is_default")]
    pub began: Option<Time>,
    /// Whether the row does not say that it succeeded. If it does, the run has the fate of its transaction.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unsure: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl SessionFacet {
    pub const NAME: &'static str = "session";

    /// The one among a run's facets, and the name of its user.
    pub fn among(facets: &[Facet]) -> (Self, String) {
        let profile = Profile::new(facets);
        let user = profile.facet("user")["name"].as_str().unwrap_or_default();
        (Self::deserialize(profile.facet(Self::NAME)).unwrap_or_default(), user.into())
    }
}

/// The place of a row among those of its session that have the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RowOrder {
    /// Whether its part of the log begins at that time, and so follows any that has earlier rows.
    pub is_resumed: bool,
    /// If so, a digest of that part's first row. Nothing orders two parts that begin at one time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub part: u32,
    pub number: u32,
    /// Of a row that is cut at its renames.
    #[serde(default, skip_serializing_if = "is_default")]
    pub piece: u32,
}

impl RowOrder {
    pub fn is_comparable(self, other: Self) -> bool {
        !(self.is_resumed && other.is_resumed) || self.part == other.part
    }
}

/// A logged query's session, and its place there among the queries of one instant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Step {
    pub session: String,
    pub order: RowOrder,
}

impl Step {
    /// From the facets of a job and of its run. Nothing unless that is a logged query.
    pub fn of(job: &[Facet], run: &[Facet]) -> Option<Self> {
        SqlText::is_logged(job).then(|| {
            let (facet, user) = SessionFacet::among(run);
            Self { session: facet.id.unwrap_or(user), order: facet.order }
        })
    }

    /// Whether it is known to come before another of the same instant.
    pub fn precedes(&self, other: &Self) -> bool {
        self.session == other.session && self.order.is_comparable(other.order) && self.order < other.order
    }
}
