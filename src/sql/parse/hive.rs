//! The forms of INSERT that only Hive and Spark have.

use sqlparser::tokenizer::TokenWithSpan;

use super::cursor::Cursor;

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
        let clauses = insert.find("WHERE GROUP HAVING ORDER SORT CLUSTER DISTRIBUTE LIMIT LATERAL QUALIFY");
        let clauses = clauses.unwrap_or(Cursor::new(&[]));
        [start.up_to(from), insert.up_to(clauses), from.up_to(inserts[0]), clauses.rest()].concat()
    });
    if inserts.len() > MAX_INSERTS { Vec::new() } else { statements.collect() }
}
