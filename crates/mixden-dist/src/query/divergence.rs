//! How far one conditional distribution is from another.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use crate::integral::target_panels::TargetPanels;
use crate::mixture::target_row::TargetRow;
use crate::numeric::quadrature::{Integrals, IntegrandValues};
use crate::numeric::special::ln_sum_exp;
use crate::query::batch::{Cost, RowReader};
use crate::query::sample::Draws;
use crate::space::kind::{Censoring, TargetKind};
use crate::{distribution::Distribution, error::Error};

/// The divergences between a first density p and a second q, for one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Divergences {
    /// ∫ p ln(p/q), in nats; infinite if p allows what q does not.
    pub kl: f64,
    /// The mean KL divergence of p and q from (p + q)/2: from 0 to ln 2.
    pub jensen_shannon: f64,
    /// √(1 − ∫ √(pq)): from 0 to 1.
    pub hellinger: f64,
}

/// A log-density, given a row and a value for each target.
type LnPdf<'a> = &'a (dyn Fn(usize, &[f64]) -> f64 + Sync);

impl Distribution {
    /// The divergences of `other` (q) from this distribution (p), row by row; a batch of one
    /// serves every row. They are integrated for one target, and estimated from `draws` for several.
    pub fn divergences(&self, other: &Self, draws: Draws) -> Result<Vec<Divergences>, Error> {
        self.compare(None, other, draws)
    }

    /// [`Self::divergences`] from a continuous truth that is no mixture: `ln_pdf(row, y)` is p.
    ///
    /// This distribution is then only an outline of the truth, which shows where to integrate.
    /// It must have the same bounds, and a component about as wide as each of the truth's peaks.
    pub fn divergences_with(
        &self,
        ln_pdf: impl Fn(usize, &[f64]) -> f64 + Sync,
        other: &Self,
        draws: Draws,
    ) -> Result<Vec<Divergences>, Error> {
        if !self.space.kinds.iter().all(TargetKind::is_continuous) {
            let cause = "the outline of a density must be continuous";
            return Err(Error::Incomparable { cause });
        }
        self.compare(Some(&ln_pdf), other, draws)
    }

    fn compare(
        &self,
        truth: Option<LnPdf>,
        other: &Self,
        draws: Draws,
    ) -> Result<Vec<Divergences>, Error> {
        let refuse = |cause| Err(Error::Incomparable { cause });
        let kinds = || self.space.kinds.iter().zip(&other.space.kinds);
        let rows = if self.len() == 1 { other.len() } else { self.len() };
        if other.len() != rows && other.len() != 1 {
            return refuse("their numbers of rows differ, and neither is 1");
        } else if self.dims() != other.dims() {
            return refuse("their numbers of targets differ");
        } else if kinds().any(|(own, other)| own.grid != other.grid) {
            return refuse("they are not rounded to the same grid");
        } else if self.dims() > 1
            && kinds().any(|(own, other)| own.point_masses != other.point_masses)
        {
            return refuse("with several targets, they need the same point masses");
        }
        draws.check(self.dims())?;
        Ok(self.fill(rows, 1, Cost::NESTED_INTEGRAL, |p, index, out| {
            let [own, others] = [self, other].map(|batch| index % batch.len());
            let truth = truth.map(|ln_pdf| move |y: &[f64]| ln_pdf(own, y));
            let [kl, jensen_shannon, squared, _] = match self.dims() {
                1 => integrate(p.get(own), RowReader::new(other, None).get(others), truth),
                _ => estimate([(self, own), (other, others)], truth, draws, index),
            };
            let jensen_shannon = jensen_shannon.clamp(0.0, LN_2);
            out[0] = Divergences { kl, jensen_shannon, hellinger: squared.clamp(0.0, 1.0).sqrt() };
        }))
    }
}

