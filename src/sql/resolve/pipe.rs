//! BigQuery's and Spark's pipe syntax: `FROM t |> WHERE ... |> SELECT ...`.

use sqlparser::ast::{AssignmentTarget, PipeOperator, Query, SetExpr, SetOperator};

use super::Resolver;
use super::combine::Combined;
use super::names::idents;
use super::relation::{Column, Relation};
use super::scope::{Scope, Source};
use crate::sql::{DoubtKind, Role, budget};

impl Resolver<'_> {
    /// Applies the operators of a query to the result of its body.
    pub(super) fn pipe(&mut self, start: Relation, query: &Query, outer: &Scope<'_>) -> Relation {
        if query.pipe_operators.is_empty() {
            return start;
        }
        let mut scope = Scope::within(outer);
        match &*query.body {
            // The aliases of a bare FROM stay in reach.
            SetExpr::Select(select) if select.projection.is_empty() => {
                select.from.iter().for_each(|it| self.joined_tables(it, &mut scope));
            }
            _ => self.add_source(Source::of(start), &mut scope),
        }
        for operator in budget::metered(&query.pipe_operators, 1) {
            if let Some(next) = self.pipe_step(operator, &mut scope) {
                (scope.sources, scope.merged, scope.aliases) = Default::default();
                self.add_source(next, &mut scope);
            }
        }
        let mut result = scope.star();
        result.rows = scope.rows.into();
        result
    }

    /// What takes the place of the scope's sources, if anything does.
    fn pipe_step(&mut self, operator: &PipeOperator, scope: &mut Scope<'_>) -> Option<Source> {
        use PipeOperator as P;
        let relation = match operator {
            P::Limit { .. } | P::TableSample { .. } => return None,
            P::Where { expr } => {
                self.restrict([expr], Role::Filter, scope);
                return None;
            }
            P::OrderBy { exprs } => {
                self.restrict(exprs.iter().map(|it| &it.expr), Role::Sort, scope);
                return None;
            }
            P::Join(join) => {
                self.join(join, 0, scope);
                return None;
            }
            P::Extend { exprs } => {
                let more = self.select_list(exprs, scope);
                scope.sources.push(Source::of(more));
                return None;
            }
            P::As { alias } => {
                let path = [self.name(alias)].into_iter().collect();
                return Some(Source { path, has_alias: true, ..Source::of(scope.star()) });
            }
            P::Select { exprs } => self.select_list(exprs, scope),
            P::Drop { columns } => self.exclude(&scope.star(), columns),
            P::Rename { mappings } => self
                .alter(scope.star(), mappings.iter().map(|it| (&it.ident, Some(&it.alias), None)).collect()),
            P::Set { assignments } => {
                let changes = assignments.iter().filter_map(|it| {
                    let AssignmentTarget::ColumnName(name) = &it.target else { return None };
                    Some((idents(name).next_back()?, None, Some(self.value(&it.value, scope))))
                });
                let changes = changes.collect();
                self.alter(scope.star(), changes)
            }
            P::Aggregate { full_table_exprs, group_by_expr } => {
                let mut result = Relation::default();
                for (at, item) in group_by_expr.iter().chain(full_table_exprs).enumerate() {
                    let column = self.value(&item.expr.expr, scope);
                    if at < group_by_expr.len() {
                        self.restrict_by(&column, Role::GroupBy, scope);
                    }
                    let name = item.expr.alias.as_ref().map_or(column.name, |it| self.name(it));
                    result.columns.push(Column { name, ..column });
                }
                result
            }
            P::Union { set_quantifier, queries }
            | P::Intersect { set_quantifier, queries }
            | P::Except { set_quantifier, queries } => {
                let kind = match operator {
                    P::Union { .. } => SetOperator::Union,
                    P::Intersect { .. } => SetOperator::Intersect,
                    _ => SetOperator::Except,
                };
                let mut all = Combined::new(scope.star());
                for query in queries {
                    let next = self.query(query, scope.parent.unwrap_or(scope));
                    self.combine(&mut all, kind, *set_quantifier, &next);
                }
                self.combined(all)
            }
            P::Call { .. } | P::Pivot { .. } | P::Unpivot { .. } => {
                let text = "CALL, PIVOT and UNPIVOT are not followed in a pipe";
                self.doubt_at(self.current.place, DoubtKind::Columns, text.into());
                Relation::opaque(Default::default())
            }
        };
        Some(Source::of(relation))
    }
}
