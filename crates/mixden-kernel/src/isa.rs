//! The choice of instruction set.

use std::sync::OnceLock;

use fearless_simd::{Fallback, Level, Simd};

/// An instruction set that this processor has. The kernels are its methods.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    /// 16 lanes, on Ice Lake, Zen 4 and later.
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    /// 8 lanes, with fused multiply-add.
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// 4 lanes, on 64-bit Arm.
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    /// Plain Rust.
    Portable(Fallback),
}

impl Isa {
    /// Those that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        #[allow(unused_variables, reason = "other processors have only the portable path")]
        let level = Level::new();
        let found = [
            #[cfg(target_arch = "x86_64")]
            level.as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(Self::Neon),
            Some(Self::Portable(Fallback::new())),
        ];
        found.into_iter().flatten().collect()
    }

    /// The available one that `MIXDEN_ISA` names, or else the fastest.
    #[inline]
    pub fn active() -> Self {
        static ACTIVE: OnceLock<Isa> = OnceLock::new();
        *ACTIVE.get_or_init(|| {
            let wanted = std::env::var("MIXDEN_ISA").unwrap_or_default();
            let available = Self::available();
            *available.iter().find(|isa| isa.name() == wanted).unwrap_or(&available[0])
        })
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable(_) => "portable",
        }
    }
}

/// Runs `work` as a function of its own, so that a loop in it has all the registers to itself.
///
/// The closure must be `#[inline(always)]`.
#[inline(never)]
pub fn apart<S: Simd, T>(simd: S, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// Compiles `$body` once for each instruction set, and runs the version for `$isa`.
///
/// Functions that the body calls must be `#[inline(always)]` to be compiled along with it.
#[macro_export]
macro_rules! vectorized {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512($simd) => $crate::vectorized!(@with $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2($simd) => $crate::vectorized!(@with $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::Isa::Neon($simd) => $crate::vectorized!(@with $simd => $body),
            $crate::Isa::Portable($simd) => $crate::vectorized!(@with $simd => $body),
        }
    };
    (@with $simd:ident => $body:expr) => {
        $crate::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}
