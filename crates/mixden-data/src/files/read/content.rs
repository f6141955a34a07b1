//! What a file holds, in the format that its first bytes tell.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use super::batch::{Batches, unreadable};
use super::delimited::{Delimited, TextFile, unpacked};
use super::grid::GridBatches;
use super::header::Header;
use super::json_lines;
use super::records::Pass;
use super::shared_file::SharedFile;
use super::signature::{Signature, not_read};
use super::typed::Typed;
use super::workbook::Sheet;
use crate::error::{Error, Result};
use crate::files::options::{HashRows, ReadOptions};
use crate::frame::Declared;

/// A file's reader, with its header.
pub(crate) enum Content {
    /// Only a delimited file has a delimiter.
    Grid {
        pass: Pass,
        header: Header,
        delimiter: Option<u8>,
        notes: Vec<String>,
    },
    Typed(Typed),
}

/// A copy of the one file in a zip archive; `None` if the archive is a workbook.
fn unzipped(file: &SharedFile) -> Result<Option<SharedFile>> {
    let damaged = |_| unreadable("the zip archive or workbook is cut short or damaged");
    let mut archive = zip::ZipArchive::new(file.clone()).map_err(damaged)?;
    let names = Vec::from_iter(archive.file_names().flatten().map(String::from));
    if names.iter().any(|name| name == "[Content_Types].xml" || name == "mimetype") {
        return Ok(None);
    }
    let is_table = |name: &&String| {
        !name.ends_with(['/']) && !name.starts_with("__MACOSX") && !name.ends_with(".DS_Store")
    };
    match Vec::from_iter(names.iter().filter(is_table))[..] {
        [name] => {
            let locked =
                |_| unreadable("the zip archive has a password, or isn't deflated; unpack it");
            SharedFile::copy_of(archive.by_name(name).map_err(locked)?)
                .map(Some)
                .map_err(unreadable)
        }
        [name, ..] if name.ends_with(".npy") => Err(not_read("NumPy")),
        ref all => Err(Error::BadTable(format!(
            "a zip archive is read only if it holds one file, and this one has {}; unpack it",
            all.len()
        ))),
    }
}

impl Content {
    pub fn open(path: &Path, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        if path.is_dir() && path != Path::new("-") {
            return Typed::of_folder(path).map(Self::Typed);
        }
        let mut file =
            SharedFile::open(path).map_err(|source| Error::Io { path: path.into(), source })?;
        let signature = |file: &SharedFile| Signature::of(&file.magic().map_err(unreadable)?);
        if signature(&file)? == Signature::Zip
            && let Some(inner) = unzipped(&file)?
        {
            file = inner;
        }
        let mut format = signature(&file)?;
        if let Signature::Gzip | Signature::Zstandard = format {
            let mut start = Vec::new();
            unpacked(&file)?.take(512).read_to_end(&mut start).map_err(unreadable)?;
            format = Signature::of(&start)?;
            // Text is unpacked as it is read, but the other formats are read out of order.
            if !matches!(format, Signature::Text | Signature::JsonLines) {
                file = SharedFile::copy_of(unpacked(&file)?).map_err(unreadable)?;
            }
        }
        let find = |pass: &Pass, delimiter, hash_rows| match &options.names {
            Some(names) => Ok(Header::given(names.clone(), hash_rows)),
            None => Header::find(pass()?, expected, delimiter, hash_rows),
        };
        let (header, pass, delimiter, note) = match format {
            Signature::Parquet | Signature::ArrowFile | Signature::ArrowStream => {
                return Typed::of_file(file).map(Self::Typed);
            }
            Signature::Zip | Signature::OldWorkbook => {
                let (sheet, note) = Sheet::open(file, options)?;
                let pass: Pass = Box::new(move || Ok(Box::new(sheet.clone())));
                (find(&pass, None, options.hash_rows.or(Some(HashRows::Data)))?, pass, None, note)
            }
            Signature::JsonLines => {
                let (names, pass) = json_lines::open(TextFile::new(file, options)?)?;
                (Header::given(names, Some(HashRows::Data)), pass, None, None)
            }
            Signature::Text | Signature::Gzip | Signature::Zstandard => {
                let mut file = Delimited::open(TextFile::new(file, options)?, options, expected)?;
                let read = |file: Delimited| {
                    let delimiter = Some(file.delimiter);
                    let pass: Pass = Box::new(move || file.records());
                    find(&pass, delimiter, options.hash_rows).map(|it| (it, pass, delimiter, None))
                };
                let found = read(file.clone())?;
                file.has_blank_rows = found.0.names.len() == 1;
                if file.has_blank_rows { read(file)? } else { found }
            }
        };
        let notes = note.into_iter().chain(header.note.clone()).collect();
        Ok(Self::Grid { pass, header, delimiter, notes })
    }

    pub fn declared(&self, position: usize) -> Option<Declared> {
        if let Self::Typed(file) = self { file.declared[position] } else { None }
    }

    pub fn names(&self) -> &[String] {
        match self {
            Self::Grid { header, .. } => &header.names,
            Self::Typed(file) => &file.names,
        }
    }

    /// Whether the file states the type of each column.
    pub fn is_typed(&self) -> bool {
        matches!(self, Self::Typed(_))
    }

    /// Whether 1.234 can only have a decimal point: where the comma is the decimal mark, it
    /// doesn't separate cells.
    pub fn implies_decimal_point(&self) -> bool {
        !matches!(self, Self::Grid { delimiter: Some(byte), .. } if !b", ".contains(byte))
    }

    pub fn batches(
        &self,
        positions: &[usize],
        has_every_row: bool,
    ) -> Result<Box<dyn Batches + '_>> {
        Ok(match self {
            Self::Grid { pass, header, .. } => {
                Box::new(GridBatches::new(pass()?, header, positions, has_every_row)?)
            }
            Self::Typed(file) => Box::new(file.batches(positions)?),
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
