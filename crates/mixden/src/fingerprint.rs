//! A number that rows with the same inputs share.

use mixden_data::Inputs;

pub(crate) fn fingerprint(numbers: &[f32], codes: &[u32]) -> u64 {
    let words = numbers.iter().map(|value| (value + 0.0).to_bits()).chain(codes.iter().copied());
    words.fold(0, |hash, word| mixden_dist::split_seed(hash, word.into()))
}

pub(crate) fn row_print(inputs: &Inputs, row: usize) -> u64 {
    let (numbers, codes) = inputs.row(row);
    fingerprint(numbers, codes)
}
