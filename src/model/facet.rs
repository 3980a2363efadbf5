//! Facets: named JSON that describes a run, a job or a dataset.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::meaning::Meaning;
use crate::{Result, secrets};

/// One OpenLineage facet. Cheap to clone, and stored once however often it is sent.
///
/// ```
/// use lineagedb::catalog::Facet;
///
/// let facet = Facet::new("documentation", r#"{ "description": "All orders" }"#)?;
/// assert_eq!(facet.json(), r#"{"description":"All orders"}"#);
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone)]
pub struct Facet(Arc<Inner>);

struct Inner {
    name: String,
    json: String,
    digest: u128,
    meaning: Meaning,
    /// What is wrong with the parts that its meaning leaves out.
    faults: Vec<String>,
}

impl Facet {
    pub(crate) fn with_meaning(name: &str, json: String, meaning: Meaning) -> Self {
        let json = secrets::cleaned(json, |json| secrets::facet(name, json));
        Self::with_faults(name, json, (meaning, Vec::new()))
    }

    /// `json` must have no secrets.
    pub(crate) fn with_faults(name: &str, json: String, (meaning, faults): (Meaning, Vec<String>)) -> Self {
        Self(Arc::new(Inner {
            digest: Self::digest_of(name, &json),
            name: name.into(),
            json,
            meaning,
            faults,
        }))
    }

    pub(crate) fn faults(&self) -> &[String] {
        &self.0.faults
    }

    /// The key under which the facet is sent, such as `schema`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The body as it was sent, less the white space between tokens, and with `***` for each secret.
    pub fn json(&self) -> &str {
        &self.0.json
    }

    pub(crate) fn name_hash(name: &str) -> u64 {
        XxHash3_64::oneshot(name.as_bytes())
    }

    pub(crate) fn digest_of(name: &str, json: &str) -> u128 {
        XxHash3_128::oneshot_with_seed(Self::name_hash(name), json.as_bytes())
    }

    pub(crate) fn digest(&self) -> u128 {
        self.0.digest
    }

    /// Serializes facets as an object, by name.
    pub(crate) fn serialize_all<S: Serializer>(facets: &[Self], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(facets.iter().map(|facet| (facet.name(), facet)))
    }

    pub(crate) fn meaning(&self) -> &Meaning {
        &self.0.meaning
    }
}

/// The body, for `serde_json`.
impl Serialize for Facet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.json())
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl PartialEq for Facet {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Facet {}

impl fmt::Debug for Facet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.json())
    }
}
