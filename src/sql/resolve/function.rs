//! What functions do with their arguments. One that is not listed here transforms them all.

use sqlparser::ast::{
    AccessExpr, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    Ident, LambdaFunction, NamedWindowExpr, ObjectName, WindowSpec, WindowType,
};

use super::Resolver;
use super::expr::{Pending, path};
use super::inputs::{How, Input, Inputs};
use super::names::{idents, last_word, lists, string};
use super::relation::{Column, Relation, chained};
use super::scope::Scope;
use crate::sql::parse::name_in_string;
use crate::sql::{Dialect, Role, budget};

pub(super) const AGGREGATES: &str = "any_value approx_percentile approx_quantiles arbitrary arg_max arg_min argmax argmin avg \
    avgif bit_and bit_or bit_xor bool_and bool_or collect_list collect_set corr covar_pop covar_samp every first \
    group_concat grouparray last list listagg logical_and logical_or max max_by median min min_by mode percentile \
    percentile_approx percentile_cont percentile_disc product quantile stddev stddev_pop stddev_samp stdev sum \
    sumif var_pop var_samp variance";
/// Aggregates that give away none of the values.
pub(super) const COUNTS: &str =
    "approx_count_distinct approx_distinct count count_big count_if countif hash_agg hll uniq uniqexact";
const HASHES: &str = "cityhash64 crc32 digest farm_fingerprint fnv_hash hash hashbytes hmac mask md5 md5_binary \
    md5_hex md5_number ora_hash sha sha1 sha1_hex sha2 sha2_binary sha2_hex sha224 sha256 sha384 sha512 siphash64 \
    standard_hash xxhash64";
/// Functions that mostly take a whole row.
const OF_ROWS: &str = "array_agg hstore json_agg jsonb_agg row_to_json to_json to_json_string to_jsonb";
const DATE_PARTS: &str = "century d day dayofmonth dayofweek dayofweekiso dayofyear days dd decade dow doy dw dy epoch \
    epoch_millisecond epoch_second h hh hour hours hr iso_week isodow isoweek isoyear m mcs mi microsecond \
    microseconds millisecond milliseconds min mins minute minutes mm mon month months ms n nanosecond ns q qq qtr \
    quarter quarters s sec second seconds secs ss us w week weekday weekiso weekofyear weeks wk ww y year years yr \
    yy yyyy date";

/// How deep named windows may lie in each other's keys. They are followed by recursion.
const MAX_WINDOWS: usize = 4;

