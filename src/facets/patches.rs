//! A catalog's list of tags or owners may come as a patch to the one before, so that a small change stays small.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{items, text};
use crate::model::{Facet, Meaning};

/// The key that only a patch has. It lists the items that go, and the usual list has those that come.
pub(crate) const REMOVED: &str = "_removed";

pub(crate) fn is_patch(facet: &Facet) -> bool {
    facet.json().contains("\"_removed\":")
}

/// The list that some facets of one name come to, the earliest first. Only the first may be a whole one.
pub(crate) fn patched(facets: &[Facet]) -> Option<Facet> {
    let name = facets.last()?.name();
    let list = if name.ends_with("owners") { "owners" } else { "tags" };
    let short = |item: &Value| text(&item["key"]).or_else(|| text(&item["name"]));
    let mut all = BTreeMap::new();
    for facet in facets {
        let body: Value = serde_json::from_str(facet.json()).unwrap_or_default();
        for (key, is_present) in [(REMOVED, false), (list, true)] {
            for item in items(&body[key]) {
                // An item that is stored without its URN gives way to any of its name.
                all.remove(&(short(item), text(&item["field"])));
                let place = (text(&item["urn"]).or_else(|| short(item)), text(&item["field"]));
                if is_present {
                    all.insert(place, item.clone())
                } else {
                    all.remove(&place)
                };
            }
        }
    }
    Some(Facet::with_meaning(
        name,
        json!({ list: Vec::from_iter(all.into_values()) }).to_string(),
        Meaning::None,
    ))
}
