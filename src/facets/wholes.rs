//! The facets by which a name stands for other datasets.

use serde::{Deserialize, Serialize};

use crate::model::{Facet, Kind, Meaning, NodeRef};
use crate::naming::place_of;

/// The facet of a path that is read with all that lies beneath it.
pub(crate) const READ_AS_FOLDER: &str = "read_as_folder";

pub(crate) fn read_as_folder() -> Facet {
    Facet::with_meaning(READ_AS_FOLDER, "{}".into(), Meaning::None)
}

/// The same for one that is read with every name that starts so.
pub(crate) fn read_as_prefix() -> Facet {
    Facet::with_meaning(READ_AS_FOLDER, r#"{"is_prefix":true}"#.into(), Meaning::None)
}

/// The `datasetType` of a name that ends in `*`, which holds what its shards do.
pub(crate) fn wildcard_type() -> Facet {
    Facet::with_meaning("datasetType", r#"{"datasetType":"VIEW","subType":"WILDCARD"}"#.into(), Meaning::None)
}

/// A job has given the tables of some schemas or databases the names of others, by a swap, a rename or a clone.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SchemaMoves {
    pub namespace: String,
    pub moves: Vec<Move>,
    /// Whether they happened at the facet's time, and nothing else did.
    pub has_run: bool,
}

/// By dotted names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    /// With none, the other is left empty.
    pub from: Option<String>,
    pub to: String,
}

impl SchemaMoves {
    pub const NAME: &str = "schema_moves";

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    /// Where the names of a schema's tables start.
    pub fn place(&self, schema: &str) -> String {
        place_of(NodeRef::new(Kind::Dataset, &self.namespace, schema))
    }

    /// `None` if they say nothing.
    pub fn to_facet(&self) -> Option<Facet> {
        let json = || serde_json::json!(self).to_string();
        self.moves
            .iter()
            .any(|it| self.has_run || it.from.is_some())
            .then(|| Facet::with_meaning(Self::NAME, json(), Meaning::None))
    }
}
