//! PostgreSQL's search path, which belongs to its transaction: a rollback undoes `SET`, and any end undoes `SET LOCAL`.

use sqlparser::ast::Ident;

use super::Resolver;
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
        let [committed, _] = self.script.schemas_afterwards.get_or_insert_with(|| [before.clone(), before]);
        if !is_local {
            [_, *committed] = self.catalog.scope();
        }
    }

    pub(super) fn end_search_path(&mut self, step: Transaction) {
        let Some([committed, rolled_back]) = self.script.schemas_afterwards.take_if(|_| {
            matches!(step, Transaction::Begin | Transaction::Commit | Transaction::Rollback(None))
        }) else {
            return;
        };
        let schema = if step == Transaction::Rollback(None) { rolled_back } else { committed };
        let [database, _] = self.catalog.scope();
        self.script.scope[1] = Some(schema.clone().unwrap_or_default());
        self.catalog.set_scope([database, schema]);
    }
}
