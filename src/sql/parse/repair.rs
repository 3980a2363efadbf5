//! Syntax that sqlparser lacks, rewritten as syntax that it has, with the same lineage.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::Cursor;
use crate::sql::budget;

/// The tokens without what only tunes a statement, and with standard words for vendors' own.
/// `None` if there is nothing to change.
pub(super) fn plainer(tokens: &[TokenWithSpan]) -> Option<Vec<TokenWithSpan>> {
    let mut plain = Vec::with_capacity(tokens.len());
    let mut is_changed = false;
    let (mut before, mut here) = (Cursor::new(&[]), Cursor::new(tokens));
    while !here.is_done() {
        if budget::is_spent() {
            return None;
        }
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

/// BigQuery's `ARRAY<STRING>[]` without its type. `None` if there is none.
pub(super) fn without_array_types(tokens: &[TokenWithSpan]) -> Option<Vec<TokenWithSpan>> {
    let mut here = Cursor::new(tokens);
    let mut plain = Vec::new();
    while let Some(array) = here.each().find(|it| it.is("ARRAY") && *it.next().token() == Token::Lt) {
        let mut open = 0;
        let last = budget::metered(array.next().each(), 1).find(|it| {
            open += match it.token() {
                Token::Lt => 1,
                Token::Gt => -1,
                Token::ShiftRight => -2,
                _ => 0,
            };
            open <= 0
        });
        let after = last?.next();
        plain.extend_from_slice(here.up_to(if *after.token() == Token::LBracket { array } else { after }));
        here = after;
    }
    (!plain.is_empty()).then(|| [&plain, here.rest()].concat())
}

/// The tokens without the phrases with which Teradata formats a column, as in `born (TITLE 'Birthday')`.
pub(super) fn without_phrases(tokens: &[TokenWithSpan]) -> Option<Vec<TokenWithSpan>> {
    let mut here = Cursor::new(tokens);
    let mut plain = Vec::new();
    let is_phrase = |it: &Cursor<'_>| {
        has_bracket(*it) && it.next().is("TITLE FORMAT") && it.next().next().string().is_some()
    };
    while let Some(phrase) = here.each().find(is_phrase) {
        plain.extend_from_slice(here.up_to(phrase));
        here = phrase.over();
    }
    (!plain.is_empty()).then(|| [&plain, here.rest()].concat())
}

/// What to put in place of the tokens from `here` to the cursor that is returned.
type Rewrite<'t> = Option<(Vec<Token>, Cursor<'t>)>;

fn rewrite<'t>(before: Cursor<'t>, here: Cursor<'t>) -> Rewrite<'t> {
    let dropped = tuning(before, here).map(|after| (Vec::new(), after));
    dropped.or_else(|| synonym(before, here)).or_else(|| reshaped(before, here))
}

/// Words of SQL, with spaces between all tokens.
pub(super) fn spelled(text: &str) -> Vec<Token> {
    let token = |word| match word {
        "(" => Token::LParen,
        ")" => Token::RParen,
        "*" => Token::Mul,
        "=" => Token::Eq,
        "," => Token::Comma,
        "." => Token::Period,
        _ => Token::make_keyword(word),
    };
    text.split_whitespace().map(token).collect()
}

fn copied(from: Cursor<'_>, to: Cursor<'_>) -> Vec<Token> {
    let tokens = from.up_to(to).iter().map(|it| &it.token);
    tokens
        .take_while(|it| budget::affords(budget::COLUMN + budget::of_text(&it.to_string())))
        .cloned()
        .collect()
}

/// The first of `words` outside brackets, or else the end of the bracket or the statement that `start` is in.
fn until<'t>(start: Cursor<'t>, words: &str) -> Cursor<'t> {
    start.places().find(|it| it.is(words) || *it.token() == Token::RParen).unwrap_or(Cursor::new(&[]))
}

fn has_bracket(here: Cursor<'_>) -> bool {
    *here.token() == Token::LParen
}

