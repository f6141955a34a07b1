//! The mean, variance, skewness and kurtosis of each target.

use crate::family::Family;
use crate::integral::{bent_students::TrapezoidRules, tail_integral::TailIntegrand};
use crate::mixture::{component::Part, target_row::TargetRow};
use crate::numeric::raw_moments::RawMoments;
use crate::query::batch::{Cost, RowReader};
use crate::space::{kind::TargetKind, map::TargetMap};
use crate::watch::{COMPUTING, WorkStage};
use crate::{distribution::Distribution, error::Error, tail::Tail};

/// With less probability than this off one point mass, a distribution counts as a constant.
const CONSTANT_REST: f64 = 1e-9;

impl Distribution {
    /// The mean of each target: rows × targets. It is ±∞ where one tail is too heavy to have
    /// one, and NaN where both are.
    pub fn mean(&self) -> Result<Vec<f64>, Error> {
        self.each_moments(1, RawMoments::mean)
    }

    /// The variance of each target: ∞ where it diverges, and NaN where there is no finite mean.
    pub fn var(&self) -> Result<Vec<f64>, Error> {
        self.each_moments(2, RawMoments::variance)
    }

    /// The square root of [`Self::var`].
    pub fn std(&self) -> Result<Vec<f64>, Error> {
        Ok(self.var()?.into_iter().map(f64::sqrt).collect())
    }

    /// The skewness of each target; not finite unless the third moment is, and NaN for a constant.
    pub fn skewness(&self) -> Result<Vec<f64>, Error> {
        self.each_shape(3, RawMoments::skewness)
    }

    /// The excess kurtosis of each target; not finite unless the fourth moment is, and NaN for a
    /// constant.
    pub fn kurtosis(&self) -> Result<Vec<f64>, Error> {
        self.each_shape(4, RawMoments::kurtosis)
    }

    /// `E[min(Y, horizon)]`, which does not depend on what lies beyond the horizon.
    pub fn restricted_mean(&self, horizon: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_value(("restricted_mean", "horizon"), horizon, Cost::INTEGRAL, |row, horizon| {
            let centre = row.median().min(horizon);
            if centre.is_infinite() {
                return centre;
            }
            let first = TailIntegrand::Powers(1);
            let above = row.tail_integral_until([centre, horizon], Tail::Upper, first)[0];
            (centre + (above - row.tail_integral(centre, Tail::Lower, first)[0]))
                .clamp(f64::NEG_INFINITY, horizon)
        })
    }

    /// A softmax never quite reaches 0, and what it leaves beside a constant has no real shape.
    fn each_shape(&self, orders: usize, result: fn(&RawMoments) -> f64) -> Result<Vec<f64>, Error> {
        if self.space.is_mixed() {
            let shape = |single: &Self| single.each_shape(orders, result);
            return self.each_target(|single| shape(single).expect("one target takes no marginal"));
        }
        let mut shapes = self.each_moments(orders, result)?;
        for (row, shapes) in shapes.chunks_mut(self.dims()).enumerate() {
            if self.row_mass_weights(row).iter().any(|weight| 1.0 - weight < CONSTANT_REST) {
                shapes.fill(f64::NAN);
            }
        }
        Ok(shapes)
    }

    fn each_moments(
        &self,
        orders: usize,
        result: fn(&RawMoments) -> f64,
    ) -> Result<Vec<f64>, Error> {
        self.each_target(|single| {
            let components = &single.components;
            if single.space.is_plain() || components.family.is_count() {
                return single.joined_moments(Cost::EVALUATION, orders, result, |_, row| {
                    let masses =
                        single.space.first().point_masses.iter().zip(single.row_mass_weights(row));
                    closed_form(
                        components.family,
                        &single.space.first().map,
                        components.parts(row),
                        masses,
                    )
                });
            }
            let are_shared = components.are_shared();
            if are_bent_normals(components.family, single.space.first())
                && !(are_shared && single.joins.is_empty())
            {
                return single
                    .each_row(Cost::ROOT, |rows, row| result(&rows.get(row).moments(orders)));
            } else if !are_shared {
                let rules = TrapezoidRules::new(components, orders);
                return single.joined_moments(Cost::INTEGRAL, orders, result, |rows, row| {
                    rows.without_tails(row).moments_by_parts(&rules, orders)
                });
            }
            // Shared components have the same moments in every row.
            let own = single.fill(components.count, 1, Cost::EVALUATION, |_, index, out| {
                let part = Part::along(0, &components.get(0, index, 1.0));
                out[0] =
                    TargetRow::of(single.space.first(), components.family, [part]).moments(orders);
            });
            let cost = if single.joins.is_empty() { Cost::EVALUATION } else { Cost::CURVE };
            single.joined_moments(cost, orders, result, |_, row| {
                let parts = components.row_weights(row).iter().copied().zip(own.iter().copied());
                let masses =
                    single.space.first().point_masses.iter().map(|&mass| RawMoments::point(mass));
                let masses = single.row_mass_weights(row).iter().copied().zip(masses);
                RawMoments::mixed(parts.chain(masses))
            })
        })
    }

