//! One vector of f32, as wide as the instruction set allows.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

/// A vector of f32. Its operators also take a plain `f32` on the right.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd>(pub(crate) S::f32s);

/// The result of comparing two vectors.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd>(S::mask32s);

/// A vector, or a number to put in every lane.
pub trait Operand<S: Simd>: Copy {
    fn lanes(self, simd: S) -> S::f32s;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[inline(always)]
    fn lanes(self, _: S) -> S::f32s {
        self.0
    }
}

impl<S: Simd> Operand<S> for f32 {
    #[inline(always)]
    fn lanes(self, simd: S) -> S::f32s {
        S::f32s::splat(simd, self)
    }
}

macro_rules! lanewise {
    ($($(#[$doc:meta])* $name:ident($($other:ident),*) -> $wrap:ident = $inner:ident;)+) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self $(, $other: impl Operand<S>)*) -> $wrap<S> {
            $wrap(self.0.$inner($($other.lanes(self.simd())),*))
        }
    )+};
}

impl<S: Simd> Lanes<S> {
    /// The number of lanes.
    pub const LEN: usize = S::f32s::LEN;

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(value.lanes(simd))
    }

    /// The first values of `from`.
    #[inline(always)]
    pub fn load(simd: S, from: &[f32]) -> Self {
        Self(S::f32s::from_slice(simd, &from[..Self::LEN]))
    }

    /// Overwrites the first values of `to`.
    #[inline(always)]
    pub fn store(self, to: &mut [f32]) {
        self.0.store_slice(&mut to[..Self::LEN]);
    }

    /// The instruction set.
    #[inline(always)]
    pub fn simd(self) -> S {
        self.0.token()
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.reduce_sum()
    }

    lanewise! {
        /// `self * factor + term`.
        mul_add(factor, term) -> Lanes = mul_add;
        /// The larger of the two.
        max(other) -> Lanes = max;
        /// The smaller of the two.
        min(other) -> Lanes = min;
        /// The absolute value.
        abs() -> Lanes = abs;
        /// The square root.
        sqrt() -> Lanes = sqrt;
        /// This size, with the sign of `other`.
        copysign(other) -> Lanes = copysign;
        /// Where `self < other`.
        below(other) -> Mask = simd_lt;
        /// Where `self > other`.
        above(other) -> Mask = simd_gt;
    }
}

impl<S: Simd> Mask<S> {
    /// `yes` where the comparison held, and `no` elsewhere.
    #[inline(always)]
    pub fn select(self, yes: impl Operand<S>, no: impl Operand<S>) -> Lanes<S> {
        let simd = self.0.token();
        Lanes(self.0.select(yes.lanes(simd), no.lanes(simd)))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),+) => {$(
        impl<S: Simd, R: Operand<S>> $trait<R> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: R) -> Self {
                Self(self.0.$method(other.lanes(self.simd())))
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> AddAssign for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}
