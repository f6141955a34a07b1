//! What text files and sheets give: rows of text.

use csv::StringRecord;

use crate::error::Result;

/// The rows of a text file or a sheet.
pub(crate) trait Records: Send {
    /// Reads the next row, or says what is wrong with it. False at the end.
    fn read(&mut self, record: &mut StringRecord) -> Result<bool, String>;
    /// The share read so far.
    fn fraction(&self) -> f64;
    /// The cells of the last row that can't be used, and why. They are errors only if needed.
    fn flaws(&self) -> &[(usize, &'static str)] {
        &[]
    }
    /// Whether a cell of the last row is merged with the one above it.
    fn continues_above(&self) -> bool {
        false
    }
}

/// Starts a pass over the rows.
pub(crate) type Pass = Box<dyn Fn() -> Result<Box<dyn Records>> + Send + Sync>;
