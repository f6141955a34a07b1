//! Finds the header in a grid of text, among titles, comments and units.

use std::cmp::Reverse;
use std::collections::HashSet;

use csv::StringRecord;

use super::batch::BATCH_BYTES;
use super::records::Records;
use crate::cells::date::{ORDERS, parse_date};
use crate::cells::gap::{is_value_gap, trim};
use crate::cells::kind::parse_amount;
use crate::cells::number::MARKS;
use crate::error::{Error, Result};
use crate::files::options::HashRows;
use crate::limits;
use crate::names::fold_name;
use crate::text::quoted;

/// How far down the header may be, in records.
const HEADER_SEARCH: usize = 100;

/// The names of the columns, and where their rows start.
pub(crate) struct Header {
    pub names: Vec<String>,
    /// Records before the first row of data.
    pub skipped: usize,
    /// Columns up to the last that has a name.
    pub named: usize,
    pub hash_rows: Option<HashRows>,
    /// Says what was skipped below the names.
    pub note: Option<String>,
}

/// One of the first rows of a grid.
struct TopRow {
    cells: Vec<String>,
    flaw: Option<&'static str>,
    continues_above: bool,
}

impl TopRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn has_hash(&self) -> bool {
        self.cells.first().is_some_and(|cell| begins_comment(cell))
    }

    fn has_values(&self) -> bool {
        self.cells.iter().any(|cell| is_value(cell))
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Whether a row's first cell starts with `#`, and isn't one of a spreadsheet's errors.
pub(super) fn begins_comment(cell: &str) -> bool {
    cell.starts_with('#') && !is_value_gap(cell) && !cell.ends_with(['!', '?'])
        || cell.starts_with("# ")
}

fn is_value(cell: &str) -> bool {
    !is_value_gap(cell)
        && (MARKS.iter().any(|&mark| parse_amount(cell, mark).is_some())
            || ORDERS.iter().any(|&order| parse_date(cell, order).is_some()))
}

impl Header {
    /// The header of a table whose first record is data.
    pub fn given(names: Vec<String>, hash_rows: Option<HashRows>) -> Self {
        Self { named: names.len(), names, skipped: 0, hash_rows, note: None }
    }

    /// Whether the names look like a row of data.
    pub fn holds_values(&self) -> bool {
        self.skipped > 0 && self.names.iter().any(|name| is_value(name))
    }

    /// Takes the first row with the most `expected` names, and of those one that spans the table.
    pub fn find(
        records: Box<dyn Records>,
        expected: &[String],
        delimiter: Option<u8>,
        hash_rows: Option<HashRows>,
    ) -> Result<Self> {
        let (mut rows, stopped_by) = top_rows(records)?;
        let expected = HashSet::<String>::from_iter(expected.iter().map(|name| fold_name(name)));
        uncomment_header(&mut rows, delimiter, &expected);
        let plain = rows.iter().filter(|row| !row.has_hash()).map(TopRow::filled).max();
        let widest =
            plain.filter(|&it| it > 0).or(rows.iter().map(TopRow::filled).max()).unwrap_or(0);
        // Each name counts once, or a row of `Y` flags would beat the header of a target `y`.
        let matches = |row: &TopRow| {
            let names = HashSet::from_iter(row.cells.iter().map(|cell| fold_name(cell)));
            names.intersection(&expected).count()
        };
        // Below the header, a bad row is reported when the rows are read and its number is known.
        let lacks_header = rows.iter().all(|row| !expected.is_empty() && matches(row) == 0);
        if let Some(problem) = stopped_by.filter(|_| lacks_header) {
            return Err(from_the_top(rows.len(), &problem));
        }
        let best = rows.iter().enumerate().max_by_key(|(position, row)| {
            let next = rows.get(position + 1);
            let is_remark = row.has_hash()
                && next.is_some_and(|next| {
                    next.cells.len() != row.cells.len() || matches(next) >= matches(row).max(1)
                });
            (
                matches(row) * usize::from(!is_remark),
                !is_remark && 2 * row.filled() > widest,
                Reverse(*position),
            )
        });
        let Some((mut at, _)) = best.filter(|_| widest > 0) else {
            return Err(Error::BadTable("the table is empty".into()));
        };
        // Cells that are merged down from the header repeat its names above the groups' own.
        while rows.get(at + 1).is_some_and(|next| next.continues_above && !next.has_values()) {
            at += 1;
        }
        let mut names = rows[at].cells.clone();
        if names.iter().any(|name| name.contains('\0')) {
            return Err(Error::BadTable(
                "not a format that is read; for UTF-16 with no byte-order mark, pass `--encoding utf-16le`".into(),
            ));
        }
        if let Some(flaw) = rows[at].flaw {
            return Err(from_the_top(at, flaw));
        }
        let below = Vec::from_iter(rows[at + 1..].iter().filter(|row| row.filled() > 0));
        let hashed = below.iter().filter(|row| row.has_hash() && row.filled() > 1).count();
        // Colours and order numbers begin so in every row.
        let hash_rows =
            hash_rows.or((hashed > 0 && 10 * hashed >= 9 * below.len()).then_some(HashRows::Data));
        let below = Vec::from_iter(below.into_iter().filter(|row| !row.has_hash()));
        if has_row_names(&below, names.len(), delimiter) {
            names.insert(0, String::new());
        }
        let (mut skipped, mut note) = (at + 1, None);
        if let Some(row) = rows.get(at + 1).filter(|row| row.filled() > 0 && !row.has_hash())
            && let Some(unit) = unit_in(row, &below[1..], names.len())?
        {
            note = Some(format!(
                "the row below the header, with {}, was skipped as units",
                quoted(unit)
            ));
            let unnamed = names.iter_mut().zip(&row.cells).filter(|(name, _)| name.is_empty());
            unnamed.for_each(|(name, below)| name.clone_from(below));
            skipped += 1;
        }
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        // A column with no name gets the one that pandas gives it.
        for (position, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = format!("Unnamed: {position}");
        }
        Ok(Self { names, skipped, named, hash_rows, note })
    }
}

/// The first rows, and what was wrong with the next if that ended them.
fn top_rows(mut records: Box<dyn Records>) -> Result<(Vec<TopRow>, Option<String>)> {
    let (mut rows, mut record, mut bytes) = (Vec::new(), StringRecord::new(), 0);
    while rows.len() < HEADER_SEARCH && bytes < BATCH_BYTES {
        match records.read(&mut record) {
            Ok(true) => limits::COLUMNS.check(record.len())?,
            Ok(false) => break,
            Err(problem) => return Ok((rows, Some(problem))),
        }
        bytes += record.as_slice().len();
        rows.push(TopRow {
            cells: record.iter().map(|cell| trim(cell).to_owned()).collect(),
            flaw: records.flaws().first().map(|(_, flaw)| *flaw),
            continues_above: records.continues_above(),
        });
    }
    Ok((rows, None))
}

fn from_the_top(above: usize, problem: &str) -> Error {
    Error::BadTable(match above {
        0 => format!("the header: {problem}"),
        _ => format!("row {} from the top: {problem}", above + 1),
    })
}

/// Takes the `#` off the last of the opening comments if numbers follow it, as NumPy writes them.
fn uncomment_header(rows: &mut [TopRow], delimiter: Option<u8>, expected: &HashSet<String>) {
    let comments = rows.iter().take_while(|row| row.has_hash()).count();
    let (Some([.., last]), Some(_)) = (rows.get(..comments), delimiter) else { return };
    let Some(next) = rows.get(comments).filter(|next| next.has_values()) else { return };
    let mut cells = last.cells.clone();
    let bare = cells[0].trim_start_matches(['#', ' ']).to_owned();
    let is_plain = |cell: &String| is_value(cell) || is_value_gap(cell);
    if bare.is_empty() && cells.len() > next.cells.len() {
        cells.remove(0);
    } else if !bare.is_empty()
        && !expected.contains(&cells[0].to_lowercase())
        && (expected.contains(&fold_name(&bare))
            || next.cells.iter().all(is_plain) && cells[0].starts_with("# "))
    {
        cells[0] = bare;
    }
    if cells.len() == next.cells.len() {
        rows[comments - 1].cells = cells;
    }
}

/// Whether every row starts with a name of its own that the header has no cell for, as R writes.
fn has_row_names(rows: &[&TopRow], width: usize, delimiter: Option<u8>) -> bool {
    let firsts = HashSet::<&str>::from_iter(rows.iter().map(|row| row.cell(0)));
    rows.iter().all(|row| row.cells.len() == width + 1)
        && rows.iter().any(|row| !row.cell(width).is_empty())
        && firsts.len() == rows.len()
        // Between commas, the extra cell may be the fraction of a number.
        && (delimiter != Some(b',') || !firsts.iter().any(|cell| is_value(cell)))
}

/// A word of the first row, if that has no value where the rows `below` have nothing else.
fn unit_in<'a>(row: &'a TopRow, below: &[&TopRow], width: usize) -> Result<Option<&'a str>> {
    if row.has_values() {
        return Ok(None);
    }
    let holds_values = |&column: &usize| {
        let cells = below.iter().map(|row| row.cell(column));
        let mut filled = cells.filter(|cell| !is_value_gap(cell)).peekable();
        filled.peek().is_some() && filled.all(is_value)
    };
    let cells = Vec::from_iter((0..width).filter(holds_values).map(|column| row.cell(column)));
    match Vec::from_iter(cells.iter().copied().filter(|cell| !is_value_gap(cell)))[..] {
        [unit, _, ..] => Ok(Some(unit)),
        [unit] if cells.len() > 1 => Err(Error::BadTable(format!(
            "row 1: has {} and no number, like a row of units; remove it, or empty that cell",
            quoted(unit)
        ))),
        [] if width > 1 && !cells.is_empty() => {
            // A dash stands for no unit, unless it is how this table writes a gap.
            let is_dash = |cell: &&String| matches!(cell.as_str(), "-" | "–" | "—" | "--");
            let has_only_dashes = row.cells.iter().filter(is_dash).count() == row.filled();
            let is_gap = below.iter().flat_map(|row| &row.cells).any(|cell| is_dash(&cell));
            Ok(row
                .cells
                .iter()
                .find(is_dash)
                .filter(|_| has_only_dashes && !is_gap)
                .map(|it| &**it))
        }
        _ => Ok(None),
    }
}
