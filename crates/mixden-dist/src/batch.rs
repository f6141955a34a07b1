//! Matching a query's arguments to rows, and running the rows in parallel.

use rayon::prelude::*;

use crate::{Distribution, Error};

/// The most values that a grid of results, or a set of samples, may hold: 4 GB of them.
pub const MAX_VALUES: usize = 500_000_000;

/// Rough costs of one result, in evaluations of each component. They only size parallel jobs.
pub(crate) mod cost {
    pub const EVALUATION: usize = 1;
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

impl Distribution {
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

    /// Fills `len` results of `width` items each. Every job has a `scratch` of its own.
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
        let run = |(job, out): (usize, &mut [T])| {
            let mut scratch = scratch();
            for (offset, out) in out.chunks_mut(width).enumerate() {
                result(&mut scratch, job * per_job + offset, out);
            }
        };
        if len <= per_job {
            run((0, &mut out));
        } else {
            out.par_chunks_mut(per_job * width).enumerate().for_each(run);
        }
        out
    }
}
