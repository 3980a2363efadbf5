//! Secrets in JSON. It is edited where it stands, so that all else keeps its order and its digits.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::commands::Command;
use super::edits::{Edits, then};
use super::keys::{
    Secrecy, is_among_secrets, is_harmless, is_key_variable, is_setting, lists, may_have_secret,
};
use super::tags::{TagList, is_secret_tag};
use super::{MASK, MAX_DEPTH, sql};

/// Under these keys, and in facets of these names, a key or a name is that of a column or a tag.
const OF_DATA: &str = "schema fields columns columnMetrics dimensions tags labels terms assertions";
const OF_TAGS: &str = "tags labels";
/// The two halves of an object that is one setting, and those that only a tag has.
const OF_KEYS: [&str; 2] = ["key name", "tag_key tagKey tag_name tagName"];
const OF_VALUES: [&str; 2] = ["value", "values tag_value tagValue"];
/// Under these, a number is a measure of what its name says.
const OF_FIGURES: &str = "metrics measures stats statistics counts";
const OF_VARIABLES: &str = "environmentVariables environment-properties environment env env_vars";
/// Keys whose values become names of nodes.
const OF_NAMES: &str = "namespace name field column identifier";
const OF_SQL: &str = "query sql expression compiled_code compiled_sql raw_code raw_sql viewLogic";

/// An object or an array that is open.
#[derive(Default)]
struct Level<'a> {
    is_object: bool,
    /// The key that it stands under. The items of an array stand under the array's.
    under: Cow<'a, str>,
    /// The key of the value that comes next.
    key: Option<Cow<'a, str>>,
    /// Of an object, its `name`. Of an array, the last item.
    name: Cow<'a, str>,
    /// Whether it is an array in an array, as a pair of a name and a value is.
    may_be_pair: bool,
    /// An object's `value`, which may come before its name, or the second item of a pair. A tag's may have several parts.
    values: Vec<(Range<usize>, Cow<'a, str>)>,
    /// Whether it is the `value` of a tag, or lies within one.
    is_in_value: bool,
    items: usize,
    /// An array may be the words of one.
    command: Command,
}

pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// `json` is valid, and stands under the key `name`.
pub(super) fn masked<'a>(name: &str, json: &'a str, depth: usize) -> Cow<'a, str> {
    let mut edits = Edits::new(json);
    let mut outer = Vec::new();
    // The strings and numbers so far within the value of a tag.
    let mut parts = Vec::new();
    let mut level = Level { under: name.into(), ..Level::default() };
    let mut at = 0;
    while let Some(&byte) = json.as_bytes().get(at) {
        let start = at;
        at += 1;
        match byte {
            b'{' | b'[' => {
                let is_in_value = level.is_in_value || lists(OF_TAGS, &level.under) && level.is_at_value();
                let under = level.key.take().unwrap_or_else(|| clipped(&level.under));
                let may_be_pair = byte == b'[' && !level.is_object && !outer.is_empty();
                let inner =
                    Level { is_object: byte == b'{', may_be_pair, is_in_value, under, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
            }
            b'}' | b']' => {
                let closed = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                closed.mask_named_values(&mut edits);
                if closed.is_in_value && !level.is_in_value {
                    level.values.append(&mut parts);
                }
            }
            b',' => level.key = None,
            b'"' => {
                at = end_of_string(json, at);
                let text = unescaped(&json[start..at]);
                parts.extend(level.is_at_part().then(|| (start..at, text.clone())));
                level.take_string(start..at, text, depth, &mut edits);
            }
            b'-' | b'0'..=b'9' => {
                at += json[at..].bytes().take_while(|it| b"0123456789+-.eE".contains(it)).count();
                let digits = &json[start..at];
                parts.extend(
                    (level.is_at_part() && !is_small_number(digits)).then(|| (start..at, digits.into())),
                );
                level.take_number(start..at, digits, &mut edits);
            }
            _ => {}
        }
    }
    edits.apply()
}

/// Whether it is a flag, a level or a small count.
fn is_small_number(digits: &str) -> bool {
    digits.len() <= 2
}

/// A copy for an item of an array. A long key means nothing, and would be copied very often.
fn clipped<'a>(key: &str) -> Cow<'a, str> {
    if key.len() > 256 { "".into() } else { key.to_owned().into() }
}

impl<'a> Level<'a> {
    fn is_of_data(&self) -> bool {
        lists(OF_DATA, &self.under)
    }

    fn take_string(&mut self, place: Range<usize>, text: Cow<'a, str>, depth: usize, edits: &mut Edits<'_>) {
        let is_key = self.is_object && self.key.is_none();
        let password = if self.is_object { None } else { self.command.password_in(&text) };
        let clean = if is_key {
            super::name(&text)
        } else if self.is_secret(&text) {
            MASK.into()
        } else if self.is_tag(&text) && TagList::has_secret_key(&text) {
            TagList::new(&text).text.into()
        } else if let Some(at) = password.filter(|&at| !is_harmless("", &text[at..])) {
            format!("{}{MASK}", &text[..at]).into()
        } else {
            within(self.key.as_ref().unwrap_or(&self.under), &text, depth)
        };
        if clean != text {
            edits.change(place.clone(), in_quotes(&clean));
        }
        match self.key.as_deref() {
            None if is_key => self.key = Some(text),
            None if self.may_be_pair && self.items == 1 && Secrecy::of(&self.name) > Secrecy::None => {
                self.values.push((place, text));
                self.items += 1;
            }
            None => {
                self.values.clear();
                self.name = text;
                self.items += 1;
            }
            Some(key) if self.is_one_of(OF_KEYS, key) => {
                // It may have both a key and a name.
                let own = Secrecy::of(&self.name);
                if own <= Secrecy::of(&text) || own < Secrecy::Sure && !lists(OF_TAGS, &self.under) {
                    self.name = text;
                }
            }
            Some(_) if self.is_at_value() => self.values.push((place, text)),
            Some(_) => {}
        }
    }

