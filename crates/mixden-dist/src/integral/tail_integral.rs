//! Integrals of a tail's probability, from which moments, risk measures and the CRPS all follow.
//!
//! With T(y) the probability beyond y, E[max(Y − c, 0)ᵖ] is the integral of T d(y − c)ᵖ from c
//! upwards, and likewise downwards. Point masses are steps in T, and a grid makes it a sum.

use crate::family::normal::{NORMAL_REACH, NORMAL_WHOLE};
use crate::integral::latent_panels::LatentPanels;
use crate::mixture::{joined_tail::JoinedTail, target_row::TargetRow};
use crate::numeric::quadrature::{Integrals, NODES, Nodes, ORDERS, Panel};
use crate::numeric::raw_moments::{RawMoments, cell_slopes};
use crate::space::grid::Grid;
use crate::space::map::{SATURATION, TargetMap};
use crate::tail::Tail;

/// What to integrate.
#[derive(Clone, Copy)]
pub(crate) enum TailIntegrand {
    /// T d(distanceᵖ), for each p from 1 up to this.
    Powers(usize),
    /// T² d(distance), to be added to `beside`.
    Square { beside: f64 },
}

impl TailIntegrand {
    fn is_square(self) -> bool {
        matches!(self, Self::Square { .. })
    }

    /// How many scales out a normal tail still matters.
    fn reach(self) -> f64 {
        if self.is_square() { NORMAL_WHOLE } else { NORMAL_REACH }
    }
}

impl TargetRow<'_> {
    /// The first `orders` moments, in the way that serves any row.
    pub fn integrated_moments(&self, orders: usize) -> RawMoments {
        // A median is never more than a standard deviation from the mean.
        let centre = self.median().clamp(-1e300, 1e300);
        let [below, above] = [Tail::Lower, Tail::Upper]
            .map(|tail| self.tail_integral(centre, tail, TailIntegrand::Powers(orders)));
        let raw =
            [above[0] - below[0], above[1] + below[1], above[2] - below[2], above[3] + below[3]];
        RawMoments { centre, raw }
    }

    /// Integrates from the finite value `from` to the end of `tail`.
    pub fn tail_integral(&self, from: f64, tail: Tail, integrand: TailIntegrand) -> [f64; ORDERS] {
        self.tail_integral_until([from, tail.sign() * f64::INFINITY], tail, integrand)
    }

    /// Integrates from `from` towards `tail` as far as `until`. A divergent integral is infinite.
    pub fn tail_integral_until(
        &self,
        [from, until]: [f64; 2],
        tail: Tail,
        integrand: TailIntegrand,
    ) -> [f64; ORDERS] {
        let is_open = until.is_infinite() && self.map().bound(tail).is_none();
        let least_dof = match self.mixture.joined_at(tail) {
            _ if !is_open => f64::INFINITY,
            Some(joined) => joined.law.far_shape().recip(),
            None if self.mixture.family.is_count() => f64::INFINITY,
            None => self.mixture.range(|part| part.dof).0,
        };
        let (orders, size) = match integrand {
            TailIntegrand::Powers(orders) => {
                ((1..=orders).filter(|&p| least_dof > p as f64).count(), 0.0)
            }
            TailIntegrand::Square { beside } => (usize::from(least_dof > 0.5), beside),
        };
        let panels = LatentPanels::new(&self.mixture, self.map(), tail);
        let (sign, integrals) = (tail.sign(), Integrals::new(orders, size));
        let mut integral =
            TailIntegral { row: self, panels, from, tail, integrand, integrals, masses_ahead: 0.0 };
        let ahead =
            |y: f64| self.masses_towards(tail).filter(move |&(mass, _)| sign * mass > sign * y);
        let stops = ahead(from).map(|(mass, _)| mass).filter(|mass| sign * mass < sign * until);
        let mut start = from;
        for end in stops.chain([until]).take_while(|_| orders > 0) {
            integral.masses_ahead = ahead(start).map(|(_, weight)| weight).sum();
            match self.space.grid {
                _ if self.mixture.parts.is_empty() => integral.add_level(0.0, start, end),
                Some(grid) => integral.add_cells(grid, start, end),
                None => integral.add_curve(start, end),
            }
            start = end;
        }
        integral.integrals.totals[orders..].fill(f64::INFINITY);
        integral.integrals.totals
    }
}

