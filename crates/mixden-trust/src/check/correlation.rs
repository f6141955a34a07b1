//! The correlations of the targets' errors, beside those that the model predicts.

use mixden::{Frame, Model, Result};

use crate::random::RandomUse;

/// A row's draws, which give each target's mean and spread.
const DRAWS: usize = 100;
/// So many of those also stand in for the outcome, each making a table that the model could have met.
const REPLICAS: usize = 30;
/// An error is held within this many standard deviations, so that no one row decides.
const FARTHEST: f64 = 4.0;

/// One pair of targets.
pub(crate) struct Correlation {
    /// The later target, and then the earlier.
    pub targets: [usize; 2],
    pub observed: f64,
    pub predicted: f64,
    /// The standard deviation of `observed`, if the model is right and the rows independent.
    pub chance: f64,
}

/// Weighted sums of errors, and of their products in the lower triangle.
#[derive(Clone)]
struct ErrorMoments {
    weight: f64,
    sums: Vec<f64>,
    products: Vec<Vec<f64>>,
}

impl ErrorMoments {
    fn add(&mut self, errors: &[f64], weight: f64) {
        self.weight += weight;
        for ((sum, products), error) in self.sums.iter_mut().zip(&mut self.products).zip(errors) {
            *sum += weight * error;
            products.iter_mut().zip(errors).for_each(|(sum, other)| *sum += weight * error * other);
        }
    }

    fn correlation(&self, [i, j]: [usize; 2]) -> f64 {
        let of =
            |i: usize, j: usize| self.products[i][j] - self.sums[i] * self.sums[j] / self.weight;
        of(i, j) / (of(i, i) * of(j, j)).sqrt()
    }
}

/// Every pair whose errors vary. Each error is in its own row's predicted standard deviations.
pub(crate) fn correlations(model: &Model, frame: &Frame) -> Result<Vec<Correlation>> {
    let dims = model.space().dims();
    let products = (1..=dims).map(|length| vec![0.0; length]).collect();
    let mut tables =
        vec![ErrorMoments { weight: 0.0, sums: vec![0.0; dims], products }; 1 + REPLICAS];
    let mut seen = 0;
    model.scan_batches(frame, &mut |batch| {
        let rows = batch.rows.len();
        let draws = batch.predicted.sample(DRAWS, RandomUse::Rows.seed(0), seen)?;
        seen += rows as u64;
        for row in 0..rows {
            // The outcome counts among the draws, so that it and they are standardised alike.
            let drawn = draws.chunks(dims).skip(row).step_by(rows);
            let points = Vec::from_iter([batch.observed.target(row)].into_iter().chain(drawn));
            let average = |of: &dyn Fn(&[f64]) -> f64| {
                points.iter().map(|point| of(point)).sum::<f64>() / points.len() as f64
            };
            let units = Vec::from_iter((0..dims).map(|axis| {
                let mean = average(&|y| y[axis]);
                (mean, average(&|y| (y[axis] - mean).powi(2)).sqrt().max(f64::MIN_POSITIVE))
            }));
            for (table, point) in tables.iter_mut().zip(&points) {
                let errors = point.iter().zip(&units).map(|(y, (mean, std))| (y - mean) / std);
                let errors = Vec::from_iter(errors.map(|it| it.clamp(-FARTHEST, FARTHEST)));
                table.add(&errors, batch.observed.weight(row));
            }
        }
        Ok(())
    })?;
    let pairs = (0..dims).flat_map(|i| (0..i).map(move |j| [i, j])).map(|targets| {
        let replicas = Vec::from_iter(tables[1..].iter().map(|table| table.correlation(targets)));
        let predicted = replicas.iter().sum::<f64>() / REPLICAS as f64;
        let squares: f64 = replicas.iter().map(|it| (it - predicted).powi(2)).sum();
        let chance = (squares / (REPLICAS - 1) as f64).sqrt();
        Correlation { targets, observed: tables[0].correlation(targets), predicted, chance }
    });
    Ok(pairs.filter(|pair| (pair.observed + pair.predicted).is_finite()).collect())
}
