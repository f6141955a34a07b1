//! An open table: its column names, and errors that name its file.

use std::path::Path;

use super::options::ReadOptions;
use super::read::content::Content;
use super::selection::Selection;
use super::survey::survey;
use crate::cells::evidence::Want;
use crate::error::{Error, Result};
use crate::names::find_name;

/// A table in a file or a folder. [`Table::select`] reads its columns.
pub struct Table {
    label: String,
    content: Content,
    options: ReadOptions,
}

impl Table {
    /// Opens a file, a folder of files, or standard input for `-`.
    ///
    /// `expected` are names that the header should hold; they tell it from a title above it.
    pub fn open(path: &Path, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        let is_piped = path == Path::new("-");
        let label = if is_piped { "standard input".into() } else { path.display().to_string() };
        let content = Content::open(path, options, expected).map_err(|error| match error {
            Error::Io { source, .. } => Error::Io { path: label.clone().into(), source },
            _ => Error::Source(format!("{label}: {error}").into()),
        })?;
        Ok(Self { label, content, options: options.clone() })
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        self.content.names()
    }

    /// The choices made in reading it that a user should hear of, such as which sheet.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let notes = if let Content::Grid { notes, .. } = &self.content { &notes[..] } else { &[] };
        notes.iter().map(|note| format!("{}: {note}", self.label))
    }

    /// Where a column is. An exact match wins over one in another letter case.
    pub fn position(&self, name: &str) -> Result<usize> {
        find_name(self.names(), name).map_err(|error| {
            let advice = match (&self.content, self.names()) {
                (Content::Grid { header, .. }, _) if header.holds_values() => {
                    "if the table has no header, name its columns with `--names a,b,c`"
                }
                (Content::Grid { delimiter: Some(_), .. }, [_]) => {
                    "if that is several, name their separator with `--delimiter`"
                }
                _ => return self.locate(error),
            };
            self.locate(Error::BadTable(format!("{error}; {advice}")))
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
