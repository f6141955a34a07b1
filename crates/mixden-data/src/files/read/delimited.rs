//! Records from CSV and its relatives, gzipped or not, in UTF-8 or in an encoding that is named.

use std::io::{self, Read, Take};

use csv::StringRecord;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::batch::{ROW_BYTES, unreadable};
use super::grid::Records;
use super::shared_file::SharedFile;
use crate::cells::gap::trim;
use crate::cells::number::{MARKS, parse_number};
use crate::error::{Error, Result};
use crate::files::options::ReadOptions;

const SAMPLE_BYTES: usize = 1 << 16;
const DELIMITERS: &[u8] = b",;\t|";
/// Put after the text. It reads as a blank row, unless a quote that is never closed swallows it.
const END_MARK: &str = "\n\u{1a}\n";
/// Older encodings can't be told apart safely: one's `£` is another's `Ł`.
const NOT_UTF8: &str = "the text isn't UTF-8; save it as \"CSV UTF-8\", or name its encoding, such as \
                        `--encoding windows-1252` for Excel's plain CSV in Western languages";

type ByteStream = Box<dyn Read + Send>;

/// A text file, with its encoding and delimiter.
#[derive(Clone)]
pub(crate) struct Delimited {
    file: SharedFile,
    encoding: Option<&'static Encoding>,
    pub delimiter: u8,
}

impl Delimited {
    pub fn open(file: SharedFile, options: &ReadOptions) -> Result<Self> {
        let named = |label: &String| {
            Encoding::for_label(label.as_bytes())
                .ok_or_else(|| Error::BadTable(format!("no encoding is named `{label}`")))
        };
        let encoding = options.encoding.as_ref().map(named).transpose()?;
        let (mut sample, text) = (Vec::new(), text(&file, encoding).map_err(unreadable)?);
        text.take(SAMPLE_BYTES as u64).read_to_end(&mut sample).map_err(unreadable)?;
        if sample.trim_ascii().is_empty() {
            return Err(Error::BadTable("the file is empty".into()));
        }
        let delimiter = options.delimiter.map_or_else(|| guess_delimiter(&sample), Ok)?;
        Ok(Self { file, encoding, delimiter })
    }

    pub fn records(&self) -> Result<Box<dyn Records>> {
        let text = text(&self.file, self.encoding).map_err(unreadable)?;
        let text: ByteStream = Box::new(text.chain(END_MARK.as_bytes()));
        let reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(SAMPLE_BYTES)
            .from_reader(text.take(0));
        Ok(Box::new(DelimitedRecords { reader, source: self.clone() }))
    }
}

fn text(file: &SharedFile, encoding: Option<&'static Encoding>) -> io::Result<ByteStream> {
    let bytes: ByteStream = match file.magic()?[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file.clone())),
        _ => Box::new(file.clone()),
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
    Ok(Box::new(decoder.build_with_buffer(bytes, vec![0; SAMPLE_BYTES])?))
}

fn guess_delimiter(sample: &[u8]) -> Result<u8> {
    let found = csv_nose::Sniffer::new().sniff_bytes(sample).map_err(unreadable)?.dialect.delimiter;
    // In a file of one column the sniffer offers the spaces and slashes within the cells.
    Ok(if DELIMITERS.contains(&found) { found } else { b',' })
}

struct DelimitedRecords {
    reader: csv::Reader<Take<ByteStream>>,
    source: Delimited,
}

impl DelimitedRecords {
    /// Whether a record's lines are each a row: as wide as it, with a number in the same column.
    fn is_several_rows(&self, record: &StringRecord) -> bool {
        let delimiter = char::from(self.source.delimiter);
        let text = Vec::from_iter(record).join(&delimiter.to_string());
        let lines = text.split(['\r', '\n']).filter(|line| !line.is_empty());
        let rows = Vec::from_iter(lines.map(|line| Vec::from_iter(line.split(delimiter))));
        let is_number = |cell| MARKS.iter().any(|&mark| parse_number(cell, mark).is_some());
        let has_numbers = |column: usize| {
            !record[column].contains(['\r', '\n'])
                && rows.iter().all(|row| is_number(trim(row[column])))
        };
        rows.len() > 1
            && rows.iter().all(|row| row.len() == record.len())
            && (0..record.len()).any(has_numbers)
    }
}

impl Records for DelimitedRecords {
    fn read(&mut self, record: &mut StringRecord) -> Result<bool, String> {
        self.reader.get_mut().set_limit(ROW_BYTES as u64);
        let read = self.reader.read_record(record);
        if self.reader.get_ref().limit() == 0 {
            return Err(format!("is over the limit of {ROW_BYTES} bytes; is a quote left open?"));
        }
        if record.as_slice().ends_with(END_MARK) {
            return Err("a quote opens and is never closed".into());
        }
        let bytes = record.as_slice().as_bytes();
        if (bytes.contains(&b'\n') || bytes.contains(&b'\r')) && self.is_several_rows(record) {
            return Err(
                "a quote opens, and closes only after taking in other rows; remove it".into()
            );
        }
        read.map_err(|error| match error.kind() {
            csv::ErrorKind::Utf8 { .. } => NOT_UTF8.into(),
            _ => format!("can't be read: {error}"),
        })
    }

    fn fraction(&self) -> f64 {
        self.source.file.fraction()
    }
}