    /// A `result` of each row's moments, given a quick way to those of its mixture alone.
    fn joined_moments(
        &self,
        cost: Cost,
        orders: usize,
        result: fn(&RawMoments) -> f64,
        of_mixture: impl Fn(&mut RowReader, usize) -> RawMoments + Sync,
    ) -> Vec<f64> {
        self.each_row(cost, |rows, row| {
            if self.joins.is_empty() {
                return result(&of_mixture(rows, row));
            }
            let quick = self.space.first().grid.is_none().then(|| {
                let moments = of_mixture(rows, row);
                let parts = rows.without_tails(row);
                parts.mass_weights = &[];
                parts.with_tail_moments(moments, self.row_tails(row), orders)
            });
            result(&quick.flatten().unwrap_or_else(|| rows.get(row).moments(orders)))
        })
    }

    /// Gathers a result for each row of each marginal: rows × targets.
    pub(crate) fn each_target(&self, of: impl Fn(&Self) -> Vec<f64>) -> Result<Vec<f64>, Error> {
        if self.dims() == 1 {
            return Ok(of(self));
        }
        let stage = WorkStage::begin(COMPUTING, self.dims());
        let columns = (0..self.dims()).map(|target| Ok(of(&self.marginal(target)?)));
        let columns = columns.inspect(|_| stage.advance(1));
        let columns = columns.collect::<Result<Vec<_>, Error>>()?;
        Ok((0..self.len()).flat_map(|row| columns.iter().map(move |column| column[row])).collect())
    }
}

impl TargetRow<'_> {
    pub fn mean(&self) -> f64 {
        self.moments(1).mean()
    }

    /// The first `orders` moments.
    fn moments(&self, orders: usize) -> RawMoments {
        if self.is_plain() || self.mixture.family.is_count() {
            let masses = self.space.point_masses.iter().zip(self.mass_weights);
            return closed_form(
                self.mixture.family,
                self.map(),
                self.mixture.parts.iter().copied(),
                masses,
            );
        }
        let is_bent_normal = are_bent_normals(self.mixture.family, self.space);
        let quick = is_bent_normal.then(|| self.bent_normal_moments(orders)).flatten();
        quick.unwrap_or_else(|| self.integrated_moments(orders))
    }
}

fn are_bent_normals(family: Family, kind: &TargetKind) -> bool {
    family == Family::Normal && kind.grid.is_none() && !kind.map.is_affine()
}

/// The moments of counts or under an affine map, from the parts and the value and weight of each point mass.
fn closed_form<'a>(
    family: Family,
    map: &TargetMap,
    parts: impl Iterator<Item = Part> + Clone,
    masses: impl Iterator<Item = (&'a f64, &'a f64)> + Clone,
) -> RawMoments {
    // Measuring from the map's shift keeps the resolution of targets far from zero.
    let origin = if family.is_count() { 0.0 } else { map.shift };
    let parts = parts.map(|part| {
        if family.is_count() {
            return (part.weight, RawMoments { centre: part.loc, raw: part.count_law().moments() });
        }
        let [first, second, third, fourth] = (family.formulas().moments)(part.dof);
        let square = (map.scale * part.scale).powi(2);
        let raw = [first, second * square, third, fourth * square * square];
        (part.weight, RawMoments { centre: map.scale * part.loc, raw })
    });
    let masses = masses.map(|(mass, &weight)| (weight, RawMoments::point(mass - origin)));
    RawMoments::mixed(parts.chain(masses)).shifted(origin)
}
