//! Secrets in tags. A tag with a secret's key often says what a column has, as `password=bcrypt` does. Any word may be a
//! password too, so only the words of such a description stay.

use std::ops::Range;

use super::keys::{Secrecy, is_harmless, lists};

/// Classes of data, and ways to protect it.
const DESCRIPTIVE: &str = "pii phi pci spi gdpr hipaa sensitive nonsensitive confidential restricted classified \
                           unclassified topsecret personal public private internal critical high medium low level tier \
                           hash hashed salted encrypted unencrypted masked redacted tokenized plaintext cleartext vault \
                           required optional deprecated jwt oauth oauth2 bearer bcrypt scrypt argon2 argon2i argon2id \
                           pbkdf2 md5 sha sha1 sha2 sha256 sha512 aes aes128 aes256 rsa";

/// Whether it is all such words, or such a word and then numbers, as `SHA-256` is.
pub(crate) fn is_descriptive(text: &str) -> bool {
    let is_number = |word: &str| word.len() <= 3 && word.bytes().all(|it| it.is_ascii_digit());
    let mut words = text.split([' ', '_', '-', '.', '/', ':']).enumerate();
    words.all(|(at, word)| lists(DESCRIPTIVE, word) || at > 0 && is_number(word))
}

pub(super) fn is_secret_tag(key: &str, value: &str) -> bool {
    let is_code = value.len() <= 5 && !value.contains(char::is_lowercase);
    let is_secret = match Secrecy::of(key) {
        Secrecy::None => false,
        Secrecy::AsSetting => !is_code,
        Secrecy::Sure => true,
    };
    is_secret && !is_harmless(key, value) && !is_descriptive(value)
}

/// The place of the first key that names a secret, in a tag that is one string as `KEY=VALUE` or `KEY:VALUE`.
pub(super) fn secret_key(tag: &str) -> Option<Range<usize>> {
    let mut start = 0;
    let mut keys = tag.match_indices([':', '=']).map(|(end, _)| std::mem::replace(&mut start, end + 1)..end);
    keys.find(|key| Secrecy::of(&tag[key.clone()]) > Secrecy::None)
}
