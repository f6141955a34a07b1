//! An open table: its format, told from its first bytes, and its column names.

use std::path::Path;

use crate::{Error, Result};

use crate::files::ReadOptions;
use crate::files::read::delimited::Delimited;
use crate::files::read::grid::{GridBatches, Header};
use crate::files::read::parquet::Parquet;
use crate::files::read::shared_file::SharedFile;
use crate::files::read::workbook::Sheet;
use crate::files::read::{Batches, unreadable};

enum Content {
    Delimited(Delimited, Header),
    Sheet(Sheet, Header),
    Parquet(Parquet),
}

/// A CSV, Parquet or Excel table. [`Table::select`] reads its columns.
pub struct Table {
    label: String,
    content: Content,
    pub(crate) options: ReadOptions,
}

impl Table {
    /// Opens a file, or standard input for `-`.
    ///
    /// `expected` are names that the header should hold; they tell it from a title above it.
    pub fn open(path: &Path, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        let label = if path == Path::new("-") {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        let file = SharedFile::open(path)
            .map_err(|source| Error::Io { path: label.clone().into(), source })?;
        let content =
            Content::open(file, options, expected).map_err(|error| in_file(&label, &error))?;
        Ok(Self { label, content, options: options.clone() })
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        match &self.content {
            Content::Delimited(_, header) | Content::Sheet(_, header) => &header.names,
            Content::Parquet(file) => &file.names,
        }
    }

    /// Of the rows read so far, the first that follows a skipped row of empty cells.
    pub fn row_after_skipped(&self) -> Option<usize> {
        match &self.content {
            Content::Delimited(_, header) | Content::Sheet(_, header) => {
                header.after_skipped.get().copied()
            }
            Content::Parquet(_) => None,
        }
    }

    /// Where a column is. An exact match wins over one in another letter case.
    pub fn position(&self, name: &str) -> Result<usize> {
        crate::find_name(self.names(), name).map_err(|error| match (&self.content, self.names()) {
            (Content::Delimited(..), [_]) => self.locate(Error::BadTable(format!(
                "{error}; if that is several, name their separator with `--delimiter`"
            ))),
            _ => self.locate(error),
        })
    }

    /// Adds the file's name to an error about its rows or columns. Others pass unchanged.
    pub fn locate(&self, error: Error) -> Error {
        match error {
            Error::BadCell { .. }
            | Error::BadColumn { .. }
            | Error::BadTable(_)
            | Error::MissingColumn { .. } => in_file(&self.label, &error),
            other => other,
        }
    }

    /// Whether the file states the type of each column.
    pub(crate) fn is_typed(&self) -> bool {
        matches!(self.content, Content::Parquet(_))
    }

    /// Whether 1.234 can only have a decimal point: where the comma is the decimal mark, it
    /// doesn't separate cells.
    pub(crate) fn implies_decimal_point(&self) -> bool {
        !matches!(&self.content, Content::Delimited(file, _) if file.delimiter != b',')
    }

    pub(crate) fn batches(&self, positions: &[usize]) -> Result<Box<dyn Batches + '_>> {
        Ok(match &self.content {
            Content::Delimited(file, header) => {
                Box::new(GridBatches::new(file.records()?, header, positions)?)
            }
            Content::Sheet(sheet, header) => {
                Box::new(GridBatches::new(Box::new(sheet.clone()), header, positions)?)
            }
            Content::Parquet(file) => Box::new(file.batches(positions)?),
        })
    }
}

impl Content {
    fn open(file: SharedFile, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        Ok(match &file.magic().map_err(unreadable)?[..] {
            b"PAR1" => Self::Parquet(Parquet::open(file)?),
            b"PK\x03\x04" | b"\xd0\xcf\x11\xe0" => {
                let sheet = Sheet::open(file, options)?;
                let header = Header::find(Box::new(sheet.clone()), expected)?;
                Self::Sheet(sheet, header)
            }
            _ => {
                let file = Delimited::open(file, options)?;
                let header = Header::find(file.records()?, expected)?;
                Self::Delimited(file, header)
            }
        })
    }
}

fn in_file(label: &str, error: &Error) -> Error {
    Error::Source(format!("{label}: {error}").into())
}
