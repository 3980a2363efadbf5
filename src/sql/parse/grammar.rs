//! Queries and the statements that change rows, parsed by `sqlparser`.

use sqlparser::ast::{self, ObjectName, Query, SetExpr};
use sqlparser::dialect::{self as grammars, Dialect as Grammar};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::cursor::Cursor;
use super::{Failure, Reader, Statement, files, hive, repair, skim};
use crate::sql::{Dialect, budget};
use crate::words;

/// The parser's levels of recursion. A subquery takes two.
const MAX_DEPTH: usize = 400;

/// The most [`items`] in one statement. Each takes up to 2.5 KB of its syntax tree, even a literal.
const MAX_ITEMS: usize = 500_000;

/// The most tokens of a statement that is tried again after it fails.
const MAX_RETRIED: usize = 50_000;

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
        if self.written_to_files(start) {
            return;
        }
        // T-SQL's `INSERT INTO t EXEC p` takes the rows that the procedure shows.
        if self.dialect == Dialect::TSql
            && start.is("INSERT")
            && let Some(call) = start.find("EXEC EXECUTE")
        {
            let mut after = call.next();
            if after.name().is_some() {
                let [select, brackets] = ["SELECT * FROM", "( )"]
                    .map(|it| repair::spelled(it).into_iter().map(TokenWithSpan::wrap).collect::<Vec<_>>());
                return self
                    .one_query(&[start.up_to(call), &select, call.next().up_to(after), &brackets].concat());
            }
        }
        match hive::separate_inserts(start) {
            Some(inserts) => inserts.for_each(|tokens| self.one_query(&tokens)),
            None => self.one_query(start.rest()),
        }
    }

    fn one_query(&mut self, tokens: &[TokenWithSpan]) {
        let is_in_procedure = self.is_in_procedure;
        let is_narrowed = Cursor::new(tokens)
            .places()
            .take(8)
            .any(|it| it.is("TOP PARTITION FOR IN") || it.is("REPLACE") && it.next().is("WHERE USING ON"));
        if let Some(reads) =
            self.parse_or_skim(tokens, |query| Statement::Query { query, is_in_procedure, is_narrowed })
        {
            self.emit(Statement::Skimmed { reads, target: skim::target(tokens) });
        }
    }

    /// Emits what `statement` makes of a query. If that cannot be parsed, or resolved within the budget, it gives
    /// the tables that the query seems to read.
    pub(super) fn parse_or_skim(
        &mut self,
        tokens: &[TokenWithSpan],
        statement: impl FnOnce(Box<Query>) -> Statement,
    ) -> Option<Vec<ObjectName>> {
        if !budget::has_run_out() {
            match self.query(tokens) {
                Ok(query) => {
                    self.emit(statement(query));
                    if !budget::has_run_out() {
                        return None;
                    }
                }
                Err(failure) => {
                    self.note_unseen(tokens, &failure);
                    self.fail(failure);
                }
            }
        }
        self.report_spent();
        Some(skim::reads(tokens))
    }

    /// Emits the ways in which a statement that cannot be parsed may read tables that it does not name.
    fn note_unseen(&mut self, tokens: &[TokenWithSpan], failure: &Failure) {
        let count = |token: Token| tokens.iter().filter(|it| it.token == token).count();
        let is_filled_in = |it: Cursor<'_>| {
            *it.token() == Token::LBrace
                || it.is("FROM JOIN")
                    && !it.next().is_done()
                    && it.next().ident().is_none()
                    && *it.next().token() != Token::LParen
        };
        if count(Token::LParen) > count(Token::RParen)
            || failure.reason.ends_with("EOF")
            || Cursor::new(tokens).each().any(is_filled_in)
        {
            self.emit(Statement::Gap);
        }
        for call in Cursor::new(tokens).each().filter(|it| *it.next().token() == Token::LParen) {
            call.ident().into_iter().for_each(|name| self.emit(Statement::Evaluate(vec![name].into())));
        }
    }

    /// Parses all of `tokens`. A failure is that of the dialect's own grammar.
    fn query(&self, tokens: &[TokenWithSpan]) -> Result<Box<Query>, Failure> {
        if items(tokens) > MAX_ITEMS {
            let reason = format!(
                "the statement has over {} items in its lists, brackets and queries; split it",
                words::number(MAX_ITEMS)
            );
            return Err(Failure { place: self.place, reason });
        }
        let own = self.dialect.grammar();
        // These would be parsed, but as something else.
        let plainer = match self.dialect {
            Dialect::Snowflake | Dialect::Generic => files::with_stages_as_strings(tokens),
            Dialect::BigQuery => repair::without_array_types(tokens),
            Dialect::Teradata => repair::without_phrases(tokens),
            _ => None,
        };
        let tokens = plainer.as_deref().unwrap_or(tokens);
        // DuckDB's grammar would take `total: a + b` for a path into JSON.
        let has_colon = self.dialect == Dialect::DuckDb && tokens.iter().any(|it| it.token == Token::Colon);
        let repaired = has_colon.then(|| repair::plainer(tokens)).flatten();
        if let Some(query) = repaired.and_then(|it| parse(own, &it).ok()) {
            return Ok(query);
        }
        let error = match parse(own, tokens) {
            Ok(query) => return Ok(query),
            Err(error) => error,
        };
        if error != ParserError::RecursionLimitExceeded && tokens.len() <= MAX_RETRIED {
            let repaired = repair::plainer(tokens);
            let repaired = repaired.iter().map(Vec::as_slice);
            let grammars = || std::iter::once(own).chain(OTHER_GRAMMARS);
            let mut attempts = (repaired.flat_map(|it| grammars().map(move |grammar| (grammar, it))))
                .chain(OTHER_GRAMMARS.map(|grammar| (grammar, tokens)));
            if let Some(query) = attempts.find_map(|(grammar, tokens)| parse(grammar, tokens).ok()) {
                return Ok(query);
            }
        }
        let mut failure = self.failure(error);
        if tokens
            .windows(2)
            .any(|it| it[0].token == Token::LBrace && matches!(it[1].token, Token::LBrace | Token::Mod))
        {
            failure.reason += "; it looks like a template, so give the SQL that is made from it";
        }
        Err(failure)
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

/// How large a syntax tree the tokens can make, as items of a list.
fn items(tokens: &[TokenWithSpan]) -> usize {
    let weight = |it: &TokenWithSpan| match &it.token {
        Token::Comma => 1,
        Token::LParen => 2,
        Token::Word(word) if word.keyword == Keyword::SELECT => 4,
        _ => 0,
    };
    tokens.iter().map(weight).sum()
}

fn parse(grammar: &dyn Grammar, tokens: &[TokenWithSpan]) -> Result<Box<Query>, ParserError> {
    let options = ParserOptions::new().with_trailing_commas(grammar.supports_trailing_commas());
    let parser = Parser::new(grammar).with_recursion_limit(MAX_DEPTH).with_options(options);
    let mut parser = parser.with_tokens_with_locations(tokens.to_vec());
    // Only as a statement does an INSERT get a dialect's own syntax.
    let query = match Cursor::new(tokens).is("INSERT REPLACE") {
        true => as_query(parser.parse_statement()?),
        false => parser.parse_query()?,
    };
    match parser.peek_token_ref() {
        end if end.token == Token::EOF => Ok(query),
        other => parser.expected_ref("the end of the statement", other),
    }
}

/// An INSERT as sqlparser has it after a WITH.
fn as_query(insert: ast::Statement) -> Box<Query> {
    Box::new(Query {
        with: None,
        body: Box::new(SetExpr::Insert(insert)),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    })
}
