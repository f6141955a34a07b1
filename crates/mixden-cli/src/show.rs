//! Numbers and tables as text for people.

pub use mixden_trust::text::{number, rounded, table};

/// A text without the control characters by which a column's name could steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
