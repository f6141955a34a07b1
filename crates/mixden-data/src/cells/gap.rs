//! The spellings of a gap, and the padding around a cell.

/// The spellings that pandas reads as a gap. In a column of text only these are gaps, so that
/// `none` and `-` can be levels.
pub(crate) const GAPS: &[&str] = &[
    "", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>", "#N/A",
    "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN",
];

/// Further spellings of a gap among numbers or dates.
const VALUE_GAPS: &[&str] = &[".", "?", "-", "--", "–", "—", "\\N", "NaT", "n.a.", "missing"];

/// Whether a trimmed cell in a column of text is a gap.
pub(crate) fn is_text_gap(cell: &str) -> bool {
    GAPS.contains(&cell)
}

/// Whether a trimmed cell in a column of numbers or dates is a gap.
pub(crate) fn is_value_gap(cell: &str) -> bool {
    GAPS.iter().chain(VALUE_GAPS).any(|gap| gap.eq_ignore_ascii_case(cell))
}

/// A cell without its padding, or the quotes that a space after the separator left in it.
pub(crate) fn trim(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
        return cell;
    }
    let bare = cell.trim_matches(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}');
    let unquoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| cell.starts_with(' ')).unwrap_or(bare)
}
