//! The joint cdf of several targets: a sum over the components, each taken as exactly as it matters.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::family::Family;
use crate::mixture::component::Component;
use crate::numeric::special::ln_sum_exp;
use crate::query::joint::orthant_integral::{AxisLimit, OrthantIntegrand, OrthantLattice};
use crate::space::kind::off_masses;
use crate::{distribution::Distribution, tail::Tail, watch::checkpoint};

/// The absolute error that the lattice rule aims at, for the whole mixture.
const LATTICE_TOLERANCE: f64 = 1e-5;
/// The relative error that it aims at, which is the stricter aim in the tails.
const LATTICE_RELATIVE_TOLERANCE: f64 = 1e-3;
/// The relative error that components which aren't integrated may add in all: with two targets, and
/// with more.
const UNINTEGRATED: [f64; 2] = [1e-12, 1e-6];

/// The probability that every target lies in its tail.
#[derive(Clone, Copy, Default)]
pub(crate) struct Orthant {
    pub ln_probability: f64,
    /// An estimate of the absolute error of the probability.
    pub error: f64,
}

impl Orthant {
    pub fn exact(ln_probability: f64) -> Self {
        Self { ln_probability, error: 0.0 }
    }
}

/// One component's term of the sum.
struct OrthantTerm<'a> {
    part: Component<'a>,
    /// Its weight, times the probabilities of the targets that are independent of the rest.
    ln_factor: f64,
    /// The other targets, and the log-probability of each alone.
    linked: Vec<(AxisLimit, f64)>,
}

impl OrthantTerm<'_> {
    /// The term if its targets were independent.
    fn ln_product(&self) -> f64 {
        self.linked.iter().fold(self.ln_factor, |sum, (_, ln_alone)| sum + ln_alone)
    }

    /// Fréchet's bounds, which hold under any dependence: the upper one, and the gap to the lower.
    fn ln_bounds(&self) -> [f64; 2] {
        let each = self.linked.iter().map(|&(_, ln_alone)| ln_alone);
        let (tightest, outside) = each.fold((0.0_f64, 0.0), |(tightest, outside), own| {
            (tightest.min(own), outside - tightest.max(own).exp_m1())
        });
        [tightest, tightest.min(outside.ln())].map(|ln| self.ln_factor + ln)
    }
}

impl Distribution {
    pub(crate) fn orthant(&self, row: usize, tail: Tail, y: &[f64]) -> Orthant {
        let (linked, products): (Vec<_>, Vec<_>) =
            self.orthant_terms(row, tail, y).into_iter().partition(|it| !it.linked.is_empty());
        let mut ln_settled = ln_sum_exp(products.iter().map(|term| term.ln_factor));
        let mut terms = Vec::from_iter(linked.into_iter().map(|term| (term.ln_bounds(), term)));
        terms.sort_by(|a, b| b.0[0].total_cmp(&a.0[0]));
        let ln_allowed = (UNINTEGRATED[usize::from(y.len() > 2)] / terms.len() as f64).ln();

        // A fixed seed makes the result a function of its arguments alone.
        let mut shifts = Xoshiro256PlusPlus::seed_from_u64(0);
        let (family, mut lattices) = (self.components.family, Vec::new());
        let (mut ln_so_far, mut error) = (ln_settled, 0.0);
        for ([_, ln_gap], mut term) in terms {
            let (ln_own, own_error) = if ln_gap <= ln_allowed + ln_so_far {
                (term.ln_product(), ln_gap.exp())
            } else {
                checkpoint();
                // Taking the tightest limit first flattens the integrand.
                term.linked.sort_by(|(a, _), (b, _)| {
                    a.excused.total_cmp(&b.excused).then(a.limit.total_cmp(&b.limit))
                });
                let [(first, _), (second, _)] = term.linked[..] else {
                    let limits = term.linked.iter().map(|it| it.0).collect();
                    let integrand = OrthantIntegrand::new(family, &term.part, limits);
                    let lattice = OrthantLattice::new(integrand, &mut shifts);
                    ln_so_far = ln_sum_exp([ln_so_far, term.ln_factor + lattice.ln_probability]);
                    lattices.push((term.ln_factor, lattice));
                    continue;
                };
                let own = pair(family, &term.part, [first, second]);
                (term.ln_factor + own.ln_probability, term.ln_factor.exp() * own.error)
            };
            ln_settled = ln_sum_exp([ln_settled, ln_own]);
            ln_so_far =
                if lattices.is_empty() { ln_settled } else { ln_sum_exp([ln_so_far, ln_own]) };
            error += own_error;
        }
        refined(Orthant { ln_probability: ln_settled, error }, &mut lattices)
    }

