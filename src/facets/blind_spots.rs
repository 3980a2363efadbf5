//! The facet in which a job says what could not be seen of it.

use serde::{Deserialize, Serialize};

use crate::model::{Facet, Meaning, Node};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct BlindSpots {
    /// That of the tables which it may use.
    pub namespace: String,
    /// For people.
    pub cause: String,
    /// Whether it may write tables that it does not name.
    pub writes: bool,
    /// Whether it writes files that it does not name.
    pub exports: bool,
    /// Whether those may come from any table.
    pub exports_anything: bool,
    /// The outputs that may come from any table, and those that come from files.
    pub from_anything: Vec<Named>,
    pub from_files: Vec<Named>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Named {
    namespace: String,
    name: String,
}

impl Named {
    pub fn of(dataset: &Node) -> Self {
        Self { namespace: dataset.namespace().into(), name: dataset.name().into() }
    }

    pub fn node(&self) -> Node {
        Node::dataset(&self.namespace, &self.name)
    }
}

impl BlindSpots {
    pub const NAME: &str = "blind_spots";

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    /// `None` if all was seen.
    pub fn to_facet(&self) -> Option<Facet> {
        let has_any = self.writes || self.exports || self.from_anything.len() + self.from_files.len() > 0;
        let json = || crate::secrets::facet(Self::NAME, &serde_json::json!(self).to_string()).into_owned();
        has_any.then(|| Facet::with_meaning(Self::NAME, json(), Meaning::None))
    }
}
