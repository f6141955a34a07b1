//! Densities and likelihoods.

use crate::mixture::joint_densities::{MANY_POINTS, RUN_POINTS};
use crate::query::batch::{Cost, RowArguments, check_one_or_each};
use crate::space::kind::Censoring;
use crate::{distribution::Distribution, error::Error};

impl Distribution {
    /// The density at `y`; the probability, at a point mass or on a grid.
    pub fn pdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.densities(self.points(y)?))
    }

    /// The logarithm of [`Self::pdf`]; −∞ only at values that cannot occur.
    pub fn logpdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.log_likelihood(y, None)
    }

    /// [`Self::pdf`] of every row at every point: rows × points.
    pub fn pdf_grid(&self, ys: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.densities(self.crossed("pdf_grid", ys)?))
    }

    fn densities(&self, pairs: RowArguments) -> Vec<f64> {
        let mut found = self.ln_likelihoods(pairs, &[Censoring::None]);
        found.iter_mut().for_each(|value| *value = value.exp());
        found
    }

    fn ln_likelihoods(&self, pairs: RowArguments, censoring: &[Censoring]) -> Vec<f64> {
        if self.dims() == 1 || pairs.per_row < MANY_POINTS {
            return self.fill(pairs.len, 1, Cost::EVALUATION, |rows, index, out| {
                let (row, y) = pairs.get(index);
                out[0] = rows.ln_likelihood(row, y, censoring[index % censoring.len()]);
            });
        }
        // Every row meets the same points. They are cut into equal runs, but for a shorter last one.
        let (count, runs) = (pairs.per_row, pairs.per_row.div_ceil(RUN_POINTS));
        let width = count.div_ceil(runs);
        let mut found = self.fill(self.len() * runs, width, Cost::of(width), |rows, at, out| {
            let ys = pairs.values.chunks(width * self.dims()).nth(at % runs).unwrap_or_default();
            out.iter_mut()
                .zip(rows.joint(at / runs).ln_densities(ys))
                .for_each(|(to, own)| *to = own);
        });
        for row in 1..self.len() {
            found.copy_within(row * runs * width..row * runs * width + count, row * count);
        }
        found.truncate(pairs.len);
        found
    }

    /// The log-likelihood of observations that may be censored. `censoring` has one entry for
    /// all results or one for each; several targets cannot be censored.
    pub fn log_likelihood(
        &self,
        y: &[f64],
        censoring: Option<&[Censoring]>,
    ) -> Result<Vec<f64>, Error> {
        let (dims, y) = (self.dims(), self.points(y)?);
        let censoring = censoring.unwrap_or(&[Censoring::None]);
        check_one_or_each("censoring", censoring.len(), y.len)?;
        if dims > 1 && censoring.iter().any(|&kind| kind != Censoring::None) {
            return Err(Error::OneTargetOption { option: "censoring", dims });
        }
        Ok(self.ln_likelihoods(y, censoring))
    }

    /// P(Y = m) for each point mass m: rows × masses. On a grid this includes what the
    /// components put in the mass's cell, which [`Self::mass_weights`] leaves out. The masses of
    /// several targets follow each other.
    pub fn mass_probabilities(&self) -> Result<Vec<f64>, Error> {
        if self.dims() > 1 {
            let own = (0..self.dims()).map(|target| self.marginal(target)?.mass_probabilities());
            let own = own.collect::<Result<Vec<_>, _>>()?;
            let of_row = |row| {
                own.iter().flat_map(move |all| {
                    let masses = all.len() / self.len();
                    &all[row * masses..][..masses]
                })
            };
            return Ok((0..self.len()).flat_map(of_row).copied().collect());
        }
        match self.space.first().grid {
            Some(_) => self.pdf_grid(&self.space.first().point_masses),
            None => Ok(self.mass_weights().to_vec()),
        }
    }
}
