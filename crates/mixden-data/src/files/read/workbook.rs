//! Records from a sheet of an Excel or OpenDocument workbook.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use calamine::{Data, Dimensions, Reader, SheetType, SheetVisible, Sheets};
use csv::StringRecord;

use super::batch::unreadable;
use super::records::Records;
use super::shared_file::SharedFile;
use crate::cells::date::DAY;
use crate::cells::number::DecimalMark;
use crate::error::{Error, Result};
use crate::files::options::ReadOptions;

/// Past this many columns, those that are empty aren't counted.
const DENSE_COLUMNS: u32 = 256;

/// The filled cells of each row that has any, by their columns.
type SparseRows = BTreeMap<u32, Vec<(u32, Data)>>;

/// The filled cells of a sheet, so that one far corner costs nothing.
#[derive(Clone)]
pub(crate) struct Sheet {
    rows: Arc<SparseRows>,
    columns: Arc<[u32]>,
    /// The rows with a cell that is merged with the one above it.
    continuing: Arc<BTreeSet<u32>>,
    decimal: Option<DecimalMark>,
    next_row: u32,
}

/// The filled cells of a sheet, and its merged ranges where the format's reader gives them.
fn read_cells(
    workbook: &mut Sheets<SharedFile>,
    name: &str,
) -> Result<(SparseRows, Vec<Dimensions>)> {
    let mut rows = SparseRows::new();
    let mut add = |(row, column), value: Data| match value {
        Data::Empty => {}
        Data::String(text) if text.trim().is_empty() => {}
        value => rows.entry(row).or_default().push((column, value)),
    };
    if let Sheets::Xlsx(book) = workbook {
        let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            add(cell.get_position(), cell.get_value().clone().into());
        }
    } else {
        let range = workbook.worksheet_range(name).map_err(unreadable)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            add((top + row as u32, left + column as u32), value.clone());
        }
    }
    let merged = match workbook {
        Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(name).map_err(unreadable)?,
        Sheets::Xls(book) => book.merge_cells_by_sheet_name(name).map_err(unreadable)?,
        _ => Vec::new(),
    };
    Ok((rows, merged))
}

impl Sheet {
    /// The sheet, and a note that names it if it was one of several.
    pub fn open(file: SharedFile, options: &ReadOptions) -> Result<(Self, Option<String>)> {
        let mut workbook = calamine::open_workbook_auto_from_rs(file).map_err(|_| {
            Error::BadTable(
                "can't be read as a workbook; it may be damaged, or have a password".into(),
            )
        })?;
        let sheets = workbook.sheet_names();
        let shown = workbook.sheets_metadata().iter().filter(|sheet| {
            sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet
        });
        let shown = Vec::from_iter(shown.map(|sheet| sheet.name.clone()));
        let name = options
            .sheet
            .as_ref()
            .or(shown.first())
            .or(sheets.first())
            .cloned()
            .unwrap_or_default();
        if !sheets.contains(&name) {
            let problem = format!("no sheet named `{name}`; the sheets are {}", sheets.join(", "));
            return Err(Error::BadTable(problem));
        }
        let note = (options.sheet.is_none() && shown.len() > 1).then(|| {
            let others = shown[1..].join("`, `");
            format!("the sheet `{name}` was read, and not `{others}`; `--sheet` names another")
        });
        let (mut rows, merged) = read_cells(&mut workbook, &name)?;
        let mut continuing = BTreeSet::new();
        for Dimensions { start: (top, column), end: (bottom, _) } in
            merged.into_iter().filter(|it| it.end.0 > it.start.0)
        {
            let cell = rows.get(&top).and_then(|row| row.iter().find(|it| it.0 == column)).cloned();
            for (row, cells) in rows.range_mut(top + 1..=bottom) {
                cells.extend(cell.clone());
                continuing.insert(*row);
            }
        }
        let mut columns = BTreeSet::from_iter(rows.values().flatten().map(|(column, _)| *column));
        if let (Some(&first), Some(&last)) =
            (columns.first(), columns.range(..DENSE_COLUMNS).last())
        {
            columns.extend(first..last);
        }
        let (next_row, columns) =
            (rows.keys().next().copied().unwrap_or(0), columns.into_iter().collect());
        let (rows, continuing) = (Arc::new(rows), Arc::new(continuing));
        Ok((Self { rows, columns, continuing, decimal: options.decimal, next_row }, note))
    }

    fn height(&self) -> u32 {
        self.rows.last_key_value().map_or(0, |(row, _)| row.saturating_add(1))
    }

    /// Any cell of a column can have any type, so all go through the rules for text.
    fn text(&self, cell: &Data) -> String {
        let number = |value: f64| match self.decimal {
            Some(DecimalMark::Comma) => value.to_string().replace('.', ","),
            _ => value.to_string(),
        };
        match cell {
            Data::Float(value) => number(*value),
            Data::DateTime(span) if span.is_duration() => {
                number((span.as_f64() * DAY * 1e3).round() / 1e3)
            }
            Data::DateTime(time) => {
                let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
                let date = format!("{year:04}-{month:02}-{day:02}");
                let clock = format!("{hour:02}:{minute:02}:{second:02}");
                match (hour, minute, second, milli) {
                    (.., 0) if time.as_f64() < 1.0 => clock,
                    _ if time.as_f64() < 1.0 => format!("{clock}.{milli:03}"),
                    (0, 0, 0, 0) => date,
                    (.., 0) => format!("{date}T{clock}"),
                    _ => format!("{date}T{clock}.{milli:03}"),
                }
            }
            other => other.to_string(),
        }
    }
}

impl Records for Sheet {
    fn read(&mut self, record: &mut StringRecord) -> Result<bool, String> {
        record.clear();
        if self.next_row >= self.height() {
            return Ok(false);
        }
        let mut texts = vec![String::new(); self.columns.len()];
        for (column, cell) in self.rows.get(&self.next_row).into_iter().flatten() {
            texts[self.columns.partition_point(|other| other < column)] = self.text(cell);
        }
        record.extend(texts);
        self.next_row += 1;
        Ok(true)
    }

    fn fraction(&self) -> f64 {
        f64::from(self.next_row) / f64::from(self.height().max(1))
    }

    fn continues_above(&self) -> bool {
        self.continuing.contains(&self.next_row.wrapping_sub(1))
    }
}
