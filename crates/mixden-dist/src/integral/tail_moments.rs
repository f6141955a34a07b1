//! What a joined tail does to a row's moments: its own take the place of the parts' beyond the join.

use crate::family::{Family, normal::NORMAL_WHOLE};
use crate::integral::{bounded_moments::TrapezoidRules, tail_integral::TailIntegrand};
use crate::mixture::{joined_tail::JoinedTail, target_row::TargetRow};
use crate::numeric::raw_moments::{RawMoments, moved};
use crate::numeric::{quadrature::ORDERS, special::softplus};

/// Taking away a tail this many times the size of its replacement would lose too many digits.
const MAX_CANCELLED: f64 = 10.0;

impl TargetRow<'_> {
    /// Given the first `orders` `moments` of the parts and any masses, those with `tails` joined;
    /// `None` where that would cancel. This row must be the parts alone, off any grid.
    pub fn with_tail_moments(
        &self,
        mut moments: RawMoments,
        tails: impl Iterator<Item = JoinedTail>,
        orders: usize,
    ) -> Option<RawMoments> {
        for joined in tails {
            let (start, sign) = (joined.join.start, joined.side.sign());
            let removed = self.excess(&joined, orders);
            let held = self.mixture.total * joined.share();
            let added = joined.curve().moments(0.0, orders).map(|moment| held * moment);
            let changes = std::array::from_fn(|p| added[p] - removed[p]);
            let about_centre = moved(changes, sign * (start.join - moments.centre));
            let mut least = held;
            for p in 0..orders {
                least *= start.unit;
                if !removed[p].is_finite() || removed[p] > MAX_CANCELLED * (added[p] + least) {
                    return None;
                }
                // A moment that diverges does so about any centre.
                let change = if added[p].is_finite() { about_centre[p] } else { added[p] };
                moments.raw[p] += if p % 2 == 0 { sign * change } else { change };
            }
        }
        Some(moments)
    }

    /// E[max(distance past a join, 0)ᵖ] over the parts, for p from 1 to `orders`.
    fn excess(&self, joined: &JoinedTail, orders: usize) -> [f64; ORDERS] {
        let (map, mixture, sign) = (self.map(), &self.mixture, joined.side.sign());
        let integral = |row: &Self| {
            row.tail_integral(joined.join.start.join, joined.side, TailIntegrand::Powers(orders))
        };
        if map.is_affine() {
            return mixture.excess(joined, orders).unwrap_or_else(|| integral(self));
        } else if mixture.family != Family::Normal || !mixture.curve.is_empty() {
            return integral(self);
        }
        // Each narrow part would need panels of its own, so only those that the join cuts are
        // integrated. A part that lies wholly beyond it has moments of its own.
        let (rules, at_join) = (TrapezoidRules::normal(orders), sign * map.link(joined.join.z));
        let (mut sums, mut cut) = ([0.0; ORDERS], Vec::new());
        for part in &mixture.parts {
            let past = -sign * part.standardise(joined.join.z);
            let shape = [sign * map.link(part.loc), map.scale * part.scale, part.dof];
            match (past > NORMAL_WHOLE).then(|| rules.moments(false, shape, at_join)).flatten() {
                Some((centre, raw)) => {
                    let gap = centre - softplus(at_join);
                    for (p, (sum, own)) in (1..).zip(sums.iter_mut().zip(moved(raw, gap))) {
                        *sum += part.weight * map.knee.powi(p) * (own + gap.powi(p));
                    }
                }
                None => cut.extend((past > -NORMAL_WHOLE).then_some(*part)),
            }
        }
        let rest = integral(&Self::of(self.space, mixture.family, cut));
        std::array::from_fn(|p| sums[p] + rest[p])
    }
}
