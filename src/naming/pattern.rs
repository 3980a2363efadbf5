//! The patterns by which a rule chooses names.

use regex_lite::Regex;
use serde::Deserialize;

use super::glob;

/// A text in which `*` stands for any text.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Glob(pub Pattern);

/// What must match all of a text. As text in a file, it is a regular expression.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Pattern {
    Glob(String),
    Regex(Regex),
}

/// A regular expression that must match the end of a text. An empty one matches nothing.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Suffix(pub Regex);

/// It is compiled alone first, so that a stray bracket cannot pair with those around it.
fn compile(before: &str, pattern: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(pattern).and_then(|_| Regex::new(&format!("(?s){before}(?:{pattern})$")))
}

impl From<String> for Glob {
    fn from(text: String) -> Self {
        Self(Pattern::Glob(text))
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        compile("^", &text).map(Self::Regex)
    }
}

impl TryFrom<String> for Suffix {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        compile("", &text).map(Self)
    }
}

/// A pattern that is left out fits everything.
pub(super) fn fits(pattern: Option<&Pattern>, text: &str) -> bool {
    match pattern {
        None => true,
        Some(Pattern::Glob(pattern)) => glob::fits(pattern, text),
        Some(Pattern::Regex(regex)) => regex.is_match(text),
    }
}

/// What `template` makes of a text that fits. `$1` is the first group, or what the first `*` stood for.
pub(super) fn rewrite(pattern: Option<&Pattern>, text: &str, template: &str) -> String {
    match pattern {
        None => template.replace("$$", "$"),
        Some(Pattern::Glob(pattern)) => match glob::captures(pattern, text) {
            Some(groups) => expand(template, &groups),
            None => text.into(),
        },
        Some(Pattern::Regex(regex)) => regex.replace(text, template).into(),
    }
}

/// Fills in `$1`, `${1}` and `$$`, as a regular expression does with its groups.
fn expand(template: &str, groups: &[&str]) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        if let Some((name, after)) = reference(after) {
            let group = name.parse().ok().and_then(|number: usize| groups.get(number).copied());
            text.push_str(group.unwrap_or_default());
            rest = after;
        } else {
            text.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    text + rest
}

/// The name of a group at the start of what follows a `$`, and the text after it.
fn reference(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(text.len());
    if end == 0 { None } else { Some(text.split_at(end)) }
}

/// A reference in `template` to a group that the pattern lacks. It would silently stand for nothing.
pub(super) fn missing_group(pattern: Option<&Pattern>, template: &str) -> Option<String> {
    let template = template.replace("$$", "");
    let mut groups = template.split('$').skip(1).filter_map(|rest| match rest.strip_prefix('{') {
        Some(rest) => rest.split('}').next(),
        None => rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next(),
    });
    let has = |group: &str| match pattern {
        None => false,
        Some(Pattern::Glob(pattern)) => {
            group.parse().is_ok_and(|number: usize| number <= pattern.matches('*').count())
        }
        Some(Pattern::Regex(regex)) => {
            group.parse().is_ok_and(|number: usize| number < regex.captures_len())
                || regex.capture_names().any(|name| name == Some(group))
        }
    };
    groups.find(|group| !group.is_empty() && !has(group)).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_does_what_its_regular_expression_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = |pieces: &[&str]| -> String {
            (0..random.usize(0..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        for _ in 0..5000 {
            let pattern = draw(&["a", "é", "*", "*"]);
            let text = draw(&["a", "é"]);
            let template = draw(&["$", "$1", "${2}", "$0", "{", "}", "x", "-"]);
            let regex = Pattern::try_from(pattern.replace('*', "(.*)")).unwrap();
            let glob = Pattern::Glob(pattern);
            let outcome = |pattern| {
                (fits(pattern, &text), rewrite(pattern, &text, &template), missing_group(pattern, &template))
            };
            assert_eq!(outcome(Some(&glob)), outcome(Some(&regex)), "{glob:?} {text} {template}");
        }
    }
}
