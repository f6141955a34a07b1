//! The engine's meaning of Arrow arrays, and of the cells that Python has a type for.

use std::ffi::CStr;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use mixden_data::cells::date::DateOrder;
use mixden_data::files::ArrowColumns;
use mixden_data::{Column, Declared, cells};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::OrRaised;

const STREAM: &CStr = c"arrow_array_stream";

/// A table that was handed over through Arrow's C stream interface.
#[pyclass(frozen, name = "ArrowTable", module = "mixden._mixden")]
pub struct PyArrowTable(ArrowColumns);

#[pymethods]
impl PyArrowTable {
    #[new]
    fn new(table: &Bound<PyAny>) -> OrRaised<Self> {
        let capsule = table.call_method0("__arrow_c_stream__")?;
        let stream =
            capsule.cast::<PyCapsule>().map_err(PyErr::from)?.pointer_checked(Some(STREAM))?;
        // SAFETY: a capsule of this name holds an `ArrowArrayStream`. It is moved out, and marked
        // as released so that the capsule doesn't release it again.
        #[allow(unsafe_code)]
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) };
        let reader = reader.map_err(|_| PyTypeError::new_err("its Arrow type isn't supported"))?;
        Ok(Self(ArrowColumns::new(reader)?))
    }

    /// For each column, its name, and `index` or `categories` if the schema says so.
    #[getter]
    fn fields(&self) -> Vec<(&str, Option<&str>)> {
        let word = |declared| if declared == Declared::Index { "index" } else { "categories" };
        self.0.fields().map(|(name, declared)| (name, declared.map(word))).collect()
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    /// A column's kind, its values or codes, and any levels.
    fn column<'py>(
        &self,
        py: Python<'py>,
        position: usize,
        name: &str,
        as_levels: bool,
    ) -> OrRaised<(&'static str, Bound<'py, PyAny>, Vec<String>)> {
        Ok(match py.detach(|| self.0.column(position, name, as_levels))? {
            Column::Numeric(values) => ("numbers", values.into_pyarray(py).into_any(), Vec::new()),
            Column::Date(values) => ("dates", values.into_pyarray(py).into_any(), Vec::new()),
            Column::Categorical { levels, codes } => {
                ("levels", codes.into_pyarray(py).into_any(), levels)
            }
        })
    }
}

/// NumPy's ticks as seconds; NaT is NaN.
#[pyfunction]
pub fn seconds<'py>(
    ticks: PyReadonlyArray1<'py, i64>,
    per_second: i64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    if per_second < 1 {
        return Err(PyValueError::new_err("a second must have at least one tick"));
    }
    let seconds = ticks.as_array().mapv(|ticks| match ticks {
        i64::MIN => f64::NAN,
        _ => cells::span::ticks_in_seconds(ticks, per_second),
    });
    Ok(seconds.into_pyarray(ticks.py()))
}

/// The seconds since 1970 of an ISO 8601 date, or in a time of day or a duration.
#[pyfunction]
pub fn iso_seconds(text: &str) -> Option<f64> {
    cells::date::parse_iso_date(text).or_else(|| cells::span::parse_span(text))
}

/// The same for any date that reads alike with the day or the month first.
#[pyfunction]
pub fn plain_seconds(text: &str) -> Option<f64> {
    let [first, second] = [DateOrder::DayFirst, DateOrder::MonthFirst]
        .map(|order| cells::date::parse_date(text, order));
    first.filter(|_| first == second).or_else(|| cells::span::parse_span(text))
}

/// The level of some bytes.
#[pyfunction]
pub fn bytes_level(bytes: &[u8]) -> String {
    cells::level::bytes_level(bytes).into_owned()
}
