//! Lists the files of a table that Spark, Hive, Dask or DuckDB saved as a folder.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::batch::unreadable;
use super::signature::not_read;
use crate::error::Result;

/// The names and values of the `key=value` folders above a file. `None` is a gap.
pub(super) type Keys = Vec<(String, Option<String>)>;

/// The files below a folder, with `part.2` before `part.10`. Hidden ones are bookkeeping.
pub(super) fn files(folder: &Path, keys: &Keys) -> Result<Vec<(PathBuf, Keys)>> {
    // Such a folder keeps files whose rows were deleted.
    if folder.join("_delta_log").exists() {
        return Err(not_read("Delta Lake"));
    }
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let named = entries
        .map_err(unreadable)?
        .into_iter()
        .map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()));
    let mut named = Vec::from_iter(
        named.filter(|(name, _)| !name.starts_with(['_', '.']) || name.contains('=')),
    );
    named.sort_by_cached_key(|(name, _)| {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        Vec::from_iter(
            runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())),
        )
    });
    let mut found = Vec::new();
    for (name, path) in named {
        let mut keys = keys.clone();
        if !path.is_dir() {
            found.push((path, keys));
            continue;
        }
        if let Some((key, value)) = name.split_once('=') {
            let [key, value] = [key, value].map(|it| percent_decode_str(it).decode_utf8_lossy());
            keys.push((key.into(), (value != "__HIVE_DEFAULT_PARTITION__").then(|| value.into())));
        }
        found.extend(files(&path, &keys)?);
    }
    Ok(found)
}
