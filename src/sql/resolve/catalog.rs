//! The tables that a script names, as they stand after the statements so far.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use sqlparser::ast::{FunctionArg, FunctionArgExpr, Ident, ObjectName, ObjectNamePart};

use super::ids::{ColumnId, TableId};
use super::inputs::Inputs;
use super::names::{Key, Name, Names, idents, string};
use super::relation::{Column, Open, Relation};
use crate::model::set_of;
use crate::sql::parse::{Level, name_in_string};
use crate::sql::{self, Dialect, Lookup, Settings, budget};

pub(super) struct Catalog<'a> {
    dialect: Dialect,
    lookup: Lookup<'a>,
    database: Option<String>,
    schema: Option<String>,
    tables: Vec<Table>,
    by_name: HashMap<String, TableId>,
    /// Temporary tables hide others of their names.
    temporary: HashMap<String, TableId>,
    columns: Vec<TableColumn>,
}

struct Table {
    name: Arc<str>,
    /// What a temporary table is found by.
    key: String,
    /// Its columns before the script, and now.
    given: Rc<Relation>,
    relation: Rc<Relation>,
    /// The columns that it is known to have, from the caller or from names that can mean nothing else.
    seen: HashMap<Key, Vec<ColumnId>>,
    /// For a temporary table, the tables that its rows come from.
    sources: Option<Vec<TableId>>,
    was_read: bool,
}

struct TableColumn {
    table: TableId,
    name: Name,
    is_used: bool,
}

impl<'a> Catalog<'a> {
    pub fn new(settings: &Settings, lookup: Lookup<'a>) -> Self {
        let mut catalog = Self {
            dialect: settings.dialect,
            lookup,
            database: None,
            schema: None,
            tables: Vec::new(),
            by_name: HashMap::default(),
            temporary: HashMap::default(),
            columns: Vec::new(),
        };
        catalog.restart(settings);
        catalog
    }

    /// Goes back to before the script, and keeps the columns that were seen.
    pub fn restart(&mut self, settings: &Settings) {
        self.use_defaults([&settings.database, &settings.schema]);
        self.temporary.clear();
        self.tables.iter_mut().for_each(|table| table.relation = table.given.clone());
    }

    pub fn use_defaults(&mut self, names: [&Option<String>; 2]) {
        self.set_scope(names.map(|name| name.as_ref().map(|it| self.dialect.fold(it, false).into_owned())));
    }

    pub fn use_(&mut self, level: Level, name: &ObjectName, in_use: &mut [Option<String>; 2]) {
        let mut parts = self.parts(name);
        let chosen = match (parts.pop(), parts.pop()) {
            (schema, database @ Some(_)) => [Some(database), Some(schema)],
            (schema, None) if level == Level::Schema => [None, Some(schema)],
            (database, None) => [Some(database), self.dialect.has_two_part_names().then_some(None)],
        };
        for ((own, left), chosen) in
            [&mut self.database, &mut self.schema].into_iter().zip(in_use).zip(chosen)
        {
            if let Some(name) = chosen {
                own.clone_from(&name);
                *left = Some(name.unwrap_or_default());
            }
        }
    }

    pub fn scope(&self) -> [Option<String>; 2] {
        [self.database.clone(), self.schema.clone()]
    }

    pub fn set_scope(&mut self, [database, schema]: [Option<String>; 2]) {
        (self.database, self.schema) = (database, schema);
    }

