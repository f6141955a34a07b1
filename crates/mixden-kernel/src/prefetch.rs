//! Hints that memory will soon be read.

use crate::matrix::MAX_LANES;

/// Starts fetching `values`, so that the waits for scattered rows overlap.
#[inline(always)]
pub fn prefetch(values: &[f32]) {
    let lines = values.iter().step_by(MAX_LANES).chain(values.last());
    lines.for_each(|value| prefetch_line(value));
}

#[inline(always)]
#[allow(unused_variables, unsafe_code, reason = "only x86 has a stable way to ask")]
pub(crate) fn prefetch_line(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
