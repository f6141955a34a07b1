//! The mean, variance, skewness and kurtosis of each target.

use crate::batch::cost;
use crate::quadrature::ORDERS;
use crate::row::Row;
use crate::sweep::Integrand;
use crate::{Distribution, Error, Tail};

impl Distribution {
    /// The mean of each target: rows × targets. It is ±∞ where one tail is too heavy to have
    /// one, and NaN where both are.
    pub fn mean(&self) -> Result<Vec<f64>, Error> {
        self.each_target(self.moment_cost(), |row| row.mean())
    }

    /// The variance of each target: ∞ where it diverges, and NaN where there is no finite mean.
    pub fn var(&self) -> Result<Vec<f64>, Error> {
        self.each_target(self.moment_cost(), |row| row.moments(2).variance())
    }

    /// The square root of [`Self::var`].
    pub fn std(&self) -> Result<Vec<f64>, Error> {
        Ok(self.var()?.into_iter().map(f64::sqrt).collect())
    }

    /// The skewness of each target; not finite unless the third moment is.
    pub fn skewness(&self) -> Result<Vec<f64>, Error> {
        self.each_target(self.moment_cost(), |row| row.moments(3).skewness())
    }

    /// The excess kurtosis of each target; not finite unless the fourth moment is.
    pub fn kurtosis(&self) -> Result<Vec<f64>, Error> {
        self.each_target(self.moment_cost(), |row| row.moments(4).kurtosis())
    }

    /// `E[min(Y, horizon)]`, which does not depend on what lies beyond the horizon.
    pub fn restricted_mean(&self, horizon: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_pair(("restricted_mean", "horizon"), horizon, cost::INTEGRAL, |row, horizon| {
            let centre = row.median().min(horizon);
            if centre.is_infinite() {
                return centre;
            }
            let first = Integrand::Moments(1);
            let above = row.sweep_until(centre, horizon, Tail::Upper, first)[0];
            (centre + (above - row.sweep(centre, Tail::Lower, first)[0]))
                .clamp(f64::NEG_INFINITY, horizon)
        })
    }

    fn moment_cost(&self) -> usize {
        let is_plain =
            self.space.grid.is_none() && self.space.maps.iter().all(|map| map.is_affine());
        if is_plain { cost::EVALUATION } else { cost::INTEGRAL }
    }

    /// One result for the marginal of each row and target: rows × targets.
    pub(crate) fn each_target(
        &self,
        cost: usize,
        result: impl Fn(&Row) -> f64 + Sync,
    ) -> Result<Vec<f64>, Error> {
        let of = |single: &Self| single.each_row(1, cost, |row, out| out[0] = result(row));
        if self.dims() == 1 {
            return Ok(of(self));
        }
        let columns = (0..self.dims()).map(|target| Ok(of(&self.marginal(target)?)));
        let columns = columns.collect::<Result<Vec<_>, Error>>()?;
        Ok((0..self.len()).flat_map(|row| columns.iter().map(move |column| column[row])).collect())
    }
}

/// Moments about a point near the mean, so that centring them loses nothing.
struct Moments {
    centre: f64,
    raw: [f64; ORDERS],
}

impl Moments {
    fn variance(&self) -> f64 {
        let [first, second, ..] = self.raw;
        if first.is_finite() { (second - first * first).max(0.0) } else { f64::NAN }
    }

    fn skewness(&self) -> f64 {
        let [first, second, third, _] = self.raw;
        (third - first * (3.0 * second - 2.0 * first * first)) / self.variance().powf(1.5)
    }

    fn kurtosis(&self) -> f64 {
        let [first, second, third, fourth] = self.raw;
        let shift = first * (4.0 * third - first * (6.0 * second - 3.0 * first * first));
        (if fourth.is_finite() { fourth - shift } else { fourth }) / self.variance().powi(2) - 3.0
    }
}

impl Row<'_> {
    pub fn mean(&self) -> f64 {
        let Moments { centre, raw } = self.moments(1);
        centre + raw[0]
    }

    /// The first `orders` moments.
    fn moments(&self, orders: usize) -> Moments {
        if self.is_plain() {
            return self.closed_form_moments();
        }
        // A median is never more than a standard deviation from the mean.
        let centre = self.median().clamp(-1e300, 1e300);
        let [below, above] = [Tail::Lower, Tail::Upper]
            .map(|tail| self.sweep(centre, tail, Integrand::Moments(orders)));
        let raw =
            [above[0] - below[0], above[1] + below[1], above[2] - below[2], above[3] + below[3]];
        Moments { centre, raw }
    }

    fn closed_form_moments(&self) -> Moments {
        let (map, parts) = (self.map(), &self.mixture.parts);
        let masses = self.masses().map(|(mass, weight)| (map.to_latent(mass), weight));
        let locs = parts.iter().map(|part| (part.loc, part.weight)).chain(masses.clone());
        let latent_centre: f64 = locs.map(|(z, weight)| weight * z).sum();
        let spread = parts
            .iter()
            .map(|part| (part.loc, part.weight, part.scale, self.mixture.family.moments(part.dof)));
        let mut raw = [0.0; ORDERS];
        for (z, weight, scale, own) in
            spread.chain(masses.map(|(z, weight)| (z, weight, 0.0, [0.0; 4])))
        {
            let (d, s) = (map.scale * (z - latent_centre), map.scale * scale);
            let second = own[1] * s * s;
            let cross = if second.is_finite() { 6.0 * d * d * second } else { second };
            raw[0] += weight * (d + own[0]);
            raw[1] += weight * (d * d + second);
            raw[2] += weight * (d * (d * d + 3.0 * second) + own[2]);
            raw[3] += weight * (d.powi(4) + cross + own[3] * s.powi(4));
        }
        Moments { centre: map.from_latent(latent_centre), raw }
    }
}
