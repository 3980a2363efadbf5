//! Queries and the statements that change rows, parsed by `sqlparser`.

use sqlparser::ast::Query;
use sqlparser::dialect::{self as grammars, Dialect as Grammar};
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::cursor::Cursor;
use super::{Failure, Reader, Statement, repair};

/// The parser's levels of recursion. A subquery takes two.
const MAX_DEPTH: usize = 400;

/// Each of sqlparser's grammars lacks some of its engine's syntax that another has, and people misname dialects.
/// These are tried on the same tokens, so quotes keep their meaning.
const OTHER_GRAMMARS: [&dyn Grammar; 9] = [
    &grammars::GenericDialect,
    &grammars::SnowflakeDialect,
    &grammars::DatabricksDialect,
    &grammars::DuckDbDialect,
    &grammars::BigQueryDialect,
    &grammars::PostgreSqlDialect {},
    &grammars::MsSqlDialect {},
    &grammars::MySqlDialect {},
    &grammars::HiveDialect {},
];

impl Reader<'_> {
    /// Reads a SELECT, INSERT, UPDATE, DELETE or MERGE.
    pub(super) fn rows(&mut self, start: Cursor<'_>) {
        if let Some(query) = repair::written_to_directory(start) {
            return self.aside(query, None);
        }
        let inserts = repair::separate_inserts(start);
        for tokens in inserts.iter().map(Vec::as_slice).chain(inserts.is_empty().then_some(start.rest())) {
            match self.query(tokens) {
                Ok(query) => self.emit(Statement::Query { query, is_in_procedure: self.is_in_procedure }),
                Err(failure) => {
                    self.fail(failure);
                    let mut target = start.next();
                    target.skip("INTO OVERWRITE TABLE FROM IGNORE ONLY");
                    let changes = start.is("INSERT UPDATE DELETE MERGE") && !target.is("ALL FIRST TOP OR");
                    if let Some(name) = target.name().filter(|_| changes) {
                        self.emit(Statement::Touch(name));
                    }
                }
            }
        }
    }

    /// Parses all of `tokens`. A failure is that of the dialect's own grammar.
    pub(super) fn query(&self, tokens: &[TokenWithSpan]) -> Result<Box<Query>, Failure> {
        let own = self.dialect.grammar();
        let error = match parse(own, tokens) {
            Ok(query) => return Ok(query),
            Err(error) => error,
        };
        if error != ParserError::RecursionLimitExceeded {
            let repaired = repair::plainer(tokens);
            let repaired = repaired.iter().map(Vec::as_slice);
            let grammars = || std::iter::once(own).chain(OTHER_GRAMMARS);
            let mut attempts = (repaired.flat_map(|it| grammars().map(move |grammar| (grammar, it))))
                .chain(OTHER_GRAMMARS.map(|grammar| (grammar, tokens)));
            if let Some(query) = attempts.find_map(|(grammar, tokens)| parse(grammar, tokens).ok()) {
                return Ok(query);
            }
        }
        Err(self.failure(error))
    }

    fn failure(&self, error: ParserError) -> Failure {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
            let reason = format!("the statement is nested more than {} deep", MAX_DEPTH / 2);
            return Failure { place: self.place, reason };
        };
        // sqlparser gives the place only as the end of its message.
        let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((message, Location::new(line.parse().ok()?, column.parse().ok()?)))
        });
        let (message, place) = located.unwrap_or((&message, self.place));
        let message: String = message.chars().take(200).collect();
        Failure {
            place,
            reason: format!("the statement cannot be read as {}: {message}", self.dialect.name()),
        }
    }
}

fn parse(grammar: &dyn Grammar, tokens: &[TokenWithSpan]) -> Result<Box<Query>, ParserError> {
    let options = ParserOptions::new().with_trailing_commas(grammar.supports_trailing_commas());
    let parser = Parser::new(grammar).with_recursion_limit(MAX_DEPTH).with_options(options);
    let mut parser = parser.with_tokens_with_locations(tokens.to_vec());
    // Only as a statement does an INSERT get a dialect's own syntax.
    let query = match Cursor::new(tokens).is("INSERT REPLACE") {
        true => repair::as_query(parser.parse_statement()?),
        false => parser.parse_query()?,
    };
    match parser.peek_token_ref() {
        end if end.token == Token::EOF => Ok(query),
        other => parser.expected_ref("the end of the statement", other),
    }
}
