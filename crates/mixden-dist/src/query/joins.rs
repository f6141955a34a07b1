//! Giving a distribution fitted tails, and finding where they join each row.

use crate::family::tail_law::{TailLaw, TailStart};
use crate::mixture::{
    joined_tail::TailJoin, quantile_search::QuantileSearch, target_row::TargetRow,
};
use crate::query::batch::Cost;
use crate::{distribution::Distribution, error::Error, memory::Memory, tail::Tail};

/// How many places are tried for a join, each with half the probability of the last.
const MAX_HALVINGS: usize = 20;
/// A join may lie in a valley if its Mills ratio is more than this many units.
const VALLEY: f64 = 2.0;

impl Distribution {
    /// Replaces the lower and upper tails of the continuous part by these laws, or with `None`
    /// leaves the mixture's own. A law needs one target, with no bound on its side.
    pub fn with_tails(mut self, laws: [Option<TailLaw>; 2]) -> Result<Self, Error> {
        (self.tails, self.joins) = ([None; 2], Vec::new());
        if laws != [None; 2] {
            (self.joins, self.tails) = (self.find_joins(laws)?, laws);
        }
        Ok(self)
    }

    /// Where a tail of this `probability` would begin in each row.
    pub fn tail_starts(&self, side: Tail, probability: f64) -> Result<Vec<TailStart>, Error> {
        let law = Some(TailLaw { probability, scale: 1.0, shape: 0.0 });
        let joins = self.find_joins(side.pick([law, None], [None, law]))?;
        Ok(joins.iter().map(|&[lower, upper]| side.pick(lower, upper).start).collect())
    }

    fn find_joins(&self, laws: [Option<TailLaw>; 2]) -> Result<Vec<[TailJoin; 2]>, Error> {
        if self.dims() > 1 {
            return Err(Error::OneTargetOption { option: "a tail law", dims: self.dims() });
        }
        if self.components.family.is_count() {
            return Err(Error::CountFamily { rule: "keep their own tails" });
        }
        for (side, law) in Tail::BOTH.into_iter().zip(laws) {
            let bound = self.space.first().map.bound(side).map(|_| "the target has a bound there");
            if let Some(rule) = law.and_then(|law| bound.or(law.broken_rule())) {
                return Err(Error::TailLaw { side: side.pick("lower", "upper"), rule });
            }
        }
        Memory::query("joining tails").check::<[TailJoin; 2]>(self.len())?;
        Ok(self.each_row(Cost::of(3 * Cost::ROOT.evaluations), |rows, row| {
            let row = rows.get(row);
            let mut search = QuantileSearch::of_parts(&row.mixture);
            let level = |law: TailLaw| law.probability * row.mixture.total;
            let half = (Tail::Lower, 0.5 * row.mixture.total);
            let [median, low, high] = match laws {
                [Some(lower), Some(upper)] => search.solve_each([
                    half,
                    (Tail::Lower, level(lower)),
                    (Tail::Upper, level(upper)),
                ]),
                [lower, upper] => {
                    let side = if lower.is_some() { Tail::Lower } else { Tail::Upper };
                    let [median, z] =
                        search.solve_each([half, (side, lower.or(upper).map_or(0.0, level))]);
                    [median, z, z]
                }
            };
            Tail::BOTH.map(|side| {
                let law = side.pick(laws[0], laws[1]).filter(|_| median.is_finite());
                let join = law.and_then(|law| {
                    row.join(&mut search, side, law.probability, [median, side.pick(low, high)])
                });
                join.unwrap_or(TailJoin::never(side))
            })
        }))
    }
}

impl TargetRow<'_> {
    /// A tail's density only falls, so it can't begin where the mixture's is about to rise: it
    /// would put a false peak at the join, or smear a second mode over a vast distance. That is
    /// judged in latent space, so that a shift of the mixture moves its join with it.
    fn join(
        &self,
        search: &mut QuantileSearch,
        side: Tail,
        probability: f64,
        [median, first]: [f64; 2],
    ) -> Option<TailJoin> {
        let (mixture, map) = (&self.mixture, self.map());
        let mut levels = (0..MAX_HALVINGS).map(|n| probability * mixture.total / (1 << n) as f64);
        levels.find_map(|level| {
            let z = if level == probability * mixture.total {
                first
            } else {
                search.solve(side, level)
            };
            let at = mixture.evaluate_parts(z);
            let (held, unit) = (at.tail(side), map.difference(median, z - median).abs());
            let mills = held / at.density * map.slope(z);
            let (falls, latent_mills) = (side.sign() * at.slope < 0.0, held / at.density);
            // A density that kept falling would need half its Mills ratio to hold half the tail.
            let mut reach = || (search.solve(side, 0.5 * level) - z).abs();
            let start = TailStart {
                join: map.from_latent(z),
                probability: held / mixture.total,
                unit,
                mills,
            };
            let is_resolved = [unit, mills].iter().all(|length| (1e-290..1e290).contains(length))
                && held < 1.5 * level;
            let is_near = latent_mills <= VALLEY * (z - median).abs();
            (falls && is_resolved && (is_near || latent_mills <= 2.0 * reach()))
                .then_some(TailJoin { z, start })
        })
    }
}