    fn orthant_terms(&self, row: usize, tail: Tail, y: &[f64]) -> Vec<OrthantTerm<'_>> {
        let splits = self.space.kinds.iter().zip(y).map(|(kind, &y)| kind.split(y));
        let splits = Vec::from_iter(splits.zip(self.space.mass_places()));
        let (family, mut limits) = (self.components.family, Vec::new());
        let terms = self.row_with_chances(row).map(|(part, chances)| {
            let mut term = OrthantTerm { part, ln_factor: part.weight.ln(), linked: Vec::new() };
            limits.clear();
            for (axis, ((z, count), masses)) in splits.iter().enumerate() {
                let (below, above) = chances[masses.clone()].split_at(*count);
                let inside: f64 = tail.pick(below, above).iter().sum();
                let allowed = inside + off_masses(&chances[masses.clone()]);
                // By symmetry, the upper orthant is the lower one at the mirrored limits.
                let limit = tail.sign() * (part.loc[axis] - z) / part.scale(axis);
                let excused = if inside > 0.0 { inside / allowed } else { 0.0 };
                term.ln_factor += allowed.ln();
                limits.push(AxisLimit { axis, limit, excused });
            }
            let is_open = |it: &&AxisLimit| it.limit.is_finite() && it.excused < 1.0;
            for it in &limits {
                let mut others =
                    limits.iter().filter(is_open).filter(|other| other.axis != it.axis);
                let is_linked = !self.components.has_independent_axes()
                    && is_open(&it)
                    && others.any(|other| {
                        family.formulas().has_dof || part.scale_product(it.axis, other.axis) != 0.0
                    });
                let ln_alone = it.ln_share(family.ln_cdf(it.limit, part.dof));
                match is_linked {
                    true => term.linked.push((*it, ln_alone)),
                    false => term.ln_factor += ln_alone,
                }
            }
            term
        });
        terms.filter(|term| term.ln_product() > f64::NEG_INFINITY).collect()
    }
}

/// Adds lattices, each under the log of its factor, to what is `settled`. Those that would gain the
/// most for their points are doubled, until the sum is close enough.
fn refined(settled: Orthant, lattices: &mut [(f64, OrthantLattice)]) -> Orthant {
    loop {
        let ln_terms = lattices.iter().map(|(ln_factor, it)| ln_factor + it.ln_probability);
        let ln_sum = ln_sum_exp(ln_terms.clone().chain([settled.ln_probability]));
        // The errors of components are independent, so they add in squares.
        let errors =
            ln_terms.zip(&*lattices).map(|(ln, (_, it))| (ln - ln_sum).exp() * it.relative_error);
        let squares = Vec::from_iter(errors.map(|error| error.max(0.0).powi(2)));
        let open = || lattices.iter().zip(&squares).filter(|((_, it), _)| it.can_double());
        let whole: f64 = squares.iter().sum();
        let aim = (LATTICE_TOLERANCE / ln_sum.exp()).min(LATTICE_RELATIVE_TOLERANCE);
        // Once nearly all the error is in lattices that are at their limit, more points are wasted.
        if whole <= aim * aim || open().map(|(_, square)| square).sum::<f64>() <= 0.1 * whole {
            let error = settled.error + whole.sqrt() * ln_sum.exp();
            return Orthant { ln_probability: ln_sum.min(0.0), error };
        }
        let best = open().map(|((_, it), square)| square / it.points as f64).fold(0.0, f64::max);
        for ((_, lattice), square) in lattices.iter_mut().zip(squares) {
            if lattice.can_double() && square / lattice.points as f64 >= 0.5 * best {
                lattice.double();
            }
        }
    }
}

/// The orthant of two targets: each is either excused or not, which keeps the integrand smooth.
fn pair(family: Family, part: &Component, limits: [AxisLimit; 2]) -> Orthant {
    let [a, b] = limits.map(|it| it.excused);
    let [ln_first, ln_second] = limits.map(|it| family.ln_cdf(it.limit, part.dof));
    let ln_excused = match [a, b] {
        [0.0, 0.0] => f64::NEG_INFINITY,
        _ => ln_sum_exp([
            ((1.0 - a) * b).ln() + ln_first,
            (a * (1.0 - b)).ln() + ln_second,
            (a * b).ln(),
        ]),
    };
    if ln_first.min(ln_second) < ln_excused + f64::EPSILON.ln() {
        return Orthant::exact(ln_excused);
    }
    let strict = limits.map(|it| AxisLimit { excused: 0.0, ..it });
    let (ln_both, relative_error) = OrthantIntegrand::new(family, part, strict.into()).tanh_sinh();
    let ln_probability = ln_sum_exp([((1.0 - a) * (1.0 - b)).ln() + ln_both, ln_excused]);
    Orthant { ln_probability, error: relative_error * ln_both.exp() }
}
