//! Statements that make, move, load and drop tables. Their names are picked out and their options passed over.

use sqlparser::ast::{Expr, Ident, ObjectName};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::Cursor;
use super::files::locations_among;
use super::{Body, Definition, Level, Reader, Statement};
use crate::sql::{Binding, Dialect, Effect, Fill};

/// What CREATE, ALTER and DROP act on that holds rows.
const RELATIONS: &str = "TABLE VIEW STREAM DICTIONARY MODEL";
const OTHER_OBJECTS: &str = "PROCEDURE PROC TASK PIPE TRIGGER EVENT MACRO PACKAGE FUNCTION INDEX SCHEMA DATABASE \
                             SEQUENCE STAGE TYPE USER ROLE POLICY PUBLICATION STATISTICS PRIVILEGES SESSION SYNONYM";
/// Items in a list of columns that are no columns.
const CONSTRAINTS: &str = "CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK EXCLUDE FULLTEXT SPATIAL PROJECTION";

/// The word that says what a CREATE, ALTER or DROP acts on.
pub(super) fn object_kind(start: Cursor<'_>) -> Option<Cursor<'_>> {
    let is_ddl = start.is("CREATE ALTER DROP UNDROP") || start.is("REPLACE") && !start.next().is("INTO");
    let mut header = start.places().take(if is_ddl { 20 } else { 0 }).take_while(|it| !it.is("AS ON SELECT"));
    let kind = header.find(|it| it.is(RELATIONS) || it.is(OTHER_OBJECTS))?;
    Some(if kind.next().is("FUNCTION") || kind.is("EVENT") && kind.next().is("TABLE") {
        kind.next()
    } else {
        kind
    })
}

fn fill_of_rename(header: Cursor<'_>) -> Fill {
    if header.find("EXISTS").is_some() { Fill::IfAbsent } else { Fill::Whole }
}

impl Reader<'_> {
    /// Reads the statement at `start`. False if none starts with that word.
    pub(super) fn statement(&mut self, start: Cursor<'_>) -> bool {
        let kind = object_kind(start);
        let mut rest = kind.unwrap_or(start).next();
        rest.skip("IF NOT EXISTS ONLY");
        let has_names = match start.word().unwrap_or_default().to_ascii_uppercase().as_str() {
            "CREATE" | "ALTER" | "DROP" | "UNDROP" if !kind.is_some_and(|it| it.is(RELATIONS)) => {
                self.other_object(start, kind, rest)
            }
            "CREATE" | "REPLACE" if kind.is_some() => self.create(Cursor::new(start.up_to(rest)), rest),
            "CACHE" => {
                rest.skip("LAZY TABLE");
                rest.find("AS SELECT").map_or(Some(()), |_| self.create(start, rest))
            }
            "ALTER" if kind.is_some_and(|it| it.is("VIEW")) && query_in(rest).is_some() => {
                self.create(start, rest)
            }
            "ALTER" => self.alter(rest, fill_of_rename(Cursor::new(start.up_to(rest)))),
            "DROP" => self.each_table(rest, &Statement::Drop),
            "TRUNCATE" if !rest.each().any(|it| it.is("PARTITION PARTITIONS")) => self.truncate(start.next()),
            "TRUNCATE" => self.touch(rest, Fill::Changes),
            "UNDROP" | "RESTORE" => {
                self.emit(Statement::Unreadable("the rows that it brings back are not known".into()));
                self.each_table(rest, &|table| Statement::Skimmed { reads: Vec::new(), target: Some(table) })
            }
            "REFRESH" if rest.eat("MATERIALIZED") => self.touch(rest, Fill::Refresh),
            "REFRESH" => Some(()),
            "RENAME" => self.rename(rest, fill_of_rename(start)),
            "EXCHANGE" => self.exchange(rest.next()),
            "USE" | "DATABASE" => self.use_(rest),
            "LOAD" => rest.find("INTO TABLE OVERWRITE").map_or(Some(()), |it| self.load(start, it)),
            "BULK" => self.load(start, rest),
            "COPY" => self.copy(rest, Effect::Change),
            "UNLOAD" | "EXPORT" => self.unload(rest),
            "CALL" | "EXEC" | "EXECUTE" => {
                self.call(start);
                Some(())
            }
            "SELECT" | "SEL" | "WITH" | "FROM" | "VALUES" | "TABLE" | "INSERT" | "INS" | "REPLACE"
            | "UPSERT" | "UPDATE" | "UPD" | "DELETE" | "DEL" | "MERGE" | "PIVOT" | "UNPIVOT" => {
                self.rows(start);
                Some(())
            }
            _ if *start.token() == Token::LParen => {
                self.rows(start);
                Some(())
            }
            _ => return false,
        };
        if has_names.is_none() {
            self.unknown(format!("this {} has no table's name where one is expected", start.token()));
        }
        true
    }

    /// A statement about what holds no rows itself. `rest` is at its name.
    fn other_object(
        &mut self,
        start: Cursor<'_>,
        kind: Option<Cursor<'_>>,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        let is = |words| kind.is_some_and(|it| it.is(words)) && !start.is("DROP UNDROP");
        if is("SYNONYM") {
            let name = rest.name()?;
            if let Some(mut table) = rest.find("FOR").map(Cursor::next) {
                self.emit(Statement::Synonym { name, table: table.name()? });
            }
        } else if is("STAGE") {
            let name = rest.name()?;
            // One that is made with no URL has none, whatever an earlier one of its name had.
            let is_anew = start.is("CREATE") && start.find("EXISTS CLONE").is_none();
            if let Some(url) = locations_among(rest).into_iter().next().or(is_anew.then(String::new)) {
                self.emit(Statement::Stage { name, url });
            }
        } else if start.is("DROP") && kind.is_some_and(|it| it.is("SYNONYM")) {
            self.emit(Statement::DropSynonym(rest.name()?));
        } else if let Some(kind) = kind.filter(|it| it.is("SCHEMA DATABASE")) {
            self.whole_schema(start, if kind.is("SCHEMA") { Level::Schema } else { Level::Database }, rest);
        } else if start.is("CREATE") && start.find("RULE").is_some() && start.find("DO").is_some() {
            self.unknown("what a rule does beside or in place of a statement is not followed");
        }
        Some(())
    }

    /// A swap, a rename, a clone or a drop of all the tables under the name at `rest`.
    fn whole_schema(&mut self, start: Cursor<'_>, level: Level, mut rest: Cursor<'_>) -> Option<()> {
        let named = rest.name()?;
        let pairs = if start.is("DROP") {
            vec![(None, named)]
        } else {
            let verb = rest.find("SWAP RENAME CLONE")?;
            rest = verb.next();
            rest.skip("WITH TO");
            let other = rest.name()?;
            match verb.is("CLONE") {
                true => vec![(Some(other), named)],
                false => {
                    vec![(Some(named.clone()), other.clone()), (verb.is("SWAP").then_some(other), named)]
                }
            }
        };
        // A clone may be of an earlier time, or find its name taken.
        let is_sure = !start.is("CREATE") || start.find("EXISTS AT BEFORE").is_none();
        self.emit(Statement::MoveAll { level, pairs, is_sure });
        Some(())
    }

    fn touch(&mut self, list: Cursor<'_>, fill: Fill) -> Option<()> {
        self.each_table(list, &|table| Statement::Touch(table, fill))
    }

    fn truncate(&mut self, list: Cursor<'_>) -> Option<()> {
        for mut item in list.items() {
            item.skip("TABLE VIEW IF NOT EXISTS");
            let is_only = item.eat("ONLY");
            let name = item.name()?;
            self.emit(if is_only {
                Statement::TruncateOnly(name)
            } else {
                Statement::Touch(name, Fill::Whole)
            });
        }
        Some(())
    }

    fn each_table(&mut self, list: Cursor<'_>, statement: &dyn Fn(ObjectName) -> Statement) -> Option<()> {
        for mut item in list.items() {
            item.skip("TABLE VIEW IF EXISTS ONLY CONCURRENTLY");
            self.emit(statement(item.name()?));
        }
        Some(())
    }

    /// `rest` is at the name, and `header` at the words before it.
    fn create(&mut self, header: Cursor<'_>, mut rest: Cursor<'_>) -> Option<()> {
        let mut name = rest.name()?;
        let has = |words| header.places().take_while(|it| !it.is("AS SELECT")).any(|it| it.is(words));
        let is_refreshed = matches!(self.dialect, Dialect::Postgres | Dialect::DuckDb | Dialect::Trino);
        let mut effect = if has("DYNAMIC STREAMING LIVE DICTIONARY") || has("MATERIALIZED") && !is_refreshed {
            Effect::CreateLive
        } else if has("VIEW STREAM") && !has("MATERIALIZED") {
            Effect::CreateView
        } else {
            Effect::CreateTable
        };
        let fill = if has("EXISTS") { Fill::IfAbsent } else { Fill::Whole };
        let query = query_in(rest);
        let options = Cursor::new(query.map_or(rest.rest(), |query| rest.up_to(query)));
        let mut columns = Vec::new();
        let mut generated = Vec::new();
        let mut body = Body::Empty;
        // The list of columns follows the name, or one of ClickHouse's clauses.
        let mut list = Some(options);
        for here in options.places() {
            let mut next = here.next();
            if here.is("TO") && has("VIEW") {
                (name, effect) = (next.name()?, Effect::CreateLive);
                list = Some(next);
            } else if here.is("SOURCE") && next.next().is("CLICKHOUSE") {
                body = dictionary_source(next.next().next(), &name).map_or(body, Body::Clone);
            } else if here.is("ON") && next.eat("CLUSTER") {
                list = Some(next.next());
            } else if here.is("LIKE")
                || here.is("AS") && self.dialect == Dialect::ClickHouse && query.is_none()
            {
                body = Body::Like(next.name()?);
            } else if here.is("CLONE COPY") && !next.is("GRANTS TAGS")
                || here.is("ON") && next.eat("TABLE VIEW")
            {
                body = Body::Clone(next.name()?);
            } else if here.is("AS") && query.is_none() && (next.eat("TABLE") || next.next().is("WITH")) {
                body = next.name().map_or(body, Body::Clone);
            }
        }
        if let Some((mut inside, _)) = list.and_then(Cursor::bracket) {
            match inside.eat("LIKE") {
                true => body = Body::Like(inside.name()?),
                false => {
                    columns.extend(column_names(inside));
                    generated.extend(inside.items().filter_map(|it| self.generated(it)));
                }
            }
        }
        // Hive lists the columns that it partitions by apart from the others, with their types.
        if let Some((inside, _)) = options.find("PARTITIONED").and_then(|it| it.next().next().bracket()) {
            columns.extend(inside.items().filter(|it| it.next().word().is_some()).filter_map(Cursor::ident));
        }
        // A column may be called `location`, and have a comment.
        let files = locations_among(list.and_then(Cursor::bracket).map_or(options, |it| it.1));
        let is_temporary = has("TEMP TEMPORARY VOLATILE CACHE");
        let is_partition = options.is("PARTITION") && options.next().is("OF");
        let parents = match options.find("INHERITS").and_then(|it| it.next().bracket()) {
            _ if is_partition => vec![options.next().next().name()?],
            Some((list, _)) => list.items().filter_map(|mut it| it.name()).collect(),
            None => Vec::new(),
        };
        let is_late = rest.places().any(|it| it.is("SCHEMA") && it.next().is("BINDING"));
        let binding = has("VIEW").then(|| if is_late { Binding::ByName } else { Binding::of(self.dialect) });
        let create = |body| {
            Statement::Create(Definition {
                name: name.clone(),
                effect,
                // ClickHouse's view into a table adds to that.
                fill: if options.is("TO") { Fill::Adds } else { fill },
                is_temporary,
                binding,
                columns: columns.clone(),
                files: files.clone(),
                parents: parents.clone(),
                generated: generated.clone(),
                body,
            })
        };
        if let Some(query) = query {
            match self.parse_or_skim(without_options(query).rest(), |query| create(Body::Query(query))) {
                Some(reads) => body = Body::Skimmed(reads),
                None => return Some(()),
            }
        }
        self.emit(create(body));
        Some(())
    }

    /// A column's name and the expression that gives its values, if its definition has one.
    fn generated(&self, column: Cursor<'_>) -> Option<(Ident, Expr)> {
        let end = column.places().find(|it| *it.token() == Token::Comma).unwrap_or(Cursor::new(&[]));
        let definition = Cursor::new(column.up_to(end));
        let value = definition
            .places()
            .skip(1)
            .find(|it| it.is("AS MATERIALIZED ALIAS") && !it.next().is("IDENTITY ROW"))?;
        let mut parser =
            Parser::new(self.dialect.grammar()).with_tokens_with_locations(value.next().rest().to_vec());
        column.ident().zip(parser.parse_expr().ok())
    }

    fn alter(&mut self, mut rest: Cursor<'_>, of_rename: Fill) -> Option<()> {
        let named = rest;
        let table = rest.name()?;
        // ClickHouse's UPDATE and DELETE.
        if self.dialect == Dialect::ClickHouse
            && let Some(verb) = rest.places().take(4).find(|it| it.is("UPDATE DELETE"))
        {
            let word = |text| vec![TokenWithSpan::wrap(Token::make_keyword(text))];
            let [first, second] = if verb.is("UPDATE") {
                [word("UPDATE"), word("SET")]
            } else {
                [[word("DELETE"), word("FROM")].concat(), Vec::new()]
            };
            self.rows(Cursor::new(&[&first, named.up_to(rest), &second, verb.next().rest()].concat()));
            return Some(());
        }
        let mut says_more = false;
        for mut action in rest.items() {
            let verb = action;
            let table = table.clone();
            action = action.next();
            let is_column = action.eat("COLUMN COLUMNS");
            action.skip("IF NOT EXISTS");
            let is_column =
                is_column || !action.is(CONSTRAINTS) && !action.is("PARTITION INDEX KEY TO AS ROW");
            let statement = if verb.is("RENAME") && is_column && action.next().is("TO") {
                Statement::AlterColumn { table, from: action.ident(), to: action.next().next().ident() }
            } else if verb.is("RENAME") && (action.eat("TO AS") || is_column) {
                Statement::Rename { from: table, to: action.name()?, fill: of_rename }
            } else if let Some(location) = verb.find("LOCATION").filter(|it| it.next().string().is_some())
                && (verb.is("SET") || verb.find("PARTITION").is_some())
            {
                let files =
                    location.places().filter(|it| it.is("LOCATION")).filter_map(|it| it.next().string());
                for file in files.map(String::from) {
                    self.emit(Statement::Locate {
                        table: table.clone(),
                        file,
                        is_of_partition: !verb.is("SET"),
                    });
                }
                return Some(());
            } else if verb.is("SWAP") && action.eat("WITH") {
                Statement::Swap(table, action.name()?)
            } else if verb.is("ADD") && is_column {
                match self.generated(action) {
                    Some((column, value)) => Statement::AddGenerated { table, column, value: value.into() },
                    None => Statement::AlterColumn { table, from: None, to: action.ident() },
                }
            } else if verb.is("DROP") && is_column {
                Statement::AlterColumn { table, from: action.ident(), to: None }
            } else if verb.is("ATTACH") && action.is("PARTITION") && verb.find("VALUES DEFAULT").is_some() {
                Statement::Inherit { child: action.next().name()?, parent: table }
            } else if verb.is("DETACH") && action.is("PARTITION") && self.dialect == Dialect::Postgres {
                Statement::Disinherit { child: action.next().name()?, parent: table }
            } else if verb.is("SET") && action.eat("SCHEMA") {
                let mut to = action.name()?;
                to.0.extend(table.0.last().cloned());
                Statement::Rename { from: table, to, fill: of_rename }
            } else if verb.is("INHERIT") {
                Statement::Inherit { child: table, parent: action.name()? }
            } else if verb.is("NO") && action.eat("INHERIT") {
                Statement::Disinherit { child: table, parent: action.name()? }
            } else if verb.is("CHANGE") {
                Statement::AlterColumn { table, from: action.ident(), to: action.next().ident() }
            } else if verb.is("APPEND EXCHANGE ATTACH REPLACE SWITCH MOVE")
                && let Some(mut other) = verb.find("FROM TABLE TO")
            {
                let is_target = other.is("TO");
                other.skip("FROM TO TABLE");
                match other.name() {
                    Some(to) if is_target => Statement::Move { from: table, to },
                    Some(from) => Statement::Move { from, to: table },
                    None => continue,
                }
            } else {
                continue;
            };
            says_more = true;
            self.emit(statement);
        }
        if !says_more {
            self.emit(Statement::Touch(
                table,
                if rest.find("PARTITION PARTITIONS").is_some() { Fill::Changes } else { Fill::Adds },
            ));
        }
        Some(())
    }

    fn rename(&mut self, list: Cursor<'_>, fill: Fill) -> Option<()> {
        for mut item in list.items() {
            item.skip("TABLE VIEW OBJECT IF EXISTS");
            let from = item.name()?;
            item.skip("TO AS");
            self.emit(Statement::Rename { from, to: item.name()?, fill });
        }
        Some(())
    }

    /// ClickHouse's `EXCHANGE TABLES a AND b`.
    fn exchange(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let first = rest.name()?;
        self.emit(Statement::Swap(first, rest.next().name()?));
        Some(())
    }

    fn use_(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        use Dialect::{Databricks, Hive, Spark, Trino};
        let has_catalogs = matches!(self.dialect, Databricks | Hive | Spark | Trino);
        let word = rest;
        if rest.next().ident().is_some() {
            rest = rest.next();
        }
        let is_schema = word.is("SCHEMA NAMESPACE") || has_catalogs && !word.is("CATALOG");
        if !word.is("WAREHOUSE ROLE SECONDARY") {
            let name = if rest.is("DEFAULT") { ObjectName(Vec::new()) } else { rest.name()? };
            self.emit(Statement::Use {
                level: if is_schema { Level::Schema } else { Level::Database },
                name,
            });
        }
        Some(())
    }
}

