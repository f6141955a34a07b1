//! Records from CSV and its relatives, gzipped or not, in any common encoding.

use std::io::{self, Read, Take};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use mixden::{Error, Result};

use super::grid::Records;
use super::shared_file::SharedFile;
use super::{ROW_BYTES, unreadable};
use crate::ReadOptions;

const SAMPLE_BYTES: usize = 1 << 16;
const DELIMITERS: &[u8] = b",;\t|";
/// Put after the text. It reads as a blank row, unless a quote that is never closed swallows it.
const END_MARK: &str = "\n\u{1a}\n";

type Stream = Box<dyn Read + Send>;

/// A text file, with its encoding and delimiter.
pub(crate) struct Delimited {
    file: SharedFile,
    encoding: &'static Encoding,
    pub delimiter: u8,
}

impl Delimited {
    pub fn open(file: SharedFile, options: &ReadOptions) -> Result<Self> {
        let encoding = match &options.encoding {
            Some(label) => Encoding::for_label(label.as_bytes())
                .ok_or_else(|| Error::BadTable(format!("no encoding is named `{label}`")))?,
            None => guess_encoding(&file).map_err(unreadable)?,
        };
        let sample =
            text(&file, encoding).and_then(|mut text| sample(&mut text)).map_err(unreadable)?;
        if sample.trim_ascii().is_empty() {
            return Err(Error::BadTable("the file is empty".into()));
        }
        let delimiter = options.delimiter.map_or_else(|| guess_delimiter(&sample), Ok)?;
        Ok(Self { file, encoding, delimiter })
    }

    pub fn records(&self) -> Result<Box<dyn Records>> {
        let text = text(&self.file, self.encoding).map_err(unreadable)?;
        let text: Stream = Box::new(text.chain(END_MARK.as_bytes()));
        let reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(SAMPLE_BYTES)
            .from_reader(text.take(0));
        Ok(Box::new(DelimitedRecords { reader, file: self.file.clone() }))
    }
}

fn bytes(file: &SharedFile) -> io::Result<Stream> {
    Ok(match file.magic()?[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file.clone())),
        _ => Box::new(file.clone()),
    })
}

fn text(file: &SharedFile, encoding: &'static Encoding) -> io::Result<Stream> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(encoding)).bom_override(true).strip_bom(true);
    Ok(Box::new(decoder.build_with_buffer(bytes(file)?, vec![0; SAMPLE_BYTES])?))
}

fn sample(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let mut sample = Vec::with_capacity(SAMPLE_BYTES);
    stream.take(SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
    Ok(sample)
}

/// Shows the detector the file up to a little past its first byte outside ASCII.
fn guess_encoding(file: &SharedFile) -> io::Result<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut stream = bytes(file)?;
    let mut telling_samples = 0;
    while telling_samples < 2 {
        let sample = sample(&mut stream)?;
        telling_samples += usize::from(detector.feed(&sample, sample.is_empty()));
        if sample.is_empty() {
            break;
        }
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

fn guess_delimiter(sample: &[u8]) -> Result<u8> {
    let found = csv_nose::Sniffer::new().sniff_bytes(sample).map_err(unreadable)?.dialect.delimiter;
    // In a file of one column the sniffer offers the spaces and slashes within the cells.
    Ok(if DELIMITERS.contains(&found) { found } else { b',' })
}

struct DelimitedRecords {
    reader: csv::Reader<Take<Stream>>,
    file: SharedFile,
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
        read.map_err(|error| format!("can't be read: {error}"))
    }

    fn fraction(&self) -> f64 {
        self.file.fraction()
    }
}
