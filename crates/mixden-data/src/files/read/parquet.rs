//! Batches from a Parquet file, decoding only the columns that are asked for.

use std::borrow::Cow;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use rayon::prelude::*;

use super::batch::{Batches, CellBatch, unreadable};
use super::shared_file::SharedFile;
use crate::error::{Error, Result};
use crate::files::cells::Cells;
use crate::limits;

/// A Parquet file and its top-level columns.
pub(crate) struct Parquet {
    reader: SerializedFileReader<SharedFile>,
    pub names: Vec<String>,
    /// For each name, its first leaf in the schema.
    leaves: Vec<usize>,
}

impl Parquet {
    pub fn open(file: SharedFile) -> Result<Self> {
        let reader = SerializedFileReader::new(file).map_err(unreadable)?;
        let schema = reader.metadata().file_metadata().schema_descr();
        let mut leaves: Vec<usize> = (0..schema.num_columns()).collect();
        leaves.dedup_by_key(|leaf| schema.get_column_root_idx(*leaf));
        // pandas saves an unnamed index under this name, and doesn't count it as a column.
        leaves.retain(|&leaf| !schema.get_column_root(leaf).name().starts_with("__index_level_"));
        limits::COLUMNS.check(leaves.len())?;
        let names =
            leaves.iter().map(|&leaf| schema.get_column_root(leaf).name().to_owned()).collect();
        Ok(Self { reader, names, leaves })
    }

    pub fn batches(&self, positions: &[usize]) -> Result<ParquetBatches<'_>> {
        let schema = self.reader.metadata().file_metadata().schema_descr();
        let column = |&position: &usize| {
            let leaf = self.leaves[position];
            let column = schema.column(leaf);
            if column.max_rep_level() > 0 || column.path().parts().len() > 1 {
                let problem =
                    "holds lists or structures; flatten it, or leave it out with `--ignore`";
                return Err(Error::column(&self.names[position], problem));
            }
            Ok((leaf, column))
        };
        let columns = positions.iter().map(column).collect::<Result<_>>()?;
        let readers = Vec::new();
        Ok(ParquetBatches { file: self, columns, readers, next_group: 0, left: 0, rows_read: 0 })
    }
}

/// One pass over a Parquet file.
pub(crate) struct ParquetBatches<'a> {
    file: &'a Parquet,
    columns: Vec<(usize, ColumnDescPtr)>,
    readers: Vec<ColumnReader>,
    next_group: usize,
    /// Rows not yet read from the open row group.
    left: usize,
    rows_read: usize,
}

impl ParquetBatches<'_> {
    fn open_next_group(&mut self) -> Result<(), ParquetError> {
        let group = self.file.reader.get_row_group(self.next_group)?;
        let readers = self.columns.iter().map(|(leaf, _)| group.get_column_reader(*leaf));
        self.readers = readers.collect::<Result<_, _>>()?;
        self.left = usize::try_from(group.metadata().num_rows())?;
        self.next_group += 1;
        Ok(())
    }
}

impl Batches for ParquetBatches<'_> {
    fn read(&mut self, most: usize) -> Result<CellBatch> {
        while self.left == 0 && self.next_group < self.file.reader.num_row_groups() {
            self.open_next_group().map_err(unreadable)?;
        }
        let rows = most.min(self.left);
        let decoded =
            self.readers.par_iter_mut().zip(&self.columns).map(|(reader, (_, column))| {
                let problem =
                    |error| format!("can't be read after row {}: {error}", self.rows_read);
                decode(reader, column, rows)
                    .map_err(|error| Error::column(column.name(), problem(error)))
            });
        let mut columns = decoded.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        // A file with no row groups has no readers.
        columns.resize(self.columns.len(), Cells::Numbers(Vec::new()));
        self.left -= rows;
        self.rows_read += rows;
        let total = self.file.reader.metadata().file_metadata().num_rows().max(1);
        Ok(CellBatch { rows, columns, fraction: self.rows_read as f64 / total as f64 })
    }
}