/// The end of a hint, a lock, a sample or a choice of version that starts here. None of them bears on lineage.
fn tuning<'t>(before: Cursor<'t>, here: Cursor<'t>) -> Option<Cursor<'t>> {
    const CLAUSES: &str = "WHERE JOIN INNER LEFT RIGHT FULL CROSS ON GROUP ORDER UNION LIMIT";
    let next = here.next();
    let follows_name = before.ident().is_some() && !before.is("FROM JOIN AS WITH SELECT BY");
    let is_change = before.is("INSERT UPDATE DELETE MERGE");
    Some(match here.word()?.to_ascii_uppercase().as_str() {
        "OPTION" if has_bracket(next) => next.over(),
        "WITH" if has_bracket(next) && !next.starts_query() => next.over(),
        "WITH" if next.is("UR CS RS RR") && next.next().is_done() => next.next(),
        "WITH" if is_change && next.is("SCHEMA") => next.next().next(),
        "TOP" if is_change => next.over(),
        "HASH" | "LOOP" | "MERGE" | "REMOTE" | "ANY" | "ALL" | "ASOF" | "PASTE" | "POSITIONAL"
        | "DIRECTED"
            if next.is("JOIN") =>
        {
            next
        }
        "ANY" | "ALL" | "ASOF" if next.is("LEFT RIGHT INNER FULL") && !has_bracket(next.next()) => next,
        "FULL" | "LEFT" | "INNER" | "OUTER"
            if next.is("UNION") || next.is("OUTER") && next.next().is("UNION") =>
        {
            next
        }
        "FINAL" if follows_name => next,
        "STREAM" if before.is("FROM JOIN") && next.ident().is_some() => next,
        "VARIADIC" | "SIBLINGS" => next,
        "BULK" if next.is("COLLECT") => next.next(),
        "ALL" | "DISTINCT" if before.is("BY") && next.is("CUBE ROLLUP GROUPING") => next,
        "AT" | "BEFORE" | "CHANGES" | "SUBPARTITION" if has_bracket(next) && follows_name => next.over(),
        "FOR" if next.is("VERSION TIMESTAMP SYSTEM_TIME SYSTEM_VERSION") && next.next().is("AS ALL") => {
            let mut value = next.next();
            value.skip("AS OF TIMESTAMP DATE");
            if has_bracket(value.next()) { value.next().over() } else { value.over() }
        }
        "AS" if next.is("OF") && next.next().is("SCN TIMESTAMP SYSTEM") => until(next, CLAUSES),
        "FOR" if next.is("UPDATE SHARE XML JSON") && !next.next().is("IN") => until(next, "UNION"),
        "LOCK" if next.is("IN") => until(next, "UNION"),
        "USING" if next.is("SAMPLE") => until(next, CLAUSES),
        "USING" if next.is("KEY") => next.next().over(),
        "SEARCH" | "CYCLE" if *before.token() == Token::RParen && until(next, "SET SELECT").is("SET") => {
            until(next, "SELECT")
        }
        "FROM" if next.is("FIRST LAST") && next.next().is("OVER IGNORE RESPECT") => next.next(),
        // Databricks says which rows an INSERT replaces.
        "REPLACE" if next.is("WHERE USING") => {
            next.places().find(|it| it.starts_query() || it.is("VALUES"))?
        }
        // That of a trigger or a procedure, with no semicolon before it.
        "END" if next.is_done() && *before.token() == Token::RParen => next,
        _ => return None,
    })
}

