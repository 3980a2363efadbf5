//! Queries that a log has put on one line, by writing each line break as `\n` or as a space.
//!
//! A comment runs to the end of its line, so in `-- nightly insert into t select a from s` it takes the query with it.

#[cfg(feature = "sql")]
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use super::{Dialect, DoubtKind, Settings};
use crate::{Error, Result};

/// The words that start a statement which writes.
const WRITES: [&str; 13] = [
    "insert", "create", "merge", "update", "delete", "replace", "copy", "unload", "drop", "alter",
    "truncate", "call", "execute",
];
/// Words that bring in tables, and are rare in prose.
const RARE_IN_PROSE: [&str; 5] = ["select", "join", "union", "insert", "merge"];
/// At how many places in a comment the query is sought. Each costs a reading.
const MAX_STARTS: usize = 8;

/// A query with its line breaks put back.
#[derive(Default)]
pub(crate) struct Restored {
    /// `None` if it lacked none.
    pub text: Option<String>,
    /// Why a part of it may still be hidden.
    pub doubt: Option<&'static str>,
}

/// What the tokens of one line show.
#[derive(Default)]
struct Marks {
    /// Whether `\n` or the like stands outside of every string, where SQL has no use for it.
    has_escapes: bool,
    /// Where the comment starts that takes the rest of the line.
    comment: Option<usize>,
    /// Whether more than comments comes before that.
    has_code: bool,
}

/// Fails if a comment seems to hide SQL, and it is not plain where the comment ends.
pub(crate) fn with_line_breaks(query: &str, settings: &Settings) -> Result<Restored> {
    let mut restored = Restored::default();
    // One tool may have escaped the backslashes that another wrote.
    for _ in 0..2 {
        let text = restored.text.as_deref().unwrap_or(query);
        if marks(text, settings.dialect).has_escapes {
            restored.text = Some(unescaped(text));
        }
    }
    let text = restored.text.as_deref().unwrap_or(query);
    let Marks { comment: Some(start), has_code, .. } = marks(text, settings.dialect) else {
        return Ok(restored);
    };
    let (code, comment) = text.split_at(start);
    let says = |list: &[&str]| words(comment).any(|(_, word)| is_among(word, list));
    let may_name_tables = says(&["from", "into", "using", "table"]);
    if !says(&RARE_IN_PROSE) && !may_name_tables && !says(&["set"]) {
        return Ok(restored);
    }
    if !has_code {
        let (prose, statement) = comment.split_at(end_of_comment(comment, settings).ok_or_else(hidden)?);
        restored.text = Some(format!("{code}{}\n{statement}", prose.trim_end()));
        restored.doubt = Some("the query is on one line, and was taken to start within its comment");
    } else if says(&RARE_IN_PROSE)
        || may_name_tables && !words(code).any(|(_, word)| is_among(word, &["from"]))
    {
        return Err(hidden());
    } else {
        restored.doubt = Some("the query is on one line, and its last comment may hide a part of it");
    }
    Ok(restored)
}

fn hidden() -> Error {
    Error::invalid(
        "the query is on one line, and it is not clear where its comment ends; export the text with its line breaks",
    )
}

/// Where a whole statement starts within a comment, if no other place would make it write something else.
fn end_of_comment(comment: &str, settings: &Settings) -> Option<usize> {
    let starts =
        words(comment).filter(|&(start, word)| starts_statement(word, &comment[start + word.len()..]));
    let mut readings = starts.take(MAX_STARTS).filter_map(|(start, _)| {
        let statement = &comment[start..];
        let lineage = super::read(statement, settings, &|_| None);
        let is_whole = marks(statement, settings.dialect).comment.is_none()
            && !lineage.doubts.iter().any(|it| it.kind == DoubtKind::Tables)
            && !lineage.reads().is_empty();
        is_whole.then_some((start, lineage))
    });
    let (start, first) = readings.next()?;
    let prose = comment[..start].to_lowercase();
    // With no words before it, or only a label such as `old:`, the statement may have been commented out.
    let has_prose = prose.contains(char::is_alphanumeric) && prose.trim_end().ends_with(is_end_of_prose);
    // A SELECT may be the end of a write, or of a longer query, that could not be read.
    let may_be_part =
        first.writes().is_empty() && WRITES.iter().chain(&["select"]).any(|it| prose.contains(it));
    let is_only = readings.all(|(_, other)| other.writes().is_subset(&first.writes()));
    (has_prose && !may_be_part && is_only).then_some(start)
}

/// A colon, a quote, a bracket or an arrow leads up to what follows it.
fn is_end_of_prose(last: char) -> bool {
    !":'\"`([=>".contains(last)
}

fn starts_statement(word: &str, rest: &str) -> bool {
    if !word.eq_ignore_ascii_case("with") {
        return is_among(word, &WRITES) || is_among(word, &["select"]);
    }
    // In prose, no `name AS` or `name (` follows.
    let mut next = rest.split_whitespace().skip_while(|it| is_among(it, &["recursive"]));
    let name = next.next().unwrap_or_default();
    let after = next.next().unwrap_or_default();
    name.contains('(') || after.starts_with('(') || words(after).take(1).any(|it| is_among(it.1, &["as"]))
}

/// Each with where it starts.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive(|it: char| !is_in_word(it)).map(move |piece| {
        end += piece.len();
        (end - piece.len(), piece.trim_end_matches(|it| !is_in_word(it)))
    })
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|it| it.eq_ignore_ascii_case(word))
}

fn unescaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => plain.push('\n'),
            Some('r') => plain.push('\r'),
            Some('t') => plain.push('\t'),
            Some(quoted @ ('\\' | '\'' | '"')) => plain.push(quoted),
            other => plain.extend(['\\'].into_iter().chain(other)),
        }
    }
    plain
}

/// A text of several lines has none.
#[cfg(feature = "sql")]
fn marks(text: &str, dialect: Dialect) -> Marks {
    let mut marks = Marks::default();
    let may_have_any = text.contains(['\\', '#']) || text.contains("--") || text.contains("//");
    if text.contains(['\n', '\r']) || text.len() > super::MAX_BYTES || !may_have_any {
        return marks;
    }
    let mut tokens = Vec::new();
    // The tokens before a fault are enough, and the reading proper reports it.
    _ = Tokenizer::new(dialect.grammar(), text).tokenize_with_location_into_buf(&mut tokens);
    let has_break = |text: &str| text.contains("\\n") || text.contains("\\r");
    for token in tokens {
        match token.token {
            Token::Whitespace(Whitespace::SingleLineComment { comment, prefix }) => {
                marks.has_escapes |= has_break(&comment);
                marks.comment = text.strip_suffix(&format!("{prefix}{comment}")).map(str::len);
            }
            Token::Whitespace(_) => {}
            Token::Backslash => {
                marks.has_escapes |= has_break(text) || text.contains("\\t") || text.contains("\\'")
            }
            _ => marks.has_code = true,
        }
    }
    marks
}

#[cfg(not(feature = "sql"))]
fn marks(_: &str, _: Dialect) -> Marks {
    Marks::default()
}
