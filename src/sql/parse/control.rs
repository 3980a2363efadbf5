//! Procedures and control flow. Lineage is what may happen, so every branch is taken and only the statements
//! and queries within are read.

use sqlparser::ast::Ident;
use sqlparser::tokenizer::{Token, Tokenizer};
use twox_hash::XxHash3_64;

use super::cursor::{Cursor, inside_quotes};
use super::ddl::column_names;
use super::routines::routine_kind;
use super::{Body, Definition, Reader, Statement, skim};
use crate::sql::{Dialect, Effect, Fill, Transaction, budget};

/// Statements that move no data, though they may quote one that does.
const INERT: &str = "ADD ANALYSE ANALYZE ATTACH CHECK CHECKPOINT CLEAR CLUSTER COLLECT COMMENT COMPUTE DBCC \
                     DEALLOCATE DENY DESC DESCRIBE DETACH DISCARD EXPLAIN FLUSH FSCK GET GRANT HELP \
                     INSTALL INVALIDATE KILL LIST LISTEN LS MSCK NOTIFY OPTIMIZE PRAGMA PUT REINDEX REMOVE \
                     REPAIR RESET REVOKE RM SHOW SUMMARIZE SYSTEM UNCACHE UNLISTEN UNLOCK UNSET VACUUM";
/// What may come before a statement, or hold queries.
const CONTROL: &str = "ASSERT BEGIN BREAK BT CASE CLOSE COMMIT CONTINUE CURSOR DECLARE DO ELSE ELSEIF ELSIF END ET \
                       EXCEPTION EXIT FETCH FOR FOREACH GOTO IF ITERATE LANGUAGE LEAVE LET LOCK LOCKING LOOP NULL \
                       OPEN PERFORM PREPARE PRINT RAISE RAISERROR REPEAT RETURN ROLLBACK SET SIGNAL START THROW \
                       UNTIL WAITFOR WHEN WHILE";

