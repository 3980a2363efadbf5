//! `check`, against a dbt manifest that is only proposed.

use std::collections::HashMap;

use super::check::{CheckAnswer, CheckRequest, Verdict};
use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::Action;
use crate::check::{Impact, Judge, Proposal, Rules};
use crate::model::Manifest;
use crate::{Error, Result, Store, words};

/// Tries a manifest as of now, and commits nothing. Only the violations that it adds fail the check.
///
/// It works on a [draft](crate::Snapshot::draft), so the store may be read-only, and no writer waits for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProposalRequest {
    /// The manifest.
    pub manifest: Manifest,
    /// The rules. With none, the answer only says what would change.
    pub rules: Rules,
}

impl ProposalRequest {
    /// The request, with no rules.
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, rules: Rules::default() }
    }
}

impl Action for ProposalRequest {
    type Answer = CheckAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<CheckAnswer>> {
        let before = &store.latest()?;
        let known = before.namespaces(None)?;
        let namespace = &self.manifest.namespace;
        if !known.contains(namespace) && !known.contains(&before.naming()?.namespace(namespace)) {
            return Err(Error::invalid(format!(
                "there is nothing in {namespace:?} to compare with; mend it, or ingest the project's present manifest. The store has [{}]",
                words::join(known)
            )));
        }
        let view = before.at(context.now).cancel_on(&context.cancel);
        let standing = Judge { view, time: context.now, is_strict: false }.violations(&self.rules)?;
        let standing: HashMap<_, _> =
            standing.into_iter().map(|it| ((it.rule, it.subject), (it.is_sure, it.percent))).collect();

        let proposal = Proposal::new(self.manifest.clone().at(context.now), before, context.now)?;
        let mut batch = before.draft()?;
        batch.record_manifest(&proposal.manifest)?;
        let after = batch.snapshot()?;
        let Reply { answer: verdict, notes, .. } =
            CheckRequest::new(self.rules.clone()).judge(after, context)?;
        let (already_broken, added): (_, Vec<_>) = verdict.violations.into_iter().partition(|it| {
            standing.get(&(it.rule.clone(), it.subject.clone())) >= Some(&(it.is_sure, it.percent))
        });
        let view = after.at(context.now).cancel_on(&context.cancel);
        let violations = [proposal.breakages(&self.rules, view, context.now)?, added].concat();
        let impact = Some(Impact::of(&proposal, after, context.now, &context.cancel)?);
        let verdict =
            CheckAnswer { verdict: Verdict::of(&violations), violations, already_broken, impact, ..verdict };
        Ok(Reply::new(verdict, before).noting(proposal.notes.clone()).noting(notes))
    }
}
