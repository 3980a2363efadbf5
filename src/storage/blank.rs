//! What an erasure does to each text.

use std::borrow::Cow;
use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::scrub::Cleaner;
use crate::model::Node;
use crate::{Error, Naming, Result};

/// The keys and the values by which a facet is understood. They are nobody's data, whatever text is a part of them.
const VOCABULARY: &str = "_deleted _producer _schemaURL assertion assertions catalog column columnLineage columns config \
    dataset datasetType datasetVersion description dimensions documentation entries errorMessage exposures field fields \
    identifier identifiers inputCondition inputFields inputs integration job jobType key lifecycleStateChange lineage \
    masking materialized message name namespace nominalTime outputCondition outputStatistics owners ownership parent \
    partition partitions previousIdentifier processingType query root rowCount run runId schema source sql subset \
    subtype success symlinks tags transformations type unique_id value version \
    ALTER BATCH CREATE DATASET DIRECT DROP INDIRECT JOB LOCATION OVERWRITE RENAME SERVICE STREAMING TABLE TEST TRUNCATE VIEW";

/// In lower case, with every character where it was.
fn folded(text: &str) -> Cow<'_, str> {
    let fold =
        |it: char| it.to_lowercase().next().filter(|lower| lower.len_utf8() == it.len_utf8()).unwrap_or(it);
    if text.is_ascii() { text.into() } else { text.chars().map(fold).collect() }
}

/// Puts a stand-in wherever it finds one of some texts, in any case.
pub(crate) struct Blank {
    texts: AhoCorasick,
    pub stand_in: String,
    /// If nodes are erased: then texts count only as whole words, names stay, and JSON loses what names one of these.
    nodes: BTreeSet<Node>,
}

impl Blank {
    /// Also finds the text as a URL, SQL or JSON escapes it.
    pub fn of_text(text: &str, stand_in: String) -> Result<Self> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
        let in_url = utf8_percent_encode(text, ESCAPED).to_string();
        let in_json = text.encode_utf16().map(|unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).into(),
            _ => format!("\\u{unit:04x}"),
        });
        let quoted = Value::from(text).to_string();
        let forms = [
            text.into(),
            text.to_uppercase(),
            text.replace('\'', "''"),
            text.replace('\'', "\\'"),
            quoted[1..quoted.len() - 1].into(),
            in_json.collect(),
            in_url.replace("%20", "+"),
            in_url,
        ];
        Self::of_nodes(BTreeSet::new(), &forms, stand_in)
    }

    pub fn of_nodes(nodes: BTreeSet<Node>, words: &[String], stand_in: String) -> Result<Self> {
        let texts = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .build(words.iter().map(|it| folded(it).into_owned()));
        Ok(Self { texts: texts.map_err(|cause| Error::invalid(cause.to_string()))?, stand_in, nodes })
    }

    pub fn in_rules(&self, rules: &Naming) -> Result<Naming> {
        self.name(rules.as_str())
            .parse()
            .map_err(|error: Error| error.within("the naming rules without that text"))
    }

    pub fn blanked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
        let mut blanked = String::new();
        let mut done = 0;
        for found in self.texts.find_iter(&*folded(text)) {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            // A table may be called `group` or `order`.
            let is_clause = after.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(" by "));
            let is_part = before.ends_with(is_in_word) || after.starts_with(is_in_word) || is_clause;
            if self.nodes.is_empty() || !is_part {
                blanked.extend([&text[done..found.start()], &self.stand_in]);
                done = found.end();
            }
        }
        if done == 0 { text.into() } else { (blanked + &text[done..]).into() }
    }

    fn is_erased(&self, value: &Value) -> bool {
        let name = (value["namespace"].as_str(), value["name"].as_str());
        self.nodes.iter().any(|node| name == (Some(node.namespace()), Some(node.name())))
    }

    /// Says whether it changed anything.
    fn edit(&self, value: &mut Value) -> bool {
        let mut changed = false;
        match value {
            Value::Array(items) => items.retain_mut(|item| self.keeps(item, &mut changed)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    if self.keeps(&mut field, &mut changed) {
                        let clean = self.key(&key);
                        changed |= clean != key;
                        fields.insert(clean.into(), field);
                    }
                }
            }
            Value::String(text)
                if self.nodes.is_empty() && is_vocabulary(text) && !text.contains(char::is_lowercase) => {}
            Value::String(_) | Value::Number(_) => {
                let text = value.as_str().map_or_else(|| value.to_string(), String::from);
                if let Cow::Owned(blanked) = self.blanked(&text) {
                    *value = blanked.into();
                    changed = true;
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
        changed
    }

    fn keeps(&self, value: &mut Value, changed: &mut bool) -> bool {
        let goes = self.is_erased(value);
        *changed |= goes || self.edit(value);
        !goes
    }
}

fn is_vocabulary(text: &str) -> bool {
    VOCABULARY.split(' ').any(|word| word == text)
}

impl Cleaner for Blank {
    fn name<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.nodes.is_empty() { self.blanked(text) } else { text.into() }
    }

    fn word<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.name(text)
    }

    fn key<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.name(text) {
            Cow::Owned(_) if is_vocabulary(text) => text.into(),
            key => key,
        }
    }

    fn prose<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.blanked(text)
    }

    /// Rules that no longer parse are dropped. An erasure is refused if those are the rules in force.
    fn rules<'a>(&self, toml: &'a str) -> Cow<'a, str> {
        match self.name(toml) {
            Cow::Owned(blanked) if blanked.parse::<Naming>().is_err() => "".into(),
            rules => rules,
        }
    }

    fn facet<'a>(&self, _: &str, json: &'a str) -> Cow<'a, str> {
        let may_name_a_node = || self.nodes.iter().any(|node| json.contains(node.name()));
        if !json.contains('\\') && !self.texts.is_match(&*folded(json)) && !may_name_a_node() {
            return json.into();
        }
        match serde_json::from_str::<Value>(json) {
            Ok(mut value) => {
                if self.edit(&mut value) {
                    value.to_string().into()
                } else {
                    json.into()
                }
            }
            // It is nested too deeply to be edited.
            Err(_) if self.texts.is_match(&*folded(json)) => "{}".into(),
            Err(_) => json.into(),
        }
    }
}
