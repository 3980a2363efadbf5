//! The login in front of a host. People seldom escape a password, so it may hold `@`, `/`, `?` or `#`.

use std::borrow::Cow;

use super::MASK;
use super::edits::{Edits, then};
use super::keys::{Secrecy, is_in_key, lists};

/// What becomes of a user who has no password.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Users {
    Kept,
    Dropped,
}

/// Servers at which `name@` is a user. At others it may be part of the address, as in `abfss://container@account`.
const SERVERS: &str = "postgres postgresql redshift mysql mariadb mssql sqlserver oracle db2 teradata snowflake trino \
                       presto hive hive2 clickhouse vertica cassandra mongodb redis rediss amqp amqps kafka";
/// Servers at which each user has files of their own, so the user is part of the address.
const HOMES: &str = "ftp ftps sftp";

/// Whether a name is the address of a server to which users log in.
pub(super) fn is_of_a_server(name: &str) -> bool {
    name.starts_with("jdbc:") || name.split_once("://").is_some_and(|(scheme, _)| is_server(scheme))
}

fn is_server(scheme: &str) -> bool {
    lists(SERVERS, scheme.split('+').next().unwrap_or(scheme))
}

pub(super) fn without_logins(text: &str, users: Users) -> Cow<'_, str> {
    if !text.contains('@') {
        return text.into();
    }
    let mut edits = Edits::new(text);
    if users == Users::Dropped && has_space_in_password(text) {
        drop_logins(text, 0, users, &mut edits);
        return edits.apply();
    }
    // A quote ends a URL, unless it is in one that stands alone.
    let stands_alone = !text.contains(char::is_whitespace) && !text.contains(['(', '[', '{', '=']);
    let is_end = |it: char| it.is_whitespace() || matches!(it, '"' | '`') || it == '\'' && !stands_alone;
    let mut start = 0;
    let mut follows_client = false;
    for piece in text.split_inclusive(is_end) {
        let word = piece.trim_end_matches(is_end);
        if word.contains('@') {
            drop_logins(word, start, users, &mut edits);
            let of_client = if follows_client { oracle_login(word) } else { None };
            if let Some(length) = of_client.or_else(|| bare_login(word)) {
                edits.change(start..start + length, "");
            }
        }
        follows_client = lists("sqlplus sqlldr expdp impdp", word) || follows_client && word.starts_with('-');
        start += piece.len();
    }
    edits.apply()
}

/// Whether the address of a server is cut off by a space after `user:`, where neither a port nor a host has come yet.
fn has_space_in_password(name: &str) -> bool {
    let Some((first, _)) = name.split_once(' ') else { return false };
    let Some((scheme, rest)) = first.split_once("://") else { return false };
    let password = rest.split_once(':').map(|(_, password)| password);
    is_server(scheme) && password.is_some_and(|it| !it.contains('@') && !is_port(authority(it)))
}

/// Empties the secret settings of a connection string that is percent-encoded, as SQLAlchemy's `odbc_connect` is.
pub(super) fn without_encoded_secrets(text: &str) -> Cow<'_, str> {
    let mut edits = Edits::new(text);
    let mut start = 0;
    for setting in text.split("%3B") {
        if let Some((before, value)) = setting.split_once("%3D") {
            let key = before.rsplit('=').next().unwrap_or(before);
            if key.bytes().all(is_in_key) && Secrecy::of(key) == Secrecy::Sure {
                let first = start + setting.len() - value.len();
                let length = value.find(|it: char| it.is_whitespace() || "&\"'".contains(it));
                edits.change(first..first + length.unwrap_or(value.len()), "");
            }
        }
        start += setting.len() + "%3B".len();
    }
    edits.apply()
}

/// Masks the paths of the addresses that let anyone who knows them post a message.
pub(super) fn without_hooks(text: &str) -> Cow<'_, str> {
    const HOOKS: [&str; 7] = [
        "hooks.slack.com/triggers/",
        "hooks.slack.com/workflows/",
        "discordapp.com/api/webhooks/",
        "hooks.slack.com/services/",
        "api.telegram.org/bot",
        "discord.com/api/webhooks/",
        "webhook.office.com/webhookb2/",
    ];
    let mut text = Cow::Borrowed(text);
    for hook in HOOKS {
        text = then(text, |text| {
            let mut edits = Edits::new(text);
            let mut end = 0;
            for start in text.match_indices(hook).map(|(at, _)| at + hook.len()) {
                if start >= end {
                    let is_in_path = |byte: &u8| is_in_key(*byte) || b"/:@".contains(byte);
                    end = start + text[start..].bytes().take_while(is_in_path).count();
                    edits.change(start..end, if end > start { MASK } else { "" });
                }
            }
            edits.apply()
        });
    }
    text
}

