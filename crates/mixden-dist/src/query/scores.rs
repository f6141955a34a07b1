//! The energy score, and the integral of the squared density for the CDE loss.

use crate::family::Family;
use crate::integral::{latent_panels::integrate_line, target_panels::TargetPanels};
use crate::mixture::{component::Component, target_row::TargetRow};
use crate::numeric::quadrature::{Integrals, ORDERS};
use crate::query::{batch::Cost, joint::overlap::normal_overlap, sample::Draws};
use crate::space::map::TargetMap;
use crate::{distribution::Distribution, error::Error, watch::checkpoint};

/// The energy score compares each draw with this many of those that follow it.
const PARTNERS: usize = 8;
/// A bound pulls this hard where it has narrowed the target's units a hundredfold.
const SQUEEZED: f64 = 0.99;

impl Distribution {
    /// E‖Y − y‖ − ½ E‖Y − Y′‖ in the targets' own units. Lower is better. For one target it is
    /// [`Self::crps`]; for several, an unbiased estimate from `draws`.
    pub fn energy_score(&self, y: &[f64], draws: Draws) -> Result<Vec<f64>, Error> {
        let dims = self.dims();
        draws.check(dims)?;
        if dims == 1 {
            return self.crps(y);
        }
        let y = self.points(y)?;
        let distance = |a: &[f64], b: &[f64]| {
            a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        };
        let is_open = !self.space.maps().all(TargetMap::is_capped);
        Ok(self.fill(y.len, 1, Cost::of(draws.count), |_, index, out| {
            let (row, y) = y.get(index);
            if is_open && self.components.row(row).any(|part| part.dof <= 0.5) {
                return out[0] = f64::INFINITY;
            }
            let drawn = self.draw(row, draws, index);
            let (points, partners) = (drawn.chunks(dims), PARTNERS.min(draws.count - 1));
            let miss: f64 = points.clone().map(|point| distance(point, y)).sum();
            let lags = (1..=partners).inspect(|_| checkpoint());
            let pairs = lags.flat_map(|lag| points.clone().zip(points.clone().cycle().skip(lag)));
            let spread: f64 = pairs.map(|(a, b)| distance(a, b)).sum();
            out[0] = (miss - 0.5 * spread / partners as f64) / draws.count as f64;
        }))
    }

    /// ∫ p², which is the mean of [`Self::pdf`] over the distribution itself: point masses and
    /// a grid's cells add their squared probabilities. The CDE loss is this less 2·p(y).
    ///
    /// It is infinite where a bound squeezes a heavy tail into a spike. With several targets it
    /// is estimated from `draws`, unless the components are normal and there are no bounds, masses or grids.
    pub fn squared_pdf_integral(&self, draws: Draws) -> Result<Vec<f64>, Error> {
        draws.check(self.dims())?;
        if self.dims() == 1 {
            return Ok(self.each_row(Cost::CURVE, |rows, row| rows.get(row).squared_pdf_integral()));
        }
        let (family, maps) = (self.components.family, self.space.maps());
        Ok(self.each_row(Cost::of(draws.count), |_, row| {
            let parts: Vec<Component> = self.components.row(row).collect();
            let has_spike = |part: &Component| {
                let mut smooth =
                    self.space.kinds.iter().enumerate().filter(|(_, it)| it.grid.is_none());
                smooth.any(|(axis, kind)| is_spike(family, &kind.map, part.scale(axis)))
            };
            if parts.iter().any(has_spike) {
                f64::INFINITY
            } else if family == Family::Normal && self.space.is_plain() {
                maps.clone().fold(normal_overlap(&parts), |overlap, map| overlap / map.scale)
            } else {
                self.drawn_ln_densities(row, draws).iter().map(|ln| ln.exp()).sum::<f64>()
                    / draws.count as f64
            }
        }))
    }
}

/// Whether a component of this scale has a density at a bound whose square diverges.
fn is_spike(family: Family, map: &TargetMap, scale: f64) -> bool {
    !map.is_affine() && scale * map.scale >= family.formulas().spike_scale
}

impl TargetRow<'_> {
    fn squared_pdf_integral(&self) -> f64 {
        let (map, mixture) = (self.map(), &self.mixture);
        if let Some(grid) = self.space.grid {
            let square = |cell| [(2.0 * self.ln_cell(grid, cell)).exp(); ORDERS];
            let mut sums = Integrals::new(1, 0.0);
            for panels in TargetPanels::outwards(&[self], self.median()) {
                panels.sum(grid, &mut sums, square);
            }
            return sums.totals[0];
        }
        let masses: f64 = self.masses().map(|(_, weight)| weight * weight).sum();
        if mixture.parts.is_empty() {
            return masses;
        } else if mixture.parts.iter().any(|part| is_spike(mixture.family, map, part.scale)) {
            return f64::INFINITY;
        }
        let square = |z: f64| {
            // A curve's error is absolute, and close to a bound the map magnifies it without limit.
            let is_open =
                |_: &_| map.pull(z).abs() < SQUEEZED * map.scale && mixture.within_joins(z) == z;
            match mixture.on_curve(z, f64::NEG_INFINITY).filter(is_open) {
                Some(at) => at.density * at.density / map.slope(z),
                None => (2.0 * mixture.ln_density_quickly(z) - map.ln_slope(z)).exp(),
            }
        };
        masses + integrate_line(mixture, map, 0.0, square, |_, _, _| 0.0)
    }
}
