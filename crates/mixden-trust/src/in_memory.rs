//! Brings the rows of a table, or a sample of them, into memory.

use std::collections::HashMap;

use mixden::{Column, Error, Frame, Model, Result, Source};
use mixden_data::MISSING_CODE;

use crate::random::RandomUse;

/// Rows of a table.
pub(crate) struct NumberedRows {
    pub frame: Frame,
    /// Each row's place in the table, counted from 1.
    pub numbers: Vec<usize>,
}

/// Every row.
pub(crate) fn all(source: &dyn Source) -> Result<Frame> {
    Ok(gather(source, |frame| Ok((0..frame.rows()).collect()))?.frame)
}

/// The rows with a target and some weight; if there are more than `most`, a random `most` or so.
pub(crate) fn sample(
    model: &Model,
    source: &dyn Source,
    most: usize,
    seed: u64,
) -> Result<NumberedRows> {
    sample_of(source, |frame| Ok(model.schema().observed(frame)?.usable_rows()), most, seed)
}

/// The same, among the rows of each chunk that are `usable`.
pub(crate) fn sample_of(
    source: &dyn Source,
    usable: impl Fn(&Frame) -> Result<Vec<usize>>,
    most: usize,
    seed: u64,
) -> Result<NumberedRows> {
    let mut count = 0;
    source.scan(&mut |frame| usable(frame).map(|rows: Vec<usize>| count += rows.len()))?;
    let (share, mut seen) = (most as f64 / count as f64, 0);
    gather(source, |frame| {
        let mut rows = usable(frame)?;
        rows.retain(|_| {
            seen += 1;
            RandomUse::Rows.uniform(seed, seen) < share
        });
        Ok(rows)
    })
}

fn gather(
    source: &dyn Source,
    mut choose: impl FnMut(&Frame) -> Result<Vec<usize>>,
) -> Result<NumberedRows> {
    let (mut columns, mut numbers) = (Vec::<(String, GrowingColumn)>::new(), Vec::new());
    source.scan(&mut |frame| {
        if columns.is_empty() {
            let named = frame.names().iter().zip(frame.columns());
            columns.extend(named.map(|(name, column)| (name.clone(), GrowingColumn::like(column))));
        }
        let rows = choose(frame)?;
        columns.iter_mut().zip(frame.columns()).for_each(|((_, to), from)| to.extend(from, &rows));
        numbers.extend(rows.iter().map(|row| frame.first_row() + row + 1));
        Ok(())
    })?;
    if numbers.is_empty() {
        return Err(Error::no_usable_rows());
    }
    let frame = Frame::new(columns.into_iter().map(|(name, growing)| (name, growing.column)))?;
    Ok(NumberedRows { frame, numbers })
}

/// A column that is being put together from chunks, each of which numbers its levels its own way.
struct GrowingColumn {
    column: Column,
    known: HashMap<String, u32>,
}

impl GrowingColumn {
    fn like(column: &Column) -> Self {
        let column = match column {
            Column::Categorical { .. } => Column::Categorical { levels: vec![], codes: vec![] },
            _ => column.select(&[]),
        };
        Self { column, known: HashMap::new() }
    }

    fn extend(&mut self, from: &Column, rows: &[usize]) {
        match (&mut self.column, from) {
            (
                Column::Numeric(to) | Column::Date(to),
                Column::Numeric(from) | Column::Date(from),
            ) => {
                to.extend(rows.iter().map(|&row| from[row]));
            }
            (
                Column::Categorical { levels, codes },
                Column::Categorical { levels: names, codes: from },
            ) => {
                let mut code = |name: &String| {
                    self.known.get(name).copied().unwrap_or_else(|| {
                        self.known.insert(name.clone(), levels.len() as u32);
                        levels.push(name.clone());
                        levels.len() as u32 - 1
                    })
                };
                let name = |&row: &usize| names.get(from[row] as usize);
                codes.extend(rows.iter().map(|row| name(row).map_or(MISSING_CODE, &mut code)));
            }
            // A source that changes a column's kind is caught when the lengths are compared.
            _ => {}
        }
    }
}

/// The rows from the earliest to the latest, and their times.
pub(crate) fn time_order(frame: &Frame, column: &str) -> Result<(Vec<usize>, Vec<f64>)> {
    let times = frame.times(column)?;
    if let Some(row) = times.iter().position(|time| !time.is_finite()) {
        let problem = "every row needs a finite time".into();
        return Err(Error::BadCell { row: row + 1, column: column.into(), problem });
    }
    let mut order = Vec::from_iter(0..times.len());
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let sorted = order.iter().map(|&row| times[row]).collect();
    Ok((order, sorted))
}
