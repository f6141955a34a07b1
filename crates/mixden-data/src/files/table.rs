//! An open table: its column names, and errors that name its file.

use std::path::Path;

use super::options::ReadOptions;
use super::read::content::Content;
use super::read::shared_file::SharedFile;
use super::selection::Selection;
use super::survey::{Want, survey};
use crate::error::{Error, Result};
use crate::names::find_name;

/// A CSV, Parquet or Excel table. [`Table::select`] reads its columns.
pub struct Table {
    label: String,
    content: Content,
    options: ReadOptions,
}

impl Table {
    /// Opens a file, or standard input for `-`.
    ///
    /// `expected` are names that the header should hold; they tell it from a title above it.
    pub fn open(path: &Path, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        let is_piped = path == Path::new("-");
        let label = if is_piped { "standard input".into() } else { path.display().to_string() };
        let file = SharedFile::open(path)
            .map_err(|source| Error::Io { path: label.clone().into(), source })?;
        let content = Content::open(file, options, expected)
            .map_err(|error| Error::Source(format!("{label}: {error}").into()))?;
        Ok(Self { label, content, options: options.clone() })
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        self.content.names()
    }

    /// Of the rows read so far, the first that follows a skipped row of empty cells.
    pub fn row_after_skipped(&self) -> Option<usize> {
        let Content::Grid { header, .. } = &self.content else { return None };
        header.after_skipped.get().copied()
    }

    /// Where a column is. An exact match wins over one in another letter case.
    pub fn position(&self, name: &str) -> Result<usize> {
        find_name(self.names(), name).map_err(|error| match (&self.content, self.names()) {
            (Content::Grid { delimiter: Some(_), .. }, [_]) => self.locate(Error::BadTable(
                format!("{error}; if that is several, name their separator with `--delimiter`"),
            )),
            _ => self.locate(error),
        })
    }

    /// Adds the file's name to an error about its rows or columns. Others pass unchanged.
    pub fn locate(&self, error: Error) -> Error {
        error.in_file(&self.label)
    }

    /// Settles how to read the columns at the given positions, from as many rows as that takes.
    pub fn select(&self, columns: &[(usize, Want)]) -> Result<Selection<'_>> {
        let conversions =
            survey(&self.content, &self.options, columns).map_err(|error| self.locate(error))?;
        let positions = columns.iter().map(|(position, _)| *position).collect();
        Ok(Selection::new(&self.content, &self.label, conversions, positions))
    }
}
