//! The one error type of the library.

use std::fmt;
use std::sync::Arc;

use crate::model::Node;
use crate::secrets;

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The message names the action, the input and, where there is one, the remedy. A word in
/// backticks, such as `` `at` ``, is a setting of the request or a question to ask next.
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    candidates: Vec<Node>,
    source: Option<Arc<Cause>>,
}

type Cause = dyn std::error::Error + Send + Sync;

// The cause is only ever read, so a panic cannot leave it half changed.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}

/// The class of an [`Error`], for callers that act on it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An event, a row, a time or an argument is not acceptable. It changed nothing.
    InvalidInput,
    /// Nothing has that name or id. [`Error::candidates`] may hold near names.
    NotFound,
    /// Several nodes have that name. [`Error::candidates`] holds them.
    Ambiguous,
    /// There is no store at the path.
    NoStore,
    /// The file is not a store, or is in a format that this version cannot read.
    WrongFormat,
    /// Stored bytes are not what was written.
    Damaged,
    /// Another writer held the store for longer than the timeout.
    Busy,
    /// The handle was opened for reading only.
    ReadOnly,
    /// The answer, or the change, needs history that [compaction](crate::Retention) has removed.
    Compacted,
    /// A [`Cancel`](crate::Cancel) fired.
    Cancelled,
    /// The operating system failed a read or a write.
    Io,
    /// A setting of a [request](crate::api) is malformed, or does not fit the others.
    BadRequest,
    /// A server wants a token, or another one.
    Denied,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner { kind, message: clipped(message.into()), candidates: Vec::new(), source: None }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadRequest, message)
    }

    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("the store is damaged: {what}; restore it from a backup"))
    }

    pub(crate) fn io(action: impl fmt::Display, cause: impl Into<Box<Cause>>) -> Self {
        let cause = cause.into();
        Self::new(ErrorKind::Io, format!("cannot {action}: {cause}")).caused_by(cause)
    }

    /// Input that cannot be read. If its bytes are at fault, trying again will not help.
    pub(crate) fn unreadable(name: &str, cause: std::io::Error) -> Self {
        let is_bad_input = cause.kind() == std::io::ErrorKind::InvalidData;
        let kind = if is_bad_input { ErrorKind::InvalidInput } else { ErrorKind::Io };
        Self::new(kind, format!("cannot read {name}: {cause}")).caused_by(cause)
    }

    pub(crate) fn caused_by(mut self, cause: impl Into<Box<Cause>>) -> Self {
        self.0.source = Some(cause.into().into());
        self
    }

    /// Puts the place of the fault, such as a file or a field, in front of the message.
    pub(crate) fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = clipped(format!("{place}: {}", self.0.message));
        self
    }

    pub(crate) fn with_candidates(mut self, candidates: Vec<Node>) -> Self {
        self.0.candidates = candidates;
        self
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The nodes that a failed lookup may have meant.
    pub fn candidates(&self) -> &[Node] {
        &self.0.candidates
    }
}

/// A message quotes its input, which may have secrets and be megabytes. The action comes first and the remedy last.
fn clipped(mut message: String) -> String {
    const KEPT: usize = 1000;
    secrets::clean(&mut message, secrets::prose);
    if message.len() > 4 * KEPT {
        message.replace_range(
            message.floor_char_boundary(KEPT)..message.ceil_char_boundary(message.len() - KEPT),
            "…",
        );
    }
    message
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form, so it carries the message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

/// The message already says what the source does. The source is for its type, such as [`std::io::Error`].
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|cause| cause as _)
    }
}
