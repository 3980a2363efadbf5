//! The inputs of an expression.

use std::sync::Arc;

use smallvec::SmallVec;
use sqlparser::ast::{AccessExpr, Expr, Ident, InTarget, JsonPathElem, Query, Subscript, Value};

use twox_hash::XxHash3_64;

use super::Resolver;
use super::inputs::{How, Input, Inputs, copied};
use super::names::idents;
use super::relation::{Column, Fields};
use super::scope::Scope;
use crate::facets::Family;
use crate::sql::{Role, budget};

/// The parts of an expression that are yet to be read. `a + b + ...` is too deep to read by recursion.
#[derive(Default)]
pub(super) struct Pending<'e>(SmallVec<[(&'e Expr, How); 8]>);

impl<'e> Pending<'e> {
    pub fn add(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, how: How) {
        self.0.extend(budget::metered(exprs, 4).map(|expr| (expr, how)));
    }
}

impl Resolver<'_> {
    /// The column that an expression makes, under the name that it would have with no alias.
    pub(super) fn value(&mut self, mut expr: &Expr, scope: &Scope<'_>) -> Column {
        while let Expr::Nested(inner) = expr {
            expr = inner;
        }
        if let Some(path) = path(expr) {
            let outer = self.current.digest;
            let column = self.column(&path, scope);
            self.current.digest = outer;
            return column;
        }
        if budget::is_spent() {
            return Column::new(self.names.of(""), Inputs::default());
        }
        let (text, own_digest) = printed(expr);
        let outer = std::mem::replace(&mut self.current.digest, own_digest);
        let name = match natural_name(expr) {
            Some(ident) => self.name(ident),
            None => self.names.of(&text),
        };
        let mut inputs = Vec::new();
        let fields = self.struct_fields(expr, scope);
        match &fields {
            Some(fields) => {
                for field in fields {
                    self.depend_on(field);
                    self.take(&field.inputs, How::of(Role::Transformation), &mut inputs);
                }
            }
            None => self.gather([expr], How::of(Role::Identity), scope, &mut inputs),
        }
        let family = self.family_of_column(expr, scope);
        let digest = std::mem::replace(&mut self.current.digest, outer);
        Column {
            name,
            inputs: inputs.into(),
            expression: Some(text),
            fields: fields.and_then(Fields::of),
            digest,
            family,
        }
    }

    pub(super) fn inputs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        role: Role,
        scope: &Scope<'_>,
    ) -> Inputs {
        let mut inputs = Vec::new();
        self.gather(exprs, How::of(role), scope, &mut inputs);
        inputs.into()
    }

    /// Notes that expressions decide which rows a scope has.
    pub(super) fn restrict<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        role: Role,
        scope: &mut Scope<'_>,
    ) {
        let mut rows = std::mem::take(&mut scope.rows);
        let exprs = Vec::from_iter(exprs);
        if self.settings.checks_fit && role == Role::Filter {
            exprs.iter().for_each(|it| self.depend_on_type_of(it, scope));
        }
        self.gather(exprs, How::of(role), scope, &mut rows);
        scope.rows = rows;
    }

    pub(super) fn restrict_by(&mut self, column: &Column, role: Role, scope: &mut Scope<'_>) {
        self.depend_on(column);
        self.take(&column.inputs, How::of(role), &mut scope.rows);
    }

    pub(super) fn gather<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        how: How,
        scope: &Scope<'_>,
        into: &mut Vec<Input>,
    ) {
        let mut pending = Pending::default();
        pending.add(exprs, how);
        while !budget::is_spent()
            && let Some((expr, how)) = pending.0.pop()
        {
            match path(expr) {
                Some(path) => {
                    let column = self.column(&path, scope);
                    self.take(&column.inputs, how, into);
                }
                None => {
                    let others = pending.0.len();
                    self.step(expr, how, scope, &mut pending, into);
                    if self.settings.checks_fit {
                        let operands = Vec::from_iter(pending.0[others..].iter().map(|it| it.0));
                        self.check_operands(expr, &operands, scope);
                    }
                }
            }
        }
    }

    /// Reads one operator, and leaves its operands pending.
    fn step<'e>(
        &mut self,
        expr: &'e Expr,
        how: How,
        scope: &Scope<'_>,
        pending: &mut Pending<'e>,
        into: &mut Vec<Input>,
    ) {
        let changed = how.and(Role::Transformation);
        if let Expr::BinaryOp { left, right, .. } = expr
            && let Some((left, right)) = path(left).zip(path(right))
        {
            [left, right]
                .iter()
                .filter(|it| it.len() == 1)
                .for_each(|it| self.doubt_correlation(it[0], scope));
        }
        match expr {
            Expr::Nested(expr) | Expr::Named { expr, .. } | Expr::OuterJoin(expr) | Expr::Prior(expr) => {
                pending.add([&**expr], how);
            }
            Expr::IsFalse(expr)
            | Expr::IsNotFalse(expr)
            | Expr::IsTrue(expr)
            | Expr::IsNotTrue(expr)
            | Expr::IsNull(expr)
            | Expr::IsNotNull(expr)
            | Expr::IsUnknown(expr)
            | Expr::IsNotUnknown(expr)
            | Expr::IsJson { expr, .. }
            | Expr::IsNormalized { expr, .. }
            | Expr::UnaryOp { expr, .. }
            | Expr::Convert { expr, .. }
            | Expr::Cast { expr, .. }
            | Expr::Extract { expr, .. }
            | Expr::Ceil { expr, .. }
            | Expr::Floor { expr, .. }
            | Expr::Collate { expr, .. }
            | Expr::Prefixed { value: expr, .. } => pending.add([&**expr], changed),
            Expr::IsDistinctFrom(left, right)
            | Expr::IsNotDistinctFrom(left, right)
            | Expr::BinaryOp { left, right, .. }
            | Expr::AnyOp { left, right, .. }
            | Expr::AllOp { left, right, .. }
            | Expr::Like { expr: left, pattern: right, .. }
            | Expr::ILike { expr: left, pattern: right, .. }
            | Expr::SimilarTo { expr: left, pattern: right, .. }
            | Expr::RLike { expr: left, pattern: right, .. }
            | Expr::AtTimeZone { timestamp: left, time_zone: right }
            | Expr::Position { expr: left, r#in: right } => pending.add([&**right, left], changed),
            Expr::MemberOf(it) => pending.add([&*it.value, &it.array], changed),
            Expr::Between { expr, low, high, .. } => pending.add([&**expr, low, high], changed),
            Expr::Substring { expr, substring_from: from, substring_for: length, .. } => {
                pending
                    .add([Some(&**expr), from.as_deref(), length.as_deref()].into_iter().flatten(), changed);
            }
            Expr::Trim { expr, trim_what, trim_characters, .. } => {
                pending.add(
                    trim_characters.iter().flatten().chain(trim_what.as_deref()).chain([&**expr]),
                    changed,
                );
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                pending.add(
                    [&**expr, overlay_what, overlay_from].into_iter().chain(overlay_for.as_deref()),
                    changed,
                );
            }
            Expr::Interval(interval) => pending.add([&*interval.value], changed),
            Expr::Tuple(values) | Expr::Struct { values, .. } => pending.add(values, changed),
            Expr::Array(array) => pending.add(&array.elem, changed),
            Expr::Dictionary(fields) => pending.add(fields.iter().map(|it| &*it.value), changed),
            Expr::Map(map) => pending.add(map.entries.iter().flat_map(|it| [&*it.key, &it.value]), changed),
            Expr::GroupingSets(sets) | Expr::Cube(sets) | Expr::Rollup(sets) => {
                pending.add(sets.iter().flatten(), how)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let tests = conditions.iter().map(|it| &it.condition).chain(operand.as_deref());
                pending.add(tests, how.and(Role::Conditional));
                pending.add(conditions.iter().map(|it| &it.result).chain(else_result.as_deref()), changed);
            }
            Expr::In { expr, target, .. } => {
                pending.add([&**expr], changed);
                match target {
                    InTarget::List(list) => pending.add(list, changed),
                    InTarget::Unnest(array) => pending.add([&**array], changed),
                    InTarget::Subquery(query) => {
                        let families =
                            [self.subquery(query, changed, scope, into), self.family_of_operand(expr, scope)];
                        self.compare("a subquery", families);
                    }
                    InTarget::Table { name, .. } => {
                        let relation = self.named_source(name, scope).relation;
                        let inputs = self.whole_row(&relation, changed);
                        into.extend(inputs.iter());
                        into.extend(copied(&relation.rows));
                    }
                }
            }
            Expr::Subquery(query) => _ = self.subquery(query, how, scope, into),
            Expr::Exists { subquery, .. } => {
                let relation = self.query(subquery, scope);
                self.take(&relation.rows, changed, into);
            }
            Expr::Function(function) => self.call(function, how, scope, pending, into),
            Expr::Lambda(lambda) => self.lambda(lambda, changed, scope, into),
            Expr::JsonAccess { value, path } => {
                let keys = path.path.iter().filter_map(|it| match it {
                    JsonPathElem::Bracket { key } | JsonPathElem::ColonBracket { key } => Some(key),
                    JsonPathElem::Dot { .. } => None,
                });
                pending.add(keys.chain([&**value]), changed);
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                self.access(root, access_chain, changed, scope, pending, into);
            }
            Expr::MatchAgainst { columns, .. } => {
                for name in columns {
                    let column = self.column(&idents(name).collect::<Vec<_>>(), scope);
                    self.take(&column.inputs, changed, into);
                }
            }
            Expr::Wildcard(_) => into.extend(self.whole_row(&scope.star(), changed).iter()),
            Expr::QualifiedWildcard(name, _) => {
                let relation = self.qualified_star(name, scope);
                into.extend(self.whole_row(&relation, changed).iter());
            }
            Expr::Value(value) => {
                if let Value::Placeholder(name) = &value.value
                    && name.starts_with([':', '@', '$'])
                {
                    if let Some(column) = self.numbered(name, || scope.star()) {
                        return self.take(&column.inputs, how, into);
                    }
                    let key = self.variable_key(&Ident::new(name.trim_start_matches('$')));
                    self.variables.entry(key).or_insert_with(|| self.frame.arguments.copy());
                    let inputs = self.read_variable(key).unwrap_or_default();
                    self.take(&inputs, how, into);
                }
            }
            Expr::TypedString(_) | Expr::Identifier(_) | Expr::CompoundIdentifier(_) => {}
        }
    }

    /// `t.a[1].b`: the leading dots may be part of the column's name.
    fn access<'e>(
        &mut self,
        root: &'e Expr,
        chain: &'e [AccessExpr],
        how: How,
        scope: &Scope<'_>,
        pending: &mut Pending<'e>,
        into: &mut Vec<Input>,
    ) {
        let dots = chain.iter().map_while(|it| match it {
            AccessExpr::Dot(Expr::Identifier(ident)) => Some(ident),
            _ => None,
        });
        let column = match (path(root), root) {
            (Some(path), _) => Some(self.column(&path.into_iter().chain(dots).collect::<Vec<_>>(), scope)),
            (None, Expr::Nested(inner)) => {
                path(inner).map(|path| self.column(&path.into_iter().chain(dots).collect::<Vec<_>>(), scope))
            }
            _ => None,
        };
        match column {
            Some(column) => self.take(&column.inputs, how, into),
            None => pending.add([root], how),
        }
        for access in chain {
            match access {
                AccessExpr::Dot(call @ Expr::Function(_)) => pending.add([call], how),
                AccessExpr::Dot(_) => {}
                AccessExpr::Subscript(Subscript::Index { index }) => pending.add([index], how),
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride }) => {
                    pending.add([lower_bound, upper_bound, stride].into_iter().flatten(), how);
                }
            }
        }
    }

    /// A subquery's filters bear on the value that it gives, and on no other. Gives the family of that value.
    pub(super) fn subquery(
        &mut self,
        query: &Query,
        how: How,
        scope: &Scope<'_>,
        into: &mut Vec<Input>,
    ) -> Option<Family> {
        let relation = self.query(query, scope);
        if how.role != Role::Identity {
            relation.columns.iter().for_each(|it| self.depend_on_types(&it.inputs));
        }
        into.extend(self.whole_row(&relation, how).iter());
        self.take(&relation.rows, how, into);
        relation.columns.first()?.family
    }
}

