//! Any file with a right checksum is refused, or gives a model that can be shown, used and saved.

#![no_main]

mod alter;

use libfuzzer_sys::fuzzer_mutate;
use mixden::{Column, Frame, Model, Tail};
use mixden_data::ColumnKind;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    let Some((body, checksum)) = bytes.split_last_chunk_mut() else { return };
    let sum = crc32fast::hash(body);
    *checksum = sum.to_le_bytes();
    if let Ok(model) = Model::from_bytes(&bytes) {
        try_one_use(&model, sum).ok();
    }
});

// Few changes of bytes leave valid JSON, so most runs change the file by its parts.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    match alter::alter(&data[..size], seed).filter(|altered| altered.len() <= most) {
        Some(altered) => {
            data[..altered.len()].copy_from_slice(&altered);
            altered.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
});

/// One use for each file keeps a run quick.
fn try_one_use(model: &Model, choice: u32) -> mixden::Result<()> {
    let rows = three_rows(model)?;
    let predicted =
        if choice.is_multiple_of(7) { model.baseline()? } else { model.predict(&rows)? };
    let first = predicted.marginal(0)?;
    match choice % 18 {
        0 => drop(Model::from_bytes(&model.to_bytes().unwrap()).unwrap()),
        1 => assert!(!model.to_string().is_empty()),
        2 => drop(predicted.logpdf(&vec![1.0; predicted.dims()])?),
        3 => drop(predicted.sample(2, 0, 0)?),
        4 => drop(model.predict_interval(&rows, 0.8)?),
        5 => drop(model.schema().outside(&rows)?),
        6 => assert!(first.quantiles(&[0.01, 0.5, 0.99])?.chunks(3).all(<[f64]>::is_sorted)),
        7 => assert!(first.cdf(&[1.0])?.iter().all(|p| (0.0..=1.0).contains(p))),
        8 => drop(predicted.kurtosis()?),
        9 => drop(first.mode()?),
        10 => drop(first.expected_shortfall(&[0.05], Tail::Upper)?),
        11 => drop(first.crps(&[1.0])?),
        12 => drop(predicted.mean()?),
        13 => drop(predicted.sample_total(2, 0, 0)?),
        14 => drop(first.hazard(&[1.0])?),
        15 => drop(first.layer(&[0.0], &[3.0])?),
        16 => drop(predicted.linear(&vec![1.0; predicted.dims()])?.quantiles(&[0.5])?),
        _ => drop(model.predict_members(&model.schema().encode(&rows)?)?),
    }
    Ok(())
}

/// A usual row, one of gaps and new levels, and one far past the training range.
fn three_rows(model: &Model) -> mixden::Result<Frame> {
    let inputs = model.schema().inputs().iter().map(|input| {
        let values = vec![0.5, f64::NAN, 1e10];
        let column = match input.kind() {
            ColumnKind::Numeric => Column::Numeric(values),
            ColumnKind::Date => Column::Date(values),
            ColumnKind::Categorical => {
                let levels = vec![input.levels()[0].clone(), "unseen".into()];
                Column::Categorical { levels, codes: vec![0, 1, 0] }
            }
        };
        (&*input.name, column)
    });
    let known = model.schema().roles().known();
    Frame::new(inputs.chain(known.map(|(name, _)| (name, vec![1.0, 0.5, 1e3].into()))))
}
