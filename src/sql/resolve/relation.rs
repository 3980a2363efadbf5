//! The result of a query, or a table, as the names that read it see it.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use twox_hash::XxHash3_64;

use super::ids::TableId;
use super::inputs::Inputs;
use super::names::{Key, Name};
use crate::facets::Family;
use crate::sql::budget;

#[derive(Debug)]
pub(super) struct Column {
    pub name: Name,
    pub inputs: Inputs,
    pub expression: Option<Arc<str>>,
    /// Those of a struct that the query built.
    pub fields: Option<Fields>,
    /// Stands for every expression on the way here.
    pub digest: u64,
    pub family: Option<Family>,
}

impl Column {
    pub fn new(name: Name, inputs: Inputs) -> Self {
        budget::spend(budget::COLUMN);
        Self { name, inputs, expression: None, fields: None, digest: 0, family: None }
    }
}

impl Clone for Column {
    fn clone(&self) -> Self {
        Self {
            expression: self.expression.clone(),
            fields: self.fields.clone(),
            digest: self.digest,
            family: self.family,
            ..Self::new(self.name, self.inputs.clone())
        }
    }
}

/// The fields of a struct, shared by every column that copies it.
#[derive(Clone, Debug)]
pub(super) struct Fields {
    columns: Rc<[Column]>,
    depth: usize,
}

impl Fields {
    /// They are dropped by recursion, and each statement of a script can add a level.
    const MAX_DEPTH: usize = 100;

    /// `None` if they nest too deep. Each field is then taken to have the inputs of the whole struct.
    pub fn of(columns: Vec<Column>) -> Option<Self> {
        let inner = columns.iter().filter_map(|it| it.fields.as_ref());
        let depth = 1 + inner.map(|it| it.depth).max().unwrap_or(0);
        (depth <= Self::MAX_DEPTH).then(|| Self { columns: columns.into(), depth })
    }
}

impl std::ops::Deref for Fields {
    type Target = [Column];

    fn deref(&self) -> &[Column] {
        &self.columns
    }
}

/// A digest that stands for `digest` and then `next`.
pub(super) fn chained(digest: u64, next: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(digest, &next.to_le_bytes())
}

/// Further columns, whose names are not known.
#[derive(Debug, Default)]
pub(super) struct Open {
    /// How many known columns come before them.
    pub at: usize,
    /// Each of the columns is the one of its name in all of these. There are several after a UNION.
    pub tables: Vec<TableId>,
    /// What each of them is also made from: the arguments of a table function.
    pub inputs: Inputs,
    /// Names that they do not have.
    pub without: Vec<Key>,
}

impl Open {
    /// The cost of copying it, or of searching it for a name.
    pub fn cost(&self) -> usize {
        1 + self.tables.len() + self.without.len()
    }
}

impl Clone for Open {
    fn clone(&self) -> Self {
        if !budget::affords(budget::COLUMN + self.cost()) {
            return Self::default();
        }
        Self {
            at: self.at,
            tables: self.tables.clone(),
            inputs: self.inputs.clone(),
            without: self.without.clone(),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Relation {
    pub columns: Vec<Column>,
    pub opens: Vec<Open>,
    /// What decides which rows there are.
    pub rows: Inputs,
    /// The places of each key. It is built at the first search, so `columns` must not change after one: change a
    /// [`copy`](Self::copy).
    index: OnceCell<HashMap<Key, SmallVec<[u32; 2]>>>,
}

impl Relation {
    pub fn new(columns: Vec<Column>, opens: Vec<Open>, rows: Inputs) -> Self {
        Self { columns, opens, rows, index: OnceCell::new() }
    }

    /// These columns and no others, with nothing that decides the rows.
    pub fn of(columns: Vec<Column>) -> Self {
        Self::new(columns, Vec::new(), Inputs::default())
    }

    /// Columns of any names, all made from the same inputs.
    pub fn opaque(inputs: Inputs) -> Self {
        Self::new(Vec::new(), vec![Open { inputs, ..Open::default() }], Inputs::default())
    }

    /// A copy to change. It is empty if the budget is spent.
    pub fn copy(&self) -> Self {
        if budget::is_spent() {
            return Self::default();
        }
        Self::new(self.columns.clone(), self.opens.clone(), self.rows.clone())
    }

    pub fn position(&self, name: Name) -> Option<usize> {
        const SHORT: usize = 24;
        let best =
            |places: &mut dyn Iterator<Item = usize>| places.min_by_key(|&at| self.columns[at].name != name);
        if self.columns.len() <= SHORT {
            return best(&mut (0..self.columns.len()).filter(|&at| self.columns[at].name.key == name.key));
        }
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<_, SmallVec<_>>::default();
            (0..).zip(&self.columns).for_each(|(at, it)| index.entry(it.name.key).or_default().push(at));
            index
        });
        best(&mut index.get(&name.key)?.iter().take(SHORT).map(|&at| at as usize))
    }

    pub fn column(&self, name: Name) -> Option<&Column> {
        self.position(name).map(|at| &self.columns[at])
    }

    /// The columns whose positions are known.
    pub fn leading(&self) -> &[Column] {
        &self.columns[..self.opens.first().map_or(self.columns.len(), |it| it.at.min(self.columns.len()))]
    }

    /// Adds the columns of another after its own.
    pub fn append(&mut self, other: Self) {
        let before = self.columns.len();
        self.opens.extend(other.opens.into_iter().map(|open| Open { at: before + open.at, ..open }));
        self.columns.extend(other.columns);
    }

    /// A copy without the columns of some names.
    pub fn without(&self, keys: &[Key]) -> Self {
        if keys.is_empty() || !budget::affords((1 + self.opens.len()) * (keys.len() + self.columns.len())) {
            return self.copy();
        }
        let gone: foldhash::HashSet<_> = keys.iter().collect();
        let stays = |column: &&Column| !gone.contains(&column.name.key);
        let open = |open: &Open| Open {
            at: self.columns.iter().take(open.at).filter(stays).count(),
            without: [&open.without, keys].concat(),
            ..open.clone()
        };
        let columns = self.columns.iter().filter(stays).cloned().collect();
        Self::new(columns, self.opens.iter().map(open).collect(), self.rows.clone())
    }
}
