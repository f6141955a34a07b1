//! The cdfs of shared normal kernels as piecewise polynomials.
//!
//! A row's cdf is then a weighted sum of them, which costs nothing further for each kernel
//! wherever it is evaluated. Its error is absolute, about 1e-15, so far tails do not use it.

use fearless_simd::prelude::*;
use mixden_kernel::{Isa, vectorized};

use crate::family::Family;
use crate::family::normal::{NORMAL_WHOLE, normal_lanes};
use crate::mixture::{component::Part, parameters::Components, point::MixturePoint};
use crate::numeric::chebyshev::{Coefficients, INTERPOLATION, combine};

/// The width of a piece, in scales of the narrowest kernel that reaches it.
const PIECE_WIDTH: f64 = 3.0;
/// With fewer kernels than this, a table saves nothing.
const MIN_KERNELS: usize = 32;
/// The most polynomials in a table: 20 MB of them.
const MAX_ENTRIES: usize = 100_000;

struct KernelPiece {
    start: f64,
    width: f64,
    /// How many kernels are centred below its middle.
    below: usize,
    /// The kernels that reach it, and the spill of each as in [`MixturePoint`].
    kernels: Vec<usize>,
    spills: Vec<Coefficients>,
}

pub(crate) struct KernelCdfs {
    /// The kernels by increasing location.
    order: Vec<usize>,
    /// They touch, and no kernel reaches the first or the last.
    pieces: Vec<KernelPiece>,
}

impl KernelCdfs {
    /// `None` unless the components of this one target are many, shared and normal.
    pub fn new(components: &Components) -> Option<Self> {
        let suits = components.family == Family::Normal && components.are_shared();
        if !suits || components.count < MIN_KERNELS || components.rows == 0 {
            return None;
        }
        let parts: Vec<Part> = components.parts(0).collect();
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by(|&a, &b| parts[a].loc.total_cmp(&parts[b].loc));
        let reach = |part: &Part| {
            (part.loc - NORMAL_WHOLE * part.scale, part.loc + NORMAL_WHOLE * part.scale)
        };
        let (mut pieces, mut entries, mut start) = (Vec::new(), 0, f64::NEG_INFINITY);
        while start < f64::INFINITY {
            let ahead = parts.iter().filter(|part| reach(part).1 > start);
            let ends = ahead.map(|part| reach(part).0.max(start + PIECE_WIDTH * part.scale));
            let end = ends.fold(f64::INFINITY, f64::min);
            let reaches =
                |&index: &usize| reach(&parts[index]).0 < end && reach(&parts[index]).1 > start;
            let (kernels, width) =
                ((0..parts.len()).filter(reaches).collect::<Vec<_>>(), end - start);
            entries += kernels.len();
            if entries > MAX_ENTRIES || end <= start || width.is_infinite() && !kernels.is_empty() {
                return None;
            }
            let is_below = |part: &Part| part.loc < start + 0.5 * width;
            let spills = kernels
                .iter()
                .map(|&k| spill(&parts[k], start, width, is_below(&parts[k])))
                .collect();
            let below = order.partition_point(|&index| is_below(&parts[index]));
            pieces.push(KernelPiece { start, width, below, kernels, spills });
            start = end;
        }
        Some(Self { order, pieces })
    }
}

fn spill(part: &Part, start: f64, width: f64, is_below: bool) -> Coefficients {
    let sign = if is_below { -1.0 } else { 1.0 };
    vectorized!(Isa::active(), simd => INTERPOLATION.fit(simd, #[inline(always)] |u| {
        let t = u.mul_add(width, start - part.loc) * (sign / part.scale);
        let small = normal_lanes(t.abs()).tail;
        t.simd_gt(0.0).select(-small + 1.0, small) * sign
    }))
}

/// One piece of one row's cdf.
struct RowPiece {
    start: f64,
    /// The change in the polynomial's variable for a unit of z.
    rate: f64,
    centred: [f64; 2],
    spill: Coefficients,
}

/// One row's cdf; empty where there is no table.
#[derive(Default)]
pub(crate) struct RowCdf(Vec<RowPiece>);

impl RowCdf {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, table: &KernelCdfs, weights: &[f64]) {
        let between =
            |from: usize, to: usize| table.order[from..to].iter().map(|&k| weights[k]).sum::<f64>();
        let (mut below, mut passed) = (0.0, 0);
        self.0.clear();
        for piece in &table.pieces {
            (below, passed) = (below + between(passed, piece.below), piece.below);
            let terms = piece.kernels.iter().map(|&k| weights[k]).zip(&piece.spills);
            let spill = vectorized!(Isa::active(), _simd => combine(terms));
            let (start, rate) = (piece.start, 2.0 / piece.width);
            self.0.push(RowPiece { start, rate, centred: [below, 0.0], spill });
        }
        let mut above = 0.0;
        for (span, piece) in self.0.iter_mut().zip(&table.pieces).rev() {
            (above, passed) = (above + between(piece.below, passed), piece.below);
            span.centred[1] = above;
        }
    }

    /// A point past `at` by at most `share` of the scale of any kernel that reaches there; `None`
    /// beyond the kernels.
    pub fn step(&self, at: f64, share: f64) -> Option<f64> {
        let next = self.0.partition_point(|span| span.start <= at);
        let (span, end) = (self.0.get(next.checked_sub(1)?)?, self.0.get(next)?.start);
        (span.rate > 0.0).then(|| end.min(at + share * (end - span.start) / PIECE_WIDTH))
    }

    /// The curve at `anchor + offset`, and the probability that its density would put in the piece.
    #[inline(always)]
    pub fn evaluate(&self, anchor: f64, offset: f64) -> (MixturePoint, f64) {
        let span =
            &self.0[self.0.partition_point(|span| span.start <= anchor + offset).saturating_sub(1)];
        let x =
            if span.rate == 0.0 { 0.0 } else { (anchor - span.start + offset) * span.rate - 1.0 };
        let step = |[value, slope, bend]: [f64; 3], term: &f64| {
            [value * x + term, slope * x + value, bend * x + slope]
        };
        let [spill, slope, bend] = span.spill.iter().rev().fold([0.0; 3], step);
        let (density, slope_of_density) = (slope * span.rate, 2.0 * bend * span.rate * span.rate);
        (
            MixturePoint { centred: span.centred, spill, density, slope: slope_of_density },
            2.0 * slope,
        )
    }
}
