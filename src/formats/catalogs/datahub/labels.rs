//! Tags, terms and owners: the lists that are facets, and that a patch can change in part.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::Result;
use crate::facets::{Profile, REMOVED, items};
use crate::model::{Facet, urn};

/// A URN, and the column that it is on if it is not on the table. The URN tells a group from a user, and a term from a tag.
pub(super) type Label = (String, Option<String>);

/// In the order of [`Profile::OF_CATALOGS`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Labels {
    Owners,
    Tags,
    Terms,
    /// Those that a schema gives its columns.
    OfColumns,
    /// Those that people gave columns.
    Edited,
}

impl Labels {
    pub fn of_aspect(aspect: &str) -> Option<Self> {
        Some(match aspect {
            "ownership" => Self::Owners,
            "globalTags" => Self::Tags,
            "glossaryTerms" => Self::Terms,
            "schemaMetadata" => Self::OfColumns,
            "editableSchemaMetadata" => Self::Edited,
            _ => return None,
        })
    }

    /// The facet, its list, and the key of the name in each item.
    fn place(self) -> [&'static str; 3] {
        let facet = Profile::OF_CATALOGS[self as usize];
        if self == Self::Owners { [facet, "owners", "name"] } else { [facet, "tags", "key"] }
    }

    /// `text`, if it is the URN of one of its items.
    pub fn item(self, text: &str) -> Option<String> {
        let types = if self == Self::Owners { ["corpuser", "corpGroup"] } else { ["tag", "glossaryTerm"] };
        let (entity, _) = text.strip_prefix("urn:li:")?.split_once(':')?;
        types.contains(&entity).then(|| text.into())
    }

    /// All the items in an aspect or in a part of one.
    pub fn find(self, value: &Value, column: Option<&str>) -> Vec<Label> {
        let column = value["fieldPath"].as_str().or(column);
        let own = ["owner", "tag", "urn"].into_iter().filter_map(|key| self.item(value[key].as_str()?));
        let keys =
            ["owners", "tags", "terms", "globalTags", "glossaryTerms", "fields", "editableSchemaFieldInfo"];
        let parts = keys.into_iter().filter_map(|key| value.get(key)).chain(items(value));
        let inner = Vec::from_iter(parts.flat_map(|part| self.find(part, column)));
        own.map(|item| (item, column.map(urn::field_name))).chain(inner).collect()
    }

    /// The facet that makes a change: the whole list, or a [patch](crate::facets::patched) to the one before.
    pub fn facet(self, change: &Change<Label>) -> Result<Facet> {
        let [name, list, key] = self.place();
        let entries = |is_present: bool| {
            let items = change.items.iter().filter(|item| *item.1 == is_present);
            Vec::from_iter(items.map(|((item, column), _)| {
                let mut entry = json!({ key: name_in(item), "urn": item });
                if self != Self::Owners {
                    entry["value"] = "true".into();
                }
                if let Some(column) = column {
                    entry["field"] = column.as_str().into();
                }
                entry
            }))
        };
        match change.replaces {
            true => Facet::of(name, &json!({ list: entries(true) })),
            false => Facet::of(name, &json!({ list: entries(true), REMOVED: entries(false) })),
        }
    }
}

/// `finance`, of `urn:li:corpGroup:finance`.
fn name_in(item: &str) -> &str {
    item.strip_prefix("urn:li:").and_then(|it| it.split_once(':')).map_or(item, |it| it.1)
}

/// A list as some records leave it.
pub(super) struct Change<T> {
    /// Whether nothing is left of what it had before them.
    pub replaces: bool,
    /// Whether each is in it now.
    pub items: BTreeMap<T, bool>,
}

impl<T> Default for Change<T> {
    fn default() -> Self {
        Self { replaces: false, items: BTreeMap::new() }
    }
}

impl<T: Ord> Change<T> {
    pub fn clear(&mut self) {
        *self = Self { replaces: true, ..Self::default() };
    }

    pub fn set(&mut self, items: impl IntoIterator<Item = T>, is_present: bool) {
        self.items.extend(items.into_iter().map(|item| (item, is_present)));
    }
}