struct TailIntegral<'a> {
    row: &'a TargetRow<'a>,
    panels: LatentPanels<'a>,
    from: f64,
    tail: Tail,
    integrand: TailIntegrand,
    integrals: Integrals,
    /// The weight of the point masses beyond the present stretch.
    masses_ahead: f64,
}

/// The integrands at a panel's nodes. `stretch` gives a node's length in y for a unit of the
/// panel and its distance from the origin; `cell` is the width over which T is constant there.
fn integrands(
    integrand: TailIntegrand,
    tails: Nodes,
    cell: f64,
    stretch: impl Fn(usize) -> (f64, f64),
) -> [Nodes; ORDERS] {
    let mut out = [[0.0; NODES]; ORDERS];
    for (node, tail) in tails.into_iter().enumerate().filter(|&(_, tail)| tail > 0.0) {
        let (length, d) = stretch(node);
        let height = length * if integrand.is_square() { tail * tail } else { tail };
        for (out, slope) in out.iter_mut().zip(cell_slopes(d, cell)) {
            out[node] = height * slope;
        }
    }
    out
}

impl TailIntegral<'_> {
    /// Adds a stretch, if it runs forwards, beyond which the components hold a constant `held`.
    fn add_level(&mut self, held: f64, start: f64, end: f64) {
        let level = held + self.masses_ahead;
        if level > 0.0 && self.tail.sign() * (end - start) > 0.0 {
            let height = if self.integrand.is_square() { level * level } else { level };
            let (near, far) = ((start - self.from).abs(), (end - self.from).abs());
            self.integrals
                .add(|order| height * (far.powi(order as i32 + 1) - near.powi(order as i32 + 1)));
        }
    }

    /// Adds what lies outside `support`, and returns the rest of the stretch.
    fn clip(&mut self, (low, high): (f64, f64), start: f64, end: f64) -> (f64, f64) {
        let (near, far) = self.tail.pick((high, low), (low, high));
        let within = |y: f64| y.clamp(start.min(end), start.max(end));
        self.add_level(self.row.mixture.total, start, within(near));
        self.add_level(0.0, within(far), end);
        (within(near), within(far))
    }

    fn add_curve(&mut self, start: f64, end: f64) {
        let (map, tail, sign) = (self.row.map(), self.tail, self.tail.sign());
        let (start, end) = self.clip(map.support(), start, end);
        if start == end {
            return;
        }
        let position = |y: f64| (sign * map.to_latent(y)).clamp(-1e300, 1e300);
        let (mut near, mut far) = (position(start), position(end));
        if map.bound(tail.opposite()).is_some() {
            near = near.max(self.panels.first.min(far) - SATURATION / map.scale);
        }
        let joined = self.row.mixture.joined_at(tail).filter(|_| end.is_infinite());
        if let Some(joined) = joined {
            far = sign * joined.join.z;
        } else if map.bound(tail).is_some() {
            far = far.min(self.panels.last.max(near) + SATURATION / map.scale);
        } else if end.is_infinite() {
            far = self.panels.far_end(near);
        }

        let (from, origin) = (self.from, map.to_latent(self.from));
        let recentre = |bound: Option<f64>| bound.map(|bound| bound - from);
        let recentred =
            TargetMap { lower: recentre(map.lower), upper: recentre(map.upper), ..*map };
        let distance = |anchor: f64, offset: f64| match origin.is_finite() {
            true => map.difference(origin, (anchor - origin) + offset).abs(),
            false => recentred.from_latent(anchor + offset).abs(),
        };
        let (mixture, integrand, masses) = (&self.row.mixture, self.integrand, self.masses_ahead);
        let needs_distance = self.integrals.orders > 1;
        if let Some(joined) = joined {
            let z = sign * near.max(far);
            self.add_joined(joined, [joined.distance(z, 0.0), distance(z, 0.0)]);
        }
        let lasted = self.panels.integrate((near, far), &mut self.integrals, |anchor, offsets| {
            let tails =
                mixture.tails(tail, integrand.reach(), anchor, offsets).map(|held| held + masses);
            let slopes = map.slopes(anchor, offsets);
            integrands(integrand, tails, 0.0, |node| {
                let distance = if needs_distance { distance(anchor, offsets[node]) } else { 0.0 };
                (slopes[node], distance)
            })
        });
        if lasted && end.is_infinite() && joined.is_none() {
            self.add_power_law(far, distance(sign * far, 0.0));
        }
    }

    /// Adds a stretch of a grid, where the integral becomes a sum.
    fn add_cells(&mut self, grid: Grid, start: f64, end: f64) {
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
        let mut stop = far.floor();
        if let Some(joined) = mixture.joined_at(tail).filter(|_| end.is_infinite()) {
            let join = steps(joined.join.start.join);
            stop = join.ceil().max(at);
            self.add_joined(joined, [stop - join, stop - steps(self.from)].map(|n| n * grid.step));
        }
        let (behind, ahead) = tail.pick((-last, -first), (first, last));
        let (integrand, masses, origin) = (self.integrand, self.masses_ahead, steps(self.from));
        let mut precision = f64::EPSILON;
        while at < stop {
            // The map is singular at the bounds, so panels keep their distance from them too.
            let allowed = (reach(self.panels.panel_end(position(at))) - at)
                .min(4.0 * (at - behind))
                .min(0.8 * (ahead - at))
                .min(stop - at);
            let least = 4.0 * precision * at.abs();
            // Where rounding stalls the advance, the steps double until it moves again.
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
            at += panel.width;
            let Some(length) = self.panels.fade_length(position(at)) else { continue };
            let cells = reach(position(at) + length) - at + 1.0;
            if self.integrals.have_faded(cells) {
                return;
            }
            // Far out in a heavy tail, the sum differs from the integral by about the slope of T.
            let is_smooth =
                self.panels.is_power_law(position(at)) && self.integrals.have_faded(0.1 / cells);
            if is_smooth && stop >= 1e300 && end.is_infinite() {
                return self.add_curve(value(at), end);
            }
        }
    }

    /// Adds all of a joined tail beyond a point, given its distances from the join and the origin.
    /// It goes before the panels, since it may be most of what their errors are measured against.
    fn add_joined(&mut self, joined: &JoinedTail, [past_join, past_origin]: [f64; 2]) {
        let (ln_sf, rest) = joined.curve().beyond(past_join);
        let held = self.row.mixture.total * joined.share() * ln_sf.exp();
        let (held, rest) =
            if self.integrand.is_square() { (held * held, rest.squared()) } else { (held, rest) };
        if held > 0.0 {
            let moments = match self.row.space.grid {
                Some(grid) => rest.rounded_moments(past_origin, grid.step, self.integrals.orders),
                None => rest.moments(past_origin, self.integrals.orders),
            };
            self.integrals.add(|order| held * moments[order]);
        }
    }

    /// Adds everything beyond `position`, where each Student-t tail falls as distance^−ν.
    fn add_power_law(&mut self, position: f64, distance: f64) {
        let (mixture, sign) = (&self.row.mixture, self.tail.sign());
        if !mixture.family.formulas().has_dof {
            return;
        }
        let tails = mixture.parts.iter().map(|part| {
            let beyond = -sign * part.standardise(sign * position);
            (part.weight * mixture.family.cdf(beyond, part.dof), part.dof)
        });
        let mut tails: Vec<(f64, f64)> = tails.collect();
        if self.integrand.is_square() {
            let products = |&(a, a_dof): &(f64, f64)| {
                tails.iter().map(move |&(b, b_dof)| (a * b, a_dof + b_dof))
            };
            tails = tails.iter().flat_map(products).collect();
        }
        self.integrals.add(|order| {
            let p = order as f64 + 1.0;
            tails.iter().map(|(tail, decay)| tail * p / (decay - p)).sum::<f64>() * distance.powf(p)
        });
    }
}
