//! PostgreSQL's search path, which belongs to its transaction: a rollback undoes `SET`, and any end undoes `SET LOCAL`.

use sqlparser::ast::Ident;

use super::Resolver;
use crate::facets::Afterwards;
use crate::sql::parse::Level;
use crate::sql::{Lineage, Transaction};

impl Resolver<'_> {
    /// Takes over from the session.
    pub(super) fn begin_search_path(&mut self) {
        self.script.schemas_afterwards =
            self.settings.search_path.as_ref().and_then(|it| it.afterwards.clone());
    }

    /// With no `schema`, it is that of a new session.
    pub(super) fn set_search_path(&mut self, schema: Option<Ident>, is_local: bool) {
        let [database, before] = self.catalog.scope();
        if let Some(schema) = schema {
            self.catalog.use_(Level::Schema, &vec![schema].into(), &mut self.script.scope);
        } else {
            let usual = self.settings.search_path.as_ref().map_or(&self.settings.schema, |it| &it.usual);
            self.catalog.use_defaults([&None, usual]);
            let [_, usual] = self.catalog.scope();
            self.catalog.set_scope([database, usual]);
            self.script.scope[1] = Some(Lineage::USUAL_SCHEMA.into());
            self.script.resets_schema = true;
        }
        let unchanged = || Afterwards { commit: before.clone(), rollback: before, savepoints: Vec::new() };
        let afterwards = self.script.schemas_afterwards.get_or_insert_with(unchanged);
        if !is_local {
            [_, afterwards.commit] = self.catalog.scope();
        }
    }

    /// The script's transactions do not have `step` yet.
    pub(super) fn follow_transaction(&mut self, step: Transaction) {
        let Some(afterwards) = &mut self.script.schemas_afterwards else { return };
        let [database, in_use] = self.catalog.scope();
        let was_open = self.settings.search_path.as_ref().is_some_and(|it| it.afterwards.is_some());
        let schema = match step {
            Transaction::Savepoint(name) => {
                return afterwards.savepoints.push((name, [in_use, afterwards.commit.clone()]));
            }
            Transaction::Rollback(name) => {
                match afterwards.savepoints.iter().rposition(|it| Some(it.0) == name) {
                    Some(at) => {
                        afterwards.savepoints.truncate(at + 1);
                        let [schema, commit] = afterwards.savepoints[at].1.clone();
                        afterwards.commit = commit;
                        schema
                    }
                    None => self.script.schemas_afterwards.take().and_then(|it| it.rollback),
                }
            }
            // What came before a transaction has committed itself, and to begin one within another does nothing.
            Transaction::Begin if was_open || self.script.transactions.contains(&Transaction::Begin) => {
                return;
            }
            Transaction::Begin | Transaction::Commit => {
                self.script.schemas_afterwards.take().and_then(|it| it.commit)
            }
            Transaction::Manual | Transaction::Release(_) => return,
        };
        self.script.scope[1] = Some(schema.clone().unwrap_or_default());
        self.catalog.set_scope([database, schema]);
    }
}
