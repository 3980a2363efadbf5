//! Finds the inputs at a path, by the names of the files.

use std::io;
use std::path::{Path, PathBuf};

use super::input::{Format, Input};
use super::unpack::Compression;
use crate::formats::dbt::{Companion, seed_headers};
use crate::{Error, Result};

const EXTENSIONS: &str = ".json, .jsonl, .ndjson, .csv or .tsv, perhaps followed by .gz or .zst";

impl Input {
    /// As [`find`](Self::find), for a path that is known to hold `format`. `None` goes by the names of the files.
    ///
    /// - For [`Format::Dbt`], `path` is a manifest, or the folder of a project or its `target`. The `catalog.json`,
    ///   `run_results.json` and `sources.json` beside the manifest are read with it, as are the headers of its seeds.
    /// - For [`Format::Sql`], a folder gives its files that end in `.sql`, `.hql` or `.ddl`.
    ///
    /// # Errors
    ///
    /// If `path` cannot be read, or gives no such file.
    pub fn find_as(path: impl AsRef<Path>, format: impl Into<Option<Format>>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        match format.into() {
            Some(Format::Dbt) => Ok(vec![Self::manifest(path)?]),
            Some(Format::Sql) => Self::scripts(path),
            Some(format) if path.exists() && !path.is_dir() => Ok(vec![Self::file(path, format)]),
            None | Some(Format::OpenLineage | Format::Csv | Format::Tsv) => Self::find(path),
            Some(format) => {
                let mut inputs = Self::find(path)?;
                inputs.iter_mut().for_each(|input| input.format = format);
                Ok(inputs)
            }
        }
    }

    pub(crate) fn manifest(path: impl AsRef<Path>) -> Result<Self> {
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
        let stem = name.split_once(".json").map(|it| it.0).filter(|it| it.contains("manifest"));
        let mut input = Self::file(&manifest, Format::Dbt);
        for (kind, stem) in
            Companion::FILES.into_iter().filter_map(|it| Some((it, stem?.replace("manifest", &it.name()))))
        {
            let places = ["", ".gz", ".zst"].map(|it| manifest.with_file_name(format!("{stem}.json{it}")));
            input
                .companions
                .extend(places.iter().find(|it| it.is_file()).map(|it| (kind, Self::file(it, Format::Dbt))));
        }
        // A pipe can be read only once.
        let project = manifest.with_file_name("..");
        let again =
            manifest.is_file().then(|| Self::file(&manifest, Format::Dbt).open_alone()).transpose()?;
        let seeds = again.and_then(|it| seed_headers(it, &project));
        input.companions.extend(
            seeds.map(|it| (Companion::Seeds, Self::stream("seeds", io::Cursor::new(it), Format::Dbt))),
        );
        Ok(input)
    }

    fn scripts(path: &Path) -> Result<Vec<Self>> {
        let place = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = format!("{:016x}", twox_hash::XxHash3_64::oneshot(place.as_os_str().as_encoded_bytes()));
        let mut inputs = Vec::new();
        for file in files(path)?.into_iter().filter(|it| it == path || format_of(it) == Some(Format::Sql)) {
            let parts = file.strip_prefix(path).into_iter().flatten().map(|it| it.to_string_lossy());
            let mut input = Self::file(&file, Format::Sql);
            input.path_in_folder = Some(Vec::from_iter(parts).join("/")).filter(|it| !it.is_empty());
            input.folder = input.path_in_folder.as_ref().map(|_| folder.clone());
            inputs.push(input);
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
        let path = path.as_ref();
        let mut inputs = Vec::<Self>::new();
        let mut others = Vec::new();
        for file in files(path)? {
            match format_of(&file).filter(|it| *it != Format::Sql) {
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
            _ if others.iter().any(|it| format_of(it) == Some(Format::Sql)) => Err(Error::invalid(format!(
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

fn format_of(path: &Path) -> Option<Format> {
    let (name, _) = Compression::split(path);
    match name.rsplit_once('.')?.1 {
        "json" | "jsonl" | "ndjson" => Some(Format::OpenLineage),
        "csv" => Some(Format::Csv),
        "tsv" => Some(Format::Tsv),
        "sql" | "hql" | "ddl" => Some(Format::Sql),
        _ => None,
    }
}
