//! Crossing latent space in panels that no component can slip through.

use crate::mixture::latent::LatentMixture;
use crate::numeric::quadrature::{Integrals, Nodes, ORDERS, Panel};
use crate::space::map::TargetMap;
use crate::tail::Tail;

/// How many of the mixture's own widths out a Student-t tail is a pure power, to rounding error.
const POWER_LAW_FROM: f64 = 1e14;
/// Lighter parts get no panels of their own; halving still finds them if they matter.
const NEGLIGIBLE_WEIGHT: f64 = 1e-15;
/// The width of a panel at a corner of a joined tail, in Mills ratios.
const RESOLVED_MILLS: f64 = 4.0;

/// A route towards one tail. Positions on it are latent values times the tail's sign, so they
/// always increase.
pub(crate) struct LatentPanels<'a> {
    mixture: &'a LatentMixture,
    map: &'a TargetMap,
    sign: f64,
    /// The positions of the first and last places where anything is centred.
    pub first: f64,
    pub last: f64,
    /// The distance between them, plus the widest scale.
    extent: f64,
    /// The position of each corner of a joined tail, and the width of a panel that resolves it.
    corners: Vec<(f64, f64)>,
    /// Whether the route ends in a tail that falls as a power.
    is_heavy: bool,
}

impl<'a> LatentPanels<'a> {
    pub fn new(mixture: &'a LatentMixture, map: &'a TargetMap, tail: Tail) -> Self {
        let sign = tail.sign();
        let (mut first, mut last) = mixture.range(|part| sign * part.loc);
        let mut widest = mixture.range(|part| part.scale).1;
        if let Some(bend) = map.bend() {
            (first, last) = (first.min(sign * bend), last.max(sign * bend));
            widest = widest.max(map.scale.recip());
        }
        let mut corners = Vec::new();
        for joined in &mixture.joined {
            for (distance, mills) in joined.curve().corners() {
                let z = if distance == 0.0 { joined.join.z } else { joined.latent(distance) };
                let width = (joined.latent(distance + RESOLVED_MILLS * mills) - z).abs();
                (first, last, widest) =
                    (first.min(sign * z), last.max(sign * z), widest.max(width));
                corners.push((sign * z, width));
            }
        }
        let is_heavy = mixture.family.formulas().has_dof || mixture.joined_at(tail).is_some();
        Self { mixture, map, sign, first, last, extent: last - first + widest, corners, is_heavy }
    }

    /// Where a route from `start` with no end of its own stops.
    pub fn far_end(&self, start: f64) -> f64 {
        let reach = POWER_LAW_FROM * (self.extent + (start - self.last).abs());
        (start.max(self.last) + reach).min(1e300)
    }

    /// The end of the panel that starts at `at`. Panels shrink geometrically on the way to each
    /// part, down to a width that the rule resolves, and grow again past it.
    pub fn panel_end(&self, at: f64) -> f64 {
        let graded = |centre: f64, resolved: f64| {
            let ahead = centre - at;
            at + resolved.max(0.85 * ahead).max(-5.0 * ahead)
        };
        // The map's nearest singularities are π from the real axis, in units of g.
        let mut end = self
            .map
            .bend()
            .map_or(f64::INFINITY, |bend| graded(self.sign * bend, 8.0 / self.map.scale));
        let z = self.sign * at.next_up();
        let is_joined = self.mixture.within_joins(z) != z;
        for &(corner, width) in &self.corners {
            end = end.min(if corner > at { corner } else { f64::INFINITY });
            end = end.min(if is_joined { graded(corner, width) } else { f64::INFINITY });
        }
        if is_joined {
            return end.max(at.next_up());
        }
        let negligible = NEGLIGIBLE_WEIGHT * self.mixture.total;
        let formulas = self.mixture.family.formulas();
        let fixed = (!formulas.has_dof).then(|| (formulas.panel_width)(f64::INFINITY));
        for part in self.mixture.parts.iter().filter(|part| part.weight >= negligible) {
            let centre = self.sign * part.loc;
            let width = fixed.unwrap_or_else(|| (formulas.panel_width)(part.dof));
            end = end.min(graded(centre, width * part.scale));
            if formulas.has_corner && centre > at {
                end = end.min(centre);
            }
        }
        end.max(at.next_up())
    }

    /// Whether `at` is well out in a tail that falls as a power.
    pub fn is_power_law(&self, at: f64) -> bool {
        self.is_heavy && at - self.first.midpoint(self.last) > self.extent
    }

    /// How far ahead a tail might keep its present height; `None` while anything is still to come.
    pub fn fade_length(&self, at: f64) -> Option<f64> {
        (at > self.last).then_some(at - self.last + self.extent)
    }

    /// Integrates from `start` to `end`, calling `integrand` with a latent anchor and offsets
    /// from it. Returns false if the integrands faded before the end.
    pub fn integrate(
        &self,
        (start, end): (f64, f64),
        integrals: &mut Integrals,
        mut integrand: impl FnMut(f64, &Nodes) -> [Nodes; ORDERS],
    ) -> bool {
        let mut at = start;
        while at < end {
            let (anchor, radius) = (self.sign * at, at - self.first.midpoint(self.last));
            // Powers are smooth in the log of the distance, so a few such panels cross a heavy tail.
            let (next, stretch) = if self.is_power_law(at) {
                let (longest, left) =
                    (3.0 + 3.0 * (radius / self.extent).ln(), ((end - at) / radius).ln_1p());
                let span = longest.min(left);
                integrals.add_panel(Panel::continuous(span), &mut |logs| {
                    let offsets = logs.map(|log| radius * log.exp_m1());
                    let values = integrand(anchor, &offsets.map(|offset| self.sign * offset));
                    values.map(|values| std::array::from_fn(|i| values[i] * (radius + offsets[i])))
                });
                let next = if left <= longest { end } else { at + radius * span.exp_m1() };
                (next, radius * span.exp())
            } else {
                let next = self.panel_end(at).min(end);
                integrals.add_panel(Panel::continuous(next - at), &mut |offsets| {
                    integrand(anchor, &offsets.map(|offset| self.sign * offset))
                });
                (next, 1.0)
            };
            at = next;
            if self.fade_length(at).is_some_and(|length| integrals.have_faded(length / stretch)) {
                return false;
            }
        }
        true
    }
}

/// The integral of `f` over the whole latent line, to an accuracy relative to itself or to `size`.
/// `rest` gives what lies beyond a far latent value, at some distance, in a tail that hasn't faded.
pub(crate) fn integrate_line(
    mixture: &LatentMixture,
    map: &TargetMap,
    size: f64,
    f: impl Fn(f64) -> f64,
    rest: impl Fn(Tail, f64, f64) -> f64,
) -> f64 {
    let mut integrals = Integrals::new(1, size);
    for tail in [Tail::Lower, Tail::Upper] {
        let panels = LatentPanels::new(mixture, map, tail);
        let start = tail.sign() * mixture.parts[0].loc;
        let end = panels.far_end(start);
        let values = |anchor: f64, offsets: &Nodes| [offsets.map(|at| f(anchor + at)); ORDERS];
        if panels.integrate((start, end), &mut integrals, values) {
            integrals.add(|_| rest(tail, tail.sign() * end, end - start));
        }
    }
    integrals.totals[0]
}
