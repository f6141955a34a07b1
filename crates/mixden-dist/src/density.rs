//! Densities and likelihoods, computed in logs.

use crate::batch::cost;
use crate::special::ln_sum_exp;
use crate::{Censoring, Distribution, Error, Observation};

impl Distribution {
    /// The density at `y`; the probability, at a point mass or on a grid.
    pub fn pdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.logpdf(y)?.into_iter().map(f64::exp).collect())
    }

    /// The logarithm of [`Self::pdf`]; −∞ only at values that cannot occur.
    pub fn logpdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.log_likelihood(y, None)
    }

    /// The log-likelihood of observations that may be censored. `censoring` has one entry for
    /// all results or one for each; several targets cannot be censored.
    pub fn log_likelihood(
        &self,
        y: &[f64],
        censoring: Option<&[Censoring]>,
    ) -> Result<Vec<f64>, Error> {
        let dims = self.dims();
        let y = self.argument("y", y, dims)?;
        let censoring = censoring.unwrap_or(&[Censoring::None]);
        if censoring.len() != 1 && censoring.len() != y.len {
            let found = censoring.len();
            return Err(Error::ArgumentLength { name: "censoring", found, rows: y.len, width: 1 });
        }
        if dims > 1 && censoring.iter().any(|&kind| kind != Censoring::None) {
            return Err(Error::OneTargetOption { option: "censoring", dims });
        }
        let scratch = || vec![0.0; 2 * dims];
        Ok(self.fill((y.len, 1), cost::EVALUATION, scratch, |scratch, index, out| {
            let (row, y) = y.get(index);
            out[0] = match y {
                &[y] => self.ln_likelihood(row, y, censoring[index % censoring.len()]),
                _ => self.ln_joint_density(row, y, scratch),
            };
        }))
    }

    /// The log-likelihood of one observation of a single target.
    pub(crate) fn ln_likelihood(&self, row: usize, y: f64, censoring: Censoring) -> f64 {
        match self.space.observe(y, censoring) {
            Observation::Point { z, ln_jacobian } => {
                self.ln_latent_density(row, &[z], &mut [0.0]) + ln_jacobian
            }
            Observation::Event { lower, upper, masses } => {
                let family = self.components.family;
                let continuous = self.components.row(row).map(|part| {
                    let (loc, scale) = (part.loc[0], part.scale(0));
                    let (a, b) = ((lower - loc) / scale, (upper - loc) / scale);
                    let width = (upper - lower) / scale;
                    part.weight.ln() + family.ln_interval_of_width(a, b, width, part.dof)
                });
                let weights = self.row_mass_weights(row).iter().enumerate();
                let masses = weights.filter(|(bit, _)| masses >> bit & 1 == 1).map(|(_, w)| w.ln());
                ln_sum_exp(continuous.chain(masses)).min(0.0)
            }
            Observation::Impossible => f64::NEG_INFINITY,
        }
    }

    fn ln_joint_density(&self, row: usize, y: &[f64], scratch: &mut [f64]) -> f64 {
        let (z, whitened) = scratch.split_at_mut(y.len());
        let mut ln_jacobian = 0.0;
        for ((z, &y), map) in z.iter_mut().zip(y).zip(&self.space.maps) {
            if !map.contains(y) {
                return f64::NEG_INFINITY;
            }
            *z = map.to_latent(y);
            ln_jacobian += map.ln_jacobian(y);
        }
        self.ln_latent_density(row, z, whitened) + ln_jacobian
    }

    pub(crate) fn ln_latent_density(&self, row: usize, z: &[f64], whitened: &mut [f64]) -> f64 {
        let family = self.components.family;
        ln_sum_exp(self.components.row(row).map(|part| part.ln_weighted_pdf(family, z, whitened)))
    }
}
