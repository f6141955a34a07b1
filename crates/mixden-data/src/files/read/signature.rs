//! Tells a file's format from its first bytes.

use crate::error::{Error, Result};

/// The formats that are read, and the wrappers around them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signature {
    Parquet,
    ArrowFile,
    ArrowStream,
    Zip,
    OldWorkbook,
    Gzip,
    Zstandard,
    JsonLines,
    Text,
}

/// Formats that aren't read: where their mark lies, the mark, and their name.
const OTHERS: &[(usize, &[u8], &str)] = &[
    (0, b"<stata_dta>", "Stata"),
    (12, b"\xc2\xea\x81\x60", "SAS"),
    (0, b"HEADER RECORD*******", "SAS transport"),
    (0, b"$FL2", "SPSS"),
    (0, b"$FL3", "SPSS"),
    (0, b"X\n\0\0\0", "R data"),
    (0, b"RDX2\n", "R data"),
    (0, b"RDX3\n", "R data"),
    (0, b"MATLAB 5.0", "MATLAB"),
    (0, b"MATLAB 7.3", "MATLAB"),
    (0, b"\x93NUMPY", "NumPy"),
    (0, b"\x89HDF", "HDF5"),
    (0, b"CDF\x01", "NetCDF"),
    (0, b"CDF\x02", "NetCDF"),
    (0, b"SQLite format 3", "SQLite"),
    (8, b"DUCK@\0", "DuckDB"),
    (4, b"Standard Jet DB", "Access"),
    (4, b"Standard ACE DB", "Access"),
    (0, b"Obj\x01", "Avro"),
    (0, b"FEA1", "Feather version 1"),
    (0, b"PARE\x15", "encrypted Parquet"),
    (4, b"1AY&SY", "bzip2"),
    (0, b"\xfd7zXZ", "xz"),
    (0, b"\x04\x22\x4d\x18", "LZ4"),
    (0, b"7z\xbc\xaf", "7-Zip"),
    (0, b"Rar!\x1a", "RAR"),
    (257, b"ustar", "tar"),
    (0, b"%PDF", "PDF"),
    (0, b"<?xml", "XML"),
    (0, b"<!DOCTYPE", "HTML"),
    (0, b"<html", "HTML"),
    (0, b"<table", "HTML"),
];

impl Signature {
    /// The format of a file that starts so. One that isn't read is refused by its name.
    pub fn of(start: &[u8]) -> Result<Self> {
        let has = |at: usize, mark: &[u8]| start.get(at..at + mark.len()) == Some(mark);
        if let Some((.., name)) = OTHERS.iter().find(|(at, mark, _)| has(*at, mark)) {
            return Err(not_read(name));
        }
        let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
        let dense =
            Vec::from_iter(text.iter().copied().filter(|it| !it.is_ascii_whitespace()).take(4));
        Ok(match (start, &dense[..]) {
            ([b'P', b'A', b'R', b'1', 0..32, ..], _) => Self::Parquet,
            _ if has(0, b"ARROW1\0") => Self::ArrowFile,
            ([0xff, 0xff, 0xff, 0xff, ..], _) => Self::ArrowStream,
            ([b'P', b'K', 3, 4, ..], _) => Self::Zip,
            ([0xd0, 0xcf, 0x11, 0xe0, ..], _) => Self::OldWorkbook,
            ([0x1f, 0x8b, ..], _) => Self::Gzip,
            ([0x28, 0xb5, 0x2f, 0xfd, ..], _) => Self::Zstandard,
            ([102..=115, 1 | 2, 1, ..], _) => return Err(not_read("Stata")),
            ([0x80, 2..=5, ..], _) => return Err(not_read("Python's pickle")),
            ([b'O', b'R', b'C', ..], _) if start.contains(&0) => return Err(not_read("ORC")),
            (_, [b'[', b'{' | b'[', ..]) => return Err(not_read("JSON array")),
            (_, [b'{', b'"' | b'}', ..]) => Self::JsonLines,
            _ => Self::Text,
        })
    }
}

pub(super) fn not_read(format: &str) -> Error {
    Error::BadTable(format!(
        "the {format} format isn't read; save the table as CSV, Parquet, Feather, Excel or JSON lines"
    ))
}
