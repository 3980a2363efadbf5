//! Procedures and control flow. Lineage is what may happen, so every branch is taken and only the statements
//! and queries within are read.

use sqlparser::ast::Ident;
use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, inside_quotes};
use super::{Level, Reader, Statement};
use crate::sql::budget;

use super::skim;
use crate::sql::{Dialect, Transaction};
use sqlparser::tokenizer::Tokenizer;

/// Statements that move no data, though they may quote one that does.
const INERT: &str = "ADD ANALYSE ANALYZE ATTACH CHECK CHECKPOINT CLEAR CLUSTER COLLECT COMMENT COMPUTE DBCC \
                     DEALLOCATE DENY DESC DESCRIBE DETACH DISCARD EXPLAIN FLUSH FSCK GET GRANT HELP \
                     INSTALL INVALIDATE KILL LIST LISTEN LS MSCK NOTIFY OPTIMIZE PRAGMA PUT REINDEX RELEASE REMOVE \
                     REPAIR RESET REVOKE RM SAVEPOINT SHOW SUMMARIZE SYSTEM UNCACHE UNLISTEN UNLOCK UNSET VACUUM";
/// What may come before a statement, or hold queries.
const CONTROL: &str = "ASSERT BEGIN BREAK BT CASE CLOSE COMMIT CONTINUE CURSOR DECLARE DO ELSE ELSEIF ELSIF END ET \
                       EXCEPTION EXIT FETCH FOR FOREACH GOTO IF ITERATE LANGUAGE LEAVE LET LOCK LOCKING LOOP NULL \
                       OPEN PERFORM PREPARE PRINT RAISE RAISERROR REPEAT RETURN ROLLBACK SET SIGNAL START THROW \
                       UNTIL WAITFOR WHEN WHILE";
