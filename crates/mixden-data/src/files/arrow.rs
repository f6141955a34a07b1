//! What each Arrow type means, for Parquet and Feather files and for tables in Python alike.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, RecordBatchReader, new_empty_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};

use super::cells::Cells;
use super::convert::{Conversion, stated_kind};
use crate::cells::evidence::Want;
use crate::cells::span::ticks_in_seconds;
use crate::column::Column;
use crate::error::{Error, Result};
use crate::frame::Declared;

/// The cells of the column `name`. Durations and times of day become seconds.
pub(super) fn cells(name: &str, array: &dyn Array) -> Result<Cells> {
    use {DataType as Type, TimeUnit::*};
    fn each<T: ArrowPrimitiveType, V>(
        array: &dyn Array,
        convert: impl Fn(T::Native) -> V,
    ) -> Vec<Option<V>> {
        let array = array.as_primitive::<T>();
        match array.null_count() {
            0 => array.values().iter().map(|&value| Some(convert(value))).collect(),
            _ => array.iter().map(|value| value.map(&convert)).collect(),
        }
    }
    fn bytes<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Cells {
        Cells::Bytes(cells.map(|cell| cell.map(Vec::from)).collect())
    }
    macro_rules! seconds {
        ($type:ty, $per_second:expr) => {
            Cells::Numbers(each::<$type, _>(array, |ticks| {
                ticks_in_seconds(ticks.into(), $per_second)
            }))
        };
    }
    let decimals = |digits: Vec<Option<i128>>, precision: u8, scale: i8| match scale {
        0.. => Cells::Decimals { digits, precision: precision.into(), scale: scale.into() },
        _ => nearest(digits.into_iter().map(|it| it.map(|it| it.to_string())).collect(), scale),
    };
    Ok(match *array.data_type() {
        Type::Null => Cells::Numbers(vec![None; array.len()]),
        Type::Boolean => Cells::Booleans(array.as_boolean().iter().collect()),
        Type::Int8 => Cells::Integers(each::<Int8Type, _>(array, i64::from)),
        Type::Int16 => Cells::Integers(each::<Int16Type, _>(array, i64::from)),
        Type::Int32 => Cells::Integers(each::<Int32Type, _>(array, i64::from)),
        Type::Int64 => Cells::Integers(each::<Int64Type, _>(array, |value| value)),
        Type::UInt8 => Cells::Integers(each::<UInt8Type, _>(array, i64::from)),
        Type::UInt16 => Cells::Integers(each::<UInt16Type, _>(array, i64::from)),
        Type::UInt32 => Cells::Integers(each::<UInt32Type, _>(array, i64::from)),
        Type::UInt64 => Cells::Unsigned(each::<UInt64Type, _>(array, |value| value)),
        Type::Float16 => Cells::Numbers(each::<Float16Type, _>(array, f64::from)),
        Type::Float32 => Cells::Numbers(each::<Float32Type, _>(array, f64::from)),
        Type::Float64 => Cells::Numbers(each::<Float64Type, _>(array, |value| value)),
        Type::Decimal32(p, s) => decimals(each::<Decimal32Type, _>(array, i128::from), p, s),
        Type::Decimal64(p, s) => decimals(each::<Decimal64Type, _>(array, i128::from), p, s),
        Type::Decimal128(p, s) => decimals(each::<Decimal128Type, _>(array, |it| it), p, s),
        Type::Decimal256(_, s) => nearest(each::<Decimal256Type, _>(array, |it| it.to_string()), s),
        Type::Date32 => Cells::Days(each::<Date32Type, _>(array, |days| days)),
        Type::Date64 => {
            Cells::Days(each::<Date64Type, _>(array, |ms| ms.div_euclid(86_400_000) as i32))
        }
        Type::Timestamp(unit, ref zone) => {
            let ticks = match unit {
                Second => each::<TimestampSecondType, _>(array, |it| it.saturating_mul(1_000_000)),
                Millisecond => {
                    each::<TimestampMillisecondType, _>(array, |it| it.saturating_mul(1000))
                }
                Microsecond => each::<TimestampMicrosecondType, _>(array, |it| it),
                Nanosecond => each::<TimestampNanosecondType, _>(array, |it| it),
            };
            Cells::Times { ticks, in_nanos: unit == Nanosecond, utc: zone.is_some() }
        }
        Type::Time32(Second) => seconds!(Time32SecondType, 1),
        Type::Time32(Millisecond) => seconds!(Time32MillisecondType, 1000),
        Type::Time64(Microsecond) => seconds!(Time64MicrosecondType, 1_000_000),
        Type::Time64(Nanosecond) => seconds!(Time64NanosecondType, 1_000_000_000),
        Type::Duration(Second) => seconds!(DurationSecondType, 1),
        Type::Duration(Millisecond) => seconds!(DurationMillisecondType, 1000),
        Type::Duration(Microsecond) => seconds!(DurationMicrosecondType, 1_000_000),
        Type::Duration(Nanosecond) => seconds!(DurationNanosecondType, 1_000_000_000),
        Type::Utf8 => Cells::Text(array.as_string::<i32>().iter().collect()),
        Type::LargeUtf8 => Cells::Text(array.as_string::<i64>().iter().collect()),
        Type::Utf8View => Cells::Text(array.as_string_view().iter().collect()),
        Type::Binary => bytes(array.as_binary::<i32>().iter()),
        Type::LargeBinary => bytes(array.as_binary::<i64>().iter()),
        Type::BinaryView => bytes(array.as_binary_view().iter()),
        Type::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().iter()),
        Type::Dictionary(..) => {
            let coded = array.as_any_dictionary();
            let checked = Some(arrow_select::take::TakeOptions { check_bounds: true });
            let plain = arrow_select::take::take(coded.values(), coded.keys(), checked);
            cells(name, &plain.map_err(|_| Error::column(name, "a code has no level"))?)?
        }
        Type::Interval(_) => return refuse(name, "calendar intervals"),
        Type::RunEndEncoded(..) => return refuse(name, "runs of values"),
        _ => return refuse(name, "lists or structures"),
    })
}

