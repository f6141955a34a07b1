//! What counts say of their rates, and the means that a head's log-rates stand for.

use mixden_data::Observed;
use mixden_dist::{Censoring, Components, CountLaw, Family, Scales, TargetSpace, Values};
use serde::{Deserialize, Serialize};

use crate::likelihood::targets::{EXACT, Targets};

/// Bounds on the coefficient of variation that training starts from.
const FIRST_VARIATION: [f64; 2] = [0.1, 2.0];

/// A row's log-mean is its shift plus `unit` times a component's location.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RateFrame {
    /// The log of each row's exposure, with whatever else is known of its log-mean.
    pub shifts: Vec<f32>,
    pub unit: f32,
}

impl Targets {
    /// These targets for a count family, to which a whole number is a value and not a cell.
    pub(in crate::likelihood) fn into_counts(mut self, observed: &Observed) -> Self {
        for (row, &count) in observed.targets.iter().enumerate() {
            if observed.censoring_of(row) == Censoring::None {
                let count = count.round();
                self.values[row] = count as f32;
                self.ln_jacobians[row] = CountLaw::new(count, f64::INFINITY).ln_pmf(count) as f32;
                self.events.iter_mut().for_each(|events| events[row] = EXACT);
            } else {
                self.values[row] = self.values[row].max(0.0).ceil();
            }
        }
        self.has_intervals = observed.censored_rows().next().is_some();
        self.events = self.events.filter(|_| self.has_intervals);
        let shifts = (0..observed.rows()).map(|row| observed.observation(row).exposure.ln() as f32);
        Self { rates: Some(RateFrame { shifts: shifts.collect(), unit: 1.0 }), ..self }
    }

    /// [`Self::stand_ins`], and the weights with which least squares should fit them.
    pub fn responses(&self, space: &TargetSpace) -> (Vec<f32>, Option<Vec<f32>>) {
        let Some(rates) = &self.rates else { return (self.stand_ins(space), self.weights.clone()) };
        let (values, weights) = rates.working_responses(self);
        (values, Some(weights))
    }

    /// The share of the rows whose count isn't 0.
    pub fn share_above_zero(&self) -> f64 {
        self.values.iter().filter(|&&count| count > 0.0).count() as f64 / self.values.len() as f64
    }
}

impl RateFrame {
    fn base(&self, row: u32) -> f64 {
        f64::from(self.shifts[row as usize]).exp()
    }

    /// The factor that makes the rows' means sum to their counts. With no count, it expects half of one.
    fn rate(&self, targets: &Targets, rows: &[u32]) -> f64 {
        let count = targets.mean(rows, |_, row| targets.values[row as usize].into());
        count.max(0.5 / rows.len() as f64) / targets.mean(rows, |_, row| self.base(row))
    }

    /// The location and the scale of the one component that has the rows' mean and variance.
    pub fn first_component(&self, targets: &Targets, rows: &[u32]) -> [f64; 2] {
        let rate = self.rate(targets, rows);
        let excess = targets.mean(rows, |_, row| {
            let count = f64::from(targets.values[row as usize]);
            (count - rate * self.base(row)).powi(2) - count
        });
        let squares = targets.mean(rows, |_, row| (rate * self.base(row)).powi(2));
        let [least, most] = FIRST_VARIATION;
        let variation = (excess / squares).sqrt().max(least * f64::from(self.unit)).min(most);
        [rate.ln(), variation].map(|value| value / f64::from(self.unit))
    }

    /// Each row's own estimate of its log-rate, and its weight in a least-squares fit of those.
    ///
    /// Where counts are large it is their logarithm. Where they are small it is linear in them, as
    /// the working response of a Poisson regression is, and its weight is the expected count.
    pub fn working_responses(&self, targets: &Targets) -> (Vec<f32>, Vec<f32>) {
        let rows = Vec::from_iter(0..self.shifts.len() as u32);
        let rate = self.rate(targets, &rows);
        let response = |&row: &u32| {
            let (count, mean) = (f64::from(targets.values[row as usize]), rate * self.base(row));
            let weight = (mean / (1.0 + mean)).max(1e-6);
            let response = rate.ln() + (count.ln_1p() - mean.ln_1p()) / weight;
            (response as f32, weight as f32 * targets.weight(row))
        };
        rows.iter().map(response).unzip()
    }
}

/// Turns log-rates and coefficients of variation, one of each for every row, into means and sizes.
pub(crate) fn into_means(latent: Components, exposure: impl Fn(usize) -> f64) -> Components {
    let ([_, largest], [least_size, most_size]) = (CountLaw::MEANS, CountLaw::SIZES);
    let rates = latent.locs.as_slice().iter().map(|ln_rate| ln_rate.exp().min(f64::MAX));
    let means =
        rates.enumerate().map(|(at, rate)| (rate * exposure(at / latent.count)).min(largest));
    let dof = match (latent.family, &latent.scales) {
        (Family::NegativeBinomial, Scales::Diagonal(scales)) => {
            let sizes = scales.as_slice().iter().map(|it| it.powi(-2).clamp(least_size, most_size));
            Some(Values::PerRow(sizes.collect()))
        }
        _ => None,
    };
    Components { locs: Values::PerRow(means.collect()), dof, ..latent }
}
