//! The cdf, the survival function and their logarithms.

use crate::query::batch::{Cost, RowArguments};
use crate::query::joint::orthant::Orthant;
use crate::space::kind::Censoring;
use crate::{distribution::Distribution, error::Error, tail::Tail};

impl Distribution {
    /// P(Y ≤ y). With several targets, the probability that each is at most its value.
    pub fn cdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.probabilities(Tail::Lower, self.points(y)?))
    }

    /// P(Y < y): the cdf just before any jump at `y`, as a randomised PIT needs it.
    pub fn cdf_left(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_value(("cdf_left", "y"), y, Cost::EVALUATION, |row, y| row.probability_below(y))
    }

    /// P(Y > y). With several targets, the probability that each exceeds its value.
    pub fn sf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.probabilities(Tail::Upper, self.points(y)?))
    }

    /// The logarithm of [`Self::cdf`], finite long after that underflows.
    pub fn logcdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.orthants(Tail::Lower, y, |orthant| orthant.ln_probability)
    }

    /// The logarithm of [`Self::sf`], finite long after that underflows.
    pub fn logsf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.orthants(Tail::Upper, y, |orthant| orthant.ln_probability)
    }

    /// [`Self::cdf`] of every row at every point: rows × points.
    pub fn cdf_grid(&self, ys: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.probabilities(Tail::Lower, self.crossed("cdf_grid", ys)?))
    }

    /// [`Self::cdf`], and an estimate of the absolute error of integration in each value.
    /// That is zero for one target, and wherever the cdf is a product.
    pub fn cdf_with_error(&self, y: &[f64]) -> Result<(Vec<f64>, Vec<f64>), Error> {
        let both = self.orthants(Tail::Lower, y, |it| (it.ln_probability.exp(), it.error))?;
        Ok(both.into_iter().unzip())
    }

    fn probabilities(&self, tail: Tail, pairs: RowArguments) -> Vec<f64> {
        self.each_pair(pairs, self.orthant_cost(), |rows, (row, y)| match *y {
            [y] => rows.get(row).probability(tail, y),
            _ => self.orthant(row, tail, y).ln_probability.exp(),
        })
    }

    fn orthants<T: Clone + Default + Send>(
        &self,
        tail: Tail,
        y: &[f64],
        result: fn(Orthant) -> T,
    ) -> Result<Vec<T>, Error> {
        let censoring = tail.pick(Censoring::Left, Censoring::Right);
        Ok(self.each_pair(self.points(y)?, self.orthant_cost(), |rows, (row, y)| match *y {
            [y] => result(Orthant::exact(rows.get(row).ln_likelihood(y, censoring))),
            _ => result(self.orthant(row, tail, y)),
        }))
    }

    fn orthant_cost(&self) -> Cost {
        let is_product = self.dims() == 1 || self.components.has_independent_axes();
        if is_product { Cost::EVALUATION } else { Cost::NESTED_INTEGRAL }
    }
}
