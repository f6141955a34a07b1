//! Batches from Parquet and Arrow files, or a folder of them. Only the needed columns are decoded.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatchReader, new_null_array};
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use indexmap::IndexMap;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as Physical;
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

use super::batch::{Batches, CellBatch, unreadable};
use super::folder::{self, Keys};
use super::shared_file::SharedFile;
use super::signature::Signature;
use crate::error::{Error, Result};
use crate::files::arrow;
use crate::files::cells::Cells;
use crate::frame::Declared;
use crate::limits;

type ArrayReader = Box<dyn RecordBatchReader + Send>;

enum Layout {
    Parquet(ArrowReaderMetadata),
    ArrowFile,
    ArrowStream,
}

/// Where a part's bytes are. A folder may have more files than can be open at once.
enum Location {
    Open(SharedFile),
    Path(PathBuf),
}

/// One file of a table.
struct Part {
    location: Location,
    layout: Layout,
    schema: SchemaRef,
    keys: Keys,
}

impl Part {
    fn open(file: SharedFile, keys: Keys) -> Result<Self> {
        let (schema, layout) = match Signature::of(&file.magic().map_err(unreadable)?)? {
            Signature::Parquet => {
                let metadata = parquet_metadata(&file)?;
                (metadata.schema().clone(), Layout::Parquet(metadata))
            }
            Signature::ArrowFile => {
                (ipc(&file, &Layout::ArrowFile, None)?.schema(), Layout::ArrowFile)
            }
            Signature::ArrowStream => {
                (ipc(&file, &Layout::ArrowStream, None)?.schema(), Layout::ArrowStream)
            }
            _ => {
                return Err(Error::BadTable(
                    "a folder is read only if its files are Parquet or Feather".into(),
                ));
            }
        };
        Ok(Self { location: Location::Open(file), layout, schema, keys })
    }

    fn file(&self) -> Result<SharedFile> {
        match &self.location {
            Location::Open(file) => Ok(file.clone()),
            Location::Path(path) => SharedFile::open(path).map_err(unreadable),
        }
    }

    /// Readers of the given ascending fields: for Parquet several, so that threads can share them.
    fn readers(
        &self,
        file: &SharedFile,
        fields: &[usize],
        rows: usize,
    ) -> Result<Vec<ArrayReader>> {
        let Layout::Parquet(metadata) = &self.layout else {
            return Ok(vec![ipc(file, &self.layout, Some(fields.into()))?]);
        };
        let reader = |fields: &[usize]| {
            let mask = ProjectionMask::roots(metadata.parquet_schema(), fields.iter().copied());
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone());
            let reader = builder.with_projection(mask).with_batch_size(rows).build();
            Ok(Box::new(reader.map_err(unreadable)?) as _)
        };
        match fields.len().div_ceil(4 * rayon::current_num_threads()) {
            0 => Ok(vec![reader(&[])?]),
            each => fields.chunks(each).map(reader).collect(),
        }
    }
}

fn ipc(file: &SharedFile, layout: &Layout, fields: Option<Vec<usize>>) -> Result<ArrayReader> {
    let reader = BufReader::new(file.clone());
    Ok(match layout {
        Layout::ArrowStream => Box::new(StreamReader::try_new(reader, fields).map_err(damaged)?),
        _ => Box::new(
            FileReader::try_new(reader, fields)
                .map_err(|error| unopened(error, wide_in_feather(file)))?,
        ),
    })
}

fn damaged(error: impl std::fmt::Display) -> Error {
    unreadable(format!("it may be cut short or damaged ({error})"))
}

/// Arrow has no 128-bit integers, and opens no file in which Polars has saved a `wide` column.
fn unopened(error: impl std::fmt::Display, wide: Option<String>) -> Error {
    let problem = "holds 128-bit integers, which aren't read from files; cast it to 64 bits";
    wide.map_or_else(|| damaged(error), |name| Error::column(&name, problem))
}

fn wide_in_parquet(file: &SharedFile) -> Option<String> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::load(file, options).ok()?;
    let mut fields = metadata.schema().fields().iter();
    Some(fields.find(|it| *it.data_type() == DataType::FixedSizeBinary(16))?.name().clone())
}

fn wide_in_feather(file: &SharedFile) -> Option<String> {
    let end = file.len().checked_sub(10)?;
    let length = read_footer_length(file.get_bytes(end, 10).ok()?[..].try_into().ok()?).ok()?;
    let footer = file.get_bytes(end.checked_sub(length as u64)?, length).ok()?;
    let mut fields = arrow_ipc::root_as_footer(&footer).ok()?.schema()?.fields()?.iter();
    let wide = fields.find(|it| it.type_as_int().is_some_and(|int| int.bitWidth() == 128))?;
    wide.name().map(String::from)
}

