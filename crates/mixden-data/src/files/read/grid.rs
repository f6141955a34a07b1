//! Finds the table in a grid of text: its header, and the rows that hold data.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::OnceLock;

use csv::StringRecord;

use super::batch::{Batches, CellBatch};
use crate::cells::gap::trim;
use crate::error::{Error, Result};
use crate::files::cells::{Cells, Texts};
use crate::limits;
use crate::names::fold_name;
use crate::text::quoted;

/// How far down the header may be, in records.
const HEADER_SEARCH: usize = 100;
/// A batch ends early once it holds this much text.
const BATCH_BYTES: usize = 32 << 20;
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "total:"];

/// The rows of a text file or a sheet.
pub(crate) trait Records: Send {
    /// Reads the next row, or says what is wrong with it. False at the end.
    fn read(&mut self, record: &mut StringRecord) -> Result<bool, String>;
    /// The share read so far.
    fn fraction(&self) -> f64;
}

/// The row that names the columns.
pub(crate) struct Header {
    pub names: Vec<String>,
    /// Records above it.
    above: usize,
    /// Columns up to the last that has a name.
    named: usize,
    /// The first row that a pass has found to follow a skipped row of empty cells.
    pub after_skipped: OnceLock<usize>,
}

impl Header {
    /// Takes the first row with the most `expected` names, and of those one that spans the table.
    pub fn find(mut records: Box<dyn Records>, expected: &[String]) -> Result<Self> {
        let mut rows: Vec<Vec<String>> = Vec::new();
        let mut record = StringRecord::new();
        let (mut bytes, mut stopped_by) = (0, None);
        while rows.len() < HEADER_SEARCH && bytes < BATCH_BYTES {
            match records.read(&mut record) {
                Ok(true) => limits::COLUMNS.check(record.len())?,
                Ok(false) => break,
                Err(problem) => {
                    stopped_by = Some(problem);
                    break;
                }
            }
            bytes += record.as_slice().len();
            rows.push(record.iter().map(|cell| trim(cell).to_owned()).collect());
        }
        let filled = |row: &[String]| row.iter().filter(|cell| !cell.is_empty()).count();
        let widest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
        let expected = HashSet::<String>::from_iter(expected.iter().map(|name| fold_name(name)));
        // Each name counts once, or a row of `Y` flags would beat the header of a target `y`.
        let matches = |row: &[String]| {
            HashSet::from_iter(row.iter().map(|cell| fold_name(cell)))
                .intersection(&expected)
                .count()
        };
        // Below the header, a bad row is reported when the rows are read and its number is known.
        let lacks_header = rows.iter().all(|row| !expected.is_empty() && matches(row) == 0);
        if let Some(problem) = stopped_by.filter(|_| lacks_header) {
            return Err(Error::BadTable(match rows.len() {
                0 => format!("the header: {problem}"),
                above => format!("row {} from the top: {problem}", above + 1),
            }));
        }
        let best = rows.iter().enumerate().max_by_key(|(position, row)| {
            (matches(row), 2 * filled(row) > widest, Reverse(*position))
        });
        let Some((above, row)) = best.filter(|_| widest > 0) else {
            return Err(Error::BadTable("the table is empty".into()));
        };
        if row.iter().any(|name| name.contains('\0')) {
            return Err(Error::BadTable(
                "not CSV, Parquet or Excel; for UTF-16 with no byte-order mark, pass `--encoding utf-16le`".into(),
            ));
        }
        // A column with no name gets the one that pandas gives it.
        let name = |(position, name): (usize, &String)| match name.as_str() {
            "" => format!("Unnamed: {position}"),
            name => name.to_owned(),
        };
        let named = row.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let names = row.iter().enumerate().map(name).collect();
        Ok(Self { names, above, named, after_skipped: OnceLock::new() })
    }
}

/// One pass over the rows below a header.
pub(crate) struct GridBatches<'a> {
    records: Box<dyn Records>,
    record: StringRecord,
    header: &'a Header,
    positions: Vec<usize>,
    rows_read: usize,
    /// The first row that begins like a row of totals, with that cell.
    first_total: Option<(usize, String)>,
}

impl<'a> GridBatches<'a> {
    pub fn new(mut records: Box<dyn Records>, header: &'a Header, at: &[usize]) -> Result<Self> {
        let mut record = StringRecord::new();
        for _ in 0..=header.above {
            records.read(&mut record).map_err(Error::BadTable)?;
        }
        Ok(Self { records, record, header, positions: at.into(), rows_read: 0, first_total: None })
    }

    /// Moves to the next row that isn't blank.
    fn advance(&mut self) -> Result<bool> {
        let row = self.rows_read + 1;
        let refuse = |problem: String| Error::BadTable(format!("row {row}: {problem}"));
        let mut has_skipped = false;
        while self.records.read(&mut self.record).map_err(refuse)? {
            let (record, width) = (&self.record, self.header.names.len());
            let first = record.iter().map(trim).find(|cell| !cell.is_empty());
            // `""` is how a table of one column writes a gap.
            let is_lone_gap = width == 1 && record.as_slice().is_empty();
            if first.is_none() && !is_lone_gap {
                has_skipped |= record.len() >= width;
                continue;
            }
            let overflows = record.len() > width
                && record.iter().skip(width).any(|cell| !trim(cell).is_empty());
            if record.len() < self.header.named || overflows {
                return Err(refuse(format!(
                    "the header has {width} cells, but this row, which begins {}, has {}; mend it, or \
                     name the separator with `--delimiter`",
                    quoted(first.unwrap_or_default()),
                    record.len(),
                )));
            }
            if let (None, Some(first)) = (&self.first_total, first)
                && TOTALS.iter().any(|word| word.eq_ignore_ascii_case(first))
            {
                self.first_total = Some((row, quoted(first)));
            }
            if has_skipped {
                self.header.after_skipped.get_or_init(|| row);
            }
            self.rows_read = row;
            return Ok(true);
        }
        match &self.first_total {
            Some((row, word)) if *row == self.rows_read && *row > 2 => {
                Err(Error::BadTable(format!(
                    "row {row}: the last row begins {word}, like a row of totals; remove it, or move it up \
                 if it is data"
                )))
            }
            _ => Ok(false),
        }
    }
}

impl Batches for GridBatches<'_> {
    fn read(&mut self, most: usize) -> Result<CellBatch> {
        let mut columns = vec![Texts::default(); self.positions.len()];
        let (mut rows, mut bytes) = (0, 0);
        while rows < most && bytes < BATCH_BYTES && self.advance()? {
            for (column, &position) in columns.iter_mut().zip(&self.positions) {
                column.push(self.record.get(position).filter(|cell| !cell.is_empty()));
            }
            rows += 1;
            bytes += self.record.as_slice().len();
        }
        let columns = columns.into_iter().map(Cells::Text).collect();
        Ok(CellBatch { rows, columns, fraction: self.records.fraction() })
    }
}
