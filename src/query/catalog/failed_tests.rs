//! The tests that a dataset has failed.

use serde::Serialize;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Interval, Kind, Node, NodeId, Order, Time, order_as_set, overlap};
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
    for id in view.graph().counts.ids(Kind::Dataset) {
        view.check_cancelled()?;
        reader.pinned.renew();
        if reader.pinned.resolve(id)? == id {
            failed.extend(reader.failed_tests(id, view.window.start)?);
        }
    }
    failed.order_by_key(|it| std::cmp::Reverse(it.time));
    Ok(failed)
}

impl FacetReader<'_> {
    /// A job that has lost its edges tests nothing any more, so its last word does not stand.
    pub fn failed_tests(&mut self, dataset: NodeId, time: Time) -> Result<Vec<FailedTest>> {
        let mut failed = Vec::new();
        let mut reports = self.latest_of_each(dataset, Observation::TESTS, time)?;
        reports.order_by_key(|(it, _)| (it.name, std::cmp::Reverse(it.time)));
        for of_job in reports.chunk_by(|a, b| a.0.name == b.0.name) {
            let author = of_job[0].0.author();
            let last = of_job[0].0.time;
            let job = (author.kind() == Kind::Job).then_some(author);
            if job.is_some() && !self.has_edge(author, Interval::instant(time))? {
                continue;
            }
            let is_of_dbt = self.is_dbt_job(author, last)?;
            let name = |id| self.pinned.name(id).map(|name| name.to_node());
            let dataset = name(self.pinned.table_of(dataset)?)?;
            let job = job.map(name).transpose()?;
            for (_, facet) in of_job.iter().filter(|(it, _)| it.time == last) {
                failed.extend(Profile::new([facet]).failed_assertions(is_of_dbt).map(
                    |(test, column, warning)| FailedTest {
                        dataset: dataset.clone(),
                        column,
                        test,
                        warning,
                        job: job.clone(),
                        time: last,
                    },
                ));
            }
        }
        order_as_set(&mut failed);
        Ok(failed)
    }
}
