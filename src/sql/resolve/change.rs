//! UPDATE, DELETE and MERGE, and what they share with [INSERT](super::insert): targets, assignments and returned rows.

use sqlparser::ast::{
    self, Assignment, AssignmentTarget, Delete, Expr, FromTable, Ident, Merge, MergeAction, MergeInsertKind,
    MergeUpdateKind, ObjectName, OutputClause, SelectItem, TableFactor, TableInheritance, Update,
    UpdateTableFromKind,
};

use super::Resolver;
use super::ids::TableId;
use super::inputs::{How, copied};
use super::names::idents;
use super::relation::{Column, Relation};
use super::scope::{Scope, Source};
use crate::sql::{Dialect, DoubtKind, Effect, Fill, Role, budget};

impl Resolver<'_> {
    /// Makes the flows of a change, and gives the rows that it returns.
    pub(super) fn change(&mut self, statement: &ast::Statement, scope: &Scope<'_>) -> Relation {
        let mut scope = Scope::within(scope);
        let (returning, output) = match statement {
            ast::Statement::Insert(it) => {
                self.insert(it, &mut scope);
                (&it.returning, &it.output)
            }
            ast::Statement::Update(it) => {
                self.update(it, &mut scope);
                (&it.returning, &it.output)
            }
            ast::Statement::Delete(it) => {
                self.delete(it, &mut scope);
                (&it.returning, &it.output)
            }
            ast::Statement::Merge(it) => {
                self.merge(it, &mut scope);
                (&None, &it.output)
            }
            _ => (&None, &None),
        };
        self.returned(returning.as_deref(), output.as_ref(), scope)
    }

    /// RETURNING, and T-SQL's OUTPUT. The target is the scope's first source.
    fn returned(
        &mut self,
        returning: Option<&[SelectItem]>,
        output: Option<&OutputClause>,
        mut scope: Scope<'_>,
    ) -> Relation {
        let (items, into) = match (returning, output) {
            (_, Some(OutputClause::Output { select_items, into_table, .. })) => {
                (&select_items[..], into_table.as_ref())
            }
            (_, Some(OutputClause::Returning { select_items, .. })) => (&select_items[..], None),
            (Some(items), None) => (items, None),
            (None, None) => return Relation::default(),
        };
        if let Some(target) = scope.sources.first().cloned() {
            if let Some(table) = target.table {
                self.catalog.read(table, &mut self.current.reads);
            }
            for name in ["inserted", "deleted", "old", "new"] {
                let path = [self.names.of(name)].into_iter().collect();
                scope.sources.push(Source { path, is_hidden: true, ..target.clone() });
            }
        }
        let mut result = self.select_list(items, &mut scope);
        result.rows = scope.rows.into();
        if let Some(into) = into {
            self.output_into(into, &result);
        }
        result
    }

    /// A table that is written, as a source for the names in the statement. That is no read of it.
    pub(super) fn target(&mut self, name: &ObjectName, alias: Option<&Ident>) -> Source {
        let table = self.table(name);
        let path =
            alias.map(|it| [self.name(it)].into_iter().collect()).unwrap_or_else(|| self.path_of(name));
        Source {
            path,
            has_alias: alias.is_some(),
            table: Some(table),
            relation: self.catalog.relation(table),
            ..Source::default()
        }
    }

    /// Puts the target of a change first among the sources. T-SQL names it again in the FROM clause.
    fn add_target(&mut self, factor: &TableFactor, scope: &mut Scope<'_>) {
        budget::spend(scope.sources.len());
        let TableFactor::Table { name, alias, .. } = factor else {
            self.doubt_at(self.current.place, DoubtKind::Tables, "what it changes is not a table".into());
            let source = self.factor(factor, scope);
            return scope.sources.insert(0, source);
        };
        let path = self.path_of(name);
        let by_alias = scope
            .sources
            .iter()
            .position(|it| it.has_alias && it.path.iter().map(|it| it.key).eq(path.iter().map(|it| it.key)));
        let listed = if alias.is_some() {
            None
        } else if by_alias.is_none() && self.dialect == Dialect::TSql {
            let table = self.table(name);
            scope.sources.iter().position(|it| it.table == Some(table))
        } else {
            by_alias
        };
        let target = match (listed, scope.cte(path[0]).filter(|_| path.len() == 1)) {
            (Some(at), _) => scope.sources.remove(at),
            (None, Some(relation)) => {
                // T-SQL changes a table through a CTE over it.
                let table = relation
                    .opens
                    .iter()
                    .flat_map(|it| it.tables.first().copied())
                    .chain(
                        budget::metered(&relation.columns, 1).filter_map(|it| self.catalog.copied_table(it)),
                    )
                    .next();
                Source { path, table, relation, ..Source::default() }
            }
            (None, None) => self.target(name, alias.as_ref().map(|it| &it.name)),
        };
        if listed.is_some()
            && let Some(table) = target.table
        {
            self.unread(table);
        }
        scope.sources.insert(0, target);
    }

    /// Takes back the read of a table that turns out to be the target.
    fn unread(&mut self, table: TableId) {
        if budget::affords(self.current.reads.len())
            && let Some(at) = self.current.reads.iter().rposition(|it| *it == table)
        {
            self.current.reads.remove(at);
        }
    }

    fn update(&mut self, update: &Update, scope: &mut Scope<'_>) {
        if let Some(UpdateTableFromKind::BeforeSet(tables) | UpdateTableFromKind::AfterSet(tables)) =
            &update.from
        {
            tables.iter().for_each(|it| self.joined_tables(it, scope));
        }
        self.add_target(&update.table.relation, scope);
        update.table.joins.iter().for_each(|join| self.join(join, 0, scope));
        self.restrict(&update.selection, Role::Filter, scope);
        // MySQL sets columns of any of the joined tables.
        let mut owners: Vec<usize> = update.assignments.iter().map(|it| self.owner(it, scope)).collect();
        let assignments: Vec<_> = update.assignments.iter().zip(owners.clone()).collect();
        crate::model::make_set(&mut owners);
        for owner in budget::metered(owners, assignments.len()) {
            let mut written = Relation::new(Vec::new(), Vec::new(), copied(&scope.rows).into());
            self.assign_all(
                assignments.iter().filter(|it| it.1 == owner).map(|it| it.0),
                scope,
                &mut written,
            );
            self.write_source(scope.sources.get(owner), &written);
        }
    }

    /// The place among the sources of the one that an assignment sets.
    fn owner(&mut self, assignment: &Assignment, scope: &Scope<'_>) -> usize {
        let AssignmentTarget::ColumnName(name) = &assignment.target else { return 0 };
        let path = self.path_of(name);
        let qualifier = &path[..path.len().saturating_sub(1)];

        let sets = |source: &Source| match path[..] {
            [column] => self.dialect == Dialect::MySql && source.relation.column(column).is_some(),
            _ => source.answers_to(qualifier),
        };
        budget::metered(&scope.sources, 1).position(sets).unwrap_or(0)
    }

    fn write_source(&mut self, target: Option<&Source>, written: &Relation) {
        match target.and_then(|it| it.table) {
            Some(table) => self.write(table, Effect::Change, written),
            None => {
                self.doubt_at(self.current.place, DoubtKind::Tables, "what it changes is not a table".into());
                self.read_only();
            }
        }
    }

    pub(super) fn assign_all<'e>(
        &mut self,
        assignments: impl IntoIterator<Item = &'e Assignment>,
        scope: &Scope<'_>,
        written: &mut Relation,
    ) {
        for assignment in assignments {
            let (names, values) = match (&assignment.target, &assignment.value) {
                (AssignmentTarget::ColumnName(name), value) => {
                    (std::slice::from_ref(name), vec![self.value(value, scope)])
                }
                (AssignmentTarget::Tuple(names), Expr::Tuple(values)) => {
                    (&names[..], values.iter().map(|it| self.value(it, scope)).collect())
                }
                (AssignmentTarget::Tuple(names), Expr::Subquery(query)) => {
                    let rows = self.query(query, scope);
                    written.rows = written.rows.union(&rows.rows);
                    (&names[..], self.by_position(&rows, names.len()))
                }
                (AssignmentTarget::Tuple(names), value) => {
                    (&names[..], vec![self.value(value, scope); names.len()])
                }
            };
            for (ident, value) in names.iter().filter_map(|it| idents(it).next_back()).zip(values) {
                written.columns.push(Column { name: self.name(ident), ..value });
            }
        }
    }

    fn delete(&mut self, delete: &Delete, scope: &mut Scope<'_>) {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        let using = delete.using.iter().flatten();
        let mut targets = Vec::new();
        if delete.tables.is_empty() {
            using.for_each(|it| self.joined_tables(it, scope));
            for table in budget::metered(from, 1) {
                self.add_target(&table.relation, scope);
                targets.extend(scope.sources.first().cloned());
                table.joins.iter().for_each(|join| self.join(join, 0, scope));
            }
        } else {
            from.iter().chain(using).for_each(|it| self.joined_tables(it, scope));
            for name in &delete.tables {
                let path = self.path_of(name);
                let target = scope.source(&path).cloned().unwrap_or_else(|| self.target(name, None));
                if let Some(table) = target.table {
                    self.unread(table);
                }
                targets.push(target);
            }
        }
        self.restrict(&delete.selection, Role::Filter, scope);
        let written = Relation::new(Vec::new(), Vec::new(), copied(&scope.rows).into());
        // T-SQL deletes through a CTE, which may have a condition.
        if !self.current.is_narrowed
            && delete.selection.is_none()
            && delete.limit.is_none()
            && scope.sources.len() == 1
            && self.current.reads.is_empty()
        {
            self.current.fill = match from.first().map(|it| &it.relation) {
                Some(TableFactor::Table {
                    name, inheritance: Some(TableInheritance::Only { .. }), ..
                }) => self.fill_without_children(name),
                _ => Fill::Whole,
            };
        }
        targets.iter().for_each(|target| self.write_source(Some(target), &written));
    }

    fn merge(&mut self, merge: &Merge, scope: &mut Scope<'_>) {
        self.add_factor(&merge.source, scope);
        let incoming = Scope { sources: scope.sources.clone(), parent: scope.parent, ..Scope::default() };
        self.add_target(&merge.table, scope);
        let target = scope.sources[0].clone();
        self.restrict([&*merge.on], Role::Join, scope);
        let mut written = Relation::default();
        for clause in budget::metered(&merge.clauses, 1) {
            self.restrict(&clause.predicate, Role::Filter, scope);
            match &clause.action {
                MergeAction::Insert(insert) => {
                    self.restrict(&insert.insert_predicate, Role::Filter, scope);
                    let listed: Vec<_> =
                        insert.columns.iter().filter_map(|it| idents(it).next_back()).collect();
                    written.append(match &insert.kind {
                        MergeInsertKind::Wildcard => incoming.star(),
                        MergeInsertKind::Row => {
                            self.placed(incoming.star(), &listed, &target.relation, false)
                        }
                        MergeInsertKind::Values(values) => {
                            let columns = values
                                .rows
                                .iter()
                                .take(1)
                                .flat_map(|it| &it.content)
                                .map(|it| self.value(it, &incoming));
                            let row = Relation::of(columns.collect());
                            self.placed(row, &listed, &target.relation, true)
                        }
                    });
                }
                MergeAction::Update(update) => {
                    self.restrict(
                        update.update_predicate.iter().chain(&update.delete_predicate),
                        Role::Filter,
                        scope,
                    );
                    match &update.kind {
                        MergeUpdateKind::Set(assignments) => {
                            self.assign_all(assignments, scope, &mut written)
                        }
                        MergeUpdateKind::Wildcard => written.append(incoming.star()),
                    }
                }
                MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => {}
            }
        }
        let mut rows = Vec::new();
        self.take(&scope.rows, How::of(Role::Identity), &mut rows);
        written.rows = rows.into();
        self.write_source(Some(&target), &written);
    }
}
