//! From a name in an expression to the column that it means.
//!
//! A dotted name is first tried as a source and its column, with the longest qualifier that fits. Any parts left over
//! are fields. A plain name is sought in each scope from the innermost out: among the merged columns, the known
//! columns of the sources, and the aliases, which come first where the scope's [`AliasRule`] says so.
//!
//! The search stops at a scope with an open table, one whose columns are not all known. In `SELECT x FROM a`, `x` is
//! then taken to be `a.x`, and `a` is from then on known to have it. In `SELECT x FROM a, b` it may be of either, so
//! it gets a doubt and no edge.

use smallvec::SmallVec;
use sqlparser::ast::Ident;

use super::Resolver;
use super::ids::TableId;
use super::inputs::{How, Inputs};
use super::names::{Name, lists};
use super::relation::{Column, Fields, Open, Relation, chained};
use super::scope::{AliasRule, Scope, Source};
use crate::sql::{Dialect, Role, budget};
use crate::words;

/// Words that look like columns and are none, unless a table is known to have one.
const PSEUDO_COLUMNS: &str = "current_catalog current_date current_role current_schema current_time \
    current_timestamp current_user session_user system_user localtime localtimestamp sysdate systimestamp \
    default rownum rowid ctid nextval currval _partitiontime _partitiondate _table_suffix _file_name _metadata";

