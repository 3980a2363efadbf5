//! From the text of a script to its statements.
//!
//! `sqlparser` reads queries and the statements that change rows. It refuses many vendors' options in DDL and
//! most procedures, and none of that bears on lineage. So [`ddl`] picks the names out of DDL, [`control`] steps
//! over control flow, and both hand the queries inside to `sqlparser`.

mod client;
mod control;
mod cursor;
mod ddl;
mod digest;
mod files;
mod grammar;
mod hive;
mod repair;
mod routines;
mod skim;
mod split;

use sqlparser::ast::{Expr, Ident, ObjectName, Query};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use self::cursor::Cursor;

pub(super) use self::cursor::name_in_string;
pub(crate) use self::digest::{outline, without_literals};
pub(crate) use self::split::separate;
use super::{Binding, Dialect, Effect, Fill, MAX_BYTES, Transaction, budget};
use crate::words;

/// The most names and operators in one statement. Each may add a level to its syntax tree.
const MAX_LINKS: usize = 250_000;
/// How deep SQL may lie in the strings of other SQL.
const MAX_BODIES: usize = 4;

/// What a statement means for lineage.
pub(super) enum Statement {
    /// A SELECT, INSERT, UPDATE, DELETE or MERGE.
    Query {
        query: Box<Query>,
        is_in_procedure: bool,
        /// Whether it has a clause that chooses rows, and that its syntax tree may lack.
        is_narrowed: bool,
    },
    /// A query whose result goes to a condition, a cursor, a file or a variable.
    Aside {
        query: Box<Query>,
        variable: Option<Ident>,
    },
    /// One that could not be parsed, with the tables that it seems to name.
    Skimmed {
        reads: Vec<ObjectName>,
        target: Option<ObjectName>,
    },
    Declare(Ident),
    /// A variable takes the rows of a cursor.
    Fetch {
        cursor: Ident,
        variable: Ident,
    },
    Create(Definition),
    /// The definition of a procedure, a function or a macro. Its statements follow, as a branch.
    Routine {
        name: ObjectName,
        /// Tells it from others of its name.
        signature: u64,
        text: String,
        is_temporary: bool,
    },
    /// The statements after it are no part of a routine.
    EndOfRoutine,
    /// The columns of the table that the function in hand gives.
    Returns(Vec<Ident>),
    /// With the variables that are its arguments.
    Call(ObjectName, Vec<Ident>),
    Parameter(Ident),
    /// An error in the statements before it is caught, and may have undone them.
    Handler,
    /// A part of the statement that follows is missing, or is filled in later.
    Gap,
    /// A function is called outside any query.
    Evaluate(ObjectName),
    /// A change to a table that names no other, such as TRUNCATE.
    Touch(ObjectName, Fill),
    Load(Load),
    /// The query that follows goes to files, at this location if it is known.
    ToFiles(Option<String>, Fill),
    Stage {
        name: ObjectName,
        url: String,
    },
    /// The rows of a table are in other files from now on.
    Locate {
        table: ObjectName,
        file: String,
        is_of_partition: bool,
    },
    Synonym {
        name: ObjectName,
        table: ObjectName,
    },
    DropSynonym(ObjectName),
    /// `TRUNCATE ONLY`.
    TruncateOnly(ObjectName),
    /// A table becomes a partition of another, or inherits from it.
    Inherit {
        child: ObjectName,
        parent: ObjectName,
    },
    Disinherit {
        child: ObjectName,
        parent: ObjectName,
    },
    /// PostgreSQL's `SET search_path`. With no schema, it is reset.
    SearchPath {
        schema: Option<Ident>,
        is_local: bool,
    },
    /// PostgreSQL's DISCARD ALL.
    Discard,
    /// Each table of a schema or a database passes to the same name in another. With no first, the second is emptied.
    MoveAll {
        level: Level,
        pairs: Vec<(Option<ObjectName>, ObjectName)>,
        is_sure: bool,
    },
    AddGenerated {
        table: ObjectName,
        column: Ident,
        value: Box<Expr>,
    },
    Transaction(Transaction),
    /// The statement that follows reads a table as it was.
    TimeTravel,
    /// The statements after it may not run.
    Branch,
    /// It could not be read, for this reason. Any tables that it seems to name follow.
    Unreadable(String),
    /// Rows of a table go to a file.
    Export(ObjectName),
    /// Rows go from one table to another, column for column.
    Move {
        from: ObjectName,
        to: ObjectName,
    },
    Rename {
        from: ObjectName,
        to: ObjectName,
        /// With `IF EXISTS` it may do nothing, and then leaves any table that has the new name.
        fill: Fill,
    },
    Swap(ObjectName, ObjectName),
    AlterColumn {
        table: ObjectName,
        from: Option<Ident>,
        to: Option<Ident>,
    },
    Drop(ObjectName),
    Use {
        level: Level,
        name: ObjectName,
    },
    /// It may read or write anything, for this reason.
    Unknown(String),
}

