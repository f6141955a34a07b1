//! Densities and likelihoods.

use crate::batch::cost;
use crate::joint::Joint;
use crate::row::RowReader;
use crate::{Censoring, Distribution, Error};

impl Distribution {
    /// The density at `y`; the probability, at a point mass or on a grid.
    pub fn pdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.logpdf(y)?.into_iter().map(f64::exp).collect())
    }

    /// The logarithm of [`Self::pdf`]; −∞ only at values that cannot occur.
    pub fn logpdf(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.log_likelihood(y, None)
    }

    /// [`Self::pdf`] of every row at every point: rows × points.
    pub fn pdf_grid(&self, ys: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_crossing(
            "pdf_grid",
            ys,
            cost::EVALUATION,
            |row, y| row.ln_likelihood(y, Censoring::None).exp(),
            |row, y| Joint::new(self, row).ln_density(y).exp(),
        )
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
        Ok(self.fill(
            (y.len, 1),
            cost::EVALUATION,
            || RowReader::new(self),
            |rows, index, out| {
                out[0] = match y.get(index) {
                    (row, &[y]) => {
                        rows.get(row).ln_likelihood(y, censoring[index % censoring.len()])
                    }
                    (row, y) => Joint::new(self, row).ln_density(y),
                };
            },
        ))
    }

    /// P(Y = m) for each point mass m: rows × masses. On a grid this includes what the
    /// components put in the mass's cell, which [`Self::mass_weights`] leaves out.
    pub fn mass_probabilities(&self) -> Result<Vec<f64>, Error> {
        match self.space.grid {
            Some(_) => self.pdf_grid(&self.space.point_masses),
            None => Ok(self.mass_weights().to_vec()),
        }
    }
}
