//! The body of a POST: the JSON of a request, alone or in a form with files.

use std::time::Duration;

use axum::extract::multipart::Field;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::{StatusCode, header};
use percent_encoding::percent_decode;
use serde_json::{Map, Value};
use tempfile::TempDir;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::refusal::Refusal;
use crate::Error;
use crate::api::operations::wire;
use crate::formats::{Companion, Format, Input};
use crate::storage::private_folder_in;

/// The most bytes in a form, as they are sent.
pub const MAX_UPLOAD: usize = u32::MAX as usize;
const MAX_REQUEST: usize = 4 << 20;
const MAX_FILES: usize = 100_000;
/// How long a sender may pause, while it holds a place in the queue.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Upload {
    pub keywords: Map<String, Value>,
    pub inputs: Vec<Input>,
    /// The files wait here under numbers, so a slow sender holds up no writer and names no path.
    pub folder: Option<TempDir>,
}

impl Upload {
    pub async fn read(request: Request) -> Result<Self, Refusal> {
        let is_form = request
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"multipart/"));
        if !is_form {
            let body = patiently(axum::body::to_bytes(request.into_body(), MAX_REQUEST)).await?;
            let body = body.map_err(|cause| {
                Refusal::bad(format!(
                    "cannot read the body, which may have {} MiB: {cause}",
                    MAX_REQUEST >> 20
                ))
            })?;
            return Ok(Self { keywords: keywords(&body)?, ..Self::default() });
        }
        let mut form = Multipart::from_request(request, &()).await.map_err(Refusal::bad)?;
        let folder = private_folder_in(&std::env::temp_dir(), "lineagedb-upload").map_err(unkept)?;
        let mut upload = Self::default();
        for number in 0..=MAX_FILES {
            let Some(part) = patiently(form.next_field()).await?.map_err(unread)? else {
                return Ok(Self { folder: Some(folder), ..upload });
            };
            upload.add(part, &folder.path().join(number.to_string())).await?;
        }
        Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("a form may have {MAX_FILES} files; send fewer"),
        ))
    }

    async fn add(&mut self, mut part: Field<'_>, path: &std::path::Path) -> Result<(), Refusal> {
        let kind = part.name().unwrap_or_default().to_owned();
        if kind == wire::REQUEST {
            let mut json = Vec::new();
            copy(&mut part, &mut json, MAX_REQUEST).await?;
            self.keywords = keywords(&json)?;
            return Ok(());
        }
        let companion = serde_json::from_value::<Companion>(kind.as_str().into()).ok();
        let format =
            if companion.is_some() { Ok(Format::Dbt) } else { serde_json::from_value(kind.as_str().into()) };
        let format = format.map_err(|cause| {
            Refusal::bad(format!(
                "a part is named request, catalog, run_results, sources, or for its format: {cause}"
            ))
        })?;
        copy(&mut part, &mut tokio::fs::File::create(path).await.map_err(unkept)?, MAX_UPLOAD).await?;
        let decoded = |bytes: &[u8]| percent_decode(bytes).decode_utf8_lossy().into_owned();
        let mut input = Input::copy_of(&decoded(part.file_name().unwrap_or(&kind).as_bytes()), path, format);
        [input.path_in_folder, input.folder, input.notice] =
            [wire::PATH_IN_FOLDER, wire::FOLDER, wire::NOTICE]
                .map(|name| part.headers().get(name).map(|it| decoded(it.as_bytes())));
        match (companion, self.inputs.last_mut()) {
            (None, _) => self.inputs.push(input),
            (Some(kind), Some(manifest)) if manifest.format == Format::Dbt => {
                manifest.companions.push((kind, input))
            }
            _ => return Err(Refusal::bad(format!("a {kind} part comes right after its manifest"))),
        }
        Ok(())
    }
}

async fn copy(part: &mut Field<'_>, to: &mut (impl AsyncWrite + Unpin), limit: usize) -> Result<(), Refusal> {
    let mut room = limit;
    while let Some(chunk) = patiently(part.chunk()).await?.map_err(unread)? {
        let too_large =
            || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a part is over {} MiB", limit >> 20));
        room = room.checked_sub(chunk.len()).ok_or_else(too_large)?;
        to.write_all(&chunk).await.map_err(unkept)?;
    }
    to.flush().await.map_err(unkept)
}

async fn patiently<T>(reading: impl Future<Output = T>) -> Result<T, Refusal> {
    tokio::time::timeout(PATIENCE, reading).await.map_err(|_| Refusal::slow_body())
}

fn keywords(json: &[u8]) -> Result<Map<String, Value>, Refusal> {
    let json = if json.trim_ascii().is_empty() { b"{}" } else { json };
    serde_json::from_slice(json).map_err(|cause| Refusal::bad(format!("a request is a JSON object: {cause}")))
}

fn unread(cause: axum::extract::multipart::MultipartError) -> Refusal {
    Refusal::new(cause.status(), format!("cannot read the form, which may have 4 GiB: {}", cause.body_text()))
}

fn unkept(cause: std::io::Error) -> Refusal {
    Error::io("keep the files of a request", cause).into()
}
