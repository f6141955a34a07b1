//! A number that rows with the same inputs, or the same targets, share.

use mixden_data::Inputs;

pub(crate) fn fingerprint(numbers: &[f32], codes: &[u32]) -> u64 {
    let words = numbers.iter().map(|value| (value + 0.0).to_bits()).chain(codes.iter().copied());
    words.fold(0, |hash, word| mixden_dist::split_seed(hash, word.into()))
}

pub(crate) fn row_print(inputs: &Inputs, row: usize) -> u64 {
    let (numbers, codes) = inputs.row(row);
    fingerprint(numbers, codes)
}

pub(crate) fn target_print(targets: &[f64]) -> u64 {
    targets.iter().map(|value| value.to_bits()).fold(0, mixden_dist::split_seed)
}