/// A vendor's word or sign, as the usual one.
fn synonym<'t>(before: Cursor<'t>, here: Cursor<'t>) -> Rewrite<'t> {
    let next = here.next();
    let opens = before.is_done() || has_bracket(before);
    let compares = before.ident().is_some()
        && !before.is("SELECT AS BY")
        && !next.is("FROM AS")
        && *next.token() != Token::Comma;
    let is_operand = matches!(
        before.token(),
        Token::Eq
            | Token::Neq
            | Token::Lt
            | Token::Gt
            | Token::LtEq
            | Token::GtEq
            | Token::Comma
            | Token::LParen
    );
    let words = |text, after| Some((spelled(text), after));
    match (here.token(), next.token()) {
        (Token::Plus | Token::Minus | Token::Mul | Token::Div, Token::Eq) => {
            return Some((vec![Token::Eq, before.token().clone(), here.token().clone()], next.next()));
        }
        (Token::ShiftLeft | Token::ShiftRight, _) if !next.is_done() => {
            return Some((vec![Token::Plus], next));
        }
        (Token::Colon, _) if before.is("AS") => return words("", next),
        // The parameters of drivers: `%s`, `%(name)s` and `?`.
        (Token::Mod, _) if is_operand && next.is("s") => return words("NULL", next.next()),
        (Token::Mod, _) if is_operand && next.over().is("s") => return words("NULL", next.over().next()),
        (Token::Question, _) if is_operand => return words("NULL", next),
        // The place in a tuple, as in `pair.1`.
        (Token::Number(digits, _), _)
            if digits.starts_with('.') && before.up_to(here).len() == 1 && !is_operand =>
        {
            return words("", next);
        }
        _ => {}
    }
    match here.word()?.to_ascii_uppercase().as_str() {
        _ if before.is("NEXT FIRST") && next.is("ROW ROWS") => {
            Some((vec![Token::Number("1".into(), false)], next))
        }
        // A function that is named as a keyword, after its schema.
        "NULL" | "TRUE" | "FALSE" if *before.token() == Token::Period => words("named", next),
        "SEL" => words("SELECT", next),
        "INS" | "UPSERT" if opens => words("INSERT", next),
        "UPD" if opens => words("UPDATE", next),
        "DEL" if opens => words("DELETE", next),
        "EQ" | "NE" | "LT" | "LE" | "GT" | "GE" if compares => words("=", next),
        "ISNULL" if compares && !has_bracket(next) => words("IS NULL", next),
        "MINUS" if next.starts_query() || next.is("ALL") => words("EXCEPT", next),
        "UNIQUE" if before.is("SELECT") => words("DISTINCT", next),
        "TABLE" if opens && before.is_done() => words("SELECT * FROM", next),
        "FROM" if has_bracket(before) && !until(next, "SELECT").is("SELECT") => words("SELECT * FROM", next),
        "ALL" if before.is("UPDATE") && next.is("BY") => words("SET *", next.next().next()),
        "ALL" if before.is("INSERT") && next.is("BY") => words("*", next.next().next()),
        "CONFLICT" if has_bracket(next) => words("CONFLICT", until(next, "DO")),
        // Oracle's choice among the rows of a group is an order within it.
        "KEEP" if has_bracket(next) && next.next().is("DENSE_RANK") => {
            words("WITHIN GROUP (", next.next().next().next())
        }
        _ => None,
    }
}

