//! The patterns by which a rule chooses names.

use regex_lite::Regex;
use serde::Deserialize;

/// A text in which `*` stands for any text.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Glob(pub Pattern);

/// A regular expression that must match all of a text.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern {
    /// What every match begins with. A file may have thousands of rules, and this rules most out at once.
    start: String,
    regex: Regex,
}

/// A regular expression that must match the end of a text. An empty one matches nothing.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Suffix(pub Regex);

/// It is compiled alone first, so that a stray bracket cannot pair with those around it.
fn compile(before: &str, pattern: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(pattern).and_then(|_| Regex::new(&format!("(?s){before}(?:{pattern})$")))
}

impl TryFrom<String> for Glob {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let regex = compile("^", &Vec::from_iter(text.split('*').map(regex_lite::escape)).join("(.*)"))?;
        Ok(Self(Pattern { start: text.split('*').take(1).collect(), regex }))
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { start: String::new(), regex: compile("^", &text)? })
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
    pattern.is_none_or(|it| text.starts_with(&it.start) && it.regex.is_match(text))
}

/// What `template` makes of a text that fits. `$1` is the first group, or what the first `*` stood for.
pub(super) fn rewrite(pattern: Option<&Pattern>, text: &str, template: &str) -> String {
    pattern.map_or_else(|| template.replace("$$", "$"), |it| it.regex.replace(text, template).into())
}

/// A reference in `template` to a group that the pattern lacks. It would silently stand for nothing.
pub(super) fn missing_group(pattern: Option<&Pattern>, template: &str) -> Option<String> {
    let template = template.replace("$$", "");
    let mut groups = template.split('$').skip(1).filter_map(|rest| match rest.strip_prefix('{') {
        Some(rest) => rest.split('}').next(),
        None => rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next(),
    });
    let has = |regex: &Regex, group: &str| {
        group.parse().is_ok_and(|number: usize| number < regex.captures_len())
            || regex.capture_names().any(|name| name == Some(group))
    };
    groups
        .find(|group| !group.is_empty() && pattern.is_none_or(|it| !has(&it.regex, group)))
        .map(String::from)
}