/// A CREATE TABLE or CREATE VIEW.
pub(super) struct Definition {
    pub name: ObjectName,
    pub effect: Effect,
    pub fill: Fill,
    pub is_temporary: bool,
    /// Only a view has one, materialized or not.
    pub binding: Option<Binding>,
    pub columns: Vec<Ident>,
    /// Those of them whose values follow from the others.
    pub generated: Vec<(Ident, Expr)>,
    /// Where its rows are, if it says.
    pub files: Vec<String>,
    /// The tables that it inherits from, or the one of which it is a partition.
    pub parents: Vec<ObjectName>,
    pub body: Body,
}

/// Rows come from files.
pub(super) struct Load {
    pub table: ObjectName,
    /// None if they are not known, or if a query reads them.
    pub files: Vec<String>,
    pub query: Option<Box<Query>>,
    pub columns: Vec<Ident>,
    pub effect: Effect,
    pub fill: Fill,
}

pub(super) enum Body {
    Empty,
    Query(Box<Query>),
    /// The columns of another table.
    Like(ObjectName),
    /// The columns and the rows of another table.
    Clone(ObjectName),
    /// A query that could not be parsed, and seems to read these tables.
    Skimmed(Vec<ObjectName>),
}

/// What a USE sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Database,
    Schema,
}

/// Why a statement could not be read.
struct Failure {
    place: Location,
    reason: String,
}

struct Reader<'a> {
    dialect: Dialect,
    sink: &'a mut dyn FnMut(Location, Statement),
    /// Where the statement in hand starts.
    place: Location,
    is_in_procedure: bool,
    is_in_function: bool,
    /// Whether the text is the definition of a routine that is being called.
    is_called: bool,
    /// How many strings the text in hand lies within.
    depth: usize,
}

/// Gives each statement to `sink`, with its place, on a stack that has room for its syntax tree.
pub(super) fn statements(text: &str, dialect: Dialect, sink: &mut dyn FnMut(Location, Statement)) {
    budget::start();
    read(text, dialect, false, sink);
}

/// The same for a routine that is called, from its definition. It draws on its caller's budget.
pub(super) fn called(text: &str, dialect: Dialect, sink: &mut dyn FnMut(Location, Statement)) {
    if budget::affords(budget::RECORD + text.len()) {
        read(text, dialect, true, sink);
    }
}

fn read(text: &str, dialect: Dialect, is_called: bool, sink: &mut dyn FnMut(Location, Statement)) {
    let place = Location::new(1, 1);
    Reader { dialect, sink, place, is_in_procedure: false, is_in_function: false, is_called, depth: 0 }
        .script(text, place);
}

