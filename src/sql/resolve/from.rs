//! The FROM clause.

use std::rc::Rc;

use sqlparser::ast::{
    Expr, Ident, Join, JoinConstraint, JoinOperator, ObjectName, TableAlias, TableFactor, TableWithJoins,
};

use super::Resolver;
use super::ids::TableId;
use super::inputs::How;
use super::names::{Name, idents, last_word, lists};
use super::relation::{Column, Relation};
use super::scope::{Scope, Source};
use crate::sql::{Dialect, Role, budget};

impl Resolver<'_> {
    pub(super) fn joined_tables(&mut self, tables: &TableWithJoins, scope: &mut Scope<'_>) {
        let first = scope.sources.len();
        self.add_factor(&tables.relation, scope);
        tables.joins.iter().for_each(|join| self.join(join, first, scope));
    }

    pub(super) fn add_factor(&mut self, factor: &TableFactor, scope: &mut Scope<'_>) {
        match factor {
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                self.joined_tables(table_with_joins, scope)
            }
            _ => {
                let source = self.factor(factor, scope);
                self.add_source(source, scope);
            }
        }
    }

    pub(super) fn add_source(&mut self, source: Source, scope: &mut Scope<'_>) {
        self.take(&source.relation.rows, How::of(Role::Identity), &mut scope.rows);
        scope.sources.push(source);
    }

    /// Joins a table to the sources from `first` on.
    pub(super) fn join(&mut self, join: &Join, first: usize, scope: &mut Scope<'_>) {
        if !budget::affords(1) {
            return;
        }
        use JoinOperator as J;
        let right = scope.sources.len();
        if matches!(join.join_operator, J::ArrayJoin | J::LeftArrayJoin | J::InnerArrayJoin) {
            return self.array_join(&join.relation, scope);
        }
        self.add_factor(&join.relation, scope);
        let (constraint, hidden) = match &join.join_operator {
            J::Semi(it) | J::LeftSemi(it) | J::Anti(it) | J::LeftAnti(it) => (it, right..scope.sources.len()),
            J::RightSemi(it) | J::RightAnti(it) => (it, first..right),
            J::AsOf { match_condition, constraint } => {
                self.restrict([match_condition], Role::Join, scope);
                (constraint, 0..0)
            }
            J::Join(it)
            | J::Inner(it)
            | J::Left(it)
            | J::LeftOuter(it)
            | J::Right(it)
            | J::RightOuter(it)
            | J::FullOuter(it)
            | J::CrossJoin(it)
            | J::StraightJoin(it) => (it, 0..0),
            J::CrossApply | J::OuterApply | J::ArrayJoin | J::LeftArrayJoin | J::InnerArrayJoin => return,
        };
        let shared: Vec<Ident> = match constraint {
            JoinConstraint::On(condition) => {
                self.restrict([condition], Role::Join, scope);
                Vec::new()
            }
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                names.iter().filter_map(|it| idents(it).next_back().cloned()).collect()
            }
            JoinConstraint::Natural => {
                self.shared_columns(&scope.sources[first..right], &scope.sources[right..])
            }
            JoinConstraint::None => Vec::new(),
        };
        shared.iter().for_each(|ident| self.merge_column(ident, [first, right], hidden.is_empty(), scope));
        if self.dialect != Dialect::ClickHouse {
            scope.sources[hidden].iter_mut().for_each(|source| source.is_hidden = true);
        }
    }

    fn shared_columns(&mut self, left: &[Source], right: &[Source]) -> Vec<Ident> {
        let mut columns = |sources: &[Source], others: &[Source]| {
            let columns = sources.iter().flat_map(|it| self.known_columns(&it.relation)).collect::<Vec<_>>();
            // Any of them may be among the other side's unknown columns, and so be a key.
            if others.iter().any(|it| !it.relation.opens.is_empty()) {
                columns.iter().for_each(|it| self.mark_used(&it.inputs));
            }

            Relation::of(columns)
        };
        let (left, right) = (columns(left, right), columns(right, left));
        let shared = right.columns.iter().filter(|it| left.column(it.name).is_some());
        let names = shared.map(|it| self.names.text(it.name));
        names
            .take_while(|it| budget::affords(budget::of_text(it)))
            .map(|it| Ident::with_quote('"', &*it))
            .collect()
    }

    /// Makes one column of the two that a USING names.
    fn merge_column(
        &mut self,
        ident: &Ident,
        [first, right]: [usize; 2],
        gives_both: bool,
        scope: &mut Scope<'_>,
    ) {
        if !budget::affords(scope.merged.len()) {
            return;
        }
        let key = self.name(ident).key;
        let mut side = |sources: &mut Vec<Source>, from: usize, to: usize| {
            let part = Scope { sources: sources[from..to].to_vec(), ..Scope::default() };
            self.column(&[ident], &part)
        };
        let earlier = scope.merged.iter().position(|it| it.name.key == key).map(|at| scope.merged.remove(at));
        let end = scope.sources.len();
        let left = earlier.unwrap_or_else(|| side(&mut scope.sources, first, right));
        let other = side(&mut scope.sources, right, end);
        self.compare(&ident.value, [left.family, other.family]);
        let both = left.inputs.union(&other.inputs);
        self.take(&both, How::of(Role::Join), &mut scope.rows);
        scope.mark_merged(first, key);
        scope.merged.push(if gives_both { Column { inputs: both, ..left } } else { left });
    }

    pub(super) fn factor(&mut self, factor: &TableFactor, scope: &Scope<'_>) -> Source {
        if !budget::affords(budget::COLUMN) {
            return Source::default();
        }
        let (source, alias) = match factor {
            // sqlparser takes the word for a table, and the table for its alias.
            TableFactor::Table { name, alias: Some(alias), args: None, .. }
                if self.is_prefix(name) && !alias.explicit =>
            {
                return self.named_source(&vec![alias.name.clone()].into(), scope);
            }
            // It takes the end of BigQuery's `events_*` for Postgres's sign of inheritance.
            TableFactor::Table { name, alias, inheritance: Some(_), .. }
                if self.dialect == Dialect::BigQuery =>
            {
                (
                    self.named_source(&vec![Ident::new(format!("{name}*").replace('`', ""))].into(), scope),
                    alias,
                )
            }
            TableFactor::Table { name, alias, args: None, .. } => match self.correlated_array(name, scope) {
                Some(array) => return self.elements(vec![array], alias.as_ref()),
                None => (self.named_source(name, scope), alias),
            },
            TableFactor::Table { name, alias, args: Some(arguments), .. }
                if self.is_hint(&arguments.args) || self.location_in(name).is_some() =>
            {
                (self.named_source(name, scope), alias)
            }
            TableFactor::Derived { subquery, alias, lateral, .. } => {
                // T-SQL's APPLY and DuckDB's subqueries are lateral without the word.
                let sees_left = *lateral
                    || matches!(
                        self.dialect,
                        Dialect::TSql | Dialect::DuckDb | Dialect::Oracle | Dialect::Generic
                    );
                let visible = if sees_left { scope } else { scope.parent.unwrap_or(scope) };
                self.script.ctes.extend(alias.iter().map(|it| it.name.value.to_lowercase()));
                (Source::of(self.query(subquery, visible)), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let mut inner = Scope::within(scope);
                self.joined_tables(table_with_joins, &mut inner);
                let mut relation = inner.star();
                relation.rows = inner.rows.into();
                (Source::of(relation), alias)
            }
            TableFactor::Pivot { alias, .. }
            | TableFactor::Unpivot { alias, .. }
            | TableFactor::MatchRecognize { alias, .. } => (self.reshape(factor, scope), alias),
            // Its metrics and dimensions are its columns.
            TableFactor::SemanticView { name, alias, .. } => (self.named_source(name, scope), alias),
            _ => return self.table_function(factor, scope),
        };
        self.aliased(source, alias.as_ref())
    }

    fn is_prefix(&self, name: &ObjectName) -> bool {
        let words = match self.dialect {
            Dialect::Databricks => "stream",
            Dialect::DuckDb => "describe summarize",
            _ => return false,
        };
        lists(words, &name.to_string())
    }

    /// T-SQL's `FROM t (NOLOCK)`.
    fn is_hint(&self, arguments: &[sqlparser::ast::FunctionArg]) -> bool {
        const HINTS: &str = "nolock readpast readuncommitted holdlock updlock rowlock tablock tablockx";
        let first = super::function::expressions(arguments).next();
        matches!(first, Some(Expr::Identifier(word)) if lists(HINTS, &word.value))
    }

    /// BigQuery's and Redshift's `FROM orders o, o.items`.
    fn correlated_array(&mut self, name: &ObjectName, scope: &Scope<'_>) -> Option<Column> {
        let parts: Vec<_> = idents(name).collect();
        if parts.len() < 2 || !matches!(self.dialect, Dialect::BigQuery | Dialect::Redshift) {
            return None;
        }
        let first = self.name(parts[0]);
        let source = scope.outward().find_map(|it| it.source(&[first]))?;
        // In Redshift a table may have the name of a schema.
        let second = self.name(parts[1]);
        let is_array = self.dialect == Dialect::BigQuery
            || source.has_alias
            || source.table.is_none()
            || source.relation.column(second).is_some();
        is_array.then(|| self.column(&parts, scope))
    }

    pub(super) fn aliased(&mut self, mut source: Source, alias: Option<&TableAlias>) -> Source {
        if let Some(alias) = alias {
            source.path = [self.name(&alias.name)].into_iter().collect();
            source.has_alias = true;
            if !alias.columns.is_empty() {
                let names = alias.columns.iter().map(|it| &it.name);
                source.relation = Rc::new(self.rename_columns(source.relation.copy(), names));
            }
        }
        source
    }

    /// A CTE or a table.
    pub(super) fn named_source(&mut self, name: &ObjectName, scope: &Scope<'_>) -> Source {
        let path = self.path_of(name);
        if let [only] = path[..]
            && let Some(relation) = scope.cte(only)
        {
            return Source { path, relation, ..Source::default() };
        }
        if let Some(location) = self.location_in(name) {
            return Source { path, ..Source::of(self.read_files(&[location])) };
        } else if path.len() == 1 && last_word(name) == "dual" {
            return Source { path, ..Source::of(Relation::opaque(Default::default())) };
        }
        let table = self.read_table(name);
        Source { path, table: Some(table), relation: self.catalog.relation(table), ..Source::default() }
    }

    pub(super) fn path_of(&mut self, name: &ObjectName) -> smallvec::SmallVec<[Name; 3]> {
        self.catalog.parts(name).iter().map(|it| self.names.of(it)).collect()
    }

    pub(super) fn table(&mut self, name: &ObjectName) -> TableId {
        if let Some(file) = self.location_in(name).and_then(|it| self.file_to_write(&it)) {
            return file;
        }
        if self.dialect == Dialect::TSql
            && last_word(name).starts_with('@')
            && self.catalog.temporary_named(name).is_none()
        {
            return self.table_parameter(name);
        }
        let table = self.catalog.table(name, &mut self.names);
        if self.catalog.name(table).to_ascii_lowercase().contains(crate::sql::CHOSEN_LATER) {
            self.unknown("a table is chosen when the script runs".into());
        }
        table
    }

    pub(super) fn read_table(&mut self, name: &ObjectName) -> TableId {
        let table = self.table(name);
        self.current.named.push(table);
        for read in self.behind(table).into_iter().chain([table]) {
            self.catalog.read(read, &mut self.current.reads);
            if let Some(&unseen) = self.doubted.get(&read) {
                self.current.has_doubt = true;
                self.current.unseen = self.current.unseen.max(unseen);
            }
        }
        table
    }
}
