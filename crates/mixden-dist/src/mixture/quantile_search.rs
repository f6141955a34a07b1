//! The quantiles of a latent mixture, by Halley's method.

use crate::family::normal::rough_normal_quantile;
use crate::mixture::joined_tail::JoinedTail;
use crate::mixture::latent::{LatentMixture, STEEP_SHARE};
use crate::mixture::point::MixturePoint;
use crate::numeric::root::{RootProbe, find_root};
use crate::tail::Tail;

/// Finds quantiles of one mixture, starting each search where the last ended if that is near.
pub(crate) struct QuantileSearch<'a> {
    mixture: &'a LatentMixture,
    joined: &'a [JoinedTail],
    /// The mean and standard deviation of a normal that resembles the mixture.
    centre: f64,
    spread: f64,
    /// After a step this short, the next would be lost in rounding.
    final_step: f64,
    last: Option<(f64, MixturePoint)>,
}

impl<'a> QuantileSearch<'a> {
    pub fn new(mixture: &'a LatentMixture) -> Self {
        Self { joined: &mixture.joined, ..Self::of_parts(mixture) }
    }

    /// A search that ignores any joined tails.
    pub fn of_parts(mixture: &'a LatentMixture) -> Self {
        let parts = mixture.parts.iter();
        let centre = parts.clone().map(|part| part.weight * part.loc).sum::<f64>() / mixture.total;
        let squares =
            parts.map(|part| part.weight * ((part.loc - centre).powi(2) + part.scale.powi(2)));
        let narrowest = mixture.range(|part| part.scale).0;
        let spread = (squares.sum::<f64>() / mixture.total).sqrt().max(narrowest).min(1e300);
        // The error after a step is about its cube, or its square at a Laplace density's corner.
        let final_step = narrowest * if mixture.family.formulas().has_corner { 1e-8 } else { 1e-5 };
        Self { mixture, joined: &[], centre, spread, final_step, last: None }
    }

    /// The latent density near the last root found by search, or else zero.
    pub fn density(&self) -> f64 {
        self.last.map_or(0.0, |(_, at)| at.density)
    }

    /// [`Self::solve`] for several levels, of which none is in a joined tail. The first steps are
    /// taken side by side, so that the processor overlaps them.
    pub fn solve_each<const N: usize>(&mut self, wanted: [(Tail, f64); N]) -> [f64; N] {
        let mut starts = wanted.map(|(tail, level)| self.guess(tail, level));
        let mut points = starts.map(|z| self.mixture.evaluate_parts(z));
        for _ in 0..2 {
            for ((z, at), (tail, level)) in starts.iter_mut().zip(&points).zip(wanted) {
                *z += halley_step(at, tail, level).max(-self.spread).min(self.spread);
            }
            points = starts.map(|z| self.mixture.evaluate_parts(z));
        }
        std::array::from_fn(|i| {
            self.last = Some((starts[i], points[i]));
            self.solve(wanted[i].0, wanted[i].1)
        })
    }

    fn guess(&self, tail: Tail, level: f64) -> f64 {
        let ln_share = (level / self.mixture.total).ln();
        self.centre - tail.sign() * self.spread * rough_normal_quantile(ln_share)
    }

    /// The z beyond which `tail` holds `level`. Most accurate when that is the smaller side.
    pub fn solve(&mut self, tail: Tail, level: f64) -> f64 {
        let (mixture, sign) = (self.mixture, tail.sign());
        let last = self.last.take();
        if level <= 0.0 || level >= mixture.total {
            return sign * if level <= 0.0 { f64::INFINITY } else { f64::NEG_INFINITY };
        }
        for joined in self.joined {
            let own = if joined.side == tail { level } else { mixture.total - level };
            let whole = mixture.total * joined.share();
            if own < whole {
                return joined.quantile(whole.ln() - own.ln());
            }
        }
        if let Some(counts) = mixture.counts() {
            return counts.quantile(tail, level, self.guess(tail, level), self.spread);
        }
        let ln_share = || (level / mixture.total).ln();
        if let [part] = mixture.parts[..] {
            return part.loc
                - sign * part.scale * mixture.family.quantile_from_ln(ln_share(), part.dof);
        }
        let is_near = |(_, at): &(f64, MixturePoint)| at.surplus(tail, level).abs() < 0.55 * level;
        let mut known = last.filter(is_near);
        let start = known.map_or_else(|| self.guess(tail, level), |(z, _)| z);
        let root = find_root([f64::NEG_INFINITY, f64::INFINITY], start, self.spread, |z| {
            let at =
                known.take().map_or_else(|| mixture.evaluate_quickly(z, STEEP_SHARE), |it| it.1);
            let (surplus, step) = (at.surplus(tail, level), halley_step(&at, tail, level));
            let is_final = step.abs() <= self.final_step;
            if is_final || surplus.abs() <= 1e-14 * at.spill.abs() {
                self.last = Some((z, at));
                return RootProbe::Found(if is_final { z + step } else { z });
            }
            RootProbe::Step { is_above: sign * surplus > 0.0, step }
        });
        root.unwrap_or_else(|[low, high]| if low.is_infinite() { low } else { high })
    }
}

/// The z beyond which `tail` holds `share` of the components' own probability.
pub(crate) fn fringe_edge(mixture: &LatentMixture, tail: Tail, share: f64) -> f64 {
    QuantileSearch::new(mixture).solve(tail, share * mixture.total)
}

/// Halley's step. Far from the root it is taken on the log of the tail, which is almost a parabola.
fn halley_step(at: &MixturePoint, tail: Tail, level: f64) -> f64 {
    let (sign, surplus, inverse_density) =
        (tail.sign(), at.surplus(tail, level), at.density.recip());
    let mut newton = sign * surplus * inverse_density;
    let mut curvature = at.slope * inverse_density;
    if surplus.abs() > 0.05 * level {
        let held = at.tail(tail);
        newton = sign * (held / level).ln() * held * inverse_density;
        curvature += sign * at.density / held;
    }
    // A NaN curvature, from scales near the ends of the range of f64, leaves Newton's step.
    let correction = 1.0 + 0.5 * newton * curvature;
    if correction.is_nan() { newton } else { newton / correction.clamp(0.5, 2.0) }
}