impl Reader<'_> {
    /// Reads a text that starts at `start` in the script.
    fn script(&mut self, text: &str, start: Location) {
        if text.len() > MAX_BYTES {
            return self.unknown(format!("the script is over {} MiB; split it", MAX_BYTES >> 20));
        }
        let text = &client::plain(text);
        let mut tokens = Vec::with_capacity(text.len() / 3);
        let outcome =
            Tokenizer::new(self.dialect.grammar(), text).tokenize_with_location_into_buf(&mut tokens);
        if self.depth > 0 {
            tokens.iter_mut().for_each(|it| it.span.start = within(start, it.span.start));
        }
        let mut pieces = split::pieces(&tokens, self.dialect);
        if outcome.is_err() {
            // Its end is missing.
            pieces.pop();
        }
        self.report_spent();
        let mut places = routines::Places::new(text);
        let mut end_of_routine = None;
        for piece in pieces {
            let first = Cursor::new(piece);
            if end_of_routine.take_if(|end| first.place() >= *end).is_some() {
                (self.is_in_procedure, self.is_in_function) = (false, false);
                self.emit(Statement::EndOfRoutine);
            }
            if end_of_routine.is_none()
                && self.depth == 0
                && !self.is_called
                && first.is("CREATE ALTER REPLACE")
            {
                let rest = &tokens[tokens.partition_point(|it| it.span.start < first.place())..];
                end_of_routine = self.definition(first, Cursor::new(rest), &mut places);
            }
            self.piece(piece);
            self.report_spent();
        }
        if let Err(error) = outcome {
            self.place = within(start, error.location);
            self.unknown(format!("this statement and those after it were not read: {}", error.message));
        }
    }

    /// Reads the SQL in a string, such as the body of a procedure.
    fn body(&mut self, text: &str, start: Location) {
        if self.depth == MAX_BODIES {
            return self.unknown(format!("SQL lies in strings more than {MAX_BODIES} deep"));
        }
        let was_in_procedure = self.is_in_procedure;
        self.depth += 1;
        self.script(text, start);
        self.depth -= 1;
        self.is_in_procedure = was_in_procedure;
    }

    fn piece(&mut self, tokens: &[TokenWithSpan]) {
        let cursor = Cursor::new(tokens);
        if cursor.is_done() || budget::is_spent() {
            return;
        }
        self.place = cursor.place();
        let links = tokens.iter().filter(|it| is_link(&it.token)).count();
        if links > MAX_LINKS {
            let limit = words::number(MAX_LINKS);
            return self.unknown(format!("the statement has over {limit} names and operators; split it"));
        }
        let is_past = |it: Cursor<'_>| {
            it.is("AS") && it.next().is("OF")
                || it.is("AT BEFORE") && it.next().next().is("TIMESTAMP OFFSET STATEMENT VERSION")
        };
        if cursor.each().any(is_past) {
            self.emit(Statement::TimeTravel);
        }
        // A syntax tree is built, printed and dropped by recursion, and `a + b + ...` is as deep as it is long.
        let room = (256 << 10) + (links * (32 << 10)).min(16 << 20) + links * 1024;
        stacker::maybe_grow(room, room, || self.control_flow(cursor));
    }

    fn emit(&mut self, statement: Statement) {
        (self.sink)(self.place, statement);
    }

    fn unknown(&mut self, reason: impl Into<String>) {
        self.emit(Statement::Unknown(reason.into()));
    }

    /// A search that the budget cut short may have found no statement, and the resolver must still hear of it.
    fn report_spent(&mut self) {
        if budget::is_spent() {
            self.unknown("the script is too complex");
        }
    }

    fn fail(&mut self, failure: Failure) {
        (self.sink)(failure.place, Statement::Unreadable(failure.reason));
    }
}

fn is_link(token: &Token) -> bool {
    use Token::{Comma, Number, RParen, SingleQuotedString, Whitespace};
    !matches!(token, Whitespace(_) | Comma | RParen | Number(..) | SingleQuotedString(_))
}

/// The place in the script of a place in a text that starts at `start`.
fn within(start: Location, place: Location) -> Location {
    match place.line {
        0 | 1 => Location::new(start.line, start.column + place.column.saturating_sub(1)),
        line => Location::new(start.line + line - 1, place.column),
    }
}
