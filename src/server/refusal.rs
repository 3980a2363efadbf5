//! A request that is not served, and its status.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Error, ErrorKind, Node};

/// Why a request was not served.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    /// The class of the error, where it is the store's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ErrorKind>,
    /// The cause and, where there is one, the remedy.
    error: String,
    /// The same, where Marquez's clients look for it.
    pub message: String,
    /// The status of the response.
    code: u16,
    /// The nodes that a name may have meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<Node>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        let message = crate::secrets::cleaned(message.to_string(), crate::secrets::prose);
        Self {
            status,
            kind: None,
            error: message.clone(),
            message,
            code: status.as_u16(),
            candidates: Vec::new(),
        }
    }

    pub fn bad(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn slow_body() -> Self {
        Self::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive")
    }

    /// OpenLineage's clients retry a 503, and drop the event on a 429.
    pub fn busy(cause: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("{cause}; try again"))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::BadRequest | ErrorKind::Ambiguous => StatusCode::BAD_REQUEST,
            ErrorKind::ReadOnly | ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Compacted => StatusCode::GONE,
            ErrorKind::Cancelled => StatusCode::GATEWAY_TIMEOUT,
            ErrorKind::Busy | ErrorKind::Io | ErrorKind::NoStore => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { kind: Some(error.kind()), candidates: error.candidates().to_vec(), ..Self::new(status, error) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
            _ => None,
        };
        response.headers_mut().extend(hint);
        // For the log.
        response.extensions_mut().insert(self);
        response
    }
}
