//! Where the run of a logged query stands in its session.

use super::reader::RunReader;
use crate::Result;
use crate::facets::{SessionFacet, SqlText, Step};
use crate::model::set_of;
use crate::storage::schema::{BlobId, RunDetail, RunRow};

impl RunReader<'_> {
    /// The place of a logged query. It has none if overlapping parts of its log have numbered it differently.
    pub fn step(&mut self, row: &RunRow) -> Result<Option<Step>> {
        let events = self.events.of_run(row.number)?;
        let mut is_logged = false;
        for (detail, _) in self.details(&events)? {
            is_logged |=
                SqlText::among(&self.load(&detail.job_facets)?).is_some_and(|it| it.namespace.is_some());
        }
        let mut steps = Vec::new();
        for blob in set_of(events.iter().map(|it| it.run_detail).filter(|_| is_logged)) {
            let detail =
                (blob != BlobId::NONE).then(|| self.facets.blobs.get::<RunDetail>(blob)).transpose()?;
            let (facet, user) =
                SessionFacet::among(&self.load(detail.as_ref().map_or(&[], |it| &it.facets))?);
            let jobs = self.facets.pinned.name(row.job)?.namespace;
            steps.push(Step { session: format!("{jobs} {}", facet.id.unwrap_or(user)), order: facet.order });
        }
        let is_agreed = steps
            .windows(2)
            .all(|it| (&it[0].session, it[0].order.number) == (&it[1].session, it[1].order.number));
        Ok(steps.into_iter().max().filter(|_| is_agreed))
    }
}
