//! One row's latent mixture along one axis, laid out for SIMD evaluation.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use crate::components::Component;
use crate::lanes::{LANES, NORMAL_REACH, terms};
use crate::quadrature::{NODES, Nodes};
use crate::special::ln_sum_exp;
use crate::{Family, Tail};

/// Below this, a sum may have lost terms to underflow, and is redone in logs.
pub(crate) const UNDERFLOW_RISK: f64 = 1e-200;

/// One component along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub weight: f64,
    pub loc: f64,
    pub scale: f64,
    pub dof: f64,
}

impl Part {
    pub fn along(axis: usize, component: &Component) -> Self {
        let Component { weight, loc, dof, .. } = *component;
        Self { weight, loc: loc[axis], scale: component.scale(axis), dof }
    }

    pub fn standardise(&self, z: f64) -> f64 {
        (z - self.loc) / self.scale
    }

    /// ln(weight × density) at `z`.
    pub fn ln_density(&self, family: Family, z: f64) -> f64 {
        self.weight.ln() - self.scale.ln() + family.ln_pdf(self.standardise(z), self.dof)
    }
}

/// Eight parts side by side. Unused lanes have no weight.
#[derive(Clone, Copy)]
struct Block {
    weight: [f64; LANES],
    loc: [f64; LANES],
    inverse_scale: [f64; LANES],
    dof: [f64; LANES],
    peak: [f64; LANES],
}

/// A mixture at one point.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evaluation {
    /// The weight of the parts centred below the point, and of the rest.
    centred: [f64; 2],
    /// The probability that parts centred above spill below the point, less the reverse.
    pub spill: f64,
    pub density: f64,
    /// The derivative of the density.
    pub slope: f64,
}

impl Evaluation {
    /// The probability in one tail.
    pub fn tail(&self, tail: Tail) -> f64 {
        self.surplus(tail, 0.0)
    }

    /// The probability in one tail less `level`; accurate even in a gap between components.
    pub fn surplus(&self, tail: Tail, level: f64) -> f64 {
        (tail.pick(self.centred[0], self.centred[1]) - level) - tail.sign() * self.spill
    }
}

/// Weighted parts. The weights sum to less than 1 where point masses hold the rest.
pub(crate) struct Mixture {
    pub family: Family,
    pub parts: Vec<Part>,
    pub total: f64,
    blocks: Vec<Block>,
    level: Level,
}

/// Runs `$body` with `$family` a constant, so that each family gets a loop of its own.
macro_rules! specialised {
    ($mixture:expr, $simd:ident, $family:ident => $body:expr) => {
        match $mixture.family {
            Family::Normal => dispatch!($mixture.level, $simd => { let $family = Family::Normal; $body }),
            Family::StudentT => dispatch!($mixture.level, $simd => { let $family = Family::StudentT; $body }),
            Family::Laplace => dispatch!($mixture.level, $simd => { let $family = Family::Laplace; $body }),
        }
    };
}

impl Mixture {
    pub fn new(family: Family) -> Self {
        Self { family, parts: Vec::new(), total: 0.0, blocks: Vec::new(), level: Level::new() }
    }

    /// Replaces the parts, keeping the memory.
    pub fn set(&mut self, parts: impl IntoIterator<Item = Part>) {
        self.parts.clear();
        self.parts.extend(parts.into_iter().filter(|part| part.weight > 0.0));
        self.total = self.parts.iter().map(|part| part.weight).sum();
        self.blocks.clear();
        for parts in self.parts.chunks(LANES) {
            let (zero, one) = ([0.0; LANES], [1.0; LANES]);
            let mut block =
                Block { weight: zero, loc: zero, inverse_scale: one, dof: one, peak: one };
            for (lane, part) in parts.iter().enumerate() {
                block.weight[lane] = part.weight;
                block.loc[lane] = part.loc;
                block.inverse_scale[lane] = part.scale.recip();
                block.dof[lane] = part.dof;
                block.peak[lane] = self.family.peak(part.dof);
            }
            self.blocks.push(block);
        }
    }

