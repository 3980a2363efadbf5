//! PIVOT, UNPIVOT and the other clauses that make a table of another shape.

use sqlparser::ast::{Expr, ExprWithAlias, Ident, PivotValueSource, RowsPerMatch, TableFactor};

use super::Resolver;
use super::expr::{excerpt, path};
use super::function::{arguments, expressions};
use super::inputs::Inputs;
use super::names::{Key, string};
use super::relation::{Column, Open, Relation};
use super::scope::{Scope, Source};
use crate::sql::{Dialect, Role, budget};

impl Resolver<'_> {
    pub(super) fn reshape(&mut self, factor: &TableFactor, outer: &Scope<'_>) -> Source {
        // `t PIVOT (...) PIVOT (...) ...` is as deep as it is long.
        let mut steps = Vec::new();
        let mut base = factor;
        while let TableFactor::Pivot { table, .. }
        | TableFactor::Unpivot { table, .. }
        | TableFactor::MatchRecognize { table, .. } = base
        {
            steps.push(base);
            base = table;
        }
        let mut source = self.factor(base, outer);
        for step in budget::metered(steps.into_iter().rev(), 1 + source.path.len()) {
            let path = source.path.clone();

            let mut scope = Scope::within(outer);
            self.add_source(source, &mut scope);
            let mut relation = match step {
                TableFactor::Pivot { aggregate_functions, value_column, value_source, .. } => {
                    self.pivot(aggregate_functions, value_column, value_source, &mut scope)
                }
                TableFactor::Unpivot { value, name, columns, .. } => {
                    self.unpivot(value, name, columns, &scope)
                }
                _ => self.match_recognize(step, &mut scope),
            };
            relation.rows = scope.rows.into();
            source = Source { path, ..Source::of(relation) };
        }
        source
    }

    /// The columns that are not named are grouped by, and each value gets a column for each aggregate.
    fn pivot(
        &mut self,
        aggregates: &[ExprWithAlias],
        keys: &[Expr],
        values: &PivotValueSource,
        scope: &mut Scope<'_>,
    ) -> Relation {
        let condition = self.inputs(keys, Role::Conditional, scope);
        let mut cells: Vec<_> = aggregates.iter().map(|it| self.value(&it.expr, scope)).collect();
        cells.iter_mut().for_each(|cell| cell.inputs = cell.inputs.union(&condition));
        let named = self.named_columns(keys.iter().chain(aggregates.iter().map(|it| &it.expr)));
        let mut result = scope.star().without(&named);
        for column in &result.columns {
            self.restrict_by(column, Role::GroupBy, scope);
        }
        let PivotValueSource::List(values) = values else {
            if let PivotValueSource::Subquery(query) = values {
                self.query(query, scope);
            }
            let inputs = cells.iter().fold(Inputs::default(), |all, cell| all.union(&cell.inputs));
            result.opens.push(Open { at: result.columns.len(), inputs, ..Open::default() });
            return result;
        };
        for value in budget::metered(values, 1) {
            let label = self.label(value);
            for (cell, aggregate) in budget::metered(cells.iter().zip(aggregates), 2 * budget::RECORD) {
                let name =
                    match aggregate.alias.as_ref().map(|it| self.name(it)).map(|it| self.names.text(it)) {
                        Some(alias) if self.dialect == Dialect::BigQuery => format!("{alias}_{label}"),
                        Some(alias)
                            if cells.len() > 1
                                || !matches!(self.dialect, Dialect::Spark | Dialect::Databricks) =>
                        {
                            format!("{label}_{alias}")
                        }
                        _ => label.clone(),
                    };
                result.columns.push(Column { name: self.names.of(&name), ..cell.clone() });
            }
        }
        result
    }

    /// What a pivot calls the column of a value.
    fn label(&mut self, value: &ExprWithAlias) -> String {
        let ident = value.alias.as_ref().or_else(|| path(&value.expr)?.pop());
        match (ident.map(|it| self.name(it)), string(&value.expr)) {
            (Some(name), _) => self.names.text(name).to_string(),
            (None, Some(text)) if !matches!(self.dialect, Dialect::Snowflake | Dialect::Oracle) => {
                text.into()
            }
            _ => excerpt(&value.expr).to_string(),
        }
    }

    /// The columns that are keys, or arguments of aggregates.
    fn named_columns<'e>(&mut self, exprs: impl Iterator<Item = &'e Expr>) -> Vec<Key> {
        let (mut pending, mut keys): (Vec<_>, _) = (exprs.collect(), Vec::new());
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::Function(call) => pending.extend(expressions(arguments(call))),
                Expr::Tuple(all) => pending.extend(all),
                Expr::BinaryOp { left, right, .. } => pending.extend([&**left, right]),
                Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => pending.push(inner),
                _ => keys.extend(path(expr).and_then(|mut it| it.pop()).map(|it| self.name(it).key)),
            }
        }
        keys
    }

    fn unpivot(
        &mut self,
        value: &Expr,
        label: &Ident,
        columns: &[ExprWithAlias],
        scope: &Scope<'_>,
    ) -> Relation {
        fn parts(expr: &Expr) -> &[Expr] {
            if let Expr::Tuple(all) = expr { all } else { std::slice::from_ref(expr) }
        }
        let named = self.named_columns(columns.iter().map(|it| &it.expr));
        let mut result = scope.star().without(&named);
        let labels = Column::new(
            self.name(label),
            self.inputs(columns.iter().map(|it| &it.expr), Role::Conditional, scope),
        );
        let mut values = Vec::new();
        for (at, ident) in
            budget::metered(parts(value), columns.len()).filter_map(|it| path(it)?.pop()).enumerate()
        {
            let inputs =
                self.inputs(columns.iter().filter_map(|it| parts(&it.expr).get(at)), Role::Identity, scope);
            values.push(Column::new(self.name(ident), inputs));
        }
        let labels_come_last = matches!(self.dialect, Dialect::BigQuery | Dialect::TSql);
        values.insert(if labels_come_last { values.len() } else { 0 }, labels);
        result.columns.extend(values);
        result
    }

    fn match_recognize(&mut self, factor: &TableFactor, scope: &mut Scope<'_>) -> Relation {
        let TableFactor::MatchRecognize { partition_by, order_by, measures, rows_per_match, symbols, .. } =
            factor
        else {
            return Relation::default();
        };
        let mut result = match rows_per_match {
            Some(RowsPerMatch::AllRows(_)) => scope.star(),
            _ => Relation::of(partition_by.iter().map(|it| self.value(it, scope)).collect()),
        };
        // Each symbol of the pattern is another name for the table.
        let table = scope.sources.first().cloned().unwrap_or_default();
        for symbol in symbols {
            let path = [self.name(&symbol.symbol)].into_iter().collect();
            scope.sources.push(Source { path, is_hidden: true, ..table.clone() });
        }
        self.restrict(partition_by, Role::GroupBy, scope);
        self.restrict(order_by.iter().map(|it| &it.expr), Role::Sort, scope);
        self.restrict(symbols.iter().map(|it| &it.definition), Role::Filter, scope);
        for measure in measures {
            result
                .columns
                .push(Column { name: self.name(&measure.alias), ..self.value(&measure.expr, scope) });
        }
        result
    }
}