/// The table in ClickHouse's `(DB 'a' TABLE 'b')`. With no database it is in that of the `dictionary`.
fn dictionary_source(settings: Cursor<'_>, dictionary: &ObjectName) -> Option<ObjectName> {
    let (settings, _) = settings.bracket()?;
    let value =
        |key| settings.find(key).map(Cursor::next).and_then(|it| it.string().map(Ident::new).or(it.ident()));
    let own = dictionary.0.iter().rev().nth(1).and_then(|it| it.as_ident().cloned());
    Some(Vec::from_iter(value("DB").or(own).into_iter().chain([value("TABLE")?])).into())
}

pub(super) fn column_names(list: Cursor<'_>) -> impl Iterator<Item = Ident> {
    let is_index = |it: Cursor<'_>| {
        let keys = it.next().bracket().or_else(|| it.next().next().bracket());
        it.is("KEY INDEX") && keys.is_some_and(|(inside, _)| inside.ident().is_some())
    };
    list.items().filter(move |it| !it.is(CONSTRAINTS) && !is_index(*it)).filter_map(Cursor::ident)
}

/// Where the query of a CREATE starts. Some dialects need no AS before it.
pub(super) fn query_in(rest: Cursor<'_>) -> Option<Cursor<'_>> {
    rest.places().find_map(|here| {
        let first = here.next().bracket().map_or(here.next(), |(inside, _)| inside);
        let is_query = here.is("AS") && (first.is("FROM VALUES WITH PIVOT UNPIVOT") || first.starts_query());
        if is_query { Some(here.next()) } else { Some(here).filter(|it| it.starts_query()) }
    })
}

/// A query without the options that may follow it in a CREATE.
fn without_options(query: Cursor<'_>) -> Cursor<'_> {
    let end = query.places().skip(1).find(|here| {
        let next = here.next();
        here.is("WITH") && next.is("DATA NO CHECK CASCADED LOCAL READ") && !here.starts_cte()
            || here.is("DISTRIBUTED") && next.is("BY RANDOMLY REPLICATED")
            || here.is("PRIMARY UNIQUE NO") && next.is("INDEX PRIMARY")
            || here.is("ON") && next.is("COMMIT")
            || here.is("COMMENT") && next.string().is_some() && next.next().is_done()
            || here.is("SEGMENTED UNSEGMENTED") && next.is("BY ALL")
    });
    end.map_or(query, |end| Cursor::new(query.up_to(end)))
}
