//! Which names can be stored.

use super::node::{Kind, NodeRef};
use crate::{Error, Result};

impl NodeRef<'_> {
    /// Refuses an edge from this node to `target` that cannot be stored.
    pub(crate) fn validate_edge(self, target: Self) -> Result<()> {
        self.validate().map_err(|error| error.within("source"))?;
        target.validate().map_err(|error| error.within("target"))?;
        if self.kind == Kind::Source || target.kind == Kind::Source {
            Err(Error::invalid("a source of edges cannot be the end of one"))
        } else if (self.kind == Kind::Column) != (target.kind == Kind::Column) {
            Err(Error::invalid(
                "one end is a column and the other is not; give a column for both, or for neither",
            ))
        } else {
            Ok(())
        }
    }

    /// Refuses a name that cannot be stored, or could not be asked for.
    pub(crate) fn validate(self) -> Result<()> {
        let kind = self.kind;
        if self.name.is_empty() || self.column() == Some("") {
            return Err(Error::invalid(format!("the {kind}'s name is empty; give it one")));
        }
        match [self.namespace, self.name, self.column].iter().find(|part| part.len() > Self::MAX_PART) {
            Some(part) => Err(Error::invalid(format!(
                "a {kind}'s name or namespace has {} bytes, and the limit is {}; shorten it",
                part.len(),
                Self::MAX_PART
            ))),
            None => Ok(()),
        }
    }
}
