//! The linear term's prior, set by the evidence of Bayesian ridge regression (MacKay 1992).

use mixden_data::Result;
use mixden_kernel::{Left, Matrix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::guide::cases::{Cases, spread_sample};
use crate::guide::panels::{row_mut, times};
use crate::precise::{Lower, dot};
use crate::progress::Task;
use crate::seed::Generator;

/// More columns than this, or than there are cases, are projected on the span of as many cases.
const MOST_FEATURES: usize = 1536;
/// The cases that set the ridge, times the columns.
const SAMPLE_VALUES: usize = 1 << 22;
const MOST_SAMPLED: usize = 16_384;
/// The bounds on the log of the ridge for a case of mean weight.
const LN_RIDGES: [f64; 2] = [-25.0, 9.0];
/// A few cases alone can't tell noise from effects, so up to this many rows that repeat another's
/// inputs count as evidence of the noise.
const MOST_REPEATS: usize = 20;
const GRID_POINTS: usize = 7;
const HALVINGS: usize = 5;
/// The most prior variance that any one direction gives the standardised targets. It shrinks next
/// to nothing, and it is what lets nearly collinear columns be fitted in f32.
const MOST_VARIANCE: f64 = 4.0;

/// Turns the linear columns into features whose coefficients have a standard normal prior.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ridge {
    /// Columns × features.
    pub map: Matrix,
    /// The features' means, which they are measured from.
    pub means: Vec<f32>,
    /// The variance that the linear term alone leaves, in a case of weight 1.
    pub noise: f32,
}

impl Ridge {
    pub fn learn(cases: &Cases, rng: &mut Generator, task: Task) -> Result<Self> {
        let width = cases.columns.width();
        let count = (SAMPLE_VALUES / width.max(1)).clamp(2 * MOST_FEATURES, MOST_SAMPLED);
        let sample = spread_sample(cases.count(), count, rng);
        let (count, values) = (
            sample.len(),
            cases.columns.linear(cases.inputs, &cases.rows_of(&sample), sample.len()),
        );
        let weights = Vec::from_iter(sample.iter().map(|&case| f64::from(cases.weights[case])));
        let total: f64 = weights.iter().sum();
        let centred = |value: &dyn Fn(usize) -> f32| -> (f64, Vec<f64>) {
            let values = Vec::from_iter((0..count).map(|at| f64::from(value(at))));
            let mean = dot(&values, &weights) / total;
            (
                mean,
                values
                    .iter()
                    .zip(&weights)
                    .map(|(value, weight)| (value - mean) * weight.sqrt())
                    .collect(),
            )
        };
        let (means, mut features): (Vec<_>, Vec<_>) =
            (0..width).map(|column| centred(&|at| values.view().row(at)[column])).unzip();
        let targets = Vec::from_iter(
            (0..cases.dims()).map(|dim| centred(&|at| cases.targets_of(sample[at])[dim]).1),
        );

        let basis = (width > count.min(MOST_FEATURES)).then(|| {
            let (rows, basis) = (transposed(&features), span(&features, rng));
            let axes = transposed(&basis);
            features = axes
                .par_iter()
                .map(|axis| rows.iter().map(|row| dot(row, axis)).collect())
                .collect();
            basis
        });
        task.check_cancelled()?;
        let gram = Lower::gram(&features);
        let (ridge, noise) = most_evident(cases, &gram, &features, &targets, total, width, task)?;

        let (side, share) = (features.len(), 1.0 / (MOST_VARIANCE * total));
        let root = Lower::new(side, |row, col| gram.0[row][col] * share)
            .factor(ridge / noise, ridge / noise);
        let whitened = |column: usize| {
            let unit = || (0..side).map(|at| f64::from(at == column)).collect();
            let mut row: Vec<f64> = basis.as_ref().map_or_else(unit, |basis| basis[column].clone());
            root.forward(&mut row);
            row
        };
        let (mut map, mut feature_means) = (Matrix::zeros(width, side), vec![0.0; side]);
        let rows: Vec<_> = (0..width).into_par_iter().map(whitened).collect();
        for (column, row) in rows.iter().enumerate() {
            for ((out, mean), value) in
                row_mut(&mut map, column).iter_mut().zip(&mut feature_means).zip(row)
            {
                *out = *value as f32;
                *mean += means[column] * value;
            }
        }
        Ok(Self {
            map,
            means: feature_means.iter().map(|&mean| mean as f32).collect(),
            noise: noise as f32,
        })
    }

