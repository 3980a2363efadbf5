//! A query: its CTEs and its body.

use std::cell::Cell;
use std::rc::Rc;

use sqlparser::ast::{self, Expr, Ident, LimitClause, Query, SetExpr, SetOperator, SetQuantifier, Values};

use super::Resolver;
use super::combine::Combined;
use super::inputs::{How, Inputs};
use super::relation::{Column, Relation};
use super::scope::{Cte, Scope, Source};
use crate::sql::{Role, budget};

fn is_change(query: &Query) -> bool {
    let first = operands(&query.body).0;
    matches!(first, SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_))
}

impl Resolver<'_> {
    /// A whole statement. A change makes its own flows, as it may also lie in a CTE.
    pub(super) fn top_query(&mut self, query: &Query) {
        let result = self.query(query, &Scope::default());
        self.doubt_calls_by_select(query);
        match operands(&query.body).0 {
            _ if is_change(query) => {}
            SetExpr::Select(select) if let Some(into) = &select.into => self.select_into(into, &result),
            _ => self.show(&result),
        }
    }

    pub(super) fn query(&mut self, query: &Query, outer: &Scope<'_>) -> Relation {
        if !budget::affords(budget::RECORD) {
            return Relation::default();
        }
        let mut scope = Scope::within(outer);
        let ctes = query.with.iter().flat_map(|with| with.cte_tables.iter().map(move |it| (it, with)));
        for (cte, with) in budget::metered(ctes, 1) {
            let word = cte.alias.name.value.to_lowercase();
            let is_inlined = self.settings.inlined_prefix.is_some_and(|it| word.starts_with(it));
            self.script.ctes.insert(word);
            if is_inlined && self.catalog.is_given(&cte.alias.name.value) {
                continue;
            }
            let name = self.name(&cte.alias.name);
            let is_union = matches!(operands(&cte.query.body).1[..], [_, ..]);
            let relation = match is_union && (with.recursive || self.dialect.recurses_unasked()) {
                true => self.recursive_cte(cte, &scope),
                false => self.cte(cte, &scope),
            };
            scope.ctes.insert(name.key, Cte { relation: Rc::new(relation), was_read: Cell::new(false) });
        }
        let mut result = match (&*query.body, &query.order_by) {
            (SetExpr::Select(select), _) => self.select(select, Some(query), &scope),
            (body, None) => self.set_expr(body, &scope),
            (body, Some(order)) => {
                let mut result = self.set_expr(body, &scope);
                let mut sorted = Scope { sources: vec![Source::of(result.copy())], ..Scope::within(&scope) };
                self.order(order, &result, &mut sorted);
                result.rows = result.rows.union(&sorted.rows.into());
                result
            }
        };
        let mut limited = Scope::within(&scope);
        self.limit(counts(query), &mut limited);
        if !limited.rows.is_empty() {
            result.rows = result.rows.union(&limited.rows.into());
        }
        self.pipe(result, query, &scope)
    }

    fn cte(&mut self, cte: &ast::Cte, scope: &Scope<'_>) -> Relation {
        let earlier = is_change(&cte.query).then(|| self.current.reads.clone());
        let relation = self.query(&cte.query, scope);
        // A change that returns nothing gives the rest of the statement none of what it read.
        if let Some(earlier) = earlier
            && relation.columns.is_empty()
            && relation.opens.is_empty()
        {
            self.current.reads = earlier;
        }
        self.rename_columns(relation, cte.alias.columns.iter().map(|it| &it.name))
    }

    /// Starts from the first operand, and reads the whole again until no column gains an input.
    fn recursive_cte(&mut self, cte: &ast::Cte, outer: &Scope<'_>) -> Relation {
        if cte.query.with.is_some() {
            return self.fixed_point(cte, None, outer);
        }
        let anchor = self.set_expr(operands(&cte.query.body).0, outer);
        let anchor = self.rename_columns(anchor, cte.alias.columns.iter().map(|it| &it.name));
        self.fixed_point(cte, Some(anchor), outer)
    }

    fn fixed_point(&mut self, cte: &ast::Cte, anchor: Option<Relation>, outer: &Scope<'_>) -> Relation {
        let size = |it: &Relation| {
            let opens = it.opens.iter().map(|it| it.tables.len() + it.inputs.len());
            it.columns.iter().map(|it| it.inputs.len()).chain(opens).sum::<usize>() + it.rows.len()
        };
        let key = self.name(&cte.alias.name).key;
        // With no anchor, any name is a column that has no inputs yet.
        let unknown = || Relation::opaque(Inputs::default());
        let mut last_size = anchor.as_ref().map(size);
        let mut relation = anchor.unwrap_or_else(unknown);
        loop {
            let mut scope = Scope::within(outer);
            scope.ctes.insert(key, Cte { relation: Rc::new(relation), was_read: Cell::new(false) });
            relation = self.cte(cte, &scope);
            if !scope.ctes.values().any(|it| it.was_read.get()) {
                return relation;
            }
            // Any column may feed any other, some rounds later.
            relation.columns.iter().for_each(|it| self.depend_on(it));
            if last_size >= Some(size(&relation)) {
                return relation;
            }
            last_size = Some(size(&relation));
        }
    }

    /// Applies a list of names, as in `AS t(a, b)`.
    pub(super) fn rename_columns<'i>(
        &mut self,
        relation: Relation,
        names: impl IntoIterator<Item = &'i Ident>,
    ) -> Relation {
        let names: Vec<_> = budget::metered(names, 1).map(|it| self.name(it)).collect();
        if names.is_empty() {
            return relation;
        }
        let mut columns = self.by_position(&relation, names.len());
        columns.iter_mut().zip(&names).for_each(|(column, name)| column.name = *name);
        if relation.leading().len() < names.len() {
            return Relation::new(columns, Vec::new(), relation.rows);
        }
        columns.extend_from_slice(&relation.columns[names.len()..]);
        Relation::new(columns, relation.opens, relation.rows)
    }

    /// The first `count` columns. Those whose places are not known have no inputs, and a doubt.
    pub(super) fn by_position(&mut self, relation: &Relation, count: usize) -> Vec<Column> {
        if !budget::affords(1) {
            return Vec::new();
        }
        let mut columns: Vec<_> = relation.leading().iter().take(count).cloned().collect();
        columns.iter().for_each(|it| self.mark_used(&it.inputs));
        if columns.len() < count {
            let nameless = self.names.of("");
            let trailing =
                relation.opens.last().and_then(|it| relation.columns.get(it.at..)).unwrap_or_default();
            let trailing = &trailing[..trailing.len().min(count - columns.len())];
            let inputs = match &relation.opens[..] {
                [open] if open.tables.is_empty() => open.inputs.clone(),
                [] => {
                    self.doubt(
                        None,
                        format!("{count} columns are expected, and there are {}", columns.len()),
                    );
                    Inputs::default()
                }
                _ => {
                    self.doubt(
                        None,
                        "columns are taken by position from a table whose columns are not known".into(),
                    );
                    Inputs::default()
                }
            };

            columns.resize(count - trailing.len(), Column::new(nameless, inputs));
            columns.extend_from_slice(trailing);
        }
        columns
    }

    fn set_expr(&mut self, body: &SetExpr, scope: &Scope<'_>) -> Relation {
        if !budget::affords(budget::RECORD) {
            return Relation::default();
        }
        match body {
            SetExpr::Select(select) => self.select(select, None, scope),
            SetExpr::Query(query) => self.query(query, scope),
            SetExpr::Values(values) => self.values(values, scope),
            SetExpr::Table(table) => {
                let name: Vec<_> = table.schema_name.iter().chain(&table.table_name).cloned().collect();
                self.named_source(&name.into(), scope).relation.copy()
            }
            SetExpr::Insert(it) | SetExpr::Update(it) | SetExpr::Delete(it) | SetExpr::Merge(it) => {
                self.change(it, scope)
            }
            SetExpr::SetOperation { .. } => {
                let (first, later) = operands(body);
                let mut combined = Combined::new(self.set_expr(first, scope));
                for (operator, quantifier, operand) in later.into_iter().rev() {
                    let operand = self.set_expr(operand, scope);
                    self.combine(&mut combined, operator, quantifier, &operand);
                }
                self.combined(combined)
            }
        }
    }

    fn values(&mut self, values: &Values, scope: &Scope<'_>) -> Relation {
        let width = values.rows.iter().map(|it| it.content.len()).max().unwrap_or(0);
        let mut inputs = vec![Vec::new(); width];
        for row in &values.rows {
            for (expr, inputs) in row.content.iter().zip(&mut inputs) {
                self.gather([expr], How::of(Role::Identity), scope, inputs);
            }
        }
        let only_row = if let [row] = &values.rows[..] { Some(row) } else { None };
        let columns = inputs.into_iter().enumerate().map(|(at, inputs)| {
            let expr = only_row
                .and_then(|it| it.content.get(at))
                .filter(|it| !inputs.is_empty() && super::expr::path(it).is_none());
            let column = Column::new(self.names.built_in(&format!("column{}", at + 1)), inputs.into());
            Column { expression: expr.map(super::expr::excerpt), ..column }
        });
        Relation::of(columns.collect())
    }
}

/// Its LIMIT, OFFSET and FETCH.
fn counts(query: &Query) -> impl Iterator<Item = &Expr> {
    let counts = match &query.limit_clause {
        Some(LimitClause::LimitOffset { limit, offset, .. }) => {
            [limit.as_ref(), offset.as_ref().map(|it| &it.value)]
        }
        Some(LimitClause::OffsetCommaLimit { offset, limit }) => [Some(offset), Some(limit)],
        None => [None; 2],
    };
    counts.into_iter().flatten().chain(query.fetch.iter().flat_map(|it| &it.quantity))
}

/// The first operand of a chain of set operations, and the others from the last back.
fn operands(mut body: &SetExpr) -> (&SetExpr, Vec<(SetOperator, SetQuantifier, &SetExpr)>) {
    let mut later = Vec::new();
    while let SetExpr::SetOperation { left, op, set_quantifier, right } = body {
        later.push((*op, *set_quantifier, &**right));
        body = left;
    }
    (body, later)
}
