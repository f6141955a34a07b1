//! Integrals and sums over the values of one target, of a function of one or two rows' densities.

use crate::integral::latent_panels::LatentPanels;
use crate::mixture::target_row::TargetRow;
use crate::numeric::quadrature::{Integrals, IntegrandValues, NODES, Nodes, ORDERS, Panel};
use crate::space::grid::Grid;
use crate::tail::Tail;

/// A route from `start` towards one tail, in the target's own units, which two rows with different
/// maps share. Positions on it are values times the tail's sign, so they always increase.
pub(crate) struct TargetPanels<'a> {
    routes: Vec<(&'a TargetRow<'a>, LatentPanels<'a>)>,
    start: f64,
    tail: Tail,
}

impl<'a> TargetPanels<'a> {
    /// Both routes from a value near `middle` that leaves every sliver whole.
    pub fn outwards(rows: &[&'a TargetRow], middle: f64) -> [Self; 2] {
        let from = |start, tail| {
            let route =
                |&row: &&'a TargetRow| (row, LatentPanels::new(&row.mixture, row.map(), tail));
            Self { routes: rows.iter().map(route).collect(), start, tail }
        };
        let middle = middle.clamp(-1e299, 1e299);
        let start = from(middle, Tail::Upper).sliver_end(middle).unwrap_or(middle);
        [Tail::Lower, Tail::Upper].map(|tail| from(start, tail))
    }

    /// The end of the longest panel from `at` that resolves every row's components.
    fn panel_end(&self, at: f64) -> f64 {
        let sign = self.tail.sign();
        let within = self.routes.iter().filter(|(row, _)| row.map().contains(sign * at));
        let ends = within.map(|(row, panels)| {
            let end = panels.panel_end(sign * row.map().to_latent(sign * at));
            sign * row.map().from_latent(sign * end)
        });
        ends.fold(f64::INFINITY, f64::min)
    }

    /// Whether every bound and component lies behind `at`.
    fn is_past(&self, at: f64) -> bool {
        let sign = self.tail.sign();
        self.routes.iter().all(|(row, panels)| match row.map().bound(self.tail) {
            Some(bound) => at >= sign * bound,
            None => sign * row.map().to_latent(sign * at) > panels.last,
        })
    }

    /// Each bound's position, and the distance from it within which values are not told apart.
    fn bounds(&self) -> impl Iterator<Item = (f64, f64)> {
        self.routes.iter().map(|(row, _)| row.map()).flat_map(move |map| {
            let unit = map.unit();
            let blur = move |bound: f64| (1e-10 * bound.abs()).max(1e-18 * unit).min(1e-3 * unit);
            let bounds = map.lower.into_iter().chain(map.upper);
            bounds.map(move |bound| (self.tail.sign() * bound, blur(bound)))
        })
    }

    /// The far end of the sliver around a bound, if `at` lies in one.
    fn sliver_end(&self, at: f64) -> Option<f64> {
        let sliver = self.bounds().find(|&(bound, blur)| bound - blur <= at && at < bound + blur);
        sliver.map(|(bound, blur)| bound + blur)
    }

    /// Integrates to the end of the tail. `terms` gives the integrands at a value times a length,
    /// and `lumped` what stands for the sliver between two values at a bound.
    pub fn integrate(
        &self,
        integrals: &mut Integrals,
        terms: impl Fn(f64, f64) -> IntegrandValues,
        lumped: impl Fn(f64, f64) -> IntegrandValues,
    ) {
        /// This many first panels out, whatever has not faded falls as a pure power.
        const POWER_LAW_FROM: f64 = 1e40;
        let (start, sign) = (self.start, self.tail.sign());
        let (mut at, mut far_end) = (sign * start, 1e300_f64);
        while at < far_end {
            if let Some(end) = self.sliver_end(at) {
                let (from, to) = (sign * at, sign * end);
                let sliver = lumped(from.min(to), from.max(to));
                integrals.add(|order| sliver[order]);
                at = end;
                continue;
            }
            // A density may be singular at a bound, so panels shrink towards it.
            let limits = self.bounds().map(|(bound, blur)| match bound - at {
                gap if gap > 0.0 => bound - blur.max(0.2 * gap),
                gap => at - 4.0 * gap,
            });
            let next = limits.fold(self.panel_end(at), f64::min).min(1e300).max(at.next_up());
            let width = next - at;
            integrals.add_panel(Panel::continuous(1.0), &mut |shares| {
                by_order(shares.map(|share| terms(sign * (at + share * width), width)))
            });
            at = next;
            if self.is_past(at) {
                if integrals.have_faded((at - sign * start) / width) {
                    return;
                }
                far_end = far_end.min(at + POWER_LAW_FROM * (at - sign * start));
            }
        }
        add_power_law(integrals, at - sign * start, |distance| {
            terms(start + sign * distance, distance)
        });
    }

    /// Sums over the cells beyond the upper edge of the start's. Long runs are sampled between cells.
    pub fn sum(
        &self,
        grid: Grid,
        integrals: &mut Integrals,
        terms: impl Fn(f64) -> IntegrandValues,
    ) {
        // Further out, a cell's width is lost in rounding. A count's probability needs no width.
        let are_counts = self.routes.iter().all(|(row, _)| row.mixture.family.is_count());
        let power_law_from = if are_counts { 1e15 } else { 1e12 };
        let (start, sign) = (grid.nearest_cell(self.start), self.tail.sign());
        let (origin, edge) = (start + 0.5, sign * grid.upper_edge(start));
        let steps = |position: f64| (position - edge) / grid.step;
        // The terms need not be smooth at bounds and point masses, so panels shrink towards them.
        let masses = self.routes.iter().flat_map(|(row, _)| &row.space.point_masses);
        let marks = self.bounds().map(|(bound, _)| bound).chain(masses.map(|mass| sign * mass));
        let marks: Vec<f64> = marks.map(steps).collect();
        let mut at = 0.0;
        loop {
            let limits = marks.iter().map(|mark| (0.8 * (mark - at)).max(4.0 * (at - mark)));
            let allowed = limits.fold(steps(self.panel_end(edge + at * grid.step)) - at, f64::min);
            let panel = Panel::cells(allowed.max(4.0 * f64::EPSILON * at));
            integrals.add_panel(panel, &mut |offsets| {
                by_order(offsets.map(|offset| {
                    let cell = origin + sign * (at + offset);
                    terms(if (cell - cell.round()).abs() < 1e-9 { cell.round() } else { cell })
                }))
            });
            at += panel.width;
            let is_past =
                self.is_past(edge + at * grid.step) && marks.iter().all(|&mark| mark <= at);
            if is_past && integrals.have_faded(at) {
                return;
            } else if is_past && at > power_law_from || at > 1e300 {
                return add_power_law(integrals, at, |distance| {
                    terms(origin + sign * distance).map(|term| term * distance)
                });
            }
        }
    }
}

fn by_order(terms: [IntegrandValues; NODES]) -> [Nodes; ORDERS] {
    std::array::from_fn(|order| terms.map(|terms| terms[order]))
}

/// Adds all that lies beyond `distance`, given the integrands times any distance.
fn add_power_law(
    integrals: &mut Integrals,
    distance: f64,
    scaled: impl Fn(f64) -> IntegrandValues,
) {
    const RATIO: f64 = 1e3;
    let (near, far) = (scaled(distance / RATIO), scaled(distance));
    integrals.add(|order| match (near[order] / far[order]).ln() / RATIO.ln() {
        _ if far[order] == 0.0 => 0.0,
        decay if decay > 1e-3 => far[order] / decay,
        _ => f64::INFINITY,
    });
}
