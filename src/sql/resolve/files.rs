//! Files, and the names that stand for them or for other tables: stages, locations and synonyms.
//!
//! A file is a table whose name is its location.

use sqlparser::ast::{Ident, ObjectName};

use super::Resolver;
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::{idents, lists};
use super::relation::Relation;
use super::scope::Scope;
use crate::facets::RoutineKind;
use crate::naming::{at_location, location_in_sql};
use crate::sql::parse::{Level, Load, name_in_string};
use crate::sql::{Dialect, Effect, Fill, Unseen};

/// How many synonyms may lead to one another.
const MAX_SYNONYMS: usize = 8;

/// What a location comes to.
struct Place {
    /// The stage that it is in.
    stage: Option<TableId>,
    /// Itself, by its URL if that is known.
    file: TableId,
    /// Whether it is all of the stage.
    is_root: bool,
}

impl Resolver<'_> {
    /// The location in DuckDB's `'a.csv'`, Snowflake's `@stage` and Spark's ``parquet.`/a` ``.
    pub(super) fn location_in(&self, name: &ObjectName) -> Option<String> {
        let is_path = |it: &Ident| {
            it.value.contains('/') || self.dialect != Dialect::BigQuery && it.value.contains('.')
        };
        match Vec::from_iter(idents(name))[..] {
            [only] if only.quote_style == Some('\'') || only.value.contains("://") => {
                Some(only.value.clone())
            }
            [format, path]
                if lists("parquet csv json orc avro text delta binaryfile", &format.value)
                    && is_path(path) =>
            {
                Some(path.value.clone())
            }
            _ => None,
        }
    }

    fn place(&mut self, location: &str) -> Option<Place> {
        let Some(in_stage) = location.strip_prefix('@') else {
            return Some(Place {
                stage: None,
                file: self.catalog.file(&location_in_sql(location)?),
                is_root: false,
            });
        };
        let (name, path) = in_stage.split_once('/').unwrap_or((in_stage, ""));
        let name = name_in_string(name);
        let stage = self.catalog.table(&name, &mut self.names);
        let file = match self.meaning_of(&name, RoutineKind::Stage) {
            Some(url) => location_in_sql(&format!("{url}/{path}"))?,
            None => {
                let path =
                    at_location(&location_in_sql(&format!("/{path}")).unwrap_or_else(|| "file:/".into()))?;
                format!("{}{}", self.catalog.name(stage), path.name().trim_end_matches('/'))
            }
        };
        Some(Place {
            stage: Some(stage),
            file: self.catalog.file(&file),
            is_root: path.trim_matches('/').is_empty(),
        })
    }

    /// The rows at some locations. With none, it is not known which files are read.
    pub(super) fn read_files(&mut self, locations: &[String]) -> Relation {
        let places = Vec::from_iter(locations.iter().filter_map(|it| self.place(it)));
        if places.len() < locations.len().max(1) {
            self.current.unseen = self.current.unseen.max(Unseen::Files);
        }
        let mut rows = Relation::opaque(Inputs::default());
        for Place { stage, file, is_root } in places {
            self.current.reads.extend(stage.into_iter().chain([file]));
            self.script
                .folders
                .extend(stage.filter(|_| is_root).into_iter().chain([file]).map(|it| self.catalog.name(it)));
            rows.opens[0].tables.push(file);
        }
        rows
    }

    pub(super) fn file_to_write(&mut self, location: &str) -> Option<TableId> {
        self.place(location).map(|it| it.file)
    }

    /// Writes rows to the files that the statement in hand has said they go to. Says whether it has.
    pub(super) fn export_rows(&mut self, rows: &Relation) -> bool {
        let Some((location, fill)) = self.destination.take() else { return false };
        let Some(Place { stage, file, is_root }) = self.place(&location) else { return false };
        for target in stage.filter(|&it| is_root && it != file).into_iter().chain([file]) {
            self.current.fill = fill;
            self.write(target, Effect::Change, rows);
        }
        true
    }

    /// A file's columns have no names that are known, so any of them may feed any of the table's.
    pub(super) fn load(&mut self, Load { table, files, query, columns, effect, fill }: &Load) {
        let rows = match query {
            Some(query) => self.query(query, &Scope::default()),
            None => {
                self.read_files(files);
                self.current.has_doubt |= !files.is_empty();
                Relation::default()
            }
        };
        let table = self.table(table);
        let rows = match query {
            Some(_) => self.placed(rows, &Vec::from_iter(columns), &self.catalog.relation(table), false),
            None => rows,
        };
        self.current.fill = *fill;
        self.write(table, *effect, &rows);
    }

    pub(super) fn define_stage(&mut self, name: &ObjectName, url: &str) {
        self.define_routine(name, RoutineKind::Stage, url.trim_end_matches('/').into(), false);
    }

    /// Notes that what is written to a table from now on goes to these files.
    pub(super) fn locate(&mut self, table: &ObjectName, files: &[String]) {
        if let [file] = files {
            self.define_routine(table, RoutineKind::Location, file.clone(), false);
        }
    }

    pub(super) fn move_files(&mut self, table: &ObjectName, file: String) {
        self.current.has_doubt = true;
        self.read_files(std::slice::from_ref(&file));
        self.touch(table, Effect::Change, Fill::Changes);
        self.locate(table, &[file]);
    }

    /// To its readers a synonym is a view.
    pub(super) fn define_synonym(&mut self, name: &ObjectName, table: &ObjectName) {
        let rows = self.rows_of(table);
        self.define(name, false, (Effect::CreateView, Fill::Whole), &rows);
        let table = self.table(table);
        self.define_routine(name, RoutineKind::Synonym, self.catalog.name(table).to_string(), false);
    }

    /// Where the rows go that are written to a table: through its synonyms, and then to its files too.
    pub(super) fn true_targets(&mut self, mut table: TableId) -> Vec<TableId> {
        let name_of = |name: &str| {
            ObjectName::from(Vec::from_iter(name.split('.').map(|it| Ident::with_quote('"', it))))
        };
        let mut targets = vec![table];
        if self.catalog.is_temporary(table) || self.catalog.name(table).contains(['/', ':']) {
            return targets;
        }
        for _ in 0..MAX_SYNONYMS {
            let name = name_of(&self.catalog.name(table));
            let Some(other) = self.meaning_of(&name, RoutineKind::Synonym) else {
                targets.extend(
                    self.meaning_of(&name, RoutineKind::Location).and_then(|it| self.file_to_write(&it)),
                );
                break;
            };
            table = self.catalog.table(&name_of(&other), &mut self.names);
            targets.push(table);
        }
        targets
    }

    pub(super) fn move_all(&mut self, level: Level, from: &ObjectName, to: &ObjectName) {
        let [database, _] = self.catalog.scope();
        let [mut from, mut to] = [from, to].map(|it| self.catalog.parts(it));
        if level == Level::Schema {
            // A bare name is in the database of the other, or else in the one in use.
            let own = [&from, &to].into_iter().find(|it| it.len() > 1).map(|it| it[0].clone());
            for name in [&mut from, &mut to].into_iter().filter(|it| it.len() == 1) {
                name.splice(..0, database.clone().or(own.clone()));
            }
        }
        self.script.moves.push((from.join("."), to.join(".")));
    }
}
