//! Builders and checks that the tests share.

use std::sync::Arc;

use mixden_dist::{Components, Distribution, Family, Scales, TargetMap, TargetSpace, Values};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const FAMILIES: [Family; 3] = [Family::Normal, Family::StudentT, Family::Laplace];
pub const POSITIVE: TargetMap =
    TargetMap { lower: Some(0.0), upper: None, knee: 2.0, shift: 0.5, scale: 1.0, rims: [None; 2] };

/// One row of one target, from the weight, location and scale of each component.
pub fn components(family: Family, dof: f64, parts: &[[f64; 3]]) -> Components {
    let column = |at: usize| parts.iter().map(|part| part[at]).collect();
    Components {
        family,
        rows: 1,
        count: parts.len(),
        dims: 1,
        weights: column(0),
        locs: Values::PerRow(column(1)),
        scales: Scales::Diagonal(Values::PerRow(column(2))),
        dof: (family == Family::StudentT).then(|| Values::Shared(vec![dof; parts.len()])),
    }
}

pub fn normals(parts: &[[f64; 3]]) -> Distribution {
    Distribution::new(components(Family::Normal, 0.0, parts)).unwrap()
}

pub fn student(dof: f64) -> Distribution {
    Distribution::new(components(Family::StudentT, dof, &[[1.0, 0.0, 1.0]])).unwrap()
}

pub fn mapped(components: Components, maps: &[TargetMap]) -> Distribution {
    let space = Arc::new(TargetSpace::continuous(maps.to_vec()));
    Distribution::with_space(components, space, Vec::new()).unwrap()
}

/// One family with one kind of target, and mpmath's answer to each query and argument.
#[derive(Deserialize)]
pub struct ReferenceCase {
    pub name: String,
    pub batch: Distribution,
    pub answers: Vec<(String, f64, String)>,
}

/// The lines of the reference file that have `key`.
pub fn reference<T: DeserializeOwned>(key: &str) -> Vec<T> {
    let lines = include_str!("../reference/values.jsonl").lines();
    lines
        .filter(|line| line.contains(key))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn cases() -> Vec<ReferenceCase> {
    reference("answers")
}

pub fn is_close(found: f64, expected: f64, relative: f64) -> bool {
    found == expected
        || expected.is_finite() && (found - expected).abs() <= relative * expected.abs()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], relative: f64) {
    let agree = found.iter().zip(expected).all(|(&a, &b)| is_close(a, b, relative));
    assert!(agree && found.len() == expected.len(), "found {found:?}, expected {expected:?}");
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The midpoints of `count` equal parts of a range.
pub fn midpoints(start: f64, end: f64, count: usize) -> Vec<f64> {
    (0..count).map(|i| start + (end - start) * (i as f64 + 0.5) / count as f64).collect()
}
