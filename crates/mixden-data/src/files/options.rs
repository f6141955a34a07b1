//! What a user can say about a file that the file leaves open.

use std::str::FromStr;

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

/// The mark before the fraction of a number. The other mark may stand between thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected `point` or `comma`"),
        }
    }
}

/// The order of day and month in a date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("expected `dmy` or `mdy`"),
        }
    }
}
