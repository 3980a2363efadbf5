//! Where one statement ends and the next begins.

use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::cursor::Cursor;
use super::routines::Places;
use crate::sql::{Dialect, budget};

/// The texts between a script's semicolons, if each means the same on its own. Otherwise there are none.
pub(crate) fn separate(text: &str, dialect: Dialect) -> Vec<&str> {
    const WHOLE: &str = "ALTER ANALYZE CALL COMMENT COMMIT COPY CREATE DELETE DO DROP GRANT INSERT LOCK MERGE \
                         REFRESH RELEASE RENAME RESET REVOKE SAVEPOINT SELECT SET START TRUNCATE UPDATE USE \
                         VACUUM WITH";
    // The tokens of MySQL's conditional comments do not have their places in the text.
    let tokens =
        (!text.contains("/*!")).then(|| Tokenizer::new(dialect.grammar(), text).tokenize_with_location());
    let Some(Ok(tokens)) = tokens else { return Vec::new() };
    budget::start();
    let (mut places, mut start, mut texts) = (Places::new(text), 0, Vec::new());
    for piece in tokens.split_inclusive(|it| it.token == Token::SemiColon) {
        let semicolon = piece.last().filter(|it| it.token == Token::SemiColon);
        let first = Cursor::new(&piece[..piece.len() - usize::from(semicolon.is_some())]);
        let end = semicolon.map_or(text.len(), |it| places.offset(it.span.start));
        let is_transaction = first.is("BEGIN END")
            && (first.next().is_done() || first.next().is("TRANSACTION WORK ISOLATION"));
        let is_whole = first.is(WHOLE) && first.find("BEGIN").is_none() || is_transaction;
        match text.get(start..end) {
            Some(statement) if is_whole => texts.push(statement),
            _ if first.is_done() => {}
            _ => return Vec::new(),
        }
        start = end + 1;
    }
    if budget::is_spent() { Vec::new() } else { texts }
}

/// The runs of tokens between semicolons and between lines of `GO`. The last is what follows the last of those.
pub(super) fn pieces(tokens: &[TokenWithSpan], dialect: Dialect) -> Vec<&[TokenWithSpan]> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut last_line = 0;
    for (at, token) in tokens.iter().enumerate().filter(|(_, it)| !matches!(it.token, Token::Whitespace(_))) {
        let here = Cursor::new(&tokens[at..]);
        let line = token.span.start.line;
        let is_alone = || line > last_line && here.next().place().line != line;
        let is_go = matches!(dialect, Dialect::TSql | Dialect::Generic) && here.is("GO") && is_alone();
        if token.token == Token::SemiColon || is_go {
            pieces.push(&tokens[start..at]);
            start = at + 1;
        }
        last_line = line;
    }
    pieces.push(&tokens[start..]);
    if dialect == Dialect::TSql { pieces.into_iter().flat_map(without_semicolons).collect() } else { pieces }
}

/// T-SQL needs no semicolons. The words that start its statements are reserved, so one of them starts a
/// statement unless the one in hand has a use for it.
fn without_semicolons(tokens: &[TokenWithSpan]) -> Vec<&[TokenWithSpan]> {
    const ALWAYS: &str = "BEGIN CLOSE COMMIT CREATE DEALLOCATE DECLARE DENY GRANT OPEN PRINT RAISERROR RETURN \
                          REVOKE ROLLBACK THROW TRUNCATE USE WHILE";
    let mut pieces = Vec::new();
    let mut start = Cursor::new(tokens);
    // The last word that said what the statement in hand is, or what it has come to.
    let mut verb = start;
    let mut before = start;
    let mut open_cases = 0_usize;
    for here in start.places().skip(1) {
        let is_verb = here.is("SELECT INSERT UPDATE DELETE MERGE SET VALUES EXEC EXECUTE");
        let starts = if here.is("ELSE END") {
            open_cases == 0
        } else if here.is("DROP ALTER") {
            !before.is("OR") && (!start.is("ALTER") || here.next().is("TABLE VIEW PROC PROCEDURE"))
        } else if here.is("IF") {
            !(start.is("DROP ALTER") && here.next().is("EXISTS") && here.next().next().bracket().is_none())
        } else if is_verb {
            let is_awaited = verb.is("WITH") && !here.is("SET EXEC EXECUTE")
                || verb.is("INSERT") && here.is("SELECT EXEC EXECUTE")
                || here.is("SET") && (verb.is("UPDATE") || start.is("ALTER"))
                || here.is("VALUES")
                || here.is("MERGE") && here.next().is("JOIN");
            let joins = "UNION ALL EXCEPT INTERSECT AS FOR THEN ON OF AFTER GRANT DENY REVOKE WITH";
            let is_setting = before.is("ON") && start.is("SET");
            !is_awaited && (is_setting || !before.is(joins)) && *before.token() != Token::Comma
        } else {
            here.is(ALWAYS) && !before.is("WITH GRANT")
        };
        if starts {
            pieces.push(start.up_to(here));
            start = here;
        }
        if starts || is_verb || here.starts_cte() {
            verb = here;
        }
        open_cases = (open_cases + usize::from(here.is("CASE"))).saturating_sub(usize::from(here.is("END")));
        before = here;
    }
    pieces.push(start.rest());
    pieces
}
