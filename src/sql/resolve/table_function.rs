//! Functions that give rows: UNNEST, FLATTEN and their kin.

use sqlparser::ast::{
    Expr, FunctionArg, Ident, JsonTableColumn, LateralView, ObjectName, TableAlias, TableFactor,
};

use super::Resolver;
use super::expr::path;
use super::function::{arguments, expressions};
use super::inputs::Inputs;
use super::names::{idents, last_word, lists, string};
use super::relation::{Column, Relation};
use super::scope::{Scope, Source};
use crate::sql::parse::name_in_string;
use crate::sql::{Dialect, DoubtKind, Role, budget};

const OF_FILES: &str = "s3 file url hdfs gcs cloud_files parquet_scan delta_scan iceberg_scan";

/// Functions that make rows from their arguments alone, with the columns that they give if those are fixed.
const GENERATORS: [(&str, &str); 7] = [
    ("flatten", "seq key path index value this"),
    ("split_to_table strtok_split_to_table", "seq index value"),
    ("string_split", "value ordinal"),
    ("json_each_text jsonb_each jsonb_each_text each", "key value"),
    ("posexplode posexplode_outer", "pos col"),
    ("openjson", "key value type"),
    (
        "explode explode_outer inline inline_outer stack json_tuple parse_url_tuple variant_explode generate_series \
         generate_subscripts generator range numbers sequence values json_each json_tree json_array_elements \
         json_array_elements_text jsonb_array_elements jsonb_array_elements_text json_object_keys jsonb_object_keys \
         json_to_record json_to_recordset jsonb_to_record jsonb_to_recordset json_populate_record \
         jsonb_populate_record jsonb_path_query regexp_matches regexp_split_to_table string_to_table nodes",
        "",
    ),
];

/// Whether a function may give several rows for one.
pub(in crate::sql) fn gives_rows(function: &str) -> bool {
    lists("unnest arrayjoin", function) || GENERATORS.iter().any(|(functions, _)| lists(functions, function))
}

