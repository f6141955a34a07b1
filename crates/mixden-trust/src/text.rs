//! Numbers and tables as text for people.

/// A number to four significant digits, or to the unit if it has more.
pub fn number(value: f64) -> String {
    rounded(value, 4)
}

/// A number to `digits` significant digits, or to the unit if it has more.
pub fn rounded(value: f64, digits: usize) -> String {
    let near: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-4..1e15).contains(&size) => format!("{near:e}"),
        size if size >= 10f64.powi(digits as i32) => format!("{value:.0}"),
        _ => near.to_string(),
    }
}

/// Indented rows in columns. The first `right_aligned` columns are aligned on the right.
pub fn table(rows: &[Vec<String>], right_aligned: usize) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column < right_aligned {
                format!("  {padding}{cell}")
            } else {
                format!("  {cell}{padding}")
            }
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// A share as a percentage, with at most one decimal, or two digits if it is below 1%.
pub(crate) fn percent(share: f64) -> String {
    let percent = 100.0 * share;
    format!(
        "{}%",
        if percent.abs() < 1.0 {
            rounded(percent, 2)
        } else {
            ((10.0 * percent).round() / 10.0).to_string()
        }
    )
}

/// A p-value, to the digits that matter.
pub(crate) fn p_value(value: f64) -> String {
    if value < 0.001 { "<0.001".into() } else { rounded(value, 2) }
}

/// A count with its noun, such as `1 row` or `2 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
