//! Tables in memory, and the chunked sources that they come from.

use std::collections::HashMap;
use std::sync::Arc;

use crate::cells::view::ColumnView;
use crate::column::{Column, MISSING_CODE};
use crate::error::{Error, Result};
use crate::limits;
use crate::names::find_name;

/// What a table's own types or metadata say of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    /// It labels the rows, and so is no input.
    Index,
    /// Its values are levels, whatever they look like.
    Categories,
}

/// Named columns of equal length: a whole table, or one chunk of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    names: Vec<String>,
    positions: Arc<HashMap<String, usize>>,
    columns: Vec<Column>,
    rows: usize,
    first_row: usize,
    declared: Vec<(String, Declared)>,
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
        let mut positions = HashMap::with_capacity(names.len());
        for (name, column) in names.iter().zip(&columns) {
            let refuse = |problem: String| Err(Error::column(name, problem));
            if positions.insert(name.clone(), positions.len()).is_some() {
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
        Ok(Self {
            names,
            positions: positions.into(),
            columns,
            rows,
            first_row: 0,
            declared: Vec::new(),
        })
    }

    /// Marks this as a chunk with `first_row` rows before it, so that errors name the right row.
    pub fn starting_at(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// Adds what the table says of some of its columns, by name.
    pub fn declaring(self, declared: Vec<(String, Declared)>) -> Self {
        Self { declared, ..self }
    }

    pub(crate) fn declared(&self, name: &str) -> Option<Declared> {
        self.declared.iter().find(|(other, _)| other == name).map(|(_, declared)| *declared)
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

    /// The position of a column, by the rule of [`find_name`].
    pub fn position(&self, name: &str) -> Result<usize> {
        self.positions
            .get(name)
            .map_or_else(|| find_name(&self.names, name), |&position| Ok(position))
    }

    /// A column, by the rule of [`find_name`].
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.position(name)?])
    }

    /// A column of numbers or dates, even in text, as the numbers that order its rows.
    pub fn times(&self, name: &str) -> Result<Vec<f64>> {
        Ok(self.view(self.position(name)?).times()?.into_owned())
    }

    pub(crate) fn view(&self, position: usize) -> ColumnView<'_> {
        let (name, column) = (&self.names[position], &self.columns[position]);
        ColumnView { name, column, first_row: self.first_row }
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|column| column.select(rows)).collect();
        Self {
            names: self.names.clone(),
            positions: Arc::clone(&self.positions),
            columns,
            rows: rows.len(),
            first_row: 0,
            declared: self.declared.clone(),
        }
    }
}

/// A table that can be read in chunks, as often as needed.
pub trait Source {
    /// Passes each chunk to `visit`, in order. All chunks have the same names and column kinds.
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()>;

    /// How many rows there are, if that is known without reading them. It only measures progress.
    fn known_rows(&self) -> Option<usize> {
        None
    }
}

impl Source for Frame {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn known_rows(&self) -> Option<usize> {
        Some(self.rows)
    }
}
