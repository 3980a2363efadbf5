//! The definitions of procedures, functions and macros.

use sqlparser::ast::ObjectName;
use sqlparser::tokenizer::{Location, Token};
use twox_hash::XxHash3_64;

use super::cursor::Cursor;
use super::ddl::{column_names, object_kind};
use super::{Reader, Statement};
use crate::sql::{Dialect, Effect, Fate};

/// The routines that other statements call by name.
const CALLED: &str = "PROCEDURE PROC FUNCTION MACRO";
/// What else CREATE makes that has statements in it.
const OTHERS: &str = "TASK PIPE TRIGGER EVENT PACKAGE";

/// The word that says which kind of routine a statement defines.
pub(super) fn routine_kind(start: Cursor<'_>) -> Option<Cursor<'_>> {
    object_kind(start).filter(|it| start.is("CREATE ALTER REPLACE") && (it.is(CALLED) || it.is(OTHERS)))
}

/// A routine's name, its parameters, and what follows them.
fn header(kind: Cursor<'_>) -> (Option<ObjectName>, Vec<Cursor<'_>>, Cursor<'_>) {
    let mut rest = kind.next();
    rest.skip("IF NOT EXISTS BODY");
    let name = rest.name();
    let Some((inside, after)) = rest.bracket() else {
        // T-SQL needs no brackets.
        let listed = rest.places().take_while(|it| !it.is("AS IS BEGIN"));
        return (name, listed.filter(|it| it.word().is_some_and(|it| it.starts_with('@'))).collect(), rest);
    };
    (name, inside.items().filter(|it| !it.is_done()).collect(), after)
}

/// The semicolon or the GO that ends a definition. `start` has all the rest of the script.
fn end_of(start: Cursor<'_>, dialect: Dialect) -> Option<Cursor<'_>> {
    let mut rest = start.places().skip(1);
    if dialect == Dialect::TSql {
        let is_next =
            |it: Cursor<'_>| it.place() != start.next().next().place() && routine_kind(it).is_some();
        return rest.find(|&it| it.is("GO") || it.is("CREATE ALTER") && is_next(it));
    }
    // Declarations have semicolons too, and come before the block.
    let mut awaits_block = dialect == Dialect::Oracle;
    let mut open = 0;
    let mut before = start;
    rest.find(|&here| {
        let next = here.next();
        let is_block =
            here.is("BEGIN") && !next.is("TRANSACTION TRAN WORK") && *next.token() != Token::SemiColon;
        awaits_block = !is_block && (awaits_block || open == 0 && here.is("DECLARE"));
        open += i32::from(is_block || here.is("CASE") && !before.is("END"));
        open -= i32::from(here.is("END") && !next.is("IF LOOP WHILE REPEAT FOR"));
        before = here;
        *here.token() == Token::SemiColon && open <= 0 && !awaits_block
    })
}

/// A script's text, by the places of its tokens.
pub(super) struct Places<'t> {
    text: &'t str,
    /// The last place that was asked for, and its offset. They are asked for in order.
    reached: (Location, usize),
}

impl<'t> Places<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, reached: (Location::new(1, 1), 0) }
    }

    pub fn offset(&mut self, wanted: Location) -> usize {
        let (place, offset) = &mut self.reached;
        while *place < wanted
            && let Some(character) = self.text[*offset..].chars().next()
        {
            *offset += character.len_utf8();
            *place = match character {
                '\n' => Location::new(place.line + 1, 1),
                _ => Location::new(place.line, place.column + 1),
            };
        }
        *offset
    }
}

impl Reader<'_> {
    /// If a routine that can be called starts here, emits it and says where it ends. `start` has all the rest of
    /// the script, and `first` only its first piece.
    pub(super) fn definition(
        &mut self,
        first: Cursor<'_>,
        start: Cursor<'_>,
        places: &mut Places<'_>,
    ) -> Option<Location> {
        let kind = routine_kind(first).filter(|it| it.is(CALLED))?;
        let (name, parameters, _) = header(kind);
        // Other dialects alter only a routine's settings.
        if first.is("ALTER") && self.dialect != Dialect::TSql {
            return None;
        }
        let name = name?;
        let end = end_of(start, self.dialect).map_or(Location::new(u64::MAX, 0), Cursor::place);
        let text = places.text[places.offset(start.place())..places.offset(end)].trim_end().into();
        let has_overloads =
            matches!(self.dialect, Dialect::Postgres | Dialect::Redshift | Dialect::Snowflake);
        let telling = if has_overloads { &parameters[..] } else { &[] };
        let typed = telling.iter().flat_map(|it| {
            it.places()
                .take_while(|it| !it.is("DEFAULT") && !matches!(it.token(), Token::Comma | Token::Eq))
                .filter_map(Cursor::word)
        });
        let signature = XxHash3_64::oneshot(Vec::from_iter(typed).join(" ").to_lowercase().as_bytes()) >> 16;
        let is_temporary = Cursor::new(first.up_to(kind)).find("TEMP TEMPORARY").is_some();
        self.emit(Statement::Routine { name, signature, text, is_temporary });
        Some(end)
    }

    /// Reads the first piece of a routine. Unless it is being called, its statements only may run.
    pub(super) fn routine(&mut self, kind: Cursor<'_>) {
        let (_, parameters, rest) = header(kind);
        if kind.is("PIPE")
            && let Some(copy) = rest.find("COPY")
        {
            self.copy(copy.next(), Effect::Feed(Fate::Fed));
            return;
        } else if kind.is("TRIGGER") {
            self.unknown("what a trigger takes from the rows that fire it is not followed");
        }
        for mut parameter in parameters {
            parameter.skip("IN OUT INOUT");
            parameter.ident().into_iter().for_each(|it| self.emit(Statement::Parameter(it)));
        }
        self.is_in_function = kind.is("FUNCTION MACRO");
        if let Some(language) = rest.find("LANGUAGE").map(Cursor::next).filter(|it| !it.is("SQL PLPGSQL")) {
            // Only Postgres lets a function in another language run queries.
            let may_query =
                !self.is_in_function || language.word().is_some_and(|it| it.to_lowercase().starts_with("pl"));
            let reason = format!("its body is written in {}", language.token());
            if may_query {
                self.emit(if self.is_called {
                    Statement::Unknown(reason)
                } else {
                    Statement::Unreadable(reason)
                });
            }
            return;
        }
        let returned = rest.find("RETURNS").map(Cursor::next).filter(|it| it.is("TABLE"));
        if let Some((columns, _)) = returned.and_then(|it| it.next().bracket()) {
            self.emit(Statement::Returns(column_names(columns).collect()));
        }
        self.is_in_procedure = true;
        if !self.is_called {
            self.emit(Statement::Branch);
        }
        self.step_over(rest);
    }
}
