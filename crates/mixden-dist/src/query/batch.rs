//! Matching a query's arguments to rows, and running the rows in parallel.

use rayon::prelude::*;

use crate::mixture::{joint_row::JointRow, kernel_cdfs::KernelCdfs, target_row::TargetRow};
use crate::space::kind::Censoring;
use crate::watch::{COMPUTING, checkpoint, each_job};
use crate::{distribution::Distribution, error::Error, memory::Memory};

/// The most values that a grid of results, or a set of samples, may hold: 4 GB of them.
pub const MAX_VALUES: usize = 500_000_000;

/// The rough cost of one result, which sizes parallel jobs.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// Of each component.
    pub evaluations: usize,
    /// Whether rows of one target should read shared kernels from [`KernelCdfs`].
    pub is_tabled: bool,
}

impl Cost {
    pub const EVALUATION: Self = Self::of(1);
    pub const ROOT: Self = Self::of(4);
    pub const INTEGRAL: Self = Self::of(100);
    /// An integral or a scan across the bulk of a distribution.
    pub const CURVE: Self = Self { is_tabled: true, ..Self::INTEGRAL };
    pub const NESTED_INTEGRAL: Self = Self::of(10_000);

    pub const fn of(evaluations: usize) -> Self {
        Self { evaluations, is_tabled: false }
    }
}

/// The component evaluations that make a job worth handing to another thread.
const JOB_SIZE: usize = 20_000;

/// A query's argument, matched to the rows of a batch.
pub(crate) struct RowArguments<'a> {
    pub values: &'a [f64],
    width: usize,
    /// How many results in turn read the same row.
    pub per_row: usize,
    /// The number of results.
    pub len: usize,
}

impl<'a> RowArguments<'a> {
    /// The row and the values that give result `index`.
    pub fn get(&self, index: usize) -> (usize, &'a [f64]) {
        (index / self.per_row, &self.values[index * self.width % self.values.len()..][..self.width])
    }
}

/// Reads rows of a batch, keeping the last one and its memory.
pub(crate) struct RowReader<'a> {
    batch: &'a Distribution,
    table: Option<&'a KernelCdfs>,
    single: (Option<usize>, TargetRow<'a>),
    joint: Option<(usize, JointRow<'a>)>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Distribution, table: Option<&'a KernelCdfs>) -> Self {
        let single = (None, TargetRow::of(batch.space.first(), batch.components.family, []));
        Self { batch, table, single, joint: None }
    }

    /// A row of one target.
    pub fn get(&mut self, row: usize) -> &TargetRow<'a> {
        if self.single.0 != Some(row) {
            let tails = self.batch.row_tails(row);
            self.without_tails(row).mixture.joined.extend(tails);
            self.single.0 = Some(row);
        }
        &self.single.1
    }

    /// A row of one target as its mixture has it, which the caller may change.
    pub fn without_tails(&mut self, row: usize) -> &mut TargetRow<'a> {
        let (loaded, single) = &mut self.single;
        (*loaded, single.mass_weights) = (None, self.batch.row_mass_weights(row));
        single.mixture.set(self.batch.components.parts(row));
        single.mixture.joined.clear();
        if let Some(table) = self.table {
            single.mixture.curve.set(table, self.batch.components.row_weights(row));
        }
        single
    }

    /// A row of several targets.
    pub fn joint(&mut self, row: usize) -> &mut JointRow<'a> {
        self.joint.take_if(|(loaded, _)| *loaded != row);
        &mut self.joint.get_or_insert_with(|| (row, self.batch.joint_row(row))).1
    }

    pub fn ln_likelihood(&mut self, row: usize, y: &[f64], censoring: Censoring) -> f64 {
        match *y {
            [y] => self.get(row).ln_likelihood(y, censoring),
            _ => self.joint(row).ln_density(y),
        }
    }
}

fn check_numbers(name: &'static str, values: &[f64]) -> Result<(), Error> {
    let position = values.iter().position(|value| value.is_nan());
    position.map_or(Ok(()), |position| Err(Error::NotANumber { name, position }))
}