/// What some sources make of a name.
enum Match<'s> {
    Known(Column),
    /// It can only be one of these unknown columns.
    Open(SmallVec<[&'s Open; 2]>),
}

impl Resolver<'_> {
    /// The column, or field of one, that a dotted name means. One that cannot be placed has no inputs.
    pub(super) fn column(&mut self, idents: &[&Ident], scope: &Scope<'_>) -> Column {
        let path: SmallVec<[Name; 4]> = idents.iter().map(|it| self.name(it)).collect();
        let last = path.last().copied().unwrap_or_else(|| self.names.of(""));
        if budget::is_spent() {
            return Column::new(last, Inputs::default());
        }
        let found = self.qualified(idents, &path, scope).or_else(|| {
            let first = self.unqualified(idents.first()?, scope, path.len() > 1)?;
            Some((first, 1))
        });
        let Some((mut column, parts_used)) = found else { return Column::new(last, Inputs::default()) };
        self.check_case(idents[parts_used - 1], &column);
        for &name in &path[parts_used..] {
            column = self.field(&column, name);
        }
        self.mark_used(&column.inputs);
        self.depend_on(&column);
        column
    }

    pub(super) fn field(&mut self, column: &Column, name: Name) -> Column {
        let known = budget::metered(column.fields.as_deref().unwrap_or_default(), 1)
            .find(|it| it.name.key == name.key);
        known.cloned().unwrap_or_else(|| {
            let mut inputs = Vec::new();
            self.take(&column.inputs, How::of(Role::Transformation), &mut inputs);
            Column {
                digest: chained(column.digest, self.names.digest(name)),
                ..Column::new(name, inputs.into())
            }
        })
    }

    /// With how many parts of the path name it.
    fn qualified(&mut self, idents: &[&Ident], path: &[Name], scope: &Scope<'_>) -> Option<(Column, usize)> {
        for scope in scope.outward().take_while(|_| path.len() > 1) {
            budget::spend(1 + scope.merged.len());
            if scope.merged.iter().any(|it| it.name.key == path[0].key) && scope.source(&path[..1]).is_none()
            {
                return None;
            }
            for length in (1..path.len().min(5)).rev() {
                let Some(source) = scope.source(&path[..length]) else { continue };
                let column = self.column_of(source, idents[length]);
                return Some((column, length + 1));
            }
        }
        None
    }

    /// A column that a source must have.
    pub(super) fn column_of(&mut self, source: &Source, ident: &Ident) -> Column {
        if let Some(column) = self.numbered(&ident.value, || source.relation.copy()) {
            return column;
        }
        let name = self.name(ident);
        let found = match (self.among([&*source.relation], name), &source.value) {
            (Match::Known(column), _) => Some(column),
            (_, Some(value)) => Some(self.field(value, name)),
            (Match::Open(_), _) if self.is_pseudo_column(ident) => None,
            (Match::Open(opens), _) if opens.is_empty() => self.missing(ident, &[source]),
            (Match::Open(opens), _) => self.only_open(&opens, ident),
        };
        found.unwrap_or_else(|| Column::new(name, Inputs::default()))
    }

    fn unqualified(&mut self, ident: &Ident, start: &Scope<'_>, has_fields: bool) -> Option<Column> {
        if let Some(column) = self.numbered(&ident.value, || start.star()) {
            return Some(column);
        }
        let name = self.name(ident);
        // A table function's unknown columns are a poor guess, and those of an outer query may be a better one.
        let mut guess: Option<SmallVec<[&Open; 2]>> = None;
        let mut guess_has_alias = true;
        for scope in start.outward() {
            budget::spend(scope.sources.len() + scope.merged.len());
            let alias =
                if scope.alias_rule == AliasRule::Never { None } else { scope.aliases.get(&name.key) };
            let first = if scope.alias_rule == AliasRule::First { alias } else { None };
            if let Some(column) = first.or_else(|| scope.merged.iter().find(|it| it.name.key == name.key)) {
                return Some(column.clone());
            }
            let visible = || scope.sources.iter().filter(|it| !it.is_hidden);
            let mut opens = match self.among(visible().map(|it| &*it.relation), name) {
                Match::Known(column) => {
                    let mut having = visible().filter(|it| it.relation.column(name).is_some());
                    if self.settings.checks_fit && alias.is_none() && having.nth(1).is_some() {
                        self.misfit(format!("several of its tables have a column {}", ident.value));
                    }
                    return Some(column);
                }
                Match::Open(opens) => opens,
            };
            if alias.is_some()
                && scope.alias_rule == AliasRule::IfNoColumn
                && opens.iter().any(|it| !it.tables.is_empty())
            {
                self.may_be_of(&opens, name);
                self.doubt(
                    Some(ident),
                    format!("{ident} is taken for the alias, and may be a column of a table"),
                );
            }
            if let Some(column) = alias.cloned().or_else(|| self.row_value(scope, name, opens.is_empty())) {
                return Some(column);
            }
            if guess.is_none() && opens.iter().any(|it| it.tables.is_empty()) {
                guess = Some(opens.iter().copied().filter(|it| it.tables.is_empty()).collect());
                guess_has_alias = visible().all(|it| it.has_alias);
            }
            opens.retain(|it| !it.tables.is_empty());
            let is_own_guess = visible().any(|it| it.relation.opens.iter().any(|it| it.tables.is_empty()));
            if !opens.is_empty() && (guess_has_alias || is_own_guess) {
                guess = Some(opens);
                self.may_be_correlated(scope, name);
                break;
            }
        }
        if let Some(inputs) = self.read_variable(name.key) {
            return Some(Column::new(name, inputs));
        }
        if self.is_pseudo_column(ident) {
            return None;
        }
        match guess {
            // In most dialects `x.y` is a field only where `x` is known to be a column.
            _ if has_fields && !self.has_structs() => {
                self.misfit(format!("no table there is called {}", ident.value));
                self.doubt(Some(ident), format!("no table here is called {ident}"));
                None
            }
            Some(opens) => self.only_open(&opens, ident),
            None => {
                let nearest = start.outward().find(|it| !it.sources.is_empty());
                self.missing(ident, &nearest.iter().flat_map(|it| &it.sources).collect::<Vec<_>>())
            }
        }
    }

    /// Notes that the script may use a column of any of these tables.
    fn may_be_of(&mut self, opens: &[&Open], name: Name) {
        opens.iter().flat_map(|it| &it.tables).for_each(|&table| self.may_use(table, name));
    }

    fn may_use(&mut self, table: TableId, name: Name) {
        if !budget::is_spent() && self.ambiguous.insert((table, name.key)) {
            budget::spend(
                budget::RECORD
                    + budget::of_text(&self.catalog.name(table))
                    + budget::of_text(&self.names.text(name)),
            );
        }
    }

    /// A name that is taken for an unknown column of a subquery's table may be one of an outer table instead.
    /// Says whether there is such a table.
    fn may_be_correlated(&mut self, scope: &Scope<'_>, name: Name) -> bool {
        let outer = scope.outward().skip(1).flat_map(|it| &it.sources).map(|it| &*it.relation);
        match self.among(outer, name) {
            Match::Known(column) => self.mark_used(&column.inputs),
            Match::Open(opens) if opens.is_empty() => return false,
            Match::Open(opens) => self.may_be_of(&opens, name),
        }
        true
    }

    /// A subquery that compares two names most often joins itself to the outer query by them.
    pub(super) fn doubt_correlation(&mut self, ident: &Ident, scope: &Scope<'_>) {
        let name = self.name(ident);
        let is_guess = matches!(self.among(scope.sources.iter().map(|it| &*it.relation), name), Match::Open(it) if !it.is_empty());
        if is_guess && self.may_be_correlated(scope, name) {
            self.doubt(
                Some(ident),
                format!("{ident} may be a column of the subquery's table or of the outer one"),
            );
        }
    }

    /// Snowflake's `$2` and DuckDB's `#2`.
    pub(super) fn numbered(&mut self, text: &str, relation: impl FnOnce() -> Relation) -> Option<Column> {
        let sign = match self.dialect {
            Dialect::Snowflake => '$',
            Dialect::DuckDb => '#',
            _ => return None,
        };
        let place: usize = text.strip_prefix(sign)?.parse().ok().filter(|it| (1..=10_000).contains(it))?;
        self.script.counts_columns = true;
        self.by_position(&relation(), place).pop()
    }

    fn has_structs(&self) -> bool {
        use Dialect::{MySql, Oracle, Postgres, Snowflake, Sqlite, TSql, Teradata};
        !matches!(self.dialect, MySql | Oracle | Postgres | Snowflake | Sqlite | TSql | Teradata)
    }

    fn is_pseudo_column(&self, ident: &Ident) -> bool {
        let is_special = ident.value.starts_with(['@', '$', ':'])
            || ident.value.get(..9).is_some_and(|it| it.eq_ignore_ascii_case("metadata$"))
            || lists(PSEUDO_COLUMNS, &ident.value)
            || self.dialect == Dialect::Oracle && lists("level user", &ident.value);
        is_special && ident.quote_style.is_none()
    }

    /// What the alias of a source means as a value.
    fn row_value(&mut self, scope: &Scope<'_>, name: Name, is_no_column: bool) -> Option<Column> {
        let source = scope.source(&[name])?;
        if source.value.is_some() || !(is_no_column || source.has_alias && self.dialect.has_row_values()) {
            return source.value.clone();
        }
        let inputs = self.whole_row(&source.relation, How::of(Role::Transformation));
        let fields =
            if source.relation.opens.is_empty() { Fields::of(source.relation.copy().columns) } else { None };
        Some(Column { fields, ..Column::new(name, inputs) })
    }

    fn among<'s>(&mut self, relations: impl IntoIterator<Item = &'s Relation>, name: Name) -> Match<'s> {
        let mut opens = SmallVec::<[&Open; 2]>::new();
        for relation in budget::metered(relations, 1) {
            if let Some(column) = relation.column(name) {
                return Match::Known(column.clone());
            }
            let searched = relation.opens.iter().take_while(|it| budget::affords(it.cost()));
            opens.extend(searched.filter(|it| !it.without.contains(&name.key)));
        }

        let has_it =
            |open: &&&Open| open.tables.iter().any(|&table| self.catalog.has_column(table, name.key));
        match opens.iter().find(has_it) {
            Some(open) => Match::Known(self.opened(open, name)),
            None => Match::Open(opens),
        }
    }

    /// The column of that name among unknown ones.
    pub(super) fn opened(&mut self, open: &Open, name: Name) -> Column {
        let own = budget::metered(&open.tables, 1)
            .flat_map(|&table| Inputs::of(self.catalog.column(table, name)).to_vec());
        let inputs = Inputs::from(own.collect::<Vec<_>>()).union(&open.inputs);
        Column { digest: self.names.digest(name), ..Column::new(name, inputs) }
    }

    /// Which of two copies of a table has a column makes no difference.
    fn only_open(&mut self, opens: &[&Open], ident: &Ident) -> Option<Column> {
        let name = self.name(ident);
        let of_tables: SmallVec<[_; 2]> = opens.iter().copied().filter(|it| !it.tables.is_empty()).collect();
        let opens = if of_tables.is_empty() { opens } else { &of_tables };
        let first = opens.first()?;
        if !budget::affords((opens.len() - 1) * first.inputs.len()) {
            return None;
        }
        if opens.iter().all(|it| it.tables == first.tables && it.inputs == first.inputs) {
            return Some(self.opened(first, name));
        }
        let tables: Vec<_> = opens.iter().flat_map(|it| it.tables.iter().copied()).collect();
        self.may_be_of(opens, name);
        let owners = match tables.is_empty() {
            true => "several table functions".into(),
            false => words::join(tables.iter().take(5).map(|&it| self.catalog.name(it))),
        };
        self.doubt(Some(ident), format!("{ident} may be a column of any of {owners}"));
        None
    }

    /// No source has the column, so either the statement fails or a schema is out of date.
    fn missing(&mut self, ident: &Ident, sources: &[&Source]) -> Option<Column> {
        let name = self.name(ident);
        let columns = budget::metered(sources.iter().flat_map(|it| &it.relation.columns), 1);
        // A source that passes a table's columns on with `*` would have passed this one on too.
        let copied = columns.filter_map(|it| self.catalog.copied_table(it));
        let mut tables: Vec<_> = sources.iter().filter_map(|it| it.table).chain(copied).collect();
        budget::spend(tables.len());
        crate::model::make_set(&mut tables);
        tables.iter().for_each(|&table| self.may_use(table, name));
        self.lack(ident);
        self.doubt(Some(ident), format!("no table here is known to have a column {ident}"));
        // If the statement runs at all, a lone table has the column.
        let [Source { table: Some(table), .. }] = sources else { return None };
        let open = Open { tables: vec![*table], ..Open::default() };
        (!self.catalog.is_temporary(*table)).then(|| self.opened(&open, name))
    }

    /// The inputs of a value that is made of all the columns of a relation.
    pub(super) fn whole_row(&mut self, relation: &Relation, how: How) -> Inputs {
        let mut inputs = Vec::new();
        for column in self.known_columns(relation) {
            self.depend_on(&column);
            self.take(&column.inputs, how, &mut inputs);
        }
        budget::metered(&relation.opens, 1).for_each(|open| self.take(&open.inputs, how, &mut inputs));
        inputs.into()
    }

    /// The columns of a relation, with those of its unknown ones that have been seen. The rest get a doubt.
    pub(super) fn known_columns(&mut self, relation: &Relation) -> Vec<Column> {
        if budget::is_spent() {
            return Vec::new();
        }
        let mut columns = relation.columns.clone();
        for open in budget::metered(&relation.opens, 1) {
            let Some(&table) = open.tables.first() else { continue };
            let seen = self.catalog.seen_columns(table);
            for name in budget::metered(seen, open.cost()).filter(|it| !open.without.contains(&it.key)) {
                columns.push(self.opened(open, name));
            }
            let table = self.catalog.name(table);
            self.doubt(None, format!("it takes every column of {table}, and those are not all known"));
        }
        columns
    }
}
