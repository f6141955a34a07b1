//! Reads the rows that hold data in a grid of text.

use csv::StringRecord;

use super::batch::{BATCH_BYTES, Batches, CellBatch};
use super::header::{Header, begins_comment};
use super::records::Records;
use crate::cells::gap::trim;
use crate::error::{Error, Result};
use crate::files::cells::{Cells, Texts};
use crate::files::options::HashRows;
use crate::text::quoted;

/// A last row that begins so is refused, whatever its numbers are.
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "total:"];
/// A row whose first cell has one of these words may sum up others.
const SUMMARY_WORDS: [&str; 12] = [
    "total", "totals", "subtotal", "sum", "all", "overall", "average", "avg", "mean", "summe",
    "gesamt", "totaal",
];

/// One pass over the rows below a header.
pub(crate) struct GridBatches<'a> {
    records: Box<dyn Records>,
    record: StringRecord,
    header: &'a Header,
    positions: Vec<usize>,
    /// Whether a row of empty cells counts.
    has_every_row: bool,
    rows_read: usize,
    /// The first row that begins like a row of totals, with that cell.
    first_total: Option<(usize, String)>,
    /// The labels of summaries so far. One that comes again is a level, such as `Average`.
    labels: Vec<String>,
}

impl<'a> GridBatches<'a> {
    pub fn new(
        mut records: Box<dyn Records>,
        header: &'a Header,
        positions: &[usize],
        has_every_row: bool,
    ) -> Result<Self> {
        let mut record = StringRecord::new();
        for _ in 0..header.skipped {
            records.read(&mut record).map_err(Error::BadTable)?;
        }
        let (positions, labels) = (positions.into(), Vec::new());
        Ok(Self {
            records,
            record,
            header,
            positions,
            has_every_row,
            rows_read: 0,
            first_total: None,
            labels,
        })
    }

    /// Moves to the next row of data, and says whether it is labelled as a summary.
    fn advance(&mut self) -> Result<Option<bool>> {
        let row = self.rows_read + 1;
        let refuse = |problem: String| Error::BadTable(format!("row {row}: {problem}"));
        while self.records.read(&mut self.record).map_err(refuse)? {
            let (record, width) = (&self.record, self.header.names.len());
            let first = record.iter().map(trim).find(|cell| !cell.is_empty());
            if first.is_none() && width > 1 && !(self.has_every_row && record.len() >= width) {
                continue;
            }
            let first = first.unwrap_or_default();
            let overflows = record.len() > width
                && record.iter().skip(width).any(|cell| !trim(cell).is_empty());
            let is_ragged = width > 1 && record.len() < self.header.named || overflows;
            if first.starts_with('#') && begins_comment(trim(&record[0])) {
                let is_alone = record.iter().skip(1).all(str::is_empty) && first.starts_with("# ");
                match self.header.hash_rows {
                    Some(HashRows::Comments) => continue,
                    Some(HashRows::Data) if !is_ragged => {}
                    _ if is_ragged || is_alone => continue,
                    _ => {
                        return Err(refuse(format!(
                            "begins {}, so it may be a comment or data; pass `--hash-rows comments` \
                             or `--hash-rows data`",
                            quoted(first)
                        )));
                    }
                }
            }
            if is_ragged {
                return Err(refuse(format!(
                    "the header has {width} cells, but this row, which begins {}, has {}; mend it, or \
                     name the separator with `--delimiter`",
                    quoted(first),
                    record.len(),
                )));
            }
            if let Some(&(at, flaw)) =
                self.records.flaws().iter().find(|it| self.positions.contains(&it.0))
            {
                return Err(Error::cell(row - 1, &self.header.names[at], flaw));
            }
            self.rows_read = row;
            if !is_label(first) || self.labels.iter().any(|label| label == first) {
                return Ok(Some(false));
            }
            if self.labels.len() < SUMMARY_WORDS.len() {
                self.labels.push(first.into());
            }
            if self.first_total.is_none()
                && TOTALS.iter().any(|word| word.eq_ignore_ascii_case(first))
            {
                self.first_total = Some((row, quoted(first)));
            }
            return Ok(Some(true));
        }
        match &self.first_total {
            Some((row, word)) if *row == self.rows_read && *row > 2 => {
                Err(Error::BadTable(format!(
                    "row {row}: the last row begins {word}, like a row of totals; remove it, or move it up \
                 if it is data"
                )))
            }
            _ => Ok(None),
        }
    }
}

fn is_label(cell: &str) -> bool {
    let is_summary = |word: &[u8]| {
        word.len() > 2 && SUMMARY_WORDS.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(word))
    };
    cell.bytes().any(|byte| byte > b'9')
        && cell.as_bytes().split(|it| !it.is_ascii_alphabetic()).any(is_summary)
}

impl Batches for GridBatches<'_> {
    fn read(&mut self, most: usize) -> Result<CellBatch> {
        let mut columns = vec![Texts::default(); self.positions.len()];
        let (mut rows, mut bytes, mut labelled) = (0, 0, Vec::new());
        while rows < most
            && bytes < BATCH_BYTES
            && let Some(is_labelled) = self.advance()?
        {
            for (column, &position) in columns.iter_mut().zip(&self.positions) {
                column.push(self.record.get(position).filter(|cell| !cell.is_empty()));
            }
            labelled.extend(is_labelled.then_some(rows));
            rows += 1;
            bytes += self.record.as_slice().len();
        }
        let columns = columns.into_iter().map(Cells::Text).collect();
        Ok(CellBatch { rows, columns, labelled, fraction: self.records.fraction() })
    }
}
