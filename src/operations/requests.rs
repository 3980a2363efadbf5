//! The requests that come with files, as JSON has them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{
    self, Action, CheckAnswer, Context, Question, Reply, Rules, TimeOptions, TimeText, request,
};
use crate::formats::{Ingest, Input, Layout};
use crate::{CommitId, Error, Event, Journal, Note, Receipt, Result, Store};

request! {
    /// Loads events, dbt manifests, scripts, query logs and edge lists.
    IngestRequest {
        /// Who claims the edges of edge lists, the name of a dbt project, or the namespace of the jobs of SQL.
        pub source: Option<String>,
        /// The namespace of tables. Manifests and SQL need one.
        pub namespace: Option<String>,
        /// The time from which a snapshot of edges, a manifest or a script holds.
        pub at: Option<TimeText>,
        /// What separates the cells of CSV: one character, or the word tab.
        pub delimiter: Option<String>,
        /// Load the rest and count the rejects, instead of stopping at a bad event or row.
        pub skip_invalid: bool,
        /// The dialect of SQL.
        pub dialect: Option<String>,
        /// The database of a table whose name in the SQL gives none.
        pub database: Option<String>,
        /// The schema of a table whose name in the SQL gives none.
        pub schema: Option<String>,
    }
}

request! {
    /// Holds the lineage against rules or, with a dbt manifest, tries that and commits nothing.
    CheckFiles {
        /// The text of a file of rules.
        pub rules: Option<Rules>,
        /// The namespace of the manifest's tables.
        pub namespace: Option<String>,
        /// The name of its project, if that was loaded under another.
        pub source: Option<String>,
        /// About which time, where there is no manifest.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

request! {
    /// Sets the naming rules, for all of the store's history.
    NamingFile {
        /// The text of a file of rules, in place of those that the store has.
        pub rules: Option<String>,
        /// Add the standard rules.
        pub standard: bool,
        /// Say what would be done, and change nothing.
        pub dry_run: bool,
    }
}

/// Writes nodes, edges and runs as tables.
#[derive(Deserialize, JsonSchema)]
pub struct ExportFolder {
    /// A new or empty folder.
    folder: PathBuf,
    /// parquet, which is the default, csv, neo4j or datahub.
    format: Option<String>,
}

/// Finds a node's schema, owners, tags, aliases and facets.
#[derive(Deserialize, JsonSchema)]
pub struct Show {
    #[serde(flatten)]
    pub request: api::ShowRequest,
    /// Answer with only this facet, as it was sent, in place of the answer that is described here.
    pub facet: Option<String>,
}

/// Says that events are durable.
#[derive(Default, Serialize, JsonSchema)]
pub struct Recorded {
    /// The commit that has them. Nothing if they wait in the journal.
    pub commit: Option<CommitId>,
    /// How many events are dated before the horizon of compaction, and were ignored.
    pub expired: u64,
    /// How many bad parts of events were left out, while the rest was stored.
    pub warnings: u64,
    pub notes: Vec<Note>,
}

impl Recorded {
    /// Records events in one commit, which other threads' events may share.
    ///
    /// # Errors
    /// As for [`Store::record`].
    pub fn in_store(store: &Store, events: Vec<Event>) -> Result<Self> {
        let mut recorded = Self::of(&events);
        let Receipt { commit, expired, .. } = store.record(events)?;
        recorded.notes.extend(Note::expired(expired));
        Ok(Self { commit: Some(commit.id), expired, ..recorded })
    }

    /// Appends events to the journal of `store`.
    ///
    /// # Errors
    /// As for [`Journal::append`].
    pub fn in_journal(store: &Store, journal: &Journal, events: Vec<Event>) -> Result<Self> {
        let mut recorded = Self::of(&events);
        recorded.expired = store.snapshot()?.count_expired(&events)?;
        recorded.notes.extend(Note::expired(recorded.expired));
        journal.append(events).map(|()| recorded)
    }

    fn of(events: &[Event]) -> Self {
        let warnings = events.iter().map(|it| it.warnings().len() as u64).sum();
        Self {
            warnings,
            notes: Note::parts_dropped(events).take(Note::LISTED_WARNINGS).collect(),
            ..Self::default()
        }
    }
}

impl IngestRequest {
    pub(crate) fn delimiter(text: &str) -> Result<u8, &'static str> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
            _ => Err("give one ASCII character other than a quote, or the word tab"),
        }
    }

    pub(crate) fn load<'a>(&self, store: &'a Store, context: &Context) -> Result<Ingest<'a>> {
        let at = self.at.as_ref().map(|at| context.time("at", at)).transpose()?;
        let delimiter = self.delimiter.as_deref().map(Self::delimiter).transpose();
        let delimiter = delimiter.map_err(|fault| Error::bad_request(format!("`delimiter`: {fault}")))?;
        let mut ingest = Ingest::new(store).cancel_on(&context.cancel);
        ingest = self.source.iter().fold(ingest, Ingest::source);
        ingest = self.namespace.iter().fold(ingest, Ingest::namespace);
        ingest = at.into_iter().fold(ingest, Ingest::at);
        ingest = delimiter.into_iter().fold(ingest, Ingest::delimiter);
        ingest = self.dialect.iter().fold(ingest, Ingest::dialect);
        ingest = self.database.iter().fold(ingest, Ingest::database);
        ingest = self.schema.iter().fold(ingest, Ingest::schema);
        Ok(if self.skip_invalid { ingest.skip_invalid(|_| ()) } else { ingest })
    }
}

impl CheckFiles {
    pub fn judge(
        self,
        mut inputs: Vec<Input>,
        store: &Store,
        context: &Context,
    ) -> Result<Reply<CheckAnswer>> {
        let Some(input) = inputs.pop() else {
            let rules = self.rules.ok_or_else(|| Error::bad_request("give `rules`, or a manifest to try"))?;
            return api::CheckRequest { rules, time: self.time }.ask(&store.snapshot()?, context);
        };
        let TimeOptions { at, during, flow, known_at } = self.time;
        if !inputs.is_empty() || at.or(during).or(flow).or(known_at).is_some() {
            return Err(Error::bad_request("one manifest is tried, as of now; give no other, and no time"));
        }
        let namespace = self.namespace.ok_or_else(|| {
            Error::bad_request("a manifest does not say where its tables live; give `namespace`")
        })?;
        let manifest =
            self.source.iter().fold(input.read_manifest(&namespace)?, |it, name| it.with_project(name));
        api::ProposalRequest { manifest, rules: self.rules.unwrap_or_default() }.perform(store, context)
    }
}

impl Action for NamingFile {
    type Answer = api::SetNamingAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<Self::Answer>> {
        let rules = self.rules.as_deref().map(str::parse).transpose()?;
        api::SetNamingRequest { rules, standard: self.standard, dry_run: self.dry_run }
            .perform(store, context)
    }
}

impl Question for ExportFolder {
    type Answer = api::ExportAnswer;

    fn ask(&self, snapshot: &crate::Snapshot, context: &Context) -> Result<Reply<Self::Answer>> {
        let layout = match self.format.as_deref() {
            Some("csv") => Layout::Csv,
            Some("neo4j") => Layout::Neo4j,
            Some("datahub") => Layout::DataHub,
            #[cfg(feature = "parquet")]
            Some("parquet") | None => Layout::Parquet,
            _ => {
                return Err(Error::bad_request(
                    "export writes `format` csv, neo4j, datahub or, in a build with that feature, parquet",
                ));
            }
        };
        api::ExportRequest::new(&self.folder, layout).ask(snapshot, context)
    }
}