fn parquet_metadata(file: &SharedFile) -> Result<ArrowReaderMetadata> {
    let metadata = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())
        .map_err(|error| unopened(error, wide_in_parquet(file)))?;
    let roots = metadata.parquet_schema().root_schema().get_fields();
    let is_old =
        |at: usize| roots[at].is_primitive() && roots[at].get_physical_type() == Physical::INT96;
    if !(0..roots.len()).any(is_old) {
        return Ok(metadata);
    }
    // In nanoseconds, Spark's timestamps would wrap around after the year 2262.
    let fields =
        metadata.schema().fields().iter().enumerate().map(|(at, field)| match is_old(at) {
            true => field
                .as_ref()
                .clone()
                .with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None)),
            false => field.as_ref().clone(),
        });
    let schema =
        Schema::new_with_metadata(Vec::from_iter(fields), metadata.schema().metadata().clone());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(damaged)
}

/// A table whose files state the type of each column.
pub(crate) struct Typed {
    parts: Vec<Part>,
    pub names: Vec<String>,
    pub fields: Vec<Field>,
    pub declared: Vec<Option<Declared>>,
}

impl Typed {
    pub fn of_file(file: SharedFile) -> Result<Self> {
        Self::new(vec![Part::open(file, Keys::new())?])
    }

    pub fn of_folder(path: &Path) -> Result<Self> {
        let part = |(path, keys): (PathBuf, Keys)| {
            let part =
                SharedFile::open(&path).map_err(unreadable).and_then(|it| Part::open(it, keys));
            let part =
                part.map_err(|error| Error::BadTable(format!("{}: {error}", path.display())))?;
            Ok(Part { location: Location::Path(path), ..part })
        };
        match folder::files(path, &Keys::new())? {
            files if files.is_empty() => Err(Error::BadTable("the folder has no files".into())),
            files => Self::new(files.into_iter().map(part).collect::<Result<_>>()?),
        }
    }

    fn new(parts: Vec<Part>) -> Result<Self> {
        let mut columns = IndexMap::<&String, (Field, Option<Declared>)>::new();
        for Part { schema, .. } in &parts {
            let mut seen = std::collections::HashSet::new();
            for (field, declared) in schema.fields().iter().zip(arrow::declared(schema)) {
                if !seen.insert(field.name()) {
                    return Err(Error::column(field.name(), "two columns have this name"));
                }
                let (known, own) = (
                    columns
                        .entry(field.name())
                        .or_insert((Field::new("", DataType::Null, true), None)),
                    field.data_type(),
                );
                // pandas makes floats of a part's whole numbers if it has a gap.
                if known.0.data_type().is_null()
                    || known.0.data_type().is_integer() && own.is_floating()
                {
                    *known = (field.as_ref().clone(), declared);
                }
            }
        }
        for (key, _) in parts.iter().flat_map(|part| &part.keys) {
            columns.entry(key).or_insert((Field::new(key, DataType::Utf8, true), None));
        }
        // pandas saves an unnamed index under this name, and doesn't count it as a column.
        columns.retain(|name, _| !name.starts_with("__index_level_"));
        limits::COLUMNS.check(columns.len())?;
        let names = columns.keys().copied().cloned().collect();
        let (fields, declared) = columns.into_values().unzip();
        Ok(Self { parts, names, fields, declared })
    }

    /// No rows of a column, which show its type.
    pub fn empty(&self, position: usize) -> Result<Cells> {
        arrow::no_cells(&self.names[position], &self.fields[position])
    }

    pub fn batches(&self, positions: &[usize]) -> Result<TypedBatches<'_>> {
        let columns =
            positions.iter().map(|&at| Ok((at, self.empty(at)?))).collect::<Result<_>>()?;
        Ok(TypedBatches { table: self, columns, open: None, next_part: 0, rows_read: 0 })
    }
}

/// The part that is being read.
struct OpenPart {
    file: SharedFile,
    readers: Vec<ArrayReader>,
    /// For each column of the pass, its place among the arrays that the readers give.
    places: Vec<Option<usize>>,
    arrays: Vec<ArrayRef>,
    /// The rows of `arrays` that are yet to be given.
    left: std::ops::Range<usize>,
}