    /// The parts of a name as it is written, folded.
    pub fn parts(&self, name: &ObjectName) -> Vec<String> {
        let mut parts = Vec::with_capacity(3);
        let mut add = |text: &str, is_quoted| parts.push(self.dialect.fold(text, is_quoted).into_owned());
        for part in &name.0 {
            match part {
                // One pair of backticks may hold a whole path, and `$` starts the name of a partition.
                ObjectNamePart::Identifier(Ident { value, .. }) if self.dialect == Dialect::BigQuery => {
                    value.split('$').next().unwrap_or(value).split('.').for_each(|it| add(it, true));
                }
                ObjectNamePart::Identifier(ident) => add(&ident.value, ident.quote_style.is_some()),
                // Snowflake's `IDENTIFIER('db.t')`.
                ObjectNamePart::Function(call) => match &call.args[..] {
                    [FunctionArg::Unnamed(FunctionArgExpr::Expr(text))] if let Some(text) = string(text) => {
                        idents(&name_in_string(text)).for_each(|it| add(&it.value, it.quote_style.is_some()));
                    }
                    _ => add(&call.to_string(), true),
                },
            }
        }
        parts
    }

    /// A name with the defaults in place of the parts that it lacks.
    pub fn full_name(&self, name: &ObjectName) -> String {
        let defaults = [&self.database, &self.schema].into_iter().flatten();
        // The catalog keeps several copies of each name.
        if !budget::affords(4 * defaults.map(|it| budget::of_text(it)).sum::<usize>()) {
            return String::new();
        }
        let mut parts = self.parts(name);
        let is_short = self.dialect.has_two_part_names();
        match parts.len() {
            1 => _ = parts.splice(..0, [&self.database, &self.schema].into_iter().flatten().cloned()),
            2 if is_short && self.schema.is_none() => {}
            2 => _ = parts.splice(..0, self.database.clone()),
            // `db..t` leaves out the schema that every database has.
            3 if parts[1].is_empty() => {
                let usual = if self.dialect == Dialect::Snowflake { "PUBLIC" } else { "dbo" };
                parts[1] = self.schema.clone().unwrap_or_else(|| usual.into());
            }
            _ => {}
        }
        parts.join(".")
    }

    fn key(&self, name: &str) -> String {
        if self.dialect.tells_case_apart() { name.into() } else { name.to_lowercase() }
    }

    pub fn table(&mut self, name: &ObjectName, names: &mut Names) -> TableId {
        if let Some(id) = self.temporary_named(name) {
            return id;
        }
        let name = self.full_name(name);
        let key = self.key(&name);
        if let Some(&id) = self.by_name.get(&key) {
            return id;
        }
        let known = (self.lookup)(&name).unwrap_or(sql::Table { name, ..Default::default() });
        budget::spend(known.columns.iter().map(|it| budget::COLUMN + budget::of_text(it)).sum());
        let listed_key = self.key(&known.name);
        let id = self.by_name.get(&listed_key).copied().unwrap_or_else(|| self.add_known(&known, names));
        self.by_name.extend([(key, id), (listed_key, id)]);
        id
    }

    /// The table that stands for a location.
    pub fn file(&mut self, location: &str) -> TableId {
        budget::spend(budget::RECORD + 4 * budget::of_text(location));
        let key = if location.contains(['/', ':']) { location.into() } else { self.key(location) };
        let id = self.by_name.get(&key).copied().unwrap_or_else(|| self.add(location, None));
        self.by_name.insert(key, id);
        id
    }

    pub fn names(&self) -> impl Iterator<Item = Arc<str>> {
        self.tables.iter().map(|it| it.name.clone())
    }

    /// Those that have not been dropped.
    pub fn temporary_tables(&self) -> impl Iterator<Item = TableId> {
        self.temporary.values().copied()
    }

    /// The names of the tables that the rows of a temporary one come from.
    pub fn sources(&self, temporary: TableId) -> Vec<Arc<str>> {
        let sources = self.tables[temporary.0 as usize].sources.iter().flatten();
        budget::metered(sources, 1).map(|&it| self.name(it)).collect()
    }

    pub fn forget_reads(&mut self) {
        self.tables.iter_mut().for_each(|table| table.was_read = false);
    }

    /// Whether the caller knows a table.
    pub fn is_given(&self, name: &str) -> bool {
        (self.lookup)(name).is_some()
    }

