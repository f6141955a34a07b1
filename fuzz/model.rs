//! Any file with a right checksum is refused, or gives a model that can be shown, used and saved.

#![no_main]

use libfuzzer_sys::fuzzer_mutate;
use mixden::{Column, ColumnKind, Frame, Model};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    if let Some((body, checksum)) = bytes.split_last_chunk_mut() {
        *checksum = crc32fast::hash(body).to_le_bytes();
    }
    if let Ok(model) = Model::from_bytes(&bytes) {
        Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert!(!model.to_string().is_empty());
        predict(&model).ok();
    }
});

// Few changes of bytes leave valid JSON, so half the runs change one value of the description.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let edited = seed.is_multiple_of(2).then(|| with_one_value_changed(&data[..size], seed / 2));
    match edited.flatten().filter(|edited| edited.len() <= most) {
        Some(edited) => {
            data[..edited.len()].copy_from_slice(&edited);
            edited.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
});

fn predict(model: &Model) -> mixden::Result<()> {
    let columns = model.schema().inputs().iter().map(|input| {
        let values = vec![0.5, f64::NAN];
        let column = match input.kind() {
            ColumnKind::Numeric => Column::Numeric(values),
            ColumnKind::Date => Column::Date(values),
            ColumnKind::Categorical => {
                let levels = vec![input.levels()[0].clone(), "unseen".into()];
                Column::Categorical { levels, codes: vec![0, 1] }
            }
        };
        (&input.name, column)
    });
    let rows = Frame::new(columns)?;
    model.baseline()?;
    let predicted = model.predict(&rows)?;
    predicted.logpdf(&vec![1.0; predicted.dims()])?;
    predicted.sample(1, 0, 0)?;
    model.predict_interval(&rows, 0.8).map(drop)
}

fn with_one_value_changed(file: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (length, rest) = file.split_first_chunk()?;
    let (header, tensors) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    let mut header: Value = serde_json::from_slice(header).ok()?;
    let text = header.pointer_mut("/__metadata__/mixden")?;
    let mut description: Value = serde_json::from_str(text.as_str()?).ok()?;

    let odd =
        json!([0, 1, 2, 3, -1, 1e-320, 1e30, 1e308, -1e308, u32::MAX, u64::MAX, null, true, ""]);
    let (odd, mut leaves) = (odd.as_array()?, Vec::new());
    collect_leaves(&mut description, &mut leaves);
    let (leaf, value) = (seed as usize / odd.len() % leaves.len(), seed as usize % odd.len());
    *leaves[leaf] = odd[value].clone();

    *text = description.to_string().into();
    let header = header.to_string();
    Some([&(header.len() as u64).to_le_bytes(), header.as_bytes(), tensors].concat())
}

fn collect_leaves<'a>(value: &'a mut Value, leaves: &mut Vec<&'a mut Value>) {
    let has_parts = value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|fields| !fields.is_empty());
    match (has_parts, value) {
        (true, Value::Array(items)) => items.iter_mut().for_each(|it| collect_leaves(it, leaves)),
        (true, Value::Object(all)) => all.values_mut().for_each(|it| collect_leaves(it, leaves)),
        (_, leaf) => leaves.push(leaf),
    }
}
