//! The probabilities of a mixture of counts. A latent value is a count, and the edge k − ½ cuts
//! the counts below k from the rest.

use crate::family::count::CountLaw;
use crate::mixture::{component::Part, point::MixturePoint};
use crate::numeric::quadrature::{NODES, Nodes};
use crate::numeric::root::{RootProbe, find_root};
use crate::numeric::special::ln_sum_exp;
use crate::tail::Tail;

/// Up to this count, probabilities are quicker found one from another than by their formulas.
const MOST_COUNTED: f64 = 32.0;
/// A smaller probability than this would lose digits as a difference, or may have lost a part.
const LEAST_COUNTED: [f64; 2] = [1e-3, 1e-100];

/// Parts of a count family: each has its mean as the location, and its size as `dof`.
#[derive(Clone, Copy)]
pub(crate) struct CountParts<'a>(pub &'a [Part]);

impl CountParts<'_> {
    fn laws(self) -> impl Iterator<Item = (f64, CountLaw)> {
        self.0.iter().map(|part| (part.weight, part.count_law()))
    }

    /// The whole weight, and the probabilities below and at `count`, if it is whole and small.
    fn counted_up(self, count: f64) -> Option<[f64; 3]> {
        let whole = count.round();
        let is_listed = (0.0..=MOST_COUNTED).contains(&whole) && (count - whole).abs() < 1e-13;
        let add = |[total, below, at]: [f64; 3], (weight, law): (f64, CountLaw)| {
            let own = law.counted_up(whole as u32);
            [total + weight, below + weight * own[0], at + weight * own[1]]
        };
        is_listed.then(|| self.laws().fold([0.0; 3], add))
    }

    /// The probabilities on both sides of an edge. It leaves the density out.
    pub fn evaluate(self, edge: f64) -> MixturePoint {
        if let Some([total, below, _]) = self.counted_up(edge + 0.5)
            && total - below > LEAST_COUNTED[0] * total
            && below > LEAST_COUNTED[1]
        {
            return MixturePoint { centred: [0.0, total], spill: below, ..MixturePoint::default() };
        }
        let mut at = MixturePoint::default();
        for (weight, law) in self.laws() {
            let (side, ln_held) = law.outer_tail(edge + 0.5);
            at.centred[side.pick(1, 0)] += weight;
            at.spill -= side.sign() * weight * ln_held.exp();
        }
        at
    }

    /// The probability in one tail at each edge.
    pub fn tails(self, tail: Tail, edges: Nodes) -> Nodes {
        let cuts = edges.map(|edge| (edge + 0.5).max(0.0));
        let least = cuts[0].min(cuts[NODES - 1]).round();
        let is_listed =
            |cut: &f64| (cut - cut.round()).abs() < 1e-9 && cut.round() - least < NODES as f64;
        if !cuts.iter().all(is_listed) {
            return cuts
                .map(|cut| self.laws().map(|(weight, law)| weight * law.tail(tail, cut)).sum());
        }
        // Neighbouring counts follow from one another. The sum starts from the tail's own end.
        let (mut cells, mut held) = ([0.0; NODES], 0.0);
        for (weight, law) in self.laws() {
            let mut probability = weight * law.ln_pmf(least).exp();
            for (step, cell) in cells.iter_mut().enumerate() {
                *cell += probability;
                probability *= law.ratio(least + step as f64);
            }
            held += weight * law.tail(tail, least + tail.pick(0.0, NODES as f64));
        }
        for step in 0..NODES {
            let cell = &mut cells[tail.pick(step, NODES - 1 - step)];
            (*cell, held) = (held + tail.pick(0.0, *cell), held + *cell);
        }
        cuts.map(|cut| cells[((cut.round() - least) as usize).min(NODES - 1)])
    }

    pub fn ln_pmf(self, count: f64) -> f64 {
        if let Some([_, _, at]) = self.counted_up(count).filter(|it| it[2] > LEAST_COUNTED[1]) {
            return at.ln();
        }
        ln_sum_exp(self.laws().map(|(weight, law)| weight.ln() + law.ln_pmf(count)))
    }

    /// The log-probability between two edges.
    pub fn ln_interval(self, lower: f64, upper: f64) -> f64 {
        let first = (lower + 0.5).max(0.0);
        if first < upper + 0.5 && upper + 0.5 - first < 1.5 {
            return self.ln_pmf(first);
        }
        ln_sum_exp(
            self.laws().map(|(weight, law)| weight.ln() + law.ln_between(lower + 0.5, upper + 0.5)),
        )
    }

    /// The share by which the probability rises across an edge.
    pub fn rise(self, edge: f64) -> f64 {
        let count = edge - 0.5;
        let ln_pmfs = Vec::from_iter(self.laws().map(|(_, law)| law.ln_pmf(count)));
        let ln_unit = ln_pmfs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let terms = self
            .laws()
            .zip(ln_pmfs)
            .map(|((weight, law), ln_pmf)| (weight * (ln_pmf - ln_unit).exp(), law.rise(count)));
        let (whole, rise) =
            terms.fold((0.0, 0.0), |sums, (share, rise)| (sums.0 + share, sums.1 + share * rise));
        rise / whole
    }

    /// The least count at which the probability of `tail` has reached `level`, searched for from
    /// `guess` in steps that start at `reach`.
    pub fn quantile(self, tail: Tail, level: f64, guess: f64, reach: f64) -> f64 {
        let (mut short, mut enough) = (-1.0, f64::INFINITY);
        let found = find_root([-0.5, f64::INFINITY], guess.max(0.0).round(), reach.max(1.0), |z| {
            let count = z.round().abs();
            let at = self.evaluate(count + 0.5);
            let is_above = tail.sign() * at.surplus(tail, level) > 0.0;
            *(if is_above { &mut short } else { &mut enough }) = count;
            if enough - short <= 1.0 {
                return RootProbe::Found(enough);
            }
            // Newton's step on the log of the tail.
            let held = at.tail(tail);
            let step = tail.sign() * (held / level).ln() * held / self.ln_pmf(count).exp();
            let next = (count + step).ceil().max(short + 1.0).min(enough - 1.0);
            RootProbe::Step { is_above, step: next - z }
        });
        found.unwrap_or(enough)
    }
}