    fn add_known(&mut self, known: &sql::Table, names: &mut Names) -> TableId {
        let id = self.add(&known.name, None);
        let columns: Vec<_> = known.columns.iter().map(|it| names.of(it)).collect();
        let mut relation = self.own_columns(id, &columns, names);
        relation.columns.iter_mut().zip(&known.families).for_each(|(column, family)| column.family = *family);
        let table = &mut self.tables[id.0 as usize];
        if known.is_complete && !columns.is_empty() {
            table.relation = Rc::new(relation);
        }
        table.given = table.relation.clone();
        id
    }

    fn add(&mut self, name: &str, sources: Option<Vec<TableId>>) -> TableId {
        let id = TableId(self.tables.len() as u32);
        let relation = Rc::new(Self::unknown_columns(id));
        self.tables.push(Table {
            name: name.into(),
            key: String::new(),
            given: relation.clone(),
            relation,
            seen: HashMap::default(),
            sources,
            was_read: false,
        });
        id
    }

    /// T-SQL's table variables belong to one routine, unlike its temporary tables.
    pub fn take_table_variables(&mut self) -> HashMap<String, TableId> {
        budget::spend(self.temporary.len());
        self.temporary.extract_if(|name, _| name.contains('@')).collect()
    }

    pub fn set_table_variables(&mut self, variables: HashMap<String, TableId>) {
        self.take_table_variables();
        self.temporary.extend(variables);
    }

    pub fn temporary_named(&self, name: &ObjectName) -> Option<TableId> {
        if self.temporary.is_empty() {
            return None;
        }
        self.temporary.get(&self.key(&self.temporary_name(name))).copied()
    }

    /// Most engines keep temporary tables apart from every schema, so that `USE` does not hide them.
    fn temporary_name(&self, name: &ObjectName) -> String {
        match &self.parts(name)[..] {
            _ if matches!(self.dialect, Dialect::Snowflake | Dialect::MySql) => self.full_name(name),
            [name] => name.clone(),
            [schema, name] if ["pg_temp", "temp"].contains(&&**schema) => name.clone(),
            _ => self.full_name(name),
        }
    }

    /// A new temporary table, with no columns yet. One that may be a result is named in full, as other results are.
    pub fn add_temporary(&mut self, name: &ObjectName, settings: &Settings) -> TableId {
        let own = self.temporary_name(name);
        let key = self.key(&own);
        let name = if settings.hides_temporary { own } else { self.full_name(name) };
        let id = self.add(&name, Some(Vec::new()));
        self.temporary.insert(key.clone(), id);
        self.tables[id.0 as usize].key = key;
        self.set_relation(id, Relation::default());
        id
    }

    pub fn drop_table(&mut self, id: TableId) {
        if self.is_temporary(id) {
            self.temporary.remove(&self.tables[id.0 as usize].key);
        } else {
            self.set_relation(id, Self::unknown_columns(id));
        }
    }

    fn unknown_columns(id: TableId) -> Relation {
        Relation::new(Vec::new(), vec![Open { tables: vec![id], ..Open::default() }], Inputs::default())
    }

    /// A table's relation, if it has these columns and no others.
    pub fn own_columns(&mut self, id: TableId, columns: &[Name], names: &Names) -> Relation {
        let columns = budget::metered(columns, 1).map(|&name| Column {
            digest: names.digest(name),
            ..Column::new(name, Inputs::of(self.exact_column(id, name)))
        });
        Relation::of(columns.collect())
    }

    fn exact_column(&mut self, table: TableId, name: Name) -> ColumnId {
        let found = self.seen(table, name).filter(|it| self.columns[it.0 as usize].name == name);
        found.unwrap_or_else(|| {
            budget::spend(budget::RECORD + budget::of_text(&self.tables[table.0 as usize].name));
            let id = ColumnId(self.columns.len() as u32);
            self.columns.push(TableColumn { table, name, is_used: false });
            self.tables[table.0 as usize].seen.entry(name.key).or_default().push(id);
            id
        })
    }

