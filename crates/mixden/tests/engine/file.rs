//! The model file: what is saved comes back, and nothing else gets in.

use std::io::Write;

use mixden::internal::FORMAT_VERSION;
use mixden::{Data, Error, Frame, Model, Silent};
use mixden_data::AtomicFile;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::simulate::{Rng, claims, draw, fit_plain, normal, tiny, with_column};

fn table() -> Frame {
    with_column(&claims(100), "z", &draw(5, |_, rng| (2.0 * normal(rng)).abs().floor()))
}

/// Both heads, with point masses, a grid, a calibration and several targets.
fn models() -> [Model; 3] {
    let table = table();
    let fitted = |options, targets: &[&str]| {
        mixden::fit(&tiny(options), &Data::new(&table, targets), &mut Silent).unwrap().0
    };
    [
        fitted(json!({"family": "student_t", "n_members": 2}), &["y"])
            .conformalize(&table)
            .unwrap(),
        fitted(json!({"model": "kmn", "n_centers": 4}), &["z"]),
        fitted(json!({"covariance_type": "full"}), &["y", "z"]),
    ]
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let (body, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(body).to_le_bytes();
    bytes
}

fn header_end(bytes: &[u8]) -> usize {
    8 + u64::from_le_bytes(*bytes.first_chunk().unwrap()) as usize
}

/// The file with its description edited, and its checksum repaired.
fn edited(bytes: &[u8], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let (header, tensors) = bytes.split_at(header_end(bytes));
    let mut header: Value = serde_json::from_slice(&header[8..]).unwrap();
    let text = &mut header["__metadata__"]["mixden"];
    let mut description = serde_json::from_str(text.as_str().unwrap()).unwrap();
    edit(&mut description);
    *text = description.to_string().into();
    let header = header.to_string().into_bytes();
    with_checksum([&(header.len() as u64).to_le_bytes()[..], &header, tensors].concat())
}

#[test]
fn a_saved_model_comes_back_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    for model in models() {
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        assert!(loaded.predict(&table()).unwrap() == model.predict(&table()).unwrap());
        assert_eq!(loaded.baseline().unwrap(), model.baseline().unwrap());
        assert_eq!((loaded.config(), loaded.curves()), (model.config(), model.curves()));
        assert_eq!(
            (loaded.to_string(), loaded.calibration()),
            (model.to_string(), model.calibration())
        );
        assert!(loaded.to_bytes().unwrap() == std::fs::read(&path).unwrap());
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn cut_altered_foreign_and_newer_files_are_refused() {
    let bytes = fit_plain(&tiny(json!({})), &claims(100)).to_bytes().unwrap();
    let refusal = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err();
    for place in (0..12).chain((12..bytes.len()).step_by(23)).chain([bytes.len() - 1]) {
        assert!(matches!(refusal(&bytes[..place]), Error::BadModelFile(_)), "cut at {place}");
        let mut altered = bytes.clone();
        altered[place] ^= 1 << (place % 8);
        assert!(Model::from_bytes(&altered).is_err(), "altered at {place}");
    }
    assert!(matches!(refusal(&[&bytes[..], b"\n"].concat()), Error::BadModelFile(_)));
    assert!(refusal(b"x,y\n1,2\n3,4\n").to_string().contains("wasn't written by mixden"));
    assert!(matches!(refusal(b"\0\0\0\0\x01\0\0\0{"), Error::Limit { .. }));

    assert!(Model::from_bytes(&edited(&bytes, |_| ())).is_ok());
    let newer = edited(&bytes, |all| *all = json!({"format": FORMAT_VERSION + 1, "new": []}));
    assert!(matches!(refusal(&newer), Error::NewerModelFile { .. }));
    let mut poisoned = bytes.clone();
    poisoned[header_end(&bytes)..][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    assert!(refusal(&with_checksum(poisoned)).to_string().contains("isn't finite"));
}

#[test]
fn a_schema_that_contradicts_itself_is_refused() {
    let bytes = fit_plain(&tiny(json!({})), &claims(100)).to_bytes().unwrap();
    let changes = [
        ("/roles/targets", json!([])),
        ("/inputs/0/encoding/numeric/scale", json!(0.0)),
        ("/inputs/0/encoding/numeric/least", json!(9.0)),
        ("/inputs/0/encoding/numeric/has_gaps", json!(false)),
        ("/inputs/0/slots/continuous", json!(99)),
        ("/inputs/1/encoding/categorical/levels", json!(["c", "b", "a"])),
        ("/inputs/1/encoding/categorical/counts", json!([])),
        ("/inputs/2/encoding/date/cycles", json!([])),
    ];
    for (place, value) in changes {
        let altered = edited(&bytes, |all| *all["schema"].pointer_mut(place).unwrap() = value);
        assert!(matches!(Model::from_bytes(&altered), Err(Error::BadModelFile(_))), "{place}");
    }
}

/// Changes one value, at any depth.
fn mutate(value: &mut Value, rng: &mut Rng) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && rng.random_bool(0.9) {
        let child = rng.random_range(..children.len());
        return mutate(children[child], rng);
    }
    let numbers =
        json!([0, 1, 2, -1, 33, 8_192, 1u64 << 32, u64::MAX, 1e-320, 1e38, -1e308, 1e308, null]);
    let names = json!(["", "x", "y", "laplace", "normal", "isotropic", "full", "kmn", "relu"]);
    match value {
        Value::Array(items) if !items.is_empty() && rng.random() => items.push(items[0].clone()),
        Value::Array(items) => items.truncate(rng.random_range(..items.len().max(1))),
        Value::Bool(flag) => *flag = !*flag,
        Value::String(_) => *value = names.as_array().unwrap().choose(rng).unwrap().clone(),
        _ => *value = numbers.as_array().unwrap().choose(rng).unwrap().clone(),
    }
}

#[test]
fn a_file_altered_under_a_repaired_checksum_never_panics() {
    let (rows, mut accepted) = (table().select(&[0, 3]), 0);
    let files = models().map(|model| model.to_bytes().unwrap());
    for seed in 0..2_000 {
        let (mut rng, mut bytes) = (Rng::seed_from_u64(seed), files[seed as usize % 3].clone());
        if seed % 4 == 0 {
            let weights = bytes.len() - header_end(&bytes) - 4;
            let place = header_end(&bytes) + 4 * rng.random_range(..weights / 4);
            let value = [f32::MAX, f32::MIN, 1e20, -1e5].choose(&mut rng).unwrap();
            bytes[place..][..4].copy_from_slice(&value.to_le_bytes());
            bytes = with_checksum(bytes);
        } else {
            bytes = edited(&bytes, |description| mutate(description, &mut rng));
        }
        let Ok(model) = Model::from_bytes(&bytes) else { continue };
        accepted += 1;
        assert!(model.to_string().starts_with("Rows"));
        for predicted in [model.predict(&rows), model.baseline()].into_iter().flatten() {
            let first = predicted.marginal(0).unwrap();
            let answers = [first.quantiles(&[0.1, 0.9]), first.cdf(&[1.0]), first.sample(1, 0, 0)];
            assert!(answers.iter().flatten().flatten().all(|value| !value.is_nan()), "seed {seed}");
        }
    }
    assert!((500..1_800).contains(&accepted), "{accepted} files were accepted");
}

#[test]
fn an_unfinished_file_leaves_the_earlier_one_and_no_draft() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    std::fs::write(&path, "earlier").unwrap();
    let mut file = AtomicFile::create(&path).unwrap();
    file.write_all(&[0; 100_000]).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"earlier");
    drop(file);
    assert_eq!(std::fs::read(&path).unwrap(), b"earlier");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    for unusable in [folder.path().into(), folder.path().join("absent/model")] {
        assert!(
            matches!(AtomicFile::create(&unusable), Err(Error::Io { path, .. }) if path == unusable)
        );
    }
}

#[cfg(unix)]
#[test]
fn a_save_that_runs_out_of_room_leaves_the_earlier_file_whole() {
    use crate::process::{parents_folder, rerun};

    if let Some(folder) = parents_folder() {
        let saved = fit_plain(&tiny(json!({})), &claims(100)).save(folder.join("model"));
        return assert!(matches!(saved, Err(Error::Io { .. })), "{saved:?}");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model"), "earlier").unwrap();
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", r#"trap "" XFSZ; ulimit -f 1; exec "$0" "$@""#])
        .arg(std::env::current_exe().unwrap());
    rerun(
        &mut limited,
        "file::a_save_that_runs_out_of_room_leaves_the_earlier_file_whole",
        folder.path(),
    );
    assert_eq!(std::fs::read(folder.path().join("model")).unwrap(), b"earlier");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
