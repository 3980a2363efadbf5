//! Names with `*` in them.

use crate::Result;
use crate::query::view::{NodeSet, Snapshot};

impl Snapshot {
    /// The datasets and jobs whose name, the end of whose dotted name, or whose `namespace/name` fits
    /// `pattern`. It has at least one `*`, which is any text.
    pub(crate) fn glob(&self, pattern: &str) -> Result<NodeSet> {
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
fn fits(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
