//! The files and texts that come with a call.

use std::io::Cursor;
use std::path::PathBuf;

use lineagedb::formats::{Format, Input};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::exception;

/// A path with its format if its name does not say, or a name for messages with a format and the contents.
#[derive(FromPyObject)]
pub struct Source(PathBuf, Option<String>, Option<PyBackedBytes>);

/// A [`Source`] that needs no Python.
pub struct Found(PathBuf, Option<Format>, Option<Vec<u8>>);

impl Source {
    pub fn detached(self) -> PyResult<Found> {
        let format = self.1.map(|it| serde_json::from_value(it.into())).transpose();
        let format = format.map_err(|cause| exception("bad_request", &format!("`format`: {cause}")))?;
        Ok(Found(self.0, format, self.2.map(|it| it.to_vec())))
    }
}

impl Found {
    pub fn inputs(self) -> lineagedb::Result<Vec<Input>> {
        match self {
            Self(path, format, None) => Input::find_as(path, format),
            Self(name, format, Some(bytes)) => Ok(vec![Input::stream(
                &name.to_string_lossy(),
                Cursor::new(bytes),
                format.unwrap_or(Format::OpenLineage),
            )]),
        }
    }
}
