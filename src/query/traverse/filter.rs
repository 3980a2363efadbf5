//! Which of the nodes that were reached are listed.

use crate::Result;
use crate::model::{Interval, Kind, NodeId};
use crate::query::catalog::FacetReader;
use crate::query::view::View;

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub kind: Option<Kind>,
    /// For each property that is here, a node must have one of its values.
    pub wanted: Vec<(Property, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Property {
    Namespace,
    Tag,
    Owner,
}

/// A filter, with what it needs to read.
pub(crate) struct Matcher<'a> {
    filter: &'a Filter,
    reader: FacetReader<'a>,
    window: Interval,
}

impl Filter {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.kind.is_none() && self.wanted.is_empty()
    }

    pub fn matcher<'a>(&'a self, view: &View<'a>) -> Matcher<'a> {
        Matcher { filter: self, reader: FacetReader::new(view.snapshot), window: view.window }
    }

    fn values(&self, property: Property) -> impl Iterator<Item = &str> {
        self.wanted.iter().filter(move |it| it.0 == property).map(|it| it.1.as_str())
    }
}

impl Matcher<'_> {
    pub fn matches(&mut self, id: NodeId) -> Result<bool> {
        let Self { filter, reader, window } = self;
        let is_set = |property| filter.values(property).next().is_some();
        let mut fits = filter.kind.is_none_or(|kind| kind == id.kind());
        if fits && is_set(Property::Namespace) {
            reader.pinned.renew();
            let namespace = reader.pinned.name(id)?.namespace;
            fits = filter.values(Property::Namespace).any(|wanted| wanted == namespace);
        }
        if fits && is_set(Property::Tag) {
            let tags = reader.tags_in(id, *window)?;
            fits = filter.values(Property::Tag).any(|wanted| tags.iter().any(|tag| tag.matches(wanted)));
        }
        if fits && is_set(Property::Owner) {
            let owners = reader.owners_in(id, *window)?;
            fits = filter.values(Property::Owner).any(|wanted| owners.iter().any(|owner| owner == wanted));
        }
        Ok(fits)
    }
}