    /// The column of a table, which is from now on known to have it.
    pub fn column(&mut self, table: TableId, name: Name) -> ColumnId {
        self.seen(table, name).unwrap_or_else(|| self.exact_column(table, name))
    }

    fn seen(&self, table: TableId, name: Name) -> Option<ColumnId> {
        let alike = self.tables[table.0 as usize].seen.get(&name.key)?;
        budget::spend(alike.len());
        alike.iter().copied().min_by_key(|it| self.columns[it.0 as usize].name != name)
    }

    pub fn has_column(&self, table: TableId, key: Key) -> bool {
        self.tables[table.0 as usize].seen.contains_key(&key)
    }

    /// The columns that a table is known to have, in the order in which they became known.
    pub fn seen_columns(&self, table: TableId) -> Vec<Name> {
        let ids = set_of(self.tables[table.0 as usize].seen.values().flatten());
        ids.into_iter().map(|it| self.columns[it.0 as usize].name).collect()
    }

    /// The table that has the column of which this one is a copy under the same name.
    pub fn copied_table(&self, column: &Column) -> Option<TableId> {
        let [input] = column.inputs[..] else { return None };
        let original = &self.columns[input.column.0 as usize];
        (original.name == column.name && column.expression.is_none()).then_some(original.table)
    }

    pub fn name(&self, id: TableId) -> Arc<str> {
        self.tables[id.0 as usize].name.clone()
    }

    pub fn relation(&self, id: TableId) -> Rc<Relation> {
        self.tables[id.0 as usize].relation.clone()
    }

    pub fn set_relation(&mut self, id: TableId, relation: Relation) {
        self.tables[id.0 as usize].relation = Rc::new(relation);
    }

    pub fn is_temporary(&self, id: TableId) -> bool {
        self.tables[id.0 as usize].sources.is_some()
    }

    /// Notes a read, and adds the lasting tables that it comes down to.
    pub fn read(&mut self, id: TableId, reads: &mut Vec<TableId>) {
        let table = &mut self.tables[id.0 as usize];
        table.was_read = true;
        reads.extend(budget::metered(table.sources.as_deref().unwrap_or(&[id]), 1));
    }

    pub fn add_sources(&mut self, temporary: TableId, more: &[TableId]) {
        if let Some(sources) = &mut self.tables[temporary.0 as usize].sources {
            budget::spend(sources.len() + more.len());
            sources.extend(more);
            crate::model::make_set(sources);
        }
    }

    /// A table's columns, with nothing in them.
    pub fn without_rows(&self, table: TableId) -> Relation {
        let old = self.relation(table);
        let columns = budget::metered(&old.columns, 1).map(|it| Column::new(it.name, Inputs::default()));
        let opens = Vec::from_iter(old.opens.first().map(|_| Open::default()));
        Relation::new(columns.collect(), opens, Inputs::default())
    }

    /// Takes all rows out of a temporary table.
    pub fn empty(&mut self, temporary: TableId) {
        self.set_relation(temporary, self.without_rows(temporary));
        self.tables[temporary.0 as usize].sources = Some(Vec::new());
    }

    pub fn was_read(&self, id: TableId) -> bool {
        self.tables[id.0 as usize].was_read
    }

    pub fn mark_used(&mut self, column: ColumnId) {
        self.columns[column.0 as usize].is_used = true;
    }

    pub fn describe(&self, column: ColumnId, names: &Names) -> sql::Column {
        let column = &self.columns[column.0 as usize];
        sql::Column { table: self.name(column.table), name: names.text(column.name) }
    }

    pub fn used_columns(&self, names: &Names) -> BTreeSet<sql::Column> {
        let used = (0..).zip(&self.columns).filter(|(_, column)| column.is_used);
        used.map(|(id, _)| self.describe(ColumnId(id), names)).collect()
    }
}
