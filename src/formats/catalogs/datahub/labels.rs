//! Tags, terms and owners: the lists that are facets, and that a patch can change in part.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::facets::{Profile, items, text};
use crate::formats::catalogs::describe::{described, facet};
use crate::model::{Event, Facet, Node, Time, set_of, urn};
use crate::query::FacetReader;
use crate::{Result, Snapshot};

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
}

/// `finance`, of `urn:li:corpGroup:finance`.
fn name_in(item: &str) -> &str {
    item.strip_prefix("urn:li:").and_then(|it| it.split_once(':')).map_or(item, |it| it.1)
}

/// A change to a list, at some time.
pub(in crate::formats) struct Patch {
    pub(super) node: Node,
    pub(super) time: Time,
    pub(super) list: Labels,
    pub(super) change: Change<Label>,
}

impl Patch {
    pub(super) fn onto(&self, old: Vec<Label>) -> Result<Facet> {
        let [name, list, key] = self.list.place();
        let changed = set_of(self.change.items.keys().map(|(item, column)| (name_in(item), column)));
        // An item that is stored without its URN gives way to any of its name.
        let kept = old.into_iter().filter(|(item, column)| !changed.contains(&(item.as_str(), column)));
        let mut all = Change::default();
        all.set(kept, true);
        all.items.extend(self.change.items.clone());
        let items = all.items.into_iter().filter(|item| item.1).map(|((item, column), _)| {
            let mut entry = json!({ key: name_in(&item) });
            if self.list != Labels::Owners {
                entry["value"] = "true".into();
            }
            if let Some(column) = column {
                entry["field"] = column.into();
            }
            if let Some(urn) = self.list.item(&item) {
                entry["urn"] = urn.into();
            }
            entry
        });
        facet(name, &json!({ list: Vec::from_iter(items) }))
    }

    /// The event that gives the node the list that it has in `snapshot`, with this change.
    pub fn applied(self, snapshot: &Snapshot) -> Result<Event> {
        let ([name, list, key], mut old) = (self.list.place(), Vec::new());
        if let Some(id) = snapshot.id(&self.node)? {
            for facet in FacetReader::new(snapshot).named(id, &[name], self.time)? {
                let body: Value = serde_json::from_str(facet.json()).unwrap_or_default();
                old.extend(items(&body[list]).filter_map(|it| {
                    Some((text(&it["urn"]).or_else(|| text(&it[key]))?, text(&it["field"])))
                }));
            }
        }
        Ok(described(&self.node, [self.onto(old)?], self.time))
    }
}

/// A list as some records leave it.
#[derive(Clone)]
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
