//! Which keys name a secret, and which values only stand for one.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// What a key says of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Secrecy {
    None,
    /// It is a secret as a setting, but data has such names too: `token`, `account_key`.
    AsSetting,
    /// It is a secret wherever it stands: `password`, `secret_access_key`.
    Sure,
}

/// Whatever any rule takes out has one of these in it, or in front of it.
const HINTS: &str = "@ pass pwd _pw secret token key credential auth sig sas cookie bearer identified user.info _pat \
                     crypt curl s3( s3cluster( gcs( mysql postgresql( mongodb( remote( remotesecure( blobstorage( \
                     hooks.slack telegram.org webhook openrowset login approle proxy_account";

/// A key that ends in one of these, with or without a break before it, is sure.
const SURE_ENDS: &str = "password passwords passwd passphrase apikey accesskey secretkey privatekey clientsecret accesstoken \
                         authtoken sessiontoken refreshtoken sastoken sharedaccesssignature accesskeyid awskeyid \
                         authuserinfo secretstring keyfiledict dbpass dbpwd";

/// The words before `key` that make it a credential, and not a column or an entry of a map.
const KINDS_OF_KEY: &str = "account shared master encryption signing license sas auth fernet storage subscription \
                            app application client consumer ssh ssl tls hmac symmetric service admin aws crypto";

/// The words before `token` that make it a cursor or a piece of text.
const PLAIN_TOKENS: &str = "next page continuation pagination resume sync cancellation idempotency pad eos bos unk \
                            sep cls mask start end stop max min num per unexpected";

/// Last words that say which secret it is, or in which form. Those of `b64` and `base64` have no digits.
const QUALIFIERS: &str =
    "value content b base json pem hash plain plaintext raw prod production dev staging test old new";

/// Last words of settings that say something about a secret, and do not hold it.
const ABOUT: &str = "id name names file path dir location url uri endpoint type provider providers class impl enabled \
                     enable required mode method policy length size count limit timeout ttl interval expiry expiration \
                     lifetime ratio regex scope version arn backend algorithm prefix header env user username ms seconds";

/// Whether a list of words has `word`, in any case.
pub(super) fn lists(words: &str, word: &str) -> bool {
    words.as_bytes().split(|&it| it == b' ').any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn hints() -> &'static AhoCorasick {
    #[expect(clippy::expect_used, reason = "a few short words are far below the limits of an automaton")]
    static AUTOMATON: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        builder.build(HINTS.split(' ')).expect("the hints are valid")
    });
    &AUTOMATON
}

pub(super) fn may_have_secret(text: &str) -> bool {
    hints().is_match(text)
}

pub(super) fn is_in_key(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

/// The words of `fs.s3a.secretKey2` are `fs`, `s`, `a`, `secret` and `key`.
fn words(key: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut last = ' ';
    for letter in key.chars() {
        let goes_on =
            last.is_ascii_alphabetic() && !(last.is_ascii_lowercase() && letter.is_ascii_uppercase());
        match words.last_mut() {
            _ if !letter.is_ascii_alphabetic() => {}
            Some(word) if goes_on => word.push(letter.to_ascii_lowercase()),
            _ => words.push(letter.to_ascii_lowercase().into()),
        }
        last = letter;
    }
    words
}

impl Secrecy {
    pub fn of(key: &str) -> Self {
        /// Longer text is no key.
        const MAX_BYTES: usize = 256;
        if key.len() > MAX_BYTES || !may_have_secret(key) {
            return Self::None;
        }
        let mut words = words(key);
        while words.last().is_some_and(|last| lists(QUALIFIERS, last)) {
            words.pop();
        }
        let at_end = Self::of_last(&words);
        if at_end > Self::None || !is_setting(key) || words.last().is_some_and(|last| lists(ABOUT, last)) {
            return at_end;
        }
        // A setting may go on to say what the secret is for, as `fs.azure.account.key.HOST` does.
        let is_inside = (1..words.len()).any(|end| Self::of_last(&words[..end]) > Self::None);
        if is_inside { Self::AsSetting } else { Self::None }
    }

    fn of_last(words: &[String]) -> Self {
        let Some((last, earlier)) = words.split_last() else { return Self::None };
        let before = earlier.last().map_or("", String::as_str);
        let end = words[words.len().saturating_sub(3)..].concat();
        if words.len() > 1 && lists("is has use", &words[0]) {
            return Self::None;
        }
        match last.as_str() {
            _ if SURE_ENDS.split(' ').any(|it| end.ends_with(it)) => Self::Sure,
            "pwd" => Self::Sure,
            "secret" | "pw" if !before.is_empty() => Self::Sure,
            "key" if lists(KINDS_OF_KEY, before) => Self::AsSetting,
            "token" if lists(PLAIN_TOKENS, before) => Self::None,
            "pass" if lists("first second single multi one two tests all", before) => Self::None,
            "pat" if !before.is_empty() => Self::AsSetting,
            "pass" | "sshpass" | "credential" | "credentials" | "authorization" | "cookie" | "sas" => {
                Self::AsSetting
            }
            _ if last.ends_with("token") || last.ends_with("secret") => Self::AsSetting,
            _ => Self::None,
        }
    }
}

/// Whether an environment variable is the key to some service, which may have any name: `STRIPE_KEY`.
pub(super) fn is_key_variable(name: &str) -> bool {
    const OF_RECORDS: &str = "partition primary foreign unique sort dist cluster merge join row hash range shard group \
                              routing cache idempotency object file input output source target s3 asset task public";
    let kind = name.strip_suffix("_KEY").and_then(|rest| rest.rsplit('_').next());
    kind.is_some_and(|kind| !lists(OF_RECORDS, kind))
}

/// Whether the value of `key` is a secret because its map stands under `outer`.
pub(super) fn is_among_secrets(outer: &str, key: &str) -> bool {
    lists("secrets passwords credentials", outer) && !words(key).last().is_some_and(|last| lists(ABOUT, last))
}

/// Whether the secret of a key is none that people choose, and so is never a plain word.
pub(super) fn is_made_by_machines(key: &str) -> bool {
    let words = words(key);
    words.last().is_some_and(|last| lists("token key cookie sas pat authorization", last))
        && !words.iter().any(|it| lists("encryption signing symmetric hmac", it))
}

/// Whether a key is `pass`, alone or after words for a check.
pub(super) fn may_be_of_a_check(key: &str) -> bool {
    const CHECKS: &str =
        "dq qa qc quality test tests check checks validation audit review lint build ci data";
    matches!(words(key).split_last(), Some((last, rest)) if last == "pass" && rest.iter().all(|it| lists(CHECKS, it)))
}

/// Whether a key is written like an environment variable, or like a property of Spark's or Hadoop's.
pub(super) fn is_setting(key: &str) -> bool {
    key.matches('.').count() > 1 || key.contains('_') && !key.contains(char::is_lowercase)
}

/// Whether the value of a secret's key says only that there is none, or where it comes from.
pub(super) fn is_harmless(key: &str, value: &str) -> bool {
    let is_variable = |name: &str| name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    let is_regex =
        value.starts_with('(') && value.contains(['\\', '^', '*', '+']) && value.ends_with([')', '+', '*']);
    !value.contains(char::is_alphanumeric)
        || lists("null none true false yes no %s", value)
        || value.starts_with("{{")
        || value.starts_with("${")
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.strip_prefix('<').and_then(|it| it.strip_suffix('>')).is_some_and(is_variable)
        || is_regex
        // The shell's working directory, and Google's file of credentials.
        || matches!(key, "PWD" | "GOOGLE_APPLICATION_CREDENTIALS") && value.starts_with('/')
}
