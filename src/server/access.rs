//! Who may read and write.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::refusal::Refusal;
use super::service::Service;
use super::settings::Server;

pub async fn check(service: State<Arc<Service>>, request: Request, next: Next) -> Result<Response, Refusal> {
    admit(&service.settings, request.headers(), !request.method().is_safe())?;
    Ok(next.run(request).await)
}

/// For a route that only reads, whatever the method.
#[cfg(feature = "server")]
pub async fn check_reader(
    service: State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    admit(&service.settings, request.headers(), false)?;
    Ok(next.run(request).await)
}

fn admit(settings: &Server, headers: &HeaderMap, writes: bool) -> Result<(), Refusal> {
    let forbidden = |message| Err(Refusal::new(StatusCode::FORBIDDEN, message));
    if is_from_another_origin(headers) {
        return forbidden("web pages from other origins may not use this server");
    }
    let credentials = text(headers, "authorization").and_then(|value| value.split_once(' '));
    let given = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    let is = |token: &Option<String>| {
        token.as_ref().zip(given).is_some_and(|(a, b)| a.as_bytes().ct_eq(b.as_bytes()).into())
    };
    if settings.token.is_none() {
        // A page can point its own host name at this machine, and is then of the same origin.
        if !settings.is_guarded && !text(headers, "host").is_none_or(is_loopback) {
            return forbidden("without a token, this server answers only as localhost or a loopback address");
        }
    } else if !is(&settings.token) {
        if !is(&settings.read_token) {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "send the server's token as `Authorization: Bearer TOKEN`",
            ));
        } else if writes {
            return forbidden("this token may only read");
        }
    }
    Ok(())
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A browser says so itself where it can, which stays right behind a proxy that rewrites `Host`.
fn is_from_another_origin(headers: &HeaderMap) -> bool {
    match text(headers, "sec-fetch-site") {
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => text(headers, "origin").is_some_and(|origin| {
            origin.split_once("://").is_none_or(|(_, host)| Some(host) != text(headers, "host"))
        }),
    }
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    })
}

/// Keeps other pages from embedding a response, and the explorer from loading anything from elsewhere.
pub async fn confine(mut response: Response) -> Response {
    const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
