//! The mean, variance, skewness and kurtosis of each target.

use crate::batch::cost;
use crate::component::Part;
use crate::raw_moments::Moments;
use crate::row::Row;
use crate::sweep::Integrand;
use crate::trapezoid::Trapezoids;
use crate::{Distribution, Error, Tail};

/// With less probability than this off one point mass, a distribution counts as a constant.
const CONSTANT_REST: f64 = 1e-9;

impl Distribution {
    /// The mean of each target: rows × targets. It is ±∞ where one tail is too heavy to have
    /// one, and NaN where both are.
    pub fn mean(&self) -> Result<Vec<f64>, Error> {
        self.each_moments(1, Moments::mean)
    }

    /// The variance of each target: ∞ where it diverges, and NaN where there is no finite mean.
    pub fn var(&self) -> Result<Vec<f64>, Error> {
        self.each_moments(2, Moments::variance)
    }

    /// The square root of [`Self::var`].
    pub fn std(&self) -> Result<Vec<f64>, Error> {
        Ok(self.var()?.into_iter().map(f64::sqrt).collect())
    }

    /// The skewness of each target; not finite unless the third moment is, and NaN for a constant.
    pub fn skewness(&self) -> Result<Vec<f64>, Error> {
        self.each_shape(3, Moments::skewness)
    }

    /// The excess kurtosis of each target; not finite unless the fourth moment is, and NaN for a
    /// constant.
    pub fn kurtosis(&self) -> Result<Vec<f64>, Error> {
        self.each_shape(4, Moments::kurtosis)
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

    /// A softmax never quite reaches 0, and what it leaves beside a constant has no real shape.
    fn each_shape(&self, orders: usize, result: fn(&Moments) -> f64) -> Result<Vec<f64>, Error> {
        let mut shapes = self.each_moments(orders, result)?;
        for (row, shapes) in shapes.chunks_mut(self.dims()).enumerate() {
            if self.row_mass_weights(row).iter().any(|weight| 1.0 - weight < CONSTANT_REST) {
                shapes.fill(f64::NAN);
            }
        }
        Ok(shapes)
    }

    fn each_moments(&self, orders: usize, result: fn(&Moments) -> f64) -> Result<Vec<f64>, Error> {
        self.each_target(|single| {
            if single.space.is_plain() {
                return single.each_row(1, cost::EVALUATION, |row, out| {
                    out[0] = result(&row.moments(orders))
                });
            } else if !single.components.are_shared() {
                let rules = Trapezoids::new(&single.components, orders);
                return single.each_row(1, cost::INTEGRAL, |row, out| {
                    out[0] = result(&row.moments_by_parts(&rules, orders))
                });
            }
            // Shared components have the same moments in every row.
            let (count, weights) = (single.components.count, &single.components.weights);
            let alone = || Row::new(&single.space, single.components.family);
            let own = single.fill((count, 1), 1, alone, |row, index, out: &mut [Moments]| {
                row.mixture.set([Part::along(0, &single.components.get(0, index, 1.0))]);
                out[0] = row.moments(orders);
            });
            single.fill(
                (single.len(), 1),
                cost::EVALUATION,
                || (),
                |(), row, out| {
                    let parts = weights[row * count..].iter().copied().zip(own.iter().copied());
                    let masses = single.space.point_masses.iter().map(|&mass| Moments::point(mass));
                    let masses = single.row_mass_weights(row).iter().copied().zip(masses);
                    out[0] = result(&Moments::mixed(parts.chain(masses)));
                },
            )
        })
    }

    /// Gathers a result for each row of each marginal: rows × targets.
    pub(crate) fn each_target(&self, of: impl Fn(&Self) -> Vec<f64>) -> Result<Vec<f64>, Error> {
        if self.dims() == 1 {
            return Ok(of(self));
        }
        let columns = (0..self.dims()).map(|target| Ok(of(&self.marginal(target)?)));
        let columns = columns.collect::<Result<Vec<_>, Error>>()?;
        Ok((0..self.len()).flat_map(|row| columns.iter().map(move |column| column[row])).collect())
    }
}

impl Row<'_> {
    pub fn mean(&self) -> f64 {
        self.moments(1).mean()
    }

    /// The first `orders` moments.
    fn moments(&self, orders: usize) -> Moments {
        if self.space.is_plain() {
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

    /// [`Self::moments`], with each part of a continuous target on its own where `rules` allow.
    fn moments_by_parts(&self, rules: &Trapezoids, orders: usize) -> Moments {
        let (map, parts) = (self.map(), &self.mixture.parts);
        let heaviest = parts.iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
        let Some(heaviest) = heaviest.filter(|_| self.space.grid.is_none()) else {
            return self.moments(orders);
        };
        // Values are measured from the nearest bound, where they are resolved best.
        let (typical, is_capped) =
            (map.link(heaviest.loc), map.lower.is_some() && map.upper.is_some());
        let (lower, upper) = map.support();
        let (bound, sign) = if map.lower.is_none() || is_capped && typical > 0.0 {
            (upper, -1.0)
        } else {
            (lower, 1.0)
        };
        let unit = sign * if is_capped { upper - lower } else { map.knee };
        let mut members = Vec::with_capacity(parts.len() + self.mass_weights.len());
        let mut others = Vec::new();
        for part in parts {
            let shape = [sign * map.link(part.loc), map.scale * part.scale, part.dof];
            let Some((centre, raw)) = rules.moments(is_capped, shape, sign * typical) else {
                others.push(*part);
                continue;
            };
            let raw = std::array::from_fn(|p| raw[p] * unit.powi(p as i32 + 1));
            members.push((part.weight, Moments { centre: unit * centre, raw }));
        }
        if members.is_empty() {
            return self.moments(orders);
        } else if !others.is_empty() {
            let (mut rest, total) = (
                Row::new(self.space, self.mixture.family),
                others.iter().map(|part| part.weight).sum::<f64>(),
            );
            rest.mixture
                .set(others.iter().map(|part| Part { weight: part.weight / total, ..*part }));
            let own = rest.moments(orders);
            members.push((total, Moments { centre: own.centre - bound, ..own }));
        }
        members.extend(self.masses().map(|(mass, weight)| (weight, Moments::point(mass - bound))));
        let Moments { centre, raw } = Moments::mixed(members.iter().copied());
        Moments { centre: bound + centre, raw }
    }

    fn closed_form_moments(&self) -> Moments {
        let map = self.map();
        // Measuring from the map's shift keeps the resolution of targets far from zero.
        let parts = self.mixture.parts.iter().map(|part| {
            let [first, second, third, fourth] = self.mixture.family.moments(part.dof);
            let square = (map.scale * part.scale).powi(2);
            let raw = [first, second * square, third, fourth * square * square];
            (part.weight, Moments { centre: map.scale * part.loc, raw })
        });
        let masses = self.masses().map(|(mass, weight)| (weight, Moments::point(mass - map.shift)));
        let Moments { centre, raw } = Moments::mixed(parts.chain(masses));
        Moments { centre: map.shift + centre, raw }
    }
}
