//! Vectors of f32, as wide as the instruction set allows.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

/// `N` vectors that take each operation in step. Its operators also take an `f32` on the right.
///
/// They share a loop's counting, checks and constants, and fill one another's waits.
#[derive(Clone, Copy, Debug)]
pub struct Vectors<S: Simd, const N: usize>(pub(crate) [S::f32s; N]);

/// One vector.
pub type Lanes<S> = Vectors<S, 1>;

/// The result of a comparison.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd, const N: usize>([S::mask32s; N]);

/// Vectors, or a number to put in every lane.
pub trait Operand<S: Simd, const N: usize>: Copy {
    fn vector(self, simd: S, index: usize) -> S::f32s;
}

impl<S: Simd, const N: usize> Operand<S, N> for Vectors<S, N> {
    #[inline(always)]
    fn vector(self, _: S, index: usize) -> S::f32s {
        self.0[index]
    }
}

impl<S: Simd, const N: usize> Operand<S, N> for f32 {
    #[inline(always)]
    fn vector(self, simd: S, _: usize) -> S::f32s {
        S::f32s::splat(simd, self)
    }
}

/// Like `array::from_fn`, whose closure wouldn't be compiled for the caller's instruction set.
macro_rules! each {
    ($index:ident => $value:expr) => {{
        let $index = 0;
        let mut all = [$value; N];
        #[allow(clippy::needless_range_loop, reason = "the index is the caller's too")]
        for $index in 1..N {
            all[$index] = $value;
        }
        all
    }};
}
pub(crate) use each;

macro_rules! lanewise {
    ($($(#[$doc:meta])* $name:ident($($other:ident),*) -> $wrap:ident = $inner:ident;)+) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self $(, $other: impl Operand<S, N>)*) -> $wrap<S, N> {
            $wrap(each!(index => self.0[index].$inner($($other.vector(self.simd(), index)),*)))
        }
    )+};
}

impl<S: Simd, const N: usize> Vectors<S, N> {
    /// The number of lanes in all.
    pub const LEN: usize = N * S::f32s::LEN;

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self([S::f32s::splat(simd, value); N])
    }

    /// The first values of `from`.
    #[inline(always)]
    pub fn load(simd: S, from: &[f32]) -> Self {
        let (from, lanes) = (&from[..Self::LEN], S::f32s::LEN);
        Self(each!(index => S::f32s::from_slice(simd, &from[index * lanes..][..lanes])))
    }

    /// Overwrites the first values of `to`.
    #[inline(always)]
    pub fn store(self, to: &mut [f32]) {
        let (to, lanes) = (&mut to[..Self::LEN], S::f32s::LEN);
        for index in 0..N {
            self.0[index].store_slice(&mut to[index * lanes..][..lanes]);
        }
    }

    /// The instruction set.
    #[inline(always)]
    pub fn simd(self) -> S {
        self.0[0].token()
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        let mut total = self.0[0];
        for index in 1..N {
            total += self.0[index];
        }
        total.reduce_sum()
    }

    lanewise! {
        /// `self * factor + term`.
        mul_add(factor, term) -> Vectors = mul_add;
        /// The larger of the two.
        max(other) -> Vectors = max;
        /// The smaller of the two.
        min(other) -> Vectors = min;
        /// The absolute value.
        abs() -> Vectors = abs;
        /// The square root.
        sqrt() -> Vectors = sqrt;
        /// This size, with the sign of `other`.
        copysign(other) -> Vectors = copysign;
        /// Where `self < other`.
        below(other) -> Mask = simd_lt;
        /// Where `self > other`.
        above(other) -> Mask = simd_gt;
    }
}

impl<S: Simd, const N: usize> Mask<S, N> {
    /// `yes` where the comparison held, and `no` elsewhere.
    #[inline(always)]
    pub fn select(self, yes: impl Operand<S, N>, no: impl Operand<S, N>) -> Vectors<S, N> {
        let simd = self.0[0].token();
        Vectors(each!(at => self.0[at].select(yes.vector(simd, at), no.vector(simd, at))))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),+) => {$(
        impl<S: Simd, const N: usize, R: Operand<S, N>> $trait<R> for Vectors<S, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: R) -> Self {
                Self(each!(index => self.0[index].$method(other.vector(self.simd(), index))))
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, const N: usize> AddAssign for Vectors<S, N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Simd, const N: usize> Neg for Vectors<S, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(each!(index => -self.0[index]))
    }
}
