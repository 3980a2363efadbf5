//! All nodes, and those whose names fit a pattern with `*`.

use crate::Result;
use crate::model::Kind;
use crate::query::view::{NodeSet, Snapshot, View};

impl View<'_> {
    /// Every dataset and job that the snapshot knows, whether or not it has an edge in this view.
    pub fn all(self) -> Result<NodeSet> {
        let (mut pinned, counts) = (self.graph().pin(), self.graph().counts);
        let ids = [Kind::Dataset, Kind::Job].into_iter().flat_map(|kind| counts.ids(kind));
        let listed = ids.map(|id| {
            pinned.renew();
            pinned.resolve(id)
        });
        Ok(&listed.collect::<Result<NodeSet>>()? - &self.snapshot.unlisted()?)
    }
}

impl Snapshot {
    /// The datasets and jobs whose name, the end of whose dotted name, or whose `namespace/name` fits
    /// `pattern`. It has at least one `*`, which is any text.
    pub(crate) fn glob(&self, pattern: &str) -> Result<NodeSet> {
        let pattern = &*crate::secrets::name(pattern);
        let (mut ids, dotted) = (Vec::new(), format!("*.{pattern}"));
        self.each_name(|id, node| {
            let fits = fits(pattern, node.name)
                || fits(&dotted, node.name)
                || pattern.contains('/') && fits(pattern, &node.to_string());
            ids.extend(fits.then_some(id));
        })?;
        let pinned = self.graph.pin();
        ids.into_iter().map(|id| pinned.resolve(id)).collect()
    }
}

/// Whether `text` fits a pattern that has at least one `*`.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
