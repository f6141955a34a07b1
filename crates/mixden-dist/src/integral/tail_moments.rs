//! What a joined tail does to a row's moments: its own take the place of the parts' beyond the join.

use crate::integral::tail_integral::TailIntegrand;
use crate::mixture::{joined_tail::JoinedTail, target_row::TargetRow};
use crate::numeric::quadrature::ORDERS;
use crate::numeric::raw_moments::{RawMoments, moved};

/// Taking away more than this many times what is left would lose too many digits.
const MAX_CANCELLED: f64 = 20.0;

impl TargetRow<'_> {
    /// Given the first `orders` `moments` of the parts and any masses, those with `tails` joined;
    /// `None` where that would cancel. This row must be the parts alone, off any grid.
    pub fn with_tail_moments(
        &self,
        mut moments: RawMoments,
        tails: impl Iterator<Item = JoinedTail>,
        orders: usize,
    ) -> Option<RawMoments> {
        let mut taken = [0.0; ORDERS];
        let mut least = [0.0; ORDERS];
        for joined in tails {
            let (join, sign) = (joined.join.start.join, joined.side.sign());
            let closed = self.map().is_affine().then(|| self.mixture.excess(&joined, orders));
            let removed = closed.flatten().unwrap_or_else(|| {
                self.tail_integral(join, joined.side, TailIntegrand::PowersOfPart(orders))
            });
            let (own, offset) =
                (joined.curve().moments(0.0, orders), sign * (join - moments.centre));
            let (removed, added) = (moved(removed, offset), moved(own, offset));
            for p in 0..orders {
                // A moment that diverges does so about any centre.
                let added = if own[p].is_finite() { added[p] } else { own[p] };
                let change = self.mixture.total * joined.share() * added - removed[p];
                moments.raw[p] += if p % 2 == 0 { sign * change } else { change };
                taken[p] += removed[p].abs();
                least[p] = joined.join.start.unit.powi(p as i32 + 1) * joined.share();
            }
        }
        let is_kept = |p: usize| {
            taken[p].is_finite() && taken[p] <= MAX_CANCELLED * (moments.raw[p].abs() + least[p])
        };
        (0..orders).all(is_kept).then_some(moments)
    }
}