pub(crate) fn check_one_or_each(
    name: &'static str,
    found: usize,
    rows: usize,
) -> Result<(), Error> {
    let fits = found == 1 || found == rows;
    if fits { Ok(()) } else { Err(Error::ArgumentLength { name, found, rows, width: 1 }) }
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

    /// Matches `values`, in groups of `width`, to the rows.
    pub(crate) fn argument<'a>(
        &self,
        name: &'static str,
        values: &'a [f64],
        width: usize,
    ) -> Result<RowArguments<'a>, Error> {
        let (rows, found) = (self.len(), values.len());
        let groups = found / width;
        if found % width != 0 || (rows != 1 && groups != 1 && groups != rows) {
            return Err(Error::ArgumentLength { name, found, rows, width });
        }
        check_numbers(name, values)?;
        let per_row = if rows == 1 { groups } else { 1 };
        Ok(RowArguments { values, width, per_row, len: rows * per_row })
    }

    /// Matches values of the targets to the rows.
    pub(crate) fn points<'a>(&self, y: &'a [f64]) -> Result<RowArguments<'a>, Error> {
        self.argument("y", y, self.dims())
    }

    /// Pairs every row with every point.
    pub(crate) fn crossed<'a>(
        &self,
        query: &'static str,
        ys: &'a [f64],
    ) -> Result<RowArguments<'a>, Error> {
        let (width, found) = (self.dims(), ys.len());
        if found % width != 0 {
            return Err(Error::Shape {
                name: "ys",
                expected: found.next_multiple_of(width),
                found,
            });
        }
        let per_row = found / width;
        check_numbers("ys", ys)?;
        check_size(query, &[self.len(), per_row])?;
        Ok(RowArguments { values: ys, width, per_row, len: self.len() * per_row })
    }

    /// One result for each row.
    pub(crate) fn each_row<T: Clone + Default + Send>(
        &self,
        cost: Cost,
        result: impl Fn(&mut RowReader, usize) -> T + Sync,
    ) -> Vec<T> {
        self.fill(self.len(), 1, cost, |rows, row, out| out[0] = result(rows, row))
    }

    /// One result for each pair of a row and its argument.
    pub(crate) fn each_pair<T: Clone + Default + Send>(
        &self,
        pairs: RowArguments,
        cost: Cost,
        result: impl Fn(&mut RowReader, (usize, &[f64])) -> T + Sync,
    ) -> Vec<T> {
        self.fill(pairs.len, 1, cost, |rows, index, out| out[0] = result(rows, pairs.get(index)))
    }

    /// [`Self::each_pair`] for a `query` of one target, whose argument is one number.
    pub(crate) fn each_value<T: Clone + Default + Send>(
        &self,
        (query, name): (&'static str, &'static str),
        values: &[f64],
        cost: Cost,
        result: impl Fn(&TargetRow, f64) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        self.require_one_target(query)?;
        let pairs = self.argument(name, values, 1)?;
        Ok(self.each_pair(pairs, cost, |rows, (row, value)| result(rows.get(row), value[0])))
    }

    /// Fills `len` results of `width` items each.
    pub(crate) fn fill<T: Clone + Default + Send>(
        &self,
        len: usize,
        width: usize,
        cost: Cost,
        result: impl Fn(&mut RowReader, usize, &mut [T]) + Sync,
    ) -> Vec<T> {
        let mut out = vec![T::default(); len * width];
        if out.is_empty() {
            return out;
        }
        let table = cost.is_tabled.then(|| KernelCdfs::new(&self.components)).flatten();
        let reader = || RowReader::new(self, table.as_ref());
        let per_job = JOB_SIZE.div_ceil(cost.evaluations.saturating_mul(self.components.count));
        let run = |rows: &mut RowReader, (job, out): (usize, &mut [T])| {
            for (offset, out) in out.chunks_mut(width).enumerate() {
                result(rows, job * per_job + offset, out);
            }
        };
        if len <= per_job {
            checkpoint();
            run(&mut reader(), (0, &mut out));
        } else {
            each_job(COMPUTING, out.par_chunks_mut(per_job * width).enumerate(), reader, run);
        }
        out
    }
}
