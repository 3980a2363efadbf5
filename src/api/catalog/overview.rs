//! The questions about the whole store: `search`, `top`, `stats`, `log`, `overrides`, `naming` and `retention`.

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::check::STALE_AFTER;
use crate::model::{Commit, OverrideRecord, RetentionPolicy};
use crate::query::{Coverage, Ranked, Stats};
use crate::{Cut, Node, Result, Snapshot, Time};

request! {
    /// Finds datasets and jobs by part of their name.
    SearchRequest {
        required {
            /// Words that the namespace or the name must hold, in any case.
            text: Vec<String>,
        }
        /// Find columns instead. It reads every schema, so it takes longer.
        pub columns: bool,
        /// List at most this many; 50 by default.
        pub limit: Option<usize>,
    }
}

request! {
    /// Ranks datasets by how much is downstream.
    TopRequest {
        /// Rank as of this time; now by default.
        pub at: Option<TimeText>,
        /// List this many; 20 by default.
        pub limit: Option<usize>,
        /// Use only what the store knew after this commit, or at this time.
        pub known_at: Option<TimeText> as Commit,
    }
}

request! {
    /// Counts what the store holds.
    StatsRequest {}
}

request! {
    /// Lists commits, whose numbers other questions can be asked about.
    LogRequest {
        /// List this many, the latest first; 20 by default.
        pub limit: Option<usize>,
        /// Start from this commit, or from the last one made by this time.
        pub known_at: Option<TimeText> as Commit,
    }
}

request! {
    /// Lists the corrections that were made by hand.
    OverridesRequest {}
}

request! {
    /// Finds the naming rules.
    NamingRequest {}
}

request! {
    /// Finds the stored retention policy.
    RetentionRequest {}
}

answer! {
    /// The nodes with some words in their name.
    pub struct SearchAnswer {
        /// The words.
        pub text: String,
        /// The nodes, the closest first.
        pub nodes: Vec<Node>,
        /// Those of them that have been dropped, or have left dbt.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub gone: Vec<Node>,
        /// Whether there are more.
        pub cut: Option<Cut>,
    }

    /// The datasets with the most datasets downstream.
    pub struct TopAnswer {
        /// As of when.
        pub at: Time,
        /// The datasets, in order.
        pub nodes: Vec<Ranked>,
    }

    /// How much a store holds.
    pub struct StatsAnswer {
        /// The counts.
        #[serde(flatten)]
        pub stats: Stats,
        /// When the last commit was made.
        pub commit_time: Time,
        /// The latest horizon of compaction.
        pub compacted_before: Option<Time>,
        /// The time before which history is forgotten.
        pub forgotten_before: Option<Time>,
        /// The jobs and datasets whose runs compaction keeps.
        pub holds: Vec<Node>,
        /// The gaps in the lineage, now.
        pub coverage: Coverage,
        /// The size of the file.
        pub file_bytes: u64,
    }

    /// Some commits.
    pub struct LogAnswer {
        /// The commits, the latest first.
        pub commits: Vec<Commit>,
    }

    /// Which names are one table.
    pub struct NamingAnswer {
        /// The rules, as the text of their file.
        pub rules: String,
        /// Whether the standard ones are among them.
        pub standard: bool,
    }

    /// What compaction keeps.
    pub struct RetentionAnswer {
        /// For how long.
        #[serde(flatten)]
        pub policy: RetentionPolicy,
        /// The jobs and datasets whose runs are all kept.
        pub holds: Vec<Node>,
    }

    /// Some corrections by hand.
    pub struct OverridesAnswer {
        /// The corrections, in the order in which they were made.
        pub overrides: Vec<OverrideRecord>,
    }
}

impl Question for SearchRequest {
    type Answer = SearchAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<SearchAnswer>> {
        let text = self.text.join(" ");
        let asked = self.limit.unwrap_or(50);
        let limit = context.cap(asked);
        let mut found = if self.columns {
            let columns = snapshot.search_columns(&text, context.now, &context.cancel)?;
            columns.into_iter().map(|column| (false, column)).collect()
        } else {
            snapshot.search_until(&text, limit.saturating_add(1), &context.cancel)?
        };
        let cut = (found.len() > limit).then_some(Cut::Limit);
        found.truncate(limit);
        let gone = found.iter().filter(|(is_gone, _)| *is_gone).map(|(_, node)| node.clone()).collect();
        let nodes = found.into_iter().map(|(_, node)| node).collect();
        Ok(Reply::new(SearchAnswer { text, nodes, gone, cut }, snapshot)
            .noting(context.note_cap(asked, cut.is_some())))
    }
}

impl Question for TopRequest {
    type Answer = TopAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<TopAnswer>> {
        let at = context.time("at", &self.at)?;
        let limit = self.limit.unwrap_or(20);
        context.known_at(&self.known_at, snapshot, |snapshot| {
            let mut nodes =
                snapshot.at(at).cancel_on(&context.cancel).top(context.cap(limit).saturating_add(1))?;
            let note = context.note_cap(limit, nodes.len() > context.cap(limit));
            nodes.truncate(context.cap(limit));
            Ok(Reply::new(TopAnswer { at, nodes }, snapshot).noting(note))
        })
    }
}

impl Question for StatsRequest {
    type Answer = StatsAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<StatsAnswer>> {
        let answer = StatsAnswer {
            stats: snapshot.stats_until(&context.cancel)?,
            commit_time: snapshot.commit().time,
            compacted_before: snapshot.compacted_before(),
            forgotten_before: snapshot.forgotten_before(),
            holds: snapshot.holds()?,
            coverage: snapshot
                .at(context.now)
                .cancel_on(&context.cancel)
                .coverage(context.now - STALE_AFTER)?,
            file_bytes: snapshot.engine.file_bytes(),
        };
        Ok(Reply::new(answer, snapshot))
    }
}

impl Question for LogRequest {
    type Answer = LogAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<LogAnswer>> {
        let limit = self.limit.unwrap_or(20);
        context.known_at(&self.known_at, snapshot, |snapshot| {
            let mut commits = snapshot.log(context.cap(limit).saturating_add(1))?;
            let note = context.note_cap(limit, commits.len() > context.cap(limit));
            commits.truncate(context.cap(limit));
            Ok(Reply::new(LogAnswer { commits }, snapshot).noting(note))
        })
    }
}

impl Question for OverridesRequest {
    type Answer = OverridesAnswer;

    fn ask(&self, snapshot: &Snapshot, _: &Context) -> Result<Reply<OverridesAnswer>> {
        Ok(Reply::new(OverridesAnswer { overrides: snapshot.overrides()? }, snapshot))
    }
}

impl Question for NamingRequest {
    type Answer = NamingAnswer;

    fn ask(&self, snapshot: &Snapshot, _: &Context) -> Result<Reply<NamingAnswer>> {
        let rules = snapshot.naming()?;
        Ok(Reply::new(
            NamingAnswer { rules: rules.as_str().into(), standard: rules.has_standard() },
            snapshot,
        ))
    }
}

impl Question for RetentionRequest {
    type Answer = RetentionAnswer;

    fn ask(&self, snapshot: &Snapshot, _: &Context) -> Result<Reply<RetentionAnswer>> {
        Ok(Reply::new(
            RetentionAnswer { policy: snapshot.retention_policy()?, holds: snapshot.holds()? },
            snapshot,
        ))
    }
}
