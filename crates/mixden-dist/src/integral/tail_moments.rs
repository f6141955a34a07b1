//! What a joined tail does to a row's moments: its own take the place of the parts' beyond the join.

use crate::integral::tail_integral::TailIntegrand;
use crate::mixture::{joined_tail::JoinedTail, target_row::TargetRow};
use crate::numeric::quadrature::ORDERS;
use crate::numeric::raw_moments::{RawMoments, moved};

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
        let closed_form = self.map().is_affine().then(|| self.mixture.excess(joined, orders));
        closed_form.flatten().unwrap_or_else(|| {
            self.tail_integral(joined.join.start.join, joined.side, TailIntegrand::Powers(orders))
        })
    }
}
