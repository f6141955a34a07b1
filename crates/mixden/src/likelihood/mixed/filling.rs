//! Latent values for targets that lie on point masses, to start a head from.
//!
//! Any one number in their place would dilute the correlations. So they are drawn from a normal that
//! is fitted to the other values, by stochastic EM (Celeux and Diebolt 1985).

use mixden_data::empirical::{sample::evenly, spread::Sorted};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::likelihood::mixed::axes::are_linked;
use crate::likelihood::targets::Targets;
use crate::precise::{Lower, dot};
use crate::seed::{Generator, Seed, Stream};

const FITTING_ROWS: usize = 4_096;
const ROUNDS: usize = 12;
/// This share of the values at each end is drawn in, so that wild ones have no say in the normal.
const TRIMMED: f64 = 0.005;
/// The share by which each variance grows, which keeps the matrix invertible.
const RIDGE: f64 = 1e-4;

/// A normal distribution of the latent targets.
struct Filling<'a> {
    targets: &'a Targets,
    means: Vec<f64>,
    precision: Vec<Vec<f64>>,
}

impl Targets {
    /// Those of `rows` in which some of several targets has a latent value; all, if few do.
    pub fn off_masses(&self, rows: &[u32]) -> Vec<u32> {
        let has_value = |&row: &u32| {
            self.axes.is_empty() || (0..self.dims).any(|axis| !self.is_on_mass(row, axis))
        };
        let off = Vec::from_iter(rows.iter().copied().filter(has_value));
        if off.len() > self.dims { off } else { rows.to_vec() }
    }

    /// [`Self::points`]. Where one of several targets lies on a mass, it is drawn given the rest, or
    /// else is its mean.
    pub fn filled_points(&self, rows: &[u32], are_drawn: bool) -> Vec<f64> {
        match self.axes.iter().any(|axis| axis.masses > 0 && !axis.is_rounded) {
            true => Filling::of(self, rows).points(rows, are_drawn),
            false => self.points(rows.iter().copied()),
        }
    }
}

impl<'a> Filling<'a> {
    fn of(targets: &'a Targets, rows: &[u32]) -> Self {
        let (dims, rows) = (targets.dims, evenly(&targets.off_masses(rows), FITTING_ROWS));
        let (mut points, mut means) = (targets.points(rows.iter().copied()), vec![0.0; dims]);
        let mut precision = vec![vec![0.0; dims]; dims];
        for axis in 0..dims {
            let known = rows.iter().enumerate().filter(|&(_, &row)| !targets.is_on_mass(row, axis));
            let mut known = Vec::from_iter(known.map(|(at, _)| points[at * dims + axis]));
            if known.len() < 2 {
                known.extend([-1.0, 1.0]);
            }
            let known = Sorted::of(known);
            let [least, median, most] = [TRIMMED, 0.5, 1.0 - TRIMMED].map(|it| known.quantile(it));
            points[axis..].iter_mut().step_by(dims).for_each(|it| *it = it.max(least).min(most));
            let spread = 0.5 * (known.quantile(0.84) - known.quantile(0.16));
            (means[axis], precision[axis][axis]) = (median, spread.max(1e-3).powi(-2));
        }
        let (mut own, rng) = (Self { targets, means, precision }, &mut Self::generator());
        for _ in 0..ROUNDS {
            for (point, &row) in points.chunks_exact_mut(dims).zip(&rows) {
                own.sweep(row, point, Some(rng));
            }
            own.refit(&points);
        }
        own
    }

    /// The draws only start a head, so they need no seed of the fit's.
    fn generator() -> Generator {
        Seed(0).stream(Stream::Centers)
    }

    fn refit(&mut self, points: &[f64]) {
        let (dims, count) = (self.means.len(), (points.len() / self.means.len()) as f64);
        let centred = self.means.iter_mut().enumerate().map(|(axis, mean)| {
            let values = || points[axis..].iter().step_by(dims);
            *mean = values().sum::<f64>() / count;
            Vec::from_iter(values().map(|value| (value - *mean) / count.sqrt()))
        });
        let products = Lower::gram(&Vec::from_iter(centred));
        // As if one more row for each target had shown no correlation.
        let ridge = 1.0 + RIDGE + dims as f64 / count;
        let entry = |row: usize, col: usize| match are_linked(&self.targets.axes, row, col) {
            true if row == col => products.0[row][col] * ridge + 1e-12,
            true => products.0[row][col],
            false => 0.0,
        };
        let factor = Lower::new(dims, entry).factor(0.0, 1e-12);
        for (axis, row) in self.precision.iter_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(col, it)| *it = f64::from(col == axis));
            factor.solve(row);
        }
    }

    /// Moves each value on a mass to its mean given the others, or to a draw.
    fn sweep(&self, row: u32, point: &mut [f64], mut rng: Option<&mut Generator>) {
        for axis in (0..point.len()).filter(|&axis| self.targets.is_on_mass(row, axis)) {
            let own = &self.precision[axis];
            let noise = rng.as_mut().map_or(0.0, |rng| rng.sample(StandardNormal));
            point[axis] +=
                (dot(own, &self.means) - dot(own, point)) / own[axis] + noise / own[axis].sqrt();
        }
    }

    fn points(&self, rows: &[u32], are_drawn: bool) -> Vec<f64> {
        let (mut points, rng) = (self.targets.points(rows.iter().copied()), &mut Self::generator());
        for (point, &row) in points.chunks_exact_mut(self.means.len()).zip(rows) {
            for axis in (0..point.len()).filter(|&axis| self.targets.is_on_mass(row, axis)) {
                point[axis] = self.means[axis];
            }
            (0..ROUNDS).for_each(|_| self.sweep(row, point, are_drawn.then_some(rng)));
        }
        points
    }
}
