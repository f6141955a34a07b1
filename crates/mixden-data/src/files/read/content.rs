//! What a file holds, in the format that its first bytes tell.

use std::collections::HashMap;

use super::batch::{Batches, unreadable};
use super::delimited::Delimited;
use super::grid::{GridBatches, Header, Records};
use super::parquet::Parquet;
use super::shared_file::SharedFile;
use super::workbook::Sheet;
use crate::error::{Error, Result};
use crate::files::options::ReadOptions;

/// Starts a pass over the rows of a text file or a sheet.
type Pass = Box<dyn Fn() -> Result<Box<dyn Records>> + Send + Sync>;

/// A file's reader, with its header.
pub(crate) enum Content {
    /// A text file has a delimiter, and a sheet none.
    Grid {
        pass: Pass,
        header: Header,
        delimiter: Option<u8>,
    },
    Parquet(Parquet),
}

impl Content {
    pub fn open(file: SharedFile, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        let (delimiter, pass): (_, Pass) = match &file.magic().map_err(unreadable)?[..] {
            b"PAR1" => return Parquet::open(file).map(Self::Parquet),
            b"PK\x03\x04" | b"\xd0\xcf\x11\xe0" => {
                let sheet = Sheet::open(file, options)?;
                (None, Box::new(move || Ok(Box::new(sheet.clone()))))
            }
            _ => {
                let file = Delimited::open(file, options)?;
                (Some(file.delimiter), Box::new(move || file.records()))
            }
        };
        Ok(Self::Grid { header: Header::find(pass()?, expected)?, pass, delimiter })
    }

    pub fn names(&self) -> &[String] {
        match self {
            Self::Grid { header, .. } => &header.names,
            Self::Parquet(file) => &file.names,
        }
    }

    /// Whether the file states the type of each column.
    pub fn is_typed(&self) -> bool {
        matches!(self, Self::Parquet(_))
    }

    /// Whether 1.234 can only have a decimal point: where the comma is the decimal mark, it
    /// doesn't separate cells.
    pub fn implies_decimal_point(&self) -> bool {
        !matches!(self, Self::Grid { delimiter: Some(byte), .. } if *byte != b',')
    }

    pub fn batches(&self, positions: &[usize]) -> Result<Box<dyn Batches + '_>> {
        Ok(match self {
            Self::Grid { pass, header, .. } => {
                Box::new(GridBatches::new(pass()?, header, positions)?)
            }
            Self::Parquet(file) => Box::new(file.batches(positions)?),
        })
    }

    /// Refuses a column that shares its name with another.
    pub fn check_unique(&self, positions: &[usize]) -> Result<()> {
        let mut counts = HashMap::new();
        self.names().iter().for_each(|name| *counts.entry(name).or_insert(0) += 1);
        match positions.iter().map(|&at| &self.names()[at]).find(|name| counts[name] > 1) {
            Some(name) => Err(Error::column(name, "two columns have this name")),
            None => Ok(()),
        }
    }
}
