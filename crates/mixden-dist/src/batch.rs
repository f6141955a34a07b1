//! Matching a query's arguments to rows, and running the rows in parallel.

use rayon::prelude::*;

use crate::row::{Row, RowReader};
use crate::table::Table;
use crate::{Distribution, Error, Memory};

/// The most values that a grid of results, or a set of samples, may hold: 4 GB of them.
pub const MAX_VALUES: usize = 500_000_000;

/// Rough costs of one result, in evaluations of each component. They only size parallel jobs.
pub(crate) mod cost {
    pub const EVALUATION: usize = 1;
    pub const ROOT: usize = 4;
    pub const INTEGRAL: usize = 100;
    pub const NESTED_INTEGRAL: usize = 10_000;
}

/// The component evaluations that make a job worth handing to another thread.
const JOB_SIZE: usize = 20_000;

/// A query's argument, matched to the rows of a batch.
pub(crate) struct Argument<'a> {
    values: &'a [f64],
    width: usize,
    rows: usize,
    /// The number of results.
    pub len: usize,
}

impl<'a> Argument<'a> {
    /// The row and the values that give result `index`.
    pub fn get(&self, index: usize) -> (usize, &'a [f64]) {
        let start = if self.values.len() == self.width { 0 } else { index * self.width };
        (if self.rows == 1 { 0 } else { index }, &self.values[start..][..self.width])
    }
}

pub(crate) fn check_numbers(name: &'static str, values: &[f64]) -> Result<(), Error> {
    let position = values.iter().position(|value| value.is_nan());
    position.map_or(Ok(()), |position| Err(Error::NotANumber { name, position }))
}

pub(crate) fn check_probabilities(name: &'static str, values: &[f64]) -> Result<(), Error> {
    match values.iter().position(|value| !(0.0..=1.0).contains(value)) {
        Some(position) => Err(Error::Probability { name, position, value: values[position] }),
        None => Ok(()),
    }
}

/// Refuses a result whose axes multiply to more than [`MAX_VALUES`], or than memory can hold.
pub(crate) fn check_size(what: &'static str, axes: &[usize]) -> Result<(), Error> {
    let values = axes.iter().fold(1, |size: u128, &axis| size.saturating_mul(axis as u128));
    if values > MAX_VALUES as u128 {
        return Err(Error::TooManyValues { what, values, limit: MAX_VALUES });
    }
    Memory::query(what).check::<f64>(values as usize)
}

impl Distribution {
    pub(crate) fn require_one_target(&self, query: &'static str) -> Result<(), Error> {
        match self.dims() {
            1 => Ok(()),
            dims => Err(Error::OneTargetQuery { query, dims }),
        }
    }

    /// `width` results for each row of a single target.
    pub(crate) fn each_row<T: Clone + Default + Send>(
        &self,
        width: usize,
        cost: usize,
        result: impl Fn(&Row, &mut [T]) + Sync,
    ) -> Vec<T> {
        let scratch = || RowReader::new(self);
        self.fill((self.len(), width), cost, scratch, |rows, row, out| result(rows.get(row), out))
    }

    /// One result for each row of a single target, from many evaluations of its density.
    pub(crate) fn each_curve<T: Clone + Default + Send>(
        &self,
        result: impl Fn(&Row) -> T + Sync,
    ) -> Vec<T> {
        let table = Table::new(&self.components);
        let scratch = || RowReader::new(self).with(table.as_ref());
        self.fill((self.len(), 1), cost::INTEGRAL, scratch, |rows, row, out| {
            out[0] = result(rows.get(row))
        })
    }

    /// One result for each pair of a row of a single target and its argument.
    pub(crate) fn each_pair(
        &self,
        (query, name): (&'static str, &'static str),
        values: &[f64],
        cost: usize,
        result: impl Fn(&Row, f64) -> f64 + Sync,
    ) -> Result<Vec<f64>, Error> {
        self.require_one_target(query)?;
        let argument = self.argument(name, values, 1)?;
        Ok(self.fill(
            (argument.len, 1),
            cost,
            || RowReader::new(self),
            |rows, index, out| {
                let (row, value) = argument.get(index);
                out[0] = result(rows.get(row), value[0]);
            },
        ))
    }

    /// rows × points results: `joint` at each point for several targets, else `single`.
    pub(crate) fn each_crossing(
        &self,
        query: &'static str,
        points: &[f64],
        cost: usize,
        single: impl Fn(&Row, f64) -> f64 + Sync,
        joint: impl Fn(usize, &[f64]) -> f64 + Sync,
    ) -> Result<Vec<f64>, Error> {
        let (dims, found) = (self.dims(), points.len());
        if found % dims != 0 {
            return Err(Error::Shape { name: "ys", expected: found.next_multiple_of(dims), found });
        }
        let count = found / dims;
        check_numbers("ys", points)?;
        check_size(query, &[self.len(), count])?;
        Ok(self.fill(
            (self.len() * count, 1),
            cost,
            || RowReader::new(self),
            |rows, index, out| {
                out[0] = match &points[index % count * dims..][..dims] {
                    &[y] => single(rows.get(index / count), y),
                    y => joint(index / count, y),
                };
            },
        ))
    }

    /// Matches `values`, in groups of `width`, to the rows.
    pub(crate) fn argument<'a>(
        &self,
        name: &'static str,
        values: &'a [f64],
        width: usize,
    ) -> Result<Argument<'a>, Error> {
        let (rows, found) = (self.len(), values.len());
        let groups = found / width;
        if found % width != 0 || (rows != 1 && groups != 1 && groups != rows) {
            return Err(Error::ArgumentLength { name, found, rows, width });
        }
        check_numbers(name, values)?;
        Ok(Argument { values, width, rows, len: if rows == 1 { groups } else { rows } })
    }

    /// Fills `len` results of `width` items each. Each run of jobs has a `scratch` of its own.
    pub(crate) fn fill<T: Clone + Default + Send, S>(
        &self,
        (len, width): (usize, usize),
        cost: usize,
        scratch: impl Fn() -> S + Sync,
        result: impl Fn(&mut S, usize, &mut [T]) + Sync,
    ) -> Vec<T> {
        let mut out = vec![T::default(); len * width];
        if out.is_empty() {
            return out;
        }
        let per_job = JOB_SIZE.div_ceil(cost.saturating_mul(self.components.count).max(1));
        let run = |scratch: &mut S, (job, out): (usize, &mut [T])| {
            for (offset, out) in out.chunks_mut(width).enumerate() {
                result(scratch, job * per_job + offset, out);
            }
        };
        if len <= per_job {
            run(&mut scratch(), (0, &mut out));
        } else {
            out.par_chunks_mut(per_job * width).enumerate().for_each_init(&scratch, run);
        }
        out
    }
}
