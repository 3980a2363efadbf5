//! Statements that move rows between tables and files.

use sqlparser::ast::ObjectName;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::{Cursor, inside_quotes};
use super::ddl::{column_names, query_in};
use super::{Load, Reader, Statement};
use crate::sql::{Dialect, Effect, Fill};

/// The words after which a statement says where its files are.
const LOCATIONS: &str = "LOCATION EXTERNAL_LOCATION URI URIS URL PATH INPATH INFILE OUTFILE DIRECTORY";

/// The string here, or Snowflake's `@stage/path`, and what follows it.
fn location(here: Cursor<'_>) -> Option<(String, Cursor<'_>)> {
    if let Some(text) = here.string() {
        return Some((text.into(), here.next()));
    }
    let ends = |it: &Token| {
        matches!(it, Token::Whitespace(_) | Token::LParen | Token::RParen | Token::Comma | Token::SemiColon)
    };
    let tokens = here.rest();
    let length = here
        .token()
        .to_string()
        .starts_with('@')
        .then(|| tokens.iter().take_while(|it| !ends(&it.token)).count())?;
    Some((tokens[..length].iter().map(|it| it.token.to_string()).collect(), Cursor::new(&tokens[length..])))
}

/// One location, or a list of them.
fn locations(mut here: Cursor<'_>) -> Vec<String> {
    let mut found = Vec::new();
    while matches!(here.token(), Token::Eq | Token::RArrow | Token::LBracket | Token::LParen) {
        here = here.next();
    }
    while let Some((text, after)) = location(here) {
        found.push(text);
        here = if *after.token() == Token::Comma { after.next() } else { Cursor::new(&[]) };
    }
    found
}

/// Those that the options of a statement give.
pub(super) fn locations_among(options: Cursor<'_>) -> Vec<String> {
    let names_one =
        |it: &Cursor<'_>| it.is(LOCATIONS) || it.string().is_some_and(|it| it.eq_ignore_ascii_case("path"));
    options
        .each()
        .filter(names_one)
        .map(|it| locations(it.next()))
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}

/// The tokens with each of Snowflake's stages as one string, as a path may have keywords in it. `None` if there is none.
pub(super) fn with_stages_as_strings(tokens: &[TokenWithSpan]) -> Option<Vec<TokenWithSpan>> {
    let is_stage =
        |it: Cursor<'_>| it.is("FROM JOIN") && it.next().string().is_none() && location(it.next()).is_some();
    let mut here = Cursor::new(tokens);
    let mut plain = Vec::new();
    while let Some(from) = here.each().find(|&it| is_stage(it)) {
        let stage = from.next();
        let (text, after) = location(stage)?;
        plain.extend_from_slice(here.up_to(stage));
        plain.push(TokenWithSpan::new(Token::SingleQuotedString(text), stage.rest()[0].span));
        here = after;
    }
    (!plain.is_empty()).then(|| [&plain, here.rest()].concat())
}

