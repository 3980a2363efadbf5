//! Digests that are the same for texts which differ only in what does not matter.

use std::fmt::Write;

use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use twox_hash::XxHash3_64;

use super::MAX_BYTES;
use super::cursor::Cursor;
use crate::sql::{Dialect, budget};

/// A digest of a text without its comments, spaces and literals, and with a list of any length as one item.
pub(crate) fn without_literals(text: &str, dialect: Dialect) -> u64 {
    digest(text, dialect, |tokens, out| {
        let mut is_in_keys = false;
        let mut before = Cursor::new(&[]);
        for here in Cursor::new(tokens).each() {
            let ends_keys = here.is("LIMIT SELECT") || matches!(here.token(), Token::LParen | Token::RParen);
            is_in_keys = here.is("BY") || is_in_keys && !ends_keys;
            let starts_key = is_in_keys && (before.is("BY") || *before.token() == Token::Comma);
            before = here;
            // In `GROUP BY 1` a number names a column.
            let is_literal = match here.token() {
                Token::Number(..) => !starts_key,
                Token::Placeholder(_) | Token::HexStringLiteral(_) | Token::EscapedStringLiteral(_) => true,
                _ => here.string().is_some() || here.is("TRUE FALSE"),
            };
            match here.token() {
                _ if is_literal => {
                    out.truncate(out.strip_suffix("- ").map_or(out.len(), str::len));
                    out.push_str("? ");
                }
                Token::SemiColon if here.next().is_done() => {}
                _ => add(here, out),
            }
            for (repeated, once) in [("? , ? ", "? "), ("( ? ) , ( ? ) ", "( ? ) ")] {
                if out.ends_with(repeated) {
                    out.truncate(out.len() - repeated.len() + once.len());
                }
            }
        }
    })
}

/// A digest of a query without its select lists, and without the databases and schemas of its tables.
pub(crate) fn outline(text: &str, dialect: Dialect) -> u64 {
    digest(text, dialect, |tokens, out| {
        let mut here = Cursor::new(tokens);
        while !here.is_done() {
            add(here, out);
            let mut next = here.next();
            if here.is("SELECT") {
                next = end_of_select_list(next, out);
            } else if here.is("FROM JOIN")
                && let Some(table) = next.name().and_then(|mut it| it.0.pop())
            {
                _ = write!(out, "{table} ");
            }
            here = next;
        }
    })
}

/// Keeps the words of the list that bear on the rows.
fn end_of_select_list<'t>(start: Cursor<'t>, out: &mut String) -> Cursor<'t> {
    let mut before = Cursor::new(&[]);
    for here in start.places() {
        let ends = here.is("WHERE UNION INTERSECT") || here.is("FROM") && !(before.is("DISTINCT"));
        if ends || *here.token() == Token::RParen {
            return here;
        } else if here.is("DISTINCT TOP ON") || here.word().is_some_and(crate::sql::resolve::gives_rows) {
            let argument = here.next();
            let end = if here.is("DISTINCT") { argument } else { argument.over() };
            Cursor::new(here.up_to(end)).each().for_each(|it| add(it, out));
        }
        before = here;
    }
    Cursor::new(&[])
}

/// A text that has no tokens, or is too complex, stands for itself.
fn digest(text: &str, dialect: Dialect, write: impl FnOnce(&[TokenWithSpan], &mut String)) -> u64 {
    let tokens =
        (text.len() <= MAX_BYTES).then(|| Tokenizer::new(dialect.grammar(), text).tokenize_with_location());
    let Some(Ok(tokens)) = tokens else { return XxHash3_64::oneshot(text.as_bytes()) };
    let mut out = String::with_capacity(text.len());
    budget::start();
    write(&tokens, &mut out);
    XxHash3_64::oneshot(if budget::is_spent() { text } else { &out }.as_bytes())
}

fn add(here: Cursor<'_>, out: &mut String) {
    let start = out.len();
    _ = write!(out, "{} ", here.token());
    if here.word().is_some() {
        out[start..].make_ascii_lowercase();
    }
}
