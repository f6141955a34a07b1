//! NumPy columns as a source of frames. Only one chunk is copied at a time.

use std::collections::HashMap;
use std::ops::Range;

use mixden::dist::watch::WorkStage;
use mixden_data::limits::ROW_MEMORY;
use mixden_data::{Column, Declared, Frame, MISSING_CODE, Roles, Source};
use numpy::ndarray::Axis;
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::OrRaised;

const CHUNK_ROWS: usize = 16_384;

/// The values of a column, where Python keeps them. A level of `None` is a gap.
enum NumpyColumn {
    Numbers(Py<PyArray1<f64>>),
    Singles(Py<PyArray1<f32>>),
    Dates(Py<PyArray1<f64>>),
    Levels(Py<PyArray1<u32>>, Vec<Option<String>>),
}

/// A column from Python: its name, its kind, its values or codes, any levels, and whether it is
/// the table's index.
type NumpyColumnParts<'py> = (String, String, Bound<'py, PyAny>, Vec<Option<String>>, bool);

/// Named columns of equal length, and their roles.
#[pyclass(frozen, name = "Table", module = "mixden._mixden")]
pub struct PyTable {
    columns: Vec<(String, NumpyColumn)>,
    declared: Vec<(String, Declared)>,
    #[pyo3(get)]
    pub rows: usize,
    pub roles: Roles,
}

#[pymethods]
impl PyTable {
    #[new]
    fn new(columns: Vec<NumpyColumnParts>, rows: usize, roles: Option<&str>) -> OrRaised<Self> {
        let indexes = columns.iter().filter(|(.., is_index)| *is_index);
        let declared = indexes.map(|(name, ..)| (name.clone(), Declared::Index)).collect();
        let columns = columns.into_iter().map(|(name, kind, values, levels, _)| {
            let cells = match &*kind {
                "levels" => NumpyColumn::Levels(values.cast_into()?.unbind(), levels),
                "dates" => NumpyColumn::Dates(values.cast_into()?.unbind()),
                "singles" => NumpyColumn::Singles(values.cast_into()?.unbind()),
                _ => NumpyColumn::Numbers(values.cast_into()?.unbind()),
            };
            Ok((name, cells))
        });
        let roles = roles.map(serde_json::from_str).transpose()?.unwrap_or_default();
        Ok(Self { columns: columns.collect::<PyResult<_>>()?, declared, rows, roles })
    }
}

impl PyTable {
    /// A copy of some rows. A frame with no columns has no rows, so it gets a blank one.
    pub fn frame(&self, py: Python, rows: Range<usize>) -> OrRaised<Frame> {
        // Whoever reads the frame numbers its rows too.
        ROW_MEMORY.check::<f64>(rows.len() * (self.columns.len() + 2))?;
        let columns =
            self.columns.iter().map(|(name, cells)| Ok((&**name, cells.copy(py, &rows)?)));
        let mut columns = columns.collect::<PyResult<Vec<_>>>()?;
        if columns.is_empty() {
            columns.push(("", Column::Numeric(vec![f64::NAN; rows.len()])));
        }
        Ok(Frame::new(columns)?.starting_at(rows.start).declaring(self.declared.clone()))
    }

    /// The rows, `size` at a time.
    fn chunks(&self, size: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.rows).step_by(size).map(move |start| start..self.rows.min(start + size))
    }

    /// Does `work` on `size` rows at a time, as a stage with this `name`.
    pub fn map_chunks<T>(
        &self,
        (name, size): (&'static str, usize),
        work: impl Fn(&Frame) -> mixden::Result<T>,
    ) -> OrRaised<Vec<T>> {
        let stage = WorkStage::begin(name, self.rows);
        let results = self.chunks(size).map(|rows| {
            let frame = Python::attach(|py| self.frame(py, rows))?;
            let result = work(&frame)?;
            stage.advance(frame.rows());
            Ok(result)
        });
        results.collect()
    }

    /// Scans this as the part of a larger table that has `first_row` rows before it.
    pub fn scan_from(
        &self,
        first_row: usize,
        visit: &mut dyn FnMut(&Frame) -> mixden::Result<()>,
    ) -> mixden::Result<()> {
        self.chunks(CHUNK_ROWS).try_for_each(|rows| {
            let start = first_row + rows.start;
            let frame = Python::attach(|py| {
                py.check_signals()?;
                self.frame(py, rows)
            });
            visit(&frame.map_err(|error| error.into_engine())?.starting_at(start))
        })
    }
}

impl Source for PyTable {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> mixden::Result<()>) -> mixden::Result<()> {
        self.scan_from(0, visit)
    }

    fn known_rows(&self) -> Option<usize> {
        Some(self.rows)
    }
}

impl NumpyColumn {
    fn copy(&self, py: Python, rows: &Range<usize>) -> PyResult<Column> {
        Ok(match self {
            Self::Numbers(values) => Column::Numeric(copy(values.bind(py), rows, |value| value)?),
            Self::Singles(values) => Column::Numeric(copy(values.bind(py), rows, f64::from)?),
            Self::Dates(values) => Column::Date(copy(values.bind(py), rows, |value| value)?),
            Self::Levels(codes, all) => {
                // A chunk takes only the levels that it uses, or unique text would cost rows².
                let (mut levels, mut renumbered) = (Vec::new(), HashMap::new());
                let codes = copy(codes.bind(py), rows, |code| {
                    *renumbered.entry(code).or_insert_with(|| match all.get(code as usize) {
                        Some(Some(level)) => {
                            levels.push(level.clone());
                            levels.len() as u32 - 1
                        }
                        _ => MISSING_CODE,
                    })
                })?;
                Column::Categorical { levels, codes }
            }
        })
    }
}

fn copy<T: Element + Copy, U>(
    array: &Bound<PyArray1<T>>,
    rows: &Range<usize>,
    convert: impl FnMut(T) -> U,
) -> PyResult<Vec<U>> {
    let array = array.try_readonly()?;
    let values = array.as_array();
    if rows.start > rows.end || rows.end > values.len() {
        return Err(PyValueError::new_err("a column is shorter than its table"));
    }
    Ok(values.slice_axis(Axis(0), rows.clone().into()).iter().copied().map(convert).collect())
}
