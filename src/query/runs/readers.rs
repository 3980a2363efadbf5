//! The runs that read a dataset, whether or not they name it.

use super::provenance::{Provenance, Read};
use super::span::RunSpan;
use crate::Result;
use crate::model::{Direction, Interval, Kind, NodeId, TimeSet, map_of};

/// One way in which runs read a dataset: they name it or a view of it, or build a dbt model whose parent it is.
pub(super) struct WayToRead {
    /// What such a run names.
    pub dataset: NodeId,
    /// Whether it names that as an output.
    pub is_implied: bool,
    pub times: TimeSet,
}

impl Provenance<'_> {
    pub(super) fn ways_to_read(&mut self, dataset: NodeId, window: Interval) -> Result<Vec<WayToRead>> {
        let mut holders = map_of([(dataset, TimeSet::from(Interval::ALWAYS))]);
        let mut pending = vec![(dataset, window)];
        let mut ways = Vec::new();
        while let Some((holder, span)) = pending.pop() {
            for (fed, times) in self.view.near(holder, Direction::Downstream, span)? {
                if fed.kind() != Kind::Dataset {
                    continue;
                }
                let implied = self.implied(fed, times.span())?.remove(&holder);
                ways.extend(implied.map(|times| WayToRead { dataset: fed, is_implied: true, times }));
                let as_view = self.as_view(fed, times.span())?.meet(&times);
                for &part in as_view.intervals() {
                    let known = holders.entry(fed).or_default();
                    pending.extend(known.gaps(part).map(|gap| (fed, gap)));
                    known.add(part);
                }
            }
        }
        ways.extend(holders.into_iter().map(|(dataset, times)| WayToRead {
            dataset,
            is_implied: false,
            times,
        }));
        Ok(ways)
    }

    /// What a run read in one way. A test is no reader.
    pub(super) fn read_by(&mut self, span: &RunSpan, way: &WayToRead) -> Result<Vec<Read>> {
        if way.times.within(span.reading()).next().is_none()
            || !self.reader.named(&span.row)?.side(way.is_implied).contains(&way.dataset)
            || self.is_test(span)?
        {
            return Ok(Vec::new());
        } else if way.is_implied {
            return Ok(vec![Read::whole(way.dataset)]);
        }
        Ok(self.inputs(span)?.into_iter().filter(|read| read.dataset == way.dataset).collect())
    }
}
