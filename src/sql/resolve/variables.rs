//! Variables and cursors, which hold all that was ever assigned to them.

use sqlparser::ast::Ident;

use super::Resolver;
use super::ids::TableId;
use super::inputs::Inputs;
use super::names::Key;
use crate::sql::budget;

#[derive(Default)]
pub(super) struct Variable {
    pub inputs: Inputs,
    pub reads: Vec<TableId>,
    pub is_assigned: bool,
}

impl Variable {
    pub fn copy(&self) -> Self {
        Self {
            inputs: self.inputs.clone(),
            reads: budget::metered(self.reads.iter().copied(), 1).collect(),
            is_assigned: false,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.inputs = self.inputs.union(&other.inputs);
        self.reads.extend(budget::metered(&other.reads, 1));
    }
}

impl Resolver<'_> {
    pub(super) fn variable_key(&mut self, name: &Ident) -> Key {
        self.names.of(name.value.trim_start_matches(':')).key
    }

    pub(super) fn variable(&mut self, name: &Ident) -> &mut Variable {
        let key = self.variable_key(name);
        self.variables.entry(key).or_default()
    }

    /// The inputs of a variable. The statement in hand reads the tables that they come from.
    pub(super) fn read_variable(&mut self, key: Key) -> Option<Inputs> {
        let variable = self.variables.get(&key)?;
        self.current.reads.extend(budget::metered(&variable.reads, 1));
        Some(variable.inputs.clone())
    }

    /// A variable keeps what it had, since the assignment may be in a branch that is not taken.
    pub(super) fn assign(&mut self, variable: &Ident, inputs: &Inputs) {
        let key = self.variable_key(variable);
        self.assign_to(key, inputs);
    }

    pub(super) fn assign_to(&mut self, variable: Key, inputs: &Inputs) {
        if !budget::affords(self.current.reads.len()) {
            return;
        }
        self.unseen_aside = self.unseen_aside.max(self.current.unseen);
        let reads = self.current.reads.clone();
        let variable = self.variables.entry(variable).or_default();
        variable.is_assigned = true;
        variable.inputs = variable.inputs.union(inputs);
        variable.reads.extend(reads);
        crate::model::make_set(&mut variable.reads);
        budget::spend(variable.reads.len());
    }
}
