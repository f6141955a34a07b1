//! Asks for memory ahead of need, since an allocation that is refused aborts the process.

use crate::error::Error;

/// Less than this is taken for granted, so that small queries make no system call.
const SMALL_BYTES: usize = 1 << 20;
/// Room for threads' stacks, buffers and all else that isn't counted.
const SPARE_BYTES: usize = 48 << 20;

/// Work whose memory grows with the request, and advice for when there isn't enough.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// What needs the memory.
    pub what: &'static str,
    /// What would need less.
    pub advice: &'static str,
}

impl Memory {
    /// For a query, or a copy of a batch.
    pub const fn query(what: &'static str) -> Self {
        Self { what, advice: "ask for less, or take the rows in chunks" }
    }

    /// Fails unless the system would now give room for `count` more items of type `T`.
    pub fn check<T>(self, count: usize) -> Result<(), Error> {
        let bytes = count.saturating_mul(size_of::<T>());
        if bytes < SMALL_BYTES {
            return Ok(());
        }
        let mut probe = Vec::<u8>::new();
        self.reserve(&mut probe, bytes.saturating_add(SPARE_BYTES))?;
        // An allocation that is never used may be optimised away.
        std::hint::black_box(probe);
        Ok(())
    }

    /// Makes room for `count` more items. Where doubling is refused, it takes just those.
    pub fn reserve<T>(self, items: &mut Vec<T>, count: usize) -> Result<(), Error> {
        items.try_reserve(count).or_else(|_| items.try_reserve_exact(count)).map_err(|_| {
            let bytes = count.saturating_mul(size_of::<T>());
            Error::Memory {
                what: self.what,
                megabytes: bytes.div_ceil(1_000_000),
                advice: self.advice,
            }
        })
    }
}
