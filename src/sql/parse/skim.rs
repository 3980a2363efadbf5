//! The tables of a statement that cannot be parsed. They are better than none, and come with a doubt.

use sqlparser::ast::ObjectName;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::Cursor;

/// The names that FROM, JOIN and USING list, but for those of CTEs and functions.
pub(super) fn reads(tokens: &[TokenWithSpan]) -> Vec<ObjectName> {
    /// What is known of one level of brackets.
    #[derive(Default)]
    struct Level {
        /// Not so in `extract(year FROM x)`.
        is_query: bool,
        is_in_from: bool,
    }
    let mut tables = Vec::new();
    let mut ctes = foldhash::HashSet::default();
    let mut level = Level { is_query: true, is_in_from: false };
    let mut outer = Vec::new();
    let mut before = Cursor::new(&[]);
    let mut last_name = None;
    for here in Cursor::new(tokens).each() {
        let is_comma = *here.token() == Token::Comma;
        level.is_query |= here.is("SELECT");
        level.is_in_from &= !here.is("SELECT WHERE GROUP HAVING ORDER QUALIFY WINDOW LIMIT SET VIEW ARRAY");
        let lists = here.is("FROM") && !before.is("DISTINCT DELETE")
            || here.is("JOIN") && !before.is("ARRAY")
            || here.is("USING");
        if *here.token() == Token::LParen {
            outer.push(std::mem::take(&mut level));
        } else if *here.token() == Token::RParen {
            level = outer.pop().unwrap_or_default();
        } else if level.is_query && (lists || is_comma && level.is_in_from) {
            level.is_in_from = true;
            let mut after = here.next();
            let is_name = !after.is("LATERAL UNNEST SAMPLE TABLE FIRST LAST");
            if is_name
                && let Some(name) = after.name()
                && *after.token() != Token::LParen
            {
                tables.push(name);
            }
        } else if before.is("WITH RECURSIVE") || *before.token() == Token::Comma && outer.is_empty() {
            last_name = here.ident();
        } else if here.is("AS") && *here.next().token() == Token::LParen {
            ctes.extend(before.ident().or(last_name.take()).map(|it| it.value.to_lowercase()));
        }
        before = here;
    }
    let is_cte = |name: &ObjectName| matches!(&name.0[..], [part] if part.as_ident().is_some_and(|it| ctes.contains(&it.value.to_lowercase())));
    tables.retain(|it| {
        !is_cte(it)
            && it.0.iter().filter_map(|it| it.as_ident()).next_back().is_some_and(|it| !it.value.is_empty())
    });
    tables
}

/// The table that an INSERT, UPDATE, DELETE or MERGE changes, or that a CREATE makes.
pub(super) fn target(tokens: &[TokenWithSpan]) -> Option<ObjectName> {
    let verb =
        Cursor::new(tokens).find("SELECT INSERT UPDATE DELETE MERGE CREATE").filter(|it| !it.is("SELECT"))?;
    let mut name = verb.next();
    if verb.is("CREATE") {
        name = verb.places().take(6).find(|it| it.is("TABLE VIEW"))?.next();
    }
    name.skip("INTO OVERWRITE TABLE FROM IGNORE ONLY IF NOT EXISTS OR REPLACE");
    if name.is("ALL FIRST WHEN TOP FUNCTION") { None } else { name.name() }
}