/// The integrands of the KL, Jensen–Shannon and squared Hellinger divergences. Adding q − p,
/// which integrates to zero, to the first makes all three vanish where the densities agree.
fn terms(ln_p: f64, ln_q: f64) -> IntegrandValues {
    if ln_p == ln_q {
        return IntegrandValues::default();
    }
    let (gap, larger) = (ln_q - ln_p, ln_p.max(ln_q).exp());
    let kl = match gap {
        f64::NEG_INFINITY => f64::INFINITY,
        40.0.. => larger,
        _ => ln_p.exp() * (gap.exp_m1() - gap),
    };
    let gap = gap.abs().min(1e3);
    let ratio = (-gap).exp();
    let shannon = (1.0 + ratio) * (LN_2 - ratio.ln_1p()) - ratio * gap;
    [kl, 0.5 * larger * shannon, 0.5 * larger * (-0.5 * gap).exp_m1().powi(2), 0.0]
}

fn integrate(
    p: &TargetRow,
    q: &TargetRow,
    truth: Option<impl Fn(&[f64]) -> f64>,
) -> IntegrandValues {
    // Densities that agree leave only rounding noise, which must not be chased.
    let mut integrals = Integrals::new(3, 0.01);
    let routes = TargetPanels::outwards(&[p, q], p.median());
    if let Some(grid) = p.space.grid {
        let at = |cell| terms(p.ln_cell(grid, cell), q.ln_cell(grid, cell));
        routes.iter().for_each(|panels| panels.sum(grid, &mut integrals, at));
        return integrals.totals;
    }
    let at = |y: f64, length: f64| {
        let ln_pdf = |row: &TargetRow| row.ln_likelihood(y, Censoring::None);
        let ln_p = truth.as_ref().map_or_else(|| ln_pdf(p), |truth| truth(&[y]));
        terms(ln_p + length.ln(), ln_pdf(q) + length.ln())
    };
    let lumped = |from: f64, to: f64| {
        let ln_share = |row: &TargetRow| {
            let (map, [start, end]) = (row.map(), [from, to].map(|y| row.map().to_latent(y)));
            // Within a row's support, the sliver's ends can be the same latent number.
            if map.contains(from) && map.contains(to) {
                row.ln_height(start.midpoint(end)) + (to - from).ln()
            } else {
                row.ln_event(start, end, 0)
            }
        };
        terms(ln_share(p), ln_share(q))
    };
    routes.iter().for_each(|panels| panels.integrate(&mut integrals, at, lumped));
    let masses = p.masses().chain(q.masses().filter(|&(mass, _)| p.mass_at(mass) == 0.0));
    let masses = masses.map(|(mass, _)| terms(p.mass_at(mass).ln(), q.mass_at(mass).ln()));
    masses.fold(integrals.totals, add)
}

fn add(sums: IntegrandValues, own: IntegrandValues) -> IntegrandValues {
    std::array::from_fn(|order| sums[order] + own[order])
}

/// Importance sampling from an even blend of the two sides, which keeps every weight bounded.
fn estimate(
    sides: [(&Distribution, usize); 2],
    truth: Option<impl Fn(&[f64]) -> f64>,
    draws: Draws,
    index: usize,
) -> IntegrandValues {
    let [mut p, mut q] = sides.map(|(batch, row)| batch.joint_row(row));
    let mut sums = IntegrandValues::default();
    for (batch, row) in sides {
        let drawn = batch.draw(row, draws, index);
        let both = p.ln_densities(&drawn).into_iter().zip(q.ln_densities(&drawn));
        for (y, (ln_outline, ln_q)) in drawn.chunks(batch.dims()).zip(both) {
            let ln_p = truth.as_ref().map_or(ln_outline, |truth| truth(y));
            let ln_drawn = ln_sum_exp([ln_outline, ln_q]) + (draws.count as f64).ln();
            sums = add(sums, terms(ln_p - ln_drawn, ln_q - ln_drawn));
        }
    }
    sums
}
