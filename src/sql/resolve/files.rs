//! Files, and the names that stand for them or for other tables: stages, locations and synonyms.
//!
//! A file is a table whose name is its location.

use sqlparser::ast::{Ident, ObjectName};

use super::Resolver;
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::{idents, lists, quoted_name};
use super::relation::Relation;
use super::scope::Scope;
use crate::facets::{Move, RoutineKind};
use crate::naming::{at_location, location_in_sql, on_databricks, written_location};
use crate::sql::parse::{Level, Load, name_in_string};
use crate::sql::{Dialect, Effect, Fate, Fill, Unseen};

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

    /// `spelled` is [`location_in_sql`] or [`written_location`].
    fn place(&mut self, location: &str, spelled: fn(&str) -> Option<String>) -> Option<Place> {
        let Some(in_stage) = location.strip_prefix('@') else {
            let is_dbfs = self.dialect == Dialect::Databricks;
            let file = if is_dbfs { spelled(&on_databricks(location)) } else { spelled(location) }?;
            return Some(Place { stage: None, file: self.catalog.file(&file), is_root: false });
        };
        let (name, path) = in_stage.split_once('/').unwrap_or((in_stage, ""));
        let name = name_in_string(name);
        let stage = self.catalog.table(&name, &mut self.names);
        let file = match self.meaning_of(&name, RoutineKind::Stage) {
            Some(url) => spelled(&format!("{url}/{path}"))?,
            None => {
                let path = at_location(&spelled(&format!("/{path}")).unwrap_or_else(|| "file:/".into()))?;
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
        let places = Vec::from_iter(locations.iter().filter_map(|it| self.place(it, location_in_sql)));
        if places.len() < locations.len().max(1) {
            self.current.unseen = self.current.unseen.max(Unseen::Files);
        }
        // Redshift takes every key that starts so.
        if self.dialect == Dialect::Redshift {
            for (place, _) in places.iter().zip(locations).filter(|it| !it.1.ends_with('/')) {
                self.script.prefixes.insert(self.catalog.name(place.file));
            }
        }
        let mut rows = Relation::opaque(Inputs::default());
        for Place { stage, file, is_root } in places {
            self.current.reads.extend(stage.into_iter().chain([file]));
            if is_root {
                self.script.folders.extend(stage.map(|it| self.catalog.name(it)));
            }
            self.script.folders.insert(self.catalog.name(file));
            rows.opens[0].tables.push(file);
        }
        rows
    }

    pub(super) fn file_to_write(&mut self, location: &str) -> Option<TableId> {
        self.place(location, written_location).map(|it| it.file)
    }

    /// Writes rows to the files that the statement in hand has said they go to. Says whether it has.
    pub(super) fn export_rows(&mut self, rows: &Relation) -> bool {
        let Some((location, fill)) = self.destination.take() else { return false };
        let Some(Place { stage, file, is_root }) = self.place(&location, written_location) else {
            return false;
        };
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

    /// From now on a table has the rows of these files, as those of one `partition` or as all of its own.
    pub(super) fn move_files(&mut self, table: &ObjectName, file: String, is_of_partition: bool) {
        self.current.has_doubt = true;
        self.read_files(std::slice::from_ref(&file));
        self.touch(table, Effect::Feed(Fate::Fed), Fill::Changes);
        if !is_of_partition {
            self.locate(table, &[file]);
        }
    }

    /// A name no longer stands for anything of one kind.
    pub(super) fn forget_meaning(&mut self, name: &ObjectName, kind: RoutineKind) {
        self.define_routine(name, kind, String::new(), false);
    }

    /// To its readers a synonym is a view.
    pub(super) fn define_synonym(&mut self, name: &ObjectName, table: &ObjectName) {
        let rows = self.rows_of(table);
        self.define(name, false, (Effect::CreateView, Fill::Whole), &rows);
        let table = self.table(table);
        self.define_routine(name, RoutineKind::Synonym, self.catalog.name(table).to_string(), false);
    }

    /// Whether it is neither temporary nor a file.
    pub(super) fn is_lasting_table(&self, table: TableId) -> bool {
        !self.catalog.is_temporary(table) && !self.catalog.name(table).contains(['/', ':'])
    }

    /// Where the rows go that are written to a table: through its synonyms, and then to its files too.
    pub(super) fn true_targets(&mut self, mut table: TableId) -> Vec<TableId> {
        let mut targets = vec![table];
        if !self.is_lasting_table(table) {
            return targets;
        }
        for _ in 0..MAX_SYNONYMS {
            let name = quoted_name(&self.catalog.name(table));
            let Some(other) = self.meaning_of(&name, RoutineKind::Synonym) else {
                targets.extend(
                    self.meaning_of(&name, RoutineKind::Location).and_then(|it| self.file_to_write(&it)),
                );
                break;
            };
            table = self.catalog.table(&quoted_name(&other), &mut self.names);
            targets.push(table);
        }
        targets
    }

    /// Each pair has the schema or the database whose tables pass to the other. With none, the other is left empty.
    pub(super) fn move_all(
        &mut self,
        level: Level,
        pairs: &[(Option<ObjectName>, ObjectName)],
        is_sure: bool,
    ) {
        let [database, _] = self.catalog.scope();
        // A bare name is in the database in use, or else in that of another.
        let names =
            pairs.iter().flat_map(|(from, to)| from.iter().chain([to])).map(|it| self.catalog.parts(it));
        let database = database.or(names.filter(|it| it.len() > 1).map(|it| it[0].clone()).next());
        let full = |name| {
            let mut parts = self.catalog.parts(name);
            if level == Level::Schema && parts.len() == 1 {
                parts.splice(..0, database.clone());
            }
            parts.join(".")
        };
        let moves = Vec::from_iter(
            pairs.iter().map(|(from, to)| Move { from: from.as_ref().map(full), to: full(to) }),
        );
        self.script.has_one_sure_move = is_sure && !self.is_in_branch && self.script.moves.is_empty();
        self.script.moves.extend(moves);
    }
}
