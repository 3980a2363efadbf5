//! `doctor`.

use std::collections::BTreeMap;

use crate::api::request::{answer, request};
use crate::api::{Context, Finding, FindingCode, Question, Reply};
use crate::query::FailedTest;
use crate::{Result, Snapshot};

request! {
    /// Finds what looks wrong in the store, each thing with its evidence and its remedy. It reads all names and runs.
    DoctorRequest {
        /// List at most this many findings of each kind; 20 by default.
        pub limit: Option<usize>,
    }
}

answer! {
    /// What looks wrong.
    pub struct DoctorAnswer {
        /// The findings, by kind.
        pub findings: Vec<Finding>,
        /// How many there are of each kind, listed or not.
        pub counts: BTreeMap<FindingCode, usize>,
        /// A whole file of naming rules: those that the store has, and those that mend all that rules can.
        pub naming: String,
        /// The tests that failed when they last ran, the latest first. They are all listed.
        pub failed_tests: Vec<FailedTest>,
    }
}

impl Question for DoctorRequest {
    type Answer = DoctorAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<DoctorAnswer>> {
        let view = snapshot.at(context.now).cancel_on(&context.cancel);
        let (all, naming) = view.doctor()?;
        let failed_tests = view.failed_tests()?;
        let limit = context.cap(self.limit.unwrap_or(20));
        let kinds = all.chunk_by(|a, b| a.code == b.code);
        let counts = kinds.clone().map(|kind| (kind[0].code, kind.len())).collect();
        let findings = kinds.flat_map(|kind| kind.iter().take(limit)).cloned().collect();
        Ok(Reply::new(DoctorAnswer { findings, counts, naming, failed_tests }, snapshot))
    }
}
