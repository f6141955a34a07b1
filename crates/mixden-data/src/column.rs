//! The values of one column.

use std::collections::HashMap;

/// The code of a gap in a categorical column.
pub const MISSING_CODE: u32 = u32::MAX;

/// The values of one column, made from a `Vec` of numbers, of strings, or of strings with gaps.
///
/// ```
/// use mixden_data::{Column, Frame, MISSING_CODE};
///
/// let frame = Frame::new([
///     ("town", Column::from(vec!["Oslo", "Bergen", "Oslo"])),
///     ("heating", Column::from(vec![Some("oil"), None, Some("oil")])),
///     ("price", Column::from(vec![4.1, 3.2, f64::NAN])),
/// ])?;
/// let heating = Column::Categorical { levels: vec!["oil".into()], codes: vec![0, MISSING_CODE, 0] };
/// assert_eq!(frame.column("heating")?, &heating);
/// # Ok::<(), mixden_data::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Numbers; NaN is a gap.
    Numeric(Vec<f64>),
    /// Text. The order of the levels, and levels that no row uses, never affect a result.
    Categorical {
        /// The distinct values.
        levels: Vec<String>,
        /// For each row, an index into `levels`, or [`MISSING_CODE`].
        codes: Vec<u32>,
    },
    /// Seconds since 1970; NaN is a gap.
    Date(Vec<f64>),
}

impl Column {
    /// A column of text, in which `None` is a gap.
    pub fn text<'a>(cells: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let (mut levels, mut known) = (Vec::new(), HashMap::new());
        let mut code = |cell: &'a str| {
            *known.entry(cell).or_insert_with(|| {
                levels.push(cell.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = cells.into_iter().map(|cell| cell.map_or(MISSING_CODE, &mut code)).collect();
        Self::Categorical { levels, codes }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numeric(values) | Self::Date(values) => values.len(),
            Self::Categorical { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds the rows of a column of the same kind. `known` has the code of each level so far.
    #[cfg(feature = "files")]
    pub(crate) fn append(&mut self, more: Self, known: &mut HashMap<String, u32>) {
        match (self, more) {
            (
                Self::Categorical { levels, codes },
                Self::Categorical { levels: names, codes: from },
            ) => {
                let code = |name| {
                    *known.entry(name).or_insert_with_key(|name| {
                        levels.push(name.clone());
                        levels.len() as u32 - 1
                    })
                };
                let renumbered = Vec::from_iter(names.into_iter().map(code));
                codes.extend(
                    from.iter().map(|&it| *renumbered.get(it as usize).unwrap_or(&MISSING_CODE)),
                );
            }
            (Self::Numeric(values), Self::Numeric(more))
            | (Self::Date(values), Self::Date(more)) => values.extend(more),
            _ => unreachable!("one conversion gives one kind"),
        }
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numeric(values) => Self::Numeric(pick(values, rows)),
            Self::Date(values) => Self::Date(pick(values, rows)),
            Self::Categorical { levels, codes } => {
                Self::Categorical { levels: levels.clone(), codes: pick(codes, rows) }
            }
        }
    }
}

/// The values at the given rows.
pub(crate) fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Self::Numeric(values)
    }
}

impl From<Vec<&str>> for Column {
    fn from(cells: Vec<&str>) -> Self {
        Self::text(cells.into_iter().map(Some))
    }
}

impl From<Vec<String>> for Column {
    fn from(cells: Vec<String>) -> Self {
        Self::text(cells.iter().map(|cell| Some(cell.as_str())))
    }
}

impl<S: AsRef<str>> From<Vec<Option<S>>> for Column {
    fn from(cells: Vec<Option<S>>) -> Self {
        Self::text(cells.iter().map(|cell| cell.as_ref().map(S::as_ref)))
    }
}

/// The same as [`pick`], for rows of `width` values.
pub(crate) fn pick_rows<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    rows.iter().flat_map(|row| &values[row * width..][..width]).copied().collect()
}
