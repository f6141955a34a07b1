//! Adaptive Gauss rules for integrals, and for long sums over a grid's cells.
//!
//! A sum over n evenly spaced cells has a Gauss rule of its own, on the zeros of a discrete
//! Chebyshev polynomial. Gauss–Legendre is its limit as n grows, so one construction gives both.

use std::sync::{LazyLock, OnceLock};

use crate::numeric::{linear::dot, root::crossing};

pub(crate) const NODES: usize = 24;
/// The most integrals taken at once: one for each of the first four moments.
pub(crate) const ORDERS: usize = 4;

pub(crate) type Nodes = [f64; NODES];
/// The integrands at one place.
pub(crate) type IntegrandValues = [f64; ORDERS];

/// After this many doublings of [`NODES`] cells, a sum's rule is Gauss–Legendre to rounding error.
const DOUBLINGS: usize = 28;
const MAX_DEPTH: usize = 12;
const TOLERANCE: f64 = 1e-12;

struct GaussRule<const N: usize = NODES> {
    /// In (0, 1), increasing.
    nodes: [f64; N],
    /// They sum to 1.
    weights: [f64; N],
    /// Weights that give the two highest coefficients of the polynomial through the nodes.
    roughness: [[f64; N]; 2],
}

impl GaussRule {
    /// The rule for the mean over the midpoints of `NODES · 2^doublings` cells.
    fn get(doublings: usize) -> &'static Self {
        static RULES: [OnceLock<GaussRule>; DOUBLINGS + 1] = [const { OnceLock::new() }; _];
        let doublings = doublings.min(DOUBLINGS);
        RULES[doublings].get_or_init(|| match doublings {
            0 => Self {
                nodes: std::array::from_fn(|i| (i as f64 + 0.5) / NODES as f64),
                weights: [1.0 / NODES as f64; NODES],
                roughness: [[0.0; NODES]; 2],
            },
            _ => Self::new((NODES << doublings) as f64),
        })
    }
}

impl<const N: usize> GaussRule<N> {
    fn new(cells: f64) -> Self {
        // The orthonormal polynomials obey x·pₖ = bₖ₊₁·pₖ₊₁ + bₖ·pₖ₋₁ on [−1, 1].
        let b: [f64; NODES + 1] = std::array::from_fn(|k| {
            let square = (k * k) as f64;
            (square * (1.0 - square / (cells * cells)) / (4.0 * square - 1.0)).abs().sqrt()
        });
        let polynomials = |x: f64| {
            let mut p = [1.0; NODES + 1];
            for k in 0..N {
                p[k + 1] = (x * p[k] - b[k] * p[k.saturating_sub(1)]) / b[k + 1];
            }
            p
        };
        // Sturm: the sign changes along p₀ … pₙ count the zeros of pₙ above x.
        let zeros_above =
            |x| polynomials(x)[..=N].windows(2).filter(|p| (p[0] < 0.0) != (p[1] < 0.0)).count();
        let zeros: [f64; N] = std::array::from_fn(|i| {
            let side = |x| if zeros_above(x) >= N - i { -1.0 } else { 1.0 };
            crossing(side, [(-1.0, -1.0), (1.0, 1.0)], 0.0)
        });
        let values = zeros.map(polynomials);
        let weights = values.map(|p| dot(&p[..N], &p).recip());
        let roughness =
            [1, 2].map(|back| std::array::from_fn(|i| weights[i] * values[i][N - back]));
        Self { nodes: zeros.map(|x| 0.5 * (x + 1.0)), weights, roughness }
    }
}

/// The mean over (0, 1) of a function so nearly flat that five nodes reach rounding error. With
/// all 24, the likelihood on a fine grid takes 1.6 (normal) to 2.5 (Student-t) times as long.
#[inline(always)]
pub(crate) fn mean_of_flat(f: impl Fn(f64) -> f64) -> f64 {
    static RULE: LazyLock<GaussRule<5>> = LazyLock::new(|| GaussRule::new(f64::INFINITY));
    dot(&RULE.weights, &RULE.nodes.map(f))
}

/// The nodes and weights of the Gauss–Legendre rule on (0, 1).
#[inline]
pub(crate) fn legendre_rule() -> [&'static Nodes; 2] {
    let rule = GaussRule::get(DOUBLINGS);
    [&rule.nodes, &rule.weights]
}