impl Resolver<'_> {
    pub(super) fn call<'e>(
        &mut self,
        function: &'e Function,
        how: How,
        scope: &Scope<'_>,
        pending: &mut Pending<'e>,
        into: &mut Vec<Input>,
    ) {
        let name = last_word(&function.name);
        budget::spend(budget::RECORD + budget::of_text(&name));
        if name == "identifier" && self.dialect == Dialect::Snowflake {
            let Some(named) = expressions(arguments(function)).next().and_then(string).map(name_in_string)
            else {
                return self
                    .doubt(idents(&function.name).next(), "a column is chosen when the script runs".into());
            };
            let column = self.column(&idents(&named).collect::<Vec<_>>(), scope);
            return self.take(&column.inputs, how, into);
        } else if let Some(columns) = self.column_pattern(function, scope) {
            return into.extend(self.whole_row(&columns, how).iter());
        }
        if let Some(result) = self.call_function(&function.name, arguments(function), scope) {
            let how = how.and(Role::Transformation);
            into.extend(self.whole_row(&result, how).iter());
            self.take(&result.rows, how, into);
        }
        let is_count = lists(COUNTS, &name);
        let aggregates = is_count || name.ends_with("_agg") || lists(AGGREGATES, &name);
        let role = if aggregates { Role::Aggregation } else { Role::Transformation };
        let how = how.and(role).masked(is_count || lists(HASHES, &name));
        let condition = how.and(Role::Conditional);
        match &function.args {
            FunctionArguments::None => {}
            FunctionArguments::Subquery(query) => _ = self.subquery(query, how, scope, into),
            FunctionArguments::List(list) => {
                let keyword = self.keyword_argument(&name, &list.args);
                for (at, argument) in list.args.iter().enumerate().filter(|(at, _)| Some(*at) != keyword) {
                    let how = if is_condition(&name, at, list.args.len()) { condition } else { how };
                    let relation = match argument_value(argument) {
                        FunctionArgExpr::Expr(Expr::Identifier(table))
                            if lists(OF_ROWS, &name)
                                && let Some(row) = self.row_named(table, scope) =>
                        {
                            row
                        }
                        FunctionArgExpr::Expr(expr) => {
                            pending.add([expr], how);
                            continue;
                        }
                        // A count of rows reads no column.
                        _ if is_count => continue,
                        FunctionArgExpr::Wildcard => scope.star(),
                        FunctionArgExpr::QualifiedWildcard(name) => self.qualified_star(name, scope),
                        FunctionArgExpr::WildcardWithOptions(options) => {
                            self.adjust(scope.star(), options, scope)
                        }
                    };
                    into.extend(self.whole_row(&relation, how).iter());
                }
                for clause in &list.clauses {
                    match clause {
                        FunctionArgumentClause::Where(expr) => pending.add([expr], condition),
                        FunctionArgumentClause::Having(bound) => pending.add([&bound.1], condition),
                        FunctionArgumentClause::OrderBy(keys) => {
                            pending.add(keys.iter().map(|it| &it.expr), how.and(Role::Window));
                        }
                        _ => {}
                    }
                }
                self.dictionary(&name, &list.args);
            }
        }
        // A percentile is one of the values that it orders, while a list is only put in their order.
        let is_ordered_set = name.starts_with("percentile") || name == "mode";
        pending.add(
            function.within_group.iter().map(|it| &it.expr),
            if is_ordered_set { how } else { how.and(Role::Window) },
        );
        pending.add(function.filter.as_deref(), condition);
        match &function.over {
            Some(WindowType::WindowSpec(window)) => self.window(Some(window), None, how, scope, into),
            Some(WindowType::NamedWindow(name)) => self.window(None, Some(name), how, scope, into),
            None => {}
        }
        self.receiver(&function.name, how, scope, into);
    }

    /// The source of that name, unless a column is known to have it too.
    fn row_named(&mut self, ident: &Ident, scope: &Scope<'_>) -> Option<Relation> {
        let name = self.name(ident);
        let source =
            scope.source(&[name]).filter(|it| it.value.is_none() && self.dialect.has_row_values())?;
        scope.sources.iter().all(|it| it.relation.column(name).is_none()).then(|| source.relation.copy())
    }

    /// In DuckDB's `name.upper()` and T-SQL's `doc.value(...)`, what looks like a schema is a column.
    fn receiver(&mut self, function: &ObjectName, how: How, scope: &Scope<'_>, into: &mut Vec<Input>) {
        let mut path: Vec<_> = idents(function).collect();
        path.pop();
        let Some(last) = path.last().map(|it| self.name(it)) else { return };
        if budget::metered(scope.outward().flat_map(|it| &it.sources), 1)
            .any(|it| it.relation.column(last).is_some())
        {
            let column = self.column(&path, scope);
            self.take(&column.inputs, how, into);
        }
    }

    /// ClickHouse's `dictGet('db.countries', ...)` reads a table that it names in a string.
    fn dictionary(&mut self, function: &str, arguments: &[FunctionArg]) {
        let reads = self.dialect == Dialect::ClickHouse && names_table(function);
        if reads && let Some(first) = expressions(arguments).next() {
            let name = string(first)
                .map(name_in_string)
                .or_else(|| Some(Vec::from_iter(path(first)?.into_iter().cloned()).into()));
            if let Some(name) = name {
                self.read_table(&name);
            }
        }
    }

    /// The place of an argument that looks like a column and is a unit of time, a type or a table.
    fn keyword_argument(&self, function: &str, arguments: &[FunctionArg]) -> Option<usize> {
        let is_unit = |at: &usize| match arguments.get(*at).map(argument_value) {
            Some(FunctionArgExpr::Expr(Expr::Identifier(it))) => {
                it.quote_style.is_none() && lists(DATE_PARTS, &it.value)
            }
            // BigQuery's `WEEK(MONDAY)`.
            Some(FunctionArgExpr::Expr(Expr::Function(call))) => {
                self.dialect == Dialect::BigQuery && last_word(&call.name) == "week"
            }
            _ => false,
        };
        if names_table(function) || lists("try_convert", function) {
            return Some(0);
        }
        let is_of_time = function.contains("date") || function.contains("time") || function == "last_day";
        let shifts = ["add", "sub", "diff", "diff_big", "bucket"].iter().any(|it| function.ends_with(it));
        let cuts = ["trunc", "part", "name", "last_day"].iter().any(|it| function.ends_with(it));
        let fewest = if shifts { 3 } else { 2 };
        if !is_of_time || !(shifts || cuts) || arguments.len() < fewest {
            return None;
        }
        // Most dialects put the unit first, and BigQuery after the values.
        let places = if self.dialect == Dialect::BigQuery || function == "last_day" {
            [fewest - 1; 2]
        } else {
            [0, fewest - 1]
        };
        let is_text =
            expressions(arguments).next().and_then(string).is_some() && self.dialect != Dialect::BigQuery;
        if is_text { None } else { places.into_iter().find(is_unit) }
    }

    fn window<'w>(
        &mut self,
        mut window: Option<&'w WindowSpec>,
        mut base: Option<&'w Ident>,
        how: How,
        scope: &'w Scope<'_>,
        into: &mut Vec<Input>,
    ) {
        let named = scope.outward().map(|it| it.windows).find(|it| !it.is_empty()).unwrap_or_default();
        let outer = self.current.windows;
        // Each named window may build on another, and bad SQL can make a ring of them.
        for _ in 0..=named.len() {
            if let Some(window) = window.take() {
                let keys = window.partition_by.iter().chain(window.order_by.iter().map(|it| &it.expr));
                self.gather(keys, how.and(Role::Window), scope, into);
                base = window.window_name.as_ref();
            }
            let Some(name) = base.take() else { break };
            if !budget::affords(budget::RECORD + named.len() * (1 + budget::of_text(&name.value))) {
                break;
            }
            if outer == MAX_WINDOWS {
                self.doubt(
                    Some(name),
                    format!("the window {name} lies within itself, or within too many others"),
                );
                break;
            }
            self.current.windows = outer + 1;
            match named.iter().find(|it| it.0.value.eq_ignore_ascii_case(&name.value)).map(|it| &it.1) {
                Some(NamedWindowExpr::WindowSpec(spec)) => window = Some(spec),
                Some(NamedWindowExpr::NamedWindow(other)) => base = Some(other),
                None => self.doubt(Some(name), format!("no window here is called {name}")),
            }
        }
        self.current.windows = outer;
    }

    pub(super) fn lambda(
        &mut self,
        lambda: &LambdaFunction,
        how: How,
        scope: &Scope<'_>,
        into: &mut Vec<Input>,
    ) {
        let mut first = &*lambda.body;
        while let Expr::BinaryOp { left: inner, .. }
        | Expr::Cast { expr: inner, .. }
        | Expr::IsNull(inner)
        | Expr::IsNotNull(inner) = first
        {
            first = inner;
        }
        let mut inner = Scope::within(scope);
        for parameter in lambda.params.iter() {
            // DuckDB's grammar takes `document -> 'key'` for a lambda.
            if string(first).is_some() && self.dialect != Dialect::Trino {
                let column = self.column(&[&parameter.name], scope);
                self.take(&column.inputs, how, into);
            } else {
                inner.merged.push(Column::new(self.name(&parameter.name), Inputs::default()));
            }
        }
        self.gather([&*lambda.body], how, &inner, into);
    }

    /// The fields of `ARRAY_AGG(t ORDER BY x)[OFFSET(0)]`, with which BigQuery picks one row of a group.
    fn chosen_row(&mut self, array: &Expr, scope: &Scope<'_>) -> Option<Vec<Column>> {
        let Expr::Function(Function { name, args: FunctionArguments::List(list), .. }) = array else {
            return None;
        };
        let row = expressions(&list.args)
            .next()
            .filter(|it| last_word(name) == "array_agg" && path(it).is_some())?;
        let fields = self.value(row, scope).fields?;
        let keys = list
            .clauses
            .iter()
            .flat_map(|it| if let FunctionArgumentClause::OrderBy(keys) = it { &keys[..] } else { &[] });
        let order = self.inputs(keys.map(|it| &it.expr), Role::Window, scope);
        let chosen = |it: &Column| Column {
            inputs: it.inputs.union(&order),
            digest: chained(it.digest, self.current.digest),
            ..it.clone()
        };
        Some(fields.iter().map(chosen).collect())
    }

    /// The fields of an expression that builds a struct.
    pub(super) fn struct_fields(&mut self, expr: &Expr, scope: &Scope<'_>) -> Option<Vec<Column>> {
        let fields: Vec<(Option<Ident>, &Expr)> = match expr {
            Expr::Struct { values, fields } => {
                let name = |at: usize| fields.get(at).and_then(|it| it.field_name.clone());
                values.iter().enumerate().map(|(at, value)| (name(at), value)).collect()
            }
            Expr::CompoundFieldAccess { root, access_chain }
                if matches!(access_chain[..], [AccessExpr::Subscript(_)]) =>
            {
                return self.chosen_row(root, scope);
            }
            Expr::Dictionary(fields) => fields.iter().map(|it| (Some(it.key.clone()), &*it.value)).collect(),
            Expr::Function(Function { name, args: FunctionArguments::List(list), .. }) => {
                let values: Vec<_> = expressions(&list.args).collect();
                match last_word(name).as_str() {
                    _ if values.len() < list.args.len() => return None,
                    "named_struct" => {
                        let pair = |it: &[&'_ Expr]| string(it[0]).map(Ident::new);
                        values.chunks_exact(2).map(|it| (pair(it), it[1])).collect()
                    }
                    "struct" | "struct_pack" => list.args.iter().map(argument_name).zip(values).collect(),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let mut field = |(name, expr): (Option<Ident>, &Expr)| {
            let column = match expr {
                Expr::Named { expr, name } => Column { name: self.name(name), ..self.value(expr, scope) },
                _ => self.value(expr, scope),
            };
            Column { name: name.map_or(column.name, |it| self.name(&it)), ..column }
        };
        Some(fields.into_iter().map(&mut field).collect())
    }
}

/// Whether it is one of ClickHouse's functions whose first argument names a table.
fn names_table(function: &str) -> bool {
    ["dictget", "dicthas", "joinget"].iter().any(|it| function.starts_with(it))
}

/// Whether an argument only chooses among the others.
fn is_condition(function: &str, at: usize, count: usize) -> bool {
    match function {
        "if" | "iff" | "iif" | "nvl2" | "choose" | "elt" => at == 0,
        "nullif" => at == 1,
        "decode" => count > 2 && (at == 0 || at % 2 == 1 && at + 1 < count),
        "multiif" => at.is_multiple_of(2) && at + 1 < count,
        "max_by" | "min_by" | "arg_max" | "arg_min" | "argmax" | "argmin" | "sumif" | "avgif" => at == 1,
        _ => false,
    }
}

fn argument_value(argument: &FunctionArg) -> &FunctionArgExpr {
    let (FunctionArg::Named { arg, .. } | FunctionArg::ExprNamed { arg, .. } | FunctionArg::Unnamed(arg)) =
        argument;
    arg
}

fn argument_name(argument: &FunctionArg) -> Option<Ident> {
    match argument {
        FunctionArg::Named { name, .. } | FunctionArg::ExprNamed { name: Expr::Identifier(name), .. } => {
            Some(name.clone())
        }
        _ => None,
    }
}

/// The arguments that are not stars.
pub(super) fn expressions(arguments: &[FunctionArg]) -> impl Iterator<Item = &Expr> {
    arguments.iter().filter_map(|argument| match argument_value(argument) {
        FunctionArgExpr::Expr(expr) => Some(expr),
        _ => None,
    })
}

pub(super) fn arguments(function: &Function) -> &[FunctionArg] {
    match &function.args {
        FunctionArguments::List(list) => &list.args,
        _ => &[],
    }
}
