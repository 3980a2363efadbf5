//! Whether a script fits its tables: the family of each value, and the operators that cannot take theirs.
//!
//! What is not known fits anything. So does a string literal, which takes the type of what it meets.

use sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, Ident, InTarget, Select, SelectItem, UnaryOperator, Value,
};

use super::Resolver;
use super::expr::{excerpt, path};
use super::function::{AGGREGATES, COUNTS, arguments, expressions};
use super::inputs::Input;
use super::names::{last_word, lists, string};
use super::relation::Column;
use super::scope::Scope;
use crate::facets::Family::{
    self, Boolean, Date, Decimal, Float, Integer, Nested, Number, Text, Time, Timestamp,
};
use crate::model::set_of;
use crate::sql::{Dialect, Misfit, Role, budget};

/// How deep an expression is looked into for its family.
const MAX_DEPTH: usize = 12;

/// The functions that give one family, whatever they take.
const RESULTS: [(Family, &str); 5] = [
    (
        Number,
        "approx_count_distinct array_length cardinality char_length count count_if countif date_diff date_part datediff day dense_rank len length ln log month ntile percent_rank power quarter rank round row_number sign sqrt stddev strpos variance year",
    ),
    (
        Text,
        "array_to_string concat_ws dayname format initcap left listagg lower lpad ltrim md5 monthname regexp_replace replace right rpad rtrim split_part strftime string_agg substr to_char to_varchar upper",
    ),
    (
        Time,
        "current_date current_timestamp date date_add date_trunc dateadd getdate make_date now strptime timestamp_trunc to_date to_timestamp",
    ),
    (Boolean, "bool_and bool_or ends_with logical_and logical_or regexp_contains regexp_like starts_with"),
    (
        Nested,
        "array_agg array_construct collect_list json_agg json_build_object jsonb_agg jsonb_build_object list list_value named_struct object_construct split string_split string_to_array struct struct_pack to_jsonb",
    ),
];
/// Those that give one of their arguments, which must all be alike.
const CHOOSERS: &str = "coalesce greatest ifnull least nullif nvl";
/// Those that give a value of their first argument, and take any.
const PICKERS: &str = "any_value first first_value lag last last_value lead max min";
/// Others that take any.
const TOLERANT: &str = "array_agg concat concat_ws count hash json_agg json_build_object jsonb_build_object list to_json to_jsonb";
const OF_NUMBERS: &str = "abs avg ceiling ln log power round sqrt stddev sum variance";
const OF_TEXT: &str = "initcap left lower lpad ltrim md5 regexp_replace replace right rpad rtrim split_part starts_with substr upper";
const OF_SEQUENCES: &str = "char_length len length reverse";
const OF_TIMES: &str =
    "date_part date_trunc day dayname dayofweek hour last_day month monthname quarter strftime week year";

