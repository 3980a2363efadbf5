//! `check`, against a dbt manifest that is only proposed.

use std::collections::HashMap;

use crate::api::context::Context;
use crate::api::questions::{CheckRequest, Verdict};
use crate::api::reply::Reply;
use crate::api::request::{Action, Question};
use crate::check::{Impact, Judge, Rules};
use crate::{Error, Manifest, Result, Store, words};

/// Tries a manifest as of now, and commits nothing. Only the violations that it adds fail the check.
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
    type Answer = Verdict;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<Verdict>> {
        let (mut batch, before, namespace) = (store.write()?, store.snapshot()?, &self.manifest.namespace);
        let known = before.namespaces(None)?;
        if !known.contains(namespace) && !known.contains(&before.naming()?.namespace(namespace)) {
            return Err(Error::invalid(format!(
                "there is nothing in {namespace:?} to compare with; mend it, or ingest the project's present manifest. The store has [{}]",
                words::join(known)
            )));
        }
        let view = before.at(context.now).cancel_on(&context.cancel);
        let standing = Judge { view, time: context.now, is_strict: false }.violations(&self.rules)?;
        let standing: HashMap<_, _> =
            standing.into_iter().map(|it| ((it.rule, it.subject), it.percent)).collect();

        batch.record_manifest(&self.manifest.clone().at(context.now))?;
        let after = batch.snapshot()?;
        let Reply { answer: verdict, notes, .. } =
            CheckRequest::new(self.rules.clone()).ask(after, context)?;
        let (already_broken, violations) = (verdict.violations.into_iter())
            .partition(|it| standing.get(&(it.rule.clone(), it.subject.clone())) >= Some(&it.percent));
        let impact = Some(Impact::of(after, context.now, &context.cancel)?);
        Ok(Reply::new(Verdict { violations, already_broken, impact, ..verdict }, &before).noting(notes))
    }
}
