//! A sweep across a grid, where the integral of a tail's probability becomes a sum.

use crate::Grid;
use crate::quadrature::Panel;
use crate::sweep::{Sweep, integrands};

impl Sweep<'_> {
    pub fn add_cells(&mut self, grid: Grid, start: f64, end: f64) {
        let (space, map, mixture) = (self.row.space, self.row.map(), &self.row.mixture);
        let (tail, sign) = (self.tail, self.tail.sign());
        let (first, last) = space.cell_range(grid);
        let (start, end) = self.clip((grid.value(first), grid.value(last)), start, end);
        if start == end {
            return;
        }
        // Steps count from the origin towards the tail; T is constant between whole ones.
        let steps = |y: f64| (sign * grid.position(y)).clamp(-1e300, 1e300);
        let value = |steps: f64| grid.origin + sign * steps * grid.step;
        let position = |steps: f64| sign * map.to_latent(value(steps));
        let held = |steps: f64| mixture.evaluate(sign * position(steps.floor() + 0.5)).tail(tail);
        let (near, far) = (steps(start), steps(end));
        if near.ceil() > far {
            return self.add_level(held(near), start, end);
        }
        if near < near.ceil() {
            self.add_level(held(near), start, value(near.ceil()));
        }
        if far.floor() < far {
            self.add_level(held(far), value(far.floor()), end);
        }

        let reach = |position: f64| steps(map.from_latent(sign * position));
        let mut at = near.ceil();
        let stop = far.floor();
        let (behind, ahead) = tail.pick((-last, -first), (first, last));
        let (integrand, masses, origin) = (self.integrand, self.masses_ahead, steps(self.from));
        let mut precision = f64::EPSILON;
        while at < stop {
            // The map is singular at the bounds, so panels keep their distance from them too.
            let allowed = (reach(self.march.panel_end(position(at))) - at)
                .min(4.0 * (at - behind))
                .min(0.8 * (ahead - at))
                .min(stop - at);
            let least = 4.0 * precision * at.abs();
            // Where rounding stalls the march, the steps double until it moves again.
            precision = if allowed > least { f64::EPSILON } else { 2.0 * precision };
            let panel = Panel::cells(allowed.max(least));
            self.integrals.add_panel(panel, &mut |offsets| {
                let edges = offsets.map(|offset| sign * position(at + offset));
                let mut tails =
                    mixture.tails(tail, integrand.reach(), 0.0, &edges).map(|held| held + masses);
                tails[offsets.partition_point(|&offset| offset <= stop - at)..].fill(0.0);
                integrands(integrand, tails, grid.step, |node| {
                    (grid.step, (at - origin + offsets[node]) * grid.step)
                })
            });
            at += panel.width();
            let Some(length) = self.march.fade_length(position(at)) else { continue };
            let cells = reach(position(at) + length) - at + 1.0;
            if self.integrals.have_faded(cells) {
                return;
            }
            // Far out in a heavy tail, the sum differs from the integral by about the slope of T.
            let is_smooth =
                self.march.is_power_law(position(at)) && self.integrals.have_faded(0.1 / cells);
            if is_smooth && end.is_infinite() {
                return self.add_curve(value(at), end);
            }
        }
    }
}
