//! Records from CSV and its relatives, compressed or not, in UTF-8 or in an encoding that is named.

use std::io::{self, BufRead, BufReader, Read, Take};

use csv::StringRecord;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::batch::{ROW_BYTES, unreadable};
use super::records::Records;
use super::shared_file::SharedFile;
use super::signature::Signature;
use crate::cells::gap::trim;
use crate::cells::number::{MARKS, parse_number};
use crate::error::{Error, Result};
use crate::files::options::ReadOptions;
use crate::names::find_name;

const SAMPLE_BYTES: usize = 1 << 16;
const DELIMITERS: &[u8] = b",;\t|";
/// Put after the text. It reads as a blank row, unless a quote that is never closed swallows it.
const END_MARK: &str = "\n\u{1a}\n";
/// Older encodings can't be told apart safely: one's `£` is another's `Ł`.
const NOT_UTF8: &str = "the text isn't UTF-8; save it as \"CSV UTF-8\", or name its encoding, such as \
                        `--encoding windows-1252` for Excel's plain CSV in Western languages";

pub(super) type ByteStream = Box<dyn Read + Send>;

/// The bytes of a file, uncompressed if need be.
pub(super) fn unpacked(file: &SharedFile) -> Result<ByteStream> {
    Ok(match Signature::of(&file.magic().map_err(unreadable)?)? {
        Signature::Gzip => Box::new(MultiGzDecoder::new(file.clone())),
        Signature::Zstandard => Box::new(zstd::Decoder::new(file.clone()).map_err(unreadable)?),
        _ => Box::new(file.clone()),
    })
}

/// A text file, with its encoding.
#[derive(Clone)]
pub(super) struct TextFile {
    file: SharedFile,
    encoding: Option<&'static Encoding>,
}

impl TextFile {
    pub fn new(file: SharedFile, options: &ReadOptions) -> Result<Self> {
        let named = |label: &String| {
            Encoding::for_label(label.as_bytes())
                .ok_or_else(|| Error::BadTable(format!("no encoding is named `{label}`")))
        };
        Ok(Self { file, encoding: options.encoding.as_ref().map(named).transpose()? })
    }

    pub fn text(&self) -> Result<ByteStream> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
        let text = decoder.build_with_buffer(unpacked(&self.file)?, vec![0; SAMPLE_BYTES]);
        Ok(Box::new(text.map_err(unreadable)?))
    }

    pub fn fraction(&self) -> f64 {
        self.file.fraction()
    }
}

/// A text file, with its delimiter.
#[derive(Clone)]
pub(super) struct Delimited {
    file: TextFile,
    pub delimiter: u8,
    /// Whether any number of spaces parts two cells.
    pub is_aligned: bool,
    /// Whether a blank line is a row, as in a table of one column.
    pub has_blank_rows: bool,
}

impl Delimited {
    pub fn open(file: TextFile, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        let mut sample = Vec::new();
        file.text()?.take(SAMPLE_BYTES as u64).read_to_end(&mut sample).map_err(unreadable)?;
        if sample.trim_ascii().is_empty() {
            return Err(Error::BadTable("the file is empty".into()));
        }
        let delimiter = options.delimiter.map_or_else(|| guess_delimiter(&sample, expected), Ok)?;
        let is_aligned = options.delimiter.is_none() && delimiter == b' ';
        Ok(Self { file, delimiter, is_aligned, has_blank_rows: false })
    }

    pub fn records(&self) -> Result<Box<dyn Records>> {
        let mut text = self.file.text()?;
        if self.has_blank_rows {
            text = Box::new(BlankLines { text: BufReader::new(text), last: b'\n' });
        }
        let text: ByteStream = Box::new(text.chain(END_MARK.as_bytes()));
        let reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(SAMPLE_BYTES)
            .from_reader(text.take(0));
        let (source, spare) = (self.clone(), Some(StringRecord::new()));
        Ok(Box::new(DelimitedRecords { reader, source, flaws: Vec::new(), spare }))
    }
}

/// Puts a space on each blank line, which the CSV reader would skip.
struct BlankLines {
    text: BufReader<ByteStream>,
    last: u8,
}

impl Read for BlankLines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (text, mut taken, mut written) = (self.text.fill_buf()?, 0, 0);
        while taken < text.len() && written < out.len() {
            let is_blank =
                matches!((self.last, text[taken]), (b'\n', b'\n' | b'\r') | (b'\r', b'\r'));
            self.last = if is_blank { b' ' } else { text[taken] };
            out[written] = self.last;
            taken += usize::from(!is_blank);
            written += 1;
        }
        self.text.consume(taken);
        Ok(written)
    }
}

fn guess_delimiter(sample: &[u8], expected: &[String]) -> Result<u8> {
    let text = String::from_utf8_lossy(sample);
    let all = Vec::from_iter(text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()));
    let plain = Vec::from_iter(all.iter().copied().filter(|line| !line.starts_with('#')));
    let is_commented = plain.len() < all.len() && plain.len() > 1;
    let (lines, uncommented) =
        if is_commented { (&plain, plain.join("\n")) } else { (&all, String::new()) };
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(if is_commented {
        uncommented.as_bytes()
    } else {
        sample
    });
    let found = sniffed.map_err(unreadable)?.dialect.delimiter;
    let most =
        |test: &dyn Fn(&str) -> bool| 2 * lines.iter().filter(|it| test(it)).count() >= lines.len();
    let has_number = |line: &str| {
        let mut cells = line.split_whitespace();
        cells.clone().count() > 1 && cells.any(|cell| cell.parse::<f64>().is_ok())
    };
    let is_name = |line: &&str| find_name(expected, line.trim_matches([' ', '"'])).is_ok();
    // In a file of one column the sniffer offers the spaces and slashes within the cells.
    Ok(match DELIMITERS.contains(&found) {
        true if most(&|line| line.contains(char::from(found))) => found,
        _ if most(&has_number)
            && !lines.iter().take(1).any(is_name)
            && !most(&|it| it.contains([',', ';', '\t', '|'])) =>
        {
            b' '
        }
        true => found,
        false => b',',
    })
}

struct DelimitedRecords {
    reader: csv::Reader<Take<ByteStream>>,
    source: Delimited,
    flaws: Vec<(usize, &'static str)>,
    /// Stands in for the caller's record while that is read as bytes.
    spare: Option<StringRecord>,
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
        let mut bytes =
            std::mem::replace(record, self.spare.take().unwrap_or_default()).into_byte_record();
        let read = self.reader.read_byte_record(&mut bytes);
        self.flaws.clear();
        let text = StringRecord::from_byte_record(bytes).unwrap_or_else(|error| {
            let bytes = error.into_byte_record();
            let flawed = (0..bytes.len()).filter(|&at| str::from_utf8(&bytes[at]).is_err());
            let place = |at| {
                bytes
                    .iter()
                    .take(at)
                    .filter(|it| !(self.source.is_aligned && it.is_empty()))
                    .count()
            };
            self.flaws.extend(flawed.map(|at| (place(at), NOT_UTF8)));
            StringRecord::from_byte_record_lossy(bytes)
        });
        self.spare = Some(std::mem::replace(record, text));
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
        if self.source.is_aligned {
            *record = record.iter().filter(|cell| !cell.is_empty()).collect();
        }
        let is_read = read.map_err(|error| format!("can't be read: {error}"))?;
        Ok(is_read && !(self.source.has_blank_rows && record.as_slice() == END_MARK.trim()))
    }

    fn fraction(&self) -> f64 {
        self.source.file.fraction()
    }

    fn flaws(&self) -> &[(usize, &'static str)] {
        &self.flaws
    }
}