/// The statement that runs, unless it is inert. EXPLAIN ANALYZE runs the one that it explains.
fn to_run(start: Cursor<'_>) -> Option<Cursor<'_>> {
    if start.is("EXPLAIN") {
        let (options, mut rest) = start.next().bracket().unwrap_or((start.next(), start.next()));
        let runs = options.items().any(|it| it.is("ANALYZE ANALYSE") && !it.next().is("FALSE OFF"));
        rest.skip("ANALYZE ANALYSE VERBOSE");
        return runs.then_some(rest);
    }
    let is_of_statistics = start.is("UPDATE") && start.next().is("STATISTICS") && start.find("SET").is_none();
    (!start.is(INERT) && !is_of_statistics).then_some(start)
}

impl Reader<'_> {
    /// Reads one piece of a script: any control flow, and then a statement.
    pub(super) fn control_flow(&mut self, start: Cursor<'_>) {
        let is_assignment = matches!(start.next().token(), Token::Assignment | Token::Eq | Token::Colon);
        if let Some(kind) = routine_kind(start) {
            self.routine(kind);
        } else if let Some(step) = self.transaction(start) {
            self.emit(Statement::Transaction(step));
            if start.places().any(|it| it.is("AND") && it.next().is("CHAIN")) {
                self.emit(Statement::Transaction(Transaction::Begin));
            }
        } else if start.is("DISCARD") && start.next().is("ALL") {
            self.emit(Statement::Discard);
        } else if let Some(statement) = search_path(start) {
            self.emit(statement);
        } else if start.is(CONTROL) || is_assignment || *start.token() == Token::ShiftLeft {
            self.is_in_procedure |=
                start.is("DECLARE DO") || start.is("BEGIN") && starts_statement(start.next());
            self.step_over(start);
        } else if let Some(start) = to_run(start)
            && !self.statement(start)
        {
            // In a block of declarations only the first has the word DECLARE, and a function may be one expression.
            let is_declaration =
                self.is_in_procedure && start.ident().is_some() && start.next().word().is_some();
            if is_declaration || self.is_in_function {
                self.step_over(start);
            } else if self.is_in_procedure && is_bare_call(start) {
                self.call_by_name(start);
            } else {
                self.not_a_statement(start);
            }
        }
    }

    fn not_a_statement(&mut self, start: Cursor<'_>) {
        self.unknown(format!("no statement starts with {}", start.token()));
        if let target @ Some(_) = skim::target(start.rest()) {
            self.emit(Statement::Skimmed { reads: skim::reads(start.rest()), target });
        }
    }

    /// BEGIN and END also enclose blocks.
    fn transaction(&self, start: Cursor<'_>) -> Option<Transaction> {
        let next = start.next();
        let is_bare = next.is_done() && !self.is_in_procedure && self.dialect != Dialect::TSql;
        let is_named = next.is("TRANSACTION TRAN WORK ISOLATION READ DEFERRED IMMEDIATE EXCLUSIVE NAME");
        let setting = start.places().take(4).find(|it| it.is("AUTOCOMMIT"));
        let is_off = |it: Cursor<'_>| it.is("FALSE OFF") || it.token().to_string() == "0";
        if start.is("SET ALTER") && setting.is_some_and(|it| it.places().take(3).any(is_off)) {
            Some(Transaction::Manual)
        } else if start.is("BEGIN START") && (is_bare || is_named) {
            Some(Transaction::Begin)
        } else if start.is("COMMIT") || start.is("END") && (is_bare || is_named) {
            Some(Transaction::Commit)
        } else if start.is("ROLLBACK ABORT") {
            Some(Transaction::Rollback(savepoint(start)))
        } else if start.is("RELEASE") {
            savepoint(start).map(Transaction::Release)
        } else if start.is("SAVEPOINT") || start.is("SAVE") && is_named {
            savepoint(start).map(Transaction::Savepoint)
        } else {
            None
        }
    }

    /// Steps over control flow, reading the queries in it, up to the statement that it leads to.
    pub(super) fn step_over(&mut self, start: Cursor<'_>) {
        let mut variable = if start.is(CONTROL) || start.is("AS IS RETURNS") { None } else { start.ident() };
        self.declare(variable.clone());
        let (mut before, mut here) = (start, start);
        while !here.is_done() && !budget::is_spent() {
            self.fetch(here);
            if here.is("EXCEPTION") && here.next().is("WHEN") || here.is("CATCH") && before.is("BEGIN") {
                self.emit(Statement::Handler);
            }
            // Whether or not a table was there to drop, it is not there afterwards.
            if here.is("PREPARE IF CASE WHILE FOR FOREACH LOOP REPEAT GOTO RETURN EXCEPTION CATCH")
                && !(here.is("IF") && guards_a_drop(here))
            {
                self.emit(Statement::Branch);
            } else if let Some(statement) = search_path(here).filter(|_| before.is("BEGIN")) {
                return self.emit(statement);
            } else if here.is("ROLLBACK") {
                self.emit(Statement::Transaction(Transaction::Rollback(savepoint(here))));
            }
            if here.is("DECLARE SET LET FOR CURSOR") && !here.next().is("FOR") && !here.next().starts_query()
            {
                variable = here.next().ident();
                self.declare(variable.clone());
            } else if here.is("THEN ELSE BEGIN LOOP DO") {
                variable = None;
            }
            if let Some(name) = here.ident().filter(|it| it.value.starts_with('@')) {
                self.table_variable(name, here.next());
            }
            let is_event = before.is("BEFORE AFTER OR OF ON FOR") || *before.token() == Token::Comma;
            if let Some((inside, after)) = here.bracket().filter(|(inside, _)| inside.starts_query()) {
                self.aside(inside, variable.clone());
                here = after;
                continue;
            } else if here.starts_query() && before.is("FOR IN IS QUERY") {
                let end = here.find("LOOP DO").unwrap_or(Cursor::new(&[]));
                self.aside(Cursor::new(here.up_to(end)), variable.take());
                here = end;
                continue;
            } else if before.is("BEGIN THEN ELSE LOOP")
                && self.dialect == Dialect::Oracle
                && is_bare_call(here)
                && !self.is_in_function
            {
                return self.call_by_name(here);
            } else if (starts_statement(here) || before.is("TABLE") && here.is("FROM")) && !is_event {
                self.place = here.place();
                self.statement(here);
                return;
            } else if before.is("AS DO PLPGSQL")
                && let Some(text) = here.string()
            {
                self.is_in_procedure = true;
                self.body(text, inside_quotes(here));
            } else if let Some(word) = here.ident()
                && *here.next().token() == Token::LParen
            {
                self.emit(Statement::Evaluate(vec![word].into()));
            }
            (before, here) = (here, here.next());
        }
    }

    fn call_by_name(&mut self, mut start: Cursor<'_>) {
        match start.name() {
            Some(name) if moves_no_data(&name.to_string().to_lowercase()) => {}
            Some(name) => {
                let mut variables = Vec::new();
                let mut here = start;
                while !here.is_done() && budget::affords(1) {
                    if let Some((query, after)) =
                        here.bracket().filter(|it| it.0.starts_query() && *it.0.token() != Token::LParen)
                    {
                        variables.push(Ident::new("an argument"));
                        self.aside(query, variables.last().cloned());
                        here = after;
                    } else {
                        variables.extend(here.ident());
                        here = here.next();
                    }
                }
                self.emit(Statement::Call(name, variables));
            }
            None => self.unknown("the statement is put together when the script runs"),
        }
    }

    /// T-SQL's `@name TABLE (a int)`. `rest` follows the name.
    fn table_variable(&mut self, name: Ident, mut rest: Cursor<'_>) {
        rest.skip("AS");
        if rest.is("TABLE")
            && let Some((list, _)) = rest.next().bracket()
        {
            self.emit(Statement::Create(Definition {
                name: vec![name].into(),
                effect: Effect::CreateTable,
                fill: Fill::Whole,
                is_temporary: true,
                binding: None,
                columns: column_names(list).collect(),
                generated: Vec::new(),
                files: Vec::new(),
                parents: Vec::new(),
                body: Body::Empty,
            }));
        }
    }

    /// `FETCH c INTO a, b` and `FOR row IN c`.
    fn fetch(&mut self, here: Cursor<'_>) {
        let (cursor, variables) = if here.is("FETCH") {
            let Some(cursor) = here.each().take(6).find(|it| it.next().is("INTO")) else { return };
            (cursor, Vec::from_iter(cursor.next().next().items()))
        } else if here.is("FOR") && here.next().next().is("IN") {
            (here.next().next().next(), vec![here.next()])
        } else {
            return;
        };
        for (cursor, variable) in variables.into_iter().filter_map(|it| cursor.ident().zip(it.ident())) {
            self.emit(Statement::Fetch { cursor, variable });
        }
    }

    pub(super) fn declare(&mut self, variable: Option<Ident>) {
        if let Some(variable) = variable {
            self.emit(Statement::Declare(variable));
        }
    }

    /// Reads a query whose result goes to no table.
    pub(super) fn aside(&mut self, query: Cursor<'_>, variable: Option<Ident>) {
        if let Some(reads) = self.parse_or_skim(query.rest(), |query| Statement::Aside { query, variable }) {
            self.emit(Statement::Skimmed { reads, target: None });
        }
    }

    /// CALL and EXECUTE. SQL in a plain string is read, and anything else is unknown.
    pub(super) fn call(&mut self, start: Cursor<'_>) {
        let mut what = start.next();
        what.skip("IMMEDIATE sp_executesql");
        let what = what.bracket().map_or(what, |(inside, _)| inside);
        let is_whole =
            what.next().is_done() || what.next().is("USING INTO") || *what.next().token() == Token::Comma;
        match what.string() {
            Some(text) if is_whole => self.body(text, inside_quotes(what)),
            // T-SQL's `EXEC @status = name`.
            _ if *what.next().token() == Token::Eq => self.call_by_name(what.next().next()),
            _ => self.call_by_name(what),
        }
        // Its first words may name what it writes.
        if !is_whole
            && let Some(text) = what.string()
            && text.split_whitespace().count() > 3
            && let Ok(tokens) = Tokenizer::new(self.dialect.grammar(), text).tokenize_with_location()
            && let target @ Some(_) = skim::target(&tokens)
        {
            self.emit(Statement::Skimmed { reads: Vec::new(), target });
        }
    }
}