impl Reader<'_> {
    /// LOAD DATA and BULK INSERT. `rest` is at INTO or OVERWRITE, and `start` at the first word.
    pub(super) fn load(&mut self, start: Cursor<'_>, mut rest: Cursor<'_>) -> Option<()> {
        let fill = if rest.is("OVERWRITE") { Fill::Overwrite } else { Fill::Changes };
        rest.skip("INSERT OVERWRITE INTO TEMP TABLE");
        let table = rest.name()?;
        let mut files = locations_among(start);
        if files.is_empty()
            && let Some(from) = rest.find("FROM")
        {
            files = locations(from.next());
        }
        let fill = rest.find("PARTITION PARTITIONS").map_or(fill, |_| Fill::Changes);
        self.emit(Statement::Load(Load {
            table,
            files,
            query: None,
            columns: Vec::new(),
            effect: Effect::Change,
            fill,
        }));
        Some(())
    }

    /// Between a table and files, either way. In a pipe its `effect` is another.
    pub(super) fn copy(&mut self, mut rest: Cursor<'_>, effect: Effect) -> Option<()> {
        let is_into = rest.eat("INTO");
        let way = rest.find("TO FROM");
        let far = way.map_or(Cursor::new(&[]), Cursor::next);
        if let Some((query, _)) = rest.bracket() {
            self.send_to_files(far, copied_fill(far));
            self.aside(query, None);
        } else if location(rest).is_some() {
            self.send_to_files(rest, Fill::Changes);
            let mut source = location(rest)?.1.find("FROM")?.next();
            match source.bracket() {
                Some((query, _)) => self.aside(query, None),
                None => self.emit(Statement::Export(source.name()?)),
            }
        } else if way.is_some_and(|it| it.is("TO")) && !is_into {
            let table = rest.name()?;
            self.send_to_files(far, copied_fill(far));
            self.emit(Statement::Export(table));
        } else {
            let table = rest.name()?;
            let columns = rest.bracket().into_iter().flat_map(|it| column_names(it.0)).collect();
            let mut files = locations(far);
            // A manifest may list any file, which an empty location stands for.
            if let Some(manifest) = files.first_mut()
                && far.find("MANIFEST").is_some()
            {
                manifest.truncate(
                    manifest
                        .strip_suffix("manifest")
                        .filter(|it| !it.ends_with(['.', '/']))
                        .unwrap_or(manifest)
                        .len(),
                );
                files.push(String::new());
            }
            self.copy_into(
                Load { table, files, query: None, columns, effect, fill: Fill::Adds },
                far,
                is_into,
            );
        }
        Some(())
    }

    fn copy_into(&mut self, load: Load, source: Cursor<'_>, is_into: bool) {
        if let Some((query, _)) = source.bracket().filter(|it| it.0.starts_query()) {
            let target = Some(load.table.clone());
            let with_query = |query| Statement::Load(Load { query: Some(query), ..load });
            if let Some(reads) = self.parse_or_skim(query.rest(), with_query) {
                self.emit(Statement::Skimmed { reads, target });
            }
        } else if is_into
            && load.files.is_empty()
            && let Some(from) = table_name(source)
        {
            self.emit(Statement::Move { from, to: load.table });
        } else {
            self.emit(Statement::Load(load));
        }
    }

    /// Says that the rows of the next query go to the location at `here`, if there is one.
    fn send_to_files(&mut self, here: Cursor<'_>, fill: Fill) {
        self.emit(Statement::ToFiles(location(here).map(|it| it.0), fill));
    }

    /// UNLOAD and EXPORT.
    pub(super) fn unload(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let to = rest.find("TO").and_then(|it| location(it.next())).map(|it| it.0);
        let fill = if rest.find("CLEANPATH").is_some() { Fill::Whole } else { Fill::Changes };
        let options = Cursor::new(query_in(rest).map_or(rest.rest(), |query| rest.up_to(query)));
        self.emit(Statement::ToFiles(to.or_else(|| locations_among(options).into_iter().next()), fill));
        let inside = rest.bracket().map_or(rest, |(inside, _)| inside);
        if let Some(text) = inside.string() {
            self.body(text, inside_quotes(inside));
        } else if rest.eat("TABLE") {
            self.emit(Statement::Export(rest.name()?));
        } else {
            self.aside(Some(inside).filter(|it| it.starts_query()).or_else(|| query_in(rest))?, None);
        }
        Some(())
    }

    /// Hive's `INSERT OVERWRITE DIRECTORY` and MySQL's `INTO OUTFILE`. Says whether the statement is one of them.
    pub(super) fn written_to_files(&mut self, start: Cursor<'_>) -> bool {
        if start.is("INSERT")
            && start.next().is("OVERWRITE")
            && let Some(directory) = start.places().take(4).find(|it| it.is("DIRECTORY"))
            && let Some(query) = directory.places().find(|it| it.starts_query())
        {
            let file = locations_among(Cursor::new(start.up_to(query))).into_iter().next();
            self.emit(Statement::ToFiles(file, Fill::Whole));
            self.aside(query, None);
        } else if self.dialect == Dialect::MySql
            && let Some(into) = start.places().find(|it| it.is("INTO") && it.next().is("OUTFILE DUMPFILE"))
        {
            self.send_to_files(into.next().next(), Fill::Whole);
            let rest = into.find("FROM").map_or(&[][..], Cursor::rest);
            self.aside(Cursor::new(&[start.up_to(into), rest].concat()), None);
        } else {
            return false;
        }
        true
    }
}

/// COPY TO replaces its file, unless it writes many into a folder.
fn copied_fill(options: Cursor<'_>) -> Fill {
    let is_folder = options.each().any(|it| it.is("PARTITION_BY PER_THREAD_OUTPUT APPEND FILE_SIZE_BYTES"));
    if is_folder { Fill::Changes } else { Fill::Whole }
}

fn table_name(mut here: Cursor<'_>) -> Option<ObjectName> {
    here.name().filter(|it| !it.to_string().contains('/'))
}