fn decode(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
) -> Result<Cells, ParquetError> {
    use {ColumnReader::*, ConvertedType as Converted};
    macro_rules! cells {
        ($reader:ident, $convert:expr) => {
            read($reader, column, rows, $convert)?
        };
    }
    let logical = column.logical_type_ref();
    let (precision, scale) = (column.type_precision(), column.type_scale());
    if column.converted_type() == Converted::DECIMAL && precision > 38 {
        return Err(ParquetError::NYI("decimals of more than 38 digits".into()));
    }
    let decimals = |digits| Cells::Decimals { digits, precision, scale };
    let flatten = |cells: Vec<Option<_>>| cells.into_iter().map(Option::flatten).collect();
    let utc = !matches!(logical, Some(LogicalType::Timestamp(time)) if !time.is_adjusted_to_u_t_c);
    let in_nanos =
        matches!(logical, Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS);
    let times = |ticks| Cells::Times { ticks, in_nanos, utc };
    Ok(match (reader, column.converted_type()) {
        (BoolColumnReader(r), _) => Cells::Booleans(cells!(r, |&value| value)),
        (FloatColumnReader(r), _) => Cells::Numbers(cells!(r, |&value| value.into())),
        (DoubleColumnReader(r), _) => Cells::Numbers(cells!(r, |&value| value)),
        (Int32ColumnReader(r), Converted::DATE) => Cells::Days(cells!(r, |&days| days)),
        (Int32ColumnReader(r), Converted::DECIMAL) => decimals(cells!(r, |&digits| digits.into())),
        (Int32ColumnReader(r), Converted::UINT_32) => {
            Cells::Integers(cells!(r, |&bits| bits.cast_unsigned().into()))
        }
        (Int32ColumnReader(r), _) => Cells::Integers(cells!(r, |&value| value.into())),
        (Int64ColumnReader(r), Converted::DECIMAL) => decimals(cells!(r, |&digits| digits.into())),
        (Int64ColumnReader(r), Converted::UINT_64) => {
            Cells::Unsigned(cells!(r, |&bits| bits.cast_unsigned()))
        }
        (Int64ColumnReader(r), Converted::TIMESTAMP_MILLIS) => {
            times(cells!(r, |&millis| millis.saturating_mul(1000)))
        }
        (Int64ColumnReader(r), converted)
            if in_nanos || converted == Converted::TIMESTAMP_MICROS =>
        {
            times(cells!(r, |&ticks| ticks))
        }
        (Int64ColumnReader(r), _) => Cells::Integers(cells!(r, |&value| value)),
        (Int96ColumnReader(r), _) => {
            Cells::Times { ticks: cells!(r, |time| time.to_micros()), in_nanos: false, utc: false }
        }
        (ByteArrayColumnReader(r), Converted::DECIMAL) => {
            decimals(flatten(cells!(r, |bytes| big_endian(bytes.data()))))
        }
        (FixedLenByteArrayColumnReader(r), Converted::DECIMAL) => {
            if column.type_length() > 16 {
                return Err(ParquetError::NYI("decimals of more than 16 bytes".into()));
            }
            decimals(flatten(cells!(r, |bytes| big_endian(bytes.data()))))
        }
        (FixedLenByteArrayColumnReader(r), _) if logical == Some(&LogicalType::Float16) => {
            let half = |bytes: &[u8]| bytes.try_into().map(half::f16::from_le_bytes);
            Cells::Numbers(cells!(r, |bytes| half(bytes.data()).map_or(f64::NAN, f64::from)))
        }
        (FixedLenByteArrayColumnReader(r), _) => {
            Cells::Text(cells!(r, |bytes| hexadecimal(bytes.data())).into_iter().collect())
        }
        (ByteArrayColumnReader(r), _) => {
            let cells = cells!(r, Clone::clone);
            let texts = cells.iter().map(|cell| cell.as_ref().map(|bytes| text(bytes.data())));
            Cells::Text(texts.collect())
        }
    })
}

/// The next `rows` cells of a column.
fn read<T: DataType, V>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    rows: usize,
    convert: impl Fn(&T::T) -> V,
) -> Result<Vec<Option<V>>, ParquetError> {
    let (mut levels, mut values) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    let (found, ..) = reader.read_records(rows, Some(&mut levels), None, &mut values)?;
    if found != rows {
        return Err(ParquetError::EOF("the column ends early".into()));
    }
    let mut values = values.iter().map(convert);
    let present = column.max_def_level();
    if present == 0 {
        return Ok(values.map(Some).collect());
    }
    Ok(levels.iter().map(|&level| if level == present { values.next() } else { None }).collect())
}

/// A two's-complement integer of up to 16 bytes.
fn big_endian(bytes: &[u8]) -> Option<i128> {
    let mut padded = [if *bytes.first()? >= 0x80 { 0xff } else { 0 }; 16];
    padded[16usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
    Some(i128::from_be_bytes(padded))
}

/// Bytes that aren't text are spelt out, so that different ones stay different.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| hexadecimal(bytes).into(), Cow::from)
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
