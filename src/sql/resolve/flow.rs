//! From the relation that a statement writes to its flow.

use foldhash::HashMap;

use super::Resolver;
use super::catalog::TableId;
use super::inputs::{Input, Inputs};
use super::relation::{Column, Relation};
use crate::model::make_set;
use crate::sql::{self, Effect, Flow, Output, Role};

impl Resolver<'_> {
    /// A bare SELECT.
    pub(super) fn show(&mut self, result: &Relation) {
        // T-SQL's `SELECT @total = sum(x)` shows nothing.
        if result.columns.first().is_some_and(|it| self.names.text(it.name).starts_with('@')) {
            return self.read_only();
        }
        let columns = self.result_columns(result);
        self.add_flow(None, Effect::Read, &columns, result);
    }

    /// A statement that reads, and gives no columns.
    pub(super) fn read_only(&mut self) {
        self.add_flow(None, Effect::Read, &[], &Relation::default());
    }

    pub(super) fn write(&mut self, table: TableId, effect: Effect, content: &Relation) {
        let stored = self.catalog.relation(table);
        if self.catalog.is_temporary(table) {
            if effect == Effect::CreateTemporary && !self.current.reads.is_empty() {
                self.read_only();
            }
            // Its unknown columns are in doubt only if they are read, or if it never is.
            self.keep_in_temporary(table, &stored, content);
            return self.add_flow(Some(table), effect, &content.columns, content);
        }
        let mut columns = self.result_columns(content);
        // The columns that it fills by name are those that the target is known to have.
        if let ([open], Effect::Change) = (&content.opens[..], effect) {
            let given = Relation::of(columns.clone());
            let others = stored.columns.iter().filter(|it| given.column(it.name).is_none());
            columns.extend(others.map(|it| self.opened(open, it.name)).collect::<Vec<_>>());
        }
        for column in &mut columns {
            column.name = stored.column(column.name).map_or(column.name, |it| it.name);
        }
        self.add_flow(Some(table), effect, &columns, content);
    }

    fn result_columns(&mut self, result: &Relation) -> Vec<Column> {
        if result.opens.iter().any(|it| it.tables.is_empty() && !it.inputs.is_empty()) {
            self.doubt(None, "it gives columns whose names are not known".into());
        }
        self.known_columns(result)
    }

    /// A temporary table holds the inputs of all that was written to it, so that its readers see through it.
    fn keep_in_temporary(&mut self, table: TableId, stored: &Relation, content: &Relation) {
        self.catalog.add_sources(table, &self.current.reads);
        self.spend(stored.columns.len() + stored.rows.len() + stored.opens.len());
        let mut kept = stored.copy();
        for column in &content.columns {
            match stored.position(column.name).map(|at| &mut kept.columns[at]) {
                Some(old) => {
                    self.spend(old.inputs.len());
                    old.inputs = old.inputs.union(&column.inputs);
                    old.expression = column.expression.clone().or(old.expression.take());
                    old.fields = None;
                }
                None => {
                    // It may be one of the unknown columns, which keeps what it had.
                    let open = stored.opens.first().map(|open| self.opened(open, column.name).inputs);
                    kept.columns.push(Column {
                        inputs: column.inputs.union(&open.unwrap_or_default()),
                        ..column.clone()
                    });
                }
            }
        }
        for open in &content.opens {
            match kept.opens.first_mut().filter(|_| !stored.opens.is_empty()) {
                Some(old) => {
                    old.tables.extend(&open.tables);
                    make_set(&mut old.tables);
                    old.inputs = old.inputs.union(&open.inputs);
                }
                None => kept.opens.push(open.clone()),
            }
        }
        kept.rows = kept.rows.union(&content.rows);
        self.catalog.set_relation(table, kept);
    }

    fn add_flow(&mut self, target: Option<TableId>, effect: Effect, columns: &[Column], content: &Relation) {
        make_set(&mut self.current.reads);
        self.spend(20 * (self.current.reads.len() + columns.len()));
        // MERGE writes a column in each of its branches.
        let (mut united, mut places) = (Vec::<(&Column, Vec<Input>)>::new(), HashMap::default());
        for column in columns {
            let at = *places.entry(column.name).or_insert(united.len());
            if at == united.len() {
                united.push((column, Vec::new()));
            }
            united[at].1.extend(column.inputs.iter());
        }
        let output = |(column, inputs): (&Column, Vec<Input>)| Output {
            name: self.names.text(column.name),
            expression: column.expression.clone(),
            digest: column.digest,
            inputs: self.described(&inputs.into()),
        };
        let flow = Flow {
            columns: united.into_iter().map(output).collect(),
            rows: self.described(&content.rows),
            target: target.map(|it| self.catalog.name(it)),
            effect,
            rows_digest: self.current.digest,
            sources: self.current.reads.iter().map(|&it| self.catalog.name(it)).collect(),
            passes_on: match &content.opens[..] {
                [open] if open.inputs.is_empty() => {
                    open.tables.iter().map(|&it| self.catalog.name(it)).collect()
                }
                _ => Vec::new(),
            },
            leaves_out: content
                .opens
                .iter()
                .flat_map(|it| &it.without)
                .map(|&it| self.names.text(it.into()))
                .collect(),
            has_all_columns: content.opens.is_empty(),
            is_certain: !self.current.has_doubt,
        };
        self.flows.push((flow, target.filter(|&it| self.catalog.is_temporary(it))));
    }

    /// One input for each column's direct roles, the greatest, and one for each of its other roles.
    fn described(&mut self, inputs: &Inputs) -> Vec<sql::Input> {
        self.mark_used(inputs);
        self.spend(10 * inputs.len());
        let group = |it: &Input| (it.column, it.how.role.max(Role::Aggregation));
        let groups =
            inputs.chunk_by(|a, b| group(a) == group(b)).take(if self.is_spent() { 0 } else { inputs.len() });
        let described = groups.filter_map(|ways| {
            let last = ways.last()?;
            let column = self.catalog.describe(last.column, &self.names);
            Some(sql::Input {
                column,
                role: last.how.role,
                is_masked: ways.iter().all(|it| it.how.is_masked),
            })
        });
        described.collect()
    }
}
