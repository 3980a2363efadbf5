//! The parameters of a name that say who may read it, and not what it is.

use std::borrow::Cow;
use std::ops::Range;

use super::MASK;
use super::edits::Edits;
use super::keys::{Secrecy, is_in_key, lists, may_have_secret};
use super::pairs::{is_secret_parameter, value_at};
use super::urls::is_of_a_server;

/// What comes with a signature and changes with it, in Azure's shared access signatures and in presigned URLs.
const OF_SIGNATURES: &str = "sv ss srt sp se st spr sr si sip sdd ses skoid sktid skt ske sks skv expires policy \
                             key-pair-id googleaccessid";

struct Parameter<'a> {
    key: &'a str,
    /// From the start of its key to the end of its value.
    whole: Range<usize>,
    is_secret: bool,
}

pub(super) fn without_parameters(name: &str) -> Cow<'_, str> {
    let is_server = is_of_a_server(name);
    if !is_server && !may_have_secret(name) {
        return name.into();
    }
    let parameters = parameters(name, is_server);
    let is_signed = parameters.iter().any(|it| it.is_secret && is_secret_parameter(it.key, ""));
    let is_dropped = |parameter: &Parameter<'_>| {
        let key = parameter.key.to_ascii_lowercase();
        let is_of_signature =
            lists(OF_SIGNATURES, &key) || key.starts_with("x-amz-") || key.starts_with("x-goog-");
        parameter.is_secret || is_signed && is_of_signature || is_server && lists("user username uid", &key)
    };
    // Neighbours go together, so that one separator goes with each.
    let mut runs = Vec::<Range<usize>>::new();
    for Parameter { whole, .. } in parameters.into_iter().filter(is_dropped) {
        match runs.last_mut() {
            Some(run) if run.end + 1 == whole.start => run.end = whole.end,
            _ => runs.push(whole),
        }
    }
    let mut edits = Edits::new(name);
    for run in runs {
        let before = &name[..run.start];
        let after = &name[run.end..];
        let is_last = after.is_empty() || after == ";";
        if before.is_empty() && is_last {
            edits.change(0..name.len(), MASK);
        } else if !is_last && after.starts_with(['&', ';', ',', ' ']) {
            edits.change(run.start..run.end + 1, "");
        } else if before.ends_with(['?', '&', ';', ',', ' ', ':']) {
            edits.change(run.start - 1..run.end, "");
        } else {
            edits.change(run, "");
        }
    }
    edits.apply()
}

/// Whether a value is a number or a short code, as in `?account_key=17` or `?token=ETH`. Names that differ only in that
/// are different things, and no real secret is so short.
fn starts_with_label(rest: &str) -> bool {
    let value = Vec::from_iter(rest.bytes().take(16).take_while(|it| !b"&;".contains(it)));
    value.len() <= 5 || value.len() < 16 && value.iter().all(u8::is_ascii_digit)
}

fn parameters(name: &str, is_server: bool) -> Vec<Parameter<'_>> {
    let mut found = Vec::new();
    let mut done = 0;
    while let Some(sign) = name[done..].find('=').map(|at| done + at) {
        let start = sign - name[done..sign].bytes().rev().take_while(|&it| is_in_key(it)).count();
        let key = &name[start..sign];
        let before = name[..start].chars().next_back();
        done = sign + 1;
        let is_secret = match before {
            Some('?' | '&' | ';') => match Secrecy::of(key) {
                Secrecy::Sure => true,
                Secrecy::AsSetting => is_server || !starts_with_label(&name[done..]),
                Secrecy::None => is_secret_parameter(key, &name[done..]),
            },
            // A partition's folder.
            Some('/') if !name.starts_with("jdbc:") => continue,
            None if name.contains('/') && !name.contains([';', ' ', '&']) => continue,
            _ => Secrecy::of(key) == Secrecy::Sure,
        };
        let end = match is_secret {
            true => value_at(name, done, before).end,
            false => {
                name[done..].find(['&', ';', ',', ' ', '?', '(', ')']).map_or(name.len(), |at| done + at)
            }
        };
        found.push(Parameter { key, whole: start..end, is_secret });
        done = end;
    }
    found
}
