//! Secrets behind their keys in running text: connection strings, command lines, headers, code and printed maps.

use std::borrow::Cow;
use std::ops::Range;

use super::MASK;
use super::edits::{Edits, then};
use super::keys::{Secrecy, hints, is_harmless, is_in_key, is_setting, lists};

/// How far to look for what follows a value, which keeps the cost linear.
const LOOKAHEAD: usize = 64;
pub(super) const QUOTES: [char; 2] = ['"', '\''];

/// Where a value stands.
pub(super) struct Value {
    /// Without its quotes.
    pub inner: Range<usize>,
    pub end: usize,
}

pub(super) fn masked(text: &str) -> Cow<'_, str> {
    then(then(without_private_keys(text), masked_values), super::commands::masked)
}

fn masked_values(text: &str) -> Cow<'_, str> {
    let mut edits = Edits::new(text);
    let mut done = 0;
    while let Some(hint) = hints().find(&text[done..]) {
        let key = key_around(text, done, done + hint.start());
        done = key.end.max(done + hint.start() + 1);
        let Some(value) = secret_after(text, key.clone()) else { continue };
        let key = &text[key];
        let secret = &text[value.inner.clone()];
        if is_list_of_settings(key, secret) {
            done = value.inner.start;
            continue;
        } else if !is_harmless(key, secret) {
            edits.change(value.inner, MASK);
        }
        done = value.end;
    }
    edits.apply()
}

/// Redshift's `CREDENTIALS` has several settings, of which only some are secret.
pub(super) fn is_list_of_settings(key: &str, value: &str) -> bool {
    /// A longer one is masked whole, so that no text is read over and over.
    const MAX_BYTES: usize = 4096;
    key.eq_ignore_ascii_case("credentials") && value.starts_with("aws_") && value.len() <= MAX_BYTES
}

fn key_around(text: &str, first: usize, at: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let before = bytes[first..at].iter().rev().take_while(|&&it| is_in_key(it)).count();
    let after = bytes[at..].iter().take_while(|&&it| is_in_key(it)).count();
    at - before..at + after
}

/// Whether `key` is a parameter of a URL that is secret only there. `rest` starts with its value.
pub(super) fn is_secret_parameter(key: &str, rest: &str) -> bool {
    /// A shorter `key` is more likely that of a record.
    const KEY_BYTES: usize = 30;
    let is_long = rest.bytes().take(KEY_BYTES).filter(|&it| is_in_key(it) && it != b'.').count() == KEY_BYTES;
    lists("sig signature x-amz-signature x-goog-signature", key) || key == "key" && is_long
}

/// The value that follows `key`, if it is a secret.
fn secret_after(text: &str, key: Range<usize>) -> Option<Value> {
    let word = &text[key.clone()];
    let before = text[..key.start].chars().next_back();
    let rest = &text[key.end..];
    let place = |rest: &str| text.len() - rest.trim_start_matches([' ', '\t']).len();
    if lists("bearer identified", word) && rest.starts_with(' ') {
        return after_phrase(text, word, place(rest));
    }
    let secrecy = Secrecy::of(word);
    if secrecy == Secrecy::None {
        let is_parameter = matches!(before, Some('?' | '&' | ';')) && rest.starts_with('=');
        let is_secret = is_parameter && is_secret_parameter(word, &rest[1..]);
        return is_secret.then(|| value_at(text, key.end + 1, before));
    }
    let unquoted = rest.trim_start_matches('\\').strip_prefix(QUOTES);
    let is_quoted = unquoted.is_some() && before.is_some_and(|it| QUOTES.contains(&it));
    let rest = if is_quoted { unquoted?.trim_start_matches(']') } else { rest };
    let next = &text[place(rest)..];
    let sign =
        ["==", "=>", "->", ":=", "=", ":", ","].into_iter().find(|it| next.starts_with(it)).unwrap_or("");
    let start = place(&next[sign.len()..]);
    let has_quotes = text[start..].trim_start_matches('\\').starts_with(QUOTES);
    let is_tight = start == key.end + sign.len();
    let is_sure = secrecy == Secrecy::Sure || is_setting(word);
    if word.to_ascii_lowercase().ends_with("authorization") && !has_quotes && matches!(sign, ":" | "=") {
        let (scheme, _) = text[start..].split_at(text[start..].find(|it: char| !it.is_alphabetic())?);
        if lists("basic bearer token negotiate", scheme) {
            return Some(value_at(text, place(&text[start + scheme.len()..]), None));
        }
    }
    let is_secret = match sign {
        "==" => false,
        // A partition's folder.
        "=" if before == Some('/') => secrecy == Secrecy::Sure && (is_tight || has_quotes),
        "=" if is_tight || has_quotes => true,
        // An empty value, and then the next setting.
        "=" if next.len() == rest.len() => false,
        "=>" | ":=" => has_quotes,
        // A call such as `option("password", "…")`.
        "," => {
            let opening = text[..key.start].trim_end_matches(QUOTES).trim_end_matches('\\');
            is_quoted && has_quotes && is_sure && opening.ends_with('(') && !opening.ends_with(" (")
        }
        "" if word.starts_with("--") => !is_tight && !text[start..].starts_with('-'),
        "" if has_quotes => !is_tight && (is_sure || word.eq_ignore_ascii_case("credentials")),
        "" => !is_tight && word.matches('.').count() > 1 && before.is_none_or(|it| it == '\n'),
        ":" if has_quotes => is_quoted || is_sure,
        ":" if is_tight && !is_quoted => false,
        "->" => true,
        // In a sentence more words would follow.
        _ => is_sure && is_last_word(&text[start..]),
    };
    is_secret.then(|| value_at(text, start, before))
}

