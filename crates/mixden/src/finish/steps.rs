//! The steps of a finish, in their order.

use mixden_data::Result;
use mixden_dist::{Tail, TargetKind};

use crate::finish::{balance, held_out::HeldOut, spread, tails};
use crate::progress::Task;
use crate::stack::finishing::Finishing;

/// A tail is fitted to at most this many rows.
const MOST_TAIL_ROWS: usize = 60_000;

/// `all` is the whole model with its training rows. Each fold learns how much wider it must be.
/// A tail from `before` stays if it rests on more rows. `optimism` is the log of the factor by
/// which held-out errors are still too small.
pub(crate) fn finish(
    held_out: &mut HeldOut,
    all: &HeldOut,
    before: Option<Finishing>,
    optimism: f64,
    task: Task,
) -> Result<Finishing> {
    // A count family has its own spread and tails, which a fitted one would keep from scaling.
    if all.space.is_of_counts() {
        return balance::settle(all, Finishing::NONE);
    }
    let (spread, widening) = spread::settle(held_out, all)?;
    let (spread, widening) = (spread * optimism.exp(), widening / optimism.exp());
    held_out.folds.iter_mut().for_each(|fold| fold.widening = widening);
    let mut finishing = Finishing { spread, ..Finishing::NONE };
    let [TargetKind { map, .. }] = held_out.space.kinds[..] else { return Ok(finishing) };
    let mut is_seen = vec![true; all.data.inputs.rows];
    held_out.rows().for_each(|row| is_seen[row as usize] = false);
    let mut seen = all.only(all.rows().map(|row| is_seen[row as usize])).thinned(MOST_TAIL_ROWS);
    seen.folds[0].widening = (-optimism).exp();
    seen.folds[0].left_out = held_out.folds[0].left_out.clone();
    let tail = |side, bound: Option<f64>| {
        task.check_cancelled()?;
        if bound.is_some() { Ok(None) } else { tails::settle(held_out, &seen, &finishing, side) }
    };
    let (lower, upper) =
        rayon::join(|| tail(Tail::Lower, map.lower), || tail(Tail::Upper, map.upper));
    finishing.tails = [lower?, upper?];
    for (tail, old) in finishing.tails.iter_mut().zip(before.iter().flat_map(|it| it.tails)) {
        *tail = old.filter(|old| tail.is_some_and(|new| new.rows < old.rows)).or(*tail);
    }
    task.check_cancelled()?;
    balance::settle(all, finishing)
}
