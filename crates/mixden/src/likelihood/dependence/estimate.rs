//! A frame from training targets: their robust correlation, shrunk as far as left-out rows like.

use mixden_data::empirical::{sample::evenly, spread::Sorted};

use crate::likelihood::mixed::axes::{HeadAxis, are_linked};
use crate::likelihood::targets::Targets;
use crate::precise::{Lower, dot};

const MOST_ROWS: usize = 16_384;
/// Rows that choose the shrinkage.
const JUDGING_ROWS: usize = 512;
/// Rows are weighed as under a Student-t with these degrees of freedom, so wild ones have no say.
const DOF: f64 = 8.0;
const ROUNDS: usize = 3;
/// The most common factors that are spared the shrinkage, and the targets and rows that each needs.
const MOST_FACTORS: usize = 8;
const TARGETS_A_FACTOR: usize = 4;
const ROWS_A_FACTOR: usize = 8;
const POWER_STEPS: usize = 30;
/// The shrinkage that is tried first, and the least, which keeps f32 able to whiten.
const MOST_SHRINKAGE: f64 = 0.9;
const LEAST_SHRINKAGE: f64 = 1e-6;
/// No target's spread is taken for less than this share of the usual one.
const LEAST_SPREAD: f64 = 0.05;

/// A frame, and how much it flatters the rows that it was estimated from.
pub(crate) struct FrameEstimate {
    /// The targets' variances under it have a mean of 1, so whitening keeps their size.
    pub factor: Lower,
    /// In nats a row.
    pub optimism: f64,
}

impl FrameEstimate {
    /// The rows to estimate from, with their targets and their weights.
    pub fn sample(targets: &Targets, rows: &[u32]) -> (Vec<u32>, Vec<f64>, Vec<f64>) {
        let rows = evenly(&targets.off_masses(rows), MOST_ROWS);
        let weights = rows.iter().map(|&row| f64::from(targets.weight(row))).collect();
        let points = targets.filled_points(&rows, true);
        (rows, points, weights)
    }

    pub fn of(mut points: Vec<f64>, own: &[f64], axes: &[HeadAxis]) -> Self {
        let dims = points.len() / own.len();
        let units = Vec::from_iter((0..dims).map(|axis| standardise(&mut points, dims, axis)));
        let mut factor = Lower::new(dims, |row, col| f64::from(row == col));
        let (mut spreads, mut optimism) = (vec![1.0; dims], 0.0);
        for _ in 0..ROUNDS {
            let sizes = Vec::from_iter(points.chunks(dims).map(|point| size(&factor, point)));
            let usual = Sorted::of(sizes.iter().copied()).quantile(0.5).max(1e-12) / dims as f64;
            let weights = sizes.iter().zip(own).map(|(size, own)| own / (DOF + size / usual));
            let mut scatter = Scatter::of(&mut points, &Vec::from_iter(weights));
            let linked = |row: usize, col: usize| {
                scatter.correlation.0[row][col] * f64::from(are_linked(axes, row, col))
            };
            scatter.correlation = Lower::new(dims, linked);
            (factor, optimism) = scatter.shrunk(own);
            spreads.iter_mut().zip(&scatter.spreads).for_each(|(spread, by)| *spread *= by);
        }
        let typical = |all: &[f64]| (dot(all, all) / dims as f64).sqrt();
        spreads.iter_mut().zip(units).for_each(|(spread, unit)| *spread *= unit);
        let least = (LEAST_SPREAD * typical(&spreads)).max(1e-30);
        spreads.iter_mut().for_each(|spread| *spread = spread.max(least));
        let unit = typical(&spreads);
        for (row, spread) in factor.0.iter_mut().zip(spreads) {
            row.iter_mut().for_each(|entry| *entry *= spread / unit);
        }
        // A robust spread says little of a count that is nearly always 0.
        for (axis, _) in axes.iter().enumerate().filter(|(_, it)| it.is_apart) {
            factor.0[axis][axis] = 1.0;
        }
        Self { factor, optimism }
    }
}

/// Centres one axis on its median, and returns the unit that it is then in.
pub(super) fn standardise(points: &mut [f64], dims: usize, axis: usize) -> f64 {
    let values = Sorted::of(points[axis..].iter().step_by(dims).copied());
    let widths = [0.16, 0.01, 0.0].map(|tail| values.quantile(1.0 - tail) - values.quantile(tail));
    let unit = widths.into_iter().find(|&width| width > 0.0).unwrap_or(1.0) / 2.0;
    let median = values.quantile(0.5);
    points[axis..].iter_mut().step_by(dims).for_each(|value| *value = (*value - median) / unit);
    unit
}

/// The squared length of a point, once it is whitened.
fn size(factor: &Lower, point: &[f64]) -> f64 {
    let mut whitened = point.to_vec();
    factor.forward(&mut whitened);
    dot(&whitened, &whitened)
}

/// The weighted correlation of some points.
struct Scatter {
    /// For each axis, every point's value times the root of its share of the weight.
    axes: Vec<Vec<f64>>,
    correlation: Lower,
    spreads: Vec<f64>,
}

