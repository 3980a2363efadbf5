//! The body of a request with events, within the limits of the queue.

use std::io::Read;
use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use flate2::bufread::MultiGzDecoder;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, TryAcquireError};

use super::refusal::Refusal;
use super::service::Service;
use crate::formats::MAX_EVENT_BYTES;

/// How long a sender may take over its body, while it holds a place in the queue.
const PATIENCE: Duration = Duration::from_secs(30);

/// A body with its share of the queue.
pub struct Admitted {
    bytes: Vec<u8>,
    is_packed: bool,
    room: OwnedSemaphorePermit,
    _place: OwnedSemaphorePermit,
}

impl Admitted {
    pub async fn read(service: &Service, request: Request) -> Result<Self, Refusal> {
        let is_packed = match request.headers().get(header::CONTENT_ENCODING).map(HeaderValue::as_bytes) {
            None | Some(b"identity") => false,
            Some(b"gzip") => true,
            _ => {
                return Err(Refusal::new(
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "send the body plain, or as gzip",
                ));
            }
        };
        let _place = service.queue.clone().try_acquire_owned().map_err(full)?;
        let room = service.bytes.clone().try_acquire_many_owned(0).map_err(full)?;
        let mut this = Self { bytes: Vec::new(), is_packed, room, _place };
        let mut body = request.into_body();
        let read = async {
            while let Some(frame) = body.frame().await {
                this.push(&frame.map_err(unread)?.into_data().unwrap_or_default())?;
            }
            Ok(this)
        };
        tokio::time::timeout(PATIENCE, read).await.map_err(|_| Refusal::slow_body())?
    }

    /// The body, unpacked. Call it on a thread that may block.
    pub fn json(&mut self) -> Result<&[u8], Refusal> {
        if std::mem::take(&mut self.is_packed) {
            let packed = std::mem::take(&mut self.bytes);
            let mut part = vec![0; 32 << 10];
            let mut unpacked = MultiGzDecoder::new(&packed[..]);
            while let count @ 1.. = unpacked.read(&mut part).map_err(unread)? {
                self.push(&part[..count])?;
            }
        }
        Ok(&self.bytes)
    }

    fn push(&mut self, data: &[u8]) -> Result<(), Refusal> {
        if self.bytes.len() + data.len() > MAX_EVENT_BYTES {
            let message =
                format!("the body is over the limit of {} MiB; send less at a time", MAX_EVENT_BYTES >> 20);
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        self.room
            .merge(self.room.semaphore().clone().try_acquire_many_owned(data.len() as u32).map_err(full)?);
        self.bytes.extend_from_slice(data);
        Ok(())
    }
}

fn full(_: TryAcquireError) -> Refusal {
    Refusal::busy("the queue of events is full")
}

fn unread(cause: impl std::fmt::Display) -> Refusal {
    Refusal::bad(format!("cannot read the body: {cause}"))
}
