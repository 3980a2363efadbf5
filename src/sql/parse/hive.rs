//! The INSERT into several tables that only Hive and Spark have.

use sqlparser::tokenizer::TokenWithSpan;

use super::cursor::Cursor;
use crate::sql::budget;

/// Hive's `FROM t INSERT ... SELECT ... INSERT ... SELECT ...` as one statement for each INSERT.
/// `None` for any other statement. They are made one at a time, as each has a copy of what they share.
pub(super) fn separate_inserts(start: Cursor<'_>) -> Option<impl Iterator<Item = Vec<TokenWithSpan>>> {
    const MAX_INSERTS: usize = 256;
    let from = start.places().take_while(|_| start.is("FROM WITH")).find(|it| it.is("FROM SELECT INSERT"));
    let from = from.filter(|it| it.is("FROM"))?;
    let inserts: Vec<_> = from.places().filter(|it| it.is("INSERT")).collect();
    let first = *inserts.first()?;
    if inserts.len() > MAX_INSERTS
        || !budget::affords(budget::COLUMN * inserts.len() * start.up_to(first).len())
    {
        return None;
    }
    Some((0..inserts.len()).map(move |at| {
        let end = inserts.get(at + 1).copied().unwrap_or(Cursor::new(&[]));
        let insert = Cursor::new(inserts[at].up_to(end));
        let clauses = insert.find("WHERE GROUP HAVING ORDER SORT CLUSTER DISTRIBUTE LIMIT LATERAL QUALIFY");
        let clauses = clauses.unwrap_or(Cursor::new(&[]));
        [start.up_to(from), insert.up_to(clauses), from.up_to(first), clauses.rest()].concat()
    }))
}
