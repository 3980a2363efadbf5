//! The tests that a dataset has failed.

use serde::Serialize;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::{Assertion, Profile};
use crate::model::{Facet, Interval, Kind, Node, NodeId, Order, Time, order_as_set, overlap};
use crate::query::View;
use crate::storage::schema::Observation;

/// An assertion that did not hold when its job last reported on the dataset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct FailedTest {
    /// What was tested.
    pub dataset: Node,
    /// Its column, if the test was of one.
    pub column: Option<String>,
    /// The assertion, such as `unique`.
    pub test: String,
    /// Whether the test is set only to warn.
    pub warning: bool,
    /// The job that ran it, unless a dataset event reported it.
    pub job: Option<Node>,
    /// When.
    pub time: Time,
}

impl FailedTest {
    pub(super) fn is_of(&self, column: &str) -> bool {
        self.column.as_ref().is_some_and(|tested| overlap(column, tested))
    }
}

/// Those of every dataset, the latest first.
pub(crate) fn failed_tests(view: View<'_>) -> Result<Vec<FailedTest>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut failed = Vec::new();
    for id in view.graph().ids(Kind::Dataset) {
        view.check_cancelled()?;
        reader.pinned.renew();
        if reader.pinned.resolve(id)? == id {
            failed.extend(reader.failed_tests(id, view.window.start)?);
        }
    }
    failed.order_by_key(|it| std::cmp::Reverse(it.time));
    Ok(failed)
}

pub(crate) fn assertions(view: View<'_>, dataset: NodeId) -> Result<Vec<Facet>> {
    let mut reader = FacetReader::new(view.snapshot);
    let dataset = reader.pinned.resolve(dataset)?;
    let mut facets =
        Vec::from_iter(reader.test_reports(dataset, view.last_instant())?.into_iter().map(|it| it.1));
    facets.order_by(|a, b| a.json().cmp(b.json()));
    Ok(facets)
}

impl FacetReader<'_> {
    /// What each tester said last. A job that has lost its edges tests nothing any more, so its word does not stand.
    fn test_reports(&mut self, dataset: NodeId, time: Time) -> Result<Vec<(Observation, Facet)>> {
        let mut standing = Vec::new();
        let mut reports = self.latest_of_each(dataset, Observation::TESTS, time)?;
        reports.order_by_key(|(it, _)| (it.name, std::cmp::Reverse(it.time)));
        for of_job in reports.chunk_by(|a, b| a.0.name == b.0.name) {
            let last = of_job[0].0;
            if last.author().kind() != Kind::Job || self.has_edge(last.author(), Interval::instant(time))? {
                standing.extend(of_job.iter().filter(|(it, _)| it.time == last.time).cloned());
            }
        }
        Ok(standing)
    }

    /// Each assertion that stands at `time`, with the report that has it.
    pub(super) fn tests(&mut self, dataset: NodeId, time: Time) -> Result<Vec<(Observation, Assertion)>> {
        let mut tests = Vec::new();
        for (report, facet) in self.test_reports(dataset, time)? {
            let is_of_dbt = self.is_dbt_job(report.author(), report.time)?;
            tests.extend(Profile::new([&facet]).assertions(is_of_dbt).map(|it| (report, it)));
        }
        Ok(tests)
    }

    pub fn failed_tests(&mut self, dataset: NodeId, time: Time) -> Result<Vec<FailedTest>> {
        let mut failed = Vec::new();
        for (report, test) in self.tests(dataset, time)?.into_iter().filter(|it| !it.1.has_passed) {
            let name = |id| self.pinned.name(id).map(|name| name.to_node());
            failed.push(FailedTest {
                dataset: name(self.pinned.table_of(dataset)?)?,
                column: test.column,
                test: test.name,
                warning: test.only_warns,
                job: (report.author().kind() == Kind::Job).then(|| name(report.author())).transpose()?,
                time: report.time,
            });
        }
        order_as_set(&mut failed);
        Ok(failed)
    }
}