    /// The smallest and largest of some quantity over the parts.
    pub fn range(&self, of: impl Fn(&Part) -> f64) -> (f64, f64) {
        let widen = |(low, high): (f64, f64), x: f64| (low.min(x), high.max(x));
        self.parts.iter().map(of).fold((f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    /// The mixture at `z`, which may be infinite.
    pub fn evaluate(&self, z: f64) -> Evaluation {
        if z.is_infinite() {
            let centred = if z > 0.0 { [self.total, 0.0] } else { [0.0, self.total] };
            return Evaluation { centred, ..Evaluation::default() };
        }
        specialised!(self, simd, family => self.evaluate_with(simd, family, z))
    }

    #[inline(always)]
    fn evaluate_with<S: Simd>(&self, simd: S, family: Family, z: f64) -> Evaluation {
        let zero = f64x8::splat(simd, 0.0);
        let [mut below, mut above, mut spill, mut density, mut slope] = [zero; 5];
        for block in &self.blocks {
            let weight = f64x8::load_array(simd, block.weight);
            let inverse_scale = f64x8::load_array(simd, block.inverse_scale);
            let t = (f64x8::load_array(simd, block.loc) - z) * inverse_scale;
            let (dof, peak) =
                (f64x8::load_array(simd, block.dof), f64x8::load_array(simd, block.peak));
            let at = terms(family, t.abs(), dof, peak);
            let is_below = t.simd_lt(0.0);
            let signed = is_below.select(-weight, weight);
            below += is_below.select(weight, zero);
            above += is_below.select(zero, weight);
            spill = signed.mul_add(at.tail, spill);
            let height = at.density * inverse_scale;
            density = weight.mul_add(height, density);
            slope = (signed * at.decay * inverse_scale).mul_add(height, slope);
        }
        Evaluation {
            centred: [below.reduce_sum(), above.reduce_sum()],
            spill: spill.reduce_sum(),
            density: density.reduce_sum(),
            slope: slope.reduce_sum(),
        }
    }

    /// The probability in one tail at each `anchor + offset`, for offsets in order. Keeping the
    /// two apart resolves parts that are narrow for their distance from zero.
    pub fn tails(&self, tail: Tail, anchor: f64, offsets: &Nodes) -> Nodes {
        specialised!(self, simd, family => self.tails_with(simd, family, tail.sign(), anchor, offsets))
    }

    #[inline(always)]
    fn tails_with<S: Simd>(
        &self,
        simd: S,
        family: Family,
        sign: f64,
        anchor: f64,
        offsets: &Nodes,
    ) -> Nodes {
        /// Beyond this distance the normal cdf rounds to 1.
        const NORMAL_WHOLE: f64 = 8.5;
        let mut sums = [f64x8::splat(simd, 0.0); NODES / LANES];
        let mut whole = 0.0;
        for (index, part) in self.parts.iter().enumerate() {
            let (block, lane) = (&self.blocks[index / LANES], index % LANES);
            let (start, rate) = (anchor - part.loc, sign * block.inverse_scale[lane]);
            if family == Family::Normal {
                let ends = [(start + offsets[0]) * rate, (start + offsets[NODES - 1]) * rate];
                if ends[0] > NORMAL_REACH && ends[1] > NORMAL_REACH {
                    continue;
                } else if ends[0] < -NORMAL_WHOLE && ends[1] < -NORMAL_WHOLE {
                    whole += part.weight;
                    continue;
                }
            }
            let (dof, peak) = (f64x8::splat(simd, part.dof), f64x8::splat(simd, block.peak[lane]));
            for (sum, offsets) in sums.iter_mut().zip(offsets.chunks_exact(LANES)) {
                let t = (f64x8::from_slice(simd, offsets) + start) * rate;
                let small = terms(family, t.abs(), dof, peak).tail;
                *sum = t.simd_lt(0.0).select(-small + 1.0, small).mul_add(part.weight, *sum);
            }
        }
        let mut out = [0.0; NODES];
        for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(LANES)) {
            (sum + whole).store_slice(out);
        }
        out
    }

    /// E|Z − z| for a normal mixture whose every variance is widened by `variance`.
    pub fn normal_distance(&self, z: f64, variance: f64) -> f64 {
        dispatch!(self.level, simd => {
            let mut sum = f64x8::splat(simd, 0.0);
            let peak = sum + Family::Normal.peak(f64::INFINITY);
            for block in &self.blocks {
                let own = f64x8::load_array(simd, block.inverse_scale).recip();
                let scale = own.mul_add(own, variance).sqrt();
                let gap = (f64x8::load_array(simd, block.loc) - z).abs();
                let at = terms(Family::Normal, gap / scale, peak, peak);
                let excess = scale.mul_sub(at.density, gap * at.tail);
                sum = excess.mul_add(2.0, gap).mul_add(f64x8::load_array(simd, block.weight), sum);
            }
            sum.reduce_sum()
        })
    }

    pub fn ln_density(&self, z: f64) -> f64 {
        let density = self.evaluate(z).density;
        if density > UNDERFLOW_RISK && density.is_finite() {
            return density.ln();
        }
        ln_sum_exp(self.parts.iter().map(|part| part.ln_density(self.family, z)))
    }

    /// ln P(lower < Z < upper), part by part, so that nothing underflows or cancels.
    pub fn ln_interval(&self, lower: f64, upper: f64) -> f64 {
        ln_sum_exp(self.parts.iter().map(|part| {
            let (a, b) = (part.standardise(lower), part.standardise(upper));
            let width = (upper - lower) / part.scale;
            part.weight.ln() + self.family.ln_interval_of_width(a, b, width, part.dof)
        }))
    }
}