/// PL/SQL calls a procedure by its name alone.
fn is_bare_call(mut start: Cursor<'_>) -> bool {
    !start.is(CONTROL)
        && !starts_statement(start)
        && start.name().is_some()
        && start.bracket().map_or(start, |it| it.1).is_done()
}

/// The savepoint that a statement sets, or rolls back to.
fn savepoint(start: Cursor<'_>) -> Option<u64> {
    let mut name = start.next();
    name.skip("TRANSACTION TRAN WORK TO SAVEPOINT");
    name.ident().map(|it| XxHash3_64::oneshot(it.value.to_lowercase().as_bytes()))
}

/// The engines' own procedures, by the start of a part of their names.
fn moves_no_data(procedure: &str) -> bool {
    const STARTS: &str = "sp_reset_connection sp_unprepare sp_updatestats sp_addextendedproperty sp_updateextendedproperty \
        sp_dropextendedproperty sp_help sp_who sp_spaceused sp_recompile sp_refreshview sp_addrolemember sp_set_session_context \
        system$ dbms_output dbms_stats dbms_application_info";
    procedure
        .split('.')
        .any(|part| STARTS.split(' ').any(|start| part.trim_start_matches(['[', '"']).starts_with(start)))
}

/// T-SQL's `IF object_id('t') IS NOT NULL DROP TABLE t`.
fn guards_a_drop(condition: Cursor<'_>) -> bool {
    condition.places().take(12).find(|it| it.is("DROP BEGIN THEN")).is_some_and(|it| it.is("DROP"))
}

/// Postgres's `SET search_path TO a, b`. New tables go into the first, and others are taken to be there.
fn search_path(mut here: Cursor<'_>) -> Option<Statement> {
    if here.eat("RESET") {
        return here.is("search_path ALL").then_some(Statement::SearchPath { schema: None, is_local: false });
    }
    let is_set = here.eat("SET");
    let is_local = here.is("LOCAL");
    here.skip("SESSION LOCAL");
    if !is_set || !here.is("search_path") {
        return None;
    }
    let list = here.next().next();
    let schema = if list.is("DEFAULT") {
        None
    } else {
        let mut names = list.items().filter_map(|it| it.ident().or_else(|| it.string().map(Ident::new)));
        Some(names.find(|it| !it.value.starts_with('$'))?)
    };
    Some(Statement::SearchPath { schema, is_local })
}

/// Whether a statement that bears on lineage starts here, amid control flow.
fn starts_statement(here: Cursor<'_>) -> bool {
    let is_function = *here.next().token() == Token::LParen;
    here.is("SELECT")
        || here.starts_cte()
        || here.is("INSERT UPDATE DELETE MERGE CREATE DROP ALTER TRUNCATE COPY CALL") && !is_function
        || here.is("EXEC EXECUTE") && !here.next().is("AS")
        || here.is("REPLACE") && here.next().is("INTO")
}
