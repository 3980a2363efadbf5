//! Owners, tags and terms. Those that came from DataHub go back under the URNs that they came with.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::change::{Change, Patch, entity_type};
use crate::facets::{Profile, items, text};
use crate::model::urn::escape;
use crate::model::{Facet, set_of};

/// A URN, and the column that it is on if it is not on the table.
type Label = (String, Option<String>);

pub(super) fn patches(facets: &[Facet], has_columns: bool) -> [(&'static str, Change); 4] {
    let is_from_datahub = facets.iter().any(|it| it.name() == "datahub");
    let (listed, others): (Vec<_>, Vec<_>) =
        facets.iter().partition(|it| is_from_datahub && Profile::OF_CATALOGS.contains(&it.name()));
    let returned = set_of(listed.into_iter().flat_map(as_they_came));
    let own = made(&Profile::new(others));

    let [mut owners, mut tags, mut terms, mut columns] = <[Patch; 4]>::default();
    for label @ (urn, column) in returned.union(&own) {
        match (entity_type(urn), column) {
            ("corpuser" | "corpGroup", _) => {
                // The role that DataHub gave an owner is not kept.
                let role = if returned.contains(label) { "NONE" } else { "TECHNICAL_OWNER" };
                owners.set(&["owners", urn, role], json!({ "owner": urn, "type": role }), true);
            }
            (_, Some(_)) if !has_columns => {}
            ("glossaryTerm", None) => terms.set(&["terms", urn], json!({ "urn": urn }), true),
            ("glossaryTerm", Some(column)) => {
                let path = ["editableSchemaFieldInfo", column, "glossaryTerms", "terms", urn];
                columns.set(&path, json!({ "urn": urn }), true);
            }
            (_, None) => tags.set(&["tags", urn], json!({ "tag": urn }), true),
            (_, Some(column)) => {
                let path = ["editableSchemaFieldInfo", column, "globalTags", "tags", urn];
                columns.set(&path, json!({ "tag": urn }), true);
            }
        }
    }
    [
        ("ownership", owners),
        ("globalTags", tags),
        ("glossaryTerms", terms),
        ("editableSchemaMetadata", columns),
    ]
    .map(|(aspect, patch)| (aspect, Change::Patch(patch)))
}

/// An item that is stored without its URN could be of either type. It is left out, as DataHub has it.
fn as_they_came(list: &Facet) -> Vec<Label> {
    let body: Value = serde_json::from_str(list.json()).unwrap_or_default();
    let entries = items(&body["owners"]).chain(items(&body["tags"]));
    entries.filter_map(|it| Some((text(&it["urn"])?, text(&it["field"])))).collect()
}

fn made(profile: &Profile<'_>) -> BTreeSet<Label> {
    let owners = profile.owners().into_iter().map(|name| (owner_urn(&name), None));
    let tags = profile.tags().into_iter().map(|tag| {
        let name = if tag.value == "true" { tag.key } else { format!("{}:{}", tag.key, tag.value) };
        (format!("urn:li:tag:{}", escape(&name)), tag.column)
    });
    owners.chain(tags).collect()
}

/// OpenLineage's producers put the kind of an owner before its name, as in `team:data`.
fn owner_urn(owner: &str) -> String {
    let (entity, name) = match owner.trim_start_matches("urn:li:").split_once(':') {
        Some(("team" | "group" | "corpGroup", name)) => ("corpGroup", name),
        Some(("user" | "corpuser", name)) => ("corpuser", name),
        _ => ("corpuser", owner),
    };
    format!("urn:li:{entity}:{}", escape(name))
}
