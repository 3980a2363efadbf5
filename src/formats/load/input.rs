//! Files, folders and streams to ingest.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::formats::dbt::{Catalog, read_manifest};
use crate::formats::script::read_script;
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

#[derive(Clone, Copy)]
enum Compression {
    None,
    Gzip,
    Zstd,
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
    /// Of a manifest, the catalog beside it.
    pub(crate) catalog: Option<Box<Input>>,
    origin: Origin,
    len: Option<u64>,
}

const EXTENSIONS: &str = ".json, .jsonl, .ndjson, .csv or .tsv, perhaps followed by .gz or .zst";

impl Input {
    /// The dbt manifest that `path` is, or that the folder of a project or its `target` holds. The
    /// `catalog.json` beside it is read with it.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn manifest(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let places = ["manifest.json", "manifest.json.gz", "manifest.json.zst", "target/manifest.json"];
        let found = [path.into()]
            .into_iter()
            .chain(places.map(|name| path.join(name)))
            .find(|it: &PathBuf| it.exists() && !it.is_dir());
        let missing = || {
            Error::invalid(format!(
                "there is no manifest at {}; `dbt parse` writes target/manifest.json",
                path.display()
            ))
        };
        let manifest = found.ok_or_else(missing)?;
        // Beside `manifest-2.json` lies `catalog-2.json`.
        let name = manifest.file_name().unwrap_or_default().to_string_lossy();
        let stem = name
            .split_once(".json")
            .filter(|it| it.0.contains("manifest"))
            .map(|it| it.0.replace("manifest", "catalog"));
        let places = stem.into_iter().flat_map(|stem| {
            ["", ".gz", ".zst"].map(|it| manifest.with_file_name(format!("{stem}.json{it}")))
        });
        Ok(Self {
            catalog: places.into_iter().find(|it| it.is_file()).map(|it| Self::file(it, Format::Dbt).into()),
            ..Self::file(&manifest, Format::Dbt)
        })
    }

    /// The script at `path`, or the files under it that end in `.sql` if it is a folder, in order of name.
    ///
    /// # Errors
    ///
    /// If `path` cannot be read, or gives no such file.
    pub fn scripts(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let (path, mut inputs) = (path.as_ref(), Vec::new());
        for file in files(path)?.into_iter().filter(|it| it == path || kind_of(it).0 == Some(Format::Sql)) {
            let parts = file.strip_prefix(path).into_iter().flatten().map(|it| it.to_string_lossy());
            let path_in_folder = Some(Vec::from_iter(parts).join("/")).filter(|it| !it.is_empty());
            inputs.push(Self { path_in_folder, ..Self::file(&file, Format::Sql) });
        }
        match inputs.is_empty() {
            true => Err(Error::invalid(format!("{}: no file in this folder ends in .sql", path.display()))),
            false => Ok(inputs),
        }
    }

    /// The file at `path`, or the files under it if it is a folder, in order of name.
    ///
    /// A name must end in `.json`, `.jsonl`, `.ndjson`, `.csv` or `.tsv`, perhaps followed by `.gz`
    /// or `.zst`. In a folder, other files and hidden ones are passed over.
    ///
    /// # Errors
    ///
    /// If `path` cannot be read, or gives no such file.
    pub fn find(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let (path, mut inputs, mut others) = (path.as_ref(), Vec::<Self>::new(), Vec::new());
        for file in files(path)? {
            match kind_of(&file).0.filter(|it| *it != Format::Sql) {
                Some(format) => inputs.push(Self::file(file, format)),
                None => others.push(file),
            }
        }
        if let (Some(input), Some(other)) = (inputs.first_mut(), others.first()) {
            let more =
                if others.len() > 1 { format!(" and {} more", others.len() - 1) } else { String::new() };
            input.notice =
                Some(format!("passed over {}{more}: not named as events or an edge list", other.display()));
        }
        match (inputs.is_empty(), path.is_dir()) {
            (false, _) => Ok(inputs),
            _ if others.iter().any(|it| kind_of(it).0 == Some(Format::Sql)) => Err(Error::invalid(format!(
                "{}: this is SQL; load it with `sql` and `namespace`",
                path.display()
            ))),
            (_, true) => Err(Error::invalid(format!(
                "{}: no file in this folder ends in {EXTENSIONS}",
                path.display()
            ))),
            (_, false) => Err(Error::invalid(format!(
                "{}: the name does not say what the file holds; end it in {EXTENSIONS}",
                path.display()
            ))),
        }
    }

    /// A file of a known format, whatever its name. A name ending in `.gz` or `.zst` is unpacked.
    pub fn file(path: impl AsRef<Path>, format: Format) -> Self {
        let path = path.as_ref();
        let len = path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        Self {
            name: path.display().to_string().into(),
            format,
            notice: None,
            path_in_folder: None,
            catalog: None,
            origin: Origin::File(path.into(), kind_of(path).1),
            len,
        }
    }

    /// A stream, with a name for messages. What has come from it is committed about once a second.
    pub fn stream(name: &str, reader: impl Read + Send + 'static, format: Format) -> Self {
        Self {
            name: name.into(),
            format,
            notice: None,
            path_in_folder: None,
            catalog: None,
            origin: Origin::Stream(Box::new(reader)),
            len: None,
        }
    }

    /// The inputs at `path`. Without a `format`, the names of files say what they hold.
    ///
    /// # Errors
    ///
    /// As for [`find`](Self::find), [`manifest`](Self::manifest) and [`scripts`](Self::scripts).
    pub fn at(path: impl AsRef<Path>, format: Option<Format>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        match format {
            Some(Format::Dbt) => Ok(vec![Self::manifest(path)?]),
            Some(Format::Sql) => Self::scripts(path),
            Some(format) if path.exists() && !path.is_dir() => Ok(vec![Self::file(path, format)]),
            None | Some(Format::OpenLineage | Format::Csv | Format::Tsv) => Self::find(path),
            Some(format) => Ok(Self::find(path)?.into_iter().map(|it| Self { format, ..it }).collect()),
        }
    }

    /// A file that stands for the one called `name`, which says whether it is compressed.
    #[cfg(feature = "http")]
    pub(crate) fn copy_of(name: &str, path: &Path, format: Format) -> Self {
        Self {
            name: name.into(),
            origin: Origin::File(path.into(), kind_of(name.as_ref()).1),
            ..Self::file(path, format)
        }
    }

    /// Its bytes as they are, compressed or not.
    #[cfg(feature = "cli")]
    pub(crate) fn into_raw(self) -> Result<Box<dyn Read + Send>> {
        match self.origin {
            Origin::Stream(reader) => Ok(reader),
            Origin::File(path, _) => Ok(Box::new(
                File::open(path).map_err(|cause| Error::io(format!("read {}", self.name), cause))?,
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
    pub fn read_manifest(mut self, namespace: &str) -> Result<crate::Manifest> {
        let (name, catalog) = (self.name.clone(), self.read_catalog()?);
        read_manifest(self.open_alone()?, &catalog, namespace, &name).map_err(|error| error.within(&name))
    }

    /// The catalog beside a manifest, or an empty one.
    pub(crate) fn read_catalog(&mut self) -> Result<Catalog> {
        let Some(input) = self.catalog.take() else {
            return Ok(Catalog::default());
        };
        let name = input.name.clone();
        Catalog::read(input.open_alone()?, &name)
    }

    fn open_alone(self) -> Result<impl Read> {
        let action = format!("read {}", self.name);
        self.open(Arc::default()).map_err(|cause| Error::io(action, cause))
    }

    /// Reads it whole as SQL, whatever its format, unpacking it if need be.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is not text, or is over 4 MiB.
    pub fn read_text(self) -> Result<String> {
        let name = self.name.clone();
        read_script(self.open_alone()?, &name)
    }

    /// The input as UTF-8. Adds the bytes taken from the file or the stream to `read`.
    pub(crate) fn open(self, read: Arc<AtomicU64>) -> io::Result<impl Read> {
        let bytes: Box<dyn Read> = match self.origin {
            Origin::Stream(inner) => Box::new(Counted { inner, read }),
            Origin::File(path, compression) => {
                let (start, packed) = (read.load(Relaxed), read.clone());
                let file = Counted { inner: File::open(path)?, read };
                let limited = |inner| Box::new(Unpacked { inner, packed, start, len: 0 });
                match compression {
                    Compression::None => Box::new(file),
                    Compression::Gzip => limited(Box::new(flate2::read::MultiGzDecoder::new(file))),
                    Compression::Zstd => limited(Box::new(zstd::Decoder::new(file)?)),
                }
            }
        };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }
}

/// The file at `path`, or those under it that are not hidden, in order of name.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    for entry in
        walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
    {
        let entry = entry.map_err(|cause| {
            let action = format!("read {}", cause.path().unwrap_or(path).display());
            let message = cause.to_string();
            Error::io(action, cause.into_io_error().unwrap_or_else(|| io::Error::other(message)))
        })?;
        files.extend((!entry.file_type().is_dir()).then(|| entry.into_path()));
    }
    Ok(files)
}

fn kind_of(path: &Path) -> (Option<Format>, Compression) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (name, compression) = match name.rsplit_once('.') {
        Some((rest, "gz")) => (rest, Compression::Gzip),
        Some((rest, "zst")) => (rest, Compression::Zstd),
        _ => (name.as_str(), Compression::None),
    };
    let format = match name.rsplit_once('.') {
        Some((_, "json" | "jsonl" | "ndjson")) => Some(Format::OpenLineage),
        Some((_, "csv")) => Some(Format::Csv),
        Some((_, "tsv")) => Some(Format::Tsv),
        Some((_, "sql" | "hql" | "ddl")) => Some(Format::Sql),
        _ => None,
    };
    (format, compression)
}

struct Counted<R> {
    inner: R,
    read: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| _ = self.read.fetch_add(count as u64, Relaxed))
    }
}

/// Refuses a small file that would unpack for ever.
struct Unpacked {
    inner: Box<dyn Read>,
    /// Counts the packed bytes, from `start`.
    packed: Arc<AtomicU64>,
    start: u64,
    len: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// Real events shrink some 10 to 200 times.
        const RATIO: u64 = 1000;
        const FREE: u64 = 128 << 20;
        if self.len > FREE.max(RATIO * (self.packed.load(Relaxed) - self.start)) {
            let message =
                format!("it unpacks to over {RATIO} times its size; if that is right, unpack it first");
            return Err(io::Error::other(message));
        }
        self.inner.read(buffer).inspect(|&count| self.len += count as u64)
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
