//! The cdf, the survival function and their logarithms.

use crate::batch::cost;
use crate::orthant::Orthant;
use crate::{Censoring, Distribution, Error, Tail};

impl Distribution {
    /// P(Y ≤ y). With several targets, the probability that each is at most its value.
    pub fn cdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.probabilities(Tail::Lower, y)
    }

    /// P(Y < y): the cdf just before any jump at `y`, as a randomised PIT needs it.
    pub fn cdf_left(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_pair(("cdf_left", "y"), y, cost::EVALUATION, |row, y| row.probability_below(y))
    }

    /// P(Y > y). With several targets, the probability that each exceeds its value.
    pub fn sf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.probabilities(Tail::Upper, y)
    }

    /// The logarithm of [`Self::cdf`], finite long after that underflows.
    pub fn logcdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.ln_probabilities(Tail::Lower, y)
    }

    /// The logarithm of [`Self::sf`], finite long after that underflows.
    pub fn logsf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.ln_probabilities(Tail::Upper, y)
    }

    /// [`Self::cdf`] of every row at every point: rows × points.
    pub fn cdf_grid(&self, ys: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_crossing(
            "cdf_grid",
            ys,
            self.orthant_cost(),
            |row, y| row.probability(Tail::Lower, y),
            |row, y| self.orthant(row, Tail::Lower, y).ln_probability.exp(),
        )
    }

    /// [`Self::cdf`], and an estimate of the absolute error of integration in each value.
    /// That is zero for one target, and wherever the cdf is a product.
    pub fn cdf_with_error(&self, y: &[f64]) -> Result<(Vec<f64>, Vec<f64>), Error> {
        let orthants = self.orthants(Tail::Lower, y)?;
        Ok(orthants.iter().map(|orthant| (orthant.ln_probability.exp(), orthant.error)).unzip())
    }

    fn probabilities(&self, tail: Tail, y: &[f64]) -> Result<Vec<f64>, Error> {
        if self.dims() > 1 {
            return Ok(self.ln_probabilities(tail, y)?.into_iter().map(f64::exp).collect());
        }
        self.each_pair(("cdf", "y"), y, cost::EVALUATION, |row, y| row.probability(tail, y))
    }

    fn ln_probabilities(&self, tail: Tail, y: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.orthants(tail, y)?.iter().map(|orthant| orthant.ln_probability).collect())
    }

    fn orthants(&self, tail: Tail, y: &[f64]) -> Result<Vec<Orthant>, Error> {
        if self.dims() == 1 {
            let censoring = [tail.pick(Censoring::Left, Censoring::Right)];
            return Ok(self
                .log_likelihood(y, Some(&censoring))?
                .into_iter()
                .map(Orthant::exact)
                .collect());
        }
        let y = self.argument("y", y, self.dims())?;
        Ok(self.fill(
            (y.len, 1),
            self.orthant_cost(),
            || (),
            |(), index, out| {
                let (row, y) = y.get(index);
                out[0] = self.orthant(row, tail, y);
            },
        ))
    }

    fn orthant_cost(&self) -> usize {
        let is_product = self.dims() == 1 || self.components.has_independent_axes();
        if is_product { cost::EVALUATION } else { cost::NESTED_INTEGRAL }
    }
}
