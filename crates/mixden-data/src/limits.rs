//! Sizes of tables past which a request is refused at once. All are well above real use.

use mixden_dist::Memory;

use crate::error::{Error, Result};

/// The largest value allowed for something, with advice for those who exceed it.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is counted.
    pub what: &'static str,
    /// The largest count allowed.
    pub most: usize,
    advice: &'static str,
}

impl Limit {
    /// A limit, with what to do about exceeding it.
    pub const fn new(what: &'static str, most: usize, advice: &'static str) -> Self {
        Self { what, most, advice }
    }

    /// Refuses a count above the limit.
    pub fn check(&self, found: usize) -> Result<()> {
        if found <= self.most {
            return Ok(());
        }
        Err(Error::Limit { what: self.what.into(), found, limit: self.most, advice: self.advice })
    }
}

/// Columns in a table.
pub const COLUMNS: Limit = Limit::new("the number of columns", 20_000, "leave some out");
/// Rows in a training table or in one chunk.
pub const ROWS: Limit = Limit::new("the number of rows", 4_000_000_000, "use a sample of them");
/// Targets of one model.
pub const TARGETS: Limit = Limit::new("the number of targets", 256, "fit several models");

/// The memory of a table's rows, once they are encoded.
pub const ROW_MEMORY: Memory =
    Memory { what: "holding the table's rows", advice: "use fewer rows or columns at a time" };
/// Bytes in the header of a model file.
pub const HEADER_BYTES: Limit =
    Limit::new("the size of the model's header", 64 << 20, "leave out columns with many levels");