    /// Whether a string is a tag, or several.
    fn is_tag(&self, text: &str) -> bool {
        // A tag's other fields may be prose, or a connection string.
        let is_bare = lists(OF_TAGS, &self.under) && !text.contains([' ', ';', '&']);
        let key = self.key.as_deref().filter(|it| !self.is_one_of(OF_KEYS, it)).unwrap_or(&self.under);
        (is_bare || lists(OF_TAGS, key)) && !is_json(text) || text.starts_with("urn:li:tag:")
    }

    fn is_one_of(&self, [of_any, of_tags]: [&str; 2], key: &str) -> bool {
        lists(of_any, key) || lists(of_tags, key) && lists(OF_TAGS, &self.under)
    }

    fn is_at_value(&self) -> bool {
        self.key.as_ref().is_some_and(|key| self.is_one_of(OF_VALUES, key))
    }

    fn is_at_part(&self) -> bool {
        self.is_in_value && (!self.is_object || self.key.is_some())
    }

    fn take_number(&mut self, place: Range<usize>, digits: &'a str, edits: &mut Edits<'_>) {
        let is_in_tag = lists(OF_TAGS, &self.under);
        let is_paired = self.is_at_value() || self.may_be_pair && self.items == 1;
        let is_sure = |key: &str| Secrecy::of(key) == Secrecy::Sure && !self.is_of_data();
        let is_secret = match self.key.as_deref() {
            _ if (is_in_tag || is_paired) && is_small_number(digits) => false,
            _ if is_paired && (is_in_tag || lists(OF_VARIABLES, &self.under)) => {
                return self.values.push((place, digits.into()));
            }
            _ if is_paired => is_sure(&self.under) || is_sure(&self.name) && !lists(OF_FIGURES, &self.under),
            Some(key) if is_in_tag => is_secret_tag(key, digits),
            key => key.is_some_and(is_sure),
        };
        if is_secret {
            edits.change(place, in_quotes(MASK));
        }
    }

    fn is_secret(&self, value: &str) -> bool {
        let key = match self.key.as_deref() {
            Some("value") => &self.under,
            Some(key) => key,
            // The arguments of a command, or a setting as a pair.
            None if self.name.starts_with("--") && !self.name.contains('=') && !value.starts_with('-') => {
                &self.name
            }
            None if self.items == 1 && self.name.matches('.').count() > 1 && !is_setting(value) => &self.name,
            None => &self.under,
        };
        self.holds_secret(key, value)
    }

    fn mask_named_values(&self, edits: &mut Edits<'_>) {
        for (place, _) in self.values.iter().filter(|it| self.holds_secret(&self.name, &it.1)) {
            edits.change(place.clone(), in_quotes(MASK));
        }
    }

    fn holds_secret(&self, key: &str, value: &str) -> bool {
        if (self.is_object || self.may_be_pair) && lists(OF_TAGS, &self.under) {
            return is_secret_tag(key, value);
        }
        let is_variable = lists(OF_VARIABLES, &self.under) || key.contains("Env.");
        let is_secret = Secrecy::of(key) > Secrecy::None
            || is_variable && is_key_variable(key)
            || self.is_object && is_among_secrets(&self.under, key);
        is_secret && !is_harmless(key, value) && !self.is_of_data()
    }
}

/// A string that is no secret as a whole.
fn within<'t>(key: &str, text: &'t str, depth: usize) -> Cow<'t, str> {
    if !may_have_secret(text) {
        text.into()
    } else if lists(OF_NAMES, key) && text.contains(' ') {
        then(super::name(text), super::prose)
    } else if lists(OF_NAMES, key) {
        super::name(text)
    } else if lists(OF_SQL, key) && depth < MAX_DEPTH && text.contains([' ', '(']) && !is_json(text) {
        sql::masked(text, depth + 1)
    } else if lists("message stackTrace error", key) && !is_json(text) {
        super::prose(text)
    } else {
        super::quoted(text, depth)
    }
}

/// Just after the closing quote of the string whose text starts at `at`.
fn end_of_string(json: &str, mut at: usize) -> usize {
    let bytes = json.as_bytes();
    while let Some(length) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + length] == b'"' {
            return at + length + 1;
        }
        at += length + 2;
    }
    json.len()
}

/// The text of a string. One with half a surrogate pair has none, and is read with its escapes.
fn unescaped(string: &str) -> Cow<'_, str> {
    let raw = string.get(1..string.len() - 1).unwrap_or_default();
    if raw.contains('\\') { serde_json::from_str(string).map_or(raw.into(), Cow::Owned) } else { raw.into() }
}

fn in_quotes(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