/// A vendor's clause, as another with the same lineage.
fn reshaped<'t>(before: Cursor<'t>, here: Cursor<'t>) -> Rewrite<'t> {
    let next = here.next();
    let opens = before.is_done() || has_bracket(before);
    let is_argument = (has_bracket(before) || *before.token() == Token::Comma) && !next.is("FROM AS");
    let mut after_name = next;
    let names_something = here.is("TABLE MODEL") && after_name.name().is_some();
    let parts = match here.word()?.to_ascii_uppercase().as_str() {
        "TABLE" if is_argument && names_something => {
            (vec![spelled("( SELECT * FROM"), copied(next, after_name), spelled(")")], after_name)
        }
        "MODEL" if is_argument && names_something => (vec![spelled("NULL")], after_name),
        "SEMANTIC_VIEW" => {
            let (view, after) = next.bracket()?;
            (vec![copied(view, view.find("METRICS DIMENSIONS FACTS")?)], after)
        }
        // MySQL's `UPDATE a, b SET`.
        "UPDATE" if before.is_done() => {
            let set = next.find("SET")?;
            let commas = next.places().take_while(|it| !it.is("SET"));
            let mut tables = copied(next, set);
            let mut commas = commas.filter(|it| *it.token() == Token::Comma).peekable();
            commas.peek()?;
            commas.for_each(|comma| tables[next.up_to(comma).len()] = Token::make_keyword("JOIN"));
            (vec![spelled("UPDATE"), tables], set)
        }
        // DuckDB's `PIVOT t ON year USING sum(n)`, whose columns follow from the data.
        "PIVOT" if opens => {
            let on = until(next, "ON");
            let end = until(next, "GROUP ORDER LIMIT");
            let using = Some(until(on, "USING")).filter(|it| it.is("USING") && on.is("ON"))?;
            let values = Some(until(on, "IN USING")).filter(|it| it.is("IN"));
            let keys = copied(on.next(), values.unwrap_or(using));
            let values = values.map_or_else(|| spelled("IN ( ANY )"), |it| copied(it, using));
            let cells = copied(using.next(), end);
            if end.is("GROUP") {
                // The columns that are grouped by, and then others of any name.
                let groups = copied(end.next().next(), until(end, "ORDER LIMIT"));
                let others = [spelled(", ("), cells, spelled(","), keys, spelled(") . * FROM")].concat();
                (vec![spelled("SELECT"), groups, others, copied(next, on)], end)
            } else {
                let body = [cells, spelled("FOR"), keys, values].concat();
                (
                    vec![spelled("SELECT * FROM"), copied(next, on), spelled("PIVOT ("), body, spelled(")")],
                    end,
                )
            }
        }
        "UNPIVOT" if opens => {
            let on = Some(until(next, "ON")).filter(|it| it.is("ON"))?;
            let end = until(next, "ORDER LIMIT");
            let into = until(on, "INTO ORDER LIMIT");
            let (label, value) = match into.is("INTO") {
                true => (vec![into.next().next().token().clone()], copied(until(into, "VALUE").next(), end)),
                false => (spelled("name"), spelled("value")),
            };
            let body =
                [value, spelled("FOR"), label, spelled("IN ("), copied(on.next(), into), spelled(") )")]
                    .concat();
            (vec![spelled("SELECT * FROM"), copied(next, on), spelled("UNPIVOT ("), body], end)
        }
        // ClickHouse's `WITH a + b AS total SELECT`. A lateral subquery puts the same names in reach.
        "WITH" if opens && !here.starts_cte() && !next.next().starts_query() => {
            let select = Some(until(next, "SELECT")).filter(|it| it.is("SELECT"))?;
            let from = Some(until(select, "FROM")).filter(|it| it.is("FROM"))?;
            let tail = until(from, "PREWHERE WHERE GROUP HAVING ORDER LIMIT SETTINGS UNION");
            (
                vec![
                    copied(select, tail),
                    spelled("CROSS JOIN LATERAL ( SELECT"),
                    copied(next, select),
                    spelled(")"),
                ],
                tail,
            )
        }
        // DuckDB's `SELECT total: a + b`. A path into JSON has no space after its colon.
        _ if (before.is("SELECT") || *before.token() == Token::Comma)
            && *next.token() == Token::Colon
            && next.up_to(next.next()).len() > 1 =>
        {
            let ends = |it: &Cursor<'_>| {
                it.is("FROM") || matches!(it.token(), Token::Comma | Token::RParen | Token::RBrace)
            };
            let end = next.places().find(ends).filter(|it| it.is("FROM") || *it.token() == Token::Comma)?;
            (vec![copied(next.next(), end), spelled("AS"), copied(here, next)], end)
        }
        // Spark needs no AS in a CTE.
        _ if (before.is("WITH") || *before.token() == Token::Comma)
            && has_bracket(next)
            && next.next().is("SELECT")
            && (before.is("WITH") || next.over().is("SELECT INSERT"))
            && !next.over().is("AS") =>
        {
            (vec![copied(here, next), spelled("AS")], next)
        }
        _ => return None,
    };
    Some((parts.0.concat(), parts.1))
}
