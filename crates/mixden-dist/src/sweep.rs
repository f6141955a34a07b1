//! Integrals of a tail's probability, from which moments, risk measures and the CRPS all follow.
//!
//! With T(y) the probability beyond y, E[max(Y − c, 0)ᵖ] is the integral of T d(y − c)ᵖ from c
//! upwards, and likewise downwards. Point masses are steps in T, and a grid makes it a sum.

use crate::lanes::{NORMAL_REACH, NORMAL_WHOLE};
use crate::map::SATURATION;
use crate::march::March;
use crate::quadrature::{Integrals, NODES, Nodes, ORDERS};
use crate::row::Row;
use crate::{Family, Tail, TargetMap};

/// What to integrate.
#[derive(Clone, Copy)]
pub(crate) enum Integrand {
    /// T d(distanceᵖ), for each p from 1 up to this.
    Moments(usize),
    /// T² d(distance), to be added to `beside`.
    Square { beside: f64 },
}

impl Integrand {
    fn is_square(self) -> bool {
        matches!(self, Self::Square { .. })
    }

    /// How many scales out a normal tail still matters.
    pub fn reach(self) -> f64 {
        if self.is_square() { NORMAL_WHOLE } else { NORMAL_REACH }
    }
}

impl Row<'_> {
    /// Integrates from the finite value `from` to the end of `tail`.
    pub fn sweep(&self, from: f64, tail: Tail, integrand: Integrand) -> [f64; ORDERS] {
        self.sweep_until(from, tail.sign() * f64::INFINITY, tail, integrand)
    }

    /// Integrates from `from` towards `tail` as far as `until`. A divergent integral is infinite.
    pub fn sweep_until(
        &self,
        from: f64,
        until: f64,
        tail: Tail,
        integrand: Integrand,
    ) -> [f64; ORDERS] {
        let is_open = until.is_infinite() && self.map().bound(tail).is_none();
        let least_dof = if is_open { self.mixture.range(|part| part.dof).0 } else { f64::INFINITY };
        let (orders, size) = match integrand {
            Integrand::Moments(orders) => {
                ((1..=orders).filter(|&p| least_dof > p as f64).count(), 0.0)
            }
            Integrand::Square { beside } => (usize::from(least_dof > 0.5), beside),
        };
        let march = March::new(&self.mixture, self.map(), tail);
        let (sign, integrals) = (tail.sign(), Integrals::new(orders).relative_to(size));
        let mut sweep =
            Sweep { row: self, march, from, tail, integrand, integrals, masses_ahead: 0.0 };
        let ahead =
            |y: f64| self.masses_towards(tail).filter(move |&(mass, _)| sign * mass > sign * y);
        let stops = ahead(from).map(|(mass, _)| mass).filter(|mass| sign * mass < sign * until);
        let mut start = from;
        for end in stops.chain([until]).take_while(|_| orders > 0) {
            sweep.masses_ahead = ahead(start).map(|(_, weight)| weight).sum();
            match self.space.grid {
                _ if self.mixture.parts.is_empty() => sweep.add_level(0.0, start, end),
                Some(grid) => sweep.add_cells(grid, start, end),
                None => sweep.add_curve(start, end),
            }
            start = end;
        }
        sweep.integrals.totals[orders..].fill(f64::INFINITY);
        sweep.integrals.totals
    }
}

pub(crate) struct Sweep<'a> {
    pub row: &'a Row<'a>,
    pub march: March<'a>,
    pub from: f64,
    pub tail: Tail,
    pub integrand: Integrand,
    pub integrals: Integrals,
    /// The weight of the point masses beyond the present stretch.
    pub masses_ahead: f64,
}

/// The integrands at a panel's nodes. `stretch` gives a node's length in y for a unit of the
/// panel and its distance from the origin; `cell` is the width over which T is constant there.
pub(crate) fn integrands(
    integrand: Integrand,
    tails: Nodes,
    cell: f64,
    stretch: impl Fn(usize) -> (f64, f64),
) -> [Nodes; ORDERS] {
    let mut out = [[0.0; NODES]; ORDERS];
    for (node, tail) in tails.into_iter().enumerate().filter(|&(_, tail)| tail > 0.0) {
        let (length, d) = stretch(node);
        let height = length * if integrand.is_square() { tail * tail } else { tail };
        // The mean slope of dᵖ across a cell centred on d.
        let slopes =
            [1.0, 2.0 * d, 3.0 * d * d + 0.25 * cell * cell, d * (4.0 * d * d + cell * cell)];
        for (out, slope) in out.iter_mut().zip(slopes) {
            out[node] = height * slope;
        }
    }
    out
}

impl Sweep<'_> {
    /// Adds a stretch, if it runs forwards, beyond which the components hold a constant `held`.
    pub fn add_level(&mut self, held: f64, start: f64, end: f64) {
        let level = held + self.masses_ahead;
        if level > 0.0 && self.tail.sign() * (end - start) > 0.0 {
            let height = if self.integrand.is_square() { level * level } else { level };
            let (near, far) = ((start - self.from).abs(), (end - self.from).abs());
            self.integrals
                .add(|order| height * (far.powi(order as i32 + 1) - near.powi(order as i32 + 1)));
        }
    }

    /// Adds what lies outside `support`, and returns the rest of the stretch.
    pub fn clip(&mut self, (low, high): (f64, f64), start: f64, end: f64) -> (f64, f64) {
        let (near, far) = self.tail.pick((high, low), (low, high));
        let within = |y: f64| y.clamp(start.min(end), start.max(end));
        self.add_level(self.row.mixture.total, start, within(near));
        self.add_level(0.0, within(far), end);
        (within(near), within(far))
    }

    pub fn add_curve(&mut self, start: f64, end: f64) {
        let (map, tail, sign) = (self.row.map(), self.tail, self.tail.sign());
        let (start, end) = self.clip(map.support(), start, end);
        if start == end {
            return;
        }
        let position = |y: f64| (sign * map.to_latent(y)).clamp(-1e300, 1e300);
        let (mut near, mut far) = (position(start), position(end));
        if map.bound(tail.opposite()).is_some() {
            near = near.max(self.march.first.min(far) - SATURATION / map.scale);
        }
        if map.bound(tail).is_some() {
            far = far.min(self.march.last.max(near) + SATURATION / map.scale);
        } else if end.is_infinite() {
            far = self.march.horizon(near);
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
        let lasted = self.march.integrate((near, far), &mut self.integrals, |anchor, offsets| {
            let tails =
                mixture.tails(tail, integrand.reach(), anchor, offsets).map(|held| held + masses);
            integrands(integrand, tails, 0.0, |node| {
                let distance = if needs_distance { distance(anchor, offsets[node]) } else { 0.0 };
                (map.slope(anchor + offsets[node]), distance)
            })
        });
        if lasted && end.is_infinite() {
            self.add_power_law(far, distance(sign * far, 0.0));
        }
    }

    /// Adds everything beyond `position`, where each Student-t tail falls as distance^−ν.
    fn add_power_law(&mut self, position: f64, distance: f64) {
        let (mixture, sign) = (&self.row.mixture, self.tail.sign());
        if mixture.family != Family::StudentT {
            return;
        }
        let tails = mixture.parts.iter().map(|part| {
            let beyond = -sign * part.standardise(sign * position);
            (part.weight * Family::StudentT.cdf(beyond, part.dof), part.dof)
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
