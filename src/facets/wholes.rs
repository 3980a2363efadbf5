//! The facets by which a name stands for other datasets.

use serde::{Deserialize, Serialize};

use crate::model::{Facet, Meaning};

/// The facet of a path that is read with all that lies beneath it.
pub(crate) const READ_AS_FOLDER: &str = "read_as_folder";

pub(crate) fn read_as_folder() -> Facet {
    Facet::with_meaning(READ_AS_FOLDER, "{}".into(), Meaning::None)
}

/// The `datasetType` of a name that ends in `*`, which holds what its shards do.
pub(crate) fn wildcard_type() -> Facet {
    Facet::with_meaning("datasetType", r#"{"datasetType":"VIEW","subType":"WILDCARD"}"#.into(), Meaning::None)
}

/// A job has given the tables of some schemas or databases the names of others, by a swap, a rename or a clone.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SchemaMoves {
    pub namespace: String,
    /// Each from one dotted name to another.
    pub moves: Vec<(String, String)>,
}

impl SchemaMoves {
    pub const NAME: &str = "schema_moves";

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    /// `None` if there is none.
    pub fn to_facet(&self) -> Option<Facet> {
        let json = || serde_json::json!(self).to_string();
        (!self.moves.is_empty()).then(|| Facet::with_meaning(Self::NAME, json(), Meaning::None))
    }
}
