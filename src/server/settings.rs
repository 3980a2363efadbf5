//! The settings of a server.

use std::fmt;
use std::time::Duration;

use crate::Retention;

/// How to serve a store. Mount its [`router`](Self::router) in a service of your own, or have it
/// [`listen`](Self::listen) by itself.
#[derive(Clone)]
#[must_use]
pub struct Server {
    pub(super) token: Option<String>,
    pub(super) read_token: Option<String>,
    pub(super) is_guarded: bool,
    pub(super) max_results: usize,
    pub(super) deadline: Duration,
    pub(super) queue: u16,
    pub(super) compaction: Option<(Duration, Retention)>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            token: None,
            read_token: None,
            is_guarded: false,
            max_results: 10_000,
            deadline: Duration::from_secs(10),
            queue: 256,
            compaction: None,
        }
    }
}

impl Server {
    /// A server with no token. It answers only under the name `localhost` or a loopback address.
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires this bearer token, which may read and write.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Beside the [`token`](Self::token), takes one that may only read.
    pub fn read_token(self, token: impl Into<String>) -> Self {
        Self { read_token: Some(token.into()), ..self }
    }

    /// Says that the service which mounts the routes checks who may use them. They then answer under any
    /// name with no token.
    pub fn guarded(self, is_guarded: bool) -> Self {
        Self { is_guarded, ..self }
    }

    /// The most that the `limit` of a question can be; 10,000 by default.
    pub fn max_results(self, count: usize) -> Self {
        Self { max_results: count, ..self }
    }

    /// How long a question may take; 10 seconds by default.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// How many requests with events may be in hand at once; 256 by default. Further ones get 503.
    pub fn queue(self, requests: u16) -> Self {
        Self { queue: requests.max(1), ..self }
    }

    /// While it [listens](Self::listen), compacts the store after each `period`.
    pub fn compact_every(self, period: Duration, retention: Retention) -> Self {
        Self { compaction: Some((period, retention)), ..self }
    }
}

/// Without the tokens.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