impl Resolver<'_> {
    pub(super) fn misfit(&mut self, text: String) {
        if self.settings.checks_fit && budget::affords(budget::of_text(&text)) {
            self.script.misfits.insert(Misfit { text, missing: None });
        }
    }

    pub(super) fn lack(&mut self, column: &Ident) {
        if self.settings.checks_fit && budget::affords(2 * budget::of_text(&column.value)) {
            let text = format!("none of its tables has a column {}", column.value);
            self.script.misfits.insert(Misfit { text, missing: Some(column.value.to_lowercase()) });
        }
    }

    /// The family of a select list's item.
    pub(super) fn family_of_column(&mut self, expr: &Expr, scope: &Scope<'_>) -> Option<Family> {
        self.family_of_operand(expr, scope).or(string(expr).map(|_| Text))
    }

    pub(super) fn family_of_operand(&mut self, expr: &Expr, scope: &Scope<'_>) -> Option<Family> {
        self.settings.checks_fit.then(|| self.family(expr, scope, 0))?
    }

    /// Takes two values that a USING or an IN compares.
    pub(super) fn compare(&mut self, place: &str, families: [Option<Family>; 2]) {
        if let [Some(one), Some(other)] = families.map(|it| it.map(Family::broad))
            && one != other
            && self.is_refused(one, other)
        {
            self.misfit(format!("it compares {one} with {other}, in {place}"));
        }
    }

    /// In PostgreSQL a bare name is in lower case.
    pub(super) fn check_case(&mut self, written: &Ident, column: &Column) {
        if self.settings.checks_fit && self.dialect == Dialect::Postgres && written.quote_style.is_none() {
            let name = self.names.text(column.name);
            if name.contains(|it: char| it.is_ascii_uppercase()) && name.eq_ignore_ascii_case(&written.value)
            {
                self.misfit(format!("the column {name} needs its quotes"));
            }
        }
    }

    /// Finds the bare columns of a select list that it neither groups by nor aggregates.
    pub(super) fn check_grouping(&mut self, select: &Select, scope: &Scope<'_>) {
        let GroupByExpr::Expressions(keys, _) = &select.group_by else { return };
        if !self.settings.checks_fit || matches!(self.dialect, Dialect::MySql | Dialect::Sqlite) {
            return;
        }
        let items = select.projection.iter().map(|item| match item {
            SelectItem::UnnamedExpr(expr) => Some((expr, None)),
            SelectItem::ExprWithAlias { expr, alias } => Some((expr, Some(alias))),
            _ => None,
        });
        let Some(items) = items.collect::<Option<Vec<_>>>() else { return };
        let aggregates = |expr: &Expr| matches!(expr, Expr::Function(it) if it.over.is_none() && [AGGREGATES, COUNTS].iter().any(|all| lists(all, &last_word(&it.name))));
        let has_sets = keys.iter().any(|it| {
            matches!(
                it,
                Expr::Rollup(_)
                    | Expr::Cube(_)
                    | Expr::GroupingSets(_)
                    | Expr::Tuple(_)
                    | Expr::Function(_)
                    | Expr::Nested(_)
            )
        });
        if has_sets || keys.is_empty() && !items.iter().any(|it| aggregates(it.0)) {
            return;
        }
        let word = |expr: &Expr| path(expr).and_then(|it| Some(it.last()?.value.to_lowercase()));
        let mut grouped = set_of(keys.iter().map(|it| word(it).unwrap_or_else(|| excerpt(it).to_string())));
        for (place, (expr, alias)) in (1..).zip(&items) {
            if grouped.contains(&place.to_string())
                || alias.is_some_and(|it| grouped.contains(&it.value.to_lowercase()))
            {
                grouped.extend(word(expr));
            }
        }
        for (expr, _) in items {
            // A constant such as current_date has no inputs, and an alias is of an item that has been judged.
            let name = word(expr).filter(|it| !grouped.contains(it));
            if let Some(name) = name
                && self.value(expr, scope).inputs.iter().any(|it| it.how.role < Role::Aggregation)
            {
                self.misfit(format!("it selects {name}, and neither groups by it nor aggregates it"));
            }
        }
    }

    /// That of a column to which a set operation adds another. DuckDB makes text of whatever meets text.
    pub(super) fn united(&mut self, first: &Column, other: &Column) -> Option<Family> {
        let is_literal =
            |it: &Column| it.expression.as_ref().is_some_and(|it| it.starts_with('\'') && it.ends_with('\''));
        match first.family.zip(other.family) {
            Some((one, two)) if one.is_like(two) => Some(one.with(two)),
            Some((one, _)) if is_literal(other) => Some(one),
            Some((_, two)) if is_literal(first) => Some(two),
            Some((Text, _) | (_, Text)) if self.dialect == Dialect::DuckDb => Some(Text),
            Some((one, two)) if self.is_refused(one, two) => {
                self.misfit(format!(
                    "it unites {} with {} in the column {}",
                    one.broad(),
                    two.broad(),
                    self.names.text(first.name)
                ));
                None
            }
            Some(_) => None,
            None => first.family.or(other.family).map(Family::broad),
        }
    }

    fn family(&mut self, expr: &Expr, scope: &Scope<'_>, depth: usize) -> Option<Family> {
        use BinaryOperator::{Divide, Minus, Modulo, Multiply, Plus, StringConcat};
        if depth == MAX_DEPTH || !budget::affords(1) {
            return None;
        } else if path(expr).is_some() {
            return self.value(expr, scope).family;
        }
        let dialect = self.dialect;
        let mut of = |expr: &Expr| self.family(expr, scope, depth + 1);
        match expr {
            Expr::Value(it) if let Value::Number(digits, _) = &it.value => {
                Some(if digits.bytes().all(|it| it.is_ascii_digit()) { Integer } else { Number })
            }
            Expr::Value(it) if matches!(it.value, Value::Boolean(_)) => Some(Boolean),
            Expr::Cast { data_type, .. } => Family::of_type(&data_type.to_string()),
            Expr::TypedString(it) => Family::of_type(&it.data_type.to_string()),
            Expr::UnaryOp { op: UnaryOperator::Not, .. } => Some(Boolean),
            Expr::Nested(inner) | Expr::UnaryOp { expr: inner, .. } | Expr::Collate { expr: inner, .. } => {
                of(inner)
            }
            Expr::Extract { .. } | Expr::Ceil { .. } | Expr::Floor { .. } | Expr::Position { .. } => {
                Some(Number)
            }
            Expr::Trim { .. } | Expr::Substring { .. } => Some(Text),
            Expr::AtTimeZone { .. } => Some(Time),
            Expr::Array(_) | Expr::Struct { .. } | Expr::Dictionary(_) | Expr::Map(_) => Some(Nested),
            Expr::BinaryOp { left, op: StringConcat, right } => {
                of(left).or_else(|| of(right)).filter(|&it| it == Nested).or(Some(Text))
            }
            // One time less another is a number or an interval, by their types.
            Expr::BinaryOp { left, op: op @ (Plus | Minus | Multiply | Divide | Modulo), right } => {
                match (of(left), of(right)) {
                    (Some(Date), Some(Integer)) => Some(Date),
                    (Some(one), other) if one.is_like(Time) => {
                        let is_shift = *op == Plus || matches!(**right, Expr::Interval(_));
                        (is_shift || other.is_some_and(|it| it.is_like(Number))).then_some(Time)
                    }
                    // Engines differ in what a division gives.
                    (Some(one), Some(other)) if one.is_like(Number) && other.is_like(Number) => {
                        Some(one.with(other)).filter(|&it| it == Float || *op != Divide).or(Some(Number))
                    }
                    _ => None,
                }
            }
            Expr::Case { conditions, else_result, .. } => {
                let results = || conditions.iter().map(|it| &it.result).chain(else_result.as_deref());
                common(results().map(&mut of)).or(results().all(|it| string(it).is_some()).then_some(Text))
            }
            Expr::Function(call) => {
                let name = last_word(&call.name);
                let mut given = expressions(arguments(call));
                match RESULTS.iter().find(|it| lists(it.1, &name)) {
                    Some(_) if name == "date_trunc" && dialect == Dialect::Postgres => Some(Timestamp),
                    Some(_) if name == "round" && of(given.next()?) == Some(Decimal) => Some(Decimal),
                    Some(listed) => Some(listed.0),
                    None if lists(CHOOSERS, &name) => common(given.map(of)),
                    None if lists(PICKERS, &name) => of(given.next()?),
                    None if lists(OF_NUMBERS, &name) => {
                        let keeps = |it: Family| it == Float || it == Decimal && name == "sum";
                        of(given.next()?).map(|it| if keeps(it) { it } else { it.broad() })
                    }
                    None => (name == "concat").then_some(Text),
                }
            }
            _ => is_condition(expr).then_some(Boolean),
        }
    }

    /// Takes one operator or call, with the expressions that it reads directly.
    pub(super) fn check_operands(&mut self, expr: &Expr, operands: &[&Expr], scope: &Scope<'_>) {
        use BinaryOperator::{And, Divide, Minus, Modulo, Multiply, Or, Plus};
        let conditions_take: &[_] =
            if self.dialect == Dialect::DuckDb { &[Boolean, Number] } else { &[Boolean] };
        if !takes_any(expr) {
            operands.iter().for_each(|it| self.depend_on_type_of(it, scope));
        }
        self.check_sorts(expr, operands, scope);
        match expr {
            Expr::BinaryOp { op: Plus | Minus, .. } => {
                self.expect(expr, operands, &[Number, Time, Nested], scope)
            }
            Expr::BinaryOp { op: Multiply | Divide | Modulo, .. } => {
                self.expect(expr, operands, &[Number], scope)
            }
            Expr::BinaryOp { op: And | Or, .. } | Expr::UnaryOp { op: UnaryOperator::Not, .. } => {
                self.expect(expr, operands, conditions_take, scope)
            }
            Expr::Like { .. } | Expr::ILike { .. } | Expr::Trim { .. } => {
                self.expect(expr, operands, &[Text], scope)
            }
            Expr::Extract { .. } => self.expect(expr, operands, &[Time], scope),
            Expr::BinaryOp { .. } if is_condition(expr) => self.expect_alike(expr, operands, scope),
            Expr::Between { .. } | Expr::In { target: InTarget::List(_), .. } => {
                self.expect_alike(expr, operands, scope)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let results = conditions.iter().map(|it| &it.result).chain(else_result.as_deref());
                self.expect_alike(expr, &Vec::from_iter(results), scope);
                if operand.is_none() {
                    let tests = Vec::from_iter(conditions.iter().map(|it| &it.condition));
                    self.expect(expr, &tests, conditions_take, scope);
                }
            }
            Expr::Function(call) => {
                let name = last_word(&call.name);
                let first = &operands[..operands.len().min(1)];
                let given = &operands[..operands.len().min(arguments(call).len())];
                if lists(OF_NUMBERS, &name) {
                    // DuckDB adds up booleans.
                    if self.dialect != Dialect::DuckDb
                        || name != "sum"
                        || first.iter().all(|it| self.family(it, scope, 0) != Some(Boolean))
                    {
                        self.expect(expr, first, &[Number], scope);
                    }
                } else if lists(OF_TEXT, &name) {
                    self.expect(expr, first, &[Text], scope);
                } else if lists(OF_SEQUENCES, &name) {
                    self.expect(expr, first, &[Text, Nested], scope);
                } else if lists(OF_TIMES, &name) {
                    self.expect(expr, given, &[Time], scope);
                } else if lists(CHOOSERS, &name) {
                    self.expect_alike(expr, given, scope);
                }
            }
            _ => {}
        }
    }

    /// Finds what an engine takes of one sort in a family, and refuses of another.
    fn check_sorts(&mut self, expr: &Expr, operands: &[&Expr], scope: &Scope<'_>) {
        use BinaryOperator::{Minus, Modulo, Plus};
        let is_postgres = self.dialect == Dialect::Postgres;
        let (first, second, refused) = match (expr, operands) {
            (Expr::BinaryOp { left, op: Plus | Minus, right }, _) if self.is_refused(Timestamp, Integer) => {
                (&**left, &**right, Timestamp)
            }
            (Expr::BinaryOp { left, op: Modulo, right }, _) if is_postgres => (&**left, &**right, Float),
            (Expr::Function(call), &[first, second])
                if is_postgres && lists("round trunc", &last_word(&call.name)) =>
            {
                (first, second, Float)
            }
            _ => return,
        };
        if self.family(first, scope, 0) == Some(refused) && self.family(second, scope, 0) == Some(Integer) {
            self.misfit(format!("{} cannot take {refused}", excerpt(expr)));
        }
    }

    fn expect(&mut self, expr: &Expr, operands: &[&Expr], wanted: &[Family], scope: &Scope<'_>) {
        for operand in operands {
            let found = self.family(operand, scope, 0).map(Family::broad).filter(|it| !wanted.contains(it));
            if let Some(found) = found.filter(|&it| self.is_refused(it, wanted[0])) {
                self.misfit(format!("{} takes {}, and is given {found}", excerpt(expr), wanted[0]));
            }
        }
    }

    fn expect_alike(&mut self, expr: &Expr, operands: &[&Expr], scope: &Scope<'_>) {
        let mut families =
            Vec::from_iter(operands.iter().filter_map(|it| self.family(it, scope, 0)).map(Family::broad));
        let is_word = |text: &str| !text.is_empty() && text.chars().all(char::is_alphabetic);
        if families.first() == Some(&Number) && operands.iter().filter_map(|it| string(it)).any(is_word) {
            families.push(Text);
        }
        if let Some(pair) = families.windows(2).find(|it| it[0] != it[1] && self.is_refused(it[0], it[1])) {
            self.misfit(format!("{} mixes {} and {}", excerpt(expr), pair[0], pair[1]));
        }
    }

    /// Whether the engine will not make the one of the other. Many convert all but nested values as they run.
    fn is_refused(&self, one: Family, other: Family) -> bool {
        use Dialect::{BigQuery, DuckDb, Postgres, Trino};
        matches!(self.dialect, BigQuery | DuckDb | Postgres | Trino) || one == Nested || other == Nested
    }

    pub(super) fn depend_on_type_of(&mut self, mut expr: &Expr, scope: &Scope<'_>) {
        while let Expr::Nested(inner) = expr {
            expr = inner;
        }
        if path(expr).is_some() {
            let column = self.value(expr, scope);
            self.depend_on_types(&column.inputs);
        }
    }

    /// Notes a [typed use](crate::sql::Lineage::typed_uses) of the columns that a value copies.
    pub(super) fn depend_on_types(&mut self, inputs: &[Input]) {
        if self.settings.checks_fit {
            let copied = budget::metered(inputs, 1).filter(|it| it.how.role == Role::Identity);
            self.script.typed_uses.extend(copied.map(|it| self.catalog.describe(it.column, &self.names)));
        }
    }
}

/// The family of a choice among some values. Its sort is known only if each one's is.
fn common(families: impl Iterator<Item = Option<Family>>) -> Option<Family> {
    let meet = |one: Option<Family>, other: Option<Family>| match one.zip(other) {
        Some((one, other)) if one.is_like(other) => Some(one.with(other)),
        _ => one.or(other).map(Family::broad),
    };
    families.reduce(meet)?
}

fn is_condition(expr: &Expr) -> bool {
    use BinaryOperator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
    matches!(
        expr,
        Expr::BinaryOp { op: Eq | NotEq | Gt | GtEq | Lt | LtEq | And | Or, .. }
            | Expr::IsNull(_)
            | Expr::IsNotNull(_)
            | Expr::Like { .. }
            | Expr::ILike { .. }
            | Expr::Between { .. }
            | Expr::In { .. }
            | Expr::Exists { .. }
    )
}

fn takes_any(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
        Expr::BinaryOp { op, .. } => *op == BinaryOperator::StringConcat,
        Expr::Cast { data_type, .. } => Family::of_type(&data_type.to_string()) == Some(Text),
        Expr::Function(call) => [PICKERS, TOLERANT].iter().any(|it| lists(it, &last_word(&call.name))),
        _ => false,
    }
}