/// What CREATE makes that has statements in it.
const ROUTINES: &str = "PROCEDURE PROC FUNCTION TASK PIPE TRIGGER EVENT MACRO PACKAGE";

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
        let kind = super::ddl::object_kind(start);
        let is_routine = start.is("CREATE ALTER REPLACE") && kind.is_some_and(|it| it.is(ROUTINES));
        let is_assignment = matches!(start.next().token(), Token::Assignment | Token::Eq | Token::Colon);
        if let Some(kind) = kind.filter(|_| is_routine) {
            self.routine(kind);
        } else if let Some(step) = self.transaction(start) {
            self.emit(Statement::Transaction(step));
        } else if let Some(schema) = first_of_search_path(start) {
            self.emit(Statement::Use { level: Level::Schema, name: vec![schema].into() });
        } else if start.is(CONTROL) || is_assignment || *start.token() == Token::ShiftLeft {
            self.is_in_procedure |=
                start.is("DECLARE DO") || start.is("BEGIN") && starts_statement(start.next());
            self.step_over(start);
        } else if let Some(start) = to_run(start)
            && !self.statement(start)
        {
            match start.ident().filter(|_| self.is_in_procedure && start.next().word().is_some()) {
                // In a block of declarations only the first has the word DECLARE.
                Some(_) => self.step_over(start),
                None => self.not_a_statement(start),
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
        let setting = start.places().take(4).find(|it| it.is("AUTOCOMMIT")).filter(|_| start.is("SET ALTER"));
        let is_off = |it: Cursor<'_>| it.is("FALSE OFF") || it.token().to_string() == "0";
        if setting.is_some_and(|it| it.places().take(3).any(is_off)) {
            Some(Transaction::Manual)
        } else if start.is("BEGIN START") && (is_bare || is_named) {
            Some(Transaction::Begin)
        } else if start.is("COMMIT") || start.is("END") && (is_bare || is_named) {
            Some(Transaction::Commit)
        } else if start.is("ROLLBACK ABORT") {
            Some(start.find("TO").map_or(Transaction::Rollback, |_| Transaction::PartialRollback))
        } else {
            None
        }
    }

    fn routine(&mut self, kind: Cursor<'_>) {
        let mut rest = kind.next();
        rest.skip("IF NOT EXISTS BODY");
        rest.name();
        if kind.is("TRIGGER") {
            self.unknown("what a trigger takes from the rows that fire it is not followed");
        }
        if let Some((parameters, after)) = rest.bracket() {
            for mut parameter in parameters.items() {
                parameter.skip("IN OUT INOUT");
                self.declare(parameter.ident());
            }
            rest = after;
        }
        // Most functions name no table, and the body of those is no statement.
        let names_table = |it: Cursor<'_>| {
            let words = it.string().into_iter().flat_map(str::split_whitespace);
            it.word()
                .into_iter()
                .chain(words)
                .any(|word| ["from", "into", "update"].iter().any(|it| it.eq_ignore_ascii_case(word)))
        };
        if kind.is("FUNCTION MACRO") && !rest.each().any(|it| it.is("BEGIN") || names_table(it)) {
            return;
        }
        if let Some(language) = rest.find("LANGUAGE").map(Cursor::next).filter(|it| !it.is("SQL PLPGSQL")) {
            return self.emit(Statement::Unreadable(format!("its body is written in {}", language.token())));
        }
        self.is_in_procedure = true;
        self.emit(Statement::Branch);
        self.step_over(rest);
    }

    /// Steps over control flow, reading the queries in it, up to the statement that it leads to.
    fn step_over(&mut self, start: Cursor<'_>) {
        let mut variable = start.ident().filter(|_| !start.is(CONTROL) && !start.is("AS IS RETURNS"));
        self.declare(variable.clone());
        let (mut before, mut here) = (start, start);
        while !here.is_done() && !budget::is_spent() {
            self.fetch(here);
            // Whether or not a table was there to drop, it is not there afterwards.
            if here.is("PREPARE IF CASE WHILE FOR FOREACH LOOP REPEAT GOTO RETURN EXCEPTION CATCH")
                && !(here.is("IF") && guards_a_drop(here))
            {
                self.emit(Statement::Branch);
            } else if here.is("ROLLBACK") {
                self.emit(Statement::Transaction(Transaction::Rollback));
            }
            if here.is("DECLARE SET LET FOR CURSOR") && !here.next().is("FOR") && !here.next().starts_query()
            {
                variable = here.next().ident();
                self.declare(variable.clone());
            } else if here.is("THEN ELSE BEGIN LOOP DO") {
                variable = None;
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
            } else if starts_statement(here) && !is_event {
                self.place = here.place();
                self.statement(here);
                return;
            } else if let Some(text) = here.string().filter(|_| before.is("AS DO PLPGSQL")) {
                self.is_in_procedure = true;
                self.body(text, inside_quotes(here));
            }
            (before, here) = (here, here.next());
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

    fn declare(&mut self, variable: Option<Ident>) {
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
        match (what.string().filter(|_| is_whole), what.clone().name()) {
            (Some(text), _) => self.body(text, inside_quotes(what)),
            (None, Some(name)) if moves_no_data(&name.to_string().to_lowercase()) => {}
            (None, Some(name)) => self.unknown(format!("what {name} reads and writes is not known")),
            (None, None) => self.unknown("the statement is put together when the script runs"),
        }
        // Its first words may name what it writes.
        if let Some(text) = what.string().filter(|_| !is_whole)
            && let Ok(tokens) = Tokenizer::new(self.dialect.grammar(), text).tokenize_with_location()
            && let target @ Some(_) = skim::target(&tokens).filter(|_| text.split_whitespace().count() > 3)
        {
            self.emit(Statement::Skimmed { reads: Vec::new(), target });
        }
    }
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
fn first_of_search_path(mut here: Cursor<'_>) -> Option<Ident> {
    let is_set = here.eat("SET");
    here.skip("SESSION LOCAL");
    let mut schemas = Some(here.next().next()).filter(|_| is_set && here.is("search_path"))?.items();
    schemas.find_map(|it| {
        it.ident().or_else(|| it.string().map(Ident::new)).filter(|it| !it.value.starts_with('$'))
    })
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
