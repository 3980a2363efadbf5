//! What tells one table from another, in any transaction.

use std::marker::PhantomData;
use std::ops::Bound;

use super::chunk::{Chunk, Form};
use super::in_place::Searcher;
use super::record::Record;
use super::table::Table;
use crate::Result;
use crate::storage::file::Txn;

/// Names a table, and the type of its records.
#[derive(Clone, Copy)]
pub(crate) struct Definition<R> {
    tag: u8,
    /// The first format that has the table.
    since: u32,
    form: Form,
    record: PhantomData<R>,
}

impl<R: Record> Definition<R> {
    pub(crate) const fn new(tag: u8) -> Self {
        Self { tag, since: 1, form: Form::Packed, record: PhantomData }
    }

    /// A table that came with `format`.
    pub(crate) const fn since(self, format: u32) -> Self {
        Self { since: format, ..self }
    }

    /// A table that is searched at random, and so is read in place.
    pub(crate) const fn columns(self) -> Self {
        Self { form: Form::Columns, ..self }
    }

    pub(crate) fn is_in(self, format: u32) -> bool {
        self.since <= format
    }

    pub(crate) fn create(self, txn: &Txn) -> Result<()> {
        txn.replace(&[], Chunk::<R>::whole().encode(self.tag, self.form)?)
    }

    /// Removes the table from the store.
    pub(crate) fn destroy(self, txn: &Txn) -> Result<()> {
        let mut limit = vec![self.tag + 1];
        while let Some((key, _)) = txn.floor(Bound::Excluded(&limit))?
            && key.first() == Some(&self.tag)
        {
            txn.replace(std::slice::from_ref(&key), [])?;
            limit = key;
        }
        Ok(())
    }

    pub fn searcher(self) -> Searcher<R> {
        Searcher::new(self.tag)
    }

    pub fn open(self, txn: &Txn) -> Table<R> {
        Table::new(txn, self.tag, self.form)
    }
}
