//! The posterior on the centres, for cases whose inputs lie in shards.
//!
//! It depends on the cases only through sums, which add up over the shards. Each fold's are kept
//! apart, to be taken out again for its left-out values.

use std::ops::Range;

use mixden_data::{Inputs, Result};
use mixden_kernel::{Buffer, Matrix};
use serde::{Deserialize, Serialize};

use crate::guide::cases::Cases;
use crate::guide::columns::{Columns, Extent};
use crate::guide::posterior::sparse::{Basis, Solution, Sums, panel_runs};
use crate::guide::{prior::Prior, ridge::Ridge};
use crate::progress::Task;
use crate::remote::rows::first_rows;
use crate::remote::{errand::Errand, inputs::Remote};

/// One shard's cases but for their inputs, and what makes their features.
#[derive(Serialize, Deserialize)]
struct Portion {
    columns: Columns,
    extents: Vec<Extent>,
    weights: Vec<f32>,
    targets: Vec<f32>,
    /// The first case of each fold, and then the number of cases.
    starts: Vec<u32>,
    ridge: Ridge,
    prior: Prior,
    centers: Matrix,
}

impl Portion {
    /// Does `work` for each fold, given its number and its runs of cases.
    fn each_fold<T>(
        self,
        inputs: &Inputs,
        task: Task,
        work: impl Fn(&Basis, usize, Vec<Range<usize>>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Self { columns, extents, weights, targets, starts, ridge, prior, centers } = self;
        let (rows, of_rows, scatter) = (first_rows(inputs.rows), Vec::new(), 0.0);
        let cases =
            Cases { inputs, columns, extents, rows, weights, targets, starts, of_rows, scatter };
        let basis = Basis::new(&cases, &ridge, &prior, &centers, task)?;
        let folds = cases.clusters().enumerate();
        folds.map(|(fold, cases)| work(&basis, fold, panel_runs(cases).collect())).collect()
    }
}

/// Asks for each fold's sums.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summing(Portion);

impl Errand for Summing {
    const NAME: &str = "summing";
    type Reply = Vec<Sums>;

    fn run(self, inputs: Inputs, task: Task) -> Result<Vec<Sums>> {
        self.0.each_fold(&inputs, task, |basis, _, runs| basis.sums(&runs, drop, task))
    }
}

/// Asks for cases × targets, under each fold's coefficients.
#[derive(Serialize, Deserialize)]
pub(crate) struct Valuing(Portion, Vec<Vec<Buffer>>);

impl Errand for Valuing {
    const NAME: &str = "valuing";
    type Reply = Vec<f32>;

    fn run(self, inputs: Inputs, task: Task) -> Result<Vec<f32>> {
        let (dims, Self(portion, coefficients)) = (self.0.extents.len(), self);
        let values = portion.each_fold(&inputs, task, |basis, fold, runs| {
            let mut values = vec![0.0; runs.iter().map(Range::len).sum::<usize>() * dims];
            basis.write_values(runs, &coefficients[fold], &mut values, task).map(|()| values)
        });
        Ok(values?.concat())
    }
}

/// The cases' clusters are the folds, and after those any cases that `stay` with their fitted values.
pub(in crate::guide) fn solve(
    cases: &Cases,
    (ridge, prior, centers): (&Ridge, &Prior, &Matrix),
    stays: impl Fn(usize) -> bool,
    remote: &Remote,
    task: Task,
) -> Result<Solution> {
    let folds = cases.clusters().take_while(|fold| !stays(fold.start)).count();
    let starts = [&cases.starts[..=folds], &[cases.count() as u32]].concat();
    let portion = |own: &[usize]| {
        task.advance(0.5 * own.len() as f64 / cases.count() as f64);
        let place = |&start: &u32| own.partition_point(|&case| case < start as usize) as u32;
        Portion {
            columns: cases.columns.clone(),
            extents: cases.extents.clone(),
            weights: own.iter().map(|&case| cases.weights[case]).collect(),
            targets: own.iter().flat_map(|&case| cases.targets_of(case)).copied().collect(),
            starts: starts.iter().map(place).collect(),
            ridge: ridge.clone(),
            prior: prior.clone(),
            centers: centers.clone(),
        }
    };
    let mut sums = Vec::<Sums>::new();
    remote.each_shard(
        &cases.rows,
        |own| Summing(portion(own)),
        |_, found| match &mut sums[..] {
            [] => sums = found,
            sums => sums.iter_mut().zip(&found).for_each(|(sum, found)| sum.blend(1.0, found)),
        },
    )?;
    let mut whole = sums.pop().expect("there is a case");
    sums.iter().for_each(|fold| whole.blend(1.0, fold));
    let means = sums.into_iter().map(|fold| fold.mean_of_others(&whole, task));
    let mut means = means.collect::<Result<Vec<_>>>()?;
    let mean = whole.clone().posterior(&whole, task)?.1;
    means.push(mean.clone());
    let left_out = remote.each_row(&cases.rows, |own| Valuing(portion(own), means.clone()))?;
    Ok(Basis::new(cases, ridge, prior, centers, task)?.unwhitened(mean, left_out))
}
