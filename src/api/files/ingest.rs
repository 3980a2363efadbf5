//! `ingest`.

use crate::api::context::Context;
use crate::api::request::request;
use crate::api::time::TimeText;
use crate::formats::Ingest;
use crate::{Error, Result, Store};

request! {
    /// Loads OpenLineage events, dbt manifests, SQL, query logs, catalogs and edge lists.
    IngestRequest {
        /// Who claims the edges of edge lists; edges by default. A source ends only its own edges. For a manifest, the
        /// name of its project. For SQL, the namespace of its jobs; sql or queries by default. `unload` takes a load
        /// back by this name.
        pub source: Option<String>,
        /// The namespace of tables, as OpenLineage events have it. SQL needs one, and so does a manifest of which the store knows
        /// no table. For an edge list that gives none, it is default by default.
        pub namespace: Option<String>,
        /// Take edge lists without time columns as all of the source's edges from this time on. Manifests and scripts
        /// hold from then on. For a catalog, the time of its dump.
        pub at: Option<TimeText>,
        /// What separates the cells of a table: one character, or the word tab. By default, whichever of , ; | and tab
        /// splits its header.
        pub delimiter: Option<String>,
        /// Load the rest and count the rejects, instead of stopping at a bad event or row.
        pub skip_invalid: bool,
        /// Let an empty snapshot or manifest end edges, and a load understand none of its records.
        pub allow_empty: bool,
        /// The dialect of SQL, from those that `sql` lists; by default the namespace's, or generic.
        pub dialect: Option<String>,
        /// The database of a table whose name in the SQL gives none.
        pub database: Option<String>,
        /// The schema of a table whose name in the SQL gives none.
        pub schema: Option<String>,
    }
}

impl IngestRequest {
    pub(crate) fn delimiter(&self) -> Result<Option<u8>> {
        match self.delimiter.as_deref().map(str::as_bytes) {
            None => Ok(None),
            Some(b"tab" | b"\\t") => Ok(Some(b'\t')),
            Some([byte]) if !b"\"\r\n".contains(byte) => Ok(Some(*byte)),
            _ => Err(Error::bad_request(
                "`delimiter`: give one ASCII character other than a quote, or the word tab",
            )),
        }
    }

    pub(crate) fn load<'a>(&self, store: &'a Store, context: &Context) -> Result<Ingest<'a>> {
        let mut ingest = Ingest::new(store).cancel_on(&context.cancel);
        if let Some(at) = &self.at {
            ingest = ingest.at(context.time("at", at)?);
        }
        ingest = self.delimiter()?.into_iter().fold(ingest, Ingest::delimiter);
        ingest = self.source.iter().fold(ingest, Ingest::source);
        ingest = self.namespace.iter().fold(ingest, Ingest::namespace);
        ingest = self.dialect.iter().fold(ingest, Ingest::dialect);
        ingest = self.database.iter().fold(ingest, Ingest::database);
        ingest = self.schema.iter().fold(ingest, Ingest::schema);
        if self.allow_empty {
            ingest = ingest.allow_empty();
        }
        Ok(if self.skip_invalid { ingest.skip_invalid(|_| ()) } else { ingest })
    }
}
