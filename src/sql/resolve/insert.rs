//! INSERT, and how the columns of a query are placed in those of a table.

use sqlparser::ast::{
    self, BinaryOperator, ConflictTarget, Expr, Ident, Insert, MultiTableInsertValue, OnConflict,
    OnConflictAction, OnInsert, TableObject,
};

use super::Resolver;
use super::inputs::{Inputs, copied};
use super::names::idents;
use super::relation::{Column, Relation};
use super::scope::{Scope, Source};
use crate::sql::{Dialect, DoubtKind, Effect, Fill, Role, budget};

impl Resolver<'_> {
    pub(super) fn insert(&mut self, insert: &Insert, scope: &mut Scope<'_>) {
        let rows = insert.source.as_ref().map(|query| self.query(query, scope)).unwrap_or_default();
        if insert.multi_table_insert_type.is_some() {
            return self.insert_into_many(insert, rows, scope);
        }
        let TableObject::TableName(name) = &insert.table else {
            self.doubt_at(
                self.current.place,
                DoubtKind::Tables,
                "what it inserts into is not a table".into(),
            );
            return self.read_only();
        };
        let target = self.target(name, insert.table_alias.as_ref().map(|it| &it.alias));
        let Some(table) = target.table else { return };
        let listed =
            insert.columns.iter().filter_map(|it| idents(it).next_back()).chain(&insert.after_columns);
        let mut listed: Vec<_> = listed.collect();
        // Hive's PARTITION (a = 1, b): `a` takes no column of the query, and `b` takes one after the others.
        let mut fixed = Vec::new();
        for key in insert.partitioned.iter().flatten() {
            if !budget::affords(listed.len()) {
                return;
            }
            match key {
                Expr::BinaryOp { left, op: BinaryOperator::Eq, .. } => {
                    fixed.push(self.value(left, &Self::scope_of(&target)).name.key)
                }
                Expr::Identifier(key) if !listed.is_empty() && !listed.contains(&key) => listed.push(key),
                _ => {}
            }
        }
        let is_values = insert.source.as_ref().is_some_and(|it| matches!(*it.body, ast::SetExpr::Values(_)));
        let mut written = match insert.source {
            None => Relation::default(),
            _ if insert.by_name => rows,
            _ => self.placed(rows, &listed, &target.relation.without(&fixed), is_values),
        };
        scope.sources.push(target.clone());
        self.assign_all(&insert.assignments, scope, &mut written);
        let (assignments, condition) = match &insert.on {
            Some(OnInsert::DuplicateKeyUpdate(assignments)) => (&assignments[..], None),
            Some(OnInsert::OnConflict(OnConflict { action: OnConflictAction::DoUpdate(it), .. })) => {
                (&it.assignments[..], it.selection.as_ref())
            }
            _ => (&[][..], None),
        };
        if let Some(OnInsert::OnConflict(OnConflict {
            conflict_target: Some(ConflictTarget::Columns { columns: keys, .. }),
            ..
        })) = &insert.on
        {
            for key in keys {
                let column = self.column_of(&target, key);
                self.mark_used(&column.inputs);
            }
        }
        if !assignments.is_empty() {
            if self.dialect == Dialect::MySql
                && let Some(ast::SetExpr::Select(select)) = insert.source.as_ref().map(|it| &*it.body)
            {
                select.from.iter().for_each(|it| self.joined_tables(it, scope));
            }
            let alias = insert.insert_alias.as_ref().and_then(|it| idents(&it.row_alias).next());
            let path = [self.name(alias.unwrap_or(&Ident::new("excluded")))].into_iter().collect();
            let mut conflict = Self::scope_of(&target);
            conflict.parent = Some(scope);
            // MySQL's `VALUES(a)` and the columns of its SELECT go by plain names.
            let is_hidden = matches!(insert.on, Some(OnInsert::OnConflict(_)));
            conflict.sources.insert(0, Source { path, is_hidden, ..Source::of(written.copy()) });
            self.assign_all(assignments, &conflict, &mut written);
            written.rows = written.rows.union(&self.inputs(condition, Role::Filter, &conflict));
        }
        self.current.fill = match (insert.overwrite, &insert.partitioned) {
            (true, None) => Fill::Overwrite,
            (true, Some(_)) => Fill::Partitions,
            _ if insert.replace_into
                || self.current.is_narrowed
                    && self.dialect != Dialect::TSql
                    && insert.partitioned.is_none()
                || insert.or.is_some()
                || !assignments.is_empty() =>
            {
                Fill::Changes
            }
            _ => Fill::Adds,
        };
        self.write(table, Effect::Change, &written);
    }

    fn scope_of<'s>(source: &Source) -> Scope<'s> {
        Scope { sources: vec![source.clone()], ..Scope::default() }
    }

    /// The rows of a query under the names of the columns that they go to.
    pub(super) fn placed(
        &mut self,
        rows: Relation,
        listed: &[&Ident],
        target: &Relation,
        is_values: bool,
    ) -> Relation {
        if !listed.is_empty() {
            let mut named = self.rename_columns(rows, listed.iter().copied());
            named.columns.truncate(listed.len());
            return Relation::new(named.columns, Vec::new(), named.rows);
        }
        self.script.inserts_whole_rows = true;
        if !target.opens.is_empty() || target.columns.is_empty() {
            if is_values && rows.columns.iter().all(|it| it.inputs.is_empty()) {
                return Relation::default();
            }
            self.doubt(
                None,
                "the columns of the target are not known, and are taken to be named as in the query".into(),
            );
            return rows;
        }
        let count = if rows.opens.is_empty() {
            rows.columns.len().min(target.columns.len())
        } else {
            target.columns.len()
        };
        let columns = self.by_position(&rows, count).into_iter().zip(&target.columns);
        Relation::new(
            columns.map(|(column, place)| Column { name: place.name, ..column }).collect(),
            Vec::new(),
            rows.rows,
        )
    }

    /// Snowflake's and Oracle's INSERT ALL.
    fn insert_into_many(&mut self, insert: &Insert, rows: Relation, scope: &mut Scope<'_>) {
        self.add_source(Source::of(rows), scope);
        self.restrict(insert.multi_table_when_clauses.iter().map(|it| &it.condition), Role::Filter, scope);
        let conditional = insert.multi_table_when_clauses.iter().flat_map(|it| &it.into_clauses);
        let clauses = insert.multi_table_into_clauses.iter().chain(conditional);
        for clause in budget::metered(clauses.chain(insert.multi_table_else_clause.iter().flatten()), 1) {
            let mut rows = scope.star();
            if let Some(values) = &clause.values {
                let columns = values.values.iter().map(|value| match value {
                    MultiTableInsertValue::Expr(expr) => self.value(expr, scope),
                    MultiTableInsertValue::Default => Column::new(self.names.of(""), Inputs::default()),
                });
                rows = Relation::of(columns.collect());
            }
            rows.rows = copied(&scope.rows).into();
            let table = self.table(&clause.table_name);
            let listed: Vec<_> = clause.columns.iter().collect();
            let written = self.placed(rows, &listed, &self.catalog.relation(table), false);
            self.write(table, Effect::Change, &written);
        }
    }
}