/// The secret of `Bearer TOKEN` or `IDENTIFIED BY 'password'`, where `start` follows the first word.
fn after_phrase(text: &str, word: &str, start: usize) -> Option<Value> {
    let rest = &text[start..];
    if word.eq_ignore_ascii_case("bearer") {
        let length = rest.bytes().take_while(|&it| is_in_key(it) || b"+/=~".contains(&it)).count();
        let is_token = rest[..length].contains(|it: char| it.is_ascii_digit());
        return is_token.then_some(Value { inner: start..start + length, end: start + length });
    }
    let is_by = rest.get(..3)?.eq_ignore_ascii_case("by ");
    (is_by && (rest[3..].starts_with('\'') || word == "IDENTIFIED")).then(|| value_at(text, start + 3, None))
}

fn is_last_word(rest: &str) -> bool {
    let after =
        rest.trim_start_matches(|it: char| !it.is_whitespace() && !matches!(it, ',' | ';' | '}' | '=' | ':'));
    let is_call = rest[..rest.len() - after.len()].contains('(');
    !is_call && !after.trim_start_matches(' ').starts_with(char::is_alphanumeric)
}

/// The value at `start`. `before` is the character in front of its key, which tells what kind of list it is in.
pub(super) fn value_at(text: &str, start: usize, before: Option<char>) -> Value {
    let rest = &text[start..];
    let escapes = rest.len() - rest.trim_start_matches('\\').len();
    if escapes < LOOKAHEAD && rest[escapes..].starts_with(QUOTES) {
        return in_quotes(text, start, &rest[..=escapes]);
    } else if rest.starts_with("{{") || rest.starts_with("${") {
        return Value { inner: start..start + 2, end: start + 2 };
    } else if rest.starts_with('{') && !rest[1..].starts_with(QUOTES) {
        return in_quotes(text, start, "}");
    } else if rest.starts_with(['{', '[']) && rest[1..].starts_with(QUOTES)
        || is_setting_next(rest.strip_prefix('('))
    {
        // What it holds has keys of its own.
        return Value { inner: start..start, end: start };
    }
    let is_end = |&(at, letter): &(usize, char)| {
        let after = &rest[at + letter.len_utf8()..];
        let is_last = after.chars().next().is_none_or(|it| it.is_whitespace() || "\"',;)]}".contains(it));
        match letter {
            '&' | '#' if matches!(before, Some('?' | '&')) => true,
            ' ' if before == Some(';') => !is_before_semicolon(after),
            ';' if before == Some(';') => true,
            '&' | ';' | ',' => is_last || is_setting_next(Some(after)),
            ')' => is_last || after.starts_with('('),
            ']' | '}' | '\'' | '"' => is_last,
            '\\' => after.starts_with(QUOTES),
            _ => letter.is_whitespace(),
        }
    };
    let end = start + rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at);
    Value { inner: start..end, end }
}

/// ODBC's values may have spaces.
fn is_before_semicolon(rest: &str) -> bool {
    rest.bytes().take(LOOKAHEAD).find(|it| b";=\n\"'".contains(it)) == Some(b';')
}

fn is_setting_next(rest: Option<&str>) -> bool {
    let mut bytes = rest.unwrap_or_default().bytes().take(LOOKAHEAD);
    bytes.find(|&it| !is_in_key(it) && it != b' ') == Some(b'=')
}

/// The opening mark is as long as `close`. A value that never closes was cut short, and takes the rest.
fn in_quotes(text: &str, start: usize, close: &str) -> Value {
    let first = start + close.len();
    let bytes = text.as_bytes();
    // The quote ends the text that the key is in, as in `"password=" + password`.
    if bytes.get(first).is_none_or(|it| b" \n,)".contains(it)) {
        return Value { inner: start..start, end: start };
    }
    let mut at = first;
    while at < bytes.len() {
        if !bytes[at..].starts_with(close.as_bytes()) {
            at += if bytes[at] == b'\\' && close.len() == 1 { 2 } else { 1 };
        } else if at > first
            && bytes[at + close.len()..].starts_with(close.as_bytes())
            && at + 2 * close.len() < bytes.len()
        {
            at += 2 * close.len();
        } else {
            return Value { inner: first..at, end: at + close.len() };
        }
    }
    Value { inner: first..text.len(), end: text.len() }
}

/// PEM says itself that it is private, whatever key it stands under.
fn without_private_keys(text: &str) -> Cow<'_, str> {
    const LABEL: &str = "PRIVATE KEY-----";
    let mut edits = Edits::new(text);
    let mut done = 0;
    while let Some(at) = text[done..].find(LABEL) {
        let start = done + at + LABEL.len();
        let end = text[start..].find("-----END").map_or(text.len(), |length| start + length);
        edits.change(start..end, MASK);
        done = text[end..].find(LABEL).map_or(text.len(), |at| end + at + LABEL.len());
    }
    edits.apply()
}
