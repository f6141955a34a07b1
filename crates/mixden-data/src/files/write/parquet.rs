//! Rows as Parquet, in row groups of a bounded size.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::files::cells::Cells;

/// Chunks are gathered until they have this many cells: a file takes only 32,767 row groups, and
/// the description of each stays in memory.
const GROUP_CELLS: usize = 1 << 21;

pub(super) struct ParquetWriter<W: Write + Send> {
    /// The destination, until the first chunk tells the columns' types.
    waiting: Option<W>,
    file: Option<SerializedFileWriter<W>>,
    /// The chunks of the next row group.
    chunks: Vec<Vec<Cells>>,
    cells: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W) -> Self {
        Self { waiting: Some(out), file: None, chunks: Vec::new(), cells: 0 }
    }

    /// Adds a chunk. The first comes with the names, and gives each column its type.
    pub fn write(&mut self, names: Option<Vec<String>>, columns: &[Cells]) -> Result<()> {
        if let (Some(names), Some(out)) = (names, self.waiting.take()) {
            let fields = names.iter().zip(columns).map(|(name, cells)| field(name, cells));
            let schema = Type::group_type_builder("schema");
            let schema = schema.with_fields(fields.collect::<Result<_>>()?).build()?;
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
            self.file =
                Some(SerializedFileWriter::new(out, schema.into(), properties.build().into())?);
        }
        if self.cells >= GROUP_CELLS {
            self.write_group()?;
        }
        self.cells += columns.iter().map(Cells::rows).sum::<usize>();
        self.chunks.push(columns.to_vec());
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        self.write_group()?;
        self.file.ok_or_else(not_started)?.into_inner()
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.as_mut().ok_or_else(not_started)?.next_row_group()?;
        let mut position = 0;
        while let Some(mut column) = group.next_column()? {
            self.chunks.iter().try_for_each(|chunk| append(&mut column, &chunk[position]))?;
            column.close()?;
            position += 1;
        }
        self.chunks.clear();
        self.cells = 0;
        group.close().map(drop)
    }
}

fn append(column: &mut SerializedColumnWriter, cells: &Cells) -> Result<()> {
    match cells {
        Cells::Text(texts) => {
            write::<ByteArrayType>(column, texts.iter().map(|text| text.map(Into::into)))
        }
        Cells::Bytes(values) => {
            write::<ByteArrayType>(column, values.iter().map(|it| it.clone().map(Into::into)))
        }
        Cells::Numbers(values) => write::<DoubleType>(column, values.iter().copied()),
        Cells::Integers(values) | Cells::Times { ticks: values, .. } => {
            write::<Int64Type>(column, values.iter().copied())
        }
        Cells::Unsigned(values) => {
            write::<Int64Type>(column, values.iter().map(|value| value.map(u64::cast_signed)))
        }
        Cells::Decimals { digits, .. } => {
            let bytes = |digits: i128| digits.to_be_bytes().to_vec().into();
            write::<FixedLenByteArrayType>(column, digits.iter().map(|digits| digits.map(bytes)))
        }
        Cells::Booleans(values) => write::<BoolType>(column, values.iter().copied()),
        Cells::Days(days) => write::<Int32Type>(column, days.iter().copied()),
    }
}

fn not_started() -> ParquetError {
    ParquetError::General("no chunk has been written".into())
}

fn field(name: &str, cells: &Cells) -> Result<Arc<Type>> {
    let (physical, logical) = match cells {
        Cells::Text(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Cells::Bytes(_) => (Physical::BYTE_ARRAY, None),
        Cells::Numbers(_) => (Physical::DOUBLE, None),
        Cells::Integers(_) => (Physical::INT64, None),
        Cells::Unsigned(_) => (Physical::INT64, Some(LogicalType::integer(64, false))),
        Cells::Booleans(_) => (Physical::BOOLEAN, None),
        Cells::Days(_) => (Physical::INT32, Some(LogicalType::Date)),
        Cells::Decimals { precision, scale, .. } => {
            (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(*scale, *precision)))
        }
        Cells::Times { in_nanos, utc, .. } => {
            let unit = if *in_nanos { TimeUnit::NANOS } else { TimeUnit::MICROS };
            (Physical::INT64, Some(LogicalType::timestamp(*utc, unit)))
        }
    };
    let mut field = Type::primitive_type_builder(name, physical);
    if let Cells::Decimals { precision, scale, .. } = *cells {
        field = field.with_length(16).with_precision(precision).with_scale(scale);
    }
    field.with_repetition(Repetition::OPTIONAL).with_logical_type(logical).build().map(Arc::new)
}

fn write<T: DataType>(
    column: &mut SerializedColumnWriter,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let mut levels = Vec::new();
    let values: Vec<_> =
        cells.inspect(|cell| levels.push(i16::from(cell.is_some()))).flatten().collect();
    column.typed::<T>().write_batch(&values, Some(&levels), None).map(drop)
}