impl Resolver<'_> {
    pub(super) fn table_function(&mut self, factor: &TableFactor, scope: &Scope<'_>) -> Source {
        let (document, columns, alias): (Vec<&Expr>, Vec<&Ident>, _) = match factor {
            TableFactor::Table { name, alias, args, .. } => {
                let arguments = args.as_ref().map_or(&[][..], |it| &it.args);
                return self.rows_of_call(name, arguments, alias.as_ref(), scope);
            }
            TableFactor::Function { name, args, alias, .. } => {
                return self.rows_of_call(name, args, alias.as_ref(), scope);
            }
            TableFactor::TableFunction { expr: Expr::Function(call), alias } => {
                return self.rows_of_call(&call.name, arguments(call), alias.as_ref(), scope);
            }
            TableFactor::TableFunction { expr, alias } => {
                return self.rows_of_call(
                    &vec![Ident::new("table")].into(),
                    &[FunctionArg::Unnamed(expr.clone().into())],
                    alias.as_ref(),
                    scope,
                );
            }
            TableFactor::UNNEST { alias, array_exprs, with_offset, with_offset_alias, .. } => {
                let arrays = array_exprs.iter().map(|it| self.value(it, scope)).collect();
                let mut source = self.elements(arrays, alias.as_ref());
                if *with_offset {
                    let name = self.name(with_offset_alias.as_ref().unwrap_or(&Ident::new("offset")));
                    let mut relation = source.relation.copy();
                    relation
                        .columns
                        .push(Column::new(name, self.inputs(array_exprs, Role::Transformation, scope)));
                    source.relation = relation.into();
                }
                return source;
            }
            TableFactor::UnpivotExpr { expression, value_alias, attribute_alias } => {
                (vec![expression], attribute_alias.iter().chain([value_alias]).collect(), &None)
            }
            TableFactor::JsonTable { json_expr, columns, alias, .. } => {
                (vec![json_expr], json_columns(columns), alias)
            }
            TableFactor::OpenJsonTable { json_expr, columns, alias, .. } => {
                (vec![json_expr], columns.iter().map(|it| &it.name).collect(), alias)
            }
            TableFactor::XmlTable { passing, columns, alias, .. } => (
                passing.arguments.iter().map(|it| &it.expr).collect(),
                columns.iter().map(|it| &it.name).collect(),
                alias,
            ),
            _ => (Vec::new(), Vec::new(), &None),
        };
        let inputs = self.inputs(document, Role::Transformation, scope);
        let relation = self.rename_columns(Relation::opaque(inputs), columns);
        self.aliased(Source::of(relation), alias.as_ref())
    }

    fn rows_of_call(
        &mut self,
        name: &ObjectName,
        arguments: &[FunctionArg],
        alias: Option<&TableAlias>,
        scope: &Scope<'_>,
    ) -> Source {
        let function = last_word(name);
        budget::spend(budget::RECORD + budget::of_text(&function));
        let first = expressions(arguments).next();
        let table = match (function.as_str(), first) {
            ("table" | "identifier", Some(text)) => string(text).map(name_in_string),
            ("stream", Some(name)) => path(name).map(|it| Vec::from_iter(it.into_iter().cloned()).into()),
            _ => None,
        };
        if let Some(table) = table {
            let source = self.named_source(&table, scope);
            return self.aliased(source, alias);
        }
        if function == "unnest" {
            let arrays = expressions(arguments).map(|it| self.value(it, scope)).collect();
            return self.elements(arrays, alias);
        }
        let known = GENERATORS.iter().find(|(functions, _)| lists(functions, &function));
        let is_of_engine = idents(name).any(|it| it.value.eq_ignore_ascii_case("information_schema"));
        if let Some(mut result) = self.call_function(name, arguments, scope) {
            result.rows = result.rows.union(&self.inputs(expressions(arguments), Role::Filter, scope));
            let path = self.path_of(name);
            return self.aliased(Source { path, ..Source::of(result) }, alias);
        } else if function.starts_with("read_") || lists(OF_FILES, &function) {
            let files = first.into_iter().flat_map(|it| {
                if let Expr::Array(list) = it { &list.elem[..] } else { std::slice::from_ref(it) }
            });
            let files = Option::<Vec<_>>::from_iter(files.map(|it| string(it).map(String::from)));
            let rows = self.read_files(&files.unwrap_or_default());
            return self.aliased(Source::of(rows), alias);
        } else if known.is_none() && !is_of_engine {
            self.script.reads_unnamed = true;
            let place = idents(name).next().map(|it| it.span.start).filter(|it| it.line > 0);
            let text = format!("what the table function {name} reads is not known");
            self.doubt_at(place.unwrap_or(self.current.place), DoubtKind::Tables, text);
        }
        let inputs = self.inputs(expressions(arguments), Role::Transformation, scope);
        let mut source = Source::of(Relation::opaque(inputs.clone()));
        match known.map_or("", |(_, columns)| columns) {
            "" => {
                // In Postgres, the alias of a function with one column names that column too.
                let name = alias.map(|it| &it.name).or_else(|| idents(name).next_back());
                let is_scalar = alias.is_none_or(|it| it.columns.is_empty());
                if is_scalar {
                    source.value = name.map(|it| Column::new(self.name(it), inputs));
                }
                source.path = source.value.iter().map(|it| it.name).collect();
            }
            columns => {
                let columns =
                    columns.split(' ').map(|it| Column::new(self.names.built_in(it), inputs.clone()));
                source.relation = Relation::of(columns.collect()).into();
            }
        }
        self.aliased(source, alias)
    }

    /// The rows of UNNEST.
    pub(super) fn elements(&mut self, arrays: Vec<Column>, alias: Option<&TableAlias>) -> Source {
        arrays.iter().for_each(|it| self.depend_on(it));
        let arrays: Vec<_> =
            arrays.iter().map(|it| self.field(&Column { fields: None, ..it.clone() }, it.name)).collect();
        let all = Inputs::from(arrays.iter().flat_map(|it| it.inputs.iter().copied()).collect::<Vec<_>>());
        let mut relation = Relation::opaque(all.clone());
        let mut value = None;
        match alias {
            // One array may give several columns, and the last name may be that of a counter.
            Some(alias) if !alias.columns.is_empty() && arrays.len() > 1 => {
                relation.opens[0].at = arrays.len();
                relation.columns = arrays;
            }
            Some(alias) if alias.columns.is_empty() => {
                value = Some(Column::new(self.name(&alias.name), all.clone()));
                relation.columns.extend(alias.at.iter().map(|it| Column::new(self.name(it), all.clone())));
                // Elsewhere the fields of an element are columns too.
                if self.dialect != Dialect::BigQuery {
                    relation.opens.clear();
                    relation.columns.extend(value.clone());
                }
            }
            _ => {}
        }
        self.aliased(Source { value, ..Source::of(relation) }, alias)
    }

    /// Hive's `LATERAL VIEW explode(tags) t AS tag`.
    pub(super) fn lateral_view(&mut self, view: &LateralView, scope: &mut Scope<'_>) {
        let inputs = self.inputs([&view.lateral_view], Role::Transformation, scope);
        let relation = self.rename_columns(Relation::opaque(inputs), &view.lateral_col_alias);
        let path = self.path_of(&view.lateral_view_name);
        scope.sources.push(Source { path, has_alias: true, ..Source::of(relation) });
    }

    /// ClickHouse's `ARRAY JOIN tags AS tag`, which sqlparser takes for a table.
    pub(super) fn array_join(&mut self, factor: &TableFactor, scope: &mut Scope<'_>) {
        let TableFactor::Table { name, alias, args, .. } = factor else {
            return self.add_factor(factor, scope);
        };
        let array = match args {
            None => self.column(&idents(name).collect::<Vec<_>>(), scope),
            Some(call) => Column::new(
                self.names.of(""),
                self.inputs(expressions(&call.args), Role::Transformation, scope),
            ),
        };
        if alias.is_some() {
            let source = self.elements(vec![array], alias.as_ref());
            scope.sources.push(source);
        }
    }
}

fn json_columns(columns: &[JsonTableColumn]) -> Vec<&Ident> {
    let names = columns.iter().flat_map(|column| match column {
        JsonTableColumn::Named(it) => vec![&it.name],
        JsonTableColumn::ForOrdinality(name) => vec![name],
        JsonTableColumn::Nested(it) => json_columns(&it.columns),
    });
    names.collect()
}
