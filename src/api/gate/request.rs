//! `check` as the doors have it: of the store, or of a manifest that comes as a file.

use super::check::{CheckAnswer, CheckRequest};
use super::proposal::ProposalRequest;
use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, Question, request};
use crate::api::time::TimeOptions;
use crate::check::Rules;
use crate::formats::Input;
use crate::{Error, Result, Store};

request! {
    /// Holds the lineage, or a proposed dbt manifest, against rules.
    GateRequest {
        optional {
            /// The [[breaking]], [[forbid]], [[owners]] and [[coverage]] rules, in TOML.
            rules: Option<Rules>,
        }
        /// The namespace of the manifest's tables, if its project is in several.
        pub namespace: Option<String>,
        /// The name of its project, if that was loaded under another.
        pub source: Option<String>,
        /// About which time, where there is no manifest.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

impl GateRequest {
    pub fn judge(
        self,
        mut inputs: Vec<Input>,
        store: &Store,
        context: &Context,
    ) -> Result<Reply<CheckAnswer>> {
        let Some(input) = inputs.pop() else {
            let rules = self.rules.ok_or_else(|| Error::bad_request("give `rules`, or a manifest to try"))?;
            return CheckRequest { rules, time: self.time }.ask(&store.latest()?, context);
        };
        let TimeOptions { at, during, flow, known_at } = self.time;
        if !inputs.is_empty() || at.or(during).or(flow).or(known_at).is_some() {
            return Err(Error::bad_request("one manifest is tried, as of now; give no other, and no time"));
        }
        let mut manifest = input.read_manifest_in(&|mut it| {
            it.project = self.source.clone().unwrap_or(it.project);
            self.namespace.clone().map_or_else(|| store.latest()?.namespace_of(&it), Ok)
        })?;
        if let Some(project) = self.source {
            manifest = manifest.with_project(project);
        }
        ProposalRequest { manifest, rules: self.rules.unwrap_or_default() }.perform(store, context)
    }
}
