//! Statements that make, move and drop tables.

use sqlparser::ast::{Expr, Ident, ObjectName, SelectInto};

use super::Resolver;
use super::expr::path;
use super::function::{arguments, expressions};
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::{idents, last_word};
use super::relation::{Column, Relation};
use super::scope::{Scope, Source};
use crate::facets::RoutineKind;
use crate::sql::parse::{Body, Definition};
use crate::sql::{Dialect, Effect, Fill, Unseen, budget};

impl Resolver<'_> {
    pub(super) fn create(&mut self, definition: &Definition) {
        let Definition {
            name,
            effect,
            fill,
            is_temporary,
            binding,
            columns,
            generated,
            files,
            parents,
            body,
        } = definition;
        let content = match body {
            Body::Query(query) => {
                let rows = self.query(query, &Scope::default());
                // These match the list to the query by name.
                let is_by_name = matches!(self.dialect, Dialect::ClickHouse | Dialect::MySql)
                    && *effect != Effect::CreateView;
                if is_by_name { rows } else { self.rename_columns(rows, columns) }
            }
            Body::Clone(original) => self.rows_of(original),
            Body::Like(original) => {
                self.current.is_of_shape = files.is_empty();
                let columns = self
                    .rows_of(original)
                    .columns
                    .into_iter()
                    .map(|it| Column::new(it.name, Inputs::default()));
                Relation::of(columns.collect())
            }
            Body::Empty => {
                let listed = columns.iter().map(|it| Column::new(self.name(it), Inputs::default()));
                let listed = Relation::of(listed.collect());
                self.inherited_columns(parents, listed)
            }
            Body::Skimmed(reads) => self.unknown_rows(reads),
        };
        let is_external = !files.is_empty() && matches!(body, Body::Empty | Body::Like(_));
        if is_external {
            self.read_files(files);
            self.current.has_doubt = true;
        }
        self.current.binding = *binding;
        self.define(
            name,
            *is_temporary,
            (if is_external { Effect::CreateExternal } else { *effect }, *fill),
            &content,
        );
        if !is_external && let Some(file) = files.first().and_then(|it| self.file_to_write(it)) {
            self.current.fill = *fill;
            self.write(file, Effect::Change, &content);
        }
        self.locate(name, files);
        budget::metered(generated, budget::RECORD)
            .for_each(|(column, value)| self.fill_column(name, column, value));
        budget::metered(parents, budget::RECORD).for_each(|it| self.inherit(name, it));
    }

    pub(super) fn add_generated(&mut self, name: &ObjectName, column: &Ident, value: &Expr) {
        self.alter_column(name, None, Some(column));
        self.fill_column(name, column, value);
    }

    /// A column takes its values from others of its table.
    fn fill_column(&mut self, name: &ObjectName, column: &Ident, value: &Expr) {
        let table = self.table(name);
        let source =
            Source { table: Some(table), relation: self.catalog.relation(table), ..Source::default() };
        let scope = Scope { sources: vec![source], ..Scope::default() };
        let column = Column { name: self.name(column), ..self.value(value, &scope) };
        self.current.fill = Fill::Adds;
        self.write(table, Effect::Change, &Relation::of(vec![column]));
    }

    pub(super) fn skimmed(&mut self, reads: &[ObjectName], target: Option<&ObjectName>) {
        let rows = self.unknown_rows(reads);
        match target.map(|it| self.table(it)) {
            Some(table) => self.write(table, Effect::Change, &rows),
            None => self.show(&rows),
        }
    }

    fn unknown_rows(&mut self, reads: &[ObjectName]) -> Relation {
        self.current.has_doubt = true;
        self.current.unseen = Unseen::Anything;
        reads.iter().for_each(|it| _ = self.read_table(it));
        Relation::opaque(Inputs::default())
    }

    pub(super) fn rows_of(&mut self, name: &ObjectName) -> Relation {
        let table = self.read_table(name);
        self.catalog.relation(table).copy()
    }

    pub(super) fn define(
        &mut self,
        name: &ObjectName,
        is_temporary: bool,
        (effect, fill): (Effect, Fill),
        content: &Relation,
    ) {
        self.current.fill = fill;
        // T-SQL and Redshift mark a temporary table by its name, and so does BigQuery's `_SESSION.t`.
        let is_marked =
            |it: &Ident| it.value.starts_with(['#', '@']) || it.value.eq_ignore_ascii_case("_session");
        if is_temporary || idents(name).any(is_marked) || self.is_scratch(name) {
            let table = self.catalog.add_temporary(name, self.settings);
            self.scratch_effects.insert(table, (effect, self.current.binding));
            self.note_view(table, (effect, fill));
            return self.write(table, Effect::CreateTemporary, content);
        }
        let table = self.table(name);
        let before = self.catalog.relation(table);
        self.catalog.drop_table(table);
        self.note_view(table, (effect, fill));
        self.write(table, effect, content);
        if matches!(effect, Effect::CreateTable | Effect::Rename)
            && (fill == Fill::Whole || self.went_with_parent(table))
        {
            self.forget_relatives(name);
        }
        match fill == Fill::IfAbsent && before.opens.is_empty() {
            true => self.catalog.set_relation(table, before.copy()),
            false if self.leaves_later(table) => self.catalog.set_relation(table, content.copy()),
            false => self.set_columns(table, content),
        }
    }

    /// dbt builds a model as `NAME__dbt_tmp`, and swaps it in through `NAME__dbt_backup`.
    fn is_scratch(&self, name: &ObjectName) -> bool {
        let name = last_word(name);
        let name = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
        self.settings.hides_temporary && (name.ends_with("__dbt_tmp") || name.ends_with("__dbt_backup"))
    }

    /// Later statements see a lasting table's own columns, and not where those came from.
    fn set_columns(&mut self, table: TableId, content: &Relation) {
        let names: Vec<_> = content.columns.iter().map(|it| it.name).collect();
        let own = self.catalog.own_columns(table, &names, &self.names);
        if content.opens.is_empty() && !names.is_empty() {
            self.catalog.set_relation(table, own);
        }
    }

    pub(super) fn select_into(&mut self, into: &SelectInto, rows: &Relation) {
        let makes_tables = self.dialect == Dialect::TSql
            || into.temporary
            || into.table
            || !self.current.is_in_procedure
                && !matches!(self.dialect, Dialect::MySql | Dialect::Oracle | Dialect::Snowflake);
        for (at, target) in budget::metered(&into.targets, 1).enumerate() {
            match path(target) {
                Some(path) if makes_tables => {
                    let name = path.into_iter().cloned().collect::<Vec<_>>().into();
                    self.define(&name, into.temporary, (Effect::CreateTable, Fill::Whole), rows);
                }
                _ => {
                    let inputs =
                        rows.columns.get(at).map(|it| it.inputs.union(&rows.rows)).unwrap_or_default();
                    self.assign(&Ident::new(target.to_string()), &inputs);
                    self.read_only();
                }
            }
        }
    }

    /// T-SQL's `OUTPUT ... INTO audit (a, b)`.
    pub(super) fn output_into(&mut self, into: &SelectInto, rows: &Relation) {
        for target in budget::metered(&into.targets, 1) {
            let (name, listed): (ObjectName, Vec<_>) = match target {
                Expr::Function(call) => (
                    call.name.clone(),
                    expressions(arguments(call)).filter_map(|it| path(it)?.pop()).collect(),
                ),
                _ => (path(target).into_iter().flatten().cloned().collect::<Vec<_>>().into(), Vec::new()),
            };
            let table = self.table(&name);
            let written = self.placed(rows.copy(), &listed, &self.catalog.relation(table), false);
            self.write(table, Effect::Change, &written);
        }
    }

    pub(super) fn touch(&mut self, name: &ObjectName, effect: Effect, fill: Fill) {
        self.current.fill = fill;
        let table = self.table(name);
        self.write(table, effect, &Relation::default());
    }

    pub(super) fn drop_table(&mut self, name: &ObjectName) {
        let table = self.table(name);
        // Scripts drop a temporary table before they make it, in case it is there.
        if !idents(name).any(|it| it.value.starts_with('#'))
            && (!self.is_scratch(name) || last_word(name).ends_with("backup"))
        {
            self.touch(name, Effect::Drop, Fill::Whole);
        }
        if !self.catalog.is_temporary(table) {
            if !self.fitting(name, &|it| it == RoutineKind::Location).is_empty() {
                self.forget_meaning(name, RoutineKind::Location);
            }
            self.drop_relative(name);
        }
        self.views.remove(&table);
        // One that is dropped again is no result of the script.
        self.catalog.read(table, &mut Vec::new());
        self.catalog.drop_table(table);
    }

    pub(super) fn export(&mut self, name: &ObjectName) {
        let rows = self.rows_of(name);
        if self.export_rows(&rows) {
            return;
        }
        rows.columns.iter().for_each(|it| self.mark_used(&it.inputs));
        self.read_only();
    }

    pub(super) fn copy_rows(&mut self, from: &ObjectName, to: &ObjectName, fill: Fill) {
        self.current.fill = fill;
        let rows = self.rows_of(from);
        let table = self.table(to);
        self.write(table, Effect::Change, &rows);
    }

    pub(super) fn rename(&mut self, from: &ObjectName, to: &ObjectName, fill: Fill) {
        // In these a renamed table stays in its schema.
        let stays = matches!(
            self.dialect,
            Dialect::Postgres
                | Dialect::Redshift
                | Dialect::DuckDb
                | Dialect::BigQuery
                | Dialect::Oracle
                | Dialect::Sqlite
        );
        let mut to = to.clone();
        if stays && to.0.len() == 1 {
            let mut schema = self.catalog.parts(from);
            schema.pop();
            to.0.splice(
                ..0,
                ObjectName::from(schema.into_iter().map(|it| Ident::with_quote('"', it)).collect::<Vec<_>>())
                    .0,
            );
        }
        if self.is_scratch(&to) {
            return;
        }
        let rows = self.rows_of(from);
        let old = self.table(from);
        match self.scratch_effects.get(&old) {
            Some(&(effect, binding)) if self.is_scratch(from) => {
                self.current.binding = binding;
                self.define(&to, false, (effect, Fill::Whole), &rows)
            }
            _ => self.define(&to, self.catalog.is_temporary(old), (Effect::Rename, fill), &rows),
        }
        if let Some(named) = self.views.remove(&old) {
            let new = self.table(&to);
            self.views.insert(new, named);
        }
        if self.is_lasting_table(old) {
            self.rename_relative(from, &to);
        }
        self.catalog.drop_table(old);
    }

    pub(super) fn swap(&mut self, first: &ObjectName, second: &ObjectName) {
        let tables = [self.table(first), self.table(second)];
        let rows = self.catalog.relation(tables[0]).copy();
        self.copy_rows(second, first, Fill::Whole);
        self.current.reads.clear();
        self.read_table(first);
        self.current.fill = Fill::Whole;
        self.write(tables[1], Effect::Change, &rows);
    }

    pub(super) fn alter_column(&mut self, name: &ObjectName, from: Option<&Ident>, to: Option<&Ident>) {
        if let Some((from, to)) =
            from.zip(to).filter(|(from, to)| !from.value.eq_ignore_ascii_case(&to.value))
        {
            self.fill_column(name, to, &Expr::Identifier(from.clone()));
        }
        self.touch(name, Effect::AlterColumns, if to.is_some() { Fill::Adds } else { Fill::Changes });
        let table = self.table(name);
        let (from, to) = (from.map(|it| self.name(it)), to.map(|it| self.name(it)));
        let old = self.catalog.relation(table);
        if budget::is_spent() {
            return;
        }
        let mut new = old.copy();
        match (from, from.and_then(|it| old.position(it)), to) {
            (_, Some(at), Some(to)) => new.columns[at].name = to,
            (Some(from), _, None) => new = old.without(&[from.key]),
            (_, _, Some(to)) => new.columns.push(Column::new(to, Inputs::default())),
            (None, _, None) => {}
        }
        match self.catalog.is_temporary(table) || self.leaves_later(table) {
            true => self.catalog.set_relation(table, new),
            false => self.set_columns(table, &new),
        }
    }
}