/// The mean over (0, 1) of a function that one panel resolves.
pub(crate) fn mean_of_smooth(f: impl Fn(f64) -> f64) -> f64 {
    let [nodes, weights] = legendre_rule();
    dot(weights, &nodes.map(f))
}

/// A stretch to integrate or sum over, measured from some anchor.
#[derive(Clone, Copy)]
pub(crate) struct Panel {
    start: f64,
    pub width: f64,
    /// For a sum, log₂(cells / NODES); very large for an integral.
    doublings: usize,
    /// How many more times it may be halved.
    depth: usize,
}

impl Panel {
    pub fn continuous(width: f64) -> Self {
        Self { start: 0.0, width, doublings: usize::MAX, depth: MAX_DEPTH }
    }

    /// The longest run of cells that has a rule and is at most `cells`, or else the shortest.
    pub fn cells(cells: f64) -> Self {
        let doublings = libm::ilogb((cells / NODES as f64).clamp(1.0, 1e300));
        let width = libm::ldexp(NODES as f64, doublings);
        Self { doublings: doublings as usize, ..Self::continuous(width) }
    }
}

/// Running totals of up to [`ORDERS`] integrals that share their nodes.
pub(crate) struct Integrals {
    pub totals: [f64; ORDERS],
    /// How many of them are wanted.
    pub orders: usize,
    /// The totals of the integrands' absolute values, which errors are measured against.
    sizes: [f64; ORDERS],
    /// The integrands' absolute values at the last node.
    latest: [f64; ORDERS],
}

impl Integrals {
    /// Errors that are small against `size` are tolerated, however small the integrals are.
    pub fn new(orders: usize, size: f64) -> Self {
        Self { totals: [0.0; ORDERS], orders, sizes: [size; ORDERS], latest: [0.0; ORDERS] }
    }

    /// Adds amounts known in closed form.
    pub fn add(&mut self, amount: impl Fn(usize) -> f64) {
        for order in 0..self.orders {
            let amount = amount(order);
            self.totals[order] += amount;
            self.sizes[order] += amount.abs();
        }
    }

    /// Adds a panel, halving it until the integrands are resolved.
    pub fn add_panel(
        &mut self,
        panel: Panel,
        integrand: &mut impl FnMut(&Nodes) -> [Nodes; ORDERS],
    ) {
        let Panel { start, width, doublings, depth } = panel;
        let rule = GaussRule::get(doublings);
        let values = integrand(&rule.nodes.map(|node| start + width * node));
        let apply = |weights: &Nodes, values: &Nodes| width * dot(weights, values);
        let is_rough = |order: usize| {
            let size = apply(&rule.weights, &values[order].map(f64::abs));
            let roughness: f64 =
                rule.roughness.iter().map(|w| apply(w, &values[order]).abs()).sum();
            // The rule is exact to twice the degree whose coefficients were measured.
            roughness * (roughness / size)
                > TOLERANCE * (self.sizes[order] + size) + f64::MIN_POSITIVE
        };
        if depth > 0 && (0..self.orders).any(is_rough) {
            let half =
                Panel { start, width: 0.5 * width, doublings: doublings - 1, depth: depth - 1 };
            self.add_panel(half, integrand);
            self.add_panel(Panel { start: start + half.width, ..half }, integrand);
        } else {
            self.add(|order| apply(&rule.weights, &values[order]));
            self.latest = values.map(|values| values[NODES - 1].abs());
        }
    }

    /// Whether the integrands could keep their latest values for `length` without mattering.
    pub fn have_faded(&self, length: f64) -> bool {
        (0..self.orders)
            .all(|order| self.latest[order] * length <= 0.01 * TOLERANCE * self.sizes[order])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_for_sums_match_the_sums() {
        for doublings in 0..12 {
            let (rule, cells) = (GaussRule::get(doublings), NODES << doublings);
            for power in [0, 1, 20, 47] {
                let midpoints = (0..cells).map(|i| (i as f64 + 0.5) / cells as f64);
                let expected = midpoints.map(|x| x.powi(power)).sum::<f64>() / cells as f64;
                let found = dot(&rule.weights, &rule.nodes.map(|x| x.powi(power)));
                assert!((found / expected - 1.0).abs() < 1e-13, "{cells} cells, power {power}");
            }
        }
    }
}
