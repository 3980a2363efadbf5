//! What the names in one part of a query can refer to.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;
use sqlparser::ast::NamedWindowDefinition;

use super::ids::TableId;
use super::inputs::Input;
use super::names::{Key, Name};
use super::relation::{Column, Relation};
use crate::sql::budget;

#[derive(Default)]
pub(super) struct Scope<'s> {
    pub parent: Option<&'s Scope<'s>>,
    pub ctes: HashMap<Key, Cte>,
    pub sources: Vec<Source>,
    /// The columns that USING and NATURAL made of two, and the parameters of a lambda. They hide all others.
    pub merged: Vec<Column>,
    /// Those of the select list so far.
    pub aliases: HashMap<Key, Column>,
    pub alias_rule: AliasRule,
    pub windows: &'s [NamedWindowDefinition],
    /// What decides which rows there are, so far.
    pub rows: Vec<Input>,
}

pub(super) struct Cte {
    pub relation: Rc<Relation>,
    pub was_read: Cell<bool>,
}

/// Whether a name can mean an alias of the select list.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum AliasRule {
    #[default]
    Never,
    /// In the select list and WHERE, where a column of that name is as likely.
    IfNoColumn,
    /// In GROUP BY, HAVING and QUALIFY, where the alias is nearly always what is meant.
    AfterSelect,
    First,
}

/// One item of a FROM clause.
#[derive(Default)]
pub(super) struct Source {
    /// Its alias, or else the parts of its name.
    pub path: SmallVec<[Name; 3]>,
    pub has_alias: bool,
    pub table: Option<TableId>,
    pub relation: Rc<Relation>,
    /// Columns that only a qualified name reaches, as they were merged.
    pub merged: Vec<Merged>,
    /// What its alias alone means, as in `UNNEST(tags) AS tag`.
    pub value: Option<Column>,
    /// The right side of a semi or anti join gives no columns.
    pub is_hidden: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Merged {
    pub key: Key,
    /// How many of the sources just before this one have it merged too.
    pub reach: usize,
}

impl Clone for Source {
    fn clone(&self) -> Self {
        if !budget::affords(budget::COLUMN + self.path.len() + 2 * self.merged.len()) {
            return Self::default();
        }
        Self {
            path: self.path.clone(),
            relation: self.relation.clone(),
            merged: self.merged.clone(),
            value: self.value.clone(),
            ..*self
        }
    }
}

impl Source {
    pub fn of(relation: Relation) -> Self {
        Self { relation: Rc::new(relation), ..Self::default() }
    }

    /// Whether `qualifier.column` refers to it. Either may have more of the leading parts.
    pub fn answers_to(&self, qualifier: &[Name]) -> bool {
        let fits =
            self.path.iter().rev().zip(qualifier.iter().rev()).all(|(own, given)| own.key == given.key);
        fits && !self.path.is_empty() && (qualifier.len() == 1 || !self.has_alias)
    }
}

impl<'s> Scope<'s> {
    pub fn within(parent: &'s Scope<'s>) -> Self {
        Self { parent: Some(parent), ..Self::default() }
    }

    /// This scope, and then each that it lies within.
    pub fn outward(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.parent)
    }

    pub fn cte(&self, name: Name) -> Option<Rc<Relation>> {
        let cte = self.outward().find_map(|scope| scope.ctes.get(&name.key))?;
        cte.was_read.set(true);
        Some(cte.relation.clone())
    }

    pub fn source(&self, qualifier: &[Name]) -> Option<&Source> {
        let fitting = budget::metered(&self.sources, 1).filter(|it| it.answers_to(qualifier));
        fitting.min_by_key(|it| (it.path.len().abs_diff(qualifier.len()), it.path.last() != qualifier.last()))
    }

    /// Notes that a column of the sources from `first` on was merged. A chain of joins visits each source once.
    pub fn mark_merged(&mut self, first: usize, key: Key) {
        for (reach, source) in self.sources[first..].iter_mut().enumerate().rev() {
            budget::spend(2 + source.merged.len());
            match source.merged.iter_mut().find(|it| it.key == key) {
                Some(known) if known.reach >= reach => return,
                Some(known) => known.reach = reach,
                None => source.merged.push(Merged { key, reach }),
            }
        }
    }

    /// The columns of `*`.
    pub fn star(&self) -> Relation {
        if !budget::affords(self.sources.len()) {
            return Relation::default();
        }
        let mut all = Relation::of(self.merged.clone());
        for source in self.sources.iter().filter(|it| !it.is_hidden) {
            let merged = Vec::from_iter(source.merged.iter().map(|it| it.key));
            all.append(source.relation.without(&merged));
        }
        all
    }
}
