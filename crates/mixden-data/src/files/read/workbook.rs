//! Records from a sheet of an Excel or OpenDocument workbook.

use std::sync::Arc;

use calamine::{Data, Range, Reader, SheetType, SheetVisible};
use csv::StringRecord;

use super::batch::unreadable;
use super::grid::Records;
use super::shared_file::SharedFile;
use crate::cells::date::DAY;
use crate::cells::number::DecimalMark;
use crate::error::{Error, Result};
use crate::files::options::ReadOptions;

/// A sheet, whole: the format holds a million rows at most.
#[derive(Clone)]
pub(crate) struct Sheet {
    cells: Arc<Range<Data>>,
    decimal: Option<DecimalMark>,
    next_row: usize,
}

impl Sheet {
    pub fn open(file: SharedFile, options: &ReadOptions) -> Result<Self> {
        let mut workbook = calamine::open_workbook_auto_from_rs(file).map_err(|error| {
            Error::BadTable(format!(
                "can't be read as a workbook ({error}); if it is an archive, unpack it"
            ))
        })?;
        let sheets = workbook.sheet_names();
        let shown = workbook.sheets_metadata().iter().find(|sheet| {
            sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet
        });
        let usual = shown.map(|sheet| &sheet.name).or(sheets.first());
        let name = options.sheet.as_ref().or(usual).cloned().unwrap_or_default();
        if !sheets.contains(&name) {
            let problem = format!("no sheet named `{name}`; the sheets are {}", sheets.join(", "));
            return Err(Error::BadTable(problem));
        }
        let cells = Arc::new(workbook.worksheet_range(&name).map_err(unreadable)?);
        Ok(Self { cells, decimal: options.decimal, next_row: 0 })
    }

    /// Any cell of a column can have any type, so all go through the rules for text.
    fn text(&self, cell: &Data) -> String {
        let number = |value: f64| match self.decimal {
            Some(DecimalMark::Comma) => value.to_string().replace('.', ","),
            _ => value.to_string(),
        };
        match cell {
            Data::Float(value) => number(*value),
            Data::DateTime(span) if span.is_duration() => number(span.as_f64() * DAY),
            Data::DateTime(time) => {
                let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
                let date = format!("{year:04}-{month:02}-{day:02}");
                let clock = format!("{hour:02}:{minute:02}:{second:02}");
                match (hour, minute, second, milli) {
                    _ if time.as_f64() < 1.0 => clock,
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
        if self.next_row == self.cells.height() {
            return Ok(false);
        }
        record.extend(self.cells[self.next_row].iter().map(|cell| self.text(cell)));
        self.next_row += 1;
        Ok(true)
    }

    fn fraction(&self) -> f64 {
        self.next_row as f64 / self.cells.height().max(1) as f64
    }
}
