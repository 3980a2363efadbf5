//! Calls of procedures, functions and macros. The body is read in the place of the call.

use std::rc::Rc;

use sqlparser::ast::{Ident, ObjectName};

use super::ids::TableId;
use super::inputs::{How, Inputs};
use super::names::last_word;
use super::relation::Relation;
use super::{Current, Resolver};
use crate::facets::{Routine, SqlText};
use crate::naming::ends_with_parts;
use crate::sql::{Role, Settings, Unseen, budget, parse};

/// How deep calls may lie in the bodies of others.
const MAX_CALLS: usize = 16;

/// What the body of a function has read.
#[derive(Default)]
pub(super) struct Returned {
    pub results: Vec<Relation>,
    pub columns: Vec<Ident>,
    reads: Vec<TableId>,
    unseen: Unseen,
    has_doubt: bool,
}

impl Returned {
    pub fn take(&mut self, statement: &Current) {
        self.reads.extend(budget::metered(&statement.reads, 1));
        self.unseen = self.unseen.max(statement.unseen);
        self.has_doubt |= statement.has_doubt;
    }
}

impl Resolver<'_> {
    pub(super) fn know_routine(&mut self, routine: Routine) {
        let alike = self.routines.entry(routine.word().into()).or_default();
        budget::spend(alike.len());
        alike.retain(|it| (&it.name, it.parameters) != (&routine.name, routine.parameters));
        alike.push(Rc::new(routine));
    }

    pub(super) fn define_routine(
        &mut self,
        name: &ObjectName,
        parameters: usize,
        query: String,
        is_temporary: bool,
    ) {
        let [database, schema] = self.catalog.scope();
        let sql =
            SqlText { query, dialect: Some(self.dialect.name().into()), namespace: None, database, schema };
        let routine =
            Routine { name: self.catalog.full_name(name).to_lowercase(), parameters, sql, is_unsure: false };
        self.script.routines.extend((!is_temporary).then(|| routine.clone()));
        self.know_routine(routine);
        self.before_routine = Some((self.is_in_branch, self.unseen_aside));
    }

    pub(super) fn end_routine(&mut self) {
        if let Some(before) = self.before_routine.take() {
            (self.is_in_branch, self.unseen_aside) = before;
        }
    }

    /// Those that a name fits. A bare one that fits none may be found by a search path.
    fn routines_named(&mut self, name: &ObjectName) -> Vec<Rc<Routine>> {
        let word = last_word(name).rsplit('.').next().unwrap_or_default().to_owned();
        let alike = self.routines.get(&word).cloned().unwrap_or_default();
        self.script.calls.insert(word);
        if alike.is_empty() || !budget::affords(alike.len()) {
            return Vec::new();
        }
        let full = self.catalog.full_name(name).to_lowercase();
        let fits = |it: &&Rc<Routine>| {
            it.name == full || ends_with_parts(&it.name, &full) || ends_with_parts(&full, &it.name)
        };
        let fitting = Vec::from_iter(alike.iter().filter(fits).cloned());
        if fitting.is_empty() && self.catalog.parts(name).len() == 1 { alike } else { fitting }
    }

    pub(super) fn call_procedure(&mut self, name: &ObjectName) {
        self.script.has_call = true;
        let routines = self.routines_named(name);
        if routines.is_empty() {
            return self.unknown(format!("what {name} reads and writes is not known"));
        }
        // Any variable may be an argument.
        let passed = self.variables.values().flat_map(|it| it.reads.clone());
        let passed = budget::metered(passed, 1).collect();
        let outer = std::mem::replace(&mut self.passed, passed);
        self.run_bodies(&routines);
        self.passed = outer;
    }

    /// What a function gives, apart from its arguments, if its body is known. The statement in hand reads what that does.
    pub(super) fn call_function(&mut self, name: &ObjectName) -> Option<Relation> {
        let routines = self.routines_named(name);
        if routines.is_empty() {
            return None;
        }
        let outer = self.returned.replace(Returned::default());
        let assigned = self.run_bodies(&routines);
        let Returned { mut results, columns, reads, unseen, has_doubt } =
            std::mem::replace(&mut self.returned, outer)?;
        self.current.reads.extend(reads);
        self.current.unseen = self.current.unseen.max(unseen);
        self.current.has_doubt |= has_doubt;
        if results.len() == 1 && assigned.is_empty() {
            return Some(self.rename_columns(results.pop()?, &columns));
        }
        let mut inputs = assigned;
        for result in &results {
            inputs = inputs.union(&self.whole_row(result, How::of(Role::Transformation))).union(&result.rows);
        }
        Some(self.rename_columns(Relation::opaque(inputs), &columns))
    }

    /// Gives the inputs of all that they assign to variables.
    fn run_bodies(&mut self, routines: &[Rc<Routine>]) -> Inputs {
        self.script.reads_unnamed = true;
        let place = self.current.place;
        let outer = std::mem::replace(&mut self.current, Current::at(place));
        let variables = std::mem::take(&mut self.variables);
        let (scope, is_in_branch) = (self.catalog.scope(), self.is_in_branch);
        for routine in routines {
            if self.called.iter().any(|it| Rc::ptr_eq(it, routine)) {
                continue;
            } else if self.called.len() == MAX_CALLS {
                self.unknown(format!("calls lie in others more than {MAX_CALLS} deep"));
                break;
            }
            let own = Settings::of(&routine.sql, "");
            self.catalog.set_scope([own.database.or(scope[0].clone()), own.schema.or(scope[1].clone())]);
            self.is_in_branch = is_in_branch || routine.is_unsure || routines.len() > 1;
            self.called.push(routine.clone());
            parse::called(&routine.sql.query, own.dialect, &mut |_, statement| {
                self.statement(place, statement)
            });
            self.called.pop();
        }
        self.catalog.set_scope(scope);
        self.is_in_branch = is_in_branch;
        self.current = outer;
        self.statements += 1;
        let own = std::mem::replace(&mut self.variables, variables);
        own.values().fold(Inputs::default(), |all, variable| all.union(&variable.inputs))
    }
}
