//! UNION, INTERSECT and EXCEPT.
//!
//! The first operand names the columns. Each later one adds its inputs to the column in the same place, or of the same
//! name. Those lists become sets only at the end, so a long chain is not sorted again at each link.

use sqlparser::ast::{SetOperator, SetQuantifier};

use super::Resolver;
use super::inputs::{How, Input, Inputs, copied};
use super::relation::{Column, Relation, chained};
use crate::model::make_set;
use crate::sql::{Role, budget};

/// The result of some set operations so far.
pub(super) struct Combined {
    first: Relation,
    /// What the later operands add to each column, and to the rows.
    inputs: Vec<Vec<Input>>,
    rows: Vec<Input>,
    /// How many of each column's inputs decide which rows stay, and in what role.
    compared: (Vec<usize>, Role),
}

impl Combined {
    pub fn new(first: Relation) -> Self {
        let inputs = first.columns.iter().map(|it| copied(&it.inputs)).collect();
        Self { inputs, rows: copied(&first.rows), compared: (Vec::new(), Role::GroupBy), first }
    }
}

impl Resolver<'_> {
    pub(super) fn combine(
        &mut self,
        all: &mut Combined,
        operator: SetOperator,
        quantifier: SetQuantifier,
        next: &Relation,
    ) {
        use SetQuantifier::{AllByName, ByName, DistinctByName};
        if !budget::affords(all.first.columns.len() + all.first.opens.len()) {
            return;
        }
        let subtracts = matches!(operator, SetOperator::Except | SetOperator::Minus);
        // The right side of EXCEPT gives no values. It is a test on those of the left.
        let how = How::of(if subtracts { Role::Conditional } else { Role::Identity });
        let places = |it: &Relation| (it.columns.len(), it.opens.iter().map(|it| it.at).collect::<Vec<_>>());
        let is_by_name = matches!(quantifier, ByName | AllByName | DistinctByName);
        let counts = [&all.first, next].map(|it| it.opens.is_empty().then_some(it.columns.len()));
        if let [Some(first), Some(other)] = counts
            && first != other
            && !is_by_name
        {
            self.misfit(format!("one side of its {operator} has {first} columns, and the other {other}"));
        }
        let columns = if is_by_name {
            self.by_name(all, next)
        } else if places(&all.first) == places(next) {
            next.columns.clone()
        } else if all.first.opens.is_empty() {
            if next.columns.len() > all.first.columns.len() {
                self.doubt(
                    None,
                    format!(
                        "{} columns are expected, and there are {}",
                        all.first.columns.len(),
                        next.columns.len()
                    ),
                );
            }
            self.by_position(next, all.first.columns.len())
        } else {
            self.doubt(
                None,
                "columns are paired by position with those of a table that are not known".into(),
            );
            next.leading().iter().take(all.first.leading().len()).cloned().collect()
        };
        for ((column, inputs), first) in columns.iter().zip(&mut all.inputs).zip(&mut all.first.columns) {
            self.take(&column.inputs, how, inputs);
            if !is_by_name {
                self.mark_used(&first.inputs);
            }
            first.family = self.united(first, column);
            (first.fields, first.digest) = (None, chained(first.digest, column.digest));
            first.expression = first.expression.take().or_else(|| column.expression.clone());
        }
        // Unless it is a UNION ALL, every column has a say in which rows stay.
        if operator != SetOperator::Union {
            all.compared = (all.inputs.iter().map(Vec::len).collect(), Role::Filter);
        } else if !matches!(quantifier, SetQuantifier::All | AllByName) {
            all.compared = (all.inputs.iter().map(Vec::len).collect(), all.compared.1.max(Role::GroupBy));
        }
        // Tables that are joined by a star are taken to name their columns alike.
        if !subtracts {
            for (open, other) in all.first.opens.iter_mut().zip(&next.opens) {
                budget::spend(open.tables.len());
                open.tables.extend(&other.tables);
                make_set(&mut open.tables);
                open.inputs = open.inputs.union(&other.inputs);
            }
        }
        self.take(&next.rows, How::of(Role::Identity), &mut all.rows);
    }

    pub(super) fn combined(
        &mut self,
        Combined { first, inputs, mut rows, compared: (counts, role) }: Combined,
    ) -> Relation {
        for ((column, inputs), count) in first.columns.iter().zip(&inputs).zip(counts) {
            self.depend_on(column);
            self.take(&inputs[..count], How::of(role), &mut rows);
        }
        let columns = first
            .columns
            .into_iter()
            .zip(inputs)
            .map(|(column, inputs)| Column { inputs: inputs.into(), ..column });
        Relation::new(columns.collect(), first.opens, rows.into())
    }

    /// The columns of `next` in the order of the result, which gains those that it lacks.
    fn by_name(&mut self, all: &mut Combined, next: &Relation) -> Vec<Column> {
        let first = all.first.copy();

        for column in next.columns.iter().filter(|it| first.column(it.name).is_none()) {
            all.first.columns.push(Column::new(column.name, Inputs::default()));
            all.inputs.push(Vec::new());
        }
        if first.opens.len() != next.opens.len() {
            self.doubt(None, "columns are paired by name with those of a table that are not known".into());
        }
        let found = |it: &Column| {
            next.column(it.name).cloned().unwrap_or_else(|| Column::new(it.name, Inputs::default()))
        };
        all.first.columns.iter().map(found).collect()
    }
}
