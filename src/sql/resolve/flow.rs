//! From the relation that a statement writes to its flow.

use foldhash::HashMap;

use super::Resolver;
use super::ids::TableId;
use super::inputs::{Input, Inputs, copied};
use super::relation::{Column, Relation};
use crate::model::make_set;
use crate::sql::{self, Effect, Fill, Flow, Output, Role, budget};

impl Resolver<'_> {
    /// A bare SELECT.
    pub(super) fn show(&mut self, result: &Relation) {
        // T-SQL's `SELECT @total = sum(x)` shows nothing.
        if result.columns.first().is_some_and(|it| self.names.text(it.name).starts_with('@')) {
            budget::metered(&result.columns, 1)
                .for_each(|it| self.assign_to(it.name.key, &it.inputs.union(&result.rows)));
            return self.read_only();
        } else if self.export_rows(result) {
            return;
        } else if let Some(returned) = &mut self.frame.returned {
            returned.results.push(result.copy());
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
        if effect != Effect::Change {
            return self.write_one(table, effect, content);
        }
        let fill = self.current.fill;
        // Of a table behind it, it may reach only some rows.
        let partly = if fill == Fill::Adds { fill } else { Fill::Changes };
        let targets = self.true_targets(table);
        let base = self.base_of(table).filter(|it| !targets.contains(it));
        for target in targets {
            self.current.fill = fill;
            self.write_one(target, effect, content);
            for parent in self.ancestors(target) {
                self.current.fill = partly;
                self.write_one(parent, effect, &self.as_seen_in(parent, content));
            }
        }
        if let Some(base) = base {
            self.current.fill = partly;
            // The view may give its columns other names.
            self.write_one(base, effect, &Relation::default());
        }
    }

    fn write_one(&mut self, table: TableId, effect: Effect, content: &Relation) {
        if !budget::affords(1) {
            return;
        }
        // A rollback or another branch may need what it held.
        let is_final = !self.is_in_branch && self.script.transactions.is_empty() && self.called.is_empty();
        if is_final
            && (effect, self.current.fill) == (Effect::Change, Fill::Whole)
            && content.columns.is_empty()
            && self.current.reads.is_empty()
            && self.catalog.is_temporary(table)
        {
            self.catalog.empty(table);
            self.emptied.insert(table);
        }
        let stored = self.catalog.relation(table);
        if self.catalog.is_temporary(table) {
            self.keep_doubt(table);
            if (effect == Effect::CreateTemporary || self.settings.hides_temporary)
                && !self.current.reads.is_empty()
            {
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
        let is_whole = self.current.fill == Fill::Whole && is_final;
        self.add_flow(Some(table), effect, &columns, content);
        if !self.leaves_later(table) {
            return;
        }
        self.keep_doubt(table);
        if effect == Effect::Change {
            let stored = if is_whole { self.catalog.without_rows(table).into() } else { stored };
            self.keep_in_temporary(table, &stored, content);
        }
    }

    /// For the readers of a table that they see through.
    fn keep_doubt(&mut self, table: TableId) {
        if self.current.has_doubt || self.current.unseen > sql::Unseen::Nothing {
            let unseen = self.doubted.entry(table).or_default();
            *unseen = self.current.unseen.max(*unseen);
        }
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

        let mut kept = stored.copy();
        for column in budget::metered(&content.columns, 1) {
            match stored.position(column.name).map(|at| &mut kept.columns[at]) {
                Some(old) => {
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
        for open in budget::metered(&content.opens, 1) {
            match kept.opens.first_mut() {
                Some(old) if !stored.opens.is_empty() => {
                    budget::spend(old.cost());
                    old.tables.extend(&open.tables);
                    make_set(&mut old.tables);
                    old.inputs = old.inputs.union(&open.inputs);
                }
                _ => kept.opens.push(open.clone()),
            }
        }
        kept.rows = kept.rows.union(&content.rows);
        self.catalog.set_relation(table, kept);
    }

    fn add_flow(&mut self, target: Option<TableId>, effect: Effect, columns: &[Column], content: &Relation) {
        if !budget::affords(self.current.reads.len()) {
            return;
        }
        make_set(&mut self.current.reads);
        // What a function reads, its caller does. T-SQL's return a table that they fill.
        if let Some(returned) = &mut self.frame.returned
            && target.is_none_or(|it| self.catalog.name(it).contains('@'))
        {
            returned.results.extend(target.map(|_| content.copy()));
            return returned.take(&self.current);
        }
        if !budget::affords(self.cost_of_flow(columns, content)) {
            return;
        }
        // MERGE writes a column in each of its branches.
        let mut united = Vec::<(&Column, Vec<Input>)>::new();
        let mut places = HashMap::default();
        let mut repeated_names = Vec::new();
        for column in columns {
            let at = *places.entry(column.name).or_insert(united.len());
            if at == united.len() {
                united.push((column, Vec::new()));
            } else if content.opens.is_empty() {
                repeated_names.push(self.names.text(column.name));
            }
            united[at].1.extend(copied(&column.inputs));
        }
        let target_text = target.map_or(0, |it| budget::of_text(&self.catalog.name(it)));
        let output = |(column, inputs): (&Column, Vec<Input>)| Output {
            name: self.names.text(column.name),
            expression: column.expression.clone(),
            digest: column.digest,
            family: if self.settings.checks_fit { column.family } else { None },
            inputs: self.described(&inputs.into(), target_text + self.cost_of_text(column)),
        };
        let flow = Flow {
            columns: united.into_iter().map(output).collect(),
            repeated_names,
            rows: self.described(&content.rows, target_text),
            target: target.map(|it| self.catalog.name(it)),
            effect,
            fill: target.map(|_| std::mem::take(&mut self.current.fill)).unwrap_or_default(),
            binding: target.and_then(|_| self.current.binding.take()),
            unseen: self.current.unseen.max(self.unseen_aside),
            statement: self.statements,
            has_run: !self.is_in_branch,
            is_of_shape: std::mem::take(&mut self.current.is_of_shape),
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

    /// The cost of a flow without its inputs, to those who copy its names too.
    fn cost_of_flow(&self, columns: &[Column], content: &Relation) -> usize {
        let tables = self.current.reads.iter().chain(content.opens.iter().flat_map(|it| &it.tables));
        let tables = tables.map(|&it| 2 * budget::RECORD + budget::of_text(&self.catalog.name(it)));
        let left_out = content.opens.iter().flat_map(|it| &it.without);
        let left_out = left_out.map(|&it| budget::COLUMN + budget::of_text(&self.names.text(it.into())));
        let columns = columns.iter().map(|it| budget::RECORD + self.cost_of_text(it));
        tables.chain(left_out).chain(columns).sum()
    }

    fn cost_of_text(&self, column: &Column) -> usize {
        budget::of_text(&self.names.text(column.name))
            + column.expression.as_deref().map_or(0, budget::of_text)
    }

    /// One input for each column's direct roles, the greatest, and one for each of its other roles. Each becomes an
    /// edge, which repeats the text of its target at `target_cost`.
    fn described(&mut self, inputs: &Inputs, target_cost: usize) -> Vec<sql::Input> {
        self.mark_used(inputs);
        let group = |it: &Input| (it.column, it.how.role.max(Role::Aggregation));
        let groups =
            budget::metered(inputs.chunk_by(|a, b| group(a) == group(b)), budget::RECORD + target_cost);
        let described = groups.filter_map(|ways| {
            let last = ways.last()?;
            let column = self.catalog.describe(last.column, &self.names);
            budget::spend(budget::of_text(&column.table) + budget::of_text(&column.name));
            Some(sql::Input {
                column,
                role: last.how.role,
                is_masked: ways.iter().all(|it| it.how.is_masked),
            })
        });
        described.collect()
    }
}
