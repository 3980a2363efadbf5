//! The facet in which a job says what could not be seen of it.

use serde::{Deserialize, Serialize};

use crate::model::{Facet, Meaning, Node};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct BlindSpots {
    /// That of the tables which it may use. Empty if it may be any.
    pub namespace: String,
    /// If it can read only the tables that its text names, the words that their names may end in.
    pub words: Option<Vec<String>>,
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

    /// The words of a text or of a name, in lower case.
    pub fn words_of(text: &str) -> impl DoubleEndedIterator<Item = String> {
        text.split(|it: char| !it.is_alphanumeric() && it != '_')
            .filter(|it| !it.is_empty())
            .map(str::to_lowercase)
    }

    pub fn of(facet: &Facet) -> Option<Self> {
        serde_json::from_str(facet.json()).ok()
    }

    /// `None` if all was seen.
    pub fn to_facet(&self) -> Option<Facet> {
        let is_unplaced = self.namespace.is_empty() && self.words.as_ref().is_some_and(|it| !it.is_empty());
        let has_any = self.writes
            || self.exports
            || is_unplaced
            || self.from_anything.len() + self.from_files.len() > 0;
        let json = || serde_json::json!(self).to_string();
        has_any.then(|| Facet::with_meaning(Self::NAME, json(), Meaning::None))
    }
}
