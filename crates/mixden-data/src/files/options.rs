//! What a user can say about a file that the file leaves open.

use crate::cells::date::DateOrder;
use crate::cells::number::DecimalMark;

/// How to read a table. Whatever is unset is found from the file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The byte between the cells of a text file.
    pub delimiter: Option<u8>,
    /// The encoding of a text file that has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The mark before the fraction of a number.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month in dates such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// The sheet of a workbook; if unset, the first that isn't hidden.
    pub sheet: Option<String>,
}
