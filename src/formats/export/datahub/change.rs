//! The ways in which a proposal can change an aspect.

use serde_json::{Value, json};

use crate::model::Time;

pub(super) enum Change {
    /// Adds and removes single items, and leaves the others.
    Patch(Patch),
    /// The whole aspect, which DataHub takes only if the entity has none.
    IfAbsent(Value),
    /// The whole aspect, in place of DataHub's.
    Replace(Value),
}

impl Change {
    /// `None` if it changes nothing.
    pub fn proposal(self, urn: &str, aspect: &str, now: Time) -> Option<Value> {
        let (change_type, body) = match self {
            Self::Patch(patch) if patch.0.is_empty() => return None,
            Self::Patch(patch) => ("PATCH", patch.0.into()),
            Self::IfAbsent(body) => ("CREATE", body),
            Self::Replace(body) => ("UPSERT", body),
        };
        let mut proposal = json!({
            "entityType": entity_type(urn), "entityUrn": urn, "changeType": change_type, "aspectName": aspect,
            "aspect": { "json": body }, "systemMetadata": { "lastObserved": now.as_micros() / 1000 },
        });
        if change_type == "CREATE" {
            // With this, DataHub drops the proposal where it would refuse it.
            proposal["headers"] = json!({ "If-None-Match": "*" });
        }
        Some(proposal)
    }
}

/// The operations of a JSON Patch, whose paths name items by their keys.
#[derive(Default)]
pub(super) struct Patch(Vec<Value>);

impl Patch {
    /// Makes sure that an item is there, or that it is not.
    pub fn set(&mut self, keys: &[&str], item: Value, is_present: bool) {
        let path = String::from_iter(
            keys.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))),
        );
        // A patch fails whole if it removes what is not there, so that is added first.
        self.0.push(json!({ "op": "add", "path": path, "value": item }));
        if !is_present {
            self.0.push(json!({ "op": "remove", "path": path }));
        }
    }

    /// Sets the edges to some URNs, each with whether it holds.
    pub fn edges(&mut self, list: &str, peers: impl IntoIterator<Item = (String, bool)>) {
        for (peer, holds) in peers {
            self.set(&[list, &peer], json!({ "destinationUrn": peer }), holds);
        }
    }
}

/// DataHub's way to say that it is not known who made a change, or when.
pub(super) fn stamp() -> Value {
    json!({ "time": 0, "actor": "urn:li:corpuser:unknown" })
}

pub(super) fn entity_type(urn: &str) -> &str {
    urn.split(':').nth(2).unwrap_or_default()
}
