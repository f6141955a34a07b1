//! What is known here of some rows, to go with their inputs.

use mixden_data::Inputs;

/// The values of `rows`, where each row has `width` of them.
pub(crate) fn of_rows<T: Copy>(all: &[T], width: usize, rows: &[u32]) -> Vec<T> {
    rows.iter().flat_map(|&row| &all[row as usize * width..][..width]).copied().collect()
}

pub(crate) fn inputs_of(inputs: &Inputs, rows: &[u32]) -> Inputs {
    inputs.select(&Vec::from_iter(rows.iter().map(|&row| row as usize)))
}

/// The numbers of so many rows.
pub(crate) fn first_rows(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}