/// The parts of an expression that is only a name.
pub(super) fn path(expr: &Expr) -> Option<SmallVec<[&Ident; 4]>> {
    match expr {
        Expr::Identifier(ident) => Some([ident].into_iter().collect()),
        Expr::CompoundIdentifier(idents) => Some(idents.iter().collect()),
        _ => None,
    }
}

/// The name that an expression passes on to its column.
fn natural_name(mut expr: &Expr) -> Option<&Ident> {
    loop {
        match expr {
            Expr::Cast { expr: inner, .. } | Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => {
                expr = inner
            }
            Expr::Named { name, .. } => return Some(name),
            Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last()? {
                AccessExpr::Dot(inner) => expr = inner,
                AccessExpr::Subscript(_) => return None,
            },
            _ => return path(expr)?.pop(),
        }
    }
}

/// The text of an expression, cut short if it is long.
pub(super) fn excerpt(expr: &Expr) -> Arc<str> {
    printed(expr).0
}

/// That, with a digest of the whole text.
fn printed(expr: &Expr) -> (Arc<str>, u64) {
    const MAX_BYTES: usize = 300;
    let text = expr.to_string();
    budget::spend(budget::COLUMN + budget::of_text(&text));
    let short = match text.len() > MAX_BYTES {
        true => format!("{}…", &text[..text.floor_char_boundary(MAX_BYTES)]).into(),
        false => text.as_str().into(),
    };
    (short, XxHash3_64::oneshot(text.as_bytes()))
}

impl Resolver<'_> {
    /// Adds `inputs` to those of a value that uses them.
    pub(super) fn take(&mut self, inputs: &[Input], how: How, into: &mut Vec<Input>) {
        self.mark_used(inputs);
        if how.role == Role::Join {
            self.depend_on_types(inputs);
        }
        if !budget::is_spent() {
            let used = |it: &Input| Input { how: how.and(it.how.role).masked(it.how.is_masked), ..*it };
            into.extend(inputs.iter().map(used));
        }
    }

    /// Notes that the script depends on there being these columns.
    pub(super) fn mark_used(&mut self, inputs: &[Input]) {
        if budget::affords(1 + inputs.len()) {
            inputs.iter().for_each(|input| self.catalog.mark_used(input.column));
        }
    }
}
