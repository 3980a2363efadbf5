//! Takes credentials out of names, text and JSON.
//!
//! ```text
//! name   postgres://etl:hunter2@db/shop?password=hunter2    postgres://db/shop
//! text   psql failed: host=db password=hunter2              psql failed: host=db password=***
//! SQL    CREATE USER etl PASSWORD 'hunter2'                 CREATE USER etl PASSWORD '***'
//! JSON   {"name":"DB_PASSWORD","value":"hunter2"}           {"name":"DB_PASSWORD","value":"***"}
//! ```
//!
//! A name loses its credentials without a trace, so that it stays the same when they change. Elsewhere a mask shows
//! where one was. A secret is told by where it stands, and never by how random it looks.
//!
//! The constructors of nodes, facets, errors and notes apply this, so no reader or door has to. Each function takes
//! linear time, and changes nothing in its own result.

mod commands;
mod edits;
mod json;
mod keys;
mod names;
mod pairs;
mod sql;
mod tags;
#[cfg(test)]
mod tests;
mod urls;

use std::borrow::Cow;

use edits::{settled, then};
pub(crate) use tags::TagList;

const MASK: &str = "***";

/// How many times text may be quoted within text and still be read by its own grammar. Deeper, it is read as prose.
const MAX_DEPTH: usize = 6;

/// A namespace or a name without credentials.
#[inline]
pub(crate) fn name(name: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'@', b'=', name.as_bytes()).is_none() {
        return name.into();
    }
    settled(name, |name| {
        let name = then(urls::without_logins(name, urls::Users::Dropped), urls::without_encoded_secrets);
        then(name, names::without_parameters)
    })
}

/// Messages, notes and command lines.
pub(crate) fn prose(text: &str) -> Cow<'_, str> {
    settled(text, |text| {
        let text = then(urls::without_logins(text, urls::Users::Kept), urls::without_encoded_secrets);
        then(then(text, urls::without_hooks), pairs::masked)
    })
}

/// SQL in any dialect. It parses as it did, and has the same tables and columns.
pub(crate) fn sql(text: &str) -> Cow<'_, str> {
    if keys::may_have_secret(text) { settled(text, |text| sql::masked(text, 0)) } else { text.into() }
}

/// The body of a facet, which is valid JSON.
pub(crate) fn facet<'a>(name: &str, json: &'a str) -> Cow<'a, str> {
    if keys::may_have_secret(json) { settled(json, |json| json::masked(name, json, 0)) } else { json.into() }
}

/// Text that should be JSON, and may not be.
pub(crate) fn document(text: &str) -> Cow<'_, str> {
    settled(text, |text| quoted(text, 0))
}

/// Naming rules. A rule must go on fitting the same names with the same groups, so wildcards and regular
/// expressions stay.
pub(crate) fn rules(toml: &str) -> Cow<'_, str> {
    let mut edits = edits::Edits::new(toml);
    let mut start = 0;
    let mut is_regex = false;
    for piece in toml.split(['"', '\'', '\n']) {
        let clean = name(piece);
        if !is_regex && piece.contains([':', ';']) && clean.matches('*').count() == piece.matches('*').count()
        {
            edits.change(start..start + piece.len(), clean);
        }
        let key = piece.trim_end_matches([' ', '=']);
        is_regex = key.ends_with("pattern") || key.ends_with("suffix");
        start += piece.len() + 1;
    }
    edits.apply()
}

/// Cleans `text` in place by one of the rules above, and says whether that changed it.
#[inline]
pub(crate) fn clean(text: &mut String, rule: impl FnOnce(&str) -> Cow<'_, str>) -> bool {
    let Cow::Owned(cleaned) = rule(text) else { return false };
    *text = cleaned;
    true
}

/// `text` by one of the rules above, which is not copied if it has no secret.
#[inline]
pub(crate) fn cleaned(text: impl Into<String>, rule: impl FnOnce(&str) -> Cow<'_, str>) -> String {
    let mut text = text.into();
    clean(&mut text, rule);
    text
}

/// Text that stood in quotes, and may be JSON, SQL or prose.
fn quoted(text: &str, depth: usize) -> Cow<'_, str> {
    if !keys::may_have_secret(text) {
        text.into()
    } else if depth >= MAX_DEPTH {
        prose(text)
    } else if json::is_json(text) {
        json::masked("", text, depth + 1)
    } else if sql::is_statement(text) {
        sql::masked(text, depth + 1)
    } else {
        prose(text)
    }
}
