//! Syntax that sqlparser lacks, rewritten as syntax that it has, with the same lineage.

use sqlparser::ast::{self, Query, SetExpr};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::Cursor;

/// The tokens without what only tunes a statement, and with standard words for vendors' own.
/// `None` if there is nothing to change.
pub(super) fn plainer(tokens: &[TokenWithSpan]) -> Option<Vec<TokenWithSpan>> {
    let mut plain = Vec::with_capacity(tokens.len());
    let mut is_changed = false;
    let (mut before, mut here) = (Cursor::new(&[]), Cursor::new(tokens));
    while !here.is_done() {
        let after = match rewrite(before, here) {
            Some((new, after)) => {
                is_changed = true;
                let span = here.rest()[0].span;
                plain.extend(new.into_iter().map(|token| TokenWithSpan::new(token, span)));
                after
            }
            None => {
                plain.extend_from_slice(here.up_to(here.next()));
                here.next()
            }
        };
        (before, here) = (here, after);
    }
    is_changed.then_some(plain)
}

/// What to put in place of the tokens from `here` to the cursor that is returned.
fn rewrite<'t>(before: Cursor<'t>, here: Cursor<'t>) -> Option<(Vec<Token>, Cursor<'t>)> {
    let next = here.next();
    let words = |text: &str, after| Some((text.split_whitespace().map(Token::make_keyword).collect(), after));
    let opens = before.is_done() || *before.token() == Token::LParen;
    let has_bracket = |it: Cursor<'_>| *it.token() == Token::LParen;
    let compares = before.ident().is_some() && !before.is("SELECT AS BY") && !next.is("FROM AS");
    let operator = |token| Some((vec![token], next)).filter(|_| compares && *next.token() != Token::Comma);
    match (here.token(), next.token()) {
        // T-SQL's `SET a += 1`.
        (Token::Plus | Token::Minus | Token::Mul | Token::Div, Token::Eq) => {
            return Some((vec![Token::Eq, before.token().clone(), here.token().clone()], next.next()));
        }
        (Token::Colon, _) if before.is("AS") => return words("", next),
        _ => {}
    }
    match here.word()?.to_ascii_uppercase().as_str() {
        "SEMANTIC_VIEW" => {
            let (view, after) = next.bracket()?;
            let name = view.up_to(view.find("METRICS DIMENSIONS FACTS")?);
            Some((name.iter().map(|it| it.token.clone()).collect(), after))
        }
        // Teradata's short forms.
        "SEL" => words("SELECT", next),
        "INS" | "UPSERT" if opens => words("INSERT", next),
        "UPD" if opens => words("UPDATE", next),
        "DEL" if opens => words("DELETE", next),
        "EQ" => operator(Token::Eq),
        "NE" => operator(Token::Neq),
        "LT" | "LE" => operator(Token::Lt),
        "GT" | "GE" => operator(Token::Gt),
        "MINUS" if next.starts_query() || next.is("ALL") => words("EXCEPT", next),
        "TABLE" if opens && !has_bracket(next) => {
            Some((vec![Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")], next))
        }
        // Hints, and limits on a change.
        "OPTION" if has_bracket(next) => words("", next.over()),
        "WITH" if has_bracket(next) && !opens && !next.starts_query() => words("", next.over()),
        "TOP" if before.is("INSERT UPDATE DELETE MERGE") => words("", next.over()),
        "WITH" if next.is("UR CS RS RR") && next.next().is_done() => words("", next.next()),
        "SCHEMA" if before.is("WITH") && next.is("EVOLUTION") => words("", next.next()),
        "WITH" if before.is("MERGE") => words("", next),
        "HASH" | "LOOP" | "MERGE" | "REMOTE" | "ANY" | "ALL" | "PASTE" | "POSITIONAL" if next.is("JOIN") => {
            words("", next)
        }
        "ANY" | "ALL" | "ASOF" if next.is("LEFT RIGHT INNER FULL") && !has_bracket(next.next()) => {
            words("", next)
        }
        "FINAL" if before.ident().is_some() && !before.is("FROM JOIN AS WITH SELECT") => words("", next),
        // The state of a table at some time has the lineage of the table.
        "AT" | "BEFORE" | "CHANGES" if has_bracket(next) && before.ident().is_some() => {
            words("", next.over())
        }
        "FOR" if next.is("VERSION TIMESTAMP SYSTEM_TIME SYSTEM_VERSION") && next.next().is("AS") => {
            let mut value = next.next();
            value.skip("AS OF TIMESTAMP DATE");
            words("", if has_bracket(value.next()) { value.next().over() } else { value.over() })
        }
        // Oracle's choice among the rows of a group is an order within it.
        "KEEP" if has_bracket(next) && next.next().is("DENSE_RANK") => {
            let new = vec![Token::make_keyword("WITHIN"), Token::make_keyword("GROUP"), Token::LParen];
            Some((new, next.next().next().next()))
        }
        // Spark needs no AS in a CTE.
        _ if (before.is("WITH") || *before.token() == Token::Comma)
            && has_bracket(next)
            && next.next().is("SELECT")
            && (before.is("WITH") || next.over().is("SELECT INSERT"))
            && !next.over().is("AS") =>
        {
            Some((vec![here.token().clone(), Token::make_keyword("AS")], next))
        }
        _ => None,
    }
}

/// The query of Hive's `INSERT OVERWRITE DIRECTORY`.
pub(super) fn written_to_directory(mut start: Cursor<'_>) -> Option<Cursor<'_>> {
    let is_insert = start.eat("INSERT") && start.eat("OVERWRITE");
    start.skip("LOCAL");
    start.places().take_while(|_| is_insert && start.is("DIRECTORY")).find(|it| it.starts_query())
}

/// Hive's `FROM t INSERT ... SELECT ... INSERT ... SELECT ...` as one statement for each INSERT.
/// Empty for any other statement.
pub(super) fn separate_inserts(start: Cursor<'_>) -> Vec<Vec<TokenWithSpan>> {
    /// Each INSERT gets a copy of what they share.
    const MAX_INSERTS: usize = 256;
    let from = start.places().take_while(|_| start.is("FROM WITH")).find(|it| it.is("FROM SELECT INSERT"));
    let Some(from) = from.filter(|it| it.is("FROM")) else { return Vec::new() };
    let inserts: Vec<_> = from.places().filter(|it| it.is("INSERT")).collect();
    let ends = inserts.iter().skip(1).copied().chain([Cursor::new(&[])]);
    let statements = inserts.iter().zip(ends).map(|(insert, end)| {
        let insert = Cursor::new(insert.up_to(end));
        let clauses = insert.find("WHERE GROUP HAVING ORDER SORT CLUSTER DISTRIBUTE LIMIT LATERAL");
        let clauses = clauses.unwrap_or(Cursor::new(&[]));
        [start.up_to(from), insert.up_to(clauses), from.up_to(inserts[0]), clauses.rest()].concat()
    });
    if inserts.len() > MAX_INSERTS { Vec::new() } else { statements.collect() }
}

/// An INSERT as sqlparser has it after a WITH.
pub(super) fn as_query(insert: ast::Statement) -> Box<Query> {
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
