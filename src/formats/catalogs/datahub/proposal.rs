//! One change to one aspect, from any of the forms in which DataHub writes it.

use serde_json::{Value, json};

use crate::facets::{items, json_cause};
use crate::formats::record::Record;
use crate::model::{Node, Time, urn};
use crate::{Error, Result};

pub(super) struct Proposal {
    pub urn: String,
    pub aspect: String,
    /// When the connector looked.
    pub time: Option<Time>,
    /// The aspect, or for a patch its operations.
    pub body: Value,
    pub is_patch: bool,
    /// Whether it is only for an entity that lacks the aspect, and so replaces nothing.
    pub is_if_absent: bool,
}

impl Proposal {
    /// Those of a record of a file, or of the body of a request.
    pub fn all(record: &Record) -> Vec<Result<Self>> {
        let sent =
            items(record.get("proposals")).chain(Some(record.get("proposal")).filter(|it| it.is_object()));
        let sent = Vec::from_iter(sent.map(|it| Self::one(&unescaped(it.clone()).into())));
        match (record.get("proposedSnapshot"), &record.get("entity")["value"]) {
            _ if record.has("proposals") || record.has("proposal") => sent,
            (Value::Null, Value::Null) => vec![Self::one(record)],
            (Value::Null, snapshot) => Self::of_snapshot(&unescaped(snapshot.clone()), record),
            (snapshot, _) => Self::of_snapshot(snapshot, record),
        }
    }

    /// One that replaces the aspect.
    fn whole(urn: &str, aspect: String, body: Value, record: &Record) -> Self {
        let time = millis(&record.get("systemMetadata")["lastObserved"]);
        Self { urn: urn.into(), aspect, time, body, is_patch: false, is_if_absent: false }
    }

    fn one(record: &Record) -> Result<Self> {
        let urn = record.text(&["entityUrn"]).ok_or_else(|| Error::invalid("entityUrn is missing"))?;
        let aspect = record.text(&["aspectName"]).unwrap_or_default();
        let change = record.get("changeType");
        let mut body = match (&record.get("aspect")["json"], record.get("aspect")["value"].as_str()) {
            _ if change == "DELETE" && (aspect.is_empty() || aspect.ends_with("Key")) => {
                return Ok(Self::whole(&urn, "status".into(), json!({ "removed": true }), record));
            }
            _ if change == "DELETE" => json!({}),
            (Value::Null, Some(text)) => serde_json::from_str(text).map_err(|cause| {
                Error::invalid(format!("aspect.value: this is not JSON ({})", json_cause(&cause)))
            })?,
            (body, _) => body.clone(),
        };
        let is_patch = change == "PATCH";
        if is_patch && body.is_object() {
            body = body["patch"].take();
        }
        // Taken for an empty aspect, it would end edges.
        if !(if is_patch { body.is_array() } else { body.is_object() }) {
            return Err(Error::invalid(format!(
                "{aspect} of {urn} has no aspect.json or aspect.value of the form that its changeType needs"
            )));
        }
        let is_if_absent = change == "CREATE" || change == "CREATE_ENTITY";
        Ok(Self { is_patch, is_if_absent, ..Self::whole(&urn, aspect, body, record) })
    }

    /// A snapshot, and each of its aspects, is the one value of an object whose key is its class.
    fn of_snapshot(snapshot: &Value, record: &Record) -> Vec<Result<Self>> {
        fn classed(value: &Value) -> Option<(&String, &Value)> {
            value.as_object()?.iter().next().filter(|(_, body)| body.is_object())
        }
        let Some((urn, aspects)) =
            classed(snapshot).and_then(|(_, it)| Some((it["urn"].as_str()?, &it["aspects"])))
        else {
            return vec![Err(Error::invalid("the snapshot has no urn"))];
        };
        let proposal = |aspect| {
            let (class, body) =
                classed(aspect).ok_or_else(|| Error::invalid(format!("an aspect of {urn} has no class")))?;
            let mut name = class.rsplit('.').next().unwrap_or_default().chars();
            let aspect =
                name.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(name).collect();
            Ok(Self::whole(urn, aspect, body.clone(), record))
        };
        items(aspects).map(proposal).collect()
    }

    /// The node that it is about. Other entities are passed over, and with them the recipes that connectors send.
    pub fn subject(&self) -> Result<Option<Node>> {
        let is_node = ["dataset", "chart", "dashboard", "dataJob"]
            .iter()
            .any(|it| self.urn.starts_with(&format!("urn:li:{it}:")));
        let is_own =
            self.urn.contains("urn:li:dataFlow:(datahub,") || self.aspect.starts_with("datahubIngestion");
        (is_node && !is_own).then(|| node(&self.urn)).transpose()
    }
}

/// DataHub writes 0 for a time that it lacks. Other tools may have turned the number into a float or into text.
pub(super) fn millis(value: &Value) -> Option<Time> {
    let millis = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (millis > 0.0).then(|| Time::from_micros((millis as i64).saturating_mul(1000)))
}

/// The client escapes what is not ASCII before it writes JSON, which escapes it again. It gives an emoji five digits.
fn unescaped(value: Value) -> Value {
    let plain = |text: &str| {
        let mut parts = text.split("\\u");
        let mut plain = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let digits = [5, 4].into_iter().filter(|&count| count == 4 || part.starts_with("1f"));
            let mut read = digits.filter_map(|count| {
                Some((count, char::from_u32(u32::from_str_radix(part.get(..count)?, 16).ok()?)?))
            });
            match read.find(|(_, character)| !character.is_ascii()) {
                Some((count, character)) => {
                    plain.extend([character].into_iter().chain(part[count..].chars()))
                }
                None => plain.extend(["\\u", part]),
            }
        }
        plain
    };
    match value {
        Value::String(text) => plain(&text).into(),
        Value::Array(items) => items.into_iter().map(unescaped).collect(),
        // The text of an aspect is JSON of its own, with escapes that are meant.
        Value::Object(fields) if fields.contains_key("contentType") => fields.into(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, unescaped(value))).collect(),
        other => other,
    }
}

/// The node of a URN that must name one.
pub(super) fn node(text: &str) -> Result<Node> {
    let node = urn::node(text)
        .ok_or_else(|| Error::invalid(format!("{text:?} is not the URN of a dataset, a job or a field")))?;
    node.as_ref().validate().map(|()| node)
}