/// One pass over a typed table.
pub(crate) struct TypedBatches<'a> {
    table: &'a Typed,
    /// The position of each column, and none of its rows.
    columns: Vec<(usize, Cells)>,
    open: Option<OpenPart>,
    next_part: usize,
    rows_read: usize,
}

impl TypedBatches<'_> {
    /// Decodes until some rows are at hand. False at the end.
    fn fill(&mut self, most: usize) -> Result<bool> {
        loop {
            if let Some(open) = &mut self.open {
                if !open.left.is_empty() {
                    return Ok(true);
                }
                let decoded: Vec<_> = open.readers.par_iter_mut().map(Iterator::next).collect();
                let place = |error| damaged(format!("after row {}: {error}", self.rows_read));
                let decoded =
                    decoded.into_iter().flatten().collect::<Result<Vec<_>, _>>().map_err(place)?;
                if let Some(rows) = decoded.first().map(|batch| batch.num_rows()) {
                    if decoded.len() < open.readers.len()
                        || decoded.iter().any(|it| it.num_rows() != rows)
                    {
                        return Err(damaged("a column ends early"));
                    }
                    open.arrays =
                        decoded.iter().flat_map(|batch| batch.columns()).cloned().collect();
                    open.left = 0..rows;
                    continue;
                }
            }
            let Some(part) = self.table.parts.get(self.next_part) else { return Ok(false) };
            let names = part.schema.fields().iter().map(|field| field.name());
            let places = std::collections::HashMap::<_, _>::from_iter(names.zip(0usize..));
            let found = Vec::from_iter(
                self.columns.iter().map(|(at, _)| places.get(&self.table.names[*at]).copied()),
            );
            let mut fields = Vec::from_iter(found.iter().flatten().copied());
            fields.sort_unstable();
            fields.dedup();
            let places =
                found.iter().map(|it| it.and_then(|it| fields.binary_search(&it).ok())).collect();
            let file = part.file()?;
            let readers = part.readers(&file, &fields, most)?;
            self.open = Some(OpenPart { file, readers, places, arrays: Vec::new(), left: 0..0 });
            self.next_part += 1;
        }
    }
}

impl Batches for TypedBatches<'_> {
    fn read(&mut self, most: usize) -> Result<CellBatch> {
        let (has_rows, table) = (self.fill(most)?, self.table);
        let Some(open) = self.open.as_mut().filter(|_| has_rows) else {
            let columns = self.columns.iter().map(|(_, empty)| empty.clone()).collect();
            return Ok(CellBatch { rows: 0, columns, labelled: Vec::new(), fraction: 1.0 });
        };
        let (start, rows, part) = (open.left.start, most.min(open.left.len()), self.next_part - 1);
        let arrays = &open.arrays;
        let column = |((position, empty), place): (&(usize, Cells), &Option<usize>)| {
            let name = &table.names[*position];
            let key = || table.parts[part].keys.iter().find(|(key, _)| key == name);
            let array = place.map(|place| arrays[place].slice(start, rows));
            let cells = match (array.filter(|it| it.logical_null_count() < rows), key()) {
                (Some(array), _) => arrow::cells(name, &array)?,
                (None, Some((_, value))) if place.is_none() => {
                    Cells::Text(std::iter::repeat_n(value.as_ref(), rows).collect())
                }
                (None, _) => {
                    arrow::cells(name, &new_null_array(table.fields[*position].data_type(), rows))?
                }
            };
            match (cells, empty) {
                (Cells::Integers(whole), Cells::Numbers(_)) => {
                    Ok(Cells::Numbers(whole.into_iter().map(|it| it.map(|it| it as f64)).collect()))
                }
                (cells, _) if cells.select(&[]) == *empty => Ok(cells),
                _ => Err(Error::cell(
                    self.rows_read,
                    name,
                    "has another type here than in the folder's other files",
                )),
            }
        };
        let columns: Vec<_> = self.columns.par_iter().zip(&open.places).map(column).collect();
        let columns = columns.into_iter().collect::<Result<_>>()?;
        open.left.start += rows;
        self.rows_read += rows;
        let within = match &table.parts[..] {
            [Part { layout: Layout::Parquet(file), .. }] => {
                self.rows_read as f64 / file.metadata().file_metadata().num_rows().max(1) as f64
            }
            _ => open.file.fraction(),
        };
        let fraction = (part as f64 + within) / table.parts.len() as f64;
        Ok(CellBatch { rows, columns, labelled: Vec::new(), fraction })
    }
}
