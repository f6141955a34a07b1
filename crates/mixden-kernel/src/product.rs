//! Small matrix products, fused with the bias, the activation or the activation's slope.
//!
//! A block of the result stays in registers while the shared dimension is summed in order, so a
//! row's result doesn't depend on the rows beside it, unless the left factor is transposed.
#![allow(unsafe_code, reason = "bounds are checked once a product, not once a multiply-add")]

use std::slice;

use fearless_simd::Simd;

use crate::lanes::{Lanes, Vectors};
use crate::matrix::{MAX_LANES, View, ViewMut};
use crate::prefetch::prefetch_line;
use crate::{activation::Activation, isa::Isa, vectorized};

/// The left factor of a product.
#[derive(Clone, Copy, Debug)]
pub enum Left<'a> {
    /// The matrix as stored.
    Plain(View<'a>),
    /// Its transpose.
    Transposed(View<'a>),
}

impl Left<'_> {
    /// The number of rows of the factor, and so of the product.
    pub fn rows(self) -> usize {
        match self {
            Self::Plain(matrix) => matrix.shape.rows,
            Self::Transposed(matrix) => matrix.shape.cols,
        }
    }
}

/// What to do with a product.
#[derive(Debug)]
pub enum Finish<'a> {
    /// Overwrite the output.
    Store,
    /// Add to the output.
    Add,
    /// Multiply the output, element by element.
    Multiply,
    /// Add this padded row to every row, and overwrite the output.
    Bias(&'a [f32]),
    /// Add one of these values to each row, and overwrite the output.
    RowBias(&'a [f32]),
    /// Add the bias, overwrite the output with the activations, and write their slopes.
    Activate(&'a [f32], Activation, ViewMut<'a>),
}

#[derive(Clone, Copy, PartialEq)]
enum Combine {
    Store,
    Add,
    Multiply,
}

#[derive(Clone, Copy)]
enum Bias {
    None,
    OfColumns(*const f32),
    OfRows(*const f32),
}

/// Pointers to matrices whose sizes have been checked against one another.
#[derive(Clone, Copy)]
struct Operands {
    left: *const f32,
    left_row_step: usize,
    left_depth_step: usize,
    right: *const f32,
    right_stride: usize,
    out: *mut f32,
    out_stride: usize,
    bias: Bias,
    depth: usize,
    cols: usize,
    combine: Combine,
}

/// Floats finished before they are activated: few enough to be still in the first-level cache.
const STRIP_FLOATS: usize = 1536;
/// A number of rows that leaves no short block.
const WHOLE_BLOCKS: usize = 24;
/// Independent sums that keep the multipliers busy.
const BUSY_SUMS: usize = 8;
/// The floats of a right factor that fits in that cache.
const SMALL_FACTOR: usize = 8192;

impl Isa {
    /// Computes `left · right`, and finishes it into `out`.
    pub fn product(self, left: Left, right: View, mut out: ViewMut, finish: Finish) {
        let plain = Operands::new(left, right, &mut out);
        let (rows, Operands { cols, depth, out_stride: stride, .. }) = (left.rows(), plain);
        let (combine, bias, mut activate) = match finish {
            Finish::Store => (Combine::Store, Bias::None, None),
            Finish::Add => (Combine::Add, Bias::None, None),
            Finish::Multiply => (Combine::Multiply, Bias::None, None),
            Finish::Bias(bias) => (Combine::Store, Bias::OfColumns(bias[..cols].as_ptr()), None),
            Finish::RowBias(bias) => (Combine::Store, Bias::OfRows(bias[..rows].as_ptr()), None),
            Finish::Activate(bias, activation, slopes) => {
                assert_eq!(slopes.shape, out.shape);
                (
                    Combine::Store,
                    Bias::OfColumns(bias[..cols].as_ptr()),
                    Some((activation, slopes.data)),
                )
            }
        };
        let operands = Operands { combine, bias, ..plain };
        // A right factor too large for the cache is read once, and activated afterwards.
        let is_small = depth * cols <= SMALL_FACTOR;
        let strip = if activate.is_some() && is_small {
            STRIP_FLOATS.div_ceil(stride)
        } else {
            rows.max(1)
        };
        let strip = strip.next_multiple_of(WHOLE_BLOCKS);
        for first in (0..rows).step_by(strip) {
            let last = rows.min(first + strip);
            // SAFETY: the rows are the output's.
            unsafe { self.strip(&operands, first, last, 0) };
            if let Some((activation, slopes)) = &mut activate {
                let (start, len) = (first * stride, (last - first) * stride);
                // SAFETY: the strip lies within the output, and nothing else refers to it.
                let values = unsafe { slice::from_raw_parts_mut(operands.out.add(start), len) };
                self.activate(*activation, values, &mut slopes[start..][..len]);
            }
        }
    }

    /// Stores a product that is known to be symmetric, computing little more than its upper half.
    pub fn symmetric_product(self, left: Left, right: View, mut out: ViewMut) {
        let (side, operands) = (out.shape.rows, Operands::new(left, right, &mut out));
        assert_eq!(side, out.shape.cols);
        // Rows past the last whole band are computed in full.
        let banded = side / MAX_LANES * MAX_LANES;
        // SAFETY: the rows are the output's, and each band starts at a whole vector within it.
        unsafe {
            for first in (0..banded).step_by(MAX_LANES) {
                self.strip(&operands, first, first + MAX_LANES, first);
            }
            self.strip(&operands, banded, side, 0);
        }
        self.mirror(out, banded);
    }

    /// Safety: as for [`Operands::strip`].
    unsafe fn strip(self, operands: &Operands, first: usize, last: usize, col: usize) {
        // SAFETY: the caller's promise.
        vectorized!(self, simd => unsafe { operands.strip(simd, first, last, col) });
    }
}

impl Operands {
    /// Each view covers its padded shape, so shapes that agree keep every pointer in bounds.
    fn new(left: Left, right: View, out: &mut ViewMut) -> Self {
        let (matrix, depth, left_row_step, left_depth_step) = match left {
            Left::Plain(m) => (m, m.shape.cols, m.shape.stride(), 1),
            Left::Transposed(m) => (m, m.shape.rows, 1, m.shape.stride()),
        };
        assert_eq!(
            (left.rows(), depth, right.shape.cols),
            (out.shape.rows, right.shape.rows, out.shape.cols)
        );
        Self {
            left: matrix.data.as_ptr(),
            left_row_step,
            left_depth_step,
            right: right.data.as_ptr(),
            right_stride: right.shape.stride(),
            out: out.data.as_mut_ptr(),
            out_stride: out.shape.stride(),
            bias: Bias::None,
            depth,
            cols: out.shape.padded_cols(),
            combine: Combine::Store,
        }
    }

    /// Whether the left factor's rows are a known distance apart, and so need no registers.
    fn has_fixed_step(self) -> bool {
        [1, MAX_LANES].contains(&self.left_row_step)
    }

    /// Computes rows `first..last` from `col` on. Safety: they lie within the output, and `col` is
    /// a multiple of [`MAX_LANES`].
    #[inline(always)]
    unsafe fn strip<S: Simd>(self, simd: S, first: usize, last: usize, mut col: usize) {
        let lanes = Lanes::<S>::LEN;
        let has_32_registers = lanes == 16 || cfg!(target_arch = "aarch64");
        while col < self.cols {
            let vectors = (self.cols - col) / lanes;
            // SAFETY: no panel is wider than the columns left, which narrower vectors divide evenly.
            col += unsafe {
                match vectors {
                    _ if !has_32_registers => self.panel::<S, 6, 2>(simd, first, last, col),
                    1 if self.has_fixed_step() => self.panel::<S, 16, 1>(simd, first, last, col),
                    1 => self.panel::<S, 8, 1>(simd, first, last, col),
                    2 => self.panel::<S, 8, 2>(simd, first, last, col),
                    3 | 5 | 6 => self.panel::<S, 8, 3>(simd, first, last, col),
                    _ => self.panel::<S, 6, 4>(simd, first, last, col),
                }
            };
        }
    }

    /// Returns the columns done. Safety: the rows, and `V` vectors from `col`, lie within the output.
    #[inline(always)]
    unsafe fn panel<S: Simd, const R: usize, const V: usize>(
        self,
        simd: S,
        first: usize,
        last: usize,
        col: usize,
    ) -> usize {
        let (mut row, width) = (first, V * Lanes::<S>::LEN);
        // The next panel of a large right factor is fetched a little with each block.
        let has_next = self.depth * self.cols > 2 * SMALL_FACTOR && col + width < self.cols;
        let mut ahead = 0..if has_next { self.depth } else { 0 };
        let share = if has_next { (self.depth * R).div_ceil((last - first).max(1)) } else { 0 };
        while row < last {
            for line in ahead.by_ref().take(share) {
                for offset in (width..2 * width).step_by(MAX_LANES) {
                    prefetch_line(self.right.wrapping_add(line * self.right_stride + col + offset));
                }
            }
            // SAFETY: no block is taller than the rows left.
            row += unsafe {
                match last - row {
                    left if left >= R && left != R + 2 => self.block::<S, R, V>(simd, row, col),
                    8.. if R > 8 => self.block::<S, 8, V>(simd, row, col),
                    6.. if V == 1 => self.block::<S, 6, V>(simd, row, col),
                    4.. => self.block::<S, 4, V>(simd, row, col),
                    2.. => self.block::<S, 2, V>(simd, row, col),
                    _ => self.block::<S, 1, V>(simd, row, col),
                }
            };
        }
        width
    }

    /// Returns the rows done. Safety: `R` rows and `V` vectors from there lie within the output.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the indices are also offsets")]
    unsafe fn block<S: Simd, const R: usize, const V: usize>(
        self,
        simd: S,
        row: usize,
        col: usize,
    ) -> usize {
        // SAFETY: the output's rows are the left factor's, its columns are the right's, and a bias
        // has a value for each.
        unsafe {
            let mut sums = [Vectors::<S, V>::splat(simd, 0.0); R];
            match self.bias {
                Bias::None => {}
                Bias::OfColumns(bias) => sums = [load(simd, bias.add(col)); R],
                Bias::OfRows(bias) => {
                    for r in 0..R {
                        sums[r] = Vectors::splat(simd, *bias.add(row + r));
                    }
                }
            }
            let mut left = self.left.wrapping_add(row * self.left_row_step);
            let mut right = self.right.wrapping_add(col);
            macro_rules! accumulate {
                ($count:expr, $unrolled:expr, $row_step:expr, $depth_step:expr) => {
                    for _ in 0..$count {
                        for step in 0..$unrolled {
                            let factors = load::<S, V>(simd, right);
                            for r in 0..R {
                                let value = *left.add(r * $row_step + step * $depth_step);
                                sums[r] = factors.mul_add(value, sums[r]);
                            }
                            right = right.wrapping_add(self.right_stride);
                        }
                        left = left.wrapping_add($unrolled * $depth_step);
                    }
                };
            }
            // A block one vector wide would wait on its addresses, unless most are constants.
            if V > 1 {
                accumulate!(self.depth, 1, self.left_row_step, self.left_depth_step);
            } else if self.left_row_step == 1 && 2 * R <= BUSY_SUMS {
                self.accumulate_in_parts(simd, left, right, &mut sums);
            } else if self.left_row_step == 1 {
                accumulate!(self.depth, 1, 1, self.left_depth_step);
            } else if R > 8 {
                accumulate!(self.depth, 1, MAX_LANES, 1);
            } else {
                accumulate!(self.depth / 4, 4, self.left_row_step, 1);
                accumulate!(self.depth % 4, 1, self.left_row_step, 1);
            }
            macro_rules! finish {
                (|$sum:ident, $out:ident| $value:expr) => {
                    for r in 0..R {
                        let ($sum, $out) =
                            (sums[r], self.out.add((row + r) * self.out_stride + col));
                        $value.store(slice::from_raw_parts_mut($out, Vectors::<S, V>::LEN));
                    }
                };
            }
            match self.combine {
                Combine::Store => finish!(|sum, out| sum),
                Combine::Add => finish!(|sum, out| sum + load::<S, V>(simd, out)),
                Combine::Multiply => finish!(|sum, out| sum * load::<S, V>(simd, out)),
            }
        }
        R
    }

    /// So few sums would each wait on their last addition, so they are kept in several parts.
    /// Safety: as for [`Self::block`], whose first values these are; its rows are side by side.
    #[inline(always)]
    unsafe fn accumulate_in_parts<S: Simd, const R: usize, const V: usize>(
        self,
        simd: S,
        mut left: *const f32,
        mut right: *const f32,
        sums: &mut [Vectors<S, V>; R],
    ) {
        let (mut parts, count) = ([Vectors::splat(simd, 0.0); BUSY_SUMS], BUSY_SUMS / R);
        macro_rules! add_to {
            ($part:expr) => {
                for r in 0..R {
                    // SAFETY: the caller's promise, for each of `depth` steps.
                    let (factors, value) = unsafe { (load::<S, V>(simd, right), *left.add(r)) };
                    parts[$part * R + r] = factors.mul_add(value, parts[$part * R + r]);
                }
                left = left.wrapping_add(self.left_depth_step);
                right = right.wrapping_add(self.right_stride);
            };
        }
        for _ in 0..self.depth / count {
            for part in 0..count {
                add_to!(part);
            }
        }
        for _ in 0..self.depth % count {
            add_to!(0);
        }
        for index in 0..count * R {
            sums[index % R] += parts[index];
        }
    }
}

/// Safety: `V` whole vectors can be read at `from`.
#[inline(always)]
unsafe fn load<S: Simd, const V: usize>(simd: S, from: *const f32) -> Vectors<S, V> {
    // SAFETY: the caller's promise.
    unsafe {
        // Without this, the inner loop tests for null.
        std::hint::assert_unchecked(!from.is_null());
        Vectors::load(simd, slice::from_raw_parts(from, Vectors::<S, V>::LEN))
    }
}
