//! Changes to a model file that leave its container and its JSON whole.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;
use serde_json::{Value, json};

/// The parts of the description to change, listed more often where more depends on them.
/// A file has the ensemble of format 1, or the stacks and the finish of format 2.
const PARTS: [&str; 19] = [
    "/space",
    "/space",
    "/schema",
    "/schema/inputs",
    "/ensemble",
    "/ensemble/head",
    "/ensemble/architecture",
    "/stacks",
    "/stacks/0/guidance",
    "/stacks/0/parts",
    "/stacks/0/parts/0",
    "/finish",
    "/finish",
    "/monotone",
    "/baseline",
    "/config",
    "/summary",
    "/curves",
    "",
];
const WEIGHTS: [f32; 8] = [0.0, 1e-40, 30.0, -30.0, 1e5, -1e20, f32::MAX, f32::MIN];

/// The file with one weight or one value of its description changed; now and then `None`.
pub fn alter(file: &[u8], seed: u32) -> Option<Vec<u8>> {
    let rng = &mut Rng::seed_from_u64(seed.into());
    let (length, rest) = file.split_first_chunk()?;
    let (header, tensors) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    let (mut header, mut tensors) = (header.to_vec(), tensors.to_vec());
    match rng.random_range(0..8) {
        0 => return None,
        1 | 2 => {
            let at = 4 * rng.random_range(0..=tensors.len() / 4);
            tensors.get_mut(at..at + 4)?.copy_from_slice(&WEIGHTS.choose(rng)?.to_le_bytes());
        }
        _ => {
            let mut outer: Value = serde_json::from_slice(&header).ok()?;
            let text = outer.pointer_mut("/__metadata__/mixden")?;
            let mut description: Value = serde_json::from_str(text.as_str()?).ok()?;
            change(description.pointer_mut(PARTS.choose(rng)?)?, rng)?;
            *text = description.to_string().into();
            header = outer.to_string().into_bytes();
        }
    }
    Some([&(header.len() as u64).to_le_bytes(), &header[..], &tensors].concat())
}

fn change(part: &mut Value, rng: &mut Rng) -> Option<()> {
    let mut places = Vec::new();
    list_places(part, String::new(), &mut places);
    let neighbour = part.pointer(places.choose(rng)?)?.clone();
    let value = part.pointer_mut(places.choose(rng)?)?;
    let odd = json!([0, 1, 2, -1, 1e-320, 1e30, 1e308, -1e308, u32::MAX, u64::MAX, null, true, ""]);
    *value = match (rng.random_range(0..4), &*value) {
        (0, _) => neighbour,
        (1, Value::Array(items)) => [&items[..], &items[..]].concat().into(),
        (_, Value::Array(items)) => items.get(1..)?.into(),
        (1, Value::Number(whole)) if whole.is_u64() => json!(whole.as_u64()? ^ 1),
        (1 | 2, Value::Number(number)) if number.is_f64() => {
            json!(number.as_f64()? * [-1.0, 1e-12, 1e-3, 1e3, 1e12].choose(rng)?)
        }
        _ => odd.as_array()?.choose(rng)?.clone(),
    };
    Some(())
}

/// The JSON pointer of every value within this one.
fn list_places(value: &Value, place: String, places: &mut Vec<String>) {
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        list_places(item, format!("{place}/{at}"), places);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        list_places(field, format!("{place}/{key}"), places);
    }
    places.push(place);
}
