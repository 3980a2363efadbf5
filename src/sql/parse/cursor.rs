//! A place in a run of tokens, for the parts of a statement that are skimmed and not parsed.

use sqlparser::ast::{Ident, ObjectName};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use crate::sql::budget;

/// It never rests on white space. Lists of words are written as one string, with spaces between.
///
/// A search may start at every token, so it pays the budget, and finds the end if that is spent.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    rest: &'t [TokenWithSpan],
}

impl<'t> Cursor<'t> {
    pub fn new(tokens: &'t [TokenWithSpan]) -> Self {
        let blank = tokens.iter().take_while(|it| matches!(it.token, Token::Whitespace(_))).count();
        budget::spend(blank / 16);
        Self { rest: &tokens[blank..] }
    }

    pub fn rest(self) -> &'t [TokenWithSpan] {
        self.rest
    }

    /// The tokens from here to a later cursor.
    pub fn up_to(self, later: Self) -> &'t [TokenWithSpan] {
        &self.rest[..self.rest.len().saturating_sub(later.rest.len())]
    }

    pub fn is_done(self) -> bool {
        self.rest.is_empty()
    }

    pub fn token(self) -> &'t Token {
        self.rest.first().map_or(&Token::EOF, |it| &it.token)
    }

    pub fn place(self) -> Location {
        self.rest.first().map_or(Location::empty(), |it| it.span.start)
    }

    /// One token on.
    pub fn next(self) -> Self {
        Self::new(self.rest.get(1..).unwrap_or_default())
    }

    /// One token on, or past the whole of a bracket.
    pub fn over(self) -> Self {
        self.bracket().map_or_else(|| self.next(), |(_, after)| after)
    }

    /// What lies within the round bracket that opens here, and after it.
    pub fn bracket(self) -> Option<(Self, Self)> {
        if *self.token() != Token::LParen {
            return None;
        }
        if budget::is_spent() {
            return Some((Self::new(&[]), Self::new(&[])));
        }
        let mut depth = 0;
        let end = self.rest.iter().position(|it| {
            depth += i32::from(it.token == Token::LParen) - i32::from(it.token == Token::RParen);
            depth == 0
        });
        let (inside, after) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        budget::spend(inside.len() / 4);
        Some((Self::new(&inside[1..]), Self::new(after).next()))
    }

    /// Each token from here on.
    pub fn each(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |it| Some(it.next())).take_while(|it| !it.is_done())
    }

    /// Each place from here on that is outside brackets.
    pub fn places(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |it| Some(it.over()))
            .take_while(|it| !it.is_done() && budget::affords(1))
    }

    /// The first of `words` outside brackets.
    pub fn find(self, words: &str) -> Option<Self> {
        self.places().find(|it| it.is(words))
    }

    /// The start of each item of a list with commas.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let later = self.places().filter(|it| *it.token() == Token::Comma).map(Self::next);
        std::iter::once(self).chain(later)
    }

    /// The word here, unless it is quoted.
    pub fn word(self) -> Option<&'t str> {
        match self.token() {
            Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
            _ => None,
        }
    }

    /// Whether one of `words` is here.
    pub fn is(self, words: &str) -> bool {
        self.word().is_some_and(|word| words.split(' ').any(|it| it.eq_ignore_ascii_case(word)))
    }

    /// Moves past one of `words`, if it is here.
    pub fn eat(&mut self, words: &str) -> bool {
        let is_here = self.is(words);
        if is_here {
            *self = self.next();
        }
        is_here
    }

    /// Moves past any run of `words`.
    pub fn skip(&mut self, words: &str) {
        while self.eat(words) {}
    }

    /// The text of the string that is here.
    pub fn string(self) -> Option<&'t str> {
        match self.token() {
            Token::DollarQuotedString(string) => Some(&string.value),
            Token::SingleQuotedString(text)
            | Token::DoubleQuotedString(text)
            | Token::NationalStringLiteral(text)
            | Token::TripleSingleQuotedString(text)
            | Token::TripleDoubleQuotedString(text) => Some(text),
            _ => None,
        }
    }

    pub fn ident(self) -> Option<Ident> {
        match self.token() {
            Token::Word(word) => Some(word.to_ident(self.rest.first()?.span)),
            Token::DoubleQuotedString(text) => Some(Ident::with_quote('"', text)),
            _ => None,
        }
    }

    /// Moves past a dotted name. A part may be empty, as in `db..t`, or have hyphens, as BigQuery's projects do.
    pub fn name(&mut self) -> Option<ObjectName> {
        if self.is("IDENTIFIER")
            && let Some((inside, after)) = self.next().bracket()
        {
            return inside.string().map(name_in_string).inspect(|_| *self = after);
        }
        let mut parts = vec![self.ident()?];
        let mut rest = &self.rest[1..];
        while let (Some(next), Some(last)) = (rest.first(), parts.last_mut()) {
            match &next.token {
                Token::Period => parts.push(Ident::new("")),
                Token::Word(_) | Token::DoubleQuotedString(_) if last.value.is_empty() => {
                    *last = Self { rest }.ident()?;
                }
                Token::Word(_) | Token::Minus | Token::Number(..) if last.quote_style.is_none() => {
                    // The tokenizer takes the dot after a digit for a decimal point.
                    let text = next.token.to_string();
                    let mut pieces = text.split('.');
                    last.value.extend(pieces.next());
                    parts.extend(pieces.map(Ident::new));
                }
                _ => break,
            }
            rest = &rest[1..];
        }
        *self = Self::new(rest);
        Some(parts.into())
    }

    /// Whether a query starts here, perhaps in brackets.
    pub fn starts_query(mut self) -> bool {
        while *self.token() == Token::LParen && budget::affords(1) {
            self = self.next();
        }
        self.is("SELECT SEL") || self.starts_cte()
    }

    /// Tells `WITH x AS (` from the WITH of options and hints.
    pub fn starts_cte(mut self) -> bool {
        if !self.eat("WITH") {
            return false;
        }
        let after_name = self.next();
        let after_columns = after_name.bracket().map_or(after_name, |(_, after)| after);
        let body = after_columns.next();
        let opens = *body.token() == Token::LParen || body.is("MATERIALIZED NOT");
        let is_option = self.is("TAG DATA SCHEMABINDING ENCRYPTION") && !after_name.is("AS");
        self.is("RECURSIVE") || self.ident().is_some() && after_columns.is("AS") && opens && !is_option
    }
}

/// The table that a string names, as in `IDENTIFIER('db."T"')`.
pub(in crate::sql) fn name_in_string(text: &str) -> ObjectName {
    let part = |it: &str| {
        if it.starts_with('"') { Ident::with_quote('"', it.trim_matches('"')) } else { Ident::new(it) }
    };
    Vec::from_iter(text.split('.').map(part)).into()
}

/// Where the text of the string at a cursor starts.
pub(super) fn inside_quotes(string: Cursor<'_>) -> Location {
    let quote = match string.token() {
        Token::DollarQuotedString(it) => 2 + it.tag.as_ref().map_or(0, String::len) as u64,
        _ => 1,
    };
    Location::new(string.place().line, string.place().column + quote)
}