/// No rows of a column, which show its type, unless that can't be read.
pub(super) fn no_cells(name: &str, field: &Field) -> Result<Cells> {
    match field.data_type() {
        nested if nested.is_nested() => refuse(name, "lists or structures"),
        plain => cells(name, &new_empty_array(plain)),
    }
}

/// Refuses pandas's periods, which are saved as counts that only pandas can date.
pub(super) fn refuse_periods(name: &str, field: &Field) -> Result<()> {
    match field.extension_type_name() {
        Some("pandas.period") => {
            Err(Error::column(name, "holds pandas periods; convert them with `to_timestamp`"))
        }
        _ => Ok(()),
    }
}

fn refuse(name: &str, what: &str) -> Result<Cells> {
    let problem = format!(
        "holds {what}, not numbers, text or dates; flatten it, or leave it out (`--ignore`)"
    );
    Err(Error::column(name, problem))
}

fn nearest(digits: Vec<Option<String>>, scale: i8) -> Cells {
    let value = |digits| format!("{digits}e{}", -i32::from(scale)).parse().ok();
    Cells::Numbers(digits.into_iter().map(|digits| digits.and_then(value)).collect())
}

/// What a schema says of each of its columns.
pub(super) fn declared(schema: &Schema) -> Vec<Option<Declared>> {
    let pandas = schema.metadata().get("pandas").and_then(|text| serde_json::from_str(text).ok());
    let pandas: serde_json::Value = pandas.unwrap_or_default();
    let index = pandas["index_columns"].as_array().map_or(&[][..], Vec::as_slice);
    let of = |field: &arrow_schema::FieldRef| match field.data_type() {
        _ if index.iter().any(|name| name == field.name()) => Some(Declared::Index),
        DataType::Dictionary(..) => Some(Declared::Categories),
        _ => None,
    };
    schema.fields().iter().map(of).collect()
}

/// An Arrow table in memory, whose columns are converted one at a time.
pub struct ArrowColumns {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl ArrowColumns {
    /// Takes all the batches of a stream.
    pub fn new(reader: impl RecordBatchReader) -> Result<Self> {
        let (schema, batches) = (reader.schema(), reader.collect::<Result<_, _>>());
        let batches =
            batches.map_err(|error| Error::BadTable(format!("can't be read: {error}")))?;
        Ok(Self { schema, batches })
    }

    /// The name of each column, and what the schema says of it.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Option<Declared>)> {
        self.schema.fields().iter().map(|field| field.name().as_str()).zip(declared(&self.schema))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The column at a position, as its type says or else `as_levels`. Errors call it `name`.
    pub fn column(&self, position: usize, name: &str, as_levels: bool) -> Result<Column> {
        /// Rows converted at once, so that no second copy of a whole column is made.
        const BLOCK_ROWS: usize = 1 << 16;
        let field =
            self.schema.fields().get(position).ok_or_else(|| Error::missing_column(&[], name))?;
        refuse_periods(name, field)?;
        let empty = no_cells(name, field)?;
        let kind = stated_kind(&empty, if as_levels { Want::Text } else { Want::Any });
        let conversion = Conversion {
            name: name.into(),
            kind,
            is_inferred: false,
            is_typed: true,
            declared: None,
        };
        let (mut column, mut known) = (conversion.apply(&empty, 0)?, Default::default());
        for array in self.batches.iter().map(|batch| batch.column(position)) {
            for start in (0..array.len()).step_by(BLOCK_ROWS) {
                let block = array.slice(start, BLOCK_ROWS.min(array.len() - start));
                column.append(conversion.apply(&cells(name, &block)?, column.len())?, &mut known);
            }
        }
        Ok(column)
    }
}
