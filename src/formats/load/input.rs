//! A file or a stream to ingest, and what it holds.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::unpack::{Compression, Counted};
use crate::formats::dbt::{Companion, Companions, Whereabouts, read_manifest};
use crate::{Error, Result};

/// What an [`Input`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// OpenLineage events: one, an array, or one after another.
    #[serde(rename = "json")]
    OpenLineage,
    /// An edge list, separated by commas.
    Csv,
    /// An edge list, separated by tabs.
    Tsv,
    /// dbt's `manifest.json`.
    Dbt,
    /// A script of SQL.
    Sql,
    /// A log of queries, in CSV or in JSON.
    Queries,
    /// DataHub's proposals and snapshots, as its `file` sink writes them.
    DataHub,
    /// Snowflake's `ACCESS_HISTORY` or `OBJECT_DEPENDENCIES`.
    Snowflake,
    /// Databricks' `table_lineage` or `column_lineage`.
    Databricks,
    /// BigQuery's jobs.
    BigQuery,
    /// A graph from Apache Atlas or Microsoft Purview.
    Atlas,
    /// Amundsen's table or column lineage.
    Amundsen,
    /// Dataplex's links or lineage events.
    Dataplex,
}

impl Format {
    /// The word for it in a request.
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

enum Origin {
    File(PathBuf, Compression),
    Stream(Box<dyn Read + Send>),
}

/// A file or a stream to [`Ingest`](super::Ingest).
pub struct Input {
    pub(crate) name: Arc<str>,
    pub(crate) format: Format,
    /// What to say of the files beside it that were passed over.
    pub(crate) notice: Option<String>,
    /// Of a script that was found in a folder, its path within that.
    pub(crate) path_in_folder: Option<String>,
    /// A digest of where that folder is.
    pub(crate) folder: Option<String>,
    /// Of a manifest, the files that are read with it.
    pub(crate) companions: Vec<(Companion, Input)>,
    origin: Origin,
    len: Option<u64>,
}

impl Input {
    fn new(name: &str, format: Format, origin: Origin, len: Option<u64>) -> Self {
        Self {
            name: name.into(),
            format,
            notice: None,
            path_in_folder: None,
            folder: None,
            companions: Vec::new(),
            origin,
            len,
        }
    }

    /// A file of a known format, whatever its name. A name ending in `.gz` or `.zst` is unpacked.
    pub fn file(path: impl AsRef<Path>, format: Format) -> Self {
        let path = path.as_ref();
        let len = path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        Self::new(&path.display().to_string(), format, Origin::File(path.into(), Compression::of(path)), len)
    }

    /// A stream, with a name for messages. What has come from it is committed about once a second.
    pub fn stream(name: &str, reader: impl Read + Send + 'static, format: Format) -> Self {
        Self::new(name, format, Origin::Stream(Box::new(reader)), None)
    }

    /// A file that stands for the one called `name`, which says whether it is compressed.
    #[cfg(feature = "http")]
    pub(crate) fn copy_of(name: &str, path: &Path, format: Format) -> Self {
        Self {
            name: name.into(),
            origin: Origin::File(path.into(), Compression::of(Path::new(name))),
            ..Self::file(path, format)
        }
    }

    /// Its bytes as they are, compressed or not.
    #[cfg(feature = "cli")]
    pub(crate) fn into_raw(self) -> Result<Box<dyn Read + Send>> {
        match self.origin {
            Origin::Stream(reader) => Ok(reader),
            Origin::File(path, _) => Ok(Box::new(
                std::fs::File::open(path).map_err(|cause| Error::io(format!("read {}", self.name), cause))?,
            )),
        }
    }

    /// The size of the file, in the bytes that [`Progress::bytes`](super::Progress::bytes) counts.
    pub fn size(&self) -> Option<u64> {
        self.len
    }

    /// Reads it whole as a dbt manifest, whatever its format, unpacking it if need be.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or as [`parse_manifest`](crate::formats::parse_manifest) fails.
    pub fn read_manifest(self, namespace: &str) -> Result<crate::model::Manifest> {
        self.read_manifest_in(&|_| Ok(namespace.into()))
    }

    pub(crate) fn read_manifest_in(
        mut self,
        locate: &dyn Fn(Whereabouts) -> Result<String>,
    ) -> Result<crate::model::Manifest> {
        let name = self.name.clone();
        let companions = self.read_companions()?;
        read_manifest(self.open_alone()?, &companions, locate, &name).map_err(|error| error.within(&name))
    }

    pub(crate) fn read_companions(&mut self) -> Result<Companions> {
        let mut companions = Companions::default();
        for (kind, input) in self.companions.drain(..) {
            let name = input.name.clone();
            companions.read(kind, input.open_alone()?, &name)?;
        }
        Ok(companions)
    }

    pub(super) fn open_alone(self) -> Result<impl Read> {
        let action = format!("read {}", self.name);
        self.open(Arc::default()).map_err(|cause| Error::io(action, cause))
    }

    /// Reads it whole as SQL, whatever its format, unpacking it if need be.
    #[cfg(feature = "cli")]
    pub(crate) fn read_text(self) -> Result<String> {
        let name = self.name.clone();
        crate::formats::script::read_script(self.open_alone()?, &name)
    }

    /// The input as UTF-8. Adds the bytes taken from the file or the stream to `read`.
    pub(crate) fn open(self, read: Arc<AtomicU64>) -> io::Result<impl Read> {
        let bytes: Box<dyn Read> = match self.origin {
            Origin::Stream(inner) => Box::new(Counted { inner, read }),
            Origin::File(path, compression) => compression.open(&path, read)?,
        };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("name", &self.name)
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
