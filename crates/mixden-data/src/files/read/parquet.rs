//! Batches from a Parquet file, decoding only the columns that are asked for.

use std::borrow::Cow;

use crate::{Error, Result, limits};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use rayon::prelude::*;

use super::shared_file::SharedFile;
use super::{Batch, Batches, unreadable};
use crate::files::Cells;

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
                return Err(Error::BadColumn {
                    column: self.names[position].clone(),
                    problem:
                        "holds lists or structures; flatten it, or leave it out with `--ignore`"
                            .into(),
                });
            }
            Ok((leaf, column))
        };
        let columns = positions.iter().map(column).collect::<Result<_>>()?;
        Ok(ParquetBatches {
            file: self,
            columns,
            readers: Vec::new(),
            next_group: 0,
            left_in_group: 0,
            rows_read: 0,
        })
    }
}

/// One pass over a Parquet file.
pub(crate) struct ParquetBatches<'a> {
    file: &'a Parquet,
    columns: Vec<(usize, ColumnDescPtr)>,
    readers: Vec<ColumnReader>,
    next_group: usize,
    left_in_group: usize,
    rows_read: usize,
}

impl ParquetBatches<'_> {
    fn open_next_group(&mut self) -> Result<(), ParquetError> {
        let group = self.file.reader.get_row_group(self.next_group)?;
        let readers = self.columns.iter().map(|(leaf, _)| group.get_column_reader(*leaf));
        self.readers = readers.collect::<Result<_, _>>()?;
        self.left_in_group = usize::try_from(group.metadata().num_rows())?;
        self.next_group += 1;
        Ok(())
    }
}

impl Batches for ParquetBatches<'_> {
    fn read(&mut self, most: usize) -> Result<Batch> {
        while self.left_in_group == 0 && self.next_group < self.file.reader.num_row_groups() {
            self.open_next_group().map_err(unreadable)?;
        }
        let rows = most.min(self.left_in_group);
        let decoded =
            self.readers.par_iter_mut().zip(&self.columns).map(|(reader, (_, column))| {
                decode(reader, column, rows).map_err(|error| Error::BadColumn {
                    column: column.name().into(),
                    problem: format!("can't be read after row {}: {error}", self.rows_read),
                })
            });
        let mut columns = decoded.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        // A file with no row groups has no readers.
        columns.resize(self.columns.len(), Cells::Numbers(Vec::new()));
        self.left_in_group -= rows;
        self.rows_read += rows;
        let total = self.file.reader.metadata().file_metadata().num_rows().max(1);
        Ok(Batch { rows, columns, fraction: self.rows_read as f64 / total as f64 })
    }
}

fn decode(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
) -> Result<Cells, ParquetError> {
    use {ColumnReader as Reader, ConvertedType as Converted};
    macro_rules! cells {
        ($reader:ident, $convert:expr) => {
            read($reader, column, rows, $convert)?
        };
    }
    let logical = column.logical_type_ref();
    if column.converted_type() == Converted::DECIMAL && column.type_precision() > 38 {
        return Err(ParquetError::NYI("decimals of more than 38 digits".into()));
    }
    let decimals = |digits| Cells::Decimals {
        digits,
        precision: column.type_precision(),
        scale: column.type_scale(),
    };
    let flatten = |cells: Vec<Option<_>>| cells.into_iter().map(Option::flatten).collect();
    let utc = !matches!(logical, Some(LogicalType::Timestamp(time)) if !time.is_adjusted_to_u_t_c);
    let in_nanos =
        matches!(logical, Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS);
    let is_half = logical == Some(&LogicalType::Float16)
        && column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY;
    Ok(match (reader, column.converted_type()) {
        (Reader::BoolColumnReader(r), _) => Cells::Booleans(cells!(r, |&value| value)),
        (Reader::FloatColumnReader(r), _) => Cells::Numbers(cells!(r, |&value| value.into())),
        (Reader::DoubleColumnReader(r), _) => Cells::Numbers(cells!(r, |&value| value)),
        (Reader::Int32ColumnReader(r), Converted::DATE) => Cells::Days(cells!(r, |&days| days)),
        (Reader::Int32ColumnReader(r), Converted::DECIMAL) => {
            decimals(cells!(r, |&digits| digits.into()))
        }
        (Reader::Int32ColumnReader(r), Converted::UINT_32) => {
            Cells::Integers(cells!(r, |&bits| bits.cast_unsigned().into()))
        }
        (Reader::Int32ColumnReader(r), _) => Cells::Integers(cells!(r, |&value| value.into())),
        (Reader::Int64ColumnReader(r), Converted::DECIMAL) => {
            decimals(cells!(r, |&digits| digits.into()))
        }
        (Reader::Int64ColumnReader(r), Converted::UINT_64) => {
            Cells::Unsigned(cells!(r, |&bits| bits.cast_unsigned()))
        }
        (Reader::Int64ColumnReader(r), Converted::TIMESTAMP_MILLIS) => Cells::Times {
            ticks: cells!(r, |&millis| millis.saturating_mul(1000)),
            in_nanos: false,
            utc,
        },
        (Reader::Int64ColumnReader(r), Converted::TIMESTAMP_MICROS) => {
            Cells::Times { ticks: cells!(r, |&micros| micros), in_nanos: false, utc }
        }
        (Reader::Int64ColumnReader(r), _) if in_nanos => {
            Cells::Times { ticks: cells!(r, |&nanos| nanos), in_nanos, utc }
        }
        (Reader::Int64ColumnReader(r), _) => Cells::Integers(cells!(r, |&value| value)),
        (Reader::Int96ColumnReader(r), _) => {
            Cells::Times { ticks: cells!(r, |time| time.to_micros()), in_nanos: false, utc: false }
        }
        (Reader::ByteArrayColumnReader(r), Converted::DECIMAL) => {
            decimals(flatten(cells!(r, |bytes| big_endian(bytes.data()))))
        }
        (Reader::FixedLenByteArrayColumnReader(r), Converted::DECIMAL) => {
            if column.type_length() > 16 {
                return Err(ParquetError::NYI("decimals of more than 16 bytes".into()));
            }
            decimals(flatten(cells!(r, |bytes| big_endian(bytes.data()))))
        }
        (Reader::FixedLenByteArrayColumnReader(r), _) if is_half => {
            Cells::Numbers(cells!(r, |bytes| {
                bytes
                    .data()
                    .try_into()
                    .map_or(f64::NAN, |bits| half::f16::from_le_bytes(bits).into())
            }))
        }
        (Reader::FixedLenByteArrayColumnReader(r), _) => {
            Cells::Text(cells!(r, |bytes| hexadecimal(bytes.data())).into_iter().collect())
        }
        (Reader::ByteArrayColumnReader(r), _) => {
            let cells = cells!(r, Clone::clone);
            Cells::Text(
                cells.iter().map(|cell| cell.as_ref().map(|bytes| text(bytes.data()))).collect(),
            )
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
    Ok(match column.max_def_level() {
        0 => values.map(Some).collect(),
        present => levels
            .iter()
            .map(|&level| if level == present { values.next() } else { None })
            .collect(),
    })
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