/// `word` starts at `offset` of the text.
fn drop_logins(word: &str, offset: usize, users: Users, edits: &mut Edits<'_>) {
    let mut start = 0;
    let mut scheme = "";
    for part in word.split("://") {
        if start > 0 {
            let length = login(scheme, part, users);
            let first = offset + start;
            match part[..length].find(':') {
                Some(colon) if lists(HOMES, scheme) && part[..length].ends_with('@') => {
                    edits.change(first + colon..first + length - 1, "");
                }
                _ => edits.change(first..first + length, ""),
            }
        }
        for driver in ["oracle:thin:", "oracle:oci:", "oracle:oci8:"] {
            let Some(login) = part.find(driver).map(|at| at + driver.len()) else { continue };
            let length = oracle_login(&part[login..]).unwrap_or(0);
            edits.change(offset + start + login..offset + start + login + length, "");
        }
        scheme = part.rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '+').next().unwrap_or_default();
        start += part.len() + "://".len();
    }
}

/// The length of the login at the start of `rest`, which follows `scheme://`, with its `@`.
fn login(scheme: &str, rest: &str, users: Users) -> usize {
    /// No user of a web server has a name this long, and tokens are sent in that place.
    const TOKEN_BYTES: usize = 20;
    let mut length = 0;
    if scheme == "oracle" && !authority(rest).contains([':', '@', '.']) {
        length = oracle_login(rest).map_or(0, |it| it + 1);
    }
    while let Some(more) = login_with_password(&rest[length..], is_server(scheme)) {
        length += more;
    }
    let Some(at) = authority(&rest[length..]).rfind('@') else { return length };
    let is_token = scheme.contains("http") && (at >= TOKEN_BYTES || users == Users::Dropped);
    if is_token || users == Users::Dropped && is_server(scheme) { length + at + 1 } else { length }
}

fn authority(rest: &str) -> &str {
    rest.split(['/', '?', '#', ';']).next().unwrap_or_default()
}

/// Python prints a missing port as `None`.
fn is_port(text: &str) -> bool {
    let first = text.split(',').next().unwrap_or(text);
    text == "None" || !first.is_empty() && first.bytes().all(|it| it.is_ascii_digit())
}

fn has_port(address: &str) -> bool {
    authority(address).split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok())
}

/// Whether what looks like `host:port` is `user:password`, as in `etl:2024/Abc@db:5432`.
fn goes_on_to_a_host(rest: &str) -> bool {
    let Some((login, host)) = rest.split_once('@') else { return false };
    !login.contains('=') && (has_port(host) || login[authority(login).len()..].starts_with('#'))
}

fn login_with_password(rest: &str, is_server: bool) -> Option<usize> {
    let (user, after_colon) = authority(rest).split_once(':')?;
    let is_address =
        is_port(after_colon) && !after_colon.contains('@') && !(is_server && goes_on_to_a_host(rest));
    let is_drive = user.len() == 1 && (after_colon.is_empty() || after_colon.starts_with('\\'));
    if user.starts_with('[') || is_drive || is_address {
        return None;
    }
    let mut end = user.len() + rest[user.len()..].find('@')? + 1;
    // Each further `@` is part of the password, until what follows it can only be a host.
    while let Some((between, _)) = rest[end..].split_once('@') {
        let host = authority(between);
        // The path at a server hardly ever has an `@`, but that of a file may.
        let is_named = !is_server && (host.contains('.') || host == "localhost");
        let is_host = is_named || host.contains(':') || between.contains('=');
        if host.len() < between.len() && is_host {
            break;
        }
        end += between.len() + 1;
    }
    // These are versions: `project:table@1700000000` and `image:tag@sha256:…`.
    let host = authority(&rest[end..]);
    let is_version = host.starts_with("sha256:") || !host.is_empty() && host.parse::<i64>().is_ok();
    (!is_version).then_some(end)
}

/// The length of `user/password` in front of an `@`, which Oracle's addresses keep.
fn oracle_login(rest: &str) -> Option<usize> {
    let (user, _) = rest.split_once('/')?;
    let at = rest.split(['?', '(']).next()?.rfind('@')?;
    (at > user.len() && user.bytes().all(is_in_key)).then_some(at)
}

/// The length of `user:password@` with no scheme. Only a port tells it from `mailto:ann@example.com`.
fn bare_login(word: &str) -> Option<usize> {
    let (login, host) = word.split('?').next()?.rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    let is_login = user.bytes().all(is_in_key) && !password.contains([':', '/']);
    (is_login && (has_port(host) || host.starts_with("tcp("))).then_some(login.len() + 1)
}
