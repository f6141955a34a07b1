//! Tables in memory, and the chunked sources that they come from.

use std::collections::{HashMap, HashSet};

use crate::{Error, Result, limits};

/// The code of a gap in a categorical column.
pub const MISSING_CODE: u32 = u32::MAX;

/// The values of one column, made from a `Vec` of numbers, of strings, or of strings with gaps.
///
/// ```
/// use mixden_data::{Column, Frame, MISSING_CODE};
///
/// let frame = Frame::new([
///     ("town", Column::from(vec!["Oslo", "Bergen", "Oslo"])),
///     ("heating", Column::from(vec![Some("oil"), None, Some("oil")])),
///     ("price", Column::from(vec![4.1, 3.2, f64::NAN])),
/// ])?;
/// let heating = Column::Categorical { levels: vec!["oil".into()], codes: vec![0, MISSING_CODE, 0] };
/// assert_eq!(frame.column("heating")?, &heating);
/// # Ok::<(), mixden_data::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Numbers; NaN is a gap.
    Numeric(Vec<f64>),
    /// Text. The order of the levels, and levels that no row uses, never affect a result.
    Categorical {
        /// The distinct values.
        levels: Vec<String>,
        /// For each row, an index into `levels`, or [`MISSING_CODE`].
        codes: Vec<u32>,
    },
    /// Seconds since 1970; NaN is a gap.
    Date(Vec<f64>),
}

impl Column {
    /// A column of text, in which `None` is a gap.
    pub fn text<'a>(cells: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let (mut levels, mut known) = (Vec::new(), HashMap::new());
        let mut code = |cell: &'a str| {
            *known.entry(cell).or_insert_with(|| {
                levels.push(cell.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = cells.into_iter().map(|cell| cell.map_or(MISSING_CODE, &mut code)).collect();
        Self::Categorical { levels, codes }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numeric(values) | Self::Date(values) => values.len(),
            Self::Categorical { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numeric(values) => Self::Numeric(rows.iter().map(|&row| values[row]).collect()),
            Self::Date(values) => Self::Date(rows.iter().map(|&row| values[row]).collect()),
            Self::Categorical { levels, codes } => Self::Categorical {
                levels: levels.clone(),
                codes: rows.iter().map(|&row| codes[row]).collect(),
            },
        }
    }
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Self::Numeric(values)
    }
}

impl From<Vec<&str>> for Column {
    fn from(cells: Vec<&str>) -> Self {
        Self::text(cells.into_iter().map(Some))
    }
}

impl From<Vec<String>> for Column {
    fn from(cells: Vec<String>) -> Self {
        Self::text(cells.iter().map(|cell| Some(cell.as_str())))
    }
}

impl<S: AsRef<str>> From<Vec<Option<S>>> for Column {
    fn from(cells: Vec<Option<S>>) -> Self {
        Self::text(cells.iter().map(|cell| cell.as_ref().map(S::as_ref)))
    }
}

/// Named columns of equal length: a whole table, or one chunk of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    names: Vec<String>,
    columns: Vec<Column>,
    rows: usize,
    first_row: usize,
}

impl Frame {
    /// Checks that the names are distinct and the columns equally long.
    pub fn new<N: Into<String>, C: Into<Column>>(
        columns: impl IntoIterator<Item = (N, C)>,
    ) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column.into())).unzip();
        limits::COLUMNS.check(names.len())?;
        let rows = columns.first().map_or(0, Column::len);
        let mut seen = HashSet::new();
        for (name, column) in names.iter().zip(&columns) {
            let refuse = |problem: String| Err(Error::BadColumn { column: name.clone(), problem });
            if !seen.insert(name) {
                return refuse("two columns have this name".into());
            }
            if column.len() != rows {
                return refuse(format!("has {} rows, but `{}` has {rows}", column.len(), names[0]));
            }
            if let Column::Categorical { levels, codes } = column
                && codes.iter().any(|&code| code != MISSING_CODE && code as usize >= levels.len())
            {
                return refuse("a code has no level".into());
            }
        }
        Ok(Self { names, columns, rows, first_row: 0 })
    }

    /// Marks this as a chunk with `first_row` rows before it, so that errors name the right row.
    pub fn starting_at(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// How many rows of the table come before this chunk.
    pub fn first_row(&self) -> usize {
        self.first_row
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns, in the order of their names.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|column| column.select(rows)).collect();
        Self { names: self.names.clone(), columns, rows: rows.len(), first_row: 0 }
    }
}

/// A table that can be read in chunks, as often as needed.
pub trait Source {
    /// Passes each chunk to `visit`, in order. All chunks have the same names and column kinds.
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()>;
}

impl Source for Frame {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        visit(self)
    }
}
