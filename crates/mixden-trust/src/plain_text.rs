//! Text that is safe and tidy on a terminal.

/// Indented rows in columns. The first `right_aligned` columns are aligned on the right.
pub fn aligned(rows: &[Vec<String>], right_aligned: usize) -> String {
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

/// A text without the control characters by which a column's name could steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