    pub fn features(&self, cases: &Cases, rows: &[u32], height: usize) -> Matrix {
        let mut features =
            times(Left::Plain(cases.columns.linear(cases.inputs, rows, height).view()), &self.map);
        for row in features.rows_mut() {
            row.iter_mut().zip(&self.means).for_each(|(value, mean)| *value -= mean);
        }
        features
    }
}

fn transposed(vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..vectors[0].len()).map(|at| vectors.iter().map(|vector| vector[at]).collect()).collect()
}

/// Each column's coordinates in an orthonormal basis of the span of some rows.
fn span(columns: &[Vec<f64>], rng: &mut Generator) -> Vec<Vec<f64>> {
    let picked = spread_sample(columns[0].len(), MOST_FEATURES, rng);
    let mut basis = Vec::from_iter(
        columns.iter().map(|column| Vec::from_iter(picked.iter().map(|&at| column[at]))),
    );
    let least = 1e-11 * columns.len() as f64;
    let root = Lower::gram(&transposed(&basis)).factor(least, least);
    basis.par_iter_mut().for_each(|column| root.forward(column));
    basis
}

/// The ridge with the most evidence, and the noise that goes with it.
fn most_evident(
    cases: &Cases,
    gram: &Lower,
    features: &[Vec<f64>],
    targets: &[Vec<f64>],
    total: f64,
    width: usize,
    task: Task,
) -> Result<(f64, f64)> {
    let repeats = (cases.of_rows.len() - cases.count()).min(MOST_REPEATS) as f64;
    let free = (targets[0].len() as f64 - 1.0).max(1.0) + repeats;
    let moments = Vec::from_iter(targets.iter().map(|target| {
        (
            dot(target, target) + repeats * cases.scatter,
            Vec::from_iter(features.iter().map(|feature| dot(feature, target))),
        )
    }));
    let trial = |ln_ridge: f64| {
        task.check_cancelled()?;
        let ridge = total * ln_ridge.exp();
        let root = gram.clone().factor(ridge, ridge);
        let noises = Vec::from_iter(moments.iter().map(|(square, products)| {
            let mut explained = products.clone();
            root.forward(&mut explained);
            ((square - dot(&explained, &explained)) / free).max(1e-10)
        }));
        let mean = |term: fn(f64) -> f64| {
            noises.iter().copied().map(term).sum::<f64>() / noises.len() as f64
        };
        let loss =
            free * mean(f64::ln) + root.ln_determinant() - features.len() as f64 * ridge.ln();
        // With more columns than cases the evidence is nearly flat, and an arcsine prior on the
        // share of variance explained keeps the ridge from either end.
        let odds = width.max(1) as f64 / ridge;
        let loss = loss + 2.0 * odds.ln_1p() - odds.ln();
        Ok([loss, ln_ridge, ridge, mean(|noise| noise)])
    };
    let best_of = |points: Vec<f64>, known: Option<[f64; 4]>| -> Result<[f64; 4]> {
        let trials: Vec<_> = points.into_par_iter().map(trial).collect::<Result<_>>()?;
        Ok(known
            .into_iter()
            .chain(trials)
            .min_by(|a, b| a[0].total_cmp(&b[0]))
            .expect("there are trials"))
    };
    let mut step = (LN_RIDGES[1] - LN_RIDGES[0]) / GRID_POINTS as f64;
    let mut best = best_of(
        (0..GRID_POINTS).map(|at| LN_RIDGES[1] - (at as f64 + 0.5) * step).collect(),
        None,
    )?;
    for _ in 0..HALVINGS {
        step /= 2.0;
        best = best_of(vec![best[1] - step, best[1] + step], Some(best))?;
    }
    Ok((best[2], best[3]))
}
