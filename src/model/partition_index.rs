//! Finds the partitions that overlap one, without looking at all of a table's.

use std::collections::BTreeMap;

use super::Partition;
use super::order::set_of;

/// Some partitions of one table, numbered. The whole table is number 0.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct PartitionIndex {
    partitions: Vec<Partition>,
    dimensions: BTreeMap<String, Dimension>,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Dimension {
    by_value: BTreeMap<String, Vec<usize>>,
    /// The partitions that do not fix it.
    open: Vec<usize>,
}

impl PartitionIndex {
    pub fn new<'a>(partitions: impl IntoIterator<Item = &'a Partition>) -> Self {
        let whole = Partition::default();
        let mut distinct = set_of([&whole]);
        partitions.into_iter().for_each(|it| _ = distinct.insert(it));
        let partitions = Vec::from_iter(distinct.into_iter().cloned());
        let mut dimensions = BTreeMap::<_, Dimension>::new();
        for (number, partition) in partitions.iter().enumerate() {
            for (key, value) in partition.fixed() {
                dimensions
                    .entry(key.to_owned())
                    .or_default()
                    .by_value
                    .entry(value.into())
                    .or_default()
                    .push(number);
            }
        }
        for (key, dimension) in &mut dimensions {
            dimension
                .open
                .extend((0..partitions.len()).filter(|&at| partitions[at].fixed().all(|it| it.0 != key)));
        }
        Self { partitions, dimensions }
    }

    /// By number.
    pub fn all(&self) -> &[Partition] {
        &self.partitions
    }

    /// The number of a partition, or that of the whole table if it has none.
    pub fn number(&self, partition: &Partition) -> usize {
        self.partitions.binary_search(partition).unwrap_or(0)
    }

    pub fn overlapping(&self, partition: &Partition) -> Vec<usize> {
        let candidates = partition.fixed().filter_map(|(key, value)| {
            let dimension = self.dimensions.get(key)?;
            Some([&dimension.open[..], dimension.by_value.get(value).map_or(&[], Vec::as_slice)])
        });
        let fewest = candidates.min_by_key(|[open, same]| open.len() + same.len());
        let mut numbers = fewest.map_or_else(|| Vec::from_iter(0..self.partitions.len()), |it| it.concat());
        numbers.retain(|&at| self.partitions[at].overlaps(partition));
        numbers
    }

    pub fn covered_by(&self, partition: &Partition) -> Vec<usize> {
        Vec::from_iter(
            self.overlapping(partition).into_iter().filter(|&at| partition.covers(&self.partitions[at])),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_scan_finds() {
        let texts = ["", "day=1", "day=2", "day=1/hour=3", "day=2/hour=3", "region=eu", "day=1*", "hour=4"];
        let partitions = texts.map(Partition::parse);
        let index = PartitionIndex::new(&partitions[1..6]);
        for partition in &partitions {
            let mut found = index.overlapping(partition);
            found.sort_unstable();
            assert_eq!(
                found,
                Vec::from_iter((0..6).filter(|&at| index.all()[at].overlaps(partition))),
                "{partition}"
            );
        }
    }
}
