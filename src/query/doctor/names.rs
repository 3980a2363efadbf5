//! Names that are apart and should be one, and names that are one and should be apart.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;

use super::proposal::Choice;
use super::{Doctor, FindingCode};
use crate::model::{Node, NodeId, Order, Partition, set_of};
use crate::naming::{Likeness, may_be_same_table};
use crate::query::doubts::{Family, look_alikes};
use crate::storage::Relations;
use crate::storage::schema::{SYMLINKS, Tie};
use crate::{Error, Result, words};

/// A day, and perhaps an hour, at the end of a name.
const DATE: &str =
    r"(?<year>(?:19|20)\d\d)[-_/]?(?<month>0[1-9]|1[0-2])[-_/]?(?<day>[0-3]\d)(?:[-_/T]?(?<hour>[0-2]\d))?";

impl Doctor<'_> {
    pub(super) fn families(&mut self) -> Result<()> {
        let standard = self.reader.naming.with_standard()?;
        for Family { table, members } in
            look_alikes::families(self.view.snapshot, self.datasets.iter().copied(), usize::MAX)?
        {
            let spelled = |name: &Node| standard.spelled(name.as_ref());
            let spellings = set_of(members.iter().map(|it| spelled(&it.name).to_string()));
            // What differs in more than case under the standard rules, the store's own rules keep apart.
            if set_of(spellings.iter().map(|it| it.to_lowercase())).len() > 1 {
                continue;
            }
            self.doubted.extend(members.iter().map(|it| it.id));
            let needs_case = spellings.len() > 1;
            if needs_case {
                self.proposal.ignore_case(table.namespace());
            }
            let differs_beyond_case = |name: &Node| {
                name.namespace() != table.namespace() || !name.name().eq_ignore_ascii_case(table.name())
            };
            self.proposal.standard |= !needs_case || members.iter().any(|it| differs_beyond_case(&it.name));
            let (whole, parts): (Vec<_>, Vec<_>) = members.iter().partition(|it| it.partition.is_whole());
            let rule = match needs_case {
                true => format!("a naming rule that ignores case in {}", table.namespace()),
                false => "the standard naming rules".into(),
            };
            let (code, text) = if parts.is_empty() {
                (
                    FindingCode::LookAlike,
                    format!(
                        "{} differ only in how they are written.",
                        words::some(whole.iter().map(|it| &it.name))
                    ),
                )
            } else {
                let partitions = Partition::texts(set_of(parts.iter().map(|it| &it.partition)));
                let itself = whole.first().map(|it| format!(", apart from {}", it.name)).unwrap_or_default();
                (
                    FindingCode::Partitions,
                    format!(
                        "Each partition of {table} is a dataset of its own{itself}: {}.",
                        words::some(partitions.iter())
                    ),
                )
            };
            let nodes = members.into_iter().map(|it| it.name).collect();
            self.find(code, nodes, text, format!("If they are one table, join them with {rule}."));
        }
        Ok(())
    }

    /// Folders and sharded tables that have a date where others have `key=value`.
    pub(super) fn dated_names(&mut self) -> Result<()> {
        let date =
            Regex::new(&format!("[-_./$]{DATE}/?$")).map_err(|cause| Error::invalid(cause.to_string()))?;
        let mut families = BTreeMap::<_, Vec<(NodeId, Node)>>::new();
        let mut tables = BTreeSet::new();
        for &id in &self.datasets {
            let name = self.name(id)?;
            let likeness = Likeness::of(name.as_ref());
            tables.insert(likeness.table().to_node());
            if !likeness.partition.is_whole() || self.reader.naming.keeps_whole(name.as_ref()) {
                continue;
            }
            if let Some(found) = date.find(name.name()).filter(|it| it.start() > 0) {
                let table = Node::dataset(name.namespace(), &name.name()[..found.start()]);
                families.entry((table, found.as_str().starts_with(['/', '$']))).or_default().push((id, name));
            }
        }
        for ((table, is_inside), members) in families.into_iter().filter(|(_, members)| members.len() >= 3) {
            // Beside `orders`, `orders_20260301` is a copy, and no part of it.
            if is_inside
                || self.view.snapshot.id(&table)?.is_none()
                    && !tables.contains(&Likeness::of(table.as_ref()).table().to_node())
            {
                let (ids, mut names): (Vec<_>, Vec<_>) = members.into_iter().unzip();
                names.order();
                self.doubted.extend(ids.into_iter().chain(self.view.snapshot.id(&table)?));
                let suffix = [if is_inside { "[/$]" } else { "[-_.]" }, DATE].concat();
                let pattern = format!("{}{suffix}/?", regex_lite::escape(table.name()));
                self.proposal.partition(table.namespace(), Choice::Pattern(&pattern), &suffix);
                let text = format!("{} differ only in a date at the end.", words::some(names.iter()));
                self.find(
                    FindingCode::Partitions,
                    names,
                    text,
                    format!("If they are parts of {table}, join them with a naming rule for partitions."),
                );
            }
        }
        Ok(())
    }

    /// One place can have a name in each of several catalogs, but seldom two in one.
    pub(super) fn symlinks(&mut self) -> Result<()> {
        let pinned = self.view.graph().pin();
        let mut tables = BTreeMap::<_, BTreeSet<_>>::new();
        for row in SYMLINKS.open(&self.view.graph().txn).all() {
            let row = row?;
            if row.tie == Tie::Table && self.view.graph().shows(row.node) {
                let name = pinned.name(row.node)?;
                let spelled = self.reader.naming.spelled(name);
                tables
                    .entry(((&pinned).listed_as(row.node)?, spelled.namespace().to_owned()))
                    .or_default()
                    .insert(spelled);
            }
        }
        for ((dataset, _), names) in tables {
            let names = Vec::from_iter(names);
            let dataset = self.name(dataset)?;
            if names.iter().any(|name| !may_be_same_table(name, &names[0])) {
                let text = format!(
                    "Symlinks make {} one dataset, {dataset}, so they share all lineage.",
                    words::some(names.iter())
                );
                let remedy = "Unless the table was renamed, `split` the names that do not belong together. `show` lists them all.";
                self.find(FindingCode::SuspectSymlink, names, text, remedy);
            }
        }
        Ok(())
    }
}
