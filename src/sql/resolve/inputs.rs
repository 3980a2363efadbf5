//! Sets of the table columns that a value comes from.

use std::rc::Rc;

use super::ids::ColumnId;
use crate::model::make_set;
use crate::sql::{Role, budget};

/// How a value is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct How {
    pub role: Role,
    pub is_masked: bool,
}

impl How {
    pub const fn of(role: Role) -> Self {
        Self { role, is_masked: false }
    }

    /// This use, of a value that is made by way of `role`.
    pub fn and(self, role: Role) -> Self {
        Self { role: self.role.max(role), ..self }
    }

    pub fn masked(self, is_masked: bool) -> Self {
        Self { is_masked: self.is_masked || is_masked, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Input {
    pub column: ColumnId,
    pub how: How,
}

/// Sorted, and shared by every column that copies it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Inputs(Option<Rc<[Input]>>);

impl Inputs {
    pub fn of(column: ColumnId) -> Self {
        Self(Some(Rc::new([Input { column, how: How::of(Role::Identity) }])))
    }

    pub fn union(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Some(first), Some(second)) if !Rc::ptr_eq(first, second) => {
                [copied(first), copied(second)].concat().into()
            }
            (None, _) => other.clone(),
            _ => self.clone(),
        }
    }
}

/// A list to add to. It is empty if the budget is spent.
pub(super) fn copied(inputs: &[Input]) -> Vec<Input> {
    if budget::affords(inputs.len()) { inputs.to_vec() } else { Vec::new() }
}

impl From<Vec<Input>> for Inputs {
    fn from(mut inputs: Vec<Input>) -> Self {
        if !budget::affords(inputs.len()) {
            return Self::default();
        }
        make_set(&mut inputs);
        Self((!inputs.is_empty()).then(|| inputs.into()))
    }
}

impl std::ops::Deref for Inputs {
    type Target = [Input];

    fn deref(&self) -> &[Input] {
        self.0.as_deref().unwrap_or_default()
    }
}
