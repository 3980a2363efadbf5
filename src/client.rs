//! The operations of a server, over HTTP or HTTPS.

#![allow(missing_docs, reason = "it is public only for the Python package")]

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder, SendBody};

use crate::api::operations::{Operation, Printed, Printing, wire};
use crate::api::parameters::Keywords;
use crate::formats::Input;
use crate::{Error, ErrorKind, Kind, Node, Result};

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    /// With no slash at its end.
    url: String,
    token: Option<String>,
    timeout: Option<Duration>,
}

/// How long the server may take over a question, unless the caller says. A load takes as long as it needs.
const PATIENCE: Duration = Duration::from_mins(2);
/// A URL may have 64 KiB.
const MAX_QUERY: usize = 60 << 10;

/// What a server says of a request that it did not serve.
#[derive(Deserialize)]
struct Refusal {
    error: String,
    kind: Option<ErrorKind>,
    #[serde(default)]
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    kind: Kind,
    namespace: String,
    name: String,
    column: Option<String>,
}

impl Client {
    /// # Errors
    /// If the URL or the token is malformed. Nothing is sent yet.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let is_fit = |it: Uri| {
            matches!(it.scheme_str(), Some("http" | "https"))
                && it.query().is_none()
                && it.authority().is_some_and(|it| !it.as_str().contains('@'))
        };
        if !url.parse().is_ok_and(is_fit) {
            return Err(Error::bad_request(
                "`url` is the server's, such as https://lineage.example.com, with no user or query",
            ));
        }
        if token.is_some_and(|it| !it.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::bad_request("a `token` is ASCII with no spaces"));
        }
        #[allow(
            deprecated,
            reason = "the other provider takes minutes to build, and needs more than a C compiler on Windows"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        // A redirect would lose a body, or the token.
        let config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).tls_config(tls.build());
        let agent = config.timeout_connect(Some(Duration::from_secs(10))).build().into();
        Ok(Self {
            agent,
            url: url.trim_end_matches('/').into(),
            token: token.filter(|it| !it.is_empty()).map(String::from),
            timeout: None,
        })
    }

    /// How long to wait for any answer, beyond the time for which `wait` is asked to.
    #[must_use]
    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// Has the server run an operation, and gives what it printed.
    ///
    /// # Errors
    /// As the operation fails there, or if the server cannot be reached or refuses the token.
    pub fn call(
        &self,
        operation: &Operation,
        keywords: Keywords,
        inputs: Vec<Input>,
        printing: &Printing,
    ) -> Result<Printed> {
        operation.check_served(&keywords)?;
        let url = format!("{}/api/v1/{}", self.url, operation.name);
        let printing = json!(printing).to_string();
        let response = if operation.is_get() {
            let pairs = keywords.iter().flat_map(|(name, value)| {
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
                values.map(move |it| (name, it.as_str().map_or_else(|| it.to_string(), String::from)))
            });
            if pairs.clone().map(|(name, value)| name.len() + 2 + encoded(&value).len()).sum::<usize>()
                > MAX_QUERY
            {
                return Err(Error::bad_request(
                    "a question to a server may have 60 KiB of names; use a pattern, or ask in parts",
                ));
            }
            let waits = keywords
                .get("timeout")
                .and_then(Value::as_f64)
                .and_then(|it| Duration::try_from_secs_f64(it.min(300.0)).ok());
            let patience = self.timeout.unwrap_or(PATIENCE) + waits.unwrap_or_default();
            self.signed(self.agent.get(url), Some(patience))
                .header(wire::PRINTING, printing)
                .query_pairs(pairs)
                .call()
        } else {
            let post = self.signed(self.agent.post(url), self.timeout).header(wire::PRINTING, printing);
            let json = json!(keywords).to_string();
            match inputs.is_empty() {
                true => post.content_type("application/json").send(json),
                false => {
                    let mut form = Form::new(&json, inputs);
                    let content_type = format!("multipart/form-data; boundary={}", form.boundary);
                    // A refusal of the token then comes before the files are sent.
                    let response = post
                        .content_type(content_type)
                        .header("expect", "100-continue")
                        .send(SendBody::from_reader(&mut form));
                    form.failure.map_or(Ok(response), Err)?
                }
            }
        };
        self.read(response)
    }

    /// Records events, each the text of a JSON object, and if it `commits`, waits for their commit. Gives the
    /// server's receipt.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub fn record(&self, events: &[impl AsRef<str>], commits: bool) -> Result<Value> {
        let body = format!("[{}]", Vec::from_iter(events.iter().map(AsRef::as_ref)).join(","));
        let post = self.signed(
            self.agent.post(format!("{}/api/v1/lineage/batch?commit={commits}", self.url)),
            self.timeout.or(Some(PATIENCE)),
        );
        let post = if body.len() > MAX_QUERY { post.header("expect", "100-continue") } else { post };
        self.read(post.content_type("application/json").send(body))
    }

    fn signed<B>(&self, request: RequestBuilder<B>, patience: Option<Duration>) -> RequestBuilder<B> {
        let request = request.config().timeout_recv_response(patience).timeout_recv_body(patience).build();
        self.token
            .iter()
            .fold(request, |request, token| request.header("authorization", format!("Bearer {token}")))
    }

    fn read<T: serde::de::DeserializeOwned>(
        &self,
        response: Result<Response<Body>, ureq::Error>,
    ) -> Result<T> {
        /// Past the server's own limit, even once it is escaped.
        const MAX_BODY: u64 = 512 << 20;
        let unreached = |cause| Error::io(format!("reach {}", self.url), cause);
        let mut response = response.map_err(unreached)?;
        let status = response.status();
        let body = response.body_mut().with_config().limit(MAX_BODY).read_to_vec().map_err(unreached)?;
        let foreign = || {
            let moved = response
                .headers()
                .get("location")
                .and_then(|it| it.to_str().ok())
                .map(|it| format!(", and points to {it}"));
            let cause = format!(
                "it answers {status}{}, and not as this release of lineagedb does",
                moved.unwrap_or_default()
            );
            Error::io(format!("use {}", self.url), cause)
        };
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(|_| foreign());
        }
        let Refusal { error, kind, candidates } = serde_json::from_slice(&body).map_err(|_| foreign())?;
        let (kind, message) = match (kind, status.as_u16()) {
            (Some(kind), _) => (kind, error),
            (None, 401) if self.token.is_some() => {
                (ErrorKind::Denied, format!("{} does not take this token", self.url))
            }
            (None, 401) => (ErrorKind::Denied, format!("{} wants its token; set LINEAGEDB_TOKEN", self.url)),
            (None, 403) => (ErrorKind::Denied, error),
            (None, 400) => (ErrorKind::BadRequest, error),
            (None, 413) => (ErrorKind::InvalidInput, error),
            (None, 503) => (ErrorKind::Busy, error),
            (None, 404 | 405) => return Err(foreign()),
            (None, _) => (ErrorKind::Io, error),
        };
        Err(Error::new(kind, message)
            .with_candidates(candidates.into_iter().map(Candidate::into_node).collect()))
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Candidate {
    fn into_node(self) -> Node {
        let node = if self.kind == Kind::Job {
            Node::job(self.namespace, self.name)
        } else {
            Node::dataset(self.namespace, self.name)
        };
        self.column.into_iter().fold(node, Node::with_column)
    }
}

