//! The entropy.

use crate::integral::{latent_panels::integrate_line, target_panels::TargetPanels};
use crate::mixture::target_row::TargetRow;
use crate::numeric::quadrature::{Integrals, ORDERS};
use crate::query::{batch::Cost, sample::Draws};
use crate::{distribution::Distribution, error::Error, tail::Tail};

impl Distribution {
    /// The mean of −[`Self::logpdf`] over the distribution itself, in nats: point masses and a
    /// grid's cells count by their probabilities. With several targets it is estimated from `draws`.
    pub fn entropy(&self, draws: Draws) -> Result<Vec<f64>, Error> {
        draws.check(self.dims())?;
        Ok(match self.dims() {
            1 => self.each_row(Cost::CURVE, |rows, row| rows.get(row).entropy()),
            _ => self.each_row(Cost::of(draws.count), |_, row| {
                -self.drawn_ln_densities(row, draws).iter().sum::<f64>() / draws.count as f64
            }),
        })
    }
}

/// −weight · ln p, which is 0 where the weight is.
fn surprise(weight: f64, ln_p: f64) -> f64 {
    if weight > 0.0 { -weight * ln_p } else { 0.0 }
}

impl TargetRow<'_> {
    fn entropy(&self) -> f64 {
        let (map, mixture) = (self.map(), &self.mixture);
        let masses = self.masses().map(|(_, weight)| surprise(weight, weight.ln()));
        if mixture.parts.is_empty() {
            return masses.fold(0.0, |sum, term| sum + term);
        } else if let Some(grid) = self.space.grid {
            let term = |cell| {
                let ln_p = self.ln_cell(grid, cell);
                [surprise(ln_p.exp(), ln_p); ORDERS]
            };
            let mut sums = Integrals::new(1, 0.0);
            for panels in TargetPanels::outwards(&[self], self.median()) {
                panels.sum(grid, &mut sums, term);
            }
            return sums.totals[0];
        }
        let term = |z: f64| {
            let ln_density = mixture.ln_density_quickly(z);
            surprise(ln_density.exp(), ln_density - map.ln_slope(z))
        };
        // What is left falls as distance^−index. Toward a bound, ln dy/dz falls in a straight line.
        let rest = |tail: Tail, z: f64, distance: f64| {
            let (held, ln_density) = (mixture.evaluate(z).tail(tail), mixture.ln_density(z));
            let index = ln_density.exp() * distance / held;
            let reach = map.bound(tail).map_or(1.0, |_| index / (index - 1.0 - 1e-12).max(0.0));
            surprise(held, ln_density - 1.0 - index.recip() - reach * map.ln_slope(z))
        };
        masses.sum::<f64>() + integrate_line(mixture, map, mixture.total, term, rest)
    }
}
