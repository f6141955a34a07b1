//! Writes a table chunk by chunk, as delimited text or as Parquet.

mod delimited;
mod parquet;

use std::io::{self, Write};
use std::path::Path;

use flate2::{Compression, write::GzEncoder};

use self::parquet::ParquetWriter;
use crate::files::cells::{Cells, Texts};

/// The form of an output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text with this byte between cells.
    Delimited(u8),
    /// The same, gzipped.
    Gzipped(u8),
    /// Parquet, compressed with Snappy.
    Parquet,
}

impl Format {
    /// Text with commas.
    pub const CSV: Self = Self::Delimited(b',');

    /// The format that a file's name asks for: CSV unless it says otherwise, and `None` for one
    /// that can't be written.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let unzipped = name.strip_suffix(".gz");
        let delimited = if unzipped.is_some() { Self::Gzipped } else { Self::Delimited };
        match unzipped.unwrap_or(&name).rsplit_once('.').map(|(_, extension)| extension) {
            Some("parquet" | "pq") => Some(Self::Parquet),
            Some("xlsx" | "xlsm" | "xlsb" | "xls" | "ods") => None,
            Some("json" | "jsonl" | "arrow" | "feather" | "zip" | "zst" | "bz2" | "xz") => None,
            Some("tsv" | "tab") => Some(delimited(b'\t')),
            _ => Some(delimited(b',')),
        }
    }
}

enum Sink<W: Write + Send> {
    Delimited(W, u8),
    Gzipped(Box<GzEncoder<W>>, u8),
    Parquet(Box<ParquetWriter<W>>),
}

/// A table being written. Every chunk has the same columns, of the same types.
pub struct Writer<W: Write + Send> {
    sink: Sink<W>,
    /// The names, until they are written.
    header: Option<Vec<String>>,
}

impl<W: Write + Send> Writer<W> {
    /// Starts a table with these columns. Nothing is written before the first chunk.
    pub fn new(out: W, format: Format, names: Vec<String>) -> Self {
        let sink = match format {
            Format::Delimited(delimiter) => Sink::Delimited(out, delimiter),
            Format::Gzipped(delimiter) => {
                Sink::Gzipped(Box::new(GzEncoder::new(out, Compression::fast())), delimiter)
            }
            Format::Parquet => Sink::Parquet(Box::new(ParquetWriter::new(out))),
        };
        Self { sink, header: Some(names) }
    }

    /// Adds a chunk, which may have no rows.
    pub fn write(&mut self, columns: &[Cells]) -> io::Result<()> {
        let (mut out, delimiter): (&mut dyn Write, _) = match &mut self.sink {
            Sink::Delimited(out, delimiter) => (out, *delimiter),
            Sink::Gzipped(out, delimiter) => (out, *delimiter),
            Sink::Parquet(out) => return Ok(out.write(self.header.take(), columns)?),
        };
        if let Some(names) = self.header.take() {
            let header = names.iter().map(|name| Cells::Text(Texts::from_iter([Some(name)])));
            delimited::write(&mut out, delimiter, &Vec::from_iter(header))?;
        }
        delimited::write(&mut out, delimiter, columns)
    }

    /// Ends a table that has had a chunk, and gives back what it was written to.
    pub fn finish(self) -> io::Result<W> {
        let mut out = match self.sink {
            Sink::Delimited(out, _) => out,
            Sink::Gzipped(out, _) => out.finish()?,
            Sink::Parquet(out) => out.finish()?,
        };
        out.flush()?;
        Ok(out)
    }
}