/// A multipart form, with one file open at a time.
struct Form {
    boundary: String,
    /// The last first, each with the name of its part.
    inputs: Vec<(String, Input)>,
    reading: Box<dyn Read>,
    is_closed: bool,
    /// Why a file could not be opened.
    failure: Option<Error>,
}

impl Form {
    fn new(request: &str, inputs: Vec<Input>) -> Self {
        let random = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        let boundary = format!("{:016x}{:016x}", random(), random());
        let parts = inputs.into_iter().flat_map(|mut input| {
            let companions = Vec::from_iter(input.companions.drain(..).map(|(kind, it)| (kind.name(), it)));
            [(input.format.name(), input)].into_iter().chain(companions)
        });
        let first = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"\r\n\r\n{request}",
            wire::REQUEST
        );
        Self {
            inputs: parts.rev().collect(),
            reading: Box::new(io::Cursor::new(first)),
            boundary,
            is_closed: false,
            failure: None,
        }
    }

    fn part(&self, kind: &str, input: Input) -> Result<Box<dyn Read>> {
        let mut head = format!(
            "\r\n--{}\r\nContent-Disposition: form-data; name=\"{kind}\"; filename=\"{}\"\r\n",
            self.boundary,
            encoded(&input.name)
        );
        for (name, value) in [
            (wire::PATH_IN_FOLDER, &input.path_in_folder),
            (wire::FOLDER, &input.folder),
            (wire::NOTICE, &input.notice),
        ] {
            head.extend(value.as_ref().map(|value| format!("{name}: {}\r\n", encoded(value))));
        }
        Ok(Box::new(io::Cursor::new(head + "\r\n").chain(input.into_raw()?)))
    }
}

impl Read for Form {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.reading.read(buffer)? {
                0 if !self.is_closed && !buffer.is_empty() => {}
                count => return Ok(count),
            }
            self.reading = match self.inputs.pop() {
                Some((kind, input)) => self
                    .part(&kind, input)
                    .map_err(|error| io::Error::other(self.failure.insert(error).clone()))?,
                None => {
                    self.is_closed = true;
                    Box::new(io::Cursor::new(format!("\r\n--{}--\r\n", self.boundary)))
                }
            };
        }
    }
}
