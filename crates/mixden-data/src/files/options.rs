//! What a user can say about a file that the file leaves open.

use std::str::FromStr;

use crate::cells::date::DateOrder;
use crate::cells::kind::Spelling;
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
    /// The names of the columns, for a text file or a sheet that has no header.
    pub names: Option<Vec<String>>,
    /// What rows that begin with `#`, and are as wide as the others, are.
    pub hash_rows: Option<HashRows>,
    /// How some columns were spelt in training, which settles what their cells leave open.
    pub trained: Vec<(String, Spelling)>,
}

/// What a row that begins with `#` is.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashRows {
    Comments,
    Data,
}

impl FromStr for HashRows {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "comments" => Ok(Self::Comments),
            "data" => Ok(Self::Data),
            _ => Err("expected `comments` or `data`"),
        }
    }
}
