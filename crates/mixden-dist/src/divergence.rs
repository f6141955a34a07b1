//! How far one conditional distribution is from another.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use crate::batch::cost;
use crate::joint::Joint;
use crate::quadrature::Integrals;
use crate::row::{Row, RowReader};
use crate::special::ln_sum_exp;
use crate::walk::{Terms, Walk};
use crate::{Censoring, Distribution, Draws, Error, Tail};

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
        if self.space.grid.is_some() || !self.space.point_masses.is_empty() {
            return Err(Error::Incomparable {
                cause: "the outline of a density must be continuous",
            });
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
        let rows = if self.len() == 1 { other.len() } else { self.len() };
        if other.len() != rows && other.len() != 1 {
            return refuse("their numbers of rows differ, and neither is 1");
        } else if self.dims() != other.dims() {
            return refuse("their numbers of targets differ");
        } else if self.space.grid != other.space.grid {
            return refuse("they are not rounded to the same grid");
        }
        draws.check(self.dims())?;
        let readers = || [self, other].map(RowReader::new);
        Ok(self.fill((rows, 1), cost::NESTED_INTEGRAL, readers, |[p, q], index, out| {
            let [own, others] = [self, other].map(|batch| index % batch.len());
            let truth = truth.map(|ln_pdf| move |y: &[f64]| ln_pdf(own, y));
            let [kl, jensen_shannon, squared, _] = match self.dims() {
                1 => integrate(p.get(own), q.get(others), truth),
                _ => estimate([(self, own), (other, others)], truth, draws, index),
            };
            let jensen_shannon = jensen_shannon.clamp(0.0, LN_2);
            out[0] = Divergences { kl, jensen_shannon, hellinger: squared.clamp(0.0, 1.0).sqrt() };
        }))
    }
}

/// The integrands of the KL, Jensen–Shannon and squared Hellinger divergences. Adding q − p,
/// which integrates to zero, to the first makes all three vanish where the densities agree.
fn terms(ln_p: f64, ln_q: f64) -> Terms {
    if ln_p == ln_q {
        return Terms::default();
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

fn integrate(p: &Row, q: &Row, truth: Option<impl Fn(&[f64]) -> f64>) -> Terms {
    // Densities that agree leave only rounding noise, which must not be chased.
    let mut integrals = Integrals::new(3).relative_to(0.01);
    let mut masses = [&p.space.point_masses[..], &q.space.point_masses].concat();
    masses.sort_by(f64::total_cmp);
    masses.dedup();
    let start = Walk::start_near(&[p, q], p.median());
    for tail in [Tail::Lower, Tail::Upper] {
        let walk = Walk::new(&[p, q], tail);
        if let Some(grid) = p.space.grid {
            let at = |cell| terms(p.ln_cell(grid, cell), q.ln_cell(grid, cell));
            walk.sum(grid, grid.nearest_cell(start), &masses, &mut integrals, at);
            continue;
        }
        let at = |y: f64, length: f64| {
            let ln_p = truth
                .as_ref()
                .map_or_else(|| p.ln_likelihood(y, Censoring::None), |truth| truth(&[y]));
            terms(ln_p + length.ln(), q.ln_likelihood(y, Censoring::None) + length.ln())
        };
        let lumped = |from: f64, to: f64| {
            let ln_share = |row: &Row| {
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
        walk.integrate(start, &mut integrals, at, lumped);
    }
    for &mass in masses.iter().filter(|_| p.space.grid.is_none()) {
        let own = terms(p.mass_at(mass).ln(), q.mass_at(mass).ln());
        integrals.add(|order| own[order]);
    }
    integrals.totals
}

/// Importance sampling from an even blend of the two sides, which keeps every weight bounded.
fn estimate(
    sides: [(&Distribution, usize); 2],
    truth: Option<impl Fn(&[f64]) -> f64>,
    draws: Draws,
    index: usize,
) -> Terms {
    let [mut p, mut q] = sides.map(|(batch, row)| Joint::new(batch, row));
    let mut sums = Terms::default();
    for (batch, row) in sides {
        for y in batch.draw(row, draws, index).chunks(batch.dims()) {
            let (ln_outline, ln_q) = (p.ln_density(y), q.ln_density(y));
            let ln_p = truth.as_ref().map_or(ln_outline, |truth| truth(y));
            let ln_drawn = ln_sum_exp([ln_outline, ln_q]) + (draws.count as f64).ln();
            let own = terms(ln_p - ln_drawn, ln_q - ln_drawn);
            sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
    }
    sums
}
