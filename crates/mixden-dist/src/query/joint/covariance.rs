//! The covariance between targets.

use crate::query::batch::{Cost, check_size};
use crate::query::joint::target_pair::TargetPair;
use crate::{distribution::Distribution, error::Error, watch::checkpoint};

impl Distribution {
    /// The covariance matrix of each row: rows × targets × targets. Its diagonal is
    /// [`Self::var`]; an entry off the diagonal is NaN where tails are too heavy for it.
    pub fn cov(&self) -> Result<Vec<f64>, Error> {
        let dims = self.dims();
        if dims == 1 {
            return self.var();
        }
        check_size("cov", &[self.len(), dims, dims])?;
        let variances = self.var()?;
        let (family, are_independent) =
            (self.components.family, self.components.has_independent_axes());
        Ok(self.fill(self.len(), dims * dims, Cost::INTEGRAL, |_, row, out| {
            (0..dims).for_each(|i| out[i * dims + i] = variances[row * dims + i]);
            if self.space.is_mixed() {
                return self.mixed_covariance(row, out);
            }
            let parts = Vec::from_iter(self.components.row(row));
            for (i, j) in (0..dims).flat_map(|i| (0..i).map(move |j| (i, j))) {
                checkpoint();
                let pair = TargetPair::new(family, &parts, &self.space.kinds, [i, j]);
                out[i * dims + j] = pair.covariance(are_independent);
                out[j * dims + i] = out[i * dims + j];
            }
        }))
    }
}
