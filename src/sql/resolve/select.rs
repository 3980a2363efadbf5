//! One SELECT.

use sqlparser::ast::{
    BinaryOperator, ConnectByKind, Distinct, ExcludeSelectItem, Expr, Function, FunctionArg, FunctionArgExpr,
    GroupByExpr, GroupByWithModifier, Ident, LimitClause, ObjectName, OrderBy, OrderByKind, Query,
    RenameSelectItem, Select, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, Top, TopQuantity,
    Value, ValueTableMode, WildcardAdditionalOptions,
};

use super::Resolver;
use super::expr::excerpt;
use super::inputs::How;
use super::names::{idents, last_word, string};
use super::relation::{Column, Relation};
use super::scope::{AliasRule, Scope};
use crate::sql::{Dialect, Role, budget};

impl Resolver<'_> {
    /// The ORDER BY and the LIMIT BY of its `query` can name columns that the SELECT leaves out.
    pub(super) fn select(&mut self, select: &Select, query: Option<&Query>, outer: &Scope<'_>) -> Relation {
        let mut scope = Scope { windows: &select.named_window, ..Scope::within(outer) };
        select.from.iter().for_each(|it| self.joined_tables(it, &mut scope));
        select.lateral_views.iter().for_each(|it| self.lateral_view(it, &mut scope));
        scope.alias_rule = match self.dialect {
            Dialect::ClickHouse => AliasRule::First,
            dialect if dialect.has_lateral_aliases() => AliasRule::IfNoColumn,
            _ => AliasRule::Never,
        };
        let mut result = match select.flavor {
            SelectFlavor::FromFirstNoSelect => scope.star(),
            _ => self.select_list(&select.projection, &mut scope),
        };
        if let Some(excluded) = &select.exclude {
            result = self.exclude(&result, excluded_names(excluded));
        }

        self.restrict(select.prewhere.iter().chain(&select.selection), Role::Filter, &mut scope);
        for clause in &select.connect_by {
            match clause {
                ConnectByKind::ConnectBy { relationships, .. } => {
                    self.restrict(relationships, Role::Join, &mut scope)
                }
                ConnectByKind::StartWith { condition, .. } => {
                    self.restrict([&**condition], Role::Filter, &mut scope)
                }
            }
        }
        if scope.alias_rule != AliasRule::First {
            scope.alias_rule = AliasRule::AfterSelect;
        }
        self.check_grouping(select, &scope);
        self.group(&select.group_by, &result, &mut scope);
        self.restrict(select.having.iter().chain(&select.qualify), Role::Filter, &mut scope);
        match &select.distinct {
            Some(Distinct::On(keys)) => self.keys(keys, Role::GroupBy, &result, &mut scope),
            Some(Distinct::Distinct) => self.all_keys(Role::GroupBy, &result, &mut scope),
            _ => {}
        }
        let layout = select.cluster_by.iter().chain(&select.distribute_by);
        self.keys(layout.chain(select.sort_by.iter().map(|it| &it.expr)), Role::Sort, &result, &mut scope);
        if let Some(order) = query.and_then(|it| it.order_by.as_ref()) {
            self.order(order, &result, &mut scope);
        }
        if let Some(LimitClause::LimitOffset { limit_by, .. }) = query.and_then(|it| it.limit_clause.as_ref())
        {
            self.keys(limit_by, Role::Filter, &result, &mut scope);
        }
        if let Some(Top { quantity: Some(TopQuantity::Expr(count)), .. }) = &select.top {
            self.limit([count], &mut scope);
        }

        result.rows = scope.rows.into();
        if matches!(select.value_table_mode, Some(ValueTableMode::AsValue | ValueTableMode::DistinctAsValue))
            && let Some(fields) = result.columns.first().and_then(|it| it.fields.clone())
        {
            result = Relation::new(fields.to_vec(), Vec::new(), result.rows);
        }
        result
    }

    /// How many rows are kept may come from a subquery. A bare name there is a parameter, and no column.
    pub(super) fn limit<'e>(&mut self, counts: impl IntoIterator<Item = &'e Expr>, scope: &mut Scope<'_>) {
        self.restrict(
            counts.into_iter().filter(|it| !matches!(it, Expr::Identifier(_))),
            Role::Filter,
            scope,
        );
    }

    pub(super) fn select_list(&mut self, items: &[SelectItem], scope: &mut Scope<'_>) -> Relation {
        let mut result = Relation::default();
        for item in budget::metered(items, 1) {
            let (expr, aliases) = match item {
                SelectItem::UnnamedExpr(expr) => {
                    if let Expr::Function(function) = expr
                        && let Some(columns) = self.column_pattern(function, scope)
                    {
                        result.append(columns);
                    } else if let Some((alias, expr)) = self.leading_alias(expr) {
                        let column = self.value(expr, scope);
                        result.columns.push(Column { name: self.name(&alias), ..column });
                    } else {
                        result.columns.push(self.value(expr, scope));
                    }
                    continue;
                }
                SelectItem::ExprWithAlias { expr, alias } => (expr, std::slice::from_ref(alias)),
                SelectItem::ExprWithAliases { expr, aliases } => (expr, &aliases[..]),
                SelectItem::Wildcard(options) => {
                    result.append(self.adjust(scope.star(), options, scope));
                    continue;
                }
                SelectItem::QualifiedWildcard(owner, options) => {
                    let columns = match owner {
                        SelectItemQualifiedWildcardKind::ObjectName(name) => self.qualified_star(name, scope),
                        SelectItemQualifiedWildcardKind::Expr(expr) => {
                            let column = self.value(expr, scope);
                            self.fields_of(&column)
                        }
                    };
                    result.append(self.adjust(columns, options, scope));
                    continue;
                }
            };
            let value = self.value(expr, scope);
            for alias in aliases {
                let column = Column { name: self.name(alias), ..value.clone() };
                scope.aliases.insert(column.name.key, column.clone());
                result.columns.push(column);
            }
        }
        result
    }

    /// T-SQL's `SELECT total = a + b`.
    fn leading_alias<'e>(&self, expr: &'e Expr) -> Option<(Ident, &'e Expr)> {
        let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = expr else { return None };
        let alias = match &**left {
            Expr::Identifier(ident) => ident.clone(),
            other => Ident::with_quote('"', string(other)?),
        };
        (self.dialect == Dialect::TSql).then_some((alias, right))
    }

    /// DuckDB's and ClickHouse's `COLUMNS('pattern')`.
    pub(super) fn column_pattern(&mut self, function: &Function, scope: &Scope<'_>) -> Option<Relation> {
        if !matches!(self.dialect, Dialect::DuckDb | Dialect::ClickHouse | Dialect::Generic)
            || last_word(&function.name) != "columns"
        {
            return None;
        }
        if let [FunctionArg::Unnamed(FunctionArgExpr::WildcardWithOptions(options))] =
            super::function::arguments(function)
        {
            return Some(self.adjust(scope.star(), options, scope));
        }
        let pattern =
            super::function::expressions(super::function::arguments(function)).next().and_then(string);
        let matches = self.matching(&scope.star(), pattern.unwrap_or_default());
        let Some(pattern) = pattern else { return Some(matches) };
        // The statement fails if nothing matches.
        matches.columns.iter().for_each(|it| self.mark_used(&it.inputs));
        if matches.columns.is_empty() {
            if scope.star().opens.is_empty() {
                self.misfit(format!("no column matches '{pattern}'"));
            }
            self.doubt(idents(&function.name).next(), format!("no known column matches '{pattern}'"));
        }
        Some(matches)
    }

    fn matching(&mut self, relation: &Relation, pattern: &str) -> Relation {
        /// The most bytes of a compiled pattern. A short one can repeat its parts many times.
        const MAX_COMPILED: usize = 1 << 16;
        if !budget::affords(1000 + pattern.len()) {
            return Relation::default();
        }
        let steps = if pattern.contains('{') { MAX_COMPILED / 32 } else { pattern.len() };
        let pattern = regex_lite::RegexBuilder::new(pattern).size_limit(MAX_COMPILED).build().ok();
        let mut columns = self.known_columns(relation);
        columns.retain(|column| {
            let name = self.names.text(column.name);
            budget::affords(steps * budget::of_text(&name))
                && pattern.as_ref().is_none_or(|it| it.is_match(&name))
        });
        Relation::of(columns)
    }

    /// `t.*`, where `t` is a source or a struct.
    pub(super) fn qualified_star(&mut self, name: &ObjectName, scope: &Scope<'_>) -> Relation {
        let parts: Vec<_> = idents(name).collect();
        let path: Vec<_> = parts.iter().map(|it| self.name(it)).collect();
        match scope.outward().find_map(|scope| scope.source(&path)) {
            Some(source) => {
                source.value.as_ref().map_or_else(|| source.relation.copy(), |it| self.fields_of(it))
            }
            None => {
                let column = self.column(&parts, scope);
                self.fields_of(&column)
            }
        }
    }

    fn fields_of(&mut self, column: &Column) -> Relation {
        match &column.fields {
            Some(fields) => Relation::of(fields.to_vec()),
            None => Relation::opaque(self.field(column, column.name).inputs),
        }
    }

    /// A star's columns after its ILIKE, EXCEPT, REPLACE and RENAME.
    pub(super) fn adjust(
        &mut self,
        mut star: Relation,
        options: &WildcardAdditionalOptions,
        scope: &Scope<'_>,
    ) -> Relation {
        if budget::is_spent() {
            return Relation::default();
        }
        if let Some(like) = &options.opt_ilike {
            let pattern = regex_lite::escape(&like.pattern).replace('%', ".*").replace('_', ".");
            star = self.matching(&star, &format!("(?i)^{pattern}$"));
        }
        let except = options
            .opt_except
            .iter()
            .flat_map(|it| [&it.first_element].into_iter().chain(&it.additional_elements));
        let excluded: Vec<_> = options.opt_exclude.iter().flat_map(excluded_names).chain(except).collect();
        if !excluded.is_empty() {
            star = self.exclude(&star, excluded);
        }
        let replaced = options.opt_replace.iter().flat_map(|it| &it.items);
        let replaced: Vec<_> =
            replaced.map(|it| (&it.column_name, None, Some(self.value(&it.expr, scope)))).collect();
        let star = self.alter(star, replaced);
        let renamed = match &options.opt_rename {
            Some(RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(RenameSelectItem::Multiple(all)) => &all[..],
            None => &[],
        };
        self.alter(star, renamed.iter().map(|it| (&it.ident, Some(&it.alias), None)).collect())
    }

    pub(super) fn exclude<'i>(
        &mut self,
        relation: &Relation,
        names: impl IntoIterator<Item = &'i Ident>,
    ) -> Relation {
        let source = super::scope::Source::of(relation.copy());
        let mut keys = Vec::new();
        for ident in budget::metered(names, 1) {
            // The statement fails without the column, though it takes nothing from it.
            let column = self.column_of(&source, ident);
            self.mark_used(&column.inputs);
            keys.push(column.name.key);
        }
        relation.without(&keys)
    }

    /// Gives columns new names or new values, in their places.
    pub(super) fn alter(
        &mut self,
        relation: Relation,
        changes: Vec<(&Ident, Option<&Ident>, Option<Column>)>,
    ) -> Relation {
        if changes.is_empty() {
            return relation;
        }
        let mut result = relation.copy();
        let source = super::scope::Source::of(relation);
        for (ident, new_name, value) in budget::metered(changes, 1 + result.opens.len()) {
            let old = self.column_of(&source, ident);
            // DuckDB passes over a new name for a column that is not there.
            if new_name.is_none() || self.dialect != Dialect::DuckDb {
                self.mark_used(&old.inputs);
            }
            let place = source.relation.position(old.name);
            result.opens.iter_mut().for_each(|open| open.without.push(old.name.key));
            let column =
                Column { name: new_name.map_or(old.name, |it| self.name(it)), ..value.unwrap_or(old) };
            match place {
                Some(at) => result.columns[at] = column,
                None => result.columns.push(column),
            }
        }
        result
    }

    fn group(&mut self, group: &GroupByExpr, result: &Relation, scope: &mut Scope<'_>) {
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = group;
        for modifier in modifiers {
            if let GroupByWithModifier::GroupingSets(sets) = modifier {
                self.restrict([sets], Role::GroupBy, scope);
            }
        }
        match group {
            GroupByExpr::Expressions(keys, _) => self.keys(keys, Role::GroupBy, result, scope),
            GroupByExpr::All(_) => {
                let is_key = |it: &&Column| {
                    budget::metered(it.inputs.iter(), 1).any(|it| it.how.role < Role::Aggregation)
                        || it.expression.is_none()
                };
                for column in result.columns.iter().filter(is_key) {
                    self.restrict_by(column, Role::GroupBy, scope);
                }
            }
        }
    }

    pub(super) fn order(&mut self, order: &OrderBy, result: &Relation, scope: &mut Scope<'_>) {
        scope.alias_rule = AliasRule::First;
        for column in &result.columns {
            scope.aliases.entry(column.name.key).or_insert_with(|| column.clone());
        }
        match &order.kind {
            OrderByKind::Expressions(keys) => {
                self.keys(keys.iter().map(|it| &it.expr), Role::Sort, result, scope)
            }
            OrderByKind::All(_) => self.all_keys(Role::Sort, result, scope),
        }
    }

    /// Keys of a grouping or an order. A number is a place in the select list.
    fn keys<'e>(
        &mut self,
        keys: impl IntoIterator<Item = &'e Expr>,
        role: Role,
        result: &Relation,
        scope: &mut Scope<'_>,
    ) {
        for key in budget::metered(keys, 1) {
            let Some(place) = position(key) else {
                self.restrict([key], role, scope);
                continue;
            };
            match result.leading().get(place.wrapping_sub(1)) {
                Some(column) => self.restrict_by(column, role, scope),
                None => {
                    if result.opens.is_empty() {
                        self.misfit(format!("its select list has no column {place}"));
                    }
                    self.doubt(None, format!("column {} of the select list is not known", excerpt(key)));
                }
            }
        }
    }

    fn all_keys(&mut self, role: Role, result: &Relation, scope: &mut Scope<'_>) {
        scope.rows.extend(self.whole_row(result, How::of(role)).iter());
    }
}

fn position(key: &Expr) -> Option<usize> {
    let Expr::Value(value) = key else { return None };
    let Value::Number(digits, _) = &value.value else { return None };
    digits.parse().ok()
}

fn excluded_names(excluded: &ExcludeSelectItem) -> impl Iterator<Item = &Ident> {
    let names = match excluded {
        ExcludeSelectItem::Single(one) => std::slice::from_ref(one),
        ExcludeSelectItem::Multiple(all) => &all[..],
    };
    names.iter().filter_map(|name| idents(name).next_back())
}