impl Scatter {
    /// Leaves the points with a weighted mean of 0 and variances of 1.
    fn of(points: &mut [f64], weights: &[f64]) -> Self {
        let (dims, total) = (points.len() / weights.len(), weights.iter().sum::<f64>());
        let (mut axes, mut spreads) = (Vec::new(), Vec::new());
        for axis in 0..dims {
            let values = || points[axis..].iter().step_by(dims).zip(weights);
            let mean = values().map(|(value, weight)| value * weight).sum::<f64>() / total;
            let mut own = Vec::from_iter(
                values().map(|(value, weight)| (value - mean) * (weight / total).sqrt()),
            );
            let spread = dot(&own, &own).sqrt().max(1e-12);
            own.iter_mut().for_each(|value| *value /= spread);
            points[axis..].iter_mut().step_by(dims).for_each(|it| *it = (*it - mean) / spread);
            axes.push(own);
            spreads.push(spread);
        }
        Self { correlation: Lower::gram(&axes), axes, spreads }
    }

    /// The loadings of the principal components that stand above the largest which chance gives
    /// (Marchenko and Pastur 1967). Likelihood hardly minds if they are shrunk, but a sum does.
    fn common_factors(&self) -> Vec<Vec<f64>> {
        let (dims, count) = (self.axes.len(), self.axes[0].len());
        let entry = |row: usize, col: usize| self.correlation.0[row.max(col)][row.min(col)];
        let mut rest = Vec::from_iter(
            (0..dims).map(|row| Vec::from_iter((0..dims).map(|col| entry(row, col)))),
        );
        let (edge, mut factors) = ((1.0 + (dims as f64 / count as f64).sqrt()).powi(2), Vec::new());
        for taken in 1..=MOST_FACTORS.min(dims / TARGETS_A_FACTOR).min(count / ROWS_A_FACTOR) {
            let longest = rest.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
            let (mut image, mut variance) = (longest.expect("there are targets").clone(), 0.0);
            for _ in 0..POWER_STEPS {
                let length = dot(&image, &image).sqrt().max(1e-150);
                let direction = Vec::from_iter(image.iter().map(|it| it / length));
                image = rest.iter().map(|row| dot(row, &direction)).collect();
                variance = dot(&image, &direction);
            }
            let total: f64 = (0..dims).map(|axis| rest[axis][axis]).sum();
            let usual = ((total - variance) / (dims - taken) as f64).max(LEAST_SHRINKAGE);
            if variance <= edge * usual {
                break;
            }
            for (row, own) in rest.iter_mut().zip(&image) {
                row.iter_mut()
                    .zip(&image)
                    .for_each(|(entry, other)| *entry -= own * other / variance);
            }
            factors
                .push(image.iter().map(|it| it * (variance - usual).sqrt() / variance).collect());
        }
        factors
    }

    /// The Cholesky factor of the blend with the common factors' own correlation under which each
    /// point is likeliest when left out (by Sherman and Morrison's formula), and the optimism.
    fn shrunk(&self, weights: &[f64]) -> (Lower, f64) {
        let (dims, count) = (self.axes.len(), self.axes[0].len());
        let judges = evenly(&Vec::from_iter(0..count as u32), JUDGING_ROWS);
        let point = |row: u32| Vec::from_iter(self.axes.iter().map(|axis| axis[row as usize]));
        let judges =
            Vec::from_iter(judges.into_iter().map(|row| (point(row), weights[row as usize])));
        let total: f64 = judges.iter().map(|(_, weight)| weight).sum();
        let factors = self.common_factors();
        let common = Lower::new(dims, |row, col| factors.iter().map(|it| it[row] * it[col]).sum());
        let attempt = |shrinkage: f64| {
            let blend = |row: usize, col: usize| {
                let own = self.correlation.0[row][col];
                if row == col { 1.0 } else { own + shrinkage * (common.0[row][col] - own) }
            };
            let factor = Lower::new(dims, blend).factor(0.0, LEAST_SHRINKAGE);
            // Only a point's direction is judged (Tyler 1987), since the head learns its length.
            let (mut seen, mut optimism) = (0.5 * factor.ln_determinant(), 0.0);
            for (point, weight) in &judges {
                let size = size(&factor, point).max(1e-300);
                let ln_rest = (1.0 - (1.0 - shrinkage) * size).max(1e-12).ln();
                seen += weight / total * 0.5 * dims as f64 * size.ln();
                optimism -= weight / total * 0.5 * (dims - 1) as f64 * ln_rest;
            }
            (seen + optimism, factor, optimism)
        };
        let mut best = attempt(MOST_SHRINKAGE);
        let halves = std::iter::successors(Some(0.7), |it| Some(it / 2.0));
        for shrinkage in halves.take_while(|&it| it > LEAST_SHRINKAGE) {
            match attempt(shrinkage) {
                next if next.0 < best.0 - 1e-4 => best = next,
                _ => break,
            }
        }
        (best.1, best.2)
    }
}
