//! The algebra of the first four moments.

use crate::numeric::quadrature::ORDERS;

/// Moments about a point near the mean, so that centring them loses nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct RawMoments {
    pub centre: f64,
    pub raw: [f64; ORDERS],
}

impl RawMoments {
    pub fn point(centre: f64) -> Self {
        Self { centre, raw: [0.0; ORDERS] }
    }

    /// The moments of a mixture, from the weight and the moments of each member.
    pub fn mixed(members: impl Iterator<Item = (f64, Self)> + Clone) -> Self {
        let members = members.filter(|&(weight, _)| weight > 0.0);
        let centre = members.clone().fold(0.0, |sum, (weight, own)| sum + weight * own.centre);
        let raw = members.fold([0.0; ORDERS], |sums, (weight, own)| {
            let (d, [first, second, third, _]) = (own.centre - centre, own.raw);
            let moved = [
                d,
                d * (2.0 * first + d),
                d * (3.0 * second + d * (3.0 * first + d)),
                d * (4.0 * third + d * (6.0 * second + d * (4.0 * first + d))),
            ];
            // A moment that diverges does so about any centre.
            let about = |p: usize| own.raw[p] + if own.raw[p].is_finite() { moved[p] } else { 0.0 };
            std::array::from_fn(|p| sums[p] + weight * about(p))
        });
        Self { centre, raw }
    }

    pub fn shifted(self, by: f64) -> Self {
        Self { centre: self.centre + by, ..self }
    }

    pub fn mean(&self) -> f64 {
        self.centre + self.raw[0]
    }

    pub fn variance(&self) -> f64 {
        let [first, second, ..] = self.raw;
        if first.is_finite() { (second - first * first).max(0.0) } else { f64::NAN }
    }

    pub fn skewness(&self) -> f64 {
        let [first, second, third, _] = self.raw;
        (third - first * (3.0 * second - 2.0 * first * first)) / self.variance().powf(1.5)
    }

    pub fn kurtosis(&self) -> f64 {
        let [first, second, third, fourth] = self.raw;
        let shift = first * (4.0 * third - first * (6.0 * second - 3.0 * first * first));
        (if fourth.is_finite() { fourth - shift } else { fourth }) / self.variance().powi(2) - 3.0
    }
}

/// Turns each `E[Tᵖ]` into E[(d + T)ᵖ] − dᵖ.
pub(crate) fn moved([first, second, third, fourth]: [f64; ORDERS], d: f64) -> [f64; ORDERS] {
    if d == 0.0 {
        return [first, second, third, fourth];
    }
    [
        first,
        second + d * 2.0 * first,
        third + d * 3.0 * (second + d * first),
        fourth + d * (4.0 * third + d * (6.0 * second + d * 4.0 * first)),
    ]
}

/// The mean slope of dᵖ across a cell centred on d, for each p.
pub(crate) fn cell_slopes(d: f64, cell: f64) -> [f64; ORDERS] {
    [1.0, 2.0 * d, 3.0 * d * d + 0.25 * cell * cell, d * (4.0 * d * d + cell * cell)]
}
