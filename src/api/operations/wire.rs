//! What the server and its client agree on, beyond the JSON of requests and answers.

use super::operation::{Access, Operation};
use crate::api::parameters::{Holds, Keywords, Parameter};
use crate::{Error, Result};

/// A header with a [`Printing`](super::Printing) as JSON. The answer is then a [`Printed`](super::Printed).
pub const PRINTING: &str = "lineagedb-printing";

/// A request with files is a multipart form. One part has this name and the request's JSON, and each other is named for
/// its [format](crate::formats::Format), with its percent-encoded name as its `filename`.
pub const REQUEST: &str = "request";
/// Headers of a part, percent-encoded: a script's path within its folder, that folder, and what to say of the files that were passed over.
pub const PATH_IN_FOLDER: &str = "lineagedb-path-in-folder";
pub const FOLDER: &str = "lineagedb-folder";
pub const NOTICE: &str = "lineagedb-notice";

impl Operation {
    /// Whether its route is a GET, which the reading token may use. Any other is a POST.
    pub(crate) fn is_get(&self) -> bool {
        self.access == Access::Read || ["wait", "fold"].contains(&self.name)
    }

    /// Fails if a server does not do this. No request names a path on its machine.
    pub(crate) fn check_served(&self, keywords: &Keywords) -> Result<()> {
        let is_given_path = |it: &&Parameter| it.holds == Holds::Path && keywords.contains_key(it.name);
        let what = if self.access == Access::Local {
            self.name.to_owned()
        } else if let Some(path) = self.parameters.list.iter().find(is_given_path) {
            format!("`{}`", path.name)
        } else {
            return Ok(());
        };
        Err(Error::bad_request(format!(
            "{what} works on files, and cannot be done through a server; run it where the store is"
        )))
    }
}
