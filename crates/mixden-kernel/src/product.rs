//! Small matrix products, fused with the bias, the activation or the activation's slope.
//!
//! A block of the result stays in registers while the shared dimension is summed in order, so a
//! row's result doesn't depend on the rows beside it.
#![allow(unsafe_code, reason = "bounds are checked once a product, not once a multiply-add")]

use std::slice;

use crate::{Activation, Isa, Lanes, MAX_LANES, Simd, View, ViewMut, vectorized};

/// The left factor of a product.
#[derive(Clone, Copy, Debug)]
pub enum Left<'a> {
    /// The matrix as stored.
    Plain(View<'a>),
    /// Its transpose.
    Transposed(View<'a>),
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
    /// Add the bias, overwrite the output with the activations, and write their slopes.
    Activate(&'a [f32], Activation, ViewMut<'a>),
}

#[derive(Clone, Copy, PartialEq)]
enum Combine {
    Store,
    Add,
    Multiply,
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
    bias: Option<*const f32>,
    depth: usize,
    cols: usize,
    combine: Combine,
}

/// Rows finished before they are activated: few enough to be still in the first-level cache.
const STRIP_ROWS: usize = 24;
/// The floats of a right factor that fits in that cache.
const SMALL_FACTOR: usize = 8192;

impl Isa {
    /// Computes `left · right`, and finishes it into `out`.
    pub fn product(self, left: Left, right: View, out: ViewMut, finish: Finish) {
        let (matrix, rows, depth, left_row_step, left_depth_step) = match left {
            Left::Plain(m) => (m, m.shape.rows, m.shape.cols, m.shape.stride(), 1),
            Left::Transposed(m) => (m, m.shape.cols, m.shape.rows, 1, m.shape.stride()),
        };
        assert_eq!(
            (rows, depth, right.shape.cols),
            (out.shape.rows, right.shape.rows, out.shape.cols)
        );
        let cols = out.shape.padded_cols();
        let (combine, bias, activate) = match finish {
            Finish::Store => (Combine::Store, None, None),
            Finish::Add => (Combine::Add, None, None),
            Finish::Multiply => (Combine::Multiply, None, None),
            Finish::Bias(bias) => (Combine::Store, Some(bias), None),
            Finish::Activate(bias, activation, slopes) => {
                assert_eq!(slopes.shape, out.shape);
                (Combine::Store, Some(bias), Some((activation, slopes.data)))
            }
        };
        let operands = Operands {
            left: matrix.data.as_ptr(),
            left_row_step,
            left_depth_step,
            right: right.data.as_ptr(),
            right_stride: right.shape.stride(),
            out: out.data.as_mut_ptr(),
            out_stride: out.shape.stride(),
            bias: bias.map(|bias| bias[..cols].as_ptr()),
            depth,
            cols,
            combine,
        };
        // SAFETY: each view covers its padded shape, the shapes agree, and `out` is borrowed mutably.
        vectorized!(self, simd => unsafe { operands.multiply(simd, rows, activate) });
    }
}

impl Operands {
    /// Safety: `rows` is the number of rows of the output.
    #[inline(always)]
    unsafe fn multiply<S: Simd>(
        self,
        simd: S,
        rows: usize,
        mut activate: Option<(Activation, &mut [f32])>,
    ) {
        // A right factor too large for the cache is read once, and activated afterwards.
        let is_small = self.depth * self.cols <= SMALL_FACTOR;
        let strip = if activate.is_some() && is_small { STRIP_ROWS } else { rows };
        let mut first = 0;
        while first < rows {
            let last = rows.min(first + strip);
            // SAFETY: the strip lies within the output.
            unsafe { self.strip(simd, first, last) };
            if let Some((activation, slopes)) = &mut activate {
                let (start, len) = (first * self.out_stride, (last - first) * self.out_stride);
                // SAFETY: as above, and nothing else refers to these rows.
                let values = unsafe { slice::from_raw_parts_mut(self.out.add(start), len) };
                activation.apply(simd, values, &mut slopes[start..][..len]);
            }
            first = last;
        }
    }

    /// Safety: rows `first..last` lie within the output.
    #[inline(always)]
    unsafe fn strip<S: Simd>(self, simd: S, first: usize, last: usize) {
        let lanes = Lanes::<S>::LEN;
        let has_32_registers = lanes == 16 || cfg!(target_arch = "aarch64");
        let mut col = 0;
        while col < self.cols {
            let vectors = (self.cols - col) / lanes;
            // SAFETY: no panel is wider than the columns left, which narrower vectors divide evenly.
            col += unsafe {
                match vectors {
                    _ if !has_32_registers => self.panel::<S, 6, 2>(simd, first, last, col),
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
        let share = if has_next { (self.depth * R).div_ceil(last - first) } else { 0 };
        while row < last {
            for line in ahead.by_ref().take(share) {
                for offset in (width..2 * width).step_by(MAX_LANES) {
                    prefetch(self.right.wrapping_add(line * self.right_stride + col + offset));
                }
            }
            // SAFETY: no block is taller than the rows left.
            row += unsafe {
                match last - row {
                    left if left >= R && left != R + 2 => self.block::<S, R, V>(simd, row, col),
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
        let lanes = Lanes::<S>::LEN;
        let zero = Lanes::splat(simd, 0.0);
        // SAFETY: the output's rows are the left factor's, and its columns the right's and the bias's.
        unsafe {
            let mut start = [zero; V];
            if let Some(bias) = self.bias {
                for v in 0..V {
                    start[v] = load(simd, bias.add(col + v * lanes));
                }
            }
            let mut sums = [start; R];
            let mut left = self.left.wrapping_add(row * self.left_row_step);
            let mut right = self.right.wrapping_add(col);
            for _ in 0..self.depth {
                let mut factors = [zero; V];
                for v in 0..V {
                    factors[v] = load(simd, right.add(v * lanes));
                }
                for r in 0..R {
                    let factor = Lanes::splat(simd, *left.add(r * self.left_row_step));
                    for v in 0..V {
                        sums[r][v] = factor.mul_add(factors[v], sums[r][v]);
                    }
                }
                left = left.wrapping_add(self.left_depth_step);
                right = right.wrapping_add(self.right_stride);
            }
            macro_rules! finish {
                (|$sum:ident, $out:ident| $value:expr) => {
                    for r in 0..R {
                        for v in 0..V {
                            let $out = self.out.add((row + r) * self.out_stride + col + v * lanes);
                            let $sum = sums[r][v];
                            $value.store(slice::from_raw_parts_mut($out, lanes));
                        }
                    }
                };
            }
            match self.combine {
                Combine::Store => finish!(|sum, out| sum),
                Combine::Add => finish!(|sum, out| sum + load(simd, out)),
                Combine::Multiply => finish!(|sum, out| sum * load(simd, out)),
            }
        }
        R
    }
}

/// Safety: a whole vector can be read at `from`.
#[inline(always)]
unsafe fn load<S: Simd>(simd: S, from: *const f32) -> Lanes<S> {
    // SAFETY: the caller's promise.
    Lanes::load(simd, unsafe { slice::from_raw_parts(from, Lanes::<S>::LEN) })
}

#[inline(always)]
#[allow(unused_variables, reason = "only x86 has a stable way to ask")]
fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
