//! Secrets in tags. A tag with a secret's key often says what a column has, as `password=bcrypt` does. Any word may be a
//! password too, so only the words of such a description stay.

use std::ops::Range;

use super::keys::{Secrecy, is_harmless, is_made_by_machines, lists, may_be_of_a_check};
use super::{MASK, prose, urls};

/// Classes of data, and ways to protect it.
const DESCRIPTIVE: &str = "pii phi pci spi gdpr hipaa sensitive nonsensitive confidential restricted classified \
                           unclassified topsecret personal public private internal critical high medium low level tier \
                           hash hashed salted encrypted unencrypted masked redacted tokenized plaintext cleartext vault \
                           required optional deprecated jwt oauth oauth2 oidc saml bearer bcrypt scrypt argon2 argon2i argon2id \
                           pbkdf2 md5 sha sha1 sha2 sha256 sha512 aes aes128 aes256 rsa erc721";

/// Whether it is all such words, or such a word and then numbers, as `SHA-256` is.
fn is_descriptive(text: &str) -> bool {
    let is_number = |word: &str| word.len() <= 3 && word.bytes().all(|it| it.is_ascii_digit());
    text.split([' ', '_', '-', '.', '/', ':'])
        .enumerate()
        .all(|(at, word)| lists(DESCRIPTIVE, word) || at > 0 && is_number(word))
}

/// Whether it is like `analytics`, `Third-party` or `ERC20`, which no machine would make for a secret.
fn is_plain_word(text: &str) -> bool {
    let is_lower = |word: &str| word.chars().all(char::is_lowercase);
    let rest = text.strip_prefix(char::is_alphabetic);
    let is_word = rest.is_some_and(|it| it.splitn(2, ['-', '_']).all(is_lower));
    let is_mixed = text.as_bytes().windows(2).any(|it| it[0].is_ascii_digit() && it[1].is_ascii_lowercase());
    text.len() <= 12 && is_word || text.len() <= 5 && !is_mixed
}

/// Whether it is like `ok`, `98.5%` or `failed`, under a key that may be about a check, as `dq_pass` is.
fn is_outcome(key: &str, text: &str) -> bool {
    const GRADES: &str =
        "ok pass passed fail failed warn warning error done skipped pending gold silver bronze";
    let is_share = text.trim_end_matches('%').parse::<f32>().is_ok_and(|it| (0.0..=100.0).contains(&it));
    may_be_of_a_check(key)
        && (text.len() <= 5 && is_share && text.contains(['.', '%']) || lists(GRADES, text))
}

pub(super) fn is_secret_tag(key: &str, value: &str) -> bool {
    let is_secret = match Secrecy::of(key) {
        Secrecy::None => false,
        Secrecy::AsSetting => {
            !(lists("n/a na", value)
                || is_outcome(key, value)
                || is_made_by_machines(key) && is_plain_word(value))
        }
        Secrecy::Sure => true,
    };
    is_secret && !is_harmless(key, value) && !is_descriptive(value)
}

/// The place of the first key that names a secret, in a tag that is one string as `KEY=VALUE` or `KEY:VALUE`.
fn secret_key(tag: &str) -> Option<Range<usize>> {
    let mut start = 0;
    let mut keys = tag.match_indices([':', '=']).map(|(end, _)| std::mem::replace(&mut start, end + 1)..end);
    keys.find(|key| Secrecy::of(&tag[key.clone()]) > Secrecy::None)
}

/// What ends an item of a list as Python prints it, `['a', 'KEY=VALUE']`, given its two halves and the item after it.
fn closing_quote<'a>(start: &str, value: &'a str, next: Option<&str>) -> &'a str {
    let item = value.strip_suffix(']').filter(|_| next.is_none()).unwrap_or(value);
    let is_quoted = start.trim_start_matches([' ', '[']).starts_with('\'');
    let ends_here = next.is_none_or(|it| it.starts_with(" '") || it.starts_with(" \""));
    let inside = item.strip_suffix('\'').filter(|it| is_quoted && ends_here && !it.ends_with('\\'));
    inside.map_or("", |it| &value[it.len()..])
}

/// Some tags with commas between them.
pub(crate) struct TagList {
    /// Without secrets.
    pub text: String,
    /// Whether something was left out that may have been a tag, or else the rest of a secret with a comma.
    pub is_ambiguous: bool,
}

impl TagList {
    pub(super) fn has_secret_key(list: &str) -> bool {
        list.split(',').any(|tag| secret_key(tag).is_some())
    }

    pub fn new(list: &str) -> Self {
        let mut kept = Vec::new();
        let (mut follows_secret, mut is_ambiguous) = (false, false);
        let list = urls::without_logins(list, urls::Users::Kept);
        let mut tags = list.split(',').peekable();
        while let Some(tag) = tags.next() {
            let Some(key) = secret_key(tag) else {
                let may_be_its_rest = follows_secret && !tag.trim().is_empty() && !is_descriptive(tag.trim());
                is_ambiguous |= may_be_its_rest;
                kept.extend((!may_be_its_rest).then(|| prose(tag).into_owned()));
                continue;
            };
            let (start, value) = tag.split_at(key.end + 1);
            let (value, quote) =
                value.split_at(value.len() - closing_quote(start, value, tags.peek().copied()).len());
            let is_secret = is_secret_tag(&tag[key], value.trim());
            follows_secret |=
                quote.is_empty() && (is_secret || value != MASK && !value.contains(char::is_alphanumeric));
            kept.push(format!(
                "{}{}{quote}",
                prose(start),
                if is_secret { MASK.into() } else { prose(value) }
            ));
        }
        Self { text: kept.join(","), is_ambiguous }
    }
}
