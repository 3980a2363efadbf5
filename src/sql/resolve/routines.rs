//! Calls of procedures, functions and macros. The body is read in the place of the call.

use std::rc::Rc;

use sqlparser::ast::{Expr, FunctionArg, Ident, ObjectName, Query, SelectItem, SetExpr};

use super::function::expressions;
use super::ids::TableId;
use super::inputs::How;
use super::names::last_word;
use super::relation::Relation;
use super::scope::Scope;
use super::{Current, Resolver, Variable};
use crate::facets::{Afterwards, Routine, RoutineKind, SqlText};
use crate::naming::ends_with_parts;
use crate::sql::{Dialect, Role, Settings, Unseen, budget, parse};

/// How deep calls may lie in the bodies of others.
const MAX_CALLS: usize = 16;

/// What belongs to the call in hand.
#[derive(Default)]
pub(super) struct Frame {
    /// All of them as one, which each parameter takes.
    pub arguments: Variable,
    /// Only within a function.
    pub returned: Option<Returned>,
    /// How many flows there were before it.
    pub first_flow: usize,
}

/// What a definition changes until its end.
pub(super) struct BeforeRoutine {
    is_in_branch: bool,
    unseen_aside: Unseen,
    scope: [Option<String>; 2],
    /// What the script had chosen for its session.
    chosen: ([Option<String>; 2], Option<Afterwards>),
}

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
        self.routines.entry(routine.word().into()).or_default().push(Rc::new(routine));
    }

    pub(super) fn define_routine(
        &mut self,
        name: &ObjectName,
        kind: RoutineKind,
        query: String,
        is_temporary: bool,
    ) {
        let routine = self.routine(name, kind, query);
        self.define_as(routine, is_temporary);
    }

    pub(super) fn routine(&self, name: &ObjectName, kind: RoutineKind, query: String) -> Routine {
        let [database, schema] = self.catalog.scope();
        let sql = SqlText {
            query,
            dialect: Some(self.dialect.name().into()),
            database,
            schema,
            ..SqlText::default()
        };
        Routine {
            name: self.catalog.full_name(name).to_lowercase(),
            kind,
            sql,
            is_unsure: false,
            era: None,
            is_simultaneous: false,
            step: None,
        }
    }

    pub(super) fn define_as(&mut self, routine: Routine, is_temporary: bool) {
        let kind = routine.kind;
        if let Some(alike) = self.routines.get_mut(routine.word()).filter(|it| budget::affords(it.len())) {
            alike.retain(|it| (&it.name, it.kind) != (&routine.name, kind));
        }
        self.script.routines.retain(|it| {
            matches!(kind, RoutineKind::Code(_)) || (&it.name, it.kind) != (&routine.name, kind)
        });
        self.script.routines.extend((!is_temporary).then(|| routine.clone()));
        self.know_routine(routine);
    }

    pub(super) fn begin_routine(
        &mut self,
        name: &ObjectName,
        signature: u64,
        text: String,
        is_temporary: bool,
    ) {
        let scope = self.catalog.scope();
        self.frame.first_flow = self.flows.len();
        // In these the routine's own schema takes the place of the one in use.
        if matches!(self.dialect, Dialect::Snowflake | Dialect::Oracle | Dialect::MySql)
            && scope != [None, None]
        {
            let mut parts = self.catalog.parts(name).into_iter().rev().skip(1);
            let (schema, database) = (parts.next(), parts.next());
            self.catalog.set_scope(match self.dialect.has_two_part_names() {
                true => [schema.or(scope[0].clone()), scope[1].clone()],
                false => [database.or(scope[0].clone()), schema.or(scope[1].clone())],
            });
        }
        self.define_routine(name, RoutineKind::Code(signature), text, is_temporary);
        let chosen = (self.script.scope.clone(), self.script.schemas_afterwards.clone());
        self.before_routine = Some(BeforeRoutine {
            is_in_branch: self.is_in_branch,
            unseen_aside: self.unseen_aside,
            scope,
            chosen,
        });
    }

    pub(super) fn end_routine(&mut self) {
        if let Some(BeforeRoutine { is_in_branch, unseen_aside, scope, chosen }) = self.before_routine.take()
        {
            (self.script.scope, self.script.schemas_afterwards) = chosen;
            (self.is_in_branch, self.unseen_aside) = (is_in_branch, unseen_aside);
            self.catalog.set_scope(scope);
            self.catalog.take_table_variables();
        }
    }

    /// Those of some kinds that a name fits. A bare name may also be in the schema that every database has.
    pub(super) fn fitting(
        &mut self,
        name: &ObjectName,
        is_wanted: &dyn Fn(RoutineKind) -> bool,
    ) -> Vec<Rc<Routine>> {
        let word = last_word(name).rsplit('.').next().unwrap_or_default().to_owned();
        let alike = budget::metered(self.routines.get(&word).into_iter().flatten(), 1);
        let alike = Vec::from_iter(alike.filter(|it| is_wanted(it.kind)).cloned());
        self.script.calls.insert(word.clone());
        if alike.is_empty() {
            return alike;
        }
        let usual = ["public", "dbo"].map(|schema| format!("{schema}.{word}"));
        let others = usual.into_iter().filter(|_| self.catalog.parts(name).len() == 1);
        for full in [self.catalog.full_name(name).to_lowercase()].into_iter().chain(others) {
            let fits = |it: &&Rc<Routine>| {
                it.name == full || ends_with_parts(&it.name, &full) || ends_with_parts(&full, &it.name)
            };
            let fitting = Vec::from_iter(alike.iter().filter(fits).cloned());
            if !fitting.is_empty() {
                return fitting;
            }
        }
        Vec::new()
    }

    fn bodies_of(&mut self, name: &ObjectName) -> Vec<Rc<Routine>> {
        self.fitting(name, &|kind| matches!(kind, RoutineKind::Code(_)))
    }

    /// The location or the table that a name stands for, if only one fits.
    pub(super) fn meaning_of(&mut self, name: &ObjectName, kind: RoutineKind) -> Option<String> {
        let full = self.catalog.full_name(name).to_lowercase();
        let mut fitting = self.fitting(name, &|it| it == kind);
        // A synonym mostly has the last word of its table.
        fitting
            .retain(|it| kind != RoutineKind::Synonym || it.name == full || ends_with_parts(&it.name, &full));
        let first = fitting.first().filter(|first| fitting.iter().all(|it| it.name == first.name))?;
        Some(first.sql.query.clone()).filter(|it| !it.is_empty())
    }

    /// Any of the `variables` may be passed in, and may be given a value.
    pub(super) fn call_procedure(&mut self, name: &ObjectName, variables: &[Ident]) {
        self.script.has_call = true;
        let routines = self.bodies_of(name);
        if routines.is_empty() {
            return self.unknown(format!("what {name} reads and writes is not known"));
        }
        let keys = Vec::from_iter(variables.iter().map(|it| self.variable_key(it)));
        let mut arguments = Variable::default();
        keys.iter().filter_map(|key| self.variables.get(key)).for_each(|it| arguments.add(it));
        for variable in variables.iter().filter(|it| it.value.starts_with('@')) {
            if let Some(table) = self.catalog.temporary_named(&vec![variable.clone()].into()) {
                self.catalog.read(table, &mut arguments.reads);
                let rows = self.catalog.relation(table);
                arguments.inputs = arguments
                    .inputs
                    .union(&self.whole_row(&rows, How::of(Role::Transformation)))
                    .union(&rows.rows);
            }
        }
        let (_, assigned) = self.run_bodies(&routines, Frame { arguments, ..Frame::default() }, false);
        self.current.reads = assigned.reads;
        for (key, variable) in keys.into_iter().zip(variables) {
            if self.variables.contains_key(&key) || variable.value.starts_with('@') {
                self.assign_to(key, &assigned.inputs);
            }
        }
    }

    /// `SELECT etl.refresh()` is how PostgreSQL calls a function for what it writes. One with no schema may be built in.
    pub(super) fn doubt_calls_by_select(&mut self, query: &Query) {
        let SetExpr::Select(select) = &*query.body else { return };
        if self.dialect == Dialect::Postgres
            && select.from.is_empty()
            && let [SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }] =
                &select.projection[..]
            && let Expr::Function(call) = expr
            && let [.., schema, _] = &self.catalog.parts(&call.name)[..]
            && !["pg_catalog", "information_schema"].contains(&schema.as_str())
            && self.bodies_of(&call.name).is_empty()
        {
            self.call_procedure(&call.name, &[]);
        }
    }

    /// A table variable of T-SQL's that no list of columns has declared. It holds what was passed in.
    pub(super) fn table_parameter(&mut self, name: &ObjectName) -> TableId {
        let table = self.catalog.add_temporary(name, self.settings);
        self.catalog.set_relation(table, Relation::opaque(self.frame.arguments.inputs.clone()));
        self.catalog.add_sources(table, &self.frame.arguments.reads);
        table
    }

    /// What a function gives, if its body is known. The statement in hand reads what that does.
    pub(super) fn call_function(
        &mut self,
        name: &ObjectName,
        arguments: &[FunctionArg],
        scope: &Scope<'_>,
    ) -> Option<Relation> {
        let routines = self.bodies_of(name);
        if routines.is_empty() {
            return None;
        }
        let inputs = self.inputs(expressions(arguments), Role::Transformation, scope);
        let reads = budget::metered(self.current.reads.iter().copied(), 1).collect();
        let frame = Frame {
            arguments: Variable { inputs, reads, is_assigned: false },
            returned: Some(Returned::default()),
            first_flow: 0,
        };
        // It is called once for each row, and there may be none.
        let has_rows = scope.outward().any(|it| !it.sources.is_empty());
        let (returned, assigned) = self.run_bodies(&routines, frame, has_rows);
        let Returned { mut results, columns, reads, unseen, has_doubt } = returned?;
        self.current.reads.extend(reads);
        self.current.unseen = self.current.unseen.max(unseen);
        self.current.has_doubt |= has_doubt;
        if results.len() == 1 && assigned.inputs.is_empty() {
            return Some(self.rename_columns(results.pop()?, &columns));
        }
        let mut inputs = assigned.inputs;
        for result in &results {
            inputs = inputs.union(&self.whole_row(result, How::of(Role::Transformation))).union(&result.rows);
        }
        Some(self.rename_columns(Relation::opaque(inputs), &columns))
    }

    /// A function is called outside any query. It is not known which variable takes its value, so all do.
    pub(super) fn evaluate(&mut self, function: &ObjectName) {
        let Some(result) = self.call_function(function, &[], &Scope::default()) else { return };
        let inputs = self.whole_row(&result, How::of(Role::Transformation)).union(&result.rows);
        let variables = Vec::from_iter(budget::metered(self.variables.keys().copied(), 1));
        variables.into_iter().for_each(|key| self.assign_to(key, &inputs));
        self.frame.returned.iter_mut().for_each(|it| it.results.push(result.copy()));
        self.read_only();
    }

    /// Gives what they return, and all that they assign to variables.
    fn run_bodies(
        &mut self,
        routines: &[Rc<Routine>],
        frame: Frame,
        may_not_run: bool,
    ) -> (Option<Returned>, Variable) {
        self.script.reads_unnamed = true;
        let place = self.current.place;
        let current = std::mem::replace(&mut self.current, Current::at(place));
        let frame = std::mem::replace(&mut self.frame, Frame { first_flow: self.flows.len(), ..frame });
        let variables = std::mem::take(&mut self.variables);
        let destination = self.destination.take();
        let table_variables = self.catalog.take_table_variables();
        let scope = self.catalog.scope();
        let is_in_branch = self.is_in_branch;
        for routine in routines {
            if self.called.iter().any(|it| Rc::ptr_eq(it, routine)) {
                continue;
            } else if self.called.len() == MAX_CALLS {
                self.unknown(format!("calls lie in others more than {MAX_CALLS} deep"));
                break;
            }
            let own = Settings::of(&routine.sql, "");
            self.catalog.set_scope([own.database.or(scope[0].clone()), own.schema.or(scope[1].clone())]);
            self.is_in_branch = is_in_branch || may_not_run || routine.is_unsure || routines.len() > 1;
            self.called.push(routine.clone());
            parse::called(&routine.sql.query, own.dialect, &mut |_, statement| {
                self.statement(place, statement)
            });
            self.called.pop();
        }
        self.catalog.set_scope(scope);
        self.catalog.set_table_variables(table_variables);
        (self.is_in_branch, self.current, self.destination) = (is_in_branch, current, destination);
        self.statements += 1;
        let mut assigned = Variable::default();
        std::mem::replace(&mut self.variables, variables)
            .values()
            .filter(|it| it.is_assigned)
            .for_each(|it| assigned.add(it));
        (std::mem::replace(&mut self.frame, frame).returned, assigned)
    }
}
